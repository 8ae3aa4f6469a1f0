"""Holds finished work, the inputs that it was made from, and the jobs that will add to it.

Nothing leaves a shelf because a job starts, fails or is cancelled: only a whole new value can push
out an old one. Every value knows its inputs, so a page can tell whether its controls still match.
"""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from multiprocessing.pool import ThreadPool
from typing import Any, Generic, Protocol, TypeVar

from rpcore.dashboard.wording import COMPARING, DECLARED, label_of, title_of, title_of_sample
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError

Inputs = Mapping[str, Any]
"""The values of controls, by their settings' names. The table is "data"; a file is a `Stamp`."""


@dataclass(frozen=True)
class Stamp:
    """Stands for a file or a sample without holding its content."""

    name: str
    digest: str = ""
    """It is blank for a sample."""

    def __str__(self) -> str:
        return self.name if self.digest else title_of_sample(self.name)


def inputs_of(*choices: Any) -> dict[str, Any]:
    """Collect the inputs from dataclasses of settings."""
    return {
        name: value
        for chosen in choices
        for name, value in vars(chosen).items()
        if name in DECLARED
    }


def table_of(inputs: Inputs) -> str | None:
    return inputs["data"].name if "data" in inputs else None


def is_from(inputs: Inputs, part: Inputs) -> bool:
    """Tell whether `inputs` include all of `part`, such as a table as it was read."""
    return all(name in inputs and inputs[name] == value for name, value in part.items())


def changes(made_from: Inputs, now: Inputs) -> list[str]:
    """Return a phrase for each control that no longer stands as it did."""
    phrases = []
    for name in {**made_from, **now}:
        old, new = made_from.get(name), now.get(name)
        if old == new:
            continue
        if isinstance(old, Stamp) and str(old) == str(new):
            phrases.append(f"{old} has changed")
        else:
            phrases.append(f"{label_of(name)} was {title_of(name, old)}, now {title_of(name, new)}")
    return phrases


def distinctions(inputs: Inputs, among: Sequence[Inputs]) -> list[str]:
    """List the files and reading options that tell `inputs` from the others of its table."""
    peers = [other for other in among if table_of(other) == table_of(inputs)]
    phrases = []
    for name, value in inputs.items():
        versions = list(dict.fromkeys(peer.get(name) for peer in peers))
        if name in COMPARING or len(versions) < 2 or value in (None, (), False):
            continue
        title = title_of(name, value)
        alike = [stamp for stamp in versions if isinstance(stamp, Stamp) and stamp.name == title]
        version = f" version {alike.index(value) + 1}" if len(alike) > 1 else ""
        phrases.append(
            f"file{version}" if name == "data" else f"{label_of(name)}: {title}{version}"
        )
    return phrases


def differences(inputs: Inputs, among: Sequence[Inputs]) -> list[str]:
    """List the settings, with their values, in which `inputs` differ from others of its table."""
    peers = [other for other in among if table_of(other) == table_of(inputs)]
    return [
        f"{label_of(name)}: {title_of(name, value)}"
        for name, value in inputs.items()
        if any(peer.get(name) != value for peer in peers)
    ]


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
        self._has_started = False
        self._work: Callable[[Watch], Any] | None = work
        self._preview = preview
        self.on_whole: Callable[[Any], None] | None = None
        """Is given a whole value at once, even if no page is open to collect it."""
        self._stop, self._ended = threading.Event(), threading.Event()

    @property
    def is_over(self) -> bool:
        return self._ended.is_set()

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set()

    def cancel(self) -> None:
        if self.shared:
            return
        self._stop.set()
        if not self._has_started:
            self._end()

    def wait(self, seconds: float | None = None) -> None:
        self._ended.wait(seconds)

    def run(self) -> None:
        self._has_started, work = True, self._work
        offer = self._offer if self._preview else None
        watch = Watch(self._sets("share"), offer, self._stop, self._sets("stage"))
        try:
            if work and not self.is_stopping:
                self.value = work(watch)
                self.was_cut_short = self.is_stopping
                if self.on_whole and not self.was_cut_short:
                    self.on_whole(self.value)
        except Cancelled:
            if not self.is_stopping:
                self.error = "These settings leave nothing that can run. Choose other methods."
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
        self._work = self.partial = self.on_whole = None  # they hold the data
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


T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Made(Generic[T]):
    value: T
    inputs: Inputs
    number: int
    """Its place in the order in which things were asked for, from 1."""
    is_whole: bool = True
    file: str = ""
    """The one that it was opened from, if it was not made here."""

    def is_of(self, table: str | None) -> bool:
        return not self.file and table_of(self.inputs) == table


class Store(Protocol[T]):
    """Keeps the whole values that were made on a shelf beyond the server's life."""

    def load(self) -> list[Made[T]]: ...
    def save(self, made: Made[T]) -> None: ...
    def remove(self, number: int) -> None: ...


@dataclass(eq=False)
class Shelf(Generic[T]):
    most: int
    """How many whole values it keeps. Fragments do not count; each table keeps its latest."""
    kept: dict[int, Made[T]] = field(default_factory=dict)
    jobs: dict[int, Job] = field(default_factory=dict)
    """By the number that the value will get. Both are replaced, not changed: tabs share them."""
    picked: int | None = None
    setback: Job | None = None
    """The latest job, if it ended without a value."""
    _store: Store[T] | None = None
    _controls_at_setback: list[Inputs | None] = field(default_factory=list)
    _count: int = 0
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def keep_in(self, store: Store[T]) -> None:
        """Take over what the store holds, and save all that is finished from now on."""
        self._store = store
        for made in store.load():
            self._keep(made)
            self._count = made.number

    def start(self, job: Job) -> Job:
        """Add a job. Return the one that is at work on its inputs, which may be an earlier one."""
        with self._lock:
            if earlier := self.job_for(job.inputs):
                return earlier
            self._count += 1
            self.jobs, self.setback = self.jobs | {self._count: job}, None
            if (store := self._store) and not job.shared:
                number, inputs = self._count, job.inputs
                job.on_whole = lambda value: store.save(Made(value, inputs, number))
            return job

    def open(self, value: T, inputs: Inputs, file: str, is_whole: bool = True) -> None:
        with self._lock:
            self._count += 1
            self._keep(Made(value, inputs, self._count, is_whole, file))
            self.picked = self._count

    def collect(self, table: str | None) -> None:
        """Take over what has ended. A whole value of `table` comes on screen."""
        with self._lock:
            for number, job in self.jobs.items():
                if not job.is_over:
                    continue
                made = Made(job.value, job.inputs, number, not job.was_cut_short)
                if job.value is None:
                    self.setback, self._controls_at_setback = job, []
                else:
                    self._keep(made)
                self.jobs = {key: other for key, other in self.jobs.items() if key != number}
                if job.value is None or job.was_cut_short:
                    self.picked = None if self.picked == number else self.picked
                elif made.is_of(table) and not job.shared:
                    self.picked = number

    def setback_for(self, controls: Inputs | None) -> Job | None:
        """Return the setback, until the controls move from where they stood when it was shown."""
        self._controls_at_setback = self._controls_at_setback or [controls]
        if self._controls_at_setback != [controls]:
            self.setback = None
        return self.setback

    def rename(self, old: Stamp, new: Stamp) -> None:
        """Let what was made from one file pass for made from the same content under a new name."""

        def renamed(made: Made[T]) -> Made[T]:
            inputs = {name: new if value == old else value for name, value in made.inputs.items()}
            return replace(made, inputs=inputs) if inputs != made.inputs else made

        with self._lock:
            self.kept = {number: renamed(made) for number, made in self.kept.items()}

    def pick(self, number: int | None) -> None:
        self.picked, self.setback = number, None

    def remove(self, number: int) -> None:
        with self._lock:
            self.kept = {key: made for key, made in self.kept.items() if key != number}
            if self._store:
                self._store.remove(number)

    def made_from(self, inputs: Inputs | None) -> Made[T] | None:
        return next((made for made in self.whole() if made.inputs == inputs), None)

    def job_for(self, inputs: Inputs | None) -> Job | None:
        active = (job for job in self.jobs.values() if not job.is_stopping and not job.error)
        return next((job for job in active if job.inputs == inputs), None)

    def whole(self) -> list[Made[T]]:
        """List the whole values, the latest first."""
        return [made for made in reversed(self.kept.values()) if made.is_whole]

    def next_to_go(self) -> Made[T] | None:
        whole = self.whole()
        return whole[-1] if len(whole) + len(self.jobs) >= self.most and whole else None

    def on_screen(self, table: str | None, inputs: Inputs | None = None) -> Made[T] | None:
        """Return what the user picked, or else the best there is of `table`, whole or not."""
        number = self._number_on_screen(table, inputs)
        if (job := self.jobs.get(number)) and (so_far := job.partial):
            return Made(so_far(), job.inputs, number, is_whole=False)
        return self.kept.get(number)

    def is_watching(self, job: Job, table: str | None) -> bool:
        return self.jobs.get(self._number_on_screen(table)) is job

    def _number_on_screen(self, table: str | None, inputs: Inputs | None = None) -> int:
        under_way = {number: job for number, job in self.jobs.items() if job.partial}
        numbers = [
            *(number for number in (*self.kept, *under_way) if number == self.picked),
            *(made.number for made in self.whole() if made.inputs == inputs),
            *(made.number for made in self.whole() if made.is_of(table)),
            *(number for number, job in under_way.items() if table_of(job.inputs) == table),
            *(number for number, made in self.kept.items() if made.is_of(table)),
        ]
        return numbers[0] if numbers else 0

    def _keep(self, new: Made[T]) -> None:
        def is_outdone(old: Made[T]) -> bool:
            if (old.inputs, old.file) == (new.inputs, new.file):
                return new.is_whole or not old.is_whole
            return not (old.is_whole or new.is_whole or new.file) and old.is_of(
                table_of(new.inputs)
            )

        for old in list(filter(is_outdone, self.kept.values())):
            self.remove(old.number)
        self.kept = dict(sorted((self.kept | {new.number: new}).items()))
        for old in self.whole()[self.most :]:
            self.remove(old.number)
