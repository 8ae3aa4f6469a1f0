"""What a search tries on a table."""

from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.spectra import wavelengths_of
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import DEFAULT_METHODS, Settings
from rpcore.learners.registry import learner_for
from rpcore.projections.sparse import dense, stays_sparse
from rpcore.seeds import sample_rows

_LOW = (1, 2, 3, 4, 5, 7, 10)
_SPREAD = (*_LOW, 15, 20, 35, 50, 100)
_SAMPLED_ROWS = 200
_SMOOTH = 0.1
"""Of a column's variance: the most that the step from its neighbour may have in a spectrum."""
_SKEWED = 1.0


def preprocessings(dataset: Dataset, asked: Preprocessing) -> list[Preprocessing]:
    """What was asked for, and what else suits counts, intensities or spectra."""
    numeric = [name not in dataset.schema.levels for name in dataset.schema.features]
    X = dense(dataset.X[sample_rows(len(dataset.y), _SAMPLED_ROWS, 0)])[:, numeric]
    X = X[:, np.isfinite(X).any(axis=0)]
    X, further = np.where(np.isnan(X), np.nanmedian(X, axis=0), X), []
    if not stays_sparse(dataset.X) and _is_spectrum(X, dataset, asked.window):
        further = [
            {"snv": True},
            {"derivative": 1},
            {"derivative": 2},
            {"snv": True, "derivative": 1},
        ]
    elif X.size and X.min() >= 0 and _skewness(X) > _SKEWED:
        further = [{"log": True}, {"log": True, "library_size": True}]
    return list(dict.fromkeys([asked, *(replace(asked, **steps) for steps in further)]))


def screening(dataset: Dataset, settings: Settings) -> list[Settings]:
    """The quick sweeps by which each preprocessing is judged."""
    learners = [settings.learner] + ["quadratic"] * (not dataset.kind.is_categorical)
    return _sweeps(dataset, settings, [(own, "pca pls none", None) for own in learners])


def further(dataset: Dataset, settings: Settings) -> list[Settings]:
    """The slower sweeps, for the best preprocessing."""
    plan = [
        (settings.learner, "distilled panel rpe rtdr rpe-targeted", _SPREAD),
        ("kernel", "distilled panel pca pls", _LOW),
        ("knn", "distilled pca rpe-targeted", _SPREAD[:-2]),
        ("qda", "pca rpe-targeted", _SPREAD[:-2]),
        ("quadratic", "distilled panel", _SPREAD[:-2]),
    ]
    return _sweeps(dataset, settings, plan)


def companions(settings: Settings, asked: Settings) -> tuple[str, ...]:
    """The methods to show beside the chosen sweep's, so that the papers' question has an answer."""
    if asked.methods != DEFAULT_METHODS or learner_for(settings.learner).penalised:
        return asked.methods
    return "pca", "pls", "none"


def _sweeps(
    dataset: Dataset, settings: Settings, plan: list[tuple[object, str, tuple[int, ...] | None]]
) -> list[Settings]:
    """Methods and dimensions that the user named bound the search."""
    sweeps, steps = [], settings.preprocessing
    reads_others = steps.snv or steps.derivative or steps.library_size
    for learner, names, dims in plan:
        methods = names.split() if settings.methods == DEFAULT_METHODS else settings.methods
        methods = [name for name in methods if not (METHODS[name].keeps_columns and reads_others)]
        if methods and dataset.task in learner_for(learner).tasks:
            own = {"learner": learner, "methods": tuple(methods), "dims": settings.dims or dims}
            sweeps.append(replace(settings, **own, auto=False))
    return sweeps


def _is_spectrum(X: np.ndarray, dataset: Dataset, window: int) -> bool:
    if X.shape[1] < 2 * window:
        return False
    if wavelengths_of(dataset.schema.features) is not None:
        return True
    X = X - X.mean(axis=0)
    return bool(np.mean(np.diff(X, axis=1) ** 2) < _SMOOTH * np.mean(X**2))


def _skewness(X: np.ndarray) -> float:
    """Of the typical column, or of all cells if that is more: genes differ in their levels."""

    def skew(values: np.ndarray) -> np.ndarray:
        apart = values - values.mean(axis=0)
        return np.mean(apart**3, axis=0) / np.maximum(apart.std(axis=0) ** 3, 1e-300)

    return float(max(np.median(skew(X)), skew(X.ravel())))
