"""Files to tables to datasets: the one door to reading.

`read_table` parses a file and is the slow step; `build_dataset` applies the user's choice of
target and columns to its result. Every failure is an `InputError` that names cause and cure.
"""

from collections.abc import Sequence
from dataclasses import replace

from rpcore.data.dataset import Dataset, Schema
from rpcore.reading.account import refusals_reworded
from rpcore.reading.arrays import rows_from_frame
from rpcore.reading.formats.delimited import read_delimited, split_lines
from rpcore.reading.formats.frames import PARQUET_MAGIC, read_parquet
from rpcore.reading.formats.input_file import InputFile, decode, unpack
from rpcore.reading.formats.table import Format, Table
from rpcore.reading.formats.workbook import WORKBOOK_MAGIC, read_workbook
from rpcore.reading.meaning.building import dataset_from_table
from rpcore.reading.meaning.labels import apart_from
from rpcore.reading.meaning.matching import (
    ALL_FEATURES,
    Needs,
    NewRows,
    dataset_like,
    rows_from_table,
)
from rpcore.reading.meaning.names import match_respelled
from rpcore.reading.meaning.orientation import facing, oriented
from rpcore.reading.options import ReadOptions, of_file

__all__ = [
    "Format",
    "InputFile",
    "Needs",
    "NewRows",
    "ReadOptions",
    "Table",
    "build_dataset",
    "read_dataset",
    "read_labels",
    "read_rows",
    "read_table",
    "read_test",
    "rows_from_frame",
]

_GUESS = ReadOptions()


def read_table(source: InputFile, options: ReadOptions = _GUESS) -> Table:
    """The file's cells, with one sample in each row. Depends on `options.for_table()` alone."""
    source = unpack(source)
    if source.data.startswith(WORKBOOK_MAGIC):
        table = read_workbook(source, options)
    elif source.data.startswith(PARQUET_MAGIC) and b"\x00" in source.data:
        table = read_parquet(source)
    else:
        table = _read_text(source, options)
    return oriented(table, options)


def _read_text(source: InputFile, options: ReadOptions) -> Table:
    text, encoding = decode(source, options.encoding)
    lines = split_lines(source.name, text)
    del text  # as large as the file
    table = read_delimited(source.name, lines, options)
    if encoding == "cp1252" and not options.encoding:
        table.account.notes.append(
            "The file is not UTF-8 and was read as cp1252. If names look garbled, pass --encoding."
        )
    return replace(table, format=replace(table.format, encoding=encoding))


def build_dataset(
    table: Table, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    """The rows to learn from. A target that names a row turns the table."""
    if options.target and not labels:
        table = _facing(table, [options.target], options)
    return dataset_from_table(table, options, labels and read_labels(labels, table, options))


def read_dataset(
    source: InputFile, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    return build_dataset(read_table(source, options), options, labels)


def read_labels(labels: InputFile, table: Table, options: ReadOptions = _GUESS) -> Table:
    """The labels file of `table`, in its own layout. Of the same workbook, another sheet."""
    layout = options.for_labels()
    layout = replace(layout, samples_in_columns=bool(layout.samples_in_columns))

    def read(sheet: str | None) -> Table:
        with refusals_reworded(lambda text: of_file(text, "labels")):
            return read_table(labels, replace(layout, sheet=sheet))

    return apart_from(table, read(layout.sheet), read, options)


def read_test(
    source: InputFile, like: Dataset, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    """A validation file, in the features and classes of `like`. Columns match by name."""
    options = replace(options.for_test(), target=like.target)
    with refusals_reworded(lambda text: of_file(text, "test")):
        table = _read_for(source, like.schema, options)
        return dataset_like(table, like, options, labels and read_labels(labels, table, options))


def read_rows(
    source: InputFile, schema: Schema, options: ReadOptions = _GUESS, needs: Needs = ALL_FEATURES
) -> NewRows:
    """Rows to predict for. Columns match by name, in any order."""
    return rows_from_table(_read_for(source, schema, options, needs), schema, options, needs)


def _facing(table: Table, columns: Sequence[str], options: ReadOptions) -> Table:
    return facing(table, columns) if options.samples_in_columns is None else table


def _read_for(
    source: InputFile, schema: Schema, options: ReadOptions, needs: Needs = ALL_FEATURES
) -> Table:
    """The known names settle what a short file leaves open: its header and its way round."""
    table, features = read_table(source, options), needs.features(schema)
    if options.header is None and not (table.format.header or table.matrix):
        first_row = match_respelled(features, table.body[0].text())
        if (first_row >= 0).all():
            table = read_table(source, replace(options, header=True))
    return _facing(table, features, options)
