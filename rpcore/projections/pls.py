"""Partial least squares: each direction covaries most with what the earlier ones left unexplained.

The directions are PLS's orthonormal weights. They span the same coordinates as its usual scores,
so least squares on the first d of them is PLS regression with d components.
"""

from collections.abc import Callable

import numpy as np

from rpcore.projections.axes import resolution
from rpcore.projections.base import Dense, Projection
from rpcore.projections.on_axes import OnAxes
from rpcore.projections.training import Training
from rpcore.threads import checkpoint


class PartialLeastSquares(OnAxes):
    supervised = True

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        axes, X = training.axes, training.X
        if not axes.truncated:
            return super().draw(training, dimension, seed)
        weights = _weights(
            lambda w: X.T @ (X @ w.astype(X.dtype)), training.cross, axes.basis, dimension
        )
        return Dense(weights.astype(X.dtype, order="C"))

    def mixture(self, training: Training, dimension: int) -> np.ndarray:
        """On the principal axes, XᵀX is diagonal."""
        spectrum, cross = training.axes.spectrum, training.cross_on_axes
        return _weights(lambda w: spectrum * w, cross, np.eye(len(spectrum)), dimension)


def _weights(
    scatter: Callable[[np.ndarray], np.ndarray], cross: np.ndarray, axes: np.ndarray, dimension: int
) -> np.ndarray:
    """(q, d) where `scatter(w)` is XᵀXw, `cross` (q, K) is XᵀY, and `axes` (q, r) are X's."""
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
    return weights.T
