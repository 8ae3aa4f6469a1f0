"""A comparison without a target: floats in the sweep, then fewer bits, then all rows."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.evaluation.methods import unrotated
from rpcore.evaluation.neighbour_check import check_all_rows
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.size_search import SizeSearch
from rpcore.evaluation.sweep import Sweep


def compare_neighbours(
    dataset: Dataset,
    settings: Settings,
    test: Dataset | None,
    guarded: Collection[int],
    executor: Executor,
    watch: Watch,
) -> SweepResult:
    """Return what finished, even if cancelled; raise `Cancelled` if nothing did."""
    twins = [m for m in settings.methods if m != unrotated(m) and unrotated(m) in settings.methods]
    swept = replace(settings, methods=tuple(m for m in settings.methods if m not in twins))
    sweep = Sweep(dataset, swept, test, guarded=guarded)
    on_sample = 0.6 if dataset.all_rows else 0.95
    on_floats = on_sample * (0.6 if settings.rounded_bits else 1.0)
    result = sweep.run(executor, replace(watch.part(0, on_floats), partial=watch.partial))
    result = _with_twins(result, settings)
    if not result.is_whole:
        return result
    search = SizeSearch(sweep, result, executor, watch.part(on_floats, on_sample))
    whole_file = None
    with suppress(Cancelled):
        search.run()
        if dataset.all_rows or not dataset.sampled_from:
            whole_file = check_all_rows(sweep, result, search, watch.part(on_sample, 1))
    if watch.cancel.is_set():
        stopped = "The search was stopped early, so smaller codes may not have been tried."
        result = replace(result, notes=(*result.notes, stopped))
    by_method = {
        name: replace(scored, seconds=scored.seconds + search.seconds[name] / len(scored.seconds))
        for name, scored in result.by_method.items()
    }
    sizes, seconds = search.found if search.tried else None, result.seconds + search.elapsed
    return replace(result, by_method=by_method, sizes=sizes, whole_file=whole_file, seconds=seconds)


def _with_twins(result: SweepResult, settings: Settings) -> SweepResult:
    """A rotation changes no distance, so in floats a rotated method has the other's scores."""
    by_method, failures = {}, dict(result.failures)
    for name in settings.methods:
        if name in result.by_method:
            by_method[name] = result.by_method[name]
        elif scored := result.by_method.get(unrotated(name)):
            by_method[name] = replace(scored, seconds=np.zeros_like(scored.seconds))
        elif name not in failures:
            failures[name] = failures[unrotated(name)]
    return replace(result, settings=settings, by_method=by_method, failures=failures)
