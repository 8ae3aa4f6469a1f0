import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.utils import estimator_checks

from rpcore import Reducer, RPERegressor
from rpcore.evaluation.methods import CHOOSABLE, METHODS

REDUCING = [name for name, method in METHODS.items() if method.reduces]
X = np.random.default_rng(0).standard_normal((90, 8)) * np.arange(1, 9) + 5
Y = X[:, 1] - X[:, 2] + 0.1 * np.random.default_rng(1).standard_normal(90)
FRAME = pd.DataFrame(X, index=range(100, 190), columns=list("abcdefgh"))


@pytest.mark.filterwarnings("ignore:.*more than these data can give")
@estimator_checks.parametrize_with_checks(
    [Reducer(method, n_candidates=2) for method in (*REDUCING, "none")]
    + [Reducer("rtdr", n_estimators=3)]
)
def test_follows_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("method", ["distilled", "panel", "none"])
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_names_and_frames_follow_scikit_learn(method, check):
    getattr(estimator_checks, check)("Reducer", Reducer(method, random_state=0))


def test_pca_and_pls_are_scikit_learns():
    found = Reducer("pca", 3).fit_transform(X)
    np.testing.assert_allclose(np.abs(found), np.abs(PCA(3).fit_transform(X)), atol=1e-9)
    Z = Reducer("pls", 3).fit(X, Y).transform(X)
    expected = PLSRegression(3, scale=False).fit(X, Y).predict(X)
    np.testing.assert_allclose(LinearRegression().fit(Z, Y).predict(Z), expected, atol=1e-8)


@pytest.mark.parametrize("method", CHOOSABLE)
def test_the_components_give_the_reduced_rows(method):
    reducer = Reducer(method, 3, random_state=0, n_candidates=2).fit(X[:60], Y[:60])
    expected = (X[60:] - reducer.mean_) @ reducer.components_.T
    np.testing.assert_allclose(reducer.transform(X[60:]), expected, atol=1e-9)
    assert expected.shape[1] == (3 if method in REDUCING else 8)


def test_an_ensembles_members_are_the_estimators():
    reducer = Reducer("rpe", 2, random_state=4, n_estimators=3).fit(X)
    model = RPERegressor(n_components=2, n_estimators=3, random_state=4).fit(X, Y)
    np.testing.assert_allclose(reducer.transform(X)[:, 4:], model.project(X, 2))
    assert reducer.get_feature_names_out()[4] == "member_3_rpe_1"


def test_a_panel_hands_over_its_columns_as_they_are():
    reduced = (
        Reducer("panel", random_state=0).set_output(transform="pandas").fit_transform(FRAME, Y)
    )
    assert set(reduced) == {"b", "c"}
    pd.testing.assert_frame_equal(reduced, FRAME[list(reduced)])


def test_whole_numbers_are_classes_or_a_quantity_as_told():
    grades = np.searchsorted(np.quantile(Y, [0.25, 0.5, 0.75]), Y)

    def reduced(y, task=None):
        return Reducer("pls", task=task, random_state=0).fit_transform(X, y)

    np.testing.assert_array_equal(reduced(grades), reduced(np.array(list("abcd"))[grades]))
    assert not np.allclose(reduced(grades), reduced(grades, "regression"))
    with pytest.raises(ValueError, match="y holds labels"):
        reduced(grades.astype(str), "regression")
    with pytest.raises(ValueError, match="requires y"):
        reduced(None)


def test_groups_reach_the_inner_folds():
    reducer = Reducer("rpe-selected", random_state=0)
    assert reducer.fit(X, Y, groups=np.arange(90) // 3).transform(X).shape == (90, 2)
    with pytest.raises(ValueError, match="all of one group"):
        reducer.fit(X, Y, groups=np.zeros(90))


@pytest.mark.parametrize("method", ["pca", "pls", "rpe", "panel", "truncate"])
def test_rows_that_stay_sparse_give_the_dense_numbers(method, monkeypatch):
    counts = np.where(X > 6, X, 0)
    expected = Reducer(method, random_state=0).fit_transform(counts, Y)
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    found = Reducer(method, random_state=0).fit_transform(sparse.csc_matrix(counts), Y)
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-3)
