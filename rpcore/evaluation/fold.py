"""One split, preprocessed and decomposed once for all methods."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.steps import Preprocessor
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.sampling import derive, sample_rows
from rpcore.engine.training import Rows, Training
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import GRID, Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention


@dataclass(frozen=True, eq=False)
class Pairs:
    """Random pairs of held-out rows, whose distances the projections distort."""

    first: np.ndarray
    second: np.ndarray
    distances: np.ndarray
    """Squared, before projection."""
    identical: int
    """Pairs that were drawn and skipped, since their rows are the same."""


@dataclass(frozen=True)
class Design:
    """What holds for every fold of a sweep."""

    settings: Settings
    metric: str
    pairs: int
    sampled: float
    """The share of held-out rows whose probabilities are kept."""
    calibrates: bool
    guards: bool
    """Whether wild cells are read as blank."""


@dataclass(frozen=True, eq=False)
class Fold:
    split: Split
    settings: Settings
    metric: str
    training: Training
    test: Rows
    y_test: np.ndarray
    shown: np.ndarray
    """The training rows that are scored."""
    y_shown: np.ndarray
    pairs: Pairs
    sampled: np.ndarray
    """The held-out rows whose probabilities are kept."""
    sources: np.ndarray
    """The input column behind each preprocessed one."""
    calibrates: bool
    seconds: float
    plans: dict[str, "Plan"] = field(default_factory=dict)
    """Those that `plan_for` has made."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What one method fits in one fold."""

    recipe: Recipe
    limit: int
    asked: list[int]
    """The dimensions that the rows can give, as the user knows them."""
    dims: list[int]
    """The distinct dimensions fitted for them."""
    places: np.ndarray
    """Where each of `asked` is in `dims`."""
    growth_dims: list[int]
    """Where the score is also taken as members join."""


def shown_rows(n: int) -> int:
    """How many of n training rows give the training scores."""
    return n if n <= 1000 else min(max(500, n // 10), 2000)


def train_on(
    dataset: Dataset, rows: np.ndarray | slice, settings: Settings, guard: bool = False
) -> tuple[Preprocessor, Training]:
    X = dataset.X[rows]
    preprocessor = settings.preprocessing.fit(X, dataset.schema, guard)
    checkpoint()
    X = preprocessor.transform(X)
    groups = None if dataset.groups is None else dataset.groups[rows]
    return preprocessor, Training(X, dataset.y[rows], dataset.kind, groups, settings.seed)


def prepare(dataset: Dataset, split: Split, design: Design) -> Fold:
    started, settings = time.perf_counter(), design.settings
    preprocessor, training = train_on(dataset, split.train, settings, design.guards)
    test = Rows(preprocessor.transform(dataset.X[split.test]), training.mean)
    for name in settings.methods:
        checkpoint()
        recipe = METHODS[name].recipe(settings, training.kind)
        recipe.source.limit(training)  # computed now, not by several workers at once
        if recipe.learner.penalised:
            recipe.source.penalty(training)
    n, seed = len(split.train), derive(settings.seed, "scored rows", split.repeat, split.fold)
    shown = sample_rows(n, shown_rows(n), seed)
    return Fold(
        split,
        settings,
        design.metric,
        training,
        test,
        dataset.y[split.test],
        shown,
        dataset.y[split.train[shown]],
        _draw_pairs(test, design.pairs, seed),
        sample_rows(len(split.test), math.ceil(design.sampled * len(split.test)), seed),
        preprocessor.sources,
        design.calibrates and training.kind.has_probabilities,
        time.perf_counter() - started,
    )


def plan_for(fold: Fold, name: str) -> Plan:
    if name not in fold.plans:
        fold.plans[name] = _plan(fold, name)
    return fold.plans[name]


def _plan(fold: Fold, name: str) -> Plan:
    method, training = METHODS[name], fold.training
    recipe = method.recipe(fold.settings, training.kind)
    if recipe.candidates == 1:
        recipe = replace(recipe, source=recipe.source.for_comparison(training))
    recipe = recipe.for_calibration() if fold.calibrates else recipe
    limit = recipe.source.limit(training)
    wanted = fold.settings.dims_for(name, training.kind, training.n_features)
    asked = [d for d in wanted if d <= limit or method.at_budget]
    require(
        asked,
        Message(
            "These rows give it at most {} dimensions, and none that low was asked for. Lower {}.",
            limit,
            mention("dims"),
        ),
    )
    fitted = [method.columns(d, limit, fold.settings) for d in asked]
    dims, places = np.unique(fitted, return_inverse=True)
    growth = [d for d in fitted if len(wanted) <= len(GRID) or d in (*GRID, wanted[0])]
    return Plan(recipe, limit, asked, dims.tolist(), places, growth if recipe.members > 1 else [])


def _draw_pairs(rows: Rows, count: int, seed: int) -> Pairs:
    rng, m = np.random.default_rng(seed), len(rows.X)
    first = rng.integers(m, size=count if m > 1 else 0)
    second = (first + 1 + rng.integers(max(m - 1, 1), size=len(first))) % m
    distances = rows.squared_distances(first, second)
    apart = distances > 0
    return Pairs(first[apart], second[apart], distances[apart], int(np.sum(~apart)))
