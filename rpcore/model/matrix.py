"""A model's reduction as one matrix, for use in R or a spreadsheet.

Scaling and derivatives are linear, so they are folded into the weights. What is left for the user
is (x − centre) W, after the steps that are not linear.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rpcore.data.limits import MAX_CELLS
from rpcore.data.steps import AffineStep, Instruction, Metadata, Preprocessor
from rpcore.errors import require
from rpcore.messages import Message, concatenated, counted, mention, quoted
from rpcore.model.card import describe
from rpcore.model.model import FittedModel
from rpcore.model.transforming import (
    is_cross_fitted,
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


_CROSS_FITTED = Message(
    "This matrix was fitted to the training rows' targets, so it makes those rows look better "
    "separated than new rows will be. For them, transform gives cross-fitted coordinates instead, "
    "which no single matrix can; {} gives the matrix's values. Train on transform's table, "
    "and use the matrix for new rows.",
    mention("fitted", True),
)


def projection_table(model: FittedModel) -> pd.DataFrame:
    """Return a line for each column that the model needs: its name, its steps' numbers, `centre`,
    and then its weights. With text columns, `category` follows `feature`."""
    steps, size = steps_before(model), numbers_read(model)
    require(
        len(steps.sources) * size <= MAX_CELLS,
        f"A matrix of {len(steps.sources):,} columns by {size:,} numbers is above the limit of "
        f"{MAX_CELLS:,} cells. Use transform, or a method that reads fewer numbers.",
    )
    centre, weights = affine_map(model, steps)
    about = _about_lines(model, steps) | {"centre": centre}
    names = [f"{name} weight" if name in about else name for name in reduced_names(model)]
    table = pd.concat([pd.DataFrame(about), pd.DataFrame(weights, columns=names)], axis=1)
    return table[np.isin(steps.sources, model.used)].reset_index(drop=True)


def projection_statement(model: FittedModel, matrix_file: str = "projection.csv") -> str:
    """Say how to get the reduced numbers from `projection_table`, in words and in R."""
    steps, size = steps_before(model), numbers_read(model)
    text = [model.schema.features[feature] for feature in np.intersect1d(steps.text, model.used)]
    about, todo = list(_about_lines(model, steps)), _instructions(steps, bool(text))
    labels = [name for name in ("feature", "category") if name in about]
    centre, weight = (chr(ord("A") + len(about) + offset) for offset in (0, 1))
    last = int(np.isin(steps.sources, model.used).sum()) + 1
    lines = [
        f"{describe(model)}.",
        "",
        "Preprocessing: " + " ".join(model.settings.preprocessing.describe()),
        _IN_OWN_UNITS if keeps_units(model) else _IN_THE_WEIGHTS,
        *(["", _CROSS_FITTED] if is_cross_fitted(model) else []),
        "",
        f"To get the {counted(size, 'reduced number')} of a row, from {quoted(matrix_file)}:",
        *(f"{number}. {step.words}" for number, step in enumerate(todo, 1)),
        "",
        "In R, with the rows in rows.csv:",
        f"  P <- read.csv({_in_r(matrix_file)}, {_AS_WRITTEN},",
        f"                na.strings = character(), colClasses = {_as_text(labels)})",
        f'  rows <- read.csv("rows.csv", {_AS_WRITTEN}'
        + (f", colClasses = {_as_text(text)})" if text else ")"),
        *(f"  {line}" for step in todo for line in step.code),
        "",
        f"In a spreadsheet, put a row's values, as they are before step {len(todo) - 1}, down "
        "column A of a sheet",
        "named row, each on the line that its feature has in the matrix. On the matrix's sheet, "
        "the first",
        f"number is then =SUMPRODUCT(row!$A2:$A{last}-${centre}2:${centre}{last},"
        f"{weight}2:{weight}{last}); fill it to the right for the others.",
    ]
    return concatenated([*lines, ""], "\n")


def _about_lines(model: FittedModel, steps: Preprocessor) -> dict[str, object]:
    """Return the matrix's columns that stand before `centre`."""
    features, categories = zip(*preprocessed_columns(model), strict=True)
    about: dict[str, object] = {"feature": features}
    if np.isin(steps.text, model.used).any():
        about["category"] = [category or "" for category in categories]
    for step in steps.steps:
        for name, values in step.table_columns(len(steps.numeric)).items():
            about[name] = (
                np.append(values, np.full(len(steps.text), np.nan)) if steps.text.size else values
            )
    return about


def _as_text(columns: Sequence[str]) -> str:
    return "c(" + ", ".join(f'{_in_r(name)} = "character"' for name in columns) + ")"


def _in_r(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _instructions(steps: Preprocessor, has_text: bool) -> list[Instruction]:
    taken = (
        "Take the row's value of each feature, in the order of the matrix's lines. An apostrophe "
        "before =, +, - or @ only keeps a name from being read as a formula, and is no part of it. "
        "A value such as <4.3 is half of that limit, >100 is 100, and other text is missing. "
        "If <LOD stands in a column that had none in training, first put a low number there."
    )
    code = [
        """plain <- function(name) sub("^'(?=\\\\s*[-=+@]|[\\t\\r])", "", name, perl = TRUE)""",
        "feature <- ifelse(P$feature %in% names(rows), P$feature, plain(P$feature))",
        "number <- function(v) if (is.numeric(v)) v else",
        '  suppressWarnings(as.numeric(sub("^[<>]=? ?", "", v))) / ifelse(grepl("^<", v), 2, 1)',
    ]
    if has_text:
        taken += " A line with a category is 1 if the row has that category, and else 0."
        code += [
            'numeric <- P$category == ""',
            'value <- function(f, k) if (k == "") number(rows[[f]]) else',
            "  rows[[f]] %in% c(k, plain(k))",
            "X <- do.call(cbind, Map(value, feature, P$category)) + 0",
        ]
    else:
        code += ["numeric <- TRUE", "X <- do.call(cbind, lapply(rows[feature], number)) + 0"]
    return [
        Instruction(taken, tuple(code)),
        *(step.by_hand() for step in steps.steps if not isinstance(step, AffineStep)),
        Instruction("Subtract the line's centre.", ("X <- sweep(X, 2, P$centre)",)),
        Instruction(
            "For each column after centre, multiply by its weights and sum.",
            ('reduced <- X %*% as.matrix(P[-seq_len(match("centre", names(P)))])',),
        ),
    ]


def affine_map(model: FittedModel, steps: Preprocessor) -> tuple[np.ndarray, np.ndarray]:
    """Return the (q,) centre and (q, numbers) weights, for values before the affine steps."""
    k, q = len(steps.numeric), len(steps.sources)
    if model.kept is None:
        centre, weights = (
            model.reduction.mean.astype(float),
            np.hstack([*model.reduction.matrices()]),
        )
    else:
        centre, weights = np.zeros(q), (np.arange(q)[:, None] == model.kept).astype(float)
    for step in reversed([step for step in steps.steps if isinstance(step, AffineStep)]):
        offset, origin = centre @ weights, step.origin(centre[:k])
        weights[:k] = step.folded(weights[:k])
        if origin is not None:
            centre[:k] = origin
        elif offset.any():  # of all the rows that reduce to zero, the nearest to a usual one
            before = steps.only(lambda step: not isinstance(step, AffineStep))
            centre[:k] = before.transform(
                np.full((1, steps.n_features), np.nan), Metadata(np.zeros(1))
            )[0, :k]
            centre += np.linalg.lstsq(weights.T, offset - centre @ weights)[0]
    return centre, weights
