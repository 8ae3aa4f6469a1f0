"""Hard votes. With two classes the winning share is fitted (Cannings and Samworth 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.ensembles.combining import Combiner, Rule, Total
from rpcore.ensembles.outputs import Outputs, Stored
from rpcore.errors import require_intact
from rpcore.learners.nesting import positions
from rpcore.projections.training import Training
from rpcore.seeds import derive, sample_rows
from rpcore.targets import Classes, most_likely

_MOST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class MajorityVote(Rule):
    dims: tuple[int, ...]
    thresholds: tuple[float, ...]
    """The share of votes above which the second of two classes wins; none for more classes."""

    @staticmethod
    def pool(outputs: Outputs, dims: Sequence[int]) -> Total:
        values = outputs(dims)
        votes = most_likely(values)[:, None] == np.arange(values.shape[1])[:, None]
        return Total(Stored(dims, votes.astype(values.dtype)))

    def apply(self, pool: Total, dims: Sequence[int]) -> np.ndarray:
        shares = pool.mean(dims)
        if not self.thresholds:
            return shares
        # Stretch each side of the threshold, so that it falls on one half.
        share, cut = shares[:, 1], np.array(self.thresholds)[positions(self.dims, dims), None]
        second = 0.5 + (share - cut) / np.where(share > cut, 1 - cut, cut) / 2
        return np.stack([1 - second, second], axis=1).astype(shares.dtype)

    def check(self, dimension: int, members: int, outputs: int) -> None:
        require_intact(self.dims == (dimension,) and len(self.thresholds) == (outputs == 2))
        require_intact(outputs >= 2 and all(0 < cut < 1 for cut in self.thresholds))


@dataclass(frozen=True)
class Voting(Combiner):
    rule = MajorityVote

    def level_one_rows(self, training: Training) -> np.ndarray | None:
        if training.kind != Classes(2):
            return None
        return sample_rows(len(training.y), _MOST_ROWS, derive(training.seed, "voting rows"))

    def fit(self, pool: Total, training: Training, dims: Sequence[int]) -> Rule:
        rows = self.level_one_rows(training)
        if rows is None:
            return MajorityVote(tuple(dims), ())
        votes = pool.sums(dims)[:, 1].astype(np.int64)
        return MajorityVote(
            tuple(dims), tuple(_cut(v, training.y[rows], pool.members) for v in votes)
        )


def _cut(votes: np.ndarray, y: np.ndarray, members: int) -> float:
    """The middle one of the thresholds that make the fewest errors."""
    first, second = (np.bincount(votes[y == k], minlength=members + 1) for k in (0, 1))
    errors = np.cumsum(second - first)[:-1]
    best = np.flatnonzero(errors == errors.min())
    return float((best[len(best) // 2] + 0.5) / members)
