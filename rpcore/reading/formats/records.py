"""Lines of text as records, and the separator that splits them into fields.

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

from rpcore.data.limits import MAX_COLUMNS, check_columns
from rpcore.errors import InputError
from rpcore.reading.formats.notation import is_number, tidy

_HANDICAP = {"\t": 0.0, ";": 0.01, "|": 0.02, ",": 0.03, " ": 0.4}
"""Commas and, far more, spaces also occur inside cells, so they need a clearer case."""
_SAMPLE_LINES = 100
_HEAD_LINES = 10
_LONGEST_HEAD = 2_000
_SAMPLE_CHARACTERS = 1_000_000
_NAME = re.compile(r"\s*([^\W\d][^,;\t|]*)?")
_QUOTED = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+"(?![^,;|\s])')
_PREAMBLE = re.compile(r"\s*(#|!|%|@|//|```)")

csv.field_size_limit(2**31 - 1)  # or a long text, or a vector in one cell, would be refused


class Record(NamedTuple):
    line: int
    """Where it starts, from 1."""
    text: str
    width: int


def is_comment(line: str) -> bool:
    return bool(_PREAMBLE.match(line))


def fields(text: str, separator: str) -> list[str]:
    """The tidy fields of one record."""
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
    """The fields of the first record, which takes further lines while a quote is open."""
    lines = _squeezed(lines, separator)
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])


def _squeezed(lines: Iterable[str], separator: str) -> Iterable[str]:
    return (" ".join(line.split()) for line in lines) if separator == " " else lines


def usual_width(widths: Iterable[int]) -> int:
    """The number of fields that accounts for most cells."""
    return max(Counter(widths).items(), key=lambda pair: (pair[0] * pair[1], pair[0]))[0]


def guess_separator(lines: list[str]) -> str:
    """The separator that gives rows of one width, with the most cells that are numbers."""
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
    """With each quoted cell that runs over several lines as one word."""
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
        len(row) == width and all(map(_NAME.fullmatch, row[:3] + row[-3:])) for row in names
    )
    return len(even) / len(rows) + numbers + headed


def split_records(
    name: str, lines: list[str], first: int, separator: str, passed: int
) -> list[Record]:
    """The records that are not blank, from `lines[first]` on, numbered after `passed` others."""
    records = []
    numbered = itertools.islice(enumerate(_squeezed(lines, separator), 1 + passed), first, None)
    for number, line in numbered:
        if not line.strip():
            continue
        width = line.count(separator) + 1
        if width > MAX_COLUMNS:
            check_columns(name, width)
        if '"' in line:
            line, width = _quoted_record(name, number, line, numbered, separator)
        records.append(Record(number, line, width))
    return records


def _quoted_record(
    name: str, number: int, line: str, rest: Iterator[tuple[int, str]], separator: str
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
            f'Line {number} of {name} opens a quotation mark (") that it does not close. '
            "Close or remove it."
        )
    return " ".join(taken), width
