"""The training rows as one member sees them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rpcore.projections.axes import axes_by_products
from rpcore.projections.penalty import choose_penalty
from rpcore.targets import TargetKind
from rpcore.threads import lazy


class Moments(NamedTuple):
    """All that a linear learner needs of the rows. With Z centred on `mean`:"""

    mean: np.ndarray
    gram: np.ndarray
    """(d, d) ZᵀZ."""
    cross: np.ndarray
    """(d, K) ZᵀY."""


class Projected:
    """Coordinates `Z` (n, d), float32 or float64, with their target.

    `y` holds class positions, or a number standardised by the mean and deviation in `units`.
    """

    def __init__(
        self,
        Z: np.ndarray,
        y: np.ndarray,
        kind: TargetKind,
        scale: Callable[[int], float] = lambda d: 1.0,
        units: tuple[float, float] = (0.0, 1.0),
        grouped_folds: np.ndarray | None = None,
    ) -> None:
        self.Z, self.y, self.kind, self.dtype = Z, y, kind, Z.dtype
        self.scale = scale
        """The coordinates at dimension d are `Z[:, :d] * scale(d)`."""
        self.units, self.grouped_folds = units, grouped_folds

    @lazy
    def Y(self) -> np.ndarray:
        return self.kind.columns(self.y, self.dtype)

    @lazy
    def moments(self) -> Moments:
        return self._moments()

    @lazy
    def penalty(self) -> float:
        """The ridge term of the linear learners, the same at every dimension."""
        return self._penalty()

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The coordinates of some rows."""
        return self.Z[rows]

    def subset(self, rows: np.ndarray) -> "Projected":
        """The training rows of an inner fold."""
        return _Subset(self, rows)

    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of `Z`, and `Z` less it."""
        mean = self.Z.mean(axis=0)
        return mean, self.Z - mean

    def _moments(self) -> Moments:
        mean, centred = self.centred()
        return Moments(mean, centred.T @ centred, centred.T @ self.Y)

    def _penalty(self) -> float:
        centred = self.centred()[1]
        return choose_penalty(centred, self.Y, axes_by_products(centred), self.grouped_folds)


class Centred(Projected):
    """Coordinates whose mean is known to be zero."""

    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(self.Z.shape[1], self.dtype), self.Z


class _Subset(Projected):
    def __init__(self, whole: Projected, rows: np.ndarray) -> None:
        super().__init__(whole.Z[rows], whole.y[rows], whole.kind, whole.scale, whole.units)
        self._whole = whole

    def _penalty(self) -> float:
        return self._whole.penalty
