"""A comparison without a target: floats in the sweep, then fewer bits, then the whole file."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.ensembles.ensemble import draw_reduction
from rpcore.engine.execution.local import Executor
from rpcore.engine.execution.threads import Cancelled, Watch, one_blas_thread
from rpcore.engine.quantiser import fit_quantiser
from rpcore.engine.sampling import sample_rows
from rpcore.evaluation.methods import unrotated
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.size_search import SizeSearch, size_score
from rpcore.evaluation.sizes import Code, SizeScores
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.fewest_bytes import best_of, chosen, in_floats
from rpcore.evaluation.whole_file import QUERIES, Index, Probe, recalls_among

_GROWTH_POWERS = (0, 0.06, 0.12, 0.19, 0.28)
"""The share of neighbours that are missed grows about as some such power of the rows."""
_FURTHER = (0.6, 0.3, 0.1, 0)
"""Shares of the last misses to allow, if nothing held in the first pass over the file."""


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
    on_sample = 0.3 if dataset.all_rows else 1.0
    on_floats = on_sample * (0.6 if settings.rounded_bits else 1.0)
    result = sweep.run(executor, replace(watch.part(0, on_floats), partial=watch.partial))
    result = _with_twins(result, settings)
    if not result.is_whole or not (settings.rounded_bits or dataset.all_rows):
        return result
    search = SizeSearch(sweep, result, executor, watch.part(on_floats, on_sample))
    whole_file = None
    with suppress(Cancelled):
        search.run()
        if dataset.all_rows:
            whole_file = _on_whole_file(sweep, result, search, watch.part(on_sample, 1))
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


def _on_whole_file(
    sweep: Sweep, result: SweepResult, search: SizeSearch, watch: Watch
) -> SizeScores:
    """Check the sample's choices, and ever larger ones, until one holds among all rows."""
    aim, about = result.settings.min_recall, result.about
    assert sweep.dataset.all_rows and about.sampled_from
    growth = about.sampled_from / len(search.splits[0].train)
    search.watch = Watch(cancel=watch.cancel)  # its part of the progress bar is full
    misses = (1 - aim) / growth ** np.array(_GROWTH_POWERS)
    checked = SizeScores((), 0)
    for allowed, part in ((misses, (0, 0.9)), (misses[-1] * np.array(_FURTHER), (0.9, 1))):
        so_far, codes = replace(result, sizes=search.found, whole_file=checked), list[Code]()
        lacks_choice, lacks_floats = not chosen(so_far), not in_floats(so_far)
        for recall in (1 - allowed).tolist():
            if lacks_choice:
                search.narrow(recall, result.by_method)
            sample = replace(result, sizes=search.found)
            if lacks_choice:
                codes.append((chosen(sample, recall) or best_of(sample)).code)
            if lacks_floats and (score := in_floats(sample, recall)):
                codes.append(score.code)
        known = {score.code for score in checked.scores}
        if codes := [code for code in dict.fromkeys(codes) if code not in known]:
            if watch.stage:
                watch.stage(f"Checking the choice among all {about.sampled_from:,} rows")
            probe, units = _probe(sweep, search, codes)
            rows = sweep.dataset.all_rows(), about.sampled_from
            recalls = recalls_among(*rows, probe, search.executor, watch.part(*part))
            scores = [size_score(*each, units) for each in zip(codes, recalls, strict=True)]
            checked = SizeScores((*checked.scores, *scores), len(units))
    return checked


def _probe(sweep: Sweep, search: SizeSearch, codes: Sequence[Code]) -> tuple[Probe, np.ndarray]:
    """Learn the codes from the first split's training rows, and return its queries' units too."""
    scorer, split, table = search.scorer, search.splits[0], sweep.table
    held = split.test[sample_rows(len(split.test), QUERIES, scorer.seed(split, "whole file"))]
    indexes = []
    with one_blas_thread():
        preprocessor, training = scorer.train_on(table, split.train)
        for code in codes:
            reduction = draw_reduction(scorer.recipe(code.method), training, code.dimension)
            matrix = next(reduction.matrices()).astype(training.X.dtype)
            quantiser = fit_quantiser(training.X @ matrix, code.bits, scorer.is_cosine)
            indexes.append(Index(matrix, quantiser, scorer.is_cosine))
    how = preprocessor, training.mean, tuple(indexes), scorer.settings.neighbours, scorer.is_cosine
    units = held if table.groups is None else table.groups[held]
    return Probe(table.X[held], sweep.test is None, *how), units
