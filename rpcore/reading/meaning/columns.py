"""Columns of cells as the numbers and category codes that `Dataset.X` holds."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from rpcore.data.dataset import Schema
from rpcore.data.limits import MAX_MAGNITUDE
from rpcore.errors import InputError
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import CENSORED, GAP, NUMBER, WORD, Cells
from rpcore.reading.formats.notation import is_gap, loose
from rpcore.reading.formats.table import match_names
from rpcore.wording import counted, listed, quoted

Place = Callable[[int], str]
"""Names a row for the user."""
_FEW_VALUES = 10
_COMMON = 0.15
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")


def holds_numbers(column: Cells) -> bool:
    """Whether a column is numeric, perhaps with some cells such as `<LOD`, or has categories."""
    kinds = column.kinds()
    numbers, words = np.sum(kinds == NUMBER), np.sum(kinds == WORD)
    if not numbers or not words:
        return bool(numbers) or not np.any(kinds >= CENSORED)
    if len(np.unique(column.numbers[kinds == NUMBER])) > _FEW_VALUES:
        return bool(words <= numbers / 4 or len(np.unique(column.codes[kinds == WORD])) <= 3)
    # Among a few grades, a word that recurs is one more grade, like 3+ after 0, 1 and 2.
    counts = np.bincount(column.codes[kinds == WORD])
    grade = re.search(r"\d", column.words[counts.argmax()]) or words > _COMMON * len(column)
    return bool(words <= numbers / 2 and not (grade and counts.max() >= 3))


def category_labels(column: Cells, literal: bool = False) -> np.ndarray:
    """Each cell's category, "" if missing. Unless `literal`, the usual spellings are missing.

    Among words, None is a category. So is NA where it is common, or one of several two-letter
    codes.
    """
    labels = column.labels()
    if literal:
        return labels
    gaps = column.kinds() == GAP
    real = set(labels[~gaps]) - {""}
    for gap in set(labels[gaps]):
        cells = labels == gap
        coded = all(re.fullmatch("[A-Z]{2}", label) for label in real) or cells.mean() >= _COMMON
        sign = gap == "-" and "+" in real
        if not (gap.casefold() == "none" or sign or (gap.upper() == "NA" and coded)):
            labels[cells] = ""
    return labels


def unify_spellings(name: str, labels: np.ndarray, account: Account) -> np.ndarray:
    """`labels` with the commonest spelling for each of those that differ as Yes and YES do."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    changes = {}
    for label, count in counts.most_common():
        key = loose(label)
        main = usual.setdefault(key, label)
        # Case is all that tells genotypes such as AA and Aa apart, or the letters A and a.
        meaningful = _GENOTYPE.fullmatch(key) or (len(key) == 1 and count > counts[main] / 4)
        if label != main and not meaningful:
            changes[label] = main
    if not changes:
        return labels
    described = listed(list(changes), lambda label: f"{quoted(label)} as {quoted(changes[label])}")
    account.warnings.append(
        f"In {quoted(name)}, read {described}. To keep them apart, pass --categorical."
    )
    return np.array([changes.get(label, label) for label in labels], dtype=object)


def levels_of(labels: np.ndarray) -> tuple[str, ...]:
    """The distinct labels, with 2 before 10."""

    def natural(label: str) -> list[str]:
        return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", label)]

    return tuple(sorted(set(labels) - {""}, key=lambda label: (natural(label), label)))


def level_codes(labels: np.ndarray, levels: Sequence[str]) -> np.ndarray:
    """Each label's position in `levels`, or -1."""
    found, distinct = pd.factorize(labels)
    return match_names(distinct, levels, shared=True)[found]


def encode(
    body: Cells, positions: np.ndarray, schema: Schema, place: Place, account: Account
) -> np.ndarray:
    """(n, p) values of the schema's features, which are the columns `positions` of `body`."""
    X = np.ascontiguousarray(body.numbers.take(positions, axis=1))
    numeric = np.array([name not in schema.levels for name in schema.features])
    unseen = []
    for feature in np.flatnonzero(~numeric):
        name = schema.features[feature]
        labels = body[:, positions[feature]].labels()
        codes = level_codes(labels, schema.levels[name])
        X[:, feature] = np.where(codes < 0, np.nan, codes)
        new = [label for label in levels_of(labels[codes < 0]) if not is_gap(label)]
        unseen += [f"{quoted(label)} in {quoted(name)}" for label in new]
    if unseen:
        account.warnings.append(
            f"Categories that the training rows lack count as missing: {listed(unseen, str)}."
        )
    check_finite(X, schema.features, place)

    gaps = np.isnan(X)
    if (empty := np.flatnonzero(gaps.all(axis=1))).size:
        account.warnings.append(f"No feature has a value at {listed(empty, place)}.")
    if gaps.any():
        names = [schema.features[feature] for feature in np.flatnonzero(gaps.any(axis=0))]
        account.notes.append(
            f"Missing: {counted(gaps.sum(), 'cell')}, in {listed(names, most=5)}. A missing "
            "number is filled in with the median of the training rows."
        )
        rows, features = np.nonzero(gaps & numeric)
        _name_odd_cells(body[rows, positions[features]], rows, features, schema, place, account)
    return X


def _name_odd_cells(
    cells: Cells,
    rows: np.ndarray,
    features: np.ndarray,
    schema: Schema,
    place: Place,
    account: Account,
) -> None:
    def show(cell: int) -> str:
        name = schema.features[features[cell]]
        return f"{quoted(cells.words[cells.codes[cell]])} in {quoted(name)} ({place(rows[cell])})"

    if (odd := np.flatnonzero(cells.kinds() > GAP)).size:
        account.warnings.append(
            f"Text in numeric columns counts as missing, in {counted(len(odd), 'cell')}: "
            f"{listed(odd, show)}. Put numbers there if you have them, or pass --categorical."
        )


def check_finite(X: np.ndarray, names: Sequence[str], place: Place) -> None:
    if max(np.fmax.reduce(X, axis=None), -np.fmin.reduce(X, axis=None)) > MAX_MAGNITUDE:
        row, column = np.argwhere(np.abs(X) > MAX_MAGNITUDE)[0]
        raise InputError(
            f"Column {quoted(names[column])} has an infinite or enormous value, "
            f"{X[row, column]:g}, at {place(row)}. Replace it, or count it as missing with "
            f"--missing={abs(X[row, column]) if np.isinf(X[row, column]) else X[row, column]}."
        )
