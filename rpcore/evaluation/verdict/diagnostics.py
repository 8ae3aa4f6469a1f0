"""What the held-out predictions and distances say at one dimension. Nothing here refits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from rpcore.evaluation.metrics import ranked_classes
from rpcore.evaluation.results import (
    FALSE_POSITIVES,
    MOST_ROC_CURVES,
    PIT_STEPS,
    MethodResult,
    RocCurves,
    SweepResult,
)
from rpcore.evaluation.verdict.pooling import (
    comparable_probabilities,
    influence,
    pooled,
    standard_error,
)

EPS = 0.25
"""The RPE paper's tolerated distortion of squared distances."""


class ResidualShape(NamedTuple):
    deviation: float
    skewness: float
    kurtosis: float
    """In excess of a normal distribution's."""


def at_dimension(result: SweepResult, dimension: int) -> list[tuple[str, MethodResult, int]]:
    """The methods that have a score there, each with the dimension's place in its arrays."""
    places = ((name, scored, scored.place(dimension)) for name, scored in result.by_method.items())
    return [(name, scored, at) for name, scored, at in places if at is not None]


def curve(result: SweepResult, scored: MethodResult, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """(D,) the pooled score and its standard error."""
    return pooled(result, scored, metric), standard_error(influence(result, scored, metric))


def roc(
    result: SweepResult, scored: MethodResult, at: int
) -> list[tuple[str, np.ndarray, np.ndarray, float]]:
    """Each class's name, false and true positive rates, and AUC; none without probabilities."""
    if scored.probabilities is None:
        return []
    one = replace(scored, probabilities=scored.probabilities[at : at + 1])
    (scores,), y = comparable_probabilities(result, one), result.y[result.held_rows[result.sampled]]  # type: ignore[misc]
    curves = []
    for k in ranked_classes(scores, y) if np.ptp(y) else []:
        order = np.argsort(-scores[k], kind="stable")
        ends = np.flatnonzero(np.diff(scores[k, order], append=-1))
        found = np.r_[0, np.cumsum(y[order] == k)[ends]]
        false, true = (np.r_[0, ends + 1] - found) / (len(y) - found[-1]), found / found[-1]
        curves.append((result.about.classes[k], false, true, float(np.trapezoid(true, false))))
    return curves


def roc_curves(result: SweepResult, scored: MethodResult, places: np.ndarray) -> RocCurves | None:
    """Return the curves to draw at these places in `dims`, or None if the run has none."""
    if scored.digest:
        kept = scored.digest.roc
        return kept and RocCurves(kept.classes, kept.rates[places], kept.areas[places])
    rates, areas = [], []
    for at in places:
        if not (curves := roc(result, scored, at)):
            return None
        each = np.array([np.interp(FALSE_POSITIVES, false, true) for _, false, true, _ in curves])
        rates.append(each if len(each) <= MOST_ROC_CURVES else each.mean(axis=0, keepdims=True))
        areas.append(np.mean([area for *_, area in curves]))
    classes = tuple(name for name, *_ in curves) if len(curves) <= MOST_ROC_CURVES else ()
    return RocCurves(classes, np.array(rates), np.array(areas))


def of_true_class(result: SweepResult, scored: MethodResult) -> np.ndarray | None:
    """Return the (D, S) probability that each sampled row's own class got, if the run has it."""
    if scored.probabilities is None or result.sampled is None:
        return scored.digest.of_true_class if scored.digest else None
    actual = result.y[result.held_rows[result.sampled]]
    return scored.probabilities[:, actual, np.arange(len(actual))]


def residuals(result: SweepResult, scored: MethodResult, at: int) -> np.ndarray:
    """Return actual less predicted.

    Those of classes are quantile residuals, N(0, 1) under calibration. Those of several targets are
    standardised, and follow one another.
    """
    if scored.pit is not None:
        return ndtri((scored.pit[at] + 0.5) / PIT_STEPS)
    errors = result.y[result.held_rows].T - scored.predicted[at]
    if errors.ndim == 1:
        return errors
    known = (values[~np.isnan(values)] for values in errors)
    return np.concatenate([values / (values.std() or 1) for values in known if values.size])


def shape_of(values: np.ndarray) -> ResidualShape:
    standard = _standardised(values)
    squares = standard**2
    kurtosis = np.mean(squares**2) - 3 if squares.any() else 0
    return ResidualShape(float(values.std()), float(np.mean(squares * standard)), float(kurtosis))


def pp_curve(
    result: SweepResult, scored: MethodResult, at: int, expected: np.ndarray
) -> np.ndarray:
    """The share of residuals observed below each `expected` share of a normal distribution."""
    if scored.pit is None:
        shares = ndtr(_standardised(residuals(result, scored, at)))
    else:
        shares = (scored.pit[at] + 0.5) / PIT_STEPS
    return np.searchsorted(np.sort(shares), expected, side="right") / len(shares)


def share_inside(ratios: np.ndarray, eps: float) -> float:
    return float(np.mean(np.abs(ratios - 1) <= eps)) if ratios.size else np.nan


def confusion(result: SweepResult, scored: MethodResult, at: int) -> np.ndarray:
    """(actual, predicted) counts of held-out predictions."""
    K = len(result.about.classes)
    cells = result.y[result.held_rows].astype(np.int64) * K + scored.predicted[at]
    return np.bincount(cells, minlength=K * K).reshape(K, K)


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)
