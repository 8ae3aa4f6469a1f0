"""One method fitted on all rows: plain data that a model file can hold."""

from dataclasses import dataclass

import numpy as np

from rpcore.data.dataset import Schema
from rpcore.data.limits import MAX_CELLS, MAX_CLASSES
from rpcore.data.steps import Preprocessor
from rpcore.engine.ensembles.ensemble import Ensemble, Reduction
from rpcore.engine.execution.threads import lazy
from rpcore.engine.projections.base import Projection
from rpcore.engine.projections.principal import Identity
from rpcore.engine.targets import TargetKind, kind_of
from rpcore.errors import InputError, require, require_intact, require_sound
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import MAX_MEMBERS, Settings
from rpcore.messages import Message, concatenated, counted, mention
from rpcore.model.unusual import Envelope
from rpcore.reading.meaning.matching import Needs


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


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseModel:
    """What every model has, with a target or without."""

    name: str
    """Of the training table."""
    rows: int
    schema: Schema
    settings: Settings
    method: str
    dimension: int | None
    """None for a method that does not reduce."""
    preprocessor: Preprocessor
    notes: tuple[str, ...]
    table_warnings: tuple[str, ...] = ()
    """About the training table: leaks, replicates, wild cells."""

    @property
    def reduction(self) -> Reduction:
        """From the preprocessed columns to the numbers that the model reads."""
        raise NotImplementedError

    @lazy
    def kept(self) -> np.ndarray | None:
        """The preprocessed columns that it reads as they are; None if it mixes them."""
        return self._varying if self.dimension is None else self.reduction.kept

    @lazy
    def used(self) -> np.ndarray:
        """The positions of the features that new rows must have."""
        steps = self.preprocessor
        own = steps.sources[self._varying if self.kept is None else self.kept]
        return np.union1d(own, steps.numeric if steps.mixes_columns else own)

    @property
    def features_used(self) -> tuple[str, ...]:
        return tuple(self.schema.features[feature] for feature in self.used)

    @property
    def needs(self) -> Needs:
        return Needs(self.used)

    @property
    def warnings(self) -> tuple[str, ...]:
        """To be shown with whatever the model gives."""
        if self.reduction.kept is None or not self.preprocessor.mixes_columns:
            return self.table_warnings
        steps = self.settings.preprocessing
        mixing = [
            mention(name) for name in ("library_size", "snv", "derivative") if getattr(steps, name)
        ]
        return (
            *self.table_warnings,
            Message(
                "The model keeps {}, but with {} their values depend on the others, so all {:,} "
                "columns are still needed. Fit without that to need only the kept ones.",
                counted(self.reduction.dimension, "column"),
                concatenated(mixing, " and "),
                len(self.used),
            ),
        )

    @property
    def _varying(self) -> np.ndarray:
        steps = self.preprocessor
        return np.flatnonzero(np.concatenate([steps.factor, np.ones(len(steps.text))]))

    def check(self) -> None:
        """Raise `InputError` unless fields read from a file are safe to use."""
        features = self.schema.features
        require(
            self.method in METHODS,
            "The model's method is unknown. If a newer rpcore wrote it, upgrade.",
        )
        require_intact(METHODS[self.method].reduces == (self.dimension is not None))
        require_intact(self.rows >= 1 and (self.dimension is None or self.dimension >= 1))
        require_intact(len(set(features)) == len(features) and {*self.schema.levels} <= {*features})
        self.preprocessor.check(len(features))
        steps, reduction = self.preprocessor, self.reduction
        for feature, code in zip(steps.text, steps.levels, strict=True):
            require_intact(code in range(len(self.schema.levels.get(features[feature], ()))))
        require_intact(self._varying.size and len(reduction.projections) <= MAX_MEMBERS)
        if not all(isinstance(projection, Identity) for projection in reduction.projections):
            require_drawable(len(steps.sources), reduction.dimension)


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel(BaseModel):
    """A model with a target: it predicts, and transforms."""

    target: str
    classes: tuple[str, ...]
    """Empty when the target is a number."""
    ensemble: Ensemble
    margin: float | None
    """For numbers: how far the interval reaches to either side of a prediction."""
    envelope: Envelope
    importance: Importance
    beats_guessing: bool
    """On its held-out rows, by more than luck would explain."""

    @property
    def kind(self) -> TargetKind:
        return kind_of(len(self.classes))

    @lazy
    def reduction(self) -> Reduction:
        projections = tuple(member.projection for member in self.ensemble.members)
        return Reduction(self.ensemble.mean, projections, self.ensemble.dimension)

    @property
    def needs(self) -> Needs:
        return Needs(self.used, self.target, self.classes)

    @property
    def warnings(self) -> tuple[str, ...]:
        guessing = (
            "On held-out rows this model was no better than guessing, within luck. Do not rely on "
            "its predictions."
        )
        return super().warnings if self.beats_guessing else (guessing, *super().warnings)

    def check(self) -> None:
        super().check()
        K, width = len(self.classes), len(self.preprocessor.sources)
        require_intact(len(set(self.classes)) == K != 1 and K <= MAX_CLASSES)
        require_intact(
            (self.margin is None) == self.kind.has_probabilities and (self.margin or 0) >= 0
        )
        self.ensemble.check(width, self.kind.outputs)
        self.envelope.check(width)
        self.importance.check(len(self.schema.features))


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedReducer(BaseModel):
    """A model of a table without a target: it only transforms."""

    dimension: int
    mean: np.ndarray
    """(q,) zeros for cosine distance, which centring would change."""
    projection: Projection

    target = None

    @property
    def reduction(self) -> Reduction:
        return Reduction(self.mean, (self.projection,), self.dimension)

    def check(self) -> None:
        super().check()
        width = len(self.preprocessor.sources)
        require_sound(self.mean, (width,))
        require_intact(self.mean.dtype in (np.float32, np.float64))
        self.projection.check(width, self.dimension)


AnyModel = FittedModel | FittedReducer


def as_predictor(model: AnyModel) -> FittedModel:
    if isinstance(model, FittedReducer):
        raise InputError(
            f"This model was fitted on {model.name} without a target, so it has nothing to "
            "predict. Use transform to get the reduced rows, or fit on a table with a target."
        )
    return model


def require_drawable(width: int, dimension: int) -> None:
    """A member may keep only a seed, so a small file can stand for a matrix of any size."""
    require(
        width * dimension <= MAX_CELLS,
        f"A projection of {width:,} columns to {dimension:,} dimensions is above the limit of "
        f"{MAX_CELLS:,} cells. Fit the model at a lower dimension, or on fewer columns.",
    )
