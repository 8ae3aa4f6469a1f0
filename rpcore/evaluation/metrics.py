"""Scores of outputs (D, K, m) at all D dimensions at once, as scikit-learn defines them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rpcore.errors import require
from rpcore.targets import most_likely
from rpcore.threads import checkpoint

_CELLS_AT_ONCE = 2**19
_UNBALANCED = 2
"""From this ratio of the largest class to the smallest, plain accuracy flatters guessing."""


@dataclass(frozen=True)
class Metric:
    title: str
    task: str
    sign: int
    """+1 if higher is better, else −1."""
    formula: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def score(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(D,) a few dimensions at a time, which keeps the formulas' temporaries in the cache."""
        step, scores = max(1, _CELLS_AT_ONCE // max(outputs[0].size, 1)), []
        for start in range(0, len(outputs), step):
            checkpoint()
            scores.append(self.formula(outputs[start : start + step], y))
        return np.concatenate(scores)


def _accuracy(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (most_likely(outputs) == y).mean(axis=1)


def _balanced_accuracy(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    counts = np.bincount(y)
    return (most_likely(outputs) == y) @ (1 / counts[y]) / np.count_nonzero(counts)


def _brier(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    errors = outputs - (y == np.arange(outputs.shape[1])[:, None]).astype(outputs.dtype)
    per_row = np.einsum("dkm,dkm->dm", errors, errors)
    return per_row.mean(axis=1, dtype=np.float64) / (2 if outputs.shape[1] == 2 else 1)


def _roc_auc(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One class against the rest, averaged over the classes present; NaN with only one."""
    classes = [1] if outputs.shape[1] == 2 else np.unique(y)
    if np.ptp(y) == 0:
        return np.full(len(outputs), np.nan)
    return np.mean([_auc(outputs[:, k], y == k) for k in classes], axis=0)


def _auc(probabilities: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Mann and Whitney's rank sum, the mean of breaking ties each way.

    Non-negative floats sort like their bits, so the label can ride in the lowest bit of a plain
    integer sort, which is several times faster than ranking.
    """
    keys = np.ascontiguousarray(probabilities).view(f"u{probabilities.itemsize}") << 1
    places, n = np.arange(len(positive), dtype=np.float64), np.count_nonzero(positive)
    ties_won = (np.sort(keys | positive, axis=1) & 1) @ places
    ties_lost = places.sum() - (np.sort(keys | ~positive, axis=1) & 1) @ places
    return ((ties_won + ties_lost) / 2 - n * (n - 1) / 2) / (n * (len(positive) - n))


def _mse(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    return ((outputs[:, 0] - y) ** 2).mean(axis=1)


def _r2(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    mse = _mse(outputs, y)
    return 1 - mse / y.var() if np.ptp(y) else (mse == 0).astype(np.float64)


METRICS = {
    "accuracy": Metric("Accuracy", "classification", 1, _accuracy),
    "balanced_accuracy": Metric("Balanced accuracy", "classification", 1, _balanced_accuracy),
    "roc_auc": Metric("ROC AUC", "classification", 1, _roc_auc),
    "brier": Metric("Brier score", "classification", -1, _brier),
    "r2": Metric("R²", "regression", 1, _r2),
    "mse": Metric("MSE", "regression", -1, _mse),
    "rmse": Metric("RMSE", "regression", -1, lambda outputs, y: np.sqrt(_mse(outputs, y))),
}


def metrics_for(task: str) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.task == task]


def headline_metric(choice: str | None, task: str, y: np.ndarray) -> str:
    """The metric that recommendations, tests and the verdict go by."""
    if choice is not None:
        require(
            METRICS[choice].task == task,
            f"{choice} does not score {task}. Choose from {', '.join(metrics_for(task))}.",
        )
        return choice
    if task == "regression":
        return "r2"
    counts = np.unique(y, return_counts=True)[1]
    return "balanced_accuracy" if counts.max() >= _UNBALANCED * counts.min() else "accuracy"
