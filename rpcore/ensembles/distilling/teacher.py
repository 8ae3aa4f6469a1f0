"""What distilling needs of a fitted predictor, and how predictors are weighed."""

from typing import NamedTuple

import numpy as np

from rpcore.projections.training import Training
from rpcore.seeds import derive

_RESAMPLES = 200


class Teacher(NamedTuple):
    root: np.ndarray
    """(p, m) such that root rootᵀ is its mean gradient outer product, up to a factor."""
    losses: np.ndarray
    """(n,) each row's squared error while it was held out, or NaN if it never was."""

    @property
    def error(self) -> float:
        """The share of the target's variance that it leaves unexplained."""
        return float(np.nanmean(self.losses))


def shares_of_wins(
    training: Training, rows: np.ndarray, losses: np.ndarray, handicap: float
) -> np.ndarray:
    """(T,) how often each of T predictors is best, over resamples of these rows or their groups.

    `losses` is (T, rows). With few rows the best of many is mostly luck, so the first is the one
    to beat: the others lose `handicap` standard errors of their difference from it.
    """
    excess = (losses - losses[0]).T
    if training.groups is not None:
        groups = np.unique(training.groups[rows], return_inverse=True)[1]
        excess = np.column_stack([np.bincount(groups, own) for own in excess.T])
    rng = np.random.default_rng(derive(training.seed, "teachers"))
    totals = rng.standard_exponential((_RESAMPLES, len(excess))) @ excess  # Bayesian bootstrap
    winners = np.argmin(totals + handicap * totals.std(axis=0), axis=1)
    return np.bincount(winners, minlength=len(losses)) / _RESAMPLES


def scores_on_axes(
    training: Training, count: int, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """(rows, count) on the leading principal axes, float64."""
    basis = training.axes.basis
    if training.is_tall:  # all rows on all axes would be a second table
        return (training.X[rows] @ basis[:, :count]).astype(np.float64)
    return training.along(basis)[rows, :count].astype(np.float64)
