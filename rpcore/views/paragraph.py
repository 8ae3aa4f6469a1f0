"""What was done, for the methods section of a paper."""

from rpcore.evaluation.dimensions import format_dims
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.learners.registry import learner_for
from rpcore.verdict.verdict import Verdict
from rpcore.verdict.words import in_a_sentence, number
from rpcore.views.kinds import presented
from rpcore.wording import counted


def methods_paragraph(result: Result, verdict: Verdict) -> str:
    about, settings = result.about, result.settings
    sample = f", drawn at random from {about.sampled_from:,}," if about.sampled_from else ""
    sentences = [
        f"{presented(result).aim} {counted(about.features, 'feature')} of "
        f"{counted(about.rows, 'sample')}{sample} with rpcore {result.versions.get('rpcore', '')}.",
        *settings.preprocessing.describe(),
        f"The methods were: {'; '.join(_cited(result, name) for name in result.outcomes)}.",
    ]
    if result.task:
        sentences += _learners(result)
    if tried := {(trial.preprocessing, trial.learner) for trial in verdict.tried}:
        sentences.append(
            f"Preprocessing and learner were chosen among {counted(len(tried), 'combination')}, "
            "all on the same splits."
        )
    return " ".join(
        [*sentences, _scoring(result), presented(result).judging, _finding(result, verdict)]
    )


def _cited(result: Result, name: str) -> str:
    method, members = METHODS[name], result.outcomes[name].members
    details = [method.full_name and method.title, method.citation]
    inside = ", ".join(filter(None, [*details, f"{members} members" if members > 1 else ""]))
    return (method.full_name or method.title) + (f" ({inside})" if inside else "")


def _learners(result: Result) -> list[str]:
    settings, kind = result.settings, result.kind
    own = [METHODS[name] for name in result.outcomes if METHODS[name].has_own_learner]
    sentences = [
        f"{m.title} had its own learner, {m.recipe(settings, kind).learner.describe(kind)}."
        for m in own
    ]
    if len(own) < len(result.outcomes):
        sentences.insert(0, f"The learner was {learner_for(settings.learner).describe(kind)}.")
    return sentences


def _scoring(result: Result) -> str:
    dims = f" at dimensions {format_dims(result.dims)}" if result.dims else ""
    scored = f"All methods were scored{dims} by {in_a_sentence(result.metric)}"
    seen = f"(seed {result.settings.seed}); every fitted step saw training rows only."
    if result.is_whole:
        return f"{scored} on the same splits, using {result.validation} {seen}"
    return (
        f"The run was stopped after {len(result.splits)} of {result.planned_splits} planned "
        f"splits. {scored} on the {counted(len(result.held_rows), 'held-out prediction')} made "
        f"until then {seen}"
    )


def _finding(result: Result, verdict: Verdict) -> str:
    own = verdict.focus
    low, high = map(number, own.interval)
    where = f" at dimension {own.dimension}" if own.dimension else ""
    role = "the recommendation" if verdict.recommendation else "the best candidate"
    return (
        f"{METHODS[own.method].title}{where}, {role}, "
        f"had a pooled {in_a_sentence(result.metric)} of {number(own.pooled)}; allowing for the "
        f"choice, {number(own.score)} is expected on new rows (95% interval {low} to {high})."
    )
