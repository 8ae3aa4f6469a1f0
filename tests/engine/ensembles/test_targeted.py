"""Targeted and selected projections earn their keep where few features matter."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif, r_regression

from rpcore import RPEClassifier, RPERegressor
from rpcore.engine.projections.gaussian import association_of, weights_of
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Training


def few_matter(n_classes, n=400, p=200):
    """Only the first three features say anything of the target."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    if not n_classes:
        return X, X[:, :3].sum(axis=1) + 0.3 * rng.standard_normal(n)
    y = np.arange(n) % n_classes
    X[:, :3] += 3 * np.eye(n_classes, 3)[y]
    return X, y


def held_out_score(model, X, y):
    half = len(y) // 2
    return model.fit(X[:half], y[:half]).score(X[half:], y[half:])


def test_association_is_r_squared_or_eta_squared():
    X, y = few_matter(0)
    np.testing.assert_allclose(
        association_of(Training(X, y, Numbers())), r_regression(X, y) ** 2, atol=1e-6
    )
    X, y = few_matter(4)
    between = f_classif(X, y)[0] * 3
    expected = between / (between + len(y) - 4)
    np.testing.assert_allclose(association_of(Training(X, y, Classes(4))), expected, atol=1e-6)


def test_clear_features_weigh_alike_and_idle_ones_next_to_nothing():
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((2000, 300)), np.arange(2000) % 2
    X[:, :3] += np.outer(y, [0.35, 0.45, 0.6])
    training = Training(X, y, Classes(2))
    weights = weights_of(training)
    assert weights[:3].min() > 0.8 * weights.max()
    assert np.sum(weights[3:] ** 2) < 0.1 * np.sum(weights[:3] ** 2)
    assert weights**2 @ training.squares == pytest.approx(training.squares.sum())


def test_without_any_association_all_features_weigh_alike():
    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    np.testing.assert_array_equal(
        weights_of(Training(X, np.array([0, 1, 1, 0]), Classes(2))), [1, 1]
    )


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_targeting_beats_plain_projections(n_classes):
    kind, table = RPEClassifier if n_classes else RPERegressor, few_matter(n_classes)
    plain, targeted = (
        held_out_score(kind("linear", 5, 10, projection=projection, random_state=0), *table)
        for projection in ("gaussian", "targeted")
    )
    assert targeted > max(plain + 0.1, 0.8)


@pytest.mark.parametrize(("n_classes", "learner"), [(0, "linear"), (4, "linear"), (4, "qda")])
def test_selection_beats_plain_projections_for_many_classes_and_numbers(n_classes, learner):
    kind, table = RPEClassifier if n_classes else RPERegressor, few_matter(n_classes, p=40)
    plain, selected = (
        held_out_score(kind(learner, 3, 8, n_candidates=candidates, random_state=0), *table)
        for candidates in (1, 25)
    )
    assert selected > plain + 0.05
