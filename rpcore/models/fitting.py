"""Fits one method on all rows, and says how far that model can be trusted.

Its held-out score, its test against guessing and its interval all come from a comparison, so
`fit` and `compare` cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpcore.comparison.running import run_comparison
from rpcore.data.dataset import Dataset
from rpcore.errors import require, require_count
from rpcore.evaluation.dimensions import MAX_DIMENSION, NO_DIMENSION
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.neighbours.reductions import fit_reduction
from rpcore.evaluation.refusals import check_methods
from rpcore.evaluation.settings import LEAVE_ONE_OUT, Settings
from rpcore.evaluation.splits import Split, make_splits
from rpcore.evaluation.sweep import Sweep
from rpcore.execution.local import worker_count
from rpcore.execution.watch import Watch
from rpcore.mentions import mention
from rpcore.models.importance import importance_of
from rpcore.models.intervals import interval_of
from rpcore.models.model import AnyModel, FittedModel, FittedReducer, require_drawable
from rpcore.models.training import envelope_for, train_all
from rpcore.threads import Cancelled, one_blas_thread
from rpcore.verdict.diagnostics import curve
from rpcore.verdict.verdict import Run
from rpcore.verdict.words import in_a_sentence, number, on_the_run
from rpcore.wording import counted

_MOST_LEFT_OUT = 100
"""With more rows or groups, leaving one out costs much and tells what `_MOST_FOLDS` do."""
_USUAL_FOLDS, _MOST_FOLDS = 5, 10
_SEARCH_SHARE = 0.85
"""Of the progress bar."""


def fit_model(
    dataset: Dataset,
    settings: Settings,
    method: str,
    dimension: int | None,
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> AnyModel:
    """One method at one dimension, as `settings` would compare it. May raise `Cancelled`."""
    return _fit(dataset, settings, method, dimension, None, jobs, watch or Watch())


def fit_recommended(
    dataset: Dataset, run: Run, *, jobs: int | None = None, watch: Watch | None = None
) -> AnyModel:
    """What a comparison of `dataset` recommends, or else its best candidate, with a warning."""
    (result, verdict), focus = run, run.verdict.focus
    known = run if result.is_whole else None
    model = _fit(
        dataset, result.settings, focus.method, focus.dimension, known, jobs, watch or Watch()
    )
    if verdict.recommendation is not None:
        return model
    warning = f"This is only the best candidate of a comparison that found: {verdict.headline}"
    return replace(model, table_warnings=(warning, *model.table_warnings))


def fit_auto(
    dataset: Dataset,
    settings: Settings,
    method: str | None = None,
    dimension: int | None = None,
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> AnyModel:
    """Search as `compare` does, and fit what it recommends. A method or dimension narrows it."""
    watch = watch or Watch()
    settings = replace(
        settings,
        auto=dataset.target is not None,
        methods=settings.methods if method is None else (method,),
        dims=settings.dims if dimension is None else (dimension,),
    )
    run = _compared(dataset, settings, jobs, _part(watch, 0, _SEARCH_SHARE))
    model = fit_recommended(dataset, run, jobs=jobs, watch=_part(watch, _SEARCH_SHARE, 1))
    return replace(model, notes=(run.verdict.headline, *model.notes))


def _fit(
    dataset: Dataset,
    settings: Settings,
    method: str,
    dimension: int | None,
    known: Run | None,
    jobs: int | None,
    watch: Watch,
) -> AnyModel:
    """`known` is a comparison that has already scored this method at this dimension."""
    asked = _asked(dataset, method, dimension)
    alone = replace(settings, methods=(method,), dims=(1,), auto=False)
    check_methods(dataset, alone)
    fit = _fit_reducer if dataset.target is None else _fit_predictor
    model = fit(dataset, alone, asked, known, jobs, watch)
    if watch.progress:
        watch.progress(1.0)
    return replace(model, settings=replace(settings, auto=False))


def _fit_predictor(
    dataset: Dataset, alone: Settings, asked: int, run: Run | None, jobs: int | None, watch: Watch
) -> FittedModel:
    (method,), scored_by, share = alone.methods, _affordable(dataset, alone), 1 if run else 0.5
    sweep = Sweep(dataset, scored_by)
    splits = _few_splits(dataset, alone)
    whole, folds = train_all(sweep, splits, asked, worker_count(jobs), _part(watch, 0, share))
    reached, notes = _reached(method, asked, whole.ensemble.dimension)
    at = min(reached or NO_DIMENSION, MAX_DIMENSION)
    if run is None:
        if reached and not METHODS[method].at_budget:
            at = _in_every_fold(sweep, at, [fold.ensemble.dimension for fold in folds])
        run = _compared(dataset, _at(scored_by, at), jobs, _part(watch, share, 1))
        if scored_by != alone:
            notes.append(
                f"Leaving one out would be slow here, so {scored_by.folds} folds were used."
            )
    notes += _on_score(run, method, at, reached)
    margin = None
    if not dataset.kind.is_categorical:
        margin, on_interval = _interval(run, method, at)
        notes.append(on_interval)
    assert dataset.target is not None
    return FittedModel(
        name=dataset.name,
        rows=len(dataset.y),
        schema=dataset.schema,
        settings=alone,
        method=method,
        dimension=reached,
        preprocessor=whole.preprocessor,
        notes=tuple(notes),
        table_warnings=tuple(dict.fromkeys([*dataset.warnings, *_cautions(run)])),
        target=dataset.target,
        classes=dataset.classes,
        ensemble=whole.ensemble,
        margin=margin,
        envelope=envelope_for(dataset, splits, whole, folds),
        importance=importance_of(whole.shares, [fold.shares for fold in folds]),
        beats_guessing=run.verdict.beats_chance,
    )


def _fit_reducer(
    dataset: Dataset, alone: Settings, asked: int, run: Run | None, jobs: int | None, watch: Watch
) -> FittedReducer:
    (method,), width = alone.methods, dataset.X.shape[1]
    require_drawable(width, min(asked, width))
    with one_blas_thread():
        preprocessor, training, projection, fitted = fit_reduction(dataset, alone, method, asked)
    mean, at = training.mean, min(fitted, MAX_DIMENSION)
    del training  # as large as the table
    if run is None:
        if not METHODS[method].recipe(alone, dataset.kind).source.spans_features:
            at = min(at, _fewest_rows(make_splits(dataset, alone)) - 1)
        run = _compared(dataset, _at(alone, at), jobs, watch)
    notes = _reached(method, asked, fitted)[1] + _on_score(run, method, at, fitted)
    return FittedReducer(
        name=dataset.name,
        rows=len(dataset.y),
        schema=dataset.schema,
        settings=alone,
        method=method,
        dimension=fitted,
        preprocessor=preprocessor,
        notes=(*notes, *_cautions(run)),  # they are about the recall, not about the reduced rows
        table_warnings=dataset.warnings,
        mean=mean,
        projection=projection,
    )


def _asked(dataset: Dataset, method: str, dimension: int | None) -> int:
    suitable = [name for name, own in METHODS.items() if dataset.task in own.tasks]
    require(
        method in suitable,
        f"For a table {'with' if dataset.task else 'without'} a target, {mention('method')} is one "
        f"of {', '.join(suitable)}, not {method!r}.",
    )
    if not METHODS[method].reduces:
        return 1
    require(dimension is not None, f"{METHODS[method].title} needs a dimension. Give one.")
    return require_count("The dimension", dimension)


def _at(settings: Settings, dimension: int) -> Settings:
    return replace(settings, dims=None if dimension == NO_DIMENSION else (dimension,))


def _compared(dataset: Dataset, settings: Settings, jobs: int | None, watch: Watch) -> Run:
    run = run_comparison(dataset, settings, jobs=jobs, watch=watch)
    if watch.cancel.is_set():
        raise Cancelled
    return run


def _part(watch: Watch, start: float, stop: float) -> Watch:
    """For a stage that fills that part of the progress bar, and has no partial results."""
    whole = watch.progress
    part = whole and (lambda share: whole(start + share * (stop - start)))
    return replace(watch, progress=part, partial=None)


def _affordable(dataset: Dataset, settings: Settings) -> Settings:
    if settings.folds != LEAVE_ONE_OUT or settings.holdout or _units(dataset) <= _MOST_LEFT_OUT:
        return settings
    return replace(settings, folds=_most_folds(dataset, _MOST_FOLDS))


def _few_splits(dataset: Dataset, settings: Settings) -> list[Split]:
    """Of the first repeat, or the first hold-outs. Leave-one-out's would all be alike."""
    if settings.folds == LEAVE_ONE_OUT:
        settings = replace(settings, folds=_most_folds(dataset, _USUAL_FOLDS))
    repeats = min(settings.repeats, int(settings.folds)) if settings.holdout else 1
    if not settings.holdout:
        settings = replace(settings, folds=min(int(settings.folds), _MOST_FOLDS))
    return make_splits(dataset, replace(settings, repeats=repeats))


def _units(dataset: Dataset) -> int:
    return len(dataset.y if dataset.groups is None else np.unique(dataset.groups))


def _most_folds(dataset: Dataset, wanted: int) -> int:
    rarest = np.unique(dataset.kind.strata(dataset.y), return_counts=True)[1].min()
    return max(2, min(wanted, _units(dataset), int(rarest)))


def _fewest_rows(splits: Sequence[Split]) -> int:
    return min(len(split.train) for split in splits)


def _in_every_fold(sweep: Sweep, reached: int, in_folds: list[int]) -> int:
    """The dimension nearest to the model's at which it can be scored."""
    (method,), settings = sweep.settings.methods, sweep.settings
    most = [reached, *(in_folds if settings.folds != LEAVE_ONE_OUT else [])]
    if not METHODS[method].recipe(settings, sweep.dataset.kind).source.spans_features:
        most.append(_fewest_rows(sweep.splits) - 1)
    return min(most)


def _reached(name: str, asked: int, fitted: int) -> tuple[int | None, list[str]]:
    """The dimension as the user knows it, and a note where it differs from the one asked for."""
    method = METHODS[name]
    if not method.reduces:
        return None, []
    if method.at_budget:
        return asked, [
            f"At dimension {asked}, {method.title} keeps {counted(fitted, 'direction')}."
        ]
    if fitted == asked:
        return fitted, []
    return fitted, [
        f"The dimension was lowered from {asked:,} to {fitted:,}, the most that {method.title} "
        "can have on this table."
    ]


def _on_score(run: Run, method: str, at: int, reached: int | None) -> list[str]:
    result, outcome = run.result, run.result.outcomes[method]
    pooled = curve(result, outcome, result.metric)[0][outcome.place(at)].item()
    score = f"Held-out {in_a_sentence(result.metric)} is {number(pooled)}, by {result.validation}"
    guess = f"; guessing scores {number(run.verdict.chance)}." if result.task else "."
    fewer = [f"Held-out figures are for dimension {at:,}, the most that every fold can give."]
    return [*fewer[: at < (reached or 0)], score + guess]


def _interval(run: Run, method: str, at: int) -> tuple[float, str]:
    result, outcome, held = run.result, run.result.outcomes[method], run.result.held_rows
    folds = np.repeat(np.arange(len(result.splits)), [len(split.rows) for split in result.splits])
    errors = np.abs(outcome.predicted[outcome.place(at)] - result.y[held])
    return interval_of(errors, held if result.groups is None else result.groups[held], folds)


def _cautions(run: Run) -> list[str]:
    """Less those on other methods that failed."""
    on_others = on_the_run(replace(run.result, regrouped=None))
    return [caution.text for caution in run.verdict.cautions if caution not in on_others]
