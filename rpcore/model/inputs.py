"""New rows on their way into a model: in portions, under their names, and checked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import require_paired_rows
from rpcore.data.steps import Metadata, Preprocessor
from rpcore.engine.sparse import Matrix, dense, is_sparse
from rpcore.errors import require
from rpcore.messages import counted, listed
from rpcore.model.model import FittedModel
from rpcore.reading.meaning.matching import NewRows


def as_new_rows(model: FittedModel, dataset: Dataset) -> NewRows:
    """A table that is already read, such as the model's own, as new rows without their target."""
    needed, given = model.schema, dataset.schema
    require(
        (needed.features, needed.levels) == (given.features, given.levels),
        f"{dataset.name} does not have the {counted(len(needed.features), 'column')} of "
        f"{model.name} ({listed(needed.features, most=3)}). Give the model a file with those.",
    )
    require(
        needed.covariates in ({}, given.covariates),
        f"{dataset.name} lacks the model's covariates, {listed(list(needed.covariates))}.",
    )
    return NewRows(dataset.X, dataset.sample_names, (), design=dataset.design)


def portions_of(model: FittedModel, rows: NewRows, outputs: int, cells: int) -> Iterator[NewRows]:
    """Runs of rows whose features, and `outputs` numbers for each, come to about `cells`."""
    if model.preprocessor.mixes_rows:
        require_paired_rows(rows.design.subjects, model.schema)
        yield rows
        return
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
            design=rows.design.of_rows(some),
        )


def preprocessed(steps: Preprocessor, rows: NewRows) -> Matrix:
    """Run new rows through the steps, with what is known of them."""
    return steps.transform(rows.X, Metadata(rows.design.groups))


def for_fingerprints(model: FittedModel, raw: Matrix, X: "Matrix | None" = None) -> Matrix:
    """Return rows as they are fingerprinted: preprocessed, but each by itself.

    `X` are the rows after all the model's steps, if those are at hand.
    """
    if X is None or model.preprocessor.mixes_rows:
        X = model.preprocessor.only(lambda step: not step.mixes_rows).transform(raw)
    return X if np.array_equal(model.read, np.arange(X.shape[1])) else X[:, model.read]


def training_positions(model: FittedModel, raw: Matrix, X: "Matrix | None" = None) -> np.ndarray:
    """Return the training row that each row is, or −1 for a new one."""
    if model.training_rows is None:
        return np.full(raw.shape[0], -1)
    return model.training_rows.find(for_fingerprints(model, raw, X))


def blank_cells(model: FittedModel, X: Matrix) -> np.ndarray:
    """Mark which of the model's features have no value: (m, used), or no columns if sparse."""
    if not isinstance(X, np.ndarray):
        return _no_cells(X)
    return model.preprocessor.blank_cells(X)[:, model.used]


def wild_cells(steps: Preprocessor, used: np.ndarray, X: Matrix) -> np.ndarray:
    """Mark which of the `used` features lie beyond their limits; no columns if none can."""
    if is_sparse(X) and steps.keeps_zeros:
        return _no_cells(X)
    return steps.wild_cells(dense(X))[:, used]


def named(table: pd.DataFrame, sample_names: Sequence[str] | None) -> pd.DataFrame:
    if sample_names is not None:
        table.insert(0, "sample name" if "sample" in table else "sample", list(sample_names))
    return table


def _no_cells(X: Matrix) -> np.ndarray:
    return np.zeros((X.shape[0], 0), bool)
