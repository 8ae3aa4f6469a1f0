"""Scores a reduction without a target: how many of each held-out row's nearest rows it keeps.

The held-out rows are queries, which look for their neighbours among the training rows. Cosine
distance depends on the origin, so its rows are never centred. They are brought to unit length to
learn from, but a model needs no such step: its map is linear, and its reduced rows are compared by
cosine again.
"""

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.limits import MAX_CELLS
from rpcore.data.steps import Preprocessor, Scale, by_row
from rpcore.engine.axes import LEADING_AXES
from rpcore.engine.ensembles.ensemble import draw_reduction
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.execution.local import Executor
from rpcore.engine.sampling import sample_rows
from rpcore.engine.sparse import Matrix, row_squares
from rpcore.engine.training import Rows, Training
from rpcore.errors import require
from rpcore.evaluation.fold import (
    Fold,
    FoldFacts,
    FoldResult,
    Preparation,
    Scorer,
    held_out,
    on_leading_axes,
)
from rpcore.evaluation.methods import unrotated
from rpcore.evaluation.neighbour_search import Truth, find_truth, nearest
from rpcore.evaluation.settings import GRID, MAX_DIMENSION, Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention

_BEYOND = tuple(step * 2**octave for octave in range(4, 11) for step in (4, 5, 6, 7))
"""64, 80, 96, 112, 128, 160, …: the widths that embeddings come in, and some between."""
_USUAL_WIDTH, _LACKING = 256, 8
"""Embeddings often lack a direction or two, so that PCA cannot reach their width, only near it."""
_ROOMY_CELLS = 2**25
_FULL_ROWS, _FULL_WIDTH = 20_000, 384
"""Up to the work of cross-validating a table of this size, every held-out row is a query."""
_SAMPLED_QUERIES = 2000
"""They give a recall to within about 0.01."""
_CELLS_AT_ONCE = 2**24
"""Folds overlap while their tables together have no more cells."""


class NeighbourPreparation(Preparation):
    @property
    def is_cosine(self) -> bool:
        return self.settings.distance == "cosine"

    @property
    def centres(self) -> bool:
        return not self.is_cosine

    def recipe(self, method: str) -> Recipe:
        """Return the method's first member alone: there are no predictions to combine."""
        return replace(super().recipe(method), members=1)

    def preprocessor(self, dataset: Dataset, rows: np.ndarray | slice) -> Preprocessor:
        fitted = super().preprocessor(dataset, rows)
        if self.settings.preprocessing.scale != "none":
            return fitted
        # A column that did not vary in training still counts in angles and in new rows' distances.
        return fitted.only(lambda step: not isinstance(step, Scale))

    def rows(
        self, preprocessor: Preprocessor, dataset: Dataset, rows: np.ndarray | slice
    ) -> Matrix:
        values = super().rows(preprocessor, dataset, rows)
        return to_unit_length(values) if self.is_cosine else values


def to_unit_length(values: Matrix) -> Matrix:
    """Scale the rows in place. A row of zeros stays as it is."""
    lengths = np.sqrt(row_squares(values))
    cells = values if isinstance(values, np.ndarray) else values.data
    cells /= by_row(values, np.where(lengths > 0, lengths, 1))
    return values


class NeighbourScorer(NeighbourPreparation, Scorer[Truth]):
    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        metric: str,
        splits: Sequence[Split],
        guarded: Collection[int] = (),
    ) -> None:
        super().__init__(dataset, settings, metric, splits, guarded)
        require(
            metric == "recall",
            Message(
                "Without a target the verdict goes by recall. Leave out {}.", mention("metric")
            ),
        )
        searched = min(len(split.train) for split in splits)
        require(
            settings.neighbours < searched,
            Message(
                "A fold has {:,} rows to search, too few to pick the {:,} nearest. Lower {}, or "
                "add rows.",
                searched,
                settings.neighbours,
                mention("neighbours"),
            ),
        )
        self._dims = _dimensions(dataset, settings, searched)
        self._rows, self._width = dataset.X.shape[0], dataset.schema.width
        self._held = sum(len(split.test) for split in splits)

    def dims(self, method: str, n_features: int) -> tuple[int, ...]:
        return self._dims

    def scored_recipe(self, method: str, training: Training) -> Recipe:
        """Leave out a rotation, which changes no distance and is not nested."""
        return self.recipe(unrotated(method))

    def queries(self, splits: Sequence[Split]) -> list[Split]:
        """Keep a share of each split's held-out rows, if all of them would take long."""
        held = self._held // self.settings.repeats
        if held * self._rows * max(self._width, _FULL_WIDTH) <= _FULL_ROWS**2 * _FULL_WIDTH:
            return list(splits)

        def sampled(split: Split) -> Split:
            size = max(1, round(len(split.test) * _SAMPLED_QUERIES / held))
            some = sample_rows(len(split.test), size, self.seed(split, "queries"))
            return replace(split, test=split.test[some])

        return list(map(sampled, splits))

    def on_queries(self, splits: Sequence[Split]) -> str:
        if (queries := sum(len(split.test) for split in splits)) == self._held:
            return ""
        return f", with a sample of {queries:,} of the {self._held:,} held-out rows as queries"

    def truth(
        self,
        dataset: Dataset,
        split: Split,
        rows: Matrix,
        held: Matrix,
        test: Rows,
        shown: np.ndarray,
    ) -> Truth:
        seed = self.seed(split, "pairs")
        return find_truth(rows, held, self.settings.neighbours, self.is_cosine, self.pairs, seed)

    def facts(self, fold: Fold[Truth], index: int) -> FoldFacts:
        sources = {name: self.recipe(name).source for name in self.settings.methods}
        learned = [name for name, source in sources.items() if not source.spans_features]
        notes = on_leading_axes(learned, fold.training) if learned else ()
        if self.settings.dims is None and self._dims[-1] < self._width:
            notes += (f"On a table this wide, the dimensions stop at {self._dims[-1]:,}.",)
        return FoldFacts(held_out(fold, fold.truth.identical), fold.split.train[fold.shown], notes)

    def folds_at_once(self, dataset: Dataset, splits: Sequence[Split], workers: int) -> int:
        return int(np.clip(_CELLS_AT_ONCE // np.prod(dataset.X.shape), 1, workers + 1))

    def submit(
        self, executor: Executor, fold: Any, method: str, count: Callable[[Future, int], None]
    ) -> Future:
        return executor.submit(score, self, fold, method)


def score(scorer: NeighbourScorer, fold: Fold[Truth], method: str) -> FoldResult:
    """Score one method at every dimension that it can give."""
    started, plan, training = time.perf_counter(), scorer.plan(fold, method), fold.training
    dims = np.array(plan.dims)
    (drawn,) = draw_reduction(plan.recipe, training, plan.dims[-1]).projections
    projection = drawn.drawn(training.X.dtype)
    points, queries = projection.apply(training), projection.apply(fold.test)
    recall = _recall(scorer, fold.truth, points, queries, dims)
    gaps = queries[fold.truth.first] - points[fold.truth.second]
    running = np.cumsum(np.square(gaps, dtype=np.float64), axis=1)
    scales = np.array([projection.scale(d) for d in dims])
    ratios = (running[:, dims - 1] * scales**2).T / fold.truth.distances
    errors = np.abs(np.sqrt(ratios) - 1).mean(axis=1) if ratios.size else np.full(len(dims), np.nan)
    mapped = np.vstack([queries[:, :2], points[fold.shown, :2]])
    has_map = dims[-1] > 1 and np.abs(mapped).max() < np.sqrt(np.finfo(np.float32).max)
    return FoldResult(
        dims=dims,
        reads=dims,
        limit=plan.limit,
        scores={"recall": recall.mean(axis=1), "distance_error": errors},
        alone=np.empty((0, len(dims), 1)),
        growth_members=np.array([1]),
        growth_dims=dims[:0],
        growth=np.empty((1, 0, 1)),
        predicted=recall.astype(np.float32),
        ratios=ratios.astype(np.float32),
        scatter=mapped.astype(np.float32) if has_map else None,
        seconds=time.perf_counter() - started,
    )


def _recall(
    scorer: NeighbourScorer, truth: Truth, points: np.ndarray, queries: np.ndarray, dims: np.ndarray
) -> np.ndarray:
    """Return the (D, m) share of each query's true neighbours that is still found."""
    points, queries = truth.in_precision(points, queries)
    found = nearest(points, queries, dims, scorer.settings.neighbours, scorer.is_cosine)
    return np.hstack([truth.shares(*block) for block in found])


def _dimensions(dataset: Dataset, settings: Settings, searched: int) -> tuple[int, ...]:
    """By default, return 1 to 100 and then a grid that takes in PCA's last dimension."""
    n, width = dataset.X.shape[0], dataset.schema.width
    # A projection has a row for each feature, and the reduced table one for each row.
    longest = max(n, width) if dataset.is_sparse else width
    if settings.dims is not None:
        most = MAX_CELLS // longest
        require(
            all(d <= most or d > width for d in settings.dims),
            Message("On a table of this size, {} can go up to {:,}.", mention("dims"), most),
        )
        return settings.dims
    top = min(width, MAX_DIMENSION, max(_ROOMY_CELLS // longest, GRID[-1]))
    rank = min(searched - 1, LEADING_AXES) if dataset.is_sparse else searched - 1
    dims = {*range(1, GRID[-1] + 1), *_BEYOND, width, rank}
    if width >= _USUAL_WIDTH:
        dims.add(width - _LACKING)
    return tuple(sorted(d for d in dims if d <= top))
