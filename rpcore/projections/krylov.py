"""What a large sparse table gives through products alone: its leading axes, and ridge slopes."""

import numpy as np

from rpcore.projections.axes import Axes, axes_by_products, axes_within
from rpcore.projections.sparse import CentredSparse
from rpcore.threads import checkpoint

LEADING_AXES = 300
_SPARE_AXES = 20
_POWER_STEPS = 4
_LANCZOS_STEPS = 40
_TARGETS = 12
"""So many of the target's columns are enough to choose a penalty."""
_PROBES = 8
_PENALTIES = 10.0 ** np.arange(1, -5, -0.25)
"""Relative to the largest sum of squares. Lighter ones would take many more steps."""


def leading_axes(X: CentredSparse, centred: bool = True) -> Axes:
    """By subspace iteration from a random start, on XXᵀ or XᵀX, whichever is smaller.

    The last axes are approximate, but the coordinates on all are uncorrelated, with exactly the
    sums of squares in `spectrum`.
    """
    wide, size = X.shape[1] > len(X), min(X.shape)
    span = np.random.default_rng(0).standard_normal((size, min(LEADING_AXES + _SPARE_AXES, size)))
    for _ in range(_POWER_STEPS):
        checkpoint()
        span = span.astype(X.dtype, copy=False)
        span = np.linalg.qr(X @ (X.T @ span) if wide else X.T @ (X @ span))[0]
    if wide:
        span = axes_by_products((X.T @ span).T, centred=False).basis
    axes = axes_within(X, span, truncated=False, centred=centred)
    if axes.rank <= LEADING_AXES:
        return axes
    return Axes(axes.basis[:, :LEADING_AXES].copy(), axes.spectrum[:LEADING_AXES], truncated=True)


def ridge_slopes(X: np.ndarray | CentredSparse, cross: np.ndarray, penalty: float) -> np.ndarray:
    """(p, K) (XᵀX + λI)⁻¹ XᵀY by conjugate gradients, where `cross` is XᵀY."""
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import, and few runs need it

    def times(slopes: np.ndarray) -> np.ndarray:
        checkpoint()
        return X.T @ (X @ slopes.astype(X.dtype)) + penalty * slopes

    scatter = LinearOperator((len(cross),) * 2, times, dtype=np.float64)
    solved = [cg(scatter, own, rtol=1e-5, maxiter=300)[0] for own in cross.T.astype(np.float64)]
    return np.column_stack(solved)


def ridge_penalty(X: CentredSparse, Y: np.ndarray, largest: float) -> float:
    """By generalised cross-validation; `largest` is the first axis's sum of squares.

    With H = λ (XXᵀ + λI)⁻¹ that error is |HY|² / (tr H)². The trace is the mean of zᵀHz over
    random signs z, and one quadrature rule for each column serves every λ.
    """
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(X), _PROBES))
    vectors = np.column_stack([signs, Y[:, :_TARGETS]])
    nodes, weights = _quadrature(X, vectors - vectors.mean(axis=0))
    penalties = largest * _PENALTIES[:, None, None]
    shrunk = penalties / (nodes + penalties)
    trace = (weights * shrunk)[:, :_PROBES].sum(axis=(1, 2))
    residual = (weights * shrunk**2)[:, _PROBES:].sum(axis=(1, 2))
    return float(penalties.flat[np.argmin(residual / trace**2)])


def _quadrature(X: CentredSparse, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lanczos's (c, steps) nodes t and weights w: vᵀ f(XXᵀ) v ≈ Σ w f(t) for each column v."""
    squares = (vectors**2).sum(axis=0)
    tridiagonal = np.zeros((len(squares), _LANCZOS_STEPS + 1, _LANCZOS_STEPS))
    current, length = np.zeros_like(vectors), np.sqrt(squares)
    for j in range(_LANCZOS_STEPS):
        checkpoint()
        previous, current = current, vectors / np.where(length > 0, length, 1)
        vectors = X @ (X.T @ current.astype(X.dtype)) - length * previous
        tridiagonal[:, j, j] = (vectors * current).sum(axis=0)
        vectors -= tridiagonal[:, j, j] * current
        length = tridiagonal[:, j + 1, j] = np.linalg.norm(vectors, axis=0)
    nodes, rotation = np.linalg.eigh(tridiagonal[:, :-1], UPLO="L")
    return np.maximum(nodes, 0), squares[:, None] * rotation[:, 0] ** 2
