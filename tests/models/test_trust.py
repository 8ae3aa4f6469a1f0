"""Reasons for flags, external scores, the card and saved warnings."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from rpcore import load_model
from rpcore.evaluation.settings import Settings
from rpcore.model.fitting import fit_model
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import read_dataset, read_rows
from tests.models.conftest import table_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, "^$"),
        ({"900": np.nan}, "^$"),
        ({"origin": "east"}, "^unseen category 'east' in 'origin'$"),
        ({"900": np.nan, "920": np.nan}, r"^blank in '920', '900', with \d\d% of the importance$"),
        ({"970": 5000.0}, "'970'"),
        ({"970": 25.0}, "most out of line in '970'"),
    ],
)
def test_a_flag_comes_with_its_reason(fitted, spectra, change, reason):
    frame, y = spectra
    table = fitted(frame, y, "pls", 5).predict_table(frame[:1].assign(**change))
    assert list(table)[-2:] == ["unusual", "reason"] and table["unusual"].dtype == bool
    assert table["reason"].str.contains(reason)[0]
    assert table["unusual"][0] == (reason != "^$")


@pytest.mark.parametrize(("method", "dimension"), [("pls", 2), ("distilled", 2), ("none", None)])
def test_the_known_faults_are_flagged(public_data, method, dimension):
    train, new = (
        InputFile.from_path(public_data / f"faults/cls_{n}.csv") for n in ("train", "new")
    )
    model = fit_model(read_dataset(train), Settings(), method, dimension)
    table = table_of(model, read_rows(new, model.schema, needs=model.needs))
    flagged = table.set_index("sample")["unusual"]
    assert flagged[["unseen_site", "both_unseen", "planted_blank", "one_cell_50"]].all()
    assert flagged.filter(regex=r"^ok\d").mean() <= 0.05


def test_the_external_score_of_numbers_is_scikit_learns(fitted, spectra):
    frame, y = spectra
    model = fitted(frame[:80], y[:80], "pls", 3)
    new = frame[80:].assign(fat=(y[80:] - 1).where(y.index[80:] > 84))
    score, predicted, truth = model.external_score(new), model.predict(new)[5:], new["fat"][5:]
    assert score.figures["rows"] == 35 and score.confusion is None
    assert score.figures["rmsep"] == pytest.approx(
        metrics.root_mean_squared_error(truth, predicted)
    )
    assert score.figures["bias"] == pytest.approx(np.mean(predicted - truth))
    assert score.figures["r2"] == pytest.approx(metrics.r2_score(truth, predicted))
    assert "RMSEP" in score.text and "bias" in score.text
    with pytest.raises(ValueError, match="'fat', the target"):
        model.external_score(frame)


def test_the_external_score_of_classes_counts_an_unknown_one_as_wrong(fitted, spectra):
    frame, y = spectra
    labels = pd.Series(np.where(y > y.median(), "high", "low"), name="level")
    model = fitted(frame[:80], labels[:80], "pca", 6)
    truth, predicted = ["other", *labels[81:]], model.predict(frame[80:])
    score = model.external_score(frame[80:].assign(level=truth))
    assert score.figures["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    expected = metrics.confusion_matrix(truth, predicted)[:, :2]
    np.testing.assert_array_equal(score.confusion.set_index("actual"), expected)
    assert "never saw count as wrong: 'other'" in score.text


def test_the_card_names_learner_and_preprocessing_and_keeps_names_as_text(fitted, spectra):
    model = fitted(spectra[0], spectra[1].rename("<b>fat</b>"), "pls", learner="knn", snv=True)
    assert "nearest neighbours" in model.card["Learner"] and "SNV" in model.card["Preprocessing"]
    assert repr(model).endswith("with the knn learner and SNV>")
    assert "&lt;b&gt;fat" in model._repr_html_() and "<b>" not in model._repr_html_()


def test_warnings_are_saved_and_come_with_predictions(fitted, spectra, tmp_path):
    frame, y = spectra
    for X, target, words in [
        (frame, y.to_numpy()[::-1], "no better than guessing"),
        (frame.assign(copy=y), y, "'copy'"),
    ]:
        fitted(X, target, "pls").save(tmp_path / "model")
        with pytest.warns(UserWarning, match=words) as caught:
            load_model(tmp_path / "model").predict(X)
        assert caught[0].filename == __file__
    assert fitted(frame, y, "pls").warnings == ()
