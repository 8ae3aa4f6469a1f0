"""Every method at every dimension on the same folds: hands out the tasks, gathers the outcomes."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.ensembles.recipe import blocks
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch, one_blas_thread
from rpcore.engine.sampling import derive
from rpcore.evaluation import refusals, tasks
from rpcore.evaluation.fold import Design, prepare
from rpcore.evaluation.fold_queue import SHARED, FoldQueue, require_outcome
from rpcore.evaluation.gathering import FoldResult, across_folds, mapped_splits
from rpcore.evaluation.memory import folds_at_once
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, headline_metric
from rpcore.evaluation.permutations import PermutationTest, refitted_test, shuffles_affordable
from rpcore.evaluation.results import MethodResult, SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.shared_work import FoldFacts, about, facts_of, filled, joined, ranking_of
from rpcore.evaluation.splits import deals_single_rows, describe_splits, is_ordered, make_splits

_PAIRS = 2000
_RANKING_FOLDS = 5
_KEPT_PROBABILITIES, _KEPT_ROWS = 10_000, 1000
"""At each dimension. More would only make a saved run large."""


class Sweep:
    """Checks the settings against the data when made, and does the work in `run`.

    `calibrates` is off where the papers' rules hold. With `guards`, wild cells are read as blank.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        test: Dataset | None = None,
        *,
        calibrates: bool = True,
        guards: bool = False,
    ) -> None:
        refusals.check_methods(dataset, settings)
        refusals.check_learners(dataset, settings)
        self.dataset, self.settings, self.test = dataset, settings, test
        self.metric = headline_metric(settings.metric, dataset.kind, dataset.y)
        self.splits = make_splits(dataset, settings, test)
        self._y = dataset.y if test is None else np.concatenate([dataset.y, test.y])
        refusals.check_dimensions(dataset, settings, self.splits)
        refusals.check_metric(self.metric, self._y, self.splits)
        pairs = -(-_PAIRS // len(self.splits))
        self._design = Design(settings, self.metric, pairs, self._sampled(), calibrates, guards)
        self._ordered = test is None and is_ordered(dataset, settings)
        self._recipes = {n: METHODS[n].recipe(settings, dataset.kind) for n in settings.methods}
        self._smoothed = self._splits_to_smooth()
        self._refitted: PermutationTest | None = None

    def folds_at_once(self, workers: int) -> int:
        return folds_at_once(self.dataset, self.settings, self.splits, workers)

    def run(self, executor: Executor, watch: Watch) -> SweepResult:
        """If cancelled, the folds that finished; `Cancelled` if nothing did."""
        self._started = time.perf_counter()
        at_once, table = self.folds_at_once(executor.workers), joined(self.dataset, self.test)
        self._groups = table.groups
        data = executor.submit(filled, replace(table, X=np.empty(0)), executor.share(table.X))
        members = {name: recipe.members for name, recipe in self._recipes.items()}
        self._queue = FoldQueue(executor, len(self.splits), members)
        self._queue.run(partial(self._submit, executor, data), at_once, watch, self._result)
        return self._result()

    def _sampled(self) -> float:
        if METRICS[self.metric].reads_probabilities:
            return 1.0
        kept = max(_KEPT_ROWS, _KEPT_PROBABILITIES // self.dataset.kind.outputs)
        return min(1.0, kept / sum(len(split.test) for split in self.splits))

    def _splits_to_smooth(self) -> list[int]:
        """The splits on which the target is shuffled and refitted.

        One split needs no refit for an exact test, and rows in time order may not be shuffled.
        """
        n = len(self._y)
        if len(self.splits) == 1 or self._ordered or not self._design.calibrates:
            return []
        rows = np.cumsum([len(split.test) for split in self.splits])
        return (
            np.flatnonzero(rows <= n).tolist() if shuffles_affordable(n, self.dataset.kind) else []
        )

    def _submit(self, executor: Executor, data: Any, index: int) -> None:
        follow = self._queue.follow
        fold = executor.submit(prepare, data, self.splits[index], self._design)
        wanted = index in self._smoothed, index < _RANKING_FOLDS
        follow(executor.submit(facts_of, fold, self.dataset.X.shape[1], *wanted), index, SHARED)
        # Long serial steps start first, so that other methods fill the workers beside them.
        for name, recipe in sorted(
            self._recipes.items(), key=lambda at: not (at[1].combiner.learns or at[1].reads_target)
        ):
            if name in self._queue.failures:
                continue
            tally = None
            for members in blocks(recipe.members):
                block = executor.submit(tasks.run_block, fold, name, members.start, members.stop)
                follow(block, index, name, len(members))
                tally = executor.submit(tasks.merge, fold, name, tally, block)
            follow(executor.submit(tasks.finish, fold, name, tally), index, name)

    def _result(self) -> SweepResult:
        finished = self._queue.finished()
        if not finished and SHARED in self._queue.done[0] and len(self._queue.done[0]) > 1:
            finished = [0]
        if not finished:
            raise Cancelled
        facts: list[FoldFacts] = self._queue.of(SHARED, finished)
        splits = tuple(own.held for own in facts)
        by_method, failures = self._outcomes(finished, facts)
        starts = np.cumsum([0, *(len(split.rows) for split in splits)])
        sampled = np.concatenate(
            [start + own.sampled for start, own in zip(starts, facts, strict=False)]
        )
        independent = deals_single_rows(self.dataset, self.settings, self.test)
        return SweepResult(
            about=about(self.dataset, self.test),
            settings=self.settings,
            metric=self.metric,
            validation=describe_splits(self.dataset, self.settings, self.test),
            independent_rows=independent,
            y=self._y,
            splits=splits,
            planned_splits=len(self.splits),
            by_method=by_method,
            failures=failures,
            scatter_rows=np.concatenate([split.rows for split in splits[: mapped_splits(splits)]]),
            groups=None if independent else self._groups,
            ordered=self._ordered,
            sampled=sampled if self.dataset.kind.has_probabilities else None,
            refitted=self._refitted_test(finished),
            ranking=ranking_of(facts, self.dataset.schema.features),
            chosen_columns={
                name: [
                    [
                        self.dataset.schema.features[at]
                        for at in self._queue.done[index][name].columns
                    ]
                    for index in finished
                ]
                for name in by_method
                if METHODS[name].keeps_columns
            },
            notes=facts[0].notes,
            seconds=time.perf_counter() - self._started,
        )

    def _outcomes(
        self, finished: list[int], facts: list[FoldFacts]
    ) -> tuple[dict[str, MethodResult], dict[str, str]]:
        by_method, failures = {}, dict(self._queue.failures)
        splits, shown = [own.held for own in facts], [own.shown for own in facts]
        for name in self.settings.methods:
            if name not in self._queue.done[finished[0]]:
                failures.setdefault(name, "The run was cancelled before it finished a fold.")
            if name not in failures:
                folds: list[FoldResult] = self._queue.of(name, finished)
                scoring = METRICS[self.metric], self._y, self.dataset.kind
                by_method[name] = across_folds(folds, splits, shown, *scoring)
        require_outcome(by_method, failures)
        return by_method, failures

    def _refitted_test(self, finished: list[int]) -> PermutationTest | None:
        wanted = self._smoothed
        if self._refitted is None and wanted and set(wanted) <= set(finished):
            with one_blas_thread():
                self._refitted = refitted_test(
                    [self.splits[index] for index in wanted],
                    [self._queue.done[index][SHARED].smoothers for index in wanted],
                    self._y,
                    self.dataset.kind,
                    self._groups,
                    derive(self.settings.seed, "shuffles"),
                )
        return self._refitted
