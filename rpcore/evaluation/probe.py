"""One cheap sweep of what a search would try, so that the default never falls short in silence."""

from dataclasses import replace

from rpcore.data.dataset import Dataset
from rpcore.engine.execution.threads import Watch, one_blas_thread
from rpcore.engine.learners.kernel_ridge import KernelRidge
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.prediction_scorer import PlainScorer
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.search import Sweeper, describe, preprocessings
from rpcore.evaluation.settings import DEFAULT_METHODS, Settings
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.choice import Candidates
from rpcore.evaluation.verdict.verdict import Caution, Verdict
from rpcore.messages import Message, mention

_NEARLY_PERFECT = 0.985
_ROWS_TO_CURVE = 150
"""With fewer, a curved learner is hardly ever clearly ahead."""
_QUICK_KERNEL = KernelRidge(centres=100)
"""In ten dimensions these show a curve. The usual 400 took a third of a comparison's time."""
_CLEAR, _WORTHWHILE = 2.5, 0.02
"""A lead counts from so many standard errors, and from this share of the gain over guessing."""


def with_probe(
    dataset: Dataset, result: SweepResult, verdict: Verdict, sweep: Sweeper, watch: Watch
) -> Verdict:
    """Add a caution if the probe, on the same folds, is clearly ahead of everything compared."""
    if verdict.tried or (settings := _probe_for(dataset, result, verdict)) is None:
        return verdict
    metric = METRICS[result.metric]
    needs_calibration = metric.balanced or metric.reads_probabilities  # which doubles the work
    probe = sweep(settings, watch, scorer=None if needs_calibration else PlainScorer)
    if not probe.is_whole:
        return verdict
    with one_blas_thread():
        candidates = Candidates([result, probe])
    ours, theirs = (candidates.best(candidates.where(sweep=at)) for at in (0, 1))
    scores, (error,) = candidates.signed_scores, candidates.gap_errors([theirs], [ours])
    least = max(_CLEAR * error, _WORTHWHILE * (scores[theirs] - candidates.chance))
    if scores[theirs] - max(scores[ours], candidates.chance) <= least:
        return verdict
    found, best = words.in_brief(result.metric, *candidates.metric.sign * scores[[theirs, ours]])
    learner = "kernel" if settings.learner is _QUICK_KERNEL else settings.learner
    changes = [f"the {learner} learner"] if learner != "linear" else []
    if settings.preprocessing != result.settings.preprocessing:
        changes.insert(0, describe(settings.preprocessing))
    text = Message(
        "Other settings do clearly better: a quick try with {} scores {} {}, against {} for the "
        "best here. To search for them, set {}.",
        words.joined(changes),
        words.in_a_sentence(result.metric),
        found,
        best,
        mention("auto", True),
    )
    return replace(verdict, cautions=(Caution(text, "auto"), *verdict.cautions))


def _probe_for(dataset: Dataset, result: SweepResult, verdict: Verdict) -> Settings | None:
    """Return the likeliest gain for this kind of table; None if a probe is not worth its time."""
    settings = replace(result.settings, metric=result.metric)
    is_default = settings.learner == "linear" and set(settings.methods) >= set(DEFAULT_METHODS)
    has_room = METRICS[result.metric].sign < 0 or verdict.best.pooled < _NEARLY_PERFECT
    if not (is_default and has_room) or dataset.is_sparse:  # each sweep of that takes minutes
        return None
    _, *others = preprocessings(dataset, settings.preprocessing)
    dims = tuple(min(d, dataset.X.shape[1]) for d in (3, 5, 10))
    if others:
        is_curved = others[0].snv and not dataset.kind.has_probabilities
        learner = "quadratic" if is_curved else "linear"
        return replace(
            settings, preprocessing=others[0], learner=learner, methods=("pls", "pca"), dims=dims
        )
    if len(dataset.y) < _ROWS_TO_CURVE:
        return None
    methods = ("pca", "rpe-targeted")
    return replace(settings, learner=_QUICK_KERNEL, methods=methods, dims=dims[1:], rpe_members=3)
