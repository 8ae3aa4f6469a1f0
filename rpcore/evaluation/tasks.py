"""The work of one method in one fold, as pure functions that any worker can run or run again.

`run_block` fits some members, `merge` adds blocks in order, and `finish` combines and scores.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rpcore.ensembles.combining import Pool
from rpcore.ensembles.engine import Part, fit_member, joined, level_one_outputs
from rpcore.ensembles.ensemble import added
from rpcore.ensembles.outputs import Deferred, Outputs, Stored
from rpcore.ensembles.stacking import Stack
from rpcore.errors import require
from rpcore.evaluation.fold import Fold, Plan, plan_for
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, metrics_for
from rpcore.evaluation.outcome import PIT_STEPS, Outcome
from rpcore.learners.nesting import positions
from rpcore.seeds import derive
from rpcore.splitting import deal

_SCORED_ALONE = 10
"""The members that are also scored singly."""
GROWTH_AT = frozenset([1, 2, 5, 10, 20, 30, 50, 70, 100, 150, 200, 300, 500, 1000, 2000, 5000])
HELD_OUTPUTS = 2**22
_JACKKNIFE_BLOCKS = 10


@dataclass(frozen=True, eq=False)
class Tally:
    members: int
    level_one: Pool
    scored: Pool
    """For the held-out rows, followed by the shown training rows."""
    alone: list[np.ndarray]
    ratios: list[np.ndarray]
    scatter: np.ndarray | None
    seconds: float
    growth: tuple[tuple[int, np.ndarray], ...] = ()

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(
            self.members + later.members,
            added([self.level_one, later.level_one]),
            self.scored + later.scored,
            self.alone + later.alone,
            self.ratios + later.ratios,
            self.scatter,
            self.seconds + later.seconds,
            self.growth,
        )


def run_block(fold: Fold, name: str, start: int, stop: int) -> Tally:
    started, plan = time.perf_counter(), plan_for(fold, name)
    recipe, dims, rule = plan.recipe, plan.dims, plan.recipe.combiner.rule
    level_one = scored = scatter = None
    alone, ratios = [], [np.empty((len(dims), 0))]
    for index in range(start, stop):
        parts = fit_member(recipe, fold.training, dims, index)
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
                alone.append(_headline(fold, _in_units(fold, values)))
            # A stack holds on to every member, so it would rather predict large outputs again.
            if recipe.learner.memorises or rule is not Stack or values.size <= HELD_OUTPUTS:
                outputs = Stored(dims, values)
        scored = rule.join(scored, outputs, dims)
        if METHODS[name].reduces:
            ratios.append(_distortion(fold, plan, parts, coordinates, index))
            if not index and coordinates[0].shape[1] > 1:
                scatter = coordinates[0][:, :2].astype(np.float32)
    seconds = time.perf_counter() - started
    return Tally(stop - start, level_one, scored, alone, ratios, scatter, seconds)


def merge(fold: Fold, name: str, earlier: Tally | None, block: Tally) -> Tally:
    started, plan = time.perf_counter(), plan_for(fold, name)
    tally = block if earlier is None else earlier + block
    growth = tally.growth
    if plan.growth_dims and tally.members in GROWTH_AT and tally.members < plan.recipe.members:
        outputs = _combined(fold, plan, tally, plan.growth_dims)
        growth += ((tally.members, _headline(fold, outputs)),)
    return replace(tally, growth=growth, seconds=tally.seconds + time.perf_counter() - started)


def finish(fold: Fold, name: str, tally: Tally) -> Outcome:
    started, plan, m = time.perf_counter(), plan_for(fold, name), len(fold.y_test)
    outputs = _combined(fold, plan, tally, plan.dims)
    require(np.isfinite(outputs).all(), "Its predictions overflowed. Try standard scaling.")
    held, shown = outputs[:, :, :m], outputs[:, :, m:]
    metrics = metrics_for(METRICS[fold.metric].task)
    scores = {key: METRICS[key].score(held, fold.y_test) for key in metrics}
    scores |= {f"train_{key}": METRICS[key].score(shown, fold.y_shown) for key in metrics}
    whole = scores[fold.metric][np.searchsorted(plan.dims, plan.growth_dims)]
    counts, growth = zip(*tally.growth, (tally.members, whole), strict=True)
    at, classify = plan.places, fold.training.kind.is_categorical
    columns = np.array(plan.dims)[at]
    if not METHODS[name].reduces:
        columns = np.array([fold.training.n_features])
    return Outcome(
        dims=np.array(plan.asked),
        reads=columns * (tally.members if METHODS[name].reduces else 1),
        limit=plan.limit,
        scores={key: values[None, at] for key, values in scores.items()},
        units=(_pseudo_values(fold, held) if fold.is_only else scores[fold.metric][None])[:, at],
        alone=np.reshape(tally.alone, (1, len(tally.alone), len(plan.dims)))[:, :, at],
        growth_members=np.array(counts),
        growth_dims=np.array(plan.asked)[np.isin(np.array(plan.dims)[at], plan.growth_dims)],
        growth=np.array(growth)[None],
        predicted=fold.training.kind.predictions(held)[at],
        pit=_pit(fold, held)[at] if classify else None,
        ratios=np.concatenate(tally.ratios, axis=1)[at].astype(np.float32),
        scatter=tally.scatter,
        seconds=np.array([tally.seconds + time.perf_counter() - started]),
    )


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


def _combined(fold: Fold, plan: Plan, tally: Tally, dims: Sequence[int]) -> np.ndarray:
    rule = plan.recipe.combiner.fit(tally.level_one, fold.training, dims)
    return _in_units(fold, rule.apply(tally.scored, dims))


def _in_units(fold: Fold, outputs: np.ndarray) -> np.ndarray:
    return fold.training.kind.restored(outputs, fold.training.units)


def _headline(fold: Fold, outputs: np.ndarray) -> np.ndarray:
    return METRICS[fold.metric].score(outputs[:, :, : len(fold.y_test)], fold.y_test)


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


def _pseudo_values(fold: Fold, held: np.ndarray) -> np.ndarray:
    """(blocks, D) jackknife values, which stand in for fold scores when there is one split."""
    score, y = METRICS[fold.metric].score, fold.y_test
    strata, seed = fold.training.kind.strata(y), derive(fold.settings.seed, "jackknife")
    block_of = deal(strata, fold.test_groups, _JACKKNIFE_BLOCKS, seed)
    blocks, whole = np.unique(block_of), score(held, y)
    if len(blocks) < 3:
        return whole[None]
    # `compress` keeps the rows as the last axis in memory; a mask would not, at ten times the cost.
    others = (block_of != block for block in blocks)
    without = np.array([score(held.compress(kept, axis=2), y[kept]) for kept in others])
    if np.isnan(without).any():  # ROC AUC, where one block holds all rows of a class
        return whole[None]
    return whole + (len(blocks) - 1) * (without.mean(axis=0) - without)
