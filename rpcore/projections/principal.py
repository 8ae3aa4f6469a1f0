"""PCA, and the two ways of not reducing at all."""

from dataclasses import dataclass

import numpy as np

from rpcore.errors import require_intact
from rpcore.projections.base import Dense, Projection, Source
from rpcore.projections.krylov import ridge_slopes
from rpcore.projections.on_axes import OnAxes
from rpcore.projections.sparse import dense
from rpcore.projections.training import Rows, Training


class Principal(OnAxes):
    def mixture(self, training: Training, dimension: int) -> np.ndarray:
        return np.eye(training.axes.rank, dimension)


class AllAxes(Principal):
    """Every principal axis, fully regularised.

    For a learner that ignores rotations this equals using all features, in at most n columns.
    Where only the leading axes are known, ridge regression's slopes on all features join them.
    Those hold the linear learner's solution, so it still equals using all features.
    """

    def limit(self, training: Training) -> int:
        if not training.axes.truncated:
            return training.axes.rank
        return training.shared(_with_ridge_slopes).shape[1]

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        if not training.axes.truncated:
            return super().draw(training, dimension, seed)
        return Dense(training.shared(_with_ridge_slopes)[:, :dimension])

    def penalty(self, training: Training) -> float:
        return training.best_penalty


def _with_ridge_slopes(training: Training) -> np.ndarray:
    """(p, r + at most K) the leading axes, then what the slopes have outside them."""
    basis = training.axes.basis
    slopes = ridge_slopes(training.X, training.cross, training.best_penalty).astype(basis.dtype)
    size = np.linalg.norm(slopes)
    for _ in range(2):  # the second pass removes what rounding left in the first
        slopes -= basis @ (basis.T @ slopes)
    outside, lengths, _ = np.linalg.svd(slopes, full_matrices=False)
    return np.hstack([basis, outside[:, lengths > 1e-3 * size]])


@dataclass(frozen=True)
class Identity(Projection):
    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return dense(rows.X[some])

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        return slopes

    def check(self, n_features: int, dimension: int) -> None:
        require_intact(dimension == n_features)


class AllFeatures(Source):
    spans_features = True
    runs_sparse = False

    def limit(self, training: Training) -> int:
        return training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return Identity()
