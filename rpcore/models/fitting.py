"""Fits one method on all rows, and on each fold to learn how far that model can be trusted.

The folds give the interval's margin, the limits of unusual rows and the ranking's stability.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessor
from rpcore.ensembles.ensemble import Ensemble, fit_ensemble
from rpcore.errors import require, require_count
from rpcore.evaluation.dimensions import MAX_DIMENSION
from rpcore.evaluation.fold import train_on
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split, describe_splits
from rpcore.evaluation.sweep import Sweep
from rpcore.execution.local import Threads, poll, worker_count
from rpcore.execution.watch import Watch
from rpcore.models.importance import column_shares, importance_of
from rpcore.models.intervals import LEVEL, margin_of, measured_coverage
from rpcore.models.model import FittedModel, require_drawable
from rpcore.models.unusual import Cloud, Envelope, cloud_of, envelope_of
from rpcore.projections.principal import AllFeatures
from rpcore.seeds import sample_rows
from rpcore.threads import one_blas_thread
from rpcore.verdict.judging import in_a_sentence, number
from rpcore.verdict.significance import ALPHA, p_value
from rpcore.wording import counted

__all__ = ["FittedModel", "fit_model"]

_OWN_ROWS = 2000
_STEPS = 3
"""How often one fit reports progress."""


@dataclass(frozen=True, eq=False)
class _Trained:
    preprocessor: Preprocessor
    ensemble: Ensemble
    cloud: Cloud
    shares: np.ndarray


@dataclass(frozen=True, eq=False)
class _Trial:
    """What one fold's model made of its held-out rows."""

    rows: np.ndarray
    outputs: np.ndarray
    offsets: np.ndarray
    shares: np.ndarray
    dimension: int


@dataclass(frozen=True, eq=False)
class _Job:
    dataset: Dataset
    settings: Settings
    method: str
    dimension: int
    jobs: int
    step: Callable[[], None]

    def train(self, rows: np.ndarray | slice) -> _Trained:
        preprocessor, training = train_on(self.dataset, rows, self.settings)
        method = METHODS[self.method]
        recipe = method.recipe(self.settings, training.kind)
        limit = recipe.source.limit(training)
        columns = min(method.columns(self.dimension, limit, self.settings), limit)
        if not isinstance(recipe.source, AllFeatures):
            require_drawable(training.n_features, columns)
        cloud = cloud_of(training, len(self.dataset.y))
        self.step()
        ensemble = fit_ensemble(recipe, training, columns, self.jobs)
        self.step()
        shares = column_shares(ensemble, training, preprocessor)
        self.step()
        return _Trained(preprocessor, ensemble, cloud, shares)

    def test(self, split: Split) -> _Trial:
        trained = self.train(split.train)
        X = trained.preprocessor.transform(self.dataset.X[split.test])
        outputs = trained.ensemble.predict(X, self.jobs)
        require(np.isfinite(outputs).all(), "The predictions overflowed. Try standard scaling.")
        offsets = trained.cloud.offsets(X)
        return _Trial(split.test, outputs, offsets, trained.shares, trained.ensemble.dimension)


def fit_model(
    dataset: Dataset,
    settings: Settings,
    method: str,
    dimension: int | None,
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> FittedModel:
    """On the comparison's first repeat of folds, or first hold-outs. May raise `Cancelled`."""
    alone = replace(settings, methods=(method,))  # refuses an unknown method
    asked = _asked(method, dimension)
    repeats = min(settings.repeats, settings.folds) if settings.holdout else 1
    alone = replace(alone, dims=(min(asked, MAX_DIMENSION),), repeats=repeats)
    sweep = Sweep(dataset, alone)
    whole, trials = _train_all(sweep, worker_count(jobs), watch or Watch())

    held = np.concatenate([trial.rows for trial in trials])
    units = held if dataset.groups is None else dataset.groups[held]
    margin, on_interval = (None, []) if dataset.classes else _interval(dataset, trials, units)
    reached, on_dimension = _dimension(method, asked, whole.ensemble.dimension, trials)
    beats_guessing, on_score = _against_guessing(sweep, trials)
    return FittedModel(
        name=dataset.name,
        rows=len(dataset.y),
        schema=dataset.schema,
        target=dataset.target,
        classes=dataset.classes,
        settings=settings,
        method=method,
        dimension=reached,
        preprocessor=whole.preprocessor,
        ensemble=whole.ensemble,
        margin=margin,
        envelope=_envelope(dataset, whole, trials, len(np.unique(units))),
        importance=importance_of(whole.shares, [trial.shares for trial in trials]),
        beats_guessing=beats_guessing,
        table_warnings=dataset.warnings,
        notes=(*on_dimension, on_score, *on_interval),
    )


def _asked(method: str, dimension: int | None) -> int:
    if not METHODS[method].reduces:
        return 1
    require(dimension is not None, f"{METHODS[method].title} needs a dimension. Give one (--dim).")
    return require_count("The dimension", dimension)


def _train_all(sweep: Sweep, workers: int, watch: Watch) -> tuple[_Trained, list[_Trial]]:
    """As many fits at once as memory allows; spare workers share each one's members."""
    settings, fits = sweep.settings, len(sweep.splits) + 1
    at_once = min(workers, fits, sweep.forecast.folds_at_once(workers))
    steps: list[None] = []
    (method,), (dimension,) = settings.methods, settings.dims or ()
    job = _Job(
        sweep.dataset, settings, method, dimension, workers // at_once, lambda: steps.append(None)
    )
    with closing(Threads(at_once)) as threads:
        whole = threads.submit(job.train, slice(None))
        trials = [threads.submit(job.test, split) for split in sweep.splits]
        for done in poll([whole, *trials], watch.cancel):
            steps += [None] * len(done)
            if watch.progress:
                watch.progress(len(steps) / (fits * (_STEPS + 1)))
    return whole.result(), [trial.result() for trial in trials]


def _dimension(
    name: str, asked: int, fitted: int, trials: list[_Trial]
) -> tuple[int | None, list[str]]:
    """The dimension as the user knows it, and notes on where it differs from the one asked for."""
    method = METHODS[name]
    if not method.reduces:
        return None, []
    if method.at_budget:
        return asked, [
            f"At dimension {asked}, {method.title} keeps {counted(fitted, 'direction')}."
        ]
    notes = []
    if fitted < asked:
        notes.append(
            f"The dimension was lowered from {asked:,} to {fitted:,}, the most that {method.title} "
            "can have on this table."
        )
    if (least := min(trial.dimension for trial in trials)) < fitted:
        notes.append(f"A fold has fewer rows, so held-out figures are for dimension {least:,}.")
    return fitted, notes


def _envelope(dataset: Dataset, whole: _Trained, trials: list[_Trial], units: int) -> Envelope:
    some = dataset.X[sample_rows(len(dataset.X), _OWN_ROWS, 0)]
    with one_blas_thread():
        own = whole.cloud.offsets(whole.preprocessor.transform(some))
    held = [trial.offsets for trial in trials]
    return envelope_of(whole.cloud, held, own, np.isnan(dataset.X).mean(axis=1), units)


def _against_guessing(sweep: Sweep, trials: list[_Trial]) -> tuple[bool, str]:
    """Whether the held-out score clearly beats the best constant answer, and a note on both."""
    metric, y, K = METRICS[sweep.metric], sweep.dataset.y, len(sweep.dataset.classes)
    held = y[np.concatenate([trial.rows for trial in trials])]
    answer = np.bincount(held, minlength=K) / len(held) if K else held.mean()
    scores, guesses = np.array(
        [
            metric.score(np.stack([t.outputs, np.full_like(t.outputs, answer)]).mT, y[t.rows])
            for t in trials
        ]
    ).T
    lead = metric.sign * (scores - guesses)
    overlap = len(held) / sum(len(split.train) for split in sweep.splits)
    beats = lead.mean() > 0 and (len(lead) == 1 or p_value(lead, overlap) / 2 < ALPHA)
    return bool(beats), (
        f"Held-out {in_a_sentence(sweep.metric)} is {number(scores.mean())}, by "
        f"{describe_splits(sweep.dataset, sweep.settings, None)}; guessing scores "
        f"{number(guesses.mean())}."
    )


def _interval(dataset: Dataset, trials: list[_Trial], units: np.ndarray) -> tuple[float, list[str]]:
    errors = np.concatenate([np.abs(t.outputs[:, 0] - dataset.y[t.rows]) for t in trials])
    folds = np.repeat(np.arange(len(trials)), [len(trial.rows) for trial in trials])
    margin, coverage = margin_of(errors, units), measured_coverage(errors, units, folds)
    note = (
        f"The {LEVEL:.0%} interval is the prediction ± {number(margin)}, from the errors of "
        f"{len(errors):,} held-out predictions. "
    )
    if coverage is None:
        return margin, [note + "One hold-out leaves no rows to measure its coverage on."]
    return margin, [note + f"Set from the other folds, it covered {coverage:.0%} of them."]
