"""Rows that belong together because the user's column of groups says so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpcore.data.design import Factor
from rpcore.data.related import Likeness
from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, private, quoted, samples_listed
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.formats.table import match_names
from rpcore.reading.meaning.columns import Place, category_labels
from rpcore.reading.meaning.stems import plain_stems, possible_stems, subject_stems
from rpcore.reading.options import ReadOptions

_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Groups:
    codes: np.ndarray
    """(n,) from 0."""
    labels: tuple[str, ...]
    """The first spelling of each."""

    @classmethod
    def of(cls, ids: np.ndarray, keep_case: bool = False) -> "Groups":
        codes, distinct = pd.factorize(ids)
        merged = pd.factorize(distinct if keep_case else _without_case(distinct))[0]
        return cls(merged[codes], tuple(distinct[np.unique(merged, return_index=True)[1]]))

    def __len__(self) -> int:
        return len(self.labels)

    def factor(self, name: str, found: bool = False) -> Factor:
        return Factor(name, self.codes, self.labels, found)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)


def read_groups(
    name: str, column: Cells, options: ReadOptions, values: Likeness, place: Place, account: Account
) -> Groups:
    """Return the user's groups. Ids that nearly all differ are grouped by their stem."""
    blank = np.flatnonzero(category_labels(column) == "")
    require(
        not blank.size,
        Message(
            "{}, the column for {}, is blank at {}. Fill it in.",
            quoted(name),
            mention("group"),
            listed(blank, place),
        ),
    )
    ids, literal = column.text(), match_names([name], options.categorical)[0] >= 0
    whole = Groups.of(ids, literal)
    shown = subject_stems(ids, values) if values.y.size else None
    stems = next(found for found in (shown, plain_stems(ids), ids) if found is not None)
    cut = Groups.of(stems, literal)
    has_stems, by_stem = 1 < len(cut) < len(whole), options.group_stems
    if by_stem is None:
        nearly_all_differ = len(whole) > _NEARLY_ALL * len(ids) and shown is not None
        by_stem = has_stems and (len(set(ids)) == len(ids) or nearly_all_differ)
    groups = cut if by_stem else whole
    require(
        len(groups) > 1,
        Message(
            "{}, the column for {}, puts all rows in one group, {}. Choose a column that names "
            "each row's subject.",
            quoted(name),
            mention("group"),
            quoted(groups.labels[0]),
        ),
    )
    warn_of_case(name, stems if by_stem else ids, groups, account)
    if len(groups) == len(ids):
        account.warnings.append(
            f"No two rows share a value of {quoted(name)}, so grouping by it changes nothing."
        )

    note = f"Rows form {counted(len(groups), 'group')} by {quoted(name)}"
    row = int(np.argmax(stems != ids))
    example = private(
        f"{quoted(ids[row])} belongs to {quoted(stems[row])}", "an id belongs to its stem"
    )
    if by_stem:
        note += Message(
            " ({}). To take the ids as they are, set {}", example, mention("group_stems", False)
        )
    elif has_stems and options.group_stems is None:
        note += Message(
            ", taken as it is because values repeat. If {}, which gives {:,} groups, set {}",
            example,
            len(cut),
            mention("group_stems", True),
        )
    # One id typed twice must not quietly undo the grouping of replicates.
    is_doubtful = has_stems and not by_stem and len(whole) > _NEARLY_ALL * len(ids)
    (account.warnings if is_doubtful and options.group_stems is None else account.notes).append(
        note + "."
    )
    return groups


def shared_groups(labels: tuple[str, ...], column: Cells) -> list[str]:
    """Those of the training rows' groups that also have rows in `column`."""
    ids = column.text()
    present = {name.casefold() for names in (ids, *possible_stems(ids)) for name in names}
    return [label for label in labels if label.casefold() in present]


def _without_case(ids: np.ndarray) -> np.ndarray:
    return np.array([id.casefold() for id in ids], dtype=object)


def warn_of_case(name: str, ids: np.ndarray, groups: Groups, account: Account) -> None:
    usual = np.array(groups.labels, dtype=object)[groups.codes]
    if pairs := list(dict.fromkeys(zip(usual[usual != ids], ids[usual != ids], strict=True))):
        shown = samples_listed(pairs, lambda pair: f"{quoted(pair[0])} and {quoted(pair[1])}", 3)
        account.warnings.append(
            Message(
                "Ids in {} that differ only in case were put in one group: {}. To keep them "
                "apart, set {}.",
                quoted(name),
                shown,
                mention("categorical", name),
            )
        )
