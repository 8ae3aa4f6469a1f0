"""What a search tries on a table."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.spectra import wavelengths_of
from rpcore.evaluation.dimensions import GRID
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
_MEMBERS = {"rpe_members": 30, "rtdr_members": 10}
"""In place of the defaults, which gain little for three times the work."""
_ROWS_TO_CURVE = 100
"""With fewer, a kernel fit that outscores the average is seldom more than lucky."""
_FEW_ROWS = 500
"""Up to here a kernel is quick and has every row as a centre. Beyond, neighbours may see more."""
_MOST_NEIGHBOURS = 10_000


class _Plan(NamedTuple):
    learner: object
    methods: str
    dims: tuple[int, ...] | None


def preprocessings(dataset: Dataset, asked: Preprocessing) -> list[Preprocessing]:
    """What was asked for, and what else suits counts, intensities or spectra."""
    numeric = [name not in dataset.schema.levels for name in dataset.schema.features]
    X = dense(dataset.X[sample_rows(len(dataset.y), _SAMPLED_ROWS, 0)])[:, numeric]
    X = X[:, np.isfinite(X).any(axis=0)]
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    further: list[dict[str, Any]] = []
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
    dims = GRID if settings.prefer == "accurate" else None
    plans = [_Plan(settings.learner, "pca pls none", dims)]
    if not (dataset.kind.is_categorical or stays_sparse(dataset.X)):
        plans.append(_Plan("quadratic", "pca pls none", dims))
    return _sweeps(dataset, settings, plans)


def further(dataset: Dataset, settings: Settings) -> list[Settings]:
    """The slower sweeps, for the best preprocessing."""
    if stays_sparse(dataset.X):  # every sweep of such a table takes minutes
        return _sweeps(dataset, settings, [_Plan(settings.learner, "distilled panel", _SPREAD)])
    plans = _for_accuracy if settings.prefer == "accurate" else _for_size
    return _sweeps(dataset, settings, plans(dataset, settings.learner))


def companions(settings: Settings, asked: Settings) -> tuple[str, ...]:
    """The methods to show beside the chosen sweep's, so that the papers' question has an answer."""
    if asked.methods != DEFAULT_METHODS:
        return asked.methods
    is_quick = learner_for(settings.learner).penalised
    return ("pca", "none", "pca-budget", "rpe", "rtdr") if is_quick else ("pca", "none")


def _for_size(dataset: Dataset, learner: object) -> list[_Plan]:
    """A method gains most from a curved learner where it has few dimensions."""
    rows = len(dataset.y)
    plans = [_Plan(learner, "distilled panel rpe rtdr pca-budget", _SPREAD)]
    if rows <= _FEW_ROWS:
        plans.append(_Plan("kernel", "distilled panel pca", _LOW))
    else:
        plans.append(_Plan("kernel", "distilled pca", (2, 5, 10)))
    if _FEW_ROWS < rows <= _MOST_NEIGHBOURS:
        plans.append(_Plan("knn", "distilled panel pca", _SPREAD[:-3]))
    if not dataset.kind.is_categorical:
        plans.append(_Plan("quadratic", "distilled panel", _SPREAD[:-3]))
    return plans


def _for_accuracy(dataset: Dataset, learner: object) -> list[_Plan]:
    """Few candidates and only strong ones: each further one is a further chance to pick by luck."""
    rows = len(dataset.y)
    plans = [_Plan(learner, "average distilled rpe-targeted rpe rtdr pca-budget", GRID)]
    if rows > _ROWS_TO_CURVE:
        plans.append(_Plan("kernel", "distilled pca", (10,)))
    if _FEW_ROWS < rows <= _MOST_NEIGHBOURS:
        plans.append(_Plan("knn", "distilled rpe-targeted pca", (5, 10, 35)))
    return plans


def _sweeps(dataset: Dataset, settings: Settings, plans: list[_Plan]) -> list[Settings]:
    """Methods, dimensions and members that the user named bound the search."""
    sweeps, reads_others = [], settings.preprocessing.mixes_columns
    defaults = Settings()
    members: dict[str, Any] = {
        key: n for key, n in _MEMBERS.items() if getattr(settings, key) == getattr(defaults, key)
    }
    for learner, names, dims in plans:
        methods = names.split() if settings.methods == DEFAULT_METHODS else settings.methods
        methods = [name for name in methods if not (METHODS[name].keeps_columns and reads_others)]
        if methods and dataset.task in learner_for(learner).tasks:
            dims = dims and tuple(min(d, dataset.X.shape[1]) for d in dims)
            own: dict[str, Any] = {
                "learner": learner,
                "methods": tuple(methods),
                "dims": settings.dims or dims,
            }
            sweeps.append(replace(settings, **own, **members, auto=False))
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
