"""Shared steps of the learners that fit every dimension at once.

The Cholesky factor of a leading block is the leading block of the factor. So after whitening by
it, whatever a linear or quadratic rule needs at dimension d is a sum over the first d coordinates.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dtrtri

from rpcore.projections.axes import resolution
from rpcore.projections.projected import Projected

IMPOSSIBLE = -1e30
"""The log-probability of a class that has no training row."""
NEGLIGIBLE = -40.0
"""Lower log-odds would give subnormal numbers, which slow every later product."""


def prefixes(dims: Sequence[int], width: int) -> np.ndarray:
    """(D, width) ones over the first d coordinates: a product with it takes the running sums."""
    return (np.arange(width) < np.asarray(dims)[:, None]).astype(np.float64)


def whitener(scatter: np.ndarray) -> np.ndarray:
    """L⁻¹, where L Lᵀ = `scatter`, or that of each in a stack."""
    factors = np.linalg.cholesky(scatter)
    for factor in factors.reshape(-1, *scatter.shape[-2:]):
        factor[:] = dtrtri(factor.T, overwrite_c=True)[0].T
    return factors


def ridge_term(rows: Projected, width: int) -> np.ndarray:
    """(width, width)"""
    squares = np.diag(rows.moments.gram)[:width].astype(np.float64)
    return np.diag(ridge_diagonal(rows.penalty, squares, rows.dtype))


def ridge_diagonal(penalty: float | np.ndarray, squares: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The penalty, raised where rounding error in the sums of `squares` could exceed it."""
    return np.maximum(penalty, 100 * resolution(dtype) * squares)


def log_share(counts: np.ndarray) -> np.ndarray:
    """Log-priors, up to a constant."""
    return np.where(counts > 0, np.log(np.maximum(counts, 1)), IMPOSSIBLE)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the classes of (D, K, m), in place."""
    logits -= logits.max(axis=1, keepdims=True)
    if logits.min(initial=0) < NEGLIGIBLE:
        # Against a row, NumPy's maximum is three times as fast as against a number.
        np.maximum(logits, np.full(logits.shape[-1], NEGLIGIBLE, logits.dtype), out=logits)
    np.exp(logits, out=logits)
    logits *= 1 / logits.sum(axis=1, keepdims=True)
    return logits


def positions(fitted: Sequence[int], wanted: Sequence[int]) -> np.ndarray | slice:
    """Where the ascending `wanted` are among `fitted`: if adjacent, a slice, which is free."""
    first, last = bisect_left(fitted, wanted[0]), bisect_left(fitted, wanted[-1])
    return slice(first, last + 1) if last - first < len(wanted) else np.searchsorted(fitted, wanted)
