"""What runs and models hold. These names are the format: see `docs/formats.md` before a change.

Methods, learners and metrics go by the names that users type, which never change.
"""

from typing import Any

from rpcore.data.dataset import Schema
from rpcore.data.design import FactorSummary
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.steps import (
    SNV,
    BlankOutside,
    Clip,
    Derivative,
    Fill,
    Interpolate,
    LibrarySize,
    Log,
    NonNegative,
    Preprocessor,
    Scale,
    Sentinels,
    WithinSubjects,
)
from rpcore.declarations import Setting, settings_of
from rpcore.engine.ensembles.blend import Blended
from rpcore.engine.ensembles.calibration import Calibration
from rpcore.engine.ensembles.combining import MajorityVote, Mean
from rpcore.engine.ensembles.ensemble import Ensemble, Member, Reduction
from rpcore.engine.ensembles.stacking import SecondLevel, Stack
from rpcore.engine.learners.covariates import WithCovariates
from rpcore.engine.learners.each_target import EachTarget
from rpcore.engine.learners.kernel_ridge import Expansion, KernelFits
from rpcore.engine.learners.knn import Neighbours
from rpcore.engine.learners.linear import Hyperplanes, RidgePlanes
from rpcore.engine.learners.mlp import Network, Networks
from rpcore.engine.learners.quadratic import Gaussians, Quadric, Quadrics
from rpcore.engine.learners.tree import Nodes, Trees
from rpcore.engine.projections.base import Dense, InSpan
from rpcore.engine.projections.columns import Columns
from rpcore.engine.projections.gaussian import GaussianProjection
from rpcore.engine.projections.principal import Identity
from rpcore.engine.projections.rotation import RotationProjection
from rpcore.engine.quantiser import SINGLE, Quantiser
from rpcore.engine.quantiser_codebook import Codebook
from rpcore.engine.targets import Classes, Numbers, SeveralNumbers
from rpcore.errors import require, require_intact, require_sound
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.results import (
    Digest,
    FeatureRanking,
    HeldOut,
    MethodResult,
    RocCurves,
    Samples,
    SweepResult,
    TableSummary,
)
from rpcore.evaluation.settings import NO_DIMENSION, Settings
from rpcore.evaluation.sizes import SizeScore, SizeScores
from rpcore.evaluation.verdict.verdict import (
    Candidate,
    Caution,
    Pair,
    Regrouped,
    RunResult,
    Selections,
    Standing,
    TargetScore,
    Trial,
    Verdict,
)
from rpcore.model.crossfitting import TrainingRows
from rpcore.model.model import FittedModel, Importance, Predictor
from rpcore.model.unusual import Cloud, Envelope
from rpcore.storage.shapes import (
    ARRAY,
    BUILT_IN_ONLY,
    MESSAGE,
    MESSAGES,
    NUMBER,
    STATISTIC,
    TEXT,
    TEXTS,
    TRUTH,
    WHOLE,
    WHOLE_OR_WORD,
    WHOLES,
    ByName,
    Field,
    Maybe,
    OneOf,
    Record,
    Scalar,
    Several,
    Shape,
)

_SHAPES = {int: WHOLE, float: NUMBER, bool: TRUTH, str: TEXT}


def settings_record(kind: type, /, **fields: Shape | Field) -> Record:
    """A setting that is not listed is stored too: under its flag, unless it has its default."""
    listed = {field.attribute for field in Record(kind, **fields).fields.values()}
    for name, declared in settings_of(kind).items():
        if name not in listed:
            stored_name = declared.flag.removeprefix("--").replace("-", "_")
            fields[stored_name] = Field(_shape_of(declared), name, absent=declared.default)
    return Record(kind, **fields)


def _shape_of(declared: Setting) -> Shape:
    item = WHOLE_OR_WORD if declared.type is int else _SHAPES[declared.type]
    return Several(item) if declared.is_tuple else item


def _built_in(learner: Any) -> str:
    require(isinstance(learner, str), BUILT_IN_ONLY)
    return learner


PREPROCESSING = settings_record(
    Preprocessing,
    scale=TEXT,
    log=TRUTH,
    library_size=TRUTH,
    snv=TRUTH,
    derivative=WHOLE,
    window=WHOLE,
    wavelengths=Maybe(Several(NUMBER, 2)),
)
SETTINGS = settings_record(
    Settings,
    methods=TEXTS,
    learner=Scalar(_built_in, TEXT.from_json),
    dims=Maybe(WHOLES),
    rpe_members=WHOLE,
    rtdr_members=WHOLE,
    candidates=WHOLE,
    rtdr_width=Maybe(WHOLE),
    rtdr_explicit=TRUTH,
    second_level=TEXT,
    folds=WHOLE_OR_WORD,
    repeats=WHOLE,
    holdout=Maybe(NUMBER),
    ordered=TRUTH,
    metric=Maybe(TEXT),
    seed=WHOLE,
    auto=TRUTH,
    prefer=TEXT,
    distance=TEXT,
    neighbours=WHOLE,
    min_recall=NUMBER,
    preprocessing=PREPROCESSING,
)


PROJECTION = OneOf(
    {
        "dense": Record(Dense, matrix=ARRAY),
        "gaussian": Record(
            GaussianProjection, seed=WHOLE, n_features=WHOLE, dimension=WHOLE, weights=Maybe(ARRAY)
        ),
        "columns": Record(Columns, columns=ARRAY, n_features=WHOLE),
        "identity": Record(Identity),
        "in-span": Record(InSpan, basis=ARRAY, matrix=ARRAY),
        "rotation": Record(RotationProjection, seed=WHOLE, dimension=WHOLE, factors=ARRAY),
    }
)

_TARGET = Field(
    OneOf(
        {
            "classes": Record(Classes, count=WHOLE),
            "numbers": Record(Numbers),
            "several-numbers": Record(SeveralNumbers, count=WHOLE),
        }
    ),
    "kind",
)
_PLANES = Record(Hyperplanes, target=_TARGET, dims=WHOLES, slopes=ARRAY, intercepts=ARRAY)
_QUADRIC = Record(Quadric, mean=ARRAY, whitener=ARRAY, planes=_PLANES)
_NODES = Record(Nodes, roots=ARRAY, feature=ARRAY, threshold=ARRAY, link=ARRAY, values=ARRAY)
_NETWORK = Record(Network, gain=NUMBER, first=ARRAY, second=ARRAY)
_EXPANSION = Record(Expansion, gamma=NUMBER, weights=ARRAY, intercepts=ARRAY)
_ONE_FIT = OneOf(
    {
        "linear": _PLANES,
        "ridge": Record(RidgePlanes, target=_TARGET, dims=WHOLES, slopes=ARRAY, intercepts=ARRAY),
        "qda": Record(Gaussians, counts=ARRAY, means=ARRAY, whiteners=ARRAY),
        "quadratic": Record(Quadrics, quadrics=Several(_QUADRIC)),
        "kernel": Record(
            KernelFits, target=_TARGET, dims=WHOLES, centres=ARRAY, expansions=Several(_EXPANSION)
        ),
        "knn": Record(Neighbours, points=ARRAY, y=ARRAY, target=_TARGET, k=WHOLE),
        "trees": Record(Trees, dims=WHOLES, nodes=Several(_NODES)),
        "mlp": Record(Networks, dims=WHOLES, networks=Several(_NETWORK), target=_TARGET),
    }
)

_LEARNER = OneOf({**_ONE_FIT.records, "each-target": Record(EachTarget, fits=Several(_ONE_FIT))})
_SECOND_LEVEL = Record(SecondLevel, dimension=WHOLE, centre=ARRAY, factor=ARRAY, fitted=_LEARNER)
RULE = OneOf(
    {
        "mean": Record(Mean),
        "stack": Record(Stack, subensembles=WHOLE, levels=Several(_SECOND_LEVEL)),
        "vote": Record(MajorityVote, dims=WHOLES, thresholds=Several(NUMBER)),
    }
)
_CALIBRATION = Record(Calibration, slopes=ARRAY, floors=ARRAY, offsets=ARRAY, weights=ARRAY)


_ENSEMBLE = Record(
    Ensemble,
    target=_TARGET,
    dimension=WHOLE,
    mean=ARRAY,
    units=Several(NUMBER),
    members=Several(Record(Member, projection=PROJECTION, fitted=_LEARNER)),
    rule=RULE,
    calibration=Maybe(_CALIBRATION),
)
_AVERAGE = Record(Blended, shares=ARRAY, ensembles=Several(_ENSEMBLE))
_OF_FEATURES = OneOf({**_LEARNER.records, "average": _AVERAGE})
_WITH_COVARIATES = Record(WithCovariates, centre=ARRAY, factor=ARRAY, fitted=_OF_FEATURES)
FITTED = OneOf({**_OF_FEATURES.records, "with-covariates": _WITH_COVARIATES})
"""No learner holds another of its own kind, so a file cannot nest them without end."""

_SCHEMA = Record(
    Schema,
    features=TEXTS,
    levels=ByName(TEXTS),
    missing=TEXTS,
    name_column=Maybe(TEXT),
    sentinels=ByName(Several(NUMBER)),
    censored=ByName(WHOLE),
    ends=Field(ARRAY, absent=None),
    batches=Field(ByName(TEXTS), absent={}),
    decimal_comma=Field(TRUTH, absent=False),
    long=Field(TEXTS, absent=()),
    targets=Field(TEXTS, absent=()),
    covariates=Field(ByName(TEXTS), absent={}),
    subjects=Field(TEXT, absent=None),
    subjects_are_stems=Field(TRUTH, absent=False),
    stem_cut=Field(TEXT, absent=None),
    units=Field(TEXTS, absent=()),
)
STEP = OneOf(
    {
        "sentinels": Record(Sentinels, codes=ARRAY),
        "clip": Record(Clip, limits=ARRAY),
        "blank-outside": Record(BlankOutside, limits=ARRAY),
        "interpolate": Record(Interpolate, bands=ARRAY, usual=ARRAY),
        "fill": Record(Fill, fills=ARRAY),
        "non-negative": Record(NonNegative),
        "library-size": Record(LibrarySize, total=NUMBER),
        "log": Record(Log),
        "snv": Record(SNV, bands=ARRAY),
        "within-subjects": Record(WithinSubjects),
        "derivative": Record(
            Derivative, bands=ARRAY, order=WHOLE, window=WHOLE, degree=WHOLE, stencil=Maybe(ARRAY)
        ),
        "scale": Record(Scale, centre=ARRAY, factor=ARRAY),
    }
)
_PREPROCESSOR = Record(
    Preprocessor, n_features=WHOLE, numeric=ARRAY, steps=Several(STEP), text=ARRAY, levels=ARRAY
)
_ENVELOPE = Record(
    Envelope,
    cloud=Record(Cloud, mean=ARRAY, axes=ARRAY, variances=ARRAY),
    limits=Several(NUMBER, 3),
    most_blank=NUMBER,
    most_lost=NUMBER,
    columns=Maybe(ARRAY),
    usual_residual=Field(Maybe(NUMBER), absent=None),
)
_IMPORTANCE = Record(
    Importance, shares=ARRAY, low=ARRAY, high=ARRAY, stability=ARRAY, top=WHOLE, folds=WHOLE
)
_PREDICTOR = Record(
    Predictor,
    learners=Several(FITTED),
    rule=RULE,
    units=Several(NUMBER),
    calibration=Maybe(_CALIBRATION),
    margin=Maybe(NUMBER),
    margins=Field(Several(NUMBER), absent=()),
    envelope=_ENVELOPE,
    importance=_IMPORTANCE,
    beats_guessing=TRUTH,
)
_TRAINING_ROWS = Record(
    TrainingRows,
    weights=ARRAY,
    fingerprints=ARRAY,
    tolerance=NUMBER,
    distinctive=Field(TRUTH, "are_distinctive"),
    coordinates=Maybe(ARRAY),
)
_CODEBOOK = Record(
    Codebook, centre=ARRAY, axes=ARRAY, unit=NUMBER, widths=ARRAY, words=ARRAY, shortfall=NUMBER
)
_QUANTISER = Record(
    Quantiser,
    bits=WHOLE,
    levels=Maybe(ARRAY),
    unit=NUMBER,
    directions=TRUTH,
    codebook=Field(_CODEBOOK, absent=None),
)
MODEL = Record(
    FittedModel,
    name=TEXT,
    rows=WHOLE,
    schema=_SCHEMA,
    target=Maybe(TEXT),
    classes=TEXTS,
    label_type=TEXT,
    settings=SETTINGS,
    method=TEXT,
    dimension=Maybe(WHOLE),
    preprocessor=_PREPROCESSOR,
    reduction=Record(Reduction, mean=ARRAY, projections=Several(PROJECTION), dimension=WHOLE),
    predictor=Maybe(_PREDICTOR),
    training_rows=Maybe(_TRAINING_ROWS),
    quantiser=Field(_QUANTISER, absent=None),
    held_out=MESSAGE,
    notes=MESSAGES,
    warnings=Field(MESSAGES, "table_warnings"),
)

_FACTOR = Record(FactorSummary, column=Maybe(TEXT), count=WHOLE, found=TRUTH)
_ABOUT = Record(
    TableSummary,
    name=TEXT,
    target=Maybe(TEXT),
    rows=WHOLE,
    features=WHOLE,
    classes=TEXTS,
    ignored=ByName(MESSAGE),
    notes=MESSAGES,
    warnings=MESSAGES,
    sampled_from=Maybe(WHOLE),
    stored_entries=Maybe(WHOLE),
    label_type=TEXT,
    design=Field(ByName(_FACTOR), absent={}),
    confounded=Field(TRUTH, "is_confounded", absent=False),
    targets=Field(TEXTS, absent=()),
    covariates=Field(TEXTS, absent=()),
    sentinels=Field(ByName(Several(NUMBER)), absent={}),
    limited=Field(TEXTS, absent=()),
)
_SPLIT = Record(
    HeldOut,
    repeat=WHOLE,
    fold=WHOLE,
    rows=ARRAY,
    training_rows=WHOLE,
    identical_pairs=WHOLE,
    seconds=NUMBER,
    prior=Maybe(ARRAY),
)
_ROC = Record(RocCurves, classes=TEXTS, rates=ARRAY, areas=ARRAY)
_DIGEST = Record(
    Digest,
    pooled=ByName(ARRAY),
    influence=ByName(ARRAY),
    roc=Maybe(_ROC),
    of_true_class=Maybe(ARRAY),
)
_OUTCOME = Record(
    MethodResult,
    dims=ARRAY,
    reads=ARRAY,
    limit=WHOLE,
    scores=ByName(ARRAY),
    alone=ARRAY,
    growth_members=ARRAY,
    growth_dims=ARRAY,
    growth=ARRAY,
    predicted=ARRAY,
    probabilities=Maybe(ARRAY),
    digest=Field(_DIGEST, absent=None),
    pit=Maybe(ARRAY),
    ratios=ARRAY,
    scatter=Maybe(ARRAY),
    seconds=ARRAY,
)
_REGROUPED = Record(
    Regrouped,
    group=TEXT,
    method=TEXT,
    dimension=WHOLE,
    grouped=STATISTIC,
    ungrouped=STATISTIC,
    was_grouped=TRUTH,
)
_PERMUTATIONS = Record(
    PermutationTest, statistic=TEXT, observed=STATISTIC, null=ARRAY, p=NUMBER, description=TEXT
)
_SIZE = Record(
    SizeScore,
    method=TEXT,
    dimension=WHOLE,
    bits=WHOLE,
    recall=NUMBER,
    error=NUMBER,
    rescored=NUMBER,
)
_SIZES = Record(SizeScores, scores=Several(_SIZE), queries=WHOLE)
_RESULT = Record(
    SweepResult,
    about=_ABOUT,
    settings=SETTINGS,
    metric=TEXT,
    validation=TEXT,
    independent_rows=TRUTH,
    y=ARRAY,
    splits=Several(_SPLIT),
    planned_splits=WHOLE,
    outcomes=Field(ByName(_OUTCOME), "by_method"),
    failures=ByName(MESSAGE),
    scatter_rows=ARRAY,
    seconds=NUMBER,
    versions=ByName(TEXT),
    samples=Maybe(Record(Samples, positions=ARRAY, names=Maybe(TEXTS))),
    groups=Maybe(ARRAY),
    ordered=TRUTH,
    batches=Field(ARRAY, absent=None),
    new_batches=Field(TRUTH, absent=False),
    sampled=Maybe(ARRAY),
    refitted=Maybe(_PERMUTATIONS),
    ranking=Maybe(Record(FeatureRanking, names=TEXTS, shares=ARRAY)),
    notes=MESSAGES,
    sizes=Field(_SIZES, absent=None),
    whole_file=Field(_SIZES, absent=None),
    unfinished=Field(TEXTS, absent=()),
    from_version_1=Field(TRUTH, "is_older"),
)

_CANDIDATE = Record(
    Candidate,
    method=TEXT,
    dimension=Maybe(WHOLE),
    learner=Maybe(TEXT),
    numbers_read=WHOLE,
    pooled=STATISTIC,
    score=STATISTIC,
    interval=Several(STATISTIC, 2),
    could_lose=STATISTIC,
    is_reduction=TRUTH,
    bits=Field(WHOLE, absent=SINGLE),
)
_STANDING = Record(
    Standing,
    method=TEXT,
    dimension=Maybe(WHOLE),
    numbers_read=WHOLE,
    pooled=STATISTIC,
    score=STATISTIC,
    error=STATISTIC,
)
_PAIR = Record(Pair, better=TEXT, worse=TEXT, difference=STATISTIC, p=STATISTIC, adjusted=STATISTIC)
_TRIAL = Record(
    Trial,
    preprocessing=TEXT,
    learner=TEXT,
    method=TEXT,
    dimension=Maybe(WHOLE),
    numbers_read=WHOLE,
    pooled=STATISTIC,
    chosen=TRUTH,
)
_TARGET_SCORE = Record(
    TargetScore,
    name=TEXT,
    pooled=STATISTIC,
    interval=Several(STATISTIC, 2),
    best=STATISTIC,
    predictable=Field(TRUTH, "is_predictable"),
)
_VERDICT = Record(
    Verdict,
    headline=MESSAGE,
    sentences=MESSAGES,
    cautions=Several(Record(Caution, text=MESSAGE, setting=Maybe(TEXT), values=TEXTS)),
    beats_chance=TRUTH,
    winner=Maybe(TEXT),
    recommendation=Maybe(_CANDIDATE),
    best=_CANDIDATE,
    standings=Several(_STANDING),
    pairs=Several(_PAIR),
    chance=STATISTIC,
    permutations=Maybe(_PERMUTATIONS),
    tried=Several(_TRIAL),
    baseline=Field(STATISTIC, absent=None),
    targets=Field(Several(_TARGET_SCORE), absent=()),
    selections=Maybe(Record(Selections, dimension=WHOLE, shares=ByName(NUMBER))),
)
RUN = Record(
    RunResult,
    result=_RESULT,
    verdict=Maybe(_VERDICT),
    regrouped=Maybe(_REGROUPED),
    command=MESSAGE,
    fit_command=MESSAGE,
)


def check_verdict(result: SweepResult, verdict: Verdict) -> None:
    """Raise `InputError` unless a verdict read from a file speaks of this result."""
    named: list[Candidate | Standing] = [verdict.focus, verdict.best, *verdict.standings]
    for point in named:
        require_intact(point.method in result.by_method)
        require_intact((point.dimension or NO_DIMENSION) in result.by_method[point.method].dims)
    tried = {score.code for score in result.sizes.scores} if result.sizes else set()
    for candidate in (verdict.focus, verdict.best):
        code = candidate.method, candidate.dimension, candidate.bits
        require_intact(candidate.bits == SINGLE or code in tried)
    ranked = {standing.method for standing in verdict.standings}
    paired = {name for pair in verdict.pairs for name in (pair.better, pair.worse)}
    require_intact(ranked and paired <= ranked and verdict.winner in (None, *ranked))
    require_intact(all(trial.method in METHODS for trial in verdict.tried))
    if verdict.permutations:
        require_sound(verdict.permutations.null, (None,))
        require_intact(verdict.permutations.null.size)
