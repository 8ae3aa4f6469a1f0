"""Members' outputs for one set of rows, as `outputs(dims) -> (len(dims), K, m)`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.learners.base import Fitted, Learner
from rpcore.learners.linear import Discriminants, Hyperplanes
from rpcore.learners.nesting import positions
from rpcore.projections.projected import Projected
from rpcore.threads import checkpoint

Outputs = Callable[[Sequence[int]], np.ndarray]

_TILE_CELLS = 160_000
"""So many outputs stay in the processor's cache through the passes of a softmax."""
_COMPILED_CELLS = 200_000
"""From so many outputs of a member, at all its dimensions, loading Numba pays."""
TILE_DIMS = 12
"""With fewer dimensions in a tile, reading the coordinates would cost more than the product."""


@dataclass(frozen=True, eq=False)
class Stored:
    dims: Sequence[int]
    values: np.ndarray

    def __call__(self, dims: Sequence[int]) -> np.ndarray:
        return self.values[positions(self.dims, dims)]


@dataclass(frozen=True, eq=False)
class Deferred:
    """Predicts when asked. Coordinates are K times smaller than the outputs at every dimension."""

    fitted: Fitted
    Z: np.ndarray

    def __call__(self, dims: Sequence[int]) -> np.ndarray:
        if not isinstance(self.fitted, Hyperplanes) or len(dims) == 1:
            return self.fitted.predict(self.Z, dims)
        values = np.empty((len(dims), self.fitted.intercepts.shape[1], len(self.Z)), self.Z.dtype)
        gather(values, self, dims, add=False)
        return values


@dataclass(frozen=True, eq=False)
class Pieced:
    """For a member that has different projections at different dimensions."""

    by_dimension: dict[int, Outputs]

    def __call__(self, dims: Sequence[int]) -> np.ndarray:
        return np.concatenate([self.by_dimension[d]([d]) for d in dims])


def gather(total: np.ndarray, outputs: Outputs, dims: Sequence[int], add: bool = True) -> None:
    """Add to `total` (D, K, m), or write into it, a member's outputs for its first m rows."""
    if isinstance(outputs, Deferred) and isinstance(fitted := outputs.fitted, Discriminants):
        is_large = fitted.intercepts.size * len(outputs.Z) >= _COMPILED_CELLS
        if is_large and total.dtype == np.float32 and total[0].flags.c_contiguous:
            checkpoint()
            fitted.gather(total, outputs.Z[: total.shape[2]], dims, add)
            return
    for place, values in _tiles(outputs, dims, *total.shape[1:]):
        checkpoint()
        if add:
            total[place] += values
        else:
            total[place] = values


def _tiles(outputs: Outputs, dims: Sequence[int], K: int, m: int) -> Iterator[tuple]:
    """Linear members go tile by tile, in which low dimensions also skip the later columns."""
    if not (isinstance(outputs, Deferred) and isinstance(outputs.fitted, Hyperplanes)):
        yield ..., outputs(dims)[:, :, :m]
        return
    depth = min(len(dims), max(TILE_DIMS, _TILE_CELLS // max(K * m, 1)))
    strips = max(1, min(m // 500, round(depth * K * m / _TILE_CELLS)))
    for strip in range(strips):
        rows = slice(m * strip // strips, m * (strip + 1) // strips)
        for first in range(0, len(dims), depth):
            at = slice(first, first + depth)
            yield np.s_[at, :, rows], outputs.fitted.predict(outputs.Z[rows], dims[at])


def cross_fitted(
    learner: Learner, rows: Projected, dims: Sequence[int], folds: np.ndarray, seed: int
) -> np.ndarray:
    """(D, K, n) each training row's outputs from a learner that did not see its inner fold."""
    outputs = np.empty((len(dims), *rows.Y.T.shape), rows.dtype)
    for fold in np.unique(folds):
        checkpoint()
        held = folds == fold
        fitted = learner.fit(rows.subset(~held), dims, seed)
        outputs[:, :, held] = fitted.predict(rows.Z[held], dims)
    return outputs
