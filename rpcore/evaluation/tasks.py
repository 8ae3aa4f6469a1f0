"""The work of one method in one fold, as pure functions that any worker can run or run again.

`run_block` fits some members, `merge` adds blocks in order, and `finish` combines and scores.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from rpcore.engine.ensembles.calibration import InnerPools, calibrate, inner_pools, weights_of
from rpcore.engine.ensembles.combining import Deferred, Outputs, Pool, Stored, added
from rpcore.engine.ensembles.recipe import Part, batches, fit_members, joined, level_one_outputs
from rpcore.engine.ensembles.stacking import Stack
from rpcore.engine.learners.base import positions
from rpcore.engine.sampling import derive
from rpcore.engine.targets import most_likely
from rpcore.errors import require
from rpcore.evaluation.fold import Fold, Plan, plan_for
from rpcore.evaluation.gathering import FoldResult
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, Answers, metrics_for
from rpcore.evaluation.results import PIT_STEPS

_SCORED_ALONE = 10
"""The members that are also scored singly."""
GROWTH_AT = frozenset([1, 2, 5, 10, 20, 30, 50, 70, 100, 150, 200, 300, 500, 1000, 2000, 5000])
HELD_OUTPUTS = 2**22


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


def run_block(fold: Fold, name: str, start: int, stop: int) -> BlockResult:
    started, plan = time.perf_counter(), plan_for(fold, name)
    recipe, dims, rule = plan.recipe, plan.dims, plan.recipe.combiner.rule
    level_one = scored = inner = scatter = columns = None
    alone, ratios = [], [np.empty((len(dims), 0))]
    for index, parts, own_inner in _members(fold, plan, range(start, stop)):
        inner = added([inner, own_inner])
        if own := level_one_outputs(recipe, fold.training, parts, index):
            level_one = rule.join(level_one, own, dims)
        coordinates = [_coordinates(fold, part) for part in parts]
        outputs: Outputs = joined(
            parts, [Deferred(part.fitted, Z) for part, Z in zip(parts, coordinates, strict=True)]
        )
        is_alone = recipe.members > 1 and index < _SCORED_ALONE
        if is_alone or recipe.learner.memorises:
            values = outputs(dims)
            if is_alone:
                alone.append(_totals(fold, _in_units(fold, values)))
            # A stack holds on to every member, so it would rather predict large outputs again.
            if recipe.learner.memorises or rule is not Stack or values.size <= HELD_OUTPUTS:
                outputs = Stored(dims, values)
        scored = rule.join(scored, outputs, dims)
        if METHODS[name].reduces:
            if (chosen := parts[0].projection.kept()) is not None:
                columns = fold.sources[chosen]
            ratios.append(_distortion(fold, plan, parts, coordinates, index))
            if not index and coordinates[0].shape[1] > 1:
                scatter = coordinates[0][:, :2].astype(np.float32)
    seconds = time.perf_counter() - started
    return BlockResult(
        stop - start, level_one, scored, inner, alone, ratios, scatter, columns, seconds
    )


def merge(fold: Fold, name: str, earlier: BlockResult | None, block: BlockResult) -> BlockResult:
    started, plan = time.perf_counter(), plan_for(fold, name)
    tally = block if earlier is None else earlier + block
    growth = tally.growth
    if plan.growth_dims and tally.members in GROWTH_AT and tally.members < plan.recipe.members:
        outputs = _combined(fold, plan, tally, plan.growth_dims)
        growth += ((tally.members, _totals(fold, outputs)),)
    return replace(tally, growth=growth, seconds=tally.seconds + time.perf_counter() - started)


def finish(fold: Fold, name: str, tally: BlockResult) -> FoldResult:
    started, plan, m = time.perf_counter(), plan_for(fold, name), len(fold.y_test)
    outputs = _combined(fold, plan, tally, plan.dims)
    require(np.isfinite(outputs).all(), "Its predictions overflowed. Try standard scaling.")
    answers = _final_answers(fold, plan, tally, outputs)
    held, shown = answers.of(np.s_[:m]), answers.of(np.s_[m:])
    metrics = metrics_for(fold.training.kind.task)
    scores = {key: METRICS[key].of(held, fold.y_test) for key in metrics}
    scores |= {f"train_{key}": METRICS[key].of(shown, fold.y_shown) for key in metrics}
    whole = _totals(fold, outputs[np.searchsorted(plan.dims, plan.growth_dims)])
    counts, growth = zip(*tally.growth, (tally.members, whole), strict=True)
    at, fitted, probabilities = plan.places, np.array(plan.dims)[plan.places], held.probabilities
    reads = fitted * tally.members if METHODS[name].reduces else [fold.training.n_features]
    return FoldResult(
        dims=np.array(plan.asked),
        reads=np.array(reads),
        limit=plan.limit,
        scores={key: values[at] for key, values in scores.items()},
        alone=np.reshape(tally.alone, (len(tally.alone), *outputs.shape[:2]))[:, at],
        growth_members=np.array(counts),
        growth_dims=np.array(plan.asked)[np.isin(fitted, plan.growth_dims)],
        growth=np.array(growth),
        predicted=held.predicted[at],
        probabilities=None
        if probabilities is None
        else probabilities.take(fold.sampled, axis=2)[at].astype(np.float32),
        pit=None if probabilities is None else _pit(fold, probabilities)[at],
        ratios=np.concatenate(tally.ratios, axis=1)[at].astype(np.float32),
        scatter=tally.scatter,
        columns=tally.columns,
        seconds=tally.seconds + time.perf_counter() - started,
    )


def _members(
    fold: Fold, plan: Plan, indices: range
) -> Iterator[tuple[int, list[Part], InnerPools | None]]:
    """Each fitted member. The first of a batch brings the whole batch's inner pools."""
    recipe, training, dims = plan.recipe, fold.training, plan.dims
    for batch in batches(indices, training, dims[-1]):
        members = fit_members(recipe, training, dims, batch)
        inner = inner_pools(recipe, training, members, dims, batch) if fold.calibrates else None
        yield from zip_longest(batch, members, [inner])


def _final_answers(fold: Fold, plan: Plan, tally: BlockResult, outputs: np.ndarray) -> Answers:
    if not fold.calibrates:
        return _answers(fold, outputs)
    balanced = METRICS[fold.metric].balanced
    calibration = calibrate(plan.recipe, fold.training, tally.inner, plan.dims, balanced)
    probabilities = calibration.probabilities(outputs)
    return Answers(calibration.decisions(probabilities), probabilities)


def _answers(fold: Fold, outputs: np.ndarray) -> Answers:
    """Of outputs as they are."""
    kind = fold.training.kind
    if fold.calibrates and METRICS[fold.metric].balanced:
        return Answers(most_likely(outputs * weights_of(fold.training, True)[:, None]), outputs)
    return Answers.from_outputs(outputs, kind)


def _coordinates(fold: Fold, part: Part) -> np.ndarray:
    """Of the held-out rows, followed by the shown training rows."""
    return np.concatenate([part.rows.projection.apply(fold.test), part.rows.take(fold.shown)])


def _distortion(
    fold: Fold, plan: Plan, parts: list[Part], coordinates: list[np.ndarray], index: int
) -> np.ndarray:
    """(D, pairs) squared distance after over before, for this member's share of the pairs."""
    share = slice(index, None, plan.recipe.members)
    first, second = fold.pairs.first[share], fold.pairs.second[share]
    after = np.empty((len(plan.dims), len(first)))
    for part, Z in zip(parts, coordinates, strict=True):
        running = np.cumsum((Z[first] - Z[second]) ** 2, axis=1, dtype=np.float64)
        own = np.array(part.dims)
        scaled = running[:, own - 1] * part.rows.scale(own) ** 2  # type: ignore[arg-type]
        after[positions(plan.dims, part.dims)] = scaled.T
    return after / fold.pairs.distances[share]


def _combined(fold: Fold, plan: Plan, tally: BlockResult, dims: Sequence[int]) -> np.ndarray:
    rule = plan.recipe.combiner.fit(tally.level_one, fold.training, dims)
    return _in_units(fold, rule.apply(tally.scored, dims))


def _in_units(fold: Fold, outputs: np.ndarray) -> np.ndarray:
    return fold.training.kind.restored(outputs, fold.training.units)


def _totals(fold: Fold, outputs: np.ndarray) -> np.ndarray:
    """(D, K) the held-out rows' values by the headline metric, summed in each stratum."""
    y, kind = fold.y_test, fold.training.kind
    if not len(outputs):
        return np.empty((0, kind.outputs))
    strata = kind.strata(y)[:, None] == np.arange(kind.outputs)
    return METRICS[fold.metric].totals(_answers(fold, outputs[:, :, : len(y)]), y, strata)


def _pit(fold: Fold, probabilities: np.ndarray) -> np.ndarray:
    """(D, m) the randomised probability integral transform of the true class, in `PIT_STEPS`.

    Classes are ordered from the most to the least likely; equally likely ones in their own order.
    """
    y, split = fold.y_test, fold.split
    true = probabilities[:, y, np.arange(len(y))][:, None]
    comes_first = np.arange(probabilities.shape[1])[:, None] < y
    before = (probabilities > true) | ((probabilities == true) & comes_first)
    rng = np.random.default_rng(derive(fold.settings.seed, "pit", split.repeat, split.fold))
    values = (probabilities * before).sum(axis=1) + rng.random(len(y)) * true[:, 0]
    return np.minimum(values * PIT_STEPS, PIT_STEPS - 1).astype(np.uint16)
