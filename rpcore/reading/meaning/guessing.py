"""Which column is the target when the user has not said, or that the table holds none."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rpcore.data.spectra import wavelengths_of
from rpcore.errors import require
from rpcore.messages import Message, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import TARGET_NAME
from rpcore.reading.formats.table import TARGET
from rpcore.reading.meaning.roles import ABOUT_SAMPLES, CONSTANT, MANY_VALUES, Roles, assign_roles
from rpcore.reading.meaning.selection import Selection
from rpcore.reading.options import ReadOptions

_BY_PRIORITY = ("target", "class(es)?|labels?", TARGET_NAME.pattern)
_STUDIED = re.compile(
    r"disease|status|state|treat|geno|cell.?type|subtype|cluster|tissue|pert|class|group|label",
    re.IGNORECASE,
)
_TECHNICAL = re.compile(r"batch|donor|patient|subject|replicate|file|date|plate|order", re.I)
_FEWEST_PEERS = 8
_MOST_GRADES = 10


def guess_target(samples: Selection, options: ReadOptions, account: Account) -> str | None:
    """The likeliest target, of the labels file if there is one."""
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
    names = [table.columns[column] for column in usable]
    is_text = [column in roles.levels for column in usable]
    if table.measurements_only:
        found = _among_annotations(names, is_text)
    else:
        require(usable, _no_candidate(table.name))
        found = _by_evidence(names, is_text, table.format.samples_in_columns)
    if found is None and (table.measurements_only or table.format.samples_in_columns):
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

    name = names[-1 if found is None else found]
    account.notes.append(
        Message(
            "The target was guessed to be {}. Name another with {}.",
            quoted(name),
            mention("target"),
        )
    )
    if found is None and is_main and not options.task and _is_like_the_rest(samples, usable):
        account.warnings.append(_one_more_feature(samples, name))
    return name


def _of_labels(labels: Selection, options: ReadOptions) -> ReadOptions:
    own = {setting: getattr(options, setting) for setting in ("drop", "categorical")}
    chosen = {setting: tuple(filter(labels.has, names)) for setting, names in own.items()}
    return ReadOptions(
        group=options.group,
        time=options.time,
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


def _by_name(names: Sequence[str]) -> int | None:
    for pattern in _BY_PRIORITY:
        if named := [i for i, name in enumerate(names) if re.fullmatch(pattern, name, re.I)]:
            return named[-1]
    lower = [name.lower() for name in names]
    return lower.index("y") if "y" in lower and "x" not in lower else None


def _among_annotations(names: Sequence[str], is_text: Sequence[bool]) -> int | None:
    if (named := _by_name(names)) is not None:
        return named
    classes = [i for i, name in enumerate(names) if is_text[i] and not _TECHNICAL.search(name)]
    return max(classes, key=lambda i: bool(_STUDIED.search(names[i])), default=None)


def _by_evidence(names: Sequence[str], is_text: Sequence[bool], is_turned: bool) -> int | None:
    """The column that its name, its text or its place marks out; None if there is no sign."""
    if (named := _by_name(names)) is not None:
        return named
    text = np.flatnonzero(is_text)
    if text.size and (is_turned or text.size == 1):
        return int(text[0])
    bands = wavelengths_of(names)
    if bands is not None and np.isnan(bands).any():
        return len(names) - 1 if np.isnan(bands[-1]) else int(np.argmax(np.isnan(bands)))
    # In "label, x1, x2, x3" the odd one out is the first.
    stems = [_stem(name) for name in names]
    for odd, rest in ((0, stems[1:]), (len(names) - 1, stems[:-1])):
        if len(set(rest)) == 1 and len(names) > 2 and stems[odd] != rest[0]:
            return odd
    return None


def _stem(name: str) -> str:
    return re.sub(r"\d+(_\d+)?$", "", name)


def _is_like_the_rest(samples: Selection, usable: list[int]) -> bool:
    """Whether the last column is numbered like the others, or has values like theirs."""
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
    if values.shape[1] <= _FEWEST_PEERS or same_kind.mean() < 0.9:
        return False
    with np.errstate(invalid="ignore"):
        low, middle, high = np.nanpercentile(values, [5, 50, 95], axis=0)
    spread, usual = high - low, np.median(high - low)
    is_central = middle[:-1].min() - usual <= middle[-1] <= middle[:-1].max() + usual
    return bool(is_central and spread[:-1].min() / 2 <= spread[-1] <= 2 * spread[:-1].max())


def _one_more_feature(samples: Selection, name: str) -> str:
    text = Message(
        "The guessed target, {}, looks like one more feature. If the table has no target, set"
        " {}, or add one with {}.",
        quoted(name),
        mention("no_target", True),
        mention("labels"),
    )
    has_row_names = np.isnan(samples.body.numbers[:, 0]).all()
    if has_row_names and len(samples.rows) > len(samples.columns):
        text += Message(" If its rows are features, set {}.", mention("samples_in_columns", True))
    return text
