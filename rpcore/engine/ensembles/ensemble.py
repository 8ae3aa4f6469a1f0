"""Fits a recipe at one dimension, and predicts with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from rpcore.engine.ensembles.calibration import Calibration, InnerPools, calibrate, inner_pools
from rpcore.engine.ensembles.combining import Deferred, Pool, Rule, added
from rpcore.engine.ensembles.recipe import (
    Recipe,
    blocks,
    chosen_projections,
    fit_members,
    level_one_outputs,
)
from rpcore.engine.execution.local import Threads, poll
from rpcore.engine.execution.threads import checkpoint, one_blas_thread
from rpcore.engine.learners.base import Fitted
from rpcore.engine.projections.base import Projection
from rpcore.engine.sparse import Matrix
from rpcore.engine.targets import TargetKind, Units
from rpcore.engine.training import Rows, Training
from rpcore.errors import require_intact, require_sound

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Member:
    projection: Projection
    fitted: Fitted

    def coordinates(self, rows: Rows) -> np.ndarray:
        """Return the rows' (m, d) coordinates, before the projection's `scale`."""
        return self.projection.drawn(rows.X.dtype).for_learner(rows)


@dataclass(frozen=True, eq=False)
class Ensemble:
    kind: TargetKind
    dimension: int
    mean: np.ndarray
    """(p,) of the training rows. Its dtype is the one that the members compute in."""
    units: Units
    """(0, 1) for classes."""
    members: tuple[Member, ...]
    rule: Rule
    calibration: Calibration | None = None
    """None for numbers, and where the papers' rules hold."""

    def predict(
        self, X: np.ndarray, jobs: int = 1, covariates: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the (m, K) class probabilities, or (m, targets) values in the target's units."""
        rows, dims = Rows(X, self.mean, covariates), [self.dimension]

        def pool_of(block: range) -> Pool:
            return added(
                self.rule.pool(Deferred(member.fitted, member.coordinates(rows)), dims)
                for member in self.members[block.start : block.stop]
            )

        with one_blas_thread():
            pool = added(_in_parallel(pool_of, blocks(len(self.members)), jobs))
            combined = self.rule.apply(pool, dims).astype(np.float64)
        outputs = self.calibration.probabilities(combined) if self.calibration else combined
        return self.kind.restored(self.kind.normalised(outputs), self.units)[0].T

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Turn what `predict` gave into (m,) class positions or values."""
        decide = self.calibration.decisions if self.calibration else self.kind.predictions
        return decide(outputs.T[None])[0].T

    def slopes(self, rows: Rows, weights: np.ndarray) -> np.ndarray:
        """Return the (m, q) slopes of each row's outputs, summed with `weights` (m, K).

        They hold up to a common factor, and are taken before calibration, which treats all
        features alike.
        """
        outputs = (member.fitted.outputs(member.coordinates(rows)) for member in self.members)
        shares = self.rule.member_weights(outputs, len(self.members), weights)
        total = np.zeros_like(rows.X)
        for member, share in zip(self.members, shares, strict=True):
            checkpoint()
            projection = member.projection.drawn(rows.X.dtype)
            along = member.fitted.gradient(projection.for_learner(rows), share)
            total += projection.pull_back(along.astype(total.dtype))
        return total

    @property
    def reduction(self) -> "Reduction":
        return Reduction(
            self.mean, tuple(member.projection for member in self.members), self.dimension
        )

    def check(self, n_features: int, outputs: int) -> None:
        """Raise `InputError` unless fields read from a file are safe to predict with."""
        self.reduction.check(n_features)
        require_intact(self.kind.outputs == outputs and np.isfinite(self.units).all())
        require_intact(len(self.units) == 2 * max(self.kind.shape, default=1))
        for member in self.members:
            member.fitted.check(self.dimension, outputs)
        self.rule.check(self.dimension, len(self.members), outputs)
        if self.calibration:
            self.calibration.check(outputs)


def fit_ensemble(
    recipe: Recipe,
    training: Training,
    dimension: int,
    jobs: int = 1,
    *,
    calibrated: bool = False,
    balanced: bool = False,
) -> Ensemble:
    """Fit a recipe at one dimension, which is at most the source's limit.

    With `balanced`, its decisions count every class alike.
    """
    dims, calibrated = [dimension], calibrated and training.kind.has_probabilities
    recipe = recipe.for_calibration() if calibrated else recipe

    def fit(index: int) -> tuple[Member, Pool, InnerPools | None]:
        alone = range(index, index + 1)
        ((part,),) = fit_members(recipe, training, dims, alone)
        level_one = level_one_outputs(recipe, training, [part], index)
        pool = level_one and recipe.combiner.rule.pool(level_one, dims)
        inner = inner_pools(recipe, training, [[part]], dims, alone) if calibrated else None
        return Member(part.projection, part.fitted), pool, inner

    with one_blas_thread():
        # The first member computes what all share, so it runs alone.
        fitted = [fit(0), *_in_parallel(fit, range(1, recipe.members), jobs)]
        members, pools, inner = zip(*fitted, strict=True)
        rule = recipe.combiner.fit(added(pools), training, dims)
        calibration = (
            calibrate(recipe, training, added(inner), dims, balanced) if calibrated else None
        )
    return Ensemble(
        training.kind, dimension, training.mean, training.units, members, rule, calibration
    )


def _in_parallel(work: Callable[..., T], items: Sequence[object], jobs: int) -> list[T]:
    if jobs == 1:
        return [work(item) for item in items]
    with closing(Threads(jobs)) as threads:
        futures = [threads.submit(work, item) for item in items]
        for _ in poll(futures):
            checkpoint()
    return [future.result() for future in futures]


@dataclass(frozen=True, eq=False)
class Reduction:
    """Computes (X − mean) W in float64, whatever the members use, so that anyone can repeat it."""

    mean: np.ndarray
    """(p,) in the dtype that the projections are drawn in."""
    projections: tuple[Projection, ...]
    dimension: int

    @property
    def kept(self) -> np.ndarray | None:
        """Return the columns that it hands over as they are, or None if it mixes them."""
        return self.projections[0].kept() if len(self.projections) == 1 else None

    def names(self, stem: str) -> list[str]:
        """Name the reduced numbers, counting from 1."""
        names = [f"{stem.replace('-', '_')}_{column + 1}" for column in range(self.dimension)]
        members = range(1, len(self.projections) + 1)
        if len(members) == 1:
            return names
        return [f"member_{m}_{name}" for m in members for name in names]

    def matrices(self) -> Iterator[np.ndarray]:
        """Yield each member's (p, d) part of W. All of them at once may not fit in memory."""
        for stored in self.projections:
            checkpoint()
            projection = stored.drawn(self.mean.dtype)
            yield projection.pull_back(np.eye(self.dimension)).T * projection.scale(self.dimension)

    def apply(self, X: Matrix) -> np.ndarray:
        """Turn (m, p) rows, dense or sparse, into (m, members × d)."""
        return self.by_member(X).reshape(X.shape[0], -1)

    def by_member(self, X: Matrix) -> np.ndarray:
        """Turn (m, p) rows into (m, members, d)."""
        mean = self.mean.astype(np.float64)
        reduced = np.empty((X.shape[0], len(self.projections), self.dimension))
        centred = X - mean if isinstance(X, np.ndarray) else None
        with one_blas_thread():
            for member, W in enumerate(self.matrices()):
                reduced[:, member] = X @ W - mean @ W if centred is None else centred @ W
        return reduced

    def check(self, n_features: int) -> None:
        """Raise `InputError` unless fields read from a file map this many features."""
        require_sound(self.mean, (n_features,))
        require_intact(self.mean.dtype in (np.float32, np.float64))
        require_intact(self.projections and self.dimension >= 1)
        for projection in self.projections:
            projection.check(n_features, self.dimension)


def draw_reduction(recipe: Recipe, training: Training, dimension: int) -> Reduction:
    """Draw the projections that `fit_ensemble` would use, without fitting its learners."""
    members = (chosen_projections(recipe, training, [dimension], i) for i in range(recipe.members))
    return Reduction(training.mean, tuple(only[1] for (only,) in members), dimension)
