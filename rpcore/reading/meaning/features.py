"""The chosen columns of some samples as `Dataset.X`, copied no more than they must be."""

from dataclasses import dataclass, field

import numpy as np

from rpcore.data.dataset import Matrix, Schema
from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import CENSORED, WORD, censored_value, is_gap, number
from rpcore.reading.meaning.columns import check_finite, level_codes, levels_of
from rpcore.reading.meaning.selection import Selection
from rpcore.reading.meaning.sentinels import without_sentinels

_LARGEST_SINGLE = 1e15
"""Sums of squares of larger numbers overflow in float32."""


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
    """The schema's features, from the columns `positions`. Those at -1 are left blank."""
    own = len(samples.table.columns)
    from_grid = np.flatnonzero((positions >= 0) & (positions < own))
    values, unseen = _encoded(samples, positions, from_grid, schema, account)
    censored = _read_limits(values, samples, positions, from_grid, schema, account)
    if len(from_grid) == len(positions):
        X = values
    elif isinstance(samples.matrix, np.ndarray):
        X = _dense(samples, positions - own, from_grid, values, allow_single)
    else:
        X = _sparse(samples, positions - own, from_grid, values)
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
    """(n, len(features)) numbers and category codes from the table's cells."""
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
    if not (words := np.flatnonzero(body.word_kinds == CENSORED)).size:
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
    leaning = np.sign(np.where(has_limit, 0, sides[codes]).sum(axis=0))
    return {names[at]: int(leaning[at]) for at in np.flatnonzero(leaning)}


def _dense(
    samples: Selection, columns: np.ndarray, from_grid: np.ndarray, values: np.ndarray, single: bool
) -> np.ndarray:
    """`columns` of the matrix where they are not negative, and `values` at `from_grid`."""
    matrix = samples.matrix
    dtype = matrix.dtype if single and not from_grid.size else np.float64
    if np.array_equal(columns, np.arange(matrix.shape[1])):
        X = np.ascontiguousarray(matrix, dtype)
    else:
        X = np.full((len(samples.rows), len(columns)), np.nan, dtype)
        X[:, columns >= 0] = matrix[:, columns[columns >= 0]]
    if sentinels := _sentinels(samples):
        X = np.where(np.isin(X, np.array(sentinels, matrix.dtype)), np.nan, X)
    if from_grid.size:
        X[:, from_grid] = values
    return X


def _sparse(
    samples: Selection, columns: np.ndarray, from_grid: np.ndarray, values: np.ndarray
) -> Matrix:
    from scipy.sparse import csr_array, hstack

    X, sentinels = samples.matrix, _sentinels(samples)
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


def _sentinels(samples: Selection) -> list[float]:
    values = [number(text.strip(), "," if "," in text else ".") for text in samples.missing]
    return [v for v in values if not np.isnan(v)] + [-v for v in values if np.isinf(v)]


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
