"""The first d columns, for embeddings that were trained to be cut short."""

import numpy as np

from rpcore.projections.base import Projection, Source
from rpcore.projections.panel import Columns
from rpcore.projections.training import Training


class Truncation(Source):
    spans_features = True

    def limit(self, training: Training) -> int:
        return training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return Columns(np.arange(dimension, dtype=np.int64), training.n_features)
