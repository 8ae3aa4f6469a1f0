"""A whole comparison, as the dashboard, the command line and Python all run it."""

import platform
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version

from rpcore import __version__
from rpcore.data.dataset import Dataset
from rpcore.errors import InputError
from rpcore.evaluation.result import Regrouped, Result
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import is_ordered
from rpcore.evaluation.sweep import Sweep
from rpcore.execution.local import Executor, Threads, worker_count
from rpcore.execution.watch import Watch
from rpcore.threads import Cancelled
from rpcore.verdict.statistics import standings


def run_comparison(
    dataset: Dataset,
    settings: Settings,
    test: Dataset | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> Result:
    """If cancelled, the folds that finished; `Cancelled` if nothing did."""
    sweep, watch = Sweep(dataset, settings, test), watch or Watch()
    with closing(_executor(jobs, scheduler)) as executor:
        result = replace(_run(sweep, executor, watch), versions=versions())
        if watch.progress and result.is_whole:
            watch.progress(1.0)
        if test is None and result.is_whole and not is_ordered(dataset, settings):
            # The comparison stands even if the other way of splitting is impossible or cancelled.
            with suppress(Cancelled, InputError):
                result = replace(result, regrouped=_regroup(dataset, result, executor, watch))
    return result


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "pandas")}
    return {"rpcore": __version__, "python": platform.python_version(), **libraries}


def _executor(jobs: int | None, scheduler: str | None) -> Executor:
    if scheduler is None:
        return Threads(worker_count(jobs))
    from rpcore.execution.cluster import Cluster

    return Cluster(scheduler)


def _run(sweep: Sweep, executor: Executor, watch: Watch) -> Result:
    try:
        return sweep.run(executor, watch)
    except Exception:
        executor.check()  # a lost cluster fails whatever touches it next, and is the better message
        raise


def _regroup(
    dataset: Dataset, result: Result, executor: Executor, watch: Watch
) -> Regrouped | None:
    """Score the leader again the other way, to show what related rows are worth."""
    was_grouped = dataset.groups is not None
    if not was_grouped and dataset.replicates is None:
        return None
    leader = standings(result)[0]
    other = replace(dataset, groups=None if was_grouped else dataset.replicates)
    dims = (leader.dimension,) if leader.dimension else None
    settings = replace(result.settings, methods=(leader.method,), dims=dims, metric=result.metric)
    again = _run(Sweep(other, settings), executor, Watch(cancel=watch.cancel))
    if not again.is_whole:
        return None
    scores = [leader.at_dimension, float(again.outcomes[leader.method].units.mean())]
    grouped, ungrouped = scores if was_grouped else scores[::-1]
    group = dataset.group_name or dataset.replicate_name or ""
    return Regrouped(group, leader.method, leader.dimension or 0, grouped, ungrouped, was_grouped)
