"""A model's answers for new rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rpcore.ensembles.stacking import Stack
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.execution.local import worker_count
from rpcore.models.model import FittedModel
from rpcore.models.unusual import blank_shares
from rpcore.projections.training import Rows
from rpcore.reading.meaning.matching import NewRows
from rpcore.threads import one_blas_thread
from rpcore.wording import listed

_CHUNK_CELLS = 2**24
_MOST_IN_FLOAT32 = 1e15
"""So that one absurd cell gives an unusual row, not an overflow."""


def prediction_table(fit: FittedModel, rows: NewRows) -> pd.DataFrame:
    """One row for each of `rows`, in order."""
    outputs, unusual = _answers(fit, rows.X)
    if fit.classes:
        columns = {"prediction": np.array(fit.classes, dtype=object)[outputs.argmax(axis=1)]}
        columns |= {f"probability_{name}": outputs[:, k] for k, name in enumerate(fit.classes)}
    else:
        values = outputs[:, 0]
        columns = {"prediction": values, "lower": values - fit.margin, "upper": values + fit.margin}
    return _named(pd.DataFrame({**columns, "unusual": unusual}), rows.sample_names)


def coordinate_table(
    fit: FittedModel, X: np.ndarray, sample_names: Sequence[str] | None
) -> pd.DataFrame:
    """The reduced coordinates of X (m, p); for an ensemble, those of its first member."""
    require(
        fit.dimension is not None,
        f"The method {METHODS[fit.method].title!r} keeps every feature, so it has no reduced "
        "coordinates. Choose a method with a dimension, such as PCA.",
    )
    ensemble = fit.ensemble
    with one_blas_thread():
        projection = ensemble.members[0].projection.drawn(ensemble.mean.dtype)
        Z = np.vstack([projection.apply(Rows(part, ensemble.mean)) for part in _chunks(fit, X)])
    names = [f"coordinate_{column + 1}" for column in range(ensemble.dimension)]
    table = pd.DataFrame(Z * projection.scale(ensemble.dimension), columns=names)
    return _named(table, sample_names)


def _answers(fit: FittedModel, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(m, K) outputs, and (m,) whether each row is unusual."""
    parts, offsets = [], []
    with one_blas_thread(), np.errstate(all="ignore"):
        for part in _chunks(fit, X):
            parts.append(fit.ensemble.predict(part, worker_count(None)))
            offsets.append(fit.envelope.cloud.offsets(part))
    outputs = np.vstack(parts)
    lost = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
    require(
        not lost.size,
        f"The prediction overflowed for row {listed(lost + 1, str)}. Check for enormous values.",
    )
    return outputs, fit.envelope.excludes(np.vstack(offsets), blank_shares(X, fit.preprocessor))


def _chunks(fit: FittedModel, X: np.ndarray) -> Iterator[np.ndarray]:
    """Preprocessed rows, in portions that bound the memory which the members take."""
    ensemble = fit.ensemble
    each = len(fit.classes) + ensemble.dimension * isinstance(ensemble.rule, Stack)
    size = max(1, _CHUNK_CELLS // max(X.shape[1], len(ensemble.mean), len(ensemble.members) * each))
    for start in range(0, len(X), size):
        part = fit.preprocessor.transform(X[start : start + size])
        if ensemble.mean.dtype == np.float32:
            np.clip(part, -_MOST_IN_FLOAT32, _MOST_IN_FLOAT32, out=part)
        yield part


def _named(table: pd.DataFrame, sample_names: Sequence[str] | None) -> pd.DataFrame:
    if sample_names is not None:
        table.insert(0, "sample", list(sample_names))
    return table
