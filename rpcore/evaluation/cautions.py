"""What in a table can make a verdict wrong: wild values, and groups on both sides."""

from dataclasses import dataclass

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.outliers import TARGET_REACH, wild_cells
from rpcore.data.related import are_among
from rpcore.evaluation.verdict.verdict import Caution
from rpcore.messages import Message, concatenated, mention, private, quoted, sample_at


@dataclass(frozen=True)
class Outliers:
    rows: tuple[int, ...] = ()
    validation_rows: tuple[int, ...] = ()
    descriptions: tuple[str, ...] = ()
    """One for each of those rows."""
    columns: tuple[int, ...] = ()
    """The features that have a wild cell in the training table, and are therefore limited."""


def outliers_of(dataset: Dataset, test: Dataset | None) -> Outliers:
    """Find the wild cells. Without a target none is: a far row merely has far neighbours."""
    if dataset.task is None:
        return Outliers()
    tables = [dataset] if test is None else [dataset, test]
    n, found, columns = len(dataset.y), dict[int, str](), set[int]()

    def note(row: int, text: str) -> None:
        if row < n:
            found.setdefault(row, Message("{} has {}", _row(dataset, row), text))
        else:
            sample = _row(tables[1], row - n)
            found.setdefault(row, Message("{} of the validation table has {}", sample, text))

    for y in dataset.kind.quantities(np.concatenate([table.y for table in tables])).T:
        for row in wild_cells(y[:, None], TARGET_REACH)[0]:
            note(int(row), f"the target {y[row]:g}, {_among(y)}")
    if not any(table.is_sparse for table in tables):
        cells, names = _wild_features(dataset.X, dataset.schema), dataset.schema.features
        columns, X = {column for _, column in cells}, dataset.X
        if test is not None:
            X = np.vstack([X, test.X])
            cells += [cell for cell in _wild_features(X, dataset.schema) if cell[0] >= n]
        for row, column in cells:
            if row not in found:
                note(row, f"{X[row, column]:g} in {quoted(names[column])}, {_among(X[:, column])}")
    rows = sorted(found)
    return Outliers(
        tuple(row for row in rows if row < n),
        tuple(row - n for row in rows if row >= n),
        tuple(found[row] for row in rows),
        tuple(sorted(columns)),
    )


def on_outliers(dataset: Dataset, outliers: Outliers, without: str) -> Caution:
    """Name the wild cells. `without` is a clause on the score without their rows, or nothing."""
    count = len(outliers.descriptions)
    text = "Wild value: " if count == 1 else "Wild values: "
    text += concatenated(outliers.descriptions[:5], "; ")
    text += f"; and so do {count - 5:,} more rows." if count > 5 else "."
    if outliers.columns:
        text += (
            " A feature with a wild training cell is limited to the range of its other values, "
            "and no row was dropped."
        )
    if without:
        text += f" Without {'that row' if count == 1 else 'those rows'}, {without}."
    names = tuple(dict.fromkeys(dataset.name_of_row(row) for row in outliers.rows))
    if not names:
        return Caution(text)
    by_name, by_place = (
        concatenated((mention("exclude", name) for name in some[:5]), " ")
        for some in (names, [dataset.place(row) for row in outliers.rows])
    )
    cure = by_name if dataset.sample_names is None else private(by_name, by_place)
    if len(names) > 5:
        cure += f" and {len(names) - 5:,} more"
    them = "it" if len(names) == 1 else "them"
    return Caution(Message("{} To leave {} out, set {}.", text, them, cure), "exclude", names)


def on_pairs(dataset: Dataset) -> list[Caution]:
    """Offer pairing if every subject has several rows, and in most the target varies."""
    subjects = dataset.design.subjects
    if subjects is None or not subjects.labels or dataset.is_sparse:
        return []
    cells = np.unique(np.column_stack([subjects.values, np.nan_to_num(dataset.y)]), axis=0)
    values = np.unique(cells[:, 0], return_counts=True)[1]
    if 1 in np.bincount(subjects.values) or np.mean(values > 1) <= 0.5:
        return []
    text = (
        "The target varies within subjects. If new rows will come as whole subjects too, taking "
        "each row relative to its own may score better: set {}."
    )
    return [Caution(Message(text, mention("paired", True)), "paired")]


def on_unused_validation(dataset: Dataset, test: Dataset) -> Caution | None:
    """Say why the validation table cannot be used, if it holds too few really new rows."""
    start = "The validation table was not used:"
    if dataset.task and are_among(test.X, dataset.X).any():
        return Caution(f"{start} nearly all its rows are copies of training rows.")
    if not (test.shares_groups and dataset.design.subjects):
        return None
    text = (
        "{} nearly all its values of {} stand in both the training and the validation table, so it "
        "says nothing of new subjects. To score it anyway, set {}."
    )
    return Caution(Message(text, start, dataset.design.group_name, mention("independent", True)))


def on_shared_groups(dataset: Dataset, test: Dataset) -> list[Caution]:
    """Warn of shared names in a table without known subjects, whose validation rows are used."""
    name = dataset.schema.name_column
    text = (
        f"Some values of {name} stand in both the training "
        "and the validation table, so this run does not keep groups apart and its scores may be "
        "too good. Remove them from one of the two."
    )
    return [Caution(text)] if test.shares_groups else []


def _wild_features(X: np.ndarray, schema: Schema) -> list[tuple[int, int]]:
    """Return the row and column of each wild cell. A category's code is never wild."""
    cells = zip(*(at.tolist() for at in wild_cells(X)), strict=True)
    return [cell for cell in cells if schema.features[cell[1]] not in schema.levels]


def _row(dataset: Dataset, row: int) -> str:
    name, place = dataset.name_of_row(row), dataset.place(row)
    return place if place.endswith(f" {name}") or name == place else sample_at(name, place)


def _among(values: np.ndarray) -> str:
    low, high = np.nanquantile(values, [0.25, 0.75])
    return f"where half of the rows lie between {low:.3g} and {high:.3g}"
