"""Builds `Dataset.X` with few copies, and reads codes such as −999 in it as missing."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from rpcore.data.dataset import Matrix, Schema
from rpcore.data.steps import Sentinels
from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import (
    CENSORED,
    WORD,
    censored_value,
    is_gap,
    missing_numbers,
    spelled,
)
from rpcore.reading.formats.table import match_names
from rpcore.reading.meaning.columns import check_finite, level_codes, levels_of
from rpcore.reading.meaning.selection import Selection

_LARGEST_SINGLE = 1e15
"""Sums of squares of larger numbers overflow in float32."""

_SENTINEL = re.compile(r"-9{2,}(\.9+|\.25)?|9{3,}(\.9+)?|-[1-9]0{2,}|-8{3,}|-7{3,}|-1|-9|-32768")
_UNMISTAKABLE = -99
"""From here down, a code is no measurement in a column that is otherwise never negative."""
_MOST_TRIED = 12


@dataclass(frozen=True, eq=False)
class Features:
    X: Matrix
    unseen: dict[str, np.ndarray] = field(default_factory=dict)
    """For each feature that has any, (n,) the category that the schema lacks, or ""."""
    censored: dict[str, int] = field(default_factory=dict)
    """As `Schema.censored`."""


def read_features(
    samples: Selection,
    positions: np.ndarray,
    schema: Schema,
    account: Account,
    allow_single: bool = False,
) -> Features:
    """Read the schema's features from the columns `positions`. Those at -1 are left blank."""
    width = len(samples.table.columns)
    from_grid = np.flatnonzero((positions >= 0) & (positions < width))
    values, unseen = _encoded(samples, positions, from_grid, schema, account)
    censored = _read_limits(values, samples, positions, from_grid, schema, account)
    if len(from_grid) == len(positions):
        X = values
    elif isinstance(samples.matrix, np.ndarray):
        X = _dense(samples, positions - width, from_grid, values, allow_single)
    else:
        X = _sparse(samples, positions - width, from_grid, values)
    check_finite(X, schema.features, samples.place)
    if isinstance(X, np.ndarray):
        if (
            X.dtype != np.float64
            and max(np.fmax.reduce(X, None), -np.fmin.reduce(X, None)) > _LARGEST_SINGLE
        ):
            X = X.astype(np.float64)
        X = without_sentinels(X, schema)
        _account_for_gaps(X, samples, positions, schema, account)
    return Features(X, unseen, censored)


def _encoded(
    samples: Selection,
    positions: np.ndarray,
    features: np.ndarray,
    schema: Schema,
    account: Account,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return (n, len(features)) numbers and category codes from the table's cells."""
    values = np.ascontiguousarray(samples.body.numbers.take(positions[features], axis=1))
    unseen = {}
    for index, feature in enumerate(features if schema.levels else ()):
        if (name := schema.features[feature]) in schema.levels:
            labels = samples.cells(positions[feature]).labels()
            codes = level_codes(labels, schema.levels[name])
            values[:, index] = np.where(codes < 0, np.nan, codes)
            if new := [label for label in set(labels[codes < 0]) if not is_gap(label)]:
                unseen[name] = np.where(np.isin(labels, new), labels, "")
    shown = [
        f"{quoted(new)} in {quoted(name)}" for name in unseen for new in levels_of(unseen[name])
    ]
    if shown:
        account.warnings.append(
            f"Categories that the training rows lack count as missing: {listed(shown, str)}."
        )
    return values, unseen


def _read_limits(
    values: np.ndarray,
    samples: Selection,
    positions: np.ndarray,
    features: np.ndarray,
    schema: Schema,
    account: Account,
) -> dict[str, int]:
    """Put numbers into `values` for cells such as `<4.3`. Return the side of those like `<LOD`."""
    body = samples.body
    if not (features.size and (words := np.flatnonzero(body.word_kinds == CENSORED)).size):
        return {}
    sides, limits = np.zeros(len(body.words), int), np.full(len(body.words), np.nan)
    sides[words], limits[words] = np.transpose([censored_value(body.words[word]) for word in words])
    names = [schema.features[feature] for feature in features]
    codes = body.codes[:, positions[features]] * [name not in schema.levels for name in names]
    if (has_limit := np.isfinite(limits)[codes]).any():
        values[has_limit] = limits[codes[has_limit]]
        example = codes[has_limit][0]
        account.notes.append(
            f"A value below a stated limit counts as half of it, and one above as the limit: "
            f"{counted(has_limit.sum(), 'cell')}, such as {quoted(body.words[example])} as "
            f"{limits[example]:g}."
        )
    beyond = np.where(has_limit, 0, sides[codes])
    news = beyond * [name not in schema.censored for name in names]
    if schema.ends is not None and news.any():
        np.copyto(values, np.where(news < 0, *schema.ends[:, features]), where=news != 0)
        account.notes.append("A cell such as <LOD counts as just outside the training rows' range.")
    leaning = np.sign(beyond.sum(axis=0))
    return {names[at]: int(leaning[at]) for at in np.flatnonzero(leaning)}


def _dense(
    samples: Selection, columns: np.ndarray, from_grid: np.ndarray, values: np.ndarray, single: bool
) -> np.ndarray:
    """Take `columns` of the matrix where they are not negative, and `values` at `from_grid`."""
    matrix = samples.matrix
    dtype = matrix.dtype if single and not from_grid.size else np.float64
    if np.array_equal(columns, np.arange(matrix.shape[1])):
        X = np.ascontiguousarray(matrix, dtype)
    else:
        X = np.full((len(samples.rows), len(columns)), np.nan, dtype)
        X[:, columns >= 0] = matrix[:, columns[columns >= 0]]
    if sentinels := missing_numbers(samples.missing):
        X = np.where(np.isin(X, np.array(sentinels, matrix.dtype)), np.nan, X)
    if from_grid.size:
        X[:, from_grid] = values
    return X


def _sparse(
    samples: Selection, columns: np.ndarray, from_grid: np.ndarray, values: np.ndarray
) -> Matrix:
    from scipy.sparse import csr_array, hstack

    X, sentinels = samples.matrix, missing_numbers(samples.missing)
    require(
        not (np.isnan(values).any() or 0 in sentinels or np.isin(X.data, sentinels).any()),
        Message(
            "{} is sparse, so none of its features can have missing values. Omit {}, and columns "
            "with blanks.",
            samples.table.name,
            mention("missing"),
        ),
    )
    if np.array_equal(columns, np.arange(X.shape[1])):
        return X
    from_matrix = np.flatnonzero(columns >= 0)
    X = X[:, columns[from_matrix]]
    if from_grid.size:
        X = hstack([X, csr_array(values)], format="csr")
    places = np.concatenate([from_matrix, from_grid]).astype(X.indices.dtype)
    X = csr_array((X.data, places[X.indices], X.indptr), shape=(X.shape[0], len(columns)))
    X.sort_indices()
    return X


def _account_for_gaps(
    X: np.ndarray, samples: Selection, positions: np.ndarray, schema: Schema, account: Account
) -> None:
    features = np.flatnonzero(np.isnan(X.min(axis=0)) & (positions >= 0))
    if not features.size:
        return
    gaps = np.isnan(X)[:, features]
    if len(features) == np.sum(positions >= 0) and (empty := np.flatnonzero(gaps.all(axis=1))).size:
        account.warnings.append(f"No feature has a value at {listed(empty, samples.place)}.")
    names = [schema.features[feature] for feature in features]
    account.notes.append(
        f"Missing: {counted(gaps.sum(), 'cell')}, in {listed(names, most=5)}. A missing number is "
        "filled in from the training rows."
    )
    in_cells = positions[features] < len(samples.table.columns)
    rows, columns = np.nonzero(gaps & in_cells & [name not in schema.levels for name in names])
    cells = samples.body[rows, positions[features[columns]]]

    def show(cell: int) -> str:
        word, name = cells.words[cells.codes[cell]], names[columns[cell]]
        return f"{quoted(word)} in {quoted(name)} ({samples.place(rows[cell])})"

    if (odd := np.flatnonzero(np.isin(cells.kinds(), (CENSORED, WORD)))).size:
        account.warnings.append(
            Message(
                "Text in numeric columns counts as missing, in {}: {}. Put numbers there if you "
                "have them. If they are categories, read the training table with {}.",
                counted(len(odd), "cell"),
                listed(odd, show),
                mention("categorical"),
            )
        )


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
    if distinct < (2 if code <= -9 else 3) or rest.min() < code < rest.max():
        return False
    gap, repeats = np.abs(rest - code).min(), np.sum(column == code) > 1
    if code <= _UNMISTAKABLE and rest.min() >= 0 and (repeats or code <= -999):
        return True
    return bool(gap > np.ptp(rest) * (1 if repeats else 5))


def _is_far(code: float, rest: np.ndarray) -> np.ndarray:
    """Mark the columns in which the code could hardly be a measurement."""
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    return (np.fmax(low - code, code - high) > (high - low) / 2) | ((code < 0) & (low >= 0))
