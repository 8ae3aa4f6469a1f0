"""The second step of the Predict page: what a model is, and all that it gives."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from rpcore.api.streaming import table_bytes
from rpcore.dashboard import reading_form, session
from rpcore.dashboard.charts import show_chart
from rpcore.dashboard.fits import reduced_bytes, show_handover_advice
from rpcore.dashboard.forms import Form
from rpcore.dashboard.inputs import inputs_of, is_from
from rpcore.dashboard.literal import literal
from rpcore.dashboard.questions import ask_about_notes, ask_about_refusal, ask_about_warnings
from rpcore.dashboard.shelf import Made
from rpcore.dashboard.status import show_notice
from rpcore.dashboard.uploads import ask_file
from rpcore.dashboard.widgets import (
    download,
    download_table,
    kept,
    refusals,
    show_table,
    show_warnings,
    value_of,
)
from rpcore.dashboard.workspace import NewRowsResult, Upload
from rpcore.errors import InputError
from rpcore.messages import counted, worded
from rpcore.model.card import card, describe
from rpcore.model.importance import importance_table, stability_sentence
from rpcore.model.matrix import projection_statement, projection_table
from rpcore.model.model import FittedModel
from rpcore.model.predicting import decision_notes, external_score, predict_rows, prediction_table
from rpcore.model.transforming import reduce_rows, reduced_table
from rpcore.reading.formats.table import Format
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_rows, read_table
from rpcore.report.command import as_flag, model_file
from rpcore.report.features import importance_chart
from rpcore.storage.files import MODEL_HOLDS, model_bytes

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
                shown = {"options": list(_FORMATS), "format_func": _FORMATS.get, "required": True}
                label, hidden = "Format of reduced tables", "collapsed"
                kept(st.segmented_control, label, _FORMAT, "csv", label_visibility=hidden, **shown)
            file = model_file(model.name, model.target, model.method, model.dimension)
            download("Model", file, partial(model_bytes, model), help=MODEL_HOLDS)
        if model.dimension and data and is_from(made.inputs, data.inputs):
            show_handover_advice(model)


def uses_of(made: Made[FittedModel]) -> dict[str, Callable[[], None]]:
    """By the titles of their tabs."""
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
    form, shelf = reading_form.new_rows_form(file.stamp.name), workspace.answers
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
    """The columns that could name the samples are those that the model does not read."""
    layout = options.for_table()

    def outline() -> tuple[Format, tuple[str, ...]]:
        table = read_table(file.source, layout)
        return table.format, table.columns

    format, columns = session.workspace().memo("new columns", (file.stamp, layout), outline)
    features = set(model.schema.features)
    reading_form.suggest_layout(form, format)
    reading_form.suggest_columns(form, [name for name in columns if name not in features])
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
    score = external_score(model, rows.truth, predicted.decisions, predicted.is_training)
    notes = rows.notes + decision_notes(model)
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
