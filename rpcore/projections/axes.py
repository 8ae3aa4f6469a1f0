"""The principal axes of a centred table: the one decomposition that all methods share."""

from dataclasses import dataclass

import numpy as np

from rpcore.projections.sparse import CentredSparse

_SMALL = 2e8
"""Up to this n·p·min(n, p), an SVD is quick. It keeps the digits that squaring would lose."""


@dataclass(frozen=True, eq=False)
class Axes:
    basis: np.ndarray
    """(p, r) orthonormal directions, in the table's dtype; r is the rank."""
    spectrum: np.ndarray
    """(r,) descending sums of squares along them, float64."""
    truncated: bool = False
    """Whether these are only the leading axes, as they are of a large sparse table."""

    @property
    def rank(self) -> int:
        return len(self.spectrum)


def is_small(X: np.ndarray) -> bool:
    return X.size * min(X.shape) <= _SMALL


def axes_by_svd(X: np.ndarray, centred: bool = True) -> Axes:
    _, singular, directions = np.linalg.svd(X, full_matrices=False)
    rank = _is_resolved(singular, max(X.shape) * np.finfo(X.dtype).eps, len(X) - centred).sum()
    return Axes(fix_signs(directions[:rank].T), singular[:rank].astype(np.float64) ** 2)


def axes_by_products(
    X: np.ndarray, scatter: np.ndarray | None = None, centred: bool = True
) -> Axes:
    """From XᵀX (`scatter`, if already known) or from XXᵀ, whichever is smaller."""
    bases, spectra = stacked_axes(X[None], None if scatter is None else scatter[None], centred)
    rank = np.count_nonzero(spectra)
    return Axes(fix_signs(bases[0, :, :rank]), spectra[0, :rank])


def stacked_axes(
    X: np.ndarray, scatter: np.ndarray | None = None, centred: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Of b tables (b, n, p): the bases (b, p, r) and spectra (b, r), zero past each one's rank."""
    _, n, p = X.shape
    product = smaller_product(X) if scatter is None else scatter
    values, vectors = np.linalg.eigh(product.astype(np.float64))
    kept = _is_resolved(values[:, ::-1], resolution(X.dtype), n - centred)
    rank = max(kept.sum(axis=1).max(), 1)
    kept, values, vectors = (
        kept[:, :rank],
        values[:, ::-1][:, :rank],
        vectors[..., ::-1][..., :rank],
    )
    lengths = np.where(kept, np.sqrt(np.abs(values)) if p > n else 1, np.inf)
    vectors = (vectors / lengths[:, None]).astype(X.dtype, copy=False)
    return X.mT @ vectors if p > n else vectors, np.where(kept, values, 0)


def axes_within(
    X: "np.ndarray | CentredSparse", span: np.ndarray, truncated: bool, centred: bool = True
) -> Axes:
    """The principal axes among the directions of the orthonormal `span` (p, r)."""
    span = span.astype(X.dtype, copy=False)
    within = axes_by_products(X @ span, centred=centred)
    return Axes(fix_signs(span @ within.basis), within.spectrum, truncated)


def smaller_product(X: np.ndarray) -> np.ndarray:
    """XᵀX or XXᵀ, which have the same non-zero eigenvalues."""
    return X @ X.mT if X.shape[-1] > X.shape[-2] else X.mT @ X


def resolution(dtype: np.dtype) -> float:
    """Sums of squares below this share of the largest are rounding error."""
    return 1e-6 if dtype == np.float32 else 1e-13


def fix_signs(directions: np.ndarray) -> np.ndarray:
    """Turn each column so that its largest entry is positive; LAPACK's signs are arbitrary."""
    flip = -directions.min(axis=0, initial=0) > directions.max(axis=0, initial=0)
    return directions * np.where(flip, -1, 1).astype(directions.dtype)


def _is_resolved(descending: np.ndarray, tolerance: float, most: int) -> np.ndarray:
    is_above = descending > np.maximum(descending[..., :1], 0) * tolerance
    return is_above & (np.arange(descending.shape[-1]) < most)
