"""New rows on their way into a model: in portions, under their names, and checked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.engine.sparse import Matrix, dense
from rpcore.errors import require
from rpcore.messages import counted, listed
from rpcore.model.model import AnyModel
from rpcore.reading.meaning.matching import NewRows


def training_rows(model: AnyModel, dataset: Dataset) -> NewRows:
    """A table that is already read, such as the model's own, as new rows without their target."""
    own, given = model.schema, dataset.schema
    require(
        (own.features, own.levels) == (given.features, given.levels),
        f"{dataset.name} does not have the {counted(len(own.features), 'column')} of {model.name} "
        f"({listed(own.features, most=3)}). Give the model a file with those.",
    )
    return NewRows(dataset.X, dataset.sample_names, ())


def portions(model: AnyModel, rows: NewRows, outputs: int, cells: int) -> Iterator[NewRows]:
    """Runs of rows whose features, and `outputs` numbers for each, come to about `cells`."""
    count, width = rows.X.shape
    if not isinstance(rows.X, np.ndarray) and model.preprocessor.keeps_zeros:
        width = rows.X.nnz // count
    else:
        width = max(width, len(model.preprocessor.sources))
    size = max(1, cells // max(width, outputs))
    for start in range(0, count, size):
        some = slice(start, start + size)
        yield replace(
            rows,
            X=rows.X[some],
            sample_names=rows.sample_names and rows.sample_names[some],
            unseen={name: labels[some] for name, labels in rows.unseen.items()},
            truth=None if rows.truth is None else rows.truth[some],
        )


def blank_cells(model: AnyModel, X: Matrix) -> np.ndarray:
    """(m, used) which of the model's features have no value; no columns if nothing is blank."""
    if isinstance(X, np.ndarray) and (blank := np.isnan(X)).any():
        return blank[:, model.used]
    return _no_cells(X)


def wild_cells(model: AnyModel, X: Matrix) -> np.ndarray:
    """(m, used) which of them lie beyond the training rows' limits; no columns without limits."""
    steps = model.preprocessor
    if steps.limits is None:
        return _no_cells(X)
    limits = np.repeat([[-np.inf], [np.inf]], steps.n_features, axis=1)
    limits[:, steps.numeric] = steps.limits
    values, (lowest, highest) = dense(X[:, model.used]), limits[:, model.used]
    return (values < lowest) | (values > highest)


def named(table: pd.DataFrame, sample_names: Sequence[str] | None) -> pd.DataFrame:
    if sample_names is not None:
        table.insert(0, "sample name" if "sample" in table else "sample", list(sample_names))
    return table


def _no_cells(X: Matrix) -> np.ndarray:
    return np.zeros((X.shape[0], 0), bool)
