"""Replaces a result's bulky class probabilities by all that is ever shown of them.

They number dimensions × classes × rows for each method: 460 MiB for 200 classes and 1,000 rows.
"""

from dataclasses import replace

import numpy as np

from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.results import Digest, MethodResult, SweepResult
from rpcore.evaluation.verdict.diagnostics import of_true_class, roc_curves
from rpcore.evaluation.verdict.pooling import influence, pooled

MOST_PROBABILITIES = 2**20
"""A method keeps its probabilities up to this many."""


def digested(result: SweepResult) -> SweepResult:
    """Return a result that draws and tabulates the same, with few probabilities left in it."""
    by_method = {name: _digested(result, scored) for name, scored in result.by_method.items()}
    return replace(result, by_method=by_method)


def _digested(result: SweepResult, scored: MethodResult) -> MethodResult:
    if scored.probabilities is None or scored.probabilities.size <= MOST_PROBABILITIES:
        return scored
    metrics = [name for name, metric in METRICS.items() if metric.reads_probabilities]
    digest = Digest(
        {name: pooled(result, scored, name) for name in metrics},
        {name: influence(result, scored, name) for name in metrics},
        roc_curves(result, scored, np.arange(len(scored.dims))),
        of_true_class(result, scored),
    )
    return replace(scored, probabilities=None, digest=digest)
