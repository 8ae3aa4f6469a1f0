"""Keeps a few folds with the workers at a time, and takes in what each method made of them."""

from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import Any

from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError, require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.pace import Pace
from rpcore.messages import Message, concatenated

SHARED = "shared"
"""In place of a method's name, for the work that all methods use."""
_EACH_REPORTED = 10
"""Gathering a result takes longer with every fold, so past so many only some are reported."""


class FoldQueue:
    def __init__(self, executor: Executor, folds: int, members: dict[str, int]) -> None:
        """`members` has, by method, how many are followed in each fold beside its outcome."""
        self.done: list[dict[str, Any]] = [{} for _ in range(folds)]
        self.failures: dict[str, str] = {}
        self._executor, self._names = executor, {SHARED, *members}
        self._events: SimpleQueue = SimpleQueue()
        planned = {(name, False): folds for name in self._names}
        self._pace = Pace(planned | {(name, True): n * folds for name, n in members.items()})

    def follow(self, future: Any, fold: int, name: str, members: int = 0) -> None:
        """An outcome, which is fetched; or a block of `members`, which only counts as progress."""
        if not members:
            future = self._executor.fetch(future)
        future.add_done_callback(lambda own: self._events.put((own, fold, name, members)))

    def run(
        self, submit: Callable[[int], None], at_once: int, watch: Watch, so_far: Callable[[], Any]
    ) -> None:
        """Until every fold has finished, or the watcher cancels."""
        submitted = finished = reported = 0
        while finished < len(self.done) and not watch.cancel.is_set():
            if submitted < min(len(self.done), finished + at_once):
                submit(submitted)
                submitted += 1
                continue  # a cluster takes a while over each fold, so look for a cancel
            self._executor.check()
            has_outcome = self._receive()
            if watch.progress:
                watch.progress(self._pace.share)
            if has_outcome and len(self.finished()) > finished:
                finished = len(self.finished())
                is_due = finished <= _EACH_REPORTED or finished >= 1.25 * reported
                if watch.partial and is_due and finished < len(self.done):
                    reported = finished
                    watch.partial(so_far())

    def finished(self) -> list[int]:
        needed = self._names - set(self.failures)
        return [fold for fold, own in enumerate(self.done) if needed <= own.keys()]

    def of(self, name: str, folds: Sequence[int]) -> list[Any]:
        return [self.done[fold][name] for fold in folds]

    def _receive(self) -> bool:
        """Take in one finished task, if any comes soon."""
        try:
            future, fold, name, members = self._events.get(timeout=0.1)
        except Empty:
            return False
        self._pace.record((name, bool(members)), members or 1)
        if members:
            return False
        try:
            self.done[fold][name] = future.result()
        except Exception as error:
            if name == SHARED:
                raise
            why = f"{type(error).__name__}: {error}"
            self.failures.setdefault(name, error.message if isinstance(error, InputError) else why)
        return True


def require_outcome(by_method: dict[str, Any], failures: dict[str, str]) -> None:
    reasons = concatenated(
        (Message("{}: {}", METHODS[name].title, why) for name, why in failures.items()), " "
    )
    require(by_method, Message("No method gave a result. {}", reasons))
