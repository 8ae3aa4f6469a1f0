"""The checks of one dimension: are the residuals as they should be, and do distances hold?"""

from typing import Any

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.outcome import Outcome
from rpcore.evaluation.result import Result
from rpcore.projections.bounds import share_below
from rpcore.verdict.diagnostics import EPS, pp_curve, share_inside
from rpcore.views import style
from rpcore.views.cards import Chart, by_dimension, where_measured
from rpcore.views.style import GREY, colour_of

_EXPECTED = np.linspace(0, 1, 51)
_EDGES = np.linspace(0, 2.5, 51)
_BLANK = [None]
_TALLEST_BIN = 0.25
"""PCA near full rank puts every pair in one bin, which would flatten the other methods."""


def residual_pp_chart(result: Result, reading: str) -> Chart:
    curves = {
        name: [pp_curve(result, outcome, at, _EXPECTED) for at in range(len(outcome.dims))]
        for name, outcome in result.outcomes.items()
    }
    return Chart("Residual P-P plot", reading, _pp_figure(result, curves))


def distance_pp_chart(result: Result) -> Chart:
    curves = {
        name: list(map(_against_chi_squared, outcome.ratios, outcome.dims))
        for name, outcome in _with_distances(result).items()
    }
    return Chart(
        "Distance P-P plot",
        "On the diagonal, squared distances change as the χ² law says, as RPE's should; above it "
        "they shrink.",
        _pp_figure(result, curves),
    )


def distortion_chart(result: Result, eps: float = EPS) -> Chart:
    traces, shares, dims = [], [], result.dims
    for name, outcome in _with_distances(result).items():
        title, ratios = METHODS[name].title, outcome.ratios
        bins = where_measured(outcome.dims, style.bin_shares(ratios, _EDGES), dims, _BLANK)
        traces.append(style.histogram(_EDGES, bins, title, colour_of(name)) | {"of": [name]})
        inside = (f"{title} {share_inside(own, eps):.0%}" for own in ratios)
        shares.append({"of": [name], "text": where_measured(outcome.dims, inside, dims)})
    y = style.axis("Share of pairs", tickformat=".0%", range=[0, _TALLEST_BIN])
    reading = "No method here reduces, so no distance is changed."
    if traces:
        column: Any = np.array(dims)[:, None]
        theory = np.diff(share_below(_EDGES, column))
        middles, expected = (
            (_EDGES[1:] + _EDGES[:-1]) / 2,
            by_dimension(dims, style.rounded(theory)),
        )
        traces.append(style.line(middles, expected, "Theory for RPE", GREY, "dot") | style.SILENT)
        kept = np.diff(share_below(np.array([1 - eps, 1 + eps]), column))[:, 0]
        inside = (f"theory {share:.0%}" for share in kept)
        shares.append({"text": by_dimension(dims, inside)})
        y["range"] = [0, max(_TALLEST_BIN, 1.2 * float(theory.max()))]
        reading = (
            f"That many pairs of rows keep their squared distance within ±{eps:.0%}, the grey "
            "band. Dots are the theory for RPE; tall peaks are cut."
        )
    band = {"type": "rect", "x0": 1 - eps, "x1": 1 + eps, "yref": "paper", "y0": 0, "y1": 1}
    band |= {"fillcolor": style.faint(GREY, 0.16), "line": {"width": 0}, "layer": "below"}
    x = style.axis("Ratio of squared distances", range=[0, _EDGES[-1]])
    return Chart("JL distortion", reading, style.framed(traces, x, y, shapes=[band]), shares)


def _with_distances(result: Result) -> dict[str, Outcome]:
    outcomes = result.outcomes.items()
    return {name: own for name, own in outcomes if own.ratios.size and METHODS[name].reduces}


def _against_chi_squared(ratios: np.ndarray, dimension: int) -> np.ndarray:
    """The share of ratios observed below each expected share of χ²(d)/d."""
    shares = share_below(np.sort(ratios).astype(np.float64), dimension)
    return np.searchsorted(shares, _EXPECTED, side="right") / len(shares)


def _pp_figure(result: Result, curves: dict[str, list[np.ndarray]]) -> dict[str, Any]:
    traces = [style.diagonal(0, 1)]
    for name, observed in curves.items():
        dims = result.outcomes[name].dims
        y = where_measured(dims, style.rounded(np.array(observed)), result.dims, _BLANK)
        traces.append(style.method_line(_EXPECTED.round(2), y, name, yhoverformat=".0%"))
    x, y_axis = (style.axis(f"{side} share", **style.PERCENT) for side in ("Expected", "Observed"))
    return style.framed(traces, x, y_axis)
