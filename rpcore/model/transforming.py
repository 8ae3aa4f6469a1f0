"""The reduced table: all the numbers that a model reads of each row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.steps import Preprocessor
from rpcore.engine.sparse import Matrix, dense
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.messages import counted, listed
from rpcore.model.inputs import named, portions, wild_cells
from rpcore.model.model import AnyModel
from rpcore.reading.meaning.matching import NewRows

_CHUNK_CELLS = 2**23


def reduced_table(model: AnyModel, rows: NewRows, dtype: type = np.float64) -> pd.DataFrame:
    """One row for each of `rows`, in order."""
    reduced: np.ndarray = reduced_rows(model, rows).astype(dtype, copy=False)
    table = pd.DataFrame(reduced, columns=reduced_names(model), copy=False)
    return named(table, rows.sample_names)


def reduced_rows(model: AnyModel, rows: NewRows) -> np.ndarray:
    """(m, `numbers_read`) float64."""
    steps, size = steps_before(model), numbers_read(model)
    reduced, start = np.empty((rows.X.shape[0], size)), 0
    for part in portions(model, rows, size, _CHUNK_CELLS):
        X, own = steps.transform(part.X), reduced[start : start + part.X.shape[0]]
        own[:] = model.reduction.apply(X) if model.kept is None else dense(X[:, model.kept])
        start += len(own)
    return reduced


def numbers_read(model: AnyModel) -> int:
    reduction = model.reduction
    mixed = len(reduction.projections) * reduction.dimension
    return mixed if model.kept is None else len(model.kept)


def reduced_names(model: AnyModel) -> list[str]:
    """Original columns keep their names, and a category is such as "site=north"."""
    if model.kept is None:
        return model.reduction.names(model.method)
    columns = preprocessed_columns(model)
    kept = (columns[column] for column in model.kept)
    return [name if category is None else f"{name}={category}" for name, category in kept]


def preprocessed_columns(model: AnyModel) -> list[tuple[str, str | None]]:
    """The feature behind each, and the category that a 0/1 column stands for."""
    steps, features, levels = model.preprocessor, model.schema.features, model.schema.levels
    coded = zip(steps.text, steps.levels, strict=True)
    return [
        *((features[column], None) for column in steps.numeric),
        *((features[column], levels[features[column]][int(code)]) for column, code in coded),
    ]


def keeps_units(model: AnyModel) -> bool:
    """Columns that keep their names do, unless distances between rows are what was scored."""
    return model.kept is not None and model.target is not None


def steps_before(model: AnyModel) -> Preprocessor:
    """The preprocessing of rows that are handed over. Unlike a prediction's it replaces no wild
    cell, since a user's table must not change unseen."""
    steps = replace(model.preprocessor, limits=None)
    if not keeps_units(model):
        return steps
    return replace(steps, centre=np.zeros_like(steps.centre), factor=np.ones_like(steps.factor))


def transform_notes(model: AnyModel, rows: NewRows) -> tuple[str, ...]:
    """What the reduced rows cannot show by themselves."""
    wild = np.vstack([wild_cells(model, part.X) for part in portions(model, rows, 1, _CHUNK_CELLS)])
    if not wild.any():
        return ()
    columns = [model.schema.features[feature] for feature in model.used[wild.any(axis=0)]]
    return (
        f"Far beyond the training values, and reduced all the same: {counted(wild.sum(), 'cell')}"
        f", in {listed(columns, most=5)}.",
    )


def coordinate_table(
    model: AnyModel, X: Matrix, sample_names: Sequence[str] | None
) -> pd.DataFrame:
    """The centred coordinates of X (m, p); for an ensemble, those of its first member."""
    require(
        model.dimension is not None,
        f"The method {METHODS[model.method].title!r} keeps every feature, so it has no reduced "
        "coordinates. Choose a method with a dimension, such as PCA.",
    )
    first = replace(model.reduction, projections=model.reduction.projections[:1])
    steps = replace(model.preprocessor, limits=None)
    parts = portions(model, NewRows(X, None, ()), first.dimension, _CHUNK_CELLS)
    Z = np.vstack([first.apply(steps.transform(part.X)) for part in parts])
    return named(pd.DataFrame(Z, columns=first.names("coordinate")), sample_names)
