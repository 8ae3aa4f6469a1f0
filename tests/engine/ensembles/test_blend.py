from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import r2_score

from rpcore.engine.ensembles.blend import Blend
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected
from rpcore.errors import InputError


def curved(n, seed):
    X = 3 + np.random.default_rng(seed).standard_normal((n, 6))
    return X, 10 * (X[:, 0] + (X[:, 1] - 3) ** 2)


@pytest.fixture(scope="module")
def fitted():
    return Blend().fit(Projected(*curved(150, 0), Numbers()), [6], 0)


def test_it_predicts_in_the_units_that_it_was_given(fitted):
    X, y = curved(200, 1)
    assert r2_score(y, fitted.outputs(X)[:, 0]) > 0.95


def test_classes_get_the_weighted_mean_of_its_ensembles_probabilities():
    (X, y), (new, truth) = curved(150, 0), curved(200, 1)
    blended = Blend().fit(Projected(X, (y > 38).astype(int), Classes(2)), [6], 0)
    each = [ensemble.predict(new) for ensemble in blended.ensembles]
    outputs = blended.outputs(new)
    np.testing.assert_allclose(outputs, np.average(each, axis=0, weights=blended.shares))
    assert np.mean(outputs.argmax(axis=1) == (truth > 38)) > 0.88


def test_the_gradient_is_that_of_the_predictions(fitted):
    X, weights = curved(5, 1)[0], np.arange(5.0)[:, None]
    expected = fitted.differences(X, weights, np.full(6, 1e-3))
    np.testing.assert_allclose(fitted.gradient(X, weights), expected, atol=0.01)


def test_damaged_fields_are_refused(fitted):
    fitted.check(6, 1)
    for damaged, features in [
        (fitted, 5),
        (replace(fitted, shares=fitted.shares * 2), 6),
        (replace(fitted, ensembles=fitted.ensembles[1:]), 6),
    ]:
        with pytest.raises(InputError):
            damaged.check(features, 1)
