"""Gaussian projections that lean towards the features associated with the target.

A feature's association a is its r² with a number, or its η² with classes. Its row of the matrix is
weighted by a³ / (a³ + t³). Below the threshold t weights fall fast, so that thousands of idle
features add little noise. Above it they level off, since a feature that clearly matters may do so
in ways that a does not measure.
"""

import numpy as np
from scipy.special import betainccinv

from rpcore.projections.base import Projection, Source
from rpcore.projections.gaussian import Gaussian, GaussianProjection
from rpcore.projections.training import Training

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
    """(p,) scaled to keep the total variance; all ones if no feature has any association."""
    association = association_of(training)
    threshold = max(_chance_level(training), _LEAST_OF_STRONGEST * association.max())
    weights = association**3 / (association**3 + threshold**3)
    kept = weights**2 @ training.squares
    weights = weights * np.sqrt(training.squares.sum() / kept) if kept else np.ones_like(weights)
    # Negligible weights would be subnormal in float32, and slow every product.
    return np.where(weights > 1e-9 * weights.max(), weights, 0).astype(training.X.dtype)


def association_of(training: Training) -> np.ndarray:
    """(p,) each feature's r² or η²; 0 for a constant one."""
    sizes = np.sum(training.Y**2, axis=0, dtype=np.float64)
    explained = training.cross.astype(np.float64) ** 2 @ (1 / np.where(sizes > 0, sizes, np.inf))
    return explained / np.where(training.squares > 0, training.squares, np.inf)


def _chance_level(training: Training) -> float:
    """An unrelated normal feature's association follows a beta law."""
    fitted = max(training.kind.outputs - 1, 1)
    left = max(len(training.y) - 1 - fitted, 1)
    return float(betainccinv(fitted / 2, left / 2, _FALSE_FEATURES / training.n_features))
