"""Sources whose directions are mixtures of the training rows' principal axes."""

from dataclasses import dataclass, replace

import numpy as np

from rpcore.projections.base import Dense, Projection, Source
from rpcore.projections.random_transform import InSpan
from rpcore.projections.training import Training


@dataclass(frozen=True)
class OnAxes(Source):
    factored: bool = False
    """Whether the p × d matrix is left unformed. Rows then meet the axes once for all methods."""

    def mixture(self, training: Training, dimension: int) -> np.ndarray:
        """(r, d) the directions, on the axes."""
        raise NotImplementedError

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        basis = training.axes.basis
        mixture = self.mixture(training, dimension).astype(basis.dtype)
        return InSpan(basis, mixture) if self.factored else Dense(basis @ mixture)

    def for_comparison(self, training: Training) -> Source:
        return replace(self, factored=training.is_wide)
