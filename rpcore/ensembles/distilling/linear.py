"""The linear teacher: ridge regression on all features, averaged with fits on few of them.

The fits on few features choose those anew without each inner fold, so their errors are honest.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rpcore.ensembles.distilling.teacher import Teacher, scores_on_axes, shares_of_wins
from rpcore.projections.axes import resolution
from rpcore.projections.held_out import left_out_together
from rpcore.projections.selection import (
    by_association,
    forward,
    nested_ridge,
    reciprocal,
    strongest,
    unit_factors,
    validation_masks,
)
from rpcore.projections.training import Training
from rpcore.threads import checkpoint

_VALIDATION_ROWS = 400
_SCREENED = (8, 32, 128)
"""Fits on so many of the columns most associated with the target."""
_SELECTED = (1, 2, 4, 8, 16)
"""Fits on so many columns that forward selection picks among those."""
_SCREENED_PENALTY = 50
"""In rows: with fewer, the fit tends to a plain average of its columns."""
_SELECTING_PENALTY, _SELECTED_PENALTY = 0.05, 0.0125
"""Per row."""
_STEPS = 20
_HANDICAP = 0.5
_SHRINKAGE = 0.1
"""Of the residuals' covariance, towards its mean variance."""


class _Subsets(NamedTuple):
    columns: np.ndarray
    slopes: np.ndarray
    """(fits, columns, K)"""
    residuals: np.ndarray
    """(fits, held rows, K)"""


def linear_teacher(training: Training, Y: np.ndarray) -> Teacher:
    masks = validation_masks(training, _VALIDATION_ROWS)
    on_all_features = _by_iteration if training.axes.truncated else _on_axes
    slopes, plain = on_all_features(training, Y, masks)
    subsets = [_on_subsets(training, Y, held) for held in masks]
    residuals = np.hstack(
        [np.vstack([own[None], fits.residuals]) for own, fits in zip(plain, subsets, strict=True)]
    )
    rows = np.nonzero(masks)[1]
    shares = shares_of_wins(training, rows, np.sum(residuals**2, axis=2), _HANDICAP)
    slopes *= shares[0]
    if shares[0] < 1:
        subsets.append(_on_subsets(training, Y, np.zeros(len(Y), bool)))
        for fits in subsets:
            slopes[fits.columns] += np.tensordot(shares[1:], fits.slopes, 1) / len(subsets)
    missed, losses = np.tensordot(shares, residuals, 1), np.full(len(Y), np.nan)
    losses[rows] = np.sum(missed**2, axis=1)
    return Teacher(slopes @ _precision_root(missed), losses)


def _precision_root(residuals: np.ndarray) -> np.ndarray:
    """(K, K) weighs each contrast of the classes by how well it is predicted; 1 for a number.

    A close fit varies alike along all contrasts, so its gradients alone would leave them unordered.
    """
    squares, vectors = np.linalg.eigh(residuals.T @ residuals)
    squares = np.maximum(squares, 0) + _SHRINKAGE * squares.mean()
    return vectors * np.sqrt(squares[-1] * reciprocal(squares)) @ vectors.T


def _on_axes(
    training: Training, Y: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The (p, K) slopes, and each fold's residuals when it is left out."""
    axes, dtype = training.axes, training.X.dtype
    inverse = 1 / (axes.spectrum + _penalty(training))
    along = inverse[:, None] * (axes.basis.T @ (training.X.T @ Y.astype(dtype)))
    residuals = []
    for held in masks:
        scores = scores_on_axes(training, axes.rank, held)
        residuals.append(left_out_together(scores, inverse, Y[held] - scores @ along, len(Y)))
    return (axes.basis @ along.astype(dtype)).astype(np.float64), residuals


def _penalty(training: Training) -> float:
    if training.is_tall:
        return training.penalty  # with many rows the cautious one is as good, and much quicker
    # A fit that interpolates has only rounding error for residuals, which tell nothing.
    least = 100 * resolution(training.X.dtype) * float(training.axes.spectrum[0])
    return max(training.best_penalty, least)


def _by_iteration(
    training: Training, Y: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The same for a sparse table, whose signal may lie in rare columns, past the known axes.

    Stopping early does a penalty's work, in a fraction of the steps that a ridge fit would take.
    """
    X, Y = training.X, Y.astype(training.X.dtype)
    paths = [
        np.array([Y[held] - X[held] @ slopes for slopes in _descent(X[~held], Y[~held], _STEPS)])
        for held in masks
    ]
    best = int(np.argmin(np.sum(np.hstack(paths) ** 2, axis=(1, 2))))
    (slopes,) = deque(_descent(X, Y, best + 1), maxlen=1)
    return slopes.astype(np.float64), [path[best] for path in paths]


def _descent(X: np.ndarray, Y: np.ndarray, steps: int) -> Iterator[np.ndarray]:
    """(p, K) least-squares slopes after each step of conjugate gradients, for all K at once."""
    gradient = direction = X.T @ (Y - Y.mean(axis=0))
    slopes, squares = np.zeros_like(gradient), _squares(gradient)
    for _ in range(steps):
        checkpoint()
        moved = X @ direction
        length = (squares * reciprocal(_squares(moved))).astype(X.dtype)
        slopes = slopes + length * direction
        yield slopes
        gradient, before = gradient - length * (X.T @ moved), squares
        squares = _squares(gradient)
        direction = gradient + (squares * reciprocal(before)).astype(X.dtype) * direction


def _squares(columns: np.ndarray) -> np.ndarray:
    """In float64, since they shrink past float32's range once a fit has converged."""
    return np.einsum("ij,ij->j", columns, columns, dtype=np.float64)


def _on_subsets(training: Training, Y: np.ndarray, held: np.ndarray) -> _Subsets:
    checkpoint()
    columns = strongest(by_association(training, Y, ~held), _SCREENED[-1])
    factors = unit_factors(training, columns)
    X = training.columns(columns) * factors
    X, Y = X - X[~held].mean(axis=0), Y - Y[~held].mean(axis=0)
    X_fit, Y_fit = X[~held], Y[~held]
    screened = nested_ridge(X_fit, Y_fit, _SCREENED_PENALTY / len(X_fit), _SCREENED)
    order = forward(X_fit, Y_fit, _SELECTING_PENALTY, _SELECTED[-1])
    selected = np.zeros((len(_SELECTED), *screened.shape[1:]))
    selected[:, order] = nested_ridge(X_fit[:, order], Y_fit, _SELECTED_PENALTY, _SELECTED)
    slopes = np.concatenate([screened, selected])
    return _Subsets(columns, slopes * factors[:, None], Y[held] - X[held] @ slopes)
