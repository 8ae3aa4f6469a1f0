"""Finds PCA and PLS, which mix the principal axes, and the two ways of not reducing at all.

PLS's coordinates are its usual scores, which are uncorrelated on the training rows. Least squares
on the first d of them is PLS regression with d components.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rpcore.engine.axes import resolution, ridge_slopes
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.projections.base import Dense, InSpan, Projection, Source
from rpcore.engine.sparse import dense
from rpcore.engine.training import Rows, Training
from rpcore.errors import require_intact


@dataclass(frozen=True)
class OnAxes(Source):
    factored: bool = False
    """Whether the p × d matrix is left unformed. Rows then meet the axes once for all methods."""

    def mixture(self, training: Training, dimension: int) -> np.ndarray:
        """Return the (r, d) directions, on the axes."""
        raise NotImplementedError

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        basis = training.axes.basis
        mixture = self.mixture(training, dimension).astype(basis.dtype)
        return InSpan(basis, mixture) if self.factored else Dense(basis @ mixture)

    def for_comparison(self, training: Training) -> Source:
        return replace(self, factored=training.is_wide())


class Principal(OnAxes):
    def mixture(self, training: Training, dimension: int) -> np.ndarray:
        return np.eye(training.axes.rank, dimension)


class AllAxes(Principal):
    """Keeps every principal axis, fully regularised.

    For a learner that ignores rotations this equals using all features, in at most n columns.
    Where only the leading axes are known, ridge regression's slopes on all features join them.
    Those hold the linear learner's solution, so it still equals using all features.
    """

    is_all_axes = True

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
    """Return the (p, r + at most K) leading axes, then what the slopes have outside them."""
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
    forms_matrix = False
    spans_features = True
    runs_sparse = False

    def limit(self, training: Training) -> int:
        return training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return Identity()


class NoFeatures(Source):
    """Gives one coordinate that is always zero, so that a learner has only the covariates."""

    def limit(self, training: Training) -> int:
        return 1

    def columns_read(self, training: Training) -> int:
        return training.covariates.shape[1]

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return Dense(np.zeros((training.n_features, 1), training.X.dtype))

    def penalty(self, training: Training) -> float:
        return 1.0


class PartialLeastSquares(OnAxes):
    supervised = True

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        axes, X = training.axes, training.X
        if not axes.truncated:
            return super().draw(training, dimension, seed)
        rotations = _rotations(
            lambda w: X.T @ (X @ w.astype(X.dtype)), training.cross, axes.basis, dimension
        )
        return Dense(rotations.astype(X.dtype, order="C"))

    def mixture(self, training: Training, dimension: int) -> np.ndarray:
        """Run PLS on the principal axes, where XᵀX is diagonal."""
        spectrum, cross = training.axes.spectrum, training.cross_on_axes
        return _rotations(lambda w: spectrum * w, cross, np.eye(len(spectrum)), dimension)


def _rotations(
    scatter: Callable[[np.ndarray], np.ndarray], cross: np.ndarray, axes: np.ndarray, dimension: int
) -> np.ndarray:
    """Return the (q, d) matrix that takes centred rows to their PLS scores.

    `scatter(w)` is XᵀXw, `cross` (q, K) is XᵀY, and `axes` (q, r) are X's principal axes.
    """
    cross = cross.astype(np.float64)
    weights, rotations, loadings = np.zeros((3, dimension, len(cross)))
    exhausted = 10 * resolution(axes.dtype) * np.linalg.norm(cross)
    covered = np.zeros(axes.shape[1])
    for j in range(dimension):
        checkpoint()
        earlier = weights[:j]
        cross = cross - earlier.T @ (earlier @ cross)  # removes only rounding error
        if np.linalg.norm(cross) > exhausted:
            weight = cross @ np.linalg.eigh(cross.T @ cross)[1][:, -1]
        else:  # nothing is left to explain, so any new direction gives the same fit
            weight = axes[:, np.argmin(covered)]
        weight = weight - earlier.T @ (earlier @ weight)
        weights[j] = weight / np.linalg.norm(weight) * np.sign(weight[np.abs(weight).argmax()])
        covered += (weights[j].astype(axes.dtype) @ axes) ** 2
        rotations[j] = weights[j] - rotations[:j].T @ (loadings[:j] @ weights[j])
        scattered = scatter(rotations[j])
        loadings[j] = scattered / (scattered @ rotations[j])
        cross = cross - np.outer(loadings[j], rotations[j] @ cross)
    return rotations.T
