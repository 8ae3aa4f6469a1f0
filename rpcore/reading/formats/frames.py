"""Data frames and arrays as tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells
from rpcore.errors import InputError, require
from rpcore.reading.formats.cells import CellWriter
from rpcore.reading.formats.matrices import matrix_table
from rpcore.reading.formats.notation import LONG_ID
from rpcore.reading.formats.table import NAMES, Format, Table
from rpcore.reading.formats.vectors import Vectors, with_vectors

as_strings = np.frompyfunc(
    lambda cell: cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell), 1, 1
)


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
    """A column with a list or an array of numbers in each cell may become the matrix."""
    height, width = frame.shape
    require(height and width, f"{name} is empty: it has {height} rows of {width} columns.")
    objects = np.flatnonzero([dtype == np.dtype(object) for dtype in frame.dtypes])
    lists = {at: vectors for at in objects if (vectors := _vectors(frame.iloc[:, at]))}
    if lists:
        frame = frame.iloc[:, np.setdiff1d(np.arange(width), list(lists))]
    return with_vectors(cells_of_frame(name, frame, kind), list(lists.values()), None)


def cells_of_frame(name: str, frame: pd.DataFrame, kind: str) -> Table:
    height, width = frame.shape
    check_cells(name, height, width)
    writer = CellWriter(1 + height, width)
    rows, columns = np.arange(1, height + 1), np.arange(width)
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype=str)
    numeric = np.isin(kinds, list("iuf"))
    values = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
    writer.write_numbers(rows, columns[numeric], values)
    if (kinds[numeric] != "f").any():  # a long id would lose its last digits as a float
        longest = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
        numeric[numeric] = (kinds[numeric] == "f") | ~(longest >= LONG_ID)
    others = frame.loc[:, ~numeric].astype(object).to_numpy()
    writer.write_text(rows, columns[~numeric], np.where(pd.isna(others), "", as_strings(others)))
    names = np.array([[str(name) for name in frame.columns]], dtype=object)
    writer.write_text(np.arange(1), columns, names)
    return Table(name, writer.finish(), Format(kind), np.arange(height + 1), columns + 1)


def table_from_sparse(name: str, data: Any) -> Table:
    """Any of scipy's sparse matrices or arrays."""
    return matrix_table(name, Format("array"), data)


def table_of_names(name: str, title: str, names: Sequence[str]) -> Table:
    """One column, which names the samples."""
    return replace(table_from_frame(name, pd.DataFrame({title: names})), roles={title: NAMES})


def _vectors(column: pd.Series) -> Vectors | None:
    filled = column.notna().to_numpy()
    cells = column.to_numpy()[filled]
    if not cells.size or not all(isinstance(cell, list | np.ndarray) for cell in cells):
        return None
    try:
        values = np.concatenate(list(cells))
    except ValueError:
        return None
    if values.ndim > 1 or values.dtype.kind not in "iuf":
        return None
    lengths = np.zeros(len(column), dtype=np.int64)
    lengths[filled] = [len(cell) for cell in cells]
    return Vectors(str(column.name), lengths, lambda: values)
