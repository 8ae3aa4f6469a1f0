"""Draws pooled scores against the dimension, and labels the gap to PCA."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from rpcore.evaluation.methods import BASELINE, COVARIATES_ALONE, METHODS, Role, in_role
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.diagnostics import curve
from rpcore.evaluation.verdict.fewest_bytes import is_twin
from rpcore.evaluation.verdict.pooling import guessing, pooled
from rpcore.evaluation.verdict.tables import curve_ends
from rpcore.evaluation.verdict.verdict import Verdict
from rpcore.evaluation.verdict.words import number
from rpcore.messages import counted
from rpcore.report import style
from rpcore.report.cards import ByDimension, Chart, by_dimension, where_measured
from rpcore.report.style import GREY, Trace, colour_of, dash_of

PAPERS = (BASELINE, *in_role(Role.PAPER))
"""The methods of the papers' question."""
_VISIBLE = 0.1
"""Of the height that the two curves and guessing span."""


@dataclass(frozen=True, eq=False)
class Gap:
    """One method beside PCA, at the D dimensions that both have."""

    method: str
    dims: np.ndarray
    scores: np.ndarray
    """(2, D) the method's, then PCA's."""
    is_visible: np.ndarray
    """(D,) whether the curves, and their bands, are apart."""

    @property
    def widths(self) -> np.ndarray:
        """Return the (D,) widths, which are zero where there is nothing to see."""
        return np.where(self.is_visible, np.abs(self.scores[0] - self.scores[1]), 0)


def first_drawn(result: SweepResult, verdict: Verdict) -> list[str]:
    """List the methods that are drawn at first. The others are one click away."""
    names = [name for name in result.compared if name in (*PAPERS, verdict.focus.method)]
    names = [name for name in names if not is_twin(result, name)]  # it would cover the other
    alone = in_role(Role.COVARIATES, result.by_method)
    return [*names, *alone] if len(names) > 1 else list(result.by_method)


def find_gap(result: SweepResult, verdict: Verdict, metric: str) -> Gap | None:
    """Find a gap to PCA at the recommended dimension, or else the widest. None is in noise."""
    if BASELINE not in result.by_method or not verdict.beats_chance:
        return None
    rivals = [n for n in first_drawn(result, verdict) if n != BASELINE and METHODS[n].reduces]
    gaps = [gap for name in rivals if (gap := _gap(result, name, metric)).is_visible.any()]

    def merit(gap: Gap) -> tuple[bool, bool, float]:
        is_seen_at_first = verdict.focus.dimension in gap.dims[gap.is_visible]
        is_recommended = is_seen_at_first and gap.method == verdict.focus.method
        return is_seen_at_first, is_recommended, gap.widths.max()

    return max(gaps, key=merit, default=None)


def recommended_dimension(verdict: Verdict) -> int:
    """Return the dimension of the method to use, or of the best one that has any."""
    dims = verdict.focus.dimension, *(standing.dimension for standing in verdict.standings)
    return next(filter(None, dims), 0)


def opening_dimension(verdict: Verdict, gap: Gap | None) -> int:
    """Open where the recommendation is. Without one that reduces, open on the widest gap."""
    if gap is None or (verdict.recommendation and verdict.recommendation.dimension):
        return recommended_dimension(verdict)
    return int(gap.dims[np.argmax(gap.widths)])


def _gap(result: SweepResult, method: str, metric: str) -> Gap:
    scored, pca = result.by_method[method], result.by_method[BASELINE]
    dims, here, there = np.intersect1d(scored.dims, pca.dims, return_indices=True)
    ours = np.array(curve(result, scored, metric))[:, here]
    theirs = np.array(curve(result, pca, metric))[:, there]
    drawn = np.clip(np.r_[ours[0], theirs[0], guessing(result, metric)], 0, 1)
    height = np.ptp(drawn[np.isfinite(drawn)]) if np.isfinite(drawn).any() else 0
    is_visible = np.abs(ours[0] - theirs[0]) > np.fmax(ours[1] + theirs[1], _VISIBLE * height)
    return Gap(method, dims, np.array([ours[0], theirs[0]]), is_visible)


_WIDTH, _HEIGHT = 0.55, 0.34
"""Of the label, as shares of the chart's."""
_SPACE = "\u00a0"
"""It keeps each line clear of the leader."""


def gap_marks(
    result: SweepResult, gap: Gap, metric: str, curves: list[Trace], layout: dict
) -> list[Trace]:
    """Mark the gap at the slider's dimension or, where there is none, the widest.

    The label holds still while the bar slides, and a leader joins the two.
    """
    widest = int(np.argmax(gap.widths))
    visible = {int(gap.dims[at]): at for at in np.flatnonzero(gap.is_visible)}

    def sliding(values: Iterable[Any]) -> ByDimension:
        listed = list(values)
        return by_dimension(result.dims, (listed[visible.get(d, widest)] for d in result.dims))

    scores, colour = np.clip(gap.scores, *layout["yaxis"]["range"]), style.colour_of(gap.method)
    middles, dims = scores.mean(axis=0), gap.dims.tolist()
    x, y = _emptiest(curves, layout, middles[widest])
    at = sliding([d, d] for d in dims)
    bar = style.line(at, sliding(scores.T.tolist()), "", style.faint(colour, 0.45))
    bar["line"]["width"] = 7
    ends = ([y, middle] if d < x else [None] for d, middle in zip(dims, middles, strict=True))
    leader = style.line(sliding([x, d] for d in dims), sliding(ends), "", colour)
    leader["line"]["width"] = 1
    texts = ("<br>".join(line + _SPACE for line in lines) for lines in _lines(result, gap, metric))
    label = style.points([x], [y], "", colour, mode="text", text=sliding(texts))
    label |= {"textposition": "middle left", "cliponaxis": False}
    return [mark | style.SILENT | {"of": [gap.method, BASELINE]} for mark in (bar, leader, label)]


def _emptiest(curves: list[Trace], layout: dict, height: float) -> tuple[float, float]:
    """Place the label's right edge over the fewest curves, and then nearest to `height`."""
    (left, right), (low, high) = layout["xaxis"]["range"], layout["yaxis"]["range"]
    across, up = np.linspace(0, 1, 100), []
    for trace in curves:
        places, scores = np.log10(trace["x"]), np.array(trace["y"], dtype=float)
        up.append(np.interp(left + across * (right - left), places, scores, np.nan, np.nan))
    shares = (np.array(up) - low) / (high - low)

    def cost(spot: tuple[float, float]) -> tuple[int, float]:
        x, y = spot
        covered = (np.abs(shares - y) < _HEIGHT / 2) & (across > x - _WIDTH) & (across < x + 0.03)
        return int(covered.sum()), abs(y - (height - low) / (high - low)) - x

    spots = product(np.linspace(_WIDTH, 0.9, 8), np.linspace(_HEIGHT / 2, 1 - _HEIGHT / 2, 16))
    x, y = min(spots, key=cost)
    return float(10 ** (left + x * (right - left))), float(low + y * (high - low))


def _lines(result: SweepResult, gap: Gap, metric: str) -> Iterable[list[str]]:
    """Yield, for each of `gap.dims`, the two scores and what each method reads."""
    title, scored = METHODS[gap.method].title, result.by_method[gap.method]
    pca_reads, pca_scores = _pca_by_budget(result, metric)
    for dimension, (score, pca) in zip(gap.dims, gap.scores.T, strict=True):
        lines = [f"<b>{title} {score:z.2f}</b>", f"<b>PCA {pca:z.2f}</b>"]
        reads, more = int(scored.reads[scored.place(dimension)]), []
        if reads == dimension:
            more = [f"{counted(reads, 'number')} each"]
        else:
            lines = [f"{lines[0]} reads {reads:,}", f"{lines[1]} reads {dimension:,}"]
            at = np.searchsorted(pca_reads, reads, side="right") - 1
            if pca_reads[at] > dimension:
                more = [f"PCA {pca_scores[at]:z.2f} with {pca_reads[at]:,}"]
        yield [f"At dimension {dimension}:", *(lines if score > pca else reversed(lines)), *more]


def _pca_by_budget(result: SweepResult, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Return every count of numbers that PCA was tried with, ascending, and its score there."""
    both = [
        o for n, o in result.by_method.items() if METHODS[n].role in (Role.BASELINE, Role.YARDSTICK)
    ]
    reads, first = np.unique(np.concatenate([scored.reads for scored in both]), return_index=True)
    return reads, np.concatenate([pooled(result, scored, metric) for scored in both])[first]


_WORST_SHOWN = {"r2": -0.5, "mse": 1.5, "rmse": 1.25}
"""R² itself; the errors as multiples of guessing's. One wild fit must not flatten the others."""
_LEVEL = "Level"
_IN_UNITS = ("mse", "rmse")
"""Of the target, which another table need not share."""


def score_chart(
    result: SweepResult, verdict: Verdict, metric: str, gap: Gap | None, other: SweepResult | None
) -> Chart:
    figure = _curves(result, metric, other, verdict)
    if (advised := verdict.recommendation) and advised.dimension:
        figure["data"].append(star(result, verdict, metric, advised.dimension))
    if gap:
        titles = {_LEVEL, *(METHODS[name].title for name in first_drawn(result, verdict))}
        drawn = [trace for trace in figure["data"] if trace["name"] in titles]
        bar, *label = gap_marks(result, gap, metric, drawn, figure["layout"])
        figure["data"] = [bar, *figure["data"], *label]
    reading = (
        "Higher is better: reduce, left to right, until the curve drops. Bands are one standard "
        "error."
    )
    if any(scored.members > 1 for scored in result.by_method.values()):
        reading += " An ensemble reads members × dimension numbers."
    title = METRICS[metric].title
    if metric == "r2":
        title = "Accuracy (mean R²)" if result.about.targets else "Accuracy (R²)"
    return Chart(title, reading, figure)


def error_chart(
    result: SweepResult, metric: str, title: str, of: str, other: SweepResult | None
) -> Chart:
    reading = f"Lower is better: how far {of} miss, on held-out rows."
    if other and not _share_units(result, other, metric):
        reading, other = f"{reading} The other run is left out: its target differs.", None
    figure = _curves(result, metric, other)
    if result.about.targets:
        figure["layout"]["yaxis"]["title"]["text"] = title  # it is not in the targets' units
    return Chart(title, reading, figure, _scores(result, metric))


def score_texts(result: SweepResult, method: str, metric: str, prefix: str = "") -> ByDimension:
    scored = result.by_method[method]
    scores = pooled(result, scored, metric)
    texts = (prefix + number(score) if np.isfinite(score) else None for score in scores)
    return where_measured(scored.dims, texts, result.dims)


def star(result: SweepResult, verdict: Verdict, metric: str, x: int) -> Trace:
    """Mark the recommendation."""
    method = verdict.focus.method
    scored = result.by_method[method]
    score = pooled(result, scored, metric)[scored.place(verdict.focus.dimension or 0)]
    mark = style.points(
        [x], [score], "Recommended", colour_of(method), 17, marker={"symbol": "star"}
    )
    return mark | style.SILENT | {"of": [method], "cliponaxis": False}


def score_axis(result: SweepResult, metric: str, traces: list[Trace]) -> dict[str, Any]:
    """Span every method, so that the axis holds still while they are shown and hidden."""
    drawn = np.array([y for trace in traces for y in trace["y"]], dtype=float)
    drawn = drawn[np.isfinite(drawn)]
    if not drawn.size:
        return style.axis(METRICS[metric].title, range=[0, 1])
    low, high = float(drawn.min()), float(drawn.max())
    if metric in _WORST_SHOWN:
        sign = METRICS[metric].sign
        worst = _WORST_SHOWN[metric] * (guessing(result, metric) if metric in _IN_UNITS else 1)
        means = np.concatenate([pooled(result, o, metric) for o in result.by_method.values()])
        if (sign * means > sign * worst).any():
            low, high = (
                (max(low, worst), min(high, 1)) if sign > 0 else (max(low, 0), min(high, worst))
            )
    room = 0.06 * (high - low or abs(high) or 1)
    return style.axis(METRICS[metric].title, range=[low - room, high + room], exponentformat="SI")


def level_marks(
    result: SweepResult, metric: str, ends: list[int]
) -> tuple[list[Trace], list[dict]]:
    """Draw a labelled line at the score to reach, or else at guessing's, if it has one."""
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


def baseline_name(result: SweepResult) -> str:
    """Name what a verdict's baseline is the score of."""
    return "covariates alone" if COVARIATES_ALONE in result.by_method else "batch alone"


def _baseline_marks(
    result: SweepResult, verdict: Verdict | None, metric: str, ends: list[int]
) -> list[Trace]:
    """Label the covariates' line, or draw and label that of the batch alone."""
    colour, marks = colour_of(COVARIATES_ALONE), []
    if alone := result.by_method.get(COVARIATES_ALONE):
        score = pooled(result, alone, metric)[0]
    elif verdict and verdict.baseline is not None and metric == result.metric:
        score = verdict.baseline
        marks = [style.line(ends, [score] * 2, _LEVEL, colour, "dash") | style.SILENT]
    else:
        return []
    middle, text = float(np.sqrt(np.prod(ends))), baseline_name(result)
    label = style.points([middle], [score], "", colour, mode="text", text=text) | style.SILENT
    label |= {"textposition": "top center", "cliponaxis": False}
    return [*marks, label | ({"of": [COVARIATES_ALONE]} if alone else {})]


def _curves(
    result: SweepResult, metric: str, other: SweepResult | None, verdict: Verdict | None = None
) -> dict:
    dims = [*result.dims, *(other.dims if other else [])] or [1, 100]
    ends = [min(dims), max(dims)]
    traces, labels = level_marks(result, metric, ends)
    traces += [trace for name in result.by_method for trace in _banded(result, name, metric, ends)]
    traces += _baseline_marks(result, verdict, metric, ends)
    if other:
        traces += [_overlaid(other, name, metric, ends) for name in other.by_method]
    cuts = [d for d in curve_ends(result) if ends[0] <= d < ends[1]]
    y = score_axis(result, metric, traces)
    if result.dims:
        # What moves is drawn as traces: to move a shape, Plotly draws the whole chart again.
        x = by_dimension(result.dims, ([d, d] for d in result.dims))
        rule = style.line(x, y["range"], "", GREY) | style.SILENT
        traces.insert(0, rule | {"line": {"color": GREY, "width": 1}})
        traces += [_marker(result, n, metric) for n in result.by_method if METHODS[n].reduces]
    return style.framed(
        traces,
        style.log_axis("Dimension", ends, descending=True),
        y,
        shapes=[style.upright(d, "dot") for d in cuts],
        annotations=[*labels, *(_end_label(result, d, ends[1]) for d in cuts)],
        hovermode="x unified",
    )


def _scores(result: SweepResult, metric: str) -> list[dict[str, Any]]:
    return [
        {"of": [name], "text": score_texts(result, name, metric, f"{METHODS[name].title} ")}
        for name in result.by_method
    ]


def _along(result: SweepResult, name: str, metric: str, ends: list[int]) -> tuple[np.ndarray, ...]:
    """Return dimensions, scores and errors. A method without a dimension is level."""
    scored = result.by_method[name]
    score, error = curve(result, scored, metric)
    if METHODS[name].reduces:
        return scored.dims, score, error
    return np.array(ends), score.repeat(2), error.repeat(2)


def _banded(result: SweepResult, name: str, metric: str, ends: list[int]) -> list[Trace]:
    dims, score, error = _along(result, name, metric, ends)
    opacity = 0.15 if dash_of(name) == "solid" else 0.07
    band = style.band(dims, score - error, score + error, colour_of(name), opacity)
    line = style.method_line(dims, score, name, yhoverformat=".4g")
    if METHODS[name].reduces and len(dims) > 1 and np.diff(dims).max() > 1:
        line |= {"mode": "lines+markers", "marker": {"size": 4}}  # it was scored only there
    return [band | {"of": [name]}, line]


def _marker(result: SweepResult, name: str, metric: str) -> Trace:
    scored, stops = result.by_method[name], result.dims
    scores = style.listed(pooled(result, scored, metric)[:, None])
    x = by_dimension(stops, ([d] for d in stops))
    y = where_measured(scored.dims, scores, stops, [None])
    mark = style.points(x, y, "", colour_of(name), 9, marker={"symbol": "diamond"})
    return mark | style.SILENT | {"of": [name]}


def _overlaid(other: SweepResult, name: str, metric: str, ends: list[int]) -> Trace:
    dims, score, _ = _along(other, name, metric, ends)
    title = f"{METHODS[name].title}, other run"
    return style.line(dims, score, title, colour_of(name), "dashdot", yhoverformat=".4g", of=[name])


def _share_units(result: SweepResult, other: SweepResult, metric: str) -> bool:
    if metric not in _IN_UNITS:
        return True
    ours, theirs = guessing(result, metric), guessing(other, metric)
    return result.about.target == other.about.target and ours / 2 <= theirs <= 2 * ours


def _end_label(result: SweepResult, dimension: int, highest: int) -> dict:
    """Label the curves' end, from beyond it if there is room."""
    text = f"{'width' if dimension == result.settings.rtdr_width else 'rank'} {dimension}"
    side = "right" if highest > 1.5 * dimension else "left"
    place = {"yref": "paper", "xanchor": side, "textangle": -90, "opacity": 0.75}
    return style.label(text, float(np.log10(dimension)), 0.6, **place)
