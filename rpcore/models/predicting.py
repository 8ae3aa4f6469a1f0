"""A model's answers for new rows."""

import numpy as np
import pandas as pd

from rpcore.ensembles.stacking import Stack
from rpcore.errors import require
from rpcore.execution.local import worker_count
from rpcore.models.inputs import named, portions
from rpcore.models.model import AnyModel, FittedModel, as_predictor
from rpcore.models.reasons import reasons_for
from rpcore.projections.sparse import Matrix
from rpcore.reading.meaning.matching import NewRows
from rpcore.threads import one_blas_thread
from rpcore.wording import listed

_CHUNK_CELLS = 2**24
_MOST_IN_FLOAT32 = 1e15
"""So that one absurd cell gives an unusual row, not an overflow."""


def prediction_table(
    model: AnyModel, rows: NewRows, jobs: int | None = None, first_row: int = 1
) -> pd.DataFrame:
    """One row for each of `rows`, in order. Messages count them from `first_row`."""
    model = as_predictor(model)
    outputs, reasons = _answers(model, rows, worker_count(jobs))
    lost = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
    require(
        not lost.size,
        f"The prediction overflowed for row {listed(lost + first_row, str)}. Check for enormous "
        "values.",
    )
    if model.kind.is_categorical:
        columns = {
            "prediction": np.array(model.classes, dtype=object)[model.ensemble.decide(outputs)]
        }
        columns |= {f"probability_{name}": outputs[:, k] for k, name in enumerate(model.classes)}
    else:
        values, margin = outputs[:, 0], model.margin
        columns = {"prediction": values, "lower": values - margin, "upper": values + margin}
    table = pd.DataFrame({**columns, "unusual": reasons != "", "reason": reasons})
    return named(table, rows.sample_names)


def _answers(model: FittedModel, rows: NewRows, jobs: int) -> tuple[np.ndarray, np.ndarray]:
    """(m, K) outputs, and (m,) why each row is unusual, if it is."""
    ensemble, outputs, reasons = model.ensemble, [], []
    # A second level keeps every member's coordinates until it reads them all.
    each = model.kind.outputs + ensemble.dimension * isinstance(ensemble.rule, Stack)
    with one_blas_thread(), np.errstate(all="ignore"):
        for part in portions(model, rows, len(ensemble.members) * each, _CHUNK_CELLS):
            X = _preprocessed(model, part.X)
            outputs.append(ensemble.predict(X, jobs))
            reasons.append(reasons_for(model, part, X))
    return np.vstack(outputs), np.concatenate(reasons)


def _preprocessed(model: FittedModel, X: Matrix) -> Matrix:
    X = model.preprocessor.transform(X)
    if model.ensemble.mean.dtype == np.float32:
        values = X if isinstance(X, np.ndarray) else X.data
        np.clip(values, -_MOST_IN_FLOAT32, _MOST_IN_FLOAT32, out=values)
    return X
