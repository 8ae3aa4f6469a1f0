"""The gap on the chart: a bar between two curves, and a label where no curve runs."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.verdict.pooling import pooled
from rpcore.views import style
from rpcore.views.cards import ByDimension, by_dimension, where_measured
from rpcore.views.gap import BASELINE, Gap
from rpcore.views.style import Trace
from rpcore.wording import counted

_WIDTH, _HEIGHT = 0.55, 0.28
"""Of the label, as shares of the chart's."""
_SPACE = "\u00a0"
"""Plotly drops an empty label, and a step of the slider would not bring it back."""


def gap_marks(
    result: Result, gap: Gap, metric: str, curves: list[Trace], layout: dict
) -> list[Trace]:
    """The label holds still while the bar slides, and a leader joins the two."""

    def sliding(values: Iterable[Any], blank: Any) -> ByDimension:
        seen = [own for own, is_seen in zip(values, gap.is_visible, strict=True) if is_seen]
        return where_measured(gap.dims[gap.is_visible], seen, result.dims, blank)

    scores, colour = np.clip(gap.scores, *layout["yaxis"]["range"]), style.colour_of(gap.method)
    middles = scores.mean(axis=0)
    x, y = _emptiest(curves, layout, middles[np.argmax(gap.widths)])
    at = by_dimension(result.dims, ([d, d] for d in result.dims))
    bar = style.line(at, sliding(scores.T.tolist(), [None]), "", style.faint(colour, 0.45))
    bar["line"]["width"] = 7
    ends = ([y, own] if d < x else [None] for d, own in zip(gap.dims, middles, strict=True))
    to = by_dimension(result.dims, ([x, d] for d in result.dims))
    leader = style.line(to, sliding(ends, [None]), "", colour)
    leader["line"]["width"] = 1
    texts = ("<br>".join(line + _SPACE for line in own) for own in _lines(result, gap, metric))
    label = style.points([x], [y], "", colour, mode="text", text=sliding(texts, _SPACE))
    label |= {"textposition": "middle left", "cliponaxis": False}
    return [own | style.SILENT | {"of": [gap.method, BASELINE]} for own in (bar, leader, label)]


def _emptiest(curves: list[Trace], layout: dict, height: float) -> tuple[float, float]:
    """The middle of the label's right edge: over the fewest curves, then nearest to `height`."""
    (left, right), (low, high) = layout["xaxis"]["range"], layout["yaxis"]["range"]
    across, up = np.linspace(0, 1, 100), []
    for curve in curves:
        places, scores = np.log10(curve["x"]), np.array(curve["y"], dtype=float)
        up.append(np.interp(left + across * (right - left), places, scores, np.nan, np.nan))
    shares = (np.array(up) - low) / (high - low)

    def cost(spot: tuple[float, float]) -> tuple[int, float]:
        x, y = spot
        covered = (np.abs(shares - y) < _HEIGHT / 2) & (across > x - _WIDTH) & (across < x + 0.03)
        return int(covered.sum()), abs(y - (height - low) / (high - low)) - x

    spots = product(np.linspace(_WIDTH, 0.9, 8), np.linspace(_HEIGHT / 2, 1 - _HEIGHT / 2, 16))
    x, y = min(spots, key=cost)
    return float(10 ** (left + x * (right - left))), float(low + y * (high - low))


def _lines(result: Result, gap: Gap, metric: str) -> Iterable[list[str]]:
    """At each of `gap.dims`: the two scores, and what each method reads to get its own."""
    title, own = METHODS[gap.method].title, result.outcomes[gap.method]
    pca_reads, pca_scores = _pca_by_budget(result, metric)
    for dimension, (score, pca) in zip(gap.dims, gap.scores.T, strict=True):
        lines = [f"<b>{title} {score:z.2f}</b>", f"<b>PCA {pca:z.2f}</b>"]
        reads, more = int(own.reads[own.place(dimension)]), []
        if reads == dimension:
            more = [f"{counted(reads, 'number')} each"]
        else:
            lines = [f"{lines[0]} reads {reads:,}", f"{lines[1]} reads {dimension:,}"]
            at = np.searchsorted(pca_reads, reads, side="right") - 1
            if pca_reads[at] > dimension:
                more = [f"PCA {pca_scores[at]:z.2f} with {pca_reads[at]:,}"]
        yield [*(lines if score > pca else reversed(lines)), *more]


def _pca_by_budget(result: Result, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Every count of numbers that PCA was tried with, ascending, and its score there."""
    both = [o for n, o in result.outcomes.items() if n == BASELINE or METHODS[n].at_budget]
    reads, first = np.unique(np.concatenate([own.reads for own in both]), return_index=True)
    return reads, np.concatenate([pooled(result, own, metric) for own in both])[first]
