"""Closer looks at one dimension."""

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.seeds import sample_rows
from rpcore.verdict.diagnostics import at_dimension, confusion
from rpcore.views import style
from rpcore.views.style import PALETTE, Chart, Trace, colour_of

_MOST_POINTS = 1500
_MOST_LABELLED = 15
_SYMBOLS = ("circle", "diamond", "square", "x")


def mistakes_chart(result: Result, method: str, dimension: int) -> Chart:
    outcome = result.outcomes[method]
    at, colour = outcome.place(dimension) or 0, colour_of(method)
    if result.about.classes:
        return _confusion_chart(confusion(result, outcome, at), result.about.classes, colour)
    some = sample_rows(len(result.held_rows), _MOST_POINTS, 0)
    actual, predicted = result.y[result.held_rows[some]], outcome.predicted[at, some]
    dots = style.points(actual, predicted, METHODS[method].title, style.faint(colour, 0.7))
    target = style.short(result.about.target)
    return Chart(
        "Predicted against actual",
        "Each dot is a held-out row; the nearer the diagonal, the better its prediction.",
        style.figure(
            [style.diagonal(actual.min(), actual.max()), dots],
            style.axis(f"Actual {target}"),
            style.axis(f"Predicted {target}"),
            showlegend=False,
        ),
    )


def training_chart(result: Result, dimension: int) -> Chart:
    rows = {
        name: [outcome.scores[key + result.metric][:, at].mean() for key in ("train_", "")]
        for name, outcome, at in at_dimension(result, dimension)
    }
    return Chart(
        "Training against held-out score",
        "A wide gap between the ring (training rows) and the dot (held-out rows) is overfitting.",
        _rings_and_dots(result, rows),
    )


def members_chart(result: Result, dimension: int) -> Chart | None:
    rows = {
        name: [*own.alone[:, :, at].mean(axis=0), own.scores[result.metric][:, at].mean()]
        for name, own, at in at_dimension(result, dimension)
        if own.alone.size
    }
    reading = "Rings are the first members, each alone, and the dot is all of them together."
    chart = Chart("Single members against the ensemble", reading, _rings_and_dots(result, rows))
    return chart if rows else None


def mapped_methods(result: Result) -> list[str]:
    """PCA at equal budget has PCA's own first two dimensions."""
    drawn = [name for name, own in result.outcomes.items() if own.scatter is not None]
    return [name for name in drawn if not (METHODS[name].at_budget and "pca" in drawn)]


def scatter_chart(result: Result, method: str) -> Chart:
    outcome = result.outcomes[method]
    assert outcome.scatter is not None
    some = sample_rows(len(outcome.scatter), _MOST_POINTS, 0)
    Z, y = outcome.scatter[some], result.y[result.scatter_rows[some]]
    if result.about.classes:
        traces = [
            style.points(
                Z[y == k, 0],
                Z[y == k, 1],
                style.short(name),
                PALETTE[k % len(PALETTE)],
                marker={"symbol": _SYMBOLS[k // len(PALETTE) % len(_SYMBOLS)], "opacity": 0.7},
            )
            for k, name in enumerate(result.about.classes)
        ]
    else:
        bar = {"title": {"text": style.plain(style.short(result.about.target))}, "thickness": 12}
        scale = {"colorscale": "Viridis", "colorbar": bar}
        traces = [style.points(Z[:, 0], Z[:, 1], "", style.listed(y), marker=scale)]
    return Chart(
        METHODS[method].title + (", first member" if outcome.members > 1 else ""),
        "Rows in the first two dimensions, training rows included; colours that part are signal.",
        style.figure(
            traces,
            style.axis("Dimension 1"),
            style.axis("Dimension 2"),
            showlegend=0 < len(result.about.classes) <= _MOST_LABELLED,
        ),
    )


def _confusion_chart(counts: np.ndarray, classes: tuple[str, ...], colour: str) -> Chart:
    names = [style.plain(style.short(name)) for name in classes]
    cells = {
        "type": "heatmap",
        "z": style.listed(counts),
        "colorscale": [[0, "#F3F5F8"], [1, colour]],
        "showscale": False,
        "hovertemplate": "%{z} rows<extra></extra>",
        "xgap": 1,
        "ygap": 1,
    }
    if len(classes) <= _MOST_LABELLED:
        cells["texttemplate"] = "%{z}"
    ticks = {"tickvals": list(range(len(names))), "ticktext": names, "showgrid": False}
    return Chart(
        "Confusion matrix",
        "Held-out rows on the diagonal were right; any other cell shows what was taken for what.",
        style.figure(
            [cells],
            style.axis("Predicted", **ticks),
            style.axis("Actual", autorange="reversed", **ticks),
        ),
    )


def _rings_and_dots(result: Result, rows: dict[str, list[float]]) -> dict:
    """One line for each method: its last value as a dot, the others as rings."""
    traces: list[Trace] = []
    for name, values in rows.items():
        symbols: dict[str, list] = {"symbol": ["circle-open"] * (len(values) - 1) + ["circle"]}
        symbols["size"] = [10] * (len(values) - 1) + [14]
        titles = [METHODS[name].title] * len(values)
        traces.append(style.points(values, titles, "", colour_of(name), marker=symbols))
    x, y = style.axis(METRICS[result.metric].title), style.axis("", range=[len(rows) - 0.5, -0.5])
    return style.figure(traces, x, y, showlegend=False)
