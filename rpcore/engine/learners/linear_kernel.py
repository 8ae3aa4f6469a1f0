"""Sums up LDA's probabilities at many dimensions. Importing this loads Numba.

They are most of a large linear comparison, and a product with the slopes and NumPy's softmax take
four times as long.
"""

import numpy as np

from rpcore.engine.kernels import kernel
from rpcore.engine.targets import NEGLIGIBLE

_ONE, _LOG2_E, _FLOOR = np.float32(1), np.float32(1 / np.log(2)), np.float32(NEGLIGIBLE)
_TERMS = tuple(np.float32(np.log(2) / term) for term in range(6, 0, -1))


@kernel(fastmath={"contract"})
def gather_probabilities(
    sums: np.ndarray,
    points: np.ndarray,
    dims: np.ndarray,
    means: np.ndarray,
    precision: np.ndarray,
    intercepts: np.ndarray,
    total: np.ndarray,
    add: bool,
) -> None:
    """Add to `total` (D, K, m), or write there. Each `total[d]` is contiguous.

    `sums` (K, m) are the products of whitened `means` and `points` (d, m) below `dims[0]`.
    """
    K, m = sums.shape
    odds, top, share = np.empty_like(sums), np.empty(m, np.float32), np.empty(m, np.float32)
    summed = dims[0] - 1
    for at, d in enumerate(dims):
        top[:], share[:] = -np.inf, 0
        for k in range(K):
            for j in range(summed, d):
                mean = means[k, j]
                for i in range(m):
                    sums[k, i] += mean * points[j, i]
            factor, intercept = precision[at], intercepts[at, k]
            for i in range(m):
                odds[k, i] = logit = factor * sums[k, i] + intercept
                top[i] = np.fmax(top[i], logit)
        for k in range(K):
            for i in range(m):
                odds[k, i] = value = _exp(odds[k, i] - top[i])
                share[i] += value
        for i in range(m):
            share[i] = _ONE / share[i]
        out, summed = np.ascontiguousarray(total[at]), d
        if not add:
            out[:] = 0
        for k in range(K):
            for i in range(m):
                out[k, i] += odds[k, i] * share[i]


@kernel(fastmath={"contract"})
def _exp(x: np.float32) -> np.float32:
    """Return exp(x) for x ≤ 0, as a power of 2 times a Taylor series, which vectorises."""
    power = (_FLOOR if x < _FLOOR else x) * _LOG2_E
    whole = np.rint(power)
    rest, series = power - whole, _ONE
    for term in _TERMS:
        series = _ONE + series * (rest * term)
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
