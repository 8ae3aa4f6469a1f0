"""Cards on a page. The browser draws them with the script that the report uses too.

`st.plotly_chart` builds a chart anew for every change, and each takes a trip to the server.
"""

from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any
from weakref import WeakKeyDictionary

import streamlit as st

from rpcore.dashboard.plotly_script import LIBRARY
from rpcore.report.cards import Chart, as_json, asset

_MOUNT = (files("rpcore.dashboard") / "chart.js").read_text(encoding="utf-8")
_view = st.components.v2.component(
    "rpcore_cards", js=asset("cards.js") + _MOUNT, css=asset("cards.css"), isolate_styles=False
)
_made = WeakKeyDictionary[object, dict[str, tuple[object, str]]]()


def show_chart(chart: Chart | None, key: str, height: int = 340) -> None:
    if chart is not None:
        show_view(as_json({"cards": [chart]}), key, 1, height)


def show_charts(charts: Sequence[Chart], in_a_row: int, height: int) -> None:
    if charts:
        show_view(as_json({"cards": charts}), str(charts[0].title), in_a_row, height)


def once_for(source: object, name: str, variant: object, make: Callable[[], str]) -> str:
    """The JSON of a view, of which the last `variant` is kept for as long as its `source` is."""
    made = _made.setdefault(source, {})
    last = made.get(name)
    if last is None or last[0] != variant:
        last = made[name] = variant, make()
    return last[1]


def show_view(json: str, name: str, in_a_row: int, height: int, slider: str = "") -> int | None:
    """Views with the same `slider` move together. Gives its dimension, unless the opening one."""
    data = {"library": LIBRARY, "json": json, "key": slider, "columns": in_a_row}
    state: Any = _view(
        key=f"chart {name}", data=data | {"height": height}, on_dimension_change=lambda: None
    )
    return state.get("dimension")
