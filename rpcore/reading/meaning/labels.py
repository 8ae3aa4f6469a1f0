"""Joins the labels of a second file to the samples, by the columns in which their names match."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product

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
from rpcore.reading.formats.cells import ID_NAME, WORD, Cells, loose
from rpcore.reading.formats.table import NAMES, Table, match_names
from rpcore.reading.meaning.names import COUNTER_NAME, Pairing, match_respelled, pair_with_affixes
from rpcore.reading.meaning.orientation import ways_round
from rpcore.reading.meaning.stray import rows_of_samples
from rpcore.reading.options import ReadOptions

_COLUMNS_TRIED = 20


@dataclass(frozen=True, eq=False)
class NameColumn:
    """A column that could hold sample names."""

    table: Table
    position: int

    @property
    def heading(self) -> str:
        return self.table.columns[self.position]

    @cached_property
    def names(self) -> np.ndarray:
        return self.table.body[:, self.position].text()

    @cached_property
    def keys(self) -> set[str]:
        return {loose(name) for name in set(self.names) - {""}}

    @cached_property
    def counts_rows(self) -> bool:
        """Tell whether it runs 0, 1, 2 or 1, 2, 3, apart from any units or remarks."""
        numbers = self.table.body.numbers[:, self.position]
        numbers = numbers[~np.isnan(numbers)]
        return self.is_numeric and numbers[0] in (0, 1) and bool(np.all(np.diff(numbers) == 1))

    @cached_property
    def is_numeric(self) -> bool:
        return bool(np.isfinite(self.table.body.numbers[:, self.position]).mean() > 0.5)

    @property
    def is_headed_as_counter(self) -> bool:
        heading = self.table.header[self.position]
        headed = self.table.format.header and not self.table.format.samples_in_columns
        return headed and self.is_numeric and bool(COUNTER_NAME.fullmatch(heading))

    @property
    def names_each_row(self) -> bool:
        return not self.is_numeric and len(self.keys) > 0.9 * len(self.names)


@dataclass(frozen=True, eq=False)
class Link:
    in_table: NameColumn
    in_labels: NameColumn
    pairing: Pairing

    @cached_property
    def count(self) -> int:
        return self.pairing.count

    @property
    def share(self) -> float:
        """Return the share of all names on either side that are on both."""
        return self.count / max(len(self.in_table.keys), len(self.in_labels.keys), 1)

    @property
    def is_position(self) -> bool:
        return self.in_table.counts_rows and self.in_labels.counts_rows

    @property
    def is_counter(self) -> bool:
        return (
            self.is_position
            or self.in_table.is_headed_as_counter
            or self.in_labels.is_headed_as_counter
        )

    @property
    def is_headed_alike(self) -> bool:
        return loose(self.in_table.heading) == loose(self.in_labels.heading)

    def contradictions(self, chosen: "Link") -> int:
        """Count the samples that `chosen` gives labels with another name in these columns."""
        both = (self.pairing.found >= 0) & (chosen.pairing.found >= 0)
        mine, theirs = (self.in_labels.names[link.pairing.found[both]] for link in (self, chosen))
        return int(np.sum(mine != theirs))


def find_link(table: Table, labels: Table, options: ReadOptions) -> Link | None:
    """Find the way round, and the two columns, that name most samples. Names beat counters.

    None if the labels can only follow the order of the samples.
    """
    if labels.positional:
        return None
    table_columns, label_columns = _candidates(table, labels, options)
    if table.matrix and all(
        in_table.is_headed_as_counter and in_table.counts_rows for in_table in table_columns
    ):
        return None
    pairs = list(product(table_columns, label_columns))
    links = [
        Link(in_table, in_labels, Pairing(match_respelled(in_table.names, in_labels.names)))
        for in_table, in_labels in pairs
        if not in_table.keys.isdisjoint(in_labels.keys)
    ]
    if not any(_covers(link, 0.9) and link.count > 4 and not link.is_counter for link in links):
        links = [link for pair in pairs for link in _loose_links(*pair, options.sample_columns)]
    links = [link for link in links if link.count >= min(2, len(link.in_table.names))]
    if not links:
        raise _unmatched(table, labels, table_columns, label_columns)
    most = max(link.count for link in links)
    best = max(
        (link for link in links if link.count >= most / 2),
        key=lambda link: (not link.is_counter, link.count, link.is_headed_alike, link.share),
    )
    _check_rivals(best, links)
    _check_families(best)
    if best.is_counter and not (options.id_column or options.labels_id_column):
        _check_unmatched_names(best, table_columns, label_columns)
    return best


def _candidates(
    table: Table, labels: Table, options: ReadOptions
) -> tuple[list[NameColumn], list[NameColumn]]:
    tables = ways_round(table, options.samples_in_columns)
    sheets = [labels]
    if options.labels_samples_in_columns is None and not labels.oriented:
        sheets.append(labels.turned())
    table_columns = _chosen(tables, options.id_column)
    label_columns = _chosen(sheets, options.labels_id_column or options.id_column)
    if options.labels_id_column and not label_columns:
        labels.find(options.labels_id_column, mention("labels_id_column"))
    if options.id_column and not (table_columns or label_columns):
        table.find(options.id_column, mention("id_column"))
    guessed = (column for sheet in sheets for column in _name_columns(sheet))
    return (
        table_columns or [column for one in tables for column in _name_columns(one)],
        # A column of classes, or of sites, matches that of the table without naming anything.
        label_columns
        or [one for one in guessed if not one.position or len(one.keys) > len(one.names) / 2],
    )


def _chosen(tables: Sequence[Table], name: str | None) -> list[NameColumn]:
    found = [
        (table, match_names([name], table.columns)[0])
        for table in tables
        if name and len(table.body)
    ]
    return [NameColumn(table, int(position)) for table, position in found if position >= 0]


def _name_columns(table: Table) -> Iterator[NameColumn]:
    if not len(table.body):
        return
    width = len(table.columns)
    named = [n for n, name in enumerate(table.columns) if ID_NAME.fullmatch(name)][:_COLUMNS_TRIED]
    for position in sorted({*range(width)[:_COLUMNS_TRIED], *range(width)[-3:], *named}):
        column = NameColumn(table, position)
        is_first = position == 0 and (table.header[0] or not column.counts_rows)
        if is_first or table.roles.get(column.heading) == NAMES:
            yield column
        elif position in named or np.mean(table.body[:, position].kinds() == WORD) > 0.5:
            yield from [column] if len(column.keys) > 1 else []


def _covers(link: Link, share: float) -> bool:
    return link.count >= share * min(len(link.in_table.keys), len(link.in_labels.keys))


def _loose_links(in_table: NameColumn, in_labels: NameColumn, prefer: str | None) -> Iterator[Link]:
    """Yield the link of two columns whose names a pipeline may have changed."""
    link = Link(in_table, in_labels, Pairing(match_respelled(in_table.names, in_labels.names)))
    if not (_covers(link, 0.9) or link.is_counter):
        affixed = Link(
            in_table, in_labels, pair_with_affixes(in_table.names, in_labels.names, prefer)
        )
        # Numbers are found in all kinds of names, so they must account for nearly all of them.
        is_likely = affixed.share >= 0.8 if in_table.is_numeric or in_labels.is_numeric else True
        if affixed.count > link.count and is_likely and _covers(affixed, 0.5):
            link = affixed
    if link.count:
        yield link


def _check_rivals(best: Link, links: list[Link]) -> None:
    for rival in links:
        if rival is best or rival.in_labels.table is not best.in_labels.table:
            continue
        if rival.in_table.table is not best.in_table.table:
            _check_way_round(best, rival)
            continue
        shares_column = rival.in_table is best.in_table or rival.in_labels is best.in_labels
        gives_way = (shares_column and best.is_headed_alike) or (
            not best.is_counter and (rival.is_counter or rival.count < best.count / 2)
        )
        if not gives_way and (wrong := rival.contradictions(best)):
            raise InputError(
                Message(
                    "{} can be joined to {} by {} or by {}, and the two disagree about {:,} of the "
                    "samples. Say which names them: {} or {}.",
                    best.in_labels.table.name,
                    best.in_table.table.name,
                    _in_words(best),
                    _in_words(rival),
                    wrong,
                    _choice(best, rival),
                    _choice(rival, best),
                )
            )


def _check_way_round(best: Link, rival: Link) -> None:
    require(
        (rival.is_counter, rival.count, rival.share) != (best.is_counter, best.count, best.share),
        Message(
            "{} names the rows of {} as well as its columns. Say where the samples are: {} or {}.",
            best.in_labels.table.name,
            best.in_table.table.name,
            mention("samples_in_columns", False),
            mention("samples_in_columns", True),
        ),
    )


def _in_words(link: Link) -> str:
    in_table, in_labels = quoted(link.in_table.heading), quoted(link.in_labels.heading)
    return in_table if in_table == in_labels else f"{in_table} and {in_labels}"


def _choice(link: Link, rival: Link) -> str:
    if link.in_table is rival.in_table:
        return mention("labels_id_column", link.in_labels.heading)
    return mention("id_column", link.in_table.heading)


def _check_families(link: Link) -> None:
    affixes = [link.pairing.affixes, *link.pairing.rivals]
    require(
        len(affixes) == 1,
        Message(
            "Each sample has several names in {} or {}, with {}. Choose one kind, with {}. If "
            "they are replicates, give each its own row of labels.",
            link.in_table.table.name,
            link.in_labels.table.name,
            listed(affixes),
            concatenated((mention("sample_columns", affix) for affix in affixes), " or "),
        ),
    )


def _check_unmatched_names(
    link: Link, table_columns: list[NameColumn], label_columns: list[NameColumn]
) -> None:
    """Refuse to join by counters, which match in any two files, if the names differ."""

    def names_beside(chosen: NameColumn, columns: list[NameColumn]) -> list[NameColumn]:
        beside = [column for column in columns if column.table is chosen.table]
        return [one for one in beside if one.names_each_row and ID_NAME.fullmatch(one.heading)]

    for in_table, in_labels in product(
        names_beside(link.in_table, table_columns), names_beside(link.in_labels, label_columns)
    ):
        require(
            not in_table.keys.isdisjoint(in_labels.keys),
            Message(
                "The sample names in {} ({}) are not those in {} ({}); only the counter {} "
                "matches. Mend the names or, if the counter is right, set {}.",
                in_labels.table.name,
                listed(in_labels.names[:3]),
                in_table.table.name,
                listed(in_table.names[:3]),
                _in_words(link),
                mention("id_column", link.in_table.heading),
            ),
        )


def _unmatched(
    table: Table, labels: Table, table_columns: list[NameColumn], label_columns: list[NameColumn]
) -> InputError:
    def examples(columns: list[NameColumn]) -> str:
        likely = sorted(columns, key=lambda column: not column.names_each_row)
        return f" ({listed(likely[0].names[:3])})" if likely else ""

    return InputError(
        Message(
            "No sample names in {}{} match those in {}{}. Labels are joined by name, never by "
            "position: give both files a column of sample names, and name it with {}.",
            labels.name,
            examples(label_columns),
            table.name,
            examples(table_columns),
            mention("id_column"),
        )
    )


def apart_from(
    table: Table, labels: Table, read_sheet: Callable[[str], Table], options: ReadOptions
) -> Table:
    """Return `labels` or, if they are `table` again, the other sheet that names its samples."""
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
    """Return those of the table's `rows` that have labels, and the row of labels for each."""
    table, labels = link.in_table.table, link.in_labels.table
    listed_rows = _label_rows(labels, account)
    listed_rows = listed_rows[link.in_labels.names[listed_rows] != ""]
    known = link.in_labels.names[listed_rows]
    _check_repeats(link, labels.body[listed_rows], known)
    _check_corner(table, known)

    row_of = dict(zip(known, listed_rows, strict=True))
    paired = np.append(link.in_labels.names, "")[link.pairing.found[rows]]
    found = np.array([row_of.get(name, -1) for name in paired], dtype=np.int64)
    require((found >= 0).any(), f"{labels.name} labels none of the samples. Check its names.")
    names = link.in_table.names[rows]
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
    """Return each sample's row of labels, where one of the two files cannot name them."""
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
    file, column = link.in_labels.table.name, quoted(link.in_labels.heading)
    changed = (pair for pair in zip(names, paired, strict=True) if pair[0] != pair[1])
    example = next((pair for pair in changed if loose(pair[0]) != loose(pair[1])), None)
    taking = private(", taking {} for {}".format(*map(quoted, example)), "") if example else ""
    if link.is_position and (
        link.in_table.is_headed_as_counter or link.in_labels.is_headed_as_counter
    ):
        account.warnings.append(
            f"Labels from {file} were joined by its column {column}, which only counts the rows. "
            "That is right only if both files list the samples in the same order."
        )
    elif (
        example and link.pairing.affixes and (link.in_table.is_numeric or link.in_labels.is_numeric)
    ):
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
        f"{link.in_labels.table.name} has different rows for the same sample: {listed(conflicts)}. "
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
