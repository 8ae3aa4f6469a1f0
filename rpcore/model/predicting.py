"""A model's predictions for new rows, why a row is unusual, and the score on known targets."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpcore.engine.ensembles.stacking import Stack
from rpcore.engine.execution.local import worker_count
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.engine.sparse import Matrix, dense
from rpcore.errors import require
from rpcore.evaluation.verdict.words import number
from rpcore.messages import counted, listed, quoted
from rpcore.model.inputs import blank_cells, named, portions, wild_cells
from rpcore.model.intervals import LEVEL
from rpcore.model.model import AnyModel, FittedModel, as_predictor
from rpcore.reading.meaning.matching import NewRows

_CHUNK_CELLS = 2**24
_MOST_IN_FLOAT32 = 1e15
"""So that one absurd cell gives an unusual row, not an overflow."""


def prediction_table(
    model: AnyModel, rows: NewRows, jobs: int | None = None, first_row: int = 1
) -> pd.DataFrame:
    """One row for each of `rows`, in order. Messages count them from `first_row`."""
    model = as_predictor(model)
    outputs, reasons = _answers(model, rows, worker_count(jobs))
    lost = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
    require(
        not lost.size,
        f"The prediction overflowed for row {listed(lost + first_row, str)}. Check for enormous "
        "values.",
    )
    if model.kind.has_probabilities:
        columns = {
            "prediction": np.array(model.classes, dtype=object)[model.ensemble.decide(outputs)]
        }
        columns |= {f"probability_{name}": outputs[:, k] for k, name in enumerate(model.classes)}
    else:
        values, margin = outputs[:, 0], model.margin
        columns = {"prediction": values, "lower": values - margin, "upper": values + margin}
    table = pd.DataFrame({**columns, "unusual": reasons != "", "reason": reasons})
    return named(table, rows.sample_names)


def _answers(model: FittedModel, rows: NewRows, jobs: int) -> tuple[np.ndarray, np.ndarray]:
    """(m, K) outputs, and (m,) why each row is unusual, if it is."""
    ensemble, outputs, reasons = model.ensemble, [], []
    # A second level keeps every member's coordinates until it reads them all.
    each = model.kind.outputs + ensemble.dimension * isinstance(ensemble.rule, Stack)
    with one_blas_thread(), np.errstate(all="ignore"):
        for part in portions(model, rows, len(ensemble.members) * each, _CHUNK_CELLS):
            X = _preprocessed(model, part.X)
            outputs.append(ensemble.predict(X, jobs))
            reasons.append(reasons_for(model, part, X))
    return np.vstack(outputs), np.concatenate(reasons)


def _preprocessed(model: FittedModel, X: Matrix) -> Matrix:
    X = model.preprocessor.transform(X)
    if model.ensemble.mean.dtype == np.float32:
        values = X if isinstance(X, np.ndarray) else X.data
        np.clip(values, -_MOST_IN_FLOAT32, _MOST_IN_FLOAT32, out=values)
    return X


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


@dataclass(frozen=True, eq=False)
class ExternalScore:
    text: str
    figures: dict[str, float]
    """rows, then accuracy and balanced_accuracy, or rmsep, bias, coverage and any r2."""
    confusion: pd.DataFrame | None = None
    """For classes: the column `actual`, then how often each class was predicted."""


def external_score(model: FittedModel, rows: NewRows, table: pd.DataFrame) -> ExternalScore | None:
    """From the `prediction_table` of `rows`; None unless some of them hold the target."""
    if rows.truth is None:
        return None
    return score_against(model, rows.truth, table["prediction"].to_numpy())


def score_against(
    model: FittedModel, truth: np.ndarray, predicted: np.ndarray
) -> ExternalScore | None:
    """Rows whose `truth` is blank are left out."""
    known = truth != "" if model.kind.has_probabilities else ~np.isnan(truth)
    if not known.any():
        return None
    start = f"External score, on {counted(known.sum(), 'row')} with a known {model.target}:"
    score = _of_classes if model.kind.has_probabilities else _of_numbers
    return score(model, truth[known], predicted[known], start)


def _of_classes(
    model: FittedModel, truth: np.ndarray, predicted: np.ndarray, start: str
) -> ExternalScore:
    unknown = sorted(set(truth) - set(model.classes))
    labels, K = pd.Index([*model.classes, *unknown]), len(model.classes)
    cells = labels.get_indexer(truth) * K + labels.get_indexer(predicted)
    counts = np.bincount(cells, minlength=len(labels) * K).reshape(-1, K)
    right, sizes = np.pad(counts.diagonal(), (0, len(unknown))), counts.sum(axis=1)
    accuracy, balanced = right.sum() / len(truth), np.mean(right[sizes > 0] / sizes[sizes > 0])
    text = (
        f"{start} accuracy {number(accuracy)} ({right.sum():,} right), balanced accuracy "
        f"{number(balanced)}."
    )
    if unknown:
        text += f" Classes that the model never saw count as wrong: {listed(unknown)}."
    confusion = pd.DataFrame(counts, columns=[f"predicted {name}" for name in model.classes])
    confusion.insert(0, "actual", labels)
    figures = {"accuracy": float(accuracy), "balanced_accuracy": float(balanced)}
    return ExternalScore(text, {"rows": len(truth), **figures}, confusion)


def _of_numbers(
    model: FittedModel, truth: np.ndarray, predicted: np.ndarray, start: str
) -> ExternalScore:
    errors = predicted - truth
    figures = {
        "rmsep": float(np.sqrt(np.mean(errors**2))),
        "bias": float(errors.mean()),
        "coverage": float(np.mean(np.abs(errors) <= model.margin)),
    }
    rmsep, bias = number(figures["rmsep"]), number(figures["bias"])
    text = f"{start} RMSEP {rmsep}, bias {bias} (predicted minus actual)"
    if np.ptp(truth) > 0:
        figures["r2"] = float(1 - np.mean(errors**2) / truth.var())
        text += f", R² {number(figures['r2'])}"
    text += f". The {LEVEL:.0%} interval holds {figures['coverage']:.0%} of them."
    return ExternalScore(text, {"rows": len(truth), **figures})
