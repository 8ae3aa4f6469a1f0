"""Arrays, sparse matrices and data frames from Python as datasets and as new rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset, Schema, are_of_type, without_features
from rpcore.data.design import Design
from rpcore.declarations import DECLARED
from rpcore.errors import require
from rpcore.messages import Message, mention, worded
from rpcore.reading.account import Account, refusals_reworded
from rpcore.reading.formats.cells import BLANK, NUMBER, Cells
from rpcore.reading.formats.frames import as_frame, matrix_table, table_from_frame
from rpcore.reading.formats.table import NAMES, Format, Table
from rpcore.reading.meaning.building import dataset_from_table, dataset_of, not_excluded, screened
from rpcore.reading.meaning.columns import holds_numbers
from rpcore.reading.meaning.groups import Groups
from rpcore.reading.meaning.long import widened_like
from rpcore.reading.meaning.matching import (
    ALL_FEATURES,
    Needs,
    NewRows,
    dataset_like,
    quantities_like,
    rows_from_table,
    target_like,
    validation_of,
)
from rpcore.reading.meaning.roles import BATCH, COVARIATE, DROPPED, GROUP, Roles, assign_roles
from rpcore.reading.meaning.selection import Selection
from rpcore.reading.meaning.study import batch_of
from rpcore.reading.meaning.target import Target, read_quantities, read_target
from rpcore.reading.options import ReadOptions

P = ParamSpec("P")
Read = TypeVar("Read", Dataset, NewRows)
_NONE = ReadOptions()
_INDEX = "index of X"
_IN_PYTHON = {"target": "y", "more_targets": "y", "group": "groups"}
_KEYWORDS = ("task", "exclude", "keep", "independent", "batch", "ordered", "covariates", "long")
_OTHERWISE = {"drop": "`DataFrame.drop`", "missing": "NaN in its place"}


def _for_callers(text: str) -> str:
    """Word each mention as what a caller has in its place, or else as the flag that it is."""

    def word(name: str, value: Any) -> str:
        if name == "more_targets" and value:
            return Message("{!r} in {}", value, mention("y"))
        if name in _IN_PYTHON or name in _KEYWORDS:
            return mention(_IN_PYTHON[name]) if name in _IN_PYTHON else mention(name, value)
        flag = DECLARED[name].flag if name in DECLARED else name
        return _OTHERWISE.get(name, f"{flag} (on the command line)")

    return worded(text, word)


def _worded_for_callers(read: Callable[P, Read]) -> Callable[P, Read]:
    @wraps(read)
    def worded_read(*arguments: P.args, **keywords: P.kwargs) -> Read:
        with refusals_reworded(_for_callers):
            found = read(*arguments, **keywords)
        notes, warnings = (tuple(map(_for_callers, said)) for said in (found.notes, found.warnings))
        return replace(found, notes=notes, warnings=warnings)

    return worded_read


@_worded_for_callers
def dataset_from_arrays(
    X: Any,
    y: Any = None,
    task: str | None = None,
    groups: Any = None,
    options: ReadOptions = _NONE,
    batch: Any = None,
    covariates: Any = None,
) -> Dataset:
    """(n, p) features, (n,) targets and (n,) groups, paired by position.

    Numeric columns are all kept. Text columns are categories, unless they hold ids or dates.
    Float64 arrays in C order are not copied, and neither are float32 ones without a target.
    """
    task, account = ReadOptions(task=task or options.task).task, Account()
    require(
        y is not None or task is None,
        Message("{} needs a {}.", mention("task", task), mention("target")),
    )
    if options.long:
        given = {"y": y, "groups": groups, "batch": batch, "covariates": covariates}
        return _dataset_from_long(X, given, replace(options, task=task))
    if isinstance(groups, str):
        options, groups = replace(options, group=groups), None
    table = _table(X, with_index=True)
    height = len(table.body)
    names = [covariates] if isinstance(covariates, str) else covariates
    if isinstance(names, list | tuple) and all(
        map(Selection(table, np.arange(0)).has, map(str, names))
    ):
        options, covariates = replace(options, covariates=tuple(names)), None
    require(not isinstance(covariates, str), f"X has no column {covariates!r} for covariates.")
    if beside := _beside(height, covariates):
        options = replace(options, covariates=beside.columns)
    rows = np.arange(height)
    samples = Selection(
        table, rows, options.missing, labels=Selection(beside, rows) if beside else None
    )
    if options.exclude:
        samples = not_excluded(samples, _roles(samples, options), options, account)
    target = Target.absent(len(samples.rows))
    if y is not None and len(several := _columns("y", y, height)) > 1:
        columns = {name: column[samples.rows] for name, column in several.items()}
        target = read_quantities(columns, task, samples.place, account, options.keep)
    elif y is not None:
        name, column = _labels(y, height)
        cells = column[samples.rows]
        literal = task != "regression" and _names_classes(y, cells)
        target = read_target(name, cells, task, literal, samples.place, account, options.keep)
        target = replace(target, label_type=_label_type(y, target.classes))
    samples = samples.narrowed(target.rows)

    roles = _roles(samples, options)
    dataset = dataset_of(samples, roles, target, options, account)
    ignored = {name: why for name, why in dataset.ignored.items() if name != _INDEX}
    schema = dataset.schema
    schema = replace(schema, name_column=None) if schema.name_column == _INDEX else schema
    dataset = replace(dataset, schema=schema, ignored=ignored)
    if groups is not None:
        name, column = _column("groups", groups, height)
        labels = column[samples.rows].labels()
        require((labels != "").all(), "groups has missing values. Give every row a group.")
        found = Groups.of(labels, keep_case=True)
        dataset = without_features(dataset, {name: GROUP})
        dataset = replace(dataset, design=Design(subjects=found.factor(name)))
    if batch is not None:
        name, column = _column("batch", batch, height)
        factor = batch_of(name, column[samples.rows].labels())
        dataset = without_features(dataset, {name: BATCH})
        dataset = replace(dataset, design=replace(dataset.design, batch=factor))
    return screened(dataset, samples, roles, options, account)


def _dataset_from_long(X: Any, given: dict[str, Any], options: ReadOptions) -> Dataset:
    """Read a long frame as a file would be read, with what was `given` among its columns."""
    table, names = _with_columns(X, given)
    options = replace(
        options,
        target=next(iter(names["y"]), None),
        more_targets=names["y"][1:],
        no_target=not names["y"],
        group=next(iter(names["groups"]), None),
        batch=next(iter(names["batch"]), options.batch),
        covariates=names["covariates"],
    )
    return dataset_from_table(table, options)


def _with_columns(X: Any, given: dict[str, Any]) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """Add each argument to the frame, unless it names columns. Return the names of each, too."""
    frame, names = as_frame("X", _as_pandas(X)).reset_index(drop=True), {}
    for argument, values in given.items():
        values = [] if values is None else [values] if isinstance(values, str) else values
        is_short = isinstance(values, list | tuple) and len(values) < len(frame)
        if is_short and all(isinstance(value, str) for value in values):
            names[argument] = tuple(values)
            continue
        headings = _columns(argument, values, len(frame))
        columns = pd.DataFrame(_as_pandas(values)).set_axis(frame.index)
        frame[list(headings)] = columns.set_axis(list(headings), axis=1)
        names[argument] = tuple(headings)
    return table_from_frame("X", frame), names


@_worded_for_callers
def validation_from_arrays(X: Any, y: Any, like: Dataset, further: Any = None) -> Dataset:
    """Validation rows in the features and classes of `like`."""
    if like.schema.long:
        table = _with_columns(X, {"y": y, "covariates": further})[0]
        return dataset_like(widened_like(table, like.schema, _NONE), like, _NONE)
    table, account = _table(X), Account()
    rows, subjects = np.arange(len(table.body)), like.schema.subjects
    if further is not None and subjects and not like.schema.covariates:
        beside = _beside(len(rows), None, {subjects: further})
    else:
        beside = _beside(len(rows), further)
    samples = Selection(
        table, rows, like.schema.missing, labels=Selection(beside, rows) if beside else None
    )
    target = Target.absent(len(samples.rows))
    if names := like.schema.targets:
        given = _columns("y", y, len(samples.rows))
        require(len(given) == len(names), f"The validation y needs {len(names)} columns, as y has.")
        columns = [given[name] for name in names] if given.keys() == {*names} else [*given.values()]
        target = quantities_like(like, columns, samples.place, account)
    elif like.target is not None:
        target = target_like(like, _labels(y, len(samples.rows))[1], samples.place, account)
    dataset = validation_of(samples.narrowed(target.rows), like, target, account)
    return replace(dataset, name="validation rows")


@_worded_for_callers
def rows_from_frame(
    data: Any,
    schema: Schema,
    needs: Needs = ALL_FEATURES,
    covariates: Any = None,
    groups: Any = None,
) -> NewRows:
    """Rows to predict for: a data frame's columns match by name, an array's by position."""
    table = widened_like(_table(data), schema, _NONE)
    subjects = {} if groups is None else {schema.subjects or "groups": groups}
    return rows_from_table(
        table, schema, _NONE, needs, _beside(len(table.body), covariates, subjects)
    )


def column_names(X: Any) -> tuple[str, ...]:
    """Return the names by which the columns of a frame or an array are known."""
    return Selection(_table(X), np.arange(0)).columns


def _beside(rows: int, covariates: Any, more: dict[str, Any] | None = None) -> Table | None:
    """Gather the columns that a caller gives beside X. Nameless covariates are numbered."""
    columns = dict(more or {})
    if covariates is not None:
        frame = pd.DataFrame(_as_pandas(covariates)).infer_objects()
        for at, (name, values) in enumerate(frame.items(), 1):
            columns[name if isinstance(name, str) else f"covariate{at}"] = values
    for name, values in columns.items():
        require(len(values) == rows, f"{name} needs one value for each of the {rows} rows of X.")
    series = {
        name: pd.Series(_as_pandas(values)).reset_index(drop=True)
        for name, values in columns.items()
    }
    return table_from_frame("covariates", pd.DataFrame(series)) if columns else None


def _table(X: Any, with_index: bool = False) -> Table:
    if hasattr(X, "toarray"):
        return matrix_table("X", Format("array"), X)
    X = _as_pandas(X)
    is_frame = isinstance(X, pd.DataFrame)
    frame = as_frame("X", X)
    dtypes = set(frame.dtypes)
    if not is_frame and all(dtype.kind in "iuf" for dtype in dtypes):
        return matrix_table("X", Format("array"), frame.to_numpy())
    index = None
    if is_frame and with_index and not frame.index.equals(pd.RangeIndex(len(frame))):
        index = pd.DataFrame({_INDEX: frame.index.to_flat_index().map(str)})
    is_float = all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in dtypes)
    if is_float and frame.size and frame.columns.is_unique:
        names = [str(name) for name in frame.columns]
        about = None if index is None else table_from_frame("X", index)
        table = matrix_table("X", Format("array"), frame.to_numpy(), names, about)
    else:
        parts = [frame.reset_index(drop=True), index]
        table = table_from_frame("X", frame if index is None else pd.concat(parts, axis=1))
        table = replace(table, format=replace(table.format, header=is_frame))
    return replace(table, roles={_INDEX: NAMES})


def _as_pandas(data: Any) -> Any:
    """Turn a polars or Arrow frame or series into pandas, which keeps its columns' names."""
    if isinstance(data, np.ndarray | list | tuple | pd.DataFrame | pd.Series):
        return data
    import narwhals  # only such callers pay for it

    wrapped = narwhals.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    return data if wrapped is data else wrapped.to_pandas()


def _labels(y: Any, rows: int) -> tuple[str, Cells]:
    """Return what `_column` does, with text spelled as the caller has it. A file's is tidied."""
    name, cells = _column("y", y, rows)
    values = pd.DataFrame(_as_pandas(y)).iloc[:, 0].to_numpy(object)
    cells = cells.without(["nan"])  # what NumPy makes of a gap among strings
    is_text = (cells.kinds() != BLANK) & [isinstance(value, str) for value in values]
    return name, cells.respelled(is_text, values[is_text])


def _names_classes(y: Any, cells: Cells) -> bool:
    """Tell whether every label is a class: of a category, a word, or a code such as 1.10."""
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) or not holds_numbers(cells):
        return True
    numbers = cells[cells.kinds() == NUMBER]
    return len(set(numbers.numbers)) < len(set(numbers.codes)) <= len(cells) / 2


def _label_type(y: Any, classes: tuple[str, ...]) -> str:
    """Name the type of a caller's class labels."""
    values = pd.DataFrame(_as_pandas(y)).iloc[:, 0].dropna().astype(object)
    found = pd.api.types.infer_dtype(values).replace("floating", "real")
    return found if classes and are_of_type(classes, found) else "text"


def _roles(samples: Selection, options: ReadOptions) -> Roles:
    """A caller's numeric columns are features, even if they look like ids or never vary."""
    roles, names = assign_roles(samples, options, {}), samples.columns
    for column, reason in list(roles.aside.items()):
        is_ours = reason not in (DROPPED, COVARIATE, GROUP, BATCH) and names[column] != _INDEX
        if is_ours and not np.isnan(samples.cells(column).numbers).all():
            del roles.aside[column]
    return roles


def _columns(name: str, values: Any, rows: int) -> dict[str, Cells]:
    """Return the cells of each column, under its heading or else such as "y2"."""
    shape = np.shape(values := _as_pandas(values))
    if len(shape) != 2 or shape[0] != rows or shape[1] < 2:
        return dict([_column(name, values, rows)])
    frame = pd.DataFrame(values)
    require(frame.columns.is_unique, f"Two columns of {name} have the same name. Rename one.")
    parts = (frame.iloc[:, at] for at in range(shape[1]))
    return dict(_column(f"{name}{at}", part, rows) for at, part in enumerate(parts, 1))


def _column(name: str, values: Any, rows: int) -> tuple[str, Cells]:
    """A series' own name, or else `name`, and its cells."""
    shape = np.shape(values := _as_pandas(values))
    require(
        shape in ((rows,), (rows, 1)),
        f"{name} must have one value for each of the {rows} rows of X, not the shape {shape}.",
    )
    frame = pd.DataFrame(values)
    heading = frame.columns[0]
    return heading if heading and isinstance(heading, str) else name, table_from_frame(
        name, frame
    ).body[:, 0]
