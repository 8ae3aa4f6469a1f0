import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR

from rpcore.engine.learners.registry import learner_for
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected
from rpcore.errors import InputError

RNG = np.random.default_rng(0)
Z, NEW = RNG.standard_normal((60, 4)), RNG.standard_normal((20, 4))
LABELS = np.array([0, 1, 3])[np.digitize(Z[:, 0] + Z[:, 1], [-0.5, 0.5])]


def test_each_dimension_gets_its_own_scaled_columns_and_absent_classes_stay_empty():
    rows, estimator = (
        Projected(Z, LABELS, Classes(5), scale=lambda d: d**-0.5),
        LogisticRegression(),
    )
    outputs = learner_for(estimator).fit(rows, [2, 4], 0).predict(NEW, [2, 4])
    assert not hasattr(estimator, "coef_")
    for d, output in zip([2, 4], outputs, strict=True):
        expected = estimator.fit(Z[:, :d] / d**0.5, LABELS).predict_proba(NEW[:, :d] / d**0.5)
        np.testing.assert_allclose(output[[0, 1, 3]].T, expected)
        assert not output[[2, 4]].any()


def test_a_classifier_without_probabilities_votes():
    (output,) = learner_for(SVC()).fit(Projected(Z, LABELS, Classes(4)), [4], 0).predict(NEW, [4])
    np.testing.assert_array_equal(output.T, np.eye(4)[SVC().fit(Z, LABELS).predict(NEW)])


def test_a_regressor_sees_the_target_in_its_own_units():
    rows = Projected(Z, Z[:, 0], Numbers(), units=(100.0, 20.0))
    outputs = learner_for(SVR(epsilon=5)).fit(rows, [4], 0).predict(NEW, [4])
    expected = SVR(epsilon=5).fit(Z, 100 + 20 * Z[:, 0]).predict(NEW)
    np.testing.assert_allclose(100 + 20 * outputs[0, 0], expected)


def test_the_seed_fills_only_a_random_state_that_was_left_open():
    def outputs(random_state, seed):
        pipeline = make_pipeline(ExtraTreesRegressor(1, random_state=random_state))
        return (
            learner_for(pipeline).fit(Projected(Z, Z[:, 0], Numbers()), [4], seed).predict(NEW, [4])
        )

    np.testing.assert_array_equal(outputs(None, 1), outputs(1, 2))
    assert not np.array_equal(outputs(None, 1), outputs(None, 2))


def test_it_cannot_come_from_a_model_file():
    with pytest.raises(InputError, match="only the built-in learners"):
        learner_for(SVC()).fit(Projected(Z, LABELS, Classes(4)), [4], 0).check(4, 4)
