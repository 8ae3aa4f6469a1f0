"""Fits or opens a model, and shows all that it gives."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from rpcore.api.streaming import table_bytes
from rpcore.dashboard import loading, session
from rpcore.dashboard.codes import offer_codes
from rpcore.dashboard.forms import Form, ask_about_notes, ask_about_refusal, ask_about_warnings
from rpcore.dashboard.runs import run_inputs
from rpcore.dashboard.settings_form import chosen_settings, settings_form, show_advice
from rpcore.dashboard.shelf import Inputs, Job, Made, inputs_of, is_from
from rpcore.dashboard.status import show_mismatch, show_notice, show_setback
from rpcore.dashboard.widgets import (
    ask_file,
    download,
    download_table,
    kept,
    refusals,
    show_chart,
    show_table,
    show_warnings,
    value_of,
)
from rpcore.dashboard.wording import READING, label_of, literal, title_of
from rpcore.dashboard.workspace import Loaded, NewRowsResult, Upload
from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError
from rpcore.evaluation.methods import BASELINE, METHODS
from rpcore.evaluation.settings import MAX_DIMENSION, SEARCH_ONLY, Settings
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.messages import counted, worded
from rpcore.model.card import card, describe
from rpcore.model.fitting import fit_model, fit_recommended
from rpcore.model.importance import importance_table, stability_sentence
from rpcore.model.inputs import as_new_rows
from rpcore.model.matrix import projection_statement, projection_table
from rpcore.model.model import FittedModel
from rpcore.model.predicting import decision_notes, external_score, predict_rows, prediction_table
from rpcore.model.transforming import handover_notes, handover_warnings, reduce_rows, reduced_table
from rpcore.reading.formats.table import Format
from rpcore.reading.meaning.matching import NewRows
from rpcore.reading.options import LAYOUT, ReadOptions
from rpcore.reading.read import read_rows, read_table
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


def reduced_bytes(model: FittedModel, data: Loaded, format: str) -> bytes:
    rows = every_row(model, data)
    return table_bytes(reduced_table(model, rows, reduce_rows(model, rows)), format)


def every_row(model: FittedModel, data: Loaded) -> NewRows:
    """Read every sample of the file, even one without a target, as `rpcore transform` does."""
    if file := data.uploads.get("data"):
        layout = {
            name: data.inputs[name]
            for name, declared in READING.items()
            if declared.group == LAYOUT
        }
        return read_rows(file.source, model.schema, ReadOptions(**layout), model.needs_as_fitted)
    return as_new_rows(model, data.dataset)


def show_handover_advice(model: FittedModel) -> None:
    """Say how far the reduced training rows can be trained on."""

    for note in handover_notes(model, model.rows):
        st.caption(literal(note))
    show_warnings(handover_warnings(model, model.rows))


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


_FORMATS, _FORMAT = {"csv": "CSV", "parquet": "Parquet", "npy": "npy"}, "reduced format"
_PREVIEW = 5000, 30
"""Rows and columns. A download has them all."""
_SAMPLE_NAMES = "id_column"


def show_card(made: Made[FittedModel]) -> None:
    model, data = made.value, session.workspace().data
    with st.container(border=True):
        origin = f" (opened from {made.file})" if made.file else ""
        st.markdown(f"**{literal(describe(model))}**{origin and ' ' + literal(origin)}")
        show_warnings(model.warnings)
        lines = (f"- **{label}:** {literal(text)}" for label, text in card(model).items())
        st.markdown("\n".join([*lines, *(f"- {literal(note)}" for note in model.remarks)]))
        with st.container(horizontal=True, vertical_alignment="center"):
            if model.dimension:
                if data and is_from(made.inputs, data.inputs):
                    make = partial(reduced_bytes, model, data)
                    _download_reduced("Reduced table", make, type="primary")
                    offer_codes(model, partial(every_row, model, data))
                shown = {"options": list(_FORMATS), "format_func": _FORMATS.get, "required": True}
                label, hidden = "Format of reduced tables", "collapsed"
                kept(st.segmented_control, label, _FORMAT, "csv", label_visibility=hidden, **shown)
            file = model_file(model.name, model.target, model.method, model.dimension)
            download("Model", file, partial(model_bytes, model), help=MODEL_HOLDS)
        if model.dimension and data and is_from(made.inputs, data.inputs):
            show_handover_advice(model)


def uses_of(made: Made[FittedModel]) -> dict[str, Callable[[], None]]:
    """Return what draws each use of a model, by the title of its tab."""
    model = made.value
    title = "Reduce new rows" if model.target is None else "Predict for new rows"
    uses: dict[str, Callable[[], None]] = {title: partial(_new_rows, made)}
    if model.predictor:
        uses["Which features matter"] = partial(_features, model)
    if model.dimension:
        uses["Projection matrix"] = partial(_matrix, model)
    return uses


def _new_rows(made: Made[FittedModel]) -> None:
    workspace, model = session.workspace(), made.value
    label = "New rows, with the model's columns in any order"
    file = ask_file(label, "new rows", in_parts=True, remove=_remove_new_rows)
    if file is None:
        return
    form, shelf = loading.new_rows_form(file.stamp.name), workspace.answers
    of_model = {"model": (made.file, made.number)}
    try:
        options = ReadOptions(**form.values())
        _suggest(form, file, options, model)
        wanted = {"new rows": file.stamp, **of_model, **inputs_of(options)}
        if not shelf.made_from(wanted):
            with st.spinner("Reading the rows"):
                shelf.open(_answers(model, file, options), wanted, file.stamp.name)
    except InputError as error:
        ask_about_refusal(error.message, form)
        wanted = None
    form.ask(_SAMPLE_NAMES, width=280)
    answers = shelf.on_screen(None)
    if answers and is_from(answers.inputs, of_model):
        if wanted is None:
            show_notice(
                f"The rows below are still those read from {answers.file}.", ":material/table:"
            )
        _show_answers(model, answers.value, form)
    with st.expander("File layout: header, separator, sheet, missing values"):
        form.ask_all(form.declared, 4)


def _remove_new_rows() -> None:
    workspace = session.workspace()
    workspace.forget("new rows")
    for number in workspace.answers.kept:
        workspace.answers.remove(number)


def _suggest(form: Form, file: Upload, options: ReadOptions, model: FittedModel) -> None:
    """Offer the columns that the model does not read as those that could name the samples."""
    layout = options.for_table()

    def outline() -> tuple[Format, tuple[str, ...]]:
        table = read_table(file.source, layout)
        return table.format, table.columns

    format, columns = session.workspace().memo("new columns", (file.stamp, layout), outline)
    features = set(model.schema.features)
    loading.suggest_layout(form, format)
    loading.suggest_columns(form, [name for name in columns if name not in features])
    if model.schema.name_column in columns:
        form.guesses[_SAMPLE_NAMES] = model.schema.name_column


def _answers(model: FittedModel, file: Upload, options: ReadOptions) -> NewRowsResult:
    rows = read_rows(file.source, model.schema, options, model.needs)
    if model.predictor is None:
        reduced = reduce_rows(model, rows)
        return NewRowsResult(
            rows, reduced_table(model, rows, reduced), rows.notes + reduced.warnings
        )
    predicted = predict_rows(model, rows)
    score = external_score(
        model, rows.truth, predicted.outputs, predicted.margins, predicted.is_training
    )
    notes = rows.notes + decision_notes(model)
    if model.dimension and (met := int(np.sum(predicted.is_training))):
        advice = handover_notes(model, met) + handover_warnings(model, met)
        notes += tuple("For “Reduced new rows”: " + text for text in advice)
    return NewRowsResult(rows, prediction_table(model, rows, predicted), notes, score)


def _show_answers(model: FittedModel, answers: NewRowsResult, form: Form) -> None:
    rows, table, notes, score = answers
    is_predictor = model.predictor is not None

    def reduced(format: str) -> bytes:
        return table_bytes(reduced_table(model, rows, reduce_rows(model, rows)), format)

    with st.container(horizontal=True, vertical_alignment="center"):
        if is_predictor:
            download_table("Predictions", "predictions", lambda: table, type="primary")
        if model.dimension:
            _download_reduced(
                "Reduced new rows",
                reduced,
                type="secondary" if is_predictor else "primary",
            )
        st.markdown(_in_brief(table) if is_predictor else f"{counted(len(table), 'row')}.")
    ask_about_warnings(rows.warnings, form)
    ask_about_notes(notes, form)
    if score:
        st.info(literal(score.text), icon=":material/fact_check:")
        if score.confusion is not None:
            show_table(score.confusion, "confusion", most=6)
    shares = [name for name in table if is_predictor and name.startswith("probability_")]
    thousandths = dict.fromkeys(shares, st.column_config.NumberColumn(format="%.3f"))
    # Rounded too, since a screen reader and the clipboard get the values and not their format.
    _show_corner(table.round(dict.fromkeys(shares, 3)), column_config=thousandths)


def _in_brief(predictions: pd.DataFrame) -> str:
    rows, unusual = counted(len(predictions), "row"), int(predictions["unusual"].sum())
    if not unusual:
        return f"{rows}, all like the training rows."
    verb = "is" if unusual == 1 else "are"
    return (
        f"{rows}, of which **{unusual:,} {verb} unusual** and less to be trusted. The last column "
        "says why."
    )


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
        _show_corner(table)
        st.code(statement, language=None, wrap_lines=True)


def _show_corner(table: pd.DataFrame, **more: object) -> None:
    rows, columns = _PREVIEW
    corner = table.head(rows) if "unusual" in table else table.iloc[:rows, :columns]
    reading = (
        "" if corner.shape == table.shape else "This is the start. The download has all of it."
    )
    show_table(corner, "", reading, 12, **more)


def _download_reduced(label: str, make: Callable[[str], bytes], **arguments: str) -> None:
    format = value_of(_FORMAT, "csv")
    download(label, f"reduced.{format}", partial(make, format), **arguments)
