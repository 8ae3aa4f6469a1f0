"""Fits the learners with second-order terms: quadratic ridge regression, and QDA.

It reads the d coordinates and the pairwise products of the first few, whitened. The products have a
ridge term of their own, chosen on what those few coordinates leave unexplained. Where nothing
curves that term is heavy, and the fit is the linear learner's.

Each class's covariance borrows one row's worth of the pooled covariance, and has the linear
learner's ridge term, so that a class with fewer rows than dimensions still has one. All are then
divided by the ridge term's `inflation`, as in LDA.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rpcore.engine.axes import axes_by_products
from rpcore.engine.learners.base import (
    Fitted,
    Learner,
    deviations,
    log_share,
    positions,
    prefixes,
    ridge_term,
    whitener,
)
from rpcore.engine.learners.linear import Hyperplanes, Linear, inflation, within_scatter
from rpcore.engine.penalty import choose_penalty
from rpcore.engine.targets import Classes, softmax
from rpcore.engine.training import Projected
from rpcore.errors import require, require_intact, require_sound

CURVED = 7
"""Coordinates that are multiplied. Further ones add one term each, which keeps the fits nested."""
_LEAST_PENALTY = 1e-7
"""Of the products' sum of squares. The square of a two-valued coordinate adds only rounding."""


@dataclass(frozen=True, eq=False)
class Quadric:
    """Holds the fit at the dimensions that multiply the same q coordinates."""

    mean: np.ndarray
    """(q,)"""
    whitener: np.ndarray
    """(q, q) scaled so that the linear learner's ridge term suits the products too."""
    planes: Hyperplanes

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        terms = _terms(Z[:, : dims[-1]], self.mean, self.whitener)
        return self.planes.predict(terms, [_count_terms(d, len(self.mean)) for d in dims])


@dataclass(frozen=True, eq=False)
class Quadrics(Fitted):
    quadrics: tuple[Quadric, ...]
    """By ascending q. The last one's serves all higher dimensions."""

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        known = {len(quadric.mean): quadric for quadric in self.quadrics}
        runs = groupby(dims, lambda d: min(d, max(known)))
        return np.concatenate([known[q].predict(Z, [*run]) for q, run in runs])

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Take differences along the q curved coordinates, and the plane's slopes past them."""
        (quadric,), Z = self.quadrics, Z.astype(np.float64)
        along = (
            quadric.planes.kind.logit_weights(weights, lambda: self.outputs(Z))
            @ quadric.planes.slopes[0, :, -Z.shape[1] :]
        )
        q = len(quadric.mean)
        along[:, :q] = self.differences(Z, weights, 1e-5 * deviations(Z[:, :q]))
        return along

    def check(self, dimension: int, outputs: int) -> None:
        require_intact(len(self.quadrics) == 1)
        (quadric,) = self.quadrics
        require_sound(quadric.mean, (None,))
        q = len(quadric.mean)
        require_intact(1 <= q <= dimension)
        require_sound(quadric.whitener, (q, q))
        quadric.planes.check(_count_terms(dimension, q), outputs)


@dataclass(frozen=True)
class Quadratic(Learner):
    title = "Quadratic ridge"
    description = "ridge regression on the coordinates and their products"
    nested = True
    penalised = True

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Quadrics:
        return Quadrics(tuple(_fit(rows, [*run], seed) for _, run in groupby(dims, _curved)))


def _fit(rows: Projected, dims: Sequence[int], seed: int) -> Quadric:
    q = _curved(dims[-1])
    mean = rows.moments.mean[:q]
    whiten = whitener(rows.moments.gram[:q, :q] + ridge_term(rows, q))
    penalty = _products_penalty(rows, (rows.Z[:, :q] - mean) @ whiten.T)
    whiten = whiten * (rows.penalty / penalty) ** 0.25
    expanded = Projected(_terms(rows.Z[:, : dims[-1]], mean, whiten), rows.y, rows.kind)
    expanded.penalty = rows.penalty
    return Quadric(mean, whiten, Linear().fit(expanded, [_count_terms(d, q) for d in dims], seed))


def _products_penalty(rows: Projected, U: np.ndarray) -> float:
    """Choose the products' penalty.

    U (n, q) is whitened, so U Uᵀ gives the linear fit of any centred column.
    """
    products, Y = _products(U), rows.Y.astype(np.float64)
    least = _LEAST_PENALTY * float(np.sum(products**2))
    products, Y = (A - A.mean(axis=0) - U @ (U.T @ A) for A in (products, Y))
    return max(choose_penalty(products, Y, axes_by_products(products), rows.grouped_folds), least)


def _terms(Z: np.ndarray, mean: np.ndarray, whiten: np.ndarray) -> np.ndarray:
    """Return the (m, terms) products, then the coordinates."""
    return np.hstack([_products((Z[:, : len(mean)] - mean) @ whiten.T), Z], dtype=Z.dtype)


def _products(U: np.ndarray) -> np.ndarray:
    """Multiply the columns in pairs.

    Squares count less, so that a ridge fit does not depend on how U is rotated.
    """
    first, second = np.triu_indices(U.shape[1])
    return U[:, first] * U[:, second] * np.where(first == second, 0.5**0.5, 1)


def _curved(dimension: int) -> int:
    return min(dimension, CURVED)


def _count_terms(dimension: int, q: int) -> int:
    return dimension + q * (q + 1) // 2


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
        """Return (D, K, m) squared Mahalanobis distances and (D, K, 1) half log-determinants."""
        d, kept = dims[-1], prefixes(dims, dims[-1])
        whiteners = self.whiteners[:, :d, :d]
        distances = [
            kept @ (whiten @ (Z[:, :d] - mean[:d]).T) ** 2
            for whiten, mean in zip(whiteners, self.means, strict=True)
        ]
        volumes = -kept @ np.log(np.diagonal(whiteners, axis1=1, axis2=2)).T
        return np.stack(distances, axis=1), volumes[:, :, None]

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        classes = zip(
            Classes(len(self.counts)).logit_weights(weights, lambda: self.outputs(Z)).T,
            self.means,
            self.whiteners,
            strict=True,
        )
        along = np.zeros(Z.shape)
        for weight, mean, whiten in classes:
            along += weight[:, None] * ((mean - Z) @ whiten.T @ whiten)
        return along

    def check(self, dimension: int, outputs: int) -> None:
        require_sound(self.counts, (outputs,), "iu")
        require_sound(self.means, (outputs, dimension))
        require_sound(self.whiteners, (outputs, dimension, dimension))
        require_intact((np.diagonal(self.whiteners, axis1=1, axis2=2) > 0).all())


@dataclass(frozen=True, eq=False)
class _NestedGaussians(Gaussians):
    """Serves several dimensions, whose inflations differ. The whiteners hold the last one's."""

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
        return _fit_gaussians(rows, dims)[0]

    def leave_one_out(self, rows: Projected, dims: Sequence[int]) -> np.ndarray:
        """Leave each row out by a rank-one change to its class; what all share stays as fitted."""
        fitted, inflated = _fit_gaussians(rows, dims)
        distances, volumes = fitted.distances(rows.Z, dims)
        is_its_class, size = rows.Y.T.astype(bool), fitted.counts[rows.y]
        a = size / np.maximum(size - 1, 1)
        uu = distances[:, rows.y, np.arange(len(size))] / (inflated * (size + 1))
        left = np.maximum(1 - a * uu, 1e-12)
        growth = np.log(left) + np.outer(dims, np.log((size + 1) / size))
        without = inflated * size * a**2 * uu / left + growth
        distances = np.where(is_its_class, without[:, None], distances)
        return softmax(log_share(fitted.counts[:, None] - is_its_class) - volumes - distances / 2)


def _fit_gaussians(rows: Projected, dims: Sequence[int]) -> tuple[Gaussians, np.ndarray]:
    """Return the classes' Gaussians, and the (D, 1) inflation that was taken out of them."""
    require(
        rows.kind.has_probabilities, "qda predicts classes, not numbers. Choose another learner."
    )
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
