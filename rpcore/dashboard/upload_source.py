"""The Data page for a user's own table: its files, how they were read, and the overrides."""

from contextlib import suppress
from functools import partial

import streamlit as st

from rpcore.dashboard import loading, reading_form, session
from rpcore.dashboard.forms import Form
from rpcore.dashboard.labels import label_of, title_of
from rpcore.dashboard.literal import literal
from rpcore.dashboard.questions import ask_about_refusal
from rpcore.dashboard.status import show_notice
from rpcore.dashboard.summary import show_loaded
from rpcore.dashboard.uploads import ask_file
from rpcore.dashboard.widgets import show_table
from rpcore.dashboard.workspace import Loaded, Upload
from rpcore.errors import InputError
from rpcore.messages import listed, mentions_in
from rpcore.reading import inspection
from rpcore.reading.options import COLUMNS, FURTHER_FILES, LAYOUT, ReadOptions
from rpcore.reading.read import FILE_TYPES, Table

_CORNER = 8, 20
_MAIN = ("target", "task", "group", "drop", "no_target")
_HEADINGS = {
    COLUMNS: "Columns and samples: keep, read differently, time, exclude",
    LAYOUT: "File layout: header, separator, sheet, sample names, missing values",
}
_HELP = {
    "data": "It may be compressed. Choose the files of a Matrix Market set together.",
    "labels": "Joined to the table by sample name. It may be another sheet of the same workbook.",
    "test": "Scored in place of folds. Its columns match by name.",
    "test_labels": "If they are in neither of the other files.",
}


def from_upload() -> None:
    workspace = session.workspace()
    file = _ask_file("data", f"{label_of('data')}: {FILE_TYPES}")
    if file is None or workspace.sample:
        _show_idle(file.stamp.name if file else None)
        return
    form, data, refusal = loading.upload_form(), None, ""
    with st.spinner("Reading the table"):
        try:
            data = loading.load()
        except InputError as error:
            refusal = error.message
        table = _suggest(form, data)
    _show_inherited(form)
    form.ask_all(_MAIN, len(_MAIN))
    if data:
        show_loaded(data, form)
    else:
        ask_about_refusal(refusal, form)
        _show_fallback()
    has_no_labels = data and data.dataset.target is None and not data.options.no_target
    needs_labels = has_no_labels or "labels" in dict(mentions_in(refusal))
    asks_labels = needs_labels and "labels" not in workspace.uploads
    if asks_labels:
        _ask_file("labels", f"{label_of('labels')}, if there is something to predict")
    with st.expander("Further files: labels, validation table", len(loading.table_uploads()) > 1):
        _ask_further(form, [own for own in FURTHER_FILES if own != "labels" or not asks_labels])
    for group in sorted(form.groups(), key=lambda group: group != COLUMNS):
        with st.expander(_HEADINGS.get(group, group), group == LAYOUT and data is None):
            if table and group == LAYOUT:
                reading = f"The top left corner, read as: {inspection.in_words(table.format)}."
                show_table(table.preview(*_CORNER), reading=reading)
            form.ask_all(form.names_in(group), 4)


def _ask_file(name: str, label: str) -> Upload | None:
    actions = {"take": partial(loading.take, name), "remove": partial(loading.remove, name)}
    return ask_file(label, name, _HELP.get(name), in_parts=name in ("data", "test"), **actions)


def _show_idle(held: str | None) -> None:
    """Looking at this page changes nothing: the table in use stays until another is chosen."""
    workspace = session.workspace()
    if held and workspace.data:
        text = f"The table in use is {workspace.data.dataset.name}."
        use = {f"Use {held} again": partial(setattr, workspace, "sample", None)}
        show_notice(text, ":material/table:", use)
        return
    st.caption("Samples may be in rows or in columns. The file stays in this server's memory.")
    if workspace.data:
        st.caption(literal(f"Until then, the table is {workspace.data.dataset.name}."))


def _show_inherited(form: Form) -> None:
    """A file that has the name of an earlier one takes over the choices about that."""
    workspace = session.workspace()
    kept = [f"{label_of(name)}: {title_of(name, value)}" for name, value in form.changed().items()]
    if kept and workspace.uploads["data"].is_mended:
        text = f"This is a new version of the file. It is read with {listed(kept, str)}."
        show_notice(text, ":material/history:", {"Start afresh": loading.start_afresh})
    if files := listed([own.stamp.name for own in workspace.set_aside.values()], str):
        text = f"Not in use, since given for the earlier file of this name: {files}."
        show_notice(text, ":material/history:", {"Use with this file": loading.use_set_aside})


def _show_fallback() -> None:
    if data := session.workspace().data:
        text = (
            f"Until this can be read, the table in use stays {inspection.in_brief(data.dataset)}."
        )
        show_notice(text, ":material/table:", {"Go back to it": loading.go_back})


def _suggest(form: Form, data: Loaded | None) -> Table | None:
    """Give the controls their guesses and the columns' names, as far as the files can be read."""
    table, columns = None, []
    with suppress(InputError):
        options = ReadOptions(**form.values())
        table = inspection.as_read(loading.cells_of_table(options), data.dataset if data else None)
        reading_form.suggest_layout(form, table.format)
        columns += [*table.columns, *(table.matrix.names if table.matrix else ())]
        if "labels" in session.workspace().uploads:
            labels = loading.cells_of_labels(options)
            reading_form.suggest_layout(form, labels.format, "labels_")
            form.suggestions["labels_id_column"] = labels.columns
            columns[:0] = labels.columns  # first, since the target is among them
    reading_form.suggest_columns(form, columns)
    if data:
        reading_form.suggest_dataset(form, data.dataset)
    return table


def _ask_further(form: Form, names: list[str]) -> None:
    if "test" not in session.workspace().uploads:
        names.remove("test_labels")
    for column, name in zip(st.columns(len(FURTHER_FILES), gap="medium"), names, strict=False):
        with column:
            _ask_file(name, label_of(name))
            form.ask_all(form.names_in(FURTHER_FILES[name]), 2)
