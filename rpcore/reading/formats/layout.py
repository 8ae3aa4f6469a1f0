"""How lines of text split into fields, where their table starts, and whether it has a header.

Fields are split by the `csv` module, but the separator is not left to a library. `csv.Sniffer`
gives up on a title line, on aligned columns and on R's short header. CleverCSV gets those right,
but spends half a second on three lines of 12,000 columns: more than reading that whole table.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rpcore.data.limits import MAX_COLUMNS, check_columns
from rpcore.errors import InputError
from rpcore.reading.formats.cells import (
    DATE,
    ID_NAME,
    TARGET_NAME,
    either_way,
    is_gap,
    is_number,
    is_word,
    tidy,
)

_HANDICAP = {"\t": 0.0, ";": 0.01, "|": 0.02, ",": 0.03, " ": 0.4}
"""Commas and, far more, spaces also occur inside cells, so they need a clearer case."""
_SAMPLE_LINES = 100
_HEAD_LINES = 10
_LONGEST_HEAD = 2_000
_SAMPLE_CHARACTERS = 1_000_000
_COLUMN_NAME = re.compile(r"\s*([^\W\d][^,;\t|]*)?")
_QUOTED = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+"(?![^,;|\s])')
_PREAMBLE = re.compile(r"\s*(#|!|%|@|//|```)")

csv.field_size_limit(2**31 - 1)  # or a long text, or a vector in one cell, would be refused

Row = list[str]
Column = tuple[str, list[str]]
"""A cell of the top row, and the cells below it."""
_FEWEST_IN_AXIS = 5
_WIDEST_FORM = 12
_NAME_SHAPE = re.compile(r"\d+")


class TextRow(NamedTuple):
    line: int
    """Where it starts, from 1."""
    text: str
    width: int


def is_comment(line: str) -> bool:
    return bool(_PREAMBLE.match(line))


def fields(text: str, separator: str) -> list[str]:
    """Return the tidy fields of one record."""
    found = raw_fields(text, separator)
    joined = "".join(found)
    if joined.isascii() and joined.isprintable() and " " not in joined:
        return found
    return [tidy(field) for field in found]


def raw_fields(text: str, separator: str) -> list[str]:
    if '"' in text or separator == " " or not text:
        return _split([text], separator)
    return text.split(separator)


def _split(lines: Iterable[str], separator: str) -> list[str]:
    """Return the fields of the first record, which takes further lines while a quote is open."""
    lines = _squeezed(lines, separator)
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])


def _squeezed(lines: Iterable[str], separator: str) -> Iterable[str]:
    return (" ".join(line.split()) for line in lines) if separator == " " else lines


def usual_width(widths: Iterable[int]) -> int:
    """Return the number of fields that accounts for most cells."""
    return max(Counter(widths).items(), key=lambda pair: (pair[0] * pair[1], pair[0]))[0]


def guess_separator(lines: list[str]) -> str:
    """Return the separator that gives rows of one width, with the most cells that are numbers."""
    filled = [line for line in lines if line.strip() and not is_comment(line)]
    if any(line.count('"') % 2 for line in filled[:_SAMPLE_LINES]):
        filled = _whole_records(filled[: 100 * _SAMPLE_LINES])
    if not filled:
        return ","
    count = min(_SAMPLE_LINES, max(3, _SAMPLE_CHARACTERS // len(filled[len(filled) // 2])))
    sample = [line[: 20 * MAX_COLUMNS] for line in filled[:: max(1, len(filled) // count)]]
    scores = {
        mark: _fit(sample, filled[:_HEAD_LINES], mark) - handicap
        for mark, handicap in _HANDICAP.items()
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0 else ","


def _whole_records(lines: list[str]) -> list[str]:
    """Replace each quoted cell that runs over several lines by one word."""
    text = _QUOTED.sub(lambda cell: "text" if "\n" in cell[0] else cell[0], "\n".join(lines))
    return text.split("\n")


def _fit(lines: list[str], head: list[str], separator: str) -> float:
    rows = [raw_fields(line, separator) if separator in line else [line] for line in lines]
    width = usual_width(map(len, rows))
    if width < 2:
        return 0
    even = [row for row in rows if len(row) == width]
    cells = [cell for row in even[-20:] for cell in row[:50] if cell]
    numbers = sum(is_number(tidy(cell)) for cell in cells) / max(1, len(cells))
    # A vector in a cell splits into many numbers, but the names above it do not split likewise.
    names = [raw_fields(line, separator) for line in head if len(line) < _LONGEST_HEAD]
    headed = any(
        len(row) == width and all(map(_COLUMN_NAME.fullmatch, row[:3] + row[-3:])) for row in names
    )
    return len(even) / len(rows) + numbers + headed


def text_rows(
    name: str, lines: list[str], first: int, separator: str, passed: int
) -> list[TextRow]:
    """Return the rows that are not blank from `lines[first]` on, numbered after `passed`."""
    records = []
    numbered = itertools.islice(enumerate(_squeezed(lines, separator), 1 + passed), first, None)
    for place, line in numbered:
        if not line.strip():
            continue
        width = line.count(separator) + 1
        if width > MAX_COLUMNS:
            check_columns(name, width)
        if '"' in line:
            line, width = _quoted_record(name, place, line, numbered, separator)
        records.append(TextRow(place, line, width))
    return records


def _quoted_record(
    name: str, place: int, line: str, rest: Iterator[tuple[int, str]], separator: str
) -> tuple[str, int]:
    taken = [line]

    def continued() -> Iterator[str]:
        yield line
        for _, following in rest:
            taken.append(following)
            yield following
        raise csv.Error

    try:
        width = len(_split(continued(), separator))
    except csv.Error:
        width = 0
    # Two stray quotes can pair up and hide the whole rows between them in one cell.
    hides_rows = len(taken) > 1 and all(part.count(separator) >= width - 1 for part in taken[:2])
    if not width or (hides_rows and width > 2):
        raise InputError(
            f'Line {place} of {name} opens a quotation mark (") that it does not close. '
            "Close or remove it."
        )
    return " ".join(taken), width


def filled(row: Row) -> int:
    return sum(map(bool, row))


def is_wordy(row: Row, share: float = 0.9) -> bool:
    cells = [cell for cell in row[:200] if not is_gap(cell)]
    return bool(cells) and sum(map(is_word, cells)) >= share * len(cells)


def first_row(rows: list[Row], width: int) -> int:
    """Return the position of the header, or of the first data row, below any titles."""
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
    """Tell whether the row is a few cells at the left, perhaps padded with separators."""
    cells = [cell for cell in row if cell]
    sparse = len(cells) <= usual / 2 or (len(cells) <= 2 and len(cells) < usual and not row[-1])
    lacks_corner = len(cells) == len(row) - 1 and not row[0]
    return not cells or (sparse and is_word(cells[0]) and not lacks_corner)


def _is_form(row: Row, below: list[Row], width: int) -> bool:
    """Tell whether `row` is like "Date; 1.2.2024; By; Kim", above a full row of names."""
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
    """Tell whether `row` is a remark or a row of group names, and the real names come next."""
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
    """Tell whether the first of the rows heads a column of ids."""
    columns = _outer_columns(rows[0], rows[1:]) if len(rows) > 1 else []
    return any(ID_NAME.fullmatch(cell) and cell not in column for cell, column in columns)


def has_header(row: Row, below: list[Row]) -> bool:
    """Tell whether `row` holds names, judged against the rows of the same width below it."""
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
    """Return the first and last columns, where names, labels and ids are found."""
    width = min(len(row), *map(len, below))
    outer = sorted({*range(min(width, 30)), *range(max(0, width - 30), width)})
    return [(row[column], [other[column] for other in below]) for column in outer]


def _heads_of_numbers(columns: list[Column]) -> Row:
    return [cell for cell, column in columns if _holds_numbers(column[-20:])]


def _numbers_fit(columns: list[Column]) -> bool:
    """Tell whether the top cells are numbers, and mostly like those below them."""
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
    """Tell whether `row` runs like wavelengths or column numbers, unlike the rows below."""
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
    values = np.array([either_way(cell) for cell in row[:500]])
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
    """Tell whether a word is unlike the categories, or the numbered ids, below it."""
    if len(set(column)) <= len(column) / 3:
        return True
    return not _NAME_SHAPE.search(cell) and all(map(_NAME_SHAPE.search, column))
