"""One split, preprocessed and decomposed once for all methods, and what a scorer does with it."""

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.steps import Metadata, Preprocessor
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.sampling import derive, sample_rows
from rpcore.engine.sparse import Matrix
from rpcore.engine.training import Rows, Training
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.results import HeldOut
from rpcore.evaluation.settings import GRID, Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention

T = TypeVar("T")

_PAIRS = 2000
"""Over all folds, the pairs of rows whose distances are followed through the projections."""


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


@dataclass(frozen=True, eq=False)
class Fold(Generic[T]):
    split: Split
    training: Training
    test: Rows
    shown: np.ndarray
    """The training rows that are projected beside the held-out ones, for scores and maps."""
    sources: np.ndarray
    """The input column behind each preprocessed one."""
    truth: T
    """What the scorer compares the held-out rows' answers with."""
    seconds: float
    plans: dict[str, Plan] = field(default_factory=dict)
    """Those that `Scorer.plan` has made."""


@dataclass(frozen=True, eq=False)
class FoldFacts:
    """What a sweep learns from a fold apart from any method."""

    held: HeldOut
    shown: np.ndarray
    """The table's rows behind `Fold.shown`."""
    notes: tuple[str, ...]
    sampled: np.ndarray | None = None
    """The held-out rows whose probabilities are kept."""
    smoothers: np.ndarray | None = None
    association: np.ndarray | None = None
    """(p,) of each input column with the target."""


@dataclass(frozen=True, eq=False)
class FoldResult:
    """The fields of `MethodResult` for one fold. `alone` and `growth` are totals, not scores."""

    dims: np.ndarray
    reads: np.ndarray
    limit: int
    scores: dict[str, np.ndarray]
    alone: np.ndarray
    growth_members: np.ndarray
    growth_dims: np.ndarray
    growth: np.ndarray
    predicted: np.ndarray
    ratios: np.ndarray
    scatter: np.ndarray | None
    """(rows, 2) of the held-out rows, followed by the shown training rows."""
    seconds: float
    probabilities: np.ndarray | None = None
    pit: np.ndarray | None = None
    columns: np.ndarray | None = None
    """The input columns that a method chose, in order, if it chooses any."""


class Preparation:
    """How a table's rows become those that projections learn from, in a sweep and in a model.

    `guarded` are the columns that have a wild cell.
    """

    def __init__(self, dataset: Dataset, settings: Settings, guarded: Collection[int] = ()) -> None:
        self.kind, self.settings, self.guarded = dataset.kind, settings, guarded
        self.covariate_width = dataset.schema.covariate_width

    def recipe(self, method: str) -> Recipe:
        """Return the recipe of a method, as a model fits it."""
        recipe = METHODS[method].recipe(self.settings, self.kind)
        return recipe.beside_covariates(self.covariate_width)

    def train_on(self, dataset: Dataset, rows: np.ndarray | slice) -> tuple[Preprocessor, Training]:
        """Learn the preprocessing from these rows, and return it with the rows that it gives."""
        preprocessor = self.preprocessor(dataset, rows)
        checkpoint()
        return preprocessor, self.training(dataset, rows, self.rows(preprocessor, dataset, rows))

    def preprocessor(self, dataset: Dataset, rows: np.ndarray | slice) -> Preprocessor:
        bins, metadata = self.kind.bins(dataset.y[rows]), _metadata(dataset, rows)
        steps = self.settings.preprocessing
        return steps.fit(dataset.X[rows], dataset.schema, self.guarded, bins, metadata)

    def rows(
        self, preprocessor: Preprocessor, dataset: Dataset, rows: np.ndarray | slice
    ) -> Matrix:
        """Return these rows as projections learn from them, and as they are scored."""
        return preprocessor.transform(dataset.X[rows], _metadata(dataset, rows))

    def training(self, dataset: Dataset, rows: np.ndarray | slice, X: Matrix) -> Training:
        groups, covariates = _metadata(dataset, rows).groups, _covariates(dataset, rows)
        y, seed = dataset.y[rows], self.settings.seed
        return Training(X, y, self.kind, groups, seed, self.centres, covariates)

    @property
    def centres(self) -> bool:
        """Whether projections are learned about the training rows' mean."""
        return True


class Scorer(Preparation, Generic[T]):
    """Says how good a reduction is on held-out rows. A sweep asks it for all that depends on that.

    Workers are sent the scorer with each task, so it holds no rows.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        metric: str,
        splits: Sequence[Split],
        guarded: Collection[int] = (),
    ) -> None:
        """Raise `InputError` if the settings do not suit the table."""
        super().__init__(dataset, settings, guarded)
        self.metric, self.pairs = metric, -(-_PAIRS // len(splits))

    def prepare(self, dataset: Dataset, split: Split) -> Fold[T]:
        started, preprocessor = time.perf_counter(), self.preprocessor(dataset, split.train)
        checkpoint()
        rows, held = (self.rows(preprocessor, dataset, some) for some in (split.train, split.test))
        training = self.training(dataset, split.train, rows)
        test, n = Rows(held, training.mean, _covariates(dataset, split.test)), len(split.train)
        shown = sample_rows(n, shown_rows(n), self.seed(split, "scored rows"))
        truth = self.truth(dataset, split, rows, held, test, shown)
        del rows, held  # each may be as large as the table
        for method in self.settings.methods:  # computed now, not by several workers at once
            checkpoint()
            self.warm_up(self.recipe(method), training.for_sources())
        seconds = time.perf_counter() - started
        return Fold(split, training, test, shown, preprocessor.sources, truth, seconds)

    def plan(self, fold: Fold[T], method: str) -> Plan:
        if method not in fold.plans:
            fold.plans[method] = self._plan(fold.training, method)
        return fold.plans[method]

    def seed(self, split: Split, purpose: str) -> int:
        return derive(self.settings.seed, purpose, split.repeat, split.fold)

    def queries(self, splits: Sequence[Split]) -> list[Split]:
        """Return the splits, each with those of its held-out rows that are scored."""
        return list(splits)

    def on_queries(self, splits: Sequence[Split]) -> str:
        """Return a clause on what `queries` left out, or nothing."""
        return ""

    def warm_up(self, recipe: Recipe, training: Training) -> None:
        """Compute what all members of a method will share."""
        recipe.source.limit(training)

    def scored_recipe(self, method: str, training: Training) -> Recipe:
        """Return the recipe as the comparison runs it, which may be quicker than a model's."""
        return self.recipe(method)

    def dims(self, method: str, n_features: int) -> tuple[int, ...]:
        """Return the dimensions asked of a method, before the training rank cuts them short."""
        raise NotImplementedError

    def truth(
        self,
        dataset: Dataset,
        split: Split,
        rows: Matrix,
        held: Matrix,
        test: Rows,
        shown: np.ndarray,
    ) -> T:
        """Work out the right answers. `rows` and `held` are not centred, and `test` is."""
        raise NotImplementedError

    def facts(self, fold: Fold[T], index: int) -> FoldFacts:
        raise NotImplementedError

    def blocks(self, method: str) -> list[range]:
        """Return the sets of members that are fitted as tasks of their own."""
        return []

    def submit(
        self, executor: Executor, fold: Any, method: str, count: Callable[[Future, int], None]
    ) -> Future:
        """Start the work that ends in a `FoldResult`, and `count` each block with its members."""
        raise NotImplementedError

    def folds_at_once(self, dataset: Dataset, splits: Sequence[Split], workers: int) -> int:
        """Return as many as keep the workers busy and fit in memory, or refuse the run."""
        raise NotImplementedError

    def refitted_test(
        self, table: Dataset, splits: Sequence[Split], facts: dict[int, FoldFacts]
    ) -> PermutationTest | None:
        """Return the exact test against guessing, once the finished folds allow it."""
        return None

    def _plan(self, training: Training, name: str) -> Plan:
        method, recipe = METHODS[name], self.scored_recipe(name, training)
        limit, wanted = recipe.source.limit(training), self.dims(name, training.n_features)
        asked = [d for d in wanted if method.columns(d, limit, self.settings) <= limit]
        require(
            asked,
            Message(
                "These rows give it at most {} dimensions, and none that low was asked for. "
                "Lower {}.",
                limit,
                mention("dims"),
            ),
        )
        fitted = [method.columns(d, limit, self.settings) for d in asked]
        dims, places = np.unique(fitted, return_inverse=True)
        growth = [d for d in fitted if len(wanted) <= len(GRID) or d in (*GRID, wanted[0])]
        return Plan(
            recipe, limit, asked, dims.tolist(), places, growth if recipe.members > 1 else []
        )


def shown_rows(n: int) -> int:
    """Return how many of n training rows give the training scores."""
    return n if n <= 1000 else min(max(500, n // 10), 2000)


def held_out(fold: Fold[Any], identical_pairs: int, prior: np.ndarray | None = None) -> HeldOut:
    split = fold.split
    return HeldOut(
        split.repeat, split.fold, split.test, len(split.train), identical_pairs, fold.seconds, prior
    )


def on_leading_axes(methods: Sequence[str], training: Training) -> tuple[str, ...]:
    """Return a note if these methods had only the leading axes of a sparse table to work in."""
    if not (methods and training.is_sparse and training.axes.truncated):
        return ()
    return (
        f"The table stayed sparse, so {', '.join(METHODS[name].title for name in methods)} worked "
        f"within its leading {training.axes.rank:,} principal directions.",
    )


def _metadata(dataset: Dataset, rows: np.ndarray | slice) -> Metadata:
    return Metadata(None if dataset.groups is None else dataset.groups[rows])


def _covariates(dataset: Dataset, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if dataset.design.covariates is None else dataset.design.covariates[rows]
