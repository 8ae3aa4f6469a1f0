"""A file's cells under their column names, and how the file was understood."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.dataset import Task
from rpcore.errors import InputError
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.formats.notation import loose

TARGET, NAMES, ANNOTATION = "target", "names", "annotation"
CATEGORY, QUANTITY = "category", "quantity"
"""What a format may declare of a column. An annotation describes a sample, and is no feature."""


@dataclass(frozen=True)
class Format:
    """What was understood, under the names of `ReadOptions`. None where it does not apply."""

    kind: str
    """The file's format, such as "text" or "parquet"; "array" for data from Python."""
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool = True
    skip_lines: int = 0
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    samples_in_columns: bool = False
    tool: str | None = None
    """The program or archive whose marks the file bears."""
    matrix: str | None = None


@dataclass(frozen=True, eq=False)
class Matrix:
    """Features that a file holds as one block of numbers."""

    values: Any
    """(rows, p): floats of any precision, or a finite float64 `csr_array`."""
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    grid: Cells
    """(1 + rows, columns). Row 0 holds the names, blank if there are none, so that turning the
    table is a transposition."""
    format: Format
    lines: np.ndarray
    """Where each row of the unturned grid is in the file, from 1."""
    positions: np.ndarray
    """Where each column of the unturned grid is in the file, from 1."""
    account: Account = field(default_factory=Account)
    malformed: tuple[str, ...] = ()
    """A description of each line that was left out because its fields do not fit the columns."""
    matrix: Matrix | None = None
    """With it, the grid holds only what describes the samples, and may have no columns."""
    roles: dict[str, str] = field(default_factory=dict)
    """What the format declares of columns, by name."""
    aside: dict[str, str] = field(default_factory=dict)
    """Columns that the format says are not features, with the reason."""
    task: Task | None = None
    """What the format declares of its `TARGET`."""
    measurements_only: bool = False
    """Only a `TARGET` or an `ANNOTATION` can be guessed to be the target."""
    oriented: bool = False
    """The format settles which way round the table is."""
    positional: bool = False
    """Labels that, by their format, follow the order of the samples and do not name them."""
    sampled_from: int | None = None
    """The number of rows in the file, if the table holds a sample of them."""
    opens: bool = True
    closes: bool = True
    """Whether the table holds the first, and the last, rows of its file. A block may not."""

    @property
    def body(self) -> Cells:
        return self.grid[1:]

    @cached_property
    def header(self) -> list[str]:
        """The names as the file has them: perhaps blank, perhaps repeated."""
        return list(self.grid[0].text())

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Distinct names: `colN` for a blank one, `name_2` for a repeat."""
        turned = self.format.samples_in_columns
        positions = range(1, len(self.header) + 1) if turned else self.positions
        return distinct_names(
            [name or f"col{n}" for name, n in zip(self.header, positions, strict=True)]
        )

    def preview(self, rows: int = 10, columns: int = 20) -> pd.DataFrame:
        """The top left corner, as strings."""
        text, names = self.body[:rows, :columns].text(), self.columns[:columns]
        if self.matrix:
            shown = max(columns - len(names), columns // 2)
            corner = self.matrix.values[:rows, :shown]
            corner = corner if isinstance(corner, np.ndarray) else corner.toarray()
            text = np.hstack([text, np.char.mod("%g", corner).astype(object)])
            names = distinct_names([*names, *self.matrix.names[:shown]])
        return pd.DataFrame(text, columns=names)

    def with_rows(self, rows: np.ndarray) -> "Table":
        """Only these rows of `body`, which keep their places in the file."""
        kept = np.r_[0, rows + 1]
        matrix = self.matrix and replace(self.matrix, values=self.matrix.values[rows])
        table = replace(self, grid=self.grid[kept].compacted(), matrix=matrix)
        if self.format.samples_in_columns and not self.matrix:
            return replace(table, positions=self.positions[kept])
        return replace(table, lines=self.lines[kept])

    def turned(self) -> "Table":
        format = replace(self.format, samples_in_columns=not self.format.samples_in_columns)
        return replace(self, grid=self.grid.T, format=format)

    def place(self, row: int) -> str:
        """Where a row of `body` is, in the words of someone who looks at the file."""
        if self.format.samples_in_columns and not self.matrix:
            return f"column {self.positions[row + 1]}"
        return f"{'line' if self.format.kind == 'text' else 'row'} {self.lines[row + 1]}"

    def find(self, name: str, setting: str) -> int:
        """The position of the column that the user named for `setting`."""
        if (position := match_names([name], self.columns)[0]) >= 0:
            return int(position)
        close = difflib.get_close_matches(str(name), self.columns, n=3)
        hint = f"Did you mean {listed(close)}?" if close else f"It has {listed(self.columns)}."
        if not self.format.header:
            hint += Message(" If its first line holds names, set {}.", mention("header", True))
        noun = "row" if self.format.samples_in_columns else "column"
        raise InputError(
            Message("{} has no {} {} for {}. {}", self.name, noun, quoted(name), setting, hint)
        )


def match_names(
    wanted: Iterable[str], present: Sequence[str] | np.ndarray, shared: bool = False
) -> np.ndarray:
    """The position of each wanted name, or -1. Case and spacing only count where they must.

    Unless positions may be `shared`, a name that matched exactly is not matched again loosely.
    """
    wanted = [str(name) for name in wanted]
    exact = {name: position for position, name in enumerate(present)}
    found = np.array([exact.get(name, -1) for name in wanted], dtype=np.int64)
    if (found < 0).any():
        taken = set() if shared else set(wanted)
        keys = {position: loose(name) for name, position in exact.items() if name not in taken}
        counts = Counter(keys.values())
        near = {key: position for position, key in keys.items() if counts[key] == 1 and key}
        found[found < 0] = [near.get(loose(wanted[i]), -1) for i in np.flatnonzero(found < 0)]
    return found


def distinct_names(names: list[str]) -> tuple[str, ...]:
    """With `name_2` for a repeat."""
    taken, copies = set(names), Counter[str]()
    if len(taken) == len(names):
        return tuple(names)
    distinct = []
    for name in names:
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            name = f"{name}_{copies[name]}"
            taken.add(name)
        distinct.append(name)
    return tuple(distinct)
