from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer
from statsmodels.stats.multitest import multipletests

from rpcore.verdict.statistics import (
    against_chance,
    chance,
    pairwise,
    standard_error,
    standings,
)

WOBBLE = np.array([[-2], [-1], [0], [1], [2]]) * 0.02 / np.sqrt(0.5)
"""Five folds whose mean has a standard error of 0.02."""


def test_the_recommended_dimension_is_the_smallest_within_one_standard_error(scored):
    (pca,) = standings(scored({"pca": WOBBLE + np.array([0.6, 0.879, 0.881, 0.87, 0.9, 0.89])}))
    assert (pca.dimension, pca.reads) == (3, 3)
    assert (pca.at_dimension, pca.score, pca.error) == pytest.approx((0.881, 0.9, 0.02))


def test_for_an_error_lower_is_better(scored):
    scores = {"rpe": WOBBLE + np.array([5, 2.01, 2, 3]), "pca": WOBBLE + np.array([4, 3, 3, 3])}
    rpe, pca = standings(scored(scores, metric="mse"))
    assert (rpe.method, rpe.dimension, rpe.reads, pca.dimension) == ("rpe", 2, 200, 2)
    assert rpe.score == pytest.approx(2)


def test_each_fold_is_scored_at_the_dimension_that_the_others_pick(scored):
    scores = np.array([[0.9, 0.5], [0.6, 0.7], [0.6, 0.7], [0.6, 0.7], [0.6, 0.65]])
    (pca,) = standings(scored({"pca": scores}))
    np.testing.assert_allclose(pca.units, [0.5, 0.6, 0.6, 0.6, 0.6])


def test_other_repeats_hold_the_same_rows_and_so_do_not_pick(scored):
    scores = np.array([[0.6, 0.5], [0.6, 0.5], [0.1, 0.9], [0.1, 0.9]])
    (pca,) = standings(scored({"pca": scores}, folds=2, repeats=2))
    np.testing.assert_allclose(pca.units, [0.6, 0.6, 0.9, 0.9])


def test_the_corrected_score_removes_the_gain_of_picking_among_equals(scored):
    curves = np.random.default_rng(0).normal(0.5, 0.1, (200, 5, 100))
    corrected = [standings(scored({"pca": curve}))[0].score for curve in curves]
    assert curves.mean(axis=1).max(axis=1).mean() > 0.6
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.015)


def test_repeats_do_not_shrink_the_standard_error(scored):
    scores = np.random.default_rng(0).random((20, 1))
    error = standard_error(scored({"pca": scores}, repeats=4), scores)
    assert error == pytest.approx(scores.std(ddof=1) / np.sqrt(5))


def test_a_hold_out_has_about_the_binomial_standard_error(table, run):
    results = [run(table(800, 3, seed=s), methods="none", holdout=0.5) for s in range(12)]
    found = [standings(result)[0] for result in results]
    ratios = [s.error**2 / (s.score * (1 - s.score) / 400) for s in found]
    assert np.mean(ratios) == pytest.approx(1, abs=0.35)
    assert found[0].score == pytest.approx(results[0].outcomes["none"].scores["accuracy"][0, 0])


def test_of_equal_methods_the_leanest_leads_and_the_yardstick_comes_last(scored):
    result = scored({"pca-budget": [1.0], "rpe": [0.9], "none": [0.9], "pca": [0.9]})
    assert [s.method for s in standings(result)] == ["pca", "none", "rpe", "pca-budget"]


@pytest.mark.parametrize("repeats", [1, 3])
def test_pairs_equal_scipy_and_statsmodels(scored, repeats):
    rng = np.random.default_rng(0)
    means = {"rtdr": 0.9, "rpe": 0.8, "pls": 0.7, "pca": 0.6}
    scores = {name: rng.normal(mean, 0.04, (5 * repeats, 1)) for name, mean in means.items()}
    result = scored(scores, repeats=repeats)
    pairs = pairwise(result, standings(result))
    assert [pair.better for pair in pairs] == ["rtdr"] * 3 + ["rpe"] * 2 + ["pls"]
    for pair in pairs:
        plain = stats.ttest_rel(scores[pair.better][:, 0], scores[pair.worse][:, 0])
        corrected = plain.statistic / np.sqrt(1 + 5 * repeats / 4)
        assert pair.p == pytest.approx(2 * stats.t.sf(corrected, plain.df))
    for family in pairs[:3], pairs[3:]:
        expected = multipletests([pair.p for pair in family], method="holm")[1]
        np.testing.assert_allclose([pair.adjusted for pair in family], expected)


@pytest.mark.parametrize(("metric", "perfect"), [("accuracy", 1.0), ("r2", 1.0), ("mse", 0.0)])
def test_methods_without_error_tie_and_beat_guessing(scored, metric, perfect):
    result = scored({"rpe": [perfect] * 3, "pca": [perfect] * 3}, metric=metric)
    ranked = standings(result)
    assert [(s.dimension, s.score, s.error) for s in ranked] == [(1, perfect, 0)] * 2
    assert [(pair.p, pair.adjusted) for pair in pairwise(result, ranked)] == [(1, 1)]
    assert max(against_chance(result, ranked).values()) < 1e-6


@pytest.mark.parametrize(
    ("metric", "scorer"),
    [
        ("accuracy", "accuracy"),
        ("balanced_accuracy", "balanced_accuracy"),
        ("roc_auc", "roc_auc"),
        ("brier", "neg_brier_score"),
        ("rmse", "neg_root_mean_squared_error"),
    ],
)
def test_guessing_scores_as_scikit_learns_dummy(as_dataset, run, metric, scorer):
    X = np.random.default_rng(0).standard_normal((53, 3))
    y, dummy = (X[:, 0], DummyRegressor()) if metric == "rmse" else (X[:, 0] < 1, DummyClassifier())
    result = run(as_dataset(X, y * 1), methods="none")
    dummy.fit(X, y)
    expected = [abs(get_scorer(scorer)(dummy, X[s.rows], y[s.rows])) for s in result.splits]
    np.testing.assert_allclose(chance(result, metric), expected)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "roc_auc", "r2"])
def test_a_high_score_beats_guessing_even_with_two_folds(scored, metric):
    result = scored({"pca": [[0.98], [0.88]]}, metric=metric, folds=2, rows=60)
    assert against_chance(result, standings(result))["pca"] < 0.001


def test_folds_that_happen_to_agree_do_not_beat_guessing(scored):
    result = scored({"pca": [0.6]}, rows=60)
    assert against_chance(result, standings(result))["pca"] > 0.1


def test_five_rows_of_a_rare_class_cannot_decide_a_pair(scored):
    result = scored({"pls": [1.0], "pca": [0.5]}, metric="balanced_accuracy")
    y = np.zeros_like(result.y)
    y[[split.rows[0] for split in result.splits]] = 1
    (common,), (rare,) = (pairwise(r, standings(r)) for r in (result, replace(result, y=y)))
    assert common.p < 0.001 < 0.05 < rare.p


def test_on_one_split_trying_more_dimensions_raises_the_bar_for_beating_guessing(table, run):
    result = run(table(), methods="pca", dims="12", holdout=0.5)
    one = result.outcomes["pca"]
    scores = {"accuracy": np.tile(one.scores["accuracy"], 20)}
    dims = np.arange(1, 21)
    many = replace(one, dims=dims, reads=dims, scores=scores, units=np.tile(one.units, 20))
    results = result, replace(result, outcomes={"pca": many})
    p = [against_chance(each, standings(each))["pca"] for each in results]
    assert p[1] / p[0] == pytest.approx(1 + np.log(20))


def test_trying_more_methods_raises_the_bar_for_beating_guessing(scored):
    alone, among = scored({"pca": [0.56]}), scored({"pca": [0.56], "rpe": [0.5], "pls": [0.5]})
    p = [against_chance(result, standings(result))["pca"] for result in (alone, among)]
    assert p[1] == pytest.approx(3 * p[0])
