"""Finds the signed weights with which a method mixes a table's columns into its first numbers."""

from dataclasses import dataclass

import numpy as np

from rpcore.data.dataset import Dataset, target_columns
from rpcore.engine.ensembles.ensemble import draw_reduction
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.engine.sampling import sample_rows
from rpcore.engine.sparse import dense
from rpcore.evaluation.cautions import outliers_of
from rpcore.evaluation.fold import Preparation
from rpcore.evaluation.methods import BASELINE, METHODS
from rpcore.evaluation.neighbour_scorer import NeighbourPreparation
from rpcore.evaluation.verdict.verdict import Candidate, RunResult, Standing

_MOST_ROWS, _MOST_COMPONENTS = 2000, 3


@dataclass(frozen=True, eq=False)
class Loadings:
    method: str
    dimension: int
    names: tuple[str, ...]
    """Of the q preprocessed columns. A category is such as "site=north"."""
    components: tuple[str, ...]
    weights: np.ndarray
    """(q, components), on the preprocessed scale. Each mixture has length 1."""
    are_slopes: bool
    """Whether the columns are kept as they are, so that these are the target's slopes on them."""
    rows: int
    """That it was fitted on."""


def loadings_of(dataset: Dataset, run: RunResult) -> Loadings:
    """Fit the recommendation on the run's table, or on a sample of a long one."""
    method, dimension = _single_projection(run)
    rows = sample_rows(len(dataset.y), _MOST_ROWS, 0)
    preparation = (Preparation if dataset.task else NeighbourPreparation)(
        dataset, run.result.settings, outliers_of(dataset, None).columns
    )
    recipe = preparation.recipe(method)
    with one_blas_thread():
        steps, training = preparation.train_on(dataset, rows)
        limit = recipe.source.limit(training)
        columns = min(METHODS[method].columns(dimension, limit, run.result.settings), limit)
        reduction = draw_reduction(recipe, training, columns)
        X = preparation.rows(steps, dataset, rows)

    features, levels = dataset.schema.features, dataset.schema.levels
    names = [features[column] for column in steps.numeric]
    for column, code in zip(steps.text, steps.levels, strict=True):
        names.append(f"{features[column]}={levels[features[column]][int(code)]}")
    targets, titles = _targets(dataset, rows)
    if (kept := reduction.kept) is not None and titles:
        values = dense(X[:, kept])
        slopes = np.linalg.lstsq(values - values.mean(axis=0), targets, rcond=None)[0]
        chosen = tuple(names[column] for column in kept)
        return Loadings(method, dimension, chosen, titles, slopes, True, len(rows))

    weights = next(reduction.matrices())[:, :_MOST_COMPONENTS].astype(np.float64)
    weights /= np.maximum(np.linalg.norm(weights, axis=0), 1e-300)
    components = tuple(f"Number {k + 1}" for k in range(weights.shape[1]))
    if len(titles) == 1:
        falls = targets[:, 0] @ (X @ weights) < 0
        ways = ("falls" if is_falling else "rises" for is_falling in falls)
        components = tuple(
            f"{name} ({way} with {titles[0]})" for name, way in zip(components, ways, strict=True)
        )
    return Loadings(method, dimension, tuple(names), components, weights, False, len(rows))


def _single_projection(run: RunResult) -> tuple[str, int]:
    """Return the recommendation or, if that has no one matrix, the best method that has."""
    candidates: list[Candidate | Standing] = [run.verdict.focus, *run.verdict.standings]
    for candidate in candidates:
        if candidate.dimension and run.result.by_method[candidate.method].members == 1:
            return candidate.method, candidate.dimension
    return BASELINE, _MOST_COMPONENTS


def _targets(dataset: Dataset, rows: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return centred (m, t) columns for the target, and their names. Two classes need one."""
    columns, titles = np.empty((len(rows), 0)), tuple(dataset.classes or target_columns(dataset))
    if titles:
        columns = dataset.kind.columns(dataset.y[rows]).reshape(len(rows), -1)
    if len(dataset.classes) == 2:
        columns, titles = columns[:, -1:], titles[-1:]
    columns, titles = columns[:, :_MOST_COMPONENTS], titles[:_MOST_COMPONENTS]
    return columns - columns.mean(axis=0), titles
