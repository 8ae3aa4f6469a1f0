"""LDA for classes and least squares for numbers, each with a ridge term, at every dimension.

LDA's covariance is the within-class scatter W plus the ridge term λI, scaled back to the trace of
W / n. At dimension d that is scikit-learn's shrinkage, with γ = λd / (λd + tr W).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.errors import require_intact, require_sound
from rpcore.learners.base import Fitted, Learner
from rpcore.learners.nesting import log_share, positions, prefixes, ridge_term, softmax, whitener
from rpcore.projections.projected import Projected
from rpcore.targets import TargetKind

_MOST_INFLATION = 1e4
"""Classes may have no scatter at all."""


@dataclass(frozen=True, eq=False)
class Hyperplanes(Fitted):
    dims: tuple[int, ...]
    slopes: np.ndarray
    """(D, K, max(dims)), zero past each dimension."""
    intercepts: np.ndarray
    """(D, K)"""

    def values(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        at, width = positions(self.dims, dims), dims[-1]
        slopes = self.slopes[at, :, :width].astype(Z.dtype, copy=False)
        values = (slopes.reshape(-1, width) @ Z[:, :width].T).reshape(*slopes.shape[:2], len(Z))
        values += self.intercepts[at, :, None].astype(Z.dtype)
        return values

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        values = self.values(Z, dims)
        return softmax(values) if values.shape[1] > 1 else values

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.before_softmax(Z, weights) @ self.slopes[0]

    def check(self, dimension: int, outputs: int) -> None:
        require_intact(self.dims == (dimension,))
        require_sound(self.slopes, (1, outputs, dimension))
        require_sound(self.intercepts, (1, outputs))


@dataclass(frozen=True)
class Linear(Learner):
    title = "Linear"
    nested = True
    penalised = True

    def describe(self, kind: TargetKind) -> str:
        rule = "linear discriminant analysis" if kind.is_categorical else "least squares"
        return f"ridge-regularised {rule}"

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Hyperplanes:
        mean, whiten, targets = _whitened(rows, dims[-1])
        kept = prefixes(dims, dims[-1])
        slopes = (kept[:, None] * targets).reshape(-1, dims[-1]) @ whiten
        slopes = slopes.reshape(len(dims), *targets.shape)
        if rows.kind.is_categorical:
            precision = len(rows.y) * _inflation(rows, dims)  # from scatter to covariance
            slopes *= precision[:, :, None]
            offsets = log_share(_counts(rows)) - precision / 2 * (kept @ (targets**2).T)
        else:
            offsets = rows.y.mean()
        return Hyperplanes(tuple(dims), slopes.astype(rows.dtype), offsets - slopes @ mean)

    def leave_one_out(self, rows: Projected, dims: Sequence[int]) -> np.ndarray:
        mean, whiten, targets = _whitened(rows, dims[-1])
        kept = prefixes(dims, dims[-1])
        points = whiten @ (rows.Z[:, : dims[-1]] - mean).T
        if rows.kind.is_categorical:
            return _discriminants_without(rows, points, targets, kept, _inflation(rows, dims))
        residuals = rows.y - rows.y.mean() - (kept * targets) @ points
        leverage = 1 / len(rows.y) + kept @ points**2
        return (rows.y - residuals / np.maximum(1 - leverage, 1e-12))[:, None]


def within_scatter(rows: Projected, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The scatter about the class means, and those means (K, width) less the overall mean."""
    _, gram, cross = rows.moments
    sums = cross[:width].T.astype(np.float64)
    means = sums / np.maximum(_counts(rows), 1)[:, None]
    return gram[:width, :width] - sums.T @ means, means


def inflation(within: np.ndarray, ridge: np.ndarray, dims: Sequence[int]) -> np.ndarray:
    """(D, 1) the factor by which the ridge term raises the trace of the within-class scatter.

    Left in the covariance, it would weaken the evidence until the priors alone decide.
    """
    added, trace = np.cumsum([ridge.diagonal(), within.diagonal()], axis=1)[:, np.subtract(dims, 1)]
    return (1 + added / np.maximum(trace, added / _MOST_INFLATION))[:, None]


def _inflation(rows: Projected, dims: Sequence[int]) -> np.ndarray:
    return inflation(within_scatter(rows, dims[-1])[0], ridge_term(rows, dims[-1]), dims)


def _whitened(rows: Projected, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, L⁻¹, and in whitened coordinates (K, width) the class means or the slopes."""
    mean, gram, cross = rows.moments
    if rows.kind.is_categorical:
        scatter, targets = within_scatter(rows, width)
    else:
        scatter, targets = gram[:width, :width], cross[:width].T
    whiten = whitener(scatter + ridge_term(rows, width))
    return mean[:width], whiten, targets @ whiten.T


def _discriminants_without(
    rows: Projected, points: np.ndarray, means: np.ndarray, kept: np.ndarray, inflated: np.ndarray
) -> np.ndarray:
    """Taking out a row moves its class mean and lowers the scatter by rank one: a · u uᵀ.

    The ridge term and its `inflation` stay as fitted.
    """
    counts, own = _counts(rows), rows.Y.T.astype(bool)
    a = np.where(counts > 1, counts / np.maximum(counts - 1, 1), 0)[rows.y]
    u = points - means[rows.y].T
    uu = (kept @ u**2)[:, None]
    # v is the row less each class mean; its own class's mean has moved, making v = a u.
    masked = kept[:, None] * means
    uv = (kept @ (u * points))[:, None] - masked @ u
    vv = (kept @ points**2)[:, None] - 2 * masked @ points + (kept @ (means**2).T)[:, :, None]
    distances = (vv + a * uv**2 / np.maximum(1 - a * uu, 1e-12)) * np.where(own, a**2, 1)
    precision = (len(rows.y) - 1) * inflated[:, :, None]
    return softmax(log_share(counts[:, None] - own) - precision / 2 * distances)


def _counts(rows: Projected) -> np.ndarray:
    return np.bincount(rows.y, minlength=rows.kind.outputs)
