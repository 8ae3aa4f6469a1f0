"""Groups the rows of one subject, by their ids or by the stems of those.

A stem is the subject in a sample's name, such as P07 in P07_visit2.raw or in rep1_P07. Names are
cut at their separators and where letters meet digits. Any run of those parts may name the subject,
and the table's values decide which one does.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpcore.data.design import Factor, is_nested
from rpcore.data.related import FEWEST_SUBJECTS, MOST_REPLICATES, Likeness
from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, private, quoted, samples_listed
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.formats.table import match_names
from rpcore.reading.meaning.columns import Place, category_labels
from rpcore.reading.options import ReadOptions

_NEARLY_ALL = 0.9

_FIELD = re.compile(r"[^\W_]+")
_PART = re.compile(r"\d+|[^\W\d_]+")
_MOST_CUTS = 6
_LUCK = 1e-4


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
    """Return those of the training rows' groups that also have rows in `column`."""
    ids = column.text()
    shortened = dict(possible_stems(ids)).values()
    present = {name.casefold() for names in (ids, *shortened) for name in names}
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


def possible_stems(ids: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each way to shorten the names: less their end, less their start, or one field.

    Each comes with a key. A model stores the one that gave its subjects, so keys must not change.
    """
    parts, fields = ([list(pattern.finditer(name)) for name in ids] for pattern in (_PART, _FIELD))

    def way(key: str, found: list, k: int, cut: Callable[..., str]) -> tuple[str, np.ndarray]:
        rows = zip(ids, found, strict=True)
        return f"{key} {k}", _array(
            [cut(name, at, k) if len(at) > k else name for name, at in rows]
        )

    for unit, found in ("fields", fields), ("parts", parts):
        cuts = range(1, min(max(map(len, found)), _MOST_CUTS))
        for k in cuts:
            yield way(f"less last {unit}", found, k, lambda name, at, k: name[: at[-k - 1].end()])
            yield way(f"first {unit}", found, k, lambda name, at, k: name[: at[k - 1].end()])
        for k in cuts:
            yield way(f"less first {unit}", found, k, lambda name, at, k: name[at[k].start() :])
    for k in range(1, min(max(map(len, fields)), _MOST_CUTS) - 1):
        yield way("field", fields, k, lambda name, at, k: at[k][0])
        yield way(
            "less field", fields, k, lambda name, at, k: name[: at[k].start()] + name[at[k].end() :]
        )


def subject_stems(ids: np.ndarray, values: Likeness) -> np.ndarray | None:
    """Return the stems whose rows are clearly alike or share a target, at their coarsest."""
    fewest = max(FEWEST_SUBJECTS, len(values.dataset.classes) + 1)
    candidates = [
        (stems, codes)
        for stems, codes in _distinct_groupings(ids)
        # Names such as case_1 and control_1 number the samples of a class, not repeats of one.
        if codes.max() + 1 >= fewest and np.bincount(codes).max() <= len(codes) / 3
    ]
    evidence = [values.evidence_for(codes) for _, codes in candidates]
    if max(evidence, default=0) < 1:
        # The target alone is too weak a sign for an ending, which may just count within each site.
        starts = (pair for pair in candidates if all(map(str.startswith, ids, pair[0])))
        sharing = [pair for pair in starts if share_a_target(pair[1], values.y)]
        return min(sharing, key=lambda pair: pair[1].max())[0] if sharing else None
    stems, codes = candidates[int(np.argmax(evidence))]
    for wider, wider_codes in sorted(candidates, key=lambda pair: -pair[1].max()):
        is_wider = wider_codes.max() < codes.max() and is_nested(codes, wider_codes)
        if is_wider and (
            values.evidence_for(wider_codes, codes) >= 0.7
            or share_a_target(
                *(each[np.unique(codes, return_index=True)[1]] for each in (wider_codes, values.y))
            )
        ):
            stems, codes = wider, wider_codes
    return stems


def plain_stems(ids: np.ndarray) -> np.ndarray | None:
    """Return the first shortening under which most rows have a fellow, whatever their values."""
    return next((stems for stems, _ in _distinct_groupings(ids)), None)


def share_a_target(codes: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether each small group has one value of the target, which luck would hardly do."""
    groups, first = np.unique(codes, return_index=True)
    if not y.size or len(y) > MOST_REPLICATES * len(groups):
        return False
    values = np.unique(y, axis=0, return_inverse=True)[1].ravel()
    agreement = np.sum((np.bincount(values) / len(y)) ** 2)
    is_shared = np.array_equal(values, values[first][np.searchsorted(groups, codes)])
    return is_shared and bool(agreement ** (len(y) - len(groups)) < _LUCK)


def _distinct_groupings(ids: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield stems with their codes, once for each grouping in which many rows have a fellow."""
    seen = set()
    for _, stems in possible_stems(ids):
        codes = pd.factorize(_array([stem.casefold() for stem in stems]))[0]
        is_grouping = (codes.max() > 0 or len(ids) < FEWEST_SUBJECTS) and np.mean(
            np.bincount(codes)[codes] > 1
        ) >= 0.3
        if is_grouping and (key := codes.tobytes()) not in seen:
            seen.add(key)
            yield stems, codes


def _array(texts: list[str]) -> np.ndarray:
    return np.array(texts, dtype=object)
