"""Draws the pictures of "How it works" and the charts of a paper's reproduction."""

from functools import cache
from itertools import cycle

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.samples import off_axis
from rpcore.engine.axes import axes_by_svd
from rpcore.evaluation.methods import METHODS
from rpcore.papers.exhibits import Exhibit
from rpcore.report import style
from rpcore.report.cards import Chart, TableCard
from rpcore.report.style import GREY

_COLOURS = style.VIOLET, style.RED
_SYMBOLS = "circle-open", "diamond-open"
_BINS = 30


def pca_angle() -> int:
    """Return the angle of PCA's line in degrees, from 0 to 179."""
    X = _cloud().X
    across, up = axes_by_svd(X - X.mean(axis=0)).basis[:, 0]
    return round(np.degrees(np.arctan2(up, across))) % 180


def random_angle() -> int:
    return int(np.random.default_rng().integers(180))


def cloud_chart(angle: int) -> Chart:
    cloud, direction = _cloud(), _direction(angle)
    reach = float(np.abs(cloud.X).max()) * 1.05
    shadows = np.outer(cloud.X @ direction, direction)
    wall = np.outer([-2 * reach, 2 * reach], direction)
    traces = [style.line(wall[:, 0], wall[:, 1], "", GREY) | style.SILENT]
    for k, (colour, symbol) in enumerate(zip(_COLOURS, _SYMBOLS, strict=True)):
        (across, up), marker = cloud.X[cloud.y == k].T, {"symbol": symbol}
        name = f"Group {cloud.classes[k]}"
        traces.append(style.points(across, up, name, colour, marker=marker, hoverinfo="skip"))
    mixed = [_COLOURS[k] for k in cloud.y]  # one trace, so that neither group covers the other
    traces.append(style.points(shadows[:, 0], shadows[:, 1], "", mixed) | style.SILENT)
    frame = {"range": [-reach, reach], "showticklabels": False, "showgrid": False}
    x = style.axis("First measurement", constrain="domain", **frame)
    y = style.axis("Second measurement", scaleanchor="x", constrain="domain", **frame)
    reading = (
        "Hollow marks are samples, each with two numbers; solid dots are their shadows on the line."
    )
    return Chart("A cloud of points", reading, style.figure(traces, x, y))


def shadow_chart(angle: int) -> Chart:
    cloud = _cloud()
    along = cloud.X @ _direction(angle)
    edges = np.histogram_bin_edges(along, _BINS)
    traces = [
        style.histogram(
            edges, style.bin_shares(along[cloud.y == k], edges), f"Group {name}", _COLOURS[k]
        )
        for k, name in enumerate(cloud.classes)
    ]
    right = np.mean((along > np.median(along)) == cloud.y)
    x, y = (
        style.axis("Place on the line", showticklabels=False),
        style.axis("Share of the group", tickformat=".0%"),
    )
    return Chart(
        f"Its shadow: a cut in the middle sorts {max(right, 1 - right):.0%} correctly",
        "The less the two colours overlap, the more this one number says about the group.",
        style.figure(traces, x, y),
    )


@cache
def _cloud() -> Dataset:
    return off_axis(rows=200, features=2, stretch=2.0)


def _direction(angle: int) -> np.ndarray:
    return np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])


_OTHER_COLOURS = style.VIOLET, style.RED, style.BROWN, style.OLIVE, style.GREY
"""For series that are none of our methods."""


def exhibit_chart(exhibit: Exhibit) -> Chart | None:
    plan, table = exhibit.chart, exhibit.table
    if plan is None:
        return None
    traces = [style.diagonal(0, 1)] if plan.kind == "pp" else []
    spare = cycle(_OTHER_COLOURS)
    for key, rows in table.groupby(plan.series, sort=False) if plan.series else [("", table)]:
        ours = key in METHODS
        name, x, y = METHODS[key].title if ours else key, rows[plan.x], rows[plan.y]
        colour = style.colour_of(key) if ours else next(spare)
        if plan.kind == "points":
            traces.append(style.points(x, y, name, style.faint(colour, 0.7)))
        elif plan.kind == "bars":
            bars = {"type": "bar", "orientation": "h", "x": style.listed(y), "y": style.listed(x)}
            traces.append(bars | {"name": style.plain(name), "marker": {"color": colour}})
        else:
            dash = style.dash_of(key) if ours else "solid"
            mode = "lines+markers" if len(rows) < 25 else "lines"
            traces.append(style.line(x, y, name, colour, dash, mode=mode))
    falling = plan.x == "Dimension"
    across = style.axis(plan.x, autorange="reversed" if falling else True)
    if plan.log_x:
        across = style.log_axis(plan.x, table[plan.x].dropna().tolist(), falling)
    up = style.axis(plan.y)
    if plan.kind == "bars":  # lying down, so that a phone has room for their names
        across, up = up | {"showgrid": True}, style.axis("", autorange="reversed", showgrid=False)
    figure = style.figure(traces, across, up, showlegend=bool(plan.series))
    return Chart(exhibit.title, exhibit.caption, figure)


def exhibit_table(exhibit: Exhibit) -> TableCard:
    """Make a card whose headings wrap, and whose first column stays in view on a phone."""
    cells = exhibit.table.map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else str(cell))
    rows = cells.where(exhibit.table.notna(), "").to_numpy().tolist()
    return TableCard(exhibit.title, exhibit.caption, list(cells.columns), rows)
