"""Recognises long tables, which have a row for each sample and feature, and their columns."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, product

import numpy as np

from rpcore.data.dataset import Schema
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention, private, quoted
from rpcore.reading.formats.cells import NUMBER, TARGET_NAME, WORD
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.meaning.columns import SUBJECT_WORDS
from rpcore.reading.meaning.names import match_respelled
from rpcore.reading.meaning.pivot import (
    OCCASION,
    Columns,
    Layout,
    names_in,
    offers,
    paired,
    pivot,
    samples_of,
    varies_within,
)
from rpcore.reading.options import ReadOptions

# Headings are matched as lower-case words, and the likeliest kind comes first.
_ID = r"( ?(id|name|code|no|nr|number|key|fk))?"
_KEY = r"( ?(ids?|names?|symbols?|groups?|accessions?|codes?|no|nr|number|key|fk))?"
_SAMPLE_HEADINGS = (
    rf"(\w+ )?(sample|specimen|aliquot|cell|barcode|spectrum){_ID}",
    r"(original )?run( ?(id|name))?|(r |raw |spectrum )?file ?(name)?|replicate name|injection",
    rf"u?subjid|iid|({SUBJECT_WORDS}|cell line|document|doc|plot|site){_ID}",
    r"(.* )?id",
)
_FEATURE_HEADINGS = (
    rf"(pg |target |hugo |ensembl )?(assay|analyte|protein|gene|metabolite|lipid|feature|variable"
    rf"|(bio)?marker|probe ?set|transcript|otu|asv|taxon|snp|param(eter|cd)?|measure(ment)?){_KEY}"
    r"|wave ?(length|number).*|raman shift.*|m ?z|ppm|target name|nm|cm 1|band|frequency",
    rf"(pg |eg |pep )?(olink|seq|uniprot|peptide|precursor|(stripped|modified|peptide) ?sequence"
    r"|compound|rsid|cpg|element|isotope|ion|cytokine|antibody|antigen|chemical|substance|sensor"
    rf"|descriptor|molecule|species|genus|term|word|item|test|trait|attribute|channel|key){_KEY}"
    r"|name|probe ?(id|name)",  # a bare Probe is German for a sample
)
_VALUE_HEADINGS = (
    r"values?|(mess)?wert|valeur|valor|npx|pg (quantity|max ?lfq)",
    r"(\w+ ){0,2}(value|val|aval|quantity|intensit(y|ies)|abundance|expression|expr|counts?"
    r"|reads|area|concentration|conc|absorbance|reflectance|signal|rfu|tpm|fpkm|cpm|c[tq]|result|level"
    r"|amount|lfq|ibaq|abs|od|mfi|reading)",
)
_NO_VALUE = re.compile(r"(.* )?(([pqe]|exp(ectation)?) ?val(ue)?|[lu]?lo[dq])( .*)?")
_OF_DESIGN = (OCCASION.pattern, rf"(plate|batch|block|treatment|condition){_ID}")
"""Such columns cross with the samples too, but name no features."""
_WIDEST, _FEW_COLUMNS, _FEW_MEASURED = 150, 8, 3
_FEWEST_SAMPLES, _FEWEST_FEATURES, _FEWEST_UNHEADED, _FEWEST_IN_GRID = 3, 3, 8, 20
_ROWS_SEEN = 200


def looks_long(table: Table) -> bool:
    """Tell whether the table could be a long one, so that it must not be turned."""
    return _may_be_long(table) and any(_layouts(Columns(table)))


def could_be_long(first: Table, features: Sequence[str], options: ReadOptions) -> bool:
    """Tell from a file's first block whether a sample may have rows in later ones."""
    if options.long or options.plain or not _may_be_long(first):
        return bool(options.long)
    if features:
        return not _has_columns(first, features)
    # A block of a file that is sorted by feature may hold only one of them.
    columns = Columns(first)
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
        columns = Columns(table, options.missing)
        layout = _named(table, options.long)
    elif options.plain or options.samples_in_columns is not None or not _may_be_long(table):
        return table, ()
    else:
        columns = Columns(table, options.missing)
        if not (found := _guess(columns, options)):
            return table, ()
        layout = found
    wide = pivot(columns, layout, options)
    for name in _about_samples(columns, layout, options):
        if match_names([name], wide.columns)[0] < 0 <= match_names([name], table.columns)[0]:
            raise _not_about_samples(columns, layout, name)
    return wide, columns.names(layout)


def widened_like(table: Table, schema: Schema, options: ReadOptions) -> Table:
    """Return further rows in the wide form. The model's features tell whether they are long."""
    if options.long:
        layout: Layout | None = _named(table, options.long)
    elif options.plain or not _may_be_long(table):
        return table
    else:
        layout = _layout_like(table, schema, options)
    if not layout:
        return table
    return pivot(Columns(table, schema.missing + options.missing), layout, options, schema)


def _layout_like(table: Table, schema: Schema, options: ReadOptions) -> Layout | None:
    if _has_columns(table, schema.features):
        return None
    if schema.long and (match_names(schema.long, table.columns) >= 0).all():
        return _named(table, schema.long)
    columns = Columns(table, schema.missing + options.missing)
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
                offers(columns, layouts),
            ),
        )
        layouts = same
    return _best(columns, layouts) if layouts else None


def _layouts_with(columns: Columns, features: Sequence[str]) -> Iterator[Layout]:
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
        if np.mean(match_respelled(features, names_in(columns, feature)) >= 0) > 0.5:
            for sample, value in product(samples, values):
                names = columns.keys(sample)
                is_sample = paired(names, keys).max() + 1 >= 2 * (names.max() + 1)
                if is_sample and len({sample, feature, value}) == 3:
                    yield Layout(sample, feature, value)


def _is_value(columns: Columns, column: int) -> bool:
    kinds = columns.body[:: 1 + len(columns.body) // _ROWS_SEEN, column].kinds()
    is_numeric = np.sum(kinds == NUMBER) >= max(1, np.sum(kinds == WORD))
    return bool(is_numeric) and not _NO_VALUE.fullmatch(columns.words[column])


def _may_be_long(table: Table) -> bool:
    is_plain = not (table.matrix or table.measurements_only or table.format.samples_in_columns)
    return is_plain and 3 <= len(table.columns) <= (_WIDEST if table.format.header else 3)


def _named(table: Table, names: Sequence[str]) -> Layout:
    layout = Layout(*(table.find(name, mention("long")) for name in names))
    require(len(set(layout)) == 3, Message("Give {} three different columns.", mention("long")))
    return layout


def _about_samples(columns: Columns, layout: Layout, options: ReadOptions) -> list[str]:
    """List the columns that must have one value for each sample, as the target must."""
    names = [name for name in (options.target, *options.more_targets, options.group) if name]
    names += options.covariates
    if options.target or options.no_target or options.long:
        return names
    named = [at for at, name in enumerate(columns.table.columns) if TARGET_NAME.fullmatch(name)]
    if columns.is_headed(layout.feature, _FEATURE_HEADINGS):  # a lipid's class is no target
        features = columns.keys(layout.feature)
        named = [at for at in named if varies_within(columns.values(at), features).any()]
    return names + [columns.table.columns[at] for at in named]


def _guess(columns: Columns, options: ReadOptions) -> Layout | None:
    """Return the likeliest layout under which the target describes whole samples."""

    def suits(layout: Layout) -> bool:
        about = match_names(_about_samples(columns, layout, options), columns.table.columns)
        return all(map(partial(describes_samples, layout), about[about >= 0]))

    def describes_samples(layout: Layout, column: int) -> bool:
        values = columns.values(column)
        return bool(
            varies_within(values, columns.keys(layout.sample)).mean() < 0.5
            or varies_within(values, samples_of(columns, layout)[0]).mean() < 0.5
        )

    found = list(_layouts(columns))
    if layouts := list(filter(suits, found)):
        return _best(columns, layouts)
    kinds = _SAMPLE_HEADINGS[:-1], _FEATURE_HEADINGS[:1], _VALUE_HEADINGS
    headed = [layout for layout in found if all(map(columns.is_headed, layout, kinds))]
    if headed and not options.target:
        raise _unclear(columns, headed)
    return None


def _layouts(columns: Columns) -> Iterator[Layout]:
    """Yield each way in which samples and features cross, with a column that they determine."""
    positions = range(len(columns.words))
    numeric = [at for at in positions if _is_value(columns, at)]
    stems = Counter(columns.words[at].rstrip(string.digits) for at in numeric)
    if max(stems.values(), default=0) > _FEW_MEASURED:  # numbered features make a wide table
        return
    samples, features, valued, of_design = (
        {at for at in positions if columns.is_headed(at, headings)}
        for headings in (_SAMPLE_HEADINGS, _FEATURE_HEADINGS, _VALUE_HEADINGS, _OF_DESIGN)
    )
    samples -= features | of_design
    if len(positions) > _FEW_COLUMNS and valued.isdisjoint(numeric) and not (samples and features):
        return
    top = columns.body[:: 1 + len(columns.body) // _ROWS_SEEN]
    text = set(np.flatnonzero(top.is_text()).tolist())
    unheaded = text - samples - features - of_design if len(positions) <= _FEW_COLUMNS else set()
    # A compound or a species may be the sample.
    weak = {at for at in features if not columns.is_headed(at, _FEATURE_HEADINGS[:1])}
    # Repeated measures, such as a subject's visits, cross too. So the features must be headed as
    # such, or be many names beside one column of measurements, or fill a large grid.
    fewest, most = (_FEWEST_FEATURES, _FEW_MEASURED) if features else (_FEWEST_UNHEADED, 1)
    crossings = {
        (sample, feature): most
        for sample in sorted(samples or unheaded | weak)
        for feature in sorted(features or unheaded)
        if _cross(columns.keys(sample), columns.keys(feature), fewest)
    }
    unclaimed = [
        at
        for at in positions
        if at not in of_design and not columns.is_headed(at, _SAMPLE_HEADINGS[:-1])
    ]
    for pair in chain(product(sorted(samples), unclaimed), product(sorted(text), sorted(features))):
        if _fill_a_grid(columns, *pair):
            crossings[pair] = _FEW_MEASURED

    for (sample, feature), most in crossings.items():
        keys = columns.keys(sample), columns.keys(feature)
        others = [at for at in numeric if at not in (sample, feature)]
        values = [at for at in others if at in valued and _is_measured(columns, at, *keys)]
        is_clear = bool(sample in samples and feature in features and values)
        if not is_clear:
            measured = (at for at in others if _is_measured(columns, at, *keys))
            few = list(islice(measured, most + 1))
            values = (values or few) if len(few) <= most else []
        for value in values:
            layout = Layout(sample, feature, value)
            if is_clear or _conflicts(columns, layout).mean() < 0.5:
                yield layout


def _fill_a_grid(columns: Columns, sample: int, feature: int) -> bool:
    """Tell whether the rows are most pairs of these two columns, and nearly all differ."""
    rows, height = len(columns.body), columns.keys(sample).max() + 1
    if not _FEWEST_SAMPLES <= height <= 2 * rows / _FEWEST_IN_GRID:
        return False
    width = columns.keys(feature).max() + 1
    if width < _FEWEST_IN_GRID or height * width > 2 * rows:
        return False
    return bool(paired(columns.keys(sample), columns.keys(feature)).max() + 1 >= 0.95 * rows)


def _cross(samples: np.ndarray, features: np.ndarray, fewest_features: int) -> bool:
    """Tell whether a sample has several features, and a feature several samples."""
    height, width, pairs = (
        codes.max() + 1 for codes in (samples, features, paired(samples, features))
    )
    is_large = height >= _FEWEST_SAMPLES and width >= fewest_features
    return bool(is_large and pairs >= 2.5 * height and pairs >= 2 * width)


def _is_measured(columns: Columns, column: int, samples: np.ndarray, features: np.ndarray) -> bool:
    """Tell whether numbers depend on the sample and on the feature, and do not count the rows."""
    values = columns.values(column)
    if any(varies_within(values, keys).mean() < 0.2 for keys in (samples, features)):
        return False
    numbers = columns.body.numbers[:, column]
    return not np.array_equal(numbers[1:], numbers[:-1] + 1)


def _best(columns: Columns, layouts: list[Layout]) -> Layout:
    """Choose by the headings among the layouts that fit, and ask if they leave a doubt."""

    def rank(layout: Layout) -> tuple[int, ...]:
        return (
            int(_conflicts(columns, layout).sum()),
            columns.rank(layout.feature, _FEATURE_HEADINGS),
            columns.rank(layout.sample, _SAMPLE_HEADINGS),
        )

    plainest = min(columns.rank(layout.value, _VALUE_HEADINGS) for layout in layouts)
    layouts = [one for one in layouts if columns.rank(one.value, _VALUE_HEADINGS) == plainest]
    ranks = {layout: rank(layout) for layout in layouts}
    best = min(layouts, key=ranks.__getitem__)

    def is_rival(other: Layout) -> bool:
        if ranks[other] != ranks[best]:
            return False
        # Columns such as a gene's id and its symbol are one choice.
        is_unheaded = not columns.is_headed(best.feature, _FEATURE_HEADINGS)
        is_same = np.array_equal(columns.keys(other.feature), columns.keys(best.feature))
        is_swapped = other.sample == best.feature
        return other.value != best.value or is_swapped or (is_unheaded and not is_same)

    if rivals := list(filter(is_rival, layouts)):
        raise _unclear(columns, [best, *rivals])
    return best


def _unclear(columns: Columns, layouts: list[Layout]) -> InputError:
    return InputError(
        Message(
            "{} is a long table, but it is unclear which columns hold its samples, features and "
            "values. Set {}. If each row is a sample, set {}.",
            columns.table.name,
            offers(columns, layouts),
            mention("plain", True),
        )
    )


def _conflicts(columns: Columns, layout: Layout) -> np.ndarray:
    """Mark the pairs of a sample and a feature that have two different values."""
    pairs = paired(samples_of(columns, layout)[0], columns.keys(layout.feature))
    return varies_within(columns.values(layout.value), pairs)


def _not_about_samples(columns: Columns, layout: Layout, name: str) -> InputError:
    table, samples = columns.table, samples_of(columns, layout)[0]
    varies = varies_within(columns.values(match_names([name], table.columns)[0]), samples)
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
