"""Shows a run on the Compare page: its verdict and buttons, the four charts, the downloads."""

import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rpcore.dashboard import loading, session
from rpcore.dashboard.codes import offer_codes
from rpcore.dashboard.handover import can_hand_over, every_row, reduced_bytes, show_handover_advice
from rpcore.dashboard.models import model_inputs, start_fit
from rpcore.dashboard.panels import Scene, show_panels
from rpcore.dashboard.runs import (
    can_restore,
    inputs_to_repeat,
    restore,
    run_again,
    run_without,
    table_in_use,
)
from rpcore.dashboard.session import link
from rpcore.dashboard.shelf import Inputs, Made
from rpcore.dashboard.status import show_setback
from rpcore.dashboard.widgets import (
    Exclusion,
    choose,
    download,
    download_table,
    kept,
    once_for,
    show_chart,
    show_view,
    value_of,
)
from rpcore.dashboard.wording import COMPARING, DECLARED, literal
from rpcore.dashboard.workspace import TABLE_FILES, Loaded
from rpcore.data.dataset import Dataset
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.diagnostics import EPS
from rpcore.evaluation.verdict.fewest_bytes import size_table
from rpcore.evaluation.verdict.tables import curve_table, score_table, summary
from rpcore.evaluation.verdict.verdict import Caution, RunResult, Verdict
from rpcore.messages import Message, concatenated, counted, listed, mention, mentions_in
from rpcore.report.cards import as_json
from rpcore.report.command import as_flag
from rpcore.report.document import report_bytes
from rpcore.report.explorer import explorer, opening_of
from rpcore.report.export import json_bytes
from rpcore.report.readouts import cautions, key_figures
from rpcore.report.sizes import size_charts
from rpcore.storage.files import RUN_HOLDS, run_bytes

Remedy = tuple[str, tuple[Any, ...]]
"""A setting, and the values to give it or to add to it. None at all switches it on."""
Overlays = Mapping[int, tuple[str, RunResult]]

_TOLERANCES = (0.1, EPS, 0.5)


def show_run(made: Made[RunResult], overlays: Overlays) -> None:
    """Draw a run. Those of one table share the slider's place."""
    run, key = made.value, made.file or str(made.inputs["data"])
    box, charts = st.container(border=True, gap="xsmall"), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target, eps, other = _ask_target(run.result), _ask_tolerance(), _ask_overlay(overlays)
    scene = Scene(run, key, eps, other, target, opening_of(run.result, run.verdict))
    if made.is_whole:
        scene.is_loaded = table_in_use(made) is not None
        if can_restore(made):
            scene.exclusion = Exclusion(
                "Exclude {} and run again", partial(run_without, inputs_to_repeat(made))
            )
    with charts:
        for chart in size_charts(run.result, run.verdict):
            show_chart(chart, "sizes", 300)
        _show_four(scene)
    with box:
        _show_verdict(scene, made)
    show_panels(scene)


def four_json(
    run: RunResult, eps: float = EPS, other: SweepResult | None = None, target: str | None = None
) -> str:
    variant = eps, other and weakref.ref(other), target
    return once_for(
        run.result,
        "four",
        variant,
        lambda: as_json(explorer(run.result, run.verdict, None, eps, other, target)),
    )


def _show_verdict(scene: Scene, made: Made[RunResult]) -> None:
    result, verdict = scene.run.result, scene.run.verdict
    st.subheader(literal(verdict.headline), anchor=False)
    row, advice = st.container(horizontal=True, vertical_alignment="center"), st.container()
    with row:
        _show_handover(made, advice)
        _downloads(scene)
        for label, value in key_figures(result, verdict):
            st.markdown(f":small[{literal(label)}]  \n**{literal(value)}**", width="content")
    sentences = concatenated(verdict.sentences, " ")
    st.markdown(literal(sentences))
    if buttons := _buttons(made, _proposed_in(sentences, verdict)):
        _show_buttons(buttons, "sentences")
    for caution in cautions(result, verdict):
        buttons = _buttons(made, _remedies_of(caution, verdict))
        text, *beside = st.columns([5, 1] if buttons else 1, vertical_alignment="center")
        text.warning(literal(caution.text), icon=":material/warning:")
        for column in beside:
            with column:
                _show_buttons(buttons, caution.text)


@st.fragment
def _show_four(scene: Scene) -> None:
    """Draw the charts in a fragment, since the browser reports where the slider was left."""
    chosen = show_view(
        four_json(scene.run, scene.eps, scene.other, scene.target), "four", 4, 285, scene.key
    )
    scene.chosen = chosen if chosen in scene.run.result.dims else None


def _ask_target(result: SweepResult) -> str | None:
    if not result.about.targets:
        return None
    shown = {"options": result.about.targets, "placeholder": "Mean of all targets", "width": 240}
    return kept(st.selectbox, "Target in the charts", "charted target", None, **shown)


def _ask_tolerance() -> float:
    percent = "±{:.0%}".format
    shown = {"options": _TOLERANCES, "format_func": percent, "width": 130}
    return kept(st.selectbox, "Tolerance ε", "eps", EPS, **shown)


def _ask_overlay(overlays: Overlays) -> SweepResult | None:
    """Ask for a run by its number, since its name changes as other runs come and go."""
    if not overlays:
        return None
    names = {number: name for number, (name, _) in overlays.items()}
    key, chosen = f"overlay among {names}", value_of("overlay")
    st.session_state[key] = chosen if chosen in names else None
    st.selectbox(
        "Lay another run over it",
        list(names),
        None,
        names.__getitem__,
        key,
        on_change=lambda: choose("overlay", st.session_state[key]),
        placeholder="None",
        width=560,
    )
    return overlays[chosen][1].result if chosen in overlays else None


def _downloads(scene: Scene) -> None:
    run = scene.run
    with st.popover("Download", icon=":material/download:"), st.container(width=380):
        table = weakref.ref(dataset) if (dataset := scene.dataset) else None
        names = kept(st.checkbox, "Name samples in the report", "names in report", False)
        download(
            "Report, at this dimension",
            "report.html",
            partial(_report, scene, names, table),
            mime="text/html",
            type="primary",
        )
        download("Saved run", "run.rpcore", lambda: run_bytes(run))
        st.caption(RUN_HOLDS)
        with st.container(horizontal=True):
            download_table("Curves", "curves", lambda: curve_table(run.result))
            download_table("Scores", "scores", lambda: score_table(run.result))
            if run.result.sizes:
                download_table("Sizes", "sizes", lambda: size_table(run.result))
            download("Summary", "summary.json", lambda: json_bytes(summary(run, as_flag)))


def _report(scene: Scene, names: bool, table: "weakref.ref[Dataset] | None") -> bytes:
    dataset = table() if table else None
    return report_bytes(
        scene.run, scene.dimension, scene.eps, scene.other, names, dataset, scene.target
    )


_AWAITED, _DOWNLOAD = "awaited model", "reduced_table"
_PRESS_DOWNLOAD = f"""<script>(function press(tries) {{
  const button = document.querySelector(".st-key-{_DOWNLOAD} button:enabled");
  if (button) button.click(); else if (tries) setTimeout(press, 100, tries - 1);
}})(50)</script>"""
"""Streamlit starts a download only on a click, and gives it neither progress nor Cancel. So the
user's click starts a job, and this presses the download button when the job is done."""
_FACTORS = {"groups": "group", "time": "time", "batch": "batch"}
"""The setting that asks for each part of a design."""
_ACTIONS = {
    "exclude": "Exclude {}",
    "group": "Group by {}",
    "keep": "Keep {}",
    "drop": "Drop {}",
    "ordered": "Keep the time order",
    "independent": "Treat the rows as independent",
    "paired": "Treat the rows as paired",
    "auto": "Choose for me",
}


def _show_handover(run: Made[RunResult], advice: DeltaGenerator) -> None:
    """Draw the buttons that hand over the recommendation, and in `advice` what goes with them."""
    if run.value.verdict.recommendation is None or not run.is_whole:
        return
    if data := table_in_use(run):
        _offer_model(run, data, advice)
    elif can_restore(run):
        label, help = "Read the table as it was", "Then the recommendation can be fitted here."
        st.button(label, help=help, on_click=restore, args=(run.inputs,))
    else:
        advice.caption(literal(_how_to_reconnect(run)))
    if run.value.fit_command:
        with st.popover("Command", icon=":material/terminal:"), st.container(width=520):
            st.caption(literal(_where_to_run(data)))
            st.code(run.value.fit_command, language=None, wrap_lines=True)


def _where_to_run(data: Loaded | None) -> str:
    text = "This fits the same model, from the folder that holds the table."
    if data and (table := data.uploads.get("data")) and table.is_folder:
        return f"{text} Put the table's files in a folder of their own there, named “{data.file}”."
    return text


def _how_to_reconnect(run: Made[RunResult]) -> str:
    about = run.value.result.about
    if run.file:
        size = f"{counted(about.rows, 'row')} × {counted(about.features, 'feature')}"
        aim = f"predicting {about.target}" if about.target else "no target"
        asked = [
            mention(_FACTORS[part], factor.column)
            for part, factor in about.design.items()
            if part in _FACTORS and factor.column and not factor.found
        ]
        asked += [mention("covariates", name) for name in about.covariates]
        text = f"To fit it here, load {about.name} on the Data page: {size}, {aim}."
        return Message("{} Set {}.", text, concatenated(asked, ", ")) if asked else text
    files = " and ".join(str(run.inputs[name]) for name in TABLE_FILES if run.inputs[name])
    return f"To fit it here, load {files} again on the Data page."


def _remedies_of(caution: Caution, verdict: Verdict) -> list[Remedy]:
    if caution.setting:
        return [(caution.setting, caution.values)]
    return _proposed_in(caution.text, verdict)


def _proposed_in(text: str, verdict: Verdict) -> list[Remedy]:
    """List the values that a message proposes, unless a caution has a button for the setting."""
    offered = {caution.setting for caution in verdict.cautions}
    return [
        (name, (value,))
        for name, value in mentions_in(text)
        if value is not None and name not in offered
    ]


def _buttons(run: Made[RunResult], remedies: list[Remedy]) -> dict[str, Callable[[], None]]:
    """Return, by their labels, callbacks that each set one control and run again."""
    data = session.workspace().data
    if data is None or not can_restore(run):
        return {}
    controls, inputs = {*loading.form_of(data).declared, *COMPARING}, inputs_to_repeat(run)
    return {
        _action(name, values) + " and run again": partial(run_again, inputs, name, value)
        for name, values in remedies
        if name in controls and (value := _value_after(inputs, name, values)) != inputs[name]
    }


def _show_buttons(buttons: Mapping[str, Callable[[], None]], key: str) -> None:
    with st.container(horizontal=True):
        for label, act in buttons.items():
            st.button(literal(label), label + key, on_click=act, wrap=True)


def _value_after(inputs: Inputs, name: str, values: tuple[Any, ...]) -> Any:
    if DECLARED[name].is_tuple:
        return tuple(dict.fromkeys([*(inputs[name] or ()), *map(str, values)]))
    return values[0] if values else True


def _action(name: str, values: tuple[Any, ...]) -> str:
    if name in _ACTIONS and False not in values:
        return _ACTIONS[name].format(listed(values, str, 2))
    return Message("Set {}", mention(name, values[0] if values else True))


def _offer_model(run: Made[RunResult], data: Loaded, advice: DeltaGenerator) -> None:
    workspace, result, verdict = session.workspace(), run.value.result, run.value.verdict
    models, focus = workspace.models, verdict.focus
    choice = result.settings, focus.method, focus.dimension
    inputs = model_inputs(data, *choice)
    model, is_download = models.made_from(inputs), focus.is_reduction and can_hand_over(data)
    is_coded = model.value.quantiser if model else focus.is_rounded
    label = "Get the codes" if is_coded else "Get the reduced table"

    if model is None:
        is_busy = models.job_for(inputs) is not None
        help = "Fits the recommendation on all rows."
        label, icon = (label, ":material/download:") if is_download else ("Fit this model", None)
        if st.button(label, type="primary", icon=icon, help=help, disabled=is_busy):
            st.session_state[_AWAITED] = inputs
            start_fit(data, *choice, run)
            st.rerun()
        with advice:
            show_setback(models, inputs, workspace.table)
        return
    if is_download:
        if model.value.quantiser:
            rows = partial(every_row, model.value, data)
            offer_codes(model.value, rows, label, type="primary", key=_DOWNLOAD)
        else:
            make = partial(reduced_bytes, model.value, data, "csv")
            download(label, "reduced.csv", make, type="primary", key=_DOWNLOAD)
        if st.session_state.pop(_AWAITED, None) == inputs:
            advice.html(_PRESS_DOWNLOAD, unsafe_allow_javascript=True)
    link("predict", "New rows", ":material/arrow_forward:")
    if focus.is_reduction:
        with advice:
            show_handover_advice(model.value, data)
