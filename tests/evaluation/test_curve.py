"""The curve at d is the public estimator fitted at d with the same seed, but for calibration."""

import numpy as np
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rpcore import RPEClassifier, RPERegressor, RTDRClassifier, RTDRRegressor
from rpcore.evaluation.comparison import sweep_as_published
from rpcore.evaluation.results import PIT_STEPS
from rpcore.evaluation.settings import settings_for

SEED = 7


def estimator_for(method, classes, learner, dimension):
    if method == "rtdr":
        kind = RTDRClassifier if classes else RTDRRegressor
        return kind(learner, dimension, 3, random_state=SEED)
    options = {"rpe-targeted": {"projection": "targeted"}, "rpe-selected": {"n_candidates": 3}}
    options = options.get(method, {})
    if method == "rpe-selected" and classes == 2:
        options["voting"] = "threshold"
    kind = RPEClassifier if classes else RPERegressor
    return kind(learner, dimension, 6, random_state=SEED, **options)


def error_of(model, X, y, classes):
    if classes:
        return model.score(X, y)
    return mean_squared_error(y, model.predict(X))


def assert_curve_equals(result, dataset, name, model_at, dims, rtol=1e-6):
    """In the last fold: held-out predictions, and the held-out and training errors."""
    scored, classes, held = result.by_method[name], len(dataset.classes), result.splits[-1].rows
    X, y, train = dataset.X, dataset.y, np.setdiff1d(np.arange(len(dataset.y)), held)
    groups = {} if dataset.groups is None else {"groups": dataset.groups[train]}
    X = StandardScaler().fit(X[train]).transform(X)
    for d in dims:
        model, at = model_at(d).fit(X[train], y[train], **groups), scored.place(d)
        np.testing.assert_allclose(scored.predicted[at, -len(held) :], model.predict(X[held]), rtol)
        for prefix, rows in ("", held), ("train_", train):
            score = scored.scores[prefix + ("accuracy" if classes else "mse")][-1, at]
            assert score == pytest.approx(error_of(model, X[rows], y[rows], classes), rtol, 1e-9)


@pytest.mark.parametrize("method", ["rpe", "rpe-targeted", "rpe-selected", "rtdr"])
@pytest.mark.parametrize(
    ("learner", "classes", "features"),
    [
        ("linear", 2, 80),
        ("linear", 3, 9),
        ("linear", 0, 80),
        ("qda", 3, 20),
        ("knn", 2, 20),
        ("tree", 0, 20),
    ],
)
def test_the_curve_equals_the_estimator(table, run, method, learner, classes, features):
    dataset, dims = table(60, features, classes), [1, 3, 4, 8]
    choices = {"dims": dims, "holdout": 0.3, "candidates": 3, "seed": SEED}
    result = run(dataset, methods=method, learner=learner, **choices)
    assert_curve_equals(
        result, dataset, method, lambda d: estimator_for(method, classes, learner, d), [1, 4]
    )


@pytest.mark.parametrize("method", ["rpe", "rtdr"])
@pytest.mark.parametrize(
    ("learner", "classes", "grouped"),
    [("mlp", 2, False), (LogisticRegression(), 2, False), ("linear", 0, True), ("knn", 3, True)],
)
def test_so_it_does_with_folds_groups_and_slow_learners(
    table, run, method, learner, classes, grouped
):
    dataset = table(classes=classes, **({"groups": np.arange(60) // 3} if grouped else {}))
    result = run(dataset, methods=method, learner=learner, dims=[2, 5], folds=2, seed=SEED)
    assert_curve_equals(
        result, dataset, method, lambda d: estimator_for(method, classes, learner, d), [2], 1e-4
    )


@pytest.mark.parametrize("method", ["rpe", "rtdr"])
def test_so_it_does_on_a_table_large_enough_for_single_precision(table, run, method):
    dataset = table(200, 600, 0)
    result = run(dataset, methods=method, dims="1-20", holdout=0.2, seed=SEED)
    assert_curve_equals(
        result, dataset, method, lambda d: estimator_for(method, 0, "linear", d), [7], 5e-3
    )


def test_pca_with_neighbours_is_scikit_learns_pipeline(table, run):
    dataset = table(classes=0)
    result = run(dataset, methods="pca", learner="knn")
    assert_curve_equals(
        result, dataset, "pca", lambda d: make_pipeline(PCA(d), KNeighborsRegressor()), [1, 5, 12]
    )


def test_pls_with_least_squares_is_close_to_scikit_learns(table, run):
    """Only the light ridge term parts them."""
    dataset = table(200, classes=0)
    result = run(dataset, methods="pls")
    assert_curve_equals(result, dataset, "pls", lambda d: PLSRegression(d, scale=False), [1], 0.02)


@pytest.mark.parametrize("classes", [0, 2])
def test_rpe_has_no_spike_where_the_dimension_meets_the_rows(as_dataset, run, classes):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((50, 3))
    X = factors @ rng.standard_normal((3, 150)) + rng.standard_normal((50, 150))
    y = factors[:, 0] + 0.3 * rng.standard_normal(50)
    result = run(as_dataset(X, (y > 0) * 1 if classes else y), methods="rpe", rpe_members=10)
    errors = result.by_method["rpe"].scores["brier" if classes else "mse"].mean(axis=0)
    assert len(errors) == 100
    assert errors[34:45].max() < 1.25 * max(errors[19], errors[99])  # 40 rows train


def test_the_distortion_of_held_out_pairs_follows_chi_squared(table, run):
    """With few rows and many features, most of a new row lies outside the training span."""
    result = run(table(100, 300), methods="rpe,pca", dims="1,5,40", folds=2, rpe_members=20)
    for d, ratios in zip([1, 5, 40], result.by_method["rpe"].ratios, strict=True):
        assert stats.kstest(ratios * d, stats.chi2(d).cdf).statistic < 0.05
    assert result.by_method["pca"].ratios.max() < 1


def test_identical_rows_are_counted_and_left_out_of_the_distortion(table, as_dataset, run):
    few = table(4)
    result = run(as_dataset(np.tile(few.X, (10, 1)), np.tile(few.y, 10)), methods="rpe", dims="2")
    skipped, ratios = sum(s.identical_pairs for s in result.splits), result.by_method["rpe"].ratios
    assert 0.1 < skipped / (skipped + ratios.size) < 0.4
    assert (np.isfinite(ratios) & (ratios > 0)).all()


def test_the_class_transform_is_uniform_only_for_calibrated_probabilities(table):
    def distance(learner):
        settings = settings_for("regression", methods="none", learner=learner, folds=2)
        scored = sweep_as_published(table(3000, 3, 3), settings).by_method["none"]
        return stats.kstest(scored.pit[0] / PIT_STEPS, "uniform").statistic

    assert distance("linear") < 0.03 < 0.2 < distance("tree")
