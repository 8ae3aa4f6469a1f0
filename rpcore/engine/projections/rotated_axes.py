"""PCA, and then a random rotation of its d coordinates.

PCA puts most of the variance into its first coordinates, which is the worst case for rounding each
to the same few bits. The rotation changes no distance, and leaves all coordinates nearly normal
with one variance. Unlike other projections these are not nested: each d has its own rotation.
"""

import numpy as np

from rpcore.engine.projections.principal import Principal
from rpcore.engine.projections.rotation import rotation_matrix
from rpcore.engine.sampling import derive
from rpcore.engine.training import Training


class RotatedAxes(Principal):
    def mixture(self, training: Training, dimension: int) -> np.ndarray:
        return super().mixture(training, dimension) @ rotation_of(training.seed, dimension)


def rotation_of(seed: int, dimension: int) -> np.ndarray:
    """Return the (d, d) rotation that follows PCA under the settings' seed."""
    return rotation_matrix(derive(seed, "rotated axes"), dimension, dimension)
