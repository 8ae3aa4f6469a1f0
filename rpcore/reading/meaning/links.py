"""Which column of a table, and which of its labels file, name the same samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from rpcore.errors import InputError, require
from rpcore.messages import Message, concatenated, listed, mention, quoted
from rpcore.reading.formats.cells import ID_NAME, WORD, loose
from rpcore.reading.formats.table import NAMES, Table, match_names
from rpcore.reading.meaning.names import COUNTER_NAME, Pairing, match_respelled, pair_with_affixes
from rpcore.reading.meaning.orientation import ways_round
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
        """Whether it runs 0, 1, 2 or 1, 2, 3, apart from any units or remarks."""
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
    own: NameColumn
    other: NameColumn
    """In the labels file."""
    pairing: Pairing

    @cached_property
    def count(self) -> int:
        return self.pairing.count

    @property
    def share(self) -> float:
        """Of all names on either side, those that are on both."""
        return self.count / max(len(self.own.keys), len(self.other.keys), 1)

    @property
    def is_position(self) -> bool:
        return self.own.counts_rows and self.other.counts_rows

    @property
    def is_counter(self) -> bool:
        return self.is_position or self.own.is_headed_as_counter or self.other.is_headed_as_counter

    @property
    def is_headed_alike(self) -> bool:
        return loose(self.own.heading) == loose(self.other.heading)

    def contradictions(self, chosen: "Link") -> int:
        """The samples that `chosen` gives a row of labels with another name in these columns."""
        both = (self.pairing.found >= 0) & (chosen.pairing.found >= 0)
        mine, theirs = (self.other.names[link.pairing.found[both]] for link in (self, chosen))
        return int(np.sum(mine != theirs))


def find_link(table: Table, labels: Table, options: ReadOptions) -> Link | None:
    """The way round, and the pair of columns, that name most samples. Names beat counters.

    None if the labels can only follow the order of the samples.
    """
    if labels.positional:
        return None
    owns, others = _candidates(table, labels, options)
    if table.matrix and all(own.is_headed_as_counter and own.counts_rows for own in owns):
        return None
    pairs = list(product(owns, others))
    links = [
        Link(own, other, Pairing(match_respelled(own.names, other.names)))
        for own, other in pairs
        if not own.keys.isdisjoint(other.keys)
    ]
    if not any(_covers(link, 0.9) and link.count > 4 and not link.is_counter for link in links):
        links = [link for pair in pairs for link in _loose_links(*pair, options.sample_columns)]
    links = [link for link in links if link.count >= min(2, len(link.own.names))]
    if not links:
        raise _unmatched(table, labels, owns, others)
    most = max(link.count for link in links)
    best = max(
        (link for link in links if link.count >= most / 2),
        key=lambda link: (not link.is_counter, link.count, link.is_headed_alike, link.share),
    )
    _check_rivals(best, links)
    _check_families(best)
    if best.is_counter and not (options.id_column or options.labels_id_column):
        _check_unmatched_names(best, owns, others)
    return best


def _candidates(
    table: Table, labels: Table, options: ReadOptions
) -> tuple[list[NameColumn], list[NameColumn]]:
    tables = ways_round(table, options.samples_in_columns)
    sheets = [labels]
    if options.labels_samples_in_columns is None and not labels.oriented:
        sheets.append(labels.turned())
    owns = _chosen(tables, options.id_column)
    others = _chosen(sheets, options.labels_id_column or options.id_column)
    if options.labels_id_column and not others:
        labels.find(options.labels_id_column, mention("labels_id_column"))
    if options.id_column and not (owns or others):
        table.find(options.id_column, mention("id_column"))
    guessed = (column for sheet in sheets for column in _name_columns(sheet))
    return (
        owns or [column for one in tables for column in _name_columns(one)],
        # A column of classes, or of sites, matches that of the table without naming anything.
        others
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
    return link.count >= share * min(len(link.own.keys), len(link.other.keys))


def _loose_links(own: NameColumn, other: NameColumn, prefer: str | None) -> Iterator[Link]:
    """The link of two columns whose names a pipeline may have changed."""
    link = Link(own, other, Pairing(match_respelled(own.names, other.names)))
    if not (_covers(link, 0.9) or link.is_counter):
        affixed = Link(own, other, pair_with_affixes(own.names, other.names, prefer))
        # Numbers are found in all kinds of names, so they must account for nearly all of them.
        is_likely = affixed.share >= 0.8 if own.is_numeric or other.is_numeric else True
        if affixed.count > link.count and is_likely and _covers(affixed, 0.5):
            link = affixed
    if link.count:
        yield link


def _check_rivals(best: Link, links: list[Link]) -> None:
    for rival in links:
        if rival is best or rival.other.table is not best.other.table:
            continue
        if rival.own.table is not best.own.table:
            _check_way_round(best, rival)
            continue
        shares_column = rival.own is best.own or rival.other is best.other
        gives_way = (shares_column and best.is_headed_alike) or (
            not best.is_counter and (rival.is_counter or rival.count < best.count / 2)
        )
        if not gives_way and (wrong := rival.contradictions(best)):
            raise InputError(
                Message(
                    "{} can be joined to {} by {} or by {}, and the two disagree about {:,} of the "
                    "samples. Say which names them: {} or {}.",
                    best.other.table.name,
                    best.own.table.name,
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
            best.other.table.name,
            best.own.table.name,
            mention("samples_in_columns", False),
            mention("samples_in_columns", True),
        ),
    )


def _in_words(link: Link) -> str:
    own, other = quoted(link.own.heading), quoted(link.other.heading)
    return own if own == other else f"{own} and {other}"


def _choice(link: Link, rival: Link) -> str:
    if link.own is rival.own:
        return mention("labels_id_column", link.other.heading)
    return mention("id_column", link.own.heading)


def _check_families(link: Link) -> None:
    affixes = [link.pairing.affixes, *link.pairing.rivals]
    require(
        len(affixes) == 1,
        Message(
            "Each sample has several names in {} or {}, with {}. Choose one kind, with {}. If "
            "they are replicates, give each its own row of labels.",
            link.own.table.name,
            link.other.table.name,
            listed(affixes),
            concatenated((mention("sample_columns", affix) for affix in affixes), " or "),
        ),
    )


def _check_unmatched_names(link: Link, owns: list[NameColumn], others: list[NameColumn]) -> None:
    """Counters match in any two files, so they do not count where the names say otherwise."""

    def names_beside(chosen: NameColumn, columns: list[NameColumn]) -> list[NameColumn]:
        beside = [column for column in columns if column.table is chosen.table]
        return [one for one in beside if one.names_each_row and ID_NAME.fullmatch(one.heading)]

    for own, other in product(names_beside(link.own, owns), names_beside(link.other, others)):
        require(
            not own.keys.isdisjoint(other.keys),
            Message(
                "The sample names in {} ({}) are not those in {} ({}); only the counter {} "
                "matches. Mend the names or, if the counter is right, set {}.",
                other.table.name,
                listed(other.names[:3]),
                own.table.name,
                listed(own.names[:3]),
                _in_words(link),
                mention("id_column", link.own.heading),
            ),
        )


def _unmatched(
    table: Table, labels: Table, owns: list[NameColumn], others: list[NameColumn]
) -> InputError:
    def examples(columns: list[NameColumn]) -> str:
        likely = sorted(columns, key=lambda column: not column.names_each_row)
        return f" ({listed(likely[0].names[:3])})" if likely else ""

    return InputError(
        Message(
            "No sample names in {}{} match those in {}{}. Labels are joined by name, never by "
            "position: give both files a column of sample names, and name it with {}.",
            labels.name,
            examples(others),
            table.name,
            examples(owns),
            mention("id_column"),
        )
    )
