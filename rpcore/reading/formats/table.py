"""A file's cells under their column names, and how the file was understood."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rpcore.errors import InputError
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.formats.notation import loose
from rpcore.wording import listed, quoted


@dataclass(frozen=True)
class Format:
    """What was understood, under the names of `ReadOptions`. None where it does not apply."""

    kind: str
    """"text", "workbook", "parquet" or "array"."""
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool = True
    skip_lines: int = 0
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    samples_in_columns: bool = False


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
        return _distinct(
            [name or f"col{n}" for name, n in zip(self.header, positions, strict=True)]
        )

    def preview(self, rows: int = 10, columns: int = 20) -> pd.DataFrame:
        """The top left corner, as strings."""
        return pd.DataFrame(self.body[:rows, :columns].text(), columns=self.columns[:columns])

    def turned(self) -> "Table":
        format = replace(self.format, samples_in_columns=not self.format.samples_in_columns)
        return replace(self, grid=self.grid.T, format=format)

    def place(self, row: int) -> str:
        """Where a row of `body` is, in the words of someone who looks at the file."""
        if self.format.samples_in_columns:
            return f"column {self.positions[row + 1]}"
        return f"{'line' if self.format.kind == 'text' else 'row'} {self.lines[row + 1]}"

    def find(self, name: str, flag: str) -> int:
        """The position of the column that the user named with `flag`."""
        if (position := match_names([name], self.columns)[0]) >= 0:
            return int(position)
        close = difflib.get_close_matches(str(name), self.columns, n=3)
        hint = f"Did you mean {listed(close)}?" if close else f"It has {listed(self.columns)}."
        if not self.format.header:
            hint += " If its first line holds names, pass --header."
        noun = "row" if self.format.samples_in_columns else "column"
        raise InputError(f"{self.name} has no {noun} {quoted(name)} for {flag}. {hint}")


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


def _distinct(names: list[str]) -> tuple[str, ...]:
    taken, copies = set(names), Counter[str]()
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
