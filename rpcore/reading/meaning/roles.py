"""Tells which columns are quantities, which are categories, and which are set aside and why."""

import re
from dataclasses import dataclass, field

import numpy as np

from rpcore.data.limits import MAX_KEPT_LEVELS, MAX_LEVELS
from rpcore.errors import require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import DATE, GAP, ID_NAME, NUMBER, Cells
from rpcore.reading.formats.table import ANNOTATION, CATEGORY, NAMES, QUANTITY, TARGET, Table
from rpcore.reading.meaning.columns import (
    SUBJECT_WORDS,
    category_labels,
    holds_numbers,
    levels_of,
    unify_spellings,
    without_copy_number,
)
from rpcore.reading.meaning.selection import Selection
from rpcore.reading.meaning.stray import SUMMARY, about_samples
from rpcore.reading.options import ReadOptions

ID, ROW_NUMBER, DATE_OR_TIME = "id", "row number", "date or time"
GROUP, TIME, DROPPED = "groups the rows", "orders the rows", "dropped on request"
BATCH, COVARIATE, LEAK = "names the batch", "a covariate", "gives the target away"
ABOUT_SAMPLES, CONSTANT = "describes the samples", "constant"
BESIDE_SPECTRUM = "a quantity beside the spectrum"
MANY_VALUES = "text with"
_CERTAIN_ID = re.compile(
    rf"(.*[_ .#-])?({SUBJECT_WORDS}|sample|specimen|record|row|case|batch|run)s?[_ .#-]?\w*"
    r"|[\W_]*(id|uuid|index\w*|no|nr|name|unnamed: 0)?\W*",
    re.IGNORECASE,
)
_GERMAN_ID = re.compile(r"proben?[_ .-]?(id|nr\.?|nummer)?", re.IGNORECASE)
_DATE_NAME = re.compile(r"(.*[_ .])?(date|datum|datetime|timestamp)([_ .].*)?", re.IGNORECASE)
_NUMBERED = re.compile(r"(?![iI][dD]|.*(?i:dat|time))[A-Za-z]*[_.]?[\d.]+(_\w*at)?")
_WITH_UNIT = re.compile(r"-?[\d.,]+( [^\d\s]+)?")
_FEWEST_NUMBERED = 5
_FEWEST_COUNT_COLUMNS = 8


@dataclass
class Roles:
    """Roles go by column position. A column in neither `levels` nor `aside` is a quantity."""

    levels: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """Of the features that are categories, and of such columns that are `ABOUT_SAMPLES`."""
    aside: dict[int, str] = field(default_factory=dict)
    account: Account = field(default_factory=Account)

    def columns(self, *reasons: str) -> list[int]:
        """Return the columns set aside for any of `reasons`, in order."""
        return sorted(column for column, reason in self.aside.items() if reason in reasons)


def assign_roles(samples: Selection, options: ReadOptions, settled: dict[int, str]) -> Roles:
    """Judge the columns, apart from those that the user has given a part and those `settled`."""
    table, body = samples.table, samples.body
    keep, categorical, numeric = (
        _named(samples, options, setting) for setting in ("keep", "categorical", "numeric")
    )
    both = [samples.columns[column] for column in categorical & numeric]
    require(
        not both,
        Message(
            "Give {} to {} or to {}, not to both.",
            listed(both),
            mention("categorical"),
            mention("numeric"),
        ),
    )
    kept = keep | categorical | numeric
    kinds = body.kinds()
    has_text = ((kinds > GAP) & (kinds != NUMBER)).any(axis=0)
    low, high = np.fmin.reduce(body.numbers), np.fmax.reduce(body.numbers)

    roles = Roles(aside=settled | _taken(samples, options))
    around = set() if options.plain else about_samples(table, body)
    marked = kept | around
    is_plain = ~has_text & (low < high) & (high != low + len(body) - 1)
    for column, name in enumerate(table.columns):
        if column in roles.aside or (is_plain[column] and _is_ordinary(table, column, marked)):
            continue
        declared = ANNOTATION if column in around else _declared(table, column)
        is_text = has_text[column] and column not in numeric and declared != QUANTITY
        is_text = is_text and not holds_numbers(body[:, column])
        is_coded = declared == CATEGORY or (declared == ANNOTATION and name in table.categories)
        if is_text or column in categorical or (is_coded and column not in numeric):
            reason = _read_categories(name, body[:, column], column, column in categorical, roles)
            reason = None if declared == CATEGORY and reason == ID else reason
            require(
                column not in kept or len(roles.levels[column]) <= MAX_KEPT_LEVELS,
                Message(
                    "Column {} has {:,} categories, above the limit of {:,}. Leave it out with {}.",
                    quoted(name),
                    len(roles.levels[column]),
                    MAX_KEPT_LEVELS,
                    mention("drop"),
                ),
            )
        elif not low[column] < high[column]:
            reason = "empty" if np.isnan(low[column]) else CONSTANT
        elif declared == QUANTITY:
            reason = None
        else:
            reason = _number_reason(samples, column, high[column] - low[column], roles.account)
        reason = _as_declared(table, name, declared, reason, options)
        if reason and column not in kept:
            roles.aside[column] = reason
            if reason != ABOUT_SAMPLES:
                roles.levels.pop(column, None)
    return roles


def name_column(samples: Selection, roles: Roles) -> int | None:
    """Return the column of names that tells most samples apart."""
    table = samples.table
    if samples.id_column is not None and not samples.labels:
        return samples.id_column

    def rank(column: int) -> tuple[bool, int, bool, bool, bool]:
        name, reason = table.columns[column], roles.aside[column]
        distinct = len(set(samples.body[:, column].text()))
        is_declared = column == samples.id_column or table.roles.get(name) == NAMES
        is_headed = bool(ID_NAME.fullmatch(name))
        return reason != ROW_NUMBER, distinct, is_declared, reason == ID, is_headed

    candidates = [c for c in roles.columns(ID, GROUP, ROW_NUMBER) if c < len(table.columns)]
    ranks = {column: rank(column) for column in candidates}
    candidates = [
        c for c in candidates if roles.aside[c] != GROUP or ranks[c][1] == len(samples.rows)
    ]
    return max(candidates, key=ranks.__getitem__, default=None)


def _named(samples: Selection, options: ReadOptions, setting: str) -> set[int]:
    """Return the columns that a setting names, less those of the labels file."""
    names = getattr(options, setting)
    if samples.labels:
        names = [n for n in names if samples.position(n) >= 0 or not samples.labels.has(n)]
    return {samples.find(name, setting) for name in names}


def _taken(samples: Selection, options: ReadOptions) -> dict[int, str]:
    taken = dict.fromkeys(_named(samples, options, "drop"), DROPPED)
    targets = [name for name in (options.target, *options.more_targets) if name]
    for target in targets:
        require(
            samples.position(target) not in taken,
            Message(
                "{} is the target, so it cannot be given to {}.", quoted(target), mention("drop")
            ),
        )
    if samples.id_column is not None:
        taken[samples.id_column] = ID
    parts = [(options.time, TIME), (options.batch, BATCH), (options.group, GROUP)]
    parts += [(name, COVARIATE) for name in options.covariates]
    for name, reason in (*parts, *((target, TARGET) for target in targets)):
        position = samples.position(name) if name else -1
        if name and position >= 0 and not _is_namesake(samples, name, position):
            taken[position] = reason
    return taken


def _is_namesake(samples: Selection, name: str, position: int) -> bool:
    """Tell whether a feature merely has the name of a column of labels, as any two `col2` do."""
    header = samples.table.header
    is_headed = position < len(header) and header[position]
    return bool(samples.labels and samples.labels.has(name) and not is_headed)


def _is_ordinary(table: Table, column: int, marked: set[int]) -> bool:
    """Spot the many numbered columns of a wide table quickly, to spare them the closer look."""
    name = table.columns[column]
    is_marked = table.matrix or name in table.roles or name in table.aside or column in marked
    return bool(column and not is_marked and _NUMBERED.fullmatch(name))


def _declared(table: Table, column: int) -> str | None:
    if (role := table.roles.get(table.columns[column])) is not None:
        return role
    if table.matrix:
        return ANNOTATION
    return QUANTITY if table.measurements_only and column else None


def _as_declared(
    table: Table, name: str, declared: str | None, reason: str | None, options: ReadOptions
) -> str | None:
    """Let what the format says of a column outrank what its cells suggest."""
    if name in table.aside:
        return table.aside[name]
    if declared == NAMES:
        return ID
    if declared in (ANNOTATION, TARGET):
        return reason or ABOUT_SAMPLES
    if table.format.samples_in_columns and not options.plain and SUMMARY.fullmatch(name):
        return reason or "a summary of the other features"
    return reason


def _read_categories(
    name: str, cells: Cells, column: int, literal: bool, roles: Roles
) -> str | None:
    """Enter the column's levels, and return any reason to set it aside."""
    labels = category_labels(cells, literal)
    roles.levels[column] = levels_of(labels)
    reason = _text_reason(name, roles.levels[column], int(np.sum(labels != "")), column == 0)
    if not reason and not literal:
        roles.levels[column] = levels_of(unify_spellings(name, labels, roles.account))
    return reason


def _text_reason(name: str, levels: tuple[str, ...], filled: int, first: bool) -> str | None:
    if len(levels) < 2:
        return CONSTANT if levels else "empty"
    some = levels[:: 1 + len(levels) // 50]
    if sum(bool(DATE.fullmatch(without_copy_number(level))) for level in some) >= 0.8 * len(some):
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


def _number_reason(samples: Selection, column: int, span: float, account: Account) -> str | None:
    table, rows = samples.table, len(samples.rows)
    name = table.columns[column]
    unnamed = column == 0 and table.format.header and not table.header[0]
    named_id = ID_NAME.fullmatch(name) or (column == 0 and _GERMAN_ID.fullmatch(name))
    named_date = _DATE_NAME.fullmatch(name)
    if not (column == 0 or named_id or named_date or span == rows - 1):
        return None
    values = samples.body.numbers[:, column]
    values = values[np.isfinite(values)]
    if named_date and values.size and values.min() > 10_000:  # a spreadsheet's or Unix's count
        return DATE_OR_TIME
    whole = np.all(values == np.round(values))
    distinct = len(np.unique(values)) == rows
    counts_up = distinct and rows >= _FEWEST_NUMBERED and np.mean(np.diff(values) == 1) >= 0.9
    if named_id and whole and not _CERTAIN_ID.fullmatch(name) and _is_a_count(values, samples.body):
        account.notes.append(
            Message(
                "{} is named like an id but holds counts like the other columns, so it is a "
                "feature. If it is an id, set {}.",
                quoted(name),
                mention("drop", name),
            )
        )
        return None
    if named_id and (whole or (column == 0 and name.lower() != "index")):
        return ROW_NUMBER if counts_up and values[0] in (0, 1) else ID
    shuffled = column == 0 and distinct and span == rows - 1 and rows >= 4 * _FEWEST_NUMBERED
    if whole and (counts_up or shuffled or (unnamed and distinct)):
        return ROW_NUMBER
    return ID if column == 0 and table.format.samples_in_columns and distinct else None


def _is_a_count(values: np.ndarray, body: Cells) -> bool:
    """Tell whether whole numbers scatter as counts do, as they may under the gene MyoID."""
    others = body.numbers[:200, :200]
    others = others[:, np.isfinite(others).all(axis=0)]
    if others.shape[1] < _FEWEST_COUNT_COLUMNS or np.mean((others % 1 == 0).all(axis=0)) < 0.9:
        return False
    distinct, sizes = np.unique(values, return_counts=True)
    is_sorted = np.all(np.diff(values) >= 0)
    is_numbering = np.ptp(distinct) < 1.2 * len(distinct) and sizes.max() <= 2 * sizes.min()
    largest_other = np.sort(np.median(others, axis=0))[-2]
    is_far = np.median(values) > 100 * max(largest_other, 1)
    return not (is_sorted or is_numbering or is_far)
