"""Arrays and data frames from Python as datasets. Every column is used as it is."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset, Schema
from rpcore.errors import require
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.formats.frames import as_frame, table_from_frame
from rpcore.reading.meaning.columns import encode
from rpcore.reading.meaning.matching import target_like
from rpcore.reading.meaning.roles import assign_roles
from rpcore.reading.meaning.screening import row_number, screen, shared_rows
from rpcore.reading.meaning.target import read_target
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import rows_from_frame


def dataset_from_arrays(X: Any, y: Any, task: str | None = None, groups: Any = None) -> Dataset:
    """(n, p) features, (n,) targets and (n,) groups, paired by position.

    Numeric columns are all kept. Text columns are categories, unless they hold ids or dates.
    """
    table = table_from_frame("X", as_frame("X", X))
    options, account = ReadOptions(task=task), Account()
    target, column = _column("y", y, len(table.body))
    literal = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) and task != "regression"
    known, values, classes = read_target(target, column, task, literal, row_number, account)
    body = table.body.rows(known)

    def place(row: int) -> str:
        return row_number(known[row])

    roles = assign_roles(table, body, options, {})
    account.include(roles.account)
    numeric = ~np.isnan(np.fmin.reduce(body.numbers))
    aside = {column: why for column, why in roles.aside.items() if not numeric[column]}
    positions = np.setdiff1d(np.arange(len(table.columns)), list(aside))
    require(positions.size, "X has no column of numbers or categories.")
    schema = Schema(
        tuple(table.columns[column] for column in positions),
        {table.columns[column]: levels for column, levels in roles.levels.items()},
    )
    features = encode(body, positions, schema, place, account)
    ignored = {table.columns[column]: why for column, why in aside.items()}
    dataset = Dataset("X", features, values, schema, target, classes, ignored=ignored)
    if groups is not None:
        name, column = _column("groups", groups, len(table.body))
        labels = column[known].labels()
        require((labels != "").all(), "groups has missing values. Give every row a group.")
        dataset = replace(dataset, groups=pd.factorize(labels)[0], group_name=name)
    warnings = (*account.warnings, *screen(dataset, place))
    return replace(dataset, notes=tuple(account.notes), warnings=warnings)


def validation_from_arrays(X: Any, y: Any, like: Dataset) -> Dataset:
    """Validation rows in the features and classes of `like`."""
    rows, account = rows_from_frame(X, like.schema), Account()
    known, values = target_like(like, _column("y", y, len(rows.X))[1], row_number, account)
    features = rows.X if len(known) == len(rows.X) else rows.X[known]
    warnings = (*account.warnings, *shared_rows(like.X, features))
    dataset = Dataset("validation rows", features, values, like.schema, like.target, like.classes)
    return replace(dataset, notes=rows.notes, warnings=warnings)


def _column(name: str, values: Any, rows: int) -> tuple[str, Cells]:
    """A series' own name, or else `name`, and its cells."""
    shape = np.shape(values)
    require(
        shape in ((rows,), (rows, 1)),
        f"{name} must have one value for each of the {rows} rows of X, not the shape {shape}.",
    )
    frame = pd.DataFrame(values)
    own = frame.columns[0]
    return own if isinstance(own, str) else name, table_from_frame(name, frame).body[:, 0]
