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
from rpcore.learners.base import Learner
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
        return self.planes.predict(terms, [_count_terms(d) for d in dims])


@dataclass(frozen=True, eq=False)
class Quadrics:
    quadrics: tuple[Quadric, ...]

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        known = {len(quadric.mean): quadric for quadric in self.quadrics}
        return np.concatenate([known[q].predict(Z, [*own]) for q, own in groupby(dims, _curved)])

    def check(self, dimension: int, outputs: int) -> None:
        require_intact(len(self.quadrics) == 1)
        (quadric,), q = self.quadrics, _curved(dimension)
        require_sound(quadric.mean, (q,))
        require_sound(quadric.whitener, (q, q))
        quadric.planes.check(_count_terms(dimension), outputs)


@dataclass(frozen=True)
class Quadratic(Learner):
    title = "Quadratic ridge"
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
    return Quadric(mean, whiten, Linear().fit(expanded, [_count_terms(d) for d in dims], seed))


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


def _count_terms(dimension: int) -> int:
    return dimension + _curved(dimension) * (_curved(dimension) + 1) // 2
