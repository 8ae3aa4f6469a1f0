"""A block of numbers, dense or sparse, as the features of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rpcore.data.limits import check_cells, check_entries
from rpcore.errors import InputError, require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.formats.cells import CellWriter
from rpcore.reading.formats.input_file import is_damaged, refusing_damage
from rpcore.reading.formats.notation import tidy
from rpcore.reading.formats.table import Format, Matrix, Table, distinct_names, match_names


def matrix_table(
    name: str,
    format: Format,
    values: Any,
    features: Sequence[str] | None = None,
    samples: Table | None = None,
) -> Table:
    """(rows, p) values, the names of their columns, and a table that describes their rows."""
    require(
        values.ndim == 2,
        f"{name} must have two dimensions, rows and features, not the shape {values.shape}.",
    )
    height, width = values.shape
    require(height and width, f"{name} is empty: it has {height} rows of {width} columns.")
    require(
        values.dtype.kind in "biuf",
        f"{name} holds values of the type {values.dtype}. Save it with real numbers.",
    )
    values = _dense(name, values) if isinstance(values, np.ndarray) else _sparse(name, values)
    if features is None:
        format, features = replace(format, header=False), [""] * width
    names = distinct_names([tidy(text) or f"col{n}" for n, text in enumerate(features, 1)])
    samples = samples or table_without_columns(name, height, format)
    require(
        (len(samples.body), len(names)) == values.shape,
        f"{name} has {height:,} rows of {width:,} numbers, but describes {len(samples.body):,} "
        f"samples and {len(names):,} features. Save it again.",
    )
    return replace(
        samples, format=format, matrix=Matrix(values, names), measurements_only=True, oriented=True
    )


def choose_matrix(name: str, choices: Sequence[str], wanted: str | None) -> tuple[str, list[str]]:
    """The matrix that was asked for, or else the first, and a note if there are others."""
    position = 0 if wanted is None else match_names([wanted], choices)[0]
    others = [mention("matrix", other) for at, other in enumerate(choices) if at != position]
    require(
        position >= 0,
        Message("{} has no matrix {}. Set {}.", name, quoted(wanted), listed(others, str)),
    )
    note = f"The features are those of {quoted(choices[position])}. For others, set "
    return choices[position], [Message("{}{}.", note, listed(others, str))] if others else []


def table_without_columns(name: str, rows: int, format: Format) -> Table:
    return Table(name, CellWriter(1 + rows, 0).finish(), format, np.arange(rows + 1), np.arange(0))


def _dense(name: str, values: np.ndarray) -> np.ndarray:
    check_cells(name, *values.shape)
    single = np.can_cast(values.dtype, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(values, np.float32 if single else np.float64)


def _sparse(name: str, values: Any) -> Any:
    from scipy.sparse import csr_array

    rows, columns = values.shape
    check_entries(name, rows, columns, values.nnz)
    if hasattr(values, "check_format"):  # scipy's own loops trust the stored positions
        with refusing_damage(name, "sparse matrix"):
            values.check_format()
        require((np.diff(values.indptr) >= 0).all(), is_damaged(name, "sparse matrix"))
    matrix = csr_array(values.astype(np.float64))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if (unknown := np.flatnonzero(~np.isfinite(matrix.data))).size:
        raise InputError(
            f"{name} has the value {matrix.data[unknown[0]]} at row "
            f"{np.searchsorted(matrix.indptr, unknown[0], 'right')}, column "
            f"{matrix.indices[unknown[0]] + 1}. A sparse matrix must be finite: replace it."
        )
    return matrix
