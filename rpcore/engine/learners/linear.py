"""Fits LDA for classes and least squares for numbers, with a ridge term, at every dimension.

LDA's covariance is the within-class scatter W plus the ridge term λI, scaled back to the trace of
W / n. At dimension d that is scikit-learn's shrinkage, with γ = λd / (λd + tr W).

Classes are fitted as indicators, and the fitted values are moved to the nearest probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.engine.axes import stacked_axes
from rpcore.engine.learners.base import (
    Fitted,
    Learner,
    log_share,
    positions,
    prefixes,
    ridge_diagonal,
    whitener,
)
from rpcore.engine.penalty import generalised_penalties, penalties_by_folds
from rpcore.engine.targets import TargetKind, softmax
from rpcore.engine.training import Projected
from rpcore.errors import require_intact, require_sound

_MOST_INFLATION = 1e4
"""Classes may have no scatter at all."""
_FARTHEST_CALIBRATED = 8.0


@dataclass(frozen=True, eq=False)
class Hyperplanes(Fitted):
    kind: TargetKind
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
        return self.kind.from_logits(self.values(Z, dims))

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.kind.logit_weights(weights, lambda: self.outputs(Z)) @ self.slopes[0]

    def check(self, dimension: int, outputs: int) -> None:
        require_intact(self.dims == (dimension,) and self.kind.outputs == outputs)
        require_sound(self.slopes, (1, outputs, dimension))
        require_sound(self.intercepts, (1, outputs))


@dataclass(frozen=True, eq=False)
class Discriminants(Hyperplanes):
    """Holds LDA at several dimensions, with the factors of its slopes. No model stores these."""

    whiten: np.ndarray
    means: np.ndarray
    """(K, max(dims)) of the classes, whitened."""
    precision: np.ndarray
    """(D,)"""

    def gather(self, total: np.ndarray, Z: np.ndarray, dims: Sequence[int], add: bool) -> None:
        """Add `predict` of float32 rows to `total`, or write it there. This loads Numba."""
        from rpcore.engine.learners.linear_kernel import gather_probabilities

        at, width = np.searchsorted(self.dims, dims), dims[-1]
        points = self.whiten[:width, :width] @ Z[:, :width].T
        sums = self.means[:, : dims[0] - 1] @ points[: dims[0] - 1]
        terms = self.means, self.precision[at], self.intercepts[at].astype(np.float32)
        gather_probabilities(sums, points, np.array(dims), *terms, total, add)


@dataclass(frozen=True)
class Linear(Learner):
    farthest: float = np.inf
    """Log-odds are scaled down until no class mean's squared Mahalanobis length exceeds this."""

    title = "Linear"
    nested = True
    penalised = True
    is_linear = True

    def describe(self, kind: TargetKind) -> str:
        rule = "linear discriminant analysis" if kind.has_probabilities else "least squares"
        return f"ridge-regularised {rule}"

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Hyperplanes:
        return self.fit_each([rows], dims, [seed])[0]

    def fit_each(
        self, members: Sequence[Projected], dims: Sequence[int], seeds: Sequence[int]
    ) -> list[Hyperplanes]:
        rows, dims = members[0], tuple(dims)
        mean, whiten, targets, inflated = _whitened(members, dims)
        kept = prefixes(dims, dims[-1])
        offsets = -kept @ (targets * (whiten @ mean[:, :, None]).mT).mT
        if not rows.kind.has_probabilities:
            slopes = _slopes(kept, targets, whiten, rows.dtype)
            return [
                Hyperplanes(rows.kind, dims, *fields)
                for fields in zip(slopes, offsets + rows.y.mean(axis=0), strict=True)
            ]
        precision = len(rows.y) * inflated  # from scatter to covariance
        lengths = precision * (kept @ (targets**2).mT)
        softening = 1 / np.maximum(lengths.max(axis=2, keepdims=True) / self.farthest, 1)
        offsets = softening * (log_share(_counts(rows)) + precision * offsets - lengths / 2)
        whiten, targets, precision = (
            array.astype(rows.dtype, copy=False)
            for array in (whiten, targets, softening * precision)
        )
        slopes = _slopes(kept, targets, whiten, rows.dtype)
        slopes *= precision[..., None]
        if len(dims) == 1:
            return [
                Hyperplanes(rows.kind, dims, *fields)
                for fields in zip(slopes, offsets, strict=True)
            ]
        each = zip(slopes, offsets, whiten, targets, precision[:, :, 0], strict=True)
        return [Discriminants(rows.kind, dims, *fields) for fields in each]

    def unsaturated(self) -> "Linear":
        """Cap the log-odds, which run into the thousands with as many dimensions as rows."""
        return Linear(_FARTHEST_CALIBRATED)

    def leave_one_out(self, rows: Projected, dims: Sequence[int]) -> np.ndarray:
        (mean,), (whiten,), (targets,), (inflated,) = _whitened([rows], dims)
        kept = prefixes(dims, dims[-1])
        points = whiten @ (rows.Z[:, : dims[-1]] - mean).T
        if rows.kind.has_probabilities:
            return _discriminants_without(rows, points, targets, kept, inflated)
        Y = rows.kind.columns(rows.y).T
        residuals = Y - Y.mean(axis=1, keepdims=True) - (kept[:, None] * targets) @ points
        leverage = 1 / len(rows.y) + kept @ points**2
        return Y - residuals / np.maximum(1 - leverage, 1e-12)[:, None]


def within_scatter(rows: Projected, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the scatter about the class means, and those means (K, width), centred."""
    _, gram, cross = rows.moments
    between, means = _between(cross[:width].T.astype(np.float64), _counts(rows))
    return gram[:width, :width] - between, means


def inflation(within: np.ndarray, ridge: np.ndarray, dims: Sequence[int]) -> np.ndarray:
    """Return the (…, D, 1) factor by which the ridge term raises the within-class trace.

    It takes the diagonals of both. Left in the covariance, it would weaken the evidence until the
    priors alone decide.
    """
    added, trace = np.cumsum([ridge, within], axis=-1)[..., np.subtract(dims, 1), None]
    return 1 + added / np.maximum(trace, added / _MOST_INFLATION)


def _slopes(
    kept: np.ndarray, targets: np.ndarray, whiten: np.ndarray, dtype: np.dtype
) -> np.ndarray:
    """Return (b, D, K, d) slopes: each dimension's `targets` taken back through `whiten`."""
    weights = np.multiply(targets[:, None], kept[:, None], dtype=dtype)
    flat = weights.reshape(len(weights), -1, weights.shape[-1])
    return (flat @ whiten.astype(dtype, copy=False)).reshape(weights.shape)


def _between(sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the class means' scatter and those means, from the classes' sums (…, K, d)."""
    means = sums / np.maximum(counts, 1)[:, None]
    return sums.mT @ means, means


def _whitened(members: Sequence[Projected], dims: Sequence[int]) -> tuple[np.ndarray, ...]:
    """Return each member's mean, L⁻¹, whitened (K, d) targets and `inflation`.

    The targets are the class means, or the slopes.
    """
    rows, width, moments = members[0], dims[-1], [member.moments for member in members]
    mean = np.array([each.mean[:width] for each in moments], np.float64)
    scatter = np.array([each.gram[:width, :width] for each in moments], np.float64)
    targets = np.array([each.cross[:width].T for each in moments], np.float64)
    diagonal = np.einsum("bii->bi", scatter)
    ridge = ridge_diagonal(np.array([[member.penalty] for member in members]), diagonal, rows.dtype)
    if rows.kind.has_probabilities:
        between, targets = _between(targets, _counts(rows))
        scatter -= between
    inflated = inflation(diagonal, ridge, dims)
    diagonal += ridge
    whiten = whitener(scatter)
    return mean, whiten, targets @ whiten.mT, inflated


def _discriminants_without(
    rows: Projected, points: np.ndarray, means: np.ndarray, kept: np.ndarray, inflated: np.ndarray
) -> np.ndarray:
    """Return each row's probabilities from the fit without it.

    Taking out a row moves its class mean and lowers the scatter by rank one: a · u uᵀ.

    The ridge term and its `inflation` stay as fitted.
    """
    counts, is_its_class = _counts(rows), rows.Y.T.astype(bool)
    a = np.where(counts > 1, counts / np.maximum(counts - 1, 1), 0)[rows.y]
    u = points - means[rows.y].T
    uu = (kept @ u**2)[:, None]
    # v is the row less each class mean; its own class's mean has moved, making v = a u.
    masked = kept[:, None] * means
    uv = (kept @ (u * points))[:, None] - masked @ u
    vv = (kept @ points**2)[:, None] - 2 * masked @ points + (kept @ (means**2).T)[:, :, None]
    distances = (vv + a * uv**2 / np.maximum(1 - a * uu, 1e-12)) * np.where(is_its_class, a**2, 1)
    precision = (len(rows.y) - 1) * inflated[:, :, None]
    return softmax(log_share(counts[:, None] - is_its_class) - precision / 2 * distances)


def _counts(rows: Projected) -> np.ndarray:
    return np.bincount(rows.y, minlength=rows.kind.outputs)


_RAISES = 10.0 ** np.arange(0, 4, 0.5)
_LEFT_OUT_ROWS = 1000
"""The first so many are enough: a stack shuffles its rows."""


@dataclass(frozen=True, eq=False)
class RidgePlanes(Hyperplanes):
    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        return self.kind.from_least_squares(self.values(Z, dims))

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the slopes of the fitted values, before those are made probabilities."""
        return weights @ self.slopes[0]


@dataclass(frozen=True)
class Ridge(Learner):
    title = "Ridge"
    description = "ridge regression with a cross-validated penalty"

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> RidgePlanes:
        return self.fit_each([rows], dims, [seed])[0]

    def fit_each(
        self, members: Sequence[Projected], dims: Sequence[int], seeds: Sequence[int]
    ) -> list[RidgePlanes]:
        rows = members[0]
        means, centred = zip(*(member.centred() for member in members), strict=True)
        Z, level = np.array([table.T for table in centred]).mT, rows.Y.mean(axis=0)
        slopes = np.zeros((len(members), len(dims), len(level), dims[-1]), rows.dtype)
        for position, d in enumerate(dims):
            slopes[:, position, :, :d] = _ridge_slopes(
                Z[:, :, :d], rows.Y - level, rows.grouped_folds
            )
        return [
            RidgePlanes(rows.kind, tuple(dims), weights, level - weights @ mean[: dims[-1]])
            for weights, mean in zip(slopes, means, strict=True)
        ]


def _ridge_slopes(X: np.ndarray, Y: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
    """Return the (b, K, d) slopes for b centred tables (b, n, d) and centred Y (n, K)."""
    bases, spectra = stacked_axes(X)
    along = (Y.T @ X) @ bases
    if folds is None:
        penalties = _raised(generalised_penalties(spectra, along, Y), X, Y, bases, spectra, along)
    else:
        penalties = penalties_by_folds(X @ bases, spectra, Y, folds)
    return (along / (spectra + penalties[:, None])[:, None]).astype(X.dtype) @ bases.mT


def _raised(
    penalties: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
    bases: np.ndarray,
    spectra: np.ndarray,
    along: np.ndarray,
) -> np.ndarray:
    """Raise each penalty to its multiple of least leave-one-out error. `along` is YᵀX on the axes.

    Generalised cross-validation gives all rows the same leverage. But good members differ only on
    the few rows that they find hard, and a light penalty would let the stack learn those by heart.
    """
    scores, targets = bases.mT @ X[:, :_LEFT_OUT_ROWS].mT, Y[:_LEFT_OUT_ROWS].T
    tried = penalties[:, None] * _RAISES
    weights = (1 / (spectra[:, None] + tried[:, :, None])).astype(X.dtype)
    fitted = (weights[:, :, None] * along[:, None]).reshape(len(X), -1, spectra.shape[1]) @ scores
    errors = fitted.reshape(*tried.shape, *targets.shape)
    errors -= targets
    squares = np.einsum("bpkm,bpkm->bpm", errors, errors)
    slack = np.maximum(1 - 1 / len(Y) - weights @ np.square(scores, out=scores), 1e-3)
    return tried[np.arange(len(X)), (squares / slack**2).sum(axis=2).argmin(axis=1)]
