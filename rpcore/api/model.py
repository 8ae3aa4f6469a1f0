"""A fitted model, for Python callers."""

import html
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rpcore.errors import InputError, require
from rpcore.model.card import card, describe
from rpcore.model.importance import importance_table
from rpcore.model.matrix import projection_statement, projection_table
from rpcore.model.model import AnyModel, FittedModel, as_predictor
from rpcore.model.predicting import ExternalScore, external_score, prediction_table
from rpcore.model.transforming import reduced_names, reduced_rows, transform_notes
from rpcore.reading.arrays import rows_from_frame
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.meaning.matching import NewRows
from rpcore.storage.files import model_bytes, read_model
from rpcore.storage.writing import write_atomically


class Model:
    """What `load_model` and a comparison's `fit` return.

    `X` is a DataFrame, whose columns match by name in any order, or an array or sparse matrix with
    the columns of `features` or of `features_used`. Preprocessing is part of the model, so `X`
    holds raw values. Whatever takes `X` repeats the model's `warnings` as Python warnings.
    """

    def __init__(self, model: AnyModel) -> None:
        self._model = model

    @property
    def features(self) -> tuple[str, ...]:
        """The training table's columns, in the order that an array must have."""
        return self._model.schema.features

    @property
    def features_used(self) -> tuple[str, ...]:
        """Those that new rows need."""
        return self._model.features_used

    @property
    def classes(self) -> tuple[str, ...]:
        """The class labels, as text; empty unless the target holds classes."""
        return self._model.needs.classes

    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to distrust the model, such as a leak or a score no better than guessing."""
        return tuple(map(str, self._model.warnings))

    @property
    def card(self) -> dict[str, str]:
        """Its method, learner, preprocessing and columns, and what its held-out rows showed."""
        return card(self._model) | {"Held out": " ".join(self._model.notes)}

    @property
    def importance(self) -> pd.DataFrame:
        """The features by how much the predictions move with them, as `--importance` writes."""
        return importance_table(as_predictor(self._model))

    @property
    def projection(self) -> pd.DataFrame:
        """The matrix that `transform` applies, by feature. `attrs["statement"]` says how."""
        table = projection_table(self._model)
        table.attrs["statement"] = projection_statement(self._model)
        return table

    def transform(self, X: Any) -> Any:
        """The reduced rows: a DataFrame with the index of `X` if that is one, else an array.

        An ensemble gives the coordinates of all its members.
        """
        rows = self._rows(X)
        _warn([*self._model.warnings, *rows.warnings, *transform_notes(self._model, rows)])
        reduced = reduced_rows(self._model, rows)
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(reduced, X.index, reduced_names(self._model), copy=False)
        return reduced

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) labels from `classes`, or numbers."""
        return self._predicted(X)[2]["prediction"].to_numpy(copy=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, len(classes)) probabilities."""
        require(
            as_predictor(self._model).kind.has_probabilities,
            "This model predicts numbers. For intervals, call predict_table.",
        )
        columns = [f"probability_{name}" for name in self.classes]
        return self._predicted(X)[2][columns].to_numpy(copy=True)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The table that `rpcore predict` writes, with the index of `X` if it has one."""
        table = self._predicted(X)[2]
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def external_score(self, X: pd.DataFrame) -> ExternalScore:
        """The score on new rows that also hold the target: `.text`, `.figures`, `.confusion`."""
        score = external_score(*self._predicted(X))
        if score is None:
            raise InputError(f"X has no values in a column {self._model.target!r}, the target.")
        return score

    def save(self, path: str | Path) -> None:
        """Write the file that `load_model`, `rpcore predict` and `rpcore transform` take."""
        write_atomically(Path(path), model_bytes(self._model))

    def _rows(self, X: Any) -> NewRows:
        return rows_from_frame(X, self._model.schema, self._model.needs)

    def _predicted(self, X: Any) -> tuple[FittedModel, NewRows, pd.DataFrame]:
        model, rows = as_predictor(self._model), self._rows(X)
        _warn([*model.warnings, *rows.warnings], depth=2)
        return model, rows, prediction_table(model, rows)

    def __repr__(self) -> str:
        return f"<Model: {describe(self._model)}>"

    def _repr_html_(self) -> str:
        lines = [*self.card.items(), *(("Warning", text) for text in self.warnings)]
        cells = '<tr><th>{}</th><td style="text-align: left">{}</td></tr>'
        rows = "".join(cells.format(*map(html.escape, line)) for line in lines)
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'


def load_model(path: str | Path) -> Model:
    """Open a file that `rpcore fit`, the dashboard or `Model.save` wrote. No code in it is run.

    Raises `ValueError` if the file is missing, damaged, or from a newer rpcore.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rpcore import compare, load_model
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> compare(X, y, methods="pls", dims=[2]).fit().save("wine.rpcore")
    >>> model = load_model("wine.rpcore")
    >>> list(model.transform(X)), model.predict(X[:2]).tolist()
    (['pls_1', 'pls_2'], ['0', '0'])
    """
    return Model(read_model(InputFile.from_path(path)))


def warn_of(model: AnyModel) -> None:
    """For a public method that has just fitted it."""
    _warn(model.warnings, depth=2)


def _warn(texts: Iterable[str], depth: int = 1) -> None:
    """At the line of the caller who is `depth` calls above."""
    for text in texts:
        warnings.warn(str(text), stacklevel=depth + 2)
