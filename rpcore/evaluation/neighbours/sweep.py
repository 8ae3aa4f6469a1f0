"""Every reduction at every dimension on the same folds, scored by the neighbours that it keeps."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.axes import LEADING_AXES
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.engine.sparse import is_sparse
from rpcore.errors import require
from rpcore.evaluation import refusals
from rpcore.evaluation.fold_queue import SHARED, FoldQueue, require_outcome
from rpcore.evaluation.gathering import across_folds, mapped_splits
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, headline_metric
from rpcore.evaluation.neighbours import tasks
from rpcore.evaluation.neighbours.planning import dimensions_for, width_of, with_sampled_queries
from rpcore.evaluation.results import HeldOut, MethodResult, SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.shared_work import about, filled, joined
from rpcore.evaluation.splits import deals_single_rows, describe_splits, is_ordered, make_splits
from rpcore.messages import Message, mention

_PAIRS = 2000
_CELLS_AT_ONCE = 2**24
"""Folds overlap while their tables together have no more cells."""


class NeighbourSweep:
    """Checks the settings against the data when made, and does the work in `run`."""

    def __init__(self, dataset: Dataset, settings: Settings, test: Dataset | None = None) -> None:
        refusals.check_methods(dataset, settings)
        self.dataset, self.settings, self.test = dataset, settings, test
        self.metric = headline_metric(settings.metric, dataset.kind, dataset.y)
        require(
            self.metric == "recall",
            Message(
                "Without a target the verdict goes by recall. Leave out {}.", mention("metric")
            ),
        )
        whole = make_splits(dataset, settings, test)
        refusals.check_dimensions(dataset, settings, whole)
        searched = min(len(split.train) for split in whole)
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
        self.splits = with_sampled_queries(dataset, whole, settings)
        self.dims = dimensions_for(dataset, settings, whole)
        self._held = sum(len(split.test) for split in whole)

    def run(self, executor: Executor, watch: Watch) -> SweepResult:
        """If cancelled, the folds that finished; `Cancelled` if none did."""
        self._started, self._table = time.perf_counter(), joined(self.dataset, self.test)
        X, count = self._table.X, len(self.splits)
        data = executor.submit(filled, replace(self._table, X=np.empty(0)), executor.share(X))
        at_once = int(np.clip(_CELLS_AT_ONCE // np.prod(X.shape), 1, executor.workers + 1))
        self._queue = FoldQueue(executor, count, dict.fromkeys(self.settings.methods, 0))
        self._queue.run(partial(self._submit, executor, data), at_once, watch, self._result)
        return self._result()

    def _submit(self, executor: Executor, data: Any, index: int) -> None:
        follow = self._queue.follow
        pairs = -(-_PAIRS // len(self.splits))
        fold = executor.submit(tasks.prepare, data, self.splits[index], self.settings, pairs)
        follow(executor.submit(tasks.held_out, fold), index, SHARED)
        for name in self.settings.methods:
            if name not in self._queue.failures:
                follow(executor.submit(tasks.score, fold, name, self.dims), index, name)

    def _result(self) -> SweepResult:
        if not (finished := self._queue.finished()):
            raise Cancelled
        dataset, settings, test = self.dataset, self.settings, self.test
        splits = tuple(self._queue.of(SHARED, finished))
        independent = deals_single_rows(dataset, settings, test)
        return SweepResult(
            about=about(dataset, test),
            settings=settings,
            metric=self.metric,
            validation=describe_splits(dataset, settings, test) + self._on_sampling(),
            independent_rows=independent,
            y=self._table.y,
            splits=splits,
            planned_splits=len(self.splits),
            by_method=self._outcomes(finished, splits),
            failures=dict(self._queue.failures),
            scatter_rows=np.concatenate([split.rows for split in splits[: mapped_splits(splits)]]),
            groups=None if independent else self._table.groups,
            ordered=test is None and is_ordered(dataset, settings),
            notes=tuple(self._notes()),
            seconds=time.perf_counter() - self._started,
        )

    def _outcomes(
        self, finished: list[int], splits: tuple[HeldOut, ...]
    ) -> dict[str, MethodResult]:
        trained = (self.splits[index].train for index in finished)
        anchors = [rows[tasks.anchors(len(rows))] for rows in trained]
        scoring = METRICS[self.metric], self._table.y, self.dataset.kind
        by_method = {
            name: across_folds(self._queue.of(name, finished), splits, anchors, *scoring)
            for name in self.settings.methods
            if name not in self._queue.failures
        }
        require_outcome(by_method, self._queue.failures)
        return by_method

    def _on_sampling(self) -> str:
        queries = sum(len(split.test) for split in self.splits)
        if queries == self._held:
            return ""
        return f", with a sample of {queries:,} of the {self._held:,} held-out rows as queries"

    def _notes(self) -> list[str]:
        notes, shape = [], self.dataset.X.shape
        if self.settings.dims is None and self.dims[-1] < width_of(self.dataset):
            notes.append(f"On a table this wide, the dimensions stop at {self.dims[-1]:,}.")
        learned = [METHODS[name].title for name in ("pca", "rtdr") if name in self.settings.methods]
        if learned and is_sparse(self.dataset.X) and min(shape) > LEADING_AXES:
            notes.append(
                f"The table stayed sparse, so {' and '.join(learned)} worked within its leading "
                f"{LEADING_AXES} principal directions."
            )
        return notes
