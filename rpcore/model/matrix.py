"""A model's reduction as one matrix, for use in R or a spreadsheet.

Scaling and derivatives are linear, so they are folded into the weights. What is left for the user
is (x − centre) W, after the steps that are not linear.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.limits import MAX_CELLS
from rpcore.data.steps import Preprocessor
from rpcore.engine.learners.base import portions
from rpcore.errors import require
from rpcore.messages import counted, quoted
from rpcore.model.card import describe
from rpcore.model.model import AnyModel
from rpcore.model.transforming import (
    keeps_units,
    numbers_read,
    preprocessed_columns,
    reduced_names,
    steps_before,
)

_AS_WRITTEN = 'check.names = FALSE, fileEncoding = "UTF-8-BOM"'
_IN_THE_WEIGHTS = "Any scaling and any derivative are already in the weights: do not repeat them."
_IN_OWN_UNITS = (
    "The kept columns are handed over in their own units: centring and scaling serve only the "
    "predictions. Any derivative is already in the weights."
)


def projection_table(model: AnyModel) -> pd.DataFrame:
    """A row for each column that the model needs: feature, blank, centre, then its weights.

    With text columns, `category` follows `feature`. With SNV, `in_spectrum` stands before `blank`.
    """
    steps, size = steps_before(model), numbers_read(model)
    needed = np.flatnonzero(np.isin(steps.sources, model.used))
    require(
        len(steps.sources) * size <= MAX_CELLS,
        f"A matrix of {len(steps.sources):,} columns by {size:,} numbers is above the limit of "
        f"{MAX_CELLS:,} cells. Use transform, or a method that reads fewer numbers.",
    )
    centre, weights = _affine_map(model, steps)
    features, categories = zip(*preprocessed_columns(model), strict=True)
    about: dict[str, object] = {"feature": features}
    if needed[-1] >= len(steps.numeric):
        about["category"] = [category or "" for category in categories]
    if steps.snv:
        about["in_spectrum"] = np.isin(np.arange(len(features)), steps.bands).astype(int)
    about |= {"blank": np.pad(steps.medians, (0, len(steps.text))), "centre": centre}
    parts = [pd.DataFrame(about), pd.DataFrame(weights, columns=reduced_names(model))]
    return pd.concat(parts, axis=1).iloc[needed].reset_index(drop=True)


def projection_statement(model: AnyModel, matrix_file: str = "projection.csv") -> str:
    """How to get the reduced numbers from `projection_table`, in words and in R."""
    steps, size = steps_before(model), numbers_read(model)
    text = [model.schema.features[feature] for feature in np.intersect1d(steps.text, model.used)]
    labels, todo = ["feature", *["category"] * bool(text)], _steps_by_hand(steps, bool(text))
    first = len(labels) + steps.snv + 2
    centre, weight = (chr(ord("A") + column) for column in (first - 1, first))
    last = int(np.isin(steps.sources, model.used).sum()) + 1
    lines = [
        f"{describe(model)}.",
        "",
        "Preprocessing: " + " ".join(model.settings.preprocessing.describe()),
        _IN_OWN_UNITS if keeps_units(model) else _IN_THE_WEIGHTS,
        "",
        f"To get the {counted(size, 'reduced number')} of a row, from {quoted(matrix_file)}:",
        *(f"{number}. {words}" for number, (words, _) in enumerate(todo, 1)),
        "",
        "In R, with the rows in rows.csv:",
        f"  P <- read.csv({_in_r(matrix_file)}, {_AS_WRITTEN},",
        f"                na.strings = character(), colClasses = {_as_text(labels)})",
        f'  rows <- read.csv("rows.csv", {_AS_WRITTEN}'
        + (f", colClasses = {_as_text(text)})" if text else ")"),
        *(f"  {line}" for _, code in todo for line in code),
        "",
        f"In a spreadsheet, put a row's values, as they are before step {len(todo) - 1}, down "
        "column A of a sheet",
        "named row, each on the line that its feature has in the matrix. On the matrix's sheet, "
        "the first",
        f"number is then =SUMPRODUCT(row!$A2:$A{last}-${centre}2:${centre}{last},"
        f"{weight}2:{weight}{last}); fill it to the right for the others.",
    ]
    return "\n".join(lines) + "\n"


def _as_text(columns: list[str]) -> str:
    return "c(" + ", ".join(f'{_in_r(name)} = "character"' for name in columns) + ")"


def _in_r(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _steps_by_hand(steps: Preprocessor, has_text: bool) -> list[tuple[str, list[str]]]:
    """Each in words, and as lines of R."""
    numeric = 'P$category == ""' if has_text else "TRUE"
    taken = "Take the row's value of each feature, in the order of the matrix's lines."
    if has_text:
        taken += " A line with a category is 1 if the row has that category, and else 0."
        code = [
            'value <- function(f, k) if (k == "") rows[[f]] else rows[[f]] %in% k',
            "X <- do.call(cbind, Map(value, P$feature, P$category)) + 0",
        ]
    else:
        code = ["X <- as.matrix(rows[P$feature])"]
    todo = [
        (taken, code),
        (
            "Replace a missing value by the line's blank.",
            ["X[is.na(X)] <- P$blank[col(X)[is.na(X)]]"],
        ),
    ]
    own = f"X[, {numeric}]" if has_text else "X[]"
    if steps.log or steps.library_size is not None:
        todo.append(("Replace a negative value by 0.", ["X[X < 0] <- 0"]))
    if steps.library_size is not None:
        todo.append(
            (
                f"Rescale the row's numeric features so that they sum to {steps.library_size!r}.",
                [
                    f"total <- rowSums(X[, {numeric}, drop = FALSE])",
                    f"{own} <- {own} / ifelse(total > 0, total, 1) * {steps.library_size!r}",
                ],
            )
        )
    if steps.log:
        todo.append(("Replace each numeric feature x by ln(1 + x).", [f"{own} <- log1p({own})"]))
    if steps.snv:
        todo.append(
            (
                "From the values with in_spectrum = 1, subtract their mean, and divide them by "
                "their sample standard deviation (SNV).",
                [
                    "bands <- P$in_spectrum == 1",
                    "X[, bands] <- t(scale(t(X[, bands, drop = FALSE])))",
                ],
            )
        )
    return [
        *todo,
        ("Subtract the line's centre.", ["X <- sweep(X, 2, P$centre)"]),
        (
            "For each column after centre, multiply by its weights and sum.",
            ['reduced <- X %*% as.matrix(P[-seq_len(match("centre", names(P)))])'],
        ),
    ]


def _affine_map(model: AnyModel, steps: Preprocessor) -> tuple[np.ndarray, np.ndarray]:
    """(q,) centre and (q, numbers) weights, for values as they are before any derivative."""
    factor = np.pad(steps.factor, (0, len(steps.text)), constant_values=1)
    centre = np.pad(steps.centre, (0, len(steps.text)))
    if model.kept is None:
        weights = np.hstack(list(model.reduction.matrices()))
        centre = centre + np.divide(model.reduction.mean, factor, where=factor > 0, out=0 * factor)
    else:
        weights = (np.arange(len(factor))[:, None] == model.kept).astype(np.float64)
    weights *= factor[:, None]
    return _before_derivative(steps, centre, weights) if steps.derivative else (centre, weights)


def _before_derivative(
    steps: Preprocessor, centre: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The new centre is the row nearest to the median one that reduces to zero."""
    k, offset = len(steps.numeric), centre @ weights
    alone = replace(
        steps, n_features=k, numeric=np.arange(k), log=False, snv=False, library_size=None
    )
    folded = weights.copy()
    for some in portions(k, k):
        unit_rows = (np.arange(k)[some, None] == np.arange(k)).astype(np.float64)
        folded[:k][some] = alone.corrected(unit_rows) @ weights[:k]
    if not offset.any():
        return np.zeros_like(centre), folded
    median = replace(steps, derivative=0).corrected(np.full((1, steps.n_features), np.nan))[0]
    start = np.concatenate([median, centre[k:]])
    return start + np.linalg.lstsq(folded.T, offset - start @ folded)[0], folded
