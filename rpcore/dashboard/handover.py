"""Hands over the reduced rows of the table that a model was fitted on."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

import streamlit as st

from rpcore.api.streaming import table_bytes
from rpcore.dashboard.widgets import download, kept, show_warnings, value_of
from rpcore.dashboard.wording import READING, literal
from rpcore.dashboard.workspace import Loaded
from rpcore.errors import InputError
from rpcore.messages import counted, listed
from rpcore.model.inputs import as_new_rows
from rpcore.model.model import FittedModel
from rpcore.model.transforming import handover_notes, handover_warnings, reduce_rows, reduced_table
from rpcore.reading.meaning.matching import NewRows
from rpcore.reading.options import LAYOUT, ReadOptions
from rpcore.reading.read import read_rows

_FORMATS, _FORMAT = {"csv": "CSV", "parquet": "Parquet", "npy": "npy"}, "reduced format"


def can_hand_over(data: Loaded) -> bool:
    """Tell whether the table fits in memory, as a download must."""
    return not data.dataset.sampled_from


def every_row(model: FittedModel, data: Loaded) -> NewRows:
    """Read every sample of the file, even one without a target, as `rpcore transform` does.

    Pairs, and a file that makes no sense without its labels, give the rows that were fitted on.
    """
    file = data.uploads.get("data")
    if file and not model.preprocessor.mixes_rows:
        layout = {name: data.inputs[name] for name in READING if READING[name].group == LAYOUT}
        with suppress(InputError):  # a download has no way to show a refusal
            return read_rows(
                file.source, model.schema, ReadOptions(**layout), model.needs_as_fitted
            )
    return as_new_rows(model, data.dataset)


def reduced_bytes(model: FittedModel, data: Loaded, format: str) -> bytes:
    return bytes_of_rows(model, every_row(model, data), format)


def bytes_of_rows(model: FittedModel, rows: NewRows, format: str) -> bytes:
    return table_bytes(reduced_table(model, rows, reduce_rows(model, rows)), format)


def ask_format() -> None:
    shown = {"options": list(_FORMATS), "format_func": _FORMATS.get, "required": True}
    label, hidden = "Format of reduced tables", "collapsed"
    kept(st.segmented_control, label, _FORMAT, "csv", label_visibility=hidden, **shown)


def download_reduced(
    label: str, make: Callable[[str], bytes], kind: Literal["primary", "secondary"]
) -> None:
    format = value_of(_FORMAT, "csv")
    download(label, f"reduced.{format}", partial(make, format), type=kind)


def show_handover_advice(model: FittedModel, data: Loaded) -> None:
    """Say how far the reduced training rows can be trained on, or where else to get them."""
    if not can_hand_over(data):
        command = "encode" if model.quantiser else "transform"
        st.caption(
            f"The whole table is too large for a download. Save the model on the Predict page, and "
            f"give it to `rpcore {command}`, which works block by block."
        )
        return
    notes = list(handover_notes(model, model.rows))
    if (excluded := data.dataset.excluded) and data.uploads and not model.preprocessor.mixes_rows:
        notes.append(f"The table also has the {counted(len(excluded), 'excluded sample')}.")
    if covariates := list(model.schema.covariates):
        notes.append(f"The score needs {listed(covariates)} beside the reduced numbers.")
    if notes:
        st.caption(" ".join(map(literal, notes)))
    show_warnings(handover_warnings(model, model.rows))
