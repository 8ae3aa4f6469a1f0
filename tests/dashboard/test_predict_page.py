import io

import numpy as np
import pandas as pd
import pytest

from rpcore.dashboard.handover import reduced_bytes
from rpcore.data import limits
from rpcore.reading.formats import table as tables
from rpcore.storage.files import model_bytes


@pytest.fixture
def fitted(user, plain):
    user.load("plain.csv", plain).compare().go("predict").set("Method", "pca").set("Dimension", 2)
    return user.press("Fit on all rows")


def model_of(user):
    return user.workspace.models.whole()[0].value


def answers(user):
    return user.app.dataframe[-1].value


def test_a_model_is_fitted_saved_and_used(user, awkward_table):
    rows = awkward_table.read_bytes()
    user.load(awkward_table.name, rows).compare().go("predict").press("Fit on all rows")
    predictions = answers(user.give("New rows", "new.csv", rows))["prediction"]
    assert predictions[:3].tolist() == ["=A1", "</script><b>x</b>", "-1"]
    user.app.session_state["model origin"] = "Open a saved model"
    user.settle().give("A model", "model.rpcore", model_bytes(model_of(user)))
    assert answers(user)["prediction"].equals(predictions)
    user.give("A model", "broken.rpcore", b"no model")
    assert user.app.error and "opened from model.rpcore" in user.text


def test_an_old_model_stays_and_is_marked(fitted, busy_server):
    first = model_of(fitted)
    with busy_server():
        fitted.set("Dimension", 3).press("Fit on all rows", wait=False).press("Cancel")
    assert model_of(fitted) is first and "Dimension was 2, now 3" in fitted.text
    fitted.go("compare").set("Learner", "knn").press("Run").go("predict")
    assert "Learner was Linear, now" in fitted.text and "**Learner:** Linear" in fitted.text


def test_the_model_of_an_earlier_table_is_offered_and_marked(fitted, plain):
    assert "**Learner:**" not in fitted.load("other.csv", plain).go("predict").text
    assert "Your table was plain.csv, now other.csv" in fitted.press("Show it").text
    assert "Reduced table" not in fitted.labels


def test_new_rows_get_names_reasons_and_an_external_score(fitted, plain):
    fitted.give("New rows", "new.csv", plain)
    assert "all like the training rows" in fitted.text and "No external score" in fitted.text
    header, first, *rest = plain.splitlines()
    lines = ["batch," + header, "B7," + first.replace(",A,", ",Z,"), *(f"B7,{own}" for own in rest)]
    table = answers(fitted.give("New rows", "odd.csv", "\n".join(lines)))
    assert table["sample"][0] == "s0" and "origin" in table["reason"][0]
    assert "1 is unusual" in fitted.text and "Left out: 39 training rows" in fitted.text
    assert answers(fitted.set("Sample names", "batch"))["sample"][0] == "B7"
    fitted.give("New rows", "empty.csv", b"")
    assert fitted.app.error and "still those read from odd.csv" in fitted.text


def test_the_reduced_table_has_every_row_of_the_file_in_each_format(user, plain):
    user.load("plain.csv", plain).set("Exclude samples", ["s3"]).go("predict").set("Dimension", 2)
    model, data = model_of(user.press("Fit on all rows")), user.workspace.data
    csv, parquet, npy = (
        io.BytesIO(reduced_bytes(model, data, own)) for own in ("csv", "parquet", "npy")
    )
    table = pd.read_csv(csv)
    assert "also has the 1 excluded sample" in user.text
    assert model.rows == 39 and table["sample"].tolist() == [f"s{row}" for row in range(40)]
    pd.testing.assert_frame_equal(pd.read_parquet(parquet), table, check_dtype=False)
    np.testing.assert_allclose(np.load(npy), table.iloc[:, 1:])


def test_the_matrix_is_shown_under_the_columns_names(fitted):
    fitted.app.session_state["use"] = "Projection matrix"
    assert "g0" in answers(fitted.settle())["feature"].tolist()
    assert "read.csv" in fitted.app.code[0].value


def test_without_a_target_new_rows_are_reduced(user, plain):
    user.load("plain.csv", plain).set("No target", True).go("compare").set("Minimum recall", 0.5)
    recommended = user.press("Run").run.value.verdict.recommendation
    user.go("predict").press("Fit on all rows").give("New rows", "new.csv", plain)
    assert answers(user).shape == (40, 1 + recommended.dimension)
    assert "Reduced new rows" in user.labels and "Predictions" not in user.labels


def test_a_table_that_was_sampled_is_not_handed_over_as_if_it_were_whole(user, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 2000)
    monkeypatch.setattr(tables, "BLOCK_CELLS", 500)
    monkeypatch.setattr(tables, "MAX_SAMPLE_ROWS", 100)
    np.save(file := io.BytesIO(), np.random.default_rng(0).normal(size=(400, 10)))
    user.load("vectors.npy", file.getvalue())
    assert user.dataset.sampled_from == 400
    user.go("predict").set("Dimension", 2).press("Fit on all rows")
    assert "Reduced table" not in user.labels and "rpcore transform" in user.text
