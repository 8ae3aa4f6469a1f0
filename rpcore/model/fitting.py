"""Fits one method on all rows, and says how far that model can be trusted.

The folds give the ranking's stability and the limits of unusual rows. The held-out score, the test
against guessing and the interval come from a comparison, so `fit` and `compare` cannot disagree.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from rpcore.data.blanks import with_ends
from rpcore.data.dataset import Dataset
from rpcore.data.limits import MAX_CELLS
from rpcore.data.steps import Metadata, Preprocessor
from rpcore.engine.ensembles.ensemble import Reduction
from rpcore.engine.execution.local import worker_count
from rpcore.engine.execution.threads import Cancelled, Watch, one_blas_thread
from rpcore.errors import require, require_count
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.refusals import check_methods
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import (
    LEAVE_ONE_OUT,
    MAX_DIMENSION,
    NO_DIMENSION,
    USUAL_FOLDS,
    Settings,
)
from rpcore.evaluation.sizes import Code
from rpcore.evaluation.splits import Split, count_units, make_splits, most_folds
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.diagnostics import curve
from rpcore.evaluation.verdict.targets import of_target
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.evaluation.verdict.words import in_a_sentence, number, on_design, on_the_run
from rpcore.messages import Message, anonymous, counted, mention, quoted
from rpcore.model.crossfitting import fingerprinted
from rpcore.model.encoding import with_codes
from rpcore.model.importance import importance_of
from rpcore.model.inputs import for_fingerprints
from rpcore.model.intervals import LEVEL, interval_of
from rpcore.model.model import FittedModel, Predictor
from rpcore.model.training import Trainer, envelope_for
from rpcore.model.transforming import numbers_read

_MOST_LEFT_OUT = 100
"""With more rows or groups, leaving one out costs much and tells what `_MOST_FOLDS` do."""
_MOST_FOLDS = 10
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
) -> FittedModel:
    """Fit one method at one dimension, as `settings` would compare it. May raise `Cancelled`."""
    return _fit(dataset, settings, method, dimension, None, jobs, watch or Watch())


def fit_recommended(
    dataset: Dataset, run: RunResult, *, jobs: int | None = None, watch: Watch | None = None
) -> FittedModel:
    """Fit what a comparison of `dataset` recommends, or else its best candidate."""
    result, verdict, focus = run.result, run.verdict, run.verdict.focus
    known = run if result.is_whole else None
    settings = result.settings if result.task else replace(result.settings, bits=(focus.bits,))
    model = _fit(dataset, settings, focus.method, focus.dimension, known, jobs, watch or Watch())
    if verdict.recommendation is not None:
        return model
    warning = f"The model is only the best candidate of a comparison that found: {verdict.headline}"
    return replace(model, table_warnings=(warning, *model.table_warnings))


def fit_auto(
    dataset: Dataset,
    settings: Settings,
    method: str | None = None,
    dimension: int | None = None,
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> FittedModel:
    """Search as `compare` does, and fit what it recommends. A method or dimension narrows it."""
    watch = watch or Watch()
    settings = replace(
        settings,
        auto=dataset.target is not None,
        methods=settings.methods if method is None else (method,),
        dims=settings.dims if dimension is None else (dimension,),
        given=settings.given if method is None else settings.given | {"methods"},
    )
    run = _compared(dataset, settings, jobs, watch.part(0, _SEARCH_SHARE))
    model = fit_recommended(dataset, run, jobs=jobs, watch=watch.part(_SEARCH_SHARE, 1))
    return replace(model, notes=(run.verdict.headline, *model.notes))


def fit_reduction(
    dataset: Dataset,
    settings: Settings,
    method: str,
    dimension: int | None,
    limited: Collection[str] = (),
) -> FittedModel:
    """Fit only what `transform` needs, with the `limited` features as if they had a wild cell."""
    asked, alone = _asked(dataset, method, dimension), _alone(settings, method)
    check_methods(dataset, alone)
    trainer = Trainer(dataset, alone, asked, worker_count(None), limited=limited)
    return _with_training_rows(_model_of(trainer, *trainer.reduce(slice(None))), trainer, Watch())


def _fit(
    dataset: Dataset,
    settings: Settings,
    method: str,
    dimension: int | None,
    run: RunResult | None,
    jobs: int | None,
    watch: Watch,
) -> FittedModel:
    """`run` is a comparison that has already scored this method at this dimension, if any has."""
    asked, alone = _asked(dataset, method, dimension), _alone(settings, method)
    scored_by, share = _affordable(dataset, alone), 1 if run else 0.6
    sweep = Sweep(dataset, scored_by)
    trainer = Trainer(dataset, alone, asked, worker_count(jobs), sweep)
    if dataset.task:
        splits = _few_splits(dataset, alone)
        whole, folds = trainer.train_all(splits, watch.part(0, share / 2))
        model = _model_of(trainer, whole.preprocessor, whole.ensemble.reduction)
        model = _with_training_rows(model, trainer, watch.part(share / 2, share))
    else:
        model, folds = _model_of(trainer, *trainer.reduce(slice(None))), []
    at, notes = min(model.dimension or NO_DIMENSION, MAX_DIMENSION), list(model.notes)
    if run is None:
        if METHODS[method].fits_as_asked:
            reached = [fold.ensemble.dimension for fold in folds]
            if not folds and 2 * at > dataset.X.shape[1]:  # near the rank, which a fold may lack
                reached = [trainer.reduce(s.train)[1].dimension for s in sweep.splits[:_MOST_FOLDS]]
            at = _in_every_fold(sweep, at, reached)
        run = _compared(dataset, _at(scored_by, at), jobs, watch.part(share, 1))
        if scored_by != alone:
            notes.append(
                f"Leaving one out would be slow here, so {scored_by.folds} folds were used."
            )
    if at < (model.dimension or 0):
        notes.append(
            f"Held-out figures are for dimension {at:,}, the most that every fold can give."
        )
    model = replace(
        model, settings=replace(settings, auto=False), held_out=_on_score(run, method, at)
    )
    if watch.progress:
        watch.progress(1.0)
    if not dataset.task:  # its cautions are about the recall, and not about the reduced rows
        model = with_codes(model, dataset, run.result, Code(method, at, settings.model_bits))
        return replace(model, notes=(*notes, *_cautions(run)))
    margins, notes = [], [*notes, *on_design(run.result)]
    for name in () if dataset.kind.has_probabilities else dataset.schema.targets or [None]:
        margin, on_interval = _interval(of_target(run.result, name), method, at)
        margins.append(margin)
        notes.append(on_interval if name is None else f"{quoted(name)}: {on_interval}")
    if margins and run.result.ordered:
        far = (errors[~np.isnan(errors)] for errors in trainer.errors_ahead(splits, folds).T)
        reach = np.maximum(margins, [np.quantile(errors, LEVEL) for errors in far]).tolist()
        if reach != margins:
            margins, widths = reach, ", ".join(f"± {number(margin)}" for margin in reach)
            notes.append(f"Errors grow further ahead, so the interval was widened to {widths}.")
        notes.append("It is wider still for a row that has drifted far from the training rows.")
    predictor = Predictor(
        learners=tuple(member.fitted for member in whole.ensemble.members),
        rule=whole.ensemble.rule,
        units=whole.ensemble.units,
        calibration=whole.ensemble.calibration,
        margin=margins[0] if len(margins) == 1 else None,
        margins=tuple(margins) if len(margins) > 1 else (),
        envelope=envelope_for(dataset, splits, whole, folds, run.result.ordered),
        importance=importance_of(whole.shares, [fold.shares for fold in folds]),
        beats_guessing=run.verdict.beats_chance,
    )
    on_batches = (
        [run.verdict.headline] if dataset.design.batch and not run.verdict.beats_chance else []
    )
    warnings = tuple(dict.fromkeys([*model.table_warnings, *on_batches, *_cautions(run)]))
    return replace(model, predictor=predictor, notes=tuple(notes), table_warnings=warnings)


def _model_of(trainer: Trainer, preprocessor: Preprocessor, reduction: Reduction) -> FittedModel:
    dataset, method = trainer.dataset, trainer.method
    reached, notes = _reached(method, trainer.dimension, reduction.dimension)
    if reduction.kept is not None and not preprocessor.mixes_columns:
        # New rows need have only the kept columns, so those cannot be mended from the others.
        preprocessor = preprocessor.only(lambda step: not step.consults_neighbours)
    return FittedModel(
        name=dataset.name,
        rows=len(dataset.y),
        schema=with_ends(dataset),
        target=dataset.target,
        classes=dataset.classes,
        label_type=dataset.label_type,
        settings=trainer.settings,
        method=method,
        dimension=reached,
        preprocessor=preprocessor,
        reduction=reduction,
        notes=tuple(notes),
        table_warnings=tuple(map(anonymous, dataset.warnings)),
    )


def _with_training_rows(model: FittedModel, trainer: Trainer, watch: Watch) -> FittedModel:
    """Let the model know its training rows and, if it mixed their columns by their target, give
    them cross-fitted coordinates."""
    if model.target is None:
        return model
    with one_blas_thread():
        X = model.preprocessor.transform(trainer.dataset.X, Metadata(trainer.dataset.groups))
        rows = fingerprinted(for_fingerprints(model, trainer.dataset.X, X), model.settings.seed)
        is_needed = model.reads_target and model.kept is None
        if not is_needed or model.rows * numbers_read(model) > MAX_CELLS:
            return replace(model, training_rows=rows)
        final = model.reduction.by_member(X)
    del X  # as large as the table
    coordinates = trainer.cross_fit(final, rows, watch).astype(np.float32)
    return replace(model, training_rows=replace(rows, coordinates=coordinates))


def _alone(settings: Settings, method: str) -> Settings:
    return replace(settings, methods=(method,), dims=(1,), bits=(settings.model_bits,), auto=False)


def _asked(dataset: Dataset, method: str, dimension: int | None) -> int:
    suitable = [name for name, known in METHODS.items() if dataset.task in known.tasks]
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


def _affordable(dataset: Dataset, settings: Settings) -> Settings:
    if (
        settings.folds != LEAVE_ONE_OUT
        or settings.holdout
        or count_units(dataset) <= _MOST_LEFT_OUT
    ):
        return settings
    return replace(settings, folds=most_folds(dataset, _MOST_FOLDS))


def _few_splits(dataset: Dataset, settings: Settings) -> list[Split]:
    """Of the first repeat, or the first hold-outs. Leave-one-out's would all be alike."""
    if settings.folds == LEAVE_ONE_OUT:
        settings = replace(settings, folds=most_folds(dataset, USUAL_FOLDS))
    repeats = min(settings.repeats, int(settings.folds)) if settings.holdout else 1
    if not settings.holdout:
        settings = replace(settings, folds=min(int(settings.folds), _MOST_FOLDS))
    return make_splits(dataset, replace(settings, repeats=repeats))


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
    if not method.fits_as_asked:
        return asked, [
            f"At dimension {asked}, {method.title} keeps {counted(fitted, 'direction')}."
        ]
    if fitted == asked:
        return fitted, []
    return fitted, [
        f"The dimension was lowered from {asked:,} to {fitted:,}, the most that {method.title} "
        "can have on this table."
    ]


def _on_score(run: RunResult, method: str, at: int) -> str:
    result, scored = run.result, run.result.by_method[method]
    pooled = curve(result, scored, result.metric)[0][scored.place(at)].item()
    text = f"Held-out {in_a_sentence(result.metric)} is {number(pooled)}, by {result.validation}"
    if result.task is None:
        return f"{text}."
    text += f"; guessing scores {number(run.verdict.chance)}."
    if result.about.covariates and run.verdict.baseline is not None:
        text += f" The covariates alone score {number(run.verdict.baseline)}."
    if len(result.compared) > 1 or len(scored.dims) > 1:
        text += f" Since it was chosen among others, expect {number(run.verdict.focus.score)}."
    return text


def _interval(result: SweepResult, method: str, at: int) -> tuple[float, str]:
    scored, held = result.by_method[method], result.held_rows
    require(held.size, f"No held-out row has {quoted(result.about.target)}. Hold out more rows.")
    folds = np.repeat(np.arange(len(result.splits)), [len(split.rows) for split in result.splits])
    errors = np.abs(scored.predicted[scored.place(at)] - result.y[held])
    return interval_of(errors, held if result.groups is None else result.groups[held], folds)


def _cautions(run: RunResult) -> list[str]:
    """Return the verdict's cautions, less those on other methods that failed."""
    on_others = on_the_run(run.result)
    return [anonymous(caution.text) for caution in run.verdict.cautions if caution not in on_others]
