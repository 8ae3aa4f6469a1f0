import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector, f_classif, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import scale

from rpcore.engine.projections.columns import (
    by_association,
    contrasts,
    forward,
    nested_ridge,
    strongest,
)
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Training


@pytest.fixture
def correlated():
    rng = np.random.default_rng(0)
    X = scale(rng.standard_normal((50, 10)) @ rng.standard_normal((10, 10)))
    return X, scale(X @ rng.standard_normal((10, 2)) + rng.standard_normal((50, 2)))


def test_without_a_penalty_it_is_scikit_learns_forward_selection(correlated):
    X, Y = correlated
    order, every = forward(X, Y, 1e-12, 4), np.arange(len(X))
    for size in range(1, 5):
        plain = SequentialFeatureSelector(
            LinearRegression(), n_features_to_select=size, cv=[(every, every)]
        )
        assert set(order[:size]) == set(plain.fit(X, Y).get_support(indices=True))


def test_nested_fits_equal_ridge_on_the_first_columns(correlated):
    X, Y = correlated
    for slopes, size in zip(nested_ridge(X, Y, 0.1, [1, 4, 20]), [1, 4, 10], strict=True):
        np.testing.assert_allclose(slopes[:size], Ridge(5).fit(X[:, :size], Y).coef_.T)
        assert not slopes[size:].any()


@pytest.mark.parametrize("kind", [Numbers(), Classes(3)])
def test_association_ranks_columns_as_the_f_test_does(kind, correlated):
    X, y = correlated[0] * np.arange(1, 11), correlated[1][:, 0]
    y, test = (
        (np.digitize(y, [-1, 0.5]), f_classif) if kind.has_probabilities else (y, f_regression)
    )
    training = Training(X, y, kind)
    association = by_association(training, contrasts(training), np.ones(50, bool))
    np.testing.assert_array_equal(strongest(association, 6), np.argsort(-test(X, y)[0])[:6])


def test_association_ignores_the_targets_of_other_rows(correlated):
    X, Y = correlated
    training, rows = Training(X, Y[:, 0], Numbers()), np.arange(50) < 40
    changed = np.where(rows[:, None], Y, 100)
    np.testing.assert_allclose(
        by_association(training, changed, rows), by_association(training, Y, rows)
    )
