"""Turns any scikit-learn estimator into a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.learners.base import Fitted, Learner
from rpcore.engine.learners.each_target import for_each_target
from rpcore.engine.targets import TargetKind, Units
from rpcore.engine.training import Projected
from rpcore.errors import InputError


@dataclass(frozen=True, eq=False)
class Estimators(Fitted):
    models: dict[int, Any]
    scales: dict[int, float]
    kind: TargetKind
    units: Units

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        outputs = np.zeros((len(dims), self.kind.outputs, len(Z)), Z.dtype)
        for output, d in zip(outputs, dims, strict=True):
            model, coordinates = self.models[d], Z[:, :d] * self.scales[d]
            if not self.kind.has_probabilities:
                output[0] = (np.ravel(model.predict(coordinates)) - self.units[0]) / self.units[1]
            elif hasattr(model, "predict_proba"):
                output[model.classes_] = model.predict_proba(coordinates).T
            else:
                output[model.predict(coordinates), np.arange(len(Z))] = 1
        return outputs

    def check(self, dimension: int, outputs: int) -> None:
        raise InputError("A model file can hold only the built-in learners.")


@dataclass(frozen=True)
class Adapter(Learner):
    estimator: Any
    memorises = True  # it may, and cross-fitting is the safe side

    def describe(self, kind: TargetKind) -> str:
        return f"scikit-learn's {type(self.estimator).__name__}"

    @for_each_target
    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Estimators:
        # An estimator's settings, such as an SVR's epsilon, are in the target's own units.
        y = rows.kind.restored(rows.y, rows.units)
        scales = {d: rows.scale(d) for d in dims}
        models = {}
        for d in dims:
            checkpoint()
            models[d] = seeded(self.estimator, seed).fit(rows.Z[:, :d] * scales[d], y)
        return Estimators(models, scales, rows.kind, rows.units)


def seeded(estimator: Any, seed: int) -> Any:
    """Return a fresh copy, with `seed` wherever its `random_state` was left open."""
    copy = clone(estimator)
    unset = [
        name
        for name, value in copy.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, seed))
