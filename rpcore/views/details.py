"""Closer looks at one method's held-out rows."""

from collections.abc import Collection

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.seeds import sample_rows
from rpcore.verdict.diagnostics import confusion, roc
from rpcore.verdict.pooling import pooled
from rpcore.verdict.words import number
from rpcore.views import style
from rpcore.views.cards import ByDimension, Chart, affordable, by_dimension
from rpcore.views.style import PALETTE, Trace, colour_of

_MOST_POINTS = 1000
_MOST_LABELLED = 15
_SYMBOLS = ("circle", "diamond", "square", "x")
_FALSE_POSITIVES = np.linspace(0, 1, 101)


def confusion_chart(result: Result, method: str, needed: Collection[int]) -> Chart:
    """`needed` are the dimensions that it must have, if it cannot afford them all."""
    outcome, classes = result.outcomes[method], result.about.classes
    places = affordable(outcome.dims, len(classes) ** 2, needed)
    dims, colour = outcome.dims[places], colour_of(method)
    cells = {
        "type": "heatmap",
        "z": by_dimension(dims, (confusion(result, outcome, at).tolist() for at in places)),
        "zmin": 0,
        "colorscale": [[0, "#F3F5F8"], [1, colour]],
        "showscale": False,
        "hovertemplate": "%{y} taken for %{x}: %{z} rows<extra></extra>",
        "xgap": 1,
        "ygap": 1,
    }
    if len(classes) <= _MOST_LABELLED:
        cells["texttemplate"] = "%{z}"
    names = {str(k): style.plain(style.short(name)) for k, name in enumerate(classes)}
    ticks = {"labelalias": names, "dtick": -(-len(classes) // _MOST_LABELLED), "showgrid": False}
    x, y = style.axis("Predicted", **ticks), style.axis("Actual", autorange="reversed", **ticks)
    return Chart(
        _titled("Confusion matrix", method, dims),
        "Held-out rows on the diagonal were right; any other cell shows what was taken for what.",
        style.figure([cells], x, y),
    )


def roc_chart(result: Result, method: str, needed: Collection[int]) -> Chart | None:
    """None for a run that holds no probabilities."""
    outcome = result.outcomes[method]
    if outcome.probabilities is None:
        return None
    places = affordable(outcome.dims, outcome.probabilities[0].size, needed)
    dims, found = outcome.dims[places], [roc(result, outcome, at) for at in places]
    if not found[0]:
        return None
    # (dimension, class, rate); with many classes, their mean stands for them.
    rates = np.array([[np.interp(_FALSE_POSITIVES, c[1], c[2]) for c in own] for own in found])
    areas = np.array([[area for *_, area in own] for own in found])
    names = [style.short(name) for name, *_ in found[0]]
    if len(names) > len(PALETTE):
        names, rates = ["Mean of the classes"], rates.mean(axis=1, keepdims=True)
    traces = [style.diagonal(0, 1)]
    for k, name in enumerate(names):
        x, y = np.r_[0, _FALSE_POSITIVES].round(2), np.pad(rates[:, k], ((0, 0), (1, 0)))
        colour = PALETTE[k] if len(names) > 1 else colour_of(method)
        traces.append(style.line(x, by_dimension(dims, style.rounded(y)), name, colour))
    across, up = (style.axis(f"{kind} positives", **style.PERCENT) for kind in ("False", "True"))
    return Chart(
        _titled("ROC curve", method, dims),
        "Each class against the rest: the nearer the top left corner, the better it is told apart.",
        style.figure(traces, across, up, showlegend=True),
        [{"text": by_dimension(dims, (f"AUC {area:.3f}" for area in areas.mean(axis=1)))}],
    )


def prediction_chart(result: Result, method: str, needed: Collection[int]) -> Chart:
    outcome, some = result.outcomes[method], sample_rows(len(result.held_rows), _MOST_POINTS, 0)
    places = affordable(outcome.dims, len(some), needed)
    dims, actual = outcome.dims[places], result.y[result.held_rows[some]]
    decimals = 4 - int(np.log10(np.ptp(actual) or 1))
    predicted = by_dimension(dims, style.rounded(outcome.predicted[places][:, some], decimals))
    dots = style.points(actual, predicted, "", style.faint(colour_of(method), 0.7))
    target, name = style.short(result.about.target or ""), error_name(result)
    errors = (f"{name} {number(error)}" for error in pooled(result, outcome, "rmse")[places])
    return Chart(
        _titled("Predicted against actual", method, dims),
        "Each dot is a held-out row; the nearer the diagonal, the better its prediction.",
        style.figure(
            [style.diagonal(actual.min(), actual.max()), dots],
            style.axis(f"Actual {target}"),
            style.axis(f"Predicted {target}"),
            showlegend=False,
        ),
        [{"text": by_dimension(dims, errors)}],
    )


def error_name(result: Result) -> str:
    """Chemometrics tells the error of a cross-validation from that of one set of new rows."""
    return "RMSECV" if result.planned_splits > 1 else "RMSEP"


def recall_chart(result: Result, method: str, needed: Collection[int]) -> Chart:
    outcome, steps = result.outcomes[method], min(result.settings.neighbours, 20)
    edges = (np.arange(steps + 2) - 0.5) / steps
    shares = by_dimension(outcome.dims, style.bin_shares(outcome.predicted, edges))
    outline = style.histogram(edges, shares, METHODS[method].title, colour_of(method))
    x = style.axis("Neighbours kept", tickformat=".0%")
    y = style.axis("Share of rows", tickformat=".0%", rangemode="tozero")
    return Chart(
        _titled("Recall of each row", method, outcome.dims),
        "A tail on the left is rows that lose their neighbours, which the mean hides.",
        style.figure([outline], x, y, showlegend=False),
    )


def mapped_methods(result: Result) -> list[str]:
    """PCA at equal budget has PCA's own first two dimensions."""
    drawn = [name for name, own in result.outcomes.items() if own.scatter is not None]
    return [name for name in drawn if not (METHODS[name].at_budget and "pca" in drawn)]


def held_out_map(result: Result, method: str) -> tuple[np.ndarray, np.ndarray]:
    """(m, 2) coordinates and (m,) targets."""
    scatter = result.outcomes[method].scatter
    assert scatter is not None
    some = sample_rows(len(scatter), _MOST_POINTS, 0)
    return scatter[some], result.y[result.scatter_rows[some]]


def map_chart(result: Result, method: str, dots: list[Trace]) -> Chart:
    first = ", first member" if result.outcomes[method].members > 1 else ""
    x, y = style.axis("Dimension 1"), style.axis("Dimension 2")
    return Chart(
        f"2-D map: {METHODS[method].title}{first}",
        "Held-out rows only, placed by a projection that never saw them.",
        style.figure(dots, x, y, showlegend=1 < len(dots) <= _MOST_LABELLED),
    )


def dots_by_class(Z: np.ndarray, y: np.ndarray, classes: tuple[str, ...]) -> list[Trace]:
    return [
        style.points(
            Z[y == k, 0],
            Z[y == k, 1],
            style.short(name),
            PALETTE[k % len(PALETTE)],
            7,
            marker={"symbol": _SYMBOLS[k // len(PALETTE) % len(_SYMBOLS)], "opacity": 0.8},
        )
        for k, name in enumerate(classes)
    ]


def dots_by_value(Z: np.ndarray, y: np.ndarray, target: str) -> list[Trace]:
    bar = {"title": {"text": style.plain(style.short(target)), "side": "right"}, "thickness": 12}
    rim = {"color": style.GREY, "width": 0.5}  # the scale's dark end, on a dark page
    scale = {"colorscale": "Viridis", "colorbar": bar, "line": rim}
    return [style.points(Z[:, 0], Z[:, 1], "", style.listed(y), 8, marker=scale)]


def _titled(title: str, method: str, dims: np.ndarray) -> ByDimension:
    """With the dimension that is drawn, which is not the slider's where the method lacks that."""
    at = (f" at dimension {d}" if d else "" for d in dims)
    return by_dimension(dims, (f"{title}: {METHODS[method].title}{where}" for where in at))
