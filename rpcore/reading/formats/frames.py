"""Data frames, matrices and columns of vectors as tables."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.limits import MAX_CLASSES, check_cells, check_entries
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.formats.cells import ID_NAME, LONG_ID, NUMBER, WORD, Cells, CellWriter, tidy
from rpcore.reading.formats.input_file import is_damaged, refusing_damage
from rpcore.reading.formats.table import (
    ANNOTATION,
    CATEGORY,
    NAMES,
    Format,
    Matrix,
    Table,
    distinct_names,
    match_names,
)

_CALL = re.compile(r"(?:np\.|numpy\.)?(?:float\d*|u?int\d+|array|tensor)\(|dtype=[\w.]+")
_MARKS = str.maketrans("[](){},;'\"", " " * 10)
_NUMBERS = re.compile(r"(?:\s*[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)(?!\S))++\s*", re.IGNORECASE)
_FEWEST_BRACKETED = 3
"""Two numbers in brackets are more often an interval, which is a category."""
_FEWEST_BARE = 8
_CELLS_SEEN = 9

as_strings = np.frompyfunc(
    lambda cell: cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell), 1, 1
)


def matrix_table(
    name: str,
    format: Format,
    values: Any,
    features: Sequence[str] | None = None,
    samples: Table | None = None,
) -> Table:
    """Join (rows, p) values, their columns' names and a table that describes their rows."""
    require(
        values.ndim == 2,
        f"{name} must have two dimensions, rows and features, not the shape {values.shape}.",
    )
    height, width = values.shape
    require(height and width, f"{name} is empty: it has {height} rows of {width} columns.")
    require(
        values.dtype.kind in "biuf",
        f"{name} holds values of the type {values.dtype}. Save it with real numbers.",
    )
    values = _dense(name, values) if isinstance(values, np.ndarray) else _sparse(name, values)
    if features is None:
        format, features = replace(format, header=False), [""] * width
    names = distinct_names([tidy(text) or f"col{n}" for n, text in enumerate(features, 1)])
    samples = samples or table_without_columns(name, height, format)
    require(
        (len(samples.body), len(names)) == values.shape,
        f"{name} has {height:,} rows of {width:,} numbers, but describes {len(samples.body):,} "
        f"samples and {len(names):,} features. Save it again.",
    )
    # Beside a matrix, a category describes the samples and is no feature.
    roles = {
        column: ANNOTATION if role == CATEGORY else role for column, role in samples.roles.items()
    }
    return replace(
        samples,
        format=format,
        matrix=Matrix(values, names),
        roles=roles,
        measurements_only=True,
        oriented=True,
    )


def choose_matrix(name: str, choices: Sequence[str], wanted: str | None) -> tuple[str, list[str]]:
    """Return the matrix that was asked for, or else the first, and a note if there are others."""
    position = 0 if wanted is None else match_names([wanted], choices)[0]
    others = [mention("matrix", other) for at, other in enumerate(choices) if at != position]
    require(
        position >= 0,
        Message("{} has no matrix {}. Set {}.", name, quoted(wanted), listed(others, str)),
    )
    note = f"The features are those of {quoted(choices[position])}. For others, set "
    return choices[position], [Message("{}{}.", note, listed(others, str))] if others else []


def table_without_columns(name: str, rows: int, format: Format) -> Table:
    return Table(name, CellWriter(1 + rows, 0).finish(), format, np.arange(rows + 1), np.arange(0))


def _dense(name: str, values: np.ndarray) -> np.ndarray:
    check_cells(name, *values.shape)
    single = np.can_cast(values.dtype, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(values, np.float32 if single else np.float64)


def _sparse(name: str, values: Any) -> Any:
    from scipy.sparse import csr_array

    rows, columns = values.shape
    check_entries(name, rows, columns, values.nnz)
    if hasattr(values, "check_format"):  # scipy's own loops trust the stored positions
        with refusing_damage(name, "sparse matrix"):
            values.check_format()
        require((np.diff(values.indptr) >= 0).all(), is_damaged(name, "sparse matrix"))
    matrix = csr_array(values.astype(np.float64))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if (unknown := np.flatnonzero(~np.isfinite(matrix.data))).size:
        raise InputError(
            f"{name} has the value {matrix.data[unknown[0]]} at row "
            f"{np.searchsorted(matrix.indptr, unknown[0], 'right')}, column "
            f"{matrix.indices[unknown[0]] + 1}. A sparse matrix must be finite: replace it."
        )
    return matrix


@dataclass(frozen=True)
class Vectors:
    name: str
    lengths: np.ndarray
    """(rows,) 0 for a blank cell."""
    values: Callable[[], np.ndarray]
    """The numbers of all the cells, end to end."""

    @property
    def width(self) -> int:
        lengths, counts = np.unique(self.lengths[self.lengths > 0], return_counts=True)
        return int(lengths[counts.argmax()]) if counts.size else 0

    @property
    def is_regular(self) -> bool:
        """Lists that are mostly of one length are vectors, and the others are faults."""
        return bool(np.sum(self.lengths == self.width) > np.count_nonzero(self.lengths) / 2)


def with_vectors(table: Table, lists: Sequence[Vectors], wanted: str | None) -> Table:
    """Return the table with one of `lists`, which are not among its columns, as its matrix.

    Unless it is asked for, a vector must be longer than the table has columns of numbers: a few
    coordinates beside a hundred measurements are not the features.
    """
    if not lists:
        return table
    usable = [v for v in lists if _are_features(table, v, wanted)]
    usable.sort(key=lambda vectors: -vectors.width)
    if not usable:
        offers = listed([mention("matrix", vectors.name) for vectors in lists], str)
        table.account.notes.append(
            Message(
                "Columns of lists that are short, or differ in length, were left out. To have one"
                " as the features, set {}.",
                offers,
            )
        )
        return table
    name, notes = choose_matrix(table.name, [vectors.name for vectors in usable], wanted)
    vectors = next(vectors for vectors in usable if vectors.name == name)
    width, filled = vectors.width, vectors.lengths > 0
    if (odd := np.flatnonzero(filled & (vectors.lengths != width))).size:
        raise InputError(
            f"The vectors in {quoted(name)} have {counted(width, 'number')}, but the one at "
            f"{table.place(odd[0])} has {vectors.lengths[odd[0]]:,}. Mend or remove that row."
        )
    check_cells(table.name, len(filled), width)
    values = vectors.values().reshape(-1, width)
    if not filled.all():
        values, given = np.full((len(filled), width), np.nan, np.result_type(values, "f4")), values
        values[filled] = given
    features = [f"{name}_{n}" for n in range(1, width + 1)]
    notes.insert(0, f"Each cell of {quoted(name)} was read as {width:,} features.")
    table.account.notes.extend(notes)
    return matrix_table(table.name, replace(table.format, matrix=name), values, features, table)


def with_spelled_vectors(table: Table, wanted: str | None) -> Table:
    """Do as `with_vectors` for vectors in text, as Python, NumPy or JSON write them."""
    top = table.body[:_CELLS_SEEN]
    lists = {
        column: _spelled(table, table.columns[column], table.body[:, column])
        for column in np.flatnonzero((top.kinds() == WORD).any(axis=0))
        if _holds_vectors(top[:, column])
    }
    lists = {at: v for at, v in lists.items() if _are_features(table, v, wanted)}
    if table.matrix or not lists:
        return table
    others = np.setdiff1d(np.arange(len(table.columns)), list(lists))
    grid = table.grid[:, others].compacted()
    rest = replace(table, grid=grid, positions=table.positions[others])
    return with_vectors(rest, list(lists.values()), wanted)


def _are_features(table: Table, vectors: Vectors, wanted: str | None) -> bool:
    if vectors.name == wanted:
        return vectors.width > 0
    numeric = int(np.count_nonzero((table.body[:100].kinds() == NUMBER).any(axis=0)))
    return vectors.width > max(1, numeric) and (vectors.is_regular or numeric <= 1)


def _holds_vectors(cells: Cells) -> bool:
    texts = cells.text()[cells.kinds() == WORD]
    return sum(map(_is_vector, texts)) > len(texts) / 2


def _is_vector(text: str) -> bool:
    numbers = _bare(text)
    fewest = _FEWEST_BRACKETED if text.endswith(("]", ")", "}")) else _FEWEST_BARE
    return len(numbers.split(None, fewest)) >= fewest and bool(_NUMBERS.fullmatch(numbers))


def _bare(text: str) -> str:
    text = _CALL.sub(" ", text) if "(" in text else text
    return text.translate(_MARKS).replace("None", "nan").replace("null", "nan")


def _spelled(table: Table, name: str, cells: Cells) -> Vectors:
    rows = np.flatnonzero(cells.kinds() >= WORD)
    texts = [_bare(text) for text in cells[rows].text()]
    lengths = np.zeros(len(cells), dtype=np.int64)
    lengths[rows] = [len(text.split()) for text in texts]

    def parsed(row: int, text: str) -> np.ndarray:
        require(
            "..." not in text,
            f"The vector in {quoted(name)} at {table.place(row)} was cut short with '...' when it "
            "was written. Save the vectors as lists, as from array.tolist(), or use Parquet.",
        )
        try:
            return np.array(text.split(), dtype=np.float64)
        except ValueError:
            raise InputError(
                f"The vector in {quoted(name)} at {table.place(row)} holds more than numbers. "
                "Mend or remove that row."
            ) from None

    return Vectors(name, lengths, lambda: np.concatenate(list(map(parsed, rows.tolist(), texts))))


def as_frame(name: str, data: Any) -> pd.DataFrame:
    """Return a frame as it is, and an array with the names of a file without a header."""
    if isinstance(data, pd.DataFrame):
        return data
    require(not hasattr(data, "toarray"), f"{name} is sparse. Pass {name}.toarray().")
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Make them equal.") from None
    require(
        array.ndim == 2,
        f"{name} must have two dimensions, rows and features, not the shape {array.shape}.",
    )
    return pd.DataFrame(array, columns=[f"col{n + 1}" for n in range(array.shape[1])], copy=False)


def table_from_frame(
    name: str, frame: pd.DataFrame, kind: str = "array", typed: bool = False
) -> Table:
    """Convert a frame. A column with a vector in each cell may become the matrix."""
    height, width = frame.shape
    require(height and width, f"{name} is empty: it has {height} rows of {width} columns.")
    objects = np.flatnonzero([dtype == np.dtype(object) for dtype in frame.dtypes])
    lists = {at: vectors for at in objects if (vectors := _vectors(frame.iloc[:, at]))}
    if lists:
        frame = frame.iloc[:, np.setdiff1d(np.arange(width), list(lists))]
    return with_vectors(cells_of_frame(name, frame, kind, typed), list(lists.values()), None)


def cells_of_frame(name: str, frame: pd.DataFrame, kind: str, typed: bool = False) -> Table:
    """Convert a frame cell by cell, and mark its categories.

    Where the format is `typed`, a column of strings holds categories too, if its values recur.
    """
    height, width = frame.shape
    check_cells(name, height, width)
    writer = CellWriter(1 + height, width)
    rows, columns = np.arange(1, height + 1), np.arange(width)
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype=str)
    numeric = np.isin(kinds, list("iuf"))
    values = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
    writer.write_numbers(rows, columns[numeric], values)
    if (kinds[numeric] != "f").any():  # a long id would lose its last digits as a float
        longest = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
        numeric[numeric] = (kinds[numeric] == "f") | ~(longest >= LONG_ID)
    others = frame.loc[:, ~numeric].astype(object).to_numpy()
    texts = np.where(pd.isna(others), "", as_strings(others))
    writer.write_text(rows, columns[~numeric], texts)
    declared, coded, dtypes = [], [], list(frame.dtypes)
    for column, values, cells in zip(columns[~numeric], others.T, texts.T, strict=True):
        is_text = pd.api.types.infer_dtype(values[cells != ""]) in ("string", "bytes")
        is_category = isinstance(dtypes[column], pd.CategoricalDtype)
        if not (is_category or (typed and is_text)):
            continue
        recurs = len(set(cells) - {""}) <= min(MAX_CLASSES, np.sum(cells != "") / 2)
        if is_text and (is_category or recurs):
            writer.keep_spelling(column, cells)
        if is_category or recurs:
            declared.append(column)
        if recurs and not np.isnan(writer.numbers[:, column]).all():
            coded.append(column)
    names = np.array([[str(name) for name in frame.columns]], dtype=object)
    writer.write_text(np.arange(1), columns, names)
    table = Table(name, writer.finish(), Format(kind), np.arange(height + 1), columns + 1)
    titles = table.columns if declared else ()
    return replace(
        table,
        categories=frozenset(titles[column] for column in declared),
        roles={titles[c]: CATEGORY for c in coded if not ID_NAME.fullmatch(titles[c])},
    )


def table_of_samples(name: str, frame: pd.DataFrame, typed: bool = False) -> Table:
    """Convert a frame whose first column names the samples, and whose others describe them."""
    table = table_from_frame(name, frame, typed=typed)
    roles = dict.fromkeys(table.columns, ANNOTATION) | {table.columns[0]: NAMES}
    return replace(table, roles=roles)


def _vectors(column: pd.Series) -> Vectors | None:
    filled = column.notna().to_numpy()
    cells = column.to_numpy()[filled]
    if not cells.size or not all(isinstance(cell, list | np.ndarray) for cell in cells):
        return None
    try:
        values = np.concatenate(list(cells))
    except ValueError:
        return None
    if values.ndim > 1 or values.dtype.kind not in "iuf":
        return None
    lengths = np.zeros(len(column), dtype=np.int64)
    lengths[filled] = [len(cell) for cell in cells]
    return Vectors(str(column.name), lengths, lambda: values)
