from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from rpcore.engine.ensembles.calibration import InnerSplit, _Without, fit_logits
from rpcore.engine.ensembles.ensemble import fit_ensemble
from rpcore.engine.projections.base import Projecting
from rpcore.engine.projections.gaussian import Gaussian
from rpcore.engine.targets import Classes
from rpcore.engine.training import Training
from rpcore.evaluation.fold import Preparation
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.verdict.pooling import pooled


@pytest.mark.parametrize(("share", "slope"), [(0.5, 0.05), (0.5, 30), (0.1, 0.05), (0.1, 30)])
def test_two_classes_get_scikit_learns_logistic_regression(share, slope):
    rng, has_offsets = np.random.default_rng(0), share != 0.5
    x = rng.standard_normal(4000) / slope
    y = (rng.random(4000) < expit(2 * slope * x - 3 * has_offsets)) * 1
    logs, prior = np.array([[0 * x, x]]), np.array([1 - share, share])
    (found,), (offsets,) = fit_logits(logs, y, prior, has_offsets)
    expected = LogisticRegression(C=1e9, fit_intercept=has_offsets).fit(slope * x[:, None], y)
    assert found / slope == pytest.approx(expected.coef_.item(), rel=0.02)
    intercept = np.diff(offsets + np.log(prior)).item()
    assert intercept == pytest.approx(np.ravel(expected.intercept_)[0], abs=0.05)


def test_subtracted_moments_are_those_of_the_kept_rows():
    rng = np.random.default_rng(0)
    training = Training(rng.standard_normal((300, 8)), rng.integers(3, size=300), Classes(3))
    projection = Gaussian().draw(training, 4, 0).drawn(training.X.dtype)
    rows, split = (
        Projecting(training, projection, lambda _: 1.0),
        InnerSplit(training, rng.random(300) < 0.1),
    )
    found = _Without(rows, split, rows.take(split.held)).moments
    for own, expected in zip(found, rows.subset(split.kept).moments, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-9)


def test_new_noise_rows_are_not_called_with_certainty(as_dataset, run):
    noise = as_dataset(np.random.default_rng(0).standard_normal((60, 400)), np.arange(60) % 2)
    result = run(noise, methods="pca,pls,rpe,rtdr,distilled,none", dims="1,5,30")
    for scored in result.by_method.values():
        assert np.mean(scored.probabilities.max(axis=1) > 0.95) < 0.05
        assert pooled(result, scored, "brier").max() < 0.32


@pytest.mark.parametrize(("metric", "least"), [("balanced_accuracy", 0.9), ("accuracy", 0.93)])
def test_with_uneven_classes_the_decision_follows_the_metric(as_dataset, run, metric, least):
    y = (np.arange(300) < 45) * 1
    X = np.random.default_rng(0).standard_normal((300, 200)) + 0.35 * y[:, None]
    result = run(as_dataset(X, y), methods="rpe", dims="5", rpe_members=100, metric=metric)
    assert pooled(result, result.by_method["rpe"], metric) > least


@pytest.mark.parametrize("method", ["pca", "pls", "rpe", "rtdr", "rpe-selected"])
def test_a_model_is_calibrated_as_the_curve_is(table, run, method):
    whole = table(120, classes=4)
    dataset = replace(whole, y=np.minimum(whole.y, 1), classes=("a", "b"))
    result = run(dataset, methods=method, dims="2,4,7", holdout=0.3, candidates=2)
    held, scored = result.held_rows, result.by_method[method]
    preprocessor, training = Preparation(dataset, result.settings).train_on(
        dataset, np.setdiff1d(np.arange(120), held)
    )
    recipe = METHODS[method].recipe(result.settings, dataset.kind)
    model = fit_ensemble(recipe, training, 4, calibrated=True, balanced=True)
    probabilities = model.predict(preprocessor.transform(dataset.X[held]))
    np.testing.assert_allclose(probabilities.T, scored.probabilities[1], atol=2e-3)
    np.testing.assert_array_equal(model.decide(probabilities), scored.predicted[1])
