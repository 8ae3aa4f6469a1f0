"""Draws the widgets that several pages use: kept controls, tables, uploaders and charts.

Streamlit keeps a widget's callback until the session ends, so none may hold a table or a model.
Charts are drawn by the report's script, since `st.plotly_chart` goes to the server for each change.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import pandas as pd
import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from rpcore.dashboard import LIBRARY, session
from rpcore.dashboard.wording import literal
from rpcore.dashboard.workspace import Upload
from rpcore.errors import InputError
from rpcore.messages import counted
from rpcore.reading.formats.input_file import InputFile
from rpcore.report.cards import Chart, TableCard, as_json, asset
from rpcore.report.export import csv_bytes

T = TypeVar("T")
_ROW_HEIGHT = 30
_CORNER = 5000, 30
"""Rows and columns."""
_BY_DEFAULT = st.multiselect, st.segmented_control, st.pills
"""Widgets that call their first value `default`."""


def kept(
    widget: Callable[..., Any], label: str, key: str, default: Any, /, **arguments: Any
) -> Any:
    """Draw a widget whose value survives a page switch and a reload. None means blank.

    The value goes out on every run: one that is sent once is lost if the next run comes before a
    slow browser has drawn the widget.
    """
    value, options = value_of(key, default), arguments.get("options")
    is_open = arguments.get("accept_new_options")
    if options is not None and not is_open and widget != st.multiselect and value not in options:
        value = default
    if st.session_state.get(key, value) != value:  # another tab has changed it
        st.session_state[key] = value
    if default is None or is_open:  # a widget can be cleared only if it starts blank
        if value not in (None, []):
            st.session_state[key] = value
        if widget != st.multiselect:
            arguments["index" if widget == st.selectbox else "value"] = None
    elif widget in (st.selectbox, st.radio):
        arguments["index"] = arguments["options"].index(value)
    else:
        arguments["default" if widget in _BY_DEFAULT else "value"] = value
    chosen = session.workspace().choices[key] = _drawn()[key] = widget(label, key=key, **arguments)
    return chosen


def value_of(key: str, default: Any = None) -> Any:
    """Return the value of a `kept` widget, which need not have been drawn yet.

    The workspace's value counts unless the user has just changed it here. What a tab merely still
    shows must not undo a choice that was made in another.
    """
    choices, drawn = session.workspace().choices, _drawn()
    if key in st.session_state and (key not in drawn or st.session_state[key] != drawn[key]):
        choices[key] = drawn[key] = st.session_state[key]
    return choices.get(key, default)


def choose(key: str, value: Any) -> None:
    """Set a `kept` widget from a callback."""
    value_of(key)
    session.workspace().choices[key] = value


def _drawn() -> dict[str, Any]:
    """Return the values that this tab's `kept` widgets were last known to have."""
    return st.session_state.setdefault("drawn", {})


def show_table(
    table: pd.DataFrame, name: str = "", reading: str = "", most: int = 12, **more: Any
) -> None:
    """Draw a table, which scrolls past `most` rows. With a `name`, it can be downloaded."""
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


def show_corner(table: pd.DataFrame, every_column: bool = False, **more: Any) -> None:
    """Draw the start of a table that can be downloaded whole."""
    rows, columns = _CORNER
    corner = table.iloc[:rows, : None if every_column else columns]
    is_cut = corner.shape != table.shape
    show_table(
        corner, "", "This is the start. The download has all of it." if is_cut else "", **more
    )


def download(label: str, file: str, make: Callable[[], bytes], **arguments: Any) -> None:
    """Draw a download button. The bytes are made on the click, and nothing reruns."""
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


def ask_file(
    label: str,
    name: str,
    help: str | None = None,
    *,
    in_parts: bool = False,
    take: Callable[[Sequence[InputFile]], None] | None = None,
    remove: Callable[[], None] | None = None,
) -> Upload | None:
    """Draw an uploader, and return the workspace's upload of that name.

    The workspace takes each file over, since Streamlit loses it on a page switch. With `in_parts`,
    several files may make up one table.
    """
    turn = st.session_state.setdefault(f"uploads of {name}", 0)
    key = f"upload {name} {turn}"  # a new key empties the widget

    def arrived() -> None:
        files = st.session_state[key] if in_parts else [st.session_state[key]]
        # A slow browser announces a file again after it was taken over, and it is then deleted.
        if not (files and all(isinstance(file, UploadedFile) for file in files)):
            return
        st.session_state[f"uploads of {name}"] = turn + 1
        try:
            parts = _taken_over(files)
            take(parts) if take else session.workspace().hold(name, Upload.of(parts))
        except InputError as error:
            st.session_state[f"refused {name}"] = error.message

    st.file_uploader(label, key=key, help=help, accept_multiple_files=in_parts, on_change=arrived)
    if refusal := st.session_state.pop(f"refused {name}", None):
        show_error(refusal)
    if held := session.workspace().uploads.get(name):
        with st.container(horizontal=True, vertical_alignment="center"):
            count = f" ({counted(len(within), 'file')})" if (within := held.source.parts) else ""
            st.markdown(
                f":material/description: {literal(held.stamp.name)}{count}", width="content"
            )
            st.button(
                "Remove",
                f"remove {name}",
                on_click=remove or (lambda: session.workspace().forget(name)),
                type="tertiary",
                icon=":material/close:",
            )
    return held


def _taken_over(files: Sequence[UploadedFile]) -> list[InputFile]:
    parts = [InputFile(file.name, file.getvalue()) for file in sorted(files, key=lambda f: f.name)]
    context = get_script_run_ctx()
    # Streamlit keeps its own copy until the session ends, and has no public call that frees it.
    if context and isinstance(manager := context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in files:
            manager.remove_file(context.session_id, file.file_id)
    return parts


_MOUNT = (files("rpcore.dashboard") / "chart.js").read_text(encoding="utf-8")
_view = st.components.v2.component(
    "rpcore_cards", js=asset("cards.js") + _MOUNT, css=asset("cards.css"), isolate_styles=False
)
_made = WeakKeyDictionary[object, dict[str, tuple[object, Any]]]()


def show_chart(chart: Chart | None, key: str, height: int = 340) -> None:
    if chart is not None:
        show_view(as_json({"cards": [chart]}), key, 1, height)


def show_charts(charts: Sequence[Chart | TableCard], in_a_row: int, height: int) -> None:
    if charts:
        show_view(as_json({"cards": charts}), str(charts[0].title), in_a_row, height)


def once_for(source: object, name: str, variant: object, make: Callable[[], T]) -> T:
    """Return what `make` gives, whose last `variant` is kept as long as its `source` is."""
    made = _made.setdefault(source, {})
    last = made.get(name)
    if last is None or last[0] != variant:
        last = made[name] = variant, make()
    return last[1]


class Exclusion(NamedTuple):
    """What a chart offers for the samples that are selected in it."""

    label: str
    """Of the button, with {} for the count."""
    act: Callable[[list[int]], None]
    """Is given the samples' positions, in a callback."""


def show_view(
    json: str,
    name: str,
    in_a_row: int,
    height: int,
    slider: str = "",
    exclusion: Exclusion | None = None,
) -> int | None:
    """Draw cards, and return the dimension of their `slider` unless it is the opening one."""
    key = f"chart {name}"

    def exclude() -> None:
        if exclusion and (positions := st.session_state[key].get("excluded")):
            exclusion.act(positions)

    data = {"library": LIBRARY, "json": json, "key": slider, "columns": in_a_row, "height": height}
    state: Any = _view(
        key=key,
        data=data | {"exclusion": exclusion and exclusion.label},
        on_dimension_change=lambda: None,
        on_excluded_change=exclude,
    )
    return state.get("dimension")
