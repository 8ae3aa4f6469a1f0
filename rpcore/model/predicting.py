"""A model's predictions for new rows, why a row is unusual, and the score on known targets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rpcore.engine.execution.local import worker_count
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.engine.sparse import Matrix, dense
from rpcore.errors import require
from rpcore.evaluation.metrics import METRICS, Answers
from rpcore.evaluation.verdict.pooling import score_with_interval
from rpcore.evaluation.verdict.words import in_a_sentence, number
from rpcore.messages import counted, listed, quoted
from rpcore.model.inputs import (
    blank_cells,
    named,
    portions_of,
    preprocessed,
    training_positions,
    wild_cells,
)
from rpcore.model.intervals import LEVEL
from rpcore.model.model import FittedModel
from rpcore.reading.meaning.matching import NewRows

_CHUNK_CELLS = 2**24
_OF_DECISIONS = ("accuracy", "balanced_accuracy")
_MOST_IN_FLOAT32 = 1e15
"""So that one absurd cell gives an unusual row, not an overflow."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model says of m rows."""

    outputs: np.ndarray
    """(m, K) class probabilities, or (m, targets) values."""
    decisions: np.ndarray
    """(m,) class positions, or values."""
    margins: np.ndarray
    """(m, numeric targets) how far each interval reaches to either side."""
    reasons: np.ndarray
    """(m,) why each row is unusual; empty text for a usual one."""
    is_training: np.ndarray
    """(m,) whether the model was fitted on the row, which then says nothing of new rows."""


def predict_rows(
    model: FittedModel, rows: NewRows, jobs: int | None = None, first_row: int = 1
) -> Predictions:
    """Predict for rows in order. Messages count them from `first_row`."""
    ensemble, known, parts = model.ensemble, model.training_rows, []
    envelope = model.require_predictor().envelope
    # A second level keeps every member's coordinates until it reads them all.
    size = len(ensemble.members) * (
        model.kind.outputs + ensemble.dimension * ensemble.rule.keeps_members
    )
    with one_blas_thread(), np.errstate(all="ignore"):
        for part in portions_of(model, rows, size, _CHUNK_CELLS):
            X = _preprocessed(model, part)
            is_training = (training_positions(model, part.X, X) >= 0) & bool(
                known and known.are_distinctive
            )
            covariates = part.design.covariates if model.schema.covariates else None
            outputs = ensemble.predict(X, worker_count(jobs), covariates)
            offsets = envelope.offsets(X)
            margins = np.outer(envelope.stretches(offsets), list(model.margins.values()))
            parts.append((outputs, margins, _reasons(model, part, X, offsets), is_training))
    outputs, margins, reasons, is_training = map(np.concatenate, zip(*parts, strict=True))
    lost = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
    require(
        not lost.size,
        f"The prediction overflowed for row {listed(lost + first_row, str)}. Check for enormous "
        "values.",
    )
    return Predictions(outputs, ensemble.decide(outputs), margins, reasons, is_training)


def prediction_table(model: FittedModel, rows: NewRows, predicted: Predictions) -> pd.DataFrame:
    """Lay the predictions out as `rpcore predict` writes them."""
    columns = {}
    if model.classes:
        columns["prediction"] = model.kind.labels(predicted.decisions, model.classes)
    for name, probabilities in zip(model.classes, predicted.outputs.T, strict=False):
        columns[f"probability_{name}"] = probabilities
    for name, margin, values in zip(
        model.margins, predicted.margins.T, predicted.outputs.T, strict=False
    ):
        suffix = f"_{name}" if model.schema.targets else ""
        ends = {"prediction": values, "lower": values - margin, "upper": values + margin}
        columns |= {heading + suffix: column for heading, column in ends.items()}
    columns |= {"unusual": predicted.reasons != "", "reason": predicted.reasons}
    return named(pd.DataFrame(columns), rows.sample_names)


def decision_notes(model: FittedModel) -> tuple[str, ...]:
    """State the cut, where the predicted class need not be the likeliest one."""
    calibration = model.require_predictor().calibration
    if calibration is None or not np.ptp(weights := calibration.weights):
        return ()
    start, rare = "The classes differ in size and count alike, so", int(weights.argmax())
    if len(weights) == 2:
        cut = f"{weights.min() / weights.sum():.3g}"
        return (
            f"{start} a row is called {quoted(model.classes[rare])} from a probability of {cut}.",
        )
    return (
        f"{start} a row gets the class whose probability is highest relative to its share of the "
        "training rows. That need not be the likeliest one.",
    )


def _preprocessed(model: FittedModel, rows: NewRows) -> Matrix:
    X = preprocessed(model.preprocessor, rows)
    if model.ensemble.mean.dtype == np.float32:
        values = X if isinstance(X, np.ndarray) else X.data
        np.clip(values, -_MOST_IN_FLOAT32, _MOST_IN_FLOAT32, out=values)
    return X


Found = Iterator[tuple[np.integer, str]]
"""Rows, each with one reason."""
_NAMED = 3


def _reasons(model: FittedModel, rows: NewRows, X: Matrix, offsets: np.ndarray) -> np.ndarray:
    """(m,) text, which is empty for a usual row. `X` holds the rows preprocessed."""
    reasons = np.full(X.shape[0], "", dtype=object)
    for found in _unseen(rows), _wild(model, rows), _blank(model, rows), _far(model, X, offsets):
        for row, reason in found:
            reasons[row] += f"; {reason}" if reasons[row] else reason
    return reasons


def _unseen(rows: NewRows) -> Found:
    for name, labels in rows.unseen.items():
        for row in np.flatnonzero(labels != ""):
            yield row, f"unseen category {quoted(labels[row])} in {quoted(name)}"


def _wild(model: FittedModel, rows: NewRows) -> Found:
    wild = wild_cells(model.preprocessor, model.used, rows.X)
    for row in np.flatnonzero(wild.any(axis=1)):
        yield (
            row,
            f"implausible value, not taken as it is, in {_names(model, model.used[wild[row]])}",
        )


def _blank(model: FittedModel, rows: NewRows) -> Found:
    """An unseen category is blank too, but has its own reason."""
    blank, predictor = blank_cells(model, rows.X), model.require_predictor()
    if not blank.any():
        return
    for name in rows.unseen.keys() & model.schema.levels.keys():
        labels = rows.unseen[name]
        blank[np.ix_(labels != "", model.used == model.schema.features.index(name))] = False
    shares, envelope = predictor.importance.shares[model.used], predictor.envelope
    lost, empty = blank @ shares, blank.mean(axis=1)
    for row in np.flatnonzero((lost >= envelope.most_lost) | (empty > envelope.most_blank)):
        gaps = np.flatnonzero(blank[row])
        leading = model.used[gaps[np.argsort(-shares[gaps], kind="stable")]]
        yield row, f"blank in {_names(model, leading)}, with {lost[row]:.0%} of the importance"


def _far(model: FittedModel, X: Matrix, offsets: np.ndarray) -> Found:
    envelope = model.require_predictor().envelope
    seen = np.arange(X.shape[1]) if envelope.columns is None else envelope.columns
    off_axes, one_cell, along_axes = envelope.exceeded(offsets).T
    for row in np.flatnonzero(off_axes | one_cell | along_axes):
        if along_axes[row]:
            yield row, "far outside the range of the training rows"
        elif off_axes[row]:
            yield row, "a pattern of values unlike the training rows"
        if one_cell[row]:
            worst = seen[envelope.cloud.residuals(dense(X[row : row + 1])[:, seen])[1].argmax()]
            yield row, f"most out of line in {_names(model, model.preprocessor.sources[[worst]])}"


def _names(model: FittedModel, features: np.ndarray) -> str:
    return listed(features, lambda feature: quoted(model.schema.features[feature]), _NAMED)


@dataclass(frozen=True, eq=False)
class ExternalScore:
    text: str
    figures: dict[str, float]
    """rows; then accuracy, balanced_accuracy and roc_auc, or rmsep, bias, coverage and r2. A score
    with a 95% interval also has its ends, such as accuracy_low and accuracy_high. Of several
    targets, each name ends in the target's, as r2_fat does."""
    confusion: pd.DataFrame | None = None
    """For classes: the column `actual`, then how often each class was predicted."""


def external_score(
    model: FittedModel,
    truth: np.ndarray | None,
    outputs: np.ndarray,
    margins: np.ndarray,
    is_training: np.ndarray,
) -> ExternalScore | None:
    """Score the rows that hold the target and are new to the model; None if none holds it."""
    if truth is None:
        return None
    known = truth != "" if model.kind.has_probabilities else ~np.isnan(truth)
    known = known.reshape(len(known), -1).any(axis=1)
    if not known.any():
        return None
    new, met = known & ~is_training, int(np.sum(known & is_training))
    if not new.any():
        text = "No external score: the model was fitted on all of these rows, which flatters it."
        return ExternalScore(f"{text} {model.held_out}", {"rows": 0, "training_rows": met})
    start = f"External score, on {counted(new.sum(), 'row')} with a known {model.target}:"
    if model.kind.has_probabilities:
        score = _of_classes(model, truth[new], outputs[new], start)
    else:
        score = _of_numbers(model, truth[new], outputs[new], margins[new], start)
    if model.schema.subjects:  # a model holds no names, so it cannot tell
        text = f"{score.text} It is too good if any of these subjects was also trained on."
        score = replace(score, text=text)
    if not met:
        return score
    text = f"{score.text} Left out: {counted(met, 'training row')}, which the model was fitted on."
    return replace(score, text=text, figures=score.figures | {"training_rows": met})


def _with_interval(name: str, answers: Answers, y: np.ndarray) -> tuple[str, dict[str, float]]:
    """Return a score with its 95% interval, in words and as figures."""
    values = score_with_interval(name, answers, y)
    text = "{} {} ({} to {})".format(in_a_sentence(name), *map(number, values))
    return text, dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _of_classes(
    model: FittedModel, truth: np.ndarray, outputs: np.ndarray, start: str
) -> ExternalScore:
    unknown = sorted(set(truth) - set(model.classes))
    labels, K = pd.Index([*model.classes, *unknown]), len(model.classes)
    y, decided = labels.get_indexer(truth), model.ensemble.decide(outputs)
    scores = [
        _with_interval(name, Answers(decided[None]), y)
        for name in _OF_DECISIONS
        if METRICS[name].is_defined_on(y)
    ]
    if len(np.unique(y[is_known := y < K])) > 1:
        answers = Answers(decided[None, is_known], np.ascontiguousarray(outputs[is_known].T[None]))
        scores.append(_with_interval("roc_auc", answers, y[is_known]))
    text = f"{start} {np.sum(decided == y):,} right; {', '.join(text for text, _ in scores)}."
    if unknown:
        text += f" Classes that the model never saw count as wrong: {listed(unknown)}."
    counts = np.bincount(y * K + decided, minlength=len(labels) * K).reshape(-1, K)
    confusion = pd.DataFrame(counts, columns=[f"predicted {name}" for name in model.classes])
    confusion.insert(0, "actual", labels)
    figures = {name: value for _, figures in scores for name, value in figures.items()}
    return ExternalScore(text, {"rows": len(truth), **figures}, confusion)


def _of_numbers(
    model: FittedModel, truth: np.ndarray, outputs: np.ndarray, margins: np.ndarray, start: str
) -> ExternalScore:
    if not model.schema.targets:
        return _of_quantity(truth, outputs[:, 0], margins[:, 0], start)
    texts, figures = (
        [f"External score, on {counted(len(truth), 'row')}."],
        {"rows": 1.0 * len(truth)},
    )
    for name, y, values, margin in zip(model.margins, truth.T, outputs.T, margins.T, strict=True):
        if (known := ~np.isnan(y)).any():
            score = _of_quantity(y[known], values[known], margin[known], f"{quoted(name)}:")
            texts.append(score.text)
            figures |= {f"{key}_{name}": value for key, value in score.figures.items()}
    return ExternalScore(" ".join(texts), figures)


def _of_quantity(
    truth: np.ndarray, values: np.ndarray, margin: np.ndarray, start: str
) -> ExternalScore:
    errors = values - truth
    figures = {
        "rmsep": float(np.sqrt(np.mean(errors**2))),
        "bias": float(errors.mean()),
        "coverage": float(np.mean(np.abs(errors) <= margin)),
    }
    rmsep, bias = number(figures["rmsep"]), number(figures["bias"])
    text = f"{start} RMSEP {rmsep}, bias {bias} (predicted minus actual)"
    if np.ptp(truth) > 0:
        on_r2, r2 = _with_interval("r2", Answers(values[None]), truth)
        text, figures = f"{text}, {on_r2}", figures | r2
    text += f". The {LEVEL:.0%} interval holds {figures['coverage']:.0%} of them."
    return ExternalScore(text, {"rows": len(truth), **figures})
