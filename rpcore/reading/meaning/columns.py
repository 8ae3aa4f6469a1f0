"""Reads a column of cells as numbers, as categories or as times."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from rpcore.data.dataset import Matrix
from rpcore.data.limits import MAX_MAGNITUDE
from rpcore.errors import InputError, require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import CENSORED, DATE, GAP, NUMBER, WORD, Cells, is_number, loose
from rpcore.reading.formats.table import match_names

Place = Callable[[int], str]
"""Names a row for the user."""
SUBJECT_WORDS = (
    "subject|patient|participant|donor|individual|person|volunteer|animal|mouse|rat|cow|pig|litter"
    "|cage|host|user|speaker"
)
_FEW_VALUES = 10
_COMMON = 0.15
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")

_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b(.*)")
_DOTTED_CLOCK = re.compile(r"(?<![\d.])(\d\d?)\.(\d\d)\.(\d\d)$")
_MADE_UNIQUE = re.compile(r"X?(\d.*?)(\.\d{1,3}|\.\.\.\d+|_\d{1,3}| ?\(\d+\))?")


def holds_numbers(column: Cells) -> bool:
    """Tell whether a column is numeric, perhaps with some cells such as `<LOD`."""
    kinds = column.kinds()
    numbers, words = np.sum(kinds == NUMBER), np.sum(kinds == WORD)
    if not numbers or not words:
        return bool(numbers) or not np.any(kinds >= CENSORED)
    if len(np.unique(column.numbers[kinds == NUMBER])) > _FEW_VALUES:
        return bool(words <= numbers / 4 or len(np.unique(column.codes[kinds == WORD])) <= 3)
    # Among a few grades, a word that recurs is one more grade, like 3+ after 0, 1 and 2.
    counts = np.bincount(column.codes[kinds == WORD])
    grade = re.search(r"\d", column.words[counts.argmax()]) or words > _COMMON * len(column)
    return bool(words <= numbers / 2 and not (grade and counts.max() >= 3))


def category_labels(column: Cells, literal: bool = False) -> np.ndarray:
    """Return each cell's category, or "". Unless `literal`, NA and its like are missing.

    Among words, None is a category. So is NA where it is common, or one of several two-letter
    codes.
    """
    labels = column.labels()
    if literal:
        return labels
    gaps = column.kinds() == GAP
    real = set(labels[~gaps]) - {""}
    for gap in set(labels[gaps]):
        cells = labels == gap
        coded = all(re.fullmatch("[A-Z]{2}", label) for label in real) or cells.mean() >= _COMMON
        sign = gap == "-" and "+" in real
        if not (gap.casefold() == "none" or sign or (gap.upper() == "NA" and coded)):
            labels[cells] = ""
    return labels


def unify_spellings(name: str, labels: np.ndarray, account: Account) -> np.ndarray:
    """Give labels that differ as Yes and YES do their commonest spelling."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    changes = {}
    for label, count in counts.most_common():
        key = label if is_number(label) else loose(label)  # as labels, 1.1 and 1.10 are two
        main = usual.setdefault(key, label)
        # Case is all that tells genotypes such as AA and Aa apart, or the letters A and a.
        meaningful = _GENOTYPE.fullmatch(key) or (len(key) == 1 and count > counts[main] / 4)
        if label != main and not meaningful:
            changes[label] = main
    if not changes:
        return labels
    described = listed(list(changes), lambda label: f"{quoted(label)} as {quoted(changes[label])}")
    account.warnings.append(
        Message(
            "In {}, read {}. To keep them apart, set {}.",
            quoted(name),
            described,
            mention("categorical", name),
        )
    )
    return np.array([changes.get(label, label) for label in labels], dtype=object)


def levels_of(labels: np.ndarray) -> tuple[str, ...]:
    """Return the distinct labels, with 2 before 10."""

    def natural(label: str) -> list[str]:
        return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", label)]

    return tuple(sorted(set(labels) - {""}, key=lambda label: (natural(label), label)))


def level_codes(labels: np.ndarray, levels: Sequence[str]) -> np.ndarray:
    """Return each label's position in `levels`, or -1."""
    found, distinct = pd.factorize(labels)
    return match_names(distinct, levels, shared=True)[found]


def check_finite(X: Matrix, names: Sequence[str], place: Place) -> None:
    values = X if isinstance(X, np.ndarray) else X.data
    extremes = (extreme.reduce(values, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
    if max(abs(float(extreme)) for extreme in extremes) > MAX_MAGNITUDE:
        row, column = np.transpose((abs(X.astype(float)) > MAX_MAGNITUDE).nonzero())[0]
        value = float(X[row, column])
        raise InputError(
            Message(
                "Column {} has an infinite or enormous value, {:g}, at {}. Replace it, or count "
                "it as missing with {}.",
                quoted(names[column]),
                value,
                place(row),
                mention("missing", "inf" if np.isinf(value) else str(value)),
            )
        )


def without_copy_number(text: str) -> str:
    """Undo what pandas, R or a spreadsheet did to make a date unique, as in 12/01/2018.1."""
    match = None if DATE.fullmatch(text) else _MADE_UNIQUE.fullmatch(text)
    return match[1] if match and DATE.fullmatch(match[1]) else text


def read_times(name: str, column: Cells, place: Place) -> np.ndarray:
    """Return (n,) numbers in the order of time."""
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
    """Return seconds under each way to read the column, with NaN for a cell that does not fit."""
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
