"""Builds the parts that charts share, as plain Plotly dictionaries that need no import."""

import colorsys
import html
from typing import Any

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.report.cards import ByDimension

Trace = dict[str, Any]

GREY = "#8A8F98"
PALETTE = (
    "#1F83C4",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D6402F",
    "#B5A300",
    "#8F6FE0",
    "#A9714B",
    GREY,
)
"""After Okabe and Ito's colour-blind-safe set, legible on white and on near-black."""
BLUE, ORANGE, GREEN, PINK, SKY, RED, OLIVE, VIOLET, BROWN, _ = PALETTE
_COLOURS = {
    "pca": BLUE,
    "rpe": ORANGE,
    "rtdr": GREEN,
    "distilled": RED,
    "pls": PINK,
    "pca-budget": SKY,
    "panel": VIOLET,
    "rpe-targeted": OLIVE,
    "forest": BROWN,
    "none": GREY,
    "pca-rotated": "#C2185B",
    "covariates": "#1A9BA8",
}
_GOLDEN_TURN = 0.381966
SILENT = {"showlegend": False, "hoverinfo": "skip"}
PERCENT = {"tickformat": ".0%", "tickvals": [0, 0.25, 0.5, 0.75, 1], "range": [-0.02, 1.04]}
"""For an axis of shares."""
_LONGEST_LABEL = 40


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> dict:
    legend = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0}
    frame = {
        "xaxis": x,
        "yaxis": y,
        "margin": {"l": 8, "r": 8, "t": 12, "b": 8},
        "legend": legend | {"font": {"size": 12}, "tracegroupgap": 0, "xref": "container"},
        "hoverlabel": {"namelength": -1},
    }
    return {"data": traces, "layout": frame | layout}


def framed(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> dict:
    """Make a figure for the shared legend, with fixed margins: Plotly draws twice to find them."""
    margin = {"l": 54, "r": 14, "t": 8, "b": 44, "autoexpand": False}
    x, y = x | {"automargin": False, "tickangle": 0}, y | {"automargin": False}
    return figure(traces, x, y, margin=margin, showlegend=False, **layout)


def axis(title: str, **settings: Any) -> dict[str, Any]:
    text = {"text": plain(title), "standoff": 8}
    return {"title": text, "automargin": True, "zeroline": False, **settings}


def log_axis(title: str, values: Any, descending: bool = False) -> dict[str, Any]:
    low, high = min(values), max(values)
    ends = np.log10([low, high]) + np.array([-1, 1]) * max(0.04, 0.035 * np.log10(high / low))
    steps = (1, 2, 5) if high <= 200 * low else (1, 3) if high <= 1000 * low else (1,)
    ticks = [step * 10**power for power in range(8) for step in steps]
    if sum(low <= tick <= high for tick in ticks) < 3:
        ticks = sorted({low, high})
    return axis(title, type="log", range=ends[:: -1 if descending else 1].tolist(), tickvals=ticks)


def line(x: Any, y: Any, name: str, colour: str, dash: str = "solid", **more: Any) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines" if isinstance(x, ByDimension) or len(x) > 1 else "markers",
        "x": listed(x),
        "y": listed(y),
        "name": plain(name),
        "line": {"color": colour, "dash": dash, "width": 2},
        **more,
    }


def method_line(x: Any, y: Any, method: str, **more: Any) -> Trace:
    title = METHODS[method].title
    return line(x, y, title, colour_of(method), dash_of(method), of=[method], **more)


def band(x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, opacity: float) -> Trace:
    outline = np.concatenate([x, x[::-1]]), np.concatenate([high, low[::-1]])
    fill = {"fill": "toself", "fillcolor": faint(colour, opacity)}
    return line(*outline, "", faint(colour, 0)) | fill | SILENT


def bin_shares(values: np.ndarray, edges: np.ndarray) -> list[Any]:
    """Return the shares of (..., m) values in even bins, and a zero to close a `histogram`."""
    rows, count = np.atleast_2d(values), len(edges) - 1
    places = (rows - edges[0]) * (count / (edges[-1] - edges[0]))
    bins = np.where((places >= 0) & (places <= count + 1e-9), np.fmin(places, count - 1), count)
    cells = bins.astype(np.intp) + (count + 1) * np.arange(len(rows))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(rows) * (count + 1)).reshape(len(rows), -1)
    counts[:, -1] = 0
    return rounded(counts.reshape(*values.shape[:-1], -1) / values.shape[-1])


def histogram(edges: np.ndarray, shares: Any, name: str, colour: str) -> Trace:
    """Draw an outline, through which other histograms stay visible."""
    outline = line(edges, shares, name, colour, yhoverformat=".1%")
    outline["line"] |= {"width": 1.5, "shape": "hv"}
    return outline | {"fill": "tozeroy", "fillcolor": faint(colour, 0.22)}


def points(x: Any, y: Any, name: str, colour: Any, size: int = 6, **more: Any) -> Trace:
    marker = {"color": colour, "size": size, **more.pop("marker", {})}
    trace = {"type": "scatter", "mode": "markers", "x": listed(x), "y": listed(y)}
    return trace | {"name": plain(name), "marker": marker, **more}


def bars(names: list[str], shares: Any, colour: str, title: str, **more: Any) -> dict:
    """Make a figure with one bar for each of the users' names, from the top down."""
    trace = {"type": "bar", "orientation": "h", "x": listed(shares), "marker": {"color": colour}}
    trace |= {"hovertemplate": "%{x:.2~%}<extra></extra>", **more}
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(short(n)) for n in names]}
    y = axis("", autorange="reversed", showgrid=False, **ticks)
    return figure([trace], axis(title, tickformat=".2~%", showgrid=True), y)


def diagonal(low: float, high: float) -> Trace:
    return line([low, high], [low, high], "", GREY, "dot") | SILENT


def upright(x: Any, dash: str = "solid", colour: str = GREY, width: float = 1) -> dict[str, Any]:
    """Make the shape of a vertical rule."""
    rule = {"color": colour, "width": width, "dash": dash}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": rule}


def label(text: Any, x: Any, y: Any, **more: Any) -> dict[str, Any]:
    """Make an annotation. On a logarithmic axis Plotly wants the logarithm of its place."""
    return {"text": text, "x": x, "y": y, "showarrow": False, "font": {"size": 11}, **more}


def colour_of(method: str) -> str:
    """Return a method's colour. One that has none gets a hue far from the last such method's."""
    if method in _COLOURS:
        return _COLOURS[method]
    turn = [name for name in METHODS if name not in _COLOURS].index(method)
    shades = colorsys.hls_to_rgb((0.88 + turn * _GOLDEN_TURN) % 1, 0.5, 0.5)
    return "#" + bytes(round(255 * shade) for shade in shades).hex().upper()


def dash_of(method: str) -> str:
    """Dash the lines of methods that do not read d numbers per member."""
    return "solid" if METHODS[method].fits_as_asked else "dash"


def faint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def plain(text: object) -> str:
    """Escape text, since Plotly reads tags in every label."""
    return html.escape(str(text), quote=False)


def short(text: str, most: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def significant(values: np.ndarray) -> np.ndarray:
    """Keep six digits, in whatever units the values are, so that they are shorter to send."""
    return np.array([float(f"{value:.6g}") for value in values.flat]).reshape(values.shape)


def rounded(values: np.ndarray, decimals: int = 3) -> list[Any]:
    """List values to finer than a pixel, which makes them a fifth as long to send."""
    return listed(np.round(values.astype(np.float64), decimals))


def listed(values: Any) -> Any:
    """List values as JSON holds them: it has null, but no NaN."""
    if isinstance(values, ByDimension):
        return values
    array = np.asarray(values)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        array = np.where(np.isfinite(array), array, np.array(None))
    return array.tolist()
