"""A result in a notebook: a Plotly figure, and HTML that needs no network."""

from typing import TYPE_CHECKING, Any

from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.verdict import Verdict
from rpcore.messages import as_keyword
from rpcore.report.explorer import explorer
from rpcore.report.style import plain
from rpcore.report.templates import render

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def result_html(result: SweepResult, verdict: Verdict) -> str:
    """The verdict, which shows even where scripts do not run, and a frame with the charts.

    In a frame of their own, results meet neither each other nor the notebook's module loader.
    """
    frame = render("frame.html", as_keyword, explorer=explorer(result, verdict))
    return render("notebook.html", as_keyword, result=result, verdict=verdict, frame=frame)


def result_figure(result: SweepResult, verdict: Verdict, dimension: int | None = None) -> "Figure":
    """The four charts under one legend, in which the methods that are not drawn can be clicked."""
    from plotly.subplots import make_subplots

    view = explorer(result, verdict, dimension)
    drawn = [entry["method"] for entry in view.legend if entry["shown"]]
    at = f" at dimension {view.dimension}" if view.dimension else ""
    titles = [f"{chart.title}{at if place >= 2 else ''}" for place, chart in enumerate(view.cards)]
    figure = make_subplots(2, 2, subplot_titles=titles, vertical_spacing=0.16)
    for place, chart in enumerate(view.cards):
        cell = {"row": 1 + place // 2, "col": 1 + place % 2}
        traces = chart.at(view.dimension).figure["data"]
        for trace, source in zip(traces, chart.figure["data"], strict=True):
            figure.add_trace(trace | _in_legend(source, drawn, place == 0), **cell)
        layout = chart.figure["layout"]
        figure.update_xaxes(layout["xaxis"], **cell).update_yaxes(layout["yaxis"], **cell)
        suffix = str(place + 1) if place else ""
        for shape in layout.get("shapes", ()):
            figure.add_shape(_on_axes(shape, suffix), opacity=1)
        for label in layout.get("annotations", ()):
            figure.add_annotation(_on_axes(label, suffix))
    title = {"text": plain(verdict.headline), "font": {"size": 14}}
    return figure.update_layout(title=title, template="simple_white", height=720)


def _in_legend(trace: dict[str, Any], drawn: list[str], is_first: bool) -> dict[str, Any]:
    if "of" not in trace:
        return {"showlegend": False}
    method = trace["of"][0]
    return {
        "legendgroup": method,
        "showlegend": is_first and trace.get("showlegend", True),
        "visible": method in drawn or "legendonly",
    }


def _on_axes(mark: dict[str, Any], suffix: str) -> dict[str, Any]:
    """What filled its chart's paper fills its part of the figure."""
    return mark | {
        f"{side}ref": side + suffix + (" domain" if mark.get(f"{side}ref") == "paper" else "")
        for side in "xy"
    }
