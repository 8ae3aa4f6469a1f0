"""Trains one method on all rows and on a few folds, to see how much of it is luck.

The folds give the ranking's stability and the limits of unusual rows.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rpcore.comparison.running import needs_guard
from rpcore.data.dataset import Dataset
from rpcore.data.preprocessor import Preprocessor
from rpcore.ensembles.ensemble import Ensemble, fit_ensemble
from rpcore.evaluation.fold import train_on
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split
from rpcore.evaluation.sweep import Sweep
from rpcore.execution.local import Threads, poll
from rpcore.execution.watch import Watch
from rpcore.models.importance import column_shares
from rpcore.models.model import require_drawable
from rpcore.models.unusual import Cloud, Envelope, cloud_of, envelope_of
from rpcore.projections.principal import AllFeatures
from rpcore.projections.sparse import dense
from rpcore.projections.training import Training
from rpcore.seeds import sample_rows
from rpcore.targets import NoTarget
from rpcore.threads import one_blas_thread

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
        cloud = cloud_of(Training(Z[train], np.zeros(len(Z))[train], NoTarget()), len(Z))
        return cloud, cloud.offsets(Z[_some(test)])

    with one_blas_thread():
        Z = dense(steps.transform(dataset.X)[:, kept])
        cloud, own = measured(slice(None), np.arange(len(Z)))
        varied = [split for split in splits if np.ptp(Z[split.train], axis=0).any()]
        offsets = [measured(split.train, split.test)[1] for split in varied] or [own]
    return replace(envelope_of(cloud, offsets, own, blank, units), columns=kept)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[sample_rows(len(rows), _MEASURED_ROWS, 0)]
