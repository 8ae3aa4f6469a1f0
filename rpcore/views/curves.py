"""Scores against the dimension, and against the number of members."""

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.verdict.diagnostics import at_dimension, curve
from rpcore.verdict.statistics import chance
from rpcore.verdict.tables import curve_ends
from rpcore.views import style
from rpcore.views.style import GREY, Chart, Trace, colour_of, dash_of

_WORST_SHOWN = {"r2": -0.5, "mse": 1.5, "rmse": 1.25}
"""R² itself; the errors as multiples of guessing's. One wild fit must not flatten the others."""


def accuracy_chart(result: Result, dimension: int, other: Result | None = None) -> Chart:
    metric = result.metric
    if METRICS[metric].sign < 0:
        metric = "accuracy" if result.about.classes else "r2"
    title = METRICS[metric].title
    return Chart(
        "Accuracy (R²)" if metric == "r2" else title,
        "Higher is better: reduce, left to right, until the curve drops; bands are one standard "
        "error.",
        _by_dimension(result, metric, dimension, other),
    )


def error_chart(result: Result, dimension: int, other: Result | None = None) -> Chart:
    if result.about.classes:
        title, metric, of = "MSE (Brier score)", "brier", "the predicted probabilities"
    else:
        metric = "rmse" if result.metric == "rmse" else "mse"
        title, of = METRICS[metric].title, "the predicted values"
    return Chart(
        title,
        f"Lower is better: how far {of} miss, on rows that the model never saw.",
        _by_dimension(result, metric, dimension, other),
    )


def growth_chart(result: Result, dimension: int) -> Chart | None:
    ensembles = {name: own for name, own in result.outcomes.items() if own.growth_dims.size}
    if not ensembles:
        return None
    traces, counts = [], [1]
    for name, own in ensembles.items():
        at = int(np.argmin(np.abs(own.growth_dims - dimension)))
        label = METHODS[name].title + (f" at {d}" if (d := own.growth_dims[at]) else "")
        scores = own.growth[:, :, at].mean(axis=0)
        traces.append(
            style.line(own.growth_members, scores, label, colour_of(name), mode="lines+markers")
        )
        counts.append(own.members)
    x, y = style.log_axis("Members", counts), style.axis(METRICS[result.metric].title)
    return Chart(
        "Score as members join",
        "Where a line flattens, more members stop helping; it is drawn at the nearest dimension "
        "at which this was measured.",
        style.figure(traces, x, y, showlegend=True),
    )


def _by_dimension(result: Result, metric: str, dimension: int, other: Result | None) -> dict:
    dims = [*result.dims, *(other.dims if other else [])] or [1, 100]
    ends = [min(dims), max(dims)]
    traces = [trace for name in result.outcomes for trace in _banded(result, name, metric, ends)]
    if other:
        traces += [_overlaid(other, name, metric, ends) for name in other.outcomes]
        traces.append(style.line([None] * 2, [None] * 2, "Other run", GREY, "dashdot"))
    guess = float(np.nanmean(chance(result, metric)))
    traces.append(style.line(ends, [guess] * 2, "Guessing", GREY, "dot", legendrank=2000))
    cuts = [d for d in curve_ends(result) if ends[0] <= d < ends[1]]
    return style.figure(
        traces,
        style.log_axis("Dimension", ends, descending=True),
        style.axis(METRICS[metric].title, **_range(result, metric, guess)),
        shapes=[
            *(style.upright(d, "dot") for d in cuts),
            *_markers(result, metric, dimension),
            style.upright(dimension or ends[0]),
        ],
        annotations=[_end_label(d, d == result.settings.rtdr_width) for d in cuts],
        hovermode="x unified",
    )


def _along(result: Result, name: str, metric: str, ends: list[int]) -> tuple[np.ndarray, ...]:
    """Dimensions, means and errors; a method without a dimension is level from end to end."""
    outcome = result.outcomes[name]
    mean, error = curve(result, outcome, metric)
    if METHODS[name].reduces:
        return outcome.dims, mean, error
    return np.array(ends), mean.repeat(2), error.repeat(2)


def _banded(result: Result, name: str, metric: str, ends: list[int]) -> list[Trace]:
    dims, mean, error = _along(result, name, metric, ends)
    colour, dash = colour_of(name), dash_of(name)
    middle = style.line(dims, mean, METHODS[name].title, colour, dash, yhoverformat=".4g")
    band = style.band(dims, mean - error, mean + error, colour, 0.16 if dash == "solid" else 0.07)
    return [trace | {"legendgroup": name} for trace in (band, middle)]


def _markers(result: Result, metric: str, dimension: int) -> list[dict]:
    """Shapes, which the browser can move without drawing the curves again."""
    return [
        style.diamond(dimension, float(outcome.scores[metric][:, at].mean()), colour_of(name))
        for name, outcome, at in reversed(at_dimension(result, dimension))
        if METHODS[name].reduces
    ]


def _overlaid(other: Result, name: str, metric: str, ends: list[int]) -> Trace:
    dims, mean, _ = _along(other, name, metric, ends)
    label = f"{METHODS[name].title}, other run"
    trace = style.line(dims, mean, label, colour_of(name), "dashdot", yhoverformat=".4g")
    return trace | {"legendgroup": name, "showlegend": False}


def _range(result: Result, metric: str, guess: float) -> dict:
    if metric not in _WORST_SHOWN:
        return {}
    sign = METRICS[metric].sign
    worst = _WORST_SHOWN[metric] * (1 if metric == "r2" else guess)
    means = np.concatenate([own.scores[metric].mean(axis=0) for own in result.outcomes.values()])
    if not (sign * means > sign * worst).any():
        return {}
    return {"autorangeoptions": {"clipmin" if sign > 0 else "clipmax": worst}}


def _end_label(dimension: int, is_width: bool) -> dict:
    return {
        "text": f"{'width' if is_width else 'rank'} {dimension}",
        "x": float(np.log10(dimension)),
        "y": 0.5,
        "yref": "paper",
        "xanchor": "left",
        "textangle": -90,
        "showarrow": False,
        "font": {"size": 11, "color": GREY},
    }
