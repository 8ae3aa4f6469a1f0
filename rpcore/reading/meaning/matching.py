"""Further rows, read as an earlier table was: a validation file, or rows to predict for."""

from dataclasses import dataclass, field, replace

import numpy as np

from rpcore.data.dataset import Dataset, Matrix, Schema
from rpcore.errors import require
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import WORD, Cells
from rpcore.reading.formats.notation import DATE, ID_NAME, is_gap
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.meaning.columns import Place, check_finite, encode, level_codes, levels_of
from rpcore.reading.meaning.screening import shared_rows
from rpcore.reading.meaning.selection import Selection, select
from rpcore.reading.meaning.stray import sample_rows
from rpcore.reading.meaning.target import rows_with_target
from rpcore.reading.options import ReadOptions
from rpcore.wording import counted, listed, quoted


@dataclass(frozen=True, eq=False)
class Needs:
    """What a model asks of new rows, besides its schema."""

    used: np.ndarray | None = None
    """Positions of the features that it reads; None for all."""
    target: str | None = None
    classes: tuple[str, ...] = ()


ALL_FEATURES = Needs()


@dataclass(frozen=True, eq=False)
class NewRows:
    X: Matrix
    """(m, p) in the order of the schema, one row for each row of the input. Features that are not
    used are blank, or zero if it is sparse."""
    sample_names: tuple[str, ...] | None
    notes: tuple[str, ...]
    """Starting with the warnings."""
    warnings: tuple[str, ...] = ()
    unseen: dict[str, np.ndarray] = field(default_factory=dict)
    """For each feature that has any, (m,) the category that training lacked; "" in other rows."""
    truth: np.ndarray | None = None
    """(m,) the target, if the rows hold it: numbers with NaN, or class names with "" for blanks."""


def rows_from_table(
    table: Table, schema: Schema, options: ReadOptions, needs: Needs = ALL_FEATURES
) -> NewRows:
    require(
        not table.malformed,
        f"In {table.name}, {listed(table.malformed, str)}. Mend or remove that, so that every row "
        "gets its own prediction.",
    )
    account = Account()
    as_given = table.format.kind == "array"
    rows = np.arange(len(table.body)) if as_given else sample_rows(table, account, every_row=True)
    body = table.body.rows(rows).without(schema.missing + options.missing)
    id_column = table.find(options.id_column, "--id") if options.id_column else None
    X, names = _features(Selection(table, rows, body, id_column), schema, account)
    return NewRows(X, names, (*account.warnings, *account.notes))


def dataset_like(
    table: Table, like: Dataset, options: ReadOptions, labels: Table | None = None
) -> Dataset:
    """Rows with a target, in the features and classes of `like`."""
    account = Account()
    has_id = options.id_column and match_names([options.id_column], table.columns)[0] >= 0
    options = ReadOptions(
        id_column=options.id_column if has_id else None,
        missing=like.schema.missing + options.missing,
        samples_in_columns=table.format.samples_in_columns,
    )
    samples = select(table, labels, options, account)
    require(
        labels or samples.position(like.target) >= 0,
        f"{table.name} has no column {quoted(like.target)}, the target. Add it, or give the "
        "labels in a second file with --test-labels.",
    )
    target, column = samples.column(like.target, "the target")
    known, y = target_like(like, column, samples.place, account)
    X, names = _features(samples.narrowed(known), like.schema, account, target)
    account.warnings += shared_rows(like.X, X)
    dataset = Dataset(table.name, X, y, like.schema, like.target, like.classes, sample_names=names)
    return replace(dataset, notes=tuple(account.notes), warnings=tuple(account.warnings))


def target_like(
    like: Dataset, column: Cells, place: Place, account: Account
) -> tuple[np.ndarray, np.ndarray]:
    if not like.classes:
        check_finite(column.numbers[:, None], [like.target], place)
        known = rows_with_target(like.target, column, ~np.isnan(column.numbers), place, account)
        return known, column.numbers[known]
    labels = column.labels()
    codes = level_codes(labels, like.classes)
    unknown = [label for label in levels_of(labels[codes < 0]) if not is_gap(label)]
    require(
        not unknown,
        f"The validation rows have classes that the training rows lack: {listed(unknown)}. "
        f"Spell them as one of {listed(like.classes)}, or remove those rows.",
    )
    known = rows_with_target(like.target, column, codes >= 0, place, account)
    return known, codes[known]


def _features(
    samples: Selection, schema: Schema, account: Account, target: str | None = None
) -> tuple[np.ndarray, tuple[str, ...] | None]:
    """The schema's features, and the sample names if another column has them."""
    table = samples.table
    positions = _positions(table, schema, account, target)
    others = np.setdiff1d(np.arange(len(table.columns)), positions)
    extra = [column for column in others if table.columns[column] != target]
    if extra:
        account.notes.append(f"Not used: {listed([table.columns[column] for column in extra])}.")
    X = encode(samples.body, positions, schema, samples.place, account)

    ids = [column for column in extra if ID_NAME.fullmatch(table.columns[column])]
    ids += [0] if 0 in extra and _starts_with_names(samples) else []
    id_column = next(iter(ids), None) if samples.id_column is None else samples.id_column
    return X, None if id_column is None else tuple(samples.body[:, id_column].text())


def _positions(table: Table, schema: Schema, account: Account, target: str | None) -> np.ndarray:
    nameless = not table.format.header and not table.format.samples_in_columns
    unnamed_features = all(name.removeprefix("col").isdecimal() for name in schema.features)
    if nameless and unnamed_features and not target and len(table.columns) == len(schema.features):
        account.notes.append("The columns have no names, so they were taken in order.")
        return np.arange(len(table.columns))
    positions = match_names(schema.features, table.columns)
    absent = [schema.features[feature] for feature in np.flatnonzero(positions < 0)]
    require(
        not absent,
        f"{table.name} lacks {counted(len(absent), 'column')} of the training table: "
        f"{listed(absent)}. Add them under these names; their cells may be blank.",
    )
    return positions


def _starts_with_names(samples: Selection) -> bool:
    table = samples.table
    if table.format.samples_in_columns or (table.format.header and not table.header[0]):
        return True
    cells = samples.body[:, 0]
    text = cells.text()
    distinct = len(set(text)) == len(text) > 1
    return bool(distinct and (cells.kinds() == WORD).any() and not DATE.fullmatch(text[0]))
