"""Every method at every dimension on the same folds: hands out the tasks, gathers the results."""

import platform
import time
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from rpcore import __version__
from rpcore.data.dataset import Dataset
from rpcore.data.design import Design, Factor
from rpcore.data.preprocessing import require_paired_rows
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch, lazy
from rpcore.errors import InputError, require
from rpcore.evaluation import refusals
from rpcore.evaluation.fold import FoldFacts, FoldResult, Scorer
from rpcore.evaluation.gathering import (
    across_folds,
    chosen_names,
    mapped_splits,
    ranking_of,
    sampled_predictions,
    samples_of,
    summary_of,
)
from rpcore.evaluation.methods import COVARIATES_ALONE, METHODS
from rpcore.evaluation.metrics import METRICS, headline_metric
from rpcore.evaluation.neighbour_scorer import NeighbourScorer
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.prediction_scorer import PredictionScorer
from rpcore.evaluation.results import MethodResult, SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import deals_single_rows, describe_splits, is_ordered, make_splits
from rpcore.messages import Message, concatenated

_EACH_REPORTED = 10
"""Gathering a result takes longer with every fold, so past so many only some are reported."""


class Sweep:
    """Checks the settings against the data when made, and does the work in `run`.

    `guarded` are the columns that have a wild cell. The scorer follows from the kind of target,
    unless one is named.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        test: Dataset | None = None,
        *,
        guarded: Collection[int] = (),
        scorer: type[Scorer[Any]] | None = None,
    ) -> None:
        refusals.check_methods(dataset, settings)
        if test is not None and settings.preprocessing.paired:
            require_paired_rows(test.design.subjects, dataset.schema)
        self.dataset, self.settings, self.test = dataset, settings, test
        self.metric = headline_metric(settings.metric, dataset.kind, dataset.y)
        splits = make_splits(dataset, settings, test)
        refusals.check_dimensions(dataset, settings, splits)
        y = dataset.y if test is None else np.concatenate([dataset.y, test.y])
        refusals.check_metric(self.metric, y, splits)
        scorer = scorer or (PredictionScorer if dataset.task else NeighbourScorer)
        self.scorer = scorer(dataset, settings, self.metric, splits, guarded)
        self.splits = self.scorer.queries(splits)

    @lazy
    def table(self) -> Dataset:
        return _joined(self.dataset, self.test)

    def shared_table(self, executor: Executor) -> Future:
        """Send the table to the workers."""
        bare, X = replace(self.table, X=np.empty(0)), executor.share(self.table.X)
        return executor.submit(_filled, bare, X)

    def folds_at_once(self, workers: int) -> int:
        return self.scorer.folds_at_once(self.dataset, self.splits, workers)

    def run(self, executor: Executor, watch: Watch) -> SweepResult:
        """Return what has finished, even if cancelled; raise `Cancelled` if nothing did."""
        return _Running(self, executor).until_done(watch)


class _Running:
    """Keeps a few folds with the workers at a time, and takes in what each method made of them."""

    def __init__(self, sweep: Sweep, executor: Executor) -> None:
        self.sweep, self.scorer, self.executor = sweep, sweep.scorer, executor
        self.started, self.at_once = time.perf_counter(), sweep.folds_at_once(executor.workers)
        self.table, self.shared_table = sweep.table, sweep.shared_table(executor)
        self.facts: dict[int, FoldFacts] = {}
        self.results: list[dict[str, FoldResult]] = [{} for _ in sweep.splits]
        self.failures: dict[str, str] = {}
        self.first: list[str] = []
        """The methods that finish all folds before others start, for whoever watches the run."""
        self.refitted: PermutationTest | None = None
        self.events: SimpleQueue[tuple[Future, int, str | None, int]] = SimpleQueue()
        members = (len(block) for name in self.methods for block in self.scorer.blocks(name))
        self.work_done, self.work = 0, len(sweep.splits) * (1 + len(self.methods) + sum(members))

    @property
    def methods(self) -> list[str]:
        """The methods that have not failed."""
        alone = [COVARIATES_ALONE] if self.table.schema.covariates else []
        names = [*self.sweep.settings.methods, *alone]
        return [name for name in names if name not in self.failures]

    def until_done(self, watch: Watch) -> SweepResult:
        if watch.partial and self._can_hold_all_folds():
            self.first = list(filter(self._is_single, self.methods))
        folds, finished, reported = len(self.results), 0, (0, 0)
        submissions = self._submissions()
        while finished < folds and not watch.cancel.is_set():
            if next(submissions, False):
                continue  # a cluster takes a while over each fold, so look for a cancel
            self.executor.check()
            has_result = self._receive()
            if watch.progress:
                watch.progress(self.work_done / self.work)
            if not has_result:
                continue
            finished = len(self._finished(self.methods))
            if watch.partial and finished < folds:
                indices, methods = self._done()
                done = len(indices)
                is_due = done <= _EACH_REPORTED or done >= 1.25 * reported[0]
                if done and is_due and (done, len(methods)) > reported:
                    reported = done, len(methods)
                    watch.partial(self._result())
        return self._result()

    def _can_hold_all_folds(self) -> bool:
        """Tell whether memory allows every worker a fold, and the other folds to wait for one."""
        folds = len(self.results)
        return (
            folds <= _EACH_REPORTED
            and self.at_once >= min(folds, self.executor.workers)
            and refusals.can_wait_in_memory(self.table, folds - self.at_once)
        )

    def _is_single(self, method: str) -> bool:
        """Tell whether a method is one learner on one projection."""
        return len(self.scorer.blocks(method)) <= 1 and not METHODS[method].has_own_learner

    def _submissions(self) -> Iterator[bool]:
        """Hand out a fold's work and yield True, or yield False if memory forbids more for now.

        With `first` methods, those go through all folds, and then each other method does in turn.
        """
        if not self.first:
            for index in range(len(self.results)):
                while index >= len(self._finished(self.methods)) + self.at_once:
                    yield False
                self._submit(self._prepared(index), index, self.methods)
                yield True
            return
        folds = []
        for index in range(len(self.results)):
            folds.append(self._prepared(index))
            self._submit(folds[index], index, self.first)
            yield True
        for method in self._in_order([name for name in self.methods if name not in self.first]):
            for index, fold in enumerate(folds):
                self._submit(fold, index, [method])
                yield True

    def _prepared(self, index: int) -> Future:
        executor, scorer = self.executor, self.scorer
        fold = executor.submit(scorer.prepare, self.shared_table, self.sweep.splits[index])
        self._follow(index, None, executor.submit(scorer.facts, fold, index))
        return fold

    def _submit(self, fold: Future, index: int, methods: list[str]) -> None:
        count = partial(self._follow, index, None)
        for method in self._in_order(methods):
            self._follow(index, method, self.scorer.submit(self.executor, fold, method, count))

    def _in_order(self, methods: list[str]) -> list[str]:
        """Put long serial steps first, so that other methods fill the workers beside them."""

        def is_quick(method: str) -> bool:
            recipe = self.scorer.recipe(method)
            return not (recipe.combiner.learns or recipe.reads_target)

        return sorted(methods, key=is_quick)

    def _follow(self, index: int, method: str | None, future: Future, members: int = 0) -> None:
        """Fetch a task's value. A block of `members` only counts as progress."""
        future = future if members else self.executor.fetch(future)
        future.add_done_callback(lambda done: self.events.put((done, index, method, members)))

    def _receive(self) -> bool:
        """Take in one finished task if any comes soon, and tell whether it gave a result."""
        try:
            future, index, method, members = self.events.get(timeout=0.1)
        except Empty:
            return False
        self.work_done += members or 1
        if members:
            return False
        if method is None:
            self.facts[index] = future.result()
            return True
        try:
            self.results[index][method] = future.result()
        except InputError as error:
            self.failures.setdefault(method, error.message)
        except Exception as error:
            self.failures.setdefault(method, f"{type(error).__name__}: {error}")
        return True

    def _finished(self, methods: list[str]) -> list[int]:
        needed = set(methods)
        return [index for index in sorted(self.facts) if needed <= self.results[index].keys()]

    def _done(self) -> tuple[list[int], list[str]]:
        """Return the folds and methods of the result so far. Later methods join once whole."""
        shown = [
            name
            for name in self.methods
            if name in self.first or len(self._finished([name])) == len(self.results)
        ]
        if not self.first or set(shown) <= {COVARIATES_ALONE}:
            shown = self.methods
        return self._finished(shown), shown

    def _result(self) -> SweepResult:
        dataset, settings, test = self.sweep.dataset, self.sweep.settings, self.sweep.test
        finished, methods = self._done()
        if not finished:
            finished, methods = [0], [name for name in self.methods if name in self.results[0]]
            if 0 not in self.facts or set(methods) <= {COVARIATES_ALONE}:
                raise Cancelled
        facts = {index: self.facts[index] for index in finished}
        splits = tuple(fold.held for fold in facts.values())
        by_method = self._by_method(facts, methods)
        self.refitted = self.refitted or self.scorer.refitted_test(
            self.table, self.sweep.splits, facts
        )
        independent, features = deals_single_rows(dataset, settings, test), dataset.schema.features
        ordered, batch = test is None and is_ordered(dataset, settings), self.table.design.batch
        return SweepResult(
            about=summary_of(dataset, test, self.scorer.guarded),
            settings=settings,
            metric=self.sweep.metric,
            validation=describe_splits(dataset, settings, test)
            + self.scorer.on_queries(self.sweep.splits),
            independent_rows=independent,
            y=self.table.y,
            splits=splits,
            planned_splits=len(self.results),
            by_method=by_method,
            failures=dict(self.failures),
            unfinished=tuple(name for name in self.methods if name not in methods),
            scatter_rows=np.concatenate([split.rows for split in splits[: mapped_splits(splits)]]),
            samples=samples_of(dataset, test),
            groups=None if independent else self.table.groups,
            ordered=ordered,
            batches=None if batch is None else batch.values,
            new_batches=bool(batch) and dataset.design.new_batches and not (ordered or test),
            covariates=self.table.design.covariates,
            sampled=sampled_predictions(list(facts.values())),
            refitted=self.refitted,
            ranking=ranking_of(list(facts.values()), features),
            chosen_columns={
                name: [chosen_names(self.results[index][name], features) for index in finished]
                for name in by_method
                if METHODS[name].keeps_columns
            },
            notes=facts[finished[0]].notes,
            versions=_versions(),
            seconds=time.perf_counter() - self.started,
        )

    def _by_method(
        self, facts: dict[int, FoldFacts], methods: list[str]
    ) -> dict[str, MethodResult]:
        by_method, failures = {}, self.failures
        splits, shown = zip(*((fold.held, fold.shown) for fold in facts.values()), strict=True)
        scoring = METRICS[self.sweep.metric], self.table.y, self.table.kind
        for name in methods:
            folds = [self.results[index][name] for index in facts]
            by_method[name] = across_folds(folds, splits, shown, *scoring)
        reasons = (Message("{}: {}", METHODS[name].title, why) for name, why in failures.items())
        require(
            by_method.keys() - {COVARIATES_ALONE},
            Message("No method gave a result. {}", concatenated(reasons, " ")),
        )
        return by_method


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "pandas")}
    return {"rpcore": __version__, "python": platform.python_version(), **libraries}


def _joined(dataset: Dataset, test: Dataset | None) -> Dataset:
    """Return what workers need: no sample names, and a validation table's rows after the others."""
    X, y, groups, batch = dataset.X, dataset.y, dataset.groups, dataset.design.batch
    covariates = dataset.design.covariates
    if test is not None:
        if covariates is not None and test.design.covariates is not None:
            covariates = np.vstack([covariates, test.design.covariates])
        X, y = _stacked(dataset, test), np.concatenate([y, test.y])
        if batch := batch and test.design.batch:  # only the held-out rows' batches matter
            batch = Factor(None, np.concatenate([np.full(len(dataset.y), -1), batch.values]))
        if groups is not None:
            codes = np.arange(len(test.y)) if test.groups is None else test.groups
            groups = np.concatenate([groups, groups.max() + 1 + codes])
    elif batch and dataset.design.is_confounded and dataset.design.new_batches:
        groups, batch = batch.values, None  # the batches themselves are the evidence
    design = Design(
        subjects=None if groups is None else Factor(None, groups),
        batch=batch and Factor(None, batch.values),
        covariates=covariates,
    )
    return Dataset("", X, y, dataset.schema, dataset.target and "y", dataset.classes, design)


def _filled(dataset: Dataset, X: np.ndarray) -> Dataset:
    return replace(dataset, X=X)


def _stacked(dataset: Dataset, test: Dataset) -> np.ndarray:
    if not (dataset.is_sparse or test.is_sparse):
        return np.vstack([dataset.X, test.X])
    from scipy import sparse

    X = sparse.vstack([sparse.csr_array(part.X) for part in (dataset, test)], format="csr")
    return X if dataset.is_sparse else X.toarray()
