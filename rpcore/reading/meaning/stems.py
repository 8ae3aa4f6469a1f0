"""The subject in a sample's name, such as P07 in P07_visit2.raw or in rep1_P07.

Names are cut at their separators and where letters meet digits. Any run of those parts may name
the subject, and the table's values decide which one does.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rpcore.data.design import is_nested
from rpcore.data.related import FEWEST_SUBJECTS, MOST_REPLICATES, Likeness

_FIELD = re.compile(r"[^\W_]+")
_PART = re.compile(r"\d+|[^\W\d_]+")
_MOST_CUTS = 6
_LUCK = 1e-4


def possible_stems(ids: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each way to shorten the names: less their end, less their start, or one field."""
    parts, fields = ([list(pattern.finditer(name)) for name in ids] for pattern in (_PART, _FIELD))
    for found in fields, parts:
        rows, most = list(zip(ids, found, strict=True)), min(max(map(len, found)), _MOST_CUTS)
        for k in range(1, most):
            yield _array([name[: at[-k - 1].end()] if len(at) > k else name for name, at in rows])
            yield _array([name[: at[k - 1].end()] if len(at) > k else name for name, at in rows])
        for k in range(1, most):
            yield _array([name[at[k].start() :] if len(at) > k else name for name, at in rows])
    for k in range(1, min(max(map(len, fields)), _MOST_CUTS) - 1):
        rows = list(zip(ids, fields, strict=True))
        yield _array([at[k][0] if len(at) > k else name for name, at in rows])
        yield _array(
            [
                name[: at[k].start()] + name[at[k].end() :] if len(at) > k else name
                for name, at in rows
            ]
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
    for stems in possible_stems(ids):
        codes = pd.factorize(_array([stem.casefold() for stem in stems]))[0]
        is_grouping = (codes.max() > 0 or len(ids) < FEWEST_SUBJECTS) and np.mean(
            np.bincount(codes)[codes] > 1
        ) >= 0.3
        if is_grouping and (key := codes.tobytes()) not in seen:
            seen.add(key)
            yield stems, codes


def _array(texts: list[str]) -> np.ndarray:
    return np.array(texts, dtype=object)
