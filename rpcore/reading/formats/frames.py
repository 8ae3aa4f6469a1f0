"""Data frames, arrays and Parquet files to a table."""

import io
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells, check_unpacked
from rpcore.errors import InputError, require
from rpcore.reading.formats.cells import CellWriter
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.matrices import matrix_table
from rpcore.reading.formats.table import Format, Table

PARQUET_MAGIC = b"PAR1"


def read_parquet(source: InputFile) -> Table:
    import pyarrow.parquet  # only Parquet files need it

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(source.data))
        about = file.metadata
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        check_cells(source.name, about.num_rows, about.num_columns)
        check_unpacked(source.name, sum(group.total_byte_size for group in groups))
        frame = file.read(use_pandas_metadata=True).to_pandas()
    except (pyarrow.ArrowException, OSError):
        raise InputError(
            f"{source.name} is a damaged or incomplete Parquet file. Save or download it again."
        ) from None
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return table_from_frame(source.name, frame, "parquet")


def as_frame(name: str, data: Any) -> pd.DataFrame:
    """A frame as it is; an array with the names of a file without a header."""
    if isinstance(data, pd.DataFrame):
        return data
    require(not hasattr(data, "toarray"), f"{name} is sparse. Pass {name}.toarray().")
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Make them equal.") from None
    require(
        array.ndim == 2,
        f"{name} must have two dimensions, rows and features, not the shape {array.shape}.",
    )
    return pd.DataFrame(array, columns=[f"col{n + 1}" for n in range(array.shape[1])], copy=False)


def table_from_frame(name: str, frame: pd.DataFrame, kind: str = "array") -> Table:
    height, width = frame.shape
    require(height and width, f"{name} is empty: it has {height} rows of {width} columns.")
    check_cells(name, height, width)
    writer = CellWriter(1 + height, width)
    rows, columns = np.arange(1, height + 1), np.arange(width)
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    values = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
    writer.write_numbers(rows, columns[numeric], values)
    others = frame.loc[:, ~numeric].to_numpy(object)
    writer.write_text(rows, columns[~numeric], np.where(pd.isna(others), "", _strings(others)))
    names = np.array([[str(name) for name in frame.columns]], dtype=object)
    writer.write_text(np.arange(1), columns, names)
    return Table(name, writer.finish(), Format(kind), np.arange(height + 1), columns + 1)


def table_from_sparse(name: str, data: Any) -> Table:
    """Any of scipy's sparse matrices or arrays."""
    return matrix_table(name, Format("array"), data)


_strings = np.frompyfunc(
    lambda cell: cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell), 1, 1
)
