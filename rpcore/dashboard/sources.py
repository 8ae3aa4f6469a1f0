"""Draws the Data page for an upload, a bundled sample, a generated table or a saved run.

Only choosing a table puts it in use. Looking at a list of them does not.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import streamlit as st

from rpcore.dashboard import loading, session
from rpcore.dashboard.forms import Form, ask_about_notes, ask_about_refusal, ask_about_warnings
from rpcore.dashboard.runs import reconnect
from rpcore.dashboard.session import go_to
from rpcore.dashboard.shelf import inputs_of
from rpcore.dashboard.status import show_notice
from rpcore.dashboard.widgets import (
    Exclusion,
    ask_file,
    download_table,
    kept,
    once_for,
    refusals,
    show_table,
    show_view,
)
from rpcore.dashboard.wording import label_of, literal, title_of
from rpcore.dashboard.workspace import Loaded, Upload
from rpcore.data.dataset import Dataset
from rpcore.data.overview import overview_of
from rpcore.data.samples import GENERATORS, SAMPLES, Generator, Parameter, Sample, key_of, name_of
from rpcore.errors import InputError
from rpcore.messages import listed, mentions_in
from rpcore.reading import inspection
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.table import Table
from rpcore.reading.options import COLUMNS, FURTHER_FILES, LAYOUT, ReadOptions
from rpcore.reading.read import FILE_TYPES
from rpcore.report.cards import as_json
from rpcore.report.export import dataset_table
from rpcore.report.readouts import class_table, ignored_table
from rpcore.report.samples import colourings, table_charts
from rpcore.storage.files import RUN_HOLDS, read_run


def from_sample() -> None:
    if key := _pick("Sample", SAMPLES):
        st.caption(SAMPLES[key].credit)
        _use(name_of(key))


def from_generator() -> None:
    if key := _pick("Kind of table", GENERATORS):
        with st.container(horizontal=True):
            values = {knob.name: _ask(key, knob) for knob in GENERATORS[key].parameters}
        _use(name_of(key, **{name: value for name, value in values.items() if value is not None}))


def from_saved_run() -> None:
    file = ask_file("A run.rpcore, from the Download menu or from `rpcore compare`", "run")
    st.caption(f"It opens with a working slider and no refit. {RUN_HOLDS}")
    if file is None:
        return
    workspace = session.workspace()
    with refusals():
        run = read_run(file.source)
        settings = run.result.settings
        inputs = {"run": file.stamp, **inputs_of(settings, settings.preprocessing)}
        workspace.runs.open(run, inputs, file.stamp.name, run.result.is_whole)
        workspace.forget("run")
        session.workspaces().trim()
        go_to("compare")


def _pick(label: str, offered: Mapping[str, Sample] | Mapping[str, Generator]) -> str | None:
    """Ask for a sample. Nothing is selected unless the table in use is one of these."""
    workspace, keys = session.workspace(), list(offered)
    current = key_of(workspace.sample or "")
    st.session_state[label] = current if current in keys else None
    return st.radio(
        label,
        keys,
        index=None,
        key=label,
        format_func=lambda key: offered[key].title,
        captions=[source.description for source in offered.values()],
        on_change=lambda: setattr(workspace, "sample", name_of(st.session_state[label])),
    )


def _use(name: str) -> None:
    session.workspace().sample = name
    form = loading.sample_form(name)
    form.ask_all(form.declared, 4)
    with refusals():
        if data := loading.load():
            dataset = data.dataset
            show_loaded(data, form)
            download_table("This table as CSV", dataset.name, lambda: dataset_table(dataset))


def _ask(generator: str, parameter: Parameter) -> object:
    label, key, default = parameter.label, f"{parameter.name} of {generator}", parameter.default
    if parameter.choices:
        return kept(st.selectbox, label, key, default, options=parameter.choices, width=190)
    step = 0.1 if isinstance(parameter.default, float) else 1
    limits = {"min_value": parameter.min, "max_value": parameter.max, "step": step}
    placeholder = parameter.placeholder or None
    return kept(st.number_input, label, key, default, width=190, placeholder=placeholder, **limits)


_CORNER = 8, 20
_MAIN = ("target", "task", "group", "batch", "drop", "no_target")
_HEADINGS = {
    COLUMNS: "Columns and samples: further targets, covariates, time, keep, exclude",
    LAYOUT: "File layout: header, separator, sheet, sample names, missing values",
}
_HELP = {
    "data": "Choose all its files at once: labels, spectra one a file, or a Matrix Market set.",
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
        _ask_further(form, [name for name in FURTHER_FILES if name != "labels" or not asks_labels])
    for group in sorted(form.groups(), key=lambda group: group != COLUMNS):
        with st.expander(_HEADINGS.get(group, group), group == LAYOUT and data is None):
            if table and group == LAYOUT:
                reading = f"The top left corner, read as: {inspection.in_words(table.format)}."
                show_table(table.preview(*_CORNER), reading=reading)
            form.ask_all(form.names_in(group), 4)


def _ask_file(name: str, label: str) -> Upload | None:
    actions = {"take": partial(_take, name), "remove": partial(loading.remove, name)}
    return ask_file(label, name, _HELP.get(name), in_parts=name in ("data", "test"), **actions)


def _take(name: str, files: Sequence[InputFile]) -> None:
    loading.take(name, files)
    reconnect()


def _show_idle(held: str | None) -> None:
    """Say which table is in use. It stays so until another is chosen."""
    workspace = session.workspace()
    if held and workspace.data:
        text = f"The table in use is {workspace.data.dataset.name}."
        use = {f"Use {held} again": partial(setattr, workspace, "sample", None)}
        show_notice(text, ":material/table:", use)
        return
    st.caption(
        "Samples may be in rows or in columns. The file stays in this server's memory, and is "
        "never written to its disk."
    )
    if workspace.data:
        st.caption(literal(f"Until then, the table is {workspace.data.dataset.name}."))


def _show_inherited(form: Form) -> None:
    """List the choices that a file took over from an earlier one of its name."""
    workspace = session.workspace()
    kept = [f"{label_of(name)}: {title_of(name, value)}" for name, value in form.changed().items()]
    if kept and workspace.uploads["data"].is_mended:
        text = f"This is a new version of the file. It is read with {listed(kept, str)}."
        show_notice(text, ":material/history:", {"Start afresh": loading.start_afresh})
    if files := listed([held.stamp.name for held in workspace.set_aside.values()], str):
        text = f"Not in use, since given for the earlier {workspace.set_aside_from}: {files}."
        show_notice(text, ":material/history:", {"Use with this file": workspace.use_set_aside})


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
        loading.suggest_layout(form, table.format)
        columns += [*table.columns, *(table.matrix.names if table.matrix else ())]
        if "labels" in session.workspace().uploads:
            labels = loading.cells_of_labels(options)
            loading.suggest_layout(form, labels.format, "labels_")
            form.suggestions["labels_id_column"] = labels.columns
            columns[:0] = labels.columns  # first, since the target is among them
    loading.suggest_columns(form, columns)
    if data:
        loading.suggest_dataset(form, data.dataset)
    return table


def _ask_further(form: Form, names: list[str]) -> None:
    if "test" not in session.workspace().uploads:
        names.remove("test_labels")
    for column, name in zip(st.columns(len(FURTHER_FILES), gap="medium"), names, strict=False):
        with column:
            _ask_file(name, label_of(name))
            form.ask_all(form.names_in(FURTHER_FILES[name]), 2)


_PREVIEW = 2000, 8
"""Samples and features."""


def show_loaded(data: Loaded, form: Form) -> None:
    dataset = data.dataset
    both = [dataset, *([data.test] if data.test else [])]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(inspection.in_brief(dataset))}**")
        if st.button("Go to Compare", icon=":material/arrow_forward:", type="primary"):
            go_to("compare")
    ask_about_warnings((warning for table in both for warning in table.warnings), form)
    _show_samples(dataset)
    ask_about_notes([note for table in both for note in table.notes], form)
    has_counts = dataset.classes or dataset.ignored
    samples, *counts = st.columns([3, 2] if has_counts else 1)
    with samples:
        labelled = ", each with its label" if dataset.target else ""
        reading = f"The samples as they are used{labelled}, and their first features."
        show_table(inspection.preview(dataset, *_PREVIEW), reading=reading, most=6)
    for column in counts:
        with column:
            if dataset.classes:
                show_table(class_table(dataset.y, dataset.classes), most=4)
            show_table(ignored_table(dataset.ignored), most=4)


def _show_samples(dataset: Dataset) -> None:
    """Draw the table itself, so that a batch or a bad row is plain before any run."""
    ways = colourings(dataset)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Colour the samples by", width="content")
        shown = {"options": list(ways), "required": True, "label_visibility": "collapsed"}
        shown |= {"format_func": literal, "wrap": True}
        way = kept(st.pills, "Colour by", f"colour of {list(ways)}", next(iter(ways)), **shown)
    with st.spinner("Drawing the samples"):
        overview = once_for(dataset, "overview", None, lambda: overview_of(dataset))
    if overview:
        json = once_for(
            dataset,
            "samples",
            way,
            lambda: as_json({"cards": table_charts(dataset, overview, ways[way])}),
        )
        show_view(
            json,
            "samples",
            3,
            320,
            exclusion=Exclusion("Exclude {}", partial(loading.exclude, of=dataset)),
        )
