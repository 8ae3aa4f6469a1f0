"""A file's cells under their column names, held whole or as a run of blocks."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from rpcore.data.dataset import Task
from rpcore.data.limits import MAX_SAMPLE_CELLS, MAX_SAMPLE_ROWS
from rpcore.errors import InputError, require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells, loose, stacked_cells
from rpcore.reading.formats.input_file import InputFile

TARGET, NAMES, ANNOTATION = "target", "names", "annotation"
CATEGORY, QUANTITY = "category", "quantity"
"""What a format may declare of a column. An annotation describes a sample, and is no feature."""

BLOCK_CELLS = 2**21
Block = TypeVar("Block")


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
    units: tuple[str, ...] = ()
    """Of spectra that state any: the units of the axis and of the readings, or blanks."""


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
    categories: frozenset[str] = frozenset()
    """The columns that the file declares to hold categories, whatever their role. Their
    `Cells.labels` keep the file's spelling, and as a target they are classes. Only those that
    would pass for numeric features also have the role `CATEGORY`."""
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
    source: InputFile | None = None
    """Of a sample: the file, which can be read again."""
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
        """Return the names as the file has them: perhaps blank, perhaps repeated."""
        return list(self.grid[0].text())

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Return distinct names: `colN` for a blank one, `name_2` for a repeat."""
        turned = self.format.samples_in_columns
        positions = range(1, len(self.header) + 1) if turned else self.positions
        return distinct_names(
            [name or f"col{n}" for name, n in zip(self.header, positions, strict=True)]
        )

    def preview(self, rows: int = 10, columns: int = 20) -> pd.DataFrame:
        """Return the top left corner, as strings."""
        text, names = self.body[:rows, :columns].text(), self.columns[:columns]
        if self.matrix:
            shown = max(columns - len(names), columns // 2)
            corner = self.matrix.values[:rows, :shown]
            corner = corner if isinstance(corner, np.ndarray) else corner.toarray()
            text = np.hstack([text, np.char.mod("%g", corner).astype(object)])
            names = distinct_names([*names, *self.matrix.names[:shown]])
        return pd.DataFrame(text, columns=names)

    def with_rows(self, rows: np.ndarray) -> "Table":
        """Keep only these rows of `body`, with their places in the file."""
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
        """Say where a row of `body` is, in the words of someone who looks at the file."""
        if self.format.samples_in_columns and not self.matrix:
            return f"column {self.positions[row + 1]}"
        return f"{'line' if self.format.kind == 'text' else 'row'} {self.lines[row + 1]}"

    def find(self, name: str, setting: str) -> int:
        """Return the position of the column that the user named for `setting`."""
        if (position := match_names([name], self.columns)[0]) >= 0:
            return int(position)
        close = difflib.get_close_matches(str(name), self.columns, n=3)
        hint = f"Did you mean {listed(close)}?" if close else f"It has {listed(self.columns)}."
        if not self.columns:
            hint = "It holds nothing but a matrix of numbers."
        if not self.format.header:
            hint += Message(" If its first line holds names, set {}.", mention("header", True))
        noun = "row" if self.format.samples_in_columns else "column"
        raise InputError(
            Message("{} has no {} {} for {}. {}", self.name, noun, quoted(name), setting, hint)
        )


def match_names(
    wanted: Iterable[str], present: Sequence[str] | np.ndarray, shared: bool = False
) -> np.ndarray:
    """Return each wanted name's position, or -1. Case and spacing count only where they must.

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
    """Number the repeats among the names, as in `name_2`."""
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


@dataclass(frozen=True)
class Blocks(Generic[Block]):
    """Consecutive rows, read as they are asked for, and once only."""

    blocks: Iterator[Block]
    total: int | None
    """The number of rows in all, if the file states it."""

    def __iter__(self) -> Iterator[Block]:
        return self.blocks


def block_rows(width: int) -> int:
    return max(1, BLOCK_CELLS // max(1, width))


def width_of(table: Table) -> int:
    return len(table.columns) + (len(table.matrix.names) if table.matrix else 0)


def cut(table: Table, width: int) -> Iterator[Table]:
    """Cut the table into pieces that fit a block when their rows are made `width` wide."""
    rows = len(table.body)
    if table.matrix and not isinstance(table.matrix.values, np.ndarray):
        width = table.matrix.values.nnz // max(1, rows)  # sparse rows stay sparse
    if rows <= block_rows(width):
        yield table
    else:
        pieces = -(-rows // block_rows(width))
        yield from map(table.with_rows, np.array_split(np.arange(rows), pieces))


def with_ends_marked(tables: Iterable[Table]) -> Iterator[Table]:
    """Mark the first of the tables as opening the file, and the last as closing it."""
    previous = None
    for table in tables:
        if previous:
            yield replace(previous, closes=False)
        previous = replace(table, opens=previous is None)
    if previous:
        yield previous


def stacked(tables: Sequence[Table]) -> Table:
    """Put tables with the same columns, and samples in rows, one below the other."""
    first = tables[0]
    for table in tables:
        odd = sorted(set(_names(first)) ^ set(_names(table)))
        require(
            _names(first) == _names(table),
            f"The parts of {first.name} differ in their columns: "
            f"{listed(odd) or 'the order is not the same'}. Give them all the same.",
        )
    matrix = first.matrix and replace(
        first.matrix, values=np.concatenate([t.matrix.values for t in tables if t.matrix])
    )
    return replace(
        first,
        grid=stacked_cells([first.grid, *(table.body for table in tables[1:])]),
        lines=np.concatenate([first.lines, *(table.lines[1:] for table in tables[1:])]),
        malformed=tuple(problem for table in tables for problem in table.malformed),
        matrix=matrix,
    )


def sampled(tables: Iterable[Table], seed: int) -> Table:
    """Draw a uniform sample of the rows, in their order, in one pass.

    Each row draws a key and those with the smallest stay, so the sample depends neither on the
    format nor on the size of the blocks.
    """
    rng = np.random.default_rng(seed)
    kept: list[Table] = []
    keys, bound, total, size = np.empty(0), 1.0, 0, 0
    for table in tables:
        size = size or min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // width_of(table))
        drawn = rng.random(len(table.body))
        total += len(drawn)
        kept.append(table.with_rows(np.flatnonzero(drawn <= bound)))
        keys = np.r_[keys, drawn[drawn <= bound]]
        if len(keys) > 1.25 * size:
            keys, bound = _thin(kept, keys, size)
    _thin(kept, keys, min(size, total))
    sample, account = stacked(kept), Account()
    account.include(sample.account)
    account.notes.append(
        f"The file is too large to hold, so {len(sample.body):,} of its {total:,} rows were drawn "
        "at random."
    )
    return replace(sample, account=account, sampled_from=total)


def _thin(tables: list[Table], keys: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """Keep, in place, the rows with the `size` smallest keys. Return those keys and the last."""
    bound = float(np.partition(keys, size - 1)[size - 1])
    start = 0
    for position, table in enumerate(tables):
        stop = start + len(table.body)
        tables[position] = table.with_rows(np.flatnonzero(keys[start:stop] <= bound))
        start = stop
    return keys[keys <= bound], bound


def _names(table: Table) -> tuple[str, ...]:
    return table.columns + (table.matrix.names if table.matrix else ())


def told_apart(names: Sequence[str], ids: Sequence[str]) -> list[str]:
    """Add its id to each repeated name. A number would depend on the order within the file."""
    counts = Counter(names)
    return [
        f"{name}_{key}" if counts[name] > 1 and key not in ("", name) else name
        for name, key in zip(names, ids, strict=True)
    ]
