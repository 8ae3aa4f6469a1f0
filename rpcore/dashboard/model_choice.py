"""The first step of the Predict page: a model that is fitted here, or opened from a file."""

from functools import partial

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.fits import model_inputs, start_fit
from rpcore.dashboard.inputs import Inputs, is_from
from rpcore.dashboard.labels import label_of, title_of
from rpcore.dashboard.literal import literal
from rpcore.dashboard.settings_form import chosen_settings, settings_form, show_advice
from rpcore.dashboard.shelf import Made
from rpcore.dashboard.status import show_mismatch, show_notice, show_setback
from rpcore.dashboard.uploads import ask_file
from rpcore.dashboard.widgets import kept, refusals
from rpcore.dashboard.workspace import Loaded
from rpcore.evaluation.methods import BASELINE, METHODS
from rpcore.evaluation.settings import MAX_DIMENSION, Settings
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.model.model import FittedModel
from rpcore.storage.files import read_model

_FIRST_DIMENSION = 10


def fitted_here() -> Made[FittedModel] | None:
    workspace = session.workspace()
    models, data = workspace.models, workspace.data
    if data is None:
        st.info("Load a table on the Data page first.", icon=":material/table:")
    wanted = _ask_fit(data) if data else None
    show_setback(models, workspace.table)
    model = models.made_from(wanted) or models.on_screen(workspace.table)
    if model:
        show_mismatch("model", model, wanted)
    elif others := models.whole():
        show = {"Show it": partial(models.pick, others[0].number)}
        show_notice(f"A model of {others[0].value.name} is kept.", ":material/history:", show)
    return model


def opened() -> Made[FittedModel] | None:
    """A file that is refused leaves the earlier model in place."""
    workspace = session.workspace()
    if file := ask_file("A model from this page or from `rpcore fit`", "model"):
        with refusals():
            workspace.opened_model.open(read_model(file.source), {}, file.stamp.name)
            workspace.forget("model")
            st.rerun()
    return workspace.opened_model.on_screen(None)


def _ask_fit(data: Loaded) -> Inputs | None:
    """The controls start at the recommendation of this table's comparison."""
    workspace, wanted = session.workspace(), None
    runs = [own for own in workspace.runs.whole() if is_from(own.inputs, data.inputs)]
    run = min(runs, key=lambda own: own.number != workspace.runs.picked, default=None)
    with refusals():
        settings = run.value.result.settings if run else chosen_settings(data)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            choice = data, settings, *_ask_method(data, run)
            wanted = model_inputs(*choice)
            kind = "secondary" if workspace.models.made_from(wanted) else "primary"
            is_busy = workspace.models.job_for(wanted) is not None
            if st.button("Fit on all rows", type=kind, disabled=is_busy):  # type: ignore[arg-type]
                start_fit(*choice, run.value if run else None)
                st.rerun()
        source = f"run {run.number}" if run else "the controls of the Compare page"
        st.caption(
            literal(
                f"A new fit is on {data.dataset.name}, with {_how(data, settings)} of {source}."
            )
        )
        show_advice([choice[2]], settings)
    return wanted


def _ask_method(data: Loaded, run: Made[RunResult] | None) -> tuple[str, int | None]:
    verdict, scope = run.value.verdict if run else None, run.number if run else data.file
    advised = {}
    if verdict:
        advised = {own.method: own.dimension for own in verdict.standings}
        advised[verdict.focus.method] = verdict.focus.dimension
    first = verdict.focus.method if verdict else BASELINE
    names = dict.fromkeys([*(settings_form(data).declared["methods"].choices or ()), first])
    shown = {"options": list(names), "format_func": lambda name: METHODS[name].title, "width": 240}
    method = kept(st.selectbox, label_of("method"), f"method for {scope}", first, **shown)
    if not METHODS[method].reduces:
        return method, None
    start = advised.get(method) or min(_FIRST_DIMENSION, len(data.dataset.schema.features))
    limits = {"min_value": 1, "max_value": MAX_DIMENSION, "width": 160}
    return method, kept(st.number_input, label_of("dim"), f"{method} for {scope}", start, **limits)


def _how(data: Loaded, settings: Settings) -> str:
    if data.dataset.target is None:
        return "the distance and preprocessing"
    return f"the learner ({title_of('learner', settings.learner)}) and preprocessing"
