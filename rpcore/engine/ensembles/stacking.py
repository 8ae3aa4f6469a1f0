"""Stacking: a second-level learner reads the members' outputs, as a rule standardised."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from rpcore.engine.ensembles.combining import TILE_DIMS, Combiner, Outputs, Rule, gather
from rpcore.engine.learners.base import Fitted, Learner
from rpcore.engine.learners.linear import Ridge
from rpcore.engine.learners.mlp import MLP
from rpcore.engine.learners.registry import PAPER_MLP, SECOND_LEVELS, learner_for
from rpcore.engine.sampling import derive
from rpcore.engine.targets import TargetKind
from rpcore.engine.training import Centred, Training
from rpcore.errors import require_intact, require_sound

RIDGE_ROWS = 10_000
"""More rows than this no longer improve a ridge second level."""
_ROWS_PER_INPUT = 25
_MLP_FROM_ROWS = 1000
_MLP_EPOCHS = 20
"""Twice the paper's, which leave a network on hundreds of inputs far from converged."""
_CHUNK_CELLS = 2**23
_FEW_GROUPED = 0.25
"""Up to this share of rows with a twin, the others rule the leave-one-out error, which is quick."""
_LEAST_SPREAD = 1e-3
"""Standardising an output that hardly varies would blow up a new row's."""

MemberOutputs = tuple[Outputs, ...]


@dataclass(frozen=True, eq=False)
class SecondLevel:
    dimension: int
    centre: np.ndarray
    factor: np.ndarray
    fitted: Fitted

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Turn (m, subensembles × K) inputs into (K, m) outputs."""
        return self.fitted.predict((inputs - self.centre) * self.factor, [len(self.centre)])[0]


@dataclass(frozen=True, eq=False)
class Stack(Rule):
    subensembles: int
    levels: tuple[SecondLevel, ...]

    keeps_members = True

    @staticmethod
    def pool(outputs: Outputs, dims: Sequence[int]) -> MemberOutputs:
        return (outputs,)

    def apply(self, pool: MemberOutputs, dims: Sequence[int]) -> np.ndarray:
        levels = {level.dimension: level for level in self.levels}
        chunks = _inputs(pool, dims, self.subensembles)
        return np.stack(
            [levels[d].predict(x.T) for chunk in chunks for d, x in zip(*chunk, strict=True)]
        )

    def member_weights(
        self, outputs: Iterable[np.ndarray], members: int, weights: np.ndarray
    ) -> list[np.ndarray]:
        (level,), rows = self.levels, len(weights)
        inputs = np.zeros((rows, self.subensembles, weights.shape[1]), level.centre.dtype)
        for index, values in enumerate(outputs):
            inputs[:, index % self.subensembles] += values
        standardised = (inputs.reshape(rows, -1) - level.centre) * level.factor
        along = (level.fitted.gradient(standardised, weights) * level.factor).reshape(inputs.shape)
        return [along[:, index % self.subensembles] for index in range(members)]

    def check(self, dimension: int, members: int, outputs: int) -> None:
        require_intact([level.dimension for level in self.levels] == [dimension])
        require_intact(1 <= self.subensembles <= members)
        require_sound(self.levels[0].centre, (self.subensembles * outputs,))
        require_sound(self.levels[0].factor, (self.subensembles * outputs,))
        self.levels[0].fitted.check(self.subensembles * outputs, outputs)


@dataclass(frozen=True, eq=False)
class _Stacks(Rule):
    """Joins the stacks of dimensions that differ in their number of subensembles."""

    stacks: list[Stack]

    def apply(self, pool: MemberOutputs, dims: Sequence[int]) -> np.ndarray:
        dims_of = ((s, [v.dimension for v in s.levels if v.dimension in dims]) for s in self.stacks)
        return np.concatenate([stack.apply(pool, served) for stack, served in dims_of if served])


@dataclass(frozen=True, eq=False)
class Stacking(Combiner):
    members: Learner
    final: object = "auto"
    """A name in `SECOND_LEVELS`, a scikit-learn estimator, or "auto"."""
    cv: str | int | np.ndarray | None = "auto"
    """A number of inner folds, each row's fold, None, or "auto": only if the learner memorises."""

    rule = Stack

    def second_level(self, kind: TargetKind, rows: int) -> Learner:
        if not (isinstance(self.final, str) and self.final == "auto"):
            return learner_for(self.final, SECOND_LEVELS)
        has_rows = kind.has_probabilities and rows >= _MLP_FROM_ROWS
        return MLP(epochs=_MLP_EPOCHS) if isinstance(self.members, MLP) and has_rows else Ridge()

    def level_one_rows(self, training: Training) -> np.ndarray:
        n = len(training.y)
        if not isinstance(self.second_level(training.kind, n), Ridge):
            return np.arange(n)
        return training.shared(_shuffled_rows)

    def folds(self, training: Training, learner: Learner) -> np.ndarray | None:
        if isinstance(self.cv, str):
            return training.folds if learner.memorises else None
        return training.deal(self.cv) if isinstance(self.cv, int) else self.cv

    def fit(self, pool: MemberOutputs, training: Training, dims: Sequence[int]) -> Rule:
        learner = self.second_level(training.kind, len(training.y))
        rows = self.level_one_rows(training)

        def size_at(d: int) -> tuple[int, int]:
            if not isinstance(learner, Ridge):
                return len(pool), len(rows)
            return ridge_size(len(pool), training.Y.shape[1], len(rows), d)

        stacks = []
        for (subensembles, n), alike in groupby(dims, size_at):
            chunks = _inputs(pool, list(alike), subensembles, n)
            levels = (_fit_levels(learner, training, rows[:n], *chunk) for chunk in chunks)
            stacks.append(Stack(subensembles, tuple(chain.from_iterable(levels))))
        return stacks[0] if len(stacks) == 1 else _Stacks(stacks)


def ridge_size(members: int, outputs: int, rows: int, dimension: int) -> tuple[int, int]:
    """Return how many subensembles and how many rows a ridge second level reads.

    Ridge costs the cube of its inputs, or of its rows if they are fewer. Telling members apart
    pays at low dimensions, where they differ most, so the inputs shrink as the dimension grows.
    """
    step = math.ceil(dimension / TILE_DIMS)
    inputs = max(60, min(400, 500 // step))
    subensembles = (
        members if step == 1 and rows <= inputs else min(members, max(5, inputs // outputs))
    )
    return subensembles, min(rows, _ROWS_PER_INPUT * max(inputs, subensembles * outputs))


def _shuffled_rows(training: Training) -> np.ndarray:
    """Draw the stack's rows in a random order, so that the first of them are a sample too."""
    rng = np.random.default_rng(derive(training.seed, "stacking rows"))
    return rng.permutation(len(training.y))[:RIDGE_ROWS]


def _fit_levels(
    learner: Learner, training: Training, rows: np.ndarray, dims: Sequence[int], inputs: np.ndarray
) -> list[SecondLevel]:
    """Fit a second level for each of `dims`, overwriting the `inputs` of these rows."""
    if learner == PAPER_MLP:
        centres, factors = np.zeros_like(inputs[:, :, 0]), np.ones_like(inputs[:, :, 0])
    else:
        centres, factors = _standardise(inputs)
    y, folds = training.y[rows], training.folds[rows] if _has_many_grouped(training) else None
    level_one = [
        Centred(table.T, y, training.kind, units=training.units, grouped_folds=folds)
        for table in inputs
    ]
    seeds = [derive(training.seed, "second level")] * len(dims)
    fitted = learner.fit_each(level_one, [inputs.shape[1]], seeds)
    return [SecondLevel(*fields) for fields in zip(dims, centres, factors, fitted, strict=True)]


def _has_many_grouped(training: Training) -> bool:
    """Tell whether so many rows share a group that a second level must be tuned on inner folds."""
    if training.groups is None:
        return False
    sizes = np.unique(training.groups, return_counts=True)[1]
    return bool(sizes[sizes > 1].sum() > _FEW_GROUPED * len(training.y))


def _standardise(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardise the last axis in place, and return each input's centre and factor."""
    centres = inputs.mean(axis=2)
    inputs -= centres[:, :, None]
    factors = 1 / np.maximum(np.sqrt(np.vecdot(inputs, inputs) / inputs.shape[2]), _LEAST_SPREAD)
    inputs *= factors[:, :, None]
    return centres, factors


def _inputs(
    pool: MemberOutputs, dims: Sequence[int], subensembles: int, rows: int | None = None
) -> Iterator[tuple[Sequence[int], np.ndarray]]:
    """Yield c dimensions at a time, with the first rows' inputs (c, subensembles × K, m).

    Each chunk is overwritten by the next.
    """
    first = pool[0](dims[:1])[0, :, :rows]
    step = min(len(dims), max(1, _CHUNK_CELLS // (subensembles * first.size)))
    sums = np.empty((step, subensembles, *first.shape), first.dtype)
    for start in range(0, len(dims), step):
        chunk = dims[start : start + step]
        for member, outputs in enumerate(pool):
            gather(
                sums[: len(chunk), member % subensembles],
                outputs,
                chunk,
                add=member >= subensembles,
            )
        yield chunk, sums[: len(chunk)].reshape(len(chunk), -1, sums.shape[-1])
