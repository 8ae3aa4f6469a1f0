"""The verdict's buttons: one that hands over the recommendation, and one for each caution."""

from functools import partial
from typing import Any

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.comparing import can_restore, run_again
from rpcore.dashboard.fits import model_inputs, reduced_bytes, show_handover_advice, start_fit
from rpcore.dashboard.inputs import is_from
from rpcore.dashboard.labels import DECLARED
from rpcore.dashboard.literal import literal
from rpcore.dashboard.navigation import link
from rpcore.dashboard.shelf import Made
from rpcore.dashboard.status import show_setback
from rpcore.dashboard.widgets import download
from rpcore.dashboard.workspace import Loaded
from rpcore.evaluation.verdict.verdict import Caution, RunResult
from rpcore.messages import Message, listed, mention, mentions_in

_AWAITED, _DOWNLOAD = "awaited model", "reduced_table"
_PRESS_DOWNLOAD = f"""<script>(function press(tries) {{
  const button = document.querySelector(".st-key-{_DOWNLOAD} button:enabled");
  if (button) button.click(); else if (tries) setTimeout(press, 100, tries - 1);
}})(50)</script>"""
"""Streamlit starts a download only on a click, and gives it neither progress nor Cancel. So the
user's click starts a job, and this presses the download button when the job is done."""
_ACTIONS = {"exclude": "Exclude {}", "group": "Group by {}", "ordered": "Keep the time order"}


def show_handover(run: Made[RunResult]) -> None:
    """For a horizontal container."""
    if run.value.verdict.recommendation is None or not run.is_whole:
        return
    data = session.workspace().data
    if data and is_from(run.inputs, data.inputs):
        _offer_model(run, data)
    else:
        st.caption("To fit it here, the table must be loaded as it was.", width="content")
    if run.value.fit_command:
        with st.popover("Command", icon=":material/terminal:"), st.container(width=520):
            st.caption("This fits the same model, from the folder that holds the table.")
            st.code(run.value.fit_command, language=None, wrap_lines=True)


def show_remedy(run: Made[RunResult], caution: Caution) -> None:
    """Buttons that set the control which answers the caution, and run again."""
    if not can_restore(run):
        return
    if caution.setting:
        remedies = [(caution.setting, caution.values)]
    else:
        offered = {own.setting for own in run.value.verdict.cautions}
        proposed = (own for own in mentions_in(caution.text) if own[1] is not None)
        remedies = [(name, (value,)) for name, value in proposed if name not in offered]
    for name, values in remedies:
        if name in DECLARED and (value := _value_after(run, name, values)) != run.inputs[name]:
            label = _action(name, values) + " and run again"
            again = partial(run_again, run.inputs, name, value)
            st.button(literal(label), label + caution.text, on_click=again, wrap=True)


def _value_after(run: Made[RunResult], name: str, values: tuple[Any, ...]) -> Any:
    if DECLARED[name].is_tuple:
        return tuple(dict.fromkeys([*run.inputs[name], *map(str, values)]))
    return values[0] if values else True


def _action(name: str, values: tuple[Any, ...]) -> str:
    if name in _ACTIONS:
        return _ACTIONS[name].format(listed(values, str, 2))
    return Message("Set {}", mention(name, values[0] if values else True))


def _offer_model(run: Made[RunResult], data: Loaded) -> None:
    workspace, result, verdict = session.workspace(), run.value.result, run.value.verdict
    models, focus = workspace.models, verdict.focus
    choice = result.settings, focus.method, focus.dimension
    inputs = model_inputs(data, *choice)
    label = "Get the reduced table" if focus.is_reduction else "Fit this model"
    model = models.made_from(inputs)

    if model is None:
        is_busy = models.job_for(inputs) is not None
        help = "Fits the recommendation on all rows."
        icon = ":material/download:" if focus.is_reduction else None
        if st.button(label, type="primary", icon=icon, help=help, disabled=is_busy):
            st.session_state[_AWAITED] = inputs
            start_fit(data, *choice, run.value)
            st.rerun()
        show_setback(models, workspace.table)
        return
    if focus.is_reduction:
        make = partial(reduced_bytes, model.value, data, "csv")
        download(label, "reduced.csv", make, type="primary", key=_DOWNLOAD)
        if st.session_state.pop(_AWAITED, None) == inputs:
            st.html(_PRESS_DOWNLOAD, unsafe_allow_javascript=True, width="content")
    link("predict", "New rows", ":material/arrow_forward:")
    if focus.is_reduction:
        show_handover_advice(model.value)
