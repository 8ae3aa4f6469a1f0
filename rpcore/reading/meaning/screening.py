"""Signs that scores will come out too good or plain wrong, as warnings for the user."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset, Matrix
from rpcore.data.spectra import wavelengths_of
from rpcore.messages import Message, listed, mention, quoted

_SCREENED_CELLS = 2**20
_NEAR_PERFECT = 0.995
_MOST_OUTCOMES = 12
_MOST_LEAKS = 5
"""When more columns than this tell the target, the problem is easy rather than leaky."""


def screen(dataset: Dataset, beside_target: Sequence[str] = ()) -> list[str]:
    """Every warning that the numbers themselves call for."""
    about_target = (
        [] if dataset.target is None else [*leaks(dataset), *other_outcomes(dataset, beside_target)]
    )
    return [*about_target, *duplicate_rows(dataset)]


def duplicate_rows(dataset: Dataset) -> list[str]:
    """A warning if rows repeat, since a held-out copy of a training row is no test."""
    first_seen: dict[int, int] = {}
    copies, groups = [], dataset.groups
    for row, digest in enumerate(_digests(dataset.X)):
        original = first_seen.setdefault(digest, row)
        if original != row and (groups is None or groups[row] != groups[original]):
            copies.append((row, original))
    if not copies:
        return []
    copy, first = map(dataset.place, copies[0])
    return [
        Message(
            "{:,} of {:,} rows duplicate the features of an earlier row ({} repeats {}). A copy "
            "on each side of a split makes scores too good. If they are one sample, remove the "
            "copies or keep them together with {}.",
            len(copies),
            len(dataset.y),
            copy,
            first,
            mention("group"),
        )
    ]


def shared_rows(X_train: Matrix, X_test: Matrix) -> list[str]:
    """A warning if validation rows are also training rows."""
    seen = set(_digests(X_train))
    shared = sum(digest in seen for digest in _digests(X_test))
    if not shared:
        return []
    return [
        f"{shared:,} of {X_test.shape[0]:,} validation rows duplicate a training row, which makes "
        "scores too good. Remove them from one of the two."
    ]


def _digests(X: Matrix) -> Iterator[int]:
    if isinstance(X, np.ndarray):
        return (hash(values.tobytes()) for values in X)
    return (
        hash((X.indices[start:stop].astype(np.int64).tobytes(), X.data[start:stop].tobytes()))
        for start, stop in pairwise(X.indptr)
    )


def other_outcomes(dataset: Dataset, beside_target: Sequence[str]) -> list[str]:
    """A warning about a few quantities that stand apart from the block of measurements.

    Beside a spectrum, or between numbered columns and the target, they are often further analytes.
    """
    names = dataset.schema.features
    is_spectrum = wavelengths_of(names[: 10 * _MOST_OUTCOMES]) is not None
    bands = wavelengths_of(names) if is_spectrum else None
    if bands is not None:
        is_beside, block = np.isnan(bands), "spectrum"
    elif beside_target and not dataset.classes:
        stems = np.array([name.rstrip("0123456789") for name in names], dtype=object)
        is_beside, block = stems != stems[len(stems) // 2], "numbered columns"
    else:
        return []
    others = [names[n] for n in np.flatnonzero(is_beside) if names[n] not in dataset.schema.levels]
    if not others or is_beside.sum() > min(_MOST_OUTCOMES, len(names) / 3):
        return []
    if bands is None and set(others).isdisjoint(beside_target):
        return []
    return [
        Message(
            "Beside the {}, these columns are used as features too: {}. If they are other "
            "outcomes, which would not be known for a new sample, leave them out with {}.",
            block,
            listed(others),
            mention("drop"),
        )
    ]


def _fullest_columns(dataset: Dataset) -> Dataset:
    """The columns of a sparse table with most entries, dense. Only those can tell every target."""
    entries = np.bincount(dataset.X.indices, minlength=dataset.X.shape[1])
    fullest = np.sort(np.argsort(-entries)[: max(1, 4 * _SCREENED_CELLS // len(dataset.y))])
    names = tuple(dataset.schema.features[column] for column in fullest)
    schema = replace(dataset.schema, features=names)
    return replace(dataset, X=dataset.X[:, fullest].toarray(), schema=schema)


def leaks(dataset: Dataset) -> list[str]:
    """A warning if single columns give the target away."""
    width = dataset.X.shape[1]
    dataset = _fullest_columns(dataset) if dataset.is_sparse else dataset
    X, y, names = dataset.X, dataset.y, dataset.schema.features
    is_text = np.array([name in dataset.schema.levels for name in names])
    found = [column for column in np.flatnonzero(is_text) if _spells_target(X[:, column], dataset)]
    # A spread of rows rules most columns out cheaply; the rest are checked on all rows.
    some = slice(None, None, max(1, min(len(X) // 200, X.size // _SCREENED_CELLS)))
    if dataset.classes:
        telling = ~is_text & _beyond_luck(y, width)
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
        Message(
            "Possible leak: {} {} the target {} away, in whole or in part. Leave out with {} what"
            " would not be known for a new sample.",
            listed([names[column] for column in sorted(found)]),
            "gives" if len(found) == 1 else "give",
            quoted(dataset.target),
            mention("drop"),
        )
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
