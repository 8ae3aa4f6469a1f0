"""Fits the predictors whose gradients are distilled: a linear one, and kernel machines.

The fits on few features choose those anew without each inner fold, so their errors are honest.

Each round fits a Gaussian kernel in the current metric. The mean outer product of that fit's
gradients becomes the next metric, so directions along which nothing changes fade from the kernel.

A kernel among thousands of features sees only noise, so each start offers a few dozen inputs.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rpcore.engine.axes import resolution
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.learners.kernel_ridge import gaussian_kernel
from rpcore.engine.penalty import left_out_together
from rpcore.engine.projections.base import Dense, Projection
from rpcore.engine.projections.columns import (
    Columns,
    by_association,
    forward,
    nested_ridge,
    reciprocal,
    strongest,
    unit_factors,
    validation_masks,
)
from rpcore.engine.sampling import derive
from rpcore.engine.training import Training

_RESAMPLES = 200


class Teacher(NamedTuple):
    root: np.ndarray
    """(p, m) such that root rootᵀ is its mean gradient outer product, up to a factor."""
    losses: np.ndarray
    """(n,) each row's squared error while it was held out, or NaN if it never was."""

    @property
    def error(self) -> float:
        """Return the share of the target's variance that it leaves unexplained."""
        return float(np.nanmean(self.losses))


def shares_of_wins(
    training: Training, rows: np.ndarray, losses: np.ndarray, handicap: float
) -> np.ndarray:
    """Return how often each of T predictors is best, over resamples of the rows or groups.

    `losses` is (T, rows). With few rows the best of many is mostly luck, so the first is the one
    to beat: the others lose `handicap` standard errors of their difference from it.
    """
    excess = (losses - losses[0]).T
    if training.groups is not None:
        groups = np.unique(training.groups[rows], return_inverse=True)[1]
        excess = np.column_stack([np.bincount(groups, column) for column in excess.T])
    rng = np.random.default_rng(derive(training.seed, "teachers"))
    totals = rng.standard_exponential((_RESAMPLES, len(excess))) @ excess  # Bayesian bootstrap
    winners = np.argmin(totals + handicap * totals.std(axis=0), axis=1)
    return np.bincount(winners, minlength=len(losses)) / _RESAMPLES


def scores_on_axes(
    training: Training, count: int, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return the (rows, count) scores on the leading principal axes, in float64."""
    basis = training.axes.basis
    if training.is_tall:  # all rows on all axes would be a second table
        return (training.X[rows] @ basis[:, :count]).astype(np.float64)
    return training.along(basis)[rows, :count].astype(np.float64)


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
        [
            np.vstack([whole[None], fits.residuals])
            for whole, fits in zip(plain, subsets, strict=True)
        ]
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
    """Return (K, K) weights for the classes' contrasts, by how well each is predicted.

    For a number, the weight is 1.

    A close fit varies alike along all contrasts, so its gradients alone would leave them unordered.
    """
    squares, vectors = np.linalg.eigh(residuals.T @ residuals)
    squares = np.maximum(squares, 0) + _SHRINKAGE * squares.mean()
    return vectors * np.sqrt(squares[-1] * reciprocal(squares)) @ vectors.T


def _on_axes(
    training: Training, Y: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the (p, K) slopes, and each fold's residuals when it is left out."""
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
    """Fit a sparse table, whose signal may lie in rare columns, past the known axes.

    The values returned are those of `_on_axes`.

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
    """Yield the (p, K) least-squares slopes after each step of conjugate gradients."""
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
    """Sum squares in float64, since they leave float32's range once a fit has converged."""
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
        """Fit once more.

        Return the held rows' squared errors, and a root (q, m) of the outer product.
        """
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
    """Return Σ ∇f ∇fᵀ (q, q) over the points and the K outputs, less a factor of (2γ)².

    Here f = `kernel` @ `weights`.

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


_ROWS = 2000
_MACHINE_VALIDATION_ROWS = 100
_FOLDS = 3
_AXES = 40
_WHITENED_AXES = 15
_FAINT = 0.01
_COLUMNS = 24
_LEAST_ERROR = 1e-4
_TRIAL_ROUNDS = 2
_FURTHER_ROUNDS = 4
_PROGRESS = 0.99
"""A round must leave less than this share of the error, or it is the last."""


class _Inputs(NamedTuple):
    """A machine reads `Z`, the projection's coordinates of the sampled rows, times `factors`."""

    projection: Projection
    Z: np.ndarray
    factors: np.ndarray


class _Round(NamedTuple):
    error: float
    losses: np.ndarray
    """Of the sampled rows."""
    roots: list[np.ndarray]
    start: "_Start"


class _Start:
    """Holds one machine for each inner fold."""

    def __init__(
        self, inputs: list[_Inputs], Y: np.ndarray, masks: np.ndarray, error: float
    ) -> None:
        self.inputs, self._masks, self._error = inputs, masks, error
        self._machines = [
            Machine(given.Z * given.factors, Y, held)
            for given, held in zip(inputs, masks, strict=True)
        ]

    def refit(self) -> _Round:
        losses, roots = np.full(self._masks.shape[1], np.nan), []
        for machine, held in zip(self._machines, self._masks, strict=True):
            losses[held], root = machine.refit(min(max(self._error, _LEAST_ERROR), 1))
            roots.append(root)
        self._error = float(np.nanmean(losses))
        return _Round(self._error, losses, roots, self)


def curved_teacher(training: Training, Y: np.ndarray, linear_error: float) -> Teacher:
    masks = validation_masks(training, _MACHINE_VALIDATION_ROWS)[:_FOLDS]
    rows = _sampled(training, masks[0])
    offers = [[inputs] * len(masks) for inputs in _leading_axes(training, rows)]
    offers.append(_screened_columns(training, Y, masks, rows))
    best = _race([_Start(inputs, Y[rows], masks[:, rows], linear_error) for inputs in offers])
    roots = [
        inputs.projection.pull_back((root.T * inputs.factors).astype(training.X.dtype))
        for inputs, root in zip(best.start.inputs, best.roots, strict=True)
    ]
    losses = np.full(len(Y), np.nan)
    losses[rows] = best.losses
    return Teacher(np.vstack(roots).T, losses)


def _sampled(training: Training, held: np.ndarray) -> np.ndarray:
    """Draw shuffled rows, from both sides of the first fold however uneven the groups are."""
    rows = np.random.default_rng(derive(training.seed, "centres")).permutation(len(held))
    inside = rows[held[rows]][: _ROWS // 5]
    kept = np.concatenate([inside, rows[~held[rows]][: _ROWS - len(inside)]])
    return rows[np.isin(rows, kept)]


def _race(starts: list[_Start]) -> _Round:
    trials = (start.refit() for start in starts for _ in range(_TRIAL_ROUNDS))
    best = min(trials, key=lambda trial: trial.error)
    for _ in range(_FURTHER_ROUNDS):
        latest = best.start.refit()
        if latest.error >= _PROGRESS * best.error:
            break
        best = latest
    return best


def _leading_axes(training: Training, rows: np.ndarray) -> list[_Inputs]:
    """Give the leading axes as they are, and whitened too if a linear fit needs faint ones.

    It does on spectra.
    """
    leading, spectrum = Dense(training.axes.basis[:, :_AXES]), training.axes.spectrum[:_AXES]
    Z = scores_on_axes(training, _AXES, rows)
    offers = [_Inputs(leading, Z, np.full(len(spectrum), spectrum[0] ** -0.5))]
    if training.penalty < _FAINT * spectrum[0]:
        faintest = max(training.penalty, spectrum[:_WHITENED_AXES][-1])
        offers.append(_Inputs(leading, Z, (spectrum + faintest) ** -0.5))
    return offers


def _screened_columns(
    training: Training, Y: np.ndarray, masks: np.ndarray, rows: np.ndarray
) -> list[_Inputs]:
    """Find for each fold the columns whose values or sizes go with the target in the others."""
    associations = np.array([by_association(training, Y, ~held) for held in masks])
    if not training.is_sparse:  # the size of a count tells nothing that its value does not
        targets = Y[rows]
        if not training.kind.has_probabilities:
            targets = np.hstack([targets, np.abs(targets) * reciprocal(np.abs(targets).std())])
        associations += _associations_of_sizes(training.X[rows], targets, masks[:, rows])
    offers = []
    for association in associations:
        columns = strongest(association, _COLUMNS)
        weights = np.sqrt(association[columns] * reciprocal(association.max()))
        factors, Z = weights * unit_factors(training, columns), training.columns(columns)[rows]
        offers.append(_Inputs(Columns(columns, training.n_features), Z, factors))
    return offers


def _associations_of_sizes(X: np.ndarray, Y: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return `by_association` (F, p) for |x|.

    That finds a bowl, and with |y| a product of features.
    """
    sizes, n = np.abs(X, out=X), len(Y)
    squares = np.einsum("ij,ij->j", sizes, sizes).astype(np.float64)
    spreads = squares - (np.ones(n, X.dtype) @ sizes).astype(np.float64) ** 2 / n
    spreads[spreads < 1e-3 * squares] = 0  # the sizes of a column of ±1 differ by rounding alone
    masked = np.hstack([(Y - Y[~held].mean(axis=0)) * ~held[:, None] for held in masks])
    cross = (masked.T.astype(X.dtype) @ sizes).reshape(len(masks), Y.shape[1], -1)
    return np.einsum("fkp,fkp->fp", cross, cross, dtype=np.float64) * reciprocal(n * spreads)
