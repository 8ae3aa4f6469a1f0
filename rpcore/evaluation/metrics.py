"""Scores at all D dimensions at once, as scikit-learn defines them.

Each is a mean over rows, or a function of one. So the rows of several folds can be pooled, and
each row's part in a score can be told from the others'.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.targets import TargetKind, means_and_variances
from rpcore.errors import require

_CELLS_AT_ONCE = 2**19


class Answers(NamedTuple):
    predicted: np.ndarray
    """(D, m) class positions or values; of several targets, (D, T, m)."""
    probabilities: np.ndarray | None = None
    """(D, K, m)"""

    @classmethod
    def from_outputs(cls, outputs: np.ndarray, kind: TargetKind) -> "Answers":
        return cls(kind.predictions(outputs), outputs if kind.has_probabilities else None)

    def at(self, dims: slice | np.ndarray) -> "Answers":
        p = self.probabilities
        return Answers(self.predicted[dims], None if p is None else p[dims])

    def of(self, rows: slice) -> "Answers":
        p = self.probabilities
        return Answers(self.predicted[..., rows], None if p is None else p[..., rows])


@dataclass(frozen=True)
class Metric:
    title: str
    task: str | None
    sign: int
    """+1 if higher is better, else −1."""
    per_row: Callable[[Answers, np.ndarray], np.ndarray] | None
    """(D, m) values whose mean makes the score; None if only folds have one."""
    balanced: bool = False
    """Whether every class counts alike in that mean."""
    reads_probabilities: bool = False
    scale: Literal["share", "error", "explained"] = "share"
    """Between 0 and 1; from 0 up; or one less an error."""
    least_spread: float = 0.0
    """An error's relative deviation over one row, below which a small sample is not believed."""

    def score(self, outputs: np.ndarray, y: np.ndarray, kind: TargetKind) -> np.ndarray:
        """Return the (D,) scores of outputs (D, K, m), taking the likeliest class as the answer."""
        return self.of(Answers.from_outputs(outputs, kind), y)

    def of(self, answers: Answers, y: np.ndarray) -> np.ndarray:
        """(D,) NaN where these rows do not define it."""
        if not self.is_defined_on(y):
            return np.full(len(answers.predicted), np.nan)
        return self.from_mean(self._mean(answers, y), y)

    def is_defined_on(self, y: np.ndarray) -> bool:
        return len(y) > 1 or not self.balanced

    def weights(self, y: np.ndarray) -> np.ndarray:
        """(m,) each row's share of the mean."""
        if not self.balanced:
            return np.full(len(y), 1 / len(y))
        counts = np.bincount(y)
        return 1 / (counts[y] * np.count_nonzero(counts))

    def values(self, answers: Answers, y: np.ndarray) -> np.ndarray:
        """`per_row`, a few dimensions at a time, which keeps its temporaries in the cache."""
        assert self.per_row is not None
        read = answers.probabilities if self.reads_probabilities else answers.predicted
        assert read is not None
        step, parts = max(1, _CELLS_AT_ONCE // max(read[0].size, 1)), []
        for start in range(0, len(read), step):
            checkpoint()
            parts.append(self.per_row(answers.at(slice(start, start + step)), y))
        return np.concatenate(parts)

    def totals(self, answers: Answers, y: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """(D, K) sums of the values in each of the `strata` (m, K). Those of folds add up."""
        return self.values(answers, y) @ strata.astype(np.float64)

    def weights_of_totals(self, y: np.ndarray, kind: TargetKind) -> np.ndarray:
        """Return the (K,) weights that turn `totals` into the mean over these rows."""
        weights = np.zeros(kind.outputs)
        weights[kind.strata(y)] = self.weights(y)
        return weights

    def from_mean(self, mean: np.ndarray, y: np.ndarray) -> np.ndarray:
        return mean

    def deviations(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(D, m) how far each row pulls the score from what it is, to first order."""
        if not self.balanced:
            return values - values.mean(axis=1, keepdims=True)
        counts = np.bincount(y)
        means = values @ np.eye(len(counts))[y] / np.maximum(counts, 1)
        return values - means[:, y]

    def _mean(self, answers: Answers, y: np.ndarray) -> np.ndarray:
        values = self.values(answers, y)
        if not self.balanced:
            return values.mean(axis=1, dtype=np.float64)
        counts = np.bincount(y)
        return values @ (1 / counts[y]) / np.count_nonzero(counts)


class _Squared(Metric):
    """Goes by squared errors. Each of several targets counts in units of its own variance."""

    def is_defined_on(self, y: np.ndarray) -> bool:
        return y.ndim == 1 or bool(_target_weights(y).any())

    def totals(self, answers: Answers, y: np.ndarray, strata: np.ndarray) -> np.ndarray:
        if y.ndim == 1:
            return super().totals(answers, y, strata)
        return np.nansum((answers.predicted - y.T) ** 2, axis=2)

    def weights_of_totals(self, y: np.ndarray, kind: TargetKind) -> np.ndarray:
        return super().weights_of_totals(y, kind) if y.ndim == 1 else _target_weights(y) / len(y)


class _Explained(_Squared):
    def is_defined_on(self, y: np.ndarray) -> bool:
        return bool(_about_the_mean(y).any()) and (y.ndim > 1 or bool(np.ptp(y)))

    def from_mean(self, mean: np.ndarray, y: np.ndarray) -> np.ndarray:
        return 1 - mean / _about_the_mean(y).mean()

    def deviations(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        squares = _about_the_mean(y)
        variance = squares.mean()
        return (values.mean(axis=1, keepdims=True) * (squares / variance) - values) / variance


class _Root(_Squared):
    def from_mean(self, mean: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.sqrt(mean)

    def deviations(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        root = np.sqrt(values.mean(axis=1, keepdims=True))
        return super().deviations(values, y) / np.where(root > 0, 2 * root, 1)


class _Ranking(Metric):
    def is_defined_on(self, y: np.ndarray) -> bool:
        return bool(np.ptp(y))

    def totals(self, answers: Answers, y: np.ndarray, strata: np.ndarray) -> np.ndarray:
        return np.outer(self.of(answers, y), strata.sum(axis=0))

    def _mean(self, answers: Answers, y: np.ndarray) -> np.ndarray:
        p = answers.probabilities
        assert p is not None
        return np.mean([_auc(p[:, k], y == k) for k in ranked_classes(p, y)], axis=0)


def ranked_classes(probabilities: np.ndarray, y: np.ndarray) -> list[int]:
    """Those that get a ROC curve, each against the rest."""
    return [1] if probabilities.shape[-2] == 2 else np.unique(y).tolist()


def _is_right(answers: Answers, y: np.ndarray) -> np.ndarray:
    return answers.predicted == y


def _brier(answers: Answers, y: np.ndarray) -> np.ndarray:
    p = answers.probabilities
    assert p is not None
    errors = p - (y == np.arange(p.shape[1])[:, None]).astype(p.dtype)
    return np.einsum("dkm,dkm->dm", errors, errors) / (2 if p.shape[1] == 2 else 1)


def _squared_error(answers: Answers, y: np.ndarray) -> np.ndarray:
    squares = (answers.predicted - y.T) ** 2
    return squares if y.ndim == 1 else _target_weights(y) @ np.nan_to_num(squares)


def _about_the_mean(y: np.ndarray) -> np.ndarray:
    """Return the (m,) squared errors of always answering the mean."""
    mean = y.mean() if y.ndim == 1 else means_and_variances(y)[0][:, None]
    return _squared_error(Answers(np.asarray(mean)), y)


def _target_weights(y: np.ndarray) -> np.ndarray:
    """Return (T,) weights under which every target that varies in (m, T) counts alike."""
    squares = means_and_variances(y)[1] * np.count_nonzero(~np.isnan(y), axis=0)
    return len(y) / max(int(np.count_nonzero(squares)), 1) / np.where(squares > 0, squares, np.inf)


def _placements(answers: Answers, y: np.ndarray) -> np.ndarray:
    """DeLong's share of the other side that each row is ranked rightly against.

    They are scaled so that their class-balanced mean has the AUC's value and its variance.
    """
    p, counts = answers.probabilities, np.bincount(y)
    assert p is not None
    classes, values = ranked_classes(p, y), np.zeros((len(p), len(y)))
    for k in classes:
        inside = y == k
        pull = (
            counts[y] * np.count_nonzero(counts) / np.where(inside, inside.sum(), np.sum(~inside))
        )
        for scores, total in zip(p[:, k], values, strict=True):
            won = np.empty(len(y))
            won[inside] = _share_below(scores[~inside], scores[inside])
            won[~inside] = 1 - _share_below(scores[inside], scores[~inside])
            total += won[inside].mean() + (won - won[inside].mean()) * pull
    return values / len(classes)


def _share_below(others: np.ndarray, scores: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (
        (np.searchsorted(others, scores) + np.searchsorted(others, scores, "right"))
        / 2
        / len(others)
    )


def _auc(probabilities: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Mann and Whitney's rank sum, the mean of breaking ties each way.

    Non-negative floats sort like their bits, so the label can ride in the lowest bit of a plain
    integer sort, which is several times faster than ranking.
    """
    checkpoint()
    keys = np.ascontiguousarray(probabilities).view(f"u{probabilities.itemsize}") << 1
    places, n = np.arange(len(positive), dtype=np.float64), np.count_nonzero(positive)
    ties_won = (np.sort(keys | positive, axis=1) & 1) @ places
    ties_lost = places.sum() - (np.sort(keys | ~positive, axis=1) & 1) @ places
    return ((ties_won + ties_lost) / 2 - n * (n - 1) / 2) / (n * (len(positive) - n))


_CLASSES, _NUMBERS = "classification", "regression"
METRICS = {
    "accuracy": Metric("Accuracy", _CLASSES, 1, _is_right),
    "balanced_accuracy": Metric("Balanced accuracy", _CLASSES, 1, _is_right, balanced=True),
    "roc_auc": _Ranking("ROC AUC", _CLASSES, 1, _placements, True, reads_probabilities=True),
    "brier": Metric("Brier score", _CLASSES, -1, _brier, reads_probabilities=True, scale="error"),
    "r2": _Explained("R²", _NUMBERS, 1, _squared_error, scale="explained", least_spread=1.8),
    "mse": _Squared("MSE", _NUMBERS, -1, _squared_error, scale="error", least_spread=1.4),
    "rmse": _Root("RMSE", _NUMBERS, -1, _squared_error, scale="error", least_spread=0.7),
    "recall": Metric("Recall", None, 1, lambda answers, y: answers.predicted),
    "distance_error": Metric("Error of the distances", None, -1, None, scale="error"),
}


def metrics_for(task: str | None) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.task == task]


def headline_metric(choice: str | None, kind: TargetKind, y: np.ndarray) -> str:
    """The metric that decisions, recommendations, tests and the verdict go by."""
    suitable = metrics_for(kind.task)
    if choice is None:
        return kind.default_metric(y)
    require(
        choice in suitable,
        f"{choice} does not score {kind.task or 'a table without a target'}. Choose from "
        f"{', '.join(suitable)}.",
    )
    return choice
