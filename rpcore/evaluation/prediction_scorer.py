"""Scores a reduction by how well a learner predicts the held-out rows' target from it.

A method's work in a fold is split into pure tasks that any worker can run, or run again:
`run_block` fits some members, `merge` adds blocks in order, and `finish` combines and scores.
"""

import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.ensembles.calibration import (
    InnerPools,
    calibrate,
    inner_pools,
    prior_of,
    weights_of,
)
from rpcore.engine.ensembles.combining import Deferred, Outputs, Pool, Stored, added
from rpcore.engine.ensembles.recipe import (
    Part,
    Recipe,
    batches,
    blocks,
    fit_members,
    joined,
    level_one_outputs,
)
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.engine.learners.base import positions
from rpcore.engine.projections.gaussian import association_of
from rpcore.engine.sampling import derive, sample_rows
from rpcore.engine.sparse import Matrix
from rpcore.engine.targets import most_likely
from rpcore.engine.training import Rows, Training
from rpcore.errors import require
from rpcore.evaluation.fold import (
    Fold,
    FoldFacts,
    FoldResult,
    Plan,
    Scorer,
    held_out,
    on_leading_axes,
)
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, Answers, metrics_for
from rpcore.evaluation.permutations import (
    PermutationTest,
    refitted_test,
    shuffles_affordable,
    smoothers,
)
from rpcore.evaluation.refusals import check_learners, folds_in_memory
from rpcore.evaluation.results import PIT_STEPS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split, is_ordered

_SCORED_ALONE = 10
"""The members that are also scored singly."""
GROWTH_AT = frozenset([1, 2, 5, 10, 20, 30, 50, 70, 100, 150, 200, 300, 500, 1000, 2000, 5000])
HELD_OUTPUTS = 2**22
_RANKING_FOLDS = 5
_KEPT_PROBABILITIES, _KEPT_ROWS = 10_000, 1000
"""At each dimension. More would only make a saved run large."""


@dataclass(frozen=True, eq=False)
class Targets:
    """What a fold's predictions and distances are compared with."""

    held: np.ndarray
    shown: np.ndarray
    """The target of the held-out rows, and of the shown training rows."""
    sampled: np.ndarray
    """The held-out rows whose probabilities are kept."""
    first: np.ndarray
    second: np.ndarray
    """Random pairs of held-out rows, whose distances the projections distort."""
    distances: np.ndarray
    """Of those pairs, squared."""
    identical: int
    """Pairs that were drawn and skipped, since their rows are the same."""


@dataclass(frozen=True, eq=False)
class BlockResult:
    members: int
    level_one: Pool
    scored: Pool
    """For the held-out rows, followed by the shown training rows."""
    inner: InnerPools | None
    alone: list[np.ndarray]
    ratios: list[np.ndarray]
    scatter: np.ndarray | None
    columns: np.ndarray | None
    seconds: float
    growth: tuple[tuple[int, np.ndarray], ...] = ()

    def __add__(self, later: "BlockResult") -> "BlockResult":
        return BlockResult(
            self.members + later.members,
            added([self.level_one, later.level_one]),
            self.scored + later.scored,
            added([self.inner, later.inner]),
            self.alone + later.alone,
            self.ratios + later.ratios,
            self.scatter,
            self.columns,
            self.seconds + later.seconds,
            self.growth,
        )


class PredictionScorer(Scorer[Targets]):
    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        metric: str,
        splits: Sequence[Split],
        guarded: Collection[int] = (),
    ) -> None:
        check_learners(dataset, settings)
        super().__init__(dataset, settings, metric, splits, guarded)
        self.calibrates = self.kind.has_probabilities
        self._n_features, self._sampled = dataset.X.shape[1], self._share_sampled(splits)
        self._smoothed = self._splits_to_smooth(dataset, splits)

    def dims(self, method: str, n_features: int) -> tuple[int, ...]:
        return self.settings.dims_for(method, self.kind, n_features)

    def warm_up(self, recipe: Recipe, training: Training) -> None:
        super().warm_up(recipe, training)
        if recipe.learner.penalised:
            recipe.source.penalty(training)

    def scored_recipe(self, method: str, training: Training) -> Recipe:
        recipe = self.recipe(method)
        if recipe.candidates == 1:
            recipe = replace(recipe, source=recipe.source.for_comparison(training))
        return recipe.for_calibration() if self.calibrates else recipe

    def truth(
        self,
        dataset: Dataset,
        split: Split,
        rows: Matrix,
        held: Matrix,
        test: Rows,
        shown: np.ndarray,
    ) -> Targets:
        seed, m = self.seed(split, "scored rows"), len(split.test)
        rng = np.random.default_rng(seed)
        first = rng.integers(m, size=self.pairs if m > 1 else 0)
        second = (first + 1 + rng.integers(max(m - 1, 1), size=len(first))) % m
        distances = test.squared_distances(first, second)
        apart = distances > 0
        return Targets(
            dataset.y[split.test],
            dataset.y[split.train[shown]],
            sample_rows(m, math.ceil(self._sampled * m), seed),
            first[apart],
            second[apart],
            distances[apart],
            int(np.sum(~apart)),
        )

    def facts(self, fold: Fold[Targets], index: int) -> FoldFacts:
        training, association = fold.training, None
        prior = prior_of(training, METRICS[self.metric].balanced) if self.calibrates else None
        if index < _RANKING_FOLDS:
            association = np.zeros(self._n_features)
            np.maximum.at(association, fold.sources, association_of(training.for_sources()))
        confined = [name for name in self.settings.methods if self.recipe(name).is_within_axes]
        return FoldFacts(
            held_out(fold, fold.truth.identical, prior),
            fold.split.train[fold.shown],
            on_leading_axes(confined, training),
            fold.truth.sampled if self.kind.has_probabilities else None,
            smoothers(training, fold.test) if index in self._smoothed else None,
            association,
        )

    def folds_at_once(self, dataset: Dataset, splits: Sequence[Split], workers: int) -> int:
        return folds_in_memory(dataset, self.settings, splits, workers)

    def refitted_test(
        self, table: Dataset, splits: Sequence[Split], facts: dict[int, FoldFacts]
    ) -> PermutationTest | None:
        if not self._smoothed or not facts.keys() >= set(self._smoothed):
            return None
        with one_blas_thread():
            return refitted_test(
                [splits[index] for index in self._smoothed],
                [weights for fold in facts.values() if (weights := fold.smoothers) is not None],
                table.y,
                self.kind,
                table.groups,
                derive(self.settings.seed, "shuffles"),
                None if table.design.batch is None else table.design.batch.values,
                table.design.covariates,
            )

    def blocks(self, method: str) -> list[range]:
        return blocks(self.recipe(method).members)

    def submit(
        self, executor: Executor, fold: Any, method: str, count: Callable[[Future, int], None]
    ) -> Future:
        total = None
        for members in self.blocks(method):
            block = executor.submit(run_block, self, fold, method, members.start, members.stop)
            count(block, len(members))
            total = executor.submit(merge, self, fold, method, total, block)
        return executor.submit(finish, self, fold, method, total)

    def _share_sampled(self, splits: Sequence[Split]) -> float:
        if METRICS[self.metric].reads_probabilities:
            return 1.0
        kept = max(_KEPT_ROWS, _KEPT_PROBABILITIES // self.kind.outputs)
        return min(1.0, kept / sum(len(split.test) for split in splits))

    def _splits_to_smooth(self, dataset: Dataset, splits: Sequence[Split]) -> list[int]:
        """Return the splits on which the target is shuffled and refitted.

        One split needs no refit for an exact test, and rows in time order may not be shuffled.
        """
        n = len(dataset.y)
        is_exact = len(splits) > 1 and not is_ordered(dataset, self.settings)
        if not (is_exact and shuffles_affordable(n, self.kind)):
            return []
        return np.flatnonzero(np.cumsum([len(split.test) for split in splits]) <= n).tolist()


class PlainScorer(PredictionScorer):
    """Takes the likeliest class, as the papers do: no calibration, and no test against guessing."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.calibrates, self._smoothed = False, []


def run_block(
    scorer: PredictionScorer, fold: Fold[Targets], name: str, start: int, stop: int
) -> BlockResult:
    started, plan = time.perf_counter(), scorer.plan(fold, name)
    recipe, dims, rule = plan.recipe, plan.dims, plan.recipe.combiner.rule
    level_one = scored = inner = scatter = columns = None
    alone, ratios = [], [np.empty((len(dims), 0))]
    for index, parts, member_inner in _members(scorer, fold, plan, range(start, stop)):
        inner = added([inner, member_inner])
        if first_level := level_one_outputs(recipe, fold.training, parts, index):
            level_one = rule.join(level_one, first_level, dims)
        coordinates = [_coordinates(fold, part) for part in parts]
        outputs: Outputs = joined(
            parts, [Deferred(part.fitted, Z) for part, Z in zip(parts, coordinates, strict=True)]
        )
        is_alone = recipe.members > 1 and index < _SCORED_ALONE
        if is_alone or recipe.learner.memorises:
            values = outputs(dims)
            if is_alone:
                alone.append(_totals(scorer, fold, _in_units(fold, values)))
            # A stack holds on to every member, so it would rather predict large outputs again.
            if (
                recipe.learner.memorises
                or not recipe.combiner.rule.keeps_members
                or values.size <= HELD_OUTPUTS
            ):
                outputs = Stored(dims, values)
        scored = rule.join(scored, outputs, dims)
        if METHODS[name].reduces:
            if (chosen := parts[0].projection.kept()) is not None:
                columns = fold.sources[chosen]
            coordinates = [Z[:, scorer.covariate_width :] for Z in coordinates]
            ratios.append(_distortion(fold, plan, parts, coordinates, index))
            if not index and coordinates[0].shape[1] > 1:
                scatter = coordinates[0][:, :2].astype(np.float32)
    seconds = time.perf_counter() - started
    return BlockResult(
        stop - start, level_one, scored, inner, alone, ratios, scatter, columns, seconds
    )


def merge(
    scorer: PredictionScorer,
    fold: Fold[Targets],
    name: str,
    earlier: BlockResult | None,
    block: BlockResult,
) -> BlockResult:
    started, plan = time.perf_counter(), scorer.plan(fold, name)
    total = block if earlier is None else earlier + block
    growth = total.growth
    if plan.growth_dims and total.members in GROWTH_AT and total.members < plan.recipe.members:
        outputs = _combined(fold, plan, total, plan.growth_dims)
        growth += ((total.members, _totals(scorer, fold, outputs)),)
    return replace(total, growth=growth, seconds=total.seconds + time.perf_counter() - started)


def finish(
    scorer: PredictionScorer, fold: Fold[Targets], name: str, total: BlockResult
) -> FoldResult:
    started, plan, m = time.perf_counter(), scorer.plan(fold, name), len(fold.truth.held)
    outputs = _combined(fold, plan, total, plan.dims)
    require(np.isfinite(outputs).all(), "Its predictions overflowed. Try standard scaling.")
    answers = _final_answers(scorer, fold, plan, total, outputs)
    held, shown = answers.of(np.s_[:m]), answers.of(np.s_[m:])
    metrics = metrics_for(fold.training.kind.task)
    scores = {key: METRICS[key].of(held, fold.truth.held) for key in metrics}
    scores |= {f"train_{key}": METRICS[key].of(shown, fold.truth.shown) for key in metrics}
    whole = _totals(scorer, fold, outputs[np.searchsorted(plan.dims, plan.growth_dims)])
    counts, growth = zip(*total.growth, (total.members, whole), strict=True)
    at, fitted, probabilities = plan.places, np.array(plan.dims)[plan.places], held.probabilities
    reads = (
        fitted * total.members
        if METHODS[name].reduces
        else [plan.recipe.source.columns_read(fold.training)]
    )
    return FoldResult(
        dims=np.array(plan.asked),
        reads=np.array(reads),
        limit=plan.limit,
        scores={key: values[at] for key, values in scores.items()},
        alone=np.reshape(total.alone, (len(total.alone), *outputs.shape[:2]))[:, at],
        growth_members=np.array(counts),
        growth_dims=np.array(plan.asked)[np.isin(fitted, plan.growth_dims)],
        growth=np.array(growth),
        predicted=held.predicted[at],
        probabilities=None
        if probabilities is None
        else probabilities.take(fold.truth.sampled, axis=2)[at].astype(np.float32),
        pit=None if probabilities is None else _pit(scorer, fold, probabilities)[at],
        ratios=np.concatenate(total.ratios, axis=1)[at].astype(np.float32),
        scatter=total.scatter,
        columns=total.columns,
        seconds=total.seconds + time.perf_counter() - started,
    )


def _members(
    scorer: PredictionScorer, fold: Fold[Targets], plan: Plan, indices: range
) -> Iterator[tuple[int, list[Part], InnerPools | None]]:
    """Each fitted member. The first of a batch brings the whole batch's inner pools."""
    recipe, training, dims = plan.recipe, fold.training, plan.dims
    for batch in batches(indices, training, dims[-1]):
        members = fit_members(recipe, training, dims, batch)
        inner = inner_pools(recipe, training, members, dims, batch) if scorer.calibrates else None
        yield from zip_longest(batch, members, [inner])


def _final_answers(
    scorer: PredictionScorer,
    fold: Fold[Targets],
    plan: Plan,
    total: BlockResult,
    outputs: np.ndarray,
) -> Answers:
    if not scorer.calibrates:
        return _answers(scorer, fold, outputs)
    balanced = METRICS[scorer.metric].balanced
    calibration = calibrate(plan.recipe, fold.training, total.inner, plan.dims, balanced)
    probabilities = calibration.probabilities(outputs)
    return Answers(calibration.decisions(probabilities), probabilities)


def _answers(scorer: PredictionScorer, fold: Fold[Targets], outputs: np.ndarray) -> Answers:
    """Decide from outputs that have not been calibrated."""
    kind = fold.training.kind
    if scorer.calibrates and METRICS[scorer.metric].balanced:
        return Answers(most_likely(outputs * weights_of(fold.training, True)[:, None]), outputs)
    return Answers.from_outputs(outputs, kind)


def _coordinates(fold: Fold[Targets], part: Part) -> np.ndarray:
    """Project the held-out rows, followed by the shown training rows."""
    return np.concatenate([part.rows.projection.for_learner(fold.test), part.rows.take(fold.shown)])


def _distortion(
    fold: Fold[Targets], plan: Plan, parts: list[Part], coordinates: list[np.ndarray], index: int
) -> np.ndarray:
    """(D, pairs) squared distance after over before, for this member's share of the pairs."""
    share = slice(index, None, plan.recipe.members)
    first, second = fold.truth.first[share], fold.truth.second[share]
    after = np.empty((len(plan.dims), len(first)))
    for part, Z in zip(parts, coordinates, strict=True):
        running = np.cumsum((Z[first] - Z[second]) ** 2, axis=1, dtype=np.float64)
        dims = np.array(part.dims)
        scaled = running[:, dims - 1] * part.rows.scale(dims) ** 2  # type: ignore[arg-type]
        after[positions(plan.dims, part.dims)] = scaled.T
    return after / fold.truth.distances[share]


def _combined(
    fold: Fold[Targets], plan: Plan, total: BlockResult, dims: Sequence[int]
) -> np.ndarray:
    rule = plan.recipe.combiner.fit(total.level_one, fold.training, dims)
    return _in_units(fold, rule.apply(total.scored, dims))


def _in_units(fold: Fold[Targets], outputs: np.ndarray) -> np.ndarray:
    return fold.training.kind.restored(outputs, fold.training.units)


def _totals(scorer: PredictionScorer, fold: Fold[Targets], outputs: np.ndarray) -> np.ndarray:
    """(D, K) the held-out rows' values by the headline metric, summed in each stratum."""
    y, kind = fold.truth.held, fold.training.kind
    if not len(outputs):
        return np.empty((0, kind.outputs))
    strata = kind.strata(y)[:, None] == np.arange(kind.outputs)
    return METRICS[scorer.metric].totals(_answers(scorer, fold, outputs[:, :, : len(y)]), y, strata)


def _pit(scorer: PredictionScorer, fold: Fold[Targets], probabilities: np.ndarray) -> np.ndarray:
    """(D, m) the randomised probability integral transform of the true class, in `PIT_STEPS`.

    Classes are ordered from the most to the least likely; equally likely ones in their own order.
    """
    y = fold.truth.held
    true = probabilities[:, y, np.arange(len(y))][:, None]
    comes_first = np.arange(probabilities.shape[1])[:, None] < y
    before = (probabilities > true) | ((probabilities == true) & comes_first)
    rng = np.random.default_rng(scorer.seed(fold.split, "pit"))
    values = (probabilities * before).sum(axis=1) + rng.random(len(y)) * true[:, 0]
    return np.minimum(values * PIT_STEPS, PIT_STEPS - 1).astype(np.uint16)
