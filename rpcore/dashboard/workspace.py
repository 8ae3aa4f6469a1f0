"""Holds all that one browser has loaded and computed, within a bound on memory.

A reload empties Streamlit's session state, so data, results and the controls' values live here.
"""

import hashlib
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from rpcore.dashboard.keeping import Folder, SavedFiles
from rpcore.dashboard.shelf import Inputs, Job, Made, Shelf, Stamp, inputs_of, is_from
from rpcore.data.dataset import Dataset
from rpcore.data.design import parts_of_design
from rpcore.errors import InputError, require
from rpcore.messages import listed
from rpcore.reading.formats.counts import is_matrix_market
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.parquet import is_parquet
from rpcore.reading.formats.spectra import are_spectra
from rpcore.reading.options import FURTHER_FILES, ReadOptions
from rpcore.storage.files import model_bytes, read_model, read_run, run_bytes

if TYPE_CHECKING:
    import pandas as pd

    from rpcore.evaluation.verdict.verdict import RunResult
    from rpcore.model.model import FittedModel
    from rpcore.model.predicting import ExternalScore
    from rpcore.papers.exhibits import Reproduction
    from rpcore.reading.meaning.matching import NewRows

T = TypeVar("T")

TABLE_FILES = ("data", *FURTHER_FILES)
NEW_ROWS, NEW_LABELS = "new rows", "new labels"
_DEPENDENTS = {"data": tuple(FURTHER_FILES), "test": ("test_labels",), NEW_ROWS: (NEW_LABELS,)}
"""The uploads that go when another goes."""
MOST_RUNS, _MOST_MODELS, _MOST_REPRODUCTIONS = 24, 12, 4
_FOLDER_PREFIXES = {"test": "validation-", NEW_ROWS: "new-"}
"""A browser does not name the folder of several files, and a command must tell two such apart."""


@dataclass(frozen=True, eq=False)
class Upload:
    stamp: Stamp
    source: InputFile
    is_mended: bool = False
    """Whether it follows other content under the same name."""

    @classmethod
    def of(cls, files: Sequence[InputFile], role: str = "data") -> "Upload":
        """Take one file, or the parts of one table."""
        digest, source = hashlib.sha256(), InputFile.from_parts(files)
        prefix = _FOLDER_PREFIXES.get(role, "")
        if len(files) > 1 and are_spectra(source):
            source = InputFile(prefix + "spectra", tuple(files))
            digest.update(repr([file.name for file in files]).encode())  # the samples' names
        elif len(files) > 1 and all(map(is_parquet, files)):
            source = InputFile(prefix + "parts", tuple(files))
        else:
            require(
                len(files) == 1 or is_matrix_market(source),
                f"{listed([file.name for file in files], str)} are not the parts of one table, as "
                "spectra or a Matrix Market set are. Choose one table at a time.",
            )
        for file in files:
            digest.update(file.data)
        return cls(Stamp(source.name, digest.hexdigest()), source)

    @property
    def is_folder(self) -> bool:
        """Tell whether its name is made up, and stands for a folder of its files."""
        parts = self.source.parts
        return parts is not None and all(part.name != self.stamp.name for part in parts)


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

    def is_table_of(self, run: "Made[RunResult]") -> bool:
        """Tell whether the run is of this table, as it is read now.

        A run that was opened from a file has no digest, so it goes by all that it holds.
        """
        if not run.file:
            return is_from(run.inputs, self.inputs)
        result, dataset = run.value.result, self.dataset
        about, rows = result.about, len(dataset.y)
        names, design = result.samples and result.samples.names, parts_of_design(dataset.design)
        return (
            (about.rows, about.features) == dataset.X.shape
            and (about.target, about.classes) == (dataset.target, dataset.classes)
            and set(about.covariates) == set(dataset.schema.covariates)
            and all(
                part in design and design[part].column == factor.column
                for part, factor in about.design.items()
            )
            and np.array_equal(result.y[:rows], dataset.y, equal_nan=True)
            and (not names or names[:rows] == dataset.sample_names)
            and bool(dataset.target or names or about.name == dataset.name)
            and set(result.ranking.names if result.ranking else ()) <= set(dataset.schema.features)
        )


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
    """The digest of its browser's cookie, which also names its folder."""
    folder: Folder | None = None
    """None for a browser without the cookie, which could never find its files again."""
    data: Loaded | None = None
    """The table in use. One that is refused does not replace it."""
    sample: str | None = None
    """The sample or generated table that the Data page asks for; None for the upload."""
    refusal: str = ""
    """Why that is not the table in use."""
    uploads: dict[str, Upload] = field(default_factory=dict)
    set_aside: dict[str, Upload] = field(default_factory=dict)
    """The further files of an earlier upload, which is `set_aside_from`."""
    set_aside_from: Stamp | None = None
    choices: dict[str, Any] = field(default_factory=dict)
    """The widgets' values."""
    runs: "Shelf[RunResult]" = field(default_factory=lambda: Shelf(MOST_RUNS))
    models: "Shelf[FittedModel]" = field(default_factory=lambda: Shelf(_MOST_MODELS))
    opened_model: "Shelf[FittedModel]" = field(default_factory=lambda: Shelf(1))
    answers: Shelf[NewRowsResult] = field(default_factory=lambda: Shelf(1))
    reconnected: set[tuple[Stamp | None, ...]] = field(default_factory=set)
    """The sets of files whose controls stand as the user left them, and not at the defaults."""
    _papers: "dict[str, Shelf[Reproduction]]" = field(default_factory=dict)
    _first_stamps: dict[str, Stamp] = field(default_factory=dict)
    _memos: dict[str, tuple[tuple[Any, ...], Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.folder:
            self.runs.keep_in(SavedFiles(self.folder, "run", run_bytes, read_run))
            self.models.keep_in(SavedFiles(self.folder, "model", model_bytes, read_model))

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
        earlier = self.set_aside_from and self.set_aside_from.name
        if data and data.uploads and earlier == self.table != data.file:
            self.set_aside = {}  # their table was good, and has been replaced by another
        self.data, self.refusal = data, ""
        for shelf in (self.runs, self.models):
            shelf.pick(None)
        if data:
            runs = [run for run in self.runs.whole() if data.is_table_of(run)]
            if runs and runs[0].file:
                self.runs.pick(runs[0].number)

    @property
    def has_work(self) -> bool:
        """Tell whether it holds more than the one run that every visitor is given."""
        pieces = sum(len(shelf.kept) + len(shelf.jobs) for shelf in self.shelves)
        return bool(self.uploads) or pieces > 1

    def collect(self) -> None:
        for shelf in self.shelves:
            shelf.collect(self.table)

    def hold(self, name: str, new: Upload) -> None:
        """Keep an upload. The further files of the table that it replaces are set aside.

        They return if that very table does. For other content, which may be the file mended or
        another table altogether, the user can ask for them.
        """
        old = self.uploads.get(name)
        if old and old.stamp == new.stamp:
            return
        if name == "data" and old:
            further = {key: self.uploads[key] for key in FURTHER_FILES if key in self.uploads}
            waiting = further or self.set_aside.copy()
            self.forget(name)
            self.set_aside = waiting
            self.set_aside_from = old.stamp if further else self.set_aside_from
            if new.stamp == self.set_aside_from:
                self.use_set_aside()
        else:
            self.forget(name)
        self._recognise(new.stamp)
        first = self._first_stamps.setdefault(new.stamp.name, new.stamp)
        self.uploads[name] = replace(new, is_mended=first != new.stamp)

    def use_set_aside(self) -> None:
        self.uploads |= self.set_aside
        self.set_aside = {}

    def _recognise(self, new: Stamp) -> None:
        """Reconnect work that was read from disk to its file, even under another name."""
        for shelf in (self.runs, self.models):
            values = {value for made in shelf.whole() for value in made.inputs.values()}
            for old in values - {new}:
                is_same = isinstance(old, Stamp) and old.digest == new.digest
                if is_same and old.name not in self._first_stamps:
                    shelf.rename(old, new)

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
        """Return the workspace of this id, which is another if a second tab was quicker."""
        with self._lock:
            workspace = self._all.setdefault(workspace.id, workspace)
            if len(self._all) > self._most:
                # Visitors who only looked must not push out someone's work.
                self._drop(min(list(self._all.values())[:-1], key=lambda other: other.has_work))
        return workspace

    def erase(self, workspace: Workspace) -> None:
        """Stop its jobs, and forget it in memory and on disk."""
        with self._lock:
            self._drop(workspace)
        if workspace.folder:
            workspace.folder.erase()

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
        self._all.pop(workspace.id, None)
        for job in workspace.jobs:
            job.cancel()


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
