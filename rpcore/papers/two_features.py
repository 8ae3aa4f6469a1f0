"""The RTDR paper's picture: the direction of greatest variance says nothing of the class."""

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.samples import off_axis
from rpcore.engine.training import Training
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict.tables import score_table
from rpcore.papers.exhibits import ChartPlan, Exhibit, Reproduction
from rpcore.papers.stages import Stages

_ROWS = 400
_COLUMNS = ["Feature 1", "Feature 2"]


def run(share: float, members: int, seed: int, stages: Stages) -> Reproduction:
    dataset = off_axis(_ROWS, features=2, seed=seed)
    settings = Settings(
        methods=("pca", "rtdr", "none"),
        dims=(1,),
        rtdr_members=members,
        rtdr_explicit=True,
        seed=seed,
        preprocessing=Preprocessing(scale="none"),
    )
    result = stages.compare(share, dataset, settings)
    accuracy = {name: own.scores["accuracy"].mean() for name, own in result.by_method.items()}
    table = pd.DataFrame(
        {
            "Method": [METHODS[name].title for name in accuracy],
            "Numbers read per row": [int(own.reads[0]) for own in result.by_method.values()],
            "Published": ["loses the classes", "no figure", "no figure"],
            "Measured now": [f"{value:.3f}" for value in accuracy.values()],
        }
    )
    return Reproduction(
        f"The two-feature picture has {_ROWS} generated rows, scored by LDA with "
        f"{result.validation}.",
        (
            f"With two features reduced to one, PCA has an accuracy of {accuracy['pca']:.2f}, "
            f"where guessing has 0.50. RTDR has {accuracy['rtdr']:.2f}, and both features "
            f"together {accuracy['none']:.2f}.",
        ),
        (
            Exhibit(
                "two-features",
                "PCA keeps the wrong direction",
                "The classes lie side by side. PCA keeps the direction along them, on which they "
                "overlap.",
                _picture(dataset, make_splits(dataset, settings)[0].train),
                ChartPlan("points", _COLUMNS[0], _COLUMNS[1], "Points"),
            ),
            Exhibit(
                "two-features-accuracy",
                "Accuracy with two features reduced to one",
                "Each RTDR member keeps a slightly different direction, and the second level "
                "recovers the class from their differences.",
                table,
            ),
        ),
        score_table(result),
        {},
    )


def _picture(dataset: Dataset, train: np.ndarray) -> pd.DataFrame:
    """The rows, and a dotted line along the first principal axis of one fold's training rows."""
    training = Training(dataset.X[train], dataset.y[train], dataset.kind)
    axis = training.axes.basis[:, 0]
    reach = np.abs(training.X @ axis).max()
    line = training.mean + np.outer(np.linspace(-reach, reach, 80), axis)
    labels = [f"Class {dataset.classes[k]}" for k in dataset.y]
    rows = pd.DataFrame(dataset.X, columns=_COLUMNS).assign(Points=labels)
    kept = pd.DataFrame(line, columns=_COLUMNS).assign(Points="The direction that PCA keeps")
    table = pd.concat([rows.sort_values("Points", kind="stable"), kept], ignore_index=True)
    return table.round(3)
