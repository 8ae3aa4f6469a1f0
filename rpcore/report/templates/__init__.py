"""Fills in the HTML pages."""

import base64
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from rpcore.messages import Wording, worded
from rpcore.report.cards import as_json, asset
from rpcore.report.export import csv_bytes
from rpcore.report.readouts import cautions, key_figures


def render(name: str, wording: Wording, **content: Any) -> str:
    """All text is escaped, with the settings that it mentions in this `wording`."""
    return _environment(wording).get_template(name).render(content)


@cache
def _environment(wording: Wording) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rpcore.report"),
        autoescape=True,
        trim_blocks=True,
        optimized=False,  # a page is mostly rendered once, so compiling it is the cost
        finalize=lambda value: worded(value, wording),
    )
    environment.filters["csv"] = lambda table: base64.b64encode(csv_bytes(table)).decode()
    environment.filters["json"] = lambda content: Markup(as_json(content))
    environment.globals.update(
        asset=lambda name: Markup(asset(name)),
        plotly=_plotly,
        key_figures=key_figures,
        cautions=cautions,
    )
    return environment


def _plotly() -> Markup:
    return Markup((files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"))
