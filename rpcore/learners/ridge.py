"""Ridge regression that chooses its own penalty: the default second level of a stack.

Classes are fitted as indicators, and the fitted values are moved to the nearest probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.learners.base import Learner
from rpcore.learners.linear import Hyperplanes
from rpcore.projections.axes import Axes, axes_by_products
from rpcore.projections.penalty import choose_penalty
from rpcore.projections.projected import Projected

_RAISES = 10.0 ** np.arange(0, 4, 0.5)
_LEFT_OUT_ROWS = 1000
"""The first so many are enough: a stack shuffles its rows."""


@dataclass(frozen=True, eq=False)
class RidgePlanes(Hyperplanes):
    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        values = self.values(Z, dims)
        return nearest_probabilities(values) if values.shape[1] > 1 else values

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of the fitted values, before they are moved to the nearest probabilities."""
        return weights @ self.slopes[0]


@dataclass(frozen=True)
class Ridge(Learner):
    title = "Ridge"
    description = "ridge regression with a cross-validated penalty"

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> RidgePlanes:
        slopes = np.zeros((len(dims), rows.Y.shape[1], dims[-1]), rows.dtype)
        mean, Z = rows.centred()
        for position, d in enumerate(dims):
            centred = Z[:, :d]
            axes = axes_by_products(centred)
            penalty = choose_penalty(centred, rows.Y, axes, rows.grouped_folds)
            along = (rows.Y.T @ centred) @ axes.basis
            if rows.grouped_folds is None:
                penalty = _raised(penalty, centred, rows.Y, axes, along)
            slopes[position, :, :d] = (along / (axes.spectrum + penalty)) @ axes.basis.T
        return RidgePlanes(tuple(dims), slopes, rows.Y.mean(axis=0) - slopes @ mean[: dims[-1]])


def _raised(penalty: float, X: np.ndarray, Y: np.ndarray, axes: Axes, along: np.ndarray) -> float:
    """The multiple of `penalty` with the least leave-one-out error; `along` is YᵀX on the axes.

    Generalised cross-validation gives all rows the same leverage. But good members differ only on
    the few rows that they find hard, and a light penalty would let the stack learn those by heart.
    """
    scores, targets = axes.basis.T @ X[:_LEFT_OUT_ROWS].T, (Y[:_LEFT_OUT_ROWS] - Y.mean(axis=0)).T
    weights = (1 / (axes.spectrum + penalty * _RAISES[:, None])).astype(X.dtype)
    fitted = (weights[:, None] * along).reshape(len(weights) * len(along), -1) @ scores
    errors = fitted.reshape(-1, *targets.shape) - targets
    squares = np.einsum("pkm,pkm->pm", errors, errors)
    slack = np.maximum(1 - 1 / len(X) - weights @ scores**2, 1e-3)
    return penalty * _RAISES[np.argmin((squares / slack**2).sum(axis=1))]


def nearest_probabilities(values: np.ndarray) -> np.ndarray:
    """The Euclidean projection of (D, K, m) onto the simplex, which keeps the classes' order."""
    values = values - values.max(axis=1, keepdims=True)
    running = np.cumsum(np.sort(values, axis=1)[:, ::-1], axis=1) - 1
    running /= np.arange(1, values.shape[1] + 1, dtype=values.dtype)[:, None]
    return np.maximum(values - running.max(axis=1, keepdims=True), 0)
