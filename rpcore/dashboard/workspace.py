"""Holds all that one browser has loaded and computed, within a bound on memory."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from rpcore.dashboard.shelf import Inputs, Job, Shelf, Stamp, inputs_of
from rpcore.data.dataset import Dataset
from rpcore.errors import InputError
from rpcore.reading.options import FURTHER_FILES, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from rpcore.evaluation.verdict.verdict import RunResult
    from rpcore.model.model import FittedModel
    from rpcore.model.predicting import ExternalScore
    from rpcore.papers.exhibits import Reproduction
    from rpcore.reading.formats.input_file import InputFile
    from rpcore.reading.meaning.matching import NewRows

T = TypeVar("T")

TABLE_FILES = ("data", *FURTHER_FILES)
_DEPENDENTS = {"data": tuple(FURTHER_FILES), "test": ("test_labels",)}
"""The uploads that go when another goes."""
MOST_RUNS, _MOST_MODELS, _MOST_REPRODUCTIONS = 24, 3, 4


@dataclass(frozen=True, eq=False)
class Upload:
    stamp: Stamp
    source: "InputFile"
    is_mended: bool = False
    """Whether it follows other content under the same name."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """A table that was read without a refusal."""

    dataset: Dataset
    file: str
    """As the command line would name it."""
    options: ReadOptions = field(default_factory=ReadOptions)
    uploads: Mapping[str, Upload] = field(default_factory=dict)
    """By the names in `TABLE_FILES`. A sample has none."""
    test: Dataset | None = None

    @property
    def inputs(self) -> Inputs:
        return table_inputs(self.file, self.uploads, self.options)


class NewRowsResult(NamedTuple):
    """What a model made of new rows."""

    rows: "NewRows"
    table: "pd.DataFrame"
    """The predictions or, without a target, the reduced rows."""
    notes: tuple[str, ...]
    score: "ExternalScore | None" = None


def table_inputs(file: str, uploads: Mapping[str, Upload], options: ReadOptions) -> Inputs:
    stamps = {name: uploads[name].stamp if name in uploads else None for name in TABLE_FILES}
    return stamps | {"data": stamps["data"] or Stamp(file)} | inputs_of(options)


@dataclass(eq=False)
class Workspace:
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    data: Loaded | None = None
    """The table in use. One that is refused does not replace it."""
    sample: str | None = None
    """The sample or generated table that the Data page asks for; None for the upload."""
    refusal: str = ""
    """Why that is not the table in use."""
    uploads: dict[str, Upload] = field(default_factory=dict)
    set_aside: dict[str, Upload] = field(default_factory=dict)
    """The further files of the uploaded table's previous version."""
    choices: dict[str, Any] = field(default_factory=dict)
    """The widgets' values."""
    runs: "Shelf[RunResult]" = field(default_factory=lambda: Shelf(MOST_RUNS))
    models: "Shelf[FittedModel]" = field(default_factory=lambda: Shelf(_MOST_MODELS))
    opened_model: "Shelf[FittedModel]" = field(default_factory=lambda: Shelf(1))
    answers: Shelf[NewRowsResult] = field(default_factory=lambda: Shelf(1))
    _papers: "dict[str, Shelf[Reproduction]]" = field(default_factory=dict)
    _first_stamps: dict[str, Stamp] = field(default_factory=dict)
    _memos: dict[str, tuple[tuple[Any, ...], Any]] = field(default_factory=dict)

    @property
    def table(self) -> str | None:
        return self.data.file if self.data else None

    @property
    def shelves(self) -> list[Shelf[Any]]:
        return [self.runs, self.models, self.opened_model, *self._papers.values()]

    @property
    def jobs(self) -> list[Job]:
        return [job for shelf in self.shelves for job in shelf.jobs.values()]

    def reproductions(self, paper: str) -> "Shelf[Reproduction]":
        return self._papers.setdefault(paper, Shelf(_MOST_REPRODUCTIONS))

    def use(self, data: Loaded | None) -> None:
        self.data, self.refusal = data, ""
        for shelf in (self.runs, self.models):
            shelf.pick(None)

    def collect(self) -> None:
        for shelf in self.shelves:
            shelf.collect(self.table)

    def hold(self, name: str, new: Upload) -> None:
        """Keep an upload. Other content under its name may be the file mended, or another table.

        So what belonged to the old one is set aside, for the user to ask for again.
        """
        old = self.uploads.get(name)
        if old and old.stamp == new.stamp:
            return
        waiting = self.set_aside | {
            further: self.uploads[further] for further in FURTHER_FILES if further in self.uploads
        }
        self.forget(name)
        if name == "data" and old and old.stamp.name == new.stamp.name:
            self.set_aside = waiting
        first = self._first_stamps.setdefault(new.stamp.name, new.stamp)
        self.uploads[name] = replace(new, is_mended=first != new.stamp)

    def forget(self, name: str) -> None:
        """Drop an upload, the files that describe it, and all that was worked out from them."""
        for further in (name, *_DEPENDENTS.get(name, ())):
            self.set_aside.pop(further, None)
            if old := self.uploads.pop(further, None):
                memos = self._memos.items()
                self._memos = {key: memo for key, memo in memos if old.stamp not in memo[0]}

    def memo(self, name: str, key: tuple[Any, ...], compute: Callable[[], T]) -> T:
        """Compute once. The last value or refusal is kept, until an upload in `key` goes."""
        memo = self._memos.get(name)
        if memo is None or memo[0] != key:
            memo = None
            self._memos.pop(name, None)  # before its successor takes as much memory again
            try:
                memo = key, compute()
            except InputError as error:
                memo = key, InputError(error.message)  # the traceback would hold the file
            self._memos[name] = memo
        if isinstance(memo[1], InputError):
            raise InputError(memo[1].message)
        return memo[1]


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
        for job in workspace.jobs:
            job.cancel()


def _has_work(workspace: Workspace) -> bool:
    """Tell whether it holds more than the one run that every visitor is given."""
    pieces = sum(len(shelf.kept) + len(shelf.jobs) for shelf in workspace.shelves)
    return bool(workspace.uploads) or pieces > 1


def _bytes_in(value: Any, seen: set[int]) -> int:
    """Count the bytes of the arrays and files that `value` holds, each once."""
    if isinstance(value, str | int | float) or callable(value) or id(value) in seen:
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray | bytes):
        return len(value) if isinstance(value, bytes) else value.nbytes
    if isinstance(value, list | tuple):
        parts = value
    else:
        parts = list(
            (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
        )
    return sum(_bytes_in(part, seen) for part in parts)
