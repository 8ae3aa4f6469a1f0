"""The largest input that is read. Each limit is checked before the memory is taken."""

from rpcore.errors import InputError, require

MAX_BYTES = 2**30
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_CELLS = 100_000_000
"""Of a sparse matrix, only the stored entries count."""
MAX_SHEET_CELLS = 20_000_000
"""Lower for a workbook, whose cells each become a Python object."""
MAX_SAMPLE_ROWS = 50_000
MAX_SAMPLE_CELLS = 20_000_000
"""What is drawn from a file that is past the other limits."""
MAX_COLUMNS = 500_000
MAX_LINES = 5_000_000
MAX_CLASSES = 200
MAX_LEVELS = 100
"""A text column with more categories is set aside, unless the user keeps it."""
MAX_KEPT_LEVELS = 2_000
MAX_MAGNITUDE = 1e100
"""Larger numbers overflow when variances are multiplied, and count as infinite."""
_SMALL_SHAPE = 10_000_000


class TooLargeError(InputError):
    """The input cannot be held at once, though it might be read block by block."""


def _require_room(condition: bool, message: str) -> None:
    if not condition:
        raise TooLargeError(message)


def check_bytes(name: str, size: int) -> None:
    _require_room(
        size <= MAX_BYTES,
        f"{name} has {size / 2**20:,.0f} MiB, above the limit of {MAX_BYTES / 2**20:,.0f} MiB. "
        "If it is a table, compress it with gzip, or keep fewer rows or columns.",
    )


def check_unpacked(name: str, size: int) -> None:
    _require_room(
        size <= MAX_UNPACKED_BYTES,
        f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**20:,.0f} MiB. "
        "Keep fewer rows or columns.",
    )


def check_columns(name: str, columns: int) -> None:
    require(
        columns <= MAX_COLUMNS,
        f"{name} has {columns:,} columns, above the limit of {MAX_COLUMNS:,}. Keep fewer columns.",
    )


def check_cells(name: str, rows: int, columns: int) -> None:
    check_columns(name, columns)
    _require_room(
        rows * columns <= MAX_CELLS,
        f"{name} has {rows:,} rows of {columns:,} columns, above the limit of {MAX_CELLS:,} "
        "cells. Keep fewer rows or columns.",
    )


def check_entries(name: str, rows: int, columns: int, entries: int) -> None:
    """For a sparse matrix, whose shape costs its file nothing."""
    check_columns(name, columns)
    require(
        rows <= MAX_LINES,
        f"{name} has {rows:,} rows, above the limit of {MAX_LINES:,}. Keep fewer rows.",
    )
    require(
        entries <= MAX_CELLS,
        f"{name} stores {entries:,} entries, above the limit of {MAX_CELLS:,}. Keep fewer rows or "
        "columns.",
    )
    require(
        entries >= rows or rows * columns <= _SMALL_SHAPE,
        f"{name} claims {rows:,} rows of {columns:,} columns, but stores too few entries "
        f"({entries:,}) to fill that shape. Leave out the empty rows.",
    )


def check_lines(name: str, lines: int) -> None:
    _require_room(
        lines <= MAX_LINES,
        f"{name} has {lines:,} lines, above the limit of {MAX_LINES:,}. Keep fewer rows.",
    )


def check_sheet(name: str, rows: int, columns: int) -> None:
    require(
        rows * columns <= MAX_SHEET_CELLS,
        f"{name} has a sheet of {rows:,} rows and {columns:,} columns, above the limit of "
        f"{MAX_SHEET_CELLS:,} cells for a workbook. Delete any stray cells far from the table, "
        "or save it as CSV.",
    )
