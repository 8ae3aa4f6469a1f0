"""The distilled projection: PCA of the rows in the metric of an ensemble's gradients.

With G = R Rᵀ the teachers' mean gradient outer product and V the principal axes of X R, the matrix
is R V. G also holds a little of the plain metric, so ordinary principal components follow once the
teachers have no more to say.
"""

import numpy as np

from rpcore.ensembles.distilling.curved import curved_teacher
from rpcore.ensembles.distilling.linear import linear_teacher
from rpcore.ensembles.distilling.ordering import rotation
from rpcore.ensembles.distilling.teacher import Teacher, scores_on_axes, shares_of_wins
from rpcore.projections.axes import fix_signs
from rpcore.projections.base import Dense, Projection, Source
from rpcore.projections.selection import contrasts, reciprocal
from rpcore.projections.training import Training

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
        strong, not_weak = (int(np.sum(squares > own * squares[0])) for own in (_STRONG, _WEAK))
        turned = vectors[:, : min(strong, _TURNED)]
        turned[:] = turned @ rotation(training, coordinates @ turned)
        of_root, of_axes = np.split(vectors[:, :dimension], [root.shape[1]])
        matrix = root @ of_root + axes.basis[:, :mixed] @ (fill * of_axes).astype(dtype)
        matrix = fix_signs(np.hstack([matrix, fill * axes.basis[:, mixed:dimension]]))
        unit_variance = np.sqrt(len(coordinates) / squares[0])
        return Dense((_with_echoes(matrix, strong, not_weak) * unit_variance).astype(dtype))

    def penalty(self, training: Training) -> float:
        per_row = _CLASS_PENALTY if training.kind.is_categorical else _NUMBER_PENALTY
        return per_row * len(training.y)


def _teachers_metric(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """R (p, m) and X R, in which each teacher's sum of squares is its weight."""
    roots, coordinates = [], []
    for teacher, weight in _weighed_teachers(training):
        own = training.X @ teacher.root.astype(training.X.dtype)
        factor = np.sqrt(weight * reciprocal(np.sum(own**2, dtype=np.float64)))
        roots.append(teacher.root * factor)
        coordinates.append(own * factor)
    return np.hstack(roots), np.hstack(coordinates)


def _weighed_teachers(training: Training) -> list[tuple[Teacher, float]]:
    """A weight is the teacher's share times what it explains of held-out rows.

    The linear one's counts once for each direction that it has. With many classes it then leads,
    as it should: its directions each predict alone, which a curved one's need not.
    """
    Y = contrasts(training)
    linear = linear_teacher(training, Y)
    curved = curved_teacher(training, Y, linear.error)
    rows = np.flatnonzero(np.isfinite(curved.losses))
    losses = np.array([linear.losses[rows], curved.losses[rows]])
    share = _MOST_CURVED * shares_of_wins(training, rows, losses, _HANDICAP)[1]
    directions = max(Y.shape[1] - 1, 1)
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
    weak = np.arange(max(not_weak, 2), matrix.shape[1])
    matrix[:, weak] += _ECHO * matrix[:, weak % strong]
    return matrix
