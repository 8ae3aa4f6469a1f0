"""Long work, off the pages' threads. One job runs at a time, since each uses every core."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache
from multiprocessing.pool import ThreadPool
from typing import Any

from rpcore.dashboard.inputs import Inputs
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError

_PACE_KNOWN_FROM = 0.05
"""The share from which the time spent tells the time left."""


class Job:
    def __init__(
        self,
        title: str,
        work: Callable[[Watch], Any],
        inputs: Inputs,
        shared: bool = False,
        preview: Callable[[Any], Any] | None = None,
    ) -> None:
        """`preview` turns what the work has done so far into the likeness of its value."""
        self.title, self.inputs = title, inputs
        self.shared = shared
        """Whether every visitor waits for it, so that none may cancel it."""
        self.share, self.stage = 0.0, ""
        self.partial: Callable[[], Any] | None = None
        """Gives the value so far, which is worked out only if someone looks."""
        self.value: Any = None
        self.was_cut_short = False
        """Whether it was cancelled before it gave its value."""
        self.error: str | None = None
        self.started: float | None = None
        self._work: Callable[[Watch], Any] | None = work
        self._preview = preview
        self._stop, self._ended = threading.Event(), threading.Event()

    @property
    def is_over(self) -> bool:
        return self._ended.is_set()

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set()

    def seconds_left(self) -> float | None:
        if self.started is None or self.share < _PACE_KNOWN_FROM:
            return None
        return (time.monotonic() - self.started) * (1 - self.share) / self.share

    def cancel(self) -> None:
        if self.shared:
            return
        self._stop.set()
        if self.started is None:
            self._end()

    def wait(self, seconds: float | None = None) -> None:
        self._ended.wait(seconds)

    def run(self) -> None:
        self.started, work = time.monotonic(), self._work
        offer = self._offer if self._preview else None
        watch = Watch(self._sets("share"), offer, self._stop, self._sets("stage"))
        try:
            if work and not self.is_stopping:
                self.value = work(watch)
                self.was_cut_short = self.is_stopping
        except Cancelled:
            pass
        except InputError as error:
            self.error = error.message
        except Exception as error:
            logging.getLogger(__name__).exception("A job failed")
            self.error = f"This is a fault in rpcore, not in your data. {error!r}"
        finally:
            self._end()

    def _offer(self, so_far: Any) -> None:
        if preview := self._preview:
            self.partial = cache(lambda: preview(so_far))

    def _sets(self, attribute: str) -> Callable[[Any], None]:
        return lambda value: setattr(self, attribute, value)

    def _end(self) -> None:
        self._work = self.partial = None  # they hold the data
        self._ended.set()


class JobQueue:
    def __init__(self) -> None:
        # Not `ThreadPoolExecutor`, which would keep a stopped server alive until its jobs end.
        self._pool = ThreadPool(1)
        self._open: list[Job] = []

    def submit(self, job: Job) -> Job:
        self._open.append(job)
        self._pool.apply_async(job.run, callback=lambda _: self._open.remove(job))
        return job

    def ahead_of(self, job: Job) -> int:
        waiting = [other for other in self._open.copy() if not other.is_over]
        return waiting.index(job) if job in waiting else 0

    def close(self) -> None:
        self._pool.close()
