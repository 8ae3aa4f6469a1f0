"""A whole comparison, as the dashboard, the command line and Python all run it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset, only_rows
from rpcore.engine.execution.executors import executor_for
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError
from rpcore.evaluation import cautions
from rpcore.evaluation.prediction_scorer import PublishedScorer
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.search import Sweeper, search
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.verdict import Candidate, Regrouped, RunResult, Verdict


def run_comparison(
    dataset: Dataset,
    settings: Settings,
    test: Dataset | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> RunResult:
    """Return the folds that finished, even if cancelled; raise `Cancelled` if nothing did."""
    check_comparison(dataset, settings, test)
    watch, outliers = watch or Watch(), cautions.outliers_of(dataset, test)
    with _workers(jobs, scheduler) as executor:

        def sweep(
            settings: Settings, watch: Watch, table: Dataset = dataset, test: Dataset | None = test
        ) -> SweepResult:
            return Sweep(table, settings, test, guarded=outliers.columns).run(executor, watch)

        if settings.auto and dataset.task:
            run = search(dataset, settings, sweep, watch)
        else:
            run = RunResult(result := sweep(settings, watch), judge(result))
        if dataset.task:
            run = _with_second_looks(
                run, dataset, test, outliers, sweep, Watch(cancel=watch.cancel)
            )
    if watch.progress and run.result.is_whole:
        watch.progress(1.0)
    return run


def check_comparison(dataset: Dataset, settings: Settings, test: Dataset | None = None) -> None:
    """Raise `InputError` if the settings do not suit the table."""
    Sweep(dataset, settings, test)


def sweep_as_published(
    dataset: Dataset,
    settings: Settings,
    test: Dataset | None = None,
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> SweepResult:
    """Run a sweep by the papers' rules, with every cell as it is."""
    sweep = Sweep(dataset, settings, test, scorer=PublishedScorer)
    with _workers(jobs, None) as executor:
        return sweep.run(executor, watch or Watch())


@contextmanager
def _workers(jobs: int | None, scheduler: str | None) -> Iterator[Executor]:
    with closing(executor_for(jobs, scheduler)) as executor:
        try:
            yield executor
        except Exception:
            executor.check()  # a lost cluster fails whatever touches it next: the better message
            raise


def _with_second_looks(
    run: RunResult,
    dataset: Dataset,
    test: Dataset | None,
    outliers: cautions.Outliers,
    sweep: Sweeper,
    watch: Watch,
) -> RunResult:
    """Add what related or wild rows are worth. The run stands if that fails or is cancelled."""
    result, verdict, regrouped, without = run.result, run.verdict, None, ""
    is_shuffled = test is None and not result.ordered
    has_relatives = dataset.groups is not None or dataset.replicates is not None
    if is_shuffled and result.is_whole and has_relatives:
        with suppress(Cancelled, InputError):
            regrouped = _regrouped(dataset, result, verdict, sweep, watch)
    if outliers.descriptions and result.is_whole:
        with suppress(Cancelled, InputError):
            table = _without(dataset, outliers.rows)
            held = test and _without(test, outliers.validation_rows)
            cleaned = sweep(_likeliest(result, verdict), watch, table, held)
            if cleaned.is_whole:
                rows = len(outliers.descriptions)
                verdict, without = _beside(verdict, cleaned, judge(cleaned), rows)
    found = [*verdict.cautions, *words.on_replicates(regrouped)]
    if outliers.descriptions:
        found.append(cautions.on_outliers(dataset, outliers, without))
    if is_shuffled:
        found += cautions.on_drift(dataset)
    if test is not None:
        found += cautions.on_shared_groups(dataset, test)
    return RunResult(result, replace(verdict, cautions=tuple(dict.fromkeys(found))), regrouped)


def _without(dataset: Dataset, rows: tuple[int, ...]) -> Dataset:
    return only_rows(dataset, np.delete(np.arange(len(dataset.y)), list(rows)))


def _regrouped(
    dataset: Dataset, result: SweepResult, verdict: Verdict, sweep: Sweeper, watch: Watch
) -> Regrouped | None:
    """Score the recommendation again the other way, to show what related rows are worth."""
    was_grouped, candidate = dataset.groups is not None, verdict.focus
    other = replace(dataset, groups=None if was_grouped else dataset.replicates)
    again = sweep(_alone(result, candidate), watch, other)
    if not again.is_whole:
        return None
    scores = [
        candidate.pooled,
        float(pooled(again, again.by_method[candidate.method], again.metric)[0]),
    ]
    grouped, ungrouped = scores if was_grouped else scores[::-1]
    group = dataset.group_name or dataset.replicate_name or ""
    return Regrouped(
        group, candidate.method, candidate.dimension or 0, grouped, ungrouped, was_grouped
    )


def _likeliest(result: SweepResult, verdict: Verdict) -> Settings:
    """The recommendation alone or, if wild rows may have hidden the signal, the quick methods."""
    if verdict.recommendation:
        return _alone(result, verdict.recommendation)
    quick = [name for name, scored in result.by_method.items() if scored.members == 1]
    return replace(result.settings, methods=tuple(quick or result.by_method), metric=result.metric)


def _alone(result: SweepResult, candidate: Candidate) -> Settings:
    """The settings that score one candidate as the result did."""
    dims = (candidate.dimension,) if candidate.dimension else None
    return replace(result.settings, methods=(candidate.method,), dims=dims, metric=result.metric)


def _beside(
    verdict: Verdict, cleaned: SweepResult, again: Verdict, rows: int
) -> tuple[Verdict, str]:
    """The verdict, and a clause on what the table gives without its wild rows."""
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
