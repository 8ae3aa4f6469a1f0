"""NumPy's npy and npz, and SciPy's sparse npz. Nothing is ever unpickled."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from rpcore.data.limits import (
    check_cells,
    check_columns,
    check_entries,
    check_lines,
    check_unpacked,
)
from rpcore.errors import require
from rpcore.messages import listed
from rpcore.reading.formats.frames import as_frame, matrix_table, table_from_frame
from rpcore.reading.formats.input_file import InputFile, is_damaged, refusing_damage
from rpcore.reading.formats.table import Blocks, Format, Table, block_rows
from rpcore.reading.formats.variables import Variable, table_of_variables
from rpcore.reading.options import ReadOptions

_WHAT = "NumPy array"
_LONGEST_HEADER = 2**20
"""NumPy's own limit is reached by records of 500 fields."""


class Header(NamedTuple):
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2 and self.shape[1] > 1 and self.dtype.kind in "biuf"


def is_npy(source: InputFile) -> bool:
    return source.head.startswith(np.lib.format.MAGIC_PREFIX)


def read_npy(source: InputFile, options: ReadOptions) -> Table:
    with source.stream() as stream:
        return table_from_array(source.name, read_array(source.name, stream), options, "npy")


def npy_blocks(source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
    with source.stream() as stream:
        header = read_header(source.name, stream)
    if not header.is_matrix or options.samples_in_columns:
        return None
    rows, width = header.shape
    check_columns(source.name, width)
    return Blocks(_tables(source), rows) if rows > block_rows(width) else None


def read_header(name: str, stream: IO[bytes], longest: int = _LONGEST_HEADER) -> Header:
    with refusing_damage(name, _WHAT):
        version = np.lib.format.read_magic(stream)
        if version == (1, 0):
            header = Header(*np.lib.format.read_array_header_1_0(stream, longest))
        else:
            header = Header(*np.lib.format.read_array_header_2_0(stream, longest))
        if version >= (3, 0) and (names := header.dtype.names):
            # NumPy has no public reader of this header, which differs only in being UTF-8.
            header.dtype.names = tuple(name.encode("latin-1").decode() for name in names)
    require(min(header.shape, default=0) >= 0, is_damaged(name, _WHAT))
    return header


def read_array(name: str, stream: IO[bytes]) -> np.ndarray:
    """Read an array, once its header has been held against the limits of a table."""
    shape, _, dtype = header = read_header(name, stream)
    require(
        not dtype.hasobject,
        f"{name} holds pickled Python objects, which could run code if they were loaded. Save "
        "numbers, as from array.astype(float) or numpy.stack(rows), or text, as from astype(str).",
    )
    require(dtype.itemsize and not dtype.shape, is_damaged(name, _WHAT))
    check_cells(name, shape[0] if shape else 1, math.prod(shape[1:]) * len(dtype.names or [""]))
    check_unpacked(name, math.prod(shape) * dtype.itemsize)
    return read_values(name, stream, header)


def read_values(name: str, stream: IO[bytes], header: Header) -> np.ndarray:
    """Read what follows a header. This takes as much memory as the header asks for."""
    values = _values(name, stream, math.prod(header.shape), header.dtype)
    return values.reshape(header.shape, order="F" if header.by_column else "C")


def table_from_array(name: str, array: np.ndarray, options: ReadOptions, kind: str) -> Table:
    """Read numbers as a matrix, and records, text or a single column as cells."""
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
    """Return the array in this machine's byte order. Refuse invalid text, and records."""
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


def is_npz(source: InputFile) -> bool:
    members = source.members()
    return bool(members) and all(member.endswith(".npy") for member in members)


def read_npz(source: InputFile, options: ReadOptions) -> Table:
    with source.archive() as archive:
        headers = {
            member.removesuffix(".npy"): read_header(source.name, archive.open(member))
            for member in source.members()
        }

        def load(key: str) -> np.ndarray:
            return read_array(source.name, archive.open(f"{key}.npy"))

        if {"format", "shape", "data"} <= set(headers):
            return _sparse(source, headers, load, options)
        pickled = [key for key, header in headers.items() if header.dtype.hasobject]
        variables = {
            key: Variable(
                header.shape,
                partial(lambda key: checked_text(source.name, load(key)), key),
                header.dtype.kind in "biuf",
            )
            for key, header in headers.items()
            if header.dtype.kind in "biufSUM"
        }
        if len(headers) == 1 or not any(
            one.is_numeric and one.shape[1:] > (1,) for one in variables.values()
        ):
            largest = max(headers, key=lambda key: math.prod(headers[key].shape))
            return table_from_array(source.name, load(largest), options, "npz")
        table = table_of_variables(source.name, "npz", variables, options)
    if pickled:
        table.account.warnings.append(
            f"Left out {listed(pickled)}: pickled Python objects could run code if they were "
            "loaded. Save text as from array.astype(str)."
        )
    return table


def _sparse(
    source: InputFile,
    headers: dict[str, Header],
    load: Callable[[str], np.ndarray],
    options: ReadOptions,
) -> Table:
    from scipy.sparse import load_npz

    name, turned = source.name, bool(options.samples_in_columns)
    with refusing_damage(name, "sparse matrix"), source.open() as stream:
        shape = [int(size) for size in load("shape")]
        require(len(shape) == 2, f"{name} must have two dimensions, not the shape {tuple(shape)}.")
        check_entries(name, shape[turned], shape[not turned], math.prod(headers["data"].shape))
        check_unpacked(name, sum(math.prod(h.shape) * h.dtype.itemsize for h in headers.values()))
        matrix = load_npz(stream)  # which never unpickles
    return matrix_table(
        name, Format("npz", samples_in_columns=turned), matrix.T if turned else matrix
    )
