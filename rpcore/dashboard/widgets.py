"""Widgets that several pages use.

Streamlit keeps a widget's callback until the session ends, so none may hold a table or a model.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.literal import literal
from rpcore.errors import InputError
from rpcore.report.export import csv_bytes

_ROW_HEIGHT = 30
_BY_DEFAULT = st.multiselect, st.segmented_control, st.pills
"""Widgets that call their first value `default`."""


def kept(
    widget: Callable[..., Any], label: str, key: str, default: Any, /, **arguments: Any
) -> Any:
    """A widget whose value survives a page switch and a reload. None means blank.

    The value goes out on every run: one that is sent once is lost if the next run comes before a
    slow browser has drawn the widget.
    """
    value, options = value_of(key, default), arguments.get("options")
    is_open = arguments.get("accept_new_options")
    if options is not None and not is_open and widget != st.multiselect and value not in options:
        value = default
    if default is None or is_open:  # a widget can be cleared only if it starts blank
        if value not in (None, []):
            st.session_state[key] = value
        if widget != st.multiselect:
            arguments["index" if widget == st.selectbox else "value"] = None
    elif widget in (st.selectbox, st.radio):
        arguments["index"] = arguments["options"].index(value)
    else:
        arguments["default" if widget in _BY_DEFAULT else "value"] = value
    chosen = session.workspace().choices[key] = widget(label, key=key, **arguments)
    return chosen


def value_of(key: str, default: Any = None) -> Any:
    """Of a `kept` widget, which need not have been drawn yet."""
    return st.session_state.get(key, session.workspace().choices.get(key, default))


def choose(key: str, value: Any) -> None:
    """Set a `kept` widget from a callback."""
    session.workspace().choices[key] = value
    if key in st.session_state:  # else the entry would outlast the widget, and hide later choices
        st.session_state[key] = value


def show_table(
    table: pd.DataFrame, name: str = "", reading: str = "", most: int = 12, **more: Any
) -> None:
    """With a `name`, it can be downloaded. Past `most` rows it scrolls."""
    if table.empty:
        return
    height: Any = "content" if len(table) <= most else int((most + 1.5) * _ROW_HEIGHT)
    with st.container(gap="xsmall"):
        layout = {"height": height, "row_height": _ROW_HEIGHT, "hide_index": True}
        st.dataframe(table, placeholder="", **layout, **more)
        if name or reading:
            with st.container(horizontal=True, wrap=False):
                st.caption(literal(reading), width="stretch")
                if name:
                    download_table("CSV", name, lambda: table, type="tertiary", size="small")


def download(label: str, file: str, make: Callable[[], bytes], **arguments: Any) -> None:
    """The bytes are made on the click, and nothing reruns."""
    arguments = {"icon": ":material/download:", "key": f"download {label} {file}"} | arguments
    st.download_button(label, make, file, on_click="ignore", **arguments)


def download_table(label: str, name: str, make: Callable[[], pd.DataFrame], **more: Any) -> None:
    download(label, f"{name}.csv", lambda: csv_bytes(make()), mime="text/csv", **more)


def show_error(message: str) -> None:
    st.error(literal(message), icon=":material/error:")


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        st.warning(literal(warning), icon=":material/warning:")


def show_notes(notes: Iterable[str]) -> None:
    if lines := [f"- {literal(note)}" for note in notes]:
        st.markdown("\n".join(lines))


@contextmanager
def refusals() -> Iterator[None]:
    """Bad input ends the block with its message, and the rest of the page goes on."""
    try:
        yield
    except InputError as error:
        show_error(error.message)
