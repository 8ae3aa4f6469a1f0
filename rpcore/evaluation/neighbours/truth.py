"""The neighbours and distances that rows have before any reduction, by an exact search."""

from dataclasses import dataclass

import numpy as np

from rpcore.projections.sparse import Matrix, dense, row_squares
from rpcore.threads import checkpoint

_CELLS_AT_ONCE = 2**22
_ROUNDING = 1e-12
"""Squared distances that differ by this share of the rows' squared lengths are equal."""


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
        near = self.near[queries]
        return (near[np.arange(len(near))[:, None], found >> 3] >> (found & 7) & 1).mean(axis=2)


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
    step = max(16, _CELLS_AT_ONCE // n)
    for start in range(0, m, step):
        checkpoint()
        block = slice(start, start + step)
        inner = dense(queries[block] @ transposed)
        own = (start <= first) & (first < start + step)
        between[own] = inner[first[own] - start, second[own]]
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
