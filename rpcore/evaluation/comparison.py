"""A whole comparison, as the dashboard, the command line and Python all run it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from rpcore.data.dataset import Dataset
from rpcore.engine.execution.executors import executor_for
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.evaluation import cautions
from rpcore.evaluation.fold import Scorer
from rpcore.evaluation.neighbour_comparison import compare_neighbours
from rpcore.evaluation.prediction_scorer import PlainScorer
from rpcore.evaluation.refusals import check_search
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.search import Sweeper, search
from rpcore.evaluation.second_looks import with_second_looks
from rpcore.evaluation.settings import USUAL_FOLDS, Settings
from rpcore.evaluation.splits import most_folds
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.judging import judge, judge_choice
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.evaluation.verdict.words import on_exclusion

_ROWS_TO_HOLD_OUT = 5000
"""From here on, a fifth of the training rows is enough to choose on."""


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
    if test and (unused := cautions.on_unused_validation(dataset, test)):
        within = _with_possible_folds(dataset, settings)
        run = run_comparison(dataset, within, jobs=jobs, scheduler=scheduler, watch=watch)
        return replace(run, verdict=replace(run.verdict, cautions=(unused, *run.verdict.cautions)))
    watch, outliers = watch or Watch(), cautions.outliers_of(dataset, test)
    with _workers(jobs, scheduler) as executor:

        def sweep(
            settings: Settings,
            watch: Watch,
            table: Dataset = dataset,
            test: Dataset | None = None,
            scorer: type[Scorer[Any]] | None = None,
        ) -> SweepResult:
            planned = Sweep(table, settings, test, guarded=outliers.columns, scorer=scorer)
            return planned.run(executor, watch)

        if not dataset.task:
            result = compare_neighbours(dataset, settings, test, outliers.columns, executor, watch)
            run = RunResult(result, judge(result))
        else:
            run = (
                _chosen(dataset, settings, sweep, watch)
                if test is None
                else _validated(dataset, settings, test, sweep, watch)
            )
            run = with_second_looks(run, dataset, test, outliers, sweep, Watch(cancel=watch.cancel))
    if watch.progress and run.result.is_whole:
        watch.progress(1.0)
    sentences = (*run.verdict.sentences, *on_exclusion(dataset.excluded))
    return replace(run, verdict=replace(run.verdict, sentences=sentences))


def check_comparison(dataset: Dataset, settings: Settings, test: Dataset | None = None) -> None:
    """Raise `InputError` if the settings do not suit the table."""
    check_search(settings)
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
    sweep = Sweep(dataset, settings, test, scorer=PlainScorer)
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


def _chosen(dataset: Dataset, settings: Settings, sweep: Sweeper, watch: Watch) -> RunResult:
    if settings.auto:
        return search(dataset, settings, sweep, watch)
    return RunResult(result := sweep(settings, watch), judge(result))


def _validated(
    dataset: Dataset, settings: Settings, test: Dataset, sweep: Sweeper, watch: Watch
) -> RunResult:
    """Choose on the training rows, so that the validation rows are used only once."""
    has_one_dimension = settings.dims is not None and len(settings.dims) == 1
    if has_one_dimension and len(settings.methods) == 1 and not settings.auto:
        return RunResult(result := sweep(settings, watch, dataset, test), judge(result))
    is_large = len(dataset.y) >= _ROWS_TO_HOLD_OUT and not dataset.design.new_batches
    within = replace(_with_possible_folds(dataset, settings), holdout=0.2 if is_large else None)
    chosen = _chosen(dataset, within, sweep, watch.part(0, share := 0.5 if is_large else 0.8))
    if not chosen.result.is_whole:
        raise Cancelled
    found = replace(chosen.result.settings, folds=settings.folds, holdout=None)
    advised = {standing.dimension for standing in chosen.verdict.standings if standing.dimension}
    dims = settings.dims or (tuple(advised | set(chosen.result.dims)) if settings.auto else None)
    result = sweep(replace(found, dims=dims or None), watch.part(share, 1), dataset, test)
    return RunResult(result, judge_choice(result, chosen.verdict))


def _with_possible_folds(dataset: Dataset, settings: Settings) -> Settings:
    """Suit the folds to the table, since a user who gives a validation table expects none."""
    is_given = "folds" in settings.given
    return settings if is_given else replace(settings, folds=most_folds(dataset, USUAL_FOLDS))
