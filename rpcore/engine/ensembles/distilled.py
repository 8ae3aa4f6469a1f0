"""Distils a projection: PCA of the rows in the metric of an ensemble's gradients.

With G = R Rᵀ the teachers' mean gradient outer product and V the principal axes of X R, the matrix
is R V. G also holds a little of the plain metric, so ordinary principal components follow once the
teachers have no more to say.

Gradients rank a direction by what it adds to all the others. Alone it may say nothing, as either
half of an exclusive or does, or set one class apart and leave the rest in a heap. So this searches
for the rotation under which a histogram of the first coordinates explains most of the target.
"""

from dataclasses import dataclass

import numpy as np

from rpcore.engine.axes import fix_signs
from rpcore.engine.ensembles.teachers import (
    Teacher,
    curved_teacher,
    linear_teacher,
    scores_on_axes,
    shares_of_wins,
)
from rpcore.engine.projections.base import Dense, Projection, Source
from rpcore.engine.projections.columns import contrasts, reciprocal
from rpcore.engine.sampling import derive, sample_rows
from rpcore.engine.training import Training

_MOST_CURVED = 0.7
"""The linear teacher always keeps a share, since the learner that follows may be linear too."""
_HANDICAP = 1.0
_LEAST_SKILL = 0.03
"""Few rows cannot show a weak signal, so a teacher counts as explaining at least this much."""
_FILL = 0.01
"""The first principal component counts as a teacher that explains this much."""
_MIXED_AXES = 100
"""Later principal axes are appended as they are."""
_STRONG, _WEAK = 0.1, 0.02
"""Shares of the first coordinate's variance: a strong one has more, and a weak one less."""
_TURNED = 8
_ECHO = 0.25
_CLASS_PENALTY, _NUMBER_PENALTY = 1e-2, 1e-3
"""Per row. The training rows' classes lie tighter than new rows will, so they get more."""


class Distilled(Source):
    supervised = reads_columns = True

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        axes, dtype = training.axes, training.X.dtype
        mixed, fill = min(_MIXED_AXES, axes.rank), np.sqrt(_FILL / axes.spectrum[0])
        root, taught = _teachers_metric(training)
        coordinates = np.hstack([taught, fill * scores_on_axes(training, mixed)])
        squares, vectors = np.linalg.eigh(coordinates.T @ coordinates)
        squares, vectors = squares[::-1], fix_signs(vectors[:, ::-1][:, :mixed])
        strong, not_weak = (int(np.sum(squares > share * squares[0])) for share in (_STRONG, _WEAK))
        turned = vectors[:, : min(strong, _TURNED)]
        turned[:] = turned @ rotation(training, coordinates @ turned)
        of_root, of_axes = np.split(vectors[:, :dimension], [root.shape[1]])
        matrix = axes.basis[:, :mixed] @ (fill * of_axes).astype(dtype)
        matrix += root.astype(dtype) @ of_root.astype(dtype)
        later = (fill * axes.basis[:, mixed:dimension]).astype(dtype)
        matrix = _with_echoes(fix_signs(np.hstack([matrix, later])), strong, not_weak)
        matrix *= float(np.sqrt(len(coordinates) / squares[0]))  # the first has unit variance
        return Dense(matrix)

    def penalty(self, training: Training) -> float:
        per_row = _CLASS_PENALTY if training.kind.has_probabilities else _NUMBER_PENALTY
        return per_row * len(training.y)


def _teachers_metric(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """Return R (p, m) and X R, in which each teacher's sum of squares is its weight."""
    roots, coordinates = [], []
    for teacher, weight in _weighed_teachers(training):
        scores = training.X @ teacher.root.astype(training.X.dtype)
        factor = np.sqrt(weight * reciprocal(np.sum(scores**2, dtype=np.float64)))
        roots.append(teacher.root * factor)
        coordinates.append(scores * factor)
    return np.hstack(roots), np.hstack(coordinates)


def _weighed_teachers(training: Training) -> list[tuple[Teacher, float]]:
    """Weigh each teacher by its share times what it explains of held-out rows.

    The linear one's counts once for each direction that it has. With many classes it then leads,
    as it should: its directions each predict alone, which a curved one's need not.
    """
    Y = contrasts(training)
    linear = linear_teacher(training, Y)
    curved = curved_teacher(training, Y, linear.error)
    rows = np.flatnonzero(np.isfinite(curved.losses))
    losses = np.array([linear.losses[rows], curved.losses[rows]])
    share = _MOST_CURVED * shares_of_wins(training, rows, losses, _HANDICAP)[1]
    directions = training.kind.directions
    weighed = [
        (linear, (1 - share) * max(directions * (1 - linear.error), _LEAST_SKILL)),
        (curved, share * max(1 - curved.error, _LEAST_SKILL)),
    ]
    return [(teacher, weight) for teacher, weight in weighed if weight]


def _with_echoes(matrix: np.ndarray, strong: int, not_weak: int) -> np.ndarray:
    """Add a little of a strong column to each weak one after the second. No span changes.

    Many learners standardise their inputs, which would make every weak coordinate as loud as a
    strong one, and their score would fall as d grows. The second is spared for the sake of maps.
    """
    first = max(not_weak, 2)
    for column in range(min(strong, matrix.shape[1])):
        matrix[:, first + (column - first) % strong :: strong] += _ECHO * matrix[:, column, None]
    return matrix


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
    """Bins the target along a candidate direction and the coordinate that is settled, if any."""

    settled: np.ndarray
    """(n, 0 or 1)"""
    free: np.ndarray
    """(n, k) the coordinates that a direction combines."""
    strata: np.ndarray
    values: np.ndarray
    """(n,) a number, or a 1 that counts for the row's own stratum."""

    def explained(self, directions: np.ndarray) -> np.ndarray:
        """Return the sum of squares that the cells' means explain, for each of T directions."""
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
    """Return a (k, k) rotation of uncorrelated training rows Z (n, k) of descending variance."""
    turn = np.eye(Z.shape[1])
    kind = training.kind
    if kind.shape or min(len(Z), _MOST_ROWS) < _ROWS_PER_OUTPUT * kind.outputs:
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
    """Search at random, ever more narrowly.

    Return the best direction, and its gain over the first coordinate.
    """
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
    """Return a (k, k) rotation: the direction, then the axes of what it leaves of Z."""
    turn = np.linalg.qr(direction[:, None], mode="complete")[0]
    rest = Z @ turn[:, 1:]
    turn[:, 1:] = turn[:, 1:] @ np.linalg.eigh(rest.T @ rest)[1][:, ::-1]
    return turn


def _binned(coordinates: np.ndarray, bins: int) -> np.ndarray:
    """Return the (T, n) bin of each row, along each of T centred coordinates."""
    spreads = np.sqrt(np.einsum("tn,tn->t", coordinates, coordinates) / coordinates.shape[1])
    places = coordinates * (bins / (2 * _REACH) * reciprocal(spreads))[:, None] + bins / 2
    return np.clip(places, 0, bins - 1).astype(np.intp)
