"""Looks at several targets one at a time, so that their mean score hides none of them."""

from dataclasses import replace

import numpy as np

from rpcore.evaluation.metrics import METRICS, Answers, metrics_for
from rpcore.evaluation.results import MethodResult, SweepResult


def of_target(result: SweepResult, name: str | None) -> SweepResult:
    """Return the result as it is for one of its targets, on the rows that have that one.

    None leaves it as it is. Training scores and single members' are known only for the mean.
    """
    if name is None or not result.about.targets:
        return result
    column = result.about.targets.index(name)
    y = result.y[:, column]
    is_held, is_mapped = ~np.isnan(y[result.held_rows]), ~np.isnan(y[result.scatter_rows])
    splits = [replace(split, rows=split.rows[~np.isnan(y[split.rows])]) for split in result.splits]
    edges = np.cumsum([len(split.rows) for split in splits])[:-1]

    def narrowed(scored: MethodResult) -> MethodResult:
        predicted = scored.predicted[:, column, is_held]
        folds = list(zip(np.split(predicted, edges, axis=1), splits, strict=True))
        scores = {
            metric: np.array([_score(metric, values, y[split.rows]) for values, split in folds])
            for metric in metrics_for(result.task)
        }
        scatter = None if scored.scatter is None else scored.scatter[is_mapped]
        return replace(scored, predicted=predicted, scores=scores, scatter=scatter)

    return replace(
        result,
        about=replace(result.about, target=name, targets=()),
        y=y,
        splits=tuple(splits),
        by_method={method: narrowed(scored) for method, scored in result.by_method.items()},
        scatter_rows=result.scatter_rows[is_mapped],
    )


def of_each_target(result: SweepResult) -> list[SweepResult]:
    """Return the result for each target that some held-out row has; for one target, itself."""
    alone = (of_target(result, name) for name in result.about.targets or [None])
    return [one for one in alone if len(one.held_rows)]


def _score(metric: str, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    return METRICS[metric].of(Answers(predicted), y) if len(y) else np.full(len(predicted), np.nan)
