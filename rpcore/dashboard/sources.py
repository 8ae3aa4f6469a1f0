"""The Data page for bundled samples, generated tables and saved runs.

Only picking a table puts it in use. Looking at the list does not.
"""

from collections.abc import Mapping

import streamlit as st

from rpcore.dashboard import loading, reading_form, session
from rpcore.dashboard.inputs import inputs_of
from rpcore.dashboard.navigation import go_to
from rpcore.dashboard.summary import show_loaded
from rpcore.dashboard.uploads import ask_file
from rpcore.dashboard.widgets import download_table, kept, refusals
from rpcore.data.samples import GENERATORS, SAMPLES, Generator, Parameter, Sample, key_of, name_of
from rpcore.report.export import dataset_table
from rpcore.storage.files import RUN_HOLDS, read_run


def from_sample() -> None:
    if key := _pick("Sample", SAMPLES):
        st.caption(SAMPLES[key].credit)
        _use(name_of(key))


def from_generator() -> None:
    if key := _pick("Kind of table", GENERATORS):
        with st.container(horizontal=True):
            values = {own.name: _ask(key, own) for own in GENERATORS[key].parameters}
        _use(name_of(key, **{name: own for name, own in values.items() if own is not None}))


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
    """Nothing is selected unless the table in use is one of these."""
    workspace, keys = session.workspace(), list(offered)
    current = key_of(workspace.sample or "")
    st.session_state[label] = current if current in keys else None
    return st.radio(
        label,
        keys,
        index=None,
        key=label,
        format_func=lambda key: offered[key].title,
        captions=[own.description for own in offered.values()],
        on_change=lambda: setattr(workspace, "sample", name_of(st.session_state[label])),
    )


def _use(name: str) -> None:
    session.workspace().sample = name
    form = reading_form.sample_form(name)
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
