"""Pooled scores against the dimension."""

from typing import Any

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.verdict.diagnostics import curve
from rpcore.verdict.pooling import guessing, pooled
from rpcore.verdict.tables import curve_ends
from rpcore.verdict.verdict import Verdict
from rpcore.verdict.words import number
from rpcore.views import style
from rpcore.views.cards import ByDimension, Chart, by_dimension, where_measured
from rpcore.views.gap import Gap, first_drawn
from rpcore.views.gap_marks import gap_marks
from rpcore.views.style import GREY, Trace, colour_of, dash_of

_WORST_SHOWN = {"r2": -0.5, "mse": 1.5, "rmse": 1.25}
"""R² itself; the errors as multiples of guessing's. One wild fit must not flatten the others."""
_LEVEL = "Level"
_IN_UNITS = ("mse", "rmse")
"""Of the target, which another table need not share."""


def score_chart(
    result: Result, verdict: Verdict, metric: str, gap: Gap | None, other: Result | None
) -> Chart:
    figure = _curves(result, metric, other)
    if (advised := verdict.recommendation) and advised.dimension:
        figure["data"].append(star(result, verdict, metric, advised.dimension))
    if gap:
        titles = {_LEVEL, *(METHODS[name].title for name in first_drawn(result, verdict))}
        drawn = [trace for trace in figure["data"] if trace["name"] in titles]
        bar, *label = gap_marks(result, gap, metric, drawn, figure["layout"])
        figure["data"] = [bar, *figure["data"], *label]
    has_ensembles = any(own.members > 1 for own in result.outcomes.values())
    return Chart(
        "Accuracy (R²)" if metric == "r2" else METRICS[metric].title,
        "Higher is better: reduce, left to right, until the curve drops. Bands are one standard "
        "error." + " An ensemble reads members × dimension numbers." * has_ensembles,
        figure,
    )


def error_chart(result: Result, metric: str, title: str, of: str, other: Result | None) -> Chart:
    reading = f"Lower is better: how far {of} miss, on held-out rows."
    if other and not _share_units(result, other, metric):
        reading, other = f"{reading} The other run is left out: its target differs.", None
    return Chart(title, reading, _curves(result, metric, other), _scores(result, metric))


def score_texts(result: Result, method: str, metric: str, prefix: str = "") -> ByDimension:
    outcome = result.outcomes[method]
    scores = pooled(result, outcome, metric)
    texts = (prefix + number(score) if np.isfinite(score) else None for score in scores)
    return where_measured(outcome.dims, texts, result.dims)


def star(result: Result, verdict: Verdict, metric: str, x: int) -> Trace:
    """The recommendation."""
    method = verdict.focus.method
    outcome = result.outcomes[method]
    score = pooled(result, outcome, metric)[outcome.place(verdict.focus.dimension or 0)]
    mark = style.points(
        [x], [score], "Recommended", colour_of(method), 17, marker={"symbol": "star"}
    )
    return mark | style.SILENT | {"of": [method], "cliponaxis": False}


def score_axis(result: Result, metric: str, traces: list[Trace]) -> dict[str, Any]:
    """It spans every method, so that it holds still while they are shown and hidden."""
    drawn = np.array([y for trace in traces for y in trace["y"]], dtype=float)
    drawn = drawn[np.isfinite(drawn)]
    if not drawn.size:
        return style.axis(METRICS[metric].title, range=[0, 1])
    low, high = float(drawn.min()), float(drawn.max())
    if metric in _WORST_SHOWN:
        sign = METRICS[metric].sign
        worst = _WORST_SHOWN[metric] * (guessing(result, metric) if metric in _IN_UNITS else 1)
        means = np.concatenate([pooled(result, o, metric) for o in result.outcomes.values()])
        if (sign * means > sign * worst).any():
            low, high = (
                (max(low, worst), min(high, 1)) if sign > 0 else (max(low, 0), min(high, worst))
            )
    room = 0.06 * (high - low or abs(high) or 1)
    return style.axis(METRICS[metric].title, range=[low - room, high + room], exponentformat="SI")


def level_marks(result: Result, metric: str, ends: list[int]) -> tuple[list[Trace], list[dict]]:
    """A dotted line and its label, at the score to reach or else at guessing's, if it has one."""
    name, score = "guessing", guessing(result, metric)
    if metric == "recall":
        name, score = "minimum", result.settings.min_recall
    if not np.isfinite(score):
        return [], []
    place = {
        "xref": "paper",
        "opacity": 0.75,
        "yanchor": "bottom" if METRICS[metric].sign > 0 else "top",
    }
    side = {"x": 0.99, "xanchor": "right"} if metric == "recall" else {"xanchor": "left"}
    level = style.line(ends, [score] * 2, _LEVEL, GREY, "dot") | style.SILENT
    return [level], [style.label(name, 0.01, score, **place) | side]


def _curves(result: Result, metric: str, other: Result | None) -> dict:
    dims = [*result.dims, *(other.dims if other else [])] or [1, 100]
    ends = [min(dims), max(dims)]
    traces, labels = level_marks(result, metric, ends)
    traces += [trace for name in result.outcomes for trace in _banded(result, name, metric, ends)]
    if other:
        traces += [_overlaid(other, name, metric, ends) for name in other.outcomes]
    cuts = [d for d in curve_ends(result) if ends[0] <= d < ends[1]]
    y = score_axis(result, metric, traces)
    if result.dims:
        # What moves is drawn as traces: to move a shape, Plotly draws the whole chart again.
        x = by_dimension(result.dims, ([d, d] for d in result.dims))
        rule = style.line(x, y["range"], "", GREY) | style.SILENT
        traces.insert(0, rule | {"line": {"color": GREY, "width": 1}})
        traces += [_marker(result, n, metric) for n in result.outcomes if METHODS[n].reduces]
    return style.framed(
        traces,
        style.log_axis("Dimension", ends, descending=True),
        y,
        shapes=[style.upright(d, "dot") for d in cuts],
        annotations=[*labels, *(_end_label(result, d, ends[1]) for d in cuts)],
        hovermode="x unified",
    )


def _scores(result: Result, metric: str) -> list[dict[str, Any]]:
    return [
        {"of": [name], "text": score_texts(result, name, metric, f"{METHODS[name].title} ")}
        for name in result.outcomes
    ]


def _along(result: Result, name: str, metric: str, ends: list[int]) -> tuple[np.ndarray, ...]:
    """Dimensions, scores and errors; a method without a dimension is level from end to end."""
    outcome = result.outcomes[name]
    score, error = curve(result, outcome, metric)
    if METHODS[name].reduces:
        return outcome.dims, score, error
    return np.array(ends), score.repeat(2), error.repeat(2)


def _banded(result: Result, name: str, metric: str, ends: list[int]) -> list[Trace]:
    dims, score, error = _along(result, name, metric, ends)
    opacity = 0.15 if dash_of(name) == "solid" else 0.07
    band = style.band(dims, score - error, score + error, colour_of(name), opacity)
    return [band | {"of": [name]}, style.method_line(dims, score, name, yhoverformat=".4g")]


def _marker(result: Result, name: str, metric: str) -> Trace:
    outcome, stops = result.outcomes[name], result.dims
    scores = style.listed(pooled(result, outcome, metric)[:, None])
    x = by_dimension(stops, ([d] for d in stops))
    y = where_measured(outcome.dims, scores, stops, [None])
    mark = style.points(x, y, "", colour_of(name), 9, marker={"symbol": "diamond"})
    return mark | style.SILENT | {"of": [name]}


def _overlaid(other: Result, name: str, metric: str, ends: list[int]) -> Trace:
    dims, score, _ = _along(other, name, metric, ends)
    title = f"{METHODS[name].title}, other run"
    return style.line(dims, score, title, colour_of(name), "dashdot", yhoverformat=".4g", of=[name])


def _share_units(result: Result, other: Result, metric: str) -> bool:
    if metric not in _IN_UNITS:
        return True
    ours, theirs = guessing(result, metric), guessing(other, metric)
    return result.about.target == other.about.target and ours / 2 <= theirs <= 2 * ours


def _end_label(result: Result, dimension: int, highest: int) -> dict:
    """Beyond the curves' end, if there is room."""
    text = f"{'width' if dimension == result.settings.rtdr_width else 'rank'} {dimension}"
    side = "right" if highest > 1.5 * dimension else "left"
    place = {"yref": "paper", "xanchor": side, "textangle": -90, "opacity": 0.75}
    return style.label(text, float(np.log10(dimension)), 0.6, **place)
