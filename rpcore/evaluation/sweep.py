"""Every method at every dimension on the same folds: hands out the tasks, gathers the results."""

import platform
import time
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import replace
from functools import cache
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
        """Return the folds that finished, even if cancelled; raise `Cancelled` if nothing did."""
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
        folds, submitted, finished, reported = len(self.results), 0, 0, 0
        while finished < folds and not watch.cancel.is_set():
            if submitted < min(folds, finished + self.at_once):
                self._submit(submitted)
                submitted += 1
                continue  # a cluster takes a while over each fold, so look for a cancel
            self.executor.check()
            has_result = self._receive()
            if watch.progress:
                watch.progress(self.work_done / self.work)
            if has_result and len(self._finished()) > finished:
                finished = len(self._finished())
                is_due = finished <= _EACH_REPORTED or finished >= 1.25 * reported
                if watch.partial and is_due and finished < folds:
                    reported = finished
                    watch.partial(self._result())
        return self._result()

    def _submit(self, index: int) -> None:
        executor, scorer = self.executor, self.scorer

        def follow(future: Future, members: int = 0, method: str | None = None) -> None:
            """A block of `members` only counts as progress. Anything else is fetched."""
            future = future if members else executor.fetch(future)
            future.add_done_callback(lambda done: self.events.put((done, index, method, members)))

        def is_quick(method: str) -> bool:
            recipe = scorer.recipe(method)
            return not (recipe.combiner.learns or recipe.reads_target)

        fold = executor.submit(scorer.prepare, self.shared_table, self.sweep.splits[index])
        follow(executor.submit(scorer.facts, fold, index))
        # Long serial steps start first, so that other methods fill the workers beside them.
        for method in sorted(self.methods, key=is_quick):
            follow(scorer.submit(executor, fold, method, follow), method=method)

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

    def _finished(self) -> list[int]:
        needed = set(self.methods)
        return [index for index in sorted(self.facts) if needed <= self.results[index].keys()]

    def _result(self) -> SweepResult:
        dataset, settings, test = self.sweep.dataset, self.sweep.settings, self.sweep.test
        finished = self._finished() or ([0] if 0 in self.facts and self.results[0] else [])
        if not finished:
            raise Cancelled
        facts = {index: self.facts[index] for index in finished}
        splits = tuple(fold.held for fold in facts.values())
        by_method, failures = self._by_method(facts)
        self.refitted = self.refitted or self.scorer.refitted_test(
            self.table, self.sweep.splits, facts
        )
        independent, features = deals_single_rows(dataset, settings, test), dataset.schema.features
        ordered, batch = test is None and is_ordered(dataset, settings), self.table.design.batch
        return SweepResult(
            about=summary_of(dataset, test),
            settings=settings,
            metric=self.sweep.metric,
            validation=describe_splits(dataset, settings, test)
            + self.scorer.on_queries(self.sweep.splits),
            independent_rows=independent,
            y=self.table.y,
            splits=splits,
            planned_splits=len(self.results),
            by_method=by_method,
            failures=failures,
            scatter_rows=np.concatenate([split.rows for split in splits[: mapped_splits(splits)]]),
            samples=samples_of(dataset, test),
            groups=None if independent else self.table.groups,
            ordered=ordered,
            batches=None if batch is None else batch.values,
            new_batches=bool(batch) and dataset.design.new_batches and not ordered,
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
        self, facts: dict[int, FoldFacts]
    ) -> tuple[dict[str, MethodResult], dict[str, str]]:
        """Return each method's result, and for the other methods why they have none."""
        by_method, failures = {}, dict(self.failures)
        splits, shown = zip(*((fold.held, fold.shown) for fold in facts.values()), strict=True)
        scoring = METRICS[self.sweep.metric], self.table.y, self.table.kind
        for name in self.methods:
            if name in self.results[min(facts)]:
                folds = [self.results[index][name] for index in facts]
                by_method[name] = across_folds(folds, splits, shown, *scoring)
            else:
                failures[name] = "The run was cancelled before it finished a fold."
        reasons = (Message("{}: {}", METHODS[name].title, why) for name, why in failures.items())
        require(
            by_method.keys() - {COVARIATES_ALONE},
            Message("No method gave a result. {}", concatenated(reasons, " ")),
        )
        return by_method, failures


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
        X, y, batch = _stacked(dataset, test), np.concatenate([y, test.y]), None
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
