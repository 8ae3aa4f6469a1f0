"""Preprocessing once it is fitted: it treats training rows and new rows alike."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rpcore.data.spectra import savitzky_golay, standard_normal_variate, weighted_bands
from rpcore.engine.sparse import Matrix, canonical, dense, is_sparse
from rpcore.errors import require

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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
    degree: int = 2
    """Of the derivative's polynomial."""
    limits: np.ndarray | None = None
    """(2, k) the lowest and highest plausible value. A cell outside them is read as blank."""
    stencil: np.ndarray | None = None
    """(bands, 2 window - 1) the derivative's weights, where the wavelengths are not even."""

    @property
    def sources(self) -> np.ndarray:
        """(q,) the input column behind each output."""
        return np.concatenate([self.numeric, self.text])

    @property
    def mixes_columns(self) -> bool:
        """Whether an output depends on other columns than its own."""
        return self.library_size is not None or self.snv or self.derivative > 0

    @property
    def keeps_zeros(self) -> bool:
        """Whether sparse rows can stay sparse, as they can after fitting on such rows."""
        fills = self.snv or self.derivative or self.text.size or self.centre.any()
        return not fills and self.limits is None

    def transform(self, X: Matrix) -> Matrix:
        """(m, p) -> new, finite (m, q) float64 rows, in C order or, if they stay sparse, CSR."""
        if is_sparse(X) and self.keeps_zeros:
            sparse = self.corrected_sparse(X)
            sparse.data *= self.factor[sparse.indices]
            return sparse
        X = dense(X)
        values = self.corrected(X)
        values -= self.centre
        values *= self.factor
        if self.text.size:
            values = np.hstack([values, X[:, self.text] == self.levels])
        return np.ascontiguousarray(values)

    def imputed(self, X: np.ndarray) -> np.ndarray:
        """A (m, k) copy of the numeric columns, with medians in the gaps."""
        if self._reads_all:
            values = np.array(X, dtype=np.float64, order="C")
        else:
            values = X.take(self.numeric, axis=1).astype(np.float64, copy=False)
        gaps = np.isnan(values)
        if self.limits is not None:
            gaps |= (values < self.limits[0]) | (values > self.limits[1])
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
        if self.derivative and self.stencil is not None:
            values[:, self.bands] = weighted_bands(values[:, self.bands], self.stencil)
        elif self.derivative and len(values):
            spectra = values[:, self.bands]
            values[:, self.bands] = savitzky_golay(
                spectra, self.window, self.derivative, self.degree
            )
        return values

    def corrected_sparse(self, X: "csr_array") -> "csr_array":
        """`corrected`, for the steps that keep zeros."""
        values = canonical(X if self._reads_all else X[:, self.numeric], np.float64)
        gaps = np.isnan(values.data)
        values.data[gaps] = self.medians[values.indices[gaps]]
        if self.log or self.library_size is not None:
            np.maximum(values.data, 0, out=values.data)
        if self.library_size is not None:
            totals = values @ np.ones(values.shape[1])
            values.data /= np.repeat(np.where(totals > 0, totals, 1), np.diff(values.indptr))
            values.data *= self.library_size
        if self.log:
            np.log1p(values.data, out=values.data)
        return values

    @property
    def _reads_all(self) -> bool:
        return np.array_equal(self.numeric, np.arange(self.n_features))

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
            and is_window(self.window)
            and (not self.derivative or self.window <= len(self.bands))
            and self.derivative <= self.degree < self.window
            and (self.limits is None or _are_limits(self.limits, k))
            and (self.stencil is None or _is_stencil(self.stencil, len(self.bands), self.window))
            and (
                self.library_size is None
                or (isinstance(self.library_size, int | float) and 0 < self.library_size < np.inf)
            )
        )
        require(consistent, "The model's preprocessing is damaged. Fit the model again.")


def is_window(window: object) -> bool:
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


def _is_stencil(array: np.ndarray, bands: int, window: int) -> bool:
    return array.shape == (bands, 2 * window - 1) and _are_numbers(array.ravel(), array.size)


def _are_limits(array: np.ndarray, size: int) -> bool:
    return array.shape == (2, size) and array.dtype.kind == "f" and not (array[0] > array[1]).any()
