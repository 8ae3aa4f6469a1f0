"""Long work, off the pages' threads. One job runs at a time, since each uses every core."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from rpcore.errors import InputError
from rpcore.execution.watch import Watch
from rpcore.threads import Cancelled

_PACE_KNOWN_FROM = 0.3
"""Before this share is done, the forecast still weighs in the time left."""


class Job:
    def __init__(
        self, title: str, work: Callable[[Watch], Any], forecast: float = 0, shared: bool = False
    ) -> None:
        self.title, self.forecast = title, forecast
        self.shared = shared
        """Whether every visitor waits for it, so that none may cancel it."""
        self.share = 0.0
        self.partial: Any = None
        self.value: Any = None
        self.error: str | None = None
        self.started: float | None = None
        self._work: Callable[[Watch], Any] | None = work
        self._stop, self._ended = threading.Event(), threading.Event()

    @property
    def is_over(self) -> bool:
        return self._ended.is_set()

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set()

    def seconds_left(self) -> float | None:
        if self.started is None or not (self.forecast or self.share > 0.03):
            return None
        spent = time.monotonic() - self.started
        trust = min(self.share / _PACE_KNOWN_FROM, 1) if self.forecast else 1
        whole = trust * spent / max(self.share, 1e-9) + (1 - trust) * self.forecast
        return (1 - self.share) * whole

    def cancel(self) -> None:
        if self.shared:
            return
        self._stop.set()
        if self.started is None:
            self._end()

    def wait(self, seconds: float) -> None:
        self._ended.wait(seconds)

    def run(self) -> None:
        self.started, work = time.monotonic(), self._work
        try:
            if work and not self.is_stopping:
                self.value = work(Watch(self._advance, cancel=self._stop))
        except Cancelled:
            pass
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A job failed")
            self.error = f"This is a fault in rpcore, not in your data. {error!r}"
        finally:
            self._end()

    def _advance(self, share: float) -> None:
        self.share = share

    def _end(self) -> None:
        self._work = self.partial = None  # they hold the data
        self._ended.set()


class JobQueue:
    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        # Workers inherit `daemon`, so a running job does not keep a stopped server alive.
        threading.Thread(target=self._serve, name="rpcore-jobs", daemon=True).start()

    def submit(self, job: Job) -> Job:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()
        return job

    def ahead_of(self, job: Job) -> int:
        waiting = [other for other in self._jobs.copy() if not other.is_over]
        return waiting.index(job) if job in waiting else 0

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
            self._jobs[0].run()
            del self._jobs[0]
