from functools import partial

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.charts import show_chart
from rpcore.dashboard.fits import model_inputs, start_fit
from rpcore.dashboard.literal import literal
from rpcore.dashboard.reading_form import new_rows_form
from rpcore.dashboard.settings_form import chosen_settings, settings_form
from rpcore.dashboard.status import show_mismatch, show_setback
from rpcore.dashboard.uploads import ask_file
from rpcore.dashboard.widgets import (
    download,
    download_table,
    kept,
    refusals,
    show_notes,
    show_table,
    show_warnings,
)
from rpcore.dashboard.workspace import Loaded
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import MAX_DIMENSION
from rpcore.models.fitting import FittedModel
from rpcore.models.importance import importance_table, stability_sentence
from rpcore.models.predicting import coordinate_table, prediction_table
from rpcore.reading.read import ReadOptions, read_rows
from rpcore.storage.files import MODEL_HOLDS, model_bytes, read_model
from rpcore.views.features import describe_model, importance_chart
from rpcore.wording import counted

workspace = session.workspace()


def fitted_here(data: Loaded) -> FittedModel | None:
    """The method and dimension start as the comparison's recommendation."""
    run = next((own for own in workspace.runs.whole() if own.is_of(data.file)), None)
    verdict, key = run and run.value.verdict, run and run.number
    advised = {own.method: own.dimension for own in verdict.standings} if verdict else {}
    with refusals():
        settings = run.value.result.settings if run else chosen_settings(data)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            first = verdict.focus.method if verdict else "pca"
            titles = settings_form(data).declared["methods"].choices
            shown = {"options": list(titles), "format_func": titles.get, "width": 240}
            method = kept(st.selectbox, "Method", f"model {key}", first, **shown)
            dimension = None
            if METHODS[method].reduces:
                limits = {"min_value": 1, "max_value": MAX_DIMENSION, "width": 160}
                start = advised.get(method) or 10
                dimension = kept(st.number_input, "Dimension", f"{method} {key}", start, **limits)
            choice = data, settings, method, dimension
            st.button("Fit on all rows", type="primary", on_click=start_fit, args=choice)
        show_warnings(data.dataset.warnings)
        show_setback(workspace.models, data.file)
        if model := workspace.models.on_screen(data.file):
            show_mismatch("model", model, model_inputs(*choice))
            return model.value
    return None


def opened() -> FittedModel | None:
    if file := ask_file("A model from this page or from `rpcore fit`", "model"):
        with refusals():
            return workspace.memo("model", (file.stamp,), lambda: read_model(file.source))
    return None


def show_predictions(model: FittedModel) -> None:
    file = ask_file("New rows, with the same columns in any order", "new rows")
    if file is None:
        return
    form = new_rows_form(file.stamp.name)
    with refusals():
        options = ReadOptions(**form.values())
        key = file.stamp, options, model
        rows = workspace.memo("rows", key, lambda: read_rows(file.source, model.schema, options))
        table = workspace.memo("predictions", key, lambda: prediction_table(model, rows))
        with st.container(horizontal=True, vertical_alignment="center"):
            download_table("Predictions", "predictions", lambda: table, type="primary")
            st.markdown(
                f"{counted(len(table), 'row')}, of which {table['unusual'].sum():,} are flagged as "
                "unusual: unlike the training rows, so their predictions deserve less trust."
            )
        show_notes(rows.notes)
        show_table(table)
    with st.expander("File layout: header, separator, sheet, missing values"):
        form.ask_all(form.declared, 4)


st.subheader("1. Choose a model", anchor=False)
origins = "Fit on the loaded table", "Open a saved model"
shown = {"options": origins, "required": True, "label_visibility": "collapsed"}
data, model = None, None
if kept(st.segmented_control, "Model", "model origin", origins[0], **shown) == origins[1]:
    model = opened()
elif data := workspace.data:
    model = fitted_here(data)
else:
    st.info("Load a table on the Data page first.", icon=":material/table:")

if model is None:
    st.subheader("2. Use it", anchor=False)
    st.caption("A model predicts for a new file, ranks the features, and can be saved.")
    st.stop()

with st.container(border=True):
    st.markdown(f"**{literal(describe_model(model))}**")
    show_notes(model.notes)
    with st.container(horizontal=True):
        download("Model", "model.rpcore", partial(model_bytes, model), help=MODEL_HOLDS)
        if data and model.dimension:
            rows = data.dataset.X, data.dataset.sample_names
            text = "Of every row of the table; for an ensemble, as its first member sees them."
            coordinates = partial(coordinate_table, model, *rows)
            download_table("Reduced coordinates", "coordinates", coordinates, help=text)

st.subheader("2. Use it", anchor=False)
predictions, features = st.tabs(["Predict for new rows", "Which features matter"])
with predictions:
    show_predictions(model)
with features:
    st.markdown(literal(stability_sentence(model)))
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(importance_chart(model), "importance", 440)
    with right:
        show_table(importance_table(model), "features", most=14)
