"""Tells whether the samples of a table are its rows or its columns, and turns it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpcore.data.spectra import wavelengths_of
from rpcore.messages import quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import BLANK, NUMBER, TARGET_NAME, WORD, is_number, is_word
from rpcore.reading.formats.table import Table
from rpcore.reading.meaning.long import looks_long
from rpcore.reading.meaning.names import match_respelled
from rpcore.reading.meaning.stray import describes_features, is_counter
from rpcore.reading.options import ReadOptions

_GENES = (
    r"#?((ensembl|entrez|hugo|hgnc|external)[_ .]?)?(genes?|probes?(et)?|transcripts?|otu|asv|mirna"
    r"|symbol|tracking)[_ .]?(ids?|names?|symbols?)?|id_ref"
)
_FEATURES_NAME = re.compile(
    r"#? ?((metabolite|biochemical|compound|analyte|lipid|protein|feature|pathway)s?|tax(on|a))"
    rf"[_ .]?(ids?|names?|symbol|groups?)?|{_GENES}"
    r"|wave[_ ]?(length|number)s?.*|raman[_ ]shift.*|(row )?m/?z|nm|cm-1|ppm",
    re.IGNORECASE,
)
_FEATURE_ID = re.compile(
    r"ENS[A-Z]*[GTP]\d{6,}.*|FBgn\d+|WBGene\d+|AT[1-5CM]G\d{5}.*|[NX][MR]_\d+.*|\w+_at|ILMN_\d+"
    r"|cg\d{8}|[a-z]{3}-(mi[rR]|let)-.+|[kd]__[A-Z].+|(?i:gene|probe|otu|asv)[_ .-]?\d+"
)
_LOCATES_FEATURES = re.compile(
    r"\t(gene[_ .]?(id|name|symbol)|chr\w*\t(chrom)?start\t(chrom)?end|m/?z(med)?\t(.*\t)?rt\w*)\t",
    re.IGNORECASE,
)
_COMMON_GENES = frozenset({"A2M", "AAAS", "ACTB", "ALB", "B2M", "EGFR", "GAPDH", "MYC", "TP53"})
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?|.*[/%°²³].*|[kcmµμnp]?(m|g|l|s|mol|v|hz|pa)|years?|days?|min|pp[mb]",
    re.IGNORECASE,
)
_GERMAN_SAMPLE = re.compile("^proben?(?!set)", re.IGNORECASE)
_MOST_ANNOTATIONS, _MANY_PROBES = 6, 1000


def oriented(table: Table, options: ReadOptions) -> Table:
    """Return the table with a sample in each row, as the user says or as it looks."""
    if options.long or not _may_turn(table):
        return table
    asked = options.samples_in_columns
    if asked is None:
        asked = bool(options.sample_columns) or (
            has_samples_in_columns(_names_first(table)) and not looks_long(table)
        )
    return turn(table) if asked else table


def ways_round(table: Table, asked: bool | None) -> list[Table]:
    """Return the table, and its transpose unless the user or the format has settled that."""
    return [table, turn(table)] if asked is None and _may_turn(table) else [table]


def _may_turn(table: Table) -> bool:
    return not (table.oriented or table.matrix or table.positional)


def has_samples_in_columns(table: Table) -> bool:
    """Tell whether a row of classes stands over numbers, or the first column lists features."""
    grid = table.grid
    if grid.numbers.shape[1] < 5 or len(grid) < 3:
        return False
    ends = np.unique(np.r_[0 : min(len(grid), 40), max(0, len(grid) - 5) : len(grid)])
    corner = grid[ends, :500]
    kinds = corner.kinds()[1:]
    numbers, words = (kinds == NUMBER).sum(axis=0), (kinds == WORD).sum(axis=0)
    first = 1 + int(np.argmax(numbers[1:] >= words[1:]))
    class_rows = corner[1:, first:].T.is_text()
    measured = kinds[~class_rows, first:]
    if not (measured == NUMBER).any():
        return False
    lists_features = _lists_features(table)
    is_text = (measured == WORD).mean(axis=0) > 0.5
    text_columns = [table.header[column] for column in first + np.flatnonzero(is_text)]
    if lists_features and [name.lower() for name in text_columns] not in (["type"], ["family"]):
        text_columns = [name for name in text_columns if not describes_features(name)]
    if text_columns or (first > _MOST_ANNOTATIONS and not lists_features):
        return False
    if any(map(TARGET_NAME.fullmatch, table.header[1:])):
        return False

    names = corner[1:, 0].text()
    named = words[0] > numbers[0] and len(set(names)) > len(names) / 2
    for row in corner[np.r_[named, class_rows]].text():
        if (row[0] or named) and _is_class_row(row[0], row[first:]):
            return True
    return bool(lists_features or (named and any(map(TARGET_NAME.fullmatch, names))))


def _lists_features(table: Table) -> bool:
    """Tell whether the rows are features. Compounds may be samples, so they must be many."""
    corner, names = table.header[0], table.body[:, 0]
    is_tall = len(table.grid) > len(table.header)
    some = names[:: 1 + len(names) // 50].text()
    if _is_german_for_sample(table):
        corner, some = "", np.array([_GERMAN_SAMPLE.sub("", name) for name in some])
    if re.fullmatch(_GENES, corner, re.IGNORECASE) or (
        is_tall and _FEATURES_NAME.fullmatch(corner)
    ):
        return is_tall or len(set(names.text())) > len(names) / 2
    if is_tall and _LOCATES_FEATURES.search("\t".join(["", *table.header[:_MOST_ANNOTATIONS], ""])):
        return True
    if sum(bool(_FEATURE_ID.fullmatch(name)) for name in some) > 0.8 * len(some):
        return True
    words = names.words[names.codes[: 100_000 if is_tall else 0]]
    return len(_COMMON_GENES.intersection(map(str.upper, words))) >= 3


def _is_german_for_sample(table: Table) -> bool:
    """Tell whether a first column headed Probe lists samples, and not an array's probes."""
    corner, *headings = table.header
    is_german = table.format.separator == ";" or table.format.decimal == ","
    if not _GERMAN_SAMPLE.match(corner) or not (is_german or _GERMAN_SAMPLE.fullmatch(corner)):
        return False
    numbered = [name for name in headings if re.search(r"\d", name) and not is_number(name)]
    are_samples = len(numbered) == len(headings) and wavelengths_of(headings) is None
    return not (are_samples and len(table.body) > (_MANY_PROBES if is_german else len(headings)))


def _is_class_row(name: str, cells: np.ndarray) -> bool:
    labels = [cell for cell in cells if cell]
    if TARGET_NAME.fullmatch(name):
        return len(set(labels)) < len(labels)
    units = _UNIT.fullmatch(name) or (not is_word(name) and all(map(_UNIT.fullmatch, labels)))
    return not units and 2 <= len(set(labels)) <= len(labels) / 2


def turn(table: Table) -> Table:
    """Make the rows columns. Their names are in the first column, unless that is a sample."""
    table = _names_first(table)
    if table.format.samples_in_columns or not _starts_with_a_sample(table):
        return table.turned()
    width = len(table.header)
    is_named = np.mean(table.body[:, -1].kinds() == WORD) > 0.5
    order = np.r_[width - 1, 0 : width - is_named]
    grid = table.grid[:, order]
    if not is_named:
        grid.numbers[:, 0], grid.codes[:, 0] = np.nan, 0
    account = Account()
    account.include(table.account)
    account.notes.append(
        f"The first column, {quoted(table.header[0])}, was read as a sample, so the features are "
        f"{'named by the last column' if is_named else 'numbered'}. If it holds their names, head "
        "it 'feature'."
    )
    return replace(table, grid=grid, positions=table.positions[order], account=account).turned()


def _names_first(table: Table) -> Table:
    """Put the column that names the rows before any counter or index, which names nothing."""
    if table.format.samples_in_columns or not is_counter(table.header[0], table.body.numbers[:, 0]):
        return table
    columns = range(1, min(_MOST_ANNOTATIONS, len(table.header) - 1))
    named = next((column for column in columns if _names_rows(table, column)), None)
    if named is None:
        return table
    order = np.r_[named, 0:named, named + 1 : len(table.header)]
    grid = table.grid[:, order]
    # A row of classes may have its name where the others have their number.
    is_moved = (grid[:, 0].kinds() == BLANK) & (grid[:, 1].kinds() == WORD)
    grid.codes[is_moved, 0], grid.codes[is_moved, 1] = grid.codes[is_moved, 1], 0
    return replace(table, grid=grid, positions=table.positions[order])


def _names_rows(table: Table, column: int) -> bool:
    cells = table.body[:, column]
    is_text = np.mean(cells.kinds() == WORD) > 0.5
    if not (is_text or _FEATURES_NAME.fullmatch(table.header[column])):
        return False
    return len(set(cells.text())) > len(cells) / 2


def _starts_with_a_sample(table: Table) -> bool:
    """Tell whether the first column is headed like the next, and holds no wavelengths or ids."""
    if len(table.header) < 2 or not table.header[0]:
        return False
    first, second = (re.sub(r"\d+", "", name) for name in table.header[:2])
    values = table.body.numbers[:, 0]
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    are_ids = np.all(values % 1 == 0) and len(np.unique(values)) == len(values)
    are_names = are_ids or np.all(steps > 0) or np.all(steps < 0)
    return first == second and len(values) > len(table.body) / 2 and not are_names


def facing(table: Table, columns: Sequence[str]) -> Table:
    """Turn the table if more of `columns` then name its columns."""
    if not _may_turn(table):
        return table
    here = np.count_nonzero(match_respelled(columns, table.columns) >= 0)
    if here == len(columns):
        return table
    turned = turn(table)
    there = np.count_nonzero(match_respelled(columns, turned.header) >= 0)
    # A class that the user mistook for a column occurs many times in the first column.
    distinct = len(set(turned.header)) > len(turned.header) / 2
    return turned if there > here and distinct else table
