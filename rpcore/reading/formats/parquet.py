"""Parquet: one file, or a folder of parts. A column of lists of numbers may be the matrix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells, check_lines, check_unpacked
from rpcore.errors import require
from rpcore.messages import listed
from rpcore.reading.formats.blocks import Blocks, block_rows, stacked
from rpcore.reading.formats.frames import cells_of_frame
from rpcore.reading.formats.input_file import InputFile, is_empty, refusing_damage
from rpcore.reading.formats.notation import LONG_ID
from rpcore.reading.formats.parquet_batches import ParquetRows
from rpcore.reading.formats.table import Table
from rpcore.reading.formats.vectors import Vectors, with_spelled_vectors, with_vectors
from rpcore.reading.options import ReadOptions

_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")


def recognises(source: InputFile) -> bool:
    return bool(parts(source))


def parts(source: InputFile) -> list[InputFile]:
    """The Parquet files among those of a folder; a Parquet file is its own only part."""
    files = [source] if source.parts is None else source.parts
    # One that is named so counts even if it is cut short, or its rows would be lost in silence.
    return [
        file
        for file in files
        if (file is not source and file.name.endswith(".parquet"))
        or (file.head.startswith(b"PAR1") and b"\x00" in file.head)
    ]


def read(source: InputFile, options: ReadOptions) -> Table:
    rows, values = _size(source)
    require(rows and values, is_empty(source.name))
    check_lines(source.name, rows)
    check_cells(source.name, rows, -(-values // rows))
    tables, size = [], 0
    for table, decoded in _tables(source, options):
        tables.append(table)
        check_unpacked(source.name, size := size + decoded)
    require(tables, is_empty(source.name))
    return stacked(tables)


def blocks(source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
    rows, values = _size(source)
    if not rows or rows <= block_rows(values // rows):
        return None
    return Blocks((table for table, _ in _tables(source, options)), rows)


@contextmanager
def _opened(part: InputFile) -> Iterator[ParquetRows]:
    with refusing_damage(part.name, "Parquet file"), part.open() as stream:
        yield ParquetRows(part.name, stream)


def _size(source: InputFile) -> tuple[int, int]:
    rows = values = 0
    for part in parts(source):
        with _opened(part) as file:
            rows, values = rows + file.rows, values + file.values
    return rows, values


def _tables(source: InputFile, options: ReadOptions) -> Iterator[tuple[Table, int]]:
    """Each block, and the bytes that its values take once they are decoded."""
    before, wanted = 0, options.matrix
    for part in parts(source):
        with _opened(part) as file:
            start = 0
            for batch, decoded in file.batches():
                frame, lists = _split(batch, file.index, start)
                for key, value in _PARTITION.findall(part.name):
                    frame[key] = frame.get(key, value)
                table = cells_of_frame(source.name, frame, "parquet")
                table = replace(table, lines=table.lines + before + start)
                if file.unread:
                    table.account.notes.append(f"Left out for being nested: {listed(file.unread)}.")
                table = with_vectors(table, lists, wanted)
                if not options.plain:
                    table = with_spelled_vectors(table, wanted)
                wanted, start = table.format.matrix, start + len(batch)
                yield table, decoded
            before += start


def _split(batch: Any, index: list[Any], start: int) -> tuple[pd.DataFrame, list[Vectors]]:
    """The plain columns, led by any index that pandas stored, and the columns of lists."""
    import pyarrow as pa

    names, columns, lists = [], [], []
    for counter in index:
        if isinstance(counter, dict) and counter["name"]:
            names.append(str(counter["name"]))
            rows = start + np.arange(len(batch))
            columns.append(pa.array(counter["start"] + counter["step"] * rows))
    pairs = zip(batch.schema.names, batch.columns, strict=True)
    for name, column in sorted(pairs, key=lambda pair: pair[0] not in index):
        column = getattr(column, "storage", column)
        if pa.types.is_nested(column.type):
            lists.append(_vectors(name, column))
        else:
            names.append(re.sub(r"^__index_level_\d+__$", "", name) if name in index else name)
            columns.append(column.cast(pa.string()) if _needs_spelling(column) else column)
    if not columns:
        return pd.DataFrame(index=range(len(batch))), lists
    return pa.table(columns, names=names).to_pandas(), lists


def _needs_spelling(column: Any) -> bool:
    """Python has no date past 9999, and pandas turns whole numbers with gaps into floats."""
    import pyarrow as pa

    if pa.types.is_integer(column.type) and column.null_count:
        return bool((np.abs(column.to_numpy(zero_copy_only=False)) >= LONG_ID).any())
    return pa.types.is_date(column.type)


def _vectors(name: str, column: Any) -> Vectors:
    lengths = column.value_lengths().fill_null(0).to_numpy()
    return Vectors(name, lengths, lambda: column.flatten().to_numpy(zero_copy_only=False))
