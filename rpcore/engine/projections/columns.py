"""Keeps some of the table's columns as a projection: a selected panel, or the first d."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.projections.base import Projection, Source
from rpcore.engine.training import Rows, Training
from rpcore.errors import require_intact, require_sound

_POOL_CELLS = 2**23
"""Candidate columns are held dense, even those of a sparse table."""
_MOST_DISTINCTNESS = 0.5


def contrasts(training: Training) -> np.ndarray:
    """Centre the target (n, K) so that classes count alike and the variances sum to 1."""
    Y = training.Y.astype(np.float64)
    Y = (Y - Y.mean(axis=0)) * reciprocal(np.sqrt(np.mean(Y**2, axis=0)))
    return Y * reciprocal(np.sqrt(Y.var(axis=0).sum()))


def by_association(training: Training, Y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return each column's r² with Y on the masked rows, times those rows' share squared."""
    masked = ((Y - Y[rows].mean(axis=0)) * rows[:, None]).astype(training.X.dtype)
    cross = np.asarray(masked.T @ training.X, np.float64)
    return np.einsum("kp,kp->p", cross, cross) * reciprocal(len(Y) * training.squares)


def strongest(association: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the `count` largest, largest first."""
    if count >= len(association):
        return np.argsort(-association, kind="stable")
    top = np.sort(np.argpartition(-association, count)[:count])
    return top[np.argsort(-association[top], kind="stable")]


def pool_size(training: Training, wanted: int) -> int:
    return min(wanted, max(_POOL_CELLS // len(training.y), 100))


def unit_factors(training: Training, columns: np.ndarray) -> np.ndarray:
    """Return the factors that give those columns unit variance."""
    return reciprocal(np.sqrt(training.squares[columns] / len(training.y)))


def forward(X: np.ndarray, Y: np.ndarray, penalty: float, count: int) -> np.ndarray:
    """Choose the `count` columns of centred X (n, m) that each add most to a ridge fit of Y.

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
    """Return (len(sizes), m, K) ridge slopes on the first so many columns of centred X (n, m)."""
    n, m = X.shape
    lower = np.linalg.cholesky(X.T @ X / n + penalty * np.eye(m))
    whitened = solve_triangular(lower, X.T @ Y / n, lower=True, check_finite=False)
    kept = np.arange(m)[:, None, None] < np.asarray(sizes)[:, None]
    stacked = (kept * whitened[:, None]).reshape(m, -1)
    slopes = solve_triangular(lower.T, stacked, check_finite=False)
    return slopes.reshape(m, len(sizes), -1).swapaxes(0, 1)


def reciprocal(values: np.ndarray | np.floating) -> np.ndarray:
    """Return 1 / values, and 0 where they are 0."""
    return 1 / np.where(values > 0, values, np.inf)


def validation_masks(training: Training, enough: int) -> np.ndarray:
    """Mark (F, n) the rows of each inner fold, for as many folds as hold `enough` rows."""
    masks = np.unique(training.folds)[:, None] == training.folds
    return masks[: np.searchsorted(np.cumsum(masks.sum(axis=1)), enough) + 1]


_POOL = 1000
"""The columns most associated with the target, among which forward selection looks."""
_PENALTIES = (1.0, 3e-2, 1e-5)
"""Per row. Genes need the first, which averages their noise, and spectra the last."""
_FITTING_SHARE = 0.25
"""Fitting the chosen columns takes a lighter penalty than choosing them."""
_TRIAL_SIZES = (2, 4, 8, 12)
_VALIDATION_ROWS = 300


@dataclass(frozen=True, eq=False)
class Columns(Projection):
    columns: np.ndarray
    """(d,) positions in the preprocessed table, in the order of their choice."""
    n_features: int

    def kept(self) -> np.ndarray:
        return self.columns

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return rows.columns(self.columns)[some]

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        along = np.zeros((len(slopes), self.n_features), slopes.dtype)
        along[:, self.columns] = slopes
        return along

    def check(self, n_features: int, dimension: int) -> None:
        require_sound(self.columns, (dimension,), "i")
        require_intact(self.n_features == n_features)
        require_intact(self.columns.min() >= 0 and self.columns.max() < n_features)


class Panel(Source):
    supervised = reads_columns = spans_features = True

    def limit(self, training: Training) -> int:
        return int(np.count_nonzero(training.squares))

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        Y = contrasts(training)
        association = by_association(training, Y, np.ones(len(Y), bool))
        ranked = np.argsort(np.where(training.squares > 0, -association, 1), kind="stable")
        pool = ranked[: min(pool_size(training, _POOL), self.limit(training))]
        order = forward(_standardised(training, pool), Y, training.shared(_best_penalty), dimension)
        columns = np.concatenate([pool[order], ranked[len(pool) : dimension]])
        return Columns(columns.astype(np.int64), training.n_features)

    def penalty(self, training: Training) -> float:
        typical = float(np.median(training.squares[training.squares > 0]))
        return _FITTING_SHARE * training.shared(_best_penalty) * typical


def _standardised(training: Training, columns: np.ndarray) -> np.ndarray:
    return training.columns(columns) * unit_factors(training, columns)


def _best_penalty(training: Training) -> float:
    """Choose the penalty whose small panels best predict the folds that they did not see."""
    Y, errors = contrasts(training), np.zeros(len(_PENALTIES))
    for held in validation_masks(training, _VALIDATION_ROWS):
        checkpoint()
        pool = strongest(by_association(training, Y, ~held), pool_size(training, _POOL))
        X = _standardised(training, pool)
        X, centred = X - X[~held].mean(axis=0), Y - Y[~held].mean(axis=0)
        X_fit, Y_fit = X[~held], centred[~held]
        for position, penalty in enumerate(_PENALTIES):
            order = forward(X_fit, Y_fit, penalty, _TRIAL_SIZES[-1])
            slopes = nested_ridge(X_fit[:, order], Y_fit, _FITTING_SHARE * penalty, _TRIAL_SIZES)
            errors[position] += np.sum((X[held][:, order] @ slopes - centred[held]) ** 2)
    return _PENALTIES[int(errors.argmin())]


class Truncation(Source):
    spans_features = True

    def limit(self, training: Training) -> int:
        return training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return Columns(np.arange(dimension, dtype=np.int64), training.n_features)
