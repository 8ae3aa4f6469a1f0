"""Where a table starts among the first rows of a file, and whether it starts with names."""

import re

import numpy as np

from rpcore.reading.formats.notation import (
    DATE,
    ID_NAME,
    TARGET_NAME,
    is_gap,
    is_number,
    is_word,
    number,
)

Row = list[str]
Column = tuple[str, list[str]]
"""A cell of the top row, and the cells below it."""
_FEWEST_IN_AXIS = 5
_WIDEST_FORM = 12
_NAME_SHAPE = re.compile(r"\d+")


def filled(row: Row) -> int:
    return sum(map(bool, row))


def is_wordy(row: Row, share: float = 0.9) -> bool:
    cells = [cell for cell in row[:200] if not is_gap(cell)]
    return bool(cells) and sum(map(is_word, cells)) >= share * len(cells)


def first_row(rows: list[Row], width: int) -> int:
    """The position of the header, or of the first data row, below any titles."""
    full = [row for row in rows if len(row) >= width]
    usual = float(np.median([filled(row) for row in full[len(full) // 2 :]]))
    for position, row in enumerate(rows[:-1]):
        below = rows[position + 1 :]
        if len(row) < width - 1 or any(row[width:]) or _is_title(row, usual):
            continue
        if not (_is_above_names(row, below, width) or _is_form(row, below, width)):
            return position
    last = len(rows) - 1
    return last if is_wordy(rows[last], 0.5) and filled(rows[last]) > filled(rows[0]) else 0


def _is_title(row: Row, usual: float) -> bool:
    """A few cells at the left, perhaps padded with separators as spreadsheets do."""
    cells = [cell for cell in row if cell]
    sparse = len(cells) <= usual / 2 or (len(cells) <= 2 and len(cells) < usual and not row[-1])
    lacks_corner = len(cells) == len(row) - 1 and not row[0]
    return not cells or (sparse and is_word(cells[0]) and not lacks_corner)


def _is_form(row: Row, below: list[Row], width: int) -> bool:
    """Whether `row` is like "Date; 1.2.2024; By; Kim", and full names come before any numbers."""
    dates = sum(bool(DATE.fullmatch(cell)) for cell in row[:_WIDEST_FORM])
    if filled(row) > _WIDEST_FORM or (row[-1] and not 0 < dates <= 2):
        return False
    for position, names in enumerate(below[:-2]):
        if len(names) < width - 1 or filled(names) < max(filled(row), len(names) - 1):
            continue
        if filled(names) == filled(row) and not dates:
            continue
        rest = [other for other in below[position + 1 :] if len(other) == width] or [names]
        heads = _heads_of_numbers(_outer_columns(names, rest))
        return len(set(names)) >= 0.9 * len(names) and (is_wordy(heads) or _is_axis(names, rest))
    return False


def _is_above_names(row: Row, below: list[Row], width: int) -> bool:
    """Whether `row` is a remark or a row of group names, and the real names come next."""
    if row[0][:1] == "#" and _names_ids([r for r in below if len(r) == width and r[0][:1] != "#"]):
        return True
    names = below[0]
    if len(below) < 2 or len(names) < width - 1 or len(set(names)) < 0.9 * len(names):
        return False
    if not is_wordy(_heads_of_numbers(_outer_columns(names, below[1:]))) and not (
        len(names) == width and _is_axis(names, below[1:])
    ):
        return False
    spans = len(row) > 1 and (row[0] == row[1] or not all(row[1:])) and len(set(row)) < len(row)
    return (spans and filled(names) >= filled(row)) or len(row) < len(names) or row[0][:1] == "#"


def _names_ids(rows: list[Row]) -> bool:
    """Whether the first of the rows heads a column of ids."""
    columns = _outer_columns(rows[0], rows[1:]) if len(rows) > 1 else []
    return any(ID_NAME.fullmatch(cell) and cell not in column for cell, column in columns)


def has_header(row: Row, below: list[Row]) -> bool:
    """Whether `row` holds names, judged against the rows of the same width below it."""
    if not below:
        return is_wordy(row, 0.5)
    columns = _outer_columns(row, below)
    heads = _heads_of_numbers(columns)
    words = sum(map(is_word, heads))
    if words > len(heads) / 2 or (words > 1 and not _numbers_fit(columns)) or _is_axis(row, below):
        return True
    new = [(cell, column) for cell, column in columns if is_word(cell) and cell not in column]
    if any(ID_NAME.fullmatch(cell) or TARGET_NAME.fullmatch(cell) for cell, _ in new):
        return True
    if not row[0] and _are_row_names(columns[0][1]):
        return True
    # One odd cell among likely numbers is a dirty value or a rare class.
    if not new or len(new) < sum(is_word(cell) for cell, _ in columns) or _numbers_fit(columns):
        return False
    return words > 0 or is_wordy(row) or all(_stands_out(cell, column) for cell, column in new)


def _outer_columns(row: Row, below: list[Row]) -> list[Column]:
    """The first and last columns, where names, labels and ids are found."""
    width = min(len(row), *map(len, below))
    outer = sorted({*range(min(width, 30)), *range(max(0, width - 30), width)})
    return [(row[column], [other[column] for other in below]) for column in outer]


def _heads_of_numbers(columns: list[Column]) -> Row:
    return [cell for cell, column in columns if _holds_numbers(column[-20:])]


def _numbers_fit(columns: list[Column]) -> bool:
    """Whether the top cells are numbers, and mostly like those below them."""
    fits = []
    for cell, column in columns:
        top, values = _numbers([cell]), _numbers(column)
        if top.size and values.size:
            reach = np.ptp(values) + (np.abs(values).max() if len(values) < 5 else 0)
            fits.append(values.min() - reach <= top[0] <= values.max() + reach)
    return sum(fits) > len(fits) / 2


def _holds_numbers(column: list[str]) -> bool:
    cells = [cell for cell in column if not is_gap(cell)]
    return bool(cells) and sum(map(is_number, cells)) >= len(cells) / 2


def _is_axis(row: Row, below: list[Row]) -> bool:
    """Whether the numbers of `row` run like wavelengths or column numbers, unlike those below."""
    axis, *others = (_numbers(cells) for cells in (row, *below[-3:]))
    if len(axis) == len(row[:500]) > 1 and np.array_equal(axis, np.arange(len(axis))):
        return len(axis) > 2 or len(below) < 3
    if len(axis) < _FEWEST_IN_AXIS or not _is_monotonic(axis):
        return False
    values = np.concatenate(others)
    if not values.size:
        return True
    apart = not values.min() <= np.median(axis) <= values.max()
    even = _is_even(axis) and not any(map(_is_even, others))
    if any(map(_is_monotonic, others)):
        return even or bool(abs(np.median(axis)) > 10 * np.abs(values).max())
    return bool(apart or even or len(axis) >= 2 * _FEWEST_IN_AXIS)


def _numbers(row: Row) -> np.ndarray:
    values = np.array([number(cell, "," if "," in cell else ".") for cell in row[:500]])
    return values[np.isfinite(values)]


def _is_monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(np.all(steps > 0) or np.all(steps < 0))


def _is_even(values: np.ndarray) -> bool:
    return len(values) > 2 and bool(np.ptp(np.diff(values)) < 1e-9)


def _are_row_names(column: list[str]) -> bool:
    whole = all(is_word(cell) or cell.isdigit() for cell in column)
    return whole and len(set(column)) == len(column) > 2


def _stands_out(cell: str, column: list[str]) -> bool:
    """Whether a word is unlike the categories, or the numbered ids, below it."""
    if len(set(column)) <= len(column) / 3:
        return True
    return not _NAME_SHAPE.search(cell) and all(map(_NAME_SHAPE.search, column))
