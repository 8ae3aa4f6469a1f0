"""The public estimators, used as scikit-learn's are."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.decomposition import PCA, KernelPCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rpcore import RPEClassifier, RPERegressor, RTDRClassifier, RTDRRegressor

Y = np.array(["ill", "well"] * 80)
X = np.random.default_rng(0).standard_normal((160, 10)) + 1.6 * (Y == "ill")[:, None]
TRAIN, TEST = (X[:100], Y[:100]), (X[100:], Y[100:])


@pytest.mark.parametrize("kind", [RPEClassifier, RTDRClassifier])
@pytest.mark.parametrize("learner", ["linear", "qda", "knn", "tree", "mlp", SVC()])
def test_every_learner_learns(kind, learner):
    model = kind(learner, 5, 5, random_state=0).fit(*TRAIN)
    assert model.score(*TEST) > 0.9
    np.testing.assert_allclose(model.predict_proba(TEST[0]).sum(axis=1), 1)


@pytest.mark.parametrize("kind", [RPERegressor, RTDRRegressor])
def test_a_grid_search_over_a_pipeline_finds_the_higher_dimension(kind):
    X, y = make_regression(80, 8, noise=5, random_state=0)
    X[::7, 2] = np.nan
    pipeline = make_pipeline(
        SimpleImputer(), StandardScaler(), kind(n_estimators=3, random_state=0)
    )
    name = f"{kind.__name__.lower()}__n_components"
    search = GridSearchCV(pipeline, {name: [1, 8]}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {name: 8}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("kind", [RPEClassifier, RTDRClassifier])
def test_a_grid_search_reaches_the_learners_parameters(kind):
    model = kind(SVC(), 5, 3, random_state=0)
    search = GridSearchCV(model, {"estimator__gamma": [1e4, 0.1]}, cv=2, error_score="raise")
    assert search.fit(*TRAIN).best_params_ == {"estimator__gamma": 0.1}


@pytest.mark.filterwarnings("ignore:.*(connected components|sparsity structure)")
@pytest.mark.parametrize(
    "reducer",
    ["kernel-pca", "isomap", KernelPCA(kernel="poly"), make_pipeline(StandardScaler(), PCA())],
)
def test_rtdr_takes_other_reducers(reducer):
    model = RTDRClassifier("linear", 4, 3, reducer=reducer, random_state=0).fit(*TRAIN)
    plain = RTDRClassifier("linear", 4, 3, random_state=0).fit(*TRAIN)
    assert model.score(*TEST) > 0.85
    assert not np.allclose(model.predict_proba(TEST[0]), plain.predict_proba(TEST[0]))


@pytest.mark.parametrize(
    "final",
    ["ridge", "linear", "qda", "knn", "tree", "mlp", "paper-mlp", LogisticRegression(), SVC()],
)
def test_rtdr_takes_other_second_levels(final):
    model = RTDRClassifier("linear", 3, 5, final_estimator=final, random_state=0)
    assert model.fit(*TRAIN).score(*TEST) > 0.9


def test_rtdr_takes_a_splitter_that_needs_the_groups():
    model = RTDRClassifier("knn", 3, 3, cv=GroupKFold(3), random_state=0)
    assert model.fit(*TRAIN, groups=np.arange(100) // 10).score(*TEST) > 0.9


@pytest.mark.filterwarnings("error")
def test_the_default_dimension_is_the_papers_rule():
    wide = np.random.default_rng(0).standard_normal((100, 200))
    assert RPEClassifier(n_estimators=1).fit(wide, TRAIN[1]).n_components_ == 148
    assert RPEClassifier(n_estimators=1, eps=0.5).fit(wide, TRAIN[1]).n_components_ == 37


def test_a_jl_dimension_above_the_features_falls_back_to_them_with_a_warning():
    with pytest.warns(UserWarning, match="10 features, the JL dimension 148.*n_components_=10"):
        model = RPEClassifier(n_estimators=3, random_state=0).fit(*TRAIN)
    assert (model.n_components, model.n_components_) == ("jl", 10)
    asked = RPEClassifier("linear", 10, 3, random_state=0).fit(*TRAIN)
    np.testing.assert_array_equal(model.predict_proba(X), asked.predict_proba(X))


def test_rtdr_stops_at_the_rank_with_a_warning():
    with pytest.warns(UserWarning, match="n_components=9 is more than.*n_components_=5"):
        assert RTDRRegressor(n_components=9).fit(X[:6], X[:6, 0]).n_components_ == 5


@pytest.mark.parametrize("kind", [RPEClassifier, RTDRClassifier])
@pytest.mark.parametrize("learner", ["linear", "tree", ExtraTreesClassifier(1)])
def test_the_seed_alone_decides_the_result(kind, learner):
    def probabilities(seed, jobs):
        model = kind(learner, 1, 6, n_jobs=jobs, random_state=seed).fit(*TRAIN)
        return pickle.loads(pickle.dumps(model)).predict_proba(TEST[0])

    first = probabilities(0, None)
    np.testing.assert_array_equal(first, probabilities(0, 3))
    assert not np.array_equal(first, probabilities(1, None))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RPEClassifier("svm", 2), "no learner 'svm'. Choose one of linear"),
        (RPEClassifier(n_components=0), "n_components is a whole number from 1"),
        (RPEClassifier(n_estimators=2.5), "n_estimators is a whole number"),
        (RPEClassifier(eps=1), "eps lies between 0 and 1"),
        (RPEClassifier(projection="sparse"), "'gaussian' or 'targeted'"),
        (RPEClassifier(voting="hard"), "'soft' or 'threshold'"),
        (RPERegressor("qda", 2), "qda predicts classes"),
        (RTDRClassifier(reducer="umap"), "no reducer 'umap'"),
        (RTDRClassifier(reducer=StandardScaler()), "has no n_components"),
        (RTDRClassifier(cv=ShuffleSplit(random_state=0)), "each row exactly once"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, (Y == "ill") * 1)
