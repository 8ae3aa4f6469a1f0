"""Lets a learner that predicts one number serve several targets, with a fit for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TypeVar

import numpy as np

from rpcore.engine.learners.base import Fitted, Learner
from rpcore.engine.targets import Numbers
from rpcore.engine.training import Projected
from rpcore.errors import require_intact

L = TypeVar("L", bound=Learner)
Fit = Callable[[L, Projected, Sequence[int], int], Fitted]


@dataclass(frozen=True, eq=False)
class EachTarget(Fitted):
    fits: tuple[Fitted, ...]

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        return np.concatenate([fit.predict(Z, dims) for fit in self.fits], axis=1)

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        slopes = [fit.gradient(Z, weights[:, [at]]) for at, fit in enumerate(self.fits)]
        return np.sum(slopes, axis=0)

    def check(self, dimension: int, outputs: int) -> None:
        require_intact(len(self.fits) == outputs)
        for fit in self.fits:
            fit.check(dimension, 1)


def for_each_target(fit: Fit[L]) -> Fit[L]:
    """Decorate the `fit` of a learner that takes one target."""

    @wraps(fit)
    def fit_all(learner: L, rows: Projected, dims: Sequence[int], seed: int) -> Fitted:
        if not rows.kind.shape:
            return fit(learner, rows, dims, seed)
        count = rows.kind.outputs
        units = np.reshape(rows.units, (2, count)).T.tolist()
        alone = (
            Projected(rows.Z, y, Numbers(), rows.scale, tuple(unit), rows.grouped_folds)
            for y, unit in zip(rows.y.T, units, strict=True)
        )
        return EachTarget(tuple(fit(learner, one, dims, seed) for one in alone))

    return fit_all
