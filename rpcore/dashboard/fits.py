"""Fitting a model and handing over its reduced table, which Compare and Predict both do.

The models' code is imported on first use, since the first screen does without it.
"""

from typing import TYPE_CHECKING

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.inputs import Inputs
from rpcore.dashboard.jobs import Job
from rpcore.dashboard.labels import READING
from rpcore.dashboard.literal import literal
from rpcore.dashboard.runs import run_inputs
from rpcore.dashboard.widgets import show_warnings
from rpcore.dashboard.workspace import Loaded
from rpcore.engine.execution.threads import Watch
from rpcore.evaluation.settings import SEARCH_ONLY, Settings
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.reading.options import LAYOUT, ReadOptions

if TYPE_CHECKING:
    from rpcore.model.model import FittedModel


def model_inputs(data: Loaded, settings: Settings, method: str, dimension: int | None) -> Inputs:
    own = {name: own for name, own in run_inputs(data, settings).items() if name not in SEARCH_ONLY}
    return {"method": method, "dim": dimension} | own


def start_fit(
    data: Loaded,
    settings: Settings,
    method: str,
    dimension: int | None,
    run: RunResult | None = None,
) -> None:
    """`run` is the comparison of `data` that `settings` come from, if there is one."""
    focus = run and (run.verdict.focus.method, run.verdict.focus.dimension)

    def work(watch: Watch) -> "FittedModel":
        from rpcore.model.fitting import fit_model, fit_recommended

        if run and focus == (method, dimension):
            return fit_recommended(data.dataset, run, watch=watch)
        return fit_model(data.dataset, settings, method, dimension, watch=watch)

    models, inputs = session.workspace().models, model_inputs(data, settings, method, dimension)
    if earlier := models.made_from(inputs):
        models.pick(earlier.number)
    else:
        session.start(models, Job(f"Fitting a model on {data.dataset.name}", work, inputs))


def reduced_bytes(model: "FittedModel", data: Loaded, format: str) -> bytes:
    """Reduce every sample of the file, even one without a target, as `rpcore transform` does."""
    from rpcore.api.streaming import table_bytes
    from rpcore.model.inputs import as_new_rows
    from rpcore.model.transforming import reduce_rows, reduced_table
    from rpcore.reading.read import read_rows

    if file := data.uploads.get("data"):
        layout = {name: data.inputs[name] for name, own in READING.items() if own.group == LAYOUT}
        rows = read_rows(file.source, model.schema, ReadOptions(**layout), model.needs_as_fitted)
    else:
        rows = as_new_rows(model, data.dataset)
    return table_bytes(reduced_table(model, rows, reduce_rows(model, rows)), format)


def show_handover_advice(model: "FittedModel") -> None:
    """Say how far the reduced training rows can be trained on."""
    from rpcore.model.transforming import handover_notes, handover_warnings

    for note in handover_notes(model, model.rows):
        st.caption(literal(note))
    show_warnings(handover_warnings(model, model.rows))
