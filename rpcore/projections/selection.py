"""Choosing columns for a target: screening by association, then forward selection."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from rpcore.projections.training import Training

_POOL_CELLS = 2**23
"""Candidate columns are held dense, even those of a sparse table."""
_MOST_DISTINCTNESS = 0.5


def contrasts(training: Training) -> np.ndarray:
    """(n, K) the target, centred. Each class counts alike, and the columns' variances sum to 1."""
    Y = training.Y.astype(np.float64)
    Y = (Y - Y.mean(axis=0)) * reciprocal(np.sqrt(np.mean(Y**2, axis=0)))
    return Y * reciprocal(np.sqrt(Y.var(axis=0).sum()))


def by_association(training: Training, Y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(p,) each column's r² with Y on the rows that the mask marks, times their share squared."""
    masked = ((Y - Y[rows].mean(axis=0)) * rows[:, None]).astype(training.X.dtype)
    cross = np.asarray(masked.T @ training.X, np.float64)
    return np.einsum("kp,kp->p", cross, cross) * reciprocal(len(Y) * training.squares)


def strongest(association: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` largest, largest first."""
    if count >= len(association):
        return np.argsort(-association, kind="stable")
    top = np.sort(np.argpartition(-association, count)[:count])
    return top[np.argsort(-association[top], kind="stable")]


def pool_size(training: Training, wanted: int) -> int:
    return min(wanted, max(_POOL_CELLS // len(training.y), 100))


def unit_factors(training: Training, columns: np.ndarray) -> np.ndarray:
    """What gives those columns unit variance."""
    return reciprocal(np.sqrt(training.squares[columns] / len(training.y)))


def forward(X: np.ndarray, Y: np.ndarray, penalty: float, count: int) -> np.ndarray:
    """The `count` columns of centred X (n, m) that each add most to a ridge fit of Y (n, K).

    X has about unit variance, and `penalty` is per row. It is a Cholesky factorisation that pivots
    on the gain. A ridge fit would gain from a copy of a chosen column, so a gain counts for less
    the more closely its column follows a chosen one.
    """
    n, count = len(X), min(count, X.shape[1])
    cross, variances = Y.T @ X / n, np.einsum("ij,ij->j", X, X) / n
    left, inverse = variances + penalty, reciprocal(variances)
    distinct, enough = (variances > 0) * 1.0, min(penalty, _MOST_DISTINCTNESS)
    factor, chosen = np.empty((count, X.shape[1])), np.empty(count, np.intp)
    for step in range(count):
        gains = np.einsum("km,km->m", cross, cross) / left * distinct / (distinct + enough)
        gains[chosen[:step]] = -1
        best = chosen[step] = gains.argmax()
        covariances, root = X[:, best] @ X / n, np.sqrt(left[best])
        distinct = np.clip(1 - covariances**2 * inverse * inverse[best], 0, distinct)
        factor[step] = (covariances - factor[:step, best] @ factor[:step]) / root
        cross -= np.outer(cross[:, best] / root, factor[step])
        left = np.maximum(left - factor[step] ** 2, penalty)
    return chosen


def nested_ridge(X: np.ndarray, Y: np.ndarray, penalty: float, sizes: Sequence[int]) -> np.ndarray:
    """(len(sizes), m, K) slopes of ridge fits on the first so many columns of centred X (n, m)."""
    n, m = X.shape
    lower = np.linalg.cholesky(X.T @ X / n + penalty * np.eye(m))
    whitened = solve_triangular(lower, X.T @ Y / n, lower=True, check_finite=False)
    kept = np.arange(m)[:, None, None] < np.asarray(sizes)[:, None]
    stacked = (kept * whitened[:, None]).reshape(m, -1)
    slopes = solve_triangular(lower.T, stacked, check_finite=False)
    return slopes.reshape(m, len(sizes), -1).swapaxes(0, 1)


def reciprocal(values: np.ndarray | np.floating) -> np.ndarray:
    """1 / values, and 0 where they are 0."""
    return 1 / np.where(values > 0, values, np.inf)


def validation_masks(training: Training, enough: int) -> np.ndarray:
    """(F, n) the rows of each inner fold, for as many folds as it takes to hold `enough` rows."""
    masks = np.unique(training.folds)[:, None] == training.folds
    return masks[: np.searchsorted(np.cumsum(masks.sum(axis=1)), enough) + 1]
