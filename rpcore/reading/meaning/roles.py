"""Which columns are quantities, which are categories, and which are set aside and why."""

import re
from dataclasses import dataclass, field

import numpy as np

from rpcore.data.limits import MAX_KEPT_LEVELS, MAX_LEVELS
from rpcore.errors import require
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import GAP, NUMBER, Cells
from rpcore.reading.formats.notation import DATE, ID_NAME
from rpcore.reading.formats.table import Table
from rpcore.reading.meaning.columns import (
    category_labels,
    holds_numbers,
    levels_of,
    unify_spellings,
)
from rpcore.reading.options import ReadOptions
from rpcore.wording import listed, quoted

ID, ROW_NUMBER, DATE_OR_TIME = "id", "row number", "date or time"
MANY_VALUES = "text with"
_DATE_NAME = re.compile(r"(.*[_ .])?(date|datum|datetime|timestamp)([_ .].*)?", re.IGNORECASE)
_WITH_UNIT = re.compile(r"-?[\d.,]+( [^\d\s]+)?")
_FEWEST_NUMBERED = 5


@dataclass
class Roles:
    """By column position. A column in neither `levels` nor `aside` is a quantity."""

    levels: dict[int, tuple[str, ...]] = field(default_factory=dict)
    aside: dict[int, str] = field(default_factory=dict)
    account: Account = field(default_factory=Account)


def assign_roles(table: Table, body: Cells, options: ReadOptions, taken: dict[int, str]) -> Roles:
    """Judge the columns of `body`, apart from those `taken`, which come with their reasons."""
    keep, categorical, numeric = (
        {table.find(name, f"--{flag}") for name in getattr(options, flag)}
        for flag in ("keep", "categorical", "numeric")
    )
    both = [table.columns[column] for column in categorical & numeric]
    require(not both, f"Pass {listed(both)} to --categorical or to --numeric, not to both.")
    kept = keep | categorical | numeric
    kinds = body.kinds()
    has_text = ((kinds > GAP) & (kinds != NUMBER)).any(axis=0)
    low, high = np.fmin.reduce(body.numbers), np.fmax.reduce(body.numbers)

    roles = Roles(aside=dict(taken))
    for column, name in enumerate(table.columns):
        if column in taken:
            continue
        is_text = has_text[column] and column not in numeric and not holds_numbers(body[:, column])
        if is_text or column in categorical:
            labels = category_labels(body[:, column], literal=column in categorical)
            levels = roles.levels[column] = levels_of(labels)
            reason = _text_reason(name, levels, int(np.sum(labels != "")), column == 0)
            if not reason and column not in categorical:
                roles.levels[column] = levels_of(unify_spellings(name, labels, roles.account))
            require(
                column not in kept or len(levels) <= MAX_KEPT_LEVELS,
                f"Column {quoted(name)} has {len(levels):,} categories, above the limit of "
                f"{MAX_KEPT_LEVELS:,}. Leave it out with --drop.",
            )
        elif not low[column] < high[column]:
            reason = "empty" if np.isnan(low[column]) else "constant"
        else:
            reason = _number_reason(table, body, column, high[column] - low[column])
        if reason and column not in kept:
            roles.aside[column] = reason
            roles.levels.pop(column, None)
    return roles


def _text_reason(name: str, levels: tuple[str, ...], filled: int, first: bool) -> str | None:
    if len(levels) < 2:
        return "constant" if levels else "empty"
    some = levels[:: 1 + len(levels) // 50]
    if sum(bool(DATE.fullmatch(level)) for level in some) >= 0.8 * len(some):
        return DATE_OR_TIME
    if (
        len(levels) > max(10, filled / 2)
        and " " in levels[0]
        and all(map(_WITH_UNIT.fullmatch, some))
    ):
        return f"numbers with units, such as {quoted(levels[0])}: remove the units to use it"
    if ID_NAME.fullmatch(name) or len(levels) == filled:
        return ID
    if len(levels) > MAX_LEVELS or len(levels) > max(10, filled / 2):
        return ID if first else f"{MANY_VALUES} {len(levels):,} different values"
    return None


def _number_reason(table: Table, body: Cells, column: int, span: float) -> str | None:
    name, rows = table.columns[column], len(body)
    unnamed = column == 0 and table.format.header and not table.header[0]
    named_id, named_date = ID_NAME.fullmatch(name), _DATE_NAME.fullmatch(name)
    if not (column == 0 or named_id or named_date or span == rows - 1):
        return None
    values = body.numbers[:, column]
    values = values[np.isfinite(values)]
    if named_date and values.size and values.min() > 10_000:  # a spreadsheet's or Unix's count
        return DATE_OR_TIME
    whole = np.all(values == np.round(values))
    distinct = len(np.unique(values)) == rows
    counts_up = distinct and rows >= _FEWEST_NUMBERED and np.mean(np.diff(values) == 1) >= 0.9
    if named_id and (whole or (column == 0 and name.lower() != "index")):
        return ROW_NUMBER if counts_up and values[0] in (0, 1) else ID
    shuffled = column == 0 and distinct and span == rows - 1 and rows >= 4 * _FEWEST_NUMBERED
    if whole and (counts_up or shuffled or (unnamed and distinct)):
        return ROW_NUMBER
    return ID if column == 0 and table.format.samples_in_columns and distinct else None
