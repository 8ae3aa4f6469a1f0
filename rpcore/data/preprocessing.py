"""What happens to the columns before any reduction, learned from training rows alone.

In order: wavelength range, median imputation, library size, logarithm, SNV, derivative, scaling.
Text columns become 0/1 columns after the numeric ones, and are not scaled.
"""

from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.spectra import (
    POLYNOMIAL_DEGREE,
    savitzky_golay,
    standard_normal_variate,
    wavelengths_of,
)
from rpcore.declarations import check, declares, setting
from rpcore.errors import require

__all__ = ["SCALES", "Preprocessing", "Preprocessor", "wavelengths_of"]

SCALES = ("standard", "none", "pareto")
_GROUP = "Preprocessing"
_BLOCK_CELLS = 2**21
"""Statistics are taken over blocks of this size, so that no second copy of the table exists."""


@declares
@dataclass(frozen=True)
class Preprocessing:
    """The user's choices. `fit` turns them into a `Preprocessor`."""

    scale: str = setting(
        "standard",
        "Scaling",
        "Divide each column by its standard deviation, or by the square root of that (Pareto).",
        group=_GROUP,
        choices={name: name.capitalize() for name in SCALES},
    )
    log: bool = setting(False, "Logarithm", "For counts: take log(1 + x).", group=_GROUP)
    library_size: bool = setting(
        False, "Library size", "For counts: rescale each row to the median total.", group=_GROUP
    )
    snv: bool = setting(False, "SNV", "For spectra: the standard normal variate.", group=_GROUP)
    derivative: int = setting(
        0,
        "Derivative",
        "For spectra: the order of a Savitzky-Golay derivative.",
        group=_GROUP,
        choices={0: "None", 1: "First", 2: "Second"},
    )
    window: int = setting(
        11, "Window", "The derivative's window: an odd number of bands.", group=_GROUP, least=3
    )
    wavelengths: tuple[float, float] | None = setting(
        None,
        "Wavelengths",
        "For spectra: the range to keep. Columns that are not bands always stay.",
        group=_GROUP,
        metavar=("LOW", "HIGH"),
    )

    def __post_init__(self) -> None:
        check(self)
        require(
            _is_window(self.window),
            f"The derivative's window is an odd number from 3, not {self.window}.",
        )
        require(
            self.wavelengths is None
            or (len(self.wavelengths) == 2 and self.wavelengths[0] < self.wavelengths[1]),
            f"A wavelength range is a lower and then a higher number, not {self.wavelengths}.",
        )

    def describe(self) -> list[str]:
        """The steps in order, as sentences for a report."""
        steps = []
        if self.wavelengths:
            steps.append("Only wavelengths from {:g} to {:g} were kept.".format(*self.wavelengths))
        steps.append("Any missing number was replaced by its column's median in the training rows.")
        if self.library_size:
            steps.append("Each row was rescaled to the median total of the training rows.")
        if self.log:
            steps.append("Each value x was replaced by log(1 + x).")
        if self.snv:
            steps.append("Each spectrum was brought to mean 0 and standard deviation 1 (SNV).")
        if self.derivative:
            steps.append(
                f"Each spectrum was replaced by its {('first', 'second')[self.derivative - 1]} "
                f"Savitzky-Golay derivative (window {self.window}, degree {POLYNOMIAL_DEGREE})."
            )
        scaling = {
            "standard": "centred and divided by their standard deviation in the training rows",
            "pareto": "centred and divided by the square root of their standard deviation in the "
            "training rows (Pareto scaling)",
            "none": "not scaled",
        }
        return [*steps, f"Numeric columns were {scaling[self.scale]}."]

    def check(self, dataset: Dataset) -> None:
        """Raise `InputError` if these steps do not suit the dataset."""
        numeric, _ = self._columns(dataset.schema)
        if self.log or self.library_size:
            negative = numeric[np.fmin.reduce(dataset.X)[numeric] < 0]
            step = "The logarithm" if self.log else "Library-size normalisation"
            name = dataset.schema.features[negative[0]] if negative.size else ""
            require(
                not negative.size,
                f"{step} needs values of 0 or more, but column {name!r} has negative ones. "
                "Switch it off (the table may be on a log scale already), or drop the column.",
            )

    def fit(self, X_train: np.ndarray, schema: Schema) -> "Preprocessor":
        """Learn medians, categories and scales from (n, p) training rows."""
        numeric, bands = self._columns(schema)
        text, levels = _levels_seen(X_train, schema)
        unscaled = Preprocessor(
            n_features=X_train.shape[1],
            numeric=numeric,
            medians=_medians(X_train, numeric),
            library_size=None,
            log=self.log,
            bands=bands,
            snv=self.snv,
            derivative=self.derivative,
            window=self.window,
            centre=np.zeros(len(numeric)),
            factor=np.ones(len(numeric)),
            text=text,
            levels=levels,
        )
        if self.library_size:
            total = float(np.median(unscaled.imputed(X_train).sum(axis=1)))
            unscaled = replace(unscaled, library_size=total if total > 0 else 1.0)
        centre, factor = _scaling(unscaled.corrected(X_train), self.scale)
        return replace(unscaled, centre=centre, factor=factor)

    def _columns(self, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
        """The numeric columns to keep and, among those, the spectrum in order of wavelength."""
        numeric = np.flatnonzero([name not in schema.levels for name in schema.features])
        if not (self.wavelengths or self.snv or self.derivative):
            return numeric, np.arange(0)
        named = wavelengths_of([schema.features[column] for column in numeric])
        if self.wavelengths:
            numeric, named = _within(numeric, named, *self.wavelengths)
        if named is None:
            bands = np.arange(len(numeric))
        else:
            bands = np.argsort(named, kind="stable")[: np.isfinite(named).sum()]
        require(
            not self.snv or len(bands) >= 3,
            f"SNV needs a spectrum of at least 3 columns, not {len(bands)}. Switch it off.",
        )
        require(
            not self.derivative or self.window <= len(bands),
            f"The derivative's window of {self.window} is wider than the spectrum's "
            f"{len(bands)} columns. Choose a smaller window, or no derivative.",
        )
        return numeric, bands


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Fitted preprocessing, as plain numbers and arrays that a model file can hold."""

    n_features: int
    numeric: np.ndarray
    """(k,) input columns that hold numbers and are kept."""
    medians: np.ndarray
    library_size: float | None
    """The total that each row is rescaled to."""
    log: bool
    bands: np.ndarray
    """Positions in `numeric` that form the spectrum, in order."""
    snv: bool
    derivative: int
    window: int
    centre: np.ndarray
    factor: np.ndarray
    """(k,) multiplier after centring: 0 for a column that did not vary in training."""
    text: np.ndarray
    """(h,) input column of each 0/1 output."""
    levels: np.ndarray
    """(h,) category code of each 0/1 output."""

    @property
    def sources(self) -> np.ndarray:
        """(q,) the input column behind each output."""
        return np.concatenate([self.numeric, self.text])

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(m, p) -> a new, finite (m, q) float64 array in C order."""
        values = self.corrected(X)
        values -= self.centre
        values *= self.factor
        if self.text.size:
            values = np.hstack([values, X[:, self.text] == self.levels])
        return np.ascontiguousarray(values)

    def imputed(self, X: np.ndarray) -> np.ndarray:
        """A (m, k) copy of the numeric columns, with medians in the gaps."""
        X = np.asarray(X, dtype=np.float64)
        whole = np.array_equal(self.numeric, np.arange(X.shape[1]))
        values = X.copy() if whole else X.take(self.numeric, axis=1)
        gaps = np.isnan(values)
        if gaps.any():
            np.copyto(values, self.medians, where=gaps)
        return values

    def corrected(self, X: np.ndarray) -> np.ndarray:
        """A (m, k) copy of the numeric columns after every step but scaling."""
        values = self.imputed(X)
        if self.log or self.library_size is not None:
            # Training rows were checked, but a new row may dip below zero.
            np.maximum(values, 0, out=values)
        if self.library_size is not None:
            totals = values.sum(axis=1, keepdims=True)
            values /= np.where(totals > 0, totals, 1)
            values *= self.library_size
        if self.log:
            np.log1p(values, out=values)
        if self.snv:
            values[:, self.bands] = standard_normal_variate(values[:, self.bands])
        if self.derivative and len(values):
            spectra = values[:, self.bands]
            values[:, self.bands] = savitzky_golay(spectra, self.window, self.derivative)
        return values

    def check(self, n_features: int) -> None:
        """Raise `InputError` unless fields that came from a file fit together."""
        k = np.size(self.numeric)
        consistent = (
            self.n_features == n_features
            and _are_positions(self.numeric, n_features)
            and _are_positions(self.text, n_features)
            and _are_positions(self.bands, k)
            and all(_are_numbers(part, k) for part in (self.medians, self.centre, self.factor))
            and _are_numbers(self.levels, len(self.text))
            and isinstance(self.log, bool)
            and isinstance(self.snv, bool)
            and (not self.snv or len(self.bands) >= 3)
            and isinstance(self.derivative, int)
            and self.derivative in (0, 1, 2)
            and _is_window(self.window)
            and (not self.derivative or self.window <= len(self.bands))
            and (
                self.library_size is None
                or (isinstance(self.library_size, int | float) and 0 < self.library_size < np.inf)
            )
        )
        require(consistent, "The model's preprocessing is damaged. Fit the model again.")


def _within(
    numeric: np.ndarray, named: np.ndarray | None, low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """`numeric` and its wavelengths `named`, less the bands outside the range."""
    require(
        named is not None,
        "A wavelength range needs columns named by wavelength, such as 868 or 900 nm, and this "
        "table has none. Remove the range.",
    )
    assert named is not None
    inside = (named >= low) & (named <= high)
    require(
        inside.any(),
        f"No column lies between {low:g} and {high:g}. Choose a range within "
        f"{np.nanmin(named):g} to {np.nanmax(named):g}.",
    )
    kept = inside | np.isnan(named)
    return numeric[kept], named[kept]


def _levels_seen(X: np.ndarray, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """The input column and the code of every category that occurs in `X`."""
    pairs = [
        (column, code)
        for column, name in enumerate(schema.features)
        if name in schema.levels
        for code in np.unique(X[:, column])
        if not np.isnan(code)
    ]
    columns, codes = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return columns.copy(), codes.copy()


def _medians(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Medians that skip NaN; 0 for an empty column. `np.nanmedian` is several times slower."""
    medians = np.empty(len(columns))
    step = max(1, _BLOCK_CELLS // len(X))
    for start in range(0, len(columns), step):
        block = np.ascontiguousarray(X.take(columns[start : start + step], axis=1).T)
        block.sort(axis=1)  # NaN goes last
        filled = len(X) - np.isnan(block).sum(axis=1)
        rows = np.arange(len(block))
        middle = block[rows, (filled - 1) // 2] + block[rows, filled // 2]
        medians[start : start + step] = middle / 2
    return np.nan_to_num(medians)


def _scaling(values: np.ndarray, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """The centre and factor of each column. Overwrites `values`."""
    # Measured from the first row, a constant column is exactly zero, with no rounding error.
    first = values[0].copy()
    values -= first
    shift = values.mean(axis=0)
    values -= shift
    deviation = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    varies = deviation > 4 * np.finfo(float).eps * np.abs(first)
    if scale == "none":
        return np.zeros_like(shift), varies.astype(float)
    divisor = deviation if scale == "standard" else np.sqrt(deviation)
    return first + shift, np.divide(1, divisor, out=np.zeros_like(divisor), where=varies)


def _is_window(window: object) -> bool:
    return isinstance(window, int | np.integer) and bool(window >= 3 and window % 2 == 1)


def _are_positions(array: object, size: int) -> bool:
    return (
        isinstance(array, np.ndarray)
        and array.ndim == 1
        and array.dtype.kind in "iu"
        and bool(np.all((array >= 0) & (array < size)))
    )


def _are_numbers(array: object, size: int) -> bool:
    return (
        isinstance(array, np.ndarray)
        and array.shape == (size,)
        and array.dtype.kind in "iuf"
        and bool(np.isfinite(array).all())
    )
