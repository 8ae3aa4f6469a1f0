from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rpcore
from rpcore.engine.learners.registry import LEARNERS
from rpcore.evaluation.settings import Settings
from rpcore.model.fitting import fit_model
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.meaning.matching import NewRows
from rpcore.reading.read import read_rows
from rpcore.storage.files import model_bytes
from rpcore.storage.writing import write_atomically
from tests.models.conftest import table_of

SMALL = Settings(rpe_members=5, rtdr_members=3, folds=3)


def table_for(fit, X):
    return table_of(fit, NewRows(X, None, ()))


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((90, 4)), columns=["a", "b", "<c>", "=d"])
    return frame.assign(origin=rng.choice(["north", "south"], 90)).set_axis(range(100, 190))


@pytest.fixture(scope="module")
def classifier(frame):
    labels = np.where(frame["a"] > 0, "=high", "low")
    return fit_model(dataset_from_arrays(frame, labels), SMALL, "rtdr", 5)


@pytest.fixture
def model(classifier, tmp_path):
    write_atomically(tmp_path / "model", model_bytes(classifier))
    return rpcore.load_model(str(tmp_path / "model"))


@pytest.mark.filterwarnings("ignore:.*Possible leak")
def test_a_loaded_model_predicts_by_column_name(model, frame):
    assert (model.features, model.classes) == (tuple(frame), ("=high", "low"))
    assert np.mean(model.predict(frame) == np.where(frame["a"] > 0, "=high", "low")) > 0.9
    probabilities = model.predict_proba(frame)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.array_equal(model.predict_proba(frame.iloc[:, ::-1].assign(more=1)), probabilities)
    assert np.array_equal(model.predict_proba(frame.to_numpy()), probabilities)
    np.testing.assert_allclose(model.predict_proba(frame[:1]), probabilities[:1], atol=1e-12)
    assert model.predict_table(frame).index.equals(frame.index)
    with pytest.raises(ValueError, match=r"lacks 2 columns.*'b', 'origin'"):
        model.predict(frame.drop(columns=["b", "origin"]))


def test_the_public_names_are_few(model):
    public = {name for name in dir(model) if not name.startswith("_")}
    assert public == {
        *("predict", "predict_proba", "predict_table", "transform", "external_score", "save"),
        *("encode", "decode"),
        *("features", "features_used", "classes", "card", "warnings", "importance", "projection"),
    }


def test_blanks_and_unseen_categories_get_a_prediction(classifier):
    text = b"id,origin,=d,<c>,b,a\ns1,north,0,0,0,2\ns2,east,0,0,0,2\ns3,south,0,,0,-2\ns4,,,,,\n"
    table = table_of(classifier, read_rows(InputFile("new", text), classifier.schema))
    assert list(table) == [
        "sample",
        "prediction",
        "probability_=high",
        "probability_low",
        "unusual",
        "reason",
    ]
    assert list(table["sample"]) == ["s1", "s2", "s3", "s4"]
    assert list(table["prediction"][:3]) == ["=high", "=high", "low"]
    assert table.notna().all(axis=None) and list(table["unusual"][[0, 3]]) == [False, True]


def test_numbers_come_with_an_interval(planted, tmp_path):
    dataset = planted()
    fit = fit_model(dataset, SMALL, "pls", 3)
    write_atomically(tmp_path / "model", model_bytes(fit))
    model = rpcore.load_model(tmp_path / "model")
    table = model.predict_table(dataset.X)
    assert list(table) == ["prediction", "lower", "upper", "unusual", "reason"]
    np.testing.assert_allclose(table["upper"] - table["lower"], 2 * fit.predictor.margin)
    np.testing.assert_allclose(model.predict(dataset.X), dataset.y, atol=1.2)
    with pytest.raises(ValueError, match="predicts numbers"):
        model.predict_proba(dataset.X)


def test_portions_change_nothing(planted, monkeypatch):
    dataset = planted(3)
    fit = fit_model(dataset, SMALL, "rtdr", 3)
    whole = table_for(fit, dataset.X)
    monkeypatch.setattr("rpcore.model.predicting._CHUNK_CELLS", 200)
    pd.testing.assert_frame_equal(table_for(fit, dataset.X), whole)


@pytest.mark.parametrize(("rows", "features"), [(60, 1000), (600, 20), (200, 1)])
def test_unusual_rows_are_flagged_and_usual_ones_are_not(planted, rows, features):
    dataset = planted(rows=rows + 500, features=max(features, 3))
    X = dataset.X[:, :features]
    fit = fit_model(dataset_from_arrays(X[:rows], dataset.y[:rows]), SMALL, "pca", 2)
    new = X[rows:]
    assert table_for(fit, new)["unusual"].mean() < 0.04
    assert table_for(fit, X[:rows])["unusual"].mean() < 0.02
    spiked = new + 20 * (np.arange(features) == 0)
    blank = np.where(np.arange(features) <= features // 2, np.nan, new)
    for spoiled in (new + 10, spiked, blank):
        assert table_for(fit, spoiled)["unusual"].all()


def test_a_row_that_breaks_a_correlation_is_unusual():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 1)) + 0.05 * rng.standard_normal((200, 6))
    fit = fit_model(dataset_from_arrays(X, X[:, 0]), SMALL, "pca", 1)
    assert list(table_for(fit, np.array([[1.0] * 6, [1.0, -1] * 3]))["unusual"]) == [False, True]


def test_a_wild_training_row_hides_no_others(planted):
    dataset = planted()
    dataset.X[0, 5] = -9999
    fit = fit_model(dataset, SMALL, "pca", 2)
    assert table_for(fit, dataset.X[1:] + 30)["unusual"].all()


def test_blanks_are_usual_if_they_were_in_training(planted):
    dataset = planted(rows=300, features=40)
    dataset.X[np.random.default_rng(0).random(dataset.X.shape) < 0.5] = np.nan
    fit = fit_model(
        replace(dataset, X=dataset.X[:200], y=dataset.y[:200]), SMALL, "rpe-targeted", 5
    )
    new = dataset.X[200:]
    new[:, :3] = np.nan_to_num(new[:, :3])  # the columns that matter
    assert table_for(fit, new)["unusual"].mean() < 0.06


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_absurd_cell_is_flagged_not_fatal(planted, monkeypatch, learner):
    monkeypatch.setattr("rpcore.engine.training._precision", lambda X: np.float32)
    dataset = planted(2)
    fit = fit_model(dataset, replace(SMALL, learner=learner), "rtdr", 3)
    assert fit.ensemble.mean.dtype == np.float32
    dataset.X[0, 0] = 1e99
    table = table_for(fit, dataset.X[:2])
    assert table.notna().all(axis=None) and table["unusual"][0]
