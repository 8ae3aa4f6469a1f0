from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rpcore.data.preprocessing import Preprocessing
from rpcore.engine.learners.registry import LEARNERS
from rpcore.engine.learners.tree import Forest
from rpcore.engine.targets import kind_of
from rpcore.engine.training import Projected, Rows
from rpcore.evaluation.settings import Settings
from rpcore.model.fitting import fit_model
from rpcore.model.importance import importance_table, stability_sentence
from rpcore.reading.arrays import dataset_from_arrays

SMALL = Settings(rpe_members=15, rtdr_members=6, candidates=3, folds=2)


def first(fit, count):
    return set(importance_table(fit)["feature"][:count])


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize(
    ("method", "learner"),
    [
        *((method, "linear") for method in ("rpe-targeted", "rpe-selected", "pls", "rotation")),
        *(
            (method, learner)
            for method in ("distilled", "panel")
            for learner in ("linear", "knn", "kernel")
        ),
        *(
            (method, learner)
            for method in ("rpe", "rtdr", "none")
            for learner in ("linear", "knn", "tree", "mlp")
        ),
    ],
)
def test_planted_features_come_first(planted, method, learner, classes):
    fit = fit_model(planted(classes, 300, 20), replace(SMALL, learner=learner), method, 10)
    assert first(fit, 3) == {"x0", "x1", "x2"}


@pytest.mark.parametrize("method", ["pca", "rtdr", "rpe"])
def test_a_planted_block_is_found_in_a_wide_table(method):
    rng = np.random.default_rng(0)
    y, X = np.arange(80) % 2, rng.standard_normal((80, 1000))
    X[:, :10] += 3 * y[:, None]
    fit = fit_model(dataset_from_arrays(X, y), replace(SMALL, rpe_members=50), method, 20)
    assert first(fit, 10) == {f"col{column}" for column in range(1, 11)}


@pytest.mark.parametrize(
    ("method", "learner"),
    [("pca", "qda"), ("pca", "quadratic"), ("rpe", "knn"), ("rpe", "tree"), ("rtdr", "mlp")],
)
def test_an_interaction_without_marginal_effect_is_found(method, learner):
    X = np.random.default_rng(0).standard_normal((500, 8))
    dataset = dataset_from_arrays(X, (X[:, 2] * X[:, 5] > 0).astype(int))
    fit = fit_model(dataset, replace(SMALL, learner=learner), method, 8)
    assert first(fit, 2) == {"col3", "col6"}


def test_shares_of_a_linear_model_are_its_effects_on_the_original_columns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"origin": rng.choice(["n", "s"], 2000)})
    for band, unit in {"900": 1, "910": 1000, "920": 1, "930": 1, "940": 1, "950": 1}.items():
        frame[band] = unit * rng.choice([-1.0, 1.0], 2000) + 0.01 * rng.standard_normal(2000)
    y = 6 * (frame["origin"] == "n") + frame["910"] / 500 - frame["920"]
    settings = replace(SMALL, preprocessing=Preprocessing(wavelengths=(905, 960)))
    table = importance_table(fit_model(dataset_from_arrays(frame, y), settings, "none", None))
    assert list(table["feature"][:3]) == ["origin", "910", "920"]
    np.testing.assert_allclose(table["importance"][:3], [3 / 6, 2 / 6, 1 / 6], atol=0.01)
    assert list(table.iloc[-1][["rank", "feature", "importance"]]) == [7, "900", 0]
    assert table["importance"].sum() == pytest.approx(1)
    assert table["importance"].between(table["importance_low"], table["importance_high"]).all()


def test_stability_tells_signal_from_noise(planted):
    dataset, settings = planted(), replace(SMALL, folds=5)
    fit = fit_model(dataset, settings, "pls", 3)
    assert list(importance_table(fit)["stability"]) == [1] * 3 + [0] * 9
    assert stability_sentence(fit).startswith("The ranking is stable")
    noise = fit_model(replace(dataset, y=dataset.y[::-1]), settings, "pls", 3)
    assert "may be noise" in stability_sentence(noise)
    once = fit_model(dataset, replace(SMALL, holdout=0.3), "pls", 3)
    assert "One hold-out" in stability_sentence(once)


def test_any_estimator_gets_a_ranking(planted):
    from sklearn.svm import SVR

    fit = fit_model(planted(), replace(SMALL, learner=SVR()), "none", None)
    assert first(fit, 3) == {"x0", "x1", "x2"}


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("qda", 3),
        *((name, k) for name in ("linear", "quadratic", "mlp", "tree", "forest") for k in (0, 3)),
    ],
)
def test_shortcuts_equal_finite_differences(planted, name, classes):
    dataset = planted(classes, 80, 9)
    learner = Forest(4) if name == "forest" else LEARNERS[name]
    fitted = learner.fit(Projected(dataset.X, dataset.y, kind_of(classes)), [9], 0)
    rng = np.random.default_rng(1)
    Z, weights = rng.standard_normal((30, 9)), rng.standard_normal((30, classes or 1))
    steps = Z.std(axis=0) if learner.memorises else np.full(9, 1e-7)
    expected = fitted.differences(Z, weights, steps)
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(fitted.gradient(Z, weights), expected, atol=1e-5)


@pytest.mark.parametrize(("method", "factor"), [("rtdr", 1), ("rpe", 15)])
def test_the_chain_equals_differences_of_the_whole_ensemble(planted, method, factor):
    dataset = planted(3)
    fit = fit_model(dataset, replace(SMALL, second_level="linear"), method, 4)
    ensemble = replace(fit.ensemble, calibration=None)
    X, weights = dataset.X[:20], np.random.default_rng(0).standard_normal((20, 3))
    changes = [ensemble.predict(X + h) - ensemble.predict(X - h) for h in 1e-6 * np.eye(12)]
    expected = (np.array(changes) * weights).sum(axis=2).T / 2e-6
    found = ensemble.slopes(Rows(X, ensemble.mean), weights)
    np.testing.assert_allclose(found / factor, expected, atol=1e-5)
