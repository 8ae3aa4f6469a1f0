"""Reductions that keep some of the features as they are."""

from dataclasses import dataclass

import numpy as np

from rpcore.errors import require_intact, require_sound
from rpcore.projections.base import Projection, Source
from rpcore.projections.training import Rows, Training


@dataclass(frozen=True, eq=False)
class Columns(Projection):
    positions: np.ndarray
    """(d,)"""
    n_features: int

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return rows.columns(self.positions)[some]

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        pulled = np.zeros((len(slopes), self.n_features), slopes.dtype)
        pulled[:, self.positions] = slopes
        return pulled

    def kept(self) -> np.ndarray:
        return self.positions

    def check(self, n_features: int, dimension: int) -> None:
        require_sound(self.positions, (dimension,), "i")
        require_intact(self.n_features == n_features and len(set(self.positions)) == dimension)
        require_intact(self.positions.min() >= 0 and self.positions.max() < n_features)


class FirstColumns(Source):
    """Truncation, for embeddings that were trained to put the most into their first numbers."""

    def limit(self, training: Training) -> int:
        return training.n_features

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        return Columns(np.arange(dimension), training.n_features)
