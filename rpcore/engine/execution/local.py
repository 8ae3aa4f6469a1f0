"""Runs a graph of tasks on this machine's threads. `cluster.py` does the same on Dask.

psutil reports the whole machine's memory, so a container's limit is read from its control groups.
"""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import suppress
from pathlib import Path, PurePosixPath
from queue import PriorityQueue
from typing import Any, NamedTuple, Protocol

import psutil

from rpcore.engine.execution.threads import Cancelled, Stop, checkpoint, one_blas_thread, stop_when
from rpcore.errors import require
from rpcore.messages import Message, mention

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


class Allowance(NamedTuple):
    limit: int
    used: int
    """Without the cached files that the kernel drops when memory runs short."""


def _memory_allowances() -> Iterator[Allowance]:
    for group in _memory_groups():
        for limit, usage, cache in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version's files, or the limit "max"
                most, used = (int((group / name).read_text()) for name in (limit, usage))
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield Allowance(most, used - int(counts.get(cache, 0)))


def _memory_groups() -> Iterator[Path]:
    """Yield the process's control group and all above it, since the limit of each applies."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", "memory"):  # versions 2 and 1
                group = PurePosixPath(path.lstrip("/"))
                yield from (MOUNT / controller / part for part in (group, *group.parents))


def total_bytes() -> int:
    return min([psutil.virtual_memory().total, *(group.limit for group in _memory_allowances())])


def free_bytes() -> int:
    left = (max(group.limit - group.used, 0) for group in _memory_allowances())
    return min([psutil.virtual_memory().available, *left])


class Executor(Protocol):
    workers: int

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Queue a task.

        Futures among the arguments give way to their values, and earlier tasks go first.
        """

    def share(self, value: Any) -> Any:
        """Return what tasks are given in place of a large value, which then travels once."""

    def fetch(self, future: Future) -> Future:
        """Return a future that is done once the value is here, so that reading never waits."""

    def check(self) -> None:
        """Raise if the tasks can no longer finish."""

    def close(self) -> None:
        """Drop what has not finished, without waiting for it."""


def worker_count(jobs: int | None) -> int:
    """Count the threads to use: for None, every core that this process may have."""
    if jobs is None:
        from joblib import cpu_count  # slow to import, and most commands do without

        return cpu_count()
    require(jobs >= 1, Message("{} is a whole number from 1, not {}.", mention("jobs"), jobs))
    return jobs


def run_task(function: Callable[..., Any], *arguments: Any) -> Any:
    with one_blas_thread():
        return function(*arguments)


def poll(futures: Iterable[Future], cancel: threading.Event | None = None) -> Iterator[set[Future]]:
    """Yield the futures that are newly done, ten times a second.

    The first failure or a cancel ends the wait.
    """
    waiting = set(futures)
    while waiting:
        done, waiting = wait(waiting, timeout=0.1, return_when=FIRST_EXCEPTION)
        for future in done:
            future.result()
        yield done
        if cancel and cancel.is_set():
            raise Cancelled


class Threads:
    """A task is queued once its arguments are ready, so no thread waits on another.

    Running the earliest first finishes one fold before the next, which bounds the memory.
    `ThreadPoolExecutor` has neither dependencies nor that order, and Dask's threaded scheduler
    takes no task once it has started, where the sweep adds a fold as memory allows.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._ready: PriorityQueue = PriorityQueue()
        self._numbers = itertools.count()
        self._closed = Stop()
        for _ in range(workers):
            threading.Thread(target=self._work, name="rpcore-worker").start()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        future: Future = Future()
        # Emptied when queued: a finished future keeps its callbacks, which must not keep values.
        task = [(next(self._numbers), future, function, arguments)]

        def queue_if_ready(_: object = None) -> None:
            waiting = [a for a in task[0][3] if isinstance(a, Future) and not a.done()]
            if waiting:
                waiting[0].add_done_callback(queue_if_ready)
            else:
                self._ready.put(task.pop())

        queue_if_ready()
        return future

    def share(self, value: Any) -> Any:
        return value

    def fetch(self, future: Future) -> Future:
        return future

    def check(self) -> None:
        pass

    def close(self) -> None:
        self._closed.set()
        for worker in range(self.workers):
            self._ready.put((-1 - worker, None, None, ()))

    def _work(self) -> None:
        stop_when(self._closed)
        while not self._closed.is_set():
            self._run(*self._ready.get()[1:])

    @staticmethod
    def _run(future: Future | None, function: Callable[..., Any], arguments: tuple) -> None:
        if future is None:
            return
        try:
            checkpoint()
            values = [a.result() if isinstance(a, Future) else a for a in arguments]
            future.set_result(run_task(function, *values))
        except Exception as error:
            future.set_exception(error)
