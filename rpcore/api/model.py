"""A fitted model, for Python callers."""

import html
import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.dataset import typed_labels
from rpcore.errors import InputError, require
from rpcore.model.card import card, describe
from rpcore.model.encoding import decode_rows, encode_rows
from rpcore.model.importance import importance_table
from rpcore.model.matrix import projection_statement, projection_table
from rpcore.model.model import FittedModel
from rpcore.model.predicting import (
    ExternalScore,
    Predictions,
    external_score,
    predict_rows,
    prediction_table,
)
from rpcore.model.transforming import handover_notes, handover_warnings, reduce_rows, reduced_names
from rpcore.reading.arrays import rows_from_frame
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.meaning.matching import NewRows
from rpcore.storage.archive import MODEL
from rpcore.storage.files import model_bytes, read_model
from rpcore.storage.writing import require_replaceable, write_atomically


class Model:
    """What `load_model` and a comparison's `fit` return.

    `X` is a DataFrame, whose columns match by name in any order, or an array or sparse matrix with
    the columns of `features` or of `features_used`. Preprocessing is part of the model, so `X`
    holds raw values. Whatever takes `X` repeats the model's `warnings` as Python warnings.

    Covariates, and the subjects of a paired model, are columns of `X`, or else are given as
    `covariates` and `groups`, as they were to `compare`. `transform` needs no covariates.
    """

    def __init__(self, model: FittedModel) -> None:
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
    def classes(self) -> tuple[Any, ...]:
        """The class labels, in the type that they came in; empty unless the target has classes."""
        return tuple(self._labels.tolist())

    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to distrust the model, such as a leak or a score no better than guessing."""
        return tuple(map(str, self._model.warnings))

    @property
    def card(self) -> dict[str, str]:
        """Its method, learner, preprocessing and columns, and what its held-out rows showed."""
        return card(self._model) | {"Held out": " ".join(self._model.remarks)}

    @property
    def importance(self) -> pd.DataFrame:
        """The features by how much the predictions move with them, as `--importance` writes."""
        return importance_table(self._model)

    @property
    def projection(self) -> pd.DataFrame:
        """The matrix that `transform` applies, by feature. `attrs["statement"]` says how."""
        table = projection_table(self._model)
        table.attrs["statement"] = str(projection_statement(self._model))
        return table

    def transform(self, X: Any, fitted: bool = False, *, groups: Any = None) -> Any:
        """Reduce rows to the numbers that the model reads.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (m, p)
        fitted : bool
            By default a training row gets cross-fitted coordinates, which did not see its target
            and are safe to train on. With True, every row gets the values of `projection`.

        Returns
        -------
        DataFrame or ndarray of shape (m, numbers)
            A pandas frame keeps its index, and has the count of training rows that were met in
            `attrs["training_rows"]`. An ensemble gives the coordinates of all its members.
        """
        model = self._model
        rows = rows_from_frame(X, model.schema, model.needs_to_reduce, groups=groups)
        reduced = reduce_rows(model, rows, fitted)
        unsafe = handover_warnings(model, reduced.met, fitted)
        _warn([*model.warnings, *rows.warnings, *reduced.warnings, *unsafe])
        for note in handover_notes(model, reduced.met, fitted):
            logging.getLogger("rpcore").info(note)
        if not isinstance(X, pd.DataFrame):
            return reduced.values
        table = pd.DataFrame(reduced.values, _index(X, rows), reduced_names(model), copy=False)
        table.attrs["training_rows"] = reduced.met
        return table

    def encode(self, X: Any) -> np.ndarray:
        """Reduce rows and round them to the model's bits. It needs a model without a target.

        Returns
        -------
        ndarray of uint8, of shape (m, bytes)
        """
        rows = rows_from_frame(X, self._model.schema, self._model.needs)
        encoded = encode_rows(self._model, rows)
        _warn([*self._model.warnings, *rows.warnings, *encoded.warnings])
        return encoded.values

    def decode(self, codes: Any) -> np.ndarray:
        """Turn codes into rows in the space of `transform`, to search with transformed queries.

        Parameters
        ----------
        codes : array of uint8, of shape (m, bytes), or the frame of a Parquet file of codes

        Returns
        -------
        ndarray of shape (m, numbers)
            For cosine with fewer than 32 bits, the rows have unit length.
        """
        return decode_rows(self._model, codes)

    def predict(self, X: Any, *, covariates: Any = None, groups: Any = None) -> np.ndarray:
        """Return a label from `classes`, or a number, for each row; of several targets, (m, T)."""
        return self._model.kind.labels(
            self._predicted(X, covariates, groups)[1].decisions, self._labels
        )

    def predict_proba(self, X: Any, *, covariates: Any = None, groups: Any = None) -> np.ndarray:
        """Return the probabilities, of shape (rows, len(classes))."""
        self._model.require_predictor()
        require(
            self._model.kind.has_probabilities,
            "This model predicts numbers. For intervals, call predict_table.",
        )
        return self._predicted(X, covariates, groups)[1].outputs

    def predict_table(self, X: Any, *, covariates: Any = None, groups: Any = None) -> pd.DataFrame:
        """Return the table that `rpcore predict` writes, with the index of `X` if it has one."""
        rows, predicted = self._predicted(X, covariates, groups)
        table = prediction_table(self._model, rows, predicted)
        if self._model.classes:
            table["prediction"] = self._model.kind.labels(predicted.decisions, self._labels)
        return table.set_axis(_index(X, rows)) if isinstance(X, pd.DataFrame) else table

    def external_score(
        self, X: Any, *, covariates: Any = None, groups: Any = None
    ) -> ExternalScore:
        """Score a frame that also holds the target, leaving out any training rows.

        The result has `.text`, `.figures` and `.confusion`.
        """
        rows, predicted = self._predicted(X, covariates, groups)
        score = external_score(
            self._model, rows.truth, predicted.outputs, predicted.margins, predicted.is_training
        )
        if score is None:
            raise InputError(f"X has no values in a column {self._model.target!r}, the target.")
        return score

    def save(self, path: str | Path) -> None:
        """Write the file that `load_model`, `rpcore predict` and `rpcore transform` take."""
        require_replaceable(Path(path), MODEL)
        write_atomically(Path(path), model_bytes(self._model))

    @property
    def _labels(self) -> np.ndarray:
        return typed_labels(self._model.classes, self._model.label_type)

    def _predicted(self, X: Any, covariates: Any, groups: Any) -> tuple[NewRows, Predictions]:
        self._model.require_predictor()
        rows = rows_from_frame(X, self._model.schema, self._model.needs, covariates, groups)
        _warn([*self._model.warnings, *rows.warnings], depth=2)
        return rows, predict_rows(self._model, rows)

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
    (['pls_1', 'pls_2'], [0, 0])
    """
    return Model(read_model(InputFile.from_path(path)))


def warn_of(model: FittedModel) -> None:
    """For a public method that has just fitted it."""
    _warn(model.warnings, depth=2)


def _index(X: pd.DataFrame, rows: NewRows) -> pd.Index:
    """Return the frame's index, or the samples' names if it is a long one."""
    return X.index if len(X) == rows.X.shape[0] else pd.Index(rows.sample_names or ())


def _warn(texts: Iterable[str], depth: int = 1) -> None:
    """At the line of the caller who is `depth` calls above."""
    for text in texts:
        warnings.warn(str(text), stacklevel=depth + 2)
