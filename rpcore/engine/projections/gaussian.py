"""Draws Gaussian random projections, as in RPE: N(0, 1) entries, scaled by 1/√d.

A member keeps its seed and draws its matrix again when needed. Model files rely on that, so
`normal_matrix` may never change.

A feature's association a is its r² with a number, or its η² with classes. Its row of the matrix is
weighted by a³ / (a³ + t³). Below the threshold t weights fall fast, so that thousands of idle
features add little noise. Above it they level off, since a feature that clearly matters may do so
in ways that a does not measure.

Under a Gaussian projection to d dimensions, a pair's ratio of squared distances is χ²(d)/d.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import betainccinv, chdtr, ndtri

from rpcore.engine.projections.base import Dense, InSpan, Projection, Source
from rpcore.engine.training import Rows, Training
from rpcore.errors import require_intact, require_sound

_REFERENCE_DIMENSION = 10
_WIDE_FEATURES, _WIDE_RATIO = 1000, 4
_OTHER_SEEDS = 2**32
"""Members' seeds lie below this."""
_RUN = 2**15
"""`take` first widens its indices to 64 bits, and so many of those stay in the cache."""


def normal_matrix(seed: int, rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """Draw N(0, 1) entries whose first columns do not depend on `columns`.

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
        if training.is_sparse or training.n_features < _WIDE_FEATURES:
            return self
        pays = training.is_wide(_WIDE_RATIO) or training.axes.rank == training.n_features
        return _GaussianInSpan() if pays else self

    def penalty(self, training: Training) -> float:
        """Scale the penalty, as d Gaussian columns hold d times the features' sum of squares.

        One term for all d keeps the learners nested. It equals the features' own penalty at the
        reference dimension, and removes least squares' spike near d = n.
        """
        return _REFERENCE_DIMENSION * training.penalty


class _GaussianInSpan(Gaussian):
    """With X = T Qᵀ and Q orthonormal, X R has the law of T G, and G has n rows where R has p.

    Q is the training rows' axes, then what the held-out rows have outside them. So the training
    rows' coordinates owe nothing to the held-out rows, and those keep their whole length.
    At full rank nothing lies outside, and the gain is that the moments follow from the spectrum.
    """

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        matrix = normal_matrix(seed, training.axes.rank, dimension, training.X.dtype)
        return _DrawnInSpan(training.axes.basis, matrix, training, seed + _OTHER_SEEDS)


@dataclass(frozen=True, eq=False)
class _DrawnInSpan(InSpan):
    training: Training
    seed: int

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        Z = super().apply(rows, some)
        if rows is not self.training and len(self.matrix) < len(self.basis):
            rest = rows.outside(self.basis)[some]
            Z += rest @ normal_matrix(self.seed, rest.shape[1], Z.shape[1], Z.dtype)
        return Z

    def scale(self, dimension: int) -> float:
        return dimension**-0.5


_FALSE_FEATURES = 0.2
"""Of p unrelated features, this many are expected to pass the threshold."""
_LEAST_OF_STRONGEST = 0.1
"""With many rows every feature beats chance, so the threshold is at least this share of the top."""


class Targeted(Gaussian):
    supervised = True
    reads_columns = True

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return GaussianProjection(seed, training.n_features, dimension, training.shared(weights_of))

    def for_comparison(self, training: Training) -> Source:
        return self


def weights_of(training: Training) -> np.ndarray:
    """Return (p,) weights that keep the total variance; all ones if no feature is associated."""
    association = association_of(training)
    threshold = max(_chance_level(training), _LEAST_OF_STRONGEST * association.max())
    weights = association**3 / (association**3 + threshold**3)
    kept = weights**2 @ training.squares
    weights = weights * np.sqrt(training.squares.sum() / kept) if kept else np.ones_like(weights)
    # Negligible weights would be subnormal in float32, and slow every product.
    return np.where(weights > 1e-9 * weights.max(), weights, 0).astype(training.X.dtype)


def association_of(training: Training) -> np.ndarray:
    """Return each feature's r² or η², which is 0 for a constant one."""
    sizes = np.sum(training.Y**2, axis=0, dtype=np.float64)
    explained = training.cross.astype(np.float64) ** 2 @ (1 / np.where(sizes > 0, sizes, np.inf))
    return explained / np.where(training.squares > 0, training.squares, np.inf)


def _chance_level(training: Training) -> float:
    """Return the association that chance gives; an unrelated normal feature's has a beta law."""
    fitted = training.kind.directions
    left = max(len(training.y) - 1 - fitted, 1)
    return float(betainccinv(fitted / 2, left / 2, _FALSE_FEATURES / training.n_features))


def empirical_dimension(rows: int, eps: float) -> int:
    """Return the RPE paper's rule of thumb, ⌈2 ln n / ε²⌉."""
    return max(1, math.ceil(2 * math.log(rows) / eps**2))


def proven_dimension(rows: int, eps: float) -> int:
    """Return Dasgupta and Gupta's bound for all pairs at once, rounded down as in scikit-learn."""
    return int(4 * math.log(rows) / (eps**2 / 2 - eps**3 / 3))


def share_below(ratio: np.ndarray | float, dimension: int) -> np.ndarray:
    """Return the share of pairs whose ratio of squared distances is expected below `ratio`."""
    return chdtr(dimension, np.multiply(ratio, dimension))
