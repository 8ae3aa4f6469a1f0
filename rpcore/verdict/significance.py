"""Tests for scores from folds that share training rows."""

import numpy as np
from scipy.special import stdtr

ALPHA = 0.05


def corrected_error(differences: np.ndarray, overlap: float, resolution: float = 0.0) -> float:
    """Nadeau and Bengio's standard error of the mean; `overlap` is held-out over training rows.

    Folds that happen to agree exactly prove no certainty, so the variance is at least half the
    square of `resolution`, the least change in a score that means anything.
    """
    if len(differences) < 2:
        return np.inf
    variance = max(float(differences.var(ddof=1)), resolution**2 / 2)
    return float(np.sqrt(variance * (1 / len(differences) + overlap)))


def p_value(differences: np.ndarray, overlap: float, resolution: float = 0.0) -> float:
    """Two-sided, for a mean difference of zero."""
    mean, error = abs(differences.mean()), corrected_error(differences, overlap, resolution)
    if mean == 0 or np.isinf(error):
        return 1.0
    return float(2 * stdtr(len(differences) - 1, -mean / error)) if error else 0.0


def holm(p_values: list[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays at the stated level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()
