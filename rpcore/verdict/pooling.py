"""Scores of the held-out predictions taken together, and how much each row or group sways them.

A fold of three rows has an R² that measures its own spread, so predictions are pooled within each
repeat before they are scored, and the repeats are averaged.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rpcore.evaluation.metrics import METRICS, Answers
from rpcore.evaluation.outcome import Outcome
from rpcore.evaluation.result import Result

_MOST_UNITS = 500
"""More are merged, which keeps them independent."""
_MOST_BLOCKS, _BLOCK_ROWS = 20, 4
_known: WeakKeyDictionary[Outcome, dict[tuple[str, str], Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Size:
    """How much evidence the held-out rows are, in equally weighted rows or units."""

    rows: float
    units: float
    targets: float
    """The rows, discounted as far as those of one unit share their target."""
    count: int
    """Of the independent units."""


def pooled(result: Result, outcome: Outcome, metric: str) -> np.ndarray:
    """(D,) NaN if no repeat defines the metric."""
    known = _known.setdefault(outcome, {})
    if (metric, "pooled") not in known:
        parts = list(_by_repeat(result, outcome, metric))
        if parts:
            scores = np.array([METRICS[metric].of(answers, y) for answers, y, _ in parts])
            sizes = [len(y) for _, y, _ in parts]
        else:
            scores, sizes = outcome.scores[metric], [len(split.rows) for split in result.splits]
        known[metric, "pooled"] = _mean(scores, sizes)
    return known[metric, "pooled"]


def influence(result: Result, outcome: Outcome, metric: str) -> np.ndarray:
    """(D, U) each independent unit's part in the pooled score's error.

    The squares add up to the score's variance, and differences of rows are paired differences.
    """
    known = _known.setdefault(outcome, {})
    if (metric, "influence") not in known:
        units, own = units_of(result), METRICS[metric]
        parts = [p for p in _by_repeat(result, outcome, metric) if own.is_defined_on(p[1])]
        if parts:
            pulls = np.zeros((len(outcome.dims), len(units)))
            for answers, y, at in parts:
                pulls[:, at] = own.deviations(own.values(answers, y), y) * own.weights(y) * len(y)
            order = np.argsort(units, kind="stable")
            starts = np.searchsorted(units[order], np.arange(units.max() + 1))
            sums = np.add.reduceat(pulls[:, order], starts, axis=1) / len(units)
        else:
            sums = _pulls_of_folds(result, outcome, metric)
        count = sums.shape[1]
        known[metric, "influence"] = sums * np.sqrt(count / max(count - 1, 1))
    return known[metric, "influence"]


def standard_error(pulls: np.ndarray) -> np.ndarray:
    return np.sqrt(np.sum(pulls**2, axis=-1))


def units_of(result: Result) -> np.ndarray:
    """(M,) the row, group or stretch of time that each held-out prediction belongs to, from 0."""
    rows = result.held_rows
    if result.groups is not None:
        units = result.groups[rows]
    elif result.ordered:
        blocks = min(max(len(rows) // _BLOCK_ROWS, min(len(rows), _BLOCK_ROWS)), _MOST_BLOCKS)
        units = np.arange(len(rows)) * blocks // len(rows)
    elif result.independent_rows:
        units = rows
    else:  # an older run, which knows only that its folds kept groups or times apart
        units = np.concatenate([np.full(len(split.rows), split.fold) for split in result.splits])
    return np.unique(units, return_inverse=True)[1] % _MOST_UNITS


def size_of(result: Result) -> Size:
    rows, units = result.held_rows, units_of(result)
    weights = METRICS[result.metric].weights(result.y[rows])
    by_row, by_unit = (float(1 / np.sum(np.bincount(at, weights) ** 2)) for at in (rows, units))
    is_by_row = result.independent_rows and result.groups is None
    if is_by_row:
        return Size(by_row, by_row, by_row, int(units.max()) + 1)
    y = result.y[rows] - result.y[rows].mean()
    shared = np.sum(np.bincount(units, y) ** 2 / np.bincount(units)) / (np.sum(y**2) or 1)
    targets = by_row / (1 + (by_row / by_unit - 1) * shared)
    return Size(by_row, by_unit, float(targets), int(units.max()) + 1)


def guessing(result: Result, metric: str) -> float:
    """The pooled score of the best constant answer for the held-out rows: the luckiest guess."""
    if result.task is None:
        return np.nan
    held, scores, sizes = result.y[result.held_rows], [], []
    for y in (held[at] for at in _repeats(result)):
        answer = result.kind.columns(y).mean(axis=0)
        scores.append(METRICS[metric].score(np.tile(answer[:, None], (1, 1, len(y))), y))
        sizes.append(len(y))
    return float(_mean(np.array(scores), sizes)[0])


def comparable_probabilities(result: Result, outcome: Outcome) -> np.ndarray | None:
    """(D, K, S) as if every fold had trained on classes of one size, for ranking across folds.

    Holding out a row makes its own class rarer in training, which would count against it.
    """
    if outcome.probabilities is None or result.splits[0].prior is None:
        return outcome.probabilities
    priors = [np.tile(split.prior, (len(split.rows), 1)) for split in result.splits]  # type: ignore[arg-type]
    odds = outcome.probabilities / np.concatenate(priors)[result.sampled].T
    return odds / odds.sum(axis=1, keepdims=True)


def has_all_probabilities(result: Result, outcome: Outcome) -> bool:
    known = outcome.probabilities
    return known is not None and known.shape[2] == outcome.predicted.shape[1]


def _by_repeat(
    result: Result, outcome: Outcome, metric: str
) -> Iterator[tuple[Answers, np.ndarray, np.ndarray]]:
    """Each repeat's answers, targets and positions; nothing if the run lacks what is needed."""
    own, probabilities = METRICS[metric], None
    if own.per_row is None:
        return
    if own.reads_probabilities:
        if not has_all_probabilities(result, outcome):
            return
        is_rank = own.balanced
        probabilities = (
            comparable_probabilities(result, outcome) if is_rank else outcome.probabilities
        )
    answers, y = Answers(outcome.predicted, probabilities), result.y[result.held_rows]
    for at in _repeats(result):
        yield answers.of(at), y[at], np.arange(len(y))[at]


def _repeats(result: Result) -> list[slice]:
    repeats = np.concatenate([np.full(len(split.rows), split.repeat) for split in result.splits])
    edges = [0, *(np.flatnonzero(np.diff(repeats)) + 1).tolist(), len(repeats)]
    return [slice(*pair) for pair in pairwise(edges)]


def _mean(scores: np.ndarray, sizes: list[int]) -> np.ndarray:
    weights = np.isfinite(scores) * np.array(sizes, dtype=float)[:, None]
    with np.errstate(invalid="ignore"):
        return np.sum(np.nan_to_num(scores) * (weights / weights.sum(axis=0)), axis=0)


def _pulls_of_folds(result: Result, outcome: Outcome, metric: str) -> np.ndarray:
    """Repeats reuse the same rows, so they do not count as further folds."""
    sizes = np.array([len(split.rows) for split in result.splits])
    gaps = np.nan_to_num(outcome.scores[metric] - pooled(result, outcome, metric))
    return gaps.T * sizes / sizes.sum() * np.sqrt(len(_repeats(result)))
