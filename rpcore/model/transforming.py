"""The reduced table: all the numbers that a model reads of each row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpcore.data.steps import Preprocessor, Scale
from rpcore.engine.sparse import dense
from rpcore.messages import counted, listed
from rpcore.model.inputs import named, portions_of, preprocessed, training_positions, wild_cells
from rpcore.model.model import FittedModel
from rpcore.reading.meaning.matching import NewRows

_CHUNK_CELLS = 2**23


@dataclass(frozen=True, eq=False)
class ReducedRows:
    values: np.ndarray
    """(m, `numbers_read`) float64."""
    met: int
    """How many of the rows are training rows."""
    warnings: tuple[str, ...]
    """What the values cannot show by themselves."""


def reduce_rows(model: FittedModel, rows: NewRows, fitted: bool = False) -> ReducedRows:
    """Reduce rows in order. A training row gets its cross-fitted coordinates, unless `fitted`."""
    steps, size, known = steps_before(model), numbers_read(model), model.training_rows
    reduced, start, met, wild = np.empty((rows.X.shape[0], size)), 0, 0, []
    for part in portions_of(model, rows, size, _CHUNK_CELLS):
        X, block = preprocessed(steps, part), reduced[start : start + part.X.shape[0]]
        block[:] = model.reduction.apply(X) if model.kept is None else dense(X[:, model.kept])
        if known and model.reads_target:
            found = training_positions(model, part.X, None if keeps_units(model) else X)
            met += int(np.sum(found >= 0))
            if known.coordinates is not None and not fitted:
                block[found >= 0] = known.coordinates[found[found >= 0]]
        wild.append(wild_cells(steps, model.used, part.X).sum(axis=0))
        start += len(block)
    return ReducedRows(reduced, met, _on_limits(model, np.sum(wild, axis=0)))


def reduced_table(
    model: FittedModel, rows: NewRows, reduced: ReducedRows, dtype: type = np.float64
) -> pd.DataFrame:
    """Put the reduced rows under their names."""
    values: np.ndarray = reduced.values.astype(dtype, copy=False)
    return named(pd.DataFrame(values, columns=reduced_names(model), copy=False), rows.sample_names)


def handover_notes(model: FittedModel, met: int, fitted: bool = False) -> tuple[str, ...]:
    """Say what became of the `met` training rows among those reduced, if that is safe."""
    if met and not fitted and is_cross_fitted(model):
        return (
            f"Met {counted(met, 'training row')}. Each got cross-fitted coordinates, which did not "
            "see its target, so the table is safe to train and cross-validate on.",
        )
    return ()


def handover_warnings(model: FittedModel, met: int, fitted: bool = False) -> tuple[str, ...]:
    """Say which score to trust, if training rows were reduced by their own targets."""
    if not model.reads_target:
        return ()
    if model.training_rows is None:
        return (
            "This model file cannot tell its training rows from new ones, and its projection saw "
            "their targets. To train on those rows, fit the model again.",
        )
    if not met or (is_cross_fitted(model) and not fitted):
        return ()
    saw = "These columns were chosen" if model.kept is not None else "The projection was fitted"
    return (
        f"Met {counted(met, 'training row')}. {saw} by those rows' targets, so cross-validating on "
        f"them gives too good a score. Trust this one: {model.held_out}",
    )


def is_cross_fitted(model: FittedModel) -> bool:
    return model.training_rows is not None and model.training_rows.coordinates is not None


def numbers_read(model: FittedModel) -> int:
    reduction = model.reduction
    mixed = len(reduction.projections) * reduction.dimension
    return mixed if model.kept is None else len(model.kept)


def reduced_names(model: FittedModel) -> list[str]:
    """Name the reduced numbers.

    An original column keeps its name while it keeps its units, and is otherwise such as "gene_log".
    A category is such as "site=north".
    """
    if model.kept is None:
        return model.reduction.names(model.method)
    suffix = "".join(f"_{step.suffix}" for step in steps_before(model).steps if step.suffix)
    columns = preprocessed_columns(model)
    kept = (columns[column] for column in model.kept)
    return [name + suffix if category is None else f"{name}={category}" for name, category in kept]


def preprocessed_columns(model: FittedModel) -> list[tuple[str, str | None]]:
    """The feature behind each, and the category that a 0/1 column stands for."""
    steps, features, levels = model.preprocessor, model.schema.features, model.schema.levels
    coded = zip(steps.text, steps.levels, strict=True)
    return [
        *((features[column], None) for column in steps.numeric),
        *((features[column], levels[features[column]][int(code)]) for column, code in coded),
    ]


def keeps_units(model: FittedModel) -> bool:
    """Tell whether kept columns go unscaled. They do, unless distances are what was scored."""
    return model.kept is not None and model.target is not None


def steps_before(model: FittedModel) -> Preprocessor:
    """Return the preprocessing of the rows that are handed over."""
    steps = model.preprocessor.only(lambda step: step.is_handed_over)
    return steps.only(lambda step: not isinstance(step, Scale)) if keeps_units(model) else steps


def _on_limits(model: FittedModel, wild: np.ndarray) -> tuple[str, ...]:
    """`wild` counts the limited cells of each used feature."""
    if not wild.any():
        return ()
    columns = [model.schema.features[feature] for feature in model.used[wild > 0]]
    return (
        f"Limited to the range of the training rows: {counted(wild.sum(), 'cell')}, in "
        f"{listed(columns, most=5)}.",
    )
