"""Fits a method's recipe: a source of projections, a learner, and a way to combine.

An estimator runs a recipe at one dimension and the sweep runs it at many. Both fit their members
here, so the curve at d is the estimator at d.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from rpcore.engine.ensembles.combining import (
    Averaging,
    Combiner,
    Deferred,
    Outputs,
    Pieced,
    Stored,
    cross_fitted,
)
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.learners.base import Fitted, Learner
from rpcore.engine.learners.covariates import BesideCovariates
from rpcore.engine.projections.base import Projecting, Projection, Source
from rpcore.engine.sampling import derive
from rpcore.engine.targets import most_likely
from rpcore.engine.training import Training

_FIRST_BLOCKS = (0, 1, 2, 5)
_BLOCK = 10
_BATCH_CELLS = 2**23


@dataclass(frozen=True)
class Recipe:
    source: Source
    learner: Learner
    combiner: Combiner = field(default_factory=Averaging)
    members: int = 1
    candidates: int = 1
    """Each member is the best of this many projections (Cannings and Samworth's B2)."""

    @property
    def reads_target(self) -> bool:
        """Tell whether the target has a say in the members' projections."""
        return self.source.supervised or self.candidates > 1

    @property
    def is_within_axes(self) -> bool:
        """Tell whether it would differ if it knew more than a sparse table's leading axes."""
        return self.source.within_axes or (self.source.is_all_axes and not self.learner.is_linear)

    def beside_covariates(self, count: int) -> "Recipe":
        """Return the recipe for rows that have this many columns of covariates."""
        return replace(self, learner=BesideCovariates(self.learner, count)) if count else self

    def for_calibration(self) -> "Recipe":
        """Soften a lone member. Among several, that would change what they combine to."""
        is_alone = self.members == 1 and not self.combiner.learns
        return replace(self, learner=self.learner.unsaturated()) if is_alone else self


@dataclass(frozen=True, eq=False)
class Part:
    """Holds a member at the dimensions that share a projection: all, unless it is selected."""

    dims: Sequence[int]
    projection: Projection
    rows: Projecting
    fitted: Fitted


def blocks(members: int) -> list[range]:
    """Cut the members into units of parallel work.

    They never depend on the workers, so neither do the sums.
    """
    edges = [edge for edge in (*_FIRST_BLOCKS, *range(_BLOCK, members, _BLOCK)) if edge < members]
    return [range(*pair) for pair in pairwise([*edges, members])]


def batches(indices: range, training: Training, dimension: int) -> list[range]:
    """Group the members that are fitted together: as many as keep their projections small."""
    size = max(1, _BATCH_CELLS // (sum(training.X.shape) + 4 * dimension) // dimension)
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def fit_members(
    recipe: Recipe, training: Training, dims: Sequence[int], indices: Sequence[int]
) -> list[list[Part]]:
    """Fit each member's parts. They do not depend on which other members are fitted too."""
    seeds = [derive(training.seed, "learner", index) for index in indices]
    chosen = [chosen_projections(recipe, training, dims, index) for index in indices]
    if all(len(parts) == 1 for parts in chosen):
        fitted = recipe.learner.fit_each([rows for ((*_, rows),) in chosen], dims, seeds)
        return [[Part(*part, fit)] for (part,), fit in zip(chosen, fitted, strict=True)]
    return [
        [
            Part(best_at, drawn, rows, recipe.learner.fit(rows, best_at, seed))
            for best_at, drawn, rows in parts
        ]
        for parts, seed in zip(chosen, seeds, strict=True)
    ]


def joined(parts: list[Part], outputs: list[Outputs]) -> Outputs:
    """Join the outputs of a member's parts."""
    if len(parts) == 1:
        return outputs[0]
    return Pieced(
        {d: values for part, values in zip(parts, outputs, strict=True) for d in part.dims}
    )


def level_one_outputs(
    recipe: Recipe, training: Training, parts: list[Part], index: int
) -> Outputs | None:
    """Return a member's outputs for the training rows that the combiner learns from."""
    rows = recipe.combiner.level_one_rows(training)
    if rows is None:
        return None
    folds = recipe.combiner.folds(training, recipe.learner)
    seed = derive(training.seed, "learner", index)

    def outputs(part: Part) -> Outputs:
        if folds is None:
            return Deferred(part.fitted, part.rows.take(rows))
        values = cross_fitted(recipe.learner, part.rows, part.dims, folds, seed)
        return Stored(part.dims, values[:, :, rows])

    return joined(parts, [outputs(part) for part in parts])


def chosen_projections(
    recipe: Recipe, training: Training, dims: Sequence[int], index: int
) -> list[tuple[Sequence[int], Projection, Projecting]]:
    """Return a member's projections, each with the dimensions at which it is the best."""
    lowest, winners = np.full(len(dims), np.inf), np.zeros(len(dims), dtype=int)
    drawn: dict[int, tuple[Projection, Projecting]] = {}
    for candidate in range(recipe.candidates):
        checkpoint()
        seed = derive(training.seed, "projection", index, candidate)
        projection = recipe.source.draw(training.for_sources(), dims[-1], seed)
        rows = Projecting(training, projection.drawn(training.X.dtype), recipe.source.penalty)
        if recipe.candidates == 1:
            return [(dims, projection, rows)]
        drawn[candidate] = projection, rows
        errors = _estimated_errors(recipe.learner, training, rows, dims, seed)
        winners[errors < lowest] = candidate
        lowest = np.minimum(lowest, errors)
        drawn = {winner: drawn[winner] for winner in winners}
    return [
        ([d for d, won in zip(dims, winners, strict=True) if won == winner], *pair)
        for winner, pair in drawn.items()
    ]


def _estimated_errors(
    learner: Learner, training: Training, rows: Projecting, dims: Sequence[int], seed: int
) -> np.ndarray:
    """Count the misclassified rows at each dimension, with squared error to break ties.

    For numbers, that error stands alone.
    """
    outputs = learner.leave_one_out(rows, dims) if training.groups is None else None
    if outputs is None:
        outputs = cross_fitted(learner, rows, dims, training.folds, seed)
    squared = ((outputs - training.Y.T) ** 2).mean(axis=(1, 2))
    if not training.kind.has_probabilities:
        return squared
    return (most_likely(outputs) != training.y).sum(axis=1) + squared
