"""Finds the principal axes of a centred table: the one decomposition that all methods share.

`scipy.linalg.eigh` holds the GIL, so members would run one at a time and pages would stall.
NumPy's releases it, but finds every vector, in float64, and takes 2.5 times as long at 700 × 700.
This calls SciPy's own LAPACK routine through ctypes, which releases the GIL.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_lapack

from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.sparse import CentredSparse

_SMALL = 2e8
"""Up to this n·p·min(n, p), an SVD is quick. It keeps the digits that squaring would lose."""


@dataclass(frozen=True, eq=False)
class Axes:
    basis: np.ndarray
    """(p, r) orthonormal directions, in the table's dtype; r is the rank."""
    spectrum: np.ndarray
    """(r,) descending sums of squares along them, float64."""
    truncated: bool = False
    """Whether these are only the leading axes, as they are of a large sparse table."""

    @property
    def rank(self) -> int:
        return len(self.spectrum)


def is_small(X: np.ndarray) -> bool:
    return X.size * min(X.shape) <= _SMALL


def axes_by_svd(X: np.ndarray, centred: bool = True) -> Axes:
    _, singular, directions = np.linalg.svd(X, full_matrices=False)
    rank = _is_resolved(singular, max(X.shape) * np.finfo(X.dtype).eps, len(X) - centred).sum()
    return Axes(fix_signs(directions[:rank].T), singular[:rank].astype(np.float64) ** 2)


def axes_by_products(
    X: np.ndarray, scatter: np.ndarray | None = None, centred: bool = True
) -> Axes:
    """Find the axes from XᵀX (`scatter`, if already known) or XXᵀ, whichever is smaller."""
    bases, spectra = stacked_axes(X[None], None if scatter is None else scatter[None], centred)
    rank = np.count_nonzero(spectra)
    return Axes(fix_signs(bases[0, :, :rank]), spectra[0, :rank])


def stacked_axes(
    X: np.ndarray, scatter: np.ndarray | None = None, centred: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bases (b, p, r) and spectra (b, r) of b tables (b, n, p).

    Both are zero past each table's rank.
    """
    _, n, p = X.shape
    product = smaller_product(X) if scatter is None else scatter
    values, vectors = np.linalg.eigh(product.astype(np.float64))
    kept = _is_resolved(values[:, ::-1], resolution(X.dtype), n - centred)
    rank = max(kept.sum(axis=1).max(), 1)
    kept, values, vectors = (
        kept[:, :rank],
        values[:, ::-1][:, :rank],
        vectors[..., ::-1][..., :rank],
    )
    lengths = np.where(kept, np.sqrt(np.abs(values)) if p > n else 1, np.inf)
    vectors = (vectors / lengths[:, None]).astype(X.dtype, copy=False)
    return X.mT @ vectors if p > n else vectors, np.where(kept, values, 0)


def axes_within(
    X: "np.ndarray | CentredSparse", span: np.ndarray, truncated: bool, centred: bool = True
) -> Axes:
    """Return the principal axes among the directions of the orthonormal `span` (p, r)."""
    span = span.astype(X.dtype, copy=False)
    within = axes_by_products(X @ span, centred=centred)
    return Axes(fix_signs(span @ within.basis), within.spectrum, truncated)


def smaller_product(X: np.ndarray) -> np.ndarray:
    """Return XᵀX or XXᵀ, which have the same non-zero eigenvalues."""
    return X @ X.mT if X.shape[-1] > X.shape[-2] else X.mT @ X


def resolution(dtype: np.dtype) -> float:
    """Return the share of the largest sum of squares below which others are rounding error."""
    return 1e-6 if dtype == np.float32 else 1e-13


def fix_signs(directions: np.ndarray) -> np.ndarray:
    """Turn each column so that its largest entry is positive; LAPACK's signs are arbitrary."""
    return directions * signs_of(directions)


def signs_of(directions: np.ndarray) -> np.ndarray:
    """Return the sign of each column's largest entry."""
    flip = -directions.min(axis=0, initial=0) > directions.max(axis=0, initial=0)
    return np.where(flip, -1, 1).astype(directions.dtype)


def _is_resolved(descending: np.ndarray, tolerance: float, most: int) -> np.ndarray:
    is_above = descending > np.maximum(descending[..., :1], 0) * tolerance
    return is_above & (np.arange(descending.shape[-1]) < most)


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
    """Find the leading axes by subspace iteration on XXᵀ or XᵀX, whichever is smaller.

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
    """Solve for the (p, K) slopes (XᵀX + λI)⁻¹ XᵀY by conjugate gradients; `cross` is XᵀY."""
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import, and few runs need it

    def times(slopes: np.ndarray) -> np.ndarray:
        checkpoint()
        return X.T @ (X @ slopes.astype(X.dtype)) + penalty * slopes

    scatter = LinearOperator((len(cross),) * 2, times, dtype=np.float64)
    solved = [
        cg(scatter, column, rtol=1e-5, maxiter=300)[0] for column in cross.T.astype(np.float64)
    ]
    return np.column_stack(solved)


def ridge_penalty(X: CentredSparse, Y: np.ndarray, largest: float) -> float:
    """Choose λ by generalised cross-validation; `largest` is the first axis's sum of squares.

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
    """Return Lanczos's (c, steps) nodes t and weights w, where vᵀ f(XXᵀ) v ≈ Σ w f(t)."""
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


def top_eigenvectors(matrix: np.ndarray, count: int) -> np.ndarray:
    """Return the (n, count) eigenvectors of the largest eigenvalues, those first.

    This overwrites the float32 or float64 matrix.
    """
    n, dtype = len(matrix), matrix.dtype
    vectors, zero, status = np.empty((count, n), dtype), np.zeros(1, dtype), np.zeros(1, np.intc)
    numbers = np.array([n, n - count + 1, 0, 64 * n, 10 * n], np.intc)
    size, first, found, floats, ints = numbers[:, None]
    # Vectors, chosen by index, from the upper triangle, on which OpenBLAS is a tenth faster.
    jobs = np.frombuffer(b"VIU", np.uint8)[:, None]
    problem = (np.ascontiguousarray(matrix), size, zero, zero, first, size, zero)
    answer = (found, np.empty(n, dtype), vectors, size, np.empty(2 * n, np.intc))
    workspace = (np.empty(floats, dtype), floats, np.empty(ints, np.intc), ints)
    arguments = (*jobs, size, *problem, *answer, *workspace, status)
    _routine("ssyevr" if dtype == np.float32 else "dsyevr")(*(a.ctypes.data for a in arguments))
    if status[0]:
        raise np.linalg.LinAlgError("The eigenvectors did not converge.")
    return vectors[::-1].T


@cache
def _routine(name: str) -> Callable[..., None]:
    routine = LowLevelCallable.from_cython(cython_lapack, name)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(
        routine.function, routine.signature.encode()
    )
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 21)(address)
