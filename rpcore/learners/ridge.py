"""Ridge regression that chooses its own penalty: the default second level of a stack.

Classes are fitted as indicators, and the fitted values are moved to the nearest probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.learners.base import Learner
from rpcore.learners.linear import Hyperplanes
from rpcore.projections.axes import Axes, stacked_axes
from rpcore.projections.penalty import choose_penalty, generalised_penalties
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
        return self.fit_each([rows], dims, [seed])[0]

    def fit_each(
        self, members: Sequence[Projected], dims: Sequence[int], seeds: Sequence[int]
    ) -> list[RidgePlanes]:
        rows = members[0]
        means, centred = zip(*(own.centred() for own in members), strict=True)
        Z, level = np.array([own.T for own in centred]).mT, rows.Y.mean(axis=0)
        slopes = np.zeros((len(members), len(dims), len(level), dims[-1]), rows.dtype)
        for position, d in enumerate(dims):
            slopes[:, position, :, :d] = _slopes(Z[:, :, :d], rows.Y - level, rows.grouped_folds)
        return [
            RidgePlanes(tuple(dims), own, level - own @ mean[: dims[-1]])
            for own, mean in zip(slopes, means, strict=True)
        ]


def _slopes(X: np.ndarray, Y: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
    """(b, K, d) for b centred tables (b, n, d) and centred Y (n, K)."""
    bases, spectra = stacked_axes(X)
    along = (Y.T @ X) @ bases
    if folds is None:
        penalties = _raised(generalised_penalties(spectra, along, Y), X, Y, bases, spectra, along)
    else:
        axes = (Axes(V[:, own > 0], own[own > 0]) for V, own in zip(bases, spectra, strict=True))
        penalties = np.array(
            [choose_penalty(x, Y, own, folds) for x, own in zip(X, axes, strict=True)]
        )
    return (along / (spectra + penalties[:, None])[:, None]).astype(X.dtype) @ bases.mT


def _raised(
    penalties: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
    bases: np.ndarray,
    spectra: np.ndarray,
    along: np.ndarray,
) -> np.ndarray:
    """(b,) the multiples with the least leave-one-out error; `along` is YᵀX on the axes.

    Generalised cross-validation gives all rows the same leverage. But good members differ only on
    the few rows that they find hard, and a light penalty would let the stack learn those by heart.
    """
    scores, targets = bases.mT @ X[:, :_LEFT_OUT_ROWS].mT, Y[:_LEFT_OUT_ROWS].T
    tried = penalties[:, None] * _RAISES
    weights = (1 / (spectra[:, None] + tried[:, :, None])).astype(X.dtype)
    fitted = (weights[:, :, None] * along[:, None]).reshape(len(X), -1, spectra.shape[1]) @ scores
    errors = fitted.reshape(*tried.shape, *targets.shape)
    errors -= targets
    squares = np.einsum("bpkm,bpkm->bpm", errors, errors)
    slack = np.maximum(1 - 1 / len(Y) - weights @ np.square(scores, out=scores), 1e-3)
    return tried[np.arange(len(X)), (squares / slack**2).sum(axis=2).argmin(axis=1)]


def nearest_probabilities(values: np.ndarray) -> np.ndarray:
    """The Euclidean projection of (D, K, m) onto the simplex, which keeps the classes' order."""
    values = values - values.max(axis=1, keepdims=True)
    running = np.cumsum(np.sort(values, axis=1)[:, ::-1], axis=1) - 1
    running /= np.arange(1, values.shape[1] + 1, dtype=values.dtype)[:, None]
    return np.maximum(values - running.max(axis=1, keepdims=True), 0)
