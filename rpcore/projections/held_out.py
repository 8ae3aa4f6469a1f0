"""What ridge regression would miss by on rows that it had not seen, without refitting it.

With H the fit's hat matrix and e its residuals, the rows S are missed by (I - H_SS)⁻¹ e_S when
they are left out together. On centred, orthogonal scores T with sums of squares s, and with a free
intercept, H = T diag(1 / (s + λ)) Tᵀ + 1 / n.
"""

import numpy as np

_SLACK = 1e-15


def held_out_residuals(
    scores: np.ndarray, Y: np.ndarray, penalties: np.ndarray, folds: np.ndarray | None
) -> np.ndarray:
    """(penalties, n, K) for scores (n, r) and Y (n, K), leaving out each row, or each fold."""
    n, Y = len(Y), Y - Y.mean(axis=0)
    inverses = 1 / (np.einsum("ij,ij->j", scores, scores) + penalties[:, None])
    residuals = Y - scores @ (inverses[:, :, None] * (scores.T @ Y))
    if folds is None:
        return residuals / np.maximum(1 - 1 / n - inverses @ (scores**2).T, _SLACK)[:, :, None]
    for held in np.unique(folds)[:, None] == folds:
        for inverse, own in zip(inverses, residuals, strict=True):
            own[held] = left_out_together(scores[held], inverse, own[held], n)
    return residuals


def left_out_together(
    scores: np.ndarray, inverse: np.ndarray, residuals: np.ndarray, n: int
) -> np.ndarray:
    """(m, K) from the scores and residuals of m of the n rows; `inverse` is 1 / (s + λ)."""
    root = np.column_stack([scores * np.sqrt(inverse), np.full(len(scores), n**-0.5)])
    identity = (1 + _SLACK) * np.eye(min(root.shape))
    if len(root) <= root.shape[1]:
        return np.linalg.solve(identity - root @ root.T, residuals)
    return residuals + root @ np.linalg.solve(identity - root.T @ root, root.T @ residuals)
