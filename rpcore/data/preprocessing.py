"""What happens to the columns before any reduction, learned from training rows alone.

In order: wavelength range, median imputation, library size, logarithm, SNV, derivative, scaling.
Text columns become 0/1 columns after the numeric ones, and are not scaled.
A table that stays sparse is not centred here: `Training` does that implicitly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.outliers import plausible_range
from rpcore.data.spectra import POLYNOMIAL_DEGREE, derivative_stencil, wavelengths_of
from rpcore.data.steps import Preprocessor, is_window
from rpcore.declarations import check, declares, setting
from rpcore.engine.sparse import (
    Matrix,
    column_means,
    dense,
    deviation_sums,
    is_sparse,
    varying_columns,
)
from rpcore.errors import require
from rpcore.messages import Message, mention

if TYPE_CHECKING:
    from scipy.sparse import csr_array

__all__ = ["SCALES", "Preprocessing", "Preprocessor", "wavelengths_of"]

SCALES = ("standard", "none", "pareto")
_GROUP = "Preprocessing"
_BLOCK_CELLS = 2**16
"""Medians are taken over blocks of columns that can be transposed within the cache."""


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
            is_window(self.window),
            f"The derivative's window is an odd number from 3, not {self.window}.",
        )
        require(
            self.wavelengths is None
            or (len(self.wavelengths) == 2 and self.wavelengths[0] < self.wavelengths[1]),
            f"A wavelength range is a lower and then a higher number, not {self.wavelengths}.",
        )

    @property
    def mixes_columns(self) -> bool:
        """Whether a column's values come to depend on other columns."""
        return self.library_size or self.snv or self.derivative > 0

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
        for name in ("snv", "derivative"):
            require(
                not (getattr(self, name) and is_sparse(dataset.X)),
                Message(
                    "{} would fill in every zero, and this sparse table is too large for that. "
                    "Switch it off.",
                    mention(name),
                ),
            )
        if self.log or self.library_size:
            negative = numeric[_has_negatives(dataset.X)[numeric]]
            step = "The logarithm" if self.log else "Library-size normalisation"
            name = dataset.schema.features[negative[0]] if negative.size else ""
            require(
                not negative.size,
                f"{step} needs values of 0 or more, but column {name!r} has negative ones. "
                "Switch it off (the table may be on a log scale already), or drop the column.",
            )

    def fit(self, X_train: Matrix, schema: Schema, guard: bool = False) -> Preprocessor:
        """Learn medians, categories and scales from (n, p) training rows.

        With `guard`, also each column's plausible range, unless the rows stay sparse: among
        zeros, every entry would look wild.
        """
        if is_sparse(X_train):
            return self._fit_sparse(X_train, schema)
        X = dense(X_train)
        steps = self._unscaled(X, schema, _medians)
        if guard:
            steps = replace(steps, limits=plausible_range(X)[:, steps.numeric])
        if self.library_size:
            steps = replace(steps, library_size=_usual_total(steps.imputed(X)))
        mean, deviation = _spread(steps.corrected(X))
        centre = steps.centre if self.scale == "none" else mean
        return replace(steps, centre=centre, factor=self._factor(deviation))

    def _fit_sparse(self, X: "csr_array", schema: Schema) -> Preprocessor:
        steps = self._unscaled(X, schema, _sparse_medians)
        if self.library_size:
            steps = replace(steps, library_size=_usual_total(X[:, steps.numeric]))
        values = steps.corrected_sparse(X)
        deviation = np.sqrt(deviation_sums(values, column_means(values), 2) / X.shape[0])
        return replace(steps, factor=self._factor(deviation * varying_columns(values)))

    def _factor(self, deviation: np.ndarray) -> np.ndarray:
        divisor = deviation ** {"standard": 1, "pareto": 0.5, "none": 0}[self.scale]
        return np.divide(1, divisor, out=np.zeros_like(divisor), where=deviation > 0)

    def _unscaled(
        self, X: Matrix, schema: Schema, medians: Callable[[Matrix, np.ndarray], np.ndarray]
    ) -> Preprocessor:
        numeric, bands = self._columns(schema)
        text, levels = _levels_seen(X, schema)
        return Preprocessor(
            n_features=X.shape[1],
            numeric=numeric,
            medians=medians(X, numeric),
            library_size=None,
            log=self.log,
            bands=bands,
            snv=self.snv,
            derivative=self.derivative,
            window=self.window,
            stencil=self._stencil([schema.features[column] for column in numeric[bands]]),
            centre=np.zeros(len(numeric)),
            factor=np.ones(len(numeric)),
            text=text,
            levels=levels,
            degree=POLYNOMIAL_DEGREE,
        )

    def _stencil(self, names: list[str]) -> np.ndarray | None:
        named = wavelengths_of(names, expected=True) if self.derivative else None
        if named is None or np.isnan(named).any() or (np.diff(named) < 0).any():
            return None
        return derivative_stencil(named, self.window, self.derivative, POLYNOMIAL_DEGREE)

    def _columns(self, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
        """The numeric columns to keep and, among those, the spectrum in order of wavelength."""
        numeric = np.arange(len(schema.features))
        if schema.levels:
            numeric = np.flatnonzero([name not in schema.levels for name in schema.features])
        if not (self.wavelengths or self.snv or self.derivative):
            return numeric, np.arange(0)
        named = wavelengths_of([schema.features[column] for column in numeric], self.derivative > 0)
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


def _has_negatives(X: Matrix) -> np.ndarray:
    """(p,) by column."""
    if isinstance(X, np.ndarray):
        return np.fmin.reduce(X) < 0
    return np.bincount(X.indices[X.data < 0], minlength=X.shape[1]) > 0


def _levels_seen(X: Matrix, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """The input column and the code of every category that occurs in `X`."""
    pairs = [
        (column, code)
        for column, name in enumerate(schema.features if schema.levels else ())
        if name in schema.levels
        for code in np.unique(dense(X[:, [column]]))
        if not np.isnan(code)
    ]
    columns, codes = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return columns.copy(), codes.copy()


def _medians(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Medians that skip NaN; 0 for an empty column. `np.nanmedian` is several times slower."""
    medians = np.empty(len(columns))
    step = max(8, _BLOCK_CELLS // len(X))
    for start in range(0, len(columns), step):
        block = np.ascontiguousarray(X.take(columns[start : start + step], axis=1).T)
        block.sort(axis=1)  # NaN goes last
        filled = len(X) - np.isnan(block).sum(axis=1)
        rows = np.arange(len(block))
        middle = block[rows, (filled - 1) // 2] + block[rows, filled // 2]
        medians[start : start + step] = middle / 2
    return np.nan_to_num(medians)


def _sparse_medians(X: "csr_array", columns: np.ndarray) -> np.ndarray:
    """Only a column that is at least half full can have a median other than 0."""
    full = 2 * np.bincount(X.indices, minlength=X.shape[1])[columns] >= X.shape[0]
    medians = np.zeros(len(columns))
    medians[full] = _medians(X[:, columns[full]].toarray(), np.arange(full.sum()))
    return medians


def _usual_total(values: Matrix) -> float:
    total = float(np.median(np.asarray(values.sum(axis=1))))
    return total if total > 0 else 1.0


def _spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation (0 if mere rounding). Overwrites `values`."""
    # Measured from the first row, a constant column is exactly zero, with no rounding error.
    first = values[0].copy()
    values -= first
    shift = values.mean(axis=0)
    values -= shift
    deviation = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    return first + shift, deviation * (deviation > 4 * np.finfo(float).eps * np.abs(first))
