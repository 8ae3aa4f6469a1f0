"""Centres sparse tables only implicitly: (S − 1mᵀ) W = S W − 1 (mᵀW).

Whether a table stays sparse is decided once, where it enters, by `settled`. A small one is made
dense there, so that every method and check treats it as its dense form.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from rpcore.engine.execution.threads import lazy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "np.ndarray | csr_array"

DENSE_CELLS = 2**24
"""A sparse table of up to this many cells, zeros included, is made dense."""
_COMPILED_ENTRIES = 2**19
"""Fewer do not repay the loading of Numba."""


def settled(X: Matrix) -> Matrix:
    """Return a table that has just come in, in the form that it will keep."""
    return X.toarray() if is_sparse(X) and X.shape[0] * X.shape[1] <= DENSE_CELLS else X  # type: ignore[union-attr]


def is_sparse(X: Matrix) -> bool:
    return not isinstance(X, np.ndarray)


def dense(X: "Matrix | CentredSparse") -> np.ndarray:
    """Make a few rows or columns dense, whichever way they are held."""
    return X if isinstance(X, np.ndarray) else X.toarray()


@dataclass(frozen=True, eq=False)
class CentredSparse:
    """Stands for `values − mean`. It multiplies like an array, and `[rows]` takes rows."""

    values: "csr_array"
    mean: np.ndarray

    __array_ufunc__ = None  # so that `array @ self` comes to `__rmatmul__`

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype:
        return self.mean.dtype

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    @lazy
    def by_column(self) -> "csr_array":
        """Return the transpose of `values`."""
        return self.values.T.tocsr()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray | slice) -> "CentredSparse":
        if isinstance(rows, slice) and rows == slice(None):
            return self
        return CentredSparse(self.values[rows], self.mean)

    def __matmul__(self, right: np.ndarray) -> np.ndarray:
        product = _product(self.values, right)
        product -= self.mean @ right
        return product

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        return (self.T @ left.T).T

    def toarray(self) -> np.ndarray:
        return self.values.toarray() - self.mean


@dataclass(frozen=True, eq=False)
class _Transposed:
    rows: CentredSparse

    def __matmul__(self, right: np.ndarray) -> np.ndarray:
        product = _product(self.rows.by_column, right)
        product -= np.multiply.outer(self.rows.mean, right.sum(axis=0))
        return product


def _product(values: "csr_array", right: np.ndarray) -> np.ndarray:
    if right.ndim == 1 or right.shape[0] != values.shape[1] or values.nnz < _COMPILED_ENTRIES:
        return values @ right
    from rpcore.engine.sparse_kernel import add_product  # loads Numba

    out = np.zeros((values.shape[0], right.shape[1]), np.result_type(values.dtype, right.dtype))
    right = np.require(right, out.dtype, ["C", "W"])
    add_product(values.indptr, values.indices, values.data, right, out)
    return out


def deviation_sums(values: "csr_array", centre: np.ndarray, power: int) -> np.ndarray:
    """Sum |x − centre| ** power down each column, in float64 and without cancellation."""
    (n, p), centre = values.shape, centre.astype(np.float64)
    stored = np.bincount(values.indices, np.abs(values.data - centre[values.indices]) ** power, p)
    return stored + (n - np.bincount(values.indices, minlength=p)) * np.abs(centre) ** power


def column_means(values: "csr_array") -> np.ndarray:
    """Return the (p,) means in float64, whatever the table's dtype."""
    return np.bincount(values.indices, values.data, values.shape[1]) / values.shape[0]


def varying_columns(values: "csr_array") -> np.ndarray:
    """Tell for each column whether it holds two different values."""
    return deviation_sums(values, values[:1].toarray()[0], 1) > 0


def canonical(X: "csr_array", dtype: np.dtype | type) -> "csr_array":
    """Return a copy in compressed rows, with one entry for each cell."""
    values = X.tocsr().astype(dtype)
    values.sum_duplicates()
    return values


def row_squares(X: Matrix) -> np.ndarray:
    """Return each row's squared length."""
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X)
    return X.power(2) @ np.ones(X.shape[1])
