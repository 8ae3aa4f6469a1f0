"""The settings, as runs and models store them.

Methods, learners and metrics go by the names that users type, which never change.
"""

from typing import Any

from rpcore.data.preprocessing import Preprocessing
from rpcore.declarations import Setting, settings_of
from rpcore.errors import require
from rpcore.evaluation.settings import Settings
from rpcore.storage.shapes import (
    BUILT_IN_ONLY,
    NUMBER,
    TEXT,
    TEXTS,
    TRUTH,
    WHOLE,
    WHOLE_OR_WORD,
    WHOLES,
    Field,
    Maybe,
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
