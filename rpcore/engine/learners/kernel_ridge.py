"""Fits kernel ridge regression, and chooses its Gaussian kernel's width and its penalty.

It is ridge regression, with a free intercept, on the kernel's features. With more rows than
`centres`, those are the features of a random sample of them (Nyström's method). Classes are fitted
as indicators, and the fitted values are moved to the nearest probabilities.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from rpcore.engine.axes import axes_by_products
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.learners.base import (
    Fitted,
    Learner,
    leading_columns,
    require_one_per_dimension,
)
from rpcore.engine.penalty import held_out_residuals
from rpcore.engine.sampling import portions, sample_rows
from rpcore.engine.targets import TargetKind
from rpcore.engine.training import Projected
from rpcore.errors import require, require_intact, require_sound

_SHARPNESSES = (1 / 16, 1 / 2, 4.0)
"""The kernel's γ times the mean squared distance between rows. The first is almost linear."""
_PENALTIES = 10.0 ** np.arange(2, -7.5, -1)
_JITTER = 1e-10
_TUNING_ROWS_PER_CENTRE = 5


@dataclass(frozen=True, eq=False)
class Expansion:
    """Holds the fit at one dimension: Σ weights_j exp(-γ |z - centre_j|²) + intercepts."""

    gamma: float
    weights: np.ndarray
    """(centres, K) float64."""
    intercepts: np.ndarray
    """(K,)"""


@dataclass(frozen=True, eq=False)
class KernelFits(Fitted):
    kind: TargetKind
    dims: tuple[int, ...]
    centres: np.ndarray
    """(centres, max(dims)) training rows."""
    expansions: tuple[Expansion, ...]

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        Z, K = leading_columns(Z, dims), len(self.expansions[0].intercepts)
        values = np.empty((len(dims), K, len(Z)))
        for outputs, d in zip(values, dims, strict=True):
            fit = self.expansions[self.dims.index(d)]
            for rows in portions(len(Z), len(self.centres)):
                kernel = gaussian_kernel(Z[rows, :d], self.centres[:, :d], fit.gamma)
                outputs[:, rows] = (kernel @ fit.weights + fit.intercepts).T
        return self.kind.from_least_squares(values).astype(Z.dtype, copy=False)

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the slopes of the fitted values, before those are made probabilities."""
        (fit,) = self.expansions
        pulls = gaussian_kernel(Z, self.centres, fit.gamma) * (weights @ fit.weights.T)
        return 2 * fit.gamma * (pulls @ self.centres - pulls.sum(axis=1, keepdims=True) * Z)

    def check(self, dimension: int, outputs: int) -> None:
        require_one_per_dimension(self.dims, self.expansions, Expansion, dimension)
        require_sound(self.centres, (None, max(self.dims)))
        require_intact(len(self.centres) > 0 and self.kind.outputs == outputs)
        for fit in self.expansions:
            require_intact(isinstance(fit.gamma, float) and 0 < fit.gamma < math.inf)
            require_sound(fit.weights, (len(self.centres), outputs))
            require_sound(fit.intercepts, (outputs,))


@dataclass(frozen=True)
class KernelRidge(Learner):
    centres: int = 400

    title = "Kernel ridge"
    description = "kernel ridge regression with a Gaussian kernel"
    memorises = True

    def __post_init__(self) -> None:
        require(self.centres >= 1, f"A kernel needs at least 1 centre; got {self.centres}.")

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> KernelFits:
        Z = leading_columns(rows.Z, dims)
        centres = Z[sample_rows(len(Z), self.centres, seed)]
        expansions = tuple(_fit(rows, Z[:, :d], centres[:, :d], seed) for d in dims)
        return KernelFits(rows.kind, tuple(map(int, dims)), centres, expansions)


def _fit(rows: Projected, Z: np.ndarray, centres: np.ndarray, seed: int) -> Expansion:
    Y, spread = rows.Y.astype(np.float64), 2 * float(Z.var(axis=0, dtype=np.float64).sum()) or 1.0
    some = sample_rows(len(Z), _TUNING_ROWS_PER_CENTRE * len(centres), seed)
    folds = None if rows.grouped_folds is None else rows.grouped_folds[some]
    gammas = [sharpness / spread for sharpness in _SHARPNESSES]
    errors = np.array([_errors(Z[some], Y[some], centres, gamma, folds) for gamma in gammas])
    width, strength = np.unravel_index(errors.argmin(), errors.shape)
    features, lower = _features(Z, centres, gammas[width])
    mean = features.mean(axis=0)
    features -= mean
    ridge = _PENALTIES[strength] * np.eye(len(centres))
    slopes = np.linalg.solve(features.T @ features + ridge, features.T @ Y)
    weights = solve_triangular(lower.T, slopes, check_finite=False)
    return Expansion(gammas[width], weights, Y.mean(axis=0) - mean @ slopes)


def _errors(
    Z: np.ndarray, Y: np.ndarray, centres: np.ndarray, gamma: float, folds: np.ndarray | None
) -> np.ndarray:
    """Return the held-out squared error at each penalty."""
    checkpoint()
    features = _features(Z, centres, gamma)[0]
    features -= features.mean(axis=0)
    scores = features @ axes_by_products(features).basis
    return np.sum(held_out_residuals(scores, Y, _PENALTIES, folds) ** 2, axis=(1, 2))


def _features(Z: np.ndarray, centres: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """Return features (n, centres) whose products give the kernel, and a Cholesky factor.

    The factor is that of the centres' kernel.
    """
    lower = np.linalg.cholesky(
        gaussian_kernel(centres, centres, gamma) + _JITTER * np.eye(len(centres))
    )
    kernel = gaussian_kernel(Z, centres, gamma)
    return solve_triangular(lower, kernel.T, lower=True, check_finite=False).T, lower


def gaussian_kernel(Z: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    """Return the (m, centres) kernel in float64, as a smooth fit's large weights cancel."""
    origin = centres.mean(axis=0, dtype=np.float64)
    A, B = (Z - origin) * math.sqrt(gamma), (centres - origin) * math.sqrt(gamma)
    exponents = 2 * A @ B.T
    exponents -= np.einsum("ij,ij->i", A, A)[:, None]
    exponents -= np.einsum("ij,ij->i", B, B)
    # Lower exponents would give subnormal numbers, which slow every later product.
    return np.exp(np.clip(exponents, -60, 0, out=exponents), out=exponents)
