"""Draws recall against bytes, and the picture of why a rotation helps rounding."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from rpcore.engine.quantiser import SINGLE, fit_quantiser, row_bytes
from rpcore.evaluation.methods import BASELINE, METHODS, unrotated
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.sizes import SizeScore
from rpcore.evaluation.verdict.fewest_bytes import float_scores
from rpcore.evaluation.verdict.verdict import Verdict
from rpcore.messages import counted
from rpcore.report import style
from rpcore.report.cards import Chart
from rpcore.report.style import GREY, Trace, colour_of


def in_bits(bits: int) -> str:
    """Return what follows a dimension in a label, which is nothing for floats."""
    return "" if bits == SINGLE else f" in {counted(bits, 'bit')}"


def size_charts(result: SweepResult, verdict: Verdict) -> list[Chart]:
    """Draw the chart of bytes, if any rounding was tried."""
    if result.sizes is None:
        return []
    rounded, floats, focus = result.sizes.scores, float_scores(result), verdict.focus
    tried = list(dict.fromkeys(score.method for score in rounded))
    names = [m for m in tried if unrotated(m) == BASELINE or m == focus.method] or tried
    traces = [
        _frontier([s for s in rounded if s.method == name], f"{METHODS[name].title}, rounded")
        for name in names
    ]
    plain = min(names, key=lambda name: name != BASELINE)
    in_floats = _frontier(
        [s for s in floats if s.method == plain], f"{METHODS[plain].title}, floats"
    )
    traces.append(in_floats | {"mode": "lines", "line": in_floats["line"] | {"dash": "dash"}})
    if verdict.recommendation:
        star = {"marker": {"symbol": "star"}, "cliponaxis": False, "hoverinfo": "skip"}
        place = [focus.bytes], [focus.pooled]
        traces.append(style.points(*place, "Recommended", colour_of(focus.method), 17, **star))
    aim, whole = result.settings.min_recall, row_bytes(result.about.features, SINGLE)
    ends = [min(score.bytes for score in rounded), whole]
    traces.insert(0, style.line(ends, [aim, aim], "", GREY, "dot") | style.SILENT)
    x = style.log_axis("Bytes a row", ends, descending=True)
    x["tickvals"] = [2**power for power in range(whole.bit_length())]
    reading = (
        "Higher is better: shrink, left to right, until the curve drops below the dotted line, "
        "which is the recall asked for. Each dot is the best dimension and bits at its size. The "
        "other charts are in floats."
    )
    if result.whole_file:
        reading += " The curves are of the training rows; the star is what holds among all rows."
    y = style.axis("Recall", range=[0, 1.03])
    return [Chart("Recall against bytes", reading, style.figure(traces, x, y, showlegend=True))]


def _frontier(scores: Iterable[SizeScore], name: str) -> Trace:
    """Join the scores that no smaller one beats."""
    best: list[SizeScore] = []
    for score in sorted(scores, key=lambda score: (score.bytes, -score.recall)):
        if not best or score.recall > best[-1].recall:
            best.append(score)
    return style.line(
        [score.bytes for score in best],
        style.rounded(np.array([score.recall for score in best]), 4),
        name,
        colour_of(best[0].method),
        mode="lines+markers",
        text=[f"{counted(s.dimension, 'number')} of {counted(s.bits, 'bit')}" for s in best],
        hovertemplate="%{x:,} bytes: %{text}<br>recall %{y:.3f}",
    )


_SPREADS, _ROWS, _BITS = (1.0, 0.22), 400, 2
_REACH = 3.0


@cache
def rounding_chart(is_rotated: bool) -> Chart:
    """Draw one long cloud with the 16 cells of two bits a number, along PCA's axes or turned."""
    cloud = np.random.default_rng(0).standard_normal((_ROWS, 2)) * _SPREADS
    axes = np.array([[1, 1], [-1, 1]]) / np.sqrt(2) if is_rotated else np.eye(2)
    quantiser = fit_quantiser(cloud @ axes, _BITS, False)
    assert quantiser.levels is not None
    rounded = quantiser.rounded(cloud @ axes) @ axes.T
    across, up = style.rounded(cloud.T)
    traces = [style.points(across, up, "", style.faint(GREY, 0.5), 4)]
    for levels, normal, along in zip(quantiser.levels, axes.T, axes.T[::-1], strict=True):
        for edge in (levels[1:] + levels[:-1]) / 2:
            x, y = (edge * normal + np.outer([-2 * _REACH, 2 * _REACH], along)).T
            traces.append(style.line(x, y, "", GREY) | {"line": {"color": GREY, "width": 1}})
    method = "pca-rotated" if is_rotated else BASELINE
    dots = np.unique(rounded, axis=0)
    traces.append(style.points(dots[:, 0], dots[:, 1], "", colour_of(method), 11))
    frame = {"showticklabels": False, "showgrid": False, "constrain": "domain"}
    x = style.axis("", range=[-_REACH, _REACH], **frame)
    y = style.axis("", range=[-_REACH / 2, _REACH / 2], scaleanchor="x", **frame)
    error = np.std(rounded[:, 0] - cloud[:, 0]) / np.std(cloud[:, 0])
    return Chart(
        f"{METHODS[method].title}: off by {error:.0%} of the spread, along the cloud",
        "Each grey sample is stored as the large dot of its cell.",
        style.figure([trace | style.SILENT for trace in traces], x, y),
    )
