"""Signs that scores will come out too good or plain wrong, as warnings for the user."""

import math
import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.reading.formats.notation import spelled
from rpcore.wording import listed, quoted

_SCREENED_CELLS = 2**20
_SENTINEL = re.compile(r"-9{2,}(\.9+)?|9{3,}(\.9+)?|-[1-9]0{2,}|-8{3,}|-7{3,}|-1|-9|-32768")
_NEAR_PERFECT = 0.995
_MOST_LEAKS = 5
"""When more columns than this tell the target, the problem is easy rather than leaky."""


def row_number(row: int) -> str:
    return f"row {row + 1}"


def screen(dataset: Dataset, place: Callable[[int], str] = row_number) -> list[str]:
    """Every warning that the numbers themselves call for."""
    return [*leaks(dataset), *sentinels(dataset), *duplicate_rows(dataset.X, place, dataset.groups)]


def duplicate_rows(
    X: np.ndarray, place: Callable[[int], str] = row_number, groups: np.ndarray | None = None
) -> list[str]:
    """A warning if rows repeat, since a held-out copy of a training row is no test."""
    first_seen: dict[int, int] = {}
    copies = []
    for row, values in enumerate(X):
        original = first_seen.setdefault(hash(values.tobytes()), row)
        if original != row and (groups is None or groups[row] != groups[original]):
            copies.append((row, original))
    if not copies:
        return []
    row, original = copies[0]
    return [
        f"{len(copies):,} of {len(X):,} rows duplicate the features of an earlier row "
        f"({place(row)} repeats {place(original)}). A copy on each side of a split makes scores "
        "too good. If they are one sample, remove the copies or group them (--group)."
    ]


def shared_rows(X_train: np.ndarray, X_test: np.ndarray) -> list[str]:
    """A warning if validation rows are also training rows."""
    seen = {hash(values.tobytes()) for values in X_train}
    shared = sum(hash(values.tobytes()) in seen for values in X_test)
    if not shared:
        return []
    return [
        f"{shared:,} of {len(X_test):,} validation rows duplicate a training row, which makes "
        "scores too good. Remove them from one of the two."
    ]


def leaks(dataset: Dataset) -> list[str]:
    """A warning if single columns give the target away."""
    X, y, names = dataset.X, dataset.y, dataset.schema.features
    is_text = np.array([name in dataset.schema.levels for name in names])
    found = [column for column in np.flatnonzero(is_text) if _spells_target(X[:, column], dataset)]
    # A spread of rows rules most columns out cheaply; the rest are checked on all rows.
    some = slice(None, None, max(1, min(len(X) // 200, X.size // _SCREENED_CELLS)))
    if dataset.classes:
        telling = ~is_text & _beyond_luck(y, len(names))
        suspects = np.flatnonzero(_separates(X[some], y[some]) & telling)
        suspects = suspects[_separates(X[:, suspects], y)]
    else:
        closeness = np.abs(_correlations(X[some], y[some])) * ~is_text
        suspects = np.argsort(-closeness)[: 2 * _MOST_LEAKS]
        suspects = suspects[[_follows(X[:, column], y) for column in suspects]]
    found += list(suspects) if len(suspects) <= _MOST_LEAKS else []
    if not found:
        return []
    return [
        f"Possible leak: {listed([names[column] for column in sorted(found)])} "
        f"{'gives' if len(found) == 1 else 'give'} the target {quoted(dataset.target)} away, in "
        "whole or in part. Leave out with --drop what would not be known for a new sample."
    ]


def _spells_target(codes: np.ndarray, dataset: Dataset) -> bool:
    """Whether each category has one target value, or each class has one category."""
    frame = pd.DataFrame({"level": codes, "y": dataset.y}).dropna()
    pairs = frame.value_counts()

    def decides(side: str) -> bool:
        modes = pairs.groupby(level=side).max()
        usual = frame["y" if side == "level" else "level"].value_counts().max()
        # Hardly any exceptions, where guessing the commonest value would make many.
        exceptions, by_guessing = len(frame) - modes.sum(), len(frame) - usual
        return len(frame) >= 4 * len(modes) and by_guessing >= max(5, 50 * exceptions)

    return len(frame) > 0 and (decides("level") or decides("y"))


def _separates(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(p,) whether each class has a range of the column to itself."""
    ranges = [(np.fmin.reduce(X[y == c]), np.fmax.reduce(X[y == c])) for c in np.unique(y)]
    low, high = np.sort(np.array(ranges), axis=0).transpose(1, 0, 2)
    return (low[1:] > high[:-1]).all(axis=0) & (np.isnan(X).mean(axis=0) < 0.5)


def _beyond_luck(y: np.ndarray, columns: int) -> bool:
    """Whether noise would hardly ever sort these classes in any one of so many columns."""
    counts = np.unique(y, return_counts=True)[1]
    orders = math.lgamma(len(y) + 1) - sum(math.lgamma(count + 1) for count in counts)
    return orders - math.lgamma(len(counts) + 1) > math.log(1000 * columns)


def _correlations(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    present = np.maximum(1, (~np.isnan(X)).sum(axis=0))
    X, y = np.nan_to_num(X - np.nansum(X, axis=0) / present, copy=False), y - y.mean()
    scale = np.sqrt(np.einsum("ij,ij->j", X, X)) * np.sqrt(y @ y)
    return np.divide(y @ X, scale, out=np.zeros_like(scale), where=scale > 0)


def _follows(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether the column is the target, or a rising or falling function of it."""
    pair = pd.DataFrame({"x": values, "y": y}).dropna()
    if len(pair) < max(10, len(y) / 2):
        return False
    linear, ranked = (form.corr().to_numpy()[0, 1] for form in (pair, pair.rank()))
    return bool(abs(ranked) > _NEAR_PERFECT or (abs(linear) > _NEAR_PERFECT and abs(ranked) > 0.9))


def sentinels(dataset: Dataset) -> list[str]:
    """A warning for each value, such as -999, that looks like a code for "missing"."""
    found = defaultdict(list)
    parts = [(dataset.X, dataset.schema.features)]
    if not dataset.classes:
        parts.append((dataset.y[:, None], (dataset.target,)))
    for X, names in parts:
        for extremes in (np.fmin.reduce(X), np.fmax.reduce(X)):
            odd = [value for value in np.unique(extremes) if _SENTINEL.fullmatch(spelled(value))]
            for column in np.flatnonzero(np.isin(extremes, odd)):
                if _stands_apart(extremes[column], X[:, column]):
                    found[spelled(extremes[column])].append(names[column])
    return [
        f"{value} lies far from the other values of {listed(names, most=5)}, and may be a sentinel "
        f"for a missing value. If so, pass --missing={value}."
        for value, names in found.items()
    ]


def _stands_apart(value: float, column: np.ndarray) -> bool:
    rest = column[(column != value) & ~np.isnan(column)]
    if len(np.unique(rest[:1000])) < 3:
        return False
    gap, repeats = np.abs(rest - value).min(), np.sum(column == value) > 1
    if value <= -99 and repeats and rest.min() >= 0:
        return True
    return bool(gap > np.ptp(rest) * (1 if repeats else 5))
