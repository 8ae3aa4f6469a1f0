"""Standardises, and then rotates uniformly at random (Blaser and Fryzlewicz 2016)."""

from dataclasses import dataclass

import numpy as np

from rpcore.engine.projections.base import Dense, Projection, Source
from rpcore.engine.projections.gaussian import normal_matrix
from rpcore.engine.training import Training
from rpcore.errors import require_intact, require_sound

_WHOLE_UP_TO = 1000
_AXES_OF_WIDER = 300
"""A whole rotation costs p³, so members of a wider table take only its first axes."""


@dataclass(frozen=True, eq=False)
class RotationProjection(Projection):
    seed: int
    dimension: int
    factors: np.ndarray
    """(p,) one over each feature's standard deviation; 0 for a constant one."""

    def drawn(self, dtype: np.dtype) -> Projection:
        axes = rotation_matrix(self.seed, len(self.factors), self.dimension)
        return Dense((self.factors[:, None] * axes).astype(dtype))

    def check(self, n_features: int, dimension: int) -> None:
        require_intact(self.seed >= 0 and self.dimension == dimension == _axes(n_features))
        require_sound(self.factors, (n_features,))


class Rotation(Source):
    spans_features = True
    runs_sparse = False

    def limit(self, training: Training) -> int:
        return _axes(training.n_features)

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        varies = np.ptp(training.X, axis=0) > 0
        factors = np.sqrt(len(training.X) / np.where(varies, training.squares, np.inf))
        return RotationProjection(seed, dimension, factors)

    def penalty(self, training: Training) -> float:
        return 0.01 * len(training.X)


def rotation_matrix(seed: int, size: int, axes: int) -> np.ndarray:
    """Return the first columns of a uniformly random orthogonal matrix of determinant +1."""
    Q, R = np.linalg.qr(normal_matrix(seed, size, axes, np.dtype(np.float64)))
    Q *= np.sign(np.diag(R))
    if axes == size:
        Q[:, 0] *= np.linalg.slogdet(Q)[0]
    return Q


def _axes(n_features: int) -> int:
    return n_features if n_features <= _WHOLE_UP_TO else _AXES_OF_WIDER
