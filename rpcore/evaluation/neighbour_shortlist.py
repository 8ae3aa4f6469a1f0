"""Draws from a file the rows that are near any query, so that codes are tried on those alone.

Rounding every row of a large file for every code would take far longer than the comparison. Leaving
out rows that are no true neighbours can only raise a recall, and only if a code would have found
them. So a recall on the shortlist stands if the code finds next to nothing near the list's edge.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Watch, one_blas_thread
from rpcore.engine.sparse import Matrix, dense, row_squares
from rpcore.evaluation.neighbour_search import ranked
from rpcore.evaluation.whole_file import Nearest, Probe, in_parts

_DEPTH = 10
"""Each query lists this many times the neighbours that it wants."""
_MOST_CELLS = 2**27
_SLACK = 1e-4
_NEAR_THE_EDGE = 0.002
"""At most this share of the found rows may lie in the outer half of their query's list."""


@dataclass(frozen=True, eq=False)
class Shortlist:
    rows: np.ndarray
    """As the file has them."""
    distances: np.ndarray
    """(m, depth) ascending: the squared distances of each query's nearest rows."""

    def suffices(self, nearest: Nearest, neighbours: int) -> bool:
        """Tell from searches among these rows whether the file's other rows would not matter."""
        found, depth = nearest.distances[..., : neighbours + 1], self.distances.shape[1]
        outer = (found > self.distances[:, depth // 2, None]).mean()
        return bool(outer <= _NEAR_THE_EDGE and (found <= self.distances[:, -1:]).all())


def is_worth_it(probe: Probe, rows: int) -> bool:
    """Tell whether a shortlist fits in memory, and is much shorter than the file."""
    queries, width = probe.queries.shape
    most = queries * _DEPTH * probe.neighbours
    return (
        isinstance(probe.queries, np.ndarray) and most * width <= _MOST_CELLS and 2 * most <= rows
    )


def shortlist(
    blocks: Iterable[Matrix],
    rows: int,
    probe: Probe,
    sample: Matrix,
    dtype: np.dtype,
    executor: Executor,
    watch: Watch,
) -> Shortlist:
    """Read the file once, and keep only the rows that are still on some query's list.

    `sample` holds some of its rows. They tell how far a list can reach at most.
    """
    queries, depth, read = probe.queries.shape[0], _DEPTH * probe.neighbours, 0
    distances, listed = np.empty((queries, 0)), np.empty((queries, 0), int)
    kept: dict[int, np.ndarray] = {}
    centred, reach = _centred(probe, probe.queries, dtype), np.full((queries, 1), np.inf)
    if sample.shape[0] >= depth:
        with one_blas_thread():
            _, far = ranked(_centred(probe, sample, dtype), centred, depth, probe.cosine)
        sizes = np.abs(far[:, -1]) + row_squares(centred) + np.finfo(dtype).eps ** 4
        reach[:, 0] = far[:, -1] + _SLACK * sizes
    parts = in_parts(partial(_listed_in, centred, reach), blocks, rows, probe, executor, watch)
    for part, (near, positions) in parts:
        both = np.hstack([distances, near]), np.hstack([listed, read + positions])
        nearest = np.argsort(both[0], kind="stable")[:, :depth]
        distances, listed = (np.take_along_axis(each, nearest, axis=1) for each in both)
        new = np.unique(listed[listed >= read])
        kept.update(zip(new.tolist(), map(np.copy, dense(part[new - read])), strict=True))
        if len(kept) > 1.25 * listed.size:
            kept = {row: kept[row] for row in np.unique(listed).tolist()}
        read += part.shape[0]
    return Shortlist(np.array([kept[row] for row in np.unique(listed)]), distances)


def _listed_in(
    queries: np.ndarray, reach: np.ndarray, probe: Probe, X: Matrix
) -> tuple[np.ndarray, np.ndarray]:
    """Return the squared distances and the positions of each query's nearest rows."""
    rows, depth = _centred(probe, X, queries.dtype), _DEPTH * probe.neighbours
    positions, far = ranked(rows, queries, depth, probe.cosine, reach)
    return 2 * far + (2 if probe.cosine else row_squares(queries)[:, None]), positions


def _centred(probe: Probe, X: Matrix, dtype: np.dtype) -> np.ndarray:
    values = dense(probe.prepared(X))
    return np.subtract(values, probe.mean, out=np.empty(values.shape, dtype))
