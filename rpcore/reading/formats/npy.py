"""NumPy's .npy: one array. Its header is checked first, and nothing is ever unpickled."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells, check_columns, check_lines, check_unpacked
from rpcore.errors import require
from rpcore.reading.formats.blocks import Blocks, block_rows
from rpcore.reading.formats.frames import as_frame, table_from_frame
from rpcore.reading.formats.input_file import InputFile, is_damaged, refusing_damage
from rpcore.reading.formats.matrices import matrix_table
from rpcore.reading.formats.table import Format, Table
from rpcore.reading.options import ReadOptions

_WHAT = "NumPy array"


class Header(NamedTuple):
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2 and self.shape[1] > 1 and self.dtype.kind in "biuf"


def recognises(source: InputFile) -> bool:
    return source.head.startswith(np.lib.format.MAGIC_PREFIX)


def read(source: InputFile, options: ReadOptions) -> Table:
    with source.stream() as stream:
        return table_from_array(source.name, read_array(source.name, stream), options, "npy")


def blocks(source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
    with source.stream() as stream:
        header = read_header(source.name, stream)
    if not header.is_matrix or options.samples_in_columns:
        return None
    rows, width = header.shape
    check_columns(source.name, width)
    return Blocks(_tables(source), rows) if rows > block_rows(width) else None


def read_header(name: str, stream: IO[bytes]) -> Header:
    with refusing_damage(name, _WHAT):
        if np.lib.format.read_magic(stream) == (1, 0):
            header = Header(*np.lib.format.read_array_header_1_0(stream))
        else:
            header = Header(*np.lib.format.read_array_header_2_0(stream))
    require(min(header.shape, default=0) >= 0, is_damaged(name, _WHAT))
    return header


def read_array(name: str, stream: IO[bytes]) -> np.ndarray:
    shape, by_column, dtype = read_header(name, stream)
    require(
        not dtype.hasobject,
        f"{name} holds pickled Python objects, which could run code if they were loaded. Save "
        "numbers, as from array.astype(float) or numpy.stack(rows), or text, as from astype(str).",
    )
    require(dtype.itemsize and not dtype.shape, is_damaged(name, _WHAT))
    check_cells(name, shape[0] if shape else 1, math.prod(shape[1:]) * len(dtype.names or [""]))
    check_unpacked(name, math.prod(shape) * dtype.itemsize)
    values = _values(name, stream, math.prod(shape), dtype)
    return values.reshape(shape, order="F" if by_column else "C")


def table_from_array(name: str, array: np.ndarray, options: ReadOptions, kind: str) -> Table:
    """Numbers as a matrix; records, text or a single column, such as labels, as cells."""
    if array.ndim and array.size:
        check_lines(name, len(array))
    if array.dtype.names and array.ndim == 1:
        with refusing_damage(name, "array of records"):
            frame = pd.DataFrame({field: list(array[field]) for field in array.dtype.names})
        return table_from_frame(name, frame, kind)
    if array.ndim == 1 or array.shape[1:] == (1,) or array.dtype.kind in "SU":
        frame = as_frame(name, checked_text(name, array[:, None] if array.ndim == 1 else array))
        if frame.shape[1] == 1:
            frame.columns = ["label"]
        table = table_from_frame(name, frame, kind)
        return replace(table, format=Format(kind, header=False), positional=True)
    turned = bool(options.samples_in_columns)
    return matrix_table(name, Format(kind, samples_in_columns=turned), array.T if turned else array)


def checked_text(name: str, array: np.ndarray) -> np.ndarray:
    """The array in this machine's byte order, unless it is text that is not Unicode, or records."""
    require(array.dtype.kind != "V", f"{name} holds records in rows and columns. Save numbers.")
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if array.dtype.kind == "U" and array.size:
        with refusing_damage(name, _WHAT):
            array.view(np.uint32).astype("<u4").tobytes().decode("utf-32-le")
    return array


def _tables(source: InputFile) -> Iterator[Table]:
    # Plain reads and no memory map, whose pages would stay resident.
    with source.stream() as stream:
        (rows, width), by_column, dtype = read_header(source.name, stream)
        offset, step = stream.tell(), block_rows(width)
        for start in range(0, rows, step):
            count = min(step, rows - start)
            if by_column:
                values = np.empty((count, width), dtype)
                for column in range(width):
                    with refusing_damage(source.name, _WHAT):
                        stream.seek(offset + (column * rows + start) * dtype.itemsize)
                    values[:, column] = _values(source.name, stream, count, dtype)
            else:
                values = _values(source.name, stream, count * width, dtype).reshape(count, width)
            table = matrix_table(source.name, Format("npy"), values)
            yield replace(table, lines=table.lines + start)


def _values(name: str, stream: IO[bytes], count: int, dtype: np.dtype) -> np.ndarray:
    data = np.empty(count * dtype.itemsize, np.uint8)
    require(stream.readinto(data) == len(data), is_damaged(name, _WHAT))  # type: ignore[attr-defined]
    return data.view(dtype)
