"""Numbers that stand for "missing", such as −999: how they are found, and read as blanks."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from rpcore.data.dataset import Matrix, Schema
from rpcore.data.steps import Sentinels
from rpcore.messages import Message, listed, mention
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import spelled
from rpcore.reading.formats.table import match_names

_SENTINEL = re.compile(r"-9{2,}(\.9+)?|9{3,}(\.9+)?|-[1-9]0{2,}|-8{3,}|-7{3,}|-1|-9|-32768")
_UNMISTAKABLE = -99
"""From here down, a code is no measurement in a column that is otherwise never negative."""
_MOST_TRIED = 12


def find_sentinels(
    X: Matrix, schema: Schema, keep: Sequence[str], known: Collection[float], account: Account
) -> dict[str, tuple[float, ...]]:
    """Return the codes of each column that has any, and note them.

    A code that stands apart in one column, or that is `known` from the target, also holds for
    every other column that it is far from, so that it is read alike in new rows.
    """
    if not isinstance(X, np.ndarray):
        return {}
    names, is_free = (
        schema.features,
        np.array([name not in schema.levels for name in schema.features]),
    )
    is_free[[at for at in match_names(keep, names) if at >= 0] if keep else []] = False
    found: dict[str, tuple[float, ...]] = {}
    tried: set[float] = set()
    while len(tried) < _MOST_TRIED and (
        codes := [c for c in (*known, *_suspects(X)) if c not in tried]
    ):
        tried.add(code := codes[0])
        cells = (code == X) & is_free
        holding = np.flatnonzero(cells.any(axis=0))
        apart = [column for column in holding if _stands_apart(code, X[:, column])]
        # A value that most of its columns take as any other, such as 999 among counts, is no code.
        if not (apart or code in known) or (code > _UNMISTAKABLE and 2 * len(apart) < len(holding)):
            continue
        rest = np.where(cells, np.nan, X)
        applies = (
            is_free & _is_far(code, rest) & (abs(code) >= -_UNMISTAKABLE or ~cells.any(axis=0))
        )
        applies[apart] = True
        X = np.where(applies, rest, X)
        found |= {names[at]: (*found.get(names[at], ()), code) for at in np.flatnonzero(applies)}
        if columns := [names[column] for column in holding if applies[column]]:
            note = Message(
                "{} is read as missing, in new rows too: it lies far from the other values of {}. "
                "If it is a real value there, set {}.",
                spelled(code),
                listed(columns, most=5),
                mention("keep", columns[0] if len(columns) == 1 else None),
            )
            account.notes.append(note)
    return found


def without_sentinels(X: Matrix, schema: Schema) -> Matrix:
    """Return the rows with blanks in place of the schema's codes. `X` is left as it is."""
    if not (schema.sentinels and isinstance(X, np.ndarray)):
        return X
    return np.where(Sentinels.of(schema.sentinels, schema.features).blank_cells(X), np.nan, X)


def _suspects(X: np.ndarray) -> list[float]:
    """Return the columns' extremes that are spelled like a code."""
    extremes = np.concatenate([np.fmin.reduce(X), np.fmax.reduce(X)]).astype(float)
    extremes = extremes[np.isfinite(extremes)]
    # Spelling every extreme would be slow: a sentinel is whole, or starts with nines.
    whole = np.floor(np.abs(extremes))
    likely = extremes[((extremes < 0) & (extremes == -whole)) | (whole % 100 == 99)]
    return [value for value in np.unique(likely).tolist() if _SENTINEL.fullmatch(spelled(value))]


def _stands_apart(code: float, column: np.ndarray) -> bool:
    rest = column[(column != code) & ~np.isnan(column)]
    distinct = len(np.unique(rest[:1000]))
    if distinct < (2 if code <= _UNMISTAKABLE else 3) or rest.min() < code < rest.max():
        return False
    gap, repeats = np.abs(rest - code).min(), np.sum(column == code) > 1
    if code <= _UNMISTAKABLE and rest.min() >= 0 and (repeats or code <= -999):
        return True
    return bool(gap > np.ptp(rest) * (1 if repeats else 5))


def _is_far(code: float, rest: np.ndarray) -> np.ndarray:
    """Mark the columns in which the code could hardly be a measurement."""
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    return (np.fmax(low - code, code - high) > (high - low) / 2) | ((code < 0) & (low >= 0))
