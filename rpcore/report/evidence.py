"""Draws the evidence for a verdict: each score's cost, the test against guessing, the columns."""

from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.spectra import wavelengths_of
from rpcore.evaluation.loadings import Loadings, loadings_of
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.verdict import RunResult, Verdict
from rpcore.evaluation.verdict.words import number
from rpcore.model.model import FittedModel
from rpcore.report import style
from rpcore.report.cards import Chart
from rpcore.report.curves import level_marks, score_axis, star
from rpcore.report.style import GREY, colour_of

_BARS = 15
_BINS = 25


def verdict_charts(result: SweepResult, verdict: Verdict) -> list[Chart]:
    return list(filter(None, [budget_chart(result, verdict), permutation_chart(verdict)]))


def column_charts(result: SweepResult, verdict: Verdict) -> list[Chart]:
    """Draw the charts of columns, of which a run that holds no features has none."""
    return list(filter(None, [ranking_chart(result), selection_chart(verdict)]))


def budget_chart(result: SweepResult, verdict: Verdict) -> Chart:
    metric, features = result.metric, result.about.features
    reads = np.concatenate([[features], *(scored.reads for scored in result.by_method.values())])
    ends = [int(reads.min()), int(reads.max())]
    traces, labels = level_marks(result, metric, ends)
    for name, scored in result.by_method.items():
        x, first = np.unique(scored.reads, return_index=True)
        trace = style.method_line(
            x, pooled(result, scored, metric)[first], name, marker={"size": 9}
        )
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
    panel = next(name for name, method in METHODS.items() if method.keeps_columns)
    figure = style.bars(names, shares, colour_of(panel), "Share of folds")
    figure["layout"]["xaxis"] |= style.PERCENT | {"range": [0, 1.04]}
    return Chart(
        f"Columns chosen for a panel of {chosen.dimension}",
        f"The folds chose {len(chosen.shares):,} different columns. One that all of them "
        "chose is a safe pick; the others have stand-ins.",
        figure,
    )


_MODEL_BARS, _BARS_BESIDE = 20, 5


def importance_chart(model: FittedModel) -> Chart:
    bands = wavelengths_of(model.schema.features)
    return _bars(model) if bands is None else _spectrum(model, bands)


def _bars(model: FittedModel) -> Chart:
    importance = model.require_predictor().importance
    top = np.argsort(-importance.shares, kind="stable")[:_MODEL_BARS]
    names = [model.schema.features[column] for column in top]
    colour, spans = style.colour_of(model.method), _whiskers(model, top)
    return Chart(
        "Which features matter",
        "The longer the bar, the more the predictions move with that column; whiskers span the "
        "folds.",
        style.bars(names, importance.shares[top], colour, "Share of importance", error_x=spans),
    )


def _spectrum(model: FittedModel, bands: np.ndarray) -> Chart:
    """Draw importance along the wavelengths, with any other columns as bars beside it."""
    importance, colour = model.require_predictor().importance, style.colour_of(model.method)
    order = np.argsort(bands)[: np.count_nonzero(~np.isnan(bands))]
    traces = [
        style.band(bands[order], importance.low[order], importance.high[order], colour, 0.2),
        style.line(bands[order], importance.shares[order], "Importance", colour),
    ]
    y = style.axis("Share of importance", tickformat=".2~%", rangemode="tozero")
    figure = style.figure(traces, style.axis("Wavelength"), y, showlegend=False)
    reading = (
        "Peaks are the wavelengths that the predictions move with most; the band spans the folds."
    )
    others = [column for column in np.argsort(-importance.shares) if np.isnan(bands[column])]
    if not others:
        return Chart("Which wavelengths matter", reading, figure)
    others = others[
        : max(_BARS_BESIDE, int(np.sum(importance.shares[others] > importance.shares[order].max())))
    ]
    others = others[:_MODEL_BARS]
    names = [style.plain(style.short(model.schema.features[column])) for column in others]
    bars = {"type": "bar", "y": style.listed(importance.shares[others]), "xaxis": "x2", "name": ""}
    traces.append(bars | {"marker": {"color": colour}, "error_y": _whiskers(model, others)})
    split = 1 - min(0.06 + 0.07 * len(others), 0.5)
    figure["layout"]["xaxis"]["domain"] = [0, split - 0.04]
    figure["layout"]["xaxis2"] = style.axis(
        "Other columns",
        domain=[split, 1],
        tickvals=list(range(len(names))),
        ticktext=names,
        tickangle=-40,
        ticklabeloverflow="allow",
    )
    return Chart("Which wavelengths and other columns matter", reading, figure)


def _whiskers(model: FittedModel, columns: Any) -> dict[str, Any]:
    importance = model.require_predictor().importance
    return {
        "array": style.listed((importance.high - importance.shares)[columns]),
        "arrayminus": style.listed((importance.shares - importance.low)[columns]),
        "color": GREY,
        "thickness": 1,
    }


def loadings_charts(run: RunResult, dataset: Dataset) -> list[Chart]:
    """Draw the loadings of a run's recommendation, which are fitted on its table."""
    loadings = loadings_of(dataset, run)
    return [_loadings_chart(loadings, loadings.method == run.verdict.focus.method)]


def _loadings_chart(loadings: Loadings, is_recommended: bool) -> Chart:
    """Draw signed weights along the wavelengths of a spectrum, or else for the leading columns."""
    title = f"Loadings: {METHODS[loadings.method].title} at dimension {loadings.dimension}"
    colours = colour_of(loadings.method), GREY, style.OLIVE
    series = list(zip(loadings.components, loadings.weights.T, colours, strict=False))
    weight = style.axis("Weight", zeroline=True, zerolinecolor=GREY)
    reading = (
        "Each reduced number is a weighted sum of the preprocessed columns: a positive weight "
        "raises it, and a negative one lowers it."
    )
    if loadings.are_slopes:
        reading = "How the target moves with each kept column, while the others are held still."
    elif loadings.dimension > len(series):
        reading += f" These are the first {len(series)}."
    if not is_recommended:
        reading += " The method in the verdict has no single set of weights, so this one stands in."

    bands = None if loadings.are_slopes else wavelengths_of(loadings.names)
    strength = np.abs(loadings.weights).max(axis=1)
    if bands is not None:
        order = np.argsort(bands)[: np.count_nonzero(~np.isnan(bands))]
        if others := [at for at in np.argsort(-strength) if np.isnan(bands[at])][:_BARS_BESIDE]:
            beside = (f"{loadings.names[at]} {loadings.weights[at, 0]:+.2f}" for at in others)
            reading += f" Other columns, in the first number: {', '.join(beside)}."
        traces = [
            style.line(
                bands[order], style.rounded(weights[order], 5), style.short(name, 60), colour
            )
            for name, weights, colour in series
        ]
        figure = style.figure(traces[::-1], style.axis("Wavelength"), weight, showlegend=True)
    else:
        top = np.argsort(-strength, kind="stable")[:_BARS]
        figure = style.bars([loadings.names[at] for at in top], [], GREY, "")
        bar = figure["data"][0] | {"hovertemplate": "%{x:+.3f}<extra></extra>"}
        figure["data"] = [
            bar
            | {"x": style.listed(weights[top]), "marker": {"color": colour}}
            | {"name": style.plain(style.short(name, 60))}
            for name, weights, colour in series
        ]
        figure["layout"] |= {"xaxis": weight, "showlegend": True}
    figure["layout"]["legend"]["traceorder"] = "normal" if bands is None else "reversed"
    return Chart(title, reading, figure)
