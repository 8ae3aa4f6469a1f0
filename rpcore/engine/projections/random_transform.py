"""Draws RTDR's projections, which multiply by a random p × m matrix G and then reduce.

With X = U S Vᵀ, the training rows meet G only through T = VᵀG, which is r × m with N(0, 1/m)
entries. PCA of XG has the directions F, the top right singular vectors of S T, so a member is
V (T F), and no p × p matrix exists. F enters only through T Tᵀ, so when m > r a square Bartlett
factor of that Wishart matrix serves as T.

The shortcut drops the part of a new row that lies outside the training rows' span.

F costs r³ for each member. So from rank 800 on, up to 100 directions come from subspace iteration,
as they would in scikit-learn's PCA, and they hold about as much of the variance as that one's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rpcore.engine.axes import fix_signs, is_small, signs_of, top_eigenvectors
from rpcore.engine.projections.base import Dense, InSpan, Projection, Source
from rpcore.engine.projections.gaussian import normal_matrix
from rpcore.engine.training import Rows, Training

_ITERATED_RANK, _ITERATED_DIMENSIONS = 800, 100
_BLOCK, _ROUNDS = 120, 2
"""The block is the same for every dimension, which keeps the directions nested."""
_SHIFT = 0.45
"""Of the block's least variance. It centres the unwanted variances on zero, so they fade fast."""


@dataclass(frozen=True)
class RandomTransform(Source):
    width: int | None = None
    """m; None is the paper's square matrix."""

    within_axes = True

    def limit(self, training: Training) -> int:
        return min(training.axes.rank, self.width_for(training))

    def limited_by(self, limit: int) -> str | None:
        return "its transform's width" if limit == self.width else None

    def width_for(self, training: Training) -> int:
        return self.width or training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        T = _factor(training.axes.rank, self.width_for(training), seed, training.X.dtype)
        is_large = min(T.shape) >= _ITERATED_RANK and dimension <= _ITERATED_DIMENSIONS
        if is_large and T.dtype == np.float32:  # an ill-conditioned table is in float64
            return InSpan(training.axes.basis, _iterated(training.axes.spectrum, T)[:, :dimension])
        return InSpan(training.axes.basis, T @ leading_directions(training, T, dimension))


class ExplicitTransform(RandomTransform):
    """Follows the paper to the letter: it forms the matrix, and transforms new rows whole."""

    runs_sparse = False

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        G = explicit_matrix(seed, training.n_features, self.width_for(training), training.X.dtype)
        return Dense(G @ leading_directions(training, training.axes.basis.T @ G, dimension))


@dataclass(frozen=True, eq=False)
class Reduced(Projection):
    """Applies an explicit transform, kept as its seed, and then a fitted scikit-learn reducer."""

    seed: int
    width: int
    reducer: Any

    is_linear = False

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        G = explicit_matrix(self.seed, rows.X.shape[1], self.width, rows.X.dtype)
        return np.asarray(self.reducer.transform(rows.X[some] @ G), dtype=rows.X.dtype)


def explicit_matrix(seed: int, n_features: int, width: int, dtype: np.dtype) -> np.ndarray:
    """Draw (p, m) random columns of length √(p/m), the paper's unit columns when square."""
    G = normal_matrix(seed, n_features, width, dtype)
    return G * ((n_features / width) ** 0.5 / np.linalg.norm(G, axis=0))


def leading_directions(training: Training, T: np.ndarray, dimension: int) -> np.ndarray:
    """Return the training rows' (m, d) principal directions after the transform T (r, m)."""
    ST = np.sqrt(training.axes.spectrum).astype(T.dtype)[:, None] * T
    spectrum = training.axes.spectrum
    squaring_hurts = T.dtype == np.float64 and spectrum[-1] < 1e-8 * spectrum[0] and is_small(ST)
    if squaring_hurts or T.shape[1] > 2 * len(T):
        return fix_signs(np.linalg.svd(ST, full_matrices=False)[2][:dimension].T)
    return fix_signs(top_eigenvectors(ST.T @ ST, dimension))


def _iterated(spectrum: np.ndarray, T: np.ndarray) -> np.ndarray:
    """Return T F (r, 100), starting from the images of the leading axes."""
    weights, span = (spectrum / spectrum[0]).astype(T.dtype)[:, None], _orthonormal(T[:_BLOCK].T)
    for _ in range(_ROUNDS):
        moved = T.T @ (weights * (T @ span))
        span = _orthonormal(moved - _SHIFT * np.vecdot(span.T, moved.T).min() * span)
    within = T @ span
    scatter = within.T.astype(np.float64) @ (weights * within)
    turn = np.linalg.eigh(scatter)[1][:, : -_ITERATED_DIMENSIONS - 1 : -1].astype(T.dtype)
    return within @ (turn * signs_of(span @ turn))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Orthonormalise float32 columns by Cholesky, which takes half as long as `np.linalg.qr`."""
    wide = columns.astype(np.float64)
    return (wide @ np.linalg.inv(np.linalg.cholesky(wide.T @ wide)).T).astype(columns.dtype)


def _factor(rank: int, width: int, seed: int, dtype: np.dtype) -> np.ndarray:
    """Draw T (r, min(r, m)) such that m T Tᵀ is Wishart with m degrees of freedom."""
    T = normal_matrix(seed, rank, min(rank, width), dtype)
    if width > rank:
        T = np.tril(T)
        squares = np.random.default_rng([seed, 1]).chisquare(width - np.arange(rank))
        np.fill_diagonal(T, np.sqrt(squares))
    return T * width**-0.5
