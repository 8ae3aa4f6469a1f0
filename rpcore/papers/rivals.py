"""The papers' rivals, scored on the engine's splits and by its metrics.

All but the RBM are scikit-learn's, with its defaults wherever the papers name no setting.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from rpcore.data.dataset import Dataset
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.sampling import derive
from rpcore.evaluation.metrics import METRICS, metrics_for
from rpcore.evaluation.splits import Split
from rpcore.evaluation.verdict.tables import SCORE_COLUMNS
from rpcore.papers.drbm import DiscriminativeRBM


class _Tree(DecisionTreeClassifier):
    """An ensemble of these can be cancelled between trees."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        checkpoint()
        return super().fit(X, y, sample_weight, check_input)


class _Forest(RandomForestClassifier):
    """Grown ten trees at a time, so that it can be cancelled. The trees are the same."""

    def fit(self, X: Any, y: Any) -> Self:
        for size in [*range(10, self.n_estimators, 10), self.n_estimators]:
            checkpoint()
            self.set_params(n_estimators=size, warm_start=True)
            super().fit(X, y)
        return self


@dataclass(frozen=True)
class Rival:
    title: str
    build: Callable[[int, int], Any]
    """From the number of trees, which only ensembles use, and a seed."""
    cost: float
    """Of one member, in full trees. It only weights the progress bar and orders the work."""


RIVALS = {
    "drbm": Rival(
        "Discriminative RBM",
        lambda trees, seed: make_pipeline(StandardScaler(), DiscriminativeRBM(random_state=seed)),
        1.5,
    ),
    "lda": Rival("LDA", lambda trees, seed: LinearDiscriminantAnalysis(), 1.0),
    "bagging": Rival(
        "Bagging", lambda trees, seed: BaggingClassifier(_Tree(), trees, random_state=seed), 0.55
    ),
    "adaboost": Rival(
        "AdaBoost",
        lambda trees, seed: AdaBoostClassifier(
            _Tree(max_depth=1), n_estimators=trees, random_state=seed
        ),
        0.16,
    ),
    "forest": Rival("Random forest", lambda trees, seed: _Forest(trees, random_state=seed), 0.03),
    "tree": Rival("Decision tree", lambda trees, seed: _Tree(random_state=seed), 1.0),
    "subspace": Rival(
        "Random subspace",
        lambda trees, seed: BaggingClassifier(
            _Tree(), trees, max_features=0.5, bootstrap=False, random_state=seed
        ),
        0.5,
    ),
    "least-squares": Rival("Plain least squares", lambda trees, seed: LinearRegression(), 0.3),
}


def score_rival(
    name: str, dataset: Dataset, split: Split, seed: int, trees: int = 1
) -> pd.DataFrame:
    """The rows of `scores.csv` for one rival on one split."""
    model = RIVALS[name].build(trees, derive(seed, name, split.repeat, split.fold))
    model.fit(dataset.X[split.train], dataset.y[split.train])
    answer = model.predict_proba if dataset.kind.has_probabilities else model.predict
    scores = []
    for prefix, rows in ("", split.test), ("train_", split.train):
        X, y = dataset.X[rows], dataset.y[rows]
        outputs = np.atleast_2d(answer(X).T)
        for metric in metrics_for(dataset.task):
            value = METRICS[metric].score(outputs[np.newaxis], y, dataset.kind)[0]
            scores.append((name, pd.NA, split.repeat, split.fold, prefix + metric, value))
    return pd.DataFrame(scores, columns=SCORE_COLUMNS).astype({"dimension": "Int64"})
