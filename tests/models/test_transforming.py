import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import normalize, scale

from rpcore import load_model
from rpcore.evaluation.methods import METHODS

WIDTHS = {"rpe": 6, "rpe-targeted": 6, "rpe-selected": 6, "rtdr": 4, "pca-budget": 4}
EMBEDDINGS = np.random.default_rng(0).standard_normal((150, 12)) / np.arange(1, 13) + 0.3

pytestmark = pytest.mark.filterwarnings("ignore:.*(no better than guessing|Trust this one)")


@pytest.mark.parametrize(
    "method", [name for name, own in METHODS.items() if "regression" in own.tasks]
)
def test_every_method_gives_the_numbers_that_it_reads(fitted, spectra, method):
    frame, y = spectra
    model = fitted(frame, y, method)
    reduced = model.transform(frame, fitted=True)
    assert reduced.shape == (120, WIDTHS.get(method, 2) if METHODS[method].reduces else 14)
    np.testing.assert_allclose(model.transform(frame[7:8], fitted=True), reduced[7:8], atol=1e-12)
    if method not in ("forest", "rotation", "average"):  # the others are linear in those numbers
        predicted = model.predict(frame)
        assert LinearRegression().fit(reduced, predicted).score(reduced, predicted) > 1 - 1e-9


def test_pca_is_scikit_learns_on_scaled_columns(fitted, planted):
    dataset = planted()
    found = fitted(dataset.X, dataset.y, "pca").transform(dataset.X)
    expected = PCA(2).fit_transform(scale(dataset.X))
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-8)


def test_a_panel_needs_only_its_columns_and_keeps_their_names_and_units(fitted, spectra, tmp_path):
    frame, y = spectra
    fitted(frame, y, "panel").save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.features == tuple(frame) and model.features_used == ("920", "950")
    few = frame[["950", "920"]]
    pd.testing.assert_frame_equal(model.transform(few), frame[["920", "950"]])
    whole = model.predict_table(frame)
    assert whole["unusual"].mean() < 0.05
    pd.testing.assert_frame_equal(model.predict_table(few), whole)
    pd.testing.assert_frame_equal(model.predict_table(frame.assign(**{"900": 1e9})), whole)
    for array in frame.to_numpy(), frame[["920", "950"]].to_numpy():
        np.testing.assert_array_equal(model.predict(array), whole["prediction"])
    with pytest.raises(ValueError, match="'950'"):
        model.transform(frame[["920"]])


@pytest.mark.parametrize("step", [{"snv": True}, {"derivative": 1}, {"library_size": True}])
def test_a_panel_after_a_step_that_mixes_columns_says_that_it_needs_all(fitted, spectra, step):
    frame, y = spectra[0].drop(columns="origin"), spectra[1]
    model = fitted(frame, y, "panel", **step)
    assert model.features_used == tuple(frame)
    with pytest.warns(UserWarning, match=f"{next(iter(step))}.*all 12 columns are still needed"):
        model.transform(frame)


def test_a_model_of_some_wavelengths_needs_no_others(fitted, spectra):
    frame, y = spectra
    model = fitted(frame, y, "pls", wavelengths=(915, 965))
    narrow = frame.drop(columns=["900", "1010"]).rename(columns={"920": "920.0"})
    pd.testing.assert_frame_equal(model.predict_table(narrow), model.predict_table(frame))


def test_without_a_target_a_model_transforms_and_refuses_to_predict(fitted, tmp_path):
    fitted(EMBEDDINGS, None, "pca", 3).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    expected = PCA(3).fit_transform(EMBEDDINGS)
    np.testing.assert_allclose(np.abs(model.transform(EMBEDDINGS)), np.abs(expected), atol=1e-8)
    assert "recall" in model.card["Held out"] and model.classes == ()
    for call in model.predict, model.predict_proba, model.predict_table:
        with pytest.raises(ValueError, match=r"without a target.*Use transform"):
            call(EMBEDDINGS)


def test_for_cosine_the_origin_stays(fitted):
    found = fitted(EMBEDDINGS, None, "pca", 3, distance="cosine").transform(EMBEDDINGS)
    expected = TruncatedSVD(3, algorithm="arpack").fit(normalize(EMBEDDINGS)).transform(EMBEDDINGS)
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-8)


def test_truncation_gives_the_first_columns(fitted):
    model = fitted(EMBEDDINGS, None, "truncate", 3)
    np.testing.assert_array_equal(model.transform(EMBEDDINGS), EMBEDDINGS[:, :3])


@pytest.mark.parametrize("method", ["pls", "rpe", "rtdr", "panel", "distilled", "none"])
def test_a_model_of_sparse_rows_treats_dense_ones_alike(fitted, method, monkeypatch):
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    counts = np.random.default_rng(0).poisson(0.4, (150, 20)).astype(float)
    y = counts[:, 3] > counts[:, 5]
    model = fitted(sparse.csr_matrix(counts), y, method, log=True)
    for call in model.transform, model.predict_proba:
        np.testing.assert_allclose(call(sparse.csr_matrix(counts)), call(counts), atol=1e-4)
    if method in ("pls", "panel", "none"):
        assert set(model.importance["feature"][:2]) == {"col4", "col6"}
