"""Separated text as a table. Plain numbers are converted in bulk, and the rest one by one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rpcore.data.limits import check_cells
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats import layout
from rpcore.reading.formats.cells import (
    GAPS,
    LONG_ID,
    VERBATIM,
    CellWriter,
    is_number,
    is_word,
    number,
    shown_decimal,
)
from rpcore.reading.formats.input_file import is_empty
from rpcore.reading.formats.layout import (
    TextRow,
    fields,
    guess_separator,
    is_comment,
    raw_fields,
    text_rows,
    usual_width,
)
from rpcore.reading.formats.table import Format, Table
from rpcore.reading.options import SEPARATOR_NAMES, ReadOptions

_SAMPLE_CELLS = 30_000
_MOST_MALFORMED = 0.1
_DIRECTIVES = ("#q2:",)
"""How lines start that look like rows and are not: QIIME's column types."""

_BLOCK_CELLS = 2**19
_PLAIN_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MOST_LONG_IDS = 10
_SHORT_CODE = re.compile(r"\d+[.,][1-9]")


class Before(NamedTuple):
    """What is known from the earlier pieces of a file."""

    lines: int = 0
    decimal: str | None = None


_NOTHING = Before()


def read_delimited(
    name: str, lines: list[str], options: ReadOptions, before: Before = _NOTHING
) -> Table:
    account = Account()
    records, separator = _records(name, lines, options, before.lines)
    width = usual_width(record.width for record in records)
    check_cells(name, len(records) - 1, width)

    names, records = _head(name, records, separator, width, options, account)
    first_line = records[0].line - before.lines
    skipped = [line for line in lines[: first_line - 1] if line.strip(separator + " ")]
    if skipped:
        account.notes.append(
            Message(
                "Skipped {} above the table, starting with {} ({}).",
                counted(first_line - 1, "line"),
                quoted(skipped[0].strip(separator)),
                mention("skip_lines"),
            )
        )
    rows, malformed = _well_formed(name, records[bool(names) :], separator, width, account)
    require(rows, f"{name} has names but no rows of data below them. Export the table again.")

    sample = [fields(row.text, separator) for row in _spread(rows, width)]
    decimal = options.decimal or before.decimal or _guess_decimal(sample, separator, account)
    writer = CellWriter(1 + len(rows), width, decimal, insist=bool(options.decimal))
    _write_rows(writer, rows, separator, sample)
    _warn_of_doubt(writer, names, account)
    codes = _numbered_codes(rows, separator, sample)
    for column, texts in codes.items():
        writer.keep_spelling(column, texts)
    if names:
        writer.write_text(np.arange(1), np.arange(width), np.array([names], dtype=object))
    grid = writer.finish()

    used = np.flatnonzero(grid.codes.any(axis=0) | ~np.isnan(np.fmax.reduce(grid.numbers)))
    require(used.size, is_empty(name))
    span = slice(used[0], used[-1] + 1) if names else slice(None)
    table = Table(
        name,
        grid[:, span],
        Format("text", separator, decimal, header=bool(names), skip_lines=first_line - 1),
        lines=np.array([first_line, *(row.line for row in rows)]),
        positions=np.arange(1, width + 1)[span],
        account=account,
        malformed=malformed,
    )
    coded = np.flatnonzero(np.isin(table.positions - 1, list(codes)))
    return replace(table, categories=frozenset(table.columns[column] for column in coded))


def _numbered_codes(
    rows: list[TextRow], separator: str, sample: list[list[str]]
) -> dict[int, np.ndarray]:
    """Return the cells of the outer columns in which both 1.1 and 1.10 recur, as subclusters do."""
    width = len(sample[0])
    likely = [
        column
        for column in sorted({*range(min(5, width)), *range(max(0, width - 5), width)})
        if len(seen := {row[column] for row in sample}) <= len(sample) / 2
        and any(map(_SHORT_CODE.fullmatch, seen))
    ]
    if not likely:
        return {}
    split = (raw_fields(row.text, separator) for row in rows)
    cells = np.array([[row[column].strip() for column in likely] for row in split], dtype=object)
    found = {}
    for column, texts in zip(likely, cells.T, strict=True):
        recurring = {text for text, count in Counter(texts).items() if count > 1}
        if any(f"{text}0" in recurring for text in filter(_SHORT_CODE.fullmatch, recurring)):
            found[column] = texts
    return found


def _records(
    name: str, lines: list[str], options: ReadOptions, passed: int
) -> tuple[list[TextRow], str]:
    first, separator = options.skip_lines or 0, options.separator
    if hint := re.fullmatch(r'"?sep=([,;\t| ])"?[,;\t]*', lines[0], re.IGNORECASE):
        first, separator = max(first, 1), separator or hint[1]
    separator = separator or guess_separator(lines[first:])
    if options.skip_lines is None:
        # Of a block of comments, only the last line can be the header.
        while first + 2 < len(lines) and all(map(is_comment, lines[first : first + 2])):
            if lines[first + 1].count(separator) == lines[-2].count(separator) > 0:
                break
            first += 1
    records = text_rows(name, lines, first, separator, passed)
    while records and not records[-1].text.strip(separator + ' "`'):
        records.pop()
    require(
        records or not options.skip_lines,
        Message(
            "Nothing is left of {} after {}. Lower {}.",
            name,
            counted(first, "line"),
            mention("skip_lines"),
        ),
    )
    require(records, is_empty(name))
    return records, separator


def _head(
    name: str,
    records: list[TextRow],
    separator: str,
    width: int,
    options: ReadOptions,
    account: Account,
) -> tuple[list[str], list[TextRow]]:
    """Return the names (none without a header), and the records from the table's first line on."""
    fitting = next(index for index, record in enumerate(records) if record.width == width)
    count = fitting + min(60, max(10, _SAMPLE_CELLS // width))
    rows = [fields(record.text, separator) for record in records[:count]]
    start = 0 if options.skip_lines is not None else layout.first_row(rows, width)
    if start and records[start - 1].text.startswith("# ") and separator == " ":
        start -= len(rows[start - 1]) == width + 1 and not layout.is_wordy(rows[start])
    row = fields(records[start].text.removeprefix("# "), separator)
    below = [other for other in rows[start + 1 :] if len(other) == width and any(other)]

    if 0 < len(row) == width - 1 and options.header is not False and _are_names(row, below):
        if row[-1] and below and not any(other[-1] for other in below):
            return [*row, ""], records[start:]
        account.notes.append("The header is one field short, so the first column holds row names.")
        return ["", *row], records[start:]
    header = layout.has_header(row, below) if options.header is None else options.header
    if header:
        if len(row) < width or any(row[width:]):
            raise _misfit(name, records[start], width)
        return row[:width], records[start:]
    if options.header is None:
        above = rows[start - 1] if start else []
        if layout.filled(above) > max(2, width / 3) and not is_comment(records[start - 1].text):
            raise _misfit(name, records[start - 1], width)
        account.notes.append(
            Message(
                "Line {} looks like data, so the columns are called col1, col2 and so on. If it "
                "holds names, set {}.",
                records[start].line,
                mention("header", True),
            )
        )
    return [], records[start:]


def _are_names(short_row: list[str], below: list[list[str]]) -> bool:
    """Tell whether a row that lacks one field is R's header, and not a broken first row."""
    firsts = [row[0] for row in below]
    return layout.has_header(short_row, [row[1:] for row in below]) or (
        len(set(firsts)) == len(firsts) and not any(map(is_number, firsts))
    )


def _misfit(name: str, header: TextRow, width: int) -> InputError:
    return InputError(
        Message(
            "Line {} of {} looks like a header of {}, but the rows below have {}. Give each "
            "column a name, or say how to read the file with {}, {} or {}.",
            header.line,
            name,
            counted(header.width, "field"),
            width,
            mention("separator"),
            mention("skip_lines"),
            mention("header", False),
        )
    )


def _well_formed(
    name: str, records: list[TextRow], separator: str, width: int, account: Account
) -> tuple[list[TextRow], tuple[str, ...]]:
    """Return the records that have `width` fields, and a description of each malformed one."""
    rows, remarks, malformed = [], [], []
    for record in records:
        if record.text.startswith(_DIRECTIVES):
            remarks.append(record)
            continue
        if record.width == width:
            rows.append(record)
            continue
        cells = fields(record.text, separator)
        if not any(cells):
            continue
        if record.width > width and not any(cells[width:]):
            rows.append(record._replace(text=record.text.rsplit(separator, len(cells) - width)[0]))
        elif is_comment(record.text) or (len(cells) <= max(1, width / 4) and _is_prose(cells)):
            remarks.append(record)
        else:
            malformed.append(f"line {record.line} has {counted(record.width, 'field')}")
    require(
        len(malformed) <= max(1, _MOST_MALFORMED * len(records)) and (rows or not malformed),
        Message(
            "The rows of {} should have {} fields, but {}. Mend them, or set {} if it is not {}.",
            name,
            width,
            listed(malformed, str, 5),
            mention("separator"),
            SEPARATOR_NAMES.get(separator, separator),
        ),
    )
    if remarks:
        described = listed(remarks, lambda remark: f"line {remark.line} {quoted(remark.text)}", 5)
        account.notes.append(f"Skipped as remarks among the rows: {described}.")
    return rows, tuple(f"{problem} instead of {width}" for problem in malformed)


def _is_prose(cells: list[str]) -> bool:
    return layout.is_wordy(cells) or bool(re.search(r": |[a-z] [a-z]+ [a-z]", cells[0]))


def _spread(rows: list[TextRow], width: int) -> list[TextRow]:
    return rows[:: max(1, len(rows) // min(100, max(3, _SAMPLE_CELLS // width)))]


def _guess_decimal(sample: list[list[str]], separator: str, account: Account) -> str:
    """Return the mark that the cells show, with a warning if it may yet stand between thousands."""
    for step in 1 + len(sample[0]) // 50, 1:  # a spread of the columns mostly settles it
        columns = list(zip(*(row[::step] for row in sample), strict=False))
        marked = [[cell for cell in column if "." in cell or "," in cell] for column in columns]
        if shown := shown_decimal(cell for cells in marked for cell in cells):
            break
    commas = any("," in cell and is_number(cell) for cells in marked for cell in cells)
    # In a column with 987, a number such as 1.234 is a thousand and more.
    thousands = any(
        _has_hundreds(column) and any(map(is_number, cells))
        for column, cells in zip(columns, marked, strict=True)
    )
    decimal = shown or ("," if (commas or thousands) and separator == ";" else ".")
    other = "," if decimal == "." else "."
    for column, cells in zip(columns, marked, strict=True):
        is_open = all(abs(number(cell, decimal)) < abs(number(cell, other)) for cell in cells)
        # 987 beside 1.234 is odd, and semicolons come from countries with either mark.
        if cells and is_open and (_has_hundreds(column) or (separator == ";" and not shown)):
            account.warnings.append(
                Message(
                    "{} and its like were read as decimals. If the mark stands between thousands, "
                    "set {}.",
                    quoted(cells[0]),
                    mention("decimal", other),
                )
            )
            break
    return decimal


def _has_hundreds(column: Sequence[str]) -> bool:
    return any(len(cell) == 3 and cell.isdigit() for cell in column)


def _warn_of_doubt(writer: CellWriter, names: list[str], account: Account) -> None:
    if writer.doubtful:
        column, text = next(iter(writer.doubtful.items()))
        account.warnings.append(
            Message(
                "{} in column {} was read as {:g}, with a mark between thousands. If that is a "
                "decimal mark, name it with {}.",
                quoted(text),
                quoted(names[column] if names else column + 1),
                number(text, writer.decimal),
                mention("decimal"),
            )
        )


def _write_rows(
    writer: CellWriter, rows: Sequence[TextRow], separator: str, sample: list[list[str]]
) -> None:
    """Fill the writer's rows from 1 on. `sample` has the fields of some of `rows`."""
    width = writer.numbers.shape[1]
    # A class row would turn every column of its block into text, so it is written on its own.
    ends = {*range(min(20, len(rows))), len(rows) - 1}
    wordy = [i for i in sorted(ends) if layout.is_wordy(rows[i].text[:500].split(separator)[1:])]
    for i in wordy:
        cells = np.array([fields(rows[i].text, separator)[:width]], dtype=object)
        writer.write_text(np.array([i + 1]), np.arange(width), cells)

    # Names and zero-padded codes are read as text, which keeps their spelling.
    spelled = np.arange(width) == 0
    for column in {*range(min(10, width)), width - 1}:
        texts = [row[column] for row in sample]
        spelled[column] |= any(map(VERBATIM.fullmatch, texts)) or is_word(texts[-1])
    plain = np.setdiff1d(np.arange(len(rows)), wordy)
    step = max(1, _BLOCK_CELLS // width)
    for start in range(0, len(plain), step):
        block = plain[start : start + step]
        _write_block(writer, block + 1, [rows[i].text for i in block], separator, spelled)


def _write_block(
    writer: CellWriter, rows: np.ndarray, records: list[str], separator: str, spelled: np.ndarray
) -> None:
    width = len(spelled)
    cells = _split(records, separator, width)
    values, texts = _numbers(cells, np.tile(spelled, len(rows)), writer.decimal)
    values, is_text = values.reshape(-1, width), texts.reshape(-1, width).any(axis=0)
    writer.write_numbers(rows, np.arange(width), values)
    # Without a number beside them, NA or None may be categories.
    largest = np.fmax.reduce(np.abs(values))
    is_text |= np.isnan(largest)
    if np.count_nonzero(long := largest >= LONG_ID) <= _MOST_LONG_IDS:
        is_text |= long
    columns = np.flatnonzero(is_text)
    chosen = cells.take((np.arange(len(rows))[:, None] * width + columns).ravel())
    writer.write_text(rows, columns, chosen.to_numpy(zero_copy_only=False).reshape(len(rows), -1))


def _split(records: list[str], separator: str, width: int) -> Any:
    """Return an Arrow array of all the fields, row after row."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if any('"' in record for record in records):
        records = ["\0".join(raw_fields(record, separator)[:width]) for record in records]
        separator = "\0"
    cells = pc.split_pattern(pa.array(records, pa.large_string()), separator).flatten()
    return pc.ascii_trim(cells, " ")


def _numbers(cells: Any, skipped: np.ndarray, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's value, and whether it was skipped or is neither a number nor a gap."""
    import pyarrow as pa
    import pyarrow.compute as pc

    values, texts = np.full(len(cells), np.nan), skipped.copy()
    wanted = ~skipped & (np.asarray(pc.binary_length(cells)) > 0)
    digits = cells
    if decimal == ",":  # a point then stands between thousands, and is no part of a plain number
        digits = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    try:
        values[wanted] = digits.filter(wanted).cast(pa.float64())
    except pa.ArrowInvalid:
        plain = wanted & np.asarray(pc.match_substring_regex(digits, _PLAIN_NUMBER))
        values[plain] = digits.filter(plain).cast(pa.float64())
        texts |= wanted & ~plain & ~np.asarray(pc.is_in(cells, pa.array(GAPS, cells.type)))
    return values, texts
