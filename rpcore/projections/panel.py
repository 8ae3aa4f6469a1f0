"""A panel: d of the table's own columns, each chosen for what it adds to the earlier ones."""

from dataclasses import dataclass

import numpy as np

from rpcore.errors import require_intact, require_sound
from rpcore.projections.base import Projection, Source
from rpcore.projections.selection import (
    by_association,
    contrasts,
    forward,
    nested_ridge,
    pool_size,
    strongest,
    unit_factors,
    validation_masks,
)
from rpcore.projections.training import Rows, Training
from rpcore.threads import checkpoint

_POOL = 1000
"""The columns most associated with the target, among which forward selection looks."""
_PENALTIES = (1.0, 3e-2, 1e-5)
"""Per row. Genes need the first, which averages their noise, and spectra the last."""
_FITTING_SHARE = 0.25
"""Fitting the chosen columns takes a lighter penalty than choosing them."""
_TRIAL_SIZES = (2, 4, 8, 12)
_VALIDATION_ROWS = 300


@dataclass(frozen=True, eq=False)
class Columns(Projection):
    columns: np.ndarray
    """(d,) positions in the preprocessed table, in the order of their choice."""
    n_features: int

    def kept(self) -> np.ndarray:
        return self.columns

    def apply(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return rows.columns(self.columns)[some]

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        along = np.zeros((len(slopes), self.n_features), slopes.dtype)
        along[:, self.columns] = slopes
        return along

    def check(self, n_features: int, dimension: int) -> None:
        require_sound(self.columns, (dimension,), "i")
        require_intact(self.n_features == n_features)
        require_intact(self.columns.min() >= 0 and self.columns.max() < n_features)


class Panel(Source):
    supervised = reads_columns = spans_features = True

    def limit(self, training: Training) -> int:
        return int(np.count_nonzero(training.squares))

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        Y = contrasts(training)
        association = by_association(training, Y, np.ones(len(Y), bool))
        ranked = np.argsort(np.where(training.squares > 0, -association, 1), kind="stable")
        pool = ranked[: min(pool_size(training, _POOL), self.limit(training))]
        order = forward(_standardised(training, pool), Y, training.shared(_best_penalty), dimension)
        columns = np.concatenate([pool[order], ranked[len(pool) : dimension]])
        return Columns(columns.astype(np.int64), training.n_features)

    def penalty(self, training: Training) -> float:
        typical = float(np.median(training.squares[training.squares > 0]))
        return _FITTING_SHARE * training.shared(_best_penalty) * typical


def _standardised(training: Training, columns: np.ndarray) -> np.ndarray:
    return training.columns(columns) * unit_factors(training, columns)


def _best_penalty(training: Training) -> float:
    """The one whose small panels, each chosen without an inner fold, predict that fold best."""
    Y, errors = contrasts(training), np.zeros(len(_PENALTIES))
    for held in validation_masks(training, _VALIDATION_ROWS):
        checkpoint()
        pool = strongest(by_association(training, Y, ~held), pool_size(training, _POOL))
        X = _standardised(training, pool)
        X, centred = X - X[~held].mean(axis=0), Y - Y[~held].mean(axis=0)
        X_fit, Y_fit = X[~held], centred[~held]
        for position, penalty in enumerate(_PENALTIES):
            order = forward(X_fit, Y_fit, penalty, _TRIAL_SIZES[-1])
            slopes = nested_ridge(X_fit[:, order], Y_fit, _FITTING_SHARE * penalty, _TRIAL_SIZES)
            errors[position] += np.sum((X[held][:, order] @ slopes - centred[held]) ** 2)
    return _PENALTIES[int(errors.argmin())]
