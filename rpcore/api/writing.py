"""Tables to CSV, Parquet or npy, a block at a time."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from rpcore.errors import require
from rpcore.views.export import CsvWriter

Write = Callable[[pd.DataFrame], None]
"""Takes the next block. All have the same columns."""


@contextmanager
def _csv(file: IO[bytes]) -> Iterator[Write]:
    yield CsvWriter(file).write


@contextmanager
def _parquet(file: IO[bytes]) -> Iterator[Write]:
    import pyarrow.parquet  # only Parquet files need it

    with ExitStack() as opened:
        writer = None

        def write(block: pd.DataFrame) -> None:
            nonlocal writer
            table = pyarrow.Table.from_pandas(block, preserve_index=False)
            if writer is None:
                new = pyarrow.parquet.ParquetWriter(file, table.schema, use_dictionary=False)
                writer = opened.enter_context(new)
            writer.write_table(table)

        yield write


@contextmanager
def _npy(file: IO[bytes]) -> Iterator[Write]:
    """Only the numbers. NumPy leaves room in the header for the count of rows to grow."""
    require(file.seekable(), "An npy file cannot be written to a pipe. Name a file.")
    rows = 0

    def write(block: pd.DataFrame) -> None:
        nonlocal rows
        values = np.ascontiguousarray(block.select_dtypes("number"))
        rows += len(values)
        header = np.lib.format.header_data_from_array_1_0(values)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, values.shape[1])})
        file.seek(0, io.SEEK_END)
        file.write(values.data)

    yield write


WRITERS = {"csv": _csv, "parquet": _parquet, "npy": _npy}
FORMATS = tuple(WRITERS)


def format_of(path: Path) -> str:
    """By the suffix. A name without one, such as a pipe's, means CSV."""
    suffix = path.suffix.lower().removeprefix(".") or "csv"
    require(
        suffix in FORMATS,
        f"The ending of {path.name} names no format that can be written. Use .csv, .parquet or "
        ".npy.",
    )
    return suffix


def table_bytes(table: pd.DataFrame, format: str) -> bytes:
    buffer = io.BytesIO()
    with WRITERS[format](buffer) as write:
        write(table)
    return buffer.getvalue()
