"""Signs that several rows come from one subject, when the user has named no groups."""

import math
import re
import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.messages import Message, counted, listed, mention, private, quoted, sample_at
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import ID_NAME, WORD, Cells
from rpcore.reading.formats.table import TARGET
from rpcore.reading.meaning.columns import category_labels
from rpcore.reading.meaning.grouping import Groups, stems_of
from rpcore.reading.meaning.roles import (
    DATE_OR_TIME,
    ID,
    MANY_VALUES,
    ROW_NUMBER,
    SUBJECT_WORDS,
    TIME,
    Roles,
)
from rpcore.reading.meaning.selection import Selection

SUBJECT_NAME = re.compile(
    rf"(.*[_ .])?({SUBJECT_WORDS})[_ .]?(id|name|no\.?|nr|number|code|#)?", re.IGNORECASE
)
_FEWEST_SUBJECTS = 5
_OUTER_COLUMNS = 12
_ROWS_COMPARED, _FEATURES_COMPARED = 400, 200
_MOSTLY = 0.85
"""The share of rows that must be nearer to their own subject than to the next."""
_USUAL_MOST_REPLICATES = 20
_LUCK = 1e-4


@dataclass(frozen=True, eq=False)
class _Suspect:
    name: str
    cells: Cells
    is_id: bool
    """Whether it is an id of some kind, so that a repeat needs no further evidence."""

    @property
    def names_subjects(self) -> bool:
        return bool(SUBJECT_NAME.fullmatch(self.name))


def with_replicates(
    dataset: Dataset, samples: Selection, roles: Roles, account: Account
) -> Dataset:
    """With the likeliest column of subjects on offer, if there is one."""
    suspects = [one for one in _suspects(samples, roles) if one.name != dataset.target]
    for suspect in sorted(suspects, key=lambda one: (not one.names_subjects, not one.is_id)):
        ids = _ids(suspect.cells)
        for by_stem in (False, True) if suspect.is_id else (False,):
            subjects = stems_of(ids) if by_stem else ids
            groups = Groups.of(subjects)
            if _are_subjects(groups, suspect, by_stem, dataset):
                needs_stems = by_stem and len(set(ids)) < len(ids)
                account.warnings.append(_warning(suspect.name, subjects, groups, needs_stems))
                return replace(
                    dataset,
                    replicates=groups.codes,
                    replicate_name=suspect.name,
                    group_labels=groups.labels,
                )
    return dataset


def repeated_names(dataset: Dataset) -> list[str]:
    """A warning if one name stands for several samples that are not known to belong together."""
    column = dataset.schema.name_column
    if dataset.sample_names is None or column in (dataset.group_name, dataset.replicate_name):
        return []
    names = np.array(dataset.sample_names, dtype=object)
    if len(set(map(str.casefold, names))) == len(names):
        return []
    same = Groups.of(names)
    repeated = [code for code in np.flatnonzero(same.sizes > 1) if same.labels[code]]
    if dataset.groups is not None:
        pairs = np.unique(np.column_stack([same.codes, dataset.groups]), axis=0)
        apart = np.bincount(pairs[:, 0]) > 1
        repeated = [code for code in repeated if apart[code]]
    # A few names that fill the table are those of sites or batches.
    if not repeated or len(same) < min(_FEWEST_SUBJECTS, len(names) / 2):
        return []

    def show(code: int) -> str:
        rows = np.flatnonzero(same.codes == code)
        return sample_at(same.labels[code], listed(rows, dataset.place, 3))

    return [
        Message(
            "{} occur{} more than once: {}. Rename a sample that is misnamed. Keep repeats of one"
            " sample together with {}.",
            counted(len(repeated), "sample name"),
            "s" * (len(repeated) == 1),
            listed(repeated, show, 5),
            mention("group", column),
        )
    ]


def _suspects(samples: Selection, roles: Roles) -> Iterator[_Suspect]:
    """The columns of ids, text and whole numbers; in a table of counts, those at either end."""
    names = samples.table.columns
    positions = range(len(names))
    outer = {*positions[:_OUTER_COLUMNS], *positions[-_OUTER_COLUMNS:]}
    top = samples.body.numbers[:_OUTER_COLUMNS]
    if len(whole := np.flatnonzero((top == np.floor(top)).all(axis=0))) <= _OUTER_COLUMNS:
        outer |= set(whole.tolist())
    if samples.table.format.header:  # pixel3 is a measurement like pixel2 and pixel4
        stems = Counter(names[c].rstrip(string.digits) for c in outer)
        outer = {c for c in outer if stems[names[c].rstrip(string.digits)] < 3}
    ids = {c for c, why in roles.aside.items() if why == ID or why.startswith(MANY_VALUES)}
    named = {
        c for c in positions if not names[c][-1].isdigit() and SUBJECT_NAME.fullmatch(names[c])
    }
    unfit = {*roles.columns(TARGET, TIME, DATE_OR_TIME, ROW_NUMBER)}
    for column in sorted((outer | ids | named | {*roles.levels}) - unfit):
        if column in ids or _holds_codes(samples.cells(column)):
            yield _Suspect(names[column], samples.cells(column), column in ids)
    if labels := samples.labels:
        for column, name in enumerate(labels.table.columns[: 10 * _OUTER_COLUMNS]):
            if _holds_codes(labels.cells(column)):
                is_id = column == labels.id_column or bool(ID_NAME.fullmatch(name))
                yield _Suspect(name, labels.cells(column), is_id)


def _ids(cells: Cells) -> np.ndarray:
    """Each row's text. A few rows without any, such as controls, are subjects of their own."""
    if cells.codes.any():
        ids = np.where(category_labels(cells) == "", "", cells.text())
    else:
        _, first, codes = np.unique(cells.numbers, return_index=True, return_inverse=True)
        ids = cells[first].text()[codes]
    if len(blank := np.flatnonzero(ids == "")) <= len(ids) / 5:
        ids[blank] = [f"(blank {row + 1})?" for row in blank]
    return ids


def _holds_codes(cells: Cells) -> bool:
    numbers = cells.numbers[np.isfinite(cells.numbers)]
    return bool(np.all(numbers % 1 == 0))


def _are_subjects(groups: Groups, suspect: _Suspect, by_stem: bool, dataset: Dataset) -> bool:
    rows, sizes = len(groups.codes), groups.sizes
    if "" in groups.labels or len(groups) == rows:
        return False
    if suspect.names_subjects and not by_stem:
        return len(groups) > 2
    # Names such as case_1 and control_1 number the samples of a class, not repeats of one.
    if len(groups) < max(_FEWEST_SUBJECTS, len(dataset.classes) + 1):
        return False
    if np.mean(sizes[groups.codes] > 1) < 0.5 or sizes.max() > rows / 3:
        return False
    if suspect.is_id:
        return True
    is_numeric = not np.any(suspect.cells.kinds() == WORD)
    is_even = np.bincount(sizes).max() >= 0.7 * len(sizes)
    is_small = rows <= _USUAL_MOST_REPLICATES * len(groups)
    if is_small and (is_even or not is_numeric) and _share_a_target(groups, dataset.y):
        return True
    first = np.unique(groups.codes, return_index=True)[1]
    order = np.argsort(suspect.cells.numbers[first] if is_numeric else np.array(groups.labels))
    return _are_alike(np.argsort(order)[groups.codes], dataset, suspect.name)


def _share_a_target(groups: Groups, y: np.ndarray) -> bool:
    """Whether each group has one value of the target, which luck would hardly bring about."""
    if not y.size:
        return False
    first = y[np.unique(groups.codes, return_index=True)[1]]
    agreement = np.sum((np.unique(y, return_counts=True)[1] / len(y)) ** 2)
    repeats = len(y) - len(groups)
    return bool(np.all(y == first[groups.codes]) and agreement**repeats < _LUCK)


def _are_alike(codes: np.ndarray, dataset: Dataset, name: str) -> bool:
    """Whether rows are nearer to another of their group than to one of the next group.

    The next group in order of value, because rows of one age are alike too, but no more so than
    rows a year apart.
    """
    rng = np.random.default_rng(0)
    order = np.lexsort((rng.random(len(codes)), codes))
    sizes = np.bincount(codes)
    starts, code = np.cumsum(sizes) - sizes, codes[order]
    within = np.arange(len(codes)) - starts[code]
    after = np.where(code + 1 < len(sizes), code + 1, code - 1)
    mates = order[starts[code] + (within + 1) % sizes[code]]
    strangers = order[starts[after] + within % sizes[after]]
    chosen = rng.permutation(np.flatnonzero(sizes[code] > 1))[:_ROWS_COMPARED]
    rows = np.concatenate([order[chosen], mates[chosen], strangers[chosen]])

    own, mate, stranger = np.split(_residuals(dataset, rows, name), 3)
    to_mate, to_stranger = (np.square(own - other).sum(axis=1) for other in (mate, stranger))
    share = np.mean(to_mate < to_stranger)
    return bool(share >= _MOSTLY and (2 * share - 1) * math.sqrt(len(chosen)) >= 4)


def _residuals(dataset: Dataset, rows: np.ndarray, without: str) -> np.ndarray:
    """Some quantities of these rows, less the mean of their class, in standard deviations."""
    schema = dataset.schema
    spread = range(0, len(schema.features), 1 + len(schema.features) // _FEATURES_COMPARED)
    columns = [c for c in spread if schema.features[c] not in (without, *schema.levels)]
    X = (
        dataset.X[rows][:, columns].toarray()
        if dataset.is_sparse
        else dataset.X[rows[:, None], columns]
    )
    present, X = ~np.isnan(X), np.nan_to_num(X.astype(float))
    strata = dataset.kind.strata(dataset.y)[rows]
    for stratum in np.unique(strata):
        its = strata == stratum
        X[its] -= X[its].sum(axis=0) / np.maximum(1, present[its].sum(axis=0))
    X *= present
    deviation = X.std(axis=0)
    return X / np.where(deviation > 0, deviation, 1)


def _warning(name: str, ids: np.ndarray, groups: Groups, needs_stems: bool) -> str:
    sizes = groups.sizes
    cases = ", counting ids that differ only in case as one" if len(set(ids)) > len(groups) else ""
    stems = Message(" and {}", mention("group_stems", True)) if needs_stems else ""
    return Message(
        "{} suggests replicates: {:,} rows from {:,} subjects, such as {} from {}{}. "
        "Replicates on both sides of a split make scores too good. Keep them together with "
        "{}{}.",
        quoted(name),
        len(ids),
        len(groups),
        sizes.max(),
        private(quoted(groups.labels[sizes.argmax()]), "one"),
        cases,
        mention("group", name),
        stems,
    )
