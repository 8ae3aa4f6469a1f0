import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from rpcore.engine.learners.linear import Linear
from rpcore.engine.learners.quadratic import Quadratic
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected
from rpcore.errors import InputError


def coordinates(d, n=300, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, d)) + 1, rng.standard_normal(n)


def test_a_clear_curve_is_fitted_as_by_polynomial_regression():
    Z, noise = coordinates(4)
    y = Z[:, 0] * Z[:, 1] - Z[:, 2] ** 2 + Z[:, 3] + 0.01 * noise
    rows, new = Projected(Z, y, Numbers()), coordinates(4, seed=1)[0]
    rows.penalty = 1e-6
    plain = make_pipeline(PolynomialFeatures(), LinearRegression()).fit(Z, y)
    outputs = Quadratic().fit(rows, [4], 0).predict(new, [4])
    np.testing.assert_allclose(outputs[0, 0], plain.predict(new), atol=0.01)


def test_where_nothing_curves_it_stays_near_the_linear_learner():
    Z, noise = coordinates(12, n=80)
    rows, new = (
        Projected(Z, Z[:, :5].sum(axis=1) + 0.5 * noise, Numbers()),
        coordinates(12, seed=1)[0],
    )
    curved, flat = (each.fit(rows, [12], 0).predict(new, [12]) for each in (Quadratic(), Linear()))
    assert np.std(curved - flat) < 0.1 * np.std(flat)


def test_it_separates_classes_that_no_plane_can():
    Z = coordinates(3)[0] - 1
    y = (Z[:, 0] * Z[:, 1] > 0).astype(int)
    (output,) = Quadratic().fit(Projected(Z, y, Classes(2)), [3], 0).predict(Z, [3])
    assert np.mean(output.argmax(axis=0) == y) > 0.85


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_fit_at_one_dimension_does_not_depend_on_the_others(dtype):
    Z, noise = coordinates(12)
    Z, dims = Z.astype(dtype), [1, 3, 7, 9, 12]
    rows = Projected(Z, Z[:, 0] ** 2 + Z[:, 8] + noise, Numbers())
    together = Quadratic().fit(rows, dims, 0)
    for d, output in zip(dims, together.predict(Z, dims), strict=True):
        assert output.dtype == dtype
        np.testing.assert_allclose(output, together.predict(Z, [d])[0], atol=1e-3)
        np.testing.assert_allclose(
            output, Quadratic().fit(rows, [d], 0).predict(Z, [d])[0], atol=1e-3
        )


def test_a_two_valued_coordinate_has_no_curve_to_blow_up():
    Z = (np.arange(40) % 2 * 0.3)[:, None]
    fitted = Quadratic().fit(
        Projected(Z, Z[:, 0] + 0.01 * coordinates(1, 40)[1], Numbers()), [1], 0
    )
    assert fitted.predict(np.array([[0.15]]), [1]).item() == pytest.approx(0.15, abs=0.02)


def test_a_stored_fit_must_match_its_dimension():
    Z, noise = coordinates(9)
    fitted = Quadratic().fit(Projected(Z, noise, Numbers()), [9], 0)
    fitted.check(9, 1)
    for dimension, outputs in [(8, 1), (3, 1), (9, 2)]:
        with pytest.raises(InputError):
            fitted.check(dimension, outputs)
