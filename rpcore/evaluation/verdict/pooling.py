"""Pools the held-out predictions into scores, with their errors, intervals and tests.

A fold of three rows has an R² that measures its own spread, so predictions are pooled within each
repeat before they are scored, and the repeats are averaged.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import stdtr, stdtrit

from rpcore.engine.targets import SeveralNumbers
from rpcore.evaluation.metrics import METRICS, Answers, Metric
from rpcore.evaluation.results import MethodResult, SweepResult

_MOST_UNITS = 500
"""More are merged, which keeps them independent."""
_MOST_BLOCKS, _BLOCK_ROWS = 20, 4
_known: WeakKeyDictionary[MethodResult, dict[tuple[str, str], Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Size:
    """How much evidence the held-out rows are, in equally weighted rows or units."""

    rows: float
    units: float
    targets: float
    """The rows, discounted as far as those of one unit share their target."""
    count: int
    """Of the independent units."""


def pooled(result: SweepResult, scored: MethodResult, metric: str) -> np.ndarray:
    """(D,) NaN if no repeat defines the metric."""
    if scored.digest and metric in scored.digest.pooled:
        return scored.digest.pooled[metric]
    known = _known.setdefault(scored, {})
    if (metric, "pooled") not in known:
        parts = list(_by_repeat(result, scored, metric))
        if parts:
            scores = np.array([METRICS[metric].of(answers, y) for answers, y, _ in parts])
            sizes = [len(y) for _, y, _ in parts]
        else:
            scores, sizes = scored.scores[metric], [len(split.rows) for split in result.splits]
        known[metric, "pooled"] = _mean(scores, sizes)
    return known[metric, "pooled"]


def influence(result: SweepResult, scored: MethodResult, metric: str) -> np.ndarray:
    """(D, U) each independent unit's part in the pooled score's error.

    The squares add up to the score's variance, and differences of rows are paired differences.
    """
    if scored.digest and metric in scored.digest.influence:
        return scored.digest.influence[metric]
    known = _known.setdefault(scored, {})
    if (metric, "influence") not in known:
        units, scoring = units_of(result), METRICS[metric]
        parts = [p for p in _by_repeat(result, scored, metric) if scoring.is_defined_on(p[1])]
        if parts:
            influences = np.zeros((len(scored.dims), len(units)))
            for answers, y, at in parts:
                influences[:, at] = (
                    scoring.deviations(scoring.values(answers, y), y) * scoring.weights(y) * len(y)
                )
            order = np.argsort(units, kind="stable")
            starts = np.searchsorted(units[order], np.arange(units.max() + 1))
            sums = np.add.reduceat(influences[:, order], starts, axis=1) / len(units)
        else:
            sums = _influence_of_folds(result, scored, metric)
        count = sums.shape[1]
        known[metric, "influence"] = sums * np.sqrt(count / max(count - 1, 1))
    return known[metric, "influence"]


def standard_error(influences: np.ndarray) -> np.ndarray:
    return np.sqrt(np.sum(influences**2, axis=-1))


def persistence(result: SweepResult, influences: np.ndarray) -> float:
    """Return the factor on a standard error for misses that last from one stretch to the next.

    It is that of a first-order autoregression of the (U,) influences, and 1 without a time order.
    """
    if not result.ordered or not influences.any():
        return 1.0
    lasting = max(float(influences[1:] @ influences[:-1] / (influences @ influences)), 0)
    return ((1 + lasting) / (1 - lasting)) ** 0.5


def units_of(result: SweepResult) -> np.ndarray:
    """(M,) the row, group or stretch of time that each held-out prediction belongs to, from 0."""
    rows = result.held_rows
    if result.batches is not None and result.new_batches:
        units = result.batches[rows]
    elif result.groups is not None and not (result.ordered and "duplicates" in result.about.design):
        units = result.groups[rows]
    elif result.ordered:
        blocks = min(max(len(rows) // _BLOCK_ROWS, min(len(rows), _BLOCK_ROWS)), _MOST_BLOCKS)
        units = np.arange(len(rows)) * blocks // len(rows)
    elif result.independent_rows:
        units = rows
    else:  # an older run, which knows only that its folds kept groups or times apart
        units = np.concatenate([np.full(len(split.rows), split.fold) for split in result.splits])
    return np.unique(units, return_inverse=True)[1] % _MOST_UNITS


def size_of(result: SweepResult) -> Size:
    rows, units = result.held_rows, units_of(result)
    weights = METRICS[result.metric].weights(result.y[rows])
    by_row, by_unit = (float(1 / np.sum(np.bincount(at, weights) ** 2)) for at in (rows, units))
    is_by_row = result.independent_rows and result.groups is None
    if is_by_row:
        return Size(by_row, by_row, by_row, int(units.max()) + 1)
    shared = _share_between(result.y[rows], units) if result.task else 0.0
    targets = by_row / (1 + (by_row / by_unit - 1) * shared)
    return Size(by_row, by_unit, float(targets), int(units.max()) + 1)


def _share_between(y: np.ndarray, units: np.ndarray) -> float:
    """Return the share of the target's variance that lies between the units."""
    if y.ndim > 1:
        filled = SeveralNumbers(y.shape[1]).columns(y)
        return float(np.mean([_share_between(values, units) for values in filled.T]))
    y = y - y.mean()
    return np.sum(np.bincount(units, y) ** 2 / np.bincount(units)) / (np.sum(y**2) or 1)


def guessing(result: SweepResult, metric: str) -> float:
    """The pooled score of the best constant answer for the held-out rows: the luckiest guess."""
    if result.task is None:
        return np.nan
    held, scores, sizes = result.y[result.held_rows], [], []
    for y in (held[at] for at in _repeats(result)):
        answer = result.kind.columns(y).mean(axis=0)
        scores.append(
            METRICS[metric].score(np.tile(answer[:, None], (1, 1, len(y))), y, result.kind)
        )
        sizes.append(len(y))
    score = float(_mean(np.array(scores), sizes)[0])
    return round(score, 12) + 0.0 if METRICS[metric].scale == "explained" else score


def comparable_probabilities(result: SweepResult, scored: MethodResult) -> np.ndarray | None:
    """(D, K, S) as if every fold had trained on classes of one size, for ranking across folds.

    Holding out a row makes its own class rarer in training, which would count against it.
    """
    if scored.probabilities is None or result.splits[0].prior is None:
        return scored.probabilities
    priors = [np.tile(split.prior, (len(split.rows), 1)) for split in result.splits]  # type: ignore[arg-type]
    odds = scored.probabilities / np.concatenate(priors)[result.sampled].T
    return odds / odds.sum(axis=1, keepdims=True)


def has_all_probabilities(result: SweepResult, scored: MethodResult) -> bool:
    known = scored.probabilities
    return known is not None and known.shape[2] == scored.predicted.shape[1]


def _by_repeat(
    result: SweepResult, scored: MethodResult, metric: str
) -> Iterator[tuple[Answers, np.ndarray, np.ndarray]]:
    """Each repeat's answers, targets and positions; nothing if the run lacks what is needed."""
    scoring, probabilities = METRICS[metric], None
    if scoring.per_row is None:
        return
    if scoring.reads_probabilities:
        if not has_all_probabilities(result, scored):
            return
        is_rank = scoring.balanced
        probabilities = (
            comparable_probabilities(result, scored) if is_rank else scored.probabilities
        )
    answers, y = Answers(scored.predicted, probabilities), result.y[result.held_rows]
    for at in _repeats(result):
        yield answers.of(at), y[at], np.arange(len(y))[at]


def _repeats(result: SweepResult) -> list[slice]:
    repeats = np.concatenate([np.full(len(split.rows), split.repeat) for split in result.splits])
    edges = [0, *(np.flatnonzero(np.diff(repeats)) + 1).tolist(), len(repeats)]
    return [slice(*pair) for pair in pairwise(edges)]


def _mean(scores: np.ndarray, sizes: list[int]) -> np.ndarray:
    weights = np.isfinite(scores) * np.array(sizes, dtype=float)[:, None]
    with np.errstate(invalid="ignore"):
        return np.sum(np.nan_to_num(scores) * (weights / weights.sum(axis=0)), axis=0)


def _influence_of_folds(result: SweepResult, scored: MethodResult, metric: str) -> np.ndarray:
    """Repeats reuse the same rows, so they do not count as further folds."""
    sizes = np.array([len(split.rows) for split in result.splits])
    gaps = np.nan_to_num(scored.scores[metric] - pooled(result, scored, metric))
    return gaps.T * sizes / sizes.sum() * np.sqrt(len(_repeats(result)))


OVERLAP = 1.1
"""Folds share training rows, so a score varies this much more than its rows alone suggest."""


def interval(
    metric: Metric, pooled: float, expected: float, error: float, size: Size
) -> tuple[float, float]:
    """Around the score to expect, reaching half of the way back to the pooled one."""
    scores = expected, (expected + pooled) / 2
    ends = [end for score in scores for end in _around(metric, score, pooled, error, size)]
    return float(min(*ends, pooled)), float(max(*ends, pooled))


def quantile(size: Size, level: float = 0.975) -> float:
    return float(stdtrit(max(size.count - 1, 2), level))


def _around(
    metric: Metric, score: float, pooled: float, error: float, size: Size
) -> tuple[float, float]:
    if metric.scale == "share":
        return _wilson(score, _telling_rows(pooled, error, size))
    # An error is positive and skewed, so its interval is symmetric in the logarithm.
    loss, measured = (1 - score, 1 - pooled) if metric.scale == "explained" else (score, pooled)
    least = metric.least_spread * (max(pooled, 0.1) ** 0.5 if metric.scale == "explained" else 1)
    relative = max(error / measured if measured > 0 else 0, least / size.targets**0.5)
    factor = np.exp(min(OVERLAP * quantile(size) * relative, 10))
    low, high = loss / factor, loss * factor
    return (1 - high, 1 - low) if metric.scale == "explained" else (low, high)


def _telling_rows(share: float, error: float, size: Size) -> float:
    """As many independent rows as would give this error. A perfect score counts its units."""
    prior = 1 / size.units
    rows = (share * (1 - share) + prior) / (error**2 + prior / size.units)
    return min(rows, max(size.rows, size.units)) / OVERLAP**2


def _wilson(share: float, rows: float) -> tuple[float, float]:
    share, z = float(np.clip(share, 0, 1)), 1.96
    reach = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2))
    middle, scale = share + z**2 / (2 * rows), 1 + z**2 / rows
    return max((middle - reach) / scale, 0.0), min((middle + reach) / scale, 1.0)


ALPHA = 0.05


def corrected_error(differences: np.ndarray, overlap: float, resolution: float = 0.0) -> float:
    """Nadeau and Bengio's standard error of the mean; `overlap` is held-out over training rows.

    Folds that happen to agree exactly prove no certainty, so the variance is at least half the
    square of `resolution`, the least change in a score that means anything.
    """
    if len(differences) < 2:
        return np.inf
    variance = max(float(differences.var(ddof=1)), resolution**2 / 2)
    return float(np.sqrt(variance * (1 / len(differences) + overlap)))


def p_value(differences: np.ndarray, overlap: float, resolution: float = 0.0) -> float:
    """Two-sided, for a mean difference of zero."""
    mean, error = abs(differences.mean()), corrected_error(differences, overlap, resolution)
    if mean == 0 or np.isinf(error):
        return 1.0
    return float(2 * stdtr(len(differences) - 1, -mean / error)) if error else 0.0


def holm(p_values: list[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays at the stated level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()


def score_with_interval(name: str, answers: Answers, y: np.ndarray) -> tuple[float, float, float]:
    """Return one model's score on independent rows that chose nothing, and its 95% interval."""
    metric = METRICS[name]
    score, weights = float(metric.of(answers, y)[0]), metric.weights(y)
    error = standard_error(metric.deviations(metric.values(answers, y), y)[0] * weights)
    rows = float(1 / np.sum(weights**2))
    return score, *interval(metric, score, score, float(error), Size(rows, rows, rows, len(y)))
