"""The inner loops of `quantiser` and `quantiser_codebook`. Importing this loads Numba."""

import numpy as np

from rpcore.engine.kernels import kernel

_ROUNDS = 8
_MOST_STRETCH = 1.4
_FEWEST_STRETCHED = 32
"""With fewer numbers, a stretch moves single ones too far, and lowers the recall."""
_MOST_COMPARED = 16
_WORDS = 256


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
    positions, edges = np.empty((m, d), np.uint8), np.empty((count - 1, d))
    for at in range(count - 1):
        for j in range(d):
            edges[at, j] = (levels[j, at] + levels[j, at + 1]) / 2
    row, places = np.empty(d), np.empty(d)
    for i in range(m):
        for j in range(d):
            row[j] = rows[i, j]
        _place(row, edges, places)
        before = after = 0.0
        for j in range(d):
            before += row[j] ** 2
            after += levels[j, np.uint64(places[j])] ** 2
        if after > 0 and d >= _FEWEST_STRETCHED:
            stretch = min(max(np.sqrt(before / after), 1 / _MOST_STRETCH), _MOST_STRETCH)
            for j in range(d):
                row[j] *= stretch
            _place(row, edges, places)
        for j in range(d):
            positions[i, j] = np.uint8(places[j])
    return positions


@kernel()
def _place(row: np.ndarray, edges: np.ndarray, places: np.ndarray) -> None:
    """Count the edges below each value, in loops that have no branch to mispredict."""
    last = len(edges) - 1
    if last > _MOST_COMPARED:  # the edges are even
        for j in range(len(row)):
            place = np.ceil((row[j] - edges[0, j]) / (edges[last, j] - edges[0, j]) * last)
            places[j] = min(place, last + 1.0) if place > 0 else 0.0
        return
    places[:] = 0
    for at in range(last + 1):
        for j in range(len(row)):
            places[j] += 1.0 if row[j] > edges[at, j] else 0.0


@kernel(fastmath={"contract"})
def moved_words(
    columns: np.ndarray, start: np.ndarray, rounds: int, prior: float
) -> tuple[np.ndarray, float]:
    """Run k-means on (w, n) columns from the (w, 256) words `start`, which count as `prior` rows.

    Return the words, and by how much they shorten the squared length of the usual row.
    """
    (width, n), words, lost = columns.shape, start.copy(), 0.0
    costs = np.empty(_WORDS, np.float32)
    keys = costs.view(np.int32)
    for _ in range(rounds):
        sums, counts = np.zeros((width, _WORDS)), np.zeros(_WORDS)
        for i in range(n):
            for word in range(_WORDS):
                costs[word] = (words[0, word] - columns[0, i]) ** 2
            for j in range(1, width):
                value = columns[j, i]
                for word in range(_WORDS):
                    costs[word] += (words[j, word] - value) ** 2
            best = _cheapest(keys)
            counts[best] += 1
            for j in range(width):
                sums[j, best] += columns[j, i]
        lost = 0.0
        for j in range(width):
            for word in range(_WORDS):
                words[j, word] = (sums[j, word] + prior * start[j, word]) / (counts[word] + prior)
                lost -= counts[word] * words[j, word] ** 2
            for i in range(n):
                lost += columns[j, i] ** 2
    return words, lost / n


@kernel(fastmath={"contract"})
def nearest_words(
    rows: np.ndarray,
    words: np.ndarray,
    widths: np.ndarray,
    shortfall: float,
    weight: float,
) -> np.ndarray:
    """Return the (m, bytes) positions of (d, 256) words for the rows.

    Rounding changes a row's length, which moves it nearer to all queries or farther from all. So a
    word's cost includes the error in the squared length so far, beyond the usual `shortfall`. The
    bytes of most variance come last, since they mend that error most cheaply.
    """
    (m, d), size = rows.shape, len(widths)
    codes, costs = np.empty((m, size), np.uint8), np.empty(_WORDS, np.float32)
    keys, squares, excess = costs.view(np.int32), costs.copy(), np.zeros(m, np.float32)
    usual, share, last = np.float32(shortfall / size), np.float32(weight), d
    for byte in range(size - 1, -1, -1):
        first = last - widths[byte]
        squares[:] = 0
        for j in range(first, last):
            for word in range(_WORDS):
                squares[word] += words[j, word] ** 2
        for i in range(m):
            so_far = excess[i] + usual
            for j in range(first, last):
                so_far -= rows[i, j] ** 2
            for word in range(_WORDS):
                costs[word] = share * (so_far + squares[word]) ** 2
            for j in range(np.uint64(first), np.uint64(last)):
                value = rows[i, j]
                for word in range(_WORDS):
                    costs[word] += (words[j, word] - value) ** 2
            codes[i, byte] = best = _cheapest(keys)
            excess[i] = so_far + squares[best]
        last = first
    return codes


@kernel(inline="always")
def _cheapest(keys: np.ndarray) -> int:
    """Return the position of the least of 256 costs, given as their bits.

    Positive floats order as their bits do. With the position in place of the lowest eight, a plain
    minimum finds it, which the compiler vectorises as it does no argmin.
    """
    least = np.int32(2**31 - 1)
    for word in range(_WORDS):
        least = min(least, np.int32(keys[word] & -_WORDS | word))
    return int(least & (_WORDS - 1))
