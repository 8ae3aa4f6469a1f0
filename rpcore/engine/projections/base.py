"""A source draws one projection per member; a projection maps centred rows to coordinates.

Projections are nested: the first d columns serve dimension d, and do not depend on how many
columns were drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rpcore.engine.execution.threads import lazy
from rpcore.engine.training import Moments, Projected, Rows, Training
from rpcore.errors import require_sound

_SHARE_OF_MEDIAN = 0.01


class Projection:
    """Maps centred rows to coordinates. Stored ones are frozen dataclasses of plain fields."""

    is_linear: ClassVar[bool] = True
    """Whether centred rows have centred coordinates."""

    def drawn(self, dtype: np.dtype) -> "Projection":
        """Return a form that can be applied. One stored as a seed draws its matrix here."""
        return self

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the (m, d) coordinates of the rows, or of `some` of them."""
        raise NotImplementedError

    def for_learner(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the coordinates after the rows' covariates, if they have any."""
        return rows.beside(self.apply(rows, some), some)

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        """Turn slopes along the coordinates (m, d) into slopes along the features (m, p)."""
        raise NotImplementedError

    def scale(self, dimension: int) -> float:
        """Return what the first `dimension` coordinates are multiplied by."""
        return 1.0

    def kept(self) -> np.ndarray | None:
        """Return the features' (d,) positions, if the coordinates are simply some of them."""
        return None

    def moments(self, training: Training) -> Moments | None:
        """Return the training rows' moments, if they cost less than projecting the rows."""
        return None

    def check(self, n_features: int, dimension: int) -> None:
        """Raise `InputError` unless fields read from a file map these features to `dimension`."""
        raise NotImplementedError


class Source:
    supervised: ClassVar[bool] = False
    """Whether its draws depend on the target."""
    reads_columns: ClassVar[bool] = False
    """Whether a rotation of the features would change what it finds."""
    spans_features: ClassVar[bool] = False
    """Whether its limit is the number of features, and not the rank."""
    runs_sparse: ClassVar[bool] = True
    """Whether it can draw from rows that stay sparse."""
    within_axes: ClassVar[bool] = False
    """Whether it would give other directions if it knew more than the leading axes."""
    is_all_axes: ClassVar[bool] = False
    """Whether it keeps every principal axis, and so stands for all features."""
    forms_matrix: ClassVar[bool] = True
    """Whether its projections stand for a p × d matrix, which must then fit in memory."""

    def limit(self, training: Training) -> int:
        """Return the largest dimension that these rows can give."""
        return training.axes.rank

    def columns_read(self, training: Training) -> int:
        """Count the columns that a method which does not reduce reads of each row."""
        return training.n_features

    def limited_by(self, limit: int) -> str | None:
        """Name what sets this limit, unless that is the rank."""
        return "the number of features" if self.spans_features else None

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        raise NotImplementedError

    def for_comparison(self, training: Training) -> "Source":
        """Return a source of the same law that may be cheaper, whose draws no model can keep."""
        return self

    def penalty(self, training: Training) -> float:
        """Return a ridge term so light that the fit is the textbook's, short of the faintest axes.

        It goes by the median axis. In spectra the first axis holds nearly all the variance, so a
        share of the mean would drown the faint axes that carry the chemistry.
        """
        return min(training.penalty, _SHARE_OF_MEDIAN * float(np.median(training.axes.spectrum)))


@dataclass(frozen=True, eq=False)
class Dense(Projection):
    matrix: np.ndarray
    """(p, d)"""

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return rows.X[some] @ self.matrix

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        return slopes @ self.matrix.T

    def moments(self, training: Training) -> Moments | None:
        if not training.is_tall:
            return None
        W = self.matrix
        return Moments(np.zeros(W.shape[1]), W.T @ (training.scatter @ W), W.T @ training.cross)

    def check(self, n_features: int, dimension: int) -> None:
        require_sound(self.matrix, (n_features, dimension))


@dataclass(frozen=True, eq=False)
class InSpan(Projection):
    basis: np.ndarray
    """(p, r) the training rows' principal axes, one array for all members."""
    matrix: np.ndarray
    """(r, d)"""

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return rows.along(self.basis)[some] @ self.matrix

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        return slopes @ self.matrix.T @ self.basis.T

    def moments(self, training: Training) -> Moments:
        A = self.matrix.astype(np.float64)
        cross = A.T @ training.cross_on_axes
        A *= np.sqrt(training.axes.spectrum)[:, None]
        return Moments(np.zeros(A.shape[1]), A.T @ A, cross)

    def check(self, n_features: int, dimension: int) -> None:
        require_sound(self.basis, (n_features, None))
        require_sound(self.matrix, (self.basis.shape[1], dimension))


class Projecting(Projected):
    """Projects the training rows only when a learner asks for more than their moments."""

    def __init__(
        self, training: Training, projection: Projection, penalty: Callable[[Training], float]
    ) -> None:
        self.y, self.kind, self.units = training.y, training.kind, training.units
        self.dtype, self.scale = training.X.dtype, projection.scale
        self.Y, self.grouped_folds = training.Y, training.grouped_folds
        self.projection, self._training, self._penalty_of = projection, training, penalty

    @lazy
    def Z(self) -> np.ndarray:
        return self.projection.for_learner(self._training)

    def take(self, rows: np.ndarray) -> np.ndarray:
        if "Z" in vars(self) or len(rows) == len(self.y):
            return self.Z[rows]
        return self.projection.for_learner(self._training, rows)

    def _moments(self) -> Moments:
        known = self.projection.moments(self._training)
        if known or not self.projection.is_linear:
            return known or super()._moments()
        return Moments(np.zeros(self.Z.shape[1]), self.Z.T @ self.Z, self.Z.T @ self.Y)

    def _penalty(self) -> float:
        return self._penalty_of(self._training.for_sources())
