"""All that is kept of one method, so that looking never refits."""

from dataclasses import dataclass

import numpy as np

from rpcore.errors import require_intact, require_sound
from rpcore.targets import TargetKind

PIT_STEPS = 2**16


@dataclass(frozen=True, eq=False)
class Outcome:
    """Over F folds, D dimensions, and the M held-out rows of one fold after another."""

    dims: np.ndarray
    """(D,) ascending; the one `NO_DIMENSION` for a method that does not reduce."""
    reads: np.ndarray
    """(D,) numbers read per sample: members × the dimension fitted."""
    limit: int
    """The largest dimension that every fold could give."""
    scores: dict[str, np.ndarray]
    """(F, D) by metric, NaN where a fold does not define it. Training scores start `train_`."""
    alone: np.ndarray
    """(R, members, D) the headline metric of the first members, each by itself and uncalibrated,
    pooled in each repeat; in an older run, in each fold."""
    growth_members: np.ndarray
    growth_dims: np.ndarray
    growth: np.ndarray
    """(R, len(growth_members), len(growth_dims)) the same, as members join."""
    predicted: np.ndarray
    """(D, M) class positions, values or, without a target, each row's recall."""
    pit: np.ndarray | None
    """(D, M) for classes: the true class's randomised integral transform, in `PIT_STEPS`."""
    ratios: np.ndarray
    """(D, pairs) squared distance after over before, each pair as one member sees it."""
    scatter: np.ndarray | None
    """(rows, 2) the first member's first two coordinates, for the result's `scatter_rows`."""
    seconds: np.ndarray
    """(F,) summed over workers."""
    probabilities: np.ndarray | None = None
    """(D, K, S) calibrated, of the result's `sampled` predictions. An older run has none."""

    @property
    def members(self) -> int:
        return int(self.growth_members[-1])

    def place(self, dimension: int) -> int | None:
        """Where `dimension` is in `dims`. A method that does not reduce is the same at all."""
        found = np.flatnonzero((self.dims == dimension) | (self.dims == 0))
        return int(found[0]) if found.size else None

    def check(
        self, kind: TargetKind, metric: str, folds: int, held: int, sampled: int, scattered: int
    ) -> None:
        """Raise `InputError` unless fields read from a file suit a run of this size."""
        for counts in (self.dims, self.growth_members, self.growth_dims):
            require_sound(counts, (None,), "i")
            require_intact((np.diff(counts) > 0).all())
        D, grown = len(self.dims), (len(self.growth_members), len(self.growth_dims))
        require_intact(D and grown[0] and self.growth_members[0] >= 1 and self.limit >= 1)
        require_intact(np.isin(self.growth_dims, self.dims).all())
        require_sound(self.reads, (D,), "i")
        require_sound(self.seconds, (folds,))
        require_sound(self.alone, (None, None, D))
        require_sound(self.growth, (None, *grown))
        require_intact(len(self.alone) and len(self.growth))
        require_sound(self.ratios, (D, None))
        require_intact((self.reads >= 1).all() and (self.ratios >= 0).all())

        require_intact(metric in self.scores)
        for values in self.scores.values():
            require_intact(values.dtype.kind == "f")
            require_sound(np.where(np.isnan(values), 0, values), (folds, D))

        require_sound(self.predicted, (D, held), "iu" if kind.is_categorical else "f")
        require_intact((self.pit is not None) == kind.is_categorical)
        if self.pit is not None:
            require_intact(self.pit.shape == (D, held) and self.pit.dtype == np.uint16)
            require_intact(self.predicted.min() >= 0 and self.predicted.max() < kind.outputs)
        if self.probabilities is not None:
            require_sound(self.probabilities, (D, kind.outputs, sampled))
            require_intact(kind.is_categorical and sampled and self.probabilities.min() >= 0)
        if self.scatter is not None:
            require_intact(self.scatter.shape == (scattered, 2) and self.scatter.dtype.kind == "f")
