"""The two checks of one dimension: are the residuals as they should be, and do distances hold?"""

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.projections.bounds import share_below
from rpcore.verdict.diagnostics import EPS, at_dimension, pp_curve, share_inside
from rpcore.views import style
from rpcore.views.curves import accuracy_chart, error_chart
from rpcore.views.style import GREY, Chart, colour_of, dash_of

_EXPECTED = np.linspace(0, 1, 101)
_EDGES = np.linspace(0, 2.5, 51)
_TALLEST_BIN = 0.25
"""PCA near full rank puts every pair in one bin, which would flatten the other methods."""
_YARDSTICKS = ("pls", "pca-budget")


def four_charts(
    result: Result, dimension: int, eps: float = EPS, other: Result | None = None
) -> list[Chart]:
    charts = [
        accuracy_chart(result, dimension, other),
        error_chart(result, dimension, other),
        pp_chart(result, dimension),
        distortion_chart(result, dimension, eps),
    ]
    style.fix_margins(charts)
    return charts


def pp_chart(result: Result, dimension: int) -> Chart:
    traces = [
        style.line(
            _EXPECTED,
            pp_curve(result, outcome, at, _EXPECTED),
            METHODS[name].title,
            colour_of(name),
            dash_of(name),
            yhoverformat=".0%",
            legendgroup=name,
        )
        for name, outcome, at in at_dimension(result, dimension)
    ]
    traces.append(style.line([0, 1], [0, 1], "Ideal", GREY, "dot", hoverinfo="skip"))
    if result.about.classes:
        reading = "On the diagonal, probabilities are honest; above it too timid, below too bold."
    else:
        reading = "On the diagonal, the errors follow a bell curve; bends mean skew or outliers."
    ticks = {"tickformat": ".0%", "tickvals": [0, 0.25, 0.5, 0.75, 1], "range": [-0.02, 1.06]}
    x, y = (style.axis(f"{side} share", **ticks) for side in ("Expected", "Observed"))
    return Chart("Residual P-P plot", reading, style.figure(traces, x, y, showlegend=True))


def distortion_chart(
    result: Result, dimension: int, eps: float = EPS, methods: list[str] | None = None
) -> Chart:
    ratios = {
        name: outcome.ratios[at]
        for name, outcome, at in at_dimension(result, dimension)
        if outcome.ratios.size and (methods is None or name in methods)
    }
    ratios = {name: own for name, own in ratios.items() if name not in _YARDSTICKS} or ratios
    middles = (_EDGES[1:] + _EDGES[:-1]) / 2
    traces = [
        style.histogram(
            own,
            _EDGES,
            f"{METHODS[name].title}: {share_inside(own, eps):.0%} in band",
            colour_of(name),
        )
        for name, own in ratios.items()
    ]
    tallest = _TALLEST_BIN
    if dimension:
        inside = float(share_below(1 + eps, dimension) - share_below(1 - eps, dimension))
        theory = np.diff(share_below(_EDGES, dimension))
        tallest = max(tallest, 2 * float(theory.max()))
        label = f"Theory for RPE: {inside:.0%}"
        traces.append(style.line(middles, theory, label, GREY, "dot", hoverinfo="skip"))
    band = {"type": "rect", "x0": 1 - eps, "x1": 1 + eps, "yref": "paper", "y0": 0, "y1": 1}
    band |= {"fillcolor": style.faint(GREY, 0.16), "line": {"width": 0}, "layer": "below"}
    reading = f"Pairs of rows in the grey band keep their squared distance within ±{eps:.0%}"
    y = style.axis("Share of pairs", tickformat=".0%", rangemode="tozero")
    if not ratios:
        reading = "No method here reduces to this dimension, so no distance is changed"
    elif max(max(trace["y"]) for trace in traces) > tallest:
        reading, y["range"] = f"{reading}; tall peaks are cut", [0, tallest]
    return Chart(
        "JL distortion",
        f"{reading}.",
        style.figure(
            traces,
            style.axis("Ratio of squared distances", range=[0, _EDGES[-1]]),
            y,
            shapes=[band],
            showlegend=True,
        ),
    )
