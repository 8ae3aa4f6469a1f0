import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import scale

from rpcore.engine.ensembles import teachers
from rpcore.engine.ensembles.teachers import (
    curved_teacher,
    gradient_outer_product,
    linear_teacher,
    shares_of_wins,
)
from rpcore.engine.learners.kernel_ridge import gaussian_kernel
from rpcore.engine.projections.columns import contrasts
from rpcore.engine.targets import Numbers
from rpcore.engine.training import Training


def errors_of(X, y, groups=None):
    training = Training(X, y, Numbers(), groups)
    Y = contrasts(training)
    return linear_teacher(training, Y).error, curved_teacher(training, Y, 1.0).error


@pytest.mark.parametrize("outputs", [1, 12])
def test_the_gradient_outer_product_equals_one_from_differences(outputs):
    rng = np.random.default_rng(0)
    points, centres = rng.standard_normal((30, 4)), rng.standard_normal((10, 4))
    weights = rng.standard_normal((10, outputs))

    def f(at):
        return gaussian_kernel(at, centres, 0.5) @ weights

    gradients = np.array([(f(points + h) - f(points - h)).ravel() / 2e-5 for h in 1e-5 * np.eye(4)])
    found = gradient_outer_product(points, centres, gaussian_kernel(points, centres, 0.5), weights)
    np.testing.assert_allclose(found, gradients @ gradients.T, atol=1e-6)


@pytest.mark.parametrize("features", [10, 200])
def test_unless_it_is_beaten_the_linear_teacher_is_ridge_regression(features, monkeypatch):
    monkeypatch.setattr(teachers, "_HANDICAP", 1e9)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, features))
    training = Training(X, X.sum(axis=1) + rng.standard_normal(50), Numbers())
    teacher, y = linear_teacher(training, contrasts(training)), training.y
    plain = Ridge(training.penalty if training.is_tall else training.best_penalty)
    np.testing.assert_allclose(teacher.root[:, 0], plain.fit(X, y).coef_, atol=1e-8)
    held_out = cross_val_predict(plain, X, y, cv=PredefinedSplit(training.folds))
    np.testing.assert_allclose(teacher.losses, (y - held_out) ** 2, rtol=0.01)


def test_each_step_on_a_sparse_table_is_a_component_of_pls():
    rng = np.random.default_rng(0)
    X, Y = scale(rng.standard_normal((30, 50))), rng.standard_normal((30, 2))
    for steps, slopes in enumerate(teachers._descent(X, Y, 4), start=1):
        plain = [PLSRegression(steps, scale=False).fit(X, y).coef_[0] for y in Y.T]
        np.testing.assert_allclose(slopes.T, plain, atol=1e-10)


def test_errors_stay_honest_in_float32_when_the_fit_interpolates():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 2000))
    training = Training(X, rng.standard_normal(60), Numbers())
    training.best_penalty = 1e-6 * training.axes.spectrum[0]
    assert training.X.dtype == np.float32
    assert 0.8 < linear_teacher(training, contrasts(training)).error < 1.3


def test_choosing_among_thousands_of_idle_columns_shows_no_skill():
    rng = np.random.default_rng(0)
    errors = [errors_of(rng.standard_normal((60, 3000)), rng.standard_normal(60)) for _ in range(4)]
    assert np.mean(errors, axis=0).min() > 0.9


def test_replicates_show_skill_on_noise_only_if_their_groups_are_withheld():
    rng, groups = np.random.default_rng(0), np.arange(120) // 4
    X = rng.standard_normal((30, 200))[groups] + 0.1 * rng.standard_normal((120, 200))
    targets = rng.standard_normal((6, 30))[:, groups]
    assert max(errors_of(X, targets[0])) < 0.3
    assert np.mean([errors_of(X, y, groups) for y in targets], axis=0).min() > 0.9


def test_a_lead_within_one_group_is_not_trusted_as_one_over_many_rows():
    rng, rows = np.random.default_rng(0), np.arange(100)
    X, y, groups = rng.standard_normal((100, 2)), rng.standard_normal(100), rows // 25
    losses = np.array([np.ones(100), np.where(groups == 0, 0, 1.1)])
    alone, grouped = (
        shares_of_wins(Training(X, y, Numbers(), own), rows, losses, 1.0) for own in (None, groups)
    )
    assert alone[1] > 0.95
    assert grouped[1] < 0.5
