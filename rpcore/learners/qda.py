"""Quadratic discriminant analysis at every dimension.

Each class's covariance borrows one row's worth of the pooled covariance, and has the linear
learner's ridge term, so that a class with fewer rows than dimensions still has one. All are then
divided by the ridge term's `inflation`, as in LDA.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.errors import require, require_intact, require_sound
from rpcore.learners.base import Fitted, Learner
from rpcore.learners.linear import inflation, within_scatter
from rpcore.learners.nesting import log_share, positions, prefixes, ridge_term, softmax, whitener
from rpcore.projections.projected import Projected
from rpcore.targets import Classes


@dataclass(frozen=True, eq=False)
class Gaussians(Fitted):
    counts: np.ndarray
    """(K,) training rows."""
    means: np.ndarray
    """(K, d)"""
    whiteners: np.ndarray
    """(K, d, d) the inverse Cholesky factor of each covariance."""

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        distances, volumes = self.distances(Z, dims)
        logits = log_share(self.counts)[:, None] - volumes - distances / 2
        return softmax(logits).astype(Z.dtype, copy=False)

    def distances(self, Z: np.ndarray, dims: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """(D, K, m) squared Mahalanobis distances and (D, K, 1) half log-determinants."""
        d, kept = dims[-1], prefixes(dims, dims[-1])
        whiteners = self.whiteners[:, :d, :d]
        distances = [
            kept @ (whiten @ (Z[:, :d] - mean[:d]).T) ** 2
            for whiten, mean in zip(whiteners, self.means, strict=True)
        ]
        volumes = -kept @ np.log(np.diagonal(whiteners, axis1=1, axis2=2)).T
        return np.stack(distances, axis=1), volumes[:, :, None]

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        classes = zip(self.before_softmax(Z, weights).T, self.means, self.whiteners, strict=True)
        along = np.zeros(Z.shape)
        for own, mean, whiten in classes:
            along += own[:, None] * ((mean - Z) @ whiten.T @ whiten)
        return along

    def check(self, dimension: int, outputs: int) -> None:
        require_sound(self.counts, (outputs,), "iu")
        require_sound(self.means, (outputs, dimension))
        require_sound(self.whiteners, (outputs, dimension, dimension))
        require_intact((np.diagonal(self.whiteners, axis1=1, axis2=2) > 0).all())


@dataclass(frozen=True, eq=False)
class _NestedGaussians(Gaussians):
    """Fitted at several dimensions, whose inflations differ. The whiteners hold the last one's."""

    dims: tuple[int, ...]
    factors: np.ndarray
    """(D, 1, 1) each dimension's inflation over the last one's."""

    def distances(self, Z: np.ndarray, dims: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        distances, volumes = super().distances(Z, dims)  # volumes change alike for all classes
        distances *= self.factors[positions(self.dims, dims)]
        return distances, volumes


@dataclass(frozen=True)
class QDA(Learner):
    title = "QDA"
    description = "regularised quadratic discriminant analysis"
    tasks = (Classes.task,)
    nested = True
    penalised = True

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Gaussians:
        return _fit(rows, dims)[0]

    def leave_one_out(self, rows: Projected, dims: Sequence[int]) -> np.ndarray:
        """A rank-one change to the row's own class; what all classes share stays as fitted."""
        fitted, inflated = _fit(rows, dims)
        distances, volumes = fitted.distances(rows.Z, dims)
        own, size = rows.Y.T.astype(bool), fitted.counts[rows.y]
        a = size / np.maximum(size - 1, 1)
        uu = distances[:, rows.y, np.arange(len(size))] / (inflated * (size + 1))
        left = np.maximum(1 - a * uu, 1e-12)
        growth = np.log(left) + np.outer(dims, np.log((size + 1) / size))
        without = inflated * size * a**2 * uu / left + growth
        distances = np.where(own, without[:, None], distances)
        return softmax(log_share(fitted.counts[:, None] - own) - volumes - distances / 2)


def _fit(rows: Projected, dims: Sequence[int]) -> tuple[Gaussians, np.ndarray]:
    """The classes' Gaussians, and the (D, 1) inflation that was taken out of them."""
    require(rows.kind.is_categorical, "qda predicts classes, not numbers. Choose another learner.")
    d, n, Z = dims[-1], len(rows.y), rows.Z[:, : dims[-1]]
    within, means = within_scatter(rows, d)
    means = means + rows.moments.mean[:d]
    # The term suits a linear fit. Where that finds nothing, it would drown the classes' spreads.
    ridge = np.minimum(ridge_term(rows, d), rows.moments.gram[0, 0] or np.inf)
    inflated = inflation(within.diagonal(), ridge.diagonal(), dims)
    whiteners = np.empty((len(means), d, d))
    for k, mean in enumerate(means):
        centred = Z[rows.y == k] - mean
        covariance = (centred.T @ centred + within / n) / (len(centred) + 1) + ridge / n
        whiteners[k] = whitener(covariance / inflated[-1])
    counts = np.bincount(rows.y, minlength=len(means))
    if len(dims) == 1:
        return Gaussians(counts, means, whiteners), inflated
    factors = (inflated / inflated[-1])[:, None]
    return _NestedGaussians(counts, means, whiteners, tuple(dims), factors), inflated
