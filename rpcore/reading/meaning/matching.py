"""Reads further rows, to validate on or to predict for, in the columns of a training table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rpcore.data.blanks import with_ends
from rpcore.data.dataset import Dataset, Matrix, Schema, only_rows
from rpcore.data.design import Design
from rpcore.data.related import are_among
from rpcore.engine.sparse import dense
from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, quoted, samples_listed
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import DATE, ID_NAME, WORD, Cells, is_gap, loose, spelled
from rpcore.reading.formats.table import NAMES, Table, match_names
from rpcore.reading.meaning.columns import (
    Place,
    category_labels,
    check_finite,
    level_codes,
    levels_of,
)
from rpcore.reading.meaning.features import read_features
from rpcore.reading.meaning.groups import shared_groups
from rpcore.reading.meaning.names import match_respelled
from rpcore.reading.meaning.selection import Selection, select, select_rows
from rpcore.reading.meaning.study import SUBJECT_NAME, batches_like, read_covariates, subjects_like
from rpcore.reading.meaning.target import Target, quantities_of, rows_with_target
from rpcore.reading.options import ReadOptions

_NAMELESS = re.compile(r"(col)?\d+")
_FEWEST_VALIDATION_ROWS = 8


@dataclass(frozen=True, eq=False)
class Needs:
    """What a model asks of new rows, besides its schema."""

    used: np.ndarray | None = None
    """Positions of the features that it reads; None for all."""
    target: str | None = None
    classes: tuple[str, ...] = ()
    every_row: bool = True
    """Whether each line must get an answer. If not, stray lines are left out as in training."""
    covariates: bool = False
    """Whether it reads the schema's covariates, as a prediction does."""

    def features(self, schema: Schema) -> Sequence[str]:
        return schema.features if self.used is None else [schema.features[n] for n in self.used]


ALL_FEATURES = Needs()


@dataclass(frozen=True, eq=False)
class NewRows:
    X: Matrix
    """(m, p) in the order of the schema, one row for each row of the input. Features that are not
    used may be blank, or zero if it is sparse."""
    sample_names: tuple[str, ...] | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    unseen: dict[str, np.ndarray] = field(default_factory=dict)
    """For each feature that has any, (m,) the category that training lacked; "" in other rows."""
    truth: np.ndarray | None = None
    """(m,) the target, if the rows hold it: numbers with NaN, or class names with "" for blanks."""
    design: Design = field(default_factory=Design)
    """Their covariates, if those were asked for, and any subjects that they name."""


def rows_from_table(
    table: Table,
    schema: Schema,
    options: ReadOptions,
    needs: Needs = ALL_FEATURES,
    beside: Table | None = None,
    labels: Table | None = None,
) -> NewRows:
    """Read rows for a model.

    Further columns, such as covariates, may stand row for row in `beside`, or by name in `labels`.
    """
    require(
        not (table.malformed and needs.every_row),
        f"In {table.name}, {listed(table.malformed, str)}. Mend or remove that, so that every row "
        "gets its own prediction.",
    )
    account = Account()
    options = replace(options, missing=schema.missing + options.missing)
    # In a table of nothing but features, only its position tells which sample a row is.
    is_bare = len(table.columns) <= len(needs.features(schema))
    samples = select_rows(table, options, account, needs.every_row or is_bare)
    if beside:
        samples = replace(samples, labels=Selection(beside, samples.rows))
    if labels:
        joined = select(table, labels, options, Account())
        unlabelled = np.flatnonzero(~np.isin(samples.rows, joined.rows))
        require(
            not unlabelled.size,
            f"{labels.name} has nothing for {listed(unlabelled, samples.place)} of {table.name}. "
            "Add those samples, so that every row gets its prediction.",
        )
        samples = joined
    rows = _new_rows(samples, schema, needs, account)
    return replace(rows, notes=tuple(account.notes), warnings=tuple(account.warnings))


def dataset_like(
    table: Table, like: Dataset, options: ReadOptions, labels: Table | None = None
) -> Dataset:
    """Read validation rows in the features and classes of `like`."""
    account = Account()
    options = replace(
        options,
        id_column=_if_in(table, options.id_column),
        labels_id_column=_if_in(labels, options.labels_id_column),
        missing=like.schema.missing + options.missing,
        samples_in_columns=table.format.samples_in_columns,
    )
    samples = select(table, labels, options, account)
    target = Target.absent(len(samples.rows))
    if like.schema.targets:
        columns = [samples.column(name, "target")[1] for name in like.schema.targets]
        target = quantities_like(like, columns, samples.place, account)
    elif like.target is not None:
        require(
            labels or samples.has(like.target),
            Message(
                "{} has no column {}, the target. Add it, or give the labels in a second file "
                "with {}.",
                table.name,
                quoted(like.target),
                mention("test_labels"),
            ),
        )
        require(
            labels or table.format.header or len(samples.columns) > len(like.schema.features),
            f"{table.name} has too few columns for the features and the target. Give it those of "
            "the training table.",
        )
        column = _target_column(samples, like.target)
        target = target_like(like, column, samples.place, account)
    return validation_of(samples.narrowed(target.rows), like, target, account.about("test"))


def validation_of(samples: Selection, like: Dataset, target: Target, account: Account) -> Dataset:
    """Build the validation table, less what was trained on if that leaves enough."""
    if (new := _of_new_subjects(samples, like, account)) is not None:
        samples, target = samples.narrowed(new), replace(target, y=target.y[new])
    needs = Needs(target=like.target, covariates=True)
    rows = _new_rows(samples, with_ends(like), needs, account, with_truth=False)
    X = _stored_like(rows.X, like)
    shares_groups = _warn_of_shared_groups(samples, like, account)
    is_copy = are_among(X, like.X)
    is_dropped = like.target and np.sum(~is_copy) >= _FEWEST_VALIDATION_ROWS
    if is_copy.any():
        account.warnings.append(
            f"{is_copy.sum():,} of {len(is_copy):,} validation rows duplicate a training row, "
            + ("and were left out." if is_dropped else "which makes scores too good.")
        )
    validation = Dataset(
        samples.table.name,
        X,
        target.y,
        like.schema,
        like.target,
        like.classes,
        rows.design,
        sample_names=rows.sample_names,
        notes=tuple(account.notes),
        warnings=tuple(account.warnings),
        row_numbers=samples.numbers,
        row_noun=samples.noun,
        sampled_from=samples.table.sampled_from,
        shares_groups=shares_groups,
        positions=np.searchsorted(samples.given_rows, samples.rows),
    )
    return only_rows(validation, np.flatnonzero(~is_copy)) if is_dropped else validation


def target_like(like: Dataset, column: Cells, place: Place, account: Account) -> Target:
    name, column = like.target or "", _blanked(column, like.schema, like.target)
    if not like.classes:
        check_finite(column.numbers[:, None], [name], place)
        known = rows_with_target(name, column, ~np.isnan(column.numbers), place, account)
        return Target(name, known, column.numbers[known])
    labels = column.labels()
    codes = level_codes(labels, like.classes)
    unknown = [label for label in levels_of(labels[codes < 0]) if not is_gap(label)]
    require(
        not unknown,
        f"The validation rows have classes that the training rows lack: {listed(unknown)}. "
        f"Spell them as one of {listed(like.classes)}, or remove those rows.",
    )
    known = rows_with_target(name, column, codes >= 0, place, account)
    return Target(name, known, codes[known], like.classes)


def quantities_like(
    like: Dataset, columns: Sequence[Cells], place: Place, account: Account
) -> Target:
    """Read the validation rows' values of several targets, a column for each."""
    named = zip(like.schema.targets, columns, strict=True)
    numbers = {name: _blanked(column, like.schema, name).numbers for name, column in named}
    return quantities_of(numbers, place, account)


def _blanked(column: Cells, schema: Schema, name: str | None) -> Cells:
    return column.without([spelled(code) for code in schema.sentinels.get(name or "", ())])


def _if_in(table: Table | None, name: str | None) -> str | None:
    return name if table and name and match_names([name], table.columns)[0] >= 0 else None


def _target_column(samples: Selection, name: str) -> Cells:
    """Return the target's cells. Labels without names have one column, whatever it is called."""
    labels = samples.labels
    if labels and len(labels.columns) == 1 and not samples.has(name):
        return labels.cells(0)
    return samples.column(name, "target")[1]


def _new_rows(
    samples: Selection, schema: Schema, needs: Needs, account: Account, with_truth: bool = True
) -> NewRows:
    positions = feature_positions(samples, schema, needs.used, needs.target, account)
    others = np.setdiff1d(np.arange(len(samples.columns)), positions)
    targets = {name: samples.position(name) for name in schema.targets or [needs.target] if name}
    extra = [int(column) for column in others if column not in targets.values()]
    named = _name_column(samples, schema, [c for c in extra if c < len(samples.table.columns)])
    if needs.used is not None:
        positions = np.where(np.isin(np.arange(len(positions)), needs.used), positions, -1)
    unused = [samples.columns[column] for column in extra if column != named]
    if unused := [name for name in unused if name not in (*schema.covariates, schema.subjects)]:
        account.notes.append(f"Not used: {listed(unused)}.")
    features = read_features(samples, positions, schema, account)
    columns = {
        name: _blanked(samples.column(name, "target")[1], schema, name)
        for name, position in targets.items()
        if with_truth and (position in others or (samples.labels and samples.labels.has(name)))
    }
    return NewRows(
        features.X,
        None if named is None else tuple(samples.cells(named).text()),
        (),
        unseen=features.unseen | _unseen_batches(samples, schema),
        truth=_truths(columns, schema, needs.classes) if columns else None,
        design=Design(
            subjects=subjects_like(samples, schema),
            batch=batches_like(samples, schema),
            covariates=read_covariates(samples, schema, account) if needs.covariates else None,
        ),
    )


def _unseen_batches(samples: Selection, schema: Schema) -> dict[str, np.ndarray]:
    unseen = {}
    for name, known in schema.batches.items():
        if samples.has(name):
            labels = category_labels(samples.column(name, "batch")[1])
            unseen[name] = np.where(level_codes(labels, known) < 0, labels, "")
    return unseen


def _truths(
    columns: dict[str, Cells], schema: Schema, classes: tuple[str, ...]
) -> np.ndarray | None:
    first = next(iter(columns.values()))
    if not schema.targets:
        return _truth(first, classes)
    absent = np.full(len(first), np.nan)
    y = np.column_stack([columns[n].numbers if n in columns else absent for n in schema.targets])
    return np.where(np.isfinite(y), y, np.nan)


def _truth(column: Cells, classes: tuple[str, ...]) -> np.ndarray | None:
    if not classes:
        is_known = np.isfinite(column.numbers)
        return np.where(is_known, column.numbers, np.nan) if is_known.any() else None
    labels = column.labels()
    codes = level_codes(labels, classes)
    labels[codes >= 0] = np.array(classes, dtype=object)[codes[codes >= 0]]
    labels[(codes < 0) & [is_gap(label) for label in labels]] = ""
    return labels if (labels != "").any() else None


def _name_column(samples: Selection, schema: Schema, free: list[int]) -> int | None:
    """Take the user's column, else the training table's, else the id that tells most apart."""
    if samples.id_column is not None:
        return samples.id_column
    table = samples.table
    position = samples.position(schema.name_column) if schema.name_column else -1
    if position in free:
        return position
    ids = [column for column in free if table.roles.get(table.columns[column]) == NAMES]
    ids += [column for column in free if ID_NAME.fullmatch(table.columns[column])]
    ids += [0] if 0 in free and _starts_with_names(samples) else []

    def rank(column: int) -> tuple[int, bool]:
        return len(set(samples.cells(column).text())), "sample" in table.columns[column].lower()

    return max(ids, key=rank, default=None)


def _starts_with_names(samples: Selection) -> bool:
    table = samples.table
    if table.format.samples_in_columns or (table.format.header and not table.header[0]):
        return True
    cells = samples.body[:, 0]
    text = cells.text()
    distinct = len(set(text)) == len(text) > 1
    return bool(distinct and (cells.kinds() == WORD).any() and not DATE.fullmatch(text[0]))


def _stored_like(X: Matrix, like: Dataset) -> Matrix:
    """Return validation rows in the training rows' precision, and dense if those are."""
    if not like.is_sparse:
        return dense(X).astype(like.X.dtype, copy=False)
    require(
        not np.isnan(X.min()),
        "The training rows are sparse, so validation rows cannot have blanks. Fill them in.",
    )
    return X


def _of_new_subjects(samples: Selection, like: Dataset, account: Account) -> np.ndarray | None:
    known, theirs = like.design.subjects, subjects_like(samples, like.schema)
    if known is None or theirs is None:
        return None
    is_shared = level_codes(np.array(theirs.labels, dtype=object), known.labels) >= 0
    new = np.flatnonzero(~is_shared[theirs.values])
    if not is_shared.any() or len(new) < _FEWEST_VALIDATION_ROWS:
        return None
    account.warnings.append(
        Message(
            "Left out {}, since the training and the validation rows share {} of {}: {}.",
            counted(len(theirs.values) - len(new), "row"),
            counted(is_shared.sum(), "group"),
            quoted(known.name),
            samples_listed([theirs.labels[at] for at in np.flatnonzero(is_shared)], most=5),
        )
    )
    return new


def _warn_of_shared_groups(samples: Selection, like: Dataset, account: Account) -> bool:
    subjects = like.design.subjects
    name, labels = (subjects.name, subjects.labels) if subjects else (None, ())
    if name is None and like.sample_names and SUBJECT_NAME.fullmatch(like.schema.name_column or ""):
        name, labels = like.schema.name_column, like.sample_names
    if name is None or not labels:
        return False
    if not samples.has(name):
        if subjects and samples.table.format.kind != "array":
            account.warnings.append(
                f"The validation rows have no column {quoted(name)}, so it is not known whether "
                "they share groups with the training rows. Add it to have that checked."
            )
        return False
    if shared := shared_groups(labels, samples.column(name, "group")[1]):
        account.warnings.append(
            Message(
                "The training and the validation rows share {} of {}: {}. With a group on both "
                "sides the scores are too good, and say nothing about new subjects. Keep each "
                "group in one of the two.",
                counted(len(shared), "group"),
                quoted(name),
                samples_listed(shared, most=5),
            )
        )
    return bool(shared)


def feature_positions(
    samples: Selection,
    schema: Schema,
    used: np.ndarray | None,
    target: str | None,
    account: Account,
) -> np.ndarray:
    """Return the (p,) column of each feature, or -1 for one that is absent and not `used`."""
    table, width = samples.table, len(schema.features)
    used = np.arange(width) if used is None else used
    block = np.arange(len(table.columns) if table.matrix else 0, len(samples.columns))
    if table.matrix and table.matrix.names == schema.features:
        return block
    if _goes_in_order(samples, schema) and len(block) in (width, len(used)):
        if table.format.kind != "array":
            account.notes.append("The columns have no names to match, so they were taken in order.")
        positions = np.full(width, -1)
        positions[slice(None) if len(block) == width else used] = block
        return positions

    positions = match_respelled(schema.features, samples.columns)
    _check_width(samples, schema, used, target, positions)
    absent = [schema.features[feature] for feature in used if positions[feature] < 0]
    require(
        not absent,
        f"{table.name} lacks {counted(len(absent), 'column')} of the training table: "
        f"{listed(absent)}. Add them under these names; their cells may be blank.",
    )
    _note_respellings(samples.columns, schema, positions, account)
    _warn_of_namesakes(samples, positions, used, account)
    return positions


def _goes_in_order(samples: Selection, schema: Schema) -> bool:
    table = samples.table
    has_no_names = not table.format.header and not table.format.samples_in_columns
    if table.format.kind == "array":
        return has_no_names
    was_nameless = all(map(_NAMELESS.fullmatch, schema.features))
    if table.matrix:
        return not table.format.header or (was_nameless and _holds_vectors(table))
    return has_no_names and was_nameless


def _holds_vectors(table: Table) -> bool:
    """Tell whether the names say no more than the position, like embedding_1 and embedding_2."""
    if not table.matrix or table.format.kind == "array":
        return False
    stem = table.matrix.names[0].removesuffix("1")
    is_ours = not table.format.header or stem.endswith("_")
    return is_ours and all(name == f"{stem}{n}" for n, name in enumerate(table.matrix.names, 1))


def _check_width(
    samples: Selection, schema: Schema, used: np.ndarray, target: str | None, positions: np.ndarray
) -> None:
    """Refuse a vector of another length, although its numbered columns would match by name."""
    table, width = samples.table, len(schema.features)
    names = table.matrix.names if table.matrix else table.columns
    is_bare = table.format.kind == "array" and not table.format.header
    if is_bare or _holds_vectors(table):
        last = samples.columns[-1]
        is_whole = (positions >= 0).all() and (last in schema.features or last == target)
        needed = f"{width:,}" + (
            "" if len(used) == width else f", or the {len(used):,} that it uses"
        )
        require(
            is_whole and not is_bare,
            f"{table.name} has {len(names):,} columns, but the model takes {needed}. Give those in "
            "order, or a table with their names.",
        )


def _note_respellings(
    columns: Sequence[str], schema: Schema, positions: np.ndarray, account: Account
) -> None:
    pairs = [
        (columns[at], name) for name, at in zip(schema.features, positions, strict=True) if at >= 0
    ]
    if changed := [(new, old) for new, old in pairs if new != old and loose(new) != loose(old)]:
        shown = listed(changed, lambda pair: f"{quoted(pair[0])} for {quoted(pair[1])}", 3)
        account.notes.append(f"Took {shown}.")


def _warn_of_namesakes(
    samples: Selection, positions: np.ndarray, used: np.ndarray, account: Account
) -> None:
    """Warn if columns that only their order tells apart may have been reordered."""
    header = samples.table.header
    counts = Counter(header)
    in_header = positions[used][positions[used] < len(header)]
    repeated = [header[at] for at in in_header if header[at] and counts[header[at]] > 1]
    if repeated and np.any(np.diff(positions[positions >= 0]) < 0):
        account.warnings.append(
            f"Several columns are called {listed(list(dict.fromkeys(repeated)))}. They were "
            "matched by position, but the order of the other columns has changed, so they may be "
            "swapped and the results wrong. Give them different names, or keep the training "
            "table's order."
        )
