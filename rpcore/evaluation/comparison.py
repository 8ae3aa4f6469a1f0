"""A whole comparison, as the dashboard, the command line and Python all run it."""

import platform
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version

import numpy as np

from rpcore import __version__
from rpcore.data.dataset import Dataset, only_rows
from rpcore.engine.execution.executors import executor_for
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError
from rpcore.evaluation import cautions
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.neighbours.sweep import NeighbourSweep
from rpcore.evaluation.results import Regrouped, SweepResult
from rpcore.evaluation.search import Sweeper, search
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import is_ordered
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.verdict import Candidate, RunResult, Verdict


def run_comparison(
    dataset: Dataset,
    settings: Settings,
    test: Dataset | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> RunResult:
    """If cancelled, the folds that finished; `Cancelled` if nothing did."""
    check_comparison(dataset, settings, test)
    watch = watch or Watch()
    compare = _with_target if dataset.task else _without_target
    with _workers(jobs, scheduler) as executor:
        result, verdict = compare(dataset, settings, test, executor, watch)
    if watch.progress and result.is_whole:
        watch.progress(1.0)
    return RunResult(replace(result, versions=versions()), verdict)


def check_comparison(dataset: Dataset, settings: Settings, test: Dataset | None = None) -> None:
    """Raise `InputError` if the settings do not suit the table."""
    (Sweep if dataset.task else NeighbourSweep)(dataset, settings, test)


def sweep_as_published(
    dataset: Dataset,
    settings: Settings,
    test: Dataset | None = None,
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> SweepResult:
    """By the papers' rules: the likeliest class, no calibration, and every cell as it is."""
    sweep = Sweep(dataset, settings, test, calibrates=False)
    with _workers(jobs, None) as executor:
        return sweep.run(executor, watch or Watch())


def needs_guard(dataset: Dataset) -> bool:
    """Whether the table has wild cells, which preprocessing then reads as blank."""
    return dataset.task is not None and cautions.outliers_of(dataset, None).in_features


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "pandas")}
    return {"rpcore": __version__, "python": platform.python_version(), **libraries}


@contextmanager
def _workers(jobs: int | None, scheduler: str | None) -> Iterator[Executor]:
    with closing(executor_for(jobs, scheduler)) as executor:
        try:
            yield executor
        except Exception:
            executor.check()  # a lost cluster fails whatever touches it next: the better message
            raise


def _without_target(
    dataset: Dataset, settings: Settings, test: Dataset | None, executor: Executor, watch: Watch
) -> RunResult:
    result = NeighbourSweep(dataset, settings, test).run(executor, watch)
    return RunResult(result, judge(result))


def _with_target(
    dataset: Dataset, settings: Settings, test: Dataset | None, executor: Executor, watch: Watch
) -> RunResult:
    outliers = cautions.outliers_of(dataset, test)

    def sweep(own: Settings, watch: Watch, table: Dataset = dataset) -> SweepResult:
        return Sweep(table, own, test, guards=outliers.in_features).run(executor, watch)

    if settings.auto:
        result, verdict = search(dataset, settings, sweep, watch)
    else:
        verdict = judge(result := sweep(settings, watch))

    # The comparison stands even if a further look is impossible or cancelled.
    aside, found, without = Watch(cancel=watch.cancel), [], ""
    is_shuffled = test is None and not is_ordered(dataset, settings)
    has_relatives = dataset.groups is not None or dataset.replicates is not None
    if is_shuffled and result.is_whole and has_relatives:
        with suppress(Cancelled, InputError):
            result = replace(result, regrouped=_regrouped(dataset, result, verdict, sweep, aside))
    if outliers.rows and result.is_whole:
        with suppress(Cancelled, InputError):
            table = only_rows(dataset, np.delete(np.arange(len(dataset.y)), outliers.rows))
            cleaned = sweep(_likeliest(result, verdict), aside, table)
            if cleaned.is_whole:
                verdict, without = _beside(verdict, cleaned, judge(cleaned), len(outliers.rows))
    if outliers.descriptions:
        found.append(cautions.on_outliers(dataset, outliers, without))
    found += cautions.on_drift(dataset) if is_shuffled else []
    found += [] if test is None else cautions.on_shared_groups(dataset, test)
    every = dict.fromkeys([*verdict.cautions, *words.on_the_run(result), *found])
    return RunResult(_with_selections(result, verdict), replace(verdict, cautions=tuple(every)))


def _regrouped(
    dataset: Dataset, result: SweepResult, verdict: Verdict, sweep: Sweeper, watch: Watch
) -> Regrouped | None:
    """Score the recommendation again the other way, to show what related rows are worth."""
    was_grouped, own = dataset.groups is not None, verdict.focus
    other = replace(dataset, groups=None if was_grouped else dataset.replicates)
    again = sweep(_alone(result, own), watch, other)
    if not again.is_whole:
        return None
    scores = [own.pooled, float(pooled(again, again.by_method[own.method], again.metric)[0])]
    grouped, ungrouped = scores if was_grouped else scores[::-1]
    group = dataset.group_name or dataset.replicate_name or ""
    return Regrouped(group, own.method, own.dimension or 0, grouped, ungrouped, was_grouped)


def _likeliest(result: SweepResult, verdict: Verdict) -> Settings:
    """The recommendation alone or, if wild rows may have hidden the signal, the quick methods."""
    if verdict.recommendation:
        return _alone(result, verdict.recommendation)
    quick = [name for name, scored in result.by_method.items() if scored.members == 1]
    return replace(result.settings, methods=tuple(quick or result.by_method), metric=result.metric)


def _alone(result: SweepResult, own: Candidate) -> Settings:
    """The settings that score one candidate as the result did."""
    dims = (own.dimension,) if own.dimension else None
    return replace(result.settings, methods=(own.method,), dims=dims, metric=result.metric)


def _beside(
    verdict: Verdict, cleaned: SweepResult, again: Verdict, rows: int
) -> tuple[Verdict, str]:
    """The verdict, and a clause on what the table gives without its wild rows."""
    own, metric = again.focus, cleaned.metric
    score = f"{words.in_a_sentence(metric)} {words.in_brief(metric, own.pooled)[0]}"
    clause = f"{words.title_of(own.method)} scores {score}"
    if verdict.beats_chance:
        return verdict, clause
    if not again.beats_chance:
        return verdict, "still nothing beats guessing"
    cause = "One wild row hides" if rows == 1 else f"{rows:,} wild rows hide"
    headline = f"{cause} a signal: without {'it' if rows == 1 else 'them'}, {clause}."
    return replace(verdict, headline=headline), clause


def _with_selections(result: SweepResult, verdict: Verdict) -> SweepResult:
    """For the method that keeps columns, at the dimension that the verdict gives it."""
    for method, dimension in ((own.method, own.dimension) for own in verdict.standings):
        if METHODS[method].keeps_columns and dimension:
            chosen = result.chosen_columns[method]
            counts = Counter(name for fold in chosen for name in dict.fromkeys(fold[:dimension]))
            shares = {name: count / len(chosen) for name, count in counts.most_common()}
            return replace(result, selections=shares, selections_at=dimension)
    return result
