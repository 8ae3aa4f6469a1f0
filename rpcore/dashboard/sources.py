"""The four ways to get data in. Each draws its widgets and loads its data into the workspace."""

from dataclasses import replace

import streamlit as st

from rpcore.dashboard import reading_form, session
from rpcore.dashboard.literal import control, literal
from rpcore.dashboard.navigation import page
from rpcore.dashboard.runs import Loaded, Run, named_data
from rpcore.dashboard.widgets import (
    choose,
    download_table,
    kept,
    refusals,
    show_notes,
    show_table,
    show_warnings,
    upload,
)
from rpcore.dashboard.workspace import Upload
from rpcore.data.generators import GENERATORS, Parameter
from rpcore.data.named import name_of
from rpcore.data.samples import SAMPLES
from rpcore.reading import inspection
from rpcore.reading.read import ReadOptions, Table, build_dataset, read_table, read_test
from rpcore.storage.files import RUN_HOLDS, read_run
from rpcore.verdict.judging import judge
from rpcore.views.export import dataset_table
from rpcore.views.readouts import class_table, ignored_table

_CORNER = 8, 20
_FURTHER_FILES = {
    "labels": ("Labels in a second file", "Joined to the table by sample name."),
    "test": ("Validation table", "Scored in place of folds. Its columns match by name."),
    "test_labels": (control("test-labels"), "If they are in neither of the other files."),
}


def from_upload() -> None:
    file = upload("Your table: CSV, TSV, text, xlsx or Parquet, also gzipped", "table")
    workspace = session.workspace()
    if file is None:
        if workspace.data and workspace.data.key != workspace.data.file:
            workspace.use(None)
        st.caption("Samples may be in rows or in columns. The file stays in this server's memory.")
        if workspace.data:
            st.caption(literal(f"Until then, the table is {workspace.data.dataset.name}."))
        return
    target, outcome, overrides = st.container(), st.container(), st.container()
    table = data = None
    with outcome, refusals(), st.spinner("Reading the table"):
        options = reading_form.chosen_options(file)
        layout = options.for_table()
        table = workspace.memo("table", (file, layout), lambda: read_table(file.source, layout))
        data = _dataset_of(file, table, options)
    workspace.use(data)
    dataset = data.dataset if data else None
    table = table and inspection.as_read(table, dataset)
    columns = _column_names(table, data)
    with target:
        reading_form.ask_target(file, columns, dataset)
    with outcome:
        if data:
            _show_loaded(data, file)
        if table:
            layout_read = f"The top left corner, read as: {inspection.in_words(table.format)}."
            show_table(table.preview(*_CORNER), reading=layout_read)
    with overrides:
        with st.expander("Columns: keep, read differently, sample names, time"):
            reading_form.ask_roles(file, columns)
        with st.expander("File layout: header, separator, sheet, missing values", table is None):
            reading_form.ask_layout(file, table.format if table else None)
        is_used = any(name in workspace.uploads for name in _FURTHER_FILES)
        with st.expander("Further files: labels, validation table", is_used):
            for column, (name, texts) in zip(st.columns(3), _FURTHER_FILES.items(), strict=True):
                with column:
                    upload(texts[0], name, texts[1])


def from_sample() -> None:
    key = kept(
        st.radio,
        "Sample",
        "sample",
        "tecator",
        options=list(SAMPLES),
        format_func=lambda key: SAMPLES[key].title,
        captions=[sample.description for sample in SAMPLES.values()],
    )
    st.caption(SAMPLES[key].credit)
    _use_named(name_of(key))


def from_generator() -> None:
    key = kept(
        st.radio,
        "Kind of table",
        "generator",
        "off-axis",
        options=list(GENERATORS),
        format_func=lambda key: GENERATORS[key].title,
        captions=[generator.description for generator in GENERATORS.values()],
    )
    with st.container(horizontal=True):
        values = {own.name: _ask(key, own) for own in GENERATORS[key].parameters}
    _use_named(name_of(key, **values))


def from_saved_run() -> None:
    file = upload("A run.rpcore, from the Download menu or from `rpcore compare`", "run")
    st.caption(f"It opens with a working slider and no refit. {RUN_HOLDS}")
    if file is None:
        return
    workspace = session.workspace()
    with refusals():
        result = read_run(file.source)
        workspace.show(Run(result, judge(result), name=file.source.name))
        workspace.uploads.pop("run")
        session.workspaces().trim()
        st.switch_page(page("compare"))


def _dataset_of(file: Upload, table: Table, options: ReadOptions) -> Loaded:
    workspace = session.workspace()
    further = {
        name: workspace.uploads[name] for name in _FURTHER_FILES if name in workspace.uploads
    }
    sources = {name: held.source for name, held in further.items()}
    key = file.digest, options, tuple((name, held.digest) for name, held in further.items())

    def load() -> Loaded:
        labels = sources.get("labels")
        dataset = build_dataset(table, options, labels)
        test = None
        if "test" in sources:
            test = read_test(sources["test"], dataset, options, sources.get("test_labels", labels))
        names = {name: source.name for name, source in sources.items()}
        settled = replace(options, target=dataset.target)
        return Loaded(key, dataset, file.source.name, settled, test, names)

    data = workspace.memo("data", key, load)
    session.workspaces().trim()
    return data


def _column_names(table: Table | None, data: Loaded | None) -> list[str]:
    """Those of a labels file first, since the target is among them."""
    workspace = session.workspace()
    names = list(table.columns) if table else []
    if data and (labels := workspace.uploads.get("labels")):
        how = ReadOptions(encoding=data.options.encoding, samples_in_columns=False)
        own = workspace.memo("labels", (labels, how), lambda: read_table(labels.source, how))
        names = list(dict.fromkeys([*own.columns, *names]))
    return names


def _use_named(name: str) -> None:
    workspace, data = session.workspace(), None
    with refusals():
        data = workspace.memo("named", name, lambda: named_data(name))
    workspace.use(data)
    session.workspaces().trim()
    if data:
        dataset = data.dataset
        _show_loaded(data)
        show_table(dataset_table(dataset, *_CORNER))
        download_table("This table as CSV", dataset.name, lambda: dataset_table(dataset))


def _show_loaded(data: Loaded, file: Upload | None = None) -> None:
    dataset = data.dataset
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(inspection.in_brief(dataset))}**")
        if st.button("Go to Compare", icon=":material/arrow_forward:", type="primary"):
            st.switch_page(page("compare"))
    show_warnings([*dataset.warnings, *(data.test.warnings if data.test else ())])
    if file and (name := dataset.replicate_name):
        key = reading_form.key_of(file, "group")
        st.button(literal(f"Group by {name}"), on_click=choose, args=(key, name))
    show_notes([*dataset.notes, *(data.test.notes if data.test else ())])
    if dataset.classes or dataset.ignored:
        left, right = st.columns([1, 2])
        with left:
            if dataset.classes:
                show_table(class_table(dataset.y, dataset.classes), most=4)
        with right:
            show_table(ignored_table(dataset.ignored), most=4)


def _ask(generator: str, parameter: Parameter) -> object:
    label, key, default = parameter.label, f"{parameter.name} of {generator}", parameter.default
    if parameter.choices:
        return kept(st.selectbox, label, key, default, options=parameter.choices, width=190)
    step = 0.1 if isinstance(parameter.default, float) else 1
    limits = {"min_value": parameter.min, "max_value": parameter.max, "step": step}
    return kept(st.number_input, label, key, default, width=190, **limits)
