"""What to put into a column's blanks, learned from training rows.

The median suits a value that was lost by accident. But a blank often means "too little to measure",
and the median would then hide the very signal. Such a column is filled from below its range.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, xlogy

from rpcore.data.dataset import Dataset, Schema
from rpcore.engine.sampling import portions
from rpcore.engine.sparse import Matrix
from rpcore.engine.targets import centred_ranks

_BLOCK_CELLS = 2**16
"""Medians are taken over blocks of columns that can be transposed within the cache."""
_FALSE_DISCOVERIES = 0.01
_CLEAR = 4.0
"""In standard errors."""
_FEWEST_COLUMNS = 30
"""To tell that the columns of low level are those with blanks."""


def fills_for(values: Matrix, censored: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Return the (k,) fills for (n, k) training values.

    `censored` (k,) is −1 for a column whose file said "below the limit", and +1 for above. `bins`
    (n,) sorts the rows by their target.
    """
    fills = medians(values)
    if not isinstance(values, np.ndarray):
        return fills
    is_blank = np.isnan(values)
    if not (is_blank.any() or censored.any()):
        return fills
    shares = is_blank.mean(axis=0)
    is_low = (censored < 0) | _low_columns_have_blanks(fills, shares)
    is_high = np.zeros_like(is_low)
    gappy = np.flatnonzero((shares > 0) & (shares < 1))
    telling = gappy[_blanks_follow_target(is_blank[:, gappy], bins)]
    is_high[telling] = _blanks_stand_for_high_values(values[:, telling], bins)
    is_low[telling] = True
    is_high = np.where(censored, censored > 0, is_high) & (shares < 1)
    is_low &= shares < 1
    fills[is_low] = _below(values[:, is_low])
    fills[is_high] = np.nanmax(values[:, is_high], axis=0)
    return fills


def with_ends(dataset: Dataset) -> Schema:
    """Return the schema for further rows, which may pass a limit that these rows never did."""
    if dataset.is_sparse:
        return dataset.schema
    X, ends = dataset.X, np.zeros((2, dataset.X.shape[1]))
    for some in portions(*X.shape[::-1]):
        values = np.where(np.isnan(X[:, some]).all(axis=0), 0, X[:, some])
        ends[:, some] = _below(values), np.nanmax(values, axis=0)
    return replace(dataset.schema, ends=ends)


def medians(values: Matrix) -> np.ndarray:
    """Return each column's median, skipping NaN; 0 for an empty column."""
    n, k = values.shape
    found = np.zeros(k)
    if not isinstance(values, np.ndarray):
        # Only a column that is at least half full can have a median other than 0.
        full = np.flatnonzero(2 * np.bincount(values.indices, minlength=k) >= n)
        found[full] = medians(values[:, full].toarray())
        return found
    step = max(8, _BLOCK_CELLS // n)
    for start in range(0, k, step):  # `np.nanmedian` is several times slower
        block = np.array(values[:, start : start + step].T, order="C")
        block.sort(axis=1)  # NaN goes last
        filled, rows = n - np.isnan(block).sum(axis=1), np.arange(len(block))
        middle = block[rows, (filled - 1) // 2] + block[rows, filled // 2]
        found[start : start + step] = middle / 2
    return np.nan_to_num(found)


def _below(values: np.ndarray) -> np.ndarray:
    """Go a standard deviation below each column's least value, but not below half of it."""
    least = np.nanmin(values, axis=0)
    return np.maximum(least - np.nanstd(values, axis=0), np.where(least >= 0, least / 2, -np.inf))


def _low_columns_have_blanks(levels: np.ndarray, shares: np.ndarray) -> bool:
    """Tell whether blanks gather in the columns of low level, as under a detection limit."""
    seen = shares < 1
    if np.count_nonzero(shares[seen]) < _FEWEST_COLUMNS:
        return False
    first, second = centred_ranks(levels[seen]), centred_ranks(shares[seen])
    correlation = first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1)
    return bool(correlation < -max(0.3, _CLEAR / np.sqrt(seen.sum())))


def _blanks_follow_target(is_blank: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Mark the columns whose blanks differ between the bins: G-tests, with Benjamini-Hochberg."""
    in_bin = 1.0 * (bins == np.unique(bins)[:, None])
    sizes, blanks = in_bin.sum(axis=1, keepdims=True), in_bin @ is_blank

    def log_likelihood(blanks: np.ndarray, sizes: np.ndarray | int) -> np.ndarray:
        return xlogy(blanks, blanks / sizes) + xlogy(sizes - blanks, 1 - blanks / sizes)

    apart, alike = log_likelihood(blanks, sizes).sum(0), log_likelihood(blanks.sum(0), len(bins))
    p = chdtrc(max(len(sizes) - 1, 1), np.maximum(2 * (apart - alike), 0))
    ordered = np.sort(p)
    passed = ordered[ordered <= _FALSE_DISCOVERIES * np.arange(1, len(p) + 1) / max(len(p), 1)]
    return p <= passed.max(initial=-1)


def _blanks_stand_for_high_values(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Mark the columns whose values are clearly higher in the bins that have more blanks."""
    is_blank, codes = np.isnan(values), np.unique(bins, return_inverse=True)[1]
    in_bin = codes == np.arange(codes.max() + 1)[:, None]
    rates = np.where(is_blank, np.nan, (in_bin / in_bin.sum(1, keepdims=True) @ is_blank)[codes])
    first, second = (part - np.nanmean(part, axis=0) for part in (values, rates))
    lengths = np.sqrt(np.nansum(first**2, axis=0) * np.nansum(second**2, axis=0))
    return np.nansum(first * second, axis=0) * np.sqrt((~is_blank).sum(axis=0)) > 3 * lengths + 1e-9
