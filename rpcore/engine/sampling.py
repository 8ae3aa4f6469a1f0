"""Seeds, samples of rows, and the dealing of rows into outer and inner folds.

scikit-learn's splitters would do, but importing it takes longer than a small comparison runs, and
the folds that a seed gives must not change with its version.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

_PORTION_CELLS = 2**22
_MANY_GROUPS = 2000
_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples spread evenly between whole numbers, in every stretch."""


@lru_cache(maxsize=4096)  # every fold asks for the same members' seeds
def derive(seed: int, purpose: str, *position: int) -> int:
    """A 32-bit seed for one purpose, such as member 3's projection."""
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *position))
    return int(sequence.generate_state(1)[0])


def sample_rows(n: int, size: int, seed: int) -> np.ndarray:
    """At most `size` of the positions below `n`, ascending."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, size, replace=False))


def deal(strata: np.ndarray, groups: np.ndarray | None, parts: int, seed: int) -> np.ndarray:
    """(n,) part of each row: equal parts, each with its share of every stratum."""
    if groups is not None:
        return _deal_groups(strata, groups, [1.0] * parts, seed)
    return _shuffled_rank(strata, seed) % parts


def hold_out(strata: np.ndarray, groups: np.ndarray | None, share: float, seed: int) -> np.ndarray:
    """(n,) True for about `share` of the rows of every stratum."""
    if groups is not None:
        return _deal_groups(strata, groups, [1 - share, share], seed) == 1
    rank = _shuffled_rank(strata, seed)
    return np.floor((rank + 1) * share + 0.5) > np.floor(rank * share + 0.5)


def _shuffled_rank(strata: np.ndarray, seed: int) -> np.ndarray:
    """Each row's place when strata follow one another, each in random order."""
    shuffle = np.random.default_rng(seed).permutation(len(strata))
    return np.argsort(np.lexsort((shuffle, strata)))


def _deal_groups(
    strata: np.ndarray, groups: np.ndarray, shares: Sequence[float], seed: int
) -> np.ndarray:
    """Large groups first, each to the part that has least of its strata so far.

    The order is blurred: by size alone, groups of unequal sizes would be dealt alike each repeat.
    """
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    if len(first) > _MANY_GROUPS:  # chance evens so many out, and much sooner
        places = _shuffled_rank(strata[first], seed) * _GOLDEN % 1
        return np.searchsorted(np.cumsum(shares) / sum(shares), places, "right")[codes]
    content = np.zeros((codes.max() + 1, strata.max() + 1))
    np.add.at(content, (codes, strata), 1)
    sizes = content.sum(axis=1) * np.random.default_rng(seed).uniform(0.25, 1, len(content))
    rarity = 1 / np.maximum(content.sum(axis=0), 1)
    held = np.zeros((len(shares), content.shape[1]))
    part_of = np.empty(len(content), dtype=np.int64)
    for group in np.argsort(-sizes):
        part = np.lexsort((held.sum(axis=1), held @ (content[group] * rarity)))[0]
        held[part] += content[group] / shares[part]
        part_of[group] = part
    return part_of[codes]


def joined_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return (n,) codes from 0 that rows share if either grouping links them, even indirectly."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = (np.unique(codes, return_inverse=True)[1] for codes in (first, second))
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return connected_components(links, directed=False)[1][first].astype(np.int64)


def within_groups(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return (n, …) values less the mean of their row's group."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(sums, codes, values)
    return values - (sums.T / sizes).T.astype(values.dtype)[codes]


def portions(rows: int, cells_each: int) -> list[slice]:
    """Runs of rows whose working arrays stay small."""
    size = max(1, _PORTION_CELLS // cells_each)
    return [slice(start, start + size) for start in range(0, rows, size)]
