"""A column with a whole vector in each cell, such as an embedding, as the table's matrix."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.limits import check_cells
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.formats.cells import NUMBER, WORD, Cells
from rpcore.reading.formats.matrices import choose_matrix, matrix_table
from rpcore.reading.formats.table import Table

_CALL = re.compile(r"(?:np\.|numpy\.)?(?:float\d*|u?int\d+|array|tensor)\(|dtype=[\w.]+")
_MARKS = str.maketrans("[](){},;'\"", " " * 10)
_NUMBERS = re.compile(r"(?:\s*[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)(?!\S))++\s*", re.IGNORECASE)
_FEWEST_BRACKETED = 3
"""Two numbers in brackets are more often an interval, which is a category."""
_FEWEST_BARE = 8
_CELLS_SEEN = 9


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
    """The table with one of `lists`, which are not among its columns, as its matrix.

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
    """The same for vectors that are written out as text, as Python, NumPy or JSON write them."""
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
