"""Fits one method again and again: on all rows, on folds, and for cross-fitting."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.steps import Metadata, Preprocessor
from rpcore.engine.ensembles.ensemble import Ensemble, Reduction, draw_reduction, fit_ensemble
from rpcore.engine.execution.local import Threads, poll
from rpcore.engine.execution.threads import Watch, one_blas_thread
from rpcore.engine.sampling import sample_rows
from rpcore.engine.sparse import dense
from rpcore.engine.targets import NoTarget, no_target
from rpcore.engine.training import Training
from rpcore.evaluation.cautions import outliers_of
from rpcore.evaluation.fold import Preparation
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, headline_metric
from rpcore.evaluation.neighbour_scorer import NeighbourPreparation
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split, is_ordered, times_of
from rpcore.evaluation.sweep import Sweep
from rpcore.model.crossfitting import (
    TrainingRows,
    cross_fitted_coordinates,
    crossfit_splits,
    fold_dimension,
    with_batches,
    with_duplicates,
)
from rpcore.model.importance import column_shares
from rpcore.model.model import require_drawable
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


class Trainer:
    """Fits the one method of `settings` at `dimension`, or at the most that the rows can give.

    `sweep` tells how many fits the memory allows beside one another. `limited` names features to
    limit, beside those in which these rows have a wild cell.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        dimension: int,
        workers: int,
        sweep: Sweep | None = None,
        limited: Collection[str] = (),
    ) -> None:
        self.dataset, self.settings, self.dimension = dataset, settings, dimension
        (self.method,), named = settings.methods, np.isin(dataset.schema.features, list(limited))
        guarded = {*outliers_of(dataset, None).columns, *np.flatnonzero(named).tolist()}
        preparation = Preparation if dataset.task else NeighbourPreparation
        self.preparation = preparation(dataset, settings, guarded)
        self.recipe = self.preparation.recipe(self.method)
        self.workers = workers
        self.at_once = min(workers, sweep.folds_at_once(workers)) if sweep else 1

    def reduce(
        self, rows: np.ndarray | slice, dimension: int | None = None
    ) -> tuple[Preprocessor, Reduction]:
        """Fit the steps and the projections on these rows, perhaps at another dimension."""
        with one_blas_thread():
            preprocessor, training = self.preparation.train_on(self.dataset, rows)
            return preprocessor, draw_reduction(
                self.recipe, training, self._columns(training, dimension)
            )

    def train_all(self, splits: Sequence[Split], watch: Watch) -> tuple[Trained, list[Trained]]:
        """Fit with learners on all rows, and on each split. Spare workers share the members."""
        fits, steps = len(splits) + 1, list[None]()
        at_once = min(self.at_once, fits)
        how = self.workers // at_once, lambda: steps.append(None)
        with closing(Threads(at_once)) as threads:
            futures = [threads.submit(self._train, split, *how) for split in (None, *splits)]
            for _ in poll(futures, watch.cancel):
                if watch.progress:
                    watch.progress(len(steps) / (fits * _STEPS))
        whole, *folds = (future.result() for future in futures)
        return whole, folds

    def errors_ahead(self, splits: Sequence[Split], folds: Sequence[Trained]) -> np.ndarray:
        """Return the (m, targets) absolute errors of each fold's fit on all the rows after its own.

        Where columns drift, errors grow with the distance ahead, and a fold itself is short.
        """
        dataset, times, errors = self.dataset, times_of(self.dataset), []
        for split, fold in zip(splits, folds, strict=True):
            later = _some(np.flatnonzero(times > times[split.train].max()))
            known = dataset.design.of_rows(later).covariates
            X = self.preparation.rows(fold.preprocessor, dataset, later)
            predicted = fold.ensemble.predict(X, covariates=known)
            errors.append(np.abs(predicted - dataset.kind.quantities(dataset.y[later])))
        return np.vstack(errors)

    def cross_fit(self, final: np.ndarray, rows: TrainingRows, watch: Watch) -> np.ndarray:
        """Return coordinates for the training rows, whose fitted ones are `final`."""
        dataset = self.dataset
        times = times_of(dataset) if is_ordered(dataset, self.settings) else None

        def project(train: np.ndarray) -> np.ndarray:
            preprocessor, reduction = self.reduce(
                train, fold_dimension(final.shape[2], dataset.kind)
            )
            return reduction.by_member(self.preparation.rows(preprocessor, dataset, slice(None)))

        groups = with_batches(with_duplicates(dataset.groups, rows), dataset)
        strata, folds = dataset.kind.strata(dataset.y), METHODS[self.method].crossfit_folds
        splits = crossfit_splits(strata, groups, times, self.settings.seed, folds)
        return cross_fitted_coordinates(final, project, splits, self.at_once, watch)

    def _columns(self, training: Training, dimension: int | None = None) -> int:
        limit, asked = self.recipe.source.limit(training), dimension or self.dimension
        columns = min(METHODS[self.method].columns(asked, limit, self.settings), limit)
        if self.recipe.source.forms_matrix:
            require_drawable(training.n_features, columns)
        return columns

    def _train(self, split: Split | None, jobs: int, step: Callable[[], None]) -> Trained:
        """Only the model of all rows will predict, so only that one is calibrated."""
        dataset = self.dataset
        preprocessor, training = self.preparation.train_on(
            dataset, slice(None) if split is None else split.train
        )
        columns, cloud = self._columns(training), cloud_of(training, len(dataset.y))
        measured = _some(np.arange(len(dataset.y)) if split is None else split.test)
        offsets = cloud.offsets(self.preparation.rows(preprocessor, dataset, measured))
        step()
        balanced = METRICS[headline_metric(self.settings.metric, dataset.kind, dataset.y)].balanced
        ensemble = fit_ensemble(
            self.recipe, training, columns, jobs, calibrated=split is None, balanced=balanced
        )
        step()
        shares = column_shares(ensemble, training, preprocessor)
        step()
        return Trained(preprocessor, ensemble, cloud, offsets, shares)


def envelope_for(
    dataset: Dataset,
    splits: Sequence[Split],
    whole: Trained,
    folds: Sequence[Trained],
    ordered: bool,
) -> Envelope:
    """A panel is judged in its own columns, since new rows need have no others."""
    held = np.concatenate([_some(split.test) for split in splits])
    units = len(np.unique(held if dataset.groups is None else dataset.groups[held]))
    kept, steps = whole.ensemble.members[0].projection.kept(), whole.preprocessor
    used = np.unique(steps.sources if kept is None or steps.mixes_columns else steps.sources[kept])
    blank = np.zeros(1) if dataset.is_sparse else np.isnan(dataset.X)[:, used].mean(axis=1)
    if kept is None:
        offsets = [fold.offsets for fold in folds]
        return envelope_of(whole.cloud, offsets, whole.offsets, blank, units, ordered)

    def measured(train: np.ndarray | slice, test: np.ndarray) -> tuple[Cloud, np.ndarray]:
        cloud = cloud_of(Training(Z[train], no_target(len(Z))[train], NoTarget()), len(Z))
        return cloud, cloud.offsets(Z[_some(test)])

    with one_blas_thread():
        Z = dense(steps.transform(dataset.X, Metadata(dataset.groups))[:, kept])
        cloud, fitted = measured(slice(None), np.arange(len(Z)))
        varied = [split for split in splits if np.ptp(Z[split.train], axis=0).any()]
        offsets = [measured(split.train, split.test)[1] for split in varied] or [fitted]
    # Each column of a panel was chosen because the others could not stand in for it.
    envelope = envelope_of(cloud, offsets, fitted, blank, units, ordered)
    return replace(envelope, columns=kept, most_blank=0.0)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[sample_rows(len(rows), _MEASURED_ROWS, 0)]
