"""Finds long tables, which have a row for each sample and feature, and makes them wide."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rpcore.data.dataset import Schema
from rpcore.data.limits import check_cells
from rpcore.errors import InputError, require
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
from rpcore.reading.formats.cells import (
    BLANK,
    GAP,
    NUMBER,
    TARGET_NAME,
    WORD,
    Cells,
    cells_of_text,
    stacked_cells,
)
from rpcore.reading.formats.table import ANNOTATION, NAMES, QUANTITY, Table, match_names
from rpcore.reading.meaning.columns import SUBJECT_WORDS
from rpcore.reading.meaning.names import heading_words, match_respelled
from rpcore.reading.options import ReadOptions

# Headings are matched as lower-case words, and the likeliest kind comes first.
_ID = r"( ?(id|name|code|no|nr|number))?"
_KEY = r"( ?(ids?|names?|symbols?|groups?|accessions?|codes?|no|nr|number))?"
_SAMPLE_HEADINGS = (
    rf"(\w+ )?(sample|specimen|aliquot|cell|barcode|spectrum){_ID}",
    r"run( ?(id|name))?|(r |raw |spectrum )?file ?(name)?|replicate name|injection",
    rf"u?subjid|({SUBJECT_WORDS}|cell line|document|doc|plot|site){_ID}",
    r"(.* )?id",
)
_FEATURE_HEADINGS = (
    rf"(pg |target |hugo |ensembl )?(assay|analyte|protein|gene|metabolite|lipid|feature|variable"
    rf"|(bio)?marker|probe ?set|transcript|otu|asv|taxon|snp|param(eter|cd)?|measure(ment)?){_KEY}"
    r"|wave ?(length|number).*|raman shift.*|m ?z|ppm|target name|nm|cm 1|band|frequency",
    rf"(pg |eg |pep )?(olink|seq|uniprot|peptide|precursor|(stripped|modified) ?sequence|compound"
    r"|element|isotope|ion|cytokine|antibody|antigen|chemical|substance|sensor|descriptor"
    rf"|molecule|probe|species|genus|term|word|item|test|trait|attribute|channel|key){_KEY}|name",
)
_VALUE_HEADINGS = (
    r"values?|(mess)?wert|valeur|valor|npx|pg (quantity|max ?lfq)",
    r"(\w+ ){0,2}(value|val|aval|quantity|intensity|abundance|expression|expr|counts?|reads|area"
    r"|concentration|conc|absorbance|reflectance|signal|rfu|tpm|fpkm|cpm|c[tq]|result|level"
    r"|amount|lfq|ibaq|abs|od|mfi|reading)",
)
_NO_VALUE = re.compile(r"(.* )?([pqe] ?val(ue)?|[lu]?lo[dq])( .*)?")
_OCCASION = re.compile(
    r"(\w+ )?(a?visit|time ?(point)?|day|week|month|year|date|session|tissue|rep(licate)?)"
    r"( ?(id|name|no|nr|num|number))?"
)
_BLOCK = "plate|batch|block|treatment|condition"
_COUNT = re.compile(r"(\w+ )?(counts?|reads|umis?)|n")
_WIDEST, _FEW_COLUMNS, _FEW_MEASURED = 150, 8, 3
_FEWEST_SAMPLES, _FEWEST_FEATURES, _FEWEST_UNHEADED = 3, 3, 8
_MOST_OFFERED, _ROWS_SEEN = 6, 200


class _Layout(NamedTuple):
    """The positions of a long table's columns."""

    sample: int
    feature: int
    value: int


class _Columns:
    """Gives a table's columns as codes from 0, with −1 for a blank, and works each out once."""

    def __init__(self, table: Table, missing: Sequence[str] = ()) -> None:
        self.table, self.body = table, table.body.without(missing)
        self.words = [heading_words(name) for name in table.columns]
        self._codes: dict[tuple[int, bool], np.ndarray] = {}

    def keys(self, column: int) -> np.ndarray:
        """Return codes in which NA is a name like any other, since it may be sodium."""
        return self._coded(column, True)

    def values(self, column: int) -> np.ndarray:
        return self._coded(column, False)

    def rank(self, column: int, headings: Sequence[str]) -> int:
        """Return the first of the patterns that the heading fits, or else their number."""
        fits = (at for at, kind in enumerate(headings) if re.fullmatch(kind, self.words[column]))
        return next(fits, len(headings))

    def is_headed(self, column: int, headings: Sequence[str]) -> bool:
        return self.rank(column, headings) < len(headings)

    def names(self, layout: _Layout) -> tuple[str, ...]:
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


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _renumbered(first * (second.max() + 1) + second, (first >= 0) & (second >= 0))


def _first_rows(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each group's first row that has a value, or else its first row."""
    first = np.zeros(groups.max() + 1, dtype=np.int64)
    for is_candidate in groups >= 0, (groups >= 0) & (values >= 0):
        found, at = np.unique(groups[is_candidate], return_index=True)
        first[found] = np.flatnonzero(is_candidate)[at]
    return first


def _varies(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Mark the groups that hold two different values."""
    known = (groups >= 0) & (values >= 0)
    low, high = np.full(groups.max() + 1, len(values)), np.full(groups.max() + 1, -1)
    np.minimum.at(low, groups[known], values[known])
    np.maximum.at(high, groups[known], values[known])
    return low < high


def looks_long(table: Table) -> bool:
    """Tell whether the table could be a long one, so that it must not be turned."""
    return _may_be_long(table) and any(_layouts(_Columns(table)))


def could_be_long(first: Table, features: Sequence[str], options: ReadOptions) -> bool:
    """Tell from a file's first block whether a sample may have rows in later ones."""
    if options.long or options.plain or not _may_be_long(first):
        return bool(options.long)
    if features:
        return not _has_columns(first, features)
    # A block of a file that is sorted by feature may hold only one of them.
    columns = _Columns(first)
    kinds = _SAMPLE_HEADINGS, _FEATURE_HEADINGS, _VALUE_HEADINGS
    width = len(first.columns)
    is_headed = all(any(columns.is_headed(at, kind) for at in range(width)) for kind in kinds)
    return (is_headed and width <= _FEW_COLUMNS) or looks_long(first)


def _has_columns(table: Table, features: Sequence[str]) -> bool:
    return bool(np.mean(match_respelled(features, table.columns) >= 0) > 0.5)


def widened(table: Table, options: ReadOptions) -> tuple[Table, tuple[str, ...]]:
    """Return a long table with a row for each sample, and the three columns that made it.

    Any other table is returned as it is, with no columns.
    """
    if options.long:
        columns = _Columns(table, options.missing)
        layout = _named(table, options.long)
    elif options.plain or options.samples_in_columns is not None or not _may_be_long(table):
        return table, ()
    else:
        columns = _Columns(table, options.missing)
        if not (found := _guess(columns, options)):
            return table, ()
        layout = found
    wide = _pivot(columns, layout, options)
    for name in _about_samples(columns, layout, options):
        if match_names([name], wide.columns)[0] < 0 <= match_names([name], table.columns)[0]:
            raise _not_about_samples(columns, layout, name)
    return wide, columns.names(layout)


def widened_like(table: Table, schema: Schema, options: ReadOptions) -> Table:
    """Return further rows in the wide form. The model's features tell whether they are long."""
    if options.long:
        layout: _Layout | None = _named(table, options.long)
    elif options.plain or not _may_be_long(table):
        return table
    else:
        layout = _layout_like(table, schema, options)
    if not layout:
        return table
    return _pivot(_Columns(table, schema.missing + options.missing), layout, options, schema)


def _layout_like(table: Table, schema: Schema, options: ReadOptions) -> _Layout | None:
    if _has_columns(table, schema.features):
        return None
    if schema.long and (match_names(schema.long, table.columns) >= 0).all():
        return _named(table, schema.long)
    columns = _Columns(table, schema.missing + options.missing)
    layouts = list(_layouts_with(columns, schema.features))
    if layouts and schema.long:  # another column of values would give wrong answers in silence
        is_same = match_names(schema.long[2:], table.columns)[0]
        same = [layout for layout in layouts if layout.value == is_same]
        require(
            same,
            Message(
                "{} is a long table without the column {}, whose values the model learned from. "
                "If another holds them, set {}.",
                table.name,
                quoted(schema.long[2]),
                _offers(columns, layouts),
            ),
        )
        layouts = same
    return _best(columns, layouts) if layouts else None


def _layouts_with(columns: _Columns, features: Sequence[str]) -> Iterator[_Layout]:
    """Yield the layouts whose features are mostly these, even if there is only one sample."""
    positions = range(len(columns.words))
    values = [at for at in positions if _is_value(columns, at) and columns.values(at).max() > 0]
    if len(values) > _FEW_MEASURED:
        values = [at for at in values if columns.is_headed(at, _VALUE_HEADINGS)]
    samples = [at for at in positions if columns.is_headed(at, _SAMPLE_HEADINGS)]
    for feature in positions:
        keys = columns.keys(feature)
        if not len(features) / 2 < keys.max() + 1 <= 1000 * len(features):
            continue
        if np.mean(match_respelled(features, _levels(columns, feature)) >= 0) > 0.5:
            for sample, value in product(samples, values):
                names = columns.keys(sample)
                is_sample = _paired(names, keys).max() + 1 >= 2 * (names.max() + 1)
                if is_sample and len({sample, feature, value}) == 3:
                    yield _Layout(sample, feature, value)


def _is_value(columns: _Columns, column: int) -> bool:
    kinds = columns.body[:: 1 + len(columns.body) // _ROWS_SEEN, column].kinds()
    is_numeric = np.sum(kinds == NUMBER) >= max(1, np.sum(kinds == WORD))
    return bool(is_numeric) and not _NO_VALUE.fullmatch(columns.words[column])


def _may_be_long(table: Table) -> bool:
    is_plain = not (table.matrix or table.measurements_only or table.format.samples_in_columns)
    return is_plain and table.format.header and 3 <= len(table.columns) <= _WIDEST


def _named(table: Table, names: Sequence[str]) -> _Layout:
    layout = _Layout(*(table.find(name, mention("long")) for name in names))
    require(len(set(layout)) == 3, Message("Give {} three different columns.", mention("long")))
    return layout


def _about_samples(columns: _Columns, layout: _Layout, options: ReadOptions) -> list[str]:
    """List the columns that must have one value for each sample, as the target must."""
    names = [name for name in (options.target, *options.more_targets, options.group) if name]
    names += options.covariates
    if options.target or options.no_target or options.long:
        return names
    named = [at for at, name in enumerate(columns.table.columns) if TARGET_NAME.fullmatch(name)]
    if columns.is_headed(layout.feature, _FEATURE_HEADINGS):  # a lipid's class is no target
        features = columns.keys(layout.feature)
        named = [at for at in named if _varies(columns.values(at), features).any()]
    return names + [columns.table.columns[at] for at in named]


def _guess(columns: _Columns, options: ReadOptions) -> _Layout | None:
    """Return the likeliest layout under which the target describes whole samples."""

    def suits(layout: _Layout) -> bool:
        about = match_names(_about_samples(columns, layout, options), columns.table.columns)
        return all(map(partial(describes_samples, layout), about[about >= 0]))

    def describes_samples(layout: _Layout, column: int) -> bool:
        values = columns.values(column)
        return bool(
            _varies(values, columns.keys(layout.sample)).mean() < 0.5
            or _varies(values, _samples(columns, layout)[0]).mean() < 0.5
        )

    layouts = list(filter(suits, _layouts(columns)))
    return _best(columns, layouts) if layouts else None


def _layouts(columns: _Columns) -> Iterator[_Layout]:
    """Yield each way in which samples and features cross, with a column that they determine.

    Repeated measures, such as a subject's visits, cross too. So the features must be headed as
    such, or else be many names beside a single column of measurements.
    """
    width = len(columns.words)
    top = columns.body[:: 1 + len(columns.body) // _ROWS_SEEN]
    kinds = top.kinds()
    is_text = (kinds == WORD).sum(axis=0) > (kinds == NUMBER).sum(axis=0)
    numeric = [at for at in range(width) if _is_value(columns, at)]
    stems = Counter(columns.words[at].rstrip(string.digits) for at in numeric)
    if max(stems.values(), default=0) > _FEW_MEASURED:  # numbered features make a wide table
        return
    if width > _FEW_COLUMNS and not any(columns.is_headed(at, _VALUE_HEADINGS) for at in numeric):
        return
    samples, features = (
        {at for at in range(width) if columns.is_headed(at, headings)}
        for headings in (_SAMPLE_HEADINGS, _FEATURE_HEADINGS)
    )
    unheaded = {
        at
        for at in np.flatnonzero(is_text).tolist()
        if width <= _FEW_COLUMNS and not columns.is_headed(at, (_OCCASION.pattern, _BLOCK))
    }
    samples -= features
    unheaded -= samples | features
    # A compound or a species may be the sample, and Probe is German for one.
    samples_tried = samples or unheaded | {
        at for at in features if not columns.is_headed(at, _FEATURE_HEADINGS[:1])
    }
    for sample, feature in product(sorted(samples_tried), sorted(features or unheaded)):
        keys = columns.keys(sample), columns.keys(feature)
        if not _cross(*keys, _FEWEST_FEATURES if features else _FEWEST_UNHEADED):
            continue
        others = [at for at in numeric if at not in (sample, feature)]
        headed = [at for at in others if columns.is_headed(at, _VALUE_HEADINGS)]
        values = [at for at in headed if _is_measured(columns, at, *keys)]
        is_clear = bool(samples and features and values)
        if not is_clear:
            measured = [at for at in others if _is_measured(columns, at, *keys)]
            is_narrow = len(measured) <= (_FEW_MEASURED if features else 1)
            values = (values or measured) if is_narrow else []
        for value in values:
            layout = _Layout(sample, feature, value)
            if is_clear or _conflicts(columns, layout).mean() < 0.5:
                yield layout


def _cross(samples: np.ndarray, features: np.ndarray, fewest_features: int) -> bool:
    """Tell whether a sample has several features, and a feature several samples."""
    height, width, pairs = (
        codes.max() + 1 for codes in (samples, features, _paired(samples, features))
    )
    is_large = height >= _FEWEST_SAMPLES and width >= fewest_features
    return bool(is_large and pairs >= 2.5 * height and pairs >= 2 * width)


def _is_measured(columns: _Columns, column: int, samples: np.ndarray, features: np.ndarray) -> bool:
    """Tell whether numbers depend on the sample and on the feature, and do not count the rows."""
    values = columns.values(column)
    if any(_varies(values, keys).mean() < 0.2 for keys in (samples, features)):
        return False
    numbers = columns.body.numbers[:, column]
    return not np.array_equal(numbers[1:], numbers[:-1] + 1)


def _best(columns: _Columns, layouts: list[_Layout]) -> _Layout:
    """Choose by the headings among the layouts that fit, and ask if they leave a doubt."""

    def rank(layout: _Layout) -> tuple[int, ...]:
        return (
            int(_conflicts(columns, layout).sum()),
            columns.rank(layout.feature, _FEATURE_HEADINGS),
            columns.rank(layout.sample, _SAMPLE_HEADINGS),
        )

    plainest = min(columns.rank(layout.value, _VALUE_HEADINGS) for layout in layouts)
    layouts = [one for one in layouts if columns.rank(one.value, _VALUE_HEADINGS) == plainest]
    ranks = {layout: rank(layout) for layout in layouts}
    best = min(layouts, key=ranks.__getitem__)

    def is_rival(other: _Layout) -> bool:
        if ranks[other] != ranks[best]:
            return False
        # Columns such as a gene's id and its symbol are one choice.
        is_unheaded = not columns.is_headed(best.feature, _FEATURE_HEADINGS)
        is_same = np.array_equal(columns.keys(other.feature), columns.keys(best.feature))
        is_swapped = other.sample == best.feature
        return other.value != best.value or is_swapped or (is_unheaded and not is_same)

    rivals = list(filter(is_rival, layouts))
    require(
        not rivals,
        Message(
            "{} is a long table, but it is unclear which columns hold its samples, features and "
            "values. Set {}. If each row is a sample, set {}.",
            columns.table.name,
            _offers(columns, [best, *rivals]),
            mention("plain", True),
        ),
    )
    return best


def _offers(columns: _Columns, layouts: Sequence[_Layout]) -> str:
    """Propose layouts in a refusal. A note could not hold them: stored mentions have one value."""
    offers = (Mention("long", columns.names(layout)) for layout in layouts[:_MOST_OFFERED])
    return concatenated((Message.from_parts([offer]) for offer in offers), " or ")


def _samples(columns: _Columns, layout: _Layout) -> tuple[np.ndarray, list[int]]:
    """Return each row's sample, and the columns that name it: a subject's visits are samples."""
    subjects, features = columns.keys(layout.sample), columns.keys(layout.feature)
    values = columns.values(layout.value)
    if _varies(values, _paired(subjects, features)).any():
        for column, words in enumerate(columns.words):
            if column not in layout and _OCCASION.fullmatch(words):
                samples = _paired(subjects, columns.keys(column) + 1)
                pairs = _paired(samples, features)
                if pairs.max() >= 2 * samples.max() and not _varies(values, pairs).any():
                    return samples, [layout.sample, column]
    return subjects, [layout.sample]


def _conflicts(columns: _Columns, layout: _Layout) -> np.ndarray:
    """Mark the pairs of a sample and a feature that have two different values."""
    pairs = _paired(_samples(columns, layout)[0], columns.keys(layout.feature))
    return _varies(columns.values(layout.value), pairs)


def _levels(columns: _Columns, column: int) -> list[str]:
    keys = columns.keys(column)
    return list(columns.table.body[_first_rows(keys, keys), column].text())


def _pivot(
    columns: _Columns, layout: _Layout, options: ReadOptions, like: Schema | None = None
) -> Table:
    """Lay out the samples' names, the columns that describe them, and then the features."""
    table, account = columns.table, Account()
    account.include(table.account)
    (samples, naming), features = _samples(columns, layout), columns.keys(layout.feature)
    pairs = _paired(samples, features)
    require(
        pairs.max() >= 0,
        Message(
            "No row of {} names a sample and a feature. Check {}.", table.name, mention("long")
        ),
    )
    names = _levels(columns, layout.feature)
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
        if column not in layout and not _varies(columns.values(column), samples).any()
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
    columns: _Columns,
    layout: _Layout,
    keys: tuple[np.ndarray, np.ndarray],
    width: int,
    may_average: bool,
    account: Account,
) -> Cells:
    """Return the (samples, width) cells of the pairs."""
    (samples, features), cells = keys, columns.body[:, layout.value]
    pairs, codes = _paired(samples, features), columns.values(layout.value)
    rows = _first_rows(pairs, codes)
    chosen = cells[rows]
    if (conflicts := _varies(codes, pairs)).any():
        doubt = _on_conflicts(columns, layout, pairs, conflicts)
        require(
            may_average,
            Message(
                "{} Keep one row for each, or name other columns. To take their mean, set {}. If "
                "each row is a sample, set {}.",
                doubt,
                _offers(columns, [layout]),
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
    columns: _Columns, layout: _Layout, pairs: np.ndarray, conflicts: np.ndarray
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


def _not_about_samples(columns: _Columns, layout: _Layout, name: str) -> InputError:
    table, samples = columns.table, _samples(columns, layout)[0]
    varies = _varies(columns.values(match_names([name], table.columns)[0]), samples)
    row = int(np.argmax(samples == varies.argmax()))
    return InputError(
        Message(
            "{} must have one value for each sample of the long table {}, but has several for {}. "
            "Mend that, or choose a column that describes the samples.",
            quoted(name),
            table.name,
            private(quoted(table.body[row : row + 1, layout.sample].text()[0]), table.place(row)),
        )
    )
