"""A column of dates, times or numbers as values that sort the rows."""

import re
import warnings

import numpy as np
import pandas as pd

from rpcore.errors import require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.formats.cells import DATE, Cells
from rpcore.reading.meaning.columns import Place, holds_numbers

_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b(.*)")
_DOTTED_CLOCK = re.compile(r"(?<![\d.])(\d\d?)\.(\d\d)\.(\d\d)$")
_MADE_UNIQUE = re.compile(r"X?(\d.*?)(\.\d{1,3}|\.\.\.\d+|_\d{1,3}| ?\(\d+\))?")


def without_copy_number(text: str) -> str:
    """A date as it was before pandas, R or a spreadsheet made it unique, as in 12/01/2018.1."""
    match = None if DATE.fullmatch(text) else _MADE_UNIQUE.fullmatch(text)
    return match[1] if match and DATE.fullmatch(match[1]) else text


def read_times(name: str, column: Cells, place: Place) -> np.ndarray:
    """(n,) numbers in the order of time."""
    text = column.text()
    readings = [column.numbers] if holds_numbers(column) else _readings(text)
    best = min(readings, key=lambda times: np.sum(~np.isfinite(times)))
    unread = np.flatnonzero(~np.isfinite(best))
    require(
        not unread.size,
        Message(
            "{}, the column for {}, needs a date or number in every row, but has {}. Write dates "
            "like 2024-01-31.",
            quoted(name),
            mention("time"),
            listed(unread, lambda row: f"{quoted(text[row])} at {place(row)}", 3),
        ),
    )
    whole = [times for times in readings if np.isfinite(times).all()]
    orders = {np.argsort(times, kind="stable").tobytes() for times in whole}
    require(
        len(orders) == 1,
        f"Dates in {quoted(name)}, such as {quoted(text[0])} at {place(0)}, can be read day first "
        "or month first, which gives different orders. Write them like 2024-01-31.",
    )
    return best.copy()


def _readings(text: np.ndarray) -> list[np.ndarray]:
    """Seconds under each way to read the column; NaN for a cell that does not fit it."""
    series = pd.Series([without_copy_number(cell) for cell in text], dtype=object)
    if not series.str.match(_DAY_OR_MONTH_FIRST).any():
        return [_seconds(series)]

    def iso(match: re.Match[str], day: int, month: int) -> str:
        year = match[3] if len(match[3]) == 4 else ("19" if match[3] > "68" else "20") + match[3]
        clock = _DOTTED_CLOCK.sub(r"\1:\2:\3", match[4])
        return f"{year}-{match[month]}-{match[day]}{clock}" if int(match[month]) <= 12 else "?"

    anchored = re.compile("^" + _DAY_OR_MONTH_FIRST.pattern)
    readings = [
        _seconds(series.str.replace(anchored, lambda m, o=order: iso(m, *o), regex=True))
        for order in ((1, 2), (2, 1))
    ]
    only_clocks = series.str.fullmatch(_DOTTED_CLOCK).all()
    if only_clocks and not any(np.isfinite(times).all() for times in readings):
        return [_seconds(series.str.replace(".", ":"))]
    return readings


def _seconds(text: pd.Series) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format="mixed", errors="coerce", utc=True)
    return (
        (times.dt.as_unit("us") - pd.Timestamp("1970-01-01", tz="UTC"))
        .dt.total_seconds()
        .to_numpy()
    )
