"""Kernel ridge regression that learns its own metric (a recursive feature machine).

Each round fits a Gaussian kernel in the current metric. The mean outer product of that fit's
gradients becomes the next metric, so directions along which nothing changes fade from the kernel.
"""

import numpy as np

from rpcore.learners.kernel_ridge import gaussian_kernel
from rpcore.threads import checkpoint

_CENTRES = 128
_ROWS_PER_CENTRE = 7
"""Tall tables get more centres."""
_GRADIENT_ROWS = 500
_NOISE = 0.1
"""The penalty, over the share of variance that is thought to be unexplained."""
_FLOOR = 0.003
"""Keeps every direction faintly in the metric, so that a later round can still turn towards it."""
_NEGLIGIBLE = 3e-3


class Machine:
    """Learns from the rows of Z (n, q) and Y (n, K) that are not `held`. They come shuffled."""

    def __init__(self, Z: np.ndarray, Y: np.ndarray, held: np.ndarray) -> None:
        self._Z, self._fitted = np.vstack([Z[~held], Z[held]]), int(np.sum(~held))
        self._Y = np.vstack([Y[~held], Y[held]]) - Y[~held].mean(axis=0)
        self._metric = np.eye(Z.shape[1])

    def refit(self, unexplained: float) -> tuple[np.ndarray, np.ndarray]:
        """One round: the held rows' squared errors, and a root (q, m) of the outer product."""
        checkpoint()
        n, points = self._fitted, self._Z @ self._metric
        centres = points[: min(n, max(_CENTRES, n // _ROWS_PER_CENTRE))]
        kernel = gaussian_kernel(points, centres, 1 / (points.var(axis=0).sum() or 1))
        features = kernel - kernel[:n].mean(axis=0)
        ridge = _NOISE * unexplained * (kernel[: len(centres)] + 1e-6 * np.eye(len(centres)))
        fitted = features[:n]
        weights = np.linalg.solve(fitted.T @ fitted + ridge, fitted.T @ self._Y[:n])
        some = slice(min(n, _GRADIENT_ROWS))
        product = gradient_outer_product(points[some], centres, kernel[some], weights)
        values, vectors = np.linalg.eigh(self._metric @ product @ self._metric.T)
        values = np.maximum(values, 0) / (values[-1] or 1)
        self._metric = vectors * np.sqrt(values + _FLOOR)
        losses = np.sum((features[n:] @ weights - self._Y[n:]) ** 2, axis=1)
        return losses, (vectors * np.sqrt(values))[:, values > _NEGLIGIBLE]


def gradient_outer_product(
    points: np.ndarray, centres: np.ndarray, kernel: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(q, q) Σ ∇f ∇fᵀ over the points and the K outputs of f = `kernel` @ `weights`, less (2γ)².

    Output k has the gradient Σ_j kernel_ij weights_jk (centre_j - point_i). With many outputs the
    square is multiplied out, which costs the same for any number of them.
    """
    values = kernel @ weights
    if weights.shape[1] * points.shape[1] <= len(centres):
        pulls = (weights[:, :, None] * centres[:, None]).reshape(len(centres), -1)
        gradients = (kernel @ pulls).reshape(*values.shape, -1)
        gradients = (gradients - values[:, :, None] * points[:, None]).reshape(values.size, -1)
        return gradients.T @ gradients
    of_centres = centres.T @ (kernel.T @ kernel * (weights @ weights.T)) @ centres
    of_points = points.T @ (points * np.sum(values**2, axis=1, keepdims=True))
    mixed = points.T @ (kernel * (values @ weights.T)) @ centres
    return of_centres + of_points - mixed - mixed.T
