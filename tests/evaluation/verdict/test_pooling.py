import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

from rpcore.evaluation.verdict.diagnostics import curve, roc
from rpcore.evaluation.verdict.pooling import comparable_probabilities, guessing, pooled
from rpcore.evaluation.verdict.tables import curve_table, held_out_table, score_table
from tests.conftest import designed


@pytest.mark.parametrize(
    ("metric", "reference", "classes"),
    [
        ("r2", metrics.r2_score, 0),
        ("rmse", metrics.root_mean_squared_error, 0),
        ("accuracy", metrics.accuracy_score, 3),
        ("balanced_accuracy", metrics.balanced_accuracy_score, 3),
    ],
)
def test_predictions_are_pooled_in_a_repeat_and_the_repeats_averaged(
    table, run, metric, reference, classes
):
    result = run(table(47, classes=classes), methods="pca", dims="3", repeats=2)
    repeats = held_out_table(result, "pca", 3).groupby("repeat")
    expected = np.mean([reference(own["actual"], own["prediction"]) for _, own in repeats])
    assert curve_table(result).set_index("metric").loc[metric, "value"] == pytest.approx(expected)


def test_probabilities_are_pooled_too(table, run):
    result = run(table(47), methods="pca", dims="3")
    scored, y = result.by_method["pca"], result.y[result.held_rows]
    p = scored.probabilities[0, 1]
    assert pooled(result, scored, "brier") == pytest.approx(metrics.brier_score_loss(y, p), 1e-5)
    area = metrics.roc_auc_score(y, comparable_probabilities(result, scored)[0, 1])
    assert pooled(result, scored, "roc_auc") == pytest.approx(area)
    assert roc(result, scored, 0)[0][3] == pytest.approx(area)


@pytest.mark.parametrize("folds", [5, 10, "loo"])
def test_ten_rows_show_a_high_r2_whatever_the_seed(subjects, run, folds):
    for seed in range(3):
        result = run(subjects(10), methods="pca", dims="1", folds=folds, seed=seed)
        assert pooled(result, result.by_method["pca"], "r2") > 0.8


def test_leaving_one_out_has_no_r2_in_a_fold_but_one_in_the_curves(subjects, run):
    result = run(subjects(12), methods="rpe", dims="1,2", folds="loo")
    assert len(result.splits) == 12
    assert set(score_table(result)["metric"]) == {
        "mse",
        "rmse",
        "train_r2",
        "train_mse",
        "train_rmse",
    }
    assert set(curve_table(result)["metric"]) == {"r2", "mse", "rmse"}
    scored = result.by_method["rpe"]
    np.testing.assert_allclose(scored.growth[0, -1], pooled(result, scored, "r2"))


def test_leaving_one_out_does_not_sink_the_auc_of_noise(as_dataset, run):
    areas = []
    for seed in range(8):
        X = np.random.default_rng(seed).standard_normal((24, 30))
        result = run(as_dataset(X, (np.arange(24) < 7) * 1), methods="none", folds="loo")
        areas.append(pooled(result, result.by_method["none"], "roc_auc"))
    assert 0.35 < np.mean(areas) < 0.62


def test_the_error_of_an_accuracy_is_the_binomial_one_and_repeats_do_not_shrink_it(table, run):
    for repeats, least in (1, 0.99), (3, 0.8):
        result = run(table(200), methods="pca", dims="1", repeats=repeats)
        (score,), (error,) = curve(result, result.by_method["pca"], "accuracy")
        assert least < error / np.sqrt(score * (1 - score) / 199) < 1.01


def test_copies_of_a_row_in_one_group_are_no_further_evidence(table, run):
    few = table(40)
    copied = designed(few, X=few.X.repeat(5, 0), y=few.y.repeat(5), groups=np.arange(200) // 5)
    result = run(copied, methods="pca", dims="2")
    (score,), (error,) = curve(result, result.by_method["pca"], "accuracy")
    assert error == pytest.approx(np.sqrt(score * (1 - score) / 39))


def test_guessing_scores_as_scikit_learns_dummy(as_dataset, run):
    y = np.repeat([0, 1, 2], [30, 20, 10])
    X = np.random.default_rng(0).standard_normal((60, 3))
    result, dummy = run(as_dataset(X, y), methods="none"), DummyClassifier().fit(X, y)
    for metric, scorer in ("accuracy",) * 2, ("balanced_accuracy",) * 2, ("roc_auc", "roc_auc_ovr"):
        assert guessing(result, metric) == pytest.approx(metrics.get_scorer(scorer)(dummy, X, y))


def test_the_map_holds_held_out_rows_on_which_pls_cannot_part_noise(as_dataset, run):
    y = np.arange(60) % 2
    result = run(as_dataset(np.random.default_rng(0).normal(size=(60, 500)), y), methods="pls")
    assert sorted(result.scatter_rows) == list(range(60))
    along = result.by_method["pls"].scatter[:, 0]
    assert 0.25 < metrics.roc_auc_score(y[result.scatter_rows], along) < 0.75


def test_the_folds_maps_are_turned_to_match(subjects, run):
    dataset = subjects(60)
    result = run(dataset, methods="pls", dims="2")
    along = result.by_method["pls"].scatter[:, 0]
    assert abs(np.corrcoef(along, dataset.y[result.scatter_rows])[0, 1]) > 0.95
