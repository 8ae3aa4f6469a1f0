"""Column names that are wavelengths, and the usual corrections of a spectrum."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

POLYNOMIAL_DEGREE = 2
_FEWEST_BANDS = 5
_BAND = re.compile(
    r"(?P<prefix>[a-z]*)[._ -]?(?P<value>\d+(?:[.,]\d+)?)"
    r"[._ ]?\(?(?P<unit>nm|[uµ]m|cm\^?[-.]1|ppm)?\)?",
    re.IGNORECASE,
)
# "x" is what R puts before a name that starts with a digit.
_SPECTRAL_PREFIXES = frozenset(
    {"", "x", "a", "w", "nm", "wl", "wn", "abs", "nir", "mir", "spc", "spectra", "wavelength"}
)


def wavelengths_of(names: Sequence[str]) -> np.ndarray | None:
    """The wavelength that each name states (NaN for other columns); None if there is no spectrum.

    A spectrum is a family of names with one prefix and unit, such as `868`, `X1100.5` or
    `NIR.900 nm`. Without a unit the numbers must also lie on a grid, which ids do not.
    """
    families: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for position, name in enumerate(names):
        if match := _BAND.fullmatch(name):
            prefix, unit = match["prefix"].lower(), (match["unit"] or "").lower()
            if unit or prefix in _SPECTRAL_PREFIXES:
                families[prefix, unit][position] = float(match["value"].replace(",", "."))
    if not families:
        return None
    (_, unit), bands = max(families.items(), key=lambda family: len(family[1]))
    values = np.array(list(bands.values()))
    if len(values) < _FEWEST_BANDS or not (unit or _is_grid(values)):
        return None
    wavelengths = np.full(len(names), np.nan)
    wavelengths[list(bands)] = values
    return wavelengths


def wavelength_range(names: Sequence[str]) -> tuple[float, float] | None:
    bands = wavelengths_of(names)
    return None if bands is None else (float(np.nanmin(bands)), float(np.nanmax(bands)))


def _is_grid(values: np.ndarray) -> bool:
    counts_columns = values.min() < 100 and np.all(values == np.round(values))
    if counts_columns or values.max() > 50_000:
        return False
    gaps = np.diff(np.sort(values))
    usual = np.median(gaps)
    # Rounded names give gaps such as 1, 2, 2, 1, and noisy bands are often cut out.
    return bool(usual > 0 and np.mean((gaps >= usual / 2) & (gaps <= usual * 2)) >= 0.9)


def standard_normal_variate(spectra: np.ndarray) -> np.ndarray:
    """Each row of (m, bands) at mean 0 and standard deviation 1; a flat row becomes zeros."""
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    flat = np.ptp(spectra, axis=1, keepdims=True) == 0
    spread = centred.std(axis=1, ddof=1, keepdims=True)
    return np.divide(centred, spread, out=np.zeros_like(centred), where=~flat & (spread > 0))


def savitzky_golay(spectra: np.ndarray, window: int, order: int, degree: int) -> np.ndarray:
    """The smoothed derivative, per band, of each row of (m, bands)."""
    from scipy.signal import savgol_filter  # slow to import, and few runs need it

    return savgol_filter(spectra, window, degree, deriv=order, axis=1)
