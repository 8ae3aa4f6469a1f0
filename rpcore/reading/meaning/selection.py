"""Selects the samples of a table, each with any labels from a second file."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rpcore.data.dataset import Matrix
from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, quoted, sample_at, samples_listed
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.meaning.labels import Link, find_link, join_by_name, join_by_position
from rpcore.reading.meaning.stray import annotation_rows, rows_of_samples
from rpcore.reading.options import ReadOptions


@dataclass(frozen=True, eq=False)
class Selection:
    """Column positions count the table's own columns, and then those of its matrix."""

    table: Table
    rows: np.ndarray
    """Which rows of `table.body` these are."""
    missing: tuple[str, ...] = ()
    id_column: int | None = None
    labels: "Selection | None" = None
    """The matching row of the labels file for each row."""
    given: np.ndarray | None = None
    """The rows of `table.body` that were samples before any was left out; None for `rows`."""
    excluded: tuple[str, ...] = ()
    """The places of those that the user excluded."""

    @property
    def given_rows(self) -> np.ndarray:
        return self.rows if self.given is None else self.given

    @cached_property
    def body(self) -> Cells:
        return self.table.body.rows(self.rows).without(self.missing)

    @cached_property
    def matrix(self) -> Matrix:
        """Return these rows of the table's matrix, without a copy if that is all of them."""
        values = self.table.matrix.values if self.table.matrix else np.empty((len(self.rows), 0))
        return values if len(self.rows) == values.shape[0] else values[self.rows]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.table.columns + (self.table.matrix.names if self.table.matrix else ())

    @property
    def noun(self) -> str:
        """Return what `numbers` count: lines, rows or columns."""
        return self.table.place(0).split()[0]

    @property
    def numbers(self) -> np.ndarray:
        """Return where each row is in the file."""
        table = self.table
        return (table.positions if self.noun == "column" else table.lines)[self.rows + 1]

    def place(self, row: int) -> str:
        return self.table.place(self.rows[row])

    def narrowed(self, rows: np.ndarray) -> "Selection":
        if len(rows) == len(self.rows):
            return self
        labels = self.labels and self.labels.narrowed(rows)
        return replace(self, rows=self.rows[rows], labels=labels, given=self.given_rows)

    def cells(self, position: int) -> Cells:
        width = len(self.table.columns)
        if position < width:
            return self.body[:, position]
        values = self.matrix[:, [position - width]]
        values = values if isinstance(values, np.ndarray) else values.toarray()
        codes = np.zeros(len(values), dtype=np.int32)
        cells = replace(self.table.grid, numbers=values[:, 0].astype(float), codes=codes)
        return cells.without(self.missing)

    def column(self, name: str, setting: str) -> tuple[str, Cells]:
        """Return a column's proper name and its cells, from the labels file if that has it."""
        if self.labels and (self.labels.position(name) >= 0 or self.position(name) < 0):
            return self.labels.column(name, setting)
        position = self.find(name, setting)
        return self.columns[position], self.cells(position)

    def has(self, name: str) -> bool:
        return self.position(name) >= 0 or bool(self.labels and self.labels.has(name))

    def has_categories(self, name: str) -> bool:
        """Tell whether the file that supplies this column declares it to hold categories."""
        source = self.labels if self.labels and self.labels.has(name) else self
        return name in source.table.categories

    def position(self, name: str) -> int:
        """Return a column's position, or -1 if the table has no such column."""
        if name in self.columns:
            return self.columns.index(name)
        return int(match_names([name], self.columns)[0])

    def find(self, name: str, setting: str) -> int:
        """Return the position of the column that the user named for a setting."""
        position = self.position(name)
        return position if position >= 0 else self.table.find(name, mention(setting))


def select(table: Table, labels: Table | None, options: ReadOptions, account: Account) -> Selection:
    """Select the rows to learn from or to validate on."""
    link = find_link(table, labels, options) if labels else None
    if link:
        return _joined(link, options, account)
    samples = select_rows(table, options, account)
    if not labels:
        return samples
    rows = join_by_position(table, labels, len(samples.rows), account)
    return replace(samples, labels=Selection(labels, rows, options.missing))


def select_rows(
    table: Table, options: ReadOptions, account: Account, every_row: bool = False
) -> Selection:
    rows = rows_of_samples(table, account, every_row, _annotations(table, options, account))
    if options.sample_columns and _has_plain_sample_columns(table):
        wanted = options.sample_columns.lower()
        chosen = np.array([wanted in name.lower() for name in table.body[rows, 0].text()])
        require(
            chosen.any(),
            Message(
                "No column of {} has {} in its heading. Give {} a part of those that hold the "
                "samples.",
                table.name,
                quoted(options.sample_columns),
                mention("sample_columns"),
            ),
        )
        _note_other_columns(table, rows[~chosen], account)
        rows = rows[chosen]
    id_column = table.find(options.id_column, mention("id_column")) if options.id_column else None
    return Selection(table, rows, options.missing, id_column)


def _joined(link: Link, options: ReadOptions, account: Account) -> Selection:
    table, labelled = link.in_table.table, link.pairing.found >= 0
    rows = rows_of_samples(table, account, skipped=_annotations(table, options, account, labelled))
    if (unlike := link.pairing.unlike) is not None and _has_plain_sample_columns(table):
        _note_other_columns(table, rows[unlike[rows]], account)
        rows = rows[~unlike[rows]]
    given, (rows, label_rows) = rows, join_by_name(link, rows, account)
    labels = Selection(link.in_labels.table, label_rows, options.missing, link.in_labels.position)
    return Selection(table, rows, options.missing, link.in_table.position, labels, given)


def _has_plain_sample_columns(table: Table) -> bool:
    return table.format.samples_in_columns and not (table.format.tool or table.matrix)


def _annotations(
    table: Table, options: ReadOptions, account: Account, labelled: np.ndarray | None = None
) -> np.ndarray:
    """Mark the rows that describe the features. One that has labels is a sample after all."""
    found = annotation_rows(table) & (not options.plain)
    if labelled is not None:
        found &= ~labelled
    if found.any():
        rows = np.flatnonzero(found)
        names = table.body[:, 0].text()
        shown = listed(rows, lambda row: sample_at(names[row], table.place(row)))
        account.notes.append(
            Message(
                "Skipped for describing the features, not a sample: {}. If that is wrong, set {}.",
                shown,
                mention("plain", True),
            )
        )
    return found


def _note_other_columns(table: Table, rows: np.ndarray, account: Account) -> None:
    if rows.size:
        account.notes.append(
            Message(
                "Skipped {} not headed like the samples: {}. Choose others with {}.",
                counted(len(rows), "column"),
                samples_listed(table.body[rows, 0].text(), most=5),
                mention("sample_columns"),
            )
        )
