"""Files of named variables, as NumPy, MATLAB and R save them, made into one table.

The largest matrix or data frame holds the features. Variables with one value for each of its
samples describe them, and one that is named like `y` is the target.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.errors import require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.formats.cells import TARGET_NAME, loose, spelled
from rpcore.reading.formats.frames import as_strings, choose_matrix, matrix_table, table_from_frame
from rpcore.reading.formats.table import ANNOTATION, NAMES, TARGET, Format, Table
from rpcore.reading.options import ReadOptions

_FEATURE_NAMES = re.compile(
    r"(feature|column|gene|var(iable)?)(s|_?names)|wave_?(length|number)s?|w[lnv]|nm|x?axis",
    re.IGNORECASE,
)
_TARGET = re.compile(rf"(y|gnd|{TARGET_NAME.pattern})s?(_\w+|train|test|cal|val)?", re.IGNORECASE)
_ABOUT_FEATURES = re.compile(r"gene|symbol|probe|chr|length|m/?z|tax|phylum|descr", re.IGNORECASE)
_OF_FEATURES = re.compile(
    r"mean|avg|average|median|std|scale|cent(er|re)|mask|coef|loading|baseline|background|dark"
    r"|white|blank|ref|freq|shift|lambda|ppm|(^|_)(mu|sd|sigma|var|min|max|w|b|beta|weights)$",
    re.IGNORECASE,
)
_SPLIT = re.compile(r"train|test|cal|val", re.IGNORECASE)
_MOST_RESPONSES = 20
"""A matrix of up to this many columns, beside a wider one, describes the samples."""
Route = tuple[str, ...]
"""The names of the lists or structs around a variable, and then its own."""


@dataclass(frozen=True)
class Variable:
    shape: tuple[int, ...]
    load: Callable[[], Any]
    """Gives an array, a sparse matrix, a `pd.Categorical` or a data frame."""
    is_numeric: bool = True
    is_frame: bool = False
    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    """The names along each side, if it has them."""

    @classmethod
    def of(
        cls, value: Any, rows: Sequence[str] | None = None, columns: Sequence[str] | None = None
    ) -> "Variable":
        if isinstance(value, pd.DataFrame):
            return cls(value.shape, lambda: value, is_numeric=False, is_frame=True, rows=rows)
        return cls(value.shape, lambda: value, value.dtype.kind in "biuf", False, rows, columns)

    @property
    def length(self) -> int | None:
        """Return the number of values, if they lie in one row or one column."""
        is_vector = len(self.shape) == 1 or (len(self.shape) == 2 and 1 in self.shape)
        return math.prod(self.shape) if is_vector and not self.is_frame else None

    def vector(self) -> Any:
        values = self.load()
        values = values.toarray() if hasattr(values, "toarray") else values
        return values if isinstance(values, pd.Categorical) else values.ravel()


Found = tuple[Route, Variable | str]
"""A variable and its place. A string says what could not be read."""


def table_of_variables(
    name: str, kind: str, variables: dict[str, Variable], options: ReadOptions
) -> Table:
    """Return the table that the variables make together."""
    variables = {key: one for key, one in variables.items() if one.shape and 0 not in one.shape}
    choices = _candidates(variables)
    if not choices:
        return _of_vectors(name, kind, variables)
    key, notes = choose_matrix(name, choices, options.matrix)
    others = {k: _upright_target(k, one) for k, one in variables.items() if k != key}
    main, format = _with_row_names(variables[key], others), Format(kind, matrix=key)
    if main.is_frame and not _is_numeric(main.load()):
        table = _of_frame(name, format, main, _about_samples(key, main, others))
    else:
        if main.is_frame:
            frame = main.load()
            main = Variable.of(frame.to_numpy(float, na_value=np.nan), main.rows, list(frame))
        table = _of_matrix(name, format, main, others, options)
    table.account.notes[:0] = notes
    return table


def _candidates(variables: dict[str, Variable]) -> list[str]:
    """Return the variables that could hold the features, the likeliest first."""
    found = [
        key
        for key, one in variables.items()
        if one.is_frame or (one.is_numeric and len(one.shape) > 1 and one.length is None)
    ]
    # One row is a new sample, unless there is a matrix for it to describe.
    found = found or [
        key
        for key, one in variables.items()
        if one.is_numeric and one.shape[:-1] == (1,) and one.shape[-1] > 1 and not _is_label(key)
    ]
    lengths = {one.length for key, one in variables.items() if _TARGET.fullmatch(key)} - {1}

    def rank(key: str) -> tuple[bool, bool, int, bool]:
        shape = variables[key].shape
        holds_values = key.lower() in ("genes", "features") and variables[key].is_numeric
        is_label = _is_label(key) and not holds_values
        return is_label, lengths.isdisjoint(shape), -math.prod(shape), "train" not in key

    return sorted(found, key=rank)


def _upright_target(key: str, one: Variable) -> Variable:
    """Turn a few rows of responses, as MATLAB's networks take them, into columns."""
    is_flat = len(one.shape) == 2 and 1 < one.shape[0] <= _MOST_RESPONSES < one.shape[1]
    if is_flat and one.is_numeric and _TARGET.fullmatch(key):
        return Variable.of(one.load().T, one.columns, one.rows)
    return one


def _with_row_names(main: Variable, others: dict[str, Variable]) -> Variable:
    """Let a frame's first column name its rows, if another variable describes all the rest."""
    if not main.is_frame:
        return main
    names, rest = main.load().iloc[:, 0], main.load().iloc[:, 1:]
    is_described = any(_order(one, list(rest)) is not None for one in others.values())
    return Variable.of(rest, list(map(str, names))) if is_described and _is_numeric(rest) else main


def _is_label(key: str) -> bool:
    return bool(_TARGET.fullmatch(key) or _FEATURE_NAMES.fullmatch(key))


def _is_numeric(frame: pd.DataFrame) -> bool:
    return all(dtype.kind in "iuf" for dtype in frame.dtypes)


def _of_vectors(name: str, kind: str, variables: dict[str, Variable]) -> Table:
    """Return the longest vectors side by side. They may be labels, which go by position."""
    longest = max((one.length or 0 for one in variables.values()), default=0)
    require(longest, f"{name} holds no matrix, data frame or vector. Save one in it.")
    vectors = {key: one for key, one in variables.items() if one.length == longest}
    frame = pd.DataFrame({key: one.vector() for key, one in vectors.items()})
    rows = next((one.rows for one in vectors.values() if len(one.rows or ()) == longest), None)
    table = table_from_frame(name, _with_names(frame, rows), kind, typed=True)
    return replace(table, positional=rows is None)


def _with_names(frame: pd.DataFrame, rows: Sequence[str] | None) -> pd.DataFrame:
    """Put the rows' names in front, under a blank heading as R's CSV files have it."""
    return frame if rows is None else pd.concat([pd.DataFrame({"": rows}), frame], axis=1)


def _of_frame(name: str, format: Format, main: Variable, about: pd.DataFrame) -> Table:
    """Return a data frame as cells, which may yet be turned as any table may."""
    frame = _with_names(main.load(), main.rows)
    table = table_from_frame(name, pd.concat([frame, about], axis=1), typed=True)
    added = table.columns[frame.shape[1] :]
    table = replace(table, format=format, oriented=bool(added))
    return _with_roles(table, added)


def _of_matrix(
    name: str, format: Format, main: Variable, others: dict[str, Variable], options: ReadOptions
) -> Table:
    key, notes = format.matrix or "", list[str]()
    turned = options.samples_in_columns
    if turned is None:
        by_row, by_column = (_evidence(main, side, others, options.target) for side in (0, -1))
        turned = by_column > by_row
    values = main.load()
    if len(main.shape) > 2 and any(_evidence(main, -1 if turned else 0, others, options.target)):
        values = np.moveaxis(values, -1, 0) if turned else values
        sides = " × ".join(map(str, values.shape[1:]))
        notes.append(f"The {sides} values of each sample in {quoted(key)} are its features.")
        upright = Variable.of(values.reshape(len(values), -1))
    elif turned:
        upright = Variable.of(values.T, main.columns, main.rows)
    else:
        upright = replace(main, load=lambda: values)
    about = _about_samples(key, upright, others)
    if about.empty and main.columns is not None:
        # Only the names can tell which way round it is, and whether one is a target.
        frame = pd.DataFrame(values, columns=list(main.columns))
        return _of_frame(name, format, Variable.of(frame, main.rows), about)

    features = upright.columns
    for other, one in others.items():
        if features is None and _FEATURE_NAMES.fullmatch(other) and one.length == upright.shape[-1]:
            texts = np.asarray(one.vector())
            features = list(map(spelled, texts) if one.is_numeric else as_strings(texts))
    samples = None
    if (frame := _with_names(about, upright.rows)).shape[1]:
        samples = table_from_frame(name, frame, typed=True)
        if upright.rows is not None:
            samples = replace(samples, roles={samples.columns[0]: NAMES})
    format = replace(format, samples_in_columns=turned)
    table = matrix_table(name, format, upright.load(), features, samples)
    table.account.notes.extend(notes)
    across = [
        k for k, one in others.items() if one.length == upright.shape[-1] and not _is_label(k)
    ]
    if across and about.empty and options.samples_in_columns is None:
        table.account.warnings.append(
            Message(
                "Left out {}, with a value for each feature of {}. If those are the samples, "
                "set {}.",
                listed(across),
                quoted(key),
                mention("samples_in_columns", not turned),
            )
        )
    return _with_roles(table, table.columns[upright.rows is not None :])


def _evidence(
    main: Variable, side: int, others: dict[str, Variable], target: str | None
) -> tuple[bool, ...]:
    """Weigh the signs that the samples lie along one side, the strongest first."""
    size, across = main.shape[side], main.shape[0 if side else -1]
    fitting = {k: one for k, one in others.items() if 1 < size == (one.length or one.shape[0])}
    frames = [one for one in fitting.values() if one.is_frame]
    titles = [*fitting, *(title for frame in frames for title in frame.load())]
    has_axis = any(
        _FEATURE_NAMES.fullmatch(k) and one.length == across for k, one in others.items()
    )
    is_described = any(
        _order(frame, main.columns if side else main.rows) is not None
        and (size < across or not any(map(_ABOUT_FEATURES.search, frame.load())))
        for frame in frames
    )
    # Along the columns, a vector is more often the features' means or mask than a target.
    has_classes = any(
        one.length and size < across and 1 < len(pd.unique(one.vector())) <= size / 4
        for one in fitting.values()
    )
    has_quantity = any(_is_quantity(key, one, main) for key, one in fitting.items())
    has_vectors = has_classes or has_quantity if side else bool(fitting)
    has_target = target is not None and loose(target) in {loose(str(title)) for title in titles}
    return has_target, any(map(_TARGET.fullmatch, titles)), has_axis or is_described, has_vectors


def _is_quantity(key: str, one: Variable, main: Variable) -> bool:
    """Tell whether a vector along the columns is a measurement, and no axis, mask or summary."""
    is_named = any(name.search(key) for name in (_OF_FEATURES, _ABOUT_FEATURES))
    if is_named or _is_label(key) or not (one.length and one.is_numeric and len(main.shape) == 2):
        return False
    values = one.vector().astype(float)
    with np.errstate(all="ignore"):
        steps = np.diff(values)
        is_axis = (steps > 0).all() or (steps < 0).all()
        return not is_axis and len(pd.unique(values)) > max(2, one.length / 4)


def _order(other: Variable, names: Sequence[str] | None) -> np.ndarray | None:
    """Return the row of `other` for each of the names, if it names the same samples."""
    if names is None or len(set(names)) < len(names):
        return None
    keys = [] if other.rows is None else [other.rows]
    if other.is_frame:
        keys += [list(map(str, column)) for _, column in other.load().iloc[:, :5].items()]
    found = next((key for key in keys if set(key) == set(names)), None)
    return None if found is None else pd.Index(found).get_indexer(pd.Index(names))


def _about_samples(key: str, main: Variable, others: dict[str, Variable]) -> pd.DataFrame:
    """Return the variables that have a row for each sample, by name where both have names."""
    count, pieces = main.shape[0], []
    for other, one in others.items():
        is_axis = _FEATURE_NAMES.fullmatch(other) and one.length == main.shape[-1]
        if is_axis or (one.length or one.shape[0]) != count or _are_other_splits(key, other):
            continue
        if one.length:
            piece = pd.DataFrame({other: one.vector()})
        elif one.is_frame and main.is_frame and list(one.load()) == list(main.load()):
            continue  # further samples, as of another split
        elif one.is_frame and (one.shape[1] < main.shape[1] or not _is_numeric(one.load())):
            piece = one.load()
        elif len(one.shape) == 2 and (
            _TARGET.fullmatch(other) or one.shape[1] <= min(_MOST_RESPONSES, main.shape[1] - 1)
        ):
            piece = _responses(other, one)
        else:
            continue
        if (order := _order(one, main.rows)) is not None:
            piece = piece.iloc[order]
        elif one.rows is not None and main.rows is not None and not _in_step(one.rows, main.rows):
            continue  # it has as many rows, but of other samples
        pieces.append(piece.reset_index(drop=True))
    return pd.concat(pieces, axis=1) if pieces else pd.DataFrame(index=range(count))


def _in_step(first: Sequence[str], second: Sequence[str]) -> bool:
    """Tell whether rows have the same names, as ID7 and 7 do, or one side only counts them."""
    if all(map(str.isdecimal, (*first, *second))):
        return list(first) == list(second)
    if [str(n + 1) for n in range(len(first))] in (list(first), list(second)):
        return True
    return any(all(map(str.endswith, *pair)) for pair in ((first, second), (second, first)))


def _are_other_splits(key: str, other: str) -> bool:
    """Tell whether the names go with different rows, as X_train and y_test do."""
    first, second = (_SPLIT.search(name) for name in (key, other))
    return bool(
        first and second and _TARGET.fullmatch(other) and first[0].lower() != second[0].lower()
    )


def _responses(key: str, variable: Variable) -> pd.DataFrame:
    """Return a narrow matrix as columns, or as one column of classes if it is one-hot."""
    values = variable.load()
    values = values.toarray() if hasattr(values, "toarray") else values
    width = values.shape[1]
    if variable.is_numeric and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        classes = np.array(variable.columns or range(width))
        return pd.DataFrame({key: pd.Categorical(classes[values.argmax(axis=1)])})
    return pd.DataFrame(
        values, columns=variable.columns or [f"{key}.{n + 1}" for n in range(width)]
    )


def _with_roles(table: Table, about: Sequence[str]) -> Table:
    """Mark the columns that are `about` the samples, and the one that is named like a target."""
    suffix = (table.format.matrix or "").partition("_")[2]
    targets = [column for column in about if _TARGET.fullmatch(column)]
    targets.sort(key=lambda column: column.partition("_")[2] != suffix)
    roles = dict.fromkeys(about, ANNOTATION) | dict.fromkeys(targets[:1], TARGET)
    aside = {column: "marks a split of the rows" for column in about if _SPLIT.fullmatch(column)}
    return replace(table, roles=table.roles | roles, aside=aside)


def table_of_nested(
    name: str, kind: str, found: Sequence[Found], cure: str, options: ReadOptions
) -> Table:
    """Read variables that lie within lists or structs."""
    unread = [what for _, what in found if isinstance(what, str)]
    readable = [(path, one) for path, one in found if isinstance(one, Variable)]
    counts = Counter(path[-1] for path, _ in readable)
    variables = {
        ".".join(path) if counts[path[-1]] > 1 else path[-1]: one for path, one in readable
    }
    said = listed(list(dict.fromkeys(unread)), str, 3)
    require(
        not unread or _candidates(variables),
        f"{name} holds {said}, which rpcore does not read. {cure}",
    )
    table = table_of_variables(name, kind, variables, options)
    if unread:
        table.account.warnings.append(f"Left out {said}, which rpcore does not read. {cure}")
    return table
