"""What a saved run holds. These names are the format: see `docs/formats.md` before a change."""

from rpcore.errors import require_intact, require_sound
from rpcore.evaluation.dimensions import NO_DIMENSION
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.outcome import Outcome
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.result import About, FeatureRanking, HeldOut, Regrouped, Result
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
    Field,
    Maybe,
    Record,
    Several,
)
from rpcore.verdict.verdict import Candidate, Caution, Pair, Run, Standing, Trial, Verdict

_ABOUT = Record(
    About,
    name=TEXT,
    target=Maybe(TEXT),
    rows=WHOLE,
    features=WHOLE,
    classes=TEXTS,
    ignored=ByName(TEXT),
    notes=TEXTS,
    warnings=TEXTS,
    sampled_from=Maybe(WHOLE),
    stored_entries=Maybe(WHOLE),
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
_OUTCOME = Record(
    Outcome,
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
_RESULT = Record(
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
    fit_command=TEXT,
    regrouped=Maybe(_REGROUPED),
    groups=Maybe(ARRAY),
    ordered=TRUTH,
    sampled=Maybe(ARRAY),
    refitted=Maybe(_PERMUTATIONS),
    ranking=Maybe(Record(FeatureRanking, names=TEXTS, shares=ARRAY)),
    selections=ByName(NUMBER),
    selections_at=Maybe(WHOLE),
    notes=TEXTS,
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
)
_STANDING = Record(
    Standing,
    method=TEXT,
    dimension=Maybe(WHOLE),
    numbers_read=Field(WHOLE, "reads"),
    pooled=Field(STATISTIC, "at_dimension"),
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
_VERDICT = Record(
    Verdict,
    headline=TEXT,
    sentences=TEXTS,
    cautions=Several(Record(Caution, text=TEXT, setting=Maybe(TEXT), values=TEXTS)),
    beats_chance=TRUTH,
    winner=Maybe(TEXT),
    recommendation=Maybe(_CANDIDATE),
    best=_CANDIDATE,
    standings=Several(_STANDING),
    pairs=Several(_PAIR),
    chance=STATISTIC,
    permutations=Maybe(_PERMUTATIONS),
    tried=Several(_TRIAL),
)
RUN = Record(Run, result=_RESULT, verdict=Maybe(_VERDICT))


def check_verdict(result: Result, verdict: Verdict) -> None:
    """Raise `InputError` unless a verdict read from a file speaks of this result."""
    named: list[Candidate | Standing] = [verdict.focus, verdict.best, *verdict.standings]
    for own in named:
        require_intact(own.method in result.outcomes)
        require_intact((own.dimension or NO_DIMENSION) in result.outcomes[own.method].dims)
    ranked = {standing.method for standing in verdict.standings}
    paired = {name for pair in verdict.pairs for name in (pair.better, pair.worse)}
    require_intact(ranked and paired <= ranked and verdict.winner in (None, *ranked))
    require_intact(all(trial.method in METHODS for trial in verdict.tried))
    if verdict.permutations:
        require_sound(verdict.permutations.null, (None,))
        require_intact(verdict.permutations.null.size)
