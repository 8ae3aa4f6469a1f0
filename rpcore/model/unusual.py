"""Tells rows that are unlike the training rows.

A row is measured by how far out it lies along the main principal axes (Hotelling's T²), by its
residuals off them, and by how much of it is blank. The usual sum of squared residuals is ruled by a
few heavy-tailed columns, so their mean size and their largest are judged apart. Limits come from
held-out rows: on a wide table, every new row lies further off the axes than the training rows do.
"""

from dataclasses import dataclass

import numpy as np

from rpcore.engine.sampling import portions
from rpcore.engine.sparse import Matrix, dense
from rpcore.engine.training import Training
from rpcore.errors import require_intact, require_sound
from rpcore.model.intervals import upper_bound

_MOST_AXES = 10
_LEVEL = 0.995
_GROSS = 4
"""No limit is above this many times the ninth decile, so a wild training row hides no others."""
_BLANK_SLACK = 0.25
"""The share of its usually filled cells that a row may lack."""
_MOST_LOST = 0.25
_ROUNDING = 1e-5
"""Where the axes hold everything, residuals are rounding error, and stay below this."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """The shape of the preprocessed training rows."""

    mean: np.ndarray
    axes: np.ndarray
    """(q, k) orthonormal."""
    variances: np.ndarray
    """(k,)"""

    def residuals(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(m, k) the scores on the axes, and (m, q) the size of what those leave of each cell."""
        centred = X - self.mean
        along = centred @ self.axes
        centred -= along @ self.axes.T
        return along, np.abs(centred, out=centred)

    def offsets(self, X: Matrix) -> np.ndarray:
        """(m, 2 + k) the mean and the largest residual, then the scores."""
        parts = (self.residuals(dense(X[some])) for some in portions(*X.shape))
        return np.vstack(
            [np.column_stack([off.mean(axis=1), off.max(axis=1), along]) for along, off in parts]
        )

    def distances(self, offsets: np.ndarray) -> np.ndarray:
        """(m, 3) both residuals over the first axis's spread, and √(T² / k).

        The folds' offsets too are put on this one scale: on a wide table the axes' variances
        shrink as rows are added, and limits on a fold's own scale would flag every new row.
        """
        along = offsets[:, 2 : 2 + len(self.variances)]
        squares = (along**2 / self.variances[: along.shape[1]]).sum(axis=1)
        hotelling = np.sqrt(squares / len(self.variances))
        return np.column_stack([offsets[:, :2] / np.sqrt(self.variances[0]), hotelling])


@dataclass(frozen=True, eq=False)
class Envelope:
    cloud: Cloud
    limits: tuple[float, float, float]
    """Of the cloud's distances."""
    most_blank: float
    """The share of the used features that may be blank."""
    most_lost: float = _MOST_LOST
    """The share of the importance from which its being blank flags a row."""
    columns: np.ndarray | None = None
    """The preprocessed columns that the cloud is of; None for all."""
    usual_residual: float | None = None
    """Of rows in time order: the held-out rows' median of the cloud's first distance."""

    def offsets(self, X: Matrix) -> np.ndarray:
        """Measure preprocessed rows in the cloud."""
        return self.cloud.offsets(X if self.columns is None else X[:, self.columns])

    def stretches(self, offsets: np.ndarray) -> np.ndarray:
        """Return the (m,) factors on the rows' prediction intervals.

        Rows in time order wander away from the training rows, and their errors grow in proportion.
        """
        if self.usual_residual is None:
            return np.ones(len(offsets))
        return np.maximum(self.cloud.distances(offsets)[:, 0] / self.usual_residual, 1)

    def exceeded(self, offsets: np.ndarray) -> np.ndarray:
        """(m, 3) which of a row's distances pass their limits."""
        return ~(self.cloud.distances(offsets) <= self.limits)

    def check(self, width: int) -> None:
        if self.columns is not None:
            require_sound(self.columns, (None,), "iu")
            require_intact(((self.columns >= 0) & (self.columns < width)).all())
            width = len(self.columns)
        require_sound(self.cloud.mean, (width,))
        require_sound(self.cloud.axes, (width, None))
        require_sound(self.cloud.variances, self.cloud.axes.shape[1:])
        variances = self.cloud.variances
        require_intact(width and len(variances) and (variances > 0).all())
        require_intact(self.usual_residual is None or self.usual_residual > 0)


def cloud_of(training: Training, rows: int) -> Cloud:
    """`rows` counts the whole table's, so that every fold keeps as many axes."""
    k = max(1, min(_MOST_AXES, training.n_features // 2, rows // 5))
    axes = training.axes
    return Cloud(training.mean, axes.basis[:, :k].copy(), axes.spectrum[:k] / len(training.y))


def envelope_of(
    cloud: Cloud,
    held: list[np.ndarray],
    fitted: np.ndarray,
    blank: np.ndarray,
    units: int,
    ordered: bool,
) -> Envelope:
    """From each fold's offsets of held-out rows, which are of `units` independent rows or groups.

    The `fitted` rows count too: they chose its axes, so they lie further out along them.
    `blank` is each training row's share of blank cells.
    """
    both = np.vstack([cloud.distances(offsets) for offsets in held]), cloud.distances(fitted)
    limits = [[_limit(values, units) for values in distances.T] for distances in both]
    mean, largest, along = map(max, *limits)
    usual = float(np.quantile(blank, 0.95))
    most_blank = usual + _BLANK_SLACK * (1 - usual)
    residual = max(float(np.median(both[0][:, 0])), _ROUNDING) if ordered else None
    return Envelope(cloud, (mean, largest, along), most_blank, usual_residual=residual)


def _limit(values: np.ndarray, units: int) -> float:
    median, decile = np.quantile(values, [0.5, 0.9])
    # Too few rows do not reach the level, and an exponential tail covers the rest of the way.
    beyond = max(0.0, -np.log((1 - _LEVEL) * (units + 1))) * (decile - median) / np.log(5)
    limit = float(min(upper_bound(values, _LEVEL, units) + beyond, _GROSS * decile))
    return max(limit, _ROUNDING)
