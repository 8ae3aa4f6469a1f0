"""Column names that are wavelengths, and the usual corrections of a spectrum."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

POLYNOMIAL_DEGREE = 2
_FEWEST_BANDS = 5
_GAP = 2.5
"""A step this many times those on both sides of it parts two stretches of a spectrum."""
_STEPS_SEEN = 5
_FEWEST_SMOOTH, _ROWS_SEEN = 10, 30
_SMOOTH = 0.025
"""Two bands' squared difference over their squared sum, about a correlation of 0.95."""
_BAND = re.compile(
    r"(?P<prefix>[a-z]*)[._ -]?(?P<value>\d+(?:[.,]\d+)?)"
    r"[._ ]?\(?(?P<unit>nm|[uµ]m|cm\^?[-.]1|ppm)?\)?",
    re.IGNORECASE,
)
# "x" is what R puts before a name that starts with a digit.
_SPECTRAL_PREFIXES = frozenset(
    {"", "x", "a", "w", "nm", "wl", "wn", "abs", "nir", "mir", "spc", "spectra", "wavelength"}
)


def wavelengths_of(names: Sequence[str], expected: bool = False) -> np.ndarray | None:
    """The wavelength that each name states (NaN for other columns); None if there is no spectrum.

    A spectrum is a family of names with one prefix and unit, such as `868`, `X1100.5` or
    `NIR.900 nm`. Without a unit the numbers must also lie on a grid, which ids do not. Where a
    spectrum is `expected`, it is enough that they rise or fall.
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
    if len(values) < _FEWEST_BANDS or not (unit or _is_grid(values, expected)):
        return None
    wavelengths = np.full(len(names), np.nan)
    wavelengths[list(bands)] = values
    return wavelengths


def wavelength_range(names: Sequence[str]) -> tuple[float, float] | None:
    bands = wavelengths_of(names)
    return None if bands is None else (float(np.nanmin(bands)), float(np.nanmax(bands)))


def _is_grid(values: np.ndarray, expected: bool) -> bool:
    counts_columns = values.min() < 100 and np.all(values == np.round(values))
    if counts_columns or values.max() > 50_000:
        return False
    if expected and abs(np.sign(np.diff(values)).sum()) == len(values) - 1:
        return True
    steps = np.diff(np.sort(values))
    usual = np.median(steps)
    # Rounded names give steps such as 1, 2, 2, 1, and noisy bands are often cut out.
    return bool(usual > 0 and (_are_alike(steps, usual) or _are_alike(steps[1:], steps[:-1])))


def _are_alike(steps: np.ndarray, others: np.ndarray | float) -> bool:
    return bool(np.mean((steps >= others / 2) & (steps <= others * 2)) >= 0.9)


def smooth_bands(values: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Return the columns of (n, k) values that form a smooth curve in each row, in its order.

    Names alone do not show that: the bins of a mass spectrum tell little about their neighbours.
    """
    if values.shape[1] < _FEWEST_SMOOTH:
        return np.arange(0)
    sample = values[:: max(1, len(values) // _ROWS_SEEN)]
    filled = np.maximum(np.count_nonzero(~np.isnan(sample), axis=0), 1)
    sample = sample - np.nansum(sample, axis=0) / filled
    steps, pairs = np.diff(sample, axis=1), sample[:, 1:] + sample[:, :-1]
    is_close = np.nansum(steps**2, axis=0) < _SMOOTH * np.nansum(pairs**2, axis=0)
    if is_close.mean() < 0.5:
        return np.arange(0)
    if (named := wavelengths_of(names)) is None:
        return np.flatnonzero(np.r_[is_close, False] | np.r_[False, is_close])
    bands = np.argsort(named, kind="stable")[: np.isfinite(named).sum()]
    return bands[np.fmax.reduce(values)[bands] > np.fmin.reduce(values)[bands]]


def mean_spectrum(spectra: np.ndarray) -> np.ndarray:
    """Return the mean of the fullest rows. One over different rows in each band would be jagged."""
    gaps = np.isnan(spectra).sum(axis=1)
    fullest = spectra[np.argsort(gaps, kind="stable")[: max(np.sum(gaps == 0), _ROWS_SEEN)]]
    if np.isnan(fullest).any():
        fullest = interpolated(fullest)
    return np.nansum(fullest, axis=0) / np.maximum(np.sum(~np.isnan(fullest), axis=0), 1)


def interpolated(curves: np.ndarray) -> np.ndarray:
    """Fill the gaps of (m, bands) curves by natural cubic splines, if two bands are known.

    Beyond its last known band, a curve keeps its slope for one band and then stays level.
    """
    from scipy.interpolate import CubicSpline  # slow to import, and few rows have gaps

    patterns, kinds = np.unique(np.isnan(curves), axis=0, return_inverse=True)
    for kind, is_gap in enumerate(patterns):
        rows, known, gaps = np.flatnonzero(kinds == kind), *map(np.flatnonzero, (~is_gap, is_gap))
        if len(known) >= 2 and gaps.size:
            spline = CubicSpline(known, curves[np.ix_(rows, known)], axis=1, bc_type="natural")
            inside = np.clip(gaps, known[0], known[-1])
            curves[np.ix_(rows, gaps)] = spline(inside) + spline(inside, 1) * np.sign(gaps - inside)
    return curves


def standard_normal_variate(spectra: np.ndarray) -> np.ndarray:
    """Each row of (m, bands) at mean 0 and standard deviation 1; a flat row becomes zeros."""
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    flat = np.ptp(spectra, axis=1, keepdims=True) == 0
    spread = centred.std(axis=1, ddof=1, keepdims=True)
    return np.divide(centred, spread, out=np.zeros_like(centred), where=~flat & (spread > 0))


def savitzky_golay(spectra: np.ndarray, window: int, order: int, degree: int) -> np.ndarray:
    """The smoothed derivative, per band, of each row of (m, bands) at even steps."""
    from scipy.signal import savgol_filter  # slow to import, and few runs need it

    return savgol_filter(spectra, window, degree, deriv=order, axis=1)


def derivative_stencil(
    wavelengths: np.ndarray, window: int, order: int, degree: int
) -> np.ndarray | None:
    """Savitzky-Golay weights for rising (bands,) wavelengths; None if their steps are even.

    Each band's polynomial is fitted at the true wavelengths, within its own stretch of the
    spectrum, and the derivative is per median step. Row i of the (bands, 2 window - 1) result
    weighs the bands from i - window + 1 to i + window - 1.
    """
    stretches = [_unrounded(part) for part in np.split(wavelengths, _gaps(wavelengths))]
    steps = np.diff(np.concatenate(stretches))
    unit = np.median(steps)
    if unit <= 0 or np.allclose(steps, unit, rtol=1e-6, atol=0):
        return None
    return np.vstack([_weights(stretch / unit, window, order, degree) for stretch in stretches])


def weighted_bands(spectra: np.ndarray, stencil: np.ndarray) -> np.ndarray:
    """(m, bands) spectra under a stencil of `derivative_stencil`."""
    reach = stencil.shape[1] // 2
    padded = np.pad(spectra, ((0, 0), (reach, reach)))
    return np.einsum("mbw,bw->mb", sliding_window_view(padded, 2 * reach + 1, axis=1), stencil)


def _gaps(wavelengths: np.ndarray) -> np.ndarray:
    """The first band after each gap. Where the step merely changes, there is none."""
    steps = np.diff(wavelengths)
    sides = np.median(sliding_window_view(np.pad(steps, _STEPS_SEEN, "reflect"), _STEPS_SEEN), 1)
    usual = np.maximum(sides[: len(steps)], sides[_STEPS_SEEN + 1 :])
    return np.flatnonzero((steps > _GAP * usual) & (usual > 0)) + 1


def _unrounded(wavelengths: np.ndarray) -> np.ndarray:
    """The even steps behind names such as 868, 870, 871, 873, if rounding explains them all."""
    if len(wavelengths) < _FEWEST_BANDS:
        return wavelengths
    places = (n for n in range(7) if np.allclose(wavelengths, wavelengths.round(n), 0, 1e-9))
    last_digit = 10.0 ** -next(places, 7)
    counts = np.arange(len(wavelengths))
    step, start = np.polyfit(counts, wavelengths, 1)
    even = start + step * counts
    # One lost band, or one change of step, also stays close to a line, but rounding recurs.
    changes = np.count_nonzero(np.abs(np.diff(wavelengths, 2)) > last_digit / 2)
    explained = max(step / 100, 1.1 * last_digit if changes > 2 else 0)
    return even if np.ptp(wavelengths - even) <= explained else wavelengths


def _weights(positions: np.ndarray, window: int, order: int, degree: int) -> np.ndarray:
    """The stencil of one stretch. One that is shorter than the window is fitted as a whole."""
    bands, size = np.arange(len(positions)), min(window, len(positions))
    stencil = np.zeros((len(positions), 2 * window - 1))
    if size > order:
        used = np.clip(bands - size // 2, 0, len(positions) - size)[:, None] + np.arange(size)
        offsets = positions[used] - positions[:, None]
        powers = offsets[..., None] ** np.arange(min(degree + 1, size))
        weights = math.factorial(order) * np.linalg.pinv(powers)[:, order]
        stencil[bands[:, None], used - bands[:, None] + window - 1] = weights
    return stencil
