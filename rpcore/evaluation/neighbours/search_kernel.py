"""The inner loop of `search`. Importing this loads Numba.

A tile is flat and of a fixed size, which lets the compiler vectorise the loop over its points.
"""

import numpy as np

from rpcore.projections.kernels import kernel

STAGE, TILE = 8, 256
"""The dimensions and the points of a tile, which stays in the cache while all queries meet it."""
_SIZES = STAGE * TILE


@kernel(fastmath={"contract"})
def search_stage(
    inner: np.ndarray, queries: np.ndarray, tiles: np.ndarray, cosine: bool, found: np.ndarray
) -> None:
    """Add a stage's coordinates to the inner products (b, n), one after another.

    After the j-th, `found[j]` (b, k) gets the nearest points. `queries` is (b, STAGE), and each of
    `tiles` holds its points' coordinates (STAGE, TILE) and then their sizes (STAGE, TILE).
    """
    dims, _, k = found.shape
    kept = np.full((len(queries), STAGE, k), np.inf, inner.dtype)
    kept[:, dims:] = -np.inf
    words, after = np.empty(TILE // 8, np.uint64), np.empty(TILE, inner.dtype)
    nearer = words.view(np.bool_)
    for t in range(len(tiles)):
        tile, start = tiles[t], t * TILE
        for q in range(len(queries)):
            sums = inner[q, start : start + TILE]
            if dims == 1:  # as a constant, the depth lets the compiler unroll the inner loop
                _screen(sums, queries[q], tile, cosine, kept[q], 1, after, nearer)
            else:
                _screen(sums, queries[q], tile, cosine, kept[q], STAGE, after, nearer)
            for word in range(len(words)):
                if not words[word]:
                    continue
                for i in range(8 * word, 8 * word + 8):
                    if not nearer[i]:
                        continue
                    total = sums[i]
                    for j in range(dims):
                        total += tile[j * TILE + i] * queries[q, j]
                        far = _far(total, tile[_SIZES + j * TILE + i], cosine)
                        if far < kept[q, j, 0]:
                            _replace_farthest(kept, found, q, j, far, start + i)
            for i in range(TILE):
                sums[i] = after[i]


@kernel(inline="always")
def _screen(
    sums: np.ndarray,
    query: np.ndarray,
    tile: np.ndarray,
    cosine: bool,
    kept: np.ndarray,
    depth: int,
    after: np.ndarray,
    nearer: np.ndarray,
) -> None:
    """Flag the points that at some dimension are nearer than the farthest that is kept."""
    for i in range(TILE):
        total, is_nearer = sums[i], False
        for j in range(depth):
            total += tile[j * TILE + i] * query[j]
            is_nearer |= _far(total, tile[_SIZES + j * TILE + i], cosine) < kept[j, 0]
        after[i], nearer[i] = total, is_nearer


@kernel()
def _far(inner: float, size: float, cosine: bool) -> float:
    """A number that orders the points as their distances from one query do."""
    return size * inner if cosine else size - inner


@kernel()
def _replace_farthest(
    kept: np.ndarray, found: np.ndarray, q: int, j: int, far: float, point: int
) -> None:
    """`kept[q, j]` is a heap with the farthest on top, and `found[j, q]` has its points."""
    at, k = 0, kept.shape[2]
    while 2 * at + 1 < k:
        left = 2 * at + 1
        child = left + (kept[q, j, min(left + 1, k - 1)] > kept[q, j, left])
        if kept[q, j, child] <= far:
            break
        kept[q, j, at], found[j, q, at] = kept[q, j, child], found[j, q, child]
        at = child
    kept[q, j, at], found[j, q, at] = far, point
