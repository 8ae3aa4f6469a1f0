"""What a sweep found, as plain data that a run file can hold."""

from dataclasses import dataclass, field

import numpy as np

from rpcore.data.dataset import are_of_type
from rpcore.data.design import PARTS, FactorSummary
from rpcore.data.limits import MAX_CLASSES, MAX_MAGNITUDE
from rpcore.engine.quantiser import SINGLE
from rpcore.engine.targets import TargetKind, kind_of
from rpcore.errors import require_intact, require_sound
from rpcore.evaluation.methods import COVARIATES_ALONE, METHODS, Role
from rpcore.evaluation.metrics import metrics_for
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.settings import (
    MAX_DIMENSION,
    MAX_MEMBERS,
    MAX_SPLITS,
    NO_DIMENSION,
    Settings,
)
from rpcore.evaluation.sizes import SizeScores

PIT_STEPS = 2**16
FALSE_POSITIVES = np.linspace(0, 1, 101)
MOST_ROC_CURVES = 10
_SINGLE = (Role.BASELINE, Role.YARDSTICK)


@dataclass(frozen=True, eq=False)
class RocCurves:
    """ROC curves as they are drawn: of each class against the rest or, of many, their mean."""

    classes: tuple[str, ...]
    """Empty if the one curve is a mean."""
    rates: np.ndarray
    """(D, curves, len(FALSE_POSITIVES)) of true positives."""
    areas: np.ndarray
    """(D,) the mean over the classes."""


@dataclass(frozen=True, eq=False)
class Digest:
    """What is shown of a method's probabilities, in a saved run that leaves them out."""

    pooled: dict[str, np.ndarray]
    """(D,) by metric."""
    influence: dict[str, np.ndarray]
    """(D, U) by metric."""
    roc: RocCurves | None
    of_true_class: np.ndarray | None = None
    """(D, S) the probability that each sampled row's own class got."""

    def check(self, dims: int) -> None:
        for values in self.pooled.values():
            require_intact(values.dtype.kind == "f")
            require_sound(np.where(np.isnan(values), 0, values), (dims,))
        for values in self.influence.values():
            require_sound(values, (dims, None))
        if self.roc:
            require_sound(self.roc.rates, (dims, len(self.roc.classes) or 1, len(FALSE_POSITIVES)))
            require_sound(self.roc.areas, (dims,))
            require_intact(len(self.roc.classes) <= MOST_ROC_CURVES)


@dataclass(frozen=True, eq=False)
class MethodResult:
    """Over F folds, D dimensions, and the M held-out rows of one fold after another."""

    dims: np.ndarray
    """(D,) ascending; the one `NO_DIMENSION` for a method that does not reduce."""
    reads: np.ndarray
    """(D,) numbers read per sample: members × the dimension fitted."""
    limit: int
    """The largest dimension that every fold could give."""
    scores: dict[str, np.ndarray]
    """(F, D) by metric, NaN where a fold does not define it. Training scores start `train_`."""
    alone: np.ndarray
    """(R, members, D) the headline metric of the first members, each by itself and uncalibrated,
    pooled in each repeat; in an older run, in each fold."""
    growth_members: np.ndarray
    growth_dims: np.ndarray
    growth: np.ndarray
    """(R, len(growth_members), len(growth_dims)) the same, as members join."""
    predicted: np.ndarray
    """(D, M) class positions, values or, without a target, each row's recall. Of several
    targets, (D, T, M)."""
    pit: np.ndarray | None
    """(D, M) for classes: the true class's randomised integral transform, in `PIT_STEPS`."""
    ratios: np.ndarray
    """(D, pairs) squared distance after over before, each pair as one member sees it."""
    scatter: np.ndarray | None
    """(rows, 2) the first member's first two coordinates, for the result's `scatter_rows`."""
    seconds: np.ndarray
    """(F,) summed over workers."""
    probabilities: np.ndarray | None = None
    """(D, K, S) calibrated, of the result's `sampled` predictions. An older run has none."""
    digest: Digest | None = None

    @property
    def members(self) -> int:
        return int(self.growth_members[-1])

    def place(self, dimension: int) -> int | None:
        """Where `dimension` is in `dims`. A method that does not reduce is the same at all."""
        found = np.flatnonzero((self.dims == dimension) | (self.dims == 0))
        return int(found[0]) if found.size else None

    def check(
        self, kind: TargetKind, metric: str, folds: int, held: int, sampled: int, scattered: int
    ) -> None:
        """Raise `InputError` unless fields read from a file suit a run of this size."""
        for counts in (self.dims, self.growth_members, self.growth_dims):
            require_sound(counts, (None,), "i")
            require_intact((np.diff(counts) > 0).all())
        D, grown = len(self.dims), (len(self.growth_members), len(self.growth_dims))
        require_intact(D and grown[0] and self.growth_members[0] >= 1 and self.limit >= 1)
        require_intact(np.isin(self.growth_dims, self.dims).all())
        require_sound(self.reads, (D,), "i")
        require_sound(self.seconds, (folds,))
        require_sound(self.alone, (None, None, D))
        require_sound(self.growth, (None, *grown))
        require_intact(len(self.alone) and len(self.growth))
        require_sound(self.ratios, (D, None))
        require_intact((self.reads >= 1).all() and (self.ratios >= 0).all())

        require_intact(metric in self.scores)
        for values in self.scores.values():
            require_intact(values.dtype.kind == "f")
            require_sound(np.where(np.isnan(values), 0, values), (folds, D))

        require_sound(self.predicted, (D, *filter(None, kind.shape), held), kind.dtype_kinds)
        require_intact(kind.holds(self.predicted))
        if self.digest and self.digest.of_true_class is not None:
            require_sound(self.digest.of_true_class, (D, sampled))
        require_intact((self.pit is not None) == kind.has_probabilities)
        if self.pit is not None:
            require_intact(self.pit.shape == (D, held) and self.pit.dtype == np.uint16)
        if self.probabilities is not None:
            require_sound(self.probabilities, (D, kind.outputs, sampled))
            require_intact(kind.has_probabilities and sampled and self.probabilities.min() >= 0)
        if self.digest:
            require_intact(kind.has_probabilities and sampled)
            self.digest.check(D)
        if self.scatter is not None:
            require_intact(self.scatter.shape == (scattered, 2) and self.scatter.dtype.kind == "f")


@dataclass(frozen=True)
class TableSummary:
    """The table, without its features' values."""

    name: str
    target: str | None
    rows: int
    features: int
    classes: tuple[str, ...]
    ignored: dict[str, str]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    sampled_from: int | None = None
    """The rows of the file, if only a sample of them was compared."""
    stored_entries: int | None = None
    """Of a sparse table."""
    label_type: str = "text"
    design: dict[str, FactorSummary] = field(default_factory=dict)
    """What was grouped, ordered or blocked."""
    is_confounded: bool = False
    """Whether each batch has one value of the target."""
    targets: tuple[str, ...] = ()
    """The names of the targets, if there are several."""
    covariates: tuple[str, ...] = ()
    sentinels: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """As `Schema.sentinels`."""
    limited: tuple[str, ...] = ()
    """The features that have a wild cell, and were therefore limited."""


@dataclass(frozen=True, eq=False)
class Samples:
    """What each row of a result's `y` is called, and where it stood."""

    positions: np.ndarray
    """Among the samples as they were given, from 0, before any was left out."""
    names: tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One finished split."""

    repeat: int
    fold: int
    rows: np.ndarray
    training_rows: int
    identical_pairs: int
    seconds: float
    """Spent on the preprocessing and decomposition that all methods share."""
    prior: np.ndarray | None = None
    """(K,) what its calibrated probabilities are for a row that tells nothing."""


@dataclass(frozen=True, eq=False)
class FeatureRanking:
    """The columns most associated with the target, each taken alone, in training rows."""

    names: tuple[str, ...]
    shares: np.ndarray
    """Of the column's variance that goes with the target: r² or η²."""


@dataclass(frozen=True, eq=False)
class SweepResult:
    about: TableSummary
    settings: Settings
    metric: str
    validation: str
    """How rows were held out, in words."""
    independent_rows: bool
    """False if the splits went by groups or by time."""
    y: np.ndarray
    """The target of every row, followed by that of a validation table's rows."""
    splits: tuple[HeldOut, ...]
    planned_splits: int
    by_method: dict[str, MethodResult]
    failures: dict[str, str]
    """Why a method has no outcome."""
    scatter_rows: np.ndarray
    """The rows of each outcome's `scatter`: held-out rows of the first splits."""
    seconds: float
    versions: dict[str, str] = field(default_factory=dict)
    samples: Samples | None = None
    """None in a file of format version 1 or 2."""
    groups: np.ndarray | None = None
    """The group of each row of `y`. An older run has none, even if it was grouped."""
    ordered: bool = False
    """Whether the splits went by time. Held-out rows then follow one another in time."""
    batches: np.ndarray | None = None
    """The batch of each row of `y`."""
    new_batches: bool = False
    """Whether the splits held out whole batches."""
    covariates: np.ndarray | None = None
    """Of each row of `y`, for the test against guessing. Not stored, as the table is not."""
    sampled: np.ndarray | None = None
    """(S,) ascending: the held-out predictions whose probabilities are kept."""
    refitted: PermutationTest | None = None
    """Where the table is small enough for it."""
    ranking: FeatureRanking | None = None
    chosen_columns: dict[str, list[list[str]]] = field(default_factory=dict)
    """By method and fold, in order of choice. Not stored: the verdict sums it up."""
    notes: tuple[str, ...] = ()
    """On how the methods were run."""
    sizes: SizeScores | None = None
    """Without a target: the recall of the rounded codes that were tried."""
    whole_file: SizeScores | None = None
    """Of a sampled file: the recall, among all its rows, of the codes that were checked."""
    unfinished: tuple[str, ...] = ()
    """The methods that had yet to finish these splits."""
    is_older: bool = False
    """Whether it comes from a file without probabilities, groups, features or a verdict."""

    @property
    def kind(self) -> TargetKind:
        about = self.about
        return kind_of(len(about.classes), about.target is not None, len(about.targets))

    @property
    def task(self) -> str | None:
        return self.kind.task

    @property
    def compared(self) -> dict[str, MethodResult]:
        """The results of the methods that read the features."""
        return {name: one for name, one in self.by_method.items() if name != COVARIATES_ALONE}

    @property
    def held_rows(self) -> np.ndarray:
        """(M,) the row behind each held-out prediction."""
        return np.concatenate([split.rows for split in self.splits])

    @property
    def dims(self) -> list[int]:
        """Every dimension at which some method has a score."""
        return sorted({int(d) for scored in self.by_method.values() for d in scored.dims if d})

    @property
    def is_crossed(self) -> bool:
        """Whether two rows can each be predicted from the other, in different splits."""
        return len(self.splits) > 1 and not self.ordered

    @property
    def is_whole(self) -> bool:
        return len(self.splits) == self.planned_splits and not self.unfinished

    def check(self) -> None:
        """Raise `InputError` unless fields read from a file are safe to judge and to draw."""
        K, folds = len(self.about.classes), len(self.splits)
        require_intact(len(set(self.about.classes)) == K != 1 and K <= MAX_CLASSES)
        require_intact(self.metric in metrics_for(self.task) and self.seconds >= 0)
        require_intact(self.y.shape[1:] == self.kind.shape and self.y.ndim)
        require_intact(1 <= self.about.rows <= len(self.y) and self.about.features >= 1)
        require_intact(self.kind.holds(self.y) and len(self.about.targets) != 1)
        known = self.y[~np.isnan(self.y)]
        require_intact(self.task is None or (known.size and np.ptp(known) > 0))
        require_intact(float(np.abs(known).max(initial=0)) <= MAX_MAGNITUDE)

        require_intact(1 <= folds <= self.planned_splits <= MAX_SPLITS)
        require_intact(len({(split.repeat, split.fold) for split in self.splits}) == folds)
        for split in self.splits:
            _require_positions(split.rows, len(self.y))
            require_intact(min(split.repeat, split.fold, split.identical_pairs) >= 0)
            require_intact(1 <= split.training_rows <= self.about.rows and split.seconds >= 0)
        _require_positions(self.scatter_rows, len(self.y))
        self._check_optional_parts()

        require_intact(
            {*self.by_method, *self.failures, *self.unfinished}
            <= {*self.settings.methods, COVARIATES_ALONE}
        )
        held = sum(len(split.rows) for split in self.splits)
        for name, scored in self.by_method.items():
            sampled = 0 if self.sampled is None else len(self.sampled)
            scored.check(self.kind, self.metric, folds, held, sampled, len(self.scatter_rows))
            _require_dimensions(name, scored)
        require_intact(self.compared)
        self._check_sizes()

    def _check_sizes(self) -> None:
        for measured in filter(None, [self.sizes, self.whole_file]):
            require_intact(self.task is None and measured.scores and measured.queries >= 1)
            for score in measured.scores:
                score.check()
                scored = self.by_method.get(score.method)
                require_intact(scored and score.dimension in scored.dims)
        if self.whole_file:
            tried = {score.code for score in self.sizes.scores} if self.sizes else set()
            codes = [score.code for score in self.whole_file.scores]
            require_intact(all(code.bits == SINGLE or code in tried for code in codes))
            require_intact(any(code.bits in self.settings.bits for code in codes))

    def _check_optional_parts(self) -> None:
        require_intact(are_of_type(self.about.classes, self.about.label_type))
        if self.samples is not None:
            require_sound(self.samples.positions, (len(self.y),), "i")
            require_intact(self.samples.names is None or len(self.samples.names) == len(self.y))
        for codes in (codes for codes in (self.groups, self.batches) if codes is not None):
            require_sound(codes, (len(self.y),), "i")
        require_intact(self.batches is not None or not self.new_batches)
        require_intact(self.about.design.keys() <= set(PARTS))
        if self.sampled is not None:
            _require_positions(self.sampled, len(self.held_rows))
            require_intact((np.diff(self.sampled) > 0).all())
        for prior in (split.prior for split in self.splits if split.prior is not None):
            require_sound(prior, (self.kind.outputs,))
            require_intact((prior > 0).all())
        if self.refitted is not None:
            require_sound(self.refitted.null, (None,))
        if self.ranking is not None:
            require_sound(self.ranking.shares, (len(self.ranking.names),))


def _require_positions(positions: np.ndarray, size: int) -> None:
    require_sound(positions, (None,), "i")
    require_intact(positions.size and positions.min() >= 0 and positions.max() < size)


def _require_dimensions(name: str, scored: MethodResult) -> None:
    method, dims = METHODS[name], scored.dims
    require_intact(scored.members <= (1 if method.role in _SINGLE else MAX_MEMBERS))
    if not method.reduces:
        require_intact(dims.tolist() == [NO_DIMENSION])
        return
    require_intact(dims.min() >= 1 and dims.max() <= MAX_DIMENSION)
    require_intact(not method.fits_as_asked or (scored.reads == dims * scored.members).all())
