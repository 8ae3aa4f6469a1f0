"""Gaussian random projections, as in RPE: N(0, 1) entries, scaled by 1/√d.

A member keeps its seed and draws its matrix again when needed. Model files rely on that, so
`normal_matrix` may never change.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import ndtri

from rpcore.errors import require_intact, require_sound
from rpcore.projections.base import Dense, Projection, Source
from rpcore.projections.training import Rows, Training

_REFERENCE_DIMENSION = 10
_WIDE_FEATURES, _WIDE_RATIO = 1000, 4
_OTHER_SEEDS = 2**32
"""Members' seeds lie below this."""
_RUN = 2**15
"""`take` first widens its indices to 64 bits, and so many of those stay in the cache."""


def normal_matrix(seed: int, rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """N(0, 1) entries whose first columns do not depend on `columns`.

    Each is one of 65,536 equally likely normal quantiles. That is several times faster than
    `standard_normal`, and rests only on PCG64's raw bits, which NumPy keeps across versions.
    """
    size = rows * columns
    bits = (_kept_bits if size <= _RUN else _bits)(seed, size)
    quantiles, entries = _quantiles(np.dtype(dtype)), np.empty(size, dtype)
    for start in range(0, size, _RUN):
        run = slice(start, min(start + _RUN, size))
        quantiles.take(bits[run], mode="wrap", out=entries[run])
    return entries.reshape(columns, rows).T


def _bits(seed: int, size: int) -> np.ndarray:
    return np.random.PCG64(seed).random_raw(-(-size // 4)).astype("<u8", copy=False).view("<u2")


_kept_bits = lru_cache(maxsize=512)(_bits)
"""Every fold draws the same members, and seeding takes longer than a small matrix."""


@cache
def _quantiles(dtype: np.dtype) -> np.ndarray:
    return ndtri((np.arange(2**16) + 0.5) / 2**16).astype(dtype)


class _DrawnGaussian(Dense):
    def scale(self, dimension: int) -> float:
        return dimension**-0.5


@dataclass(frozen=True, eq=False)
class GaussianProjection(Projection):
    seed: int
    n_features: int
    dimension: int
    weights: np.ndarray | None = None
    """(p,) a factor for each feature's row of the matrix."""

    def drawn(self, dtype: np.dtype) -> Projection:
        matrix = normal_matrix(self.seed, self.n_features, self.dimension, dtype)
        if self.weights is not None:
            matrix *= self.weights[:, None]
        return _DrawnGaussian(matrix)

    def check(self, n_features: int, dimension: int) -> None:
        require_intact(self.seed >= 0 and self.n_features == n_features)
        require_intact(self.dimension == dimension <= n_features)
        if self.weights is not None:
            require_sound(self.weights, (n_features,))


class Gaussian(Source):
    spans_features = True

    def limit(self, training: Training) -> int:
        return training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return GaussianProjection(seed, training.n_features, dimension)

    def for_comparison(self, training: Training) -> Source:
        is_wide = training.n_features >= max(_WIDE_FEATURES, _WIDE_RATIO * len(training.X))
        return _GaussianInSpan() if is_wide and not training.is_sparse else self

    def penalty(self, training: Training) -> float:
        """Unscaled, d Gaussian columns hold d times the features' sum of squares.

        One term for all d keeps the learners nested. It equals the features' own penalty at the
        reference dimension, and removes least squares' spike near d = n.
        """
        return _REFERENCE_DIMENSION * training.penalty


class _GaussianInSpan(Gaussian):
    """With X = T Qᵀ and Q orthonormal, X R has the law of T G, and G has n rows where R has p.

    Q is the training rows' axes, then what the held-out rows have outside them. So the training
    rows' coordinates owe nothing to the held-out rows, and those keep their whole length.
    """

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        matrix = normal_matrix(seed, training.axes.rank, dimension, training.X.dtype)
        return _DrawnInSpan(training, matrix, seed + _OTHER_SEEDS)


@dataclass(frozen=True, eq=False)
class _DrawnInSpan(Projection):
    training: Training
    matrix: np.ndarray
    """(r, d)"""
    seed: int

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        basis = self.training.axes.basis
        Z = rows.along(basis)[some] @ self.matrix
        if rows is not self.training:
            rest = rows.outside(basis)[some]
            Z += rest @ normal_matrix(self.seed, rest.shape[1], Z.shape[1], Z.dtype)
        return Z

    def scale(self, dimension: int) -> float:
        return dimension**-0.5
