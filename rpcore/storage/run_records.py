"""What a saved run holds. These names are the format: see `docs/formats.md` before a change."""

from rpcore.evaluation.outcome import Outcome
from rpcore.evaluation.result import About, HeldOut, Regrouped, Result
from rpcore.storage.settings_records import SETTINGS
from rpcore.storage.shapes import (
    ARRAY,
    NUMBER,
    STATISTIC,
    TEXT,
    TEXTS,
    TRUTH,
    WHOLE,
    ByName,
    Maybe,
    Record,
    Several,
)

_ABOUT = Record(
    About,
    name=TEXT,
    target=TEXT,
    rows=WHOLE,
    features=WHOLE,
    classes=TEXTS,
    ignored=ByName(TEXT),
    notes=TEXTS,
    warnings=TEXTS,
)
_SPLIT = Record(
    HeldOut,
    repeat=WHOLE,
    fold=WHOLE,
    rows=ARRAY,
    training_rows=WHOLE,
    identical_pairs=WHOLE,
    seconds=NUMBER,
)
_OUTCOME = Record(
    Outcome,
    dims=ARRAY,
    reads=ARRAY,
    limit=WHOLE,
    scores=ByName(ARRAY),
    units=ARRAY,
    alone=ARRAY,
    growth_members=ARRAY,
    growth_dims=ARRAY,
    growth=ARRAY,
    predicted=ARRAY,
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
RESULT = Record(
    Result,
    about=_ABOUT,
    settings=SETTINGS,
    metric=TEXT,
    validation=TEXT,
    independent_rows=TRUTH,
    y=ARRAY,
    splits=Several(_SPLIT),
    planned_splits=WHOLE,
    outcomes=ByName(_OUTCOME),
    failures=ByName(TEXT),
    scatter_rows=ARRAY,
    seconds=NUMBER,
    versions=ByName(TEXT),
    command=TEXT,
    regrouped=Maybe(_REGROUPED),
)
