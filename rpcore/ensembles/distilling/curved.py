"""The curved teacher: kernel machines from a few starts, of which the most promising goes on.

A kernel among thousands of features sees only noise, so each start offers a few dozen inputs.
"""

from typing import NamedTuple

import numpy as np

from rpcore.ensembles.distilling.machine import Machine
from rpcore.ensembles.distilling.teacher import Teacher, scores_on_axes
from rpcore.projections.base import Dense, Projection
from rpcore.projections.panel import Columns
from rpcore.projections.selection import (
    by_association,
    reciprocal,
    strongest,
    unit_factors,
    validation_masks,
)
from rpcore.projections.training import Training
from rpcore.seeds import derive

_ROWS = 2000
_VALIDATION_ROWS = 100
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
    """One machine for each inner fold."""

    def __init__(
        self, inputs: list[_Inputs], Y: np.ndarray, masks: np.ndarray, error: float
    ) -> None:
        self.inputs, self._masks, self._error = inputs, masks, error
        self._machines = [
            Machine(own.Z * own.factors, Y, held) for own, held in zip(inputs, masks, strict=True)
        ]

    def refit(self) -> _Round:
        losses, roots = np.full(self._masks.shape[1], np.nan), []
        for machine, held in zip(self._machines, self._masks, strict=True):
            losses[held], root = machine.refit(min(max(self._error, _LEAST_ERROR), 1))
            roots.append(root)
        self._error = float(np.nanmean(losses))
        return _Round(self._error, losses, roots, self)


def curved_teacher(training: Training, Y: np.ndarray, linear_error: float) -> Teacher:
    masks = validation_masks(training, _VALIDATION_ROWS)[:_FOLDS]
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
    """Shuffled rows, some from either side of the first fold however uneven the groups are."""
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
    """As they are; and whitened, if a linear fit needs faint ones, as it does on spectra."""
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
    """For each fold, the columns whose values or sizes go with the target in the other folds."""
    associations = np.array([by_association(training, Y, ~held) for held in masks])
    if not training.is_sparse:  # the size of a count tells nothing that its value does not
        associations += _associations_of_sizes(training.X[rows], Y[rows], masks[:, rows])
    offers = []
    for association in associations:
        columns = strongest(association, _COLUMNS)
        weights = np.sqrt(association[columns] * reciprocal(association.max()))
        factors, Z = weights * unit_factors(training, columns), training.columns(columns)[rows]
        offers.append(_Inputs(Columns(columns, training.n_features), Z, factors))
    return offers


def _associations_of_sizes(X: np.ndarray, Y: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """(F, p) `by_association` for |x|, which finds a bowl, and with |y| a product of features.

    Overwrites X.
    """
    if Y.shape[1] == 1:
        Y = np.column_stack([Y, np.abs(Y) * reciprocal(np.abs(Y).std())])
    sizes, n = np.abs(X, out=X), len(Y)
    squares = np.einsum("ij,ij->j", sizes, sizes).astype(np.float64)
    spreads = squares - (np.ones(n, X.dtype) @ sizes).astype(np.float64) ** 2 / n
    spreads[spreads < 1e-3 * squares] = 0  # the sizes of a column of ±1 differ by rounding alone
    masked = np.hstack([(Y - Y[~held].mean(axis=0)) * ~held[:, None] for held in masks])
    cross = (masked.T.astype(X.dtype) @ sizes).reshape(len(masks), Y.shape[1], -1)
    return np.einsum("fkp,fkp->fp", cross, cross, dtype=np.float64) * reciprocal(n * spreads)
