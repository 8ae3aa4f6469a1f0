"""From a table to a reduced table, with no command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

import rpcore
from rpcore.data.preprocessing import Preprocessing
from rpcore.declarations import settings_of
from rpcore.evaluation.settings import Settings

SMALL = {"methods": ["pca", "pls"], "dims": [1, 2, 3], "folds": 3}


@pytest.fixture(scope="module")
def rows(planted):
    dataset = planted(2)
    return dataset.X, np.array(["ill", "well"])[dataset.y]


@pytest.fixture(scope="module")
def result(rows):
    return rpcore.compare(*rows, **SMALL)


def test_fit_gives_the_recommendation_or_what_is_named(result, rows):
    advised, model = result.summary["recommendation"], result.fit()
    assert model.transform(rows[0]).shape == (120, advised["numbers_read"])
    assert np.mean(model.predict(rows[0]) == rows[1]) > 0.85 and not model.warnings
    named = result.fit(advised["method"], advised["dimension"])
    np.testing.assert_array_equal(named.predict_proba(rows[0]), model.predict_proba(rows[0]))
    assert named.card | {"Held out": ""} == model.card | {"Held out": ""}
    assert f"chosen among others, expect {advised['score']:.3f}" in model.card["Held out"]
    assert result.fit("panel", 3).features_used == ("col1", "col2", "col3")


def test_on_noise_fit_gives_the_best_candidate_with_a_warning(rows):
    noise = rpcore.compare(rows[0], rows[1][::-1], **SMALL)
    assert noise.summary["recommendation"] is None
    with pytest.warns(UserWarning, match="guessing"):
        assert len(noise.fit().predict(rows[0])) == 120


def test_a_result_shows_reports_and_saves_itself(result, tmp_path):
    assert result.plot().data and result.summary["verdict"][:20] in result._repr_html_()
    result.report(tmp_path / "report.html")
    assert "PLS" in (tmp_path / "report.html").read_text("utf-8")
    result.save(str(tmp_path / "run"))
    loaded = rpcore.load_run(tmp_path / "run")
    assert loaded.summary == result.summary and loaded.curves.equals(result.curves)
    with pytest.raises(ValueError, match="does not hold the table"):
        loaded.fit()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_run_of_the_first_release_shows_itself(task):
    old = rpcore.load_run(Path(__file__).parents[1] / f"models/fixtures/v1/{task}.rpcore")
    assert old.summary["task"] == task and old.plot().data and "older" in old._repr_html_()


def test_without_a_target_the_score_is_recall(rows):
    result = rpcore.compare(rows[0], distance="cosine", neighbours=5, min_recall=0.6)
    assert (result.summary["task"], result.summary["metric"]) == (None, "recall")
    assert result.fit().transform(rows[0]).shape[1] == result.summary["recommendation"]["dimension"]


def test_sparse_rows_score_as_dense_ones(rows):
    X = np.maximum(rows[0], 0)
    found, expected = (rpcore.compare(own, rows[1], **SMALL) for own in (sparse.coo_matrix(X), X))
    pd.testing.assert_frame_equal(found.scores, expected.scores)


def test_every_declared_setting_is_a_keyword(result, rows):
    declared = settings_of(Settings) | settings_of(Preprocessing)
    defaults = {name: setting.default for name, setting in declared.items()}
    assert rpcore.compare(*rows, **defaults | SMALL).scores.equals(result.scores)
    left_out = rpcore.compare(rows[0][:20], rows[1][:20], methods="pls", folds="loo", exclude=[3])
    assert left_out.scores["fold"].nunique() == 19


def test_an_unknown_keyword_is_named_with_the_nearest(rows):
    with pytest.raises(ValueError, match=r"no keyword 'neighbors'\. Did you mean 'neighbours'"):
        rpcore.compare(*rows, neighbors=5)


def test_a_users_learner_takes_weights_by_label_and_must_suit_the_target(rows):
    def predicted(weights):
        learner = LogisticRegression(class_weight=weights)
        return rpcore.compare(*rows, **SMALL, learner=learner).predictions("pls", 1)

    favoured, even = (predicted(weights)["prediction"] for weights in ({"well": 9}, None))
    assert (favoured == "well").sum() >= (even == "well").sum()
    assert not predicted({"well": 9}).equals(predicted(None))
    with pytest.raises(ValueError, match="class_weight names"):
        predicted({1: 9})
    with pytest.raises(ValueError, match=r"learner=Ridge\(\) is a regressor"):
        rpcore.compare(*rows, learner=Ridge())
