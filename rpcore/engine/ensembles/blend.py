"""Averages three unlike predictors with fixed weights, for when only the score matters.

With few rows the best of many candidates is mostly the luckiest. An average of good ones that err
differently needs no choice, and is seldom far from the truly best.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpcore.engine.ensembles.combining import Mean
from rpcore.engine.ensembles.distilled import Distilled
from rpcore.engine.ensembles.ensemble import Ensemble, fit_ensemble
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.learners.base import Fitted, Learner
from rpcore.engine.learners.kernel_ridge import KernelRidge
from rpcore.engine.learners.quadratic import QDA, Quadratic
from rpcore.engine.projections.gaussian import Targeted
from rpcore.engine.projections.principal import AllAxes, Principal
from rpcore.engine.targets import Classes, Numbers, TargetKind
from rpcore.engine.training import Projected, Rows, Training
from rpcore.errors import require_intact, require_sound


class _Ingredient(NamedTuple):
    share: float
    recipe: Recipe
    dimension: int
    """At most."""


_DISTILLED = _Ingredient(0.5, Recipe(Distilled(), KernelRidge()), 10)
_INGREDIENTS = {
    Classes.task: (
        _DISTILLED,
        _Ingredient(0.25, Recipe(Targeted(), QDA(), members=10), 35),
        _Ingredient(0.25, Recipe(Principal(), KernelRidge()), 100),
    ),
    Numbers.task: (
        _DISTILLED,
        _Ingredient(0.25, Recipe(Targeted(), Quadratic(), members=10), 35),
        _Ingredient(0.25, Recipe(AllAxes(), Quadratic()), 1000),
    ),
}


@dataclass(frozen=True, eq=False)
class Blended(Fitted):
    """Holds the blend, fitted at the one dimension that is the number of features."""

    shares: np.ndarray
    ensembles: tuple[Ensemble, ...]
    """Each is the plain mean of its members."""

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        outputs = np.array([ensemble.predict(Z).T for ensemble in self.ensembles])
        return np.tensordot(self.shares, outputs, 1)[None].astype(Z.dtype)

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        total = np.zeros(Z.shape)
        for share, ensemble in zip(self.shares, self.ensembles, strict=True):
            rows, factor = (
                Rows(Z, ensemble.mean),
                share * ensemble.units[-1] / len(ensemble.members),
            )
            for member in ensemble.members:
                projection = member.projection.drawn(rows.X.dtype)
                along = member.fitted.gradient(projection.apply(rows), factor * weights)
                total += projection.pull_back(along.astype(rows.X.dtype))
        return total

    def check(self, dimension: int, outputs: int) -> None:
        require_sound(self.shares, (len(self.ensembles),))
        require_intact((self.shares > 0).all() and np.isclose(self.shares.sum(), 1))
        for ensemble in self.ensembles:
            require_intact(isinstance(ensemble.rule, Mean))
            ensemble.check(dimension, outputs)


@dataclass(frozen=True)
class Blend(Learner):
    """Reads all features, and makes its own projections of them."""

    title = "Average of three"
    memorises = True

    def describe(self, kind: TargetKind) -> str:
        others = (
            "QDA in targeted RPE, and kernel ridge after PCA"
            if kind.has_probabilities
            else "quadratic ridge in targeted RPE, and quadratic ridge on all principal components"
        )
        return f"an average of kernel ridge after the distilled projection, {others}"

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Blended:
        # Whole inner folds stand in for the groups, which they never split.
        training = Training(rows.Z, rows.y, rows.kind, rows.grouped_folds, seed)
        ingredients = _INGREDIENTS[str(rows.kind.task)]
        ensembles = tuple(
            fit_ensemble(recipe, training, min(dimension, recipe.source.limit(training)))
            for _, recipe, dimension in ingredients
        )
        return Blended(np.array([ingredient.share for ingredient in ingredients]), ensembles)
