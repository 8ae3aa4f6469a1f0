"""A model's reduced rows as packed codes, and back."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.engine.quantiser import SINGLE, Quantiser, row_bytes
from rpcore.errors import require
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.size_search import quantiser_for
from rpcore.evaluation.sizes import FETCHED, Code
from rpcore.evaluation.verdict.fewest_bytes import final_score
from rpcore.evaluation.verdict.recall import all_rows, as_recall
from rpcore.messages import counted
from rpcore.model.inputs import as_new_rows
from rpcore.model.model import FittedModel
from rpcore.model.transforming import ReducedRows, numbers_read, reduce_rows
from rpcore.reading.meaning.matching import NewRows

CODE_COLUMN = "code"
"""Of a Parquet file of codes."""


def with_codes(
    model: FittedModel, dataset: Dataset, result: SweepResult, code: Code
) -> FittedModel:
    """Learn the rounding from all rows, and state the recall that `result` found for `code`."""
    if code.bits != SINGLE:
        reduced = reduce_rows(model, as_new_rows(model, dataset)).values
        model = replace(model, quantiser=quantiser_for(model.settings, code, reduced))
    score = final_score(result, code)
    if score.rescored is None:
        return model
    among = "Its"
    if result.whole_file and score in result.whole_file.scores:
        among = f"Among all {all_rows(result)}, its"
    text = (
        f"{among} codes of {counted(code_bytes(model), 'byte')} give recall "
        f"{as_recall(score.recall)}, and {as_recall(score.rescored)} after fetching "
        f"{FETCHED * model.settings.neighbours:,} rows and rescoring them."
    )
    if code.bits != SINGLE:
        text = f"That is in floats. {text}"
    return replace(model, held_out=f"{model.held_out} {text}")


def quantiser_of(model: FittedModel) -> Quantiser:
    require(
        model.target is None,
        f"Codes are for searching neighbours, and this model predicts {model.target}. Use "
        "transform, or fit without a target.",
    )
    return model.quantiser or Quantiser()


def code_bytes(model: FittedModel) -> int:
    return row_bytes(numbers_read(model), quantiser_of(model).bits)


def encode_rows(model: FittedModel, rows: NewRows) -> ReducedRows:
    """Return the rows with (m, `code_bytes`) codes as their values."""
    quantiser, reduced = quantiser_of(model), reduce_rows(model, rows)
    return replace(reduced, values=quantiser.encode(reduced.values))


def decode_rows(model: FittedModel, codes: np.ndarray | pd.DataFrame) -> np.ndarray:
    """Turn codes into rows in the space of the reduced table."""
    size = code_bytes(model)
    if isinstance(codes, pd.DataFrame) and CODE_COLUMN in codes:
        codes = codes[CODE_COLUMN]
    if isinstance(codes, pd.Series) and all(isinstance(code, bytes) for code in codes):
        codes = np.frombuffer(b"".join(codes), np.uint8).reshape(len(codes), -1)
    codes = np.asarray(codes)
    require(
        codes.dtype == np.uint8 and codes.shape[1:] == (size,),
        f"This model's codes are uint8, of shape (rows, {size}), and these are {codes.dtype}, of "
        f"shape {codes.shape}. Give what its encode returned.",
    )
    return quantiser_of(model).decode(codes, numbers_read(model))
