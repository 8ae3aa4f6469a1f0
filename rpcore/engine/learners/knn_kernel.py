"""Finds nearest neighbours at many dimensions, from running sums of squared differences."""

import numpy as np

from rpcore.engine.kernels import kernel

BLOCK = 64
"""Distances that are screened together, in vector instructions."""


@kernel()
def vote(
    points: np.ndarray,
    y: np.ndarray,
    classify: bool,
    K: int,
    queries: np.ndarray,
    dims: np.ndarray,
    k: int,
    first: int,
) -> np.ndarray:
    """Return the (len(dims), K, m) class shares, or mean targets, of each query's k nearest points.

    `points` (d, n) and `queries` (m, d) share a dtype, and `dims` ascend. Unless `first` is -1,
    query i is point `first` + i and may not vote for itself.
    """
    n, leave_out = points.shape[1], first >= 0
    outputs = np.zeros((len(dims), K, len(queries)), points.dtype)
    distances = np.empty(n, points.dtype)
    nearest = np.empty(k, np.int64)
    for q in range(len(queries)):
        distances[:] = 0
        if leave_out:
            distances[first + q] = np.nan  # Fails every comparison.
        for i in range(k):
            nearest[i] = i + (leave_out and i >= first + q)
        summed = 0
        for position in range(len(dims)):
            for column in range(summed, dims[position]):
                coordinates, coordinate = points[column], queries[q, column]
                for i in range(n):
                    gap = coordinates[i] - coordinate
                    distances[i] += gap * gap
            summed = dims[position]
            _update_nearest(distances, nearest)
            for point in nearest:
                if classify:
                    outputs[position, int(y[point]), q] += 1
                else:
                    outputs[position, 0, q] += y[point]
    return outputs


@kernel()
def _update_nearest(distances: np.ndarray, nearest: np.ndarray) -> None:
    """Replace `nearest` by the places of the smallest distances; the earlier place wins a tie.

    Any k points bound the k-th distance, and the last dimension's neighbours bound it so tightly
    that most blocks hold no candidate.
    """
    k, found = len(nearest), 0
    bound = distances[nearest[0]]
    for point in nearest:
        bound = max(bound, distances[point])
    for start in range(0, len(distances), BLOCK):
        block = distances[start : start + BLOCK]
        candidates = np.int32(0)
        for i in range(len(block)):
            candidates = np.int32(candidates + (block[i] <= bound))
        if not candidates:
            continue
        for i in range(len(block)):
            if block[i] <= bound and (found < k or block[i] < bound):
                found = min(found + 1, k)
                place = found - 1
                while place and distances[nearest[place - 1]] > block[i]:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = start + i
                if found == k:
                    bound = distances[nearest[k - 1]]
