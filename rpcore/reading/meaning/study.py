"""Reads a study's design from its columns: subjects, batches, time and covariates."""

import math
import re
import string
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset, Schema, without_features
from rpcore.data.design import Design, Factor, with_batches_judged
from rpcore.data.related import FEWEST_SUBJECTS, Likeness, with_copies, with_related_rows
from rpcore.engine.sampling import within_groups
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, mention, private, quoted, sample_at
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import ID_NAME, WORD, Cells, spelled
from rpcore.reading.formats.table import TARGET, match_names
from rpcore.reading.meaning.columns import (
    SUBJECT_WORDS,
    category_labels,
    check_finite,
    holds_numbers,
    level_codes,
    levels_of,
    read_times,
    unify_spellings,
)
from rpcore.reading.meaning.features import find_sentinels
from rpcore.reading.meaning.groups import (
    Groups,
    plain_stems,
    possible_stems,
    read_groups,
    share_a_target,
    subject_stems,
    warn_of_case,
)
from rpcore.reading.meaning.roles import (
    BATCH,
    DATE_OR_TIME,
    GROUP,
    ID,
    MANY_VALUES,
    ROW_NUMBER,
    TIME,
    Roles,
)
from rpcore.reading.meaning.selection import Selection
from rpcore.reading.options import ReadOptions

SUBJECT_NAME = re.compile(
    rf"(.*[_ .])?({SUBJECT_WORDS})[_ .]?(id|name|no\.?|nr|number|code|#)?", re.IGNORECASE
)
BATCH_NAME = re.compile(
    r"((.*[_ .-]|.*(?-i:[a-z](?=[A-Z])))?(batch|plate|run|study|instrument|scanner|flow_?cell)"
    r"|(batch|instrument)[_ .-]?(group|type|model|serial|\(.*\))|study[_ .-]?accession"
    r"|spectrometer|sequencer|machine"
    r"|((study|trial|clinical|clinic|hospital|collection|source|recruit(ment|ing))[_ .-]?)?"
    r"(site|cent(re|er)|lab(oratory)?|hospital))"
    r"[_ .-]?(id|name|no\.?|nr|number|num|code|barcode|label|#|\d)?",
    re.IGNORECASE,
)
_TIME_NAME = re.compile(
    r"(.*[_ .])?(date|time|timestamp|datetime|day|week|month|year)|.*(?-i:[a-z]Date)|date[_ .].*",
    re.IGNORECASE,
)
_FEWEST_TIMES = 12
_NEARLY_ALL = 0.9
_OUTER_COLUMNS = 12
_ROWS_COMPARED, _FEATURES_COMPARED = 400, 200
_MOSTLY = 0.85
"""The share of rows that must be nearer to their own subject than to the next."""

_ROWS_PER_COLUMN = 4


@dataclass(frozen=True, eq=False)
class _Suspect:
    name: str
    cells: Cells
    is_id: bool
    """Whether it is an id of some kind, so that a repeat needs no further evidence."""

    @property
    def names_subjects(self) -> bool:
        return bool(SUBJECT_NAME.fullmatch(self.name))


def with_design(
    dataset: Dataset, samples: Selection, roles: Roles, options: ReadOptions, account: Account
) -> Dataset:
    """Add what the user named and, unless rows are said to be independent, what can be found."""
    dataset = _with_found(
        _with_named(dataset, samples, options, account), samples, roles, options, account
    )
    subjects = dataset.design.subjects
    if not (subjects and subjects.name and subjects.labels):
        return dataset
    ids = samples.column(subjects.name, "group")[1].text() if samples.has(subjects.name) else None
    schema = replace(dataset.schema, subjects=subjects.name)
    if ids is not None and not (labels := {*subjects.labels}) <= {*ids}:
        cuts = (cut for cut, stems in possible_stems(ids) if labels <= {*stems})
        if cut := next(cuts, None):
            schema = replace(schema, subjects_are_stems=True, stem_cut=cut)
    return replace(dataset, schema=schema)


def subjects_like(samples: Selection, schema: Schema) -> Factor | None:
    """Read the subjects of further rows as the training rows' were; None if they name none."""
    if schema.subjects is None or not samples.has(schema.subjects):
        return None
    ids = _ids(samples.column(schema.subjects, "group")[1])
    if "" in ids:
        return None
    if schema.stem_cut:
        ids = next((stems for cut, stems in possible_stems(ids) if cut == schema.stem_cut), ids)
    elif schema.subjects_are_stems and (stems := plain_stems(ids)) is not None:
        ids = stems
    return Groups.of(ids).factor(schema.subjects)


def batches_like(samples: Selection, schema: Schema) -> Factor | None:
    """Read the batches of validation rows, if the training rows had any and these name theirs."""
    name = next(filter(samples.has, schema.batches), None)
    return (
        Groups.of(category_labels(samples.column(name, "batch")[1])).factor(name) if name else None
    )


def _with_found(
    dataset: Dataset, samples: Selection, roles: Roles, options: ReadOptions, account: Account
) -> Dataset:
    if dataset.target is None or options.independent:
        return with_copies(_with_batches_judged(dataset))
    taken = {dataset.target, options.group, options.time, options.batch}
    taken |= {*dataset.schema.targets, *dataset.schema.covariates}
    kept = {samples.column(name, "keep")[0] for name in options.keep if samples.has(name)}
    dropped = {samples.column(name, "drop")[0] for name in options.drop if samples.has(name)}
    suspects = [one for one in _suspects(samples, roles) if one.name not in taken | kept]
    if dataset.design.batch is None:
        dataset = _with_batch(
            dataset, [one for one in suspects if one.name not in dropped], account
        )
    if dataset.design.subjects is None:
        suspects = [one for one in suspects if not BATCH_NAME.fullmatch(one.name)]
        dataset = _with_subjects(dataset, suspects, account)
    dataset = with_related_rows(_with_batches_judged(dataset), _dates(samples, roles, taken | kept))
    time = dataset.design.time
    account.notes += _on_values(dataset.design)
    return without_features(dataset, {time.name: TIME} if time and time.name else {})


def _with_named(
    dataset: Dataset, samples: Selection, options: ReadOptions, account: Account
) -> Dataset:
    design = dataset.design
    for setting in ("time", "group", "batch"):
        if not getattr(options, setting):
            continue
        name, column = samples.column(getattr(options, setting), setting)
        require(
            name != dataset.target or setting == "time",
            Message(
                "{} is the target, so it cannot be given to {}.", quoted(name), mention(setting)
            ),
        )
        if setting == "time":
            design = replace(design, time=Factor(name, read_times(name, column, samples.place)))
        elif setting == "group":
            groups = read_groups(name, column, options, Likeness(dataset), samples.place, account)
            design = replace(design, subjects=groups.factor(name))
        else:
            design = replace(design, batch=batch_of(name, category_labels(column)))
    return replace(dataset, design=design)


def batch_of(name: str, labels: np.ndarray, found: bool = False) -> Factor:
    """Turn each row's batch into a factor. Rows without one form a batch of their own."""
    batch = Groups.of(labels).factor(name, found)
    require(
        1 < batch.count <= len(labels) / 2,
        Message(
            "{}, the column for {}, has {} in {:,} rows. Choose one that names a few batches.",
            quoted(name),
            mention("batch"),
            counted(batch.count, "value"),
            len(labels),
        ),
    )
    return batch


def _with_batch(dataset: Dataset, suspects: list[_Suspect], account: Account) -> Dataset:
    """Set aside each column that is plainly a batch, and take the one most tied to the target."""
    batches = [
        batch_of(suspect.name, labels, found=True)
        for suspect in suspects
        if BATCH_NAME.fullmatch(suspect.name)
        and 1 < len(Groups.of(labels := category_labels(suspect.cells))) <= len(labels) / 3
    ]
    if not batches:
        return dataset
    Y = dataset.kind.coded(dataset.y, dataset.y)

    def tie(batch: Factor) -> float:
        means = Y - within_groups(Y, batch.values)
        return float(np.sum(means**2) / np.sum(Y**2) - batch.count / len(Y))

    batch = max(batches, key=tie)
    text = "{} is taken as the batch, so it is no feature. If it is one, set {}."
    account.notes.append(Message(text, quoted(batch.name), mention("keep", batch.name)))
    dataset = without_features(dataset, {str(batch.name): BATCH for batch in batches})
    return replace(dataset, design=replace(dataset.design, batch=batch))


def _with_batches_judged(dataset: Dataset) -> Dataset:
    design = with_batches_judged(dataset.design, dataset.y, dataset.kind.strata(dataset.y))
    batches = {str(design.batch.name): design.batch.labels} if design.batch else {}
    return replace(dataset, design=design, schema=replace(dataset.schema, batches=batches))


def _with_subjects(dataset: Dataset, suspects: list[_Suspect], account: Account) -> Dataset:
    """Group the rows by the likeliest column of subjects, or by the stems of its names."""
    values = Likeness(dataset)
    for suspect in sorted(suspects, key=lambda one: (not one.names_subjects, not one.is_id)):
        ids = _ids(suspect.cells)
        whole = Groups.of(ids)
        has_repeats = len(whole) < _NEARLY_ALL * len(ids)
        stems = subject_stems(ids, values) if suspect.is_id and "" not in whole.labels else None
        if stems is None or (has_repeats and suspect.names_subjects):
            stems = ids if _are_subjects(whole, suspect, dataset) else None
        if stems is not None:
            groups = Groups.of(stems)
            warn_of_case(suspect.name, stems, groups, account)
            account.notes.append(_on_subjects(suspect.name, ids, groups))
            dataset = without_features(dataset, {suspect.name: GROUP})
            subjects = groups.factor(suspect.name, found=True)
            return replace(dataset, design=replace(dataset.design, subjects=subjects))
    return dataset


def _dates(samples: Selection, roles: Roles, taken: set[str | None]) -> list[Factor]:
    """Return the columns that could order the rows, the finest first."""
    names = [samples.columns[column] for column in roles.columns(DATE_OR_TIME)]
    for table in filter(None, [samples, samples.labels]):
        names += [name for name in table.table.columns if _TIME_NAME.fullmatch(name)]
    dates = []
    for name in dict.fromkeys(name for name in names if name not in taken):
        with suppress(InputError):
            times = read_times(name, samples.column(name, "time")[1], samples.place)
            dates.append(Factor(name, times, found=True))
    fine = (date for date in dates if date.count >= _FEWEST_TIMES)
    return sorted(fine, key=lambda date: -date.count)


def repeated_names(dataset: Dataset) -> list[str]:
    """Warn if one name stands for several samples that are not known to belong together."""
    column, subjects = dataset.schema.name_column, dataset.design.subjects
    if dataset.sample_names is None or (subjects and column == subjects.name):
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
    if not repeated or len(same) < min(FEWEST_SUBJECTS, len(names) / 2):
        return []

    def show(code: int) -> str:
        rows = np.flatnonzero(same.codes == code)
        return sample_at(same.labels[code], listed(rows, dataset.place, 3))

    return [
        Message(
            "{} occur{} more than once: {}. Rename a sample that is misnamed. Keep repeats of one"
            " sample together with {}.",
            counted(len(repeated), "sample name"),
            "s" if len(repeated) == 1 else "",
            listed(repeated, show, 5),
            mention("group", column),
        )
    ]


def _suspects(samples: Selection, roles: Roles) -> Iterator[_Suspect]:
    """Yield the columns of ids, text and whole numbers; among counts, those at either end."""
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
        c
        for c in positions
        if not names[c][-1].isdigit()
        and (SUBJECT_NAME.fullmatch(names[c]) or BATCH_NAME.fullmatch(names[c]))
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
    """Return each row's text. A few rows without any, such as controls, are each a subject."""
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


def _are_subjects(groups: Groups, suspect: _Suspect, dataset: Dataset) -> bool:
    rows, sizes = len(groups.codes), groups.sizes
    if "" in groups.labels or len(groups) == rows:
        return False
    if suspect.names_subjects:
        return len(groups) >= FEWEST_SUBJECTS - 2
    # Names such as case_1 and control_1 number the samples of a class, not repeats of one.
    if len(groups) < max(FEWEST_SUBJECTS, len(dataset.classes) + 1):
        return False
    if np.mean(sizes[groups.codes] > 1) < 0.5 or sizes.max() > rows / 3:
        return False
    if suspect.is_id:
        return True
    is_numeric = not np.any(suspect.cells.kinds() == WORD)
    is_even = np.bincount(sizes).max() >= 0.7 * len(sizes)
    first = np.unique(groups.codes, return_index=True)[1]
    order = np.argsort(suspect.cells.numbers[first] if is_numeric else np.array(groups.labels))
    Y = dataset.kind.coded(dataset.y, dataset.y)[first[order]]
    is_jagged = np.mean(np.diff(Y, axis=0) ** 2) > np.mean(Y**2)  # along a count it is smooth
    if (is_even or is_jagged or not is_numeric) and share_a_target(groups.codes, dataset.y):
        return True
    return _are_alike(np.argsort(order)[groups.codes], dataset, suspect.name)


def _are_alike(codes: np.ndarray, dataset: Dataset, name: str) -> bool:
    """Tell whether rows are nearer to another of their group than to one of the next group.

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

    row, mate, stranger = np.split(_residuals(dataset, rows, name), 3)
    to_mate, to_stranger = (np.square(row - other).sum(axis=1) for other in (mate, stranger))
    share = np.mean(to_mate < to_stranger)
    return bool(share >= _MOSTLY and (2 * share - 1) * math.sqrt(len(chosen)) >= 4)


def _residuals(dataset: Dataset, rows: np.ndarray, without: str) -> np.ndarray:
    """Return some quantities of these rows, less their class's mean, in standard deviations."""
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


def _on_values(design: Design) -> list[str]:
    """Note what only the values showed."""
    found = []
    if design.subjects and not design.subjects.labels:
        found.append(
            f"The values show {design.subjects.count:,} sets of related rows, each kept together."
        )
    if design.time and design.time.found:
        along = f"along {quoted(design.time.name)}" if design.time.name else "in the file's order"
        found.append(f"The rows drift {along}, so later ones are predicted from earlier ones.")
    way_back = mention("independent", True)
    return [Message("{} If the rows are unrelated, set {}.", text, way_back) for text in found]


def _on_subjects(name: str, ids: np.ndarray, groups: Groups) -> str:
    row = int(np.argmax(groups.sizes[groups.codes]))
    example = f", such as {quoted(groups.labels[groups.codes[row]])} for {quoted(ids[row])}"
    return Message(
        "{} shows {:,} subjects in {:,} rows{}, so each subject's rows stay together. If the rows "
        "are unrelated, set {}.",
        quoted(name),
        len(groups),
        len(ids),
        private(example, "") if len(set(ids)) > len(groups) else "",
        mention("independent", True),
    )


def with_covariates(
    dataset: Dataset, samples: Selection, options: ReadOptions, account: Account
) -> Dataset:
    """Add the covariates that the user named to the table's design."""
    if not options.covariates:
        return dataset
    require(dataset.target, Message("{} need a target.", mention("covariates")))
    covariates, sentinels = dict[str, tuple[str, ...]](), dict(dataset.schema.sentinels)
    for name, column in (samples.column(name, "covariates") for name in options.covariates):
        require(
            name not in (dataset.target, *dataset.schema.targets),
            Message("{} is a target, so it cannot be in {}.", quoted(name), mention("covariates")),
        )
        is_coded = match_names([name], options.categorical)[0] >= 0 or samples.has_categories(name)
        if holds_numbers(column) and not is_coded:
            numbers, covariates[name] = column.numbers[:, None], ()
            sentinels |= find_sentinels(numbers, Schema((name,)), options.keep, (), account)
            varies = bool(np.fmin.reduce(numbers) < np.fmax.reduce(numbers))
        else:
            covariates[name] = levels_of(unify_spellings(name, category_labels(column), account))
            varies = len(covariates[name]) > 1
        require(varies, f"The covariate {quoted(name)} does not vary. Leave it out.")
    schema = replace(dataset.schema, covariates=covariates, sentinels=sentinels)
    require(
        _ROWS_PER_COLUMN * schema.covariate_width <= len(dataset.y),
        f"The covariates and their categories make {schema.covariate_width:,} columns, too many "
        f"for {len(dataset.y):,} rows. Name fewer, or coarser ones.",
    )
    design = replace(dataset.design, covariates=read_covariates(samples, schema, account))
    return replace(dataset, schema=schema, design=design)


def read_covariates(samples: Selection, schema: Schema, account: Account) -> np.ndarray | None:
    """Return the rows' covariates as `Design.covariates` holds them; None if there are none."""
    absent = [name for name in schema.covariates if not samples.has(name)]
    require(not absent, f"{samples.table.name} lacks the covariates {listed(absent)}. Add them.")
    parts = []
    for name, levels in schema.covariates.items():
        column = samples.column(name, "covariates")[1]
        column = column.without([spelled(code) for code in schema.sentinels.get(name, ())])
        parts.append(values := _indicators(column, levels) if levels else column.numbers[:, None])
        check_finite(values[:, :1], [name], samples.place)
        if (gaps := np.flatnonzero(np.isnan(values[:, 0]))).size:
            account.warnings.append(
                f"The covariate {quoted(name)} is blank or unknown in {listed(gaps, samples.place)}"
                ", so the training rows' mean stands in."
            )
    return np.hstack(parts) if parts else None


def _indicators(column: Cells, levels: tuple[str, ...]) -> np.ndarray:
    codes = level_codes(category_labels(column), levels)[:, None]
    return np.where(codes < 0, np.nan, codes == np.arange(1, len(levels)))
