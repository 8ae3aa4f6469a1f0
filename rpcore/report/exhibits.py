"""The charts of a paper's reproduction."""

from itertools import cycle

from rpcore.evaluation.methods import METHODS
from rpcore.papers.exhibits import Exhibit
from rpcore.report import style
from rpcore.report.cards import Chart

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
            bars = {"type": "bar", "x": style.listed(x), "y": style.listed(y)}
            traces.append(bars | {"name": style.plain(name), "marker": {"color": colour}})
        else:
            dash = style.dash_of(key) if ours else "solid"
            mode = "lines+markers" if len(rows) < 25 else "lines"
            traces.append(style.line(x, y, name, colour, dash, mode=mode))
    falling = plan.x == "Dimension"
    across = style.axis(plan.x, autorange="reversed" if falling else True)
    if plan.log_x:
        across = style.log_axis(plan.x, table[plan.x].dropna().tolist(), falling)
    figure = style.figure(traces, across, style.axis(plan.y), showlegend=bool(plan.series))
    return Chart(exhibit.title, exhibit.caption, figure)
