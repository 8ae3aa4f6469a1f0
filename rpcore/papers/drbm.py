"""The discriminative restricted Boltzmann machine of Larochelle and Bengio (2008).

An RBM over inputs x, a class y and binary hidden units h has the energy

    E(x, y, h) = −hᵀW x − cᵀh − hᵀU[:, y] − b[y] + (terms in x alone).

The hidden units can be summed out exactly:

    p(y | x) ∝ exp(b[y] + Σ_j softplus(c[j] + U[j, y] + W[j] · x)).

So training needs no sampling: it follows the exact gradient of −log p(y | x).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from rpcore.engine.execution.threads import checkpoint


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
    """(n, K) log p(y | x)."""
    return _log_probabilities(weights, _activations(weights, X))


def gradient(weights: Weights, X: np.ndarray, y: np.ndarray) -> Weights:
    """Of the mean of −log p(y | x) over the rows."""
    activations = _activations(weights, X)
    excess = np.exp(_log_probabilities(weights, activations))
    excess[np.arange(len(y)), y] -= 1
    excess /= len(y)
    by_class = expit(activations) * excess[:, None]
    by_unit = by_class.sum(axis=2)
    return Weights(by_unit.T @ X, by_class.sum(axis=0), by_unit.sum(axis=0), excess.sum(axis=0))


def _activations(weights: Weights, X: np.ndarray) -> np.ndarray:
    """(n, H, K) each hidden unit's input, were the row of each class."""
    return (X @ weights.W.T + weights.c)[:, :, None] + weights.U


def _log_probabilities(weights: Weights, activations: np.ndarray) -> np.ndarray:
    return log_softmax(weights.b + np.logaddexp(0, activations).sum(axis=1), axis=1)


class DiscriminativeRBM(ClassifierMixin, BaseEstimator):
    """Trained by stochastic gradient descent. It expects standardised features."""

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
