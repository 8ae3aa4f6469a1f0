from functools import partial

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.charts import show_chart
from rpcore.dashboard.jobs import Job
from rpcore.dashboard.literal import literal
from rpcore.dashboard.reading_form import ask_layout, chosen_options
from rpcore.dashboard.runs import Loaded
from rpcore.dashboard.settings_form import chosen_settings, method_title
from rpcore.dashboard.status import show_failure
from rpcore.dashboard.widgets import (
    download,
    download_table,
    kept,
    refusals,
    show_notes,
    show_table,
    show_warnings,
    upload,
)
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import MAX_DIMENSION
from rpcore.models.fitting import FittedModel, fit_model
from rpcore.models.importance import importance_table, stability_sentence
from rpcore.models.predicting import coordinate_table, prediction_table
from rpcore.reading.read import read_rows
from rpcore.storage.files import MODEL_HOLDS, model_bytes, read_model
from rpcore.views.features import describe_model, importance_chart
from rpcore.wording import counted

workspace = session.workspace()


def fitted_here(data: Loaded) -> FittedModel | None:
    """The method and dimension start as the comparison's recommendation."""
    run = workspace.shown if workspace.shown and workspace.is_current(workspace.shown) else None
    advised = {own.method: own.dimension for own in run.verdict.standings} if run else {}
    key = run.id if run else ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = run.verdict.focus.method if run else "pca"
        shown = {"options": list(METHODS), "format_func": method_title, "width": 240}
        method = kept(st.selectbox, "Method", f"model {key}", first, **shown)
        dimension = None
        if METHODS[method].reduces:
            limits = {"min_value": 1, "max_value": MAX_DIMENSION, "width": 160}
            start = advised.get(method) or 10
            dimension = kept(st.number_input, "Dimension", f"{method} {key}", start, **limits)
        is_asked = st.button("Fit on all rows", type="primary")
    source = "the comparison's" if run else "those on the Compare page"
    st.caption(literal(f"On {data.dataset.name}. The learner and preprocessing are {source}."))
    show_warnings(data.dataset.warnings)
    if is_asked:
        with refusals():
            settings = run.result.settings if run else chosen_settings(data)
            fit = partial(fit_model, data.dataset, settings, method, dimension)
            workspace.choices["model of"] = data.key
            session.start("model", Job("Fitting the model", lambda watch: fit(watch=watch)))
            st.rerun()
    job = workspace.jobs.get("model") if workspace.choices.get("model of") == data.key else None
    show_failure(job)
    return job.value if job else None


def opened() -> FittedModel | None:
    if file := upload("A model from this page or from `rpcore fit`", "model"):
        with refusals():
            return workspace.memo("model", file, lambda: read_model(file.source))
    return None


def show_predictions(model: FittedModel) -> None:
    file = upload("New rows, with the same columns in any order", "new rows")
    if file is None:
        return
    with refusals():
        options = chosen_options(file)
        key = file, options, model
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
        ask_layout(file, None)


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
