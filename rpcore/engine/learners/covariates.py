"""Gives a learner the covariates beside its d numbers.

The covariates come first among a member's coordinates, as they were measured, and dimensions do
not count them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rpcore.engine.learners.base import Fitted, Learner
from rpcore.engine.targets import TargetKind, means_and_variances
from rpcore.engine.training import Projected
from rpcore.errors import require_sound

_UNPENALISED = 1000
"""A covariate's sum of squares is made this many times the ridge term, which then spares it."""


@dataclass(frozen=True, eq=False)
class WithCovariates(Fitted):
    centre: np.ndarray
    """(c,) the covariates' training means, which also stand in for their blanks."""
    factor: np.ndarray
    """(c,) what makes each as loud as the first coordinate."""
    fitted: Fitted

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        inputs = _scaled(Z, self.centre, self.factor)
        return self.fitted.predict(inputs, [len(self.centre) + d for d in dims])

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        return self.fitted.outputs(_scaled(Z, self.centre, self.factor))

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the slopes along the d coordinates alone."""
        inputs = _scaled(Z, self.centre, self.factor)
        return self.fitted.gradient(inputs, weights)[:, len(self.centre) :]

    def check(self, dimension: int, outputs: int) -> None:
        require_sound(self.centre, (None,))
        require_sound(self.factor, self.centre.shape)
        self.fitted.check(len(self.centre) + dimension, outputs)


@dataclass(frozen=True)
class BesideCovariates(Learner):
    learner: Learner
    count: int

    def __post_init__(self) -> None:
        for trait in ("title", "nested", "memorises", "penalised", "is_linear"):
            object.__setattr__(self, trait, getattr(self.learner, trait))

    def describe(self, kind: TargetKind) -> str:
        return self.learner.describe(kind)

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> WithCovariates:
        centre, variances = means_and_variances(rows.Z[:, : self.count].astype(np.float64))
        loudness = float(rows.Z[:, self.count].var()) or 1.0
        if self.penalised:
            loudness = max(loudness, _UNPENALISED * rows.penalty / len(rows.y))
        factor = np.sqrt(loudness / np.where(variances > 0, variances, np.inf))
        Z = _scaled(rows.Z, centre, factor)
        inputs = Projected(Z, rows.y, rows.kind, rows.scale, rows.units, rows.grouped_folds)
        if self.penalised:
            inputs.penalty = rows.penalty
        fitted = self.learner.fit(inputs, [self.count + d for d in dims], seed)
        return WithCovariates(centre, factor, fitted)

    def unsaturated(self) -> "BesideCovariates":
        return replace(self, learner=self.learner.unsaturated())


def _scaled(Z: np.ndarray, centre: np.ndarray, factor: np.ndarray) -> np.ndarray:
    inputs = Z.copy()
    inputs[:, : len(centre)] = np.nan_to_num((Z[:, : len(centre)] - centre) * factor)
    return inputs
