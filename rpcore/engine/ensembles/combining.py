"""Turns members' outputs into one answer, by their mean or by a vote.

Members arrive in blocks, so their outputs are gathered in pools that can be added. A combiner
learns a rule from the pool for some training rows; the rule then reads the pool for new rows.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.learners.base import Fitted, Learner, positions
from rpcore.engine.learners.linear import Discriminants, Hyperplanes
from rpcore.engine.sampling import derive, sample_rows
from rpcore.engine.targets import Classes, most_likely
from rpcore.engine.training import Projected, Training
from rpcore.errors import require_intact

Outputs = Callable[[Sequence[int]], np.ndarray]

_TILE_CELLS = 160_000
"""So many outputs stay in the processor's cache through the passes of a softmax."""
_COMPILED_CELLS = 200_000
"""From so many outputs of a member, at all its dimensions, loading Numba pays."""
TILE_DIMS = 12
"""With fewer dimensions in a tile, reading the coordinates would cost more than the product."""


@dataclass(frozen=True, eq=False)
class Stored:
    dims: Sequence[int]
    values: np.ndarray

    def __call__(self, dims: Sequence[int]) -> np.ndarray:
        return self.values[positions(self.dims, dims)]


@dataclass(frozen=True, eq=False)
class Deferred:
    """Predicts when asked. Coordinates are K times smaller than the outputs at every dimension."""

    fitted: Fitted
    Z: np.ndarray

    def __call__(self, dims: Sequence[int]) -> np.ndarray:
        if not isinstance(self.fitted, Hyperplanes) or len(dims) == 1:
            return self.fitted.predict(self.Z, dims)
        values = np.empty((len(dims), self.fitted.intercepts.shape[1], len(self.Z)), self.Z.dtype)
        gather(values, self, dims, add=False)
        return values


@dataclass(frozen=True, eq=False)
class Pieced:
    """Gives the outputs of a member that has different projections at different dimensions."""

    by_dimension: dict[int, Outputs]

    def __call__(self, dims: Sequence[int]) -> np.ndarray:
        return np.concatenate([self.by_dimension[d]([d]) for d in dims])


def gather(total: np.ndarray, outputs: Outputs, dims: Sequence[int], add: bool = True) -> None:
    """Add to `total` (D, K, m), or write into it, a member's outputs for its first m rows."""
    if isinstance(outputs, Deferred) and isinstance(fitted := outputs.fitted, Discriminants):
        is_large = fitted.intercepts.size * len(outputs.Z) >= _COMPILED_CELLS
        if is_large and total.dtype == np.float32 and total[0].flags.c_contiguous:
            checkpoint()
            fitted.gather(total, outputs.Z[: total.shape[2]], dims, add)
            return
    for place, values in _tiles(outputs, dims, *total.shape[1:]):
        checkpoint()
        if add:
            total[place] += values
        else:
            total[place] = values


def _tiles(outputs: Outputs, dims: Sequence[int], K: int, m: int) -> Iterator[tuple]:
    """Yield a member's outputs piece by piece, each with its place.

    Linear members go tile by tile, in which low dimensions also skip the later columns.
    """
    if not (isinstance(outputs, Deferred) and isinstance(outputs.fitted, Hyperplanes)):
        yield ..., outputs(dims)[:, :, :m]
        return
    depth = min(len(dims), max(TILE_DIMS, _TILE_CELLS // max(K * m, 1)))
    strips = max(1, min(m // 500, round(depth * K * m / _TILE_CELLS)))
    for strip in range(strips):
        rows = slice(m * strip // strips, m * (strip + 1) // strips)
        for first in range(0, len(dims), depth):
            at = slice(first, first + depth)
            yield np.s_[at, :, rows], outputs.fitted.predict(outputs.Z[rows], dims[at])


def cross_fitted(
    learner: Learner, rows: Projected, dims: Sequence[int], folds: np.ndarray, seed: int
) -> np.ndarray:
    """Return each training row's outputs (D, K, n) from a fit without its inner fold."""
    outputs = np.empty((len(dims), *rows.Y.T.shape), rows.dtype)
    for fold in np.unique(folds):
        checkpoint()
        held = folds == fold
        fitted = learner.fit(rows.subset(~held), dims, seed)
        outputs[:, :, held] = fitted.predict(rows.Z[held], dims)
    return outputs


Pool = Any
"""Whatever a rule's `pool` returns; two pools add up to the pool of all their members."""


def added(pools: Iterable[Pool]) -> Pool:
    """Add up the pools that are not None. Without any, return None."""
    given = (pool for pool in pools if pool is not None)
    return reduce(operator.add, given, next(given, None))


class Rule:
    """Combines the members' outputs. Stored ones are frozen dataclasses of arrays and numbers."""

    keeps_members: ClassVar[bool] = False
    """Whether a second level reads each member's outputs, which then cannot be summed early."""

    @staticmethod
    def pool(outputs: Outputs, dims: Sequence[int]) -> Pool:
        """Return the pool of one member."""
        raise NotImplementedError

    @classmethod
    def join(cls, pool: Pool, outputs: Outputs, dims: Sequence[int]) -> Pool:
        """Add one more member to `pool`, which may be None and may be overwritten."""
        return cls.pool(outputs, dims) if pool is None else pool + cls.pool(outputs, dims)

    def apply(self, pool: Pool, dims: Sequence[int]) -> np.ndarray:
        """Return the ensemble's (len(dims), K, m) outputs."""
        raise NotImplementedError

    def check(self, dimension: int, members: int, outputs: int) -> None:
        """Raise `InputError` unless fields read from a file suit such an ensemble."""

    def member_weights(
        self, outputs: Iterable[np.ndarray], members: int, weights: np.ndarray
    ) -> list[np.ndarray]:
        """Carry (m, K) weights back to the members, whose (m, K) `outputs` are read if needed.

        A hard vote is taken as the soft one.
        """
        return [weights] * members


class Combiner:
    rule: type[Rule]
    learns = True
    """Whether its rule depends on the training rows."""

    def level_one_rows(self, training: Training) -> np.ndarray | None:
        """Return the training rows whose outputs `fit` needs, if any."""
        return None

    def folds(self, training: Training, learner: Learner) -> np.ndarray | None:
        """Return the inner folds, if those outputs must be cross-fitted."""
        return None

    def fit(self, pool: Pool, training: Training, dims: Sequence[int]) -> Rule:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Total:
    """Pools the members for the rules that need only their mean."""

    sums: Stored
    members: int = 1

    def __add__(self, other: "Total") -> "Total":
        sums = Stored(self.sums.dims, self.sums.values + other.sums.values)
        return Total(sums, self.members + other.members)

    def mean(self, dims: Sequence[int]) -> np.ndarray:
        return self.sums(dims) / self.members


@dataclass(frozen=True)
class Mean(Rule):
    @staticmethod
    def pool(outputs: Outputs, dims: Sequence[int]) -> Total:
        return Total(Stored(dims, outputs(dims)))

    @classmethod
    def join(cls, pool: Total | None, outputs: Outputs, dims: Sequence[int]) -> Total:
        if pool is None:
            return cls.pool(outputs, dims)
        gather(pool.sums.values, outputs, dims)
        return Total(pool.sums, pool.members + 1)

    def apply(self, pool: Total, dims: Sequence[int]) -> np.ndarray:
        return pool.mean(dims)


@dataclass(frozen=True)
class Averaging(Combiner):
    """Combines members by the RPE paper's sum rule."""

    rule = Mean
    learns = False

    def fit(self, pool: None, training: Training, dims: Sequence[int]) -> Rule:
        return Mean()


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
    """Return the middle one of the thresholds that make the fewest errors."""
    first, second = (np.bincount(votes[y == k], minlength=members + 1) for k in (0, 1))
    errors = np.cumsum(second - first)[:-1]
    best = np.flatnonzero(errors == errors.min())
    return float((best[len(best) // 2] + 0.5) / members)
