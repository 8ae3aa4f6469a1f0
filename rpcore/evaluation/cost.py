"""Rough forecasts of a run's time and memory, from the table's shape alone."""

import time
from dataclasses import dataclass
from functools import cache

import numpy as np
import psutil

from rpcore.data.dataset import Dataset
from rpcore.ensembles.engine import Recipe
from rpcore.ensembles.stacking import RIDGE_ROWS, Stacking, ridge_size
from rpcore.errors import require
from rpcore.evaluation.dimensions import GRID
from rpcore.evaluation.fold import shown_rows
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split
from rpcore.evaluation.tasks import GROWTH_AT, HELD_OUTPUTS
from rpcore.learners.base import Learner
from rpcore.learners.forest import Forest
from rpcore.learners.knn import KNN
from rpcore.learners.linear import Linear
from rpcore.learners.mlp import BATCH, MLP
from rpcore.learners.qda import QDA
from rpcore.learners.quadratic import CURVED, Quadratic
from rpcore.learners.ridge import Ridge
from rpcore.projections.gaussian import Gaussian
from rpcore.projections.pls import PartialLeastSquares
from rpcore.projections.principal import AllAxes, AllFeatures
from rpcore.projections.random_transform import ExplicitTransform, RandomTransform
from rpcore.projections.rotation import Rotation
from rpcore.targets import TargetKind
from rpcore.threads import one_blas_thread

_CALL = 8e7
"""Python's overhead for one member. All work is counted in float32 matrix-product operations."""


@dataclass(frozen=True)
class Work:
    """Of one method in one fold."""

    member: float
    finish: float
    members: int
    fold_bytes: float
    worker_bytes: float
    kept_bytes: float


@dataclass(frozen=True)
class Forecast:
    shared: float
    methods: dict[str, Work]
    splits: int
    table_bytes: float

    @property
    def per_split(self) -> float:
        return self.shared + sum(w.member * w.members + w.finish for w in self.methods.values())

    def seconds(self, workers: int) -> float:
        return self.splits * self.per_split / _operations_per_second() / workers**0.9

    def folds_at_once(self, workers: int) -> int:
        """As many as keep the workers busy and fit in memory. Refuses a run that cannot fit."""
        works = self.methods.values()
        fold = self.table_bytes + max(work.fold_bytes for work in works)
        fixed = workers * max(work.worker_bytes for work in works)
        fixed += 2 * self.splits * sum(work.kept_bytes for work in works)
        free = 0.9 * psutil.virtual_memory().available
        require(
            fixed + fold <= free,
            f"This run needs about {(fixed + fold) / 2**30:,.1f} GiB of memory and "
            f"{free / 2**30:,.1f} GiB is free. Lower the dimensions (--dims), the members, the "
            "repeats or the jobs, or use fewer rows or columns.",
        )
        return int(max(1, min(workers + 1, max(2, 2**31 // fold), (free - fixed) // fold)))


def forecast(dataset: Dataset, settings: Settings, splits: list[Split]) -> Forecast:
    n, m = (float(np.mean([len(getattr(s, side)) for s in splits])) for side in ("train", "test"))
    p = dataset.X.shape[1] + sum(len(levels) - 1 for levels in dataset.schema.levels.values())
    r = min(n - 1, p)
    shared = 4 * _CALL + 4000 * n * p + 4 * n * p * r + 20 * r**3
    methods = {name: _work(name, settings, n, m, p, dataset.kind) for name in settings.methods}
    return Forecast(shared, methods, len(splits), 24 * n * p + 8 * m * p + 40 * r * r)


@dataclass(frozen=True)
class _Shape:
    """What one method meets in one fold."""

    n: float
    p: int
    K: int
    dims: list[int]
    scored: float
    """Held-out rows, and the training rows that are scored."""

    @property
    def d(self) -> int:
        return self.dims[-1]

    @property
    def outputs(self) -> float:
        return len(self.dims) * self.K * self.scored


def _work(name: str, settings: Settings, n: float, m: float, p: int, kind: TargetKind) -> Work:
    method, recipe = METHODS[name], METHODS[name].recipe(settings, kind)
    source, learner = recipe.source, recipe.learner
    whole = isinstance(source, Gaussian | Rotation) or not (method.reduces or learner.nested)
    limit = int(300 if isinstance(source, Rotation) and p > 1000 else p if whole else min(n - 1, p))
    asked = settings.dims_for(name, kind, p)
    dims = sorted({min(method.columns(d, limit, settings), limit) for d in asked})
    shape = _Shape(n, p, kind.outputs, dims, m + shown_rows(int(n)))

    drawing, matrix_bytes = _drawing(recipe, shape)
    fitting, per_row = _learning(learner, shape)
    member = _CALL + drawing + fitting + per_row * shape.scored
    finish, held = _CALL + 2500 * shape.outputs, 6 * shape.outputs
    if recipe.candidates > 1:
        judging = 4 * per_row * n if learner.nested else 4 * fitting
        member = recipe.candidates * (_CALL + drawing + fitting + judging)
    if isinstance(recipe.combiner, Stacking):
        stacking, level_one = _stacking(recipe.combiner, recipe.members, shape, kind)
        finish += stacking
        if learner.memorises:
            member += 3 * fitting + 0.8 * per_row * n
            held += recipe.members * (level_one + shape.scored) * len(dims) * shape.K
        else:
            finish += recipe.members * per_row * (level_one / 2 + shape.scored)
            member -= per_row * shape.scored / 2
            model = shape.K * shape.d * (shape.d if isinstance(learner, QDA) else len(dims))
            held += recipe.members * ((level_one + shape.scored) * shape.d + model)
        held += 4 * shape.outputs + 10 * min(shape.outputs, HELD_OUTPUTS) + 2**23
    kept = len(asked) * m * (3 if kind.is_categorical else 8)
    # Whether float32 will do is known only once a fold is preprocessed, so count float64.
    worker = matrix_bytes + _learner_bytes(recipe, shape)
    return Work(member, finish, recipe.members, 8 * held, worker, kept)


def _drawing(recipe: Recipe, shape: _Shape) -> tuple[float, float]:
    """The work of drawing one projection and applying it, and the bytes of its matrices."""
    source, n, p, d = recipe.source, shape.n, shape.p, shape.d
    r = min(n - 1, p)
    applying = 2 * (shape.scored + (min(n, p) if isinstance(recipe.learner, Linear) else n)) * p * d
    if isinstance(source, RandomTransform):
        width = source.width or p
        side = min(r, width)
        work = 9 * side**3 + 300 * r * r + 10_000 * side * d + 2 * (shape.scored + n) * r * d
        if isinstance(source, ExplicitTransform):
            return work + applying + (300 + 2 * r) * p * width, 16 * p * width
        return work, 40 * r * side
    if isinstance(source, Gaussian | Rotation):
        return 400 * p * d + applying + 20 * p * d * d * isinstance(source, Rotation), 12 * p * d
    if isinstance(source, PartialLeastSquares):
        applying += d * _CALL / 5
    if isinstance(source, AllAxes):
        applying += 4 * n * p * r + 100 * min(n, 3000) * r * shape.K
    return (0, 0) if isinstance(source, AllFeatures) else (applying, 8 * p * d)


def _learning(learner: Learner, shape: _Shape) -> tuple[float, float]:
    """The work of one fit at all dimensions, and that of predicting one row."""
    n, K, d, D, total = shape.n, shape.K, shape.d, len(shape.dims), sum(shape.dims)
    linear = 3 * d**3 + 5000 * d * d + 4 * D * K * d * d, D * K * (d + (550 if K > 1 else 100))
    if isinstance(learner, Linear):
        return linear
    if isinstance(learner, Quadratic):
        return 2 * linear[0] + min(D, CURVED) * (_CALL + 30_000 * n), 1.5 * linear[1] + 40_000
    if isinstance(learner, QDA):
        return K * (_CALL / 10 + 4 * d**3 + 2000 * d * d) + 4 * n * d * d, K * d * (
            4 * (d + D) + 1400
        )
    if isinstance(learner, KNN):
        return 0, n * (20 * d + 40 * D)
    if isinstance(learner, MLP):
        updated = max(learner.epochs * n, learner.updates * min(n, BATCH))
        return updated * (300 * total + D * (4000 + 400 * K)), 100 * total + D * (3000 + 400 * K)
    if isinstance(learner, Forest):
        tried = d**0.5 if K > 1 else d
        return learner.n_trees * (3 * _CALL + 1600 * n * np.log2(n) * tried), learner.n_trees * 5000
    return D * _CALL / 10 + 450 * n * np.log2(n) * (total + 3 * D), 5000 * D


def _stacking(
    stacking: Stacking, members: int, shape: _Shape, kind: TargetKind
) -> tuple[float, float]:
    """The work of all second levels, and the rows that they study."""
    learner, n, work = stacking.second_level(kind, int(shape.n)), shape.n, 0.0
    is_ridge = isinstance(learner, Ridge)
    # The grid's dimensions are fitted again as members join.
    grid = [d for d in shape.dims if d in GRID or len(shape.dims) <= len(GRID)]
    growth = [(count, d) for count in GROWTH_AT if count < members for d in grid]
    for count, d in [*growth, *((members, d) for d in shape.dims)]:
        subensembles, rows = ridge_size(count, shape.K, int(n), d) if is_ridge else (count, int(n))
        inputs = subensembles * shape.K
        if is_ridge:
            side = min(rows, inputs)
            work += rows * inputs * (600 + 3 * side) + 7000 * side**2 + 15 * side**3
        else:
            fitting, per_row = _learning(
                learner, _Shape(n, inputs, shape.K, [inputs], shape.scored)
            )
            work += fitting + per_row * shape.scored
        work += _CALL + 200 * inputs * shape.scored
    return work, min(n, RIDGE_ROWS) if is_ridge else n


def _learner_bytes(recipe: Recipe, shape: _Shape) -> float:
    """What a worker holds while it fits and scores one member."""
    n, K, d, D = shape.n, shape.K, shape.d, len(shape.dims)
    size = 32 * shape.outputs + 8 * (n + shape.scored) * d
    if isinstance(recipe.learner, Linear | Quadratic | QDA):
        size += 8 * d * (5 * d + 3 * K * (d if isinstance(recipe.learner, QDA) else D))
    else:
        size += 24 * n * d
    if isinstance(recipe.learner, Forest):
        size += recipe.learner.n_trees * n * (100 + 16 * K)
    if recipe.candidates > 1 or recipe.learner.memorises:
        size += (64 if recipe.candidates > 1 else 16) * D * K * n
    return size


@cache
def _operations_per_second() -> float:
    matrix, times = np.ones((400, 400), np.float32), []
    with one_blas_thread():
        for _ in range(5):
            started = time.perf_counter()
            matrix @ (matrix + 0)
            times.append(time.perf_counter() - started)
    return 2 * 400**3 / min(times)
