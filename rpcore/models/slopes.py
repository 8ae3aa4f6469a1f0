"""How a fitted ensemble's outputs change along its inputs, by the chain rule."""

import numpy as np

from rpcore.ensembles.ensemble import Ensemble
from rpcore.ensembles.stacking import Stack
from rpcore.projections.training import Rows
from rpcore.threads import checkpoint


def ensemble_slopes(ensemble: Ensemble, rows: Rows, weights: np.ndarray) -> np.ndarray:
    """(m, q) slopes of each row's outputs, summed with `weights` (m, K), up to a common factor.

    They are taken before calibration, which treats all features alike.
    """
    shares, total = _member_weights(ensemble, rows, weights), np.zeros_like(rows.X)
    for member, own in zip(ensemble.members, shares, strict=True):
        checkpoint()
        projection = member.projection.drawn(rows.X.dtype)
        along = member.fitted.gradient(projection.apply(rows), own)
        total += projection.pull_back(along.astype(total.dtype))
    return total


def _member_weights(ensemble: Ensemble, rows: Rows, weights: np.ndarray) -> list[np.ndarray]:
    """What each member's outputs count for. A hard vote is taken as the soft one."""
    rule, members = ensemble.rule, ensemble.members
    if not isinstance(rule, Stack):
        return [weights] * len(members)
    inputs = np.zeros((len(weights), rule.subensembles, weights.shape[1]), rows.X.dtype)
    for index, member in enumerate(members):
        inputs[:, index % rule.subensembles] += member.fitted.outputs(member.coordinates(rows))
    (level,) = rule.levels
    standardised = (inputs.reshape(len(inputs), -1) - level.centre) * level.factor
    along = (level.fitted.gradient(standardised, weights) * level.factor).reshape(inputs.shape)
    return [along[:, index % rule.subensembles] for index in range(len(members))]
