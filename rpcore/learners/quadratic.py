"""The linear learner with second-order terms, for curved relations such as those of spectra.

It reads the d coordinates and the pairwise products of the first few, whitened. The products have a
ridge term of their own, chosen on what those few coordinates leave unexplained. Where nothing
curves that term is heavy, and the fit is the linear learner's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rpcore.errors import require_intact, require_sound
from rpcore.learners.base import Fitted, Learner, deviations
from rpcore.learners.linear import Hyperplanes, Linear
from rpcore.learners.nesting import ridge_term, whitener
from rpcore.projections.axes import axes_by_products
from rpcore.projections.penalty import choose_penalty
from rpcore.projections.projected import Projected

CURVED = 7
"""Coordinates that are multiplied. Further ones add one term each, which keeps the fits nested."""
_LEAST_PENALTY = 1e-7
"""Of the products' sum of squares. The square of a two-valued coordinate adds only rounding."""


@dataclass(frozen=True, eq=False)
class Quadric:
    """The fit at the dimensions that multiply the same q coordinates."""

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
        return np.concatenate([known[q].predict(Z, [*own]) for q, own in runs])

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Only the first q coordinates curve. The others have the plane's last slopes."""
        (quadric,), Z = self.quadrics, Z.astype(np.float64)
        along = self.before_softmax(Z, weights) @ quadric.planes.slopes[0, :, -Z.shape[1] :]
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
        return Quadrics(tuple(_fit(rows, [*own], seed) for _, own in groupby(dims, _curved)))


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
    """U (n, q) is whitened, so U Uᵀ gives the linear fit of any centred column."""
    products, Y = _products(U), rows.Y.astype(np.float64)
    least = _LEAST_PENALTY * float(np.sum(products**2))
    products, Y = (A - A.mean(axis=0) - U @ (U.T @ A) for A in (products, Y))
    return max(choose_penalty(products, Y, axes_by_products(products), rows.grouped_folds), least)


def _terms(Z: np.ndarray, mean: np.ndarray, whiten: np.ndarray) -> np.ndarray:
    """(m, terms) the products, then the coordinates."""
    return np.hstack([_products((Z[:, : len(mean)] - mean) @ whiten.T), Z], dtype=Z.dtype)


def _products(U: np.ndarray) -> np.ndarray:
    """Squares count less, so that a ridge fit does not depend on how U is rotated."""
    first, second = np.triu_indices(U.shape[1])
    return U[:, first] * U[:, second] * np.where(first == second, 0.5**0.5, 1)


def _curved(dimension: int) -> int:
    return min(dimension, CURVED)


def _count_terms(dimension: int, q: int) -> int:
    return dimension + q * (q + 1) // 2
