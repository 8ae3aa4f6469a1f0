"""Turns the strongest coordinates so that the first one predicts best alone, then the first two.

Gradients rank a direction by what it adds to all the others. Alone it may say nothing, as either
half of an exclusive or does, or set one class apart and leave the rest in a heap. So this searches
for the rotation under which a histogram of the first coordinates explains most of the target.
"""

from dataclasses import dataclass

import numpy as np

from rpcore.projections.selection import reciprocal
from rpcore.projections.training import Training
from rpcore.seeds import derive, sample_rows

_BINS = (12, 6)
"""Along each coordinate, for the first alone and for the first two."""
_REACH = 2.4
"""The bins cover this many standard deviations to either side."""
_STEPS = (1.0, 0.5, 0.3, 0.15)
_TRIES = 32
_ROWS_PER_OUTPUT = 20
"""With fewer, a histogram is too noisy to steer by."""
_MOST_ROWS = 1500
_PRIOR_ROWS = 2
_MARGIN = 6.0
"""A turn must gain this many times the target's variance, which a search gains on noise too."""


@dataclass(frozen=True, eq=False)
class _Histogram:
    """Of the target, along a candidate direction and the coordinate that is settled, if any."""

    settled: np.ndarray
    """(n, 0 or 1)"""
    free: np.ndarray
    """(n, k) the coordinates that a direction combines."""
    strata: np.ndarray
    values: np.ndarray
    """(n,) a number, or a 1 that counts for the row's own stratum."""

    def explained(self, directions: np.ndarray) -> np.ndarray:
        """(T,) the sum of squares that the cells' means explain, for each of T directions."""
        T, K, bins = len(directions), self.strata.max() + 1, _BINS[self.settled.shape[1]]
        count = bins ** (self.settled.shape[1] + 1)
        cells = _binned(directions @ self.free.T, bins) + count * np.arange(T)[:, None]
        cells += bins * _binned(self.settled.T, bins).sum(axis=0)
        sizes = np.bincount(cells.ravel(), minlength=T * count)[:, None]
        places = (cells * K + self.strata).ravel()
        sums = np.bincount(places, np.tile(self.values, T), T * count * K).reshape(-1, K)
        excess = sums - sizes * np.bincount(self.strata, self.values) / len(self.values)
        return (excess**2 / (sizes + _PRIOR_ROWS)).reshape(T, -1).sum(axis=1)


def rotation(training: Training, Z: np.ndarray) -> np.ndarray:
    """(k, k) orthogonal, for the training rows' uncorrelated Z (n, k) of descending variance."""
    turn = np.eye(Z.shape[1])
    if min(len(Z), _MOST_ROWS) < _ROWS_PER_OUTPUT * training.kind.outputs:
        return turn
    seed = derive(training.seed, "ordering")
    rng, rows = np.random.default_rng(seed), sample_rows(len(Z), _MOST_ROWS, seed)
    strata, values = training.kind.strata(training.y)[rows], training.Y[rows].sum(axis=1)
    margin = _MARGIN * float(training.Y.var(axis=0).max())
    for first in range(min(len(_BINS), len(turn) - 1)):
        settled, free = np.hsplit(Z[rows] @ turn, [first])
        direction, gain = _search(_Histogram(settled, free, strata, values), rng)
        if gain > margin:
            turn[:, first:] = turn[:, first:] @ _led_by(direction, free)
    return turn


def _search(histogram: _Histogram, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The best direction of a narrowing random search, and its gain over the first coordinate."""
    spreads = histogram.free.std(axis=0)
    k, tries = len(spreads), np.diag(reciprocal(spreads))
    scores = histogram.explained(tries)
    unturned = scores[0]
    for step in _STEPS:
        best = tries[scores.argmax()]
        best = best / np.linalg.norm(best * spreads)
        nudges = step * rng.standard_normal((_TRIES, k)) * reciprocal(spreads) / np.sqrt(k)
        tries = np.vstack([best, best + nudges])
        scores = histogram.explained(tries)
    return tries[scores.argmax()], float(scores.max() - unturned)


def _led_by(direction: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """(k, k) orthogonal: the direction, then the principal axes of what it leaves of Z."""
    turn = np.linalg.qr(direction[:, None], mode="complete")[0]
    rest = Z @ turn[:, 1:]
    turn[:, 1:] = turn[:, 1:] @ np.linalg.eigh(rest.T @ rest)[1][:, ::-1]
    return turn


def _binned(coordinates: np.ndarray, bins: int) -> np.ndarray:
    """(T, n) the bin of each row, along each of T centred coordinates."""
    spreads = np.sqrt(np.einsum("tn,tn->t", coordinates, coordinates) / coordinates.shape[1])
    places = coordinates * (bins / (2 * _REACH) * reciprocal(spreads))[:, None] + bins / 2
    return np.clip(places, 0, bins - 1).astype(np.intp)
