"""An experiment is several runs, which share one progress bar and one way to stop."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import TypeVar

from rpcore.data.dataset import Dataset
from rpcore.engine.execution.local import Threads, poll, worker_count
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import require
from rpcore.evaluation.comparison import sweep_as_published
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.messages import Message, concatenated

T = TypeVar("T")


class Stages:
    """Each stage names its `share` of the whole experiment. The shares add up to 1."""

    def __init__(self, jobs: int | None = None, watch: Watch | None = None) -> None:
        self._workers, self._watch, self._done = worker_count(jobs), watch or Watch(), 0.0

    def compare(
        self, share: float, dataset: Dataset, settings: Settings, test: Dataset | None = None
    ) -> SweepResult:
        """Run a whole comparison, since part of one would be no reproduction."""
        self._stop_if_cancelled()
        watch = Watch(lambda done: self._report(share * done), cancel=self._watch.cancel)
        result = sweep_as_published(dataset, settings, test, jobs=self._workers, watch=watch)
        self._stop_if_cancelled()
        reasons = concatenated(
            (Message("{}: {}", name, why) for name, why in result.failures.items()), " "
        )
        require(not reasons, Message("The experiment cannot run on {}. {}", dataset.name, reasons))
        self._done += share
        return result

    def gather(self, share: float, costs: Mapping[Callable[[], T], float]) -> list[T]:
        """Return each task's value, in order.

        The costliest start first, so that the workers end together.
        """
        with closing(Threads(self._workers)) as threads:
            futures = {
                task: threads.submit(task) for task in sorted(costs, key=lambda t: -costs[t])
            }
            unit = share / sum(costs.values())
            shares = {futures[task]: cost * unit for task, cost in costs.items()}
            for done in poll(shares, self._watch.cancel):
                self._done += sum(shares[future] for future in done)
                self._report(0.0)
        return [futures[task].result() for task in costs]

    def _report(self, under_way: float) -> None:
        if self._watch.progress:
            self._watch.progress(min(round(self._done + under_way, 9), 1.0))

    def _stop_if_cancelled(self) -> None:
        if self._watch.cancel.is_set():
            raise Cancelled
