from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from rpcore.papers.rivals import DiscriminativeRBM, Weights, gradient, log_probabilities


@pytest.fixture
def machine():
    rng = np.random.default_rng(0)
    weights = Weights(*(rng.standard_normal(shape) for shape in [(4, 5), (4, 3), 4, 3]))
    return weights, rng.standard_normal((7, 5)), rng.integers(3, size=7)


def test_probabilities_are_the_energy_summed_over_every_hidden_state(machine):
    (W, U, c, b), X, _ = machine
    states = np.array(list(product([0, 1], repeat=4)))
    for x, found in zip(X, log_probabilities(machine[0], X), strict=True):
        joint = np.array(
            [[h @ W @ x + c @ h + h @ U[:, y] + b[y] for h in states] for y in range(3)]
        )
        np.testing.assert_allclose(found, logsumexp(joint, axis=1) - logsumexp(joint))


def test_gradient_matches_central_differences(machine):
    weights, X, y = machine

    def loss():
        return -log_probabilities(weights, X)[np.arange(len(y)), y].mean()

    for weight, slope in zip(weights, gradient(weights, X, y), strict=True):
        for at in np.ndindex(weight.shape):
            weight[at] += 1e-6
            above = loss()
            weight[at] -= 2e-6
            below = loss()
            weight[at] += 1e-6
            assert slope[at] == pytest.approx((above - below) / 2e-6, abs=1e-7)


def test_it_learns_classes_that_no_line_separates():
    X = np.random.default_rng(0).standard_normal((900, 2))
    y = np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")
    model = DiscriminativeRBM(hidden=20, epochs=60, rate=0.5, random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.9


def test_huge_inputs_still_give_probabilities(machine):
    weights, X, _ = machine
    np.testing.assert_allclose(np.exp(log_probabilities(weights, X * 1e6)).sum(axis=1), 1)
