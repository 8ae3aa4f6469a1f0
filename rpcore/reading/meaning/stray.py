"""Finds the rows and columns that stand around the measurements, and are no samples or features.

Empty rows, repeated headers, units and totals are no samples. Nor is whatever describes the
features: a second axis under the header or, with samples in columns, a gene's symbol, length or
p-value. The rows above and below a turned block describe the samples, and are no features.
"""

import re
from collections import Counter

import numpy as np

from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, private, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import BLANK, NUMBER, WORD, Cells
from rpcore.reading.formats.table import Table
from rpcore.reading.meaning.names import COUNTER_NAME, heading_words

SUMMARY = re.compile(r"((grand|sub) ?)?totals?:?|sum(me|ma)?:?|gesamt|mean|average|median", re.I)
_SPREAD = re.compile(r"sd|st\.?d\.?(ev)?|min|max|count|n", re.I)
"""These may also be the name of a sample, so they only count beside a `SUMMARY`."""
_COLUMNS_SEEN = 300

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


def rows_of_samples(
    table: Table, account: Account, every_row: bool = False, skipped: np.ndarray | None = None
) -> np.ndarray:
    """Return the rows of `table.body` that are samples, and account for the others.

    With `every_row`, empty and unreadable rows among the samples stay, so that predictions line
    up with the file. The rows that are marked as `skipped` have been accounted for.
    """
    _describe(table, account)
    require(
        len(table.body),
        Message(
            "{} has no samples in its columns. Set {}.",
            table.name,
            mention("samples_in_columns", False),
        ),
    )
    if table.matrix or table.format.kind == "array":
        return np.arange(len(table.body))
    kinds = table.body.kinds()
    skipped = np.zeros(len(kinds), dtype=bool) if skipped is None else skipped
    kinds[skipped] = BLANK
    empty, remarks = (kinds == BLANK).all(axis=1), _remarks(kinds)
    if every_row:
        remarks &= (np.cumsum(~(empty | remarks)) == 0) & table.opens
        empty[:] = False
    empty &= ~skipped
    remarks = (remarks | _repeats_header(table)) & ~(empty | skipped)
    totals = _totals(table, kinds) if table.closes else np.zeros_like(empty)

    def show(row: int) -> str:
        start = " ".join(filter(None, table.body[row, :4].text()))
        return private(f"{table.place(row)} {quoted(start)}", table.place(row))

    if empty.any():
        account.notes.append(f"Skipped {counted(empty.sum(), 'empty row')}.")
    if remarks.any():
        account.notes.append(
            Message(
                "Skipped for holding names, units or remarks in place of numbers: {}.",
                listed(np.flatnonzero(remarks), show, 5),
            )
        )
    if totals.any():
        account.warnings.append(
            Message(
                "Left out as a summary of the other rows: {}.", listed(np.flatnonzero(totals), show)
            )
        )
    rows = np.flatnonzero(~(skipped | empty | remarks | totals))
    require(rows.size, f"{table.name} has no rows of data. Export the table again.")
    return rows


def _describe(table: Table, account: Account) -> None:
    account.include(table.account)
    if table.format.samples_in_columns:
        account.notes.append(
            Message(
                "Each column of the file was read as a sample, and each row as a feature. If that"
                " is wrong, set {}.",
                mention("samples_in_columns", False),
            )
        )
    if repeated := [name for name, count in Counter(table.header).items() if name and count > 1]:
        account.notes.append(
            f"Repeated names were numbered, as in {quoted(repeated[0] + '_2')}: {listed(repeated)}."
        )
    if table.malformed:
        account.warnings.append(
            f"Left out {counted(len(table.malformed), 'malformed row')}: "
            f"{listed(table.malformed, str)}. Look there for a lost or extra separator."
        )


def _remarks(kinds: np.ndarray) -> np.ndarray:
    """Mark the rows with words, and no number, in the numeric columns."""
    is_number, is_word = kinds == NUMBER, kinds == WORD
    numeric = is_number.sum(axis=0) >= np.maximum(1, is_word.sum(axis=0))
    words = (is_word & numeric).sum(axis=1)
    filled = (kinds != BLANK).sum(axis=1)
    # Where few columns are numeric, a word in them may be a dirty value of a real sample.
    out_of_place = (words >= 2) | ((words == 1) & (filled < kinds.shape[1]) & (filled <= 2))
    return out_of_place & ~(is_number & numeric).any(axis=1)


def _repeats_header(table: Table) -> np.ndarray:
    names, body = table.grid[0, :_COLUMNS_SEEN], table.body[:, :_COLUMNS_SEEN]
    same_word = (body.codes == names.codes) & np.isnan(body.numbers)
    return (same_word | (body.numbers == names.numbers)).all(axis=1) & table.format.header


def _totals(table: Table, kinds: np.ndarray) -> np.ndarray:
    """Mark the last rows, as far as they are labelled as a summary or hold the others' sums."""
    totals, sure = np.zeros(len(kinds), dtype=bool), False
    body = table.body[:, :_COLUMNS_SEEN]
    for row in np.flatnonzero((kinds != BLANK).any(axis=1))[:1:-1]:
        words = np.flatnonzero(kinds[row] == WORD)
        codes = table.body.codes[:, words[0]] if len(words) == 1 else np.zeros(len(kinds), int)
        label = body.words[codes[row]] if np.sum(codes == codes[row]) == 1 else ""
        if SUMMARY.fullmatch(label) or _holds_sums(body.numbers[:row], body.numbers[row]):
            sure = True
        elif not _SPREAD.fullmatch(label):
            break
        totals[row] = True
    return totals & sure


def _holds_sums(above: np.ndarray, row: np.ndarray) -> bool:
    telling = np.isfinite(row) & ((np.nan_to_num(above) != 0).sum(axis=0) > 2) & (row != 0)
    with np.errstate(invalid="ignore", over="ignore"):
        matches = np.isclose(np.nansum(above[:, telling], axis=0), row[telling], rtol=1e-4)
    return bool(matches.sum() >= 2 and matches.mean() > 0.7)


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
    """Mark the rows of the body that describe the features."""
    if table.matrix or table.format.tool or len(table.columns) < 3 or not len(table.body):
        return np.zeros(len(table.body), dtype=bool)
    return _around_samples(table) if table.format.samples_in_columns else _second_axes(table)


def about_samples(table: Table, body: Cells) -> set[int]:
    """Return a turned table's outer columns up to its last text, such as age, sex and class."""
    width = len(table.columns)
    if not table.format.samples_in_columns or table.measurements_only:
        return set()

    def is_marked(column: int) -> bool:
        heading = heading_words(table.columns[column])
        return bool(body[:, column].is_text() or _ABOUT_RUNS.fullmatch(heading))

    reach = min(_MOST_ABOUT_SAMPLES, width // 4)
    first = 1 + max(filter(is_marked, range(1, 1 + reach)), default=0)
    last = min(filter(is_marked, range(width - reach, width)), default=width)
    return {*range(1, first), *range(last, width)} if last - first >= _FEWEST_IN_BLOCK else set()


def _around_samples(table: Table) -> np.ndarray:
    headings = table.body[:, 0].text()
    cells = table.body[:, 1 :: 1 + len(table.columns) // _FEATURES_SEEN]
    measured = (cells.kinds() == NUMBER).any(axis=0)
    is_text = cells[:, measured].T.is_text()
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
    """Mark the suspects that have a class, since a sample may well be called Start or Total."""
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
    """Mark first rows that only rise or fall, and are named like an axis or repeat a heading."""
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
