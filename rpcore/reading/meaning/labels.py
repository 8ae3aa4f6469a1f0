"""Labels in a second file, joined to the samples."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from rpcore.errors import InputError, require
from rpcore.messages import (
    Message,
    concatenated,
    counted,
    listed,
    mention,
    private,
    quoted,
    samples_listed,
)
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells, loose
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.meaning.links import Link, find_link
from rpcore.reading.meaning.stray import rows_of_samples
from rpcore.reading.options import ReadOptions


def apart_from(
    table: Table, labels: Table, read_sheet: Callable[[str], Table], options: ReadOptions
) -> Table:
    """`labels`, unless they are `table` again: then the one other sheet that names its samples."""
    if not _is_same(table, labels):
        return labels
    others = [sheet for sheet in labels.format.sheets if sheet != labels.format.sheet]
    fitting = {}
    for sheet in others if options.labels_sheet is None else ():
        with suppress(InputError):
            other = read_sheet(sheet)
            if find_link(table, other, options) and _holds_target(other, options):
                fitting[sheet] = other
    if len(fitting) == 1:
        return fitting.popitem()[1]
    choices = concatenated((mention("labels_sheet", sheet) for sheet in fitting or others), " or ")
    require(
        options.target and _holds_target(labels, options),
        f"The labels in {labels.name} are the table itself. "
        + (
            Message("Choose their sheet: {}.", choices)
            if others
            else Message("Omit {}.", mention("labels"))
        ),
    )
    return labels


def _is_same(table: Table, other: Table) -> bool:
    if table.format.samples_in_columns != other.format.samples_in_columns:
        table = table.turned()
    return (
        table.format.sheet == other.format.sheet
        and table.grid.numbers.shape == other.grid.numbers.shape
        and not table.matrix
        and table.header == other.header
        and np.array_equal(table.body.numbers, other.body.numbers, equal_nan=True)
    )


def _holds_target(labels: Table, options: ReadOptions) -> bool:
    return not options.target or match_names([options.target], labels.columns)[0] >= 0


def join_by_name(link: Link, rows: np.ndarray, account: Account) -> tuple[np.ndarray, np.ndarray]:
    """Those of the table's `rows` that have labels, and the row of labels for each."""
    table, labels = link.own.table, link.other.table
    listed_rows = _label_rows(labels, account)
    listed_rows = listed_rows[link.other.names[listed_rows] != ""]
    known = link.other.names[listed_rows]
    _check_repeats(link, labels.body[listed_rows], known)
    _check_corner(table, known)

    row_of = dict(zip(known, listed_rows, strict=True))
    paired = np.append(link.other.names, "")[link.pairing.found[rows]]
    found = np.array([row_of.get(name, -1) for name in paired], dtype=np.int64)
    require((found >= 0).any(), f"{labels.name} labels none of the samples. Check its names.")
    names = link.own.names[rows]
    _describe(link, names[found >= 0], paired[found >= 0], account)
    if unlabelled := list(names[found < 0]):
        account.warnings.append(
            Message(
                "Left out {} that {} does not name: {}. Add them there, or mend their spelling.",
                counted(len(unlabelled), "sample"),
                labels.name,
                samples_listed(unlabelled, most=30),
            )
        )
    if unused := sorted(set(known) - set(paired)):
        account.warnings.append(
            Message(
                "{} names {} that {} lacks: {}.",
                labels.name,
                counted(len(unused), "sample"),
                table.name,
                samples_listed(unused, most=30),
            )
        )
    return rows[found >= 0], found[found >= 0]


def join_by_position(table: Table, labels: Table, samples: int, account: Account) -> np.ndarray:
    """The row of labels for each sample, where one of the two files cannot name them."""
    account.include(labels.account.about("labels"), labels.name)
    off_by_one = abs(len(labels.body) - samples) == 1 and labels.format.separator
    header = mention("labels_header", not labels.format.header)
    require(
        len(labels.body) == samples and not labels.malformed,
        f"{table.name} has {counted(samples, 'sample')} and {labels.name} has labels for "
        f"{len(labels.body):,}. Without names they are paired in order, so give one for each"
        + (Message(", or set {}.", header) if off_by_one else "."),
    )
    nameless = labels if labels.positional else table
    account.notes.append(
        f"{nameless.name} has no sample names, so the labels of {labels.name} were taken in the "
        "order of the samples."
    )
    return np.arange(samples)


def _label_rows(labels: Table, account: Account) -> np.ndarray:
    about = Account()
    rows = rows_of_samples(labels, about)
    account.include(about.about("labels"), labels.name)
    return rows


def _describe(link: Link, names: np.ndarray, paired: np.ndarray, account: Account) -> None:
    file, column = link.other.table.name, quoted(link.other.heading)
    changed = (pair for pair in zip(names, paired, strict=True) if pair[0] != pair[1])
    example = next((pair for pair in changed if loose(pair[0]) != loose(pair[1])), None)
    taking = private(", taking {} for {}".format(*map(quoted, example)), "") if example else ""
    if link.is_position and (link.own.is_headed_as_counter or link.other.is_headed_as_counter):
        account.warnings.append(
            f"Labels from {file} were joined by its column {column}, which only counts the rows. "
            "That is right only if both files list the samples in the same order."
        )
    elif example and link.pairing.affixes and (link.own.is_numeric or link.other.is_numeric):
        account.warnings.append(
            Message(
                "Labels from {} were joined by the numbers in the names alone{}. Check that these "
                "are the same samples.",
                file,
                taking,
            )
        )
    else:
        account.notes.append(
            Message(
                "Labels from {} were joined by the sample names in its column {}{}. Name other "
                "columns with {} and {}.",
                file,
                column,
                taking,
                mention("id_column"),
                mention("labels_id_column"),
            )
        )


def _check_repeats(link: Link, body: Cells, names: np.ndarray) -> None:
    repeated = pd.Series(names).duplicated(keep=False).to_numpy()
    differing = pd.DataFrame(body[repeated].labels(), index=names[repeated]).drop_duplicates().index
    conflicts = differing[differing.duplicated()].unique().tolist()
    require(
        not conflicts,
        f"{link.other.table.name} has different rows for the same sample: {listed(conflicts)}. "
        "Keep one row each.",
    )


def _check_corner(table: Table, known: np.ndarray) -> None:
    if table.format.samples_in_columns and not table.matrix:
        corner, numbered = table.header[0], np.isfinite(table.grid.numbers[0]).mean() > 0.5
        require(
            not (numbered and corner in known),
            f"The first column of {table.name} is the sample {quoted(corner)}. Put a column of "
            "the features' names before it.",
        )
