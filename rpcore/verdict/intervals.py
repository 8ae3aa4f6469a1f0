"""The 95% interval of a score on new rows."""

import numpy as np
from scipy.special import stdtrit

from rpcore.evaluation.metrics import Metric
from rpcore.verdict.pooling import Size

OVERLAP = 1.1
"""Folds share training rows, so a score varies this much more than its rows alone suggest."""


def interval(
    metric: Metric, pooled: float, expected: float, error: float, size: Size
) -> tuple[float, float]:
    """Around the score to expect, reaching half of the way back to the pooled one."""
    scores = expected, (expected + pooled) / 2
    ends = [end for score in scores for end in _around(metric, score, pooled, error, size)]
    return float(min(*ends, pooled)), float(max(*ends, pooled))


def quantile(size: Size, level: float = 0.975) -> float:
    return float(stdtrit(max(size.count - 1, 2), level))


def _around(
    metric: Metric, score: float, pooled: float, error: float, size: Size
) -> tuple[float, float]:
    if metric.scale == "share":
        return _wilson(score, _telling_rows(pooled, error, size))
    # An error is positive and skewed, so its interval is symmetric in the logarithm.
    loss, measured = (1 - score, 1 - pooled) if metric.scale == "explained" else (score, pooled)
    least = metric.least_spread * (max(pooled, 0.1) ** 0.5 if metric.scale == "explained" else 1)
    relative = max(error / measured if measured > 0 else 0, least / size.targets**0.5)
    factor = np.exp(min(OVERLAP * quantile(size) * relative, 10))
    low, high = loss / factor, loss * factor
    return (1 - high, 1 - low) if metric.scale == "explained" else (low, high)


def _telling_rows(share: float, error: float, size: Size) -> float:
    """As many independent rows as would give this error. A perfect score counts its units."""
    prior = 1 / size.units
    rows = (share * (1 - share) + prior) / (error**2 + prior / size.units)
    return min(rows, max(size.rows, size.units)) / OVERLAP**2


def _wilson(share: float, rows: float) -> tuple[float, float]:
    share, z = float(np.clip(share, 0, 1)), 1.96
    reach = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2))
    middle, scale = share + z**2 / (2 * rows), 1 + z**2 / rows
    return max((middle - reach) / scale, 0.0), min((middle + reach) / scale, 1.0)
