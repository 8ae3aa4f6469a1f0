"""The public `rpcore.compare`."""

import json
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import accuracy_score, r2_score
from sklearn.svm import SVC

import rpcore

SMALL = {"rpe_members": 4, "rtdr_members": 2, "dims": range(1, 4)}


@pytest.fixture(scope="module")
def classes(table):
    dataset = table()
    return dataset.X, np.array(["ill", "well"])[dataset.y]


@pytest.fixture(scope="module")
def comparison(classes):
    return rpcore.compare(*classes, repeats=2, folds=3, **SMALL)


def test_scores_are_tidy_and_complete(comparison):
    scores = comparison.scores
    assert list(scores) == ["method", "dimension", "repeat", "fold", "metric", "value"]
    assert set(scores.method) == {"pca", "rpe", "rtdr", "pls", "distilled", "pca-budget", "none"}
    assert {"accuracy", "brier", "train_accuracy", "train_brier"} <= set(scores.metric)
    assert set(scores.groupby(["method", "dimension", "metric"], dropna=False).size()) == {6}
    assert (scores.dimension.isna() == (scores.method == "none")).all()
    assert (comparison.timings.seconds > 0).all()


def test_the_summary_is_strict_json(comparison):
    summary = json.loads(json.dumps(comparison.summary, allow_nan=False))
    assert (summary["task"], summary["metric"]) == ("classification", "accuracy")
    assert summary["beats_chance"] is True
    assert summary["methods"]["none"]["dimension"] is None
    assert summary["methods"]["rpe"]["numbers_read"] == 4 * summary["methods"]["rpe"]["dimension"]
    assert summary["verdict"] in repr(comparison)


def test_predictions_give_the_scores_and_all_methods_share_the_folds(comparison, classes):
    rows = comparison.predictions("rtdr", 2)
    np.testing.assert_array_equal(rows.actual, classes[1][rows.row])
    scores = comparison.scores.query("method == 'rtdr' and dimension == 2 and metric == 'accuracy'")
    folds, same = rows.groupby(["repeat", "fold"]), ["row", "repeat", "fold", "actual"]
    np.testing.assert_allclose(
        scores.value, [accuracy_score(f.actual, f.prediction) for _, f in folds]
    )
    assert rows[same].equals(comparison.predictions("none")[same])


def test_data_frames_score_as_arrays_whatever_their_index(comparison, classes):
    X, y = pd.DataFrame(classes[0], index=range(60, 0, -1)), pd.Series(classes[1], name="state")
    again = rpcore.compare(X.add_prefix("gene"), y, repeats=2, folds=3, **SMALL)
    pd.testing.assert_frame_equal(again.scores, comparison.scores)


def test_a_text_column_and_gaps_are_used_and_the_frame_is_left_alone():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"dose": rng.standard_normal(80), "origin": rng.choice(["north", "south"], 80)}
    )
    y = X.dose + 10 * (X.origin == "north")
    X.loc[::9, "dose"] = np.nan
    kept = X.copy()
    assert rpcore.compare(X, y, methods=["none"]).summary["methods"]["none"]["score"] > 0.95
    pd.testing.assert_frame_equal(X, kept)


def test_validation_rows_are_scored_in_the_targets_units(table):
    dataset = table(90, classes=0)
    X, y = dataset.X, dataset.y
    comparison = rpcore.compare(X[:60], y[:60], test=(X[60:], y[60:]), methods="none")
    predicted = comparison.predictions("none")
    np.testing.assert_array_equal(predicted.actual, y[60:])
    score = comparison.summary["methods"]["none"]["score"]
    assert 0.8 < score == pytest.approx(r2_score(y[60:], predicted.prediction))


@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_the_targets_unit_changes_no_conclusion(table, metric):
    dataset = table(classes=0)
    first, second = (
        rpcore.compare(dataset.X, dataset.y * unit, metric=metric, folds=3, **SMALL).summary
        for unit in (1e-6, 1e6)
    )
    assert (first["winner"], first["beats_chance"]) == (second["winner"], True)
    assert [t["p"] for t in first["tests"]] == pytest.approx([t["p"] for t in second["tests"]])


def test_groups_and_a_scikit_learn_learner(classes):
    groups = np.array([f"patient {row // 4}" for row in range(60)])
    comparison = rpcore.compare(*classes, groups=groups, learner=SVC(), methods="pca", dims="3")
    rows = comparison.predictions("pca", 3)
    assert set(rows.groupby(groups[rows.row]).fold.nunique()) == {1}
    assert accuracy_score(rows.actual, rows.prediction) > 0.7


def test_progress_can_cancel(classes):
    cancel = threading.Event()

    def progress(share):
        if share > 0.2:
            cancel.set()

    comparison = rpcore.compare(
        *classes, methods="pca", repeats=20, progress=progress, cancel=cancel
    )
    assert "of 100 folds" in comparison.summary["verdict"]


def test_bad_input_is_a_value_error(classes):
    with pytest.raises(ValueError, match="one value for each of the 60 rows"):
        rpcore.compare(classes[0], classes[1][:50])


def test_one_held_out_row_of_a_class_gives_an_auc_but_no_claim():
    X, y = np.random.default_rng(0).standard_normal((44, 5)), np.arange(44) < 4
    summary = rpcore.compare(X, y, methods=["pca"], holdout=0.25, metric="roc_auc").summary
    assert 0 <= summary["methods"]["pca"]["score"] <= 1
    assert not summary["beats_chance"]


def test_a_small_sparse_table_is_treated_as_its_dense_form():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 20))
    y = X[:, :3].sum(axis=1) + 0.3 * rng.standard_normal(100)
    X[7, 1] = -9999
    plain, packed = (rpcore.compare(rows, y, methods="pls", dims=[3]) for rows in (X, csr_array(X)))
    assert plain.summary["recommendation"]["score_at_dimension"] > 0.9
    pd.testing.assert_frame_equal(packed.scores, plain.scores)
