"""What a model file holds. These names are the format: see `docs/formats.md` before a change."""

from rpcore.data.dataset import Schema
from rpcore.data.preprocessor import Preprocessor
from rpcore.ensembles.blend import Blended
from rpcore.ensembles.calibration import Calibration
from rpcore.ensembles.combining import Mean
from rpcore.ensembles.ensemble import Ensemble, Member
from rpcore.ensembles.stacking import SecondLevel, Stack
from rpcore.ensembles.voting import MajorityVote
from rpcore.learners.kernel_ridge import Expansion, KernelFits
from rpcore.learners.knn import Neighbours
from rpcore.learners.linear import Hyperplanes
from rpcore.learners.mlp import Network, Networks
from rpcore.learners.qda import Gaussians
from rpcore.learners.quadratic import Quadric, Quadrics
from rpcore.learners.ridge import RidgePlanes
from rpcore.learners.tree import Nodes, Trees
from rpcore.models.model import FittedModel, FittedReducer, Importance
from rpcore.models.unusual import Cloud, Envelope
from rpcore.projections.base import Dense
from rpcore.projections.gaussian import GaussianProjection
from rpcore.projections.panel import Columns
from rpcore.projections.principal import Identity
from rpcore.projections.random_transform import InSpan
from rpcore.projections.rotation import RotationProjection
from rpcore.storage.settings_records import SETTINGS
from rpcore.storage.shapes import (
    ARRAY,
    NUMBER,
    TEXT,
    TEXTS,
    TRUTH,
    WHOLE,
    WHOLES,
    ByName,
    Field,
    Maybe,
    OneOf,
    Record,
    Several,
    Shape,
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

_PLANES = Record(Hyperplanes, dims=WHOLES, slopes=ARRAY, intercepts=ARRAY)
_QUADRIC = Record(Quadric, mean=ARRAY, whitener=ARRAY, planes=_PLANES)
_NODES = Record(Nodes, roots=ARRAY, feature=ARRAY, threshold=ARRAY, link=ARRAY, values=ARRAY)
_NETWORK = Record(Network, gain=NUMBER, first=ARRAY, second=ARRAY)
_EXPANSION = Record(Expansion, gamma=NUMBER, weights=ARRAY, intercepts=ARRAY)
_LEARNER = OneOf(
    {
        "linear": _PLANES,
        "ridge": Record(RidgePlanes, dims=WHOLES, slopes=ARRAY, intercepts=ARRAY),
        "qda": Record(Gaussians, counts=ARRAY, means=ARRAY, whiteners=ARRAY),
        "quadratic": Record(Quadrics, quadrics=Several(_QUADRIC)),
        "kernel": Record(KernelFits, dims=WHOLES, centres=ARRAY, expansions=Several(_EXPANSION)),
        "knn": Record(Neighbours, points=ARRAY, y=ARRAY, n_classes=WHOLE, k=WHOLE),
        "trees": Record(Trees, dims=WHOLES, nodes=Several(_NODES)),
        "mlp": Record(Networks, dims=WHOLES, networks=Several(_NETWORK), classify=TRUTH),
    }
)

_SECOND_LEVEL = Record(SecondLevel, dimension=WHOLE, centre=ARRAY, factor=ARRAY, fitted=_LEARNER)
RULE = OneOf(
    {
        "mean": Record(Mean),
        "stack": Record(Stack, subensembles=WHOLE, levels=Several(_SECOND_LEVEL)),
        "vote": Record(MajorityVote, dims=WHOLES, thresholds=Several(NUMBER)),
    }
)
_CALIBRATION = Record(Calibration, slopes=ARRAY, floors=ARRAY, offsets=ARRAY, weights=ARRAY)


def _ensemble_of(fitted: OneOf) -> Record:
    return Record(
        Ensemble,
        dimension=WHOLE,
        mean=ARRAY,
        units=Several(NUMBER, 2),
        members=Several(Record(Member, projection=PROJECTION, fitted=fitted)),
        rule=RULE,
        calibration=Maybe(_CALIBRATION),
    )


_AVERAGE = Record(Blended, shares=ARRAY, ensembles=Several(_ensemble_of(_LEARNER)))
FITTED = OneOf({**_LEARNER.records, "average": _AVERAGE})
"""An average holds no further averages, so a file cannot nest them without end."""

_SCHEMA = Record(
    Schema, features=TEXTS, levels=ByName(TEXTS), missing=TEXTS, name_column=Maybe(TEXT)
)
_PREPROCESSOR = Record(
    Preprocessor,
    n_features=WHOLE,
    numeric=ARRAY,
    medians=ARRAY,
    library_size=Maybe(NUMBER),
    log=TRUTH,
    bands=ARRAY,
    snv=TRUTH,
    derivative=WHOLE,
    window=WHOLE,
    degree=WHOLE,
    centre=ARRAY,
    factor=ARRAY,
    text=ARRAY,
    levels=ARRAY,
    limits=Maybe(ARRAY),
    stencil=Maybe(ARRAY),
)
_ENVELOPE = Record(
    Envelope,
    cloud=Record(Cloud, mean=ARRAY, axes=ARRAY, variances=ARRAY),
    limits=Several(NUMBER, 3),
    most_blank=NUMBER,
    most_lost=NUMBER,
    columns=Maybe(ARRAY),
)
_IMPORTANCE = Record(
    Importance, shares=ARRAY, low=ARRAY, high=ARRAY, stability=ARRAY, top=WHOLE, folds=WHOLE
)
_OF_ANY_MODEL: dict[str, Shape | Field] = {
    "name": TEXT,
    "rows": WHOLE,
    "schema": _SCHEMA,
    "settings": SETTINGS,
    "method": TEXT,
    "preprocessor": _PREPROCESSOR,
    "notes": TEXTS,
    "warnings": Field(TEXTS, "table_warnings"),
}
MODEL = OneOf(
    {
        "predictor": Record(
            FittedModel,
            **_OF_ANY_MODEL,
            dimension=Maybe(WHOLE),
            target=TEXT,
            classes=TEXTS,
            ensemble=_ensemble_of(FITTED),
            margin=Maybe(NUMBER),
            envelope=_ENVELOPE,
            importance=_IMPORTANCE,
            beats_guessing=TRUTH,
        ),
        "reducer": Record(
            FittedReducer, **_OF_ANY_MODEL, dimension=WHOLE, mean=ARRAY, projection=PROJECTION
        ),
    }
)
