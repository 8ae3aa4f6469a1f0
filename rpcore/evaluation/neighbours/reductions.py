"""The reductions of a table without a target, alike for the comparison and for a model.

Cosine distance depends on the origin, so its rows are never centred. They are brought to unit
length to learn from, but a model needs no such step: its map is linear, and its reduced rows are
compared by cosine again.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.steps import Preprocessor
from rpcore.engine.projections.base import Projection, Source
from rpcore.engine.sampling import derive
from rpcore.engine.sparse import Matrix, row_squares
from rpcore.engine.targets import NoTarget, no_target
from rpcore.engine.training import Training
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings


class Reduction(NamedTuple):
    preprocessor: Preprocessor
    training: Training
    projection: Projection
    dimension: int


def fit_reduction(dataset: Dataset, settings: Settings, method: str, dimension: int) -> Reduction:
    """On all rows, at `dimension` or at the most that the method can give."""
    preprocessor = preprocessor_for(dataset, slice(None), settings)
    training = training_on(compared(preprocessor, dataset.X, settings), settings)
    dimension = min(dimension, source_of(method, settings).limit(training))
    return Reduction(preprocessor, training, draw(method, training, dimension, settings), dimension)


def preprocessor_for(
    dataset: Dataset, rows: np.ndarray | slice, settings: Settings
) -> Preprocessor:
    fitted = settings.preprocessing.fit(dataset.X[rows], dataset.schema)
    if settings.preprocessing.scale != "none":
        return fitted
    # A column that did not vary in training still counts in angles, and in new rows' distances.
    return replace(fitted, factor=np.ones_like(fitted.factor))


def compared(preprocessor: Preprocessor, X: Matrix, settings: Settings) -> Matrix:
    """The rows whose neighbours should be kept: preprocessed and, for cosine, at unit length."""
    rows = preprocessor.transform(X)
    if settings.distance == "cosine":
        lengths = np.sqrt(row_squares(rows))
        lengths[lengths == 0] = 1
        if isinstance(rows, np.ndarray):
            rows /= lengths[:, None]
        else:
            rows.data /= np.repeat(lengths, np.diff(rows.indptr))
    return rows


def training_on(rows: Matrix, settings: Settings) -> Training:
    centred = settings.distance != "cosine"
    return Training(rows, no_target(rows.shape[0]), NoTarget(), seed=settings.seed, centred=centred)


def source_of(method: str, settings: Settings) -> Source:
    return METHODS[method].recipe(settings, NoTarget()).source


def draw(method: str, training: Training, dimension: int, settings: Settings) -> Projection:
    """The method's first member."""
    seed = derive(settings.seed, "projection", 0, 0)
    return source_of(method, settings).draw(training, dimension, seed)
