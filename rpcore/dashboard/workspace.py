"""All that one browser has loaded and computed. It outlives a reload, within a memory bound."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, is_dataclass
from typing import Any, TypeVar

import numpy as np

from rpcore.dashboard.jobs import Job
from rpcore.dashboard.runs import Loaded, Run
from rpcore.errors import InputError
from rpcore.evaluation.settings import Settings
from rpcore.reading.read import InputFile

T = TypeVar("T")

COMPARISON = "comparison"
MOST_RUNS = 8


@dataclass(frozen=True)
class Upload:
    digest: str
    source: InputFile = field(compare=False)


@dataclass(eq=False)
class Workspace:
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    data: Loaded | None = None
    uploads: dict[str, Upload] = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)
    """The widgets' values."""
    jobs: dict[str, Job] = field(default_factory=dict)
    """The latest of each kind. A finished comparison moves to `runs`."""
    runs: list[Run] = field(default_factory=list)
    shown: Run | None = None
    _memos: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    def use(self, data: Loaded | None) -> None:
        earlier, self.data = self.data, data
        if (data and data.key) != (earlier and earlier.key):
            self.show_current()

    def show_current(self) -> None:
        self.shown = next((run for run in reversed(self.runs) if self.is_current(run)), None)

    def show(self, run: Run) -> None:
        self.shown = run
        self._keep(run)

    def collect(self) -> None:
        job = self.jobs.get(COMPARISON)
        if job and job.is_over and job.value:
            self.jobs.pop(COMPARISON, None)
            self._keep(job.value)
            if self.is_current(job.value) and not (job.shared and self.shown):
                self.shown = job.value

    def on_screen(self) -> Run | None:
        """The run in progress, as far as it has come; else the chosen one."""
        job = self.jobs.get(COMPARISON)
        partial = job and not (job.shared and self.shown) and job.partial
        return partial if partial and self.is_current(partial) else self.shown

    def is_current(self, run: Run) -> bool:
        return self.data is not None and run.data_key == self.data.key

    def earlier_run(self, settings: Settings) -> Run | None:
        """A whole one of the same data and settings."""
        same = (run for run in self.runs if self.is_current(run) and run.result.is_whole)
        return next((run for run in same if run.result.settings == settings), None)

    def memo(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        """The last value under each name is kept, and so is a refusal."""
        if name not in self._memos or self._memos[name][0] != key:
            self._memos.pop(name, None)  # before its successor takes as much memory again
            try:
                self._memos[name] = key, compute()
            except InputError as error:
                self._memos[name] = key, InputError(str(error))
        value = self._memos[name][1]
        if isinstance(value, InputError):
            raise InputError(str(value))
        return value

    def forget(self, upload: str) -> None:
        self.uploads.pop(upload, None)
        self._memos.clear()

    def _keep(self, run: Run) -> None:
        if run not in self.runs:
            self.runs = [*self.runs, run][-MOST_RUNS:]


class Workspaces:
    """When there are too many, or they hold too much, those unused for longest go."""

    def __init__(self, most: int, most_bytes: float) -> None:
        self._most, self._most_bytes = most, most_bytes
        self._all: OrderedDict[str, Workspace] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, id: str) -> Workspace | None:
        with self._lock:
            if id in self._all:
                self._all.move_to_end(id)
            return self._all.get(id)

    def add(self, workspace: Workspace) -> Workspace:
        with self._lock:
            self._all[workspace.id] = workspace
            if len(self._all) > self._most:
                # Visitors who only looked must not push out someone's work.
                self._drop(min(list(self._all.values())[:-1], key=_has_work))
        return workspace

    def trim(self) -> None:
        with self._lock:
            seen: set[int] = set()
            held = 0
            for age, workspace in enumerate(reversed(list(self._all.values()))):
                size = _bytes_in(workspace, seen)
                if age and size and held + size > self._most_bytes:
                    self._drop(workspace)
                else:
                    held += size

    def _drop(self, workspace: Workspace) -> None:
        del self._all[workspace.id]
        for job in list(workspace.jobs.values()):
            job.cancel()


def _has_work(workspace: Workspace) -> bool:
    own_jobs = any(not job.shared for job in list(workspace.jobs.values()))
    return bool(workspace.uploads or own_jobs or len(workspace.runs) > 1)


def _bytes_in(value: Any, seen: set[int]) -> int:
    """Of the arrays and files that `value` holds, each counted once."""
    if isinstance(value, str) or id(value) in seen:
        return 0
    if isinstance(value, np.ndarray | bytes):
        seen.add(id(value))
        return len(value) if isinstance(value, bytes) else value.nbytes
    if is_dataclass(value) or isinstance(value, Job):
        value = getattr(value, "__dict__", {})
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(_bytes_in(item, seen) for item in value)
    return 0
