"""Chooses a ridge penalty from training rows, with the axes that are already at hand.

With H the fit's hat matrix and e its residuals, the rows S are missed by (I - H_SS)⁻¹ e_S when
they are left out together. On centred, orthogonal scores T with sums of squares s, and with a free
intercept, H = T diag(1 / (s + λ)) Tᵀ + 1 / n.
"""

import numpy as np

from rpcore.engine.axes import Axes, resolution, stacked_axes

_CAUTION = 1.4
"""Each degree of freedom counts this much. Plain GCV often interpolates when p > n."""
_LEFT_OUT_UP_TO = 3000
"""With more rows, leaving each out is slow, and their leverages are even enough for GCV."""


def choose_penalty(X: np.ndarray, Y: np.ndarray, axes: Axes, folds: np.ndarray | None) -> float:
    """Choose a quick and cautious penalty for predicting Y (n, K) from centred X (n, p).

    By generalised cross-validation, or over `folds` when rows are grouped and so not independent.
    """
    if not axes.rank:
        return 1.0
    if folds is None:
        return _generalised(X, Y, axes, _CAUTION)
    return float(penalties_by_folds((X @ axes.basis)[None], axes.spectrum[None], Y, folds)[0])


def penalties_by_folds(
    X: np.ndarray, spectra: np.ndarray, Y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Choose by leaving out each fold, for b tables (b, n, r) that predict one Y (n, K)."""
    penalties = _penalties(np.where(spectra[:, :1] > 0, spectra[:, :1], 1), X.dtype)
    errors = sum(_fold_errors(X, Y, folds == k, penalties) for k in np.unique(folds))
    return penalties[np.arange(len(X)), np.argmin(errors, axis=1)]


def best_penalty(X: np.ndarray, Y: np.ndarray, axes: Axes) -> float:
    """Choose the penalty of least leave-one-out error, which may be next to none when p > n."""
    if len(X) > _LEFT_OUT_UP_TO:
        return _generalised(X, Y, axes, 1.0)
    penalties = _penalties(axes.spectrum[0], X.dtype)
    return float(penalties[np.argmin(_left_out_errors(X, Y, axes, penalties))])


def generalised_penalties(
    spectra: np.ndarray, along: np.ndarray, Y: np.ndarray, caution: float = _CAUTION
) -> np.ndarray:
    """Choose by generalised cross-validation for b tables that predict one centred Y (n, K).

    `along` (b, K, r) is YᵀX on each table's axes. Their `spectra` (b, r) may end in zeros.
    """
    penalties = _penalties(np.where(spectra[:, :1] > 0, spectra[:, :1], 1), along.dtype)
    explained = np.square(along, dtype=np.float64).sum(axis=1) / np.where(
        spectra > 0, spectra, np.inf
    )
    unexplained = np.maximum(np.sum(Y**2, dtype=np.float64) - explained.sum(axis=1), 0)
    shrunk = penalties[:, :, None] / (spectra[:, None] + penalties[:, :, None])
    freedom = len(Y) - caution * (1 + (1 - shrunk).sum(axis=2))
    residual = unexplained[:, None] + (shrunk**2 @ explained[:, :, None])[:, :, 0]
    errors = np.divide(residual, freedom**2, out=np.full_like(residual, np.inf), where=freedom > 0)
    return penalties[np.arange(len(errors)), errors.argmin(axis=1)]


def _generalised(X: np.ndarray, Y: np.ndarray, axes: Axes, caution: float) -> float:
    Y = Y - Y.mean(axis=0)
    along = (axes.basis.T @ (X.T @ Y)).T.astype(X.dtype)
    return float(generalised_penalties(axes.spectrum[None], along[None], Y, caution)[0])


def _penalties(largest: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return largest * 10.0 ** np.arange(1, np.log10(resolution(dtype)), -0.25)


def _left_out_errors(X: np.ndarray, Y: np.ndarray, axes: Axes, penalties: np.ndarray) -> np.ndarray:
    """Sum, at each penalty, the squares of each residual over one minus its row's leverage.

    Both vanish with the penalty when the axes span all rows, so both are summed from what the
    penalty takes away, never found as a difference.
    """
    U, Y = (X @ axes.basis) / np.sqrt(axes.spectrum), Y - Y.mean(axis=0, dtype=np.float64)
    along, squares, outside = U.T @ Y, U**2, axes.rank < len(X) - 1
    unexplained = (Y - U @ along) * outside
    slack = np.maximum(1 - 1 / len(X) - squares.sum(axis=1), 0) * outside
    shrunk = penalties[:, None] / (axes.spectrum + penalties[:, None])
    residuals = np.zeros((len(penalties), len(X)))
    for target, rest in zip(along.T, unexplained.T, strict=True):  # one product for all penalties
        residuals += (rest + (shrunk * target) @ U.T) ** 2
    return np.sum(residuals / np.maximum(slack + shrunk @ squares.T, 1e-30) ** 2, axis=1)


def _fold_errors(
    X: np.ndarray, Y: np.ndarray, held: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Return b tables' (b, penalties) squared errors on the held rows, less those of the mean.

    The square is multiplied out, which costs the same for any number of penalties and outputs.
    """
    X, Y = X - X[:, ~held].mean(axis=1, keepdims=True), Y - Y[~held].mean(axis=0)
    bases, spectra = stacked_axes(kept := X[:, ~held])
    along = (bases.mT @ (kept.mT @ Y[~held])).astype(np.float64)
    scores = (X[:, held] @ bases).astype(np.float64)
    inverses = 1 / (spectra[:, None] + penalties[:, :, None])
    squares = inverses @ ((scores.mT @ scores) * (along @ along.mT))
    products = np.vecdot(along, scores.mT @ Y[held])
    return np.vecdot(squares - 2 * products[:, None], inverses)


_SLACK = 1e-15


def held_out_residuals(
    scores: np.ndarray, Y: np.ndarray, penalties: np.ndarray, folds: np.ndarray | None
) -> np.ndarray:
    """Return the (penalties, n, K) residuals when each row, or each fold, is left out.

    The scores are (n, r) and Y is (n, K).
    """
    n, Y = len(Y), Y - Y.mean(axis=0)
    inverses = 1 / (np.einsum("ij,ij->j", scores, scores) + penalties[:, None])
    residuals = Y - scores @ (inverses[:, :, None] * (scores.T @ Y))
    if folds is None:
        return residuals / np.maximum(1 - 1 / n - inverses @ (scores**2).T, _SLACK)[:, :, None]
    for held in np.unique(folds)[:, None] == folds:
        for inverse, missed in zip(inverses, residuals, strict=True):
            missed[held] = left_out_together(scores[held], inverse, missed[held], n)
    return residuals


def left_out_together(
    scores: np.ndarray, inverse: np.ndarray, residuals: np.ndarray, n: int
) -> np.ndarray:
    """Return the (m, K) residuals of m rows left out together; `inverse` is 1 / (s + λ)."""
    root = np.column_stack([scores * np.sqrt(inverse), np.full(len(scores), n**-0.5)])
    identity = (1 + _SLACK) * np.eye(min(root.shape))
    if len(root) <= root.shape[1]:
        return np.linalg.solve(identity - root @ root.T, residuals)
    return residuals + root @ np.linalg.solve(identity - root.T @ root, root.T @ residuals)
