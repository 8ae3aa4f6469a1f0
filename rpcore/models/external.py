"""How right a model is on new rows that hold the target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpcore.models.intervals import LEVEL
from rpcore.models.model import FittedModel
from rpcore.reading.meaning.matching import NewRows
from rpcore.verdict.words import number
from rpcore.wording import counted, listed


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
    known = truth != "" if model.kind.is_categorical else ~np.isnan(truth)
    if not known.any():
        return None
    start = f"External score, on {counted(known.sum(), 'row')} with a known {model.target}:"
    score = _of_classes if model.kind.is_categorical else _of_numbers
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
