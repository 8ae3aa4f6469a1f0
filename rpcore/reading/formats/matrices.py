"""A block of numbers, dense or sparse, as the features of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rpcore.data.limits import check_cells, check_entries
from rpcore.errors import InputError, require
from rpcore.reading.formats.cells import CellWriter
from rpcore.reading.formats.notation import tidy
from rpcore.reading.formats.table import Format, Matrix, Table, distinct_names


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
    if samples is None:
        grid = CellWriter(1 + height, 0).finish()
        samples = Table(name, grid, format, np.arange(height + 1), np.arange(0))
    require(
        (len(samples.body), len(names)) == values.shape,
        f"{name} has {height:,} rows of {width:,} numbers, but describes {len(samples.body):,} "
        f"samples and {len(names):,} features. Save it again.",
    )
    return replace(
        samples, format=format, matrix=Matrix(values, names), measurements_only=True, oriented=True
    )


def _dense(name: str, values: np.ndarray) -> np.ndarray:
    check_cells(name, *values.shape)
    single = np.can_cast(values.dtype, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(values, np.float32 if single else np.float64)


def _sparse(name: str, values: Any) -> Any:
    from scipy.sparse import csr_array

    check_entries(name, *values.shape, values.nnz)
    try:
        if hasattr(values, "check_format"):  # scipy's own loops trust the stored positions
            values.check_format()
            require((np.diff(values.indptr) >= 0).all(), damaged(name, "sparse matrix"))
    except ValueError:
        raise InputError(damaged(name, "sparse matrix")) from None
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


def damaged(name: str, what: str) -> str:
    return f"{name} is a damaged or incomplete {what}. Save or download it again."
