"""Labels in a second file, joined to the samples by name."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpcore.errors import InputError, require
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import WORD, Cells
from rpcore.reading.formats.notation import ID_NAME
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.meaning.orientation import turn
from rpcore.reading.meaning.stray import sample_rows
from rpcore.reading.options import ReadOptions
from rpcore.wording import counted, listed, quoted

_COLUMNS_TRIED = 20


@dataclass(frozen=True)
class Link:
    """The columns that hold the sample names, on each side."""

    table: Table
    column: int
    labels: Table
    label_column: int
    matches: int


def find_link(table: Table, labels: Table, options: ReadOptions) -> Link:
    """The way round, and the pair of columns, in which most names match."""
    tables = [table] if options.samples_in_columns is not None else [table, turn(table)]
    links = [
        Link(one, column, other, label_column, len(set(match_names(names, known)) - {-1}))
        for other in (labels, labels.turned())
        for label_column, known in _name_columns(other, None).items()
        for one in tables
        for column, names in _name_columns(one, options.id_column).items()
    ]
    best = max(links, key=lambda link: link.matches, default=None)
    if best is None or best.matches < min(2, len(best.table.body)):
        raise InputError(
            f"No sample names in {labels.name} ({listed(labels.body[:3, 0].text())}) match those "
            f"in {table.name} ({listed(table.body[:3, 0].text())}). Labels are joined by name, "
            "never by position: give both files a column of sample names, and name it with --id."
        )
    return best


def _name_columns(table: Table, chosen: str | None) -> dict[int, np.ndarray]:
    """The text of each column that could hold sample names."""
    if chosen is not None and (position := match_names([chosen], table.columns)[0]) >= 0:
        return {int(position): table.body[:, position].text()}
    if not len(table.body):
        return {}
    width, found = len(table.columns), {}
    for column in sorted({*range(min(width, _COLUMNS_TRIED)), width - 1}):
        cells = table.body[:, column]
        named = ID_NAME.fullmatch(table.columns[column])
        counts = any(np.array_equal(cells.numbers, np.arange(len(cells)) + n) for n in (0, 1))
        by_position = counts and not table.header[column]
        if named or (column == 0 and not by_position) or np.mean(cells.kinds() == WORD) > 0.5:
            found[column] = cells.text()
    return {column: names for column, names in found.items() if len(set(names)) > 1 or not column}


def join(link: Link, rows: np.ndarray, account: Account) -> tuple[np.ndarray, Cells]:
    """Those of the table's `rows` that have labels, and the row of labels for each."""
    about = Account()
    body = link.labels.body[sample_rows(link.labels, about)]
    account.include(about, link.labels.name)
    known = body[:, link.label_column].text()
    body, known = body[known != ""], known[known != ""]
    _check_repeats(link.labels.name, body, known)

    corner, numbered = link.table.header[0], np.isfinite(link.table.grid.numbers[0]).mean() > 0.5
    require(
        not (link.table.format.samples_in_columns and numbered and corner in known),
        f"The first column of {link.table.name} is the sample {quoted(corner)}. Put a column of "
        "the features' names before it.",
    )
    names = link.table.body[rows, link.column].text()
    found = match_names(names, known)
    require((found >= 0).any(), f"{link.labels.name} labels none of the samples. Check its names.")
    account.notes.append(
        f"Labels from {link.labels.name} were joined by the sample names in its column "
        f"{quoted(link.labels.columns[link.label_column])}."
    )
    if unlabelled := list(names[found < 0]):
        account.warnings.append(
            f"Left out {counted(len(unlabelled), 'sample')} that {link.labels.name} does not "
            f"name: {listed(unlabelled, most=30)}. Add them there, or mend their spelling."
        )
    if unused := sorted(set(known) - set(known[found[found >= 0]])):
        account.warnings.append(
            f"{link.labels.name} names {counted(len(unused), 'sample')} that {link.table.name} "
            f"lacks: {listed(unused, most=30)}."
        )
    return rows[found >= 0], body[found[found >= 0]]


def _check_repeats(file: str, body: Cells, names: np.ndarray) -> None:
    repeated = pd.Series(names).duplicated(keep=False).to_numpy()
    differing = pd.DataFrame(body[repeated].labels(), index=names[repeated]).drop_duplicates().index
    conflicts = differing[differing.duplicated()].unique().tolist()
    require(
        not conflicts,
        f"{file} has different rows for the same sample: {listed(conflicts)}. Keep one row each.",
    )
