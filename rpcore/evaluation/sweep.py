"""Every method at every dimension on the same folds: hands out the tasks, gathers the outcomes."""

import time
from collections import defaultdict
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.ensembles.engine import blocks
from rpcore.errors import InputError, require
from rpcore.evaluation import tasks
from rpcore.evaluation.cost import forecast
from rpcore.evaluation.fold import Fold, prepare
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import headline_metric
from rpcore.evaluation.outcome import Outcome, across_folds
from rpcore.evaluation.result import About, HeldOut, Result
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import deals_single_rows, describe_splits, make_splits
from rpcore.execution.local import Executor
from rpcore.execution.watch import Watch
from rpcore.threads import Cancelled

_PAIRS = 2000
_SHARED = "shared"


class Sweep:
    """Checks the settings against the data when made, and does the work in `run`."""

    def __init__(self, dataset: Dataset, settings: Settings, test: Dataset | None = None) -> None:
        require(
            dataset.classes or "qda" not in (settings.learner, settings.second_level),
            "qda predicts classes, and this target is a number. Choose another learner.",
        )
        settings.preprocessing.check(dataset)
        self.dataset, self.settings, self.test = dataset, settings, test
        self.metric = headline_metric(settings.metric, dataset.task, dataset.y)
        self.splits = make_splits(dataset, settings, test)
        self.forecast = forecast(dataset, settings, self.splits)
        self._y = dataset.y if test is None else np.concatenate([dataset.y, test.y])
        require(
            self.metric != "roc_auc" or all(np.ptp(self._y[split.test]) for split in self.splits),
            "ROC AUC needs two classes in every held-out set. Use fewer folds or another metric.",
        )
        self._done: dict[int, dict[str, Any]] = defaultdict(dict)
        self._failures: dict[str, str] = {}
        self._events: SimpleQueue = SimpleQueue()

    def run(self, executor: Executor, watch: Watch) -> Result:
        """If cancelled, the folds that finished; `Cancelled` if nothing did."""
        self._started = time.perf_counter()
        at_once = self.forecast.folds_at_once(executor.workers)
        data = executor.submit(_hold, _joined(self.dataset, self.test, self._y))
        submitted = finished = 0
        work_done, work = 0.0, self.forecast.per_split * len(self.splits)
        while finished < len(self.splits) and not watch.cancel.is_set():
            if submitted < min(len(self.splits), finished + at_once):
                self._submit(executor, data, submitted)
                submitted += 1
                continue  # a cluster takes a while over each fold, so look for a cancel
            executor.check()
            work_done += self._receive()
            if watch.progress:
                watch.progress(min(work_done / work, 1.0))
            if len(self._finished()) > finished:
                finished = len(self._finished())
                if watch.partial and finished < len(self.splits):
                    watch.partial(self._result())
        return self._result()

    def _submit(self, executor: Executor, data: Any, index: int) -> None:
        def follow(future: Any, work: float, key: str | None = None) -> None:
            if key is not None:
                future = executor.fetch(future)
            future.add_done_callback(lambda done: self._events.put((done, work, index, key)))

        pairs, is_only = -(-_PAIRS // len(self.splits)), len(self.splits) == 1
        split = self.splits[index]
        fold = executor.submit(prepare, data, split, self.settings, self.metric, pairs, is_only)
        follow(executor.submit(_account, fold), self.forecast.shared, _SHARED)
        # The longest serial step starts first, so that other methods fill the workers beside it.
        for name, work in sorted(self.forecast.methods.items(), key=lambda item: -item[1].finish):
            if name in self._failures:
                continue
            tally = None
            for members in blocks(work.members):
                block = executor.submit(tasks.run_block, fold, name, members.start, members.stop)
                follow(block, work.member * len(members))
                tally = executor.submit(tasks.merge, fold, name, tally, block)
            follow(executor.submit(tasks.finish, fold, name, tally), work.finish, name)

    def _receive(self) -> float:
        """Take in one finished task, if any comes soon, and return its share of the work."""
        try:
            future, work, index, key = self._events.get(timeout=0.1)
        except Empty:
            return 0.0
        try:
            if key is not None:
                self._done[index][key] = future.result()
        except Exception as error:
            if key == _SHARED:
                raise
            known = isinstance(error, InputError)
            self._failures.setdefault(
                key, str(error) if known else f"{type(error).__name__}: {error}"
            )
        return work

    def _finished(self) -> list[int]:
        needed = {_SHARED, *self.settings.methods} - set(self._failures)
        return sorted(index for index, done in self._done.items() if needed <= set(done))

    def _result(self) -> Result:
        finished = self._finished()
        if not finished and _SHARED in self._done[0] and len(self._done[0]) > 1:
            finished = [0]
        if not finished:
            raise Cancelled
        outcomes: dict[str, Outcome] = {}
        failures = dict(self._failures)
        for name in self.settings.methods:
            if name not in self._done[finished[0]]:
                failures.setdefault(name, "The run was cancelled before it finished a fold.")
            if name not in failures:
                outcomes[name] = across_folds([self._done[index][name] for index in finished])
        reasons = " ".join(f"{METHODS[name].title}: {why}" for name, why in failures.items())
        require(outcomes, f"No method gave a result. {reasons}")
        return Result(
            about=_about(self.dataset, self.test),
            settings=self.settings,
            metric=self.metric,
            validation=describe_splits(self.dataset, self.settings, self.test),
            independent_rows=deals_single_rows(self.dataset, self.settings, self.test),
            y=self._y,
            splits=tuple(self._done[index][_SHARED][0] for index in finished),
            planned_splits=len(self.splits),
            outcomes=outcomes,
            failures=failures,
            scatter_rows=self._done[finished[0]][_SHARED][1],
            seconds=time.perf_counter() - self._started,
        )


def _hold(dataset: Dataset) -> Dataset:
    return dataset


def _account(fold: Fold) -> tuple[HeldOut, np.ndarray]:
    """The split as the result keeps it, and the rows that are scored."""
    split = fold.split
    held = HeldOut(
        split.repeat, split.fold, split.test, len(split.train), fold.pairs.identical, fold.seconds
    )
    return held, np.concatenate([split.test, split.train[fold.shown]])


def _joined(dataset: Dataset, test: Dataset | None, y: np.ndarray) -> Dataset:
    """What the workers need: no sample names, and a validation table's rows after the others."""
    X, groups = dataset.X, dataset.groups
    if test is not None:
        X = np.vstack([X, test.X])
        if groups is not None:
            own = np.arange(len(test.y)) if test.groups is None else test.groups
            groups = np.concatenate([groups, groups.max() + 1 + own])
    return Dataset("", X, y, dataset.schema, "", dataset.classes, groups)


def _about(dataset: Dataset, test: Dataset | None) -> About:
    notes, warnings = dataset.notes, dataset.warnings
    if test is not None:
        notes += tuple(f"Validation table: {note}" for note in test.notes)
        warnings += tuple(f"Validation table: {warning}" for warning in test.warnings)
    rows, features = dataset.X.shape
    return About(
        dataset.name,
        dataset.target,
        rows,
        features,
        dataset.classes,
        dataset.ignored,
        notes,
        warnings,
    )
