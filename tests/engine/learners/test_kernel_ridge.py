from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut, PredefinedSplit

from rpcore.engine.learners import kernel_ridge
from rpcore.engine.learners.kernel_ridge import KernelRidge
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected
from rpcore.errors import InputError


def wave(n, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, 3))
    return Z, np.sin(2 * Z[:, 0]) + Z[:, 1] + noise * rng.standard_normal(n)


@pytest.mark.parametrize(("centres", "folds"), [(400, None), (10, None), (400, np.arange(24) // 8)])
def test_equals_a_grid_search_over_scikit_learns_kernel_features(centres, folds, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_PENALTIES", np.array([1, 0.1, 1e-3]))
    (Z, y), new = wave(24), wave(10, seed=1)[0]
    fitted = KernelRidge(centres).fit(Projected(Z, y, Numbers(), grouped_folds=folds), [3], 0)
    searches = []
    for sharpness in kernel_ridge._SHARPNESSES:
        gamma = sharpness / (2 * Z.var(axis=0).sum())
        features = Nystroem(gamma=gamma, n_components=len(fitted.centres)).fit(fitted.centres)
        search = GridSearchCV(
            Ridge(),
            {"alpha": kernel_ridge._PENALTIES},
            scoring="neg_mean_squared_error",
            cv=LeaveOneOut() if folds is None else PredefinedSplit(folds),
        ).fit(features.transform(Z), y)
        searches.append((search.best_score_, search.predict(features.transform(new))))
    expected = max(searches, key=lambda search: search[0])[1]
    np.testing.assert_allclose(fitted.predict(new, [3])[0, 0], expected, atol=1e-4)


@pytest.mark.parametrize(("unit", "dtype"), [(1e-6, np.float64), (1e6, np.float32)])
def test_it_learns_a_curve_in_any_units_from_a_sample_of_centres(unit, dtype):
    (Z, y), (new, truth) = wave(500), wave(200, seed=1, noise=0)
    Z, new = (((rows + 100) * unit).astype(dtype) for rows in (Z, new))
    fitted = KernelRidge(60).fit(Projected(Z, y, Numbers()), [2], 0)
    outputs = fitted.predict(new, [2])
    assert (len(fitted.centres), outputs.dtype) == (60, dtype)
    assert r2_score(truth, outputs[0, 0]) > 0.95


def test_classes_get_probabilities_and_an_absent_class_next_to_none():
    Z, new = wave(200)[0], wave(200, seed=1)[0]
    y, truth = (2 * (np.hypot(rows[:, 0], rows[:, 1]) > 1.2) for rows in (Z, new))
    outputs = KernelRidge().fit(Projected(Z, y, Classes(3)), [2], 0).predict(new, [2])[0]
    np.testing.assert_allclose(outputs.sum(axis=0), 1)
    assert outputs.min() >= 0
    assert outputs[1].max() < 1e-9
    assert np.mean(outputs.argmax(axis=0) == truth) > 0.92


def test_a_dimension_does_not_depend_on_the_others():
    rows, new = Projected(*wave(50), Numbers()), wave(5, seed=1)[0]
    together, alone = (KernelRidge(30).fit(rows, dims, 0) for dims in ([1, 2, 3], [2]))
    np.testing.assert_allclose(together.predict(new, [2]), alone.predict(new, [2]), atol=1e-7)


def test_coordinates_that_do_not_vary_give_the_mean():
    fitted = KernelRidge().fit(Projected(np.ones((6, 1)), np.arange(6.0), Numbers()), [1], 0)
    np.testing.assert_allclose(fitted.predict(np.zeros((2, 1)), [1]), 2.5, atol=1e-4)


def test_the_gradient_is_that_of_the_predictions():
    fitted = KernelRidge().fit(Projected(*wave(60), Numbers()), [3], 0)
    new, weights = wave(5, seed=1)[0], np.arange(5.0)[:, None]
    expected = fitted.differences(new, weights, np.full(3, 1e-4))
    np.testing.assert_allclose(fitted.gradient(new, weights), expected, atol=1e-4)


def test_damaged_fields_are_refused():
    fitted = KernelRidge().fit(Projected(*wave(20), Numbers()), [3], 0)
    fitted.check(3, 1)
    (fit,) = fitted.expansions
    for damaged in (
        replace(fitted, centres=fitted.centres[:, :2]),
        replace(fitted, centres=fitted.centres[1:]),
        replace(fitted, expansions=()),
        replace(fitted, expansions=(replace(fit, gamma=-1.0),)),
        replace(fitted, expansions=(replace(fit, intercepts=np.array([np.nan])),)),
    ):
        with pytest.raises(InputError):
            damaged.check(3, 1)
