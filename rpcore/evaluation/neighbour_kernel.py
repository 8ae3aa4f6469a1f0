"""The inner loops of `neighbour_search`. Importing this loads Numba.

A tile is flat and of a fixed size, which lets the compiler vectorise the loop over its points.
Arrays are indexed in full, since at this grain a slice costs more than the work on it.
"""

import numpy as np

from rpcore.engine.kernels import kernel

STAGE, TILE = 8, 256
"""The dimensions and the points of a tile, which stays in the cache while all queries meet it."""
_SIZES = STAGE * TILE
_RUN = 64
"""So many points are screened together, without a branch."""


@kernel(fastmath={"contract"})
def search_stage(
    before: np.ndarray,
    after: np.ndarray,
    queries: np.ndarray,
    tiles: np.ndarray,
    cosine: bool,
    found: np.ndarray,
) -> None:
    """Add a stage's coordinates, one by one, to inner products (tiles, b, TILE). Spoils `before`.

    `queries` is (b, STAGE). Each of `tiles` holds its points' coordinates (STAGE, TILE), and then
    their sizes. After the j-th coordinate, `found[j + 1]` (b, k) gets the nearest points.
    `found[0]` has any k to start from: the nearer they are, the fewer others need a second look.
    """
    known, nearest = found[0], found[1:]
    kept = np.full((STAGE, *known.shape), -np.inf, before.dtype)
    kept[: len(nearest)] = np.inf
    totals = np.empty(known.shape, before.dtype)
    for (q, rank), point in np.ndenumerate(known):
        t, i = divmod(point, TILE)
        totals[q, rank] = _follow(before, queries, tiles, cosine, kept, nearest, t, q, i)
        before[t, q, i] = np.nan  # so that it is not found twice
    words, flagged = np.empty(TILE // 8, np.uint64), np.empty(TILE // 8, np.int64)
    nearer, points = words.view(np.bool_), np.empty(TILE, np.int64)
    for t in range(len(tiles)):
        for q in range(len(queries)):
            # As constants, these leave one loop without branches.
            if len(nearest) == 1:
                _screen(before, after, queries, tiles, cosine, kept, nearer, t, q, 1)
            elif cosine:
                _screen(before, after, queries, tiles, True, kept, nearer, t, q, STAGE)
            else:
                _screen(before, after, queries, tiles, False, kept, nearer, t, q, STAGE)
            for at in range(_list_flagged(words, nearer, flagged, points)):
                _follow(before, queries, tiles, cosine, kept, nearest, t, q, points[at])
    for (q, rank), point in np.ndenumerate(known):
        after[point // TILE, q, point % TILE] = totals[q, rank]


@kernel()
def _far(inner: float, size: float, cosine: bool) -> float:
    """A number that orders the points as their distances from one query do."""
    return size * inner if cosine else size - inner


@kernel(inline="always")
def _screen(
    before: np.ndarray,
    after: np.ndarray,
    queries: np.ndarray,
    tiles: np.ndarray,
    cosine: bool,
    kept: np.ndarray,
    nearer: np.ndarray,
    t: int,
    q: int,
    depth: int,
) -> None:
    """Flag the points of a tile that at some dimension are nearer than the farthest one kept."""
    for i in range(TILE):
        total, is_nearer = before[t, q, i], False
        for j in range(depth):
            total += tiles[t, j * TILE + i] * queries[q, j]
            is_nearer |= _far(total, tiles[t, _SIZES + j * TILE + i], cosine) < kept[j, q, 0]
        after[t, q, i], nearer[i] = total, is_nearer


@kernel(inline="always")
def _list_flagged(
    words: np.ndarray, nearer: np.ndarray, flagged: np.ndarray, points: np.ndarray
) -> int:
    """Put them in `points`, with no branch to mispredict. `words` are the flags, eight to one."""
    some = count = 0
    for word in range(TILE // 8):
        flagged[some] = word
        some += words[word] != 0
    for at in range(some):
        for i in range(8 * flagged[at], 8 * flagged[at] + 8):
            points[count] = i
            count += nearer[i]
    return count


@kernel(inline="always")
def _follow(
    before: np.ndarray,
    queries: np.ndarray,
    tiles: np.ndarray,
    cosine: bool,
    kept: np.ndarray,
    nearest: np.ndarray,
    t: int,
    q: int,
    i: int,
) -> float:
    """Offer one point at each dimension, and return its last inner product.

    `kept[j, q]` is a heap with the farthest on top, and `nearest[j, q]` has its points.
    """
    total, k = before[t, q, i], kept.shape[2]
    for j in range(len(nearest)):
        total += tiles[t, j * TILE + i] * queries[q, j]
        far = _far(total, tiles[t, _SIZES + j * TILE + i], cosine)
        if far < kept[j, q, 0]:
            at = 0
            while 2 * at + 1 < k:
                left = 2 * at + 1
                child = left + (kept[j, q, min(left + 1, k - 1)] > kept[j, q, left])
                if kept[j, q, child] <= far:
                    break
                kept[j, q, at], nearest[j, q, at] = kept[j, q, child], nearest[j, q, child]
                at = child
            kept[j, q, at], nearest[j, q, at] = far, t * TILE + i
    return total


@kernel()
def keep_least(
    inner: np.ndarray,
    factors: np.ndarray,
    offsets: np.ndarray,
    start: int,
    least: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Merge `inner * factors + offsets` (m, n) into the ascending `least` (m, count). Spoils it.

    `positions` gets their columns, counted from `start`.
    """
    (m, n), last = inner.shape, least.shape[1] - 1
    for q in range(m):
        for low in range(0, n, _RUN):
            reach, is_any, high = least[q, last], False, min(low + _RUN, n)
            for i in range(np.uint64(low), np.uint64(high)):
                inner[q, i] = inner[q, i] * factors[i] + offsets[i]
                is_any |= inner[q, i] < reach
            if not is_any:
                continue
            for i in range(low, high):
                far, at = inner[q, i], last
                if far < least[q, last]:
                    while at > 0 and least[q, at - 1] > far:
                        least[q, at], positions[q, at] = least[q, at - 1], positions[q, at - 1]
                        at -= 1
                    least[q, at], positions[q, at] = far, start + i
