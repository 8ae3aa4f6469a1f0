"""One method fitted on all rows: plain data that a model file can hold."""

from dataclasses import dataclass

import numpy as np

from rpcore.data.dataset import Schema
from rpcore.data.limits import MAX_CELLS, MAX_CLASSES
from rpcore.data.preprocessing import Preprocessor
from rpcore.ensembles.ensemble import Ensemble
from rpcore.errors import require, require_intact, require_sound
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import MAX_MEMBERS, Settings
from rpcore.models.unusual import Envelope
from rpcore.projections.principal import Identity


@dataclass(frozen=True, eq=False)
class Importance:
    """Over the p input columns."""

    shares: np.ndarray
    """(p,) in the model itself; they sum to 1."""
    low: np.ndarray
    high: np.ndarray
    """(p,) the range over the model and those of its folds."""
    stability: np.ndarray
    """(p,) the share of folds in which the column is among the first `top`."""
    top: int
    folds: int

    def check(self, n_features: int) -> None:
        for values in (self.shares, self.low, self.high, self.stability):
            require_sound(values, (n_features,))
            require_intact(((values >= 0) & (values <= 1)).all())
        require_intact(1 <= self.top <= n_features and self.folds >= 1 and self.shares.any())


@dataclass(frozen=True, eq=False)
class FittedModel:
    name: str
    """Of the training table."""
    rows: int
    schema: Schema
    target: str
    classes: tuple[str, ...]
    """Empty when the target is a number."""
    settings: Settings
    method: str
    dimension: int | None
    """None for a method that does not reduce."""
    preprocessor: Preprocessor
    ensemble: Ensemble
    margin: float | None
    """For numbers: how far the interval reaches to either side of a prediction."""
    envelope: Envelope
    importance: Importance
    beats_guessing: bool
    """On its held-out rows, by more than luck would explain."""
    notes: tuple[str, ...]

    def check(self) -> None:
        """Raise `InputError` unless fields read from a file are safe to predict with."""
        features, K = self.schema.features, len(self.classes)
        require(
            self.method in METHODS,
            "The model's method is unknown. If a newer rpcore wrote it, upgrade.",
        )
        require_intact(METHODS[self.method].reduces == (self.dimension is not None))
        require_intact(self.rows >= 1 and (self.dimension is None or self.dimension >= 1))
        require_intact(len(set(features)) == len(features) and {*self.schema.levels} <= {*features})
        require_intact(len(set(self.classes)) == K != 1 and K <= MAX_CLASSES)
        require_intact(self.margin is None if K else self.margin is not None and self.margin >= 0)
        self.preprocessor.check(len(features))
        width, members = len(self.preprocessor.sources), self.ensemble.members
        require_intact(width >= 1 and len(members) <= MAX_MEMBERS)
        if not all(isinstance(member.projection, Identity) for member in members):
            require_drawable(width, self.ensemble.dimension)
        self.ensemble.check(width, K or 1)
        self.envelope.check(width)
        self.importance.check(len(features))


def require_drawable(width: int, dimension: int) -> None:
    """A member may keep only a seed, so a small file can stand for a matrix of any size."""
    require(
        width * dimension <= MAX_CELLS,
        f"A projection of {width:,} columns to {dimension:,} dimensions is above the limit of "
        f"{MAX_CELLS:,} cells. Fit the model at a lower dimension, or on fewer columns.",
    )
