"""Predicts from the k nearest neighbours, by Euclidean distance and equal votes.

A squared distance at dimension d + 1 is that at d plus one term, so one pass serves every
dimension. A common scale changes no neighbour. Of equally distant rows the earlier is nearer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.learners.base import Fitted, Learner, for_kernel, leading_columns
from rpcore.engine.learners.each_target import for_each_target
from rpcore.engine.sampling import portions
from rpcore.engine.targets import TargetKind
from rpcore.engine.training import Projected
from rpcore.errors import require, require_intact, require_sound

_TERMS_AT_ONCE = 2**28
"""Squared differences between two chances to cancel: a fraction of a second."""
_NEIGHBOURHOOD = 4
"""The gradient is read from this many times k rows."""


@dataclass(frozen=True)
class Neighbours(Fitted):
    """Holds the training rows, which serve every dimension up to the largest fitted."""

    points: np.ndarray
    """(d, n) float32 or float64."""
    y: np.ndarray
    """(n,) float64: class positions or numbers."""
    kind: TargetKind
    k: int

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        return self._vote(Z, dims, leave_out=False)

    def _vote(self, Z: np.ndarray, dims: Sequence[int], leave_out: bool) -> np.ndarray:
        from rpcore.engine.learners.knn_kernel import vote

        points = for_kernel(leading_columns(self.points.T, dims).T)
        queries = for_kernel(leading_columns(Z, dims), points.dtype)
        ascending, places = np.unique(np.array(dims, np.int64), return_inverse=True)
        k = min(self.k, len(self.y) - leave_out)
        classify, K = self.kind.has_probabilities, self.kind.outputs
        y, step, parts = for_kernel(self.y), max(1, _TERMS_AT_ONCE // points.size), []
        for start in range(0, max(len(queries), 1), step):
            checkpoint()
            some, first = queries[start : start + step], start if leave_out else -1
            parts.append(vote(points, y, classify, K, some, ascending, k, first))
        sums = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        sums /= k
        return (sums if np.array_equal(ascending, dims) else sums[places]).astype(
            Z.dtype, copy=False
        )

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return a Gaussian-weighted vote's slopes.

        They are the neighbours' covariance of position and target.
        """
        points, count = self.points.T, min(_NEIGHBOURHOOD * self.k, len(self.y))
        Y = self.kind.columns(self.y, Z.dtype)
        squares, along = np.einsum("ij,ij->i", points, points), np.zeros(Z.shape)
        for rows in portions(len(Z), len(points)):
            distances = squares - 2 * Z[rows] @ self.points  # less each row's own square
            near = np.argpartition(distances, count - 1, axis=1)[:, :count]
            beyond = np.take_along_axis(distances, near, axis=1)
            beyond -= beyond.min(axis=1, keepdims=True)
            width = float(beyond.mean()) or np.inf
            votes = np.exp(-beyond / width)
            votes /= votes.sum(axis=1, keepdims=True)
            targets = np.einsum("mnk,mk->mn", Y[near], weights[rows])
            targets -= (votes * targets).sum(axis=1, keepdims=True)
            along[rows] = np.einsum("mn,mnd->md", votes * targets, points[near]) * 2 / width
        return along

    def check(self, dimension: int, outputs: int) -> None:
        require_sound(self.points, (None, None))
        d, n = self.points.shape
        require_sound(self.y, (n,))
        require_intact(self.points.dtype in (np.float32, np.float64) and self.y.dtype == np.float64)
        require_intact(1 <= dimension <= d and type(self.k) is int and 1 <= self.k <= n)
        require_intact(outputs == self.kind.outputs > 0)
        require_intact(not self.kind.has_probabilities or np.isin(self.y, np.arange(outputs)).all())


@dataclass(frozen=True)
class KNN(Learner):
    """Takes the vote or mean of the nearest `neighbours` rows, or of all if there are fewer."""

    neighbours: int = 5

    title = "Nearest neighbours"
    description = "k-nearest neighbours"
    nested: ClassVar[bool] = True
    memorises: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require(self.neighbours >= 1, f"k-NN needs at least 1 neighbour; got {self.neighbours}.")

    @for_each_target
    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Neighbours:
        points = np.array(leading_columns(rows.Z, dims).T, order="C")
        k = int(min(self.neighbours, len(rows.y)))
        return Neighbours(points, rows.y.astype(np.float64), rows.kind, k)

    def leave_one_out(self, rows: Projected, dims: Sequence[int]) -> np.ndarray | None:
        if len(rows.y) < 2 or not isinstance(fitted := self.fit(rows, dims, 0), Neighbours):
            return None
        return fitted._vote(rows.Z, dims, leave_out=True)
