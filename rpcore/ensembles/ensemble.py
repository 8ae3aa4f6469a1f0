"""A recipe fitted at one dimension, ready to predict."""

import operator
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import numpy as np

from rpcore.ensembles.combining import Pool, Rule
from rpcore.ensembles.engine import Recipe, blocks, fit_member, level_one_outputs
from rpcore.ensembles.outputs import Deferred
from rpcore.errors import require_intact, require_sound
from rpcore.learners.base import Fitted
from rpcore.projections.base import Projection
from rpcore.projections.training import Rows, Training
from rpcore.threads import checkpoint, one_blas_thread

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Member:
    projection: Projection
    fitted: Fitted

    def coordinates(self, rows: Rows) -> np.ndarray:
        """(m, d), before the projection's `scale`."""
        return self.projection.drawn(rows.X.dtype).apply(rows)


@dataclass(frozen=True, eq=False)
class Ensemble:
    dimension: int
    mean: np.ndarray
    """(p,) of the training rows. Its dtype is the one that the members compute in."""
    units: tuple[float, float]
    """The mean and standard deviation of a numeric target; (0, 1) for classes."""
    members: tuple[Member, ...]
    rule: Rule

    def predict(self, X: np.ndarray, jobs: int = 1) -> np.ndarray:
        """(m, K) class probabilities, or (m, 1) values in the target's units."""
        rows, dims = Rows(X, self.mean), [self.dimension]

        def pool_of(block: range) -> Pool:
            return added(
                self.rule.pool(Deferred(member.fitted, member.coordinates(rows)), dims)
                for member in self.members[block.start : block.stop]
            )

        with one_blas_thread():
            pool = added(_in_parallel(pool_of, blocks(len(self.members)), jobs))
            outputs = self.rule.apply(pool, dims)[0].T.astype(np.float64)
        if outputs.shape[1] > 1:
            return outputs / outputs.sum(axis=1, keepdims=True)
        return outputs * self.units[1] + self.units[0]

    def check(self, n_features: int, outputs: int) -> None:
        """Raise `InputError` unless fields read from a file are safe to predict with."""
        require_sound(self.mean, (n_features,))
        require_intact(self.mean.dtype in (np.float32, np.float64))
        require_intact(self.members and self.dimension >= 1 and np.isfinite(self.units).all())
        for member in self.members:
            member.projection.check(n_features, self.dimension)
            member.fitted.check(self.dimension, outputs)
        self.rule.check(self.dimension, len(self.members), outputs)


def fit_ensemble(recipe: Recipe, training: Training, dimension: int, jobs: int = 1) -> Ensemble:
    """`dimension` is at most the source's limit."""
    dims = [dimension]

    def fit(index: int) -> tuple[Member, Pool]:
        (part,) = fit_member(recipe, training, dims, index)
        level_one = level_one_outputs(recipe, training, [part], index)
        pool = level_one and recipe.combiner.rule.pool(level_one, dims)
        return Member(part.projection, part.fitted), pool

    with one_blas_thread():
        # The first member computes what all share, so it runs alone.
        fitted = [fit(0), *_in_parallel(fit, range(1, recipe.members), jobs)]
        members, pools = zip(*fitted, strict=True)
        rule = recipe.combiner.fit(added(pools), training, dims)
    return Ensemble(dimension, training.mean, training.units, members, rule)


def added(pools: Iterable[Pool]) -> Pool:
    """The pool of all; None if the combiner asked for none."""
    return reduce(lambda total, pool: total and operator.add(total, pool), pools)


def _in_parallel(work: Callable[..., T], items: Sequence[object], jobs: int) -> list[T]:
    if jobs == 1:
        return [work(item) for item in items]
    executor = ThreadPoolExecutor(jobs)
    try:
        done = []
        for value in executor.map(work, items):
            checkpoint()
            done.append(value)
        return done
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
