"""Scores the papers' rivals on the engine's splits and by its metrics.

All are scikit-learn's, with its defaults wherever the papers name no setting, except the
discriminative restricted Boltzmann machine of Larochelle and Bengio (2008).

An RBM over inputs x, a class y and binary hidden units h has the energy

    E(x, y, h) = −hᵀW x − cᵀh − hᵀU[:, y] − b[y] + (terms in x alone).

The hidden units can be summed out exactly:

    p(y | x) ∝ exp(b[y] + Σ_j softplus(c[j] + U[j, y] + W[j] · x)).

So training needs no sampling: it follows the exact gradient of −log p(y | x).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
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


class Weights(NamedTuple):
    W: np.ndarray
    """(H, p)"""
    U: np.ndarray
    """(H, K)"""
    c: np.ndarray
    """(H,)"""
    b: np.ndarray
    """(K,)"""


def log_probabilities(weights: Weights, X: np.ndarray) -> np.ndarray:
    """Return log p(y | x), of shape (n, K)."""
    return _log_probabilities(weights, _activations(weights, X))


def gradient(weights: Weights, X: np.ndarray, y: np.ndarray) -> Weights:
    """Return the gradient of the mean of −log p(y | x) over the rows."""
    activations = _activations(weights, X)
    excess = np.exp(_log_probabilities(weights, activations))
    excess[np.arange(len(y)), y] -= 1
    excess /= len(y)
    by_class = expit(activations) * excess[:, None]
    by_unit = by_class.sum(axis=2)
    return Weights(by_unit.T @ X, by_class.sum(axis=0), by_unit.sum(axis=0), excess.sum(axis=0))


def _activations(weights: Weights, X: np.ndarray) -> np.ndarray:
    """Return each hidden unit's input (n, H, K), were the row of each class."""
    return (X @ weights.W.T + weights.c)[:, :, None] + weights.U


def _log_probabilities(weights: Weights, activations: np.ndarray) -> np.ndarray:
    return log_softmax(weights.b + np.logaddexp(0, activations).sum(axis=1), axis=1)


class DiscriminativeRBM(ClassifierMixin, BaseEstimator):
    """Learns by stochastic gradient descent. It expects standardised features."""

    def __init__(
        self,
        hidden: int = 100,
        epochs: int = 20,
        batch: int = 20,
        rate: float = 0.05,
        random_state: int | None = None,
    ) -> None:
        self.hidden, self.epochs, self.batch, self.rate = hidden, epochs, batch, rate
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        rng, n_classes = np.random.default_rng(self.random_state), len(self.classes_)

        def initial(inputs: int) -> np.ndarray:
            return rng.uniform(-1, 1, (self.hidden, inputs)) / np.sqrt(max(self.hidden, inputs))

        self.weights_ = Weights(
            initial(X.shape[1]), initial(n_classes), np.zeros(self.hidden), np.zeros(n_classes)
        )
        for _ in range(self.epochs):
            checkpoint()
            for rows in np.array_split(rng.permutation(len(y)), -(-len(y) // self.batch)):
                slopes = gradient(self.weights_, X[rows], y[rows])
                for weight, slope in zip(self.weights_, slopes, strict=True):
                    weight -= self.rate * slope
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(self.weights_, X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class _Tree(DecisionTreeClassifier):
    """An ensemble of these can be cancelled between trees."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        checkpoint()
        return super().fit(X, y, sample_weight, check_input)


class _Forest(RandomForestClassifier):
    """Grows ten trees at a time, so that it can be cancelled. The trees are the same."""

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
    """Return the rows of `scores.csv` for one rival on one split."""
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
