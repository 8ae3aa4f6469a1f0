"""Reads the target as classes or as numbers, and guesses its column if the user has named none."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rpcore.data.dataset import Schema, are_of_type
from rpcore.data.limits import MAX_CLASSES
from rpcore.data.spectra import wavelengths_of
from rpcore.engine.targets import no_target
from rpcore.errors import require
from rpcore.messages import Message, concatenated, counted, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import (
    BLANK,
    CLASS_WORDS,
    NUMBER,
    TARGET_NAME,
    Cells,
    is_gap,
    number,
    spelled,
)
from rpcore.reading.formats.table import TARGET
from rpcore.reading.meaning.columns import (
    Place,
    category_labels,
    check_finite,
    holds_numbers,
    level_codes,
    levels_of,
    unify_spellings,
)
from rpcore.reading.meaning.features import find_sentinels
from rpcore.reading.meaning.roles import ABOUT_SAMPLES, CONSTANT, MANY_VALUES, Roles, assign_roles
from rpcore.reading.meaning.selection import Selection
from rpcore.reading.meaning.study import BATCH_NAME
from rpcore.reading.options import ReadOptions

_MOST_GRADES = 10
_FEWEST_VALUES = 5
_SMALLEST_RANGE = 1e-60
"""The variance of squared errors has this to the fourth power, and must not underflow."""

_BY_PRIORITY = ("target", "class(es)?|labels?", TARGET_NAME.pattern)
_STUDIED = re.compile(
    r"disease|status|state|treat|geno|cell.?type|subtype|cluster|tissue|pert|class|group|label",
    re.IGNORECASE,
)
_TECHNICAL = re.compile(
    r"batch|donor|patient|subject|replicate|file|date|plate|order|qc|warning", re.I
)
_OUTCOME = re.compile(
    r"(.*[_ .])?(target|outcome|response|class|label|diagnosis|status|disease|yield|activity"
    r"|potency|toxicity|survival|survived|relapse|subtype|quality|result)([_ .].*)?",
    re.IGNORECASE,
)
_TRAIT = re.compile(
    r"sex|gender|age(.?(years|yrs|group))?|race|ethnicity|bmi|smok\w*", re.IGNORECASE
)
"""These describe a subject, and are seldom what a study predicts."""
_MOST_OFFERED, _FEW_ODD = 8, 4
_FEWEST_PEERS = 8
_MIXED_UNITS = 20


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
    """Return the rows where `known` holds, and name the others in a warning."""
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


def guess_target(samples: Selection, options: ReadOptions, account: Account) -> str | None:
    """Return the plain target, of the labels file if there is one. Ask if the guess is weak."""
    is_main = samples.labels is None
    if samples.labels:
        options = _of_labels(samples.labels, options)
        samples = samples.labels
    table, roles = samples.table, assign_roles(samples, options, {})
    if declared := [name for name, role in table.roles.items() if role == TARGET]:
        account.notes.append(
            Message(
                "{} declares {} as its target. Name another with {}.",
                table.name,
                quoted(declared[-1]),
                mention("target"),
            )
        )
        return declared[-1]

    usable = _usable(samples, roles)
    if table.measurements_only:
        names = [table.columns[column] for column in usable]
        likely = _among_annotations(names, [column in roles.levels for column in usable])
    else:
        require(usable, _no_candidate(table.name))
        likely = _by_evidence(samples, usable, roles, is_main)
    if not likely and (table.measurements_only or table.format.samples_in_columns):
        require(is_main and not options.task, _no_candidate(table.name))
        account.notes.append(
            Message(
                "{} holds no target, so reductions are judged by the neighbours that they keep. "
                "To predict something, add a file with {}, or name a {} with {}.",
                table.name,
                mention("labels"),
                "row" if table.format.samples_in_columns else "column",
                mention("target"),
            )
        )
        return None
    require(likely, _no_sign(samples, table.columns[usable[-1]] if usable else ""))
    choices = concatenated((mention("target", name) for name in likely[:_MOST_OFFERED]), " or ")
    question = Message("Several columns of {} could be the target. Set {}.", table.name, choices)
    if sum(samples.position(name) not in roles.levels for name in likely) > 1:
        question += Message(
            " For several quantities, name the others with {}.", mention("more_targets")
        )
    require(len(likely) == 1, question)
    text = "The target was guessed to be {}. Name another with {}."
    account.notes.append(Message(text, quoted(likely[0]), mention("target")))
    return likely[0]


def _of_labels(labels: Selection, options: ReadOptions) -> ReadOptions:
    given = {setting: getattr(options, setting) for setting in ("drop", "categorical")}
    chosen = {setting: tuple(filter(labels.has, names)) for setting, names in given.items()}
    return ReadOptions(
        group=options.group,
        time=options.time,
        batch=options.batch,
        drop=chosen["drop"],
        categorical=chosen["categorical"],
    )


def _no_candidate(file: str) -> str:
    return Message(
        "No column of {} looks like a target. Name it with {}, or set {}.",
        file,
        mention("target"),
        mention("no_target", True),
    )


def _usable(samples: Selection, roles: Roles) -> list[int]:
    if samples.table.measurements_only:
        return roles.columns(ABOUT_SAMPLES)
    # A class that never varies, or varies too much, is still the target and gets its own message.
    return [
        column
        for column, name in enumerate(samples.table.columns)
        if roles.aside.get(column, CONSTANT) in (CONSTANT, ABOUT_SAMPLES)
        or (TARGET_NAME.fullmatch(name) and roles.aside[column].startswith(MANY_VALUES))
    ]


def _by_name(names: Sequence[str]) -> list[str]:
    """Return the columns whose headings say most plainly that they are the target."""
    for pattern in _BY_PRIORITY:
        if named := [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]:
            return named
    lower = [name.lower() for name in names]
    return [names[lower.index("y")]] if "y" in lower and "x" not in lower else []


def _among_annotations(names: Sequence[str], is_text: Sequence[bool]) -> list[str]:
    if named := _by_name(names):
        return named[-1:]
    classes = [name for at, name in enumerate(names) if is_text[at] and not _TECHNICAL.search(name)]
    return [max(classes, key=lambda name: bool(_STUDIED.search(name)))] if classes else []


def _by_evidence(samples: Selection, usable: list[int], roles: Roles, is_main: bool) -> list[str]:
    """Return the columns that could be the target, the likeliest first. One alone is a guess."""
    names = [samples.table.columns[column] for column in usable]
    if named := _by_name(names):
        return named
    is_text = np.array([column in roles.levels for column in usable])
    if samples.table.format.samples_in_columns:
        return [names[at] for at in np.flatnonzero(is_text)[:1]]
    odd = _odd_columns(samples, usable, is_text) if is_main else list(range(len(names)))
    odd = [
        at for at in odd if not (_TECHNICAL.search(names[at]) or BATCH_NAME.fullmatch(names[at]))
    ] or odd
    worded = [name for name in names if _OUTCOME.fullmatch(name)]
    plausible = [names[at] for at in odd if not _TRAIT.fullmatch(names[at])]
    # Among many categories, one such as marital_status is only one more.
    is_apart = len(worded) == 1 and worded[0] in plausible and len(plausible) <= _FEW_ODD
    if len(worded) == 1 and (is_apart or worded == names[-1:] or not plausible):
        return worded
    is_last_odd = is_main and plausible[-1:] == names[-1:]
    if not worded and (len(plausible) == 1 or (is_last_odd and is_text[-1])):
        return plausible[-1:]
    if not (worded or odd) and not _is_like_the_rest(samples, usable):
        return names[-1:]
    likely = list(dict.fromkeys([*worded, *plausible, *(names[at] for at in odd)]))
    return likely + names[-1:] if len(likely) == 1 and len(names) > 1 else likely


def _odd_columns(samples: Selection, usable: list[int], is_text: np.ndarray) -> list[int]:
    """Return the places in `usable` of those that stand apart from a block of measurements."""
    names = [samples.table.columns[column] for column in usable]
    if (bands := wavelengths_of(names)) is not None:
        return np.flatnonzero(np.isnan(bands)).tolist()
    stems = np.array([_stem(name) for name in names], dtype=object)
    usual, count = Counter(stems).most_common(1)[0]
    if samples.table.format.header and count >= max(2, 0.6 * len(names)):
        return np.flatnonzero((stems != usual) | is_text).tolist()
    values = np.sort(samples.body.numbers[:: 1 + len(samples.rows) // 300][:, usable], axis=0)
    is_graded = ((values[1:] > values[:-1]).sum(axis=0) < _MOST_GRADES) & ~is_text
    is_graded &= (np.nan_to_num(values, posinf=0, neginf=0) % 1 == 0).all(axis=0)
    return np.flatnonzero(is_text | (is_graded & (is_graded.mean() < 0.3))).tolist()


def _stem(name: str) -> str:
    return re.sub(r"\d+(_\d+)?$", "", name)


def _is_like_the_rest(samples: Selection, usable: list[int]) -> bool:
    """Tell whether the last column is numbered like the others, or has values like theirs."""
    values = samples.body.numbers[:: 1 + len(samples.rows) // 1000]
    values = values[:, [*usable[: -1 : 1 + len(usable) // 200], usable[-1]]]
    if len(usable) < 3 or np.isnan(values[:, -1]).all():
        return False
    values = values[:, ~np.isnan(values).all(axis=0)]
    is_whole = (np.nan_to_num(values, posinf=0, neginf=0) % 1 == 0).all(axis=0)
    is_graded = np.array([len(np.unique(column)) <= _MOST_GRADES for column in values.T]) & is_whole
    same_kind = (is_whole == is_whole[-1]) & (is_graded == is_graded[-1])
    if same_kind[:-1].size == 0 or same_kind[:-1].mean() < (0.5 if is_graded[-1] else 0.3):
        return False
    stems = Counter(_stem(samples.table.columns[column]) for column in usable)
    if samples.table.format.header and stems[_stem(samples.table.columns[usable[-1]])] > 2:
        return True
    if values.shape[1] <= _FEWEST_PEERS or (is_graded[-1] and same_kind.mean() < 0.9):
        return False
    with np.errstate(invalid="ignore"):
        low, middle, high = np.nanpercentile(values, [5, 50, 95], axis=0)
    spread, usual = high - low, np.median(high - low)
    if np.quantile(spread[:-1], 0.9) > _MIXED_UNITS * np.quantile(spread[:-1], 0.1):
        return True  # among quantities of all sizes, the last one's size is no sign
    is_central = middle[:-1].min() - usual <= middle[-1] <= middle[:-1].max() + usual
    return bool(is_central and spread[:-1].min() / 2 <= spread[-1] <= 2 * spread[:-1].max())


def _no_sign(samples: Selection, last: str) -> str:
    text = Message(
        "No column of {} stands out as the target: the last looks like one more feature. Name the "
        "target, as with {}; add it with {}; or set {}.",
        samples.table.name,
        mention("target", last),
        mention("labels"),
        mention("no_target", True),
    )
    if np.isnan(samples.body.numbers[:, 0]).all():
        text += Message(" If its rows are features, set {}.", mention("samples_in_columns", True))
    return text
