"""Grows and descends decision trees.

Rows are sorted once by every feature. A node owns the same stretch of each sorted list, and a
split partitions the stretches in order, so no node sorts again. Indices are unsigned wherever they
are hot, which spares Numba's test for negative ones.
"""

import numpy as np

from rpcore.engine.kernels import kernel


@kernel()
def grow(
    X: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    classify: bool,
    K: int,
    draws: np.ndarray,
    cancelled: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Grow a full tree on X (d, n), whose argsort `order` is overwritten.

    `y` (n,) is float64 for classes too. `draws` (2n,) are random integers that pick the feature
    each node tries first, which wins ties. Returns the nodes' features (-1 at a leaf), thresholds
    and links in preorder, and each row's leaf. A link is a right child or a leaf's number.
    """
    d, n = X.shape
    feature = np.empty(2 * n, np.int32)
    threshold = np.zeros(2 * n, np.float32)
    link = np.empty(2 * n, np.int32)
    leaf_of = np.empty(n, np.int32)
    labels = np.zeros(n, np.uint32)
    if classify:
        for row in range(n):
            labels[row] = y[row]
    inverse = np.zeros(n + 1)
    for size in range(1, n + 1):
        inverse[size] = 1 / size
    counts = np.empty((2, K), np.int64)
    goes_left, spare = np.empty(n, np.uint8), np.empty(n, np.uint32)

    # A pending node: its stretch, the parent it is the right child of, a feature that lists it.
    pending = [(0, n, -1, 0)]
    nodes = leaves = 0
    while pending and not cancelled[0]:
        start, stop, parent, listed = pending.pop()
        node, nodes = nodes, nodes + 1
        if parent >= 0:
            link[parent] = node
        rows = order[listed, start:stop]
        best, cut = -1, 0
        if not _is_pure(rows, y):
            first = draws[node] % d
            if classify:
                best, cut = _gini_split(X, order, start, stop, first, labels, counts, inverse)
            else:
                best, cut = _squared_error_split(X, order, start, stop, first, y, inverse)
        feature[node] = best
        if best < 0:
            for row in rows:
                leaf_of[row] = leaves
            link[node], leaves = leaves, leaves + 1
            continue
        rows = order[best, start:stop]
        low, high = X[best, rows[cut - 1]], X[best, rows[cut]]
        middle = (np.float64(low) + np.float64(high)) / 2
        threshold[node] = middle
        if threshold[node] > middle:
            threshold[node] = np.nextafter(threshold[node], low)
        if not (_is_pure(rows[:cut], y) and _is_pure(rows[cut:], y)):
            for i, row in enumerate(rows):
                goes_left[row] = i < cut
            _partition(order, start, stop, goes_left, spare)
        pending.append((start + cut, stop, node, best))
        pending.append((start, start + cut, -1, best))
    return feature[:nodes].copy(), threshold[:nodes].copy(), link[:nodes].copy(), leaf_of


@kernel()
def _is_pure(rows: np.ndarray, y: np.ndarray) -> bool:
    for row in rows:  # noqa: SIM110 (Numba has no generator expressions)
        if y[row] != y[rows[0]]:
            return False
    return True


@kernel()
def _gini_split(
    X: np.ndarray,
    order: np.ndarray,
    start: int,
    stop: int,
    first: int,
    labels: np.ndarray,
    counts: np.ndarray,
    inverse: np.ndarray,
) -> tuple[int, int]:
    """Find the feature and left size that maximise Σ left² / n_left + Σ right² / n_right.

    The feature is -1 if none varies.
    """
    d, size = len(X), stop - start
    total, left = counts[0], counts[1]
    total[:] = 0
    total_squares = 0
    for row in order[0, start:stop]:
        total_squares += 2 * total[labels[row]] + 1
        total[labels[row]] += 1
    best, cut, best_score = -1, 0, -1.0
    for turn in range(first, first + d):
        f = turn - d if turn >= d else turn
        rows = order[f, start:stop]
        for label in range(len(left)):
            left[label] = 0
        left_squares, right_squares = 0, total_squares
        for i in range(size - 1):
            label = labels[rows[i]]
            step = 2 * left[label] + 1
            left[label] += 1
            left_squares += step
            right_squares += step - 2 * total[label]
            score = left_squares * inverse[i + 1] + right_squares * inverse[np.uint64(size - 1 - i)]
            if score > best_score and X[f, rows[i]] < X[f, rows[i + 1]]:
                best, cut, best_score = f, i + 1, score
        if best_score > size - 0.5:  # Only two pure children score this much.
            break
    return best, cut


@kernel()
def _squared_error_split(
    X: np.ndarray,
    order: np.ndarray,
    start: int,
    stop: int,
    first: int,
    y: np.ndarray,
    inverse: np.ndarray,
) -> tuple[int, int]:
    """Find the feature and left size that remove most squared error; -1 if no feature varies."""
    d, size = len(X), stop - start
    mean = 0.0
    for row in order[0, start:stop]:
        mean += y[row]
    mean /= size
    best, cut, best_score = -1, 0, -1.0
    for turn in range(first, first + d):
        f = turn - d if turn >= d else turn
        rows = order[f, start:stop]
        left = 0.0
        for i in range(size - 1):
            left += y[rows[i]] - mean
            score = left * left * (inverse[i + 1] + inverse[np.uint64(size - 1 - i)])
            if score > best_score and X[f, rows[i]] < X[f, rows[i + 1]]:
                best, cut, best_score = f, i + 1, score
        if size == 2 and best >= 0:
            break
    return best, cut


@kernel()
def _partition(
    order: np.ndarray, start: int, stop: int, goes_left: np.ndarray, spare: np.ndarray
) -> None:
    """Move the left child's rows to the front of every stretch, keeping both sides sorted."""
    for f in range(len(order)):
        rows = order[f, start:stop]
        left = np.uint64(0)
        for i in range(len(rows)):
            # Writing to both sides avoids a branch that would be mispredicted half the time.
            row = rows[i]
            rows[left] = row
            spare[np.uint64(i) - left] = row
            left += np.uint64(goes_left[row])
        right = rows[left:]
        for i in range(len(right)):
            right[i] = spare[i]


@kernel()
def descend(
    X: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    link: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Sum over the trees the values (K, m) of the leaves that the rows of X (m, d) reach."""
    sums = np.zeros((values.shape[1], len(X)))
    for root in roots:
        for i in range(len(X)):
            node = root
            while feature[node] >= 0:
                node = node + 1 if X[i, feature[node]] <= threshold[node] else link[node]
            for k in range(len(sums)):
                sums[k, i] += values[link[node], k]
    return sums
