"""Trains a network with one hidden layer, in float32 and without allocating per batch.

A batch's activations are stored as (units, rows), so that every loop runs along the rows in
vector instructions. Each layer's last input is a constant 1, whose weights are the biases.
"""

import numpy as np

from rpcore.engine.kernels import kernel

LEARNING_RATE = np.float32(0.1)
MOMENTUM = np.float32(0.9)
ALPHA = np.float32(1e-4)
ZERO, ONE = np.float32(0), np.float32(1)


@kernel(fastmath=True)
def train(
    X: np.ndarray,
    y: np.ndarray,
    classify: bool,
    batches: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    longest_gradient: float,
    cancelled: np.ndarray,
) -> None:
    """Update the weights `first` (d + 1, H) and `second` (H + 1, K) once per row of `batches`.

    X is (n, d + 1) with a last column of ones, `y` (n,) is float32 for classes too, and `batches`
    (updates, size) holds row numbers. Longer gradients than `longest_gradient` are shortened.
    """
    size, H, K = batches.shape[1], first.shape[1], second.shape[1]
    inputs = np.empty((size, X.shape[1]), np.float32)
    hidden = np.ones((H + 1, size), np.float32)
    sums, hidden_errors = np.empty((H, size), np.float32), np.empty((H, size), np.float32)
    errors = np.empty((K, size), np.float32)
    spare = np.empty(size, np.float32)
    first_gradient, first_velocity = np.zeros_like(first), np.zeros_like(first)
    second_gradient, second_velocity = np.zeros_like(second), np.zeros_like(second)

    for rows in batches:
        if cancelled[0]:
            break
        for i in range(size):
            row = rows[i]
            for j in range(X.shape[1]):
                inputs[i, j] = X[row, j]
        np.dot(first.T, inputs.T, sums)
        _where_positive(sums, sums, hidden[:H])
        np.dot(second.T, hidden, errors)

        if classify:
            _softmax(errors, spare)
        for i in range(size):
            if classify:
                errors[int(y[rows[i]]), i] -= ONE
            else:
                errors[0, i] -= y[rows[i]]

        np.dot(hidden, errors.T, second_gradient)
        np.dot(second[:H], errors, sums)
        _where_positive(hidden[:H], sums, hidden_errors)
        np.dot(inputs.T, hidden_errors.T, first_gradient)

        length = np.sqrt(_penalise(first_gradient, first) + _penalise(second_gradient, second))
        rate = np.float32(LEARNING_RATE / max(size, length / longest_gradient))
        _nesterov_step(first, first_velocity, first_gradient, rate)
        _nesterov_step(second, second_velocity, second_gradient, rate)


@kernel(fastmath=True)
def _where_positive(signs: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Apply ReLU or its derivative. In place it would compile to slow masked stores."""
    s, v, o = signs.reshape(-1), values.reshape(-1), out.reshape(-1)
    for i in range(len(o)):
        o[i] = v[i] * np.float32(s[i] > ZERO)


@kernel(fastmath=True)
def _softmax(scores: np.ndarray, spare: np.ndarray) -> None:
    """Turn each column of `scores` (K, size) into probabilities."""
    K, size = scores.shape
    for i in range(size):
        spare[i] = scores[0, i]
    for k in range(1, K):
        for i in range(size):
            spare[i] += max(scores[k, i] - spare[i], ZERO)
    for k in range(K):
        for i in range(size):
            scores[k, i] = _exp(scores[k, i] - spare[i])
    spare[:] = 0
    for k in range(K):
        for i in range(size):
            spare[i] += scores[k, i]
    for i in range(size):
        spare[i] = ONE / spare[i]
    for k in range(K):
        for i in range(size):
            scores[k, i] *= spare[i]


@kernel(fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """Return exp(x) for x ≤ 0 to within 2e-6, as exp(x / 32)³², which vectorises.

    The floor on x also keeps subnormal numbers, which are slow, out of the gradients.
    """
    x = max(x, np.float32(-24)) * np.float32(1 / 32)
    power = ONE
    for term in range(5, 0, -1):
        power = ONE + power * x * np.float32(1 / term)
    for _ in range(5):
        power *= power
    return power


@kernel(fastmath=True)
def _penalise(gradient: np.ndarray, weights: np.ndarray) -> np.float32:
    """Add the L2 penalty, which spares the biases, and return the gradient's squared length."""
    g, w = gradient.reshape(-1), weights[:-1].reshape(-1)
    for i in range(len(w)):
        g[i] += ALPHA * w[i]
    squares = ZERO
    for i in range(len(g)):
        squares += g[i] * g[i]
    return squares


@kernel(fastmath=True)
def _nesterov_step(
    weights: np.ndarray, velocity: np.ndarray, gradient: np.ndarray, rate: np.float32
) -> None:
    w, v, g = weights.reshape(-1), velocity.reshape(-1), gradient.reshape(-1)
    for i in range(len(w)):
        step = rate * g[i]
        v[i] = MOMENTUM * v[i] - step
        w[i] += MOMENTUM * v[i] - step
