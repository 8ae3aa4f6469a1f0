"""The kinds of target. Whatever differs between classes, numbers and no target is asked of these.

Outputs have the shape (dimensions, K, rows): K class probabilities, or K = 1 predicted value.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

Units = tuple[float, float]
"""The mean and standard deviation by which a numeric target is standardised."""


@dataclass(frozen=True)
class TargetKind:
    task: ClassVar[str | None]
    is_categorical: ClassVar[bool] = False

    @property
    def outputs(self) -> int:
        """K"""
        return 1

    def strata(self, y: np.ndarray) -> np.ndarray:
        """(n,) the sets of rows of which every fold gets its share."""
        return np.zeros(len(y), dtype=np.int64)

    def standardised(self, y: np.ndarray) -> tuple[np.ndarray, Units]:
        """The target as learners see it, and what `restored` needs to undo that."""
        return y, (0.0, 1.0)

    def restored(self, outputs: np.ndarray, units: Units) -> np.ndarray:
        return outputs

    def columns(self, y: np.ndarray, dtype: np.dtype | type = np.float64) -> np.ndarray:
        """(n, K) the outputs of a perfect learner."""
        return y[:, None].astype(dtype)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """(D, m) answers of the same kind as `y`."""
        return outputs[:, 0]


@dataclass(frozen=True)
class Classes(TargetKind):
    """`y` holds positions below `count`. A class may have no row."""

    count: int

    task = "classification"
    is_categorical = True

    @property
    def outputs(self) -> int:
        return self.count

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def columns(self, y: np.ndarray, dtype: np.dtype | type = np.float64) -> np.ndarray:
        # Stored by column, since NumPy is slow along a short last axis.
        return (y == np.arange(self.count)[:, None]).astype(dtype).T

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return most_likely(outputs)


@dataclass(frozen=True)
class Numbers(TargetKind):
    task = "regression"

    def standardised(self, y: np.ndarray) -> tuple[np.ndarray, Units]:
        mean, deviation = float(y.mean()), float(y.std()) or 1.0
        return (y - mean) / deviation, (mean, deviation)

    def restored(self, outputs: np.ndarray, units: Units) -> np.ndarray:
        return outputs.astype(np.float64) * units[1] + units[0]


@dataclass(frozen=True)
class NoTarget(TargetKind):
    """Rows are judged by the neighbours that they keep, and `y` is all zeros."""

    task = None


def kind_of(classes: int, has_target: bool = True) -> TargetKind:
    """From the number of class names that a table or a stored file lists."""
    if not has_target:
        return NoTarget()
    return Classes(classes) if classes else Numbers()


def are_uneven(y: np.ndarray) -> bool:
    """Whether the classes differ so much in size that plain accuracy flatters guessing."""
    counts = np.unique(y, return_counts=True)[1]
    return bool(counts.max() >= 2 * counts.min())


def most_likely(probabilities: np.ndarray) -> np.ndarray:
    """(D, m) `argmax` over the classes of (D, K, m), in a fifth of NumPy's time for that axis."""
    last = probabilities.shape[1] - 1
    countdown = np.arange(last, -1, -1, dtype=np.min_scalar_type(last))[:, None]
    is_top = probabilities == probabilities.max(axis=1, keepdims=True)
    return last - (is_top * countdown).max(axis=1)
