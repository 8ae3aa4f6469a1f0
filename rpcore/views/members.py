"""Training scores, and what the members of an ensemble add."""

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.verdict.pooling import pooled
from rpcore.views import style
from rpcore.views.cards import Chart, by_dimension, where_measured
from rpcore.views.style import colour_of


def training_chart(result: Result) -> Chart | None:
    key = f"train_{result.metric}"
    rows = {
        name: np.array([_over_folds(own.scores[key]), pooled(result, own, result.metric)])
        for name, own in result.outcomes.items()
        if key in own.scores
    }
    return _rings_and_dots(
        result,
        rows,
        "Training against held-out score",
        "A wide gap between the ring (training rows) and the dot (held-out rows) is overfitting.",
    )


def members_chart(result: Result) -> Chart | None:
    rows = {
        name: np.vstack([_over_folds(own.alone), pooled(result, own, result.metric)])
        for name, own in result.outcomes.items()
        if own.alone.size
    }
    return _rings_and_dots(
        result,
        rows,
        "Single members against the ensemble",
        "Rings are the first members, each alone, and the dot is all of them together.",
    )


def growth_chart(result: Result) -> Chart | None:
    ensembles = {name: own for name, own in result.outcomes.items() if own.growth_dims.size}
    if not ensembles:
        return None
    traces = []
    for name, own in ensembles.items():
        title, dims = METHODS[name].title, own.growth_dims
        scores = by_dimension(dims, style.listed(_over_folds(own.growth).T))
        trace = style.line(own.growth_members, scores, "", colour_of(name), mode="lines+markers")
        trace["name"] = by_dimension(dims, (f"{title} at {d}" if d else title for d in dims))
        traces.append(trace)
    x = style.log_axis("Members", [1, *(own.members for own in ensembles.values())])
    return Chart(
        "Score as members join",
        "Where a line flattens, more members stop helping. The legend names the dimension at "
        "which this was measured.",
        style.figure(traces, x, style.axis(METRICS[result.metric].title), showlegend=True),
    )


def _over_folds(scores: np.ndarray) -> np.ndarray:
    """The mean of the folds that define the metric; NaN if none does."""
    return np.ma.masked_invalid(scores).mean(axis=0).filled(np.nan)


def _rings_and_dots(
    result: Result, rows: dict[str, np.ndarray], title: str, reading: str
) -> Chart | None:
    """One line for each method's (marks, D) scores: the last as a dot, the others as rings."""
    rows = {name: scores for name, scores in rows.items() if np.isfinite(scores[-1]).any()}
    if not rows:
        return None
    traces = []
    for name, scores in rows.items():
        rings = len(scores) - 1
        marks = {"symbol": ["circle-open"] * rings + ["circle"], "size": [10] * rings + [14]}
        x = where_measured(result.outcomes[name].dims, style.listed(scores.T), result.dims, [])
        y = [METHODS[name].title] * len(scores)
        traces.append(style.points(x, y, "", colour_of(name), marker=marks))
    across = style.axis(METRICS[result.metric].title)
    down = style.axis("", type="category", range=[len(rows) - 0.5, -0.5])
    down["categoryarray"] = [METHODS[name].title for name in rows]
    return Chart(title, reading, style.figure(traces, across, down, showlegend=False))
