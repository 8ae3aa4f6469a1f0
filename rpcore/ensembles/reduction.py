"""The numbers that an ensemble reads of a row: its members' coordinates, side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rpcore.projections.base import Projection
from rpcore.projections.sparse import Matrix
from rpcore.threads import checkpoint, one_blas_thread


@dataclass(frozen=True, eq=False)
class Reduction:
    """(X − mean) W, in float64 whatever the members compute in, so that anyone can repeat it."""

    mean: np.ndarray
    """(p,) in the dtype that the projections are drawn in."""
    projections: tuple[Projection, ...]
    dimension: int

    @property
    def kept(self) -> np.ndarray | None:
        """The columns that it hands over as they are; None if it mixes them."""
        return self.projections[0].kept() if len(self.projections) == 1 else None

    def names(self, stem: str) -> list[str]:
        """Of the reduced numbers, counted from 1."""
        own = [f"{stem.replace('-', '_')}_{column + 1}" for column in range(self.dimension)]
        members = range(1, len(self.projections) + 1)
        return own if len(members) == 1 else [f"member_{m}_{name}" for m in members for name in own]

    def matrices(self) -> Iterator[np.ndarray]:
        """Each member's (p, d) part of W. All of them at once may not fit in memory."""
        for stored in self.projections:
            checkpoint()
            projection = stored.drawn(self.mean.dtype)
            yield projection.pull_back(np.eye(self.dimension)).T * projection.scale(self.dimension)

    def apply(self, X: Matrix) -> np.ndarray:
        """(m, p), dense or sparse -> (m, members × d)"""
        mean = self.mean.astype(np.float64)
        reduced = np.empty((X.shape[0], len(self.projections), self.dimension))
        centred = X - mean if isinstance(X, np.ndarray) else None
        with one_blas_thread():
            for member, W in enumerate(self.matrices()):
                reduced[:, member] = X @ W - mean @ W if centred is None else centred @ W
        return reduced.reshape(X.shape[0], -1)
