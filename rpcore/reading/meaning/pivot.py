"""Makes a long table wide, given its columns of samples, features and values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rpcore.data.dataset import Schema
from rpcore.data.limits import check_cells
from rpcore.errors import require
from rpcore.messages import (
    Mention,
    Message,
    concatenated,
    counted,
    listed,
    mention,
    private,
    quoted,
)
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import BLANK, GAP, WORD, Cells, cells_of_text, stacked_cells
from rpcore.reading.formats.table import ANNOTATION, NAMES, QUANTITY, Table
from rpcore.reading.meaning.names import heading_words, match_respelled
from rpcore.reading.options import ReadOptions

OCCASION = re.compile(
    r"(\w+ )?(a?visit|time ?(point)?|day|week|month|year|date|session|tissue|rep(licate)?)"
    r"( ?(id|name|no|nr|num|number))?"
)
_COUNT = re.compile(r"(\w+ )?(counts?|reads|umis?)|n")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MOST_OFFERED = 6


class Layout(NamedTuple):
    """The positions of a long table's columns."""

    sample: int
    feature: int
    value: int


class Columns:
    """Gives a table's columns as codes from 0, with −1 for a blank, and works each out once."""

    def __init__(self, table: Table, missing: Sequence[str] = ()) -> None:
        self.table, self.body = table, table.body.without(missing)
        self.words = [heading_words(name) for name in table.columns]
        self._parted = [heading_words(_CAMEL.sub(" ", name)) for name in table.columns]
        self._codes: dict[tuple[int, bool], np.ndarray] = {}

    def keys(self, column: int) -> np.ndarray:
        """Return codes in which NA is a name like any other, since it may be sodium."""
        return self._coded(column, True)

    def values(self, column: int) -> np.ndarray:
        return self._coded(column, False)

    def rank(self, column: int, headings: Sequence[str]) -> int:
        """Return the first of the patterns that the heading fits, or else their number."""
        forms = self.words[column], self._parted[column]
        fits = (at for at, kind in enumerate(headings) for f in forms if re.fullmatch(kind, f))
        return next(fits, len(headings))

    def is_headed(self, column: int, headings: Sequence[str]) -> bool:
        return self.rank(column, headings) < len(headings)

    def names(self, layout: Layout) -> tuple[str, ...]:
        return tuple(self.table.columns[column] for column in layout)

    def _coded(self, column: int, is_key: bool) -> np.ndarray:
        if (column, is_key) not in self._codes:
            cells = (self.table.body if is_key else self.body)[:, column]
            is_text = np.isnan(cells.numbers) | (is_key & (cells.codes > 0))
            ids = np.where(is_text, -1 - cells.codes, pd.factorize(cells.numbers)[0])
            self._codes[column, is_key] = _renumbered(
                ids, cells.kinds() > (BLANK if is_key else GAP)
            )
        return self._codes[column, is_key]


def _renumbered(ids: np.ndarray, is_filled: np.ndarray) -> np.ndarray:
    codes = np.full(len(ids), -1)
    codes[is_filled] = pd.factorize(ids[is_filled])[0]
    return codes


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _renumbered(first * (second.max() + 1) + second, (first >= 0) & (second >= 0))


def _first_rows(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each group's first row that has a value, or else its first row."""
    first = np.zeros(groups.max() + 1, dtype=np.int64)
    for is_candidate in groups >= 0, (groups >= 0) & (values >= 0):
        found, at = np.unique(groups[is_candidate], return_index=True)
        first[found] = np.flatnonzero(is_candidate)[at]
    return first


def varies_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Mark the groups that hold two different values."""
    known = (groups >= 0) & (values >= 0)
    low, high = np.full(groups.max() + 1, len(values)), np.full(groups.max() + 1, -1)
    np.minimum.at(low, groups[known], values[known])
    np.maximum.at(high, groups[known], values[known])
    return low < high


def offers(columns: Columns, layouts: Sequence[Layout]) -> str:
    """Propose layouts in a refusal. A note could not hold them: stored mentions have one value."""
    offers = (Mention("long", columns.names(layout)) for layout in layouts[:_MOST_OFFERED])
    return concatenated((Message.from_parts([offer]) for offer in offers), " or ")


def samples_of(columns: Columns, layout: Layout) -> tuple[np.ndarray, list[int]]:
    """Return each row's sample, and the columns that name it.

    A subject's visits are samples, and so are the channels of a multiplexed run.
    """
    subjects, features = columns.keys(layout.sample), columns.keys(layout.feature)
    values = columns.values(layout.value)
    if varies_within(values, paired(subjects, features)).any():
        for column, words in enumerate(columns.words):
            if column not in layout and (OCCASION.fullmatch(words) or words == "channel"):
                samples = paired(subjects, columns.keys(column) + 1)
                pairs = paired(samples, features)
                if pairs.max() >= 2 * samples.max() and not varies_within(values, pairs).any():
                    return samples, [layout.sample, column]
    return subjects, [layout.sample]


def names_in(columns: Columns, column: int) -> list[str]:
    keys = columns.keys(column)
    return list(columns.table.body[_first_rows(keys, keys), column].text())


def pivot(
    columns: Columns, layout: Layout, options: ReadOptions, like: Schema | None = None
) -> Table:
    """Lay out the samples' names, the columns that describe them, and then the features."""
    table, account = columns.table, Account()
    account.include(table.account)
    (samples, naming), features = samples_of(columns, layout), columns.keys(layout.feature)
    pairs = paired(samples, features)
    require(
        pairs.max() >= 0,
        Message(
            "No row of {} names a sample and a feature. Check {}.", table.name, mention("long")
        ),
    )
    names = names_in(columns, layout.feature)
    first = _first_rows(samples, samples)
    account.notes.append(
        Message(
            "Read as a long table: {} in {}, {} in {}, and their values in {}. Name other columns "
            "with {}.{}",
            counted(len(first), "sample"),
            " and ".join(quoted(table.columns[column]) for column in naming),
            counted(len(names), "feature"),
            quoted(table.columns[layout.feature]),
            quoted(table.columns[layout.value]),
            mention("long"),
            ""
            if options.long
            else Message(" If each row is a sample, set {}.", mention("plain", True)),
        )
    )
    if (nameless := np.flatnonzero((pairs < 0) & (columns.values(layout.value) >= 0))).size:
        account.warnings.append(
            f"Left out {counted(len(nameless), 'value')} without a sample or a feature: "
            f"{listed(nameless, table.place, 5)}."
        )
    if like:
        names += _absent(table, names, like, account)
    check_cells(table.name, len(first), len(names))
    values = _values(columns, layout, (samples, features), len(names), bool(options.long), account)

    about = [
        column
        for column in range(len(table.columns))
        if column not in layout and not varies_within(columns.values(column), samples).any()
    ]
    about = [*(naming[:1] if len(naming) > 1 else []), *about]
    rows = [first, *(_first_rows(samples, columns.values(column)) for column in about)]
    described = table.body[np.transpose(rows), np.array([layout.sample, *about])]
    headings = [" and ".join(table.columns[column] for column in naming)]
    headings += [table.columns[column] for column in about]
    parts = [described.T, values.T]
    if len(naming) > 1:
        labels = [" ".join(row).strip() for row in table.body[first][:, naming].text()]
        parts[:1] = cells_of_text([labels]), described.T[1:]
    if others := [n for at, n in enumerate(table.columns) if at not in (*layout, *about)]:
        account.notes.append(f"Left out for varying within a sample: {listed(others)}.")

    # A feature keeps its name, and a column that shares it gives way.
    headings = [f"{name} (column)" if name in names else name for name in headings]
    grid = stacked_cells([cells_of_text([[*headings, *names]]), stacked_cells(parts).T])
    wide = Table(
        table.name,
        grid,
        table.format,
        lines=table.lines[np.r_[0, first + 1]],
        positions=np.arange(1, len(headings) + len(names) + 1),
        account=account,
        malformed=table.malformed,
        categories=table.categories.intersection(headings),
        measurements_only=True,
        oriented=True,
    )
    is_text = ((values.kinds() == WORD).any(axis=0) & np.isnan(values.numbers).all(axis=0)).tolist()
    roles = [NAMES, *[ANNOTATION] * len(about), *(ANNOTATION if t else QUANTITY for t in is_text)]
    return replace(wide, roles=dict(zip(wide.columns, roles, strict=True)))


def _absent(table: Table, names: list[str], like: Schema, account: Account) -> list[str]:
    """Return the model's features that no row lists, unless that is all of them."""
    is_absent = match_respelled(like.features, names) < 0
    absent = [] if is_absent.all() else [like.features[at] for at in np.flatnonzero(is_absent)]
    if absent:
        account.warnings.append(
            f"No row of {table.name} lists {counted(len(absent), 'feature')} of the training "
            f"table: {listed(absent)}."
        )
    return absent


def _values(
    columns: Columns,
    layout: Layout,
    keys: tuple[np.ndarray, np.ndarray],
    width: int,
    may_average: bool,
    account: Account,
) -> Cells:
    """Return the (samples, width) cells of the pairs."""
    (samples, features), cells = keys, columns.body[:, layout.value]
    pairs, codes = paired(samples, features), columns.values(layout.value)
    rows = _first_rows(pairs, codes)
    chosen = cells[rows]
    if (conflicts := varies_within(codes, pairs)).any():
        doubt = _on_conflicts(columns, layout, pairs, conflicts)
        require(
            may_average,
            Message(
                "{} Keep one row for each, or name other columns. To take their mean, set {}. If "
                "each row is a sample, set {}.",
                doubt,
                offers(columns, [layout]),
                mention("plain", True),
            ),
        )
        means = pd.Series(cells.numbers[pairs >= 0]).groupby(pairs[pairs >= 0]).mean().to_numpy()
        chosen.numbers[conflicts], chosen.codes[conflicts] = means[conflicts], 0
        account.warnings.append(doubt + " Their mean was taken.")

    shape = samples.max() + 1, width
    # A table of counts that has no zero lists only what was seen.
    is_tally = bool(_COUNT.fullmatch(columns.words[layout.value]))
    is_tally = is_tally and bool(
        np.all((cells.numbers >= 1) & (np.floor(cells.numbers) == cells.numbers))
    )
    if is_tally and len(rows) < shape[0] * width:
        account.notes.append("No count is 0, so a pair that is not listed counts as 0.")
    wide = replace(
        cells, numbers=np.full(shape, 0.0 if is_tally else np.nan), codes=np.zeros(shape, np.int32)
    )
    wide.numbers[samples[rows], features[rows]] = chosen.numbers
    wide.codes[samples[rows], features[rows]] = chosen.codes
    return wide


def _on_conflicts(
    columns: Columns, layout: Layout, pairs: np.ndarray, conflicts: np.ndarray
) -> Message:
    table, values = columns.table, columns.values(layout.value)
    rows = np.flatnonzero((pairs == conflicts.argmax()) & (values >= 0))
    rows = rows[[0, int(np.argmax(values[rows] != values[rows[0]]))]]
    sample, feature = table.body[rows[0], list(layout[:2])].text()
    return Message(
        "In {}, {} has different values for {} of a sample and a feature, such as {} of {} at {}.",
        table.name,
        quoted(table.columns[layout.value]),
        counted(conflicts.sum(), "pair"),
        quoted(feature),
        private(quoted(sample), "one sample"),
        " and ".join(map(table.place, rows.tolist())),
    )
