"""Which column is the target, whether it holds classes, and its values as `Dataset.y`."""

import re
from collections.abc import Sequence

import numpy as np

from rpcore.data.limits import MAX_CLASSES
from rpcore.data.spectra import wavelengths_of
from rpcore.errors import require
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import BLANK, NUMBER, Cells
from rpcore.reading.formats.notation import CLASS_WORDS, TARGET_NAME, is_gap, number
from rpcore.reading.meaning.columns import (
    Place,
    category_labels,
    check_finite,
    holds_numbers,
    level_codes,
    levels_of,
    unify_spellings,
)
from rpcore.wording import counted, listed, quoted

_BY_PRIORITY = ("target", "class(es)?|labels?", TARGET_NAME.pattern)
_MOST_GRADES = 10


def guess_target(names: Sequence[str], categorical: Sequence[bool], first: bool = False) -> int:
    """The likeliest target among usable columns. `first` prefers the start of a turned table."""
    for pattern in _BY_PRIORITY:
        if named := [i for i, name in enumerate(names) if re.fullmatch(pattern, name, re.I)]:
            return named[-1]
    if "y" in (lower := [name.lower() for name in names]) and "x" not in lower:
        return lower.index("y")
    text = np.flatnonzero(categorical)
    if text.size and (first or text.size == 1):
        return int(text[0])
    bands = wavelengths_of(names)
    if bands is not None and np.isnan(bands).any() and not np.isnan(bands[-1]):
        return int(np.argmax(np.isnan(bands)))
    # In "label, x1, x2, x3" the odd one out is the first.
    stems = [re.sub(r"\d+$", "", name) for name in names]
    return 0 if len(set(stems[1:])) == 1 and stems[0] != stems[-1] and len(names) > 2 else -1


def read_target(
    name: str, column: Cells, task: str | None, literal: bool, place: Place, account: Account
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """Which rows have a target, their `y`, and the classes (none for a number)."""
    numeric = holds_numbers(column)
    require(
        numeric or task != "regression",
        f"The target {quoted(name)} holds text, such as {listed(levels_of(column.labels())[:3])}, "
        "so it cannot be used for regression. Pass --task classification, or another --target.",
    )
    if numeric:
        check_finite(column.numbers[:, None], [name], place)
        if task is None and not literal:
            task = _guess_task(name, column.numbers[~np.isnan(column.numbers)], account)
    if task == "regression":
        known = rows_with_target(name, column, ~np.isnan(column.numbers), place, account)
        y = column.numbers[known]
        require(
            np.ptp(y) > 0,
            f"The target {quoted(name)} is always {y[0]:g}. Choose a --target that varies.",
        )
        return known, y, ()

    labels = category_labels(column, literal)
    if numeric and not literal:
        labels[column.kinds() != NUMBER] = ""
    if not literal:
        labels = unify_spellings(name, labels, account)
    known = rows_with_target(name, column, labels != "", place, account)
    classes = levels_of(labels)
    if numeric and not literal:
        classes = tuple(sorted(classes, key=number))
    _check_classes(name, classes, len(known), account)
    return known, level_codes(labels[known], classes), classes


def _guess_task(name: str, values: np.ndarray, account: Account) -> str:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2:
        return "classification"
    if np.any(distinct != np.round(distinct)):
        return "regression"
    numbered = distinct[0] in (0, 1) and np.all(np.diff(distinct) == 1)
    classes = len(distinct) <= min(MAX_CLASSES, len(values) / 2) and (
        len(distinct) <= _MOST_GRADES
        or re.fullmatch(CLASS_WORDS, name, re.IGNORECASE)
        or (numbered and counts.min() >= max(3, counts.max() / 2))
    )
    account.notes.append(
        f"The target {quoted(name)} has {len(distinct):,} different whole numbers, taken as "
        + (
            "classes. For a quantity, pass --task regression."
            if classes
            else "a quantity. For classes, pass --task classification."
        )
    )
    return "classification" if classes else "regression"


def rows_with_target(
    name: str, column: Cells, known: np.ndarray, place: Place, account: Account
) -> np.ndarray:
    """The rows where `known` holds. The others are named in a warning."""
    require(known.any(), f"The target {quoted(name)} has no values. Choose another --target.")

    def show(row: int) -> str:
        cell = column[row : row + 1]
        return place(row) + ("" if cell.kinds()[0] == BLANK else f" ({quoted(cell.text()[0])})")

    if not known.all():
        account.warnings.append(
            f"Left out {counted(np.sum(~known), 'row')} with a missing target {quoted(name)}: "
            f"{listed(np.flatnonzero(~known), show)}. Fill in the target to use them."
        )
    return np.flatnonzero(known)


def _check_classes(name: str, classes: tuple[str, ...], rows: int, account: Account) -> None:
    require(
        len(classes) > 1,
        f"The target {quoted(name)} has only one class, {quoted(classes[0])}. Add rows of "
        "another class, or choose another --target.",
    )
    require(
        len(classes) <= MAX_CLASSES,
        f"The target {quoted(name)} has {len(classes):,} classes, above the limit of "
        f"{MAX_CLASSES}. Choose another --target or, if it is a quantity, --task regression.",
    )
    require(
        len(classes) < rows or rows < 3,
        f"The target {quoted(name)} has another class in each of its {rows} rows, like an id. "
        "Choose another --target or, if it is a quantity, --task regression.",
    )
    for label in filter(is_gap, classes):
        account.warnings.append(
            f"{quoted(label)} is taken as a class. If it means missing, pass --missing={label}."
        )
