"""Measures recall among all rows of a file, by streaming them past a sample of queries.

Each block gives its rows that are nearest to each query, by the original values and by each code,
and only the nearest so far are kept. So the memory does not grow with the file.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import numpy as np

from rpcore.data.steps import Preprocessor
from rpcore.engine.execution.local import Executor, poll
from rpcore.engine.execution.threads import Watch
from rpcore.engine.quantiser import Quantiser, unit_rows
from rpcore.engine.sparse import Matrix, dense, row_squares
from rpcore.engine.training import Rows
from rpcore.evaluation.neighbour_scorer import to_unit_length
from rpcore.evaluation.neighbour_search import ranked, shares_kept
from rpcore.evaluation.sizes import FETCHED

T = TypeVar("T")
QUERIES = 500
"""They give a recall to within about 0.01."""
_ROWS_AT_ONCE = 8192
_MOST_AT_ONCE = 4
_ROUNDING = 1e-11
"""Squared distances that differ by this share of the query's squared length are equal."""


@dataclass(frozen=True, eq=False)
class Index:
    """One way to store rows and to search them."""

    matrix: np.ndarray
    """(p, d) from centred rows to reduced ones."""
    quantiser: Quantiser
    by_cosine: tuple[bool, ...]
    """For each search of the rounded rows, whether it goes by cosine or by Euclidean distance."""


@dataclass(frozen=True, eq=False)
class Probe:
    """Queries, and the indexes to try them on."""

    queries: Matrix
    """As the file has them."""
    are_in_file: bool
    """Whether each query is among the rows, and must not count as its own neighbour."""
    preprocessor: Preprocessor
    mean: np.ndarray
    indexes: tuple[Index, ...]
    neighbours: int
    cosine: bool

    def prepared(self, X: Matrix) -> Matrix:
        values = self.preprocessor.transform(X)
        return to_unit_length(values) if self.cosine else values


@dataclass(frozen=True, eq=False)
class Nearest:
    """Of m queries, among the rows so far. All distances are squared, and ascend by `order`."""

    true: np.ndarray
    """(m, k + 1) the least distances."""
    order: np.ndarray
    """(searches, m, fetched + 1) what each search ranks its nearest rows by."""
    distances: np.ndarray
    """The true distances of those rows."""


def recalls_among(
    blocks: Iterable[Matrix], rows: int, probe: Probe, executor: Executor, watch: Watch
) -> np.ndarray:
    """Return the (searches, 2, m) recalls, plain and rescored, among `rows` rows in blocks."""
    return recalls_of(nearest_among(blocks, rows, probe, executor, watch), probe)


def nearest_among(
    blocks: Iterable[Matrix], rows: int, probe: Probe, executor: Executor, watch: Watch
) -> Nearest:
    parts = in_parts(_nearest_in, blocks, rows, probe, executor, watch)
    return reduce(_merged, (nearest for _, nearest in parts))


def recalls_of(nearest: Nearest, probe: Probe) -> np.ndarray:
    queries = probe.prepared(probe.queries)
    slack = _ROUNDING * row_squares(_centred(queries, probe.mean))[:, None]
    true, found = nearest.true, nearest.distances
    if probe.are_in_file:
        is_itself = found <= true[:, :1] + slack
        is_itself[..., -1] = True  # an index that missed the query gives up its last row
        kept = np.arange(found.shape[2]) != is_itself.argmax(axis=2)[..., None]
        true, found = true[:, 1:], found[kept].reshape(*found.shape[:2], -1)
    k = min(probe.neighbours, true.shape[1])
    reach = true[:, k - 1 : k] * (1 + _ROUNDING) + slack
    return np.array([shares_kept(each[:, : FETCHED * k] <= reach, k) for each in found])


def in_parts(
    work: Callable[[Probe, Matrix], T],
    blocks: Iterable[Matrix],
    rows: int,
    probe: Probe,
    executor: Executor,
    watch: Watch,
) -> Iterator[tuple[Matrix, T]]:
    """Yield the rows in order, a few thousand at a time, each with what the workers made of it."""
    shared, waiting, read = executor.share(probe), deque[tuple[Matrix, Future]](), 0

    def finished() -> tuple[Matrix, T]:
        part, future = waiting.popleft()
        for _ in poll([future], watch.cancel):
            executor.check()
        return part, future.result()

    for block in blocks:
        for start in range(0, block.shape[0], _ROWS_AT_ONCE):
            part = block[start : start + _ROWS_AT_ONCE]
            waiting.append((part, executor.fetch(executor.submit(work, shared, part))))
            if len(waiting) > min(executor.workers, _MOST_AT_ONCE):
                yield finished()
        read += block.shape[0]
        if watch.progress:
            watch.progress(min(read / rows, 1))
    while waiting:
        yield finished()


def _nearest_in(probe: Probe, X: Matrix) -> Nearest:
    rows, queries = probe.prepared(X), probe.prepared(probe.queries)
    exact, k = _distances(rows, queries, probe), probe.neighbours
    both, order, distances = (Rows(rows, probe.mean), Rows(queries, probe.mean)), [], []
    for index in probe.indexes:
        points, reduced = ((part.X @ index.matrix.astype(probe.mean.dtype)) for part in both)
        points, reduced = (part.astype(index.matrix.dtype) for part in (points, reduced))
        reduced = unit_rows(reduced) if index.quantiser.directions else reduced
        points = index.quantiser.rounded(points)
        for by_cosine in index.by_cosine:
            found, far = ranked(points, reduced, FETCHED * k + 1, by_cosine)
            order.append(far)
            distances.append(np.take_along_axis(exact, found, axis=1))
    exact.partition(min(k, exact.shape[1] - 1), axis=1)
    nearest = np.sort(exact[:, : k + 1]), np.array(order), np.array(distances)
    return Nearest(*map(_padded, nearest, (k + 1, FETCHED * k + 1, FETCHED * k + 1)))


def _padded(values: np.ndarray, width: int) -> np.ndarray:
    """Give a block of few rows the shape of the others."""
    missing = np.full((*values.shape[:-1], width - values.shape[-1]), np.inf)
    return np.concatenate([values, missing], axis=-1)


def _centred(rows: Matrix, mean: np.ndarray) -> Matrix:
    """About a distant origin, squared lengths would drown the distances."""
    return rows - mean.astype(np.float64) if isinstance(rows, np.ndarray) else rows


def _distances(rows: Matrix, queries: Matrix, probe: Probe) -> np.ndarray:
    if isinstance(rows, np.ndarray) and isinstance(queries, np.ndarray):
        rows, queries = _centred(rows, probe.mean), _centred(queries, probe.mean)
    distances = dense(queries @ rows.T)
    distances *= -2
    if probe.cosine:
        distances += 2
    else:
        distances += row_squares(rows)
        distances += row_squares(queries)[:, None]
    return np.maximum(distances, 0, out=distances)


def _merged(first: Nearest, second: Nearest) -> Nearest:
    true = np.sort(np.hstack([first.true, second.true]))[:, : first.true.shape[1]]
    order = np.concatenate([first.order, second.order], axis=2)
    distances = np.concatenate([first.distances, second.distances], axis=2)
    kept = np.argsort(order, axis=2, kind="stable")[..., : first.order.shape[2]]
    return Nearest(true, *(np.take_along_axis(both, kept, axis=2) for both in (order, distances)))
