"""What in a table can make a verdict wrong: wild values, rows that drift, groups on both sides."""

from dataclasses import dataclass

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.outliers import TARGET_REACH, wild_cells
from rpcore.engine.sampling import sample_rows
from rpcore.engine.sparse import dense
from rpcore.evaluation.verdict.verdict import Caution
from rpcore.messages import Message, concatenated, mention, private, quoted, sample_at

_FEWEST_IN_A_SERIES = 20
_SERIES_ROWS, _SERIES_COLUMNS = 2000, 500
_ALIKE = 0.5
"""Neighbours' squared distance over that of other pairs, below which they are far more alike."""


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


def on_drift(dataset: Dataset) -> list[Caution]:
    """Whether neighbouring rows are alike in the target, and in the features beyond that.

    A table that is merely sorted by its target has features as alike as the target makes them. So
    neighbours are compared with the rows that would be neighbours if it were sorted.
    """
    n = min(len(dataset.y), _SERIES_ROWS)
    y, groups = dataset.y[:n], dataset.groups
    apart = np.ones(n - 1, bool) if groups is None else groups[1:n] != groups[: n - 1]
    is_sorted = dataset.kind.is_sorted(y)
    if apart.sum() < _FEWEST_IN_A_SERIES or is_sorted or dataset.replicates is not None:
        return []
    Y = dataset.kind.coded(y, y)
    if np.mean(np.diff(Y, axis=0)[apart] ** 2) > _ALIKE * 2 * np.mean(Y**2):
        return []
    X = dense(dataset.X[:n][:, sample_rows(dataset.X.shape[1], _SERIES_COLUMNS, 0)])
    X = np.nan_to_num(X - np.fmin.reduce(X))
    X = X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    by_target = np.lexsort((np.random.default_rng(0).permutation(n), y))
    others = np.ones(n - 1, bool) if groups is None else np.diff(groups[by_target]) != 0
    near = np.mean(np.diff(X, axis=0)[apart] ** 2)
    if not others.any() or near >= _ALIKE * np.mean(np.diff(X[by_target], axis=0)[others] ** 2):
        return []
    text = Message(
        "Neighbouring rows are far more alike than others, in both the features and the "
        "target, so these scores may be too good: random folds let a row be predicted from "
        "its neighbours. If the rows are in time order, set {}; if they are replicates, group"
        " them.",
        mention("ordered", True),
    )
    return [Caution(text, "ordered")]


def on_shared_groups(dataset: Dataset, test: Dataset) -> list[Caution]:
    text = (
        f"Some values of {dataset.group_name or dataset.replicate_name} stand in both the training "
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
