"""One method fitted on all rows: plain data that a model file can hold."""

from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Schema, are_of_type
from rpcore.data.limits import MAX_CELLS, MAX_CLASSES
from rpcore.data.steps import Preprocessor
from rpcore.engine.ensembles.calibration import Calibration
from rpcore.engine.ensembles.combining import Rule
from rpcore.engine.ensembles.ensemble import Ensemble, Member, Reduction
from rpcore.engine.execution.threads import lazy
from rpcore.engine.learners.base import Fitted
from rpcore.engine.learners.covariates import WithCovariates
from rpcore.engine.projections.principal import Identity
from rpcore.engine.quantiser import Quantiser
from rpcore.engine.targets import TargetKind, Units, kind_of
from rpcore.errors import InputError, require, require_intact, require_sound
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import MAX_MEMBERS, Settings
from rpcore.messages import Message, concatenated, counted, mention
from rpcore.model.crossfitting import TrainingRows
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
class Predictor:
    """What turns a model's reduced numbers into predictions, and says how far to trust them."""

    learners: tuple[Fitted, ...]
    """One for each of the reduction's projections."""
    rule: Rule
    units: Units
    calibration: Calibration | None
    margin: float | None
    """For numbers: how far the interval reaches to either side of a prediction."""
    margins: tuple[float, ...] = ()
    """In its place, one for each of several targets."""
    envelope: Envelope
    importance: Importance
    beats_guessing: bool
    """On its held-out rows, by more than luck would explain."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel:
    """Steps, a reduction and, if there is a target, a predictor."""

    name: str
    """Of the training table."""
    rows: int
    schema: Schema
    target: str | None
    classes: tuple[str, ...]
    """Empty unless the target holds classes."""
    label_type: str = "text"
    """One of `LABEL_TYPES`: how Python callers get the classes."""
    settings: Settings
    method: str
    dimension: int | None
    """None for a method that does not reduce."""
    preprocessor: Preprocessor
    reduction: Reduction
    """From the preprocessed columns to the numbers that the model reads."""
    predictor: Predictor | None = None
    training_rows: TrainingRows | None = None
    """None without a target, and in a file of format version 1 or 2."""
    quantiser: Quantiser | None = None
    """Without a target: how its codes round the reduced numbers. None keeps them in floats."""
    held_out: str = ""
    """A sentence on its held-out score."""
    notes: tuple[str, ...] = ()
    table_warnings: tuple[str, ...] = ()
    """About the training table: leaks, replicates, wild cells."""

    @property
    def kind(self) -> TargetKind:
        return kind_of(len(self.classes), self.target is not None, len(self.schema.targets))

    @property
    def reads_target(self) -> bool:
        """Whether the target had a say in the reduction."""
        return METHODS[self.method].recipe(self.settings, self.kind).reads_target

    @lazy
    def ensemble(self) -> Ensemble:
        predictor, reduction = self.require_predictor(), self.reduction
        return Ensemble(
            self.kind,
            reduction.dimension,
            reduction.mean,
            predictor.units,
            tuple(map(Member, reduction.projections, predictor.learners)),
            predictor.rule,
            predictor.calibration,
        )

    @lazy
    def kept(self) -> np.ndarray | None:
        """The preprocessed columns that it reads as they are; None if it mixes them."""
        return self.preprocessor.varying if self.dimension is None else self.reduction.kept

    @lazy
    def read(self) -> np.ndarray:
        """The preprocessed columns that have a say in what it gives."""
        return self.preprocessor.varying if self.kept is None else self.kept

    @lazy
    def used(self) -> np.ndarray:
        """The positions of the features that new rows must have."""
        steps = self.preprocessor
        sources = steps.sources[self.read]
        return np.union1d(sources, steps.numeric if steps.mixes_columns else sources)

    @property
    def margins(self) -> dict[str, float]:
        """For each numeric target, how far its interval reaches to either side of a prediction."""
        predictor = self.require_predictor()
        if predictor.margin is not None:
            return {str(self.target): predictor.margin}
        return dict(zip(self.schema.targets, predictor.margins, strict=True))

    @property
    def features_used(self) -> tuple[str, ...]:
        return tuple(self.schema.features[feature] for feature in self.used)

    @property
    def needs(self) -> Needs:
        return Needs(self.used, self.target, self.classes, covariates=True)

    @property
    def needs_to_reduce(self) -> Needs:
        return replace(self.needs, covariates=False)

    @property
    def needs_as_fitted(self) -> Needs:
        """For the reduced table, which leaves out the lines that `fit` took for no samples."""
        return replace(self.needs_to_reduce, every_row=False)

    @property
    def remarks(self) -> tuple[str, ...]:
        """Its held-out score, and the notes on how it was fitted."""
        return tuple(filter(None, [self.held_out, *self.notes]))

    @property
    def warnings(self) -> tuple[str, ...]:
        """To be shown with whatever the model gives."""
        found = [Message("In the training table: {}", text) for text in self.table_warnings]
        return (*self.fit_warnings, *found)

    @property
    def fit_warnings(self) -> list[str]:
        """The warnings that are about the model itself."""
        found: list[str] = []
        if self.predictor and not self.predictor.beats_guessing:
            found.append(
                "On held-out rows this model was no better than its covariates alone, within luck."
                if self.schema.covariates
                else "On held-out rows this model was no better than guessing, within luck. Do not "
                "rely on its predictions."
            )
        if self.reduction.kept is not None and self.preprocessor.mixes_columns:
            text = Message(
                "The model keeps {}, but with {} their values depend on the others, so all {:,} "
                "columns are still needed. Fit without that to need only the kept ones.",
                counted(self.reduction.dimension, "column"),
                concatenated(map(mention, self.settings.preprocessing.mixing), " and "),
                len(self.used),
            )
            found.append(text)
        return found

    def require_predictor(self) -> Predictor:
        if self.predictor is None:
            raise InputError(
                f"This model was fitted on {self.name} without a target, so it has nothing to "
                "predict. Use transform to get the reduced rows, or fit on a table with a target."
            )
        return self.predictor

    def check(self) -> None:
        """Raise `InputError` unless fields read from a file are safe to use."""
        features, steps, reduction = self.schema.features, self.preprocessor, self.reduction
        require(
            self.method in METHODS,
            "The model's method is unknown. If a newer rpcore wrote it, upgrade.",
        )
        require_intact(METHODS[self.method].reduces == (self.dimension is not None))
        require_intact(self.rows >= 1 and (self.dimension is None or self.dimension >= 1))
        require_intact(len(set(features)) == len(features) and {*self.schema.levels} <= {*features})
        require_intact(len(set(self.classes)) == len(self.classes) != 1)
        require_intact(
            len(self.classes) <= MAX_CLASSES and are_of_type(self.classes, self.label_type)
        )
        require_intact((self.predictor is None) == (self.target is None))
        steps.check(len(features))
        if self.schema.ends is not None:
            require_sound(self.schema.ends, (2, len(features)))
        for feature, code in zip(steps.text, steps.levels, strict=True):
            require_intact(code in range(len(self.schema.levels.get(features[feature], ()))))
        require_intact(steps.varying.size and len(reduction.projections) <= MAX_MEMBERS)
        if not all(isinstance(projection, Identity) for projection in reduction.projections):
            require_drawable(len(steps.sources), reduction.dimension)
        reduction.check(len(steps.sources))
        if self.quantiser:
            require_intact(self.target is None and len(reduction.projections) == 1)
            self.quantiser.check(reduction.dimension)
        if self.training_rows:
            self.training_rows.check(
                len(self.read), len(reduction.projections) * reduction.dimension
            )
        if predictor := self.predictor:
            require_intact(len(predictor.learners) == len(reduction.projections))
            widths = {
                len(fit.centre) if isinstance(fit, WithCovariates) else 0
                for fit in predictor.learners
            }
            require_intact(widths == {self.schema.covariate_width})
            require_intact(len(predictor.margins) == len(self.schema.targets) != 1)
            require_intact(bool(self.margins) != self.kind.has_probabilities)
            require_intact(all(margin >= 0 for margin in self.margins.values()))
            self.ensemble.check(len(steps.sources), self.kind.outputs)
            predictor.envelope.check(len(steps.sources))
            predictor.importance.check(len(features))


def require_drawable(width: int, dimension: int) -> None:
    """A member may keep only a seed, so a small file can stand for a matrix of any size."""
    require(
        width * dimension <= MAX_CELLS,
        f"A projection of {width:,} columns to {dimension:,} dimensions is above the limit of "
        f"{MAX_CELLS:,} cells. Fit the model at a lower dimension, or on fewer columns.",
    )
