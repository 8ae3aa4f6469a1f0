"""Cells so far from the rest of their column that they are more likely errors than measurements."""

import numpy as np

FEATURE_REACH, TARGET_REACH = 8.0, 2.0
"""How many times the width of the other values a cell may lie beyond them."""
_FEW_ROWS = 15
"""Few values can be close together by luck, so the reach is doubled at this many."""
_NORMAL_WIDTH = 3.5
"""Of normal values, in interquartile ranges. A longer tail earns a longer reach."""
_BLOCK_CELLS = 2**21


def plausible_range(X: np.ndarray, reach: float = FEATURE_REACH) -> np.ndarray:
    """(2, p) the lowest and highest value that is not wild; infinite where nothing would be.

    Only a lone value is wild: two that agree may be a rare class. And where many rows have such
    cells, as raw intensities do, they are the table's nature and the reach grows past them.
    """
    low, high, width, heaviness = _bulk(X)
    unit = np.where(width > 0, width * heaviness, np.inf)
    reach *= 1 + _FEW_ROWS / len(X)
    excess = np.sort(_excess(X, low, high, unit))[::-1]
    common = max(3, len(X) // 20)
    if len(excess) > common:
        reach = max(reach, 4 * excess[common])
    return np.nan_to_num([low, high]) + np.array([[-reach], [reach]]) * unit


def ordinary_range(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the (2, p) ends of the values that lie near the bulk; infinite outside `columns`."""
    values = X[:, columns]
    low, high, width, heaviness = _bulk(values)
    near = np.where(np.fmax(low - values, values - high) <= width * heaviness, values, np.nan)
    ends = np.repeat([[-np.inf], [np.inf]], X.shape[1], axis=1)
    found = np.array([np.fmin.reduce(near), np.fmax.reduce(near)])
    ends[:, columns] = np.where(found[0] < found[1], found, ends[:, columns])
    return ends


def wild_cells(X: np.ndarray, reach: float = FEATURE_REACH) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the columns of the wild cells."""
    low, high = plausible_range(X, reach)
    columns = np.flatnonzero((np.fmin.reduce(X) < low) | (np.fmax.reduce(X) > high))
    rows, at = np.nonzero((X[:, columns] < low[columns]) | (X[:, columns] > high[columns]))
    return rows, columns[at]


def _bulk(X: np.ndarray) -> np.ndarray:
    """(4, p) each column's ends and width without its outermost values, and its tails' weight."""
    trimmed, step, parts = 1 + len(X) // 300, max(1, _BLOCK_CELLS // len(X)), []
    for start in range(0, X.shape[1], step):
        block = np.array(X[:, start : start + step].T, order="C")
        block.sort(axis=1)  # NaN goes last
        last = len(X) - 1 - np.isnan(block).sum(axis=1)
        places = np.clip([0 * last + trimmed, last // 4, last - last // 4, last - trimmed], 0, None)
        parts.append(block[np.arange(len(block)), np.minimum(places, len(X) - 1)])
    low, first, third, high = np.concatenate(parts, axis=1)
    width, quartiles = high - low, third - first
    tails = np.divide(width, quartiles, out=np.full(len(width), 1e100), where=quartiles > 0)
    return np.array([low, high, width, np.clip(tails / _NORMAL_WIDTH, 1, 1e50) ** 2])


def _excess(X: np.ndarray, low: np.ndarray, high: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """(n,) how far each row's farthest cell lies beyond its column's ends, where that is far."""
    far = np.fmax(low - np.fmin.reduce(X), np.fmax.reduce(X) - high) > unit / 2
    beyond = np.fmax(low[far] - X[:, far], X[:, far] - high[far]) / unit[far]
    return np.fmax.reduce(beyond, axis=1, initial=0)
