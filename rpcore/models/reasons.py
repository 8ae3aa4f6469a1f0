"""Why a new row's prediction deserves less trust, in a few words for each row."""

from collections.abc import Iterator

import numpy as np

from rpcore.models.inputs import blank_cells, wild_cells
from rpcore.models.model import FittedModel
from rpcore.projections.sparse import Matrix, dense
from rpcore.reading.meaning.matching import NewRows
from rpcore.wording import listed, quoted

Found = Iterator[tuple[np.integer, str]]
"""Rows, each with one reason."""
_NAMED = 3


def reasons_for(model: FittedModel, rows: NewRows, X: Matrix) -> np.ndarray:
    """(m,) text, which is empty for a usual row. `X` holds the rows preprocessed."""
    reasons = np.full(X.shape[0], "", dtype=object)
    for found in _unseen(rows), _wild(model, rows), _blank(model, rows), _far(model, X):
        for row, reason in found:
            reasons[row] += f"; {reason}" if reasons[row] else reason
    return reasons


def _unseen(rows: NewRows) -> Found:
    for name, labels in rows.unseen.items():
        for row in np.flatnonzero(labels != ""):
            yield row, f"unseen category {quoted(labels[row])} in {quoted(name)}"


def _wild(model: FittedModel, rows: NewRows) -> Found:
    wild = wild_cells(model, rows.X)
    for row in np.flatnonzero(wild.any(axis=1)):
        yield row, f"implausible value, read as blank, in {_names(model, model.used[wild[row]])}"


def _blank(model: FittedModel, rows: NewRows) -> Found:
    """An unseen category is blank too, but has its own reason."""
    blank, envelope = blank_cells(model, rows.X), model.envelope
    if not blank.any():
        return
    for name, labels in rows.unseen.items():
        blank[np.ix_(labels != "", model.used == model.schema.features.index(name))] = False
    shares = model.importance.shares[model.used]
    lost, empty = blank @ shares, blank.mean(axis=1)
    for row in np.flatnonzero((lost >= envelope.most_lost) | (empty > envelope.most_blank)):
        gaps = np.flatnonzero(blank[row])
        leading = model.used[gaps[np.argsort(-shares[gaps], kind="stable")]]
        yield row, f"blank in {_names(model, leading)}, with {lost[row]:.0%} of the importance"


def _far(model: FittedModel, X: Matrix) -> Found:
    envelope = model.envelope
    seen = np.arange(X.shape[1]) if envelope.columns is None else envelope.columns
    X = X if envelope.columns is None else X[:, seen]
    off_axes, one_cell, along_axes = envelope.exceeded(envelope.cloud.offsets(X)).T
    for row in np.flatnonzero(off_axes | one_cell | along_axes):
        if along_axes[row]:
            yield row, "far outside the range of the training rows"
        elif off_axes[row]:
            yield row, "a pattern of values unlike the training rows"
        if one_cell[row]:
            worst = seen[envelope.cloud.residuals(dense(X[row : row + 1]))[1].argmax()]
            yield row, f"most out of line in {_names(model, model.preprocessor.sources[[worst]])}"


def _names(model: FittedModel, features: np.ndarray) -> str:
    return listed(features, lambda feature: quoted(model.schema.features[feature]), _NAMED)
