"""Finished work of one kind, and the jobs that will add to it.

Nothing leaves a shelf because a job starts, fails or is cancelled: only a whole new value can push
out an old one. Every value knows its inputs, so a page can tell whether its controls still match.
"""

import threading
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from rpcore.dashboard.inputs import Inputs, table_of
from rpcore.dashboard.jobs import Job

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


@dataclass(eq=False)
class Shelf(Generic[T]):
    most: int
    """Whole values. Fragments do not count, and only the latest of each table is kept."""
    kept: dict[int, Made[T]] = field(default_factory=dict)
    jobs: dict[int, Job] = field(default_factory=dict)
    """By the number that the value will get. Both are replaced, not changed: tabs share them."""
    picked: int | None = None
    setback: Job | None = None
    """The latest job, if it ended without a value."""
    _count: int = 0
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def start(self, job: Job) -> Job:
        """Returns the job that is at work on these inputs, which may be an earlier one."""
        with self._lock:
            if earlier := self.job_for(job.inputs):
                return earlier
            self._count += 1
            self.jobs, self.setback = self.jobs | {self._count: job}, None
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
                    self.setback = job
                else:
                    self._keep(made)
                self.jobs = {own: other for own, other in self.jobs.items() if own != number}
                if job.value is None or job.was_cut_short:
                    self.picked = None if self.picked == number else self.picked
                elif made.is_of(table) and not job.shared:
                    self.picked = number

    def pick(self, number: int | None) -> None:
        self.picked, self.setback = number, None

    def remove(self, number: int) -> None:
        with self._lock:
            self.kept = {own: made for own, made in self.kept.items() if own != number}

    def made_from(self, inputs: Inputs | None) -> Made[T] | None:
        return next((made for made in self.whole() if made.inputs == inputs), None)

    def job_for(self, inputs: Inputs | None) -> Job | None:
        active = (job for job in self.jobs.values() if not job.is_stopping and not job.error)
        return next((job for job in active if job.inputs == inputs), None)

    def whole(self) -> list[Made[T]]:
        """The latest first."""
        return [made for made in reversed(self.kept.values()) if made.is_whole]

    def next_to_go(self) -> Made[T] | None:
        whole = self.whole()
        return whole[-1] if len(whole) + len(self.jobs) >= self.most and whole else None

    def on_screen(self, table: str | None, inputs: Inputs | None = None) -> Made[T] | None:
        """What the user picked; else the best there is of `table`, even if it is not whole."""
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

        kept = {number: old for number, old in self.kept.items() if not is_outdone(old)}
        self.kept = dict(sorted((kept | {new.number: new}).items()))
        for old in self.whole()[self.most :]:
            self.remove(old.number)
