"""Files to tables to datasets: the one door to reading.

`read_table` parses a file and is the slow step; `build_dataset` applies the user's choice of
target and columns to its result. Every failure is an `InputError` that names cause and cure.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from rpcore.data.dataset import Dataset, Schema
from rpcore.errors import require
from rpcore.reading.formats.delimited import read_delimited, split_lines
from rpcore.reading.formats.frames import PARQUET_MAGIC, as_frame, read_parquet, table_from_frame
from rpcore.reading.formats.input_file import InputFile, decode, unpack
from rpcore.reading.formats.table import Format, Table, match_names
from rpcore.reading.formats.workbook import WORKBOOK_MAGIC, read_workbook
from rpcore.reading.meaning.building import dataset_from_table
from rpcore.reading.meaning.matching import NewRows, dataset_like, rows_from_table
from rpcore.reading.meaning.orientation import facing, has_samples_in_columns, turn
from rpcore.reading.options import ReadOptions

__all__ = [
    "Format",
    "InputFile",
    "NewRows",
    "ReadOptions",
    "Table",
    "build_dataset",
    "read_dataset",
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
    asked = options.samples_in_columns
    return turn(table) if (has_samples_in_columns(table) if asked is None else asked) else table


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
    """The rows that have a target. A target that names a row turns the table."""
    if options.target and not labels:
        table = _facing(table, [options.target], options)
    return dataset_from_table(table, options, _read_labels(labels, options))


def read_dataset(
    source: InputFile, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    return build_dataset(read_table(source, options), options, labels)


def read_test(
    source: InputFile, like: Dataset, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    """A validation file, in the features and classes of `like`. Columns match by name."""
    table = _read_for(source, like.schema, options)
    return dataset_like(table, like, options, _read_labels(labels, options))


def read_rows(source: InputFile, schema: Schema, options: ReadOptions = _GUESS) -> NewRows:
    """Rows to predict for. Columns match by name, in any order."""
    return rows_from_table(_read_for(source, schema, options), schema, options)


def rows_from_frame(data: Any, schema: Schema) -> NewRows:
    """Rows to predict for: a data frame's columns match by name, an array's by position."""
    frame = as_frame("X", data)
    if not isinstance(data, pd.DataFrame):
        require(
            frame.shape[1] == len(schema.features),
            f"X has {frame.shape[1]} columns, but the model takes {len(schema.features)}. Give "
            "those in order, or a data frame with their names.",
        )
        frame = frame.set_axis(schema.features, axis=1)
    return rows_from_table(table_from_frame("X", frame), schema, _GUESS)


def _facing(table: Table, columns: Sequence[str], options: ReadOptions) -> Table:
    return facing(table, columns) if options.samples_in_columns is None else table


def _read_labels(labels: InputFile | None, options: ReadOptions) -> Table | None:
    how = ReadOptions(encoding=options.encoding, samples_in_columns=False)
    return read_table(labels, how) if labels else None


def _read_for(source: InputFile, schema: Schema, options: ReadOptions) -> Table:
    """The known names settle what a short file leaves open: its header and its way round."""
    table = read_table(source, options)
    if options.header is None and not table.format.header:
        first_row = match_names(schema.features, table.body[0].text())
        if (first_row >= 0).all():
            table = read_table(source, replace(options, header=True))
    return _facing(table, schema.features, options)
