"""Turns an ensemble's class outputs into probabilities that hold on new rows, and into decisions.

Each member is fitted again without the rows of an inner split. A projection that never read the
target is kept for that, which makes it cheap; any other is drawn again.

The log-outputs are multiplied by one factor (temperature scaling), which leaves the likeliest
class as it is. With uneven classes each class also gets an offset, as in Platt's method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.engine.ensembles.combining import Deferred, Pool, added
from rpcore.engine.ensembles.recipe import Part, Recipe, fit_members, joined, level_one_outputs
from rpcore.engine.execution.threads import lazy
from rpcore.engine.projections.base import Projecting
from rpcore.engine.sampling import deal, derive
from rpcore.engine.targets import are_uneven, most_likely, softmax
from rpcore.engine.training import Moments, Projected, Rows, Training
from rpcore.errors import InputError, require_intact, require_sound

_HELD_ROWS, _HELD_OF_A_CLASS = 250, 20
"""Enough to fit a calibration's few numbers."""
_MOST_SPLITS = 3
_MOST_MEMBERS, _MOST_REDRAWN, _MOST_SLOW = 30, 10, 3
"""Fewer members are noisier than all, which errs on the side of cautious probabilities."""
_STACKED_AT = (1, 2, 3, 5, 10, 25, 50, 100)
"""A second level is a fit at every dimension, so one of these stands for those up to the next."""


class InnerSplit:
    def __init__(self, training: Training, held: np.ndarray) -> None:
        self.whole, self.held, self.kept = training, np.flatnonzero(held), np.flatnonzero(~held)

    @lazy
    def on_columns(self) -> Training:
        return self.whole.subset(self.kept)

    @lazy
    def in_span(self) -> Training:
        """Return the kept rows in as few columns as hold them."""
        whole = self.whole
        if not whole.is_wide(1):
            return self.on_columns
        groups = None if whole.groups is None else whole.groups[self.kept]
        X = whole.along(whole.axes.basis)[self.kept]
        y, covariates = whole.y[self.kept], whole.covariates[self.kept]
        return Training(X, y, whole.kind, groups, whole.seed, covariates=covariates)

    def rows_for(self, recipe: Recipe) -> tuple[Training, Rows]:
        """Return the kept and the held rows, in the columns that the recipe's source needs."""
        whole = self.whole
        # Of a sparse table only the leading axes are known, and most sources look past them.
        source = recipe.source
        needs_only_axes = source.within_axes if whole.is_sparse else not source.reads_columns
        if whole.is_wide(1) and needs_only_axes:
            X = whole.along(whole.axes.basis)[self.held]
            return self.in_span, Rows(X, self.in_span.mean, whole.covariates[self.held])
        return self.on_columns, self._held_on_columns

    @lazy
    def _held_on_columns(self) -> Rows:
        return self.whole.rows_beside(self.on_columns, self.held)


@dataclass(frozen=True, eq=False)
class InnerPools:
    """Holds, for each inner split, what its combiner learns from and its held rows' outputs."""

    level_one: tuple[Pool, ...]
    held: tuple[Pool, ...]

    def __add__(self, later: "InnerPools") -> "InnerPools":
        return InnerPools(
            tuple(map(added, zip(self.level_one, later.level_one, strict=True))),
            tuple(map(added, zip(self.held, later.held, strict=True))),
        )


def inner_pools(
    recipe: Recipe,
    training: Training,
    members: list[list[Part]],
    dims: Sequence[int],
    indices: range,
) -> InnerPools | None:
    """Return these members' share of the inner pools, or None if the calibration needs none."""
    indices = indices[: max(0, _members_needed(recipe, training) - indices.start)]
    if not indices:
        return None
    rule, level_ones, helds = recipe.combiner.rule, [], []
    for split in training.shared(_inner_splits):
        inner_dims = np.unique(_inner_dims(recipe, split, dims)).tolist()
        level_one = held = None
        refitted = _refitted(recipe, split, members[: len(indices)], inner_dims, indices)
        for index, (parts, coordinates) in zip(indices, refitted, strict=True):
            outputs = [Deferred(part.fitted, Z) for part, Z in zip(parts, coordinates, strict=True)]
            held = rule.join(held, joined(parts, list(outputs)), inner_dims)
            if recipe.combiner.learns and (
                learned_from := level_one_outputs(recipe, split.in_span, parts, index)
            ):
                level_one = rule.join(level_one, learned_from, inner_dims)
        level_ones.append(level_one)
        helds.append(held)
    return InnerPools(tuple(level_ones), tuple(helds)) if helds else None


def inner_outputs(
    recipe: Recipe, training: Training, pools: InnerPools, dims: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (D, K, m) outputs for the rows that the inner splits held, and their y."""
    outputs, y = [], []
    splits = training.shared(_inner_splits)
    for split, level_one, held in zip(splits, pools.level_one, pools.held, strict=True):
        inner_dims, places = np.unique(_inner_dims(recipe, split, dims), return_inverse=True)
        kept = split.in_span if recipe.combiner.learns else training
        rule = recipe.combiner.fit(level_one, kept, inner_dims.tolist())
        was_learnable = np.isin(training.y[split.held], training.y[split.kept])
        outputs.append(
            rule.apply(held, inner_dims.tolist())[places].compress(was_learnable, axis=2)
        )
        y.append(training.y[split.held][was_learnable])
    return np.concatenate(outputs, axis=2), np.concatenate(y)


def _members_needed(recipe: Recipe, training: Training) -> int:
    is_stack = recipe.combiner.rule.keeps_members
    # A second level that learned from cross-fitted outputs already knows how far to trust them.
    if not training.kind.has_probabilities or (is_stack and recipe.learner.memorises):
        return 0
    if not recipe.learner.nested:
        return _MOST_SLOW
    return _MOST_REDRAWN if _is_redrawn(recipe, training) else _MOST_MEMBERS


def _is_redrawn(recipe: Recipe, training: Training) -> bool:
    """Tell whether an inner split needs projections drawn anew.

    All axes of a sparse table include the target's slopes. Those of a wide one outnumber the kept
    rows, and a fit on them would rest on rounding error.
    """
    return recipe.reads_target or (recipe.source.is_all_axes and training.is_wide(0.5))


def _inner_splits(training: Training) -> list[InnerSplit]:
    y, parts = training.y, max(_MOST_SPLITS, len(training.y) // _HELD_ROWS)
    part_of = deal(y, training.groups, parts, derive(training.seed, "calibration"))
    rarest = np.unique(y, return_counts=True)[1].min()
    needed = max(_HELD_ROWS * parts / len(y), _HELD_OF_A_CLASS * parts / rarest * are_uneven(y))
    masks = (part_of == part for part in range(min(_MOST_SPLITS, max(1, round(needed)))))
    whole = training.twin()
    splits = [InnerSplit(whole, held) for held in masks]
    return [split for split in splits if _is_usable(split, training)]


def _is_usable(split: InnerSplit, training: Training) -> bool:
    kept = split.kept
    if not split.held.size or len(kept) < 4 or not np.ptp(training.y[kept]):
        return False
    if training.groups is not None and not np.ptp(training.groups[kept]):
        return False
    try:
        return len(kept) > _HELD_ROWS or split.in_span.axes.rank > 0
    except InputError:  # no feature varies among the kept rows
        return False


def _inner_dims(recipe: Recipe, split: InnerSplit, dims: Sequence[int]) -> np.ndarray:
    """Return the (D,) dimension that stands for each of `dims`."""
    standing = np.array(dims)
    if recipe.combiner.rule.keeps_members:
        standing = np.take(_STACKED_AT, np.searchsorted(_STACKED_AT, standing, side="right") - 1)
    if _is_redrawn(recipe, split.whole):
        standing = np.minimum(standing, recipe.source.limit(split.rows_for(recipe)[0]))
    return standing


def _refitted(
    recipe: Recipe, split: InnerSplit, members: list[list[Part]], dims: list[int], indices: range
) -> list[tuple[list[Part], list[np.ndarray]]]:
    """Refit each member without the held rows, and project those rows by each of its parts."""
    if _is_redrawn(recipe, split.whole):
        kept, held = split.rows_for(recipe)
        return [
            (parts, [part.projection.drawn(held.X.dtype).for_learner(held) for part in parts])
            for parts in fit_members(recipe, kept, dims, indices)
        ]
    rows = [_Without(part.rows, split, part.rows.take(split.held)) for (part,) in members]
    seeds = [derive(split.whole.seed, "learner", index) for index in indices]
    fitted = recipe.learner.fit_each(rows, dims, seeds)
    return [
        ([Part(dims, part.projection, without, fit)], [without.held])  # type: ignore[arg-type]
        for (part,), without, fit in zip(members, rows, fitted, strict=True)
    ]


class _Without(Projected):
    """Leaves a few of a member's training rows out, by subtracting their moments."""

    def __init__(self, whole: Projecting, split: InnerSplit, held: np.ndarray) -> None:
        self.y, self.kind, self.units = whole.y[split.kept], whole.kind, whole.units
        self.dtype, self.scale = whole.dtype, whole.scale
        folds = whole.grouped_folds
        self.grouped_folds = None if folds is None else folds[split.kept]
        self._whole, self._split, self.held = whole, split, held

    @lazy
    def Z(self) -> np.ndarray:
        return self._whole.Z[self._split.kept]

    def _moments(self) -> Moments:
        if len(self.y) < 4 * len(self.held):
            return super()._moments()
        (mean, gram, cross), n = self._whole.moments, len(self.y)
        held = self.held - mean.astype(self.dtype)
        shift = -held.sum(axis=0) / n
        held_cross = held.T @ self.kind.columns(self._whole.y[self._split.held], self.dtype)
        return Moments(
            mean + shift,
            gram - held.T @ held - n * np.outer(shift, shift),
            cross - held_cross - np.outer(shift, np.bincount(self.y, minlength=cross.shape[1])),
        )

    def _penalty(self) -> float:
        return self._whole.penalty


_FLOOR_OF_VOTES, _FLOOR_OF_ODDS = 0.01, 1e-18
"""Added before the logarithm. A share of votes is often exactly 0, and that is no certainty."""
_LEAST_SLOPE = 0.01
"""Per standard deviation of the log-outputs. On noise it keeps the order of the rows."""
_OFFSET_PENALTY = 1.0
_STEPS = 12


@dataclass(frozen=True, eq=False)
class Calibration:
    """Gives probabilities at D dimensions, as softmax(slope × log(output + floor) + offsets)."""

    slopes: np.ndarray
    floors: np.ndarray
    """(D,)"""
    offsets: np.ndarray
    """(D, K)"""
    weights: np.ndarray
    """(K,) the answer is the class whose probability is largest when multiplied by these."""

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """Turn (D, K, m) outputs into probabilities of the same shape."""
        logits = np.log(outputs + self.floors[:, None, None].astype(outputs.dtype))
        logits *= self.slopes[:, None, None].astype(outputs.dtype)
        logits += self.offsets[:, :, None].astype(outputs.dtype)
        return softmax(logits)

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        """Turn (D, K, m) probabilities into (D, m) class positions."""
        return most_likely(probabilities * self.weights[:, None].astype(probabilities.dtype))

    def check(self, outputs: int) -> None:
        for values, shape in [
            (self.slopes, (1,)),
            (self.floors, (1,)),
            (self.offsets, (1, outputs)),
            (self.weights, (outputs,)),
        ]:
            require_sound(values, shape)
        require_intact(outputs > 1 and self.floors[0] > 0 and (self.weights >= 0).all())


def prior_of(training: Training, balanced: bool) -> np.ndarray:
    """Return the (K,) probabilities for a row about which the features say nothing."""
    counts = np.bincount(training.y, minlength=training.kind.outputs)
    if not (balanced or are_uneven(training.y)):
        counts = np.ones_like(counts)
    return np.maximum(counts / counts.sum(), _FLOOR_OF_ODDS)


def weights_of(training: Training, balanced: bool) -> np.ndarray:
    """Return the (K,) weights of the classes in a decision.

    A `balanced` metric counts every class alike, so a rare one needs less probability.
    """
    counts = np.bincount(training.y, minlength=training.kind.outputs)
    if not balanced:
        return np.ones(len(counts))
    return np.where(counts > 0, counts.max() / np.maximum(counts, 1), 0)


def calibrate(
    recipe: Recipe,
    training: Training,
    pools: InnerPools | None,
    dims: Sequence[int],
    balanced: bool,
) -> Calibration:
    """Fit a calibration to the inner splits' outputs. Without any, it changes nothing."""
    D, K, weights = len(dims), training.kind.outputs, weights_of(training, balanced)
    outputs, y = inner_outputs(recipe, training, pools, dims) if pools else (None, training.y[:0])
    if outputs is None or not len(y):
        return Calibration(np.ones(D), np.full(D, _FLOOR_OF_ODDS), np.zeros((D, K)), weights)
    prior = prior_of(training, balanced)
    floors = np.where((outputs == 0).any(axis=(1, 2)), _FLOOR_OF_VOTES, _FLOOR_OF_ODDS)
    # A new row is given no more certainty than any of these had.
    floors = np.maximum(floors, outputs.min(axis=(1, 2)))
    logs = np.log(outputs + floors[:, None, None]) - np.log(prior)[:, None]
    slopes, offsets = fit_logits(logs, y, prior, has_offsets=bool(np.ptp(prior)))
    return Calibration(slopes, floors, offsets + np.outer(1 - slopes, np.log(prior)), weights)


def fit_logits(
    logs: np.ndarray, y: np.ndarray, prior: np.ndarray, has_offsets: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Fit (D,) slopes and (D, K) offsets for softmax(slope × logs + log prior + offsets).

    By Newton's method on the log loss, at all dimensions at once. The labels are softened by one
    row's worth, as Platt's are, so that classes which the rows separate still get a finite slope.
    """
    D, K, m = logs.shape
    logs = logs - logs.mean(axis=1, keepdims=True)
    # Offsets are penalised, so they are measured at the average row, where they should be small.
    average = logs.mean(axis=2) * has_offsets
    logs -= average[:, :, None]
    spread = np.maximum(np.sqrt(np.mean(logs**2, axis=(1, 2))), 1e-6)
    logs = (logs / spread[:, None, None]).astype(np.float32)
    softened = ((y == np.arange(K)[:, None]) * (m + 1) + prior[:, None]) / (m + 2)
    wanted = np.c_[logs.reshape(D, -1) @ softened.ravel(), np.tile(softened.sum(axis=1), (D, 1))]
    free = np.s_[: 1 + K * has_offsets]
    best, lowest = np.zeros((D, 1 + K)), np.full(D, np.inf)
    step = np.eye(1, 1 + K) * np.full((D, 1), _LEAST_SLOPE)
    for _ in range(_STEPS):
        tried = best + step
        tried[:, 0] = np.maximum(tried[:, 0], _LEAST_SLOPE)
        loss, gradient, curvature = _log_loss(logs, tried, prior, wanted, has_offsets)
        newton = np.zeros_like(step)
        newton[:, free] = -np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        is_better = loss < lowest
        best[is_better], lowest[is_better] = tried[is_better], loss[is_better]
        step = np.where(is_better[:, None], newton, step / 3)
    slopes = best[:, 0] / spread
    return slopes, best[:, 1:] - slopes[:, None] * average


def _log_loss(
    logs: np.ndarray, at: np.ndarray, prior: np.ndarray, wanted: np.ndarray, has_offsets: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the loss (D,), gradient and curvature at the slope and offsets `at` (D, 1 + K)."""
    offsets = at[:, 1:]
    p = logs * at[:, :1, None].astype(np.float32)
    p += (offsets + np.log(prior))[:, :, None].astype(np.float32)
    top = p.max(axis=1, keepdims=True)
    np.exp(np.maximum(p - top, -40, out=p), out=p)
    total = p.sum(axis=1, keepdims=True)
    p /= total
    loss = (np.log(total) + top).sum(axis=(1, 2), dtype=np.float64) - (at * wanted).sum(axis=1)
    loss += _OFFSET_PENALTY / 2 * (offsets**2).sum(axis=1)
    mean = np.einsum("dkm,dkm->dm", p, logs)
    apart = logs - mean[:, None]
    gradient = (mean.sum(axis=1) - wanted[:, 0])[:, None]
    curvature = np.einsum("dkm,dkm,dkm->d", p, apart, apart)[:, None, None] + 1e-6
    if not has_offsets:
        return loss, gradient, curvature
    shares, mixed = p.sum(axis=2), np.einsum("dkm,dkm->dk", p, apart)
    among = np.eye(p.shape[1]) * (shares + _OFFSET_PENALTY)[:, None] - p @ p.mT
    gradient = np.c_[gradient, shares - wanted[:, 1:] + _OFFSET_PENALTY * offsets]
    return loss, gradient, np.block([[curvature, mixed[:, None]], [mixed[:, :, None], among]])
