"""What it takes to turn members' outputs into one answer.

Members arrive in blocks, so their outputs are gathered in pools that can be added. A combiner
learns a rule from the pool for some training rows; the rule then reads the pool for new rows.
"""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from rpcore.ensembles.outputs import Outputs, Stored, gather
from rpcore.learners.base import Learner
from rpcore.projections.training import Training

Pool = Any
"""Whatever a rule's `pool` returns; two pools add up to the pool of all their members."""


def added(pools: Iterable[Pool]) -> Pool:
    """The pool of all that are not None; None if there are none."""
    given = (pool for pool in pools if pool is not None)
    return reduce(operator.add, given, next(given, None))


class Rule:
    """Stored ones are frozen dataclasses of arrays and numbers."""

    @staticmethod
    def pool(outputs: Outputs, dims: Sequence[int]) -> Pool:
        """The pool of one member."""
        raise NotImplementedError

    @classmethod
    def join(cls, pool: Pool, outputs: Outputs, dims: Sequence[int]) -> Pool:
        """`pool`, which may be None and may be overwritten, with one more member."""
        return cls.pool(outputs, dims) if pool is None else pool + cls.pool(outputs, dims)

    def apply(self, pool: Pool, dims: Sequence[int]) -> np.ndarray:
        """(len(dims), K, m) the ensemble's outputs."""
        raise NotImplementedError

    def check(self, dimension: int, members: int, outputs: int) -> None:
        """Raise `InputError` unless fields read from a file suit such an ensemble."""


class Combiner:
    rule: type[Rule]
    learns = True
    """Whether its rule depends on the training rows."""

    def level_one_rows(self, training: Training) -> np.ndarray | None:
        """The training rows whose outputs `fit` needs, if any."""
        return None

    def folds(self, training: Training, learner: Learner) -> np.ndarray | None:
        """The inner folds, if those outputs must be cross-fitted."""
        return None

    def fit(self, pool: Pool, training: Training, dims: Sequence[int]) -> Rule:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Total:
    """The pool of the rules that need only the members' mean."""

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
    """The RPE paper's sum rule."""

    rule = Mean
    learns = False

    def fit(self, pool: None, training: Training, dims: Sequence[int]) -> Rule:
        return Mean()
