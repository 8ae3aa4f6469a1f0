"""Turns an ensemble's class outputs into probabilities that hold on new rows, and into decisions.

The log-outputs are multiplied by one factor (temperature scaling), which leaves the likeliest
class as it is. With uneven classes each class also gets an offset, as in Platt's method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.ensembles.engine import Recipe
from rpcore.ensembles.inner_splits import InnerPools, inner_outputs
from rpcore.errors import require_intact, require_sound
from rpcore.learners.nesting import softmax
from rpcore.projections.training import Training
from rpcore.targets import are_uneven, most_likely

_FLOOR_OF_VOTES, _FLOOR_OF_ODDS = 0.01, 1e-18
"""Added before the logarithm. A share of votes is often exactly 0, and that is no certainty."""
_LEAST_SLOPE = 0.01
"""Per standard deviation of the log-outputs. On noise it keeps the order of the rows."""
_OFFSET_PENALTY = 1.0
_STEPS = 12


@dataclass(frozen=True, eq=False)
class Calibration:
    """At D dimensions: probabilities = softmax(slope × log(output + floor) + offsets)."""

    slopes: np.ndarray
    floors: np.ndarray
    """(D,)"""
    offsets: np.ndarray
    """(D, K)"""
    weights: np.ndarray
    """(K,) the answer is the class whose probability is largest when multiplied by these."""

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """(D, K, m) -> (D, K, m)"""
        logits = np.log(outputs + self.floors[:, None, None].astype(outputs.dtype))
        logits *= self.slopes[:, None, None].astype(outputs.dtype)
        logits += self.offsets[:, :, None].astype(outputs.dtype)
        return softmax(logits)

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        """(D, K, m) -> (D, m) class positions."""
        return most_likely(probabilities * self.weights[:, None].astype(probabilities.dtype))

    def check(self, outputs: int) -> None:
        for values, shape in [
            (self.slopes, (1,)),
            (self.floors, (1,)),
            (self.offsets, (1, outputs)),
            (self.weights, (outputs,)),
        ]:
            require_sound(values, shape)
        require_intact(outputs > 1 and self.floors[0] > 0 and (self.weights >= 0).all())


def prior_of(training: Training, balanced: bool) -> np.ndarray:
    """(K,) the probabilities for a row about which the features say nothing."""
    counts = np.bincount(training.y, minlength=training.kind.outputs)
    if not (balanced or are_uneven(training.y)):
        counts = np.ones_like(counts)
    return np.maximum(counts / counts.sum(), _FLOOR_OF_ODDS)


def weights_of(training: Training, balanced: bool) -> np.ndarray:
    """(K,) a `balanced` metric counts every class alike, so a rare one needs less probability."""
    counts = np.bincount(training.y, minlength=training.kind.outputs)
    if not balanced:
        return np.ones(len(counts))
    return np.where(counts > 0, counts.max() / np.maximum(counts, 1), 0)


def calibrate(
    recipe: Recipe,
    training: Training,
    pools: InnerPools | None,
    dims: Sequence[int],
    balanced: bool,
) -> Calibration:
    """From the inner splits' outputs; without any, the outputs are taken as they are."""
    D, K, weights = len(dims), training.kind.outputs, weights_of(training, balanced)
    outputs, y = inner_outputs(recipe, training, pools, dims) if pools else (None, training.y[:0])
    if outputs is None or not len(y):
        return Calibration(np.ones(D), np.full(D, _FLOOR_OF_ODDS), np.zeros((D, K)), weights)
    prior = prior_of(training, balanced)
    floors = np.where((outputs == 0).any(axis=(1, 2)), _FLOOR_OF_VOTES, _FLOOR_OF_ODDS)
    # A new row is given no more certainty than any of these had.
    floors = np.maximum(floors, outputs.min(axis=(1, 2)))
    logs = np.log(outputs + floors[:, None, None]) - np.log(prior)[:, None]
    slopes, offsets = fit_logits(logs, y, prior, has_offsets=bool(np.ptp(prior)))
    return Calibration(slopes, floors, offsets + np.outer(1 - slopes, np.log(prior)), weights)


def fit_logits(
    logs: np.ndarray, y: np.ndarray, prior: np.ndarray, has_offsets: bool
) -> tuple[np.ndarray, np.ndarray]:
    """(D,) slopes and (D, K) offsets for softmax(slope × logs + log prior + offsets).

    By Newton's method on the log loss, at all dimensions at once. The labels are softened by one
    row's worth, as Platt's are, so that classes which the rows separate still get a finite slope.
    """
    D, K, m = logs.shape
    logs = logs - logs.mean(axis=1, keepdims=True)
    # Offsets are penalised, so they are measured at the average row, where they should be small.
    average = logs.mean(axis=2) * has_offsets
    logs -= average[:, :, None]
    spread = np.maximum(np.sqrt(np.mean(logs**2, axis=(1, 2))), 1e-6)
    logs = (logs / spread[:, None, None]).astype(np.float32)
    softened = ((y == np.arange(K)[:, None]) * (m + 1) + prior[:, None]) / (m + 2)
    wanted = np.c_[logs.reshape(D, -1) @ softened.ravel(), np.tile(softened.sum(axis=1), (D, 1))]
    free = np.s_[: 1 + K * has_offsets]
    best, lowest = np.zeros((D, 1 + K)), np.full(D, np.inf)
    step = np.eye(1, 1 + K) * np.full((D, 1), _LEAST_SLOPE)
    for _ in range(_STEPS):
        tried = best + step
        tried[:, 0] = np.maximum(tried[:, 0], _LEAST_SLOPE)
        loss, gradient, curvature = _log_loss(logs, tried, prior, wanted, has_offsets)
        newton = np.zeros_like(step)
        newton[:, free] = -np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        is_better = loss < lowest
        best[is_better], lowest[is_better] = tried[is_better], loss[is_better]
        step = np.where(is_better[:, None], newton, step / 3)
    slopes = best[:, 0] / spread
    return slopes, best[:, 1:] - slopes[:, None] * average


def _log_loss(
    logs: np.ndarray, at: np.ndarray, prior: np.ndarray, wanted: np.ndarray, has_offsets: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The loss (D,) at the slope and offsets `at` (D, 1 + K), its gradient and its curvature."""
    offsets = at[:, 1:]
    p = logs * at[:, :1, None].astype(np.float32)
    p += (offsets + np.log(prior))[:, :, None].astype(np.float32)
    top = p.max(axis=1, keepdims=True)
    np.exp(np.maximum(p - top, -40, out=p), out=p)
    total = p.sum(axis=1, keepdims=True)
    p /= total
    loss = (np.log(total) + top).sum(axis=(1, 2), dtype=np.float64) - (at * wanted).sum(axis=1)
    loss += _OFFSET_PENALTY / 2 * (offsets**2).sum(axis=1)
    mean = np.einsum("dkm,dkm->dm", p, logs)
    apart = logs - mean[:, None]
    gradient = (mean.sum(axis=1) - wanted[:, 0])[:, None]
    curvature = np.einsum("dkm,dkm,dkm->d", p, apart, apart)[:, None, None] + 1e-6
    if not has_offsets:
        return loss, gradient, curvature
    shares, mixed = p.sum(axis=2), np.einsum("dkm,dkm->dk", p, apart)
    among = np.eye(p.shape[1]) * (shares + _OFFSET_PENALTY)[:, None] - p @ p.mT
    gradient = np.c_[gradient, shares - wanted[:, 1:] + _OFFSET_PENALTY * offsets]
    return loss, gradient, np.block([[curvature, mixed[:, None]], [mixed[:, :, None], among]])
