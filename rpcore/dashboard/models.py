"""Fits or opens a model, and shows all that it gives."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.codes import offer_codes
from rpcore.dashboard.handover import (
    ask_format,
    can_hand_over,
    download_reduced,
    every_row,
    reduced_bytes,
    show_handover_advice,
)
from rpcore.dashboard.new_rows import show_new_rows
from rpcore.dashboard.runs import run_inputs
from rpcore.dashboard.settings_form import chosen_settings, settings_form, show_advice
from rpcore.dashboard.shelf import Inputs, Job, Made, is_from
from rpcore.dashboard.status import show_mismatch, show_notice, show_setback
from rpcore.dashboard.widgets import (
    ask_file,
    download,
    download_table,
    kept,
    refusals,
    show_chart,
    show_corner,
    show_table,
    show_warnings,
)
from rpcore.dashboard.wording import label_of, literal, title_of
from rpcore.dashboard.workspace import Loaded
from rpcore.engine.execution.threads import Watch
from rpcore.evaluation.methods import BASELINE, METHODS
from rpcore.evaluation.settings import MAX_DIMENSION, SEARCH_ONLY, Settings
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.messages import worded
from rpcore.model.card import card, describe
from rpcore.model.fitting import fit_model, fit_recommended
from rpcore.model.importance import importance_table, stability_sentence
from rpcore.model.matrix import projection_statement, projection_table
from rpcore.model.model import FittedModel
from rpcore.report.command import as_flag, model_file
from rpcore.report.evidence import importance_chart
from rpcore.storage.files import MODEL_HOLDS, model_bytes, read_model


def model_inputs(data: Loaded, settings: Settings, method: str, dimension: int | None) -> Inputs:
    inputs = run_inputs(data, settings)
    fitting = {name: value for name, value in inputs.items() if name not in SEARCH_ONLY}
    return {"method": method, "dim": dimension} | fitting


def start_fit(
    data: Loaded,
    settings: Settings,
    method: str,
    dimension: int | None,
    run: Made[RunResult] | None = None,
) -> None:
    """Queue a fit. `run` is the comparison that `settings` come from, if there is one."""
    # A run from a file cannot prove that it saw these very values, so its score is not passed on.
    scored = run.value if run and not run.file else None
    focus = scored and (scored.verdict.focus.method, scored.verdict.focus.dimension)
    choice = method, dimension

    def work(watch: Watch) -> FittedModel:
        if scored and focus == choice:
            return fit_recommended(data.dataset, scored, watch=watch)
        chosen, advised = settings, run and run.value.verdict.focus
        if advised and advised.is_rounded and (advised.method, advised.dimension) == choice:
            chosen = replace(settings, bits=(advised.bits,))
        return fit_model(data.dataset, chosen, method, dimension, watch=watch)

    models, inputs = session.workspace().models, model_inputs(data, settings, method, dimension)
    if earlier := models.made_from(inputs):
        models.pick(earlier.number)
    else:
        session.start(models, Job(f"Fitting a model on {data.dataset.name}", work, inputs))


_FIRST_DIMENSION = 10


def fitted_here() -> Made[FittedModel] | None:
    workspace = session.workspace()
    models, data = workspace.models, workspace.data
    if data is None:
        st.info("To fit a model, load a table on the Data page.", icon=":material/table:")
    wanted = _ask_fit(data) if data else None
    show_setback(models, wanted, workspace.table)
    model = models.made_from(wanted) or models.on_screen(workspace.table)
    if data is None:
        model = model or next(iter(models.whole()), None)
    if model:
        show_mismatch("model", model, wanted)
    elif others := models.whole():
        show = {"Show it": partial(models.pick, others[0].number)}
        show_notice(f"A model of {others[0].value.name} is kept.", ":material/history:", show)
    return model


def opened() -> Made[FittedModel] | None:
    """Ask for a saved model. A file that is refused leaves the earlier model in place."""
    workspace = session.workspace()
    if file := ask_file("A model from this page or from `rpcore fit`", "model"):
        with refusals():
            workspace.opened_model.open(read_model(file.source), {}, file.stamp.name)
            workspace.forget("model")
            st.rerun()
    return workspace.opened_model.on_screen(None)


def _ask_fit(data: Loaded) -> Inputs | None:
    """Ask what to fit, starting at the recommendation of this table's comparison."""
    workspace, wanted = session.workspace(), None
    runs = [made for made in workspace.runs.whole() if data.is_table_of(made)]
    run = min(runs, key=lambda made: made.number != workspace.runs.picked, default=None)
    with refusals():
        settings = run.value.result.settings if run else chosen_settings(data)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            choice = data, settings, *_ask_method(data, run)
            wanted = model_inputs(*choice)
            kind = "secondary" if workspace.models.made_from(wanted) else "primary"
            is_busy = workspace.models.job_for(wanted) is not None
            if st.button("Fit on all rows", type=kind, disabled=is_busy):  # type: ignore[arg-type]
                start_fit(*choice, run)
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
        advised = {standing.method: standing.dimension for standing in verdict.standings}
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


def show_card(made: Made[FittedModel]) -> None:
    model, data = made.value, session.workspace().data
    if not (model.dimension and data and is_from(made.inputs, data.inputs)):
        data = None
    with st.container(border=True):
        origin = literal(f"(opened from {made.file})") if made.file else ""
        st.markdown(f"**{literal(describe(model))}** {origin}")
        show_warnings(model.warnings)
        lines = (f"- **{label}:** {literal(text)}" for label, text in card(model).items())
        st.markdown("\n".join([*lines, *(f"- {literal(note)}" for note in model.remarks)]))
        with st.container(horizontal=True, vertical_alignment="center"):
            if data and can_hand_over(data):
                download_reduced("Reduced table", partial(reduced_bytes, model, data), "primary")
                offer_codes(model, partial(every_row, model, data))
            if model.dimension:
                ask_format()
            file = model_file(model.name, model.target, model.method, model.dimension)
            download("Model", file, partial(model_bytes, model), help=MODEL_HOLDS)
        if data:
            show_handover_advice(model, data)


def uses_of(made: Made[FittedModel]) -> dict[str, Callable[[], None]]:
    """Return what draws each use of a model, by the title of its tab."""
    model = made.value
    title = "Reduce new rows" if model.target is None else "Predict for new rows"
    uses: dict[str, Callable[[], None]] = {title: partial(show_new_rows, made)}
    if model.predictor:
        uses["Which features matter"] = partial(_features, model)
    if model.dimension:
        uses["Projection matrix"] = partial(_matrix, model)
    return uses


def _features(model: FittedModel) -> None:
    st.markdown(literal(stability_sentence(model)))
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(importance_chart(model), "importance", 440)
    with right:
        show_table(importance_table(model), "features", most=14)


def _matrix(model: FittedModel) -> None:
    with refusals():
        table, statement = projection_table(model), worded(projection_statement(model), as_flag)
        with st.container(horizontal=True):
            download_table("Matrix", "projection", lambda: table, type="primary")
            download("How to apply it", "projection.txt", statement.encode)
        show_corner(table)
        st.code(statement, language=None, wrap_lines=True)
