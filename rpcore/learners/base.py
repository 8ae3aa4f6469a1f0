"""What a learner is given and what it hands back.

A learner fits one projection at several dimensions; dimension d means the first d columns.
Outputs have the shape (dimensions, K, rows): K class probabilities, or K = 1 predicted value.
"""

from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from rpcore.projections.projected import Projected


class Fitted(Protocol):
    """A fitted learner. Built-in ones are frozen dataclasses of arrays, numbers and tuples."""

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        """(len(dims), K, m) outputs, in Z's dtype, for Z (m, ≥ max(dims)) at fitted `dims`.

        A row's outputs depend neither on the other rows nor on the other dimensions.
        """

    def check(self, dimension: int, outputs: int) -> None:
        """Raise `InputError` unless these arrays, read from a file, are safe to predict with."""


class Learner:
    """Fits one member's projection of the training rows."""

    title: ClassVar[str] = ""
    nested: ClassVar[bool] = False
    """Whether every dimension together costs about as much as the largest alone."""
    memorises: ClassVar[bool] = False
    """Whether it reproduces its training labels, so that stacking needs cross-fitting."""
    penalised: ClassVar[bool] = False
    """Whether it takes its ridge term from the rows' `penalty`."""

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Fitted:
        """Fit at each of the ascending `dims`. The fit at d does not depend on the others."""
        raise NotImplementedError

    def leave_one_out(self, rows: Projected, dims: Sequence[int]) -> np.ndarray | None:
        """(len(dims), K, n) leave-one-out outputs, where a closed form gives them."""
        return None
