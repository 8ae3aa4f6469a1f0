"""What stands around a block of numbers. Whatever describes its features is no sample.

With samples in columns these are columns such as a gene's symbol, length or p-value; here, after
turning, they are rows. With samples in rows it is a second axis under the header. The rows above
and below a turned block describe the samples instead, and are no features.
"""

import re
from collections import Counter

import numpy as np

from rpcore.reading.formats.cells import NUMBER, WORD, Cells
from rpcore.reading.formats.table import Table
from rpcore.reading.meaning.names import COUNTER_NAME, heading_words

_AXIS = r"wave ?(length|number)s?|raman shift|energy|frequency|pixel|channel|ppm|nm|cm ?1|m ?z"
_ABOUT_FEATURES = re.compile(
    r"((row|gene|transcript|protein|probe(set)?|feature|ensembl|entrez|hgnc|hugo|external|kegg"
    r"|hmdb|pubchem|refseq|uniprot|ncbi|exact|effective|average|avg|first|consensus|adj"
    r"|detection|neutral|peak) ?)*"
    r"(c?ids?|names?|symbols?|accessions?|description|annotation|(bio)?type|chr(om(osome)?)?"
    r"|seqnames|locus|start|end|stop|pos(ition)?|strand|length|width|gc( content)?|taxonomy|lineage"
    r"|kingdom|phylum|order|family|genus|sequence|formula|adduct|charge|mass|mw|smiles|inchi(key)?"
    r"|rt|retention (time|index)|(mz|rt) ?(min|max|med)|npeaks|score|[pq] ?val(ue)?s?|p ?adj|fdr"
    r"|base ?mean|ave ?expr|log ?(2 ?)?(fc|cpm|fold ?change)|fold ?change|lfcse|stat|mean|median"
    rf"|average|sum|total|st?d(ev)?|genes?|entrez(gene)?|ensembl|pubchem|kegg|hmdb|{_AXIS})"
    r"( (min|s|sec|nm|cm 1|da|kda|bp|ev))?"
)
_ABOUT_RUNS = re.compile(
    r"(batch|plate|replicate|rep|subject|patient|donor|time ?point)( (id|no|number))?"
    r"|(injection|run|analytical) order"
)
_MOST_ABOUT_SAMPLES, _FEWEST_IN_BLOCK = 12, 10
_FEATURES_SEEN = 300
_FEWEST_IN_AXIS = 5
_OUTER_COUNTERS = 6
_APART = 10
"""A column whose values are this many times larger or smaller than any sample's is not one."""


def describes_features(heading: str) -> bool:
    return bool(_ABOUT_FEATURES.fullmatch(heading_words(heading)))


def is_counter(heading: str, numbers: np.ndarray) -> bool:
    """Tell whether numbers only count the rows, perhaps since sorted or thinned out."""
    filled = numbers[np.isfinite(numbers)]
    if len(filled) <= max(2, len(numbers) / 2) or np.any(filled % 1):
        return False
    if COUNTER_NAME.fullmatch(heading) or heading.lower() == "id":
        return len(np.unique(filled)) == len(filled)
    return len(filled) >= _FEWEST_IN_AXIS and bool(np.all(np.diff(filled) == 1))


def annotation_rows(table: Table) -> np.ndarray:
    """(rows,) whether each row of the body describes the features."""
    if table.matrix or table.format.tool or len(table.columns) < 3 or not len(table.body):
        return np.zeros(len(table.body), dtype=bool)
    return _around_samples(table) if table.format.samples_in_columns else _second_axes(table)


def about_samples(table: Table, body: Cells) -> set[int]:
    """The columns of a turned table up to its last text, such as age, sex and class above genes."""
    width = len(table.columns)
    if not table.format.samples_in_columns or table.measurements_only:
        return set()

    def is_marked(column: int) -> bool:
        kinds = body[:, column].kinds()
        is_text = np.sum(kinds == WORD) > np.sum(kinds == NUMBER)
        return bool(is_text or _ABOUT_RUNS.fullmatch(heading_words(table.columns[column])))

    reach = min(_MOST_ABOUT_SAMPLES, width // 4)
    first = 1 + max(filter(is_marked, range(1, 1 + reach)), default=0)
    last = min(filter(is_marked, range(width - reach, width)), default=width)
    return {*range(1, first), *range(last, width)} if last - first >= _FEWEST_IN_BLOCK else set()


def _around_samples(table: Table) -> np.ndarray:
    headings = table.body[:, 0].text()
    cells = table.body[:, 1 :: 1 + len(table.columns) // _FEATURES_SEEN]
    kinds = cells.kinds()
    is_number, is_word = kinds == NUMBER, kinds == WORD
    measured = is_number.sum(axis=0) > 0
    is_text = is_word[:, measured].sum(axis=1) > is_number[:, measured].sum(axis=1)
    is_named = np.array([describes_features(heading) for heading in headings])
    for row in {*range(len(headings))[:_OUTER_COUNTERS], len(headings) - 1}:
        is_named[row] |= is_counter(headings[row], table.body.numbers[row, 1:])
    found = is_text | (is_named & ~_has_a_class(table, is_named))
    if found.all():
        return ~found

    # The samples are the longest run of other columns, and whatever is headed like one of them.
    runs = np.cumsum(found)
    block = ~found & (runs == np.bincount(runs[~found]).argmax())
    shapes = np.array([re.sub(r"\d+", "0", heading) for heading in headings], dtype=object)
    counts = Counter(shapes[block])
    is_odd = np.array([counts[shape] < 2 and "0" not in shape for shape in shapes])
    if is_odd[block].mean() < 0.5:
        sizes = _typical_sizes(cells.numbers[:, measured])
        usual = sizes[block & ~is_odd]
        is_apart = (sizes > _APART * usual.max()) | (sizes < usual.min() / _APART)
        inner = np.flatnonzero(~is_odd)
        rows = np.arange(len(found))
        at_edge = ((rows < inner[0]) & table.opens) | ((rows > inner[-1]) & table.closes)
        guessed = at_edge & (~block | is_apart)
        found |= guessed & ~_has_a_class(table, guessed)
    return found


def _has_a_class(table: Table, suspects: np.ndarray) -> np.ndarray:
    """A sample may well be called Start or Total. Then the class row says so."""
    has_class = np.zeros(len(suspects), dtype=bool)
    width = len(table.columns)
    for column in {*range(1, width)[:10], width - 1} if suspects.any() else ():
        cells = table.body[:, column]
        is_word = cells.kinds() == WORD
        if is_word[~suspects].sum() > np.sum(~suspects) / 2:
            has_class |= is_word & np.isin(cells.codes, cells.codes[~suspects])
    return has_class


def _typical_sizes(numbers: np.ndarray) -> np.ndarray:
    present = np.isfinite(numbers)
    return np.where(present, np.abs(numbers), 0).sum(axis=1) / np.maximum(1, present.sum(axis=1))


def _second_axes(table: Table) -> np.ndarray:
    """First rows that only rise or fall, and are named like an axis or repeat a heading."""
    found = np.zeros(len(table.body), dtype=bool)
    grid = table.grid[:, :_FEATURES_SEEN]
    for row in range(1, min(4, len(grid)) if table.format.header and table.opens else 1):
        cells, below = grid[row], grid.numbers[row + 1 : row + 200]
        is_number = np.isfinite(cells.numbers)
        if not is_number.any():
            continue
        steps = np.diff(cells.numbers[is_number])
        # Numbers that were rounded, as in 7.40E+03, may repeat.
        is_axis = np.count_nonzero(steps) > 1 and (np.all(steps >= 0) or np.all(steps <= 0))
        if len(steps) < _FEWEST_IN_AXIS - 1 or not is_axis:
            break
        is_word = cells.kinds() == WORD
        named = any(
            re.match(rf"({_AXIS})\b(?! \d+$)", heading_words(w)) for w in cells[is_word].text()
        )
        repeats = (is_word & (cells.codes == grid.codes[0])).any()
        size, *others = _typical_sizes(np.vstack([cells.numbers, below])[:, is_number])
        is_apart = len(others) > 4 and size > _APART * max(others) and not is_word.any()
        if not (named or repeats or (is_apart and not is_number.all())):
            break
        found[row - 1] = True
    return found
