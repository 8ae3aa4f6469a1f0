"""The inner loops of `quantiser`. Importing this loads Numba."""

import numpy as np

from rpcore.engine.kernels import kernel

_ROUNDS = 8
_MOST_STRETCH = 1.4


@kernel()
def lloyd_levels(columns: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return (d, L) levels for (d, n) sorted columns, from `start` (L,) in standard deviations.

    In each round, a level moves to the mean of the values that are nearest to it.
    """
    (d, n), count = columns.shape, len(start)
    levels, sums = np.empty((d, count)), np.zeros(n + 1)
    for j in range(d):
        column = columns[j]
        mean, squares = column.mean(), 0.0
        for i in range(n):
            sums[i + 1] = sums[i] + (column[i] - mean)
            squares += (column[i] - mean) ** 2
        for at in range(count):
            levels[j, at] = mean + np.sqrt(squares / n) * start[at]
        for _ in range(_ROUNDS):
            low = 0
            for at in range(count):
                high = n
                if at + 1 < count:
                    high = np.searchsorted(column, (levels[j, at] + levels[j, at + 1]) / 2)
                if high > low:
                    levels[j, at] = mean + (sums[high] - sums[low]) / (high - low)
                    low = high
    return levels


@kernel()
def nearest_levels(rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the (m, d) positions of levels for the rows.

    Rounding changes a row's length, which moves it nearer to all queries or farther from all. So
    each row is stretched to make up for that, and rounded again.
    """
    (m, d), count = rows.shape, levels.shape[1]
    positions, edges = np.empty((m, d), np.uint8), np.empty((d, count))
    for j in range(d):
        for at in range(1, count):
            edges[j, at] = (levels[j, at - 1] + levels[j, at]) / 2
    for i in range(m):
        _place(rows[i], 1.0, edges, positions[i])
        before = after = 0.0
        for j in range(d):
            before += rows[i, j] ** 2
            after += levels[j, positions[i, j]] ** 2
        if after > 0:
            stretch = min(max(np.sqrt(before / after), 1 / _MOST_STRETCH), _MOST_STRETCH)
            _place(rows[i], stretch, edges, positions[i])
    return positions


@kernel(inline="always")
def _place(row: np.ndarray, stretch: float, edges: np.ndarray, positions: np.ndarray) -> None:
    """Bisect for all coordinates together, so that no step waits for the one before."""
    positions[:] = 0
    step = np.uint64(edges.shape[1] // 2)
    while step:
        for j in range(len(row)):
            is_above = row[j] * stretch > edges[j, np.uint64(positions[j]) + step]
            positions[j] += step * np.uint64(is_above)
        step >>= np.uint64(1)
