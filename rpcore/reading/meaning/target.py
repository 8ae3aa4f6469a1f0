"""Whether the target holds classes, and its values as `Dataset.y`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rpcore.data.dataset import Schema, are_of_type
from rpcore.data.limits import MAX_CLASSES
from rpcore.engine.targets import no_target
from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import BLANK, CLASS_WORDS, NUMBER, Cells, is_gap, number, spelled
from rpcore.reading.meaning.columns import (
    Place,
    category_labels,
    check_finite,
    holds_numbers,
    level_codes,
    levels_of,
    unify_spellings,
)
from rpcore.reading.meaning.sentinels import find_sentinels

_MOST_GRADES = 10
_FEWEST_VALUES = 5
_SMALLEST_RANGE = 1e-60
"""The variance of squared errors has this to the fourth power, and must not underflow."""


@dataclass(frozen=True, eq=False)
class Target:
    name: str | None
    rows: np.ndarray
    """Those that have a value."""
    y: np.ndarray
    classes: tuple[str, ...] = ()
    label_type: str = "text"
    sentinels: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """For each target that has any, the codes that were read as a missing value."""
    several: tuple[str, ...] = ()
    """The names of the targets, if there is more than one."""

    @classmethod
    def absent(cls, rows: int) -> "Target":
        return cls(None, np.arange(rows), no_target(rows))


def read_target(
    name: str,
    column: Cells,
    task: str | None,
    literal: bool,
    place: Place,
    account: Account,
    keep: Sequence[str] = (),
    is_coded: bool = False,
) -> Target:
    """Read one target. If its file declares that it `is_coded`, its numbers name classes."""
    numeric, codes = holds_numbers(column) and not is_coded, dict[str, tuple[float, ...]]()
    if numeric and not literal:
        column, codes = _without_sentinels(name, column, keep, account)
    require(
        numeric or task != "regression",
        Message(
            "The target {} holds text, such as {}, so it cannot be used for regression. Set {}, "
            "or another {}.",
            quoted(name),
            listed(levels_of(column.labels())[:3]),
            mention("task", "classification"),
            mention("target"),
        ),
    )
    if numeric:
        check_finite(column.numbers[:, None], [name], place)
        if task is None and not literal:
            task = guess_task(name, column.numbers[~np.isnan(column.numbers)], account)
    if task == "regression":
        known = rows_with_target(name, column, ~np.isnan(column.numbers), place, account)
        y = column.numbers[known]
        _check_range(name, y)
        return Target(name, known, y, sentinels=codes)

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
    is_text = literal or column.verbatim.intersection(classes)
    types = (kind for kind in ("boolean", "integer") if not is_text and are_of_type(classes, kind))
    y = level_codes(labels[known], classes)
    return Target(name, known, y, classes, next(types, "text"), codes)


def _without_sentinels(
    name: str, column: Cells, keep: Sequence[str], account: Account
) -> tuple[Cells, dict[str, tuple[float, ...]]]:
    found = find_sentinels(column.numbers[:, None], Schema((name,)), keep, (), account)
    return column.without([spelled(code) for code in found.get(name, ())]), found


def read_quantities(
    columns: Mapping[str, Cells],
    task: str | None,
    place: Place,
    account: Account,
    keep: Sequence[str],
    coded: Sequence[str] = (),
) -> Target:
    """Read several numeric targets. A row serves if it has any of them."""
    numbers, sentinels = {}, dict[str, tuple[float, ...]]()
    for name, column in columns.items():
        is_quantity = holds_numbers(column) and task != "classification" and name not in coded
        if is_quantity:
            column, codes = _without_sentinels(name, column, keep, account)
            sentinels |= codes
        values = column.numbers[~np.isnan(column.numbers)]
        require(
            is_quantity and (task or len(np.unique(values)) != 2),
            f"Several targets must all be quantities, but {quoted(name)} holds classes. Compare "
            "for it in a run of its own.",
        )
        require(
            len(values) >= _FEWEST_VALUES,
            f"The target {quoted(name)} has {counted(len(values), 'value')}, too few to learn from "
            "and to score. Leave it out.",
        )
        _check_range(name, values)
        numbers[name] = column.numbers
    return replace(quantities_of(numbers, place, account), sentinels=sentinels)


def quantities_of(numbers: Mapping[str, np.ndarray], place: Place, account: Account) -> Target:
    """Put the values of several targets side by side, and say which rows lack any."""
    names, y = tuple(numbers), np.column_stack(list(numbers.values()))
    check_finite(y, names, place)
    gaps, phrase = np.isnan(y), f"{', '.join(names[:-1])} and {names[-1]}"
    known = ~gaps.all(axis=1)
    require(known.any(), f"The targets {listed(names)} have no values.")
    if not known.all():
        account.warnings.append(
            f"Left out {counted(np.sum(~known), 'row')} with none of the targets: "
            f"{listed(np.flatnonzero(~known), place)}."
        )
    for name, count in zip(names, gaps[known].sum(axis=0), strict=True):
        if count:
            account.notes.append(
                f"{quoted(name)} is missing in {counted(count, 'row')}, which still serve the "
                "other targets."
            )
    return Target(phrase, np.flatnonzero(known), y[known], several=names)


def guess_task(name: str, values: np.ndarray, account: Account) -> str:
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
            Message("classes. For a quantity, set {}.", mention("task", "regression"))
            if classes
            else Message("a quantity. For classes, set {}.", mention("task", "classification"))
        )
    )
    return "classification" if classes else "regression"


def rows_with_target(
    name: str, column: Cells, known: np.ndarray, place: Place, account: Account
) -> np.ndarray:
    """The rows where `known` holds. The others are named in a warning."""
    require(
        known.any(),
        Message("The target {} has no values. Choose another {}.", quoted(name), mention("target")),
    )

    def show(row: int) -> str:
        cell = column[row : row + 1]
        return place(row) + ("" if cell.kinds()[0] == BLANK else f" ({quoted(cell.text()[0])})")

    if not known.all():
        account.warnings.append(
            f"Left out {counted(np.sum(~known), 'row')} with a missing target {quoted(name)}: "
            f"{listed(np.flatnonzero(~known), show)}. Fill in the target to use them."
        )
    return np.flatnonzero(known)


def _check_range(name: str, y: np.ndarray) -> None:
    require(
        np.ptp(y) > 0,
        Message(
            "The target {} is always {:g}. Choose a {} that varies.",
            quoted(name),
            y[0],
            mention("target"),
        ),
    )
    require(
        np.ptp(y) >= _SMALLEST_RANGE,
        f"The target {quoted(name)} varies by only {np.ptp(y):.1g}, too little for its squared "
        f"errors to be computed. Give it in smaller units, so that its range is above "
        f"{_SMALLEST_RANGE:g}.",
    )


def _check_classes(name: str, classes: tuple[str, ...], rows: int, account: Account) -> None:
    cure = Message(
        "Choose another {} or, if it is a quantity, set {}.",
        mention("target"),
        mention("task", "regression"),
    )
    require(
        len(classes) > 1,
        Message(
            "The target {} has only one class, {}. Add rows of another class, or choose another "
            "{}.",
            quoted(name),
            quoted(classes[0]),
            mention("target"),
        ),
    )
    require(
        len(classes) <= MAX_CLASSES,
        Message(
            "The target {} has {:,} classes, above the limit of {}. {}",
            quoted(name),
            len(classes),
            MAX_CLASSES,
            cure,
        ),
    )
    require(
        len(classes) < rows or rows < 3,
        f"The target {quoted(name)} has another class in each of its {rows} rows, like an id. "
        + cure,
    )
    for label in filter(is_gap, classes):
        account.warnings.append(
            Message(
                "{} is taken as a class. If it means missing, use {}.",
                quoted(label),
                mention("missing", label),
            )
        )
