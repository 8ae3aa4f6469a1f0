"""Runs a graph of tasks on this machine's threads. `cluster.py` does the same on Dask.

psutil reports the whole machine. joblib knows the limit on cores, but importing it would add a
tenth to a small comparison.
"""

import itertools
import math
import os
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
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


class Allowance(NamedTuple):
    limit: int
    used: int
    """Without the cached files that the kernel drops when memory runs short."""


def memory_allowances() -> Iterator[Allowance]:
    for group in _groups("memory"):
        for limit, usage, cache in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version's files, or the limit "max"
                most, used = (int((group / name).read_text()) for name in (limit, usage))
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield Allowance(most, used - int(counts.get(cache, 0)))


def core_allowances() -> Iterator[int]:
    for group in _groups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):
                text = " ".join((group / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _groups(controller: str) -> Iterator[Path]:
    """The process's own group and all above it, since the limit of each applies."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top, own = MOUNT / (controllers and controller), PurePosixPath(path.lstrip("/"))
                yield from (top / part for part in (own, *own.parents))


def total_bytes() -> int:
    return min([psutil.virtual_memory().total, *(own.limit for own in memory_allowances())])


def free_bytes() -> int:
    left = (max(own.limit - own.used, 0) for own in memory_allowances())
    return min([psutil.virtual_memory().available, *left])


class Executor(Protocol):
    workers: int

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Futures among the arguments are replaced by their values. Earlier tasks go first."""

    def share(self, value: Any) -> Any:
        """What to give to tasks in place of a large value, which then travels only once."""

    def fetch(self, future: Future) -> Future:
        """A future that is done once the value is here, so that reading it never waits."""

    def check(self) -> None:
        """Raise if the tasks can no longer finish."""

    def close(self) -> None:
        """Drop what has not finished, without waiting for it."""


def worker_count(jobs: int | None) -> int:
    """For None or −1, all the cores that this process and its container may use."""
    if jobs is None or jobs == -1:
        own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min([own or 1, *core_allowances()])
    require(jobs >= 1, Message("{} is a whole number from 1, not {}.", mention("jobs"), jobs))
    return jobs


def run_task(function: Callable[..., Any], *arguments: Any) -> Any:
    with one_blas_thread():
        return function(*arguments)


def poll(futures: Iterable[Future], cancel: threading.Event | None = None) -> Iterator[set[Future]]:
    """Those newly done, ten times a second. The first failure or a cancel ends the wait."""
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
