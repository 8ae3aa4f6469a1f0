import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn import linear_model

from rpcore.engine.learners.linear import Ridge
from rpcore.engine.targets import Classes, Numbers, kind_of, nearest_probabilities
from rpcore.engine.training import Projected


def problem(n, p, noise):
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((n + 500, p)) / np.arange(1, p + 1) + 1
    y = Z[:, :4].sum(axis=1) + noise * rng.standard_normal(len(Z))
    return Z[:n], y[:n], Z[n:], y[n:]


@pytest.mark.parametrize("shape", [(80, 10), (30, 60)])
@pytest.mark.parametrize("classes", [0, 3])
def test_it_is_scikit_learns_ridge_at_the_penalty_it_chose(shape, classes):
    Z, y, new, _ = problem(*shape, noise=0.5)
    rows = Projected(Z, np.argsort(np.argsort(y)) * 3 // len(y) if classes else y, kind_of(classes))
    dims = [4, shape[1]]
    fitted = Ridge().fit(rows, dims, 0)
    for d, slopes, values in zip(dims, fitted.slopes, fitted.values(new, dims), strict=True):
        # At a ridge optimum, Zᵀ(residuals) is the penalty times the slopes.
        residuals = rows.Y - fitted.values(Z, [d])[0].T
        penalty = np.sum(Z.T @ residuals * slopes.T) / np.sum(slopes**2)
        expected = linear_model.Ridge(penalty).fit(Z[:, :d], rows.Y).predict(new[:, :d])
        np.testing.assert_allclose(values.T, expected.reshape(len(new), -1), atol=1e-6)


@pytest.mark.parametrize("noise", [0.01, 0.5, 5])
def test_its_penalty_is_about_as_good_as_leave_one_outs(noise):
    Z, y, new, truth = problem(150, 40, noise)
    ours = Ridge().fit(Projected(Z, y, Numbers()), [40], 0).predict(new, [40])[0, 0]
    theirs = linear_model.RidgeCV(np.logspace(-6, 4, 41)).fit(Z, y).predict(new)
    assert np.mean((ours - truth) ** 2) < 1.15 * np.mean((theirs - truth) ** 2)


def test_grouped_folds_keep_it_from_learning_replicates_by_heart():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(20), 5)
    Z = rng.standard_normal((20, 40))[subject] + 0.01 * rng.standard_normal((100, 40))
    y = rng.standard_normal(20)[subject]

    def left(folds):
        fitted = Ridge().fit(Projected(Z, y, Numbers(), grouped_folds=folds), [40], 0)
        return np.var(y - fitted.predict(Z, [40])[0, 0]) / y.var()

    assert left(None) < 0.01 < 0.3 < left(subject % 5)


def test_constant_inputs_give_the_class_shares():
    rows = Projected(np.ones((8, 2)), np.array([0, 0, 1, 1, 1, 1, 1, 1]), Classes(2))
    outputs = Ridge().fit(rows, [2], 0).predict(np.zeros((1, 2)), [2])
    np.testing.assert_allclose(outputs.ravel(), [0.25, 0.75])


def test_values_move_to_the_nearest_probabilities():
    values = np.random.default_rng(0).normal(0.25, 0.6, (1, 4, 30))
    for found, row in zip(nearest_probabilities(values)[0].T, values[0].T, strict=True):
        shift = brentq(lambda t, row=row: np.maximum(row - t, 0).sum() - 1, -9, 9)
        np.testing.assert_allclose(found, np.maximum(row - shift, 0), atol=1e-9)
