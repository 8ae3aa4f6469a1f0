"""Asks for new rows and any labels of theirs, and shows what a model makes of them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from rpcore.dashboard import loading, session
from rpcore.dashboard.forms import Form, ask_about_notes, ask_about_refusal, ask_about_warnings
from rpcore.dashboard.handover import bytes_of_rows, download_reduced
from rpcore.dashboard.shelf import Made, inputs_of, is_from
from rpcore.dashboard.status import show_notice
from rpcore.dashboard.widgets import ask_file, download_table, show_corner, show_table
from rpcore.dashboard.wording import literal
from rpcore.dashboard.workspace import NEW_LABELS, NEW_ROWS, NewRowsResult, Upload
from rpcore.errors import InputError
from rpcore.messages import counted, listed
from rpcore.model.model import FittedModel
from rpcore.model.predicting import decision_notes, external_score, predict_rows, prediction_table
from rpcore.model.transforming import handover_notes, handover_warnings, reduce_rows, reduced_table
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.table import Format
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_rows, read_table

_SAMPLE_NAMES = "id_column"


def show_new_rows(made: Made[FittedModel]) -> None:
    workspace, model = session.workspace(), made.value
    left, right = st.columns([3, 2], gap="medium")
    with left:
        label = "New rows, with the model's columns in any order"
        file = ask_file(label, NEW_ROWS, in_parts=True, take=_take, remove=_remove)
    if file is None:
        return
    with right:
        labels = _ask_labels(model)
    form, shelf = loading.new_rows_form(file.stamp.name, labels is not None), workspace.answers
    of_model, is_refused = {"model": (made.file, made.number)}, False
    try:
        options = ReadOptions(**form.values())
        _suggest(form, file, options, model)
        files = {NEW_ROWS: file.stamp, NEW_LABELS: labels and labels.stamp}
        wanted = {**files, **of_model, **inputs_of(options)}
        if not shelf.made_from(wanted):
            with st.spinner("Reading the rows"):
                shelf.open(_answers(model, file, labels, options), wanted, file.stamp.name)
    except InputError as error:
        ask_about_refusal(error.message, form)
        is_refused = True
    form.ask(_SAMPLE_NAMES, width=280)
    answers = shelf.on_screen(None)
    if answers and is_from(answers.inputs, of_model):
        if is_refused:
            show_notice(
                f"The rows below are still those read from {answers.file}.", ":material/table:"
            )
        _show_answers(model, answers.value, form)
    with st.expander("File layout: header, separator, sheet, missing values"):
        form.ask_all(form.declared, 4)


def _ask_labels(model: FittedModel) -> Upload | None:
    """Ask for a file with the rows' true targets, and what the model needs besides features."""
    schema = model.schema
    paired = [schema.subjects] if model.preprocessor.mixes_rows and schema.subjects else []
    needed = [*schema.covariates, *paired]
    if not (model.target or NEW_LABELS in session.workspace().uploads):
        return None
    label = f"Labels with {listed(needed)}, if the rows lack them" if needed else "Labels, if known"
    help = "Joined to the new rows by sample name. With the target, they give an external score."
    return ask_file(literal(label), NEW_LABELS, help)


def _take(files: Sequence[InputFile]) -> None:
    workspace = session.workspace()
    for role, upload in loading.by_role(NEW_ROWS, files).items():
        workspace.hold(role, upload)


def _remove() -> None:
    workspace = session.workspace()
    workspace.forget(NEW_ROWS)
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


def _answers(
    model: FittedModel, file: Upload, labels: Upload | None, options: ReadOptions
) -> NewRowsResult:
    rows = read_rows(
        file.source, model.schema, options, model.needs, labels.source if labels else None
    )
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
    with st.container(horizontal=True, vertical_alignment="center"):
        if is_predictor:
            download_table("Predictions", "predictions", lambda: table, type="primary")
        if model.dimension:
            make = partial(bytes_of_rows, model, rows)
            download_reduced("Reduced new rows", make, "secondary" if is_predictor else "primary")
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
    show_corner(table.round(dict.fromkeys(shares, 3)), is_predictor, column_config=thousandths)


def _in_brief(predictions: pd.DataFrame) -> str:
    rows, unusual = counted(len(predictions), "row"), int(predictions["unusual"].sum())
    if not unusual:
        return f"{rows}, all like the training rows."
    verb = "is" if unusual == 1 else "are"
    return (
        f"{rows}, of which **{unusual:,} {verb} unusual** and less to be trusted. The last column "
        "says why."
    )
