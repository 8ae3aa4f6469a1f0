"""Which input columns a model's predictions move with.

A column's importance is the model's mean absolute slope along it, times the column's mean absolute
deviation. Slopes are taken at points between pairs of training rows, since at the rows themselves
a confident classifier is flat.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rpcore.data.steps import Preprocessor
from rpcore.engine.ensembles.ensemble import Ensemble
from rpcore.engine.sampling import derive
from rpcore.engine.sparse import dense
from rpcore.engine.training import Rows, Training
from rpcore.model.model import FittedModel, Importance

_PROBE_CELLS = 2**24
_TOP = 10
_STEADY, _SHAKY = 0.8, 0.6


def importance_table(model: FittedModel) -> pd.DataFrame:
    """Every input column, the most important first."""
    importance = model.require_predictor().importance
    order = _best_first(importance.shares)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(order) + 1),
            "feature": [model.schema.features[column] for column in order],
            "importance": importance.shares[order],
            "importance_low": importance.low[order],
            "importance_high": importance.high[order],
            "stability": importance.stability[order],
        }
    )


def stability_sentence(model: FittedModel) -> str:
    predictor = model.require_predictor()
    importance = predictor.importance
    if not predictor.beats_guessing:
        return "This model does not clearly beat guessing, so its ranking may be noise."
    if importance.folds < 2:
        return "One hold-out cannot show how stable the ranking is. Use folds to find out."
    leading = _leading(importance.shares, importance.top)
    kept = float(importance.stability[leading].mean())
    reading = "stable" if kept >= _STEADY else "partly stable" if kept >= _SHAKY else "unstable"
    if len(leading) == 1:
        found = f"{kept:.0%} of the folds have the first feature among their top {importance.top}"
    else:
        found = (
            f"of the first {len(leading)} features, a fold has {kept:.0%} on average among its "
            f"own top {importance.top}, and {np.sum(importance.stability[leading] == 1)} made it "
            f"in all {importance.folds} folds"
        )
    return f"The ranking is {reading}: {found}. Folds share rows, so new data would agree less."


def column_shares(ensemble: Ensemble, training: Training, preprocessor: Preprocessor) -> np.ndarray:
    """(p,) summing to 1. A text column has the sum over its categories."""
    slopes = np.abs(ensemble.slopes(*_probes(training))).mean(axis=0, dtype=np.float64)
    effects = slopes * training.mean_deviations
    totals = np.bincount(preprocessor.sources, effects, preprocessor.n_features)
    return totals / totals.sum() if totals.any() else np.full(len(totals), 1 / len(totals))


def importance_of(shares: np.ndarray, folds: Sequence[np.ndarray]) -> Importance:
    """From the `column_shares` of the model and of its folds."""
    top = max(1, min(_TOP, len(shares) // 4))
    picks = np.concatenate([_leading(fold, top) for fold in folds])
    stability = np.bincount(picks, minlength=len(shares)) / len(folds)
    every = np.array([shares, *folds])
    return Importance(shares, every.min(axis=0), every.max(axis=0), stability, top, len(folds))


def _probes(training: Training) -> tuple[Rows, np.ndarray]:
    """Points between two rows and, for classes, weights that set one row's against the other's."""
    rng, y = np.random.default_rng(derive(training.seed, "probes")), training.y
    # More classes have more borders to sample. Memory has the last word on a very wide table.
    wanted = max(min(len(y), 400), 100 * min(training.kind.outputs - 1, 20), 100)
    count = min(wanted, max(30, _PROBE_CELLS // training.n_features))
    first, second = rng.integers(len(y), size=(2, count))
    outputs = training.kind.outputs  # each point probes one of several targets
    weights = np.eye(outputs, dtype=training.X.dtype)[np.arange(count) % outputs]
    if training.kind.has_probabilities:
        for k in np.unique(y[first]):
            second[y[first] == k] = rng.choice(np.flatnonzero(y != k), np.sum(y[first] == k))
        weights = training.Y[first] - training.Y[second]
    share = rng.random((count, 1))
    points = share * dense(training.X[first]) + (1 - share) * dense(training.X[second])
    covariates = share * training.covariates[first] + (1 - share) * training.covariates[second]
    return Rows(points, np.zeros_like(training.mean), covariates), weights


def _best_first(shares: np.ndarray) -> np.ndarray:
    return np.argsort(-shares, kind="stable")


def _leading(shares: np.ndarray, top: int) -> np.ndarray:
    """The first `top` columns, less any that the model does not use."""
    first = _best_first(shares)[:top]
    return first[shares[first] > 0]
