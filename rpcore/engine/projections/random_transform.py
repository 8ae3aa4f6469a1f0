"""Draws RTDR's projections, which multiply by a random p × m matrix G and then reduce.

With X = U S Vᵀ, the training rows meet G only through T = VᵀG, which is r × m with N(0, 1/m)
entries. PCA of XG has the directions F, the top right singular vectors of S T, so a member is
V (T F), and no p × p matrix exists. F enters only through T Tᵀ, so when m > r a square Bartlett
factor of that Wishart matrix serves as T.

The shortcut drops the part of a new row that lies outside the training rows' span.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rpcore.engine.axes import fix_signs, is_small, top_eigenvectors
from rpcore.engine.projections.base import Dense, Projection, Source
from rpcore.engine.projections.gaussian import normal_matrix
from rpcore.engine.training import Moments, Rows, Training
from rpcore.errors import require_sound


@dataclass(frozen=True, eq=False)
class InSpan(Projection):
    basis: np.ndarray
    """(p, r) the training rows' principal axes, one array for all members."""
    matrix: np.ndarray
    """(r, d)"""

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return rows.along(self.basis)[some] @ self.matrix

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        return slopes @ self.matrix.T @ self.basis.T

    def moments(self, training: Training) -> Moments:
        A = self.matrix.astype(np.float64)
        gram = A.T @ (training.axes.spectrum[:, None] * A)
        return Moments(np.zeros(A.shape[1]), gram, A.T @ training.cross_on_axes)

    def check(self, n_features: int, dimension: int) -> None:
        require_sound(self.basis, (n_features, None))
        require_sound(self.matrix, (self.basis.shape[1], dimension))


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


def _factor(rank: int, width: int, seed: int, dtype: np.dtype) -> np.ndarray:
    """Draw T (r, min(r, m)) such that m T Tᵀ is Wishart with m degrees of freedom."""
    T = normal_matrix(seed, rank, min(rank, width), dtype)
    if width > rank:
        T = np.tril(T)
        squares = np.random.default_rng([seed, 1]).chisquare(width - np.arange(rank))
        np.fill_diagonal(T, np.sqrt(squares))
    return T * width**-0.5
