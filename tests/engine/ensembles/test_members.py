"""`estimators_`, and a user's own estimator as the members' learner."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rpcore import (
    RotationClassifier,
    RotationRegressor,
    RPEClassifier,
    RPERegressor,
    RTDRClassifier,
    RTDRRegressor,
)

CODES = np.arange(80) % 2
X = np.random.default_rng(0).standard_normal((80, 6)) + 0.4 * CODES[:, None]
NUMBERS = 100 + 10 * X.sum(axis=1)


def weighted(weights, labels, wrap=lambda learner: learner):
    model = RPEClassifier(wrap(LogisticRegression(class_weight=weights)), 3, 3, random_state=0)
    return model.fit(X, np.array(labels)[CODES]).predict_proba(X)


@pytest.mark.parametrize("learner", ["linear", "knn", LogisticRegression()])
def test_a_classifier_is_the_mean_of_its_members(learner):
    model = RPEClassifier(learner, 3, 4, random_state=0).fit(X, np.array(["a", "b"])[CODES])
    own = [m.predict_proba(model.project(X, i)) for i, m in enumerate(model.estimators_)]
    np.testing.assert_allclose(np.mean(own, axis=0), model.predict_proba(X))
    assert set(model.estimators_[0].predict(model.project(X, 0))) == {0, 1}


@pytest.mark.parametrize("learner", ["linear", Ridge()])
def test_a_regressor_is_the_mean_of_its_members_in_the_targets_units(learner):
    model = RPERegressor(learner, 3, 4, random_state=0).fit(X, NUMBERS)
    own = [m.predict(model.project(X, i)) for i, m in enumerate(model.estimators_)]
    np.testing.assert_allclose(np.mean(own, axis=0), model.predict(X))
    assert not hasattr(model.estimators_[0], "predict_proba")


def test_a_users_estimator_comes_back_as_fitted_copies():
    own = LogisticRegression(class_weight={"a": 5})
    model = RTDRClassifier(own, 2, 3, own, random_state=0).fit(X, np.array(["a", "b"])[CODES])
    assert [type(member) for member in model.estimators_] == [LogisticRegression] * 3
    assert model.estimators_[0].coef_.shape == (1, 2)
    assert own.class_weight == {"a": 5} and not hasattr(own, "coef_")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("weights", "labels"),
    [({"a": 5}, "ab"), ({1: 5}, (1, 2)), ({10: 5}, (10, 20)), ({1: 5, 2: 1}, (1, 2))],
)
def test_class_weights_name_labels(weights, labels):
    found = weighted(weights, list(labels))
    np.testing.assert_array_equal(found, weighted({0: 5}, [0, 1]))
    assert found[:, 0].mean() > weighted(None, [0, 1])[:, 0].mean() + 0.15


def test_class_weights_reach_into_a_pipeline():
    def scaled(learner):
        return make_pipeline(StandardScaler(), learner)

    by_code = weighted({1: 5}, [0, 1], scaled)
    np.testing.assert_array_equal(weighted({"b": 5}, ["a", "b"], scaled), by_code)


@pytest.mark.parametrize("key", ["c", 0])
def test_a_weight_for_no_class_is_refused(key):
    with pytest.raises(ValueError, match=f"names '?{key}'?, but the classes are 'a', 'b'"):
        weighted({key: 5}, ["a", "b"])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RPEClassifier(Ridge()), r"estimator=Ridge\(\) is a regressor"),
        (RotationClassifier(make_pipeline(StandardScaler(), Ridge())), "is a regressor"),
        (RTDRClassifier(final_estimator=Ridge()), "final_estimator=Ridge"),
        (RPERegressor(LogisticRegression()), "is a classifier"),
        (RTDRRegressor(LogisticRegression()), "is a classifier"),
        (RotationRegressor(LogisticRegression()), "is a classifier"),
    ],
)
def test_an_estimator_of_the_wrong_kind_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, CODES)
