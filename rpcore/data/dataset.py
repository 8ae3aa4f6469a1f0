"""A table as the engine takes it: numbers, any target, and an account of how it was read."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rpcore.data.design import Design
from rpcore.engine.sparse import is_sparse, settled
from rpcore.engine.targets import TargetKind, kind_of
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, mention, quoted, sample_at

Task = Literal["classification", "regression"]
Matrix = Any
"""A NumPy array, or a SciPy `csr_array`."""


LABEL_TYPES: dict[str, tuple[str, Callable[[str], object]]] = {
    "boolean": ("(?i)true|false", lambda text: text.lower() == "true"),
    "integer": ("0|-?[1-9][0-9]{0,17}", int),
    "real": (r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]{1,2})?", float),
    "text": ("(?s).*", str),
}
"""For each type that class labels can have: how it is spelled, and how to read it back."""


def are_of_type(classes: Sequence[str], label_type: str) -> bool:
    """Tell whether all of these labels spell values of this type, and different ones."""
    if label_type not in LABEL_TYPES:
        return False
    spelling, read = LABEL_TYPES[label_type]
    is_spelled = all(re.fullmatch(spelling, label) for label in classes)
    return is_spelled and len(set(map(read, classes))) == len(classes)


def typed_labels(classes: Sequence[str], label_type: str) -> np.ndarray:
    """Return the classes as their user had them."""
    labels = [LABEL_TYPES[label_type][1](label) for label in classes]
    return np.array(labels, dtype=object if label_type == "text" else None)


@dataclass(frozen=True)
class Schema:
    """The input columns, in the order of `X`."""

    features: tuple[str, ...]
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The categories of each text column. `X` holds positions in them; NaN if blank or unseen."""
    missing: tuple[str, ...] = ()
    """Further spellings of "missing" that the user named, such as a sentinel."""
    name_column: str | None = None
    """The column that named the training samples, and so names new ones."""
    sentinels: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """For each column that has any, the target too, the numbers that stand for "missing"."""
    censored: dict[str, int] = field(default_factory=dict)
    """The columns in which a blank means "beyond what can be measured": −1 below, +1 above."""
    ends: np.ndarray | None = field(default=None, compare=False)
    """(2, p) for further rows: what "below" and "above the limit" stand for in other columns."""
    batches: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The column of batches, which is no feature, with those that the training rows came from."""
    decimal_comma: bool = False
    """Whether the training table was text with a decimal comma."""
    long: tuple[str, ...] = ()
    """If the training table was a long one, its columns of samples, features and values."""
    targets: tuple[str, ...] = ()
    """The names of the quantities to predict, if there are several."""
    covariates: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each covariate, which is no feature, with its categories; none for a quantity."""
    subjects: str | None = None
    """The column that names each row's subject."""
    subjects_are_stems: bool = False
    """Whether only a part of those names tells the subject, as P7 does of P7_before."""
    stem_cut: str | None = None
    """Which part that is, as a key of `possible_stems`. An older model does not say."""
    units: tuple[str, ...] = ()
    """If the training spectra stated any, the units of their axis and readings, or blanks."""

    @property
    def covariate_width(self) -> int:
        """The number of columns in `Design.covariates`."""
        return sum(max(len(levels) - 1, 1) for levels in self.covariates.values())

    @property
    def width(self) -> int:
        """The number of columns once each category is one."""
        return len(self.features) + sum(len(names) - 1 for names in self.levels.values())


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to learn from. Nothing has been imputed, scaled or one-hot encoded yet."""

    name: str
    X: Matrix
    """(n, p), never infinite. Dense: C order, NaN where missing, and float64 unless it came as a
    float32 matrix without a target. A sparse table that is too large to make dense is a
    float64 `csr_array` with nothing missing."""
    y: np.ndarray
    """(n,) positions in `classes`, or float64 values. Without a target, (n, 0); with several,
    (n, T), and NaN where a row lacks one."""
    schema: Schema
    target: str | None
    """Of several targets, their names as a phrase."""
    classes: tuple[str, ...] = ()
    """Empty when the target is a number."""
    design: Design = field(default_factory=Design)
    sample_names: tuple[str, ...] | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    """Column name to the reason why it was set aside."""
    notes: tuple[str, ...] = ()
    """What was done to the table, in plain sentences."""
    warnings: tuple[str, ...] = ()
    """What may make the scores wrong: possible leaks, repeated names, rows left out."""
    row_numbers: np.ndarray | None = None
    """(n,) where each row is in its source, from 1; None means 1 to n."""
    row_noun: str = "row"
    """What `row_numbers` count: "line", "row" or "column"."""
    sampled_from: int | None = None
    """The rows of the file, if `X` is only a sample of them."""
    all_rows: Callable[[], Iterator[Matrix]] | None = None
    """For such a sample: reads all rows of the file again, a block at a time."""
    shares_groups: bool = False
    """Of validation rows: whether one of their groups also has training rows."""
    stored_entries: int | None = None
    """Of a table that came as a sparse matrix, whether or not it stayed one."""

    positions: np.ndarray | None = None
    given_rows: int | None = None
    """(n,) each row's position among the `given_rows` samples that the source held; None if no
    sample was left out."""
    excluded: tuple[str, ...] = ()
    """The places, such as "line 12", of the samples that the user excluded."""
    label_type: str = "text"
    """One of `LABEL_TYPES`: what the classes were before they became text."""

    def __post_init__(self) -> None:
        if is_sparse(self.X):
            object.__setattr__(self, "stored_entries", self.X.nnz)
            object.__setattr__(self, "X", settled(self.X))

    @property
    def kind(self) -> TargetKind:
        return kind_of(len(self.classes), self.target is not None, len(self.schema.targets))

    @property
    def first_target(self) -> str | None:
        """The column that `ReadOptions.target` names, of one target or of several."""
        return self.schema.targets[0] if self.schema.targets else self.target

    @property
    def task(self) -> Task | None:
        if self.target is None:
            return None
        return "classification" if self.classes else "regression"

    @property
    def groups(self) -> np.ndarray | None:
        return self.design.groups

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.X)

    @property
    def places(self) -> np.ndarray:
        """(n,) where each row is in its source, from 1."""
        return np.arange(1, len(self.y) + 1) if self.row_numbers is None else self.row_numbers

    @property
    def given_positions(self) -> np.ndarray:
        return np.arange(len(self.y)) if self.positions is None else self.positions

    def place(self, row: int) -> str:
        """Say where a row is, for someone who looks at the file: "line 12"."""
        return f"{self.row_noun} {self.places[row]}"

    def name_of_row(self, row: int) -> str:
        """The text with which `ReadOptions.exclude` leaves out this row and no other."""
        if self.sample_names is None:
            return self.place(row).split()[-1]
        name = self.sample_names[row]
        return name if name and self.sample_names.count(name) == 1 else self.place(row)


@dataclass(frozen=True, eq=False)
class Register:
    """What the n samples of a table can be called."""

    source: str
    noun: str
    numbers: np.ndarray
    """(n,) with `noun`, the places that messages name, such as "line 12"."""
    names: np.ndarray | None = None
    aliases: Sequence[np.ndarray] = ()
    """(n,) each: further names, such as those in a labels file or of the groups."""

    def without(self, texts: Sequence[str]) -> tuple[np.ndarray, str]:
        """The rows that none of `texts` stands for, and a note about the others."""
        gone = np.unique(np.concatenate([self._rows_of(text.strip()) for text in texts]))
        require(
            len(gone) < len(self.numbers),
            Message("{} leaves no sample of {}. Exclude fewer.", mention("exclude"), self.source),
        )
        shown = listed(gone, self._show, 30)
        note = Message("Excluded {} on request: {}.", counted(len(gone), "sample"), shown)
        return np.setdiff1d(np.arange(len(self.numbers)), gone), note

    def _rows_of(self, text: str) -> np.ndarray:
        readings = [] if self.names is None else [self.names == text]
        if place := re.fullmatch(rf"({self.noun} )?([0-9]{{1,15}})", text):
            # A bare number must not be taken for a place where it may be a mistyped name.
            readings.append((self.numbers == int(place[2])) & (bool(place[1]) | self._nameless()))
        for rows in (*readings, *(alias == text for alias in self.aliases)):
            if text and rows.any():
                return np.flatnonzero(rows)
        raise InputError(
            Message("{} has no sample {} for {}. ", self.source, quoted(text), mention("exclude"))
            + self._hint(text)
        )

    def _nameless(self) -> np.ndarray:
        if self.names is None:
            return np.ones(len(self.numbers), dtype=bool)
        return (self.names == "") | pd.Series(self.names).duplicated(keep=False).to_numpy()

    def _hint(self, text: str) -> str:
        first, last = self.numbers[0], self.numbers[-1]
        if self.names is None:
            return f"Its samples have no names: give a {self.noun} number from {first} to {last}."
        if close := difflib.get_close_matches(text, list(dict.fromkeys(self.names[:10_000]))):
            return f"Did you mean {listed(close)}?"
        return f"Give a name, such as {quoted(self.names[0])}, or a place: '{self.noun} {first}'."

    def _show(self, row: int) -> str:
        place = f"{self.noun} {self.numbers[row]}"
        return place if self.names is None else sample_at(self.names[row], place)


def without_samples(dataset: Dataset, texts: Sequence[str]) -> Dataset:
    """A dataset that came ready, less the samples that `texts` stand for."""
    if not texts:
        return dataset
    rows, note = _register_of(dataset).without(texts)
    gone = tuple(map(dataset.place, np.setdiff1d(np.arange(len(dataset.y)), rows)))
    return replace(only_rows(dataset, rows), notes=(*dataset.notes, note), excluded=gone)


def only_rows(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """These rows, which keep their names and their places in the file."""
    register = _register_of(dataset)
    return replace(
        dataset,
        X=dataset.X[rows],
        y=dataset.y[rows],
        design=dataset.design.of_rows(rows),
        sample_names=None if register.names is None else tuple(register.names[rows]),
        row_numbers=register.numbers[rows],
        positions=dataset.given_positions[rows],
        given_rows=dataset.given_rows or len(dataset.y),
    )


def target_columns(dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the (n,) values of each target by its name; nothing if there is none."""
    if dataset.schema.targets:
        return dict(zip(dataset.schema.targets, dataset.y.T, strict=True))
    return {} if dataset.target is None else {dataset.target: dataset.y}


def each_target(dataset: Dataset) -> Iterator[Dataset]:
    """Yield the table as it is for each of its targets, with the rows that have that one."""
    if not dataset.schema.targets:
        yield dataset
    for name, y in zip(dataset.schema.targets, dataset.y.T, strict=False):
        alone = replace(dataset, y=y, target=name, schema=replace(dataset.schema, targets=()))
        yield only_rows(alone, np.flatnonzero(~np.isnan(y))) if np.isnan(y).any() else alone


def without_features(dataset: Dataset, reasons: dict[str, str]) -> Dataset:
    """Set columns aside, each for its reason. Those that are no features are passed over."""
    schema = dataset.schema
    kept = [column for column, name in enumerate(schema.features) if name not in reasons]
    if len(kept) == len(schema.features):
        return dataset
    require(
        kept, f"{dataset.name} has no feature beside {listed(list(reasons))}. Add measurements."
    )
    levels = {name: levels for name, levels in schema.levels.items() if name not in reasons}
    return replace(
        dataset,
        X=dataset.X[:, kept] if dataset.is_sparse else dataset.X.take(kept, axis=1),
        schema=replace(schema, features=tuple(schema.features[at] for at in kept), levels=levels),
        ignored=dataset.ignored
        | {name: why for name, why in reasons.items() if name in schema.features},
    )


def _register_of(dataset: Dataset) -> Register:
    names = None if dataset.sample_names is None else np.array(dataset.sample_names, dtype=object)
    return Register(dataset.name, dataset.row_noun, dataset.places, names)
