"""What the scores support: recommended dimensions, corrected scores, and tests between them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.verdict.significance import (
    corrected_error,
    explained_p_value,
    holm,
    p_value,
    share_p_value,
)

_SHARES = ("accuracy", "balanced_accuracy", "roc_auc")


@dataclass(frozen=True, eq=False)
class Standing:
    method: str
    dimension: int | None
    """The smallest within one standard error of the method's best."""
    reads: int
    at_dimension: float
    score: float
    """The best score, corrected for having picked among dimensions."""
    error: float
    units: np.ndarray
    """The corrected score of each fold."""


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    difference: float
    p: float
    adjusted: float


def standings(result: Result) -> list[Standing]:
    """Best first, and of equals the one that reads fewest numbers.

    PCA at equal budget comes last whatever its score: it is a yardstick, not a rival to PCA.
    """
    sign = METRICS[result.metric].sign
    return sorted(
        (_standing(result, name) for name in result.outcomes),
        key=lambda s: (METHODS[s.method].at_budget, -sign * float(f"{s.score:.10g}"), s.reads),
    )


def contenders(ranked: list[Standing]) -> list[Standing]:
    return [s for s in ranked if not METHODS[s.method].at_budget] or ranked


def standard_error(result: Result, scores: np.ndarray) -> np.ndarray:
    """Of the mean of (F, …) scores. Repeats reuse the same rows, so they do not count as folds."""
    if len(scores) < 2:
        return np.zeros(scores.shape[1:])
    independent = float(len(scores))
    if len(result.splits) > 1:
        rows = result.about.rows / np.mean([len(split.rows) for split in result.splits])
        independent = min(independent, float(rows))
    return scores.std(axis=0, ddof=1) / np.sqrt(independent)


def picked_elsewhere(result: Result, units: np.ndarray) -> np.ndarray:
    """(F,) each fold's score at the dimension that the other folds of its repeat found best."""
    if len(units) == 1:
        return units[:, np.argmax(METRICS[result.metric].sign * units[0])]
    repeats = np.array([split.repeat for split in result.splits])
    picked = np.empty(len(units))
    for fold, own in enumerate(units):
        others = np.arange(len(units)) != fold
        if len(repeats) > 1 and (others & (repeats == repeats[fold])).any():
            others &= repeats == repeats[fold]
        means = METRICS[result.metric].sign * units[others].mean(axis=0)
        picked[fold] = own[means >= means.max() - _rounding(result)].mean()
    return picked


def chance(result: Result, metric: str) -> np.ndarray:
    """(F,) the score of the best constant answer for the held-out rows: the luckiest guess."""
    y, K = result.y[result.held_rows], len(result.about.classes)
    answer = np.bincount(y, minlength=K) / len(y) if K else np.array([y.mean()])
    return np.concatenate(
        [
            METRICS[metric].score(np.tile(answer[:, None], (1, 1, len(s.rows))), result.y[s.rows])
            for s in result.splits
        ]
    )


def lead(result: Result, scores: np.ndarray, others: np.ndarray) -> tuple[float, float, float]:
    """How much better `scores` are than `others`, with its standard error and two-sided p."""
    differences = METRICS[result.metric].sign * (scores - others)
    test = differences, _overlap(result), _resolution(result)
    return float(differences.mean()), corrected_error(*test), p_value(*test)


def against_chance(result: Result, ranked: list[Standing]) -> dict[str, float]:
    """Each method's one-sided p for beating guessing, adjusted for trying them all."""
    guessing = chance(result, result.metric)
    adjusted = holm([_looks(result, s) * _p_of_guessing(result, s.units, guessing) for s in ranked])
    return {standing.method: p for standing, p in zip(ranked, adjusted, strict=True)}


def pairwise(result: Result, ranked: list[Standing]) -> list[Pair]:
    """Holm's correction runs over the leader's pairs, which decide the winner, then the rest."""
    pairs, rivals = [], list(combinations(contenders(ranked), 2))
    for with_leader in (True, False):
        family = [(a, b) for a, b in rivals if (a is ranked[0]) == with_leader]
        leads = [lead(result, a.units, b.units) for a, b in family]
        adjusted = holm([p for *_, p in leads])
        for (a, b), (gain, _, p), q in zip(family, leads, adjusted, strict=True):
            pairs.append(Pair(a.method, b.method, gain, p, q))
    return pairs


def _standing(result: Result, name: str) -> Standing:
    outcome = result.outcomes[name]
    means = METRICS[result.metric].sign * outcome.units.mean(axis=0)
    margin = standard_error(result, outcome.units)[means.argmax()] + _rounding(result)
    at = int(np.argmax(means >= means.max() - margin))
    units = picked_elsewhere(result, outcome.units)
    return Standing(
        name,
        int(outcome.dims[at]) or None,
        int(outcome.reads[at]),
        float(outcome.scores[result.metric][:, at].mean()),
        float(units.mean()),
        float(standard_error(result, units)),
        units,
    )


def _p_of_guessing(result: Result, scores: np.ndarray, guessing: np.ndarray) -> float:
    """From the number of rows where they are independent, and else from the folds' spread.

    Two or three folds say so little of their spread that a perfect score would pass for luck.
    """
    gain, _, p = lead(result, scores, guessing)
    if gain <= _rounding(result):
        return 1.0
    if len(scores) < 2 or not result.independent_rows:
        return p / 2
    held = [result.y[split.rows] for split in result.splits]
    rows = np.mean([_telling_rows(result.metric, y) for y in held])
    rows /= 1 / len(held) + _overlap(result)  # Nadeau and Bengio's correction
    if result.metric in _SHARES:
        return share_p_value(scores.mean(), guessing.mean(), rows)
    by_split = scores.reshape(len(held), -1).mean(axis=1)
    errors = np.array([by_split, guessing]) ** (2 if result.metric == "rmse" else 1)
    if result.metric == "r2":
        errors = (1 - errors) * [y.var() for y in held]
    return explained_p_value(1 - errors[0].sum() / errors[1].sum(), rows)


def _looks(result: Result, standing: Standing) -> float:
    """About how many chances a single split gives a method to pick a lucky dimension.

    Neighbouring dimensions predict alike, so the chances grow with the logarithm of their number.
    With folds, the widened variance leaves room for this.
    """
    return 1 + np.log(len(result.outcomes[standing.method].dims)) * (len(result.splits) == 1)


def _telling_rows(metric: str, y: np.ndarray) -> float:
    """The number of equally weighted rows whose share varies by luck as much as this metric."""
    if metric not in ("balanced_accuracy", "roc_auc"):
        return len(y)
    counts = np.unique(y, return_counts=True)[1]
    return len(counts) ** 2 / np.sum(1 / counts) * (0.75 if metric == "roc_auc" else 1)


def _overlap(result: Result) -> float:
    if len(result.splits) == 1:
        return 0.0  # blocks of one held-out set judge one fitted model, and are independent
    return len(result.held_rows) / sum(split.training_rows for split in result.splits)


def _resolution(result: Result) -> float:
    """For a share, the weightiest row of a fold; else a thousandth of the metric's range."""
    if result.metric not in _SHARES:
        return 1e-3 * _range(result)
    counts = np.unique(result.y[result.held_rows], return_counts=True)[1]
    rows = counts.sum() if result.metric == "accuracy" else len(counts) * counts.min()
    return len(next(iter(result.outcomes.values())).units) / int(rows)


def _rounding(result: Result) -> float:
    return 1e-9 * _range(result)


def _range(result: Result) -> float:
    return float({"mse": result.y.var(), "rmse": result.y.std()}.get(result.metric, 1.0))
