"""An exact search for the nearest rows at every dimension of a nested projection at once.

Inner products are running sums over the coordinates. They cross a gap in the dimensions by one
matrix product, and one pass over the points serves a stage of several dimensions in a row.
"""

from collections.abc import Iterator

import numpy as np

from rpcore.projections.sparse import row_squares
from rpcore.threads import checkpoint

_QUERIES_AT_ONCE = 128
_CELLS_AT_ONCE = 2**23


def nearest(
    points: np.ndarray, queries: np.ndarray, dims: np.ndarray, k: int, cosine: bool
) -> Iterator[tuple[slice, np.ndarray]]:
    """For b queries at a time, the positions (D, b, k) of their k nearest points, in no order.

    `points` (n, d) and `queries` (m, d) share a dtype, and `dims` ascend. A tie goes to the
    point that was nearest at a lower dimension, or else to a random one.
    """
    from rpcore.evaluation.neighbours.search_kernel import STAGE, TILE, search_stage  # loads Numba

    # In sorted rows each point could be the nearest so far, which is the slow case.
    order = np.random.default_rng(0).permutation(len(points))
    points = points[np.resize(order, -(-len(points) // TILE) * TILE)]
    runs = np.split(np.arange(len(dims)), np.flatnonzero(np.diff(dims) > 1) + 1)
    stages = [run[start : start + STAGE] for run in runs for start in range(0, len(run), STAGE)]
    spans = [(dims[stage[0]] - 1, dims[stage[-1]]) for stage in stages]
    tiles = [_tiles(points, len(order), *span, cosine, (STAGE, TILE)) for span in spans]
    columns = points.reshape(-1, TILE, points.shape[1]).mT
    step = int(np.clip(_CELLS_AT_ONCE // len(points), 16, _QUERIES_AT_ONCE))
    for start in range(0, len(queries), step):
        block = queries[start : start + step]
        inner, spare = np.zeros((2, len(columns), len(block), TILE), points.dtype)
        found = np.zeros((len(dims) + 1, len(block), k), np.int64)
        found[0], summed = np.arange(k), 0
        for stage, (low, high), own_tiles in zip(stages, spans, tiles, strict=True):
            checkpoint()
            if summed < low:
                inner += np.matmul(block[:, summed:low], columns[:, summed:low], out=spare)
            own = np.zeros((len(block), STAGE), points.dtype)
            own[:, : high - low] = block[:, low:high]
            search_stage(inner, spare, own, own_tiles, cosine, found[stage[0] : stage[-1] + 2])
            inner, spare, summed = spare, inner, high
        yield slice(start, start + step), order[found[1:]]


def _tiles(
    points: np.ndarray, n: int, low: int, high: int, cosine: bool, shape: tuple[int, int]
) -> np.ndarray:
    """The columns from `low` to `high` of the first n points, and the points' sizes after each.

    A size is half the squared length or, for `cosine`, minus one over the length. Where a tile has
    room to spare it is NaN, which is never nearer.
    """
    (stage, tile), columns = shape, points[:n, low:high].T
    squares = row_squares(points[:n, :low]) + np.cumsum(columns**2, axis=0, dtype=np.float64)
    sizes = -(np.where(squares > 0, squares, np.inf) ** -0.5) if cosine else squares / 2
    both = np.zeros((2 * stage, len(points)), points.dtype)
    both[stage:] = np.nan
    both[: high - low, :n], both[stage : stage + high - low, :n] = columns, sizes
    return both.reshape(2 * stage, -1, tile).swapaxes(0, 1).reshape(-1, 2 * stage * tile)
