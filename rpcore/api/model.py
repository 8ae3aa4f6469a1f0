"""`load_model`, for Python callers."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rpcore.errors import require
from rpcore.models.model import FittedModel
from rpcore.models.predicting import prediction_table
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import rows_from_frame
from rpcore.storage.files import read_model


class Model:
    """What `load_model` returns.

    `X` is a DataFrame, whose columns match by name in any order, or an array of shape
    (rows, len(features)). Preprocessing is part of the model, so `X` holds raw values.
    """

    def __init__(self, fit: FittedModel) -> None:
        self._fit = fit

    @property
    def features(self) -> tuple[str, ...]:
        """The input columns, in the order that an array must have."""
        return self._fit.schema.features

    @property
    def classes(self) -> tuple[str, ...]:
        """The class labels, as text; empty if the target is a number."""
        return self._fit.classes

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) labels from `classes`, or numbers."""
        return self.predict_table(X)["prediction"].to_numpy(copy=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, len(classes)) probabilities."""
        require(self.classes, "This model predicts numbers. For intervals, call predict_table.")
        columns = [f"probability_{name}" for name in self.classes]
        return self.predict_table(X)[columns].to_numpy(copy=True)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The table that `rpcore predict` writes, with the index of `X` if it has one."""
        table = prediction_table(self._fit, rows_from_frame(X, self._fit.schema))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def __repr__(self) -> str:
        fit = self._fit
        at = f" at dimension {fit.dimension}" if fit.dimension else ""
        return f"<Model: {fit.method}{at}, predicts {fit.target!r}>"


def load_model(path: str | Path) -> Model:
    """Open a file that `rpcore fit` or the dashboard saved. No code in it is run.

    Raises `ValueError` if the file is missing, damaged, or from a newer rpcore.
    """
    return Model(read_model(InputFile.from_path(path)))
