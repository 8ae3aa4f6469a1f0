"""Further sweeps that put a verdict in context: its design, its wild rows, what a search may find.

The comparison stands even if one of them is impossible or cancelled.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset, only_rows
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError
from rpcore.evaluation import cautions
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.probe import with_probe
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.search import Sweeper
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.verdict import Candidate, RunResult, Verdict
from rpcore.messages import Message, mention


def with_second_looks(
    run: RunResult,
    dataset: Dataset,
    test: Dataset | None,
    outliers: cautions.Outliers,
    sweep: Sweeper,
    watch: Watch,
) -> RunResult:
    result, verdict, without = run.result, run.verdict, ""
    with suppress(InputError):
        verdict = _with_baseline(dataset, result, verdict)
    if result.is_whole and test is None:
        with suppress(Cancelled, InputError):
            verdict = _with_design_relaxed(dataset, result, verdict, sweep, watch)
        with suppress(Cancelled, InputError):
            verdict = with_probe(dataset, result, verdict, sweep, watch)
    if result.is_whole and outliers.descriptions:
        with suppress(Cancelled, InputError):
            table = _without(dataset, outliers.rows)
            held = test and _without(test, outliers.validation_rows)
            cleaned = sweep(_likeliest(result, verdict), watch, table, held)
            if cleaned.is_whole:
                rows = len(outliers.descriptions)
                verdict, without = _beside(verdict, cleaned, judge(cleaned), rows)
    found = list(verdict.cautions)
    if outliers.descriptions:
        found.append(cautions.on_outliers(dataset, outliers, without))
    if not result.settings.preprocessing.paired:
        found += cautions.on_pairs(dataset)
    if test is not None:
        found += cautions.on_shared_groups(dataset, test)
    return RunResult(result, replace(verdict, cautions=tuple(dict.fromkeys(found))))


def _with_design_relaxed(
    dataset: Dataset, result: SweepResult, verdict: Verdict, sweep: Sweeper, watch: Watch
) -> Verdict:
    """Score the choice again without the design's strictest demand, to show what that is worth."""
    design = dataset.design
    if (relaxed := design.relaxed()) is None or result.settings.ordered:
        return verdict
    if result.settings.preprocessing.paired and relaxed.subjects is None:
        return verdict
    again = sweep(_likeliest(result, verdict), watch, replace(dataset, design=relaxed))
    if not again.is_whole:
        return verdict
    best = max(
        (
            score
            for scored in again.compared.values()
            for score in pooled(again, scored, again.metric)
        ),
        key=lambda score: METRICS[again.metric].sign * np.nan_to_num(score, nan=-np.inf),
    )
    sentence = words.on_relaxed_design(result, float(best))
    may_be_local = design.new_batches and not (verdict.beats_chance or design.is_confounded)
    if may_be_local and design.batch and judge(again).beats_chance:
        headline = "There is a signal within the batches, but it does not carry over to a new one."
        verdict, cure = replace(verdict, headline=headline), mention("drop", design.batch.name)
        sentence = Message("{} For a recommendation on those, set {}.", sentence, cure)
    return _with_sentence(verdict, sentence)


def _with_baseline(dataset: Dataset, result: SweepResult, verdict: Verdict) -> Verdict:
    """Add the score of predicting each held-out row from its batch's training rows alone."""
    if (batch := dataset.design.batch) is None or verdict.baseline is not None:
        return verdict
    known = replace(dataset, design=replace(dataset.design, new_batches=False))
    metric, kind, outputs = METRICS[result.metric], dataset.kind, []
    splits, Y = make_splits(known, result.settings), kind.columns(dataset.y)
    for split in splits:
        overall = Y[split.train].mean(axis=0)
        sums = np.tile(1e-6 * overall, (batch.values.max() + 1, 1))
        np.add.at(sums, batch.values[split.train], Y[split.train])
        means = sums / (1e-6 + np.bincount(batch.values[split.train], minlength=len(sums)))[:, None]
        if metric.balanced and not metric.reads_probabilities:
            means /= np.maximum(overall, 1e-12)
        outputs.append(means[batch.values[split.test]])
    held = dataset.y[np.concatenate([split.test for split in splits])]
    baseline = float(metric.score(np.concatenate(outputs).T[None], held, kind)[0])
    return _with_sentence(replace(verdict, baseline=baseline), words.on_baseline(result, baseline))


def _with_sentence(verdict: Verdict, sentence: str) -> Verdict:
    """Put a sentence right after the one on the design, which comes first."""
    return replace(verdict, sentences=(*verdict.sentences[:1], sentence, *verdict.sentences[1:]))


def _without(dataset: Dataset, rows: tuple[int, ...]) -> Dataset:
    return only_rows(dataset, np.delete(np.arange(len(dataset.y)), list(rows)))


def _likeliest(result: SweepResult, verdict: Verdict) -> Settings:
    """Return settings for the recommendation alone or, if there is none, for the quick methods."""
    if verdict.recommendation:
        return _alone(result, verdict.recommendation)
    quick = [name for name, scored in result.compared.items() if scored.members == 1]
    return replace(result.settings, methods=tuple(quick or result.compared), metric=result.metric)


def _alone(result: SweepResult, candidate: Candidate) -> Settings:
    """Return the settings that score one candidate as the result did."""
    dims = (candidate.dimension,) if candidate.dimension else None
    return replace(result.settings, methods=(candidate.method,), dims=dims, metric=result.metric)


def _beside(
    verdict: Verdict, cleaned: SweepResult, again: Verdict, rows: int
) -> tuple[Verdict, str]:
    """Return the verdict, and a clause on what the table gives without its wild rows."""
    candidate, metric = again.focus, cleaned.metric
    score = f"{words.in_a_sentence(metric)} {words.in_brief(metric, candidate.pooled)[0]}"
    clause = f"{words.title_of(candidate.method)} scores {score}"
    if verdict.beats_chance:
        return verdict, clause
    if not again.beats_chance:
        return verdict, "still nothing beats guessing"
    cause = "One wild row hides" if rows == 1 else f"{rows:,} wild rows hide"
    headline = f"{cause} a signal: without {'it' if rows == 1 else 'them'}, {clause}."
    return replace(verdict, headline=headline), clause
