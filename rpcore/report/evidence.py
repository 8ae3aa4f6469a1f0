"""Behind the verdict: what each score costs, the test against guessing, the columns."""

import numpy as np

from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.verdict import Verdict
from rpcore.evaluation.verdict.words import number
from rpcore.report import style
from rpcore.report.cards import Chart
from rpcore.report.curves import level_marks, score_axis, star
from rpcore.report.style import GREY, colour_of

_BARS = 15
_BINS = 25


def verdict_charts(result: SweepResult, verdict: Verdict) -> list[Chart]:
    return list(filter(None, [budget_chart(result, verdict), permutation_chart(verdict)]))


def column_charts(result: SweepResult, verdict: Verdict) -> list[Chart]:
    """None of them for a run that holds no features."""
    return list(filter(None, [ranking_chart(result), selection_chart(verdict)]))


def budget_chart(result: SweepResult, verdict: Verdict) -> Chart:
    metric, features = result.metric, result.about.features
    reads = np.concatenate([[features], *(own.reads for own in result.by_method.values())])
    ends = [int(reads.min()), int(reads.max())]
    traces, labels = level_marks(result, metric, ends)
    for name, own in result.by_method.items():
        x, first = np.unique(own.reads, return_index=True)
        trace = style.method_line(x, pooled(result, own, metric)[first], name, marker={"size": 9})
        del trace["of"]  # it has a legend of its own, and hides no rival
        traces.append(trace | {"legendgroup": name, "yhoverformat": ".4g"})
    y_axis = score_axis(result, metric, traces)
    if verdict.recommendation:
        traces.append(star(result, verdict, metric, verdict.recommendation.numbers_read))
        del traces[-1]["of"]
    place = {"yref": "paper", "xanchor": "left", "textangle": -90, "opacity": 0.75}
    labels.append(style.label(f"all {features:,} columns", float(np.log10(features)), 0.4, **place))
    return Chart(
        "Score against numbers read",
        "The comparison at equal budget: an ensemble reads members × dimension numbers of each "
        "row. Left of the dotted line, nothing is reduced.",
        style.figure(
            traces,
            style.log_axis("Numbers read per row", ends, descending=True),
            y_axis,
            shapes=[style.upright(features, "dot")],
            annotations=labels,
            showlegend=True,
        ),
    )


def permutation_chart(verdict: Verdict) -> Chart | None:
    test = verdict.permutations
    if test is None:
        return None
    edges = np.histogram_bin_edges(test.null, _BINS)
    low, high = min(edges[0], test.observed), max(edges[-1], test.observed)
    heap = style.histogram(edges, style.bin_shares(test.null, edges), "Shuffled target", GREY)
    colour, room = colour_of(verdict.focus.method), 0.05 * (high - low)
    side = "right" if test.observed > (low + high) / 2 else "left"
    text = f"<b>The real target: {number(test.observed)}</b><br>p = {test.p:.2g}"
    place = {"yref": "paper", "xanchor": side, "yanchor": "top", "align": side}
    return Chart(
        "Test against guessing",
        f"{test.description} A real signal stands clear of the grey heap.",
        style.figure(
            [heap],
            style.axis(test.statistic, range=[low - room, high + room]),
            style.axis("Share of shuffles", tickformat=".0%", rangemode="tozero"),
            shapes=[style.upright(test.observed, colour=colour, width=3)],
            annotations=[style.label(text, test.observed, 1, **place)],
            showlegend=False,
        ),
    )


def ranking_chart(result: SweepResult) -> Chart | None:
    if (ranking := result.ranking) is None or not len(ranking.names):
        return None
    names, shares = list(ranking.names[:_BARS]), ranking.shares[:_BARS]
    return Chart(
        "Leading features",
        "The columns that go most closely with the target, each taken alone, in training rows.",
        style.bars(names, shares, style.BLUE, "Variance shared with the target"),
    )


def selection_chart(verdict: Verdict) -> Chart | None:
    if (chosen := verdict.selections) is None:
        return None
    names = sorted(chosen.shares, key=lambda name: -chosen.shares[name])[:_BARS]
    shares = [chosen.shares[name] for name in names]
    figure = style.bars(names, shares, colour_of("panel"), "Share of folds")
    figure["layout"]["xaxis"] |= style.PERCENT | {"range": [0, 1.04]}
    return Chart(
        f"Columns chosen for a panel of {chosen.dimension}",
        f"The folds chose {len(chosen.shares):,} different columns. One that all of them "
        "chose is a safe pick; the others have stand-ins.",
        figure,
    )
