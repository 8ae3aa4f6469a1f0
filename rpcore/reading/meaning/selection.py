"""The samples of a table, with any labels from a second file, as the steps of reading take them."""

from dataclasses import dataclass, replace

import numpy as np

from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.meaning.labels import find_link, join
from rpcore.reading.meaning.stray import sample_rows
from rpcore.reading.options import ReadOptions


@dataclass(frozen=True, eq=False)
class Selection:
    table: Table
    rows: np.ndarray
    """Which rows of `table.body` these are."""
    body: Cells
    id_column: int | None = None
    labels: "Selection | None" = None
    """The matching row of the labels file for each row."""

    def place(self, row: int) -> str:
        return self.table.place(self.rows[row])

    def narrowed(self, rows: np.ndarray) -> "Selection":
        labels = self.labels and self.labels.narrowed(rows)
        return replace(self, rows=self.rows[rows], body=self.body.rows(rows), labels=labels)

    def column(self, name: str, flag: str) -> tuple[str, Cells]:
        """The proper name and the cells of a column, from the labels file if that has it."""
        if self.labels and (self.labels.position(name) >= 0 or self.position(name) < 0):
            return self.labels.column(name, flag)
        position = self.table.find(name, flag)
        return self.table.columns[position], self.body[:, position]

    def position(self, name: str) -> int:
        """-1 if the table has no such column."""
        return int(match_names([name], self.table.columns)[0])


def select(table: Table, labels: Table | None, options: ReadOptions, account: Account) -> Selection:
    if labels is None:
        rows = sample_rows(table, account)
        id_column = table.find(options.id_column, "--id") if options.id_column else None
        return Selection(table, rows, table.body.rows(rows).without(options.missing), id_column)
    link = find_link(table, labels, options)
    rows, cells = join(link, sample_rows(link.table, account), account)
    joined = Selection(link.labels, rows, cells.without(options.missing), link.label_column)
    body = link.table.body.rows(rows).without(options.missing)
    return Selection(link.table, rows, body, link.column, joined)
