"""Fits one method on all rows, and says how far that model can be trusted.

The folds give the ranking's stability and the limits of unusual rows.

Its held-out score, its test against guessing and its interval all come from a comparison, so
`fit` and `compare` cannot disagree.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.steps import Preprocessor
from rpcore.engine.ensembles.ensemble import Ensemble, fit_ensemble
from rpcore.engine.execution.local import Threads, poll, worker_count
from rpcore.engine.execution.threads import Cancelled, Watch, one_blas_thread
from rpcore.engine.projections.principal import AllFeatures
from rpcore.engine.sampling import sample_rows
from rpcore.engine.sparse import dense
from rpcore.engine.targets import NoTarget, no_target
from rpcore.engine.training import Training
from rpcore.errors import require, require_count
from rpcore.evaluation.comparison import needs_guard, run_comparison
from rpcore.evaluation.fold import train_on
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.neighbours.reductions import fit_reduction
from rpcore.evaluation.refusals import check_methods
from rpcore.evaluation.settings import LEAVE_ONE_OUT, MAX_DIMENSION, NO_DIMENSION, Settings
from rpcore.evaluation.splits import Split, make_splits
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.diagnostics import curve
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.evaluation.verdict.words import in_a_sentence, number, on_the_run
from rpcore.messages import Message, counted, mention
from rpcore.model.importance import column_shares, importance_of
from rpcore.model.intervals import interval_of
from rpcore.model.model import AnyModel, FittedModel, FittedReducer, require_drawable
from rpcore.model.unusual import Cloud, Envelope, cloud_of, envelope_of

_MEASURED_ROWS = 2000
"""Of each fit, for the limits of unusual rows."""
_STEPS = 3
"""How often one fit reports progress."""


@dataclass(frozen=True, eq=False)
class Trained:
    preprocessor: Preprocessor
    ensemble: Ensemble
    cloud: Cloud
    offsets: np.ndarray
    """In the cloud: of a fold's held-out rows, or of the whole model's own."""
    shares: np.ndarray
    """(p,) each input column's importance."""


@dataclass(frozen=True, eq=False)
class _Job:
    dataset: Dataset
    settings: Settings
    metric: str
    guards: bool
    method: str
    dimension: int
    jobs: int
    step: Callable[[], None]

    def train(self, split: Split | None) -> Trained:
        """Only the model of all rows will predict, so only that one is calibrated."""
        dataset, method = self.dataset, METHODS[self.method]
        rows = slice(None) if split is None else split.train
        preprocessor, training = train_on(dataset, rows, self.settings, self.guards)
        recipe = method.recipe(self.settings, training.kind)
        limit = recipe.source.limit(training)
        columns = min(method.columns(self.dimension, limit, self.settings), limit)
        if not isinstance(recipe.source, AllFeatures):
            require_drawable(training.n_features, columns)
        cloud = cloud_of(training, len(dataset.y))
        measured = _some(np.arange(len(dataset.y)) if split is None else split.test)
        offsets = cloud.offsets(preprocessor.transform(dataset.X[measured]))
        self.step()
        balanced = METRICS[self.metric].balanced
        ensemble = fit_ensemble(
            recipe, training, columns, self.jobs, calibrated=split is None, balanced=balanced
        )
        self.step()
        shares = column_shares(ensemble, training, preprocessor)
        self.step()
        return Trained(preprocessor, ensemble, cloud, offsets, shares)


def train_all(
    sweep: Sweep, splits: Sequence[Split], dimension: int, workers: int, watch: Watch
) -> tuple[Trained, list[Trained]]:
    """The sweep's one method on all rows, and on each of `splits`.

    As many fits run at once as memory allows; spare workers share each one's members.
    """
    (method,), fits = sweep.settings.methods, len(splits) + 1
    at_once = min(workers, fits, sweep.folds_at_once(workers))
    steps: list[None] = []
    job = _Job(
        sweep.dataset,
        sweep.settings,
        sweep.metric,
        needs_guard(sweep.dataset),
        method,
        dimension,
        workers // at_once,
        lambda: steps.append(None),
    )
    with closing(Threads(at_once)) as threads:
        futures = [threads.submit(job.train, split) for split in (None, *splits)]
        for _ in poll(futures, watch.cancel):
            if watch.progress:
                watch.progress(len(steps) / (fits * _STEPS))
    whole, *folds = (future.result() for future in futures)
    return whole, folds


def envelope_for(
    dataset: Dataset, splits: Sequence[Split], whole: Trained, folds: Sequence[Trained]
) -> Envelope:
    """A panel is judged in its own columns, since new rows need have no others."""
    held = np.concatenate([_some(split.test) for split in splits])
    units = len(np.unique(held if dataset.groups is None else dataset.groups[held]))
    kept, steps = whole.ensemble.members[0].projection.kept(), whole.preprocessor
    used = np.unique(steps.sources if kept is None or steps.mixes_columns else steps.sources[kept])
    blank = np.zeros(1) if dataset.is_sparse else np.isnan(dataset.X)[:, used].mean(axis=1)
    if kept is None:
        offsets = [fold.offsets for fold in folds]
        return envelope_of(whole.cloud, offsets, whole.offsets, blank, units)

    def measured(train: np.ndarray | slice, test: np.ndarray) -> tuple[Cloud, np.ndarray]:
        cloud = cloud_of(Training(Z[train], no_target(len(Z))[train], NoTarget()), len(Z))
        return cloud, cloud.offsets(Z[_some(test)])

    with one_blas_thread():
        Z = dense(steps.transform(dataset.X)[:, kept])
        cloud, own = measured(slice(None), np.arange(len(Z)))
        varied = [split for split in splits if np.ptp(Z[split.train], axis=0).any()]
        offsets = [measured(split.train, split.test)[1] for split in varied] or [own]
    return replace(envelope_of(cloud, offsets, own, blank, units), columns=kept)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[sample_rows(len(rows), _MEASURED_ROWS, 0)]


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
    dataset: Dataset, run: RunResult, *, jobs: int | None = None, watch: Watch | None = None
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
    known: RunResult | None,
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
    dataset: Dataset,
    alone: Settings,
    asked: int,
    run: RunResult | None,
    jobs: int | None,
    watch: Watch,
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
    if not dataset.kind.has_probabilities:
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
    dataset: Dataset,
    alone: Settings,
    asked: int,
    run: RunResult | None,
    jobs: int | None,
    watch: Watch,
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
        Message(
            "For a table {} a target, {} is one of {}, not {!r}.",
            "with" if dataset.task else "without",
            mention("method"),
            ", ".join(suitable),
            method,
        ),
    )
    if not METHODS[method].reduces:
        return 1
    require(dimension is not None, f"{METHODS[method].title} needs a dimension. Give one.")
    return require_count("The dimension", dimension)


def _at(settings: Settings, dimension: int) -> Settings:
    return replace(settings, dims=None if dimension == NO_DIMENSION else (dimension,))


def _compared(dataset: Dataset, settings: Settings, jobs: int | None, watch: Watch) -> RunResult:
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


def _on_score(run: RunResult, method: str, at: int, reached: int | None) -> list[str]:
    result, scored = run.result, run.result.by_method[method]
    pooled = curve(result, scored, result.metric)[0][scored.place(at)].item()
    score = f"Held-out {in_a_sentence(result.metric)} is {number(pooled)}, by {result.validation}"
    guess = f"; guessing scores {number(run.verdict.chance)}." if result.task else "."
    fewer = [f"Held-out figures are for dimension {at:,}, the most that every fold can give."]
    return [*fewer[: at < (reached or 0)], score + guess]


def _interval(run: RunResult, method: str, at: int) -> tuple[float, str]:
    result, scored, held = run.result, run.result.by_method[method], run.result.held_rows
    folds = np.repeat(np.arange(len(result.splits)), [len(split.rows) for split in result.splits])
    errors = np.abs(scored.predicted[scored.place(at)] - result.y[held])
    return interval_of(errors, held if result.groups is None else result.groups[held], folds)


def _cautions(run: RunResult) -> list[str]:
    """Less those on other methods that failed."""
    on_others = on_the_run(replace(run.result, regrouped=None))
    return [caution.text for caution in run.verdict.cautions if caution not in on_others]
