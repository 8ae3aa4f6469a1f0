import numpy as np
import pandas as pd
import pytest

from rpcore.api.model import Model
from rpcore.evaluation.settings import settings_for
from rpcore.model.fitting import fit_model
from rpcore.model.predicting import predict_rows, prediction_table
from rpcore.reading.arrays import dataset_from_arrays


def table_of(model, rows):
    return prediction_table(model, rows, predict_rows(model, rows))


@pytest.fixture(scope="session")
def fitted():
    """A public model with small ensembles."""

    def fit(X, y, method, dimension=2, **choices):
        dataset = dataset_from_arrays(X, y)
        small = {"rpe_members": 3, "rtdr_members": 2, "candidates": 2, "folds": 3}
        settings = settings_for(dataset.task, **small | choices)
        return Model(fit_model(dataset, settings, method, dimension, jobs=1))

    return fit


@pytest.fixture(scope="session")
def spectra():
    """Twelve bands and a text column, with a target that two bands and the text decide."""
    rng = np.random.default_rng(0)
    bands = [str(band) for band in range(900, 1020, 10)]
    frame = pd.DataFrame(rng.uniform(1, 9, (120, 12)), columns=bands)
    frame["origin"] = rng.choice(["north", "Huế"], 120)
    y = 2 * frame["920"] - frame["950"] + 4 * (frame["origin"] == "north")
    return frame, (y + 0.2 * rng.standard_normal(120)).rename("fat")
