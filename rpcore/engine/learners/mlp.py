"""Trains the RTDR paper's multilayer perceptron, as scikit-learn would.

One hidden ReLU layer with Glorot's initial weights; SGD at rate 0.1 with Nesterov momentum 0.9,
batches of 200 rows and an L2 penalty of 1e-4. That setting suits pixels between 0 and 1. Three
safeguards carry it to other tables: more epochs when there are few rows, a common factor on inputs
that are far larger or smaller, and a limit on the length of a gradient.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpcore.engine.execution.threads import checkpoint, stop_flag
from rpcore.engine.learners.base import (
    Fitted,
    Learner,
    for_kernel,
    leading_columns,
    require_one_per_dimension,
)
from rpcore.engine.learners.each_target import for_each_target
from rpcore.engine.targets import TargetKind
from rpcore.engine.training import Projected
from rpcore.errors import require, require_intact, require_sound

BATCH = 200


class Limits(NamedTuple):
    """Says what SGD at the paper's rate can work with.

    The loss curves most along the inputs' strongest direction, so their spread is measured there.
    Unlike the total variance, it tells collinear inputs from independent ones.
    """

    least_spread: float
    most_spread: float
    good_spread: float
    """Given to inputs whose own spread is out of bounds."""
    longest_gradient: float


# The paper's pixels have a spread of 2.3 after PCA and about 7 on one random direction.
CLASS_LIMITS = Limits(least_spread=0.7, most_spread=10.0, good_spread=2.3, longest_gradient=10.0)
# The gradient of a squared error grows with the error, so it tolerates much less.
NUMBER_LIMITS = Limits(least_spread=0.7, most_spread=2.0, good_spread=1.4, longest_gradient=1.0)


@dataclass(frozen=True)
class Network:
    """Holds the weights at one dimension. The last row of each layer has its biases."""

    gain: float
    """The factor from unscaled coordinates to the network's inputs."""
    first: np.ndarray
    """(d + 1, H) float32."""
    second: np.ndarray
    """(H + 1, K) float32."""

    def scores(self, Z: np.ndarray) -> np.ndarray:
        """Return the (K, m) values of the output layer for Z (m, d)."""
        hidden = (self.first[:-1].astype(Z.dtype) * self.gain).T @ Z.T
        hidden += self.first[-1][:, None]
        np.maximum(hidden, 0, out=hidden)
        return self.second[:-1].T @ hidden + self.second[-1][:, None]

    def check(self, dimension: int, outputs: int) -> None:
        require_intact(isinstance(self.gain, float) and 0 < self.gain < math.inf)
        require_sound(self.first, (dimension + 1, None))
        require_sound(self.second, (self.first.shape[1] + 1, outputs))
        require_intact(self.first.dtype == self.second.dtype == np.float32)


@dataclass(frozen=True)
class Networks(Fitted):
    """Holds a network for each fitted dimension."""

    dims: tuple[int, ...]
    networks: tuple[Network, ...]
    kind: TargetKind

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        Z = leading_columns(Z, dims)
        outputs = np.array([self.networks[self.dims.index(d)].scores(Z[:, :d]) for d in dims])
        return self.kind.from_logits(outputs)

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        (network,) = self.networks
        first = network.first[:-1].astype(Z.dtype) * network.gain
        active = Z @ first + network.first[-1] > 0
        weights = self.kind.logit_weights(weights, lambda: self.outputs(Z))
        return (weights @ network.second[:-1].T * active) @ first.T

    def check(self, dimension: int, outputs: int) -> None:
        require_one_per_dimension(self.dims, self.networks, Network, dimension)
        require_intact(self.kind.outputs == outputs)
        for d, network in zip(self.dims, self.networks, strict=True):
            network.check(d, outputs)


def _batches(n: int, epochs: int, updates: int, rng: np.random.Generator) -> np.ndarray:
    """Return the (updates, size) row numbers, shuffled anew for each epoch.

    Batches are equal, since a last one of a few rows would take a full step on a noisy gradient.
    An epoch's first rows fill up its last batch.
    """
    per_epoch = math.ceil(n / BATCH)
    size = math.ceil(n / per_epoch)
    epochs = max(epochs, math.ceil(updates / per_epoch))
    shuffled = rng.permuted(np.tile(np.arange(n), (epochs, 1)), axis=1)
    filled = np.hstack([shuffled, shuffled[:, : per_epoch * size - n]])
    return for_kernel(filled.reshape(-1, size), np.uint32)


def _glorot(inputs: int, units: int, rng: np.random.Generator) -> np.ndarray:
    bound = math.sqrt(6 / (inputs + units))
    return rng.uniform(-bound, bound, (inputs + 1, units)).astype(np.float32)


def _spread(Z: np.ndarray) -> float:
    """Return the root mean square of Z (n, d) along its strongest direction, by power iteration."""
    Z = np.array(Z, order="C")
    peak = float(max(Z.max(), -Z.min()))
    if peak == 0:
        return 0.0
    Z /= peak
    direction = Z[np.einsum("ij,ij->i", Z, Z).argmax()]
    for _ in range(4):
        direction = (Z @ (direction / np.linalg.norm(direction))) @ Z
    return peak * math.sqrt(np.linalg.norm(direction) / len(Z))


def _gain(Z: np.ndarray, scale: float, limits: Limits) -> float:
    """Return `scale` if SGD can work with Z * scale, or else a factor with which it can."""
    spread = _spread(Z)
    if spread == 0 or limits.least_spread <= spread * scale <= limits.most_spread:
        return float(scale)
    return limits.good_spread / spread


@dataclass(frozen=True)
class MLP(Learner):
    """Trains a network of `hidden` units per dimension, for at least `epochs` and `updates`."""

    hidden: int = 50
    epochs: int = 10
    updates: int = 200

    title = "Neural network"
    description = "a neural network with one hidden layer"

    def __post_init__(self) -> None:
        require(
            self.hidden >= 1 and self.epochs >= 1,
            f"An MLP needs at least 1 unit and 1 epoch; got {self.hidden} and {self.epochs}.",
        )

    @for_each_target
    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Networks:
        from rpcore.engine.learners.mlp_kernel import train

        Z, y = leading_columns(rows.Z, dims), for_kernel(rows.y, np.float32)
        classify = rows.kind.has_probabilities
        limits = CLASS_LIMITS if classify else NUMBER_LIMITS
        batches = _batches(len(y), self.epochs, self.updates, np.random.default_rng(seed))
        networks = []
        for d in dims:
            gain = _gain(Z[:, :d], rows.scale(d), limits)
            X = np.ones((len(y), d + 1), np.float32)
            np.multiply(Z[:, :d], gain, out=X[:, :d])
            rng = np.random.default_rng([seed, d])
            first = _glorot(d, self.hidden, rng)
            second = _glorot(self.hidden, rows.kind.outputs, rng)
            train(X, y, classify, batches, first, second, limits.longest_gradient, stop_flag())
            checkpoint()
            networks.append(Network(gain, first, second))
        return Networks(tuple(map(int, dims)), tuple(networks), rows.kind)
