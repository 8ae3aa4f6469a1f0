"""The first d columns, for embeddings that were trained to be cut short."""

import numpy as np

from rpcore.projections.base import Dense, Projection, Source
from rpcore.projections.training import Training


class Truncation(Source):
    def limit(self, training: Training) -> int:
        return training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return Dense(np.eye(training.n_features, dimension, dtype=training.X.dtype))
