"""Conformal intervals: a prediction, give or take a quantile of the held-out errors."""

import math

import numpy as np

from rpcore.evaluation.verdict.words import number

LEVEL = 0.9


def upper_bound(values: np.ndarray, level: float, independent: int) -> float:
    """What a new value stays below with probability `level`, or else the largest of `values`.

    A new value is one more among `independent` others, which raises the quantile a little. Rows of
    one group count as one.
    """
    place = math.ceil(round(len(values) * level * (1 + 1 / independent), 9))
    return float(np.sort(values)[min(place, len(values)) - 1])


def margin_of(errors: np.ndarray, units: np.ndarray) -> float:
    """From absolute held-out errors, and the row or group that each belongs to."""
    return upper_bound(errors, LEVEL, len(np.unique(units)))


def measured_coverage(errors: np.ndarray, units: np.ndarray, folds: np.ndarray) -> float | None:
    """The share of errors within the margin that the other folds' rows give; None without any."""
    covered = []
    for fold in np.unique(folds):
        held = folds == fold
        others = ~np.isin(units, units[held])
        if others.any():
            covered.append(errors[held] <= margin_of(errors[others], units[others]))
    return float(np.concatenate(covered).mean()) if covered else None


def interval_of(errors: np.ndarray, units: np.ndarray, folds: np.ndarray) -> tuple[float, str]:
    """The margin, and a note on how well it holds."""
    margin, coverage = margin_of(errors, units), measured_coverage(errors, units, folds)
    note = (
        f"The {LEVEL:.0%} interval is the prediction ± {number(margin)}, from the errors of "
        f"{len(errors):,} held-out predictions. "
    )
    if coverage is None:
        return margin, note + "One hold-out leaves no rows to measure its coverage on."
    return margin, note + f"Set from the other folds, it covered {coverage:.0%} of them."
