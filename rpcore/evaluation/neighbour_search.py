"""Exact searches for the nearest rows: before a reduction, and at all its dimensions at once.

Inner products are running sums over the coordinates. They cross a gap in the dimensions by one
matrix product, and one pass over the points serves a stage of several dimensions in a row.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.sparse import Matrix, dense, row_squares

_TRUTH_CELLS_AT_ONCE = 2**22
_ROUNDING = 1e-12
"""Squared distances that differ by this share of the rows' squared lengths are equal."""
_CLOSE = 1e-3
"""Neighbours nearer than this, as `Truth.closeness` has it, are told apart in double precision."""


@dataclass(frozen=True, eq=False)
class Truth:
    """Of m queries among n searched rows."""

    near: np.ndarray
    """(m, ⌈n / 8⌉) a bit for each row that is among the k nearest, or ties with the k-th."""
    first: np.ndarray
    second: np.ndarray
    """Random pairs of a query and a searched row, whose distances the reductions distort."""
    distances: np.ndarray
    """Of those pairs, squared."""
    identical: int
    """Pairs that were drawn and skipped, since their rows are the same."""
    closeness: float
    """The squared distance to the k-th nearest over the squared length, where that is low."""

    def shares(self, queries: slice, found: np.ndarray) -> np.ndarray:
        """(D, b) the share of true neighbours among `found` (D, b, k), for b of the queries."""
        return self.are_near(queries, found).mean(axis=2)

    def are_near(self, queries: slice, found: np.ndarray) -> np.ndarray:
        """Mark the true neighbours among `found` (…, b, k), for b of the queries."""
        near = self.near[queries]
        return near[np.arange(len(near))[:, None], found >> 3] >> (found & 7) & 1

    def precision(self, usual: np.dtype) -> np.dtype:
        return np.dtype(np.float64) if self.closeness < _CLOSE else usual

    def in_precision(
        self, points: np.ndarray, queries: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return reduced rows in a precision that can tell these neighbours apart."""
        dtype = self.precision(points.dtype)
        return points.astype(dtype, copy=False), queries.astype(dtype, copy=False)


def find_truth(rows: Matrix, queries: Matrix, k: int, cosine: bool, pairs: int, seed: int) -> Truth:
    """From float64 rows, which for `cosine` have unit length or none."""
    (n, _), (m, _) = rows.shape, queries.shape
    if not isinstance(rows, np.ndarray):
        queries = type(rows)(queries)
    elif not cosine:  # about a distant origin, squared lengths would drown the distances
        mean = rows.mean(axis=0)
        rows, queries = rows - mean, dense(queries) - mean
    transposed = rows.T if isinstance(rows, np.ndarray) else rows.T.tocsr()
    row_sizes, query_sizes = row_squares(rows), row_squares(queries)
    first, second = np.random.default_rng(seed).integers([[m], [n]], size=(2, pairs))
    near, radii, between = np.empty((m, -(-n // 8)), np.uint8), np.empty(m), np.empty(pairs)
    step = max(16, _TRUTH_CELLS_AT_ONCE // n)
    for start in range(0, m, step):
        checkpoint()
        block = slice(start, start + step)
        inner = dense(queries[block] @ transposed)
        inside = (start <= first) & (first < start + step)
        between[inside] = inner[first[inside] - start, second[inside]]
        # Half the squared distance, less half the query's own squared length.
        far = np.subtract(0.5 if cosine else row_sizes / 2, inner, out=inner)
        last = np.partition(far, k - 1, axis=1)[:, k - 1]
        radii[block] = query_sizes[block] + 2 * last
        reach = last + _ROUNDING * (query_sizes[block] + np.abs(last))
        near[block] = np.packbits(far <= reach[:, None], axis=1, bitorder="little")
    sizes = query_sizes[first] + row_sizes[second]
    distances = sizes - 2 * between
    apart = distances > _ROUNDING * sizes
    closeness = np.quantile(radii / np.maximum(query_sizes, np.finfo(float).tiny ** 0.5), 0.02)
    return Truth(
        near, first[apart], second[apart], distances[apart], int(np.sum(~apart)), float(closeness)
    )


_QUERIES_AT_ONCE, _POINTS_AT_ONCE = 128, 1024
_CELLS_AT_ONCE = 2**23


def nearest(
    points: np.ndarray, queries: np.ndarray, dims: np.ndarray, k: int, cosine: bool
) -> Iterator[tuple[slice, np.ndarray]]:
    """For b queries at a time, the positions (D, b, k) of their k nearest points, in no order.

    `points` (n, d) and `queries` (m, d) share a dtype, and `dims` ascend. A tie goes to the
    point that was nearest at a lower dimension, or else to a random one.
    """
    from rpcore.evaluation.neighbour_kernel import STAGE, TILE, search_stage  # loads Numba

    # In sorted rows each point could be the nearest so far, which is the slow case.
    order = np.random.default_rng(0).permutation(len(points))
    points = points[np.resize(order, -(-len(points) // TILE) * TILE)]
    runs = np.split(np.arange(len(dims)), np.flatnonzero(np.diff(dims) > 1) + 1)
    stages = [run[start : start + STAGE] for run in runs for start in range(0, len(run), STAGE)]
    spans = [(dims[stage[0]] - 1, dims[stage[-1]]) for stage in stages]
    tiles, squares, summed = [], np.zeros(len(order)), 0
    for low, high in spans:
        squares += row_squares(points[: len(order), summed:low])
        tiles.append(_tiles(points, squares, low, high, cosine, (STAGE, TILE)))
        summed = low
    columns = points.reshape(-1, TILE, points.shape[1]).mT
    step = int(np.clip(_CELLS_AT_ONCE // len(points), 16, _QUERIES_AT_ONCE))
    for start in range(0, len(queries), step):
        block = queries[start : start + step]
        inner, spare = np.zeros((2, len(columns), len(block), TILE), points.dtype)
        found = np.zeros((len(dims) + 1, len(block), k), np.int64)
        found[0], summed = np.arange(k), 0
        for stage, (low, high), stage_tiles in zip(stages, spans, tiles, strict=True):
            checkpoint()
            if summed < low:
                inner += np.matmul(block[:, summed:low], columns[:, summed:low], out=spare)
            stage_rows = np.zeros((len(block), STAGE), points.dtype)
            stage_rows[:, : high - low] = block[:, low:high]
            search_stage(
                inner, spare, stage_rows, stage_tiles, cosine, found[stage[0] : stage[-1] + 2]
            )
            inner, spare, summed = spare, inner, high
        yield slice(start, start + step), order[found[1:]]


def ranked(
    points: np.ndarray,
    queries: np.ndarray,
    count: int,
    cosine: bool,
    reach: np.ndarray | float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's nearest points (m, count) in order, and what they are ranked by.

    That is minus the inner product with the point's direction, or else half the squared distance
    less half the query's squared length. A tie goes to the first point. Points are sought only
    below `reach` (m, 1), which is quicker; places that stay empty have it, and the first point.
    """
    from rpcore.evaluation.neighbour_kernel import keep_least  # loads Numba

    sizes = row_squares(points)
    if cosine:
        factors, offsets = -(np.where(sizes > 0, sizes, np.inf) ** -0.5), np.zeros_like(sizes)
    else:
        factors, offsets = np.full_like(sizes, -1), sizes / 2
    factors, offsets = factors.astype(points.dtype), offsets.astype(points.dtype)
    shape = len(queries), min(count, len(points))
    positions, order = np.zeros(shape, np.int64), np.full(shape, reach, points.dtype)
    for start in range(0, len(points), _POINTS_AT_ONCE):
        checkpoint()
        some = slice(start, start + _POINTS_AT_ONCE)
        keep_least(queries @ points[some].T, factors[some], offsets[some], start, order, positions)
    return positions, order


def shares_kept(are_near: np.ndarray, k: int) -> np.ndarray:
    """Return (2, m) recalls, plain and rescored, from which of the ranked rows are neighbours."""
    return np.stack([are_near[:, :k].sum(axis=1), np.minimum(are_near.sum(axis=1), k)]) / k


def _tiles(
    points: np.ndarray,
    before: np.ndarray,
    low: int,
    high: int,
    cosine: bool,
    shape: tuple[int, int],
) -> np.ndarray:
    """The columns from `low` to `high` of the first n points, and the points' sizes after each.

    `before` (n,) holds their squared lengths up to `low`.
    A size is half the squared length or, for `cosine`, minus one over the length. Where a tile has
    room to spare it is NaN, which is never nearer.
    """
    n = len(before)
    (stage, tile), columns = shape, points[:n, low:high].T
    squares = before + np.cumsum(columns**2, axis=0, dtype=np.float64)
    sizes = -(np.where(squares > 0, squares, np.inf) ** -0.5) if cosine else squares / 2
    both = np.zeros((2 * stage, len(points)), points.dtype)
    both[stage:] = np.nan
    both[: high - low, :n], both[stage : stage + high - low, :n] = columns, sizes
    return both.reshape(2 * stage, -1, tile).swapaxes(0, 1).reshape(-1, 2 * stage * tile)
