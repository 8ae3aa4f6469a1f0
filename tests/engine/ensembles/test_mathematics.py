"""Each ensemble against the same steps taken by hand with scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rpcore import RPEClassifier, RPERegressor, RTDRClassifier, RTDRRegressor
from rpcore.data.samples import off_axis
from rpcore.engine.learners.mlp import MLP

RNG = np.random.default_rng(0)
X, NEW = RNG.standard_normal((70, 12)) + 3, RNG.standard_normal((20, 12)) + 3
VALUES = X[:, 0] * X[:, 1] + RNG.standard_normal(70)
LABELS = np.digitize(VALUES, np.quantile(VALUES, [0.3, 0.7]))


class Recorder(RegressorMixin, BaseEstimator):
    """Shows the coordinates that each member is given."""

    given = []  # noqa: RUF012

    def fit(self, Z, y):
        self.given.append(Z)
        return self

    def predict(self, Z):
        return Z[:, 0]


def members_of(model):
    """Each member's (p, d) matrix, solved from the coordinates that its learner gets."""
    Recorder.given.clear()
    model.set_params(estimator=Recorder()).fit(X, VALUES)
    return [np.linalg.lstsq(X - X.mean(axis=0), Z)[0] for Z in Recorder.given]


def test_rpe_draws_independent_gaussian_matrices_over_root_d():
    matrices = np.array(members_of(RPERegressor(n_components=5, n_estimators=60, random_state=0)))
    assert matrices.shape == (60, 12, 5)
    assert stats.kstest(matrices.ravel() * np.sqrt(5), "norm").pvalue > 0.01
    assert np.linalg.matrix_rank(matrices.reshape(60, -1)) == 60


def test_rpe_is_the_sum_rule_and_votes_are_counted():
    options = {"n_components": 4, "n_estimators": 7, "random_state": 0}
    members = [
        LinearDiscriminantAnalysis().fit(X @ G, LABELS).predict_proba(NEW @ G)
        for G in members_of(RPERegressor(**options))
    ]
    model = RPEClassifier(LinearDiscriminantAnalysis(), **options).fit(X, LABELS)
    np.testing.assert_allclose(model.predict_proba(NEW), np.mean(members, axis=0), atol=1e-10)
    with pytest.warns(UserWarning, match="most votes win"):
        model.set_params(voting="threshold").fit(X, LABELS)
    votes = np.eye(3)[np.argmax(members, axis=2)]
    np.testing.assert_allclose(model.predict_proba(NEW), votes.mean(axis=0), atol=1e-10)


def test_the_fitted_threshold_makes_the_fewest_training_errors():
    options, y = {"n_components": 2, "n_estimators": 15, "random_state": 0}, LABELS == 0
    votes = sum(
        LinearDiscriminantAnalysis().fit(X @ G, y).predict(X @ G) * 1
        for G in members_of(RPERegressor(**options))
    )
    errors = [np.sum((votes > cut) != y) for cut in range(15)]
    model = RPEClassifier(LinearDiscriminantAnalysis(), voting="threshold", **options).fit(X, y)
    assert np.sum(model.predict(X) != y) == min(errors) < errors[7]


def test_an_rtdr_member_is_uncorrelated_and_sorted_but_is_not_pca():
    matrices = members_of(RTDRRegressor(n_components=4, n_estimators=3, cv=None, random_state=0))
    first_axis = PCA(1).fit_transform(X)[:, 0]
    for G in matrices:
        np.testing.assert_allclose(np.corrcoef((X @ G).T), np.eye(4), atol=1e-10)
        assert (np.diff((X @ G).var(axis=0)) < 0).all()
        assert abs(np.corrcoef(X @ G[:, 0], first_axis)[0, 1]) < 0.99


@pytest.mark.parametrize("cv", [None, KFold(4)])
def test_rtdr_stacks_its_members_outputs(cv):
    options = {"n_components": 3, "n_estimators": 5, "random_state": 0}
    learner, matrices = KNeighborsRegressor(), members_of(RTDRRegressor(cv=None, **options))
    new = [learner.fit(X @ G, VALUES).predict(NEW @ G) for G in matrices]
    level_one = [
        cross_val_predict(learner, X @ G, VALUES, cv=cv)
        if cv
        else learner.fit(X @ G, VALUES).predict(X @ G)
        for G in matrices
    ]
    for final in LinearRegression(), KNeighborsRegressor(3, weights="distance"):
        expected = make_pipeline(StandardScaler(), final).fit(np.transpose(level_one), VALUES)
        model = RTDRRegressor(learner, final_estimator=final, cv=cv, **options).fit(X, VALUES)
        np.testing.assert_allclose(model.predict(NEW), expected.predict(np.transpose(new)), 1e-6)


def test_the_papers_second_level_reads_the_members_outputs_as_they_are(monkeypatch):
    given, fit = [], MLP.fit
    monkeypatch.setattr(
        MLP, "fit", lambda self, rows, *rest: given.append(rows.Z.copy()) or fit(self, rows, *rest)
    )
    options = {"n_components": 3, "n_estimators": 5, "cv": None, "random_state": 0}
    learner = LinearDiscriminantAnalysis()
    outputs = [
        learner.fit(X @ G, LABELS).predict_proba(X @ G)
        for G in members_of(RTDRRegressor(**options))
    ]
    RTDRClassifier(learner, final_estimator="paper-mlp", **options).fit(X, LABELS)
    np.testing.assert_allclose(given[0], np.hstack(outputs), atol=1e-6)


def test_trees_are_cross_fitted_before_they_are_stacked():
    noise = np.random.default_rng(1).permutation(LABELS % 2)

    def confidence(cv):
        model = RTDRClassifier("tree", 3, cv=cv, random_state=0).fit(X, noise)
        return model.predict_proba(X).max(axis=1).mean()

    assert confidence("auto") < 0.8 < 0.95 < confidence(None)


def test_selecting_and_targeting_find_a_signal_among_many_idle_features():
    rng = np.random.default_rng(0)
    wide, y = rng.standard_normal((700, 100)), np.arange(700) % 2
    wide[:, :3] += 1.5 * y[:, None]

    def accuracy(**options):
        model = RPEClassifier(n_components=2, n_estimators=10, random_state=0, **options)
        return model.fit(wide[:200], y[:200]).score(wide[200:], y[200:])

    assert accuracy() + 0.05 < min(accuracy(n_candidates=30), accuracy(projection="targeted"))


def test_rtdr_finds_the_signal_that_pca_discards():
    """The RTDR paper's two-feature example."""
    data = off_axis(600, 2)
    train, test = (data.X[:300], data.y[:300]), (data.X[300:], data.y[300:])
    pca = make_pipeline(PCA(1), LinearDiscriminantAnalysis()).fit(*train)
    rtdr = RTDRClassifier(n_components=1, random_state=0).fit(*train)
    assert pca.score(*test) < 0.6 < 0.95 < rtdr.score(*test)


@pytest.mark.parametrize("kind", [RPERegressor, RTDRRegressor])
@pytest.mark.parametrize("learner", ["linear", "knn"])
def test_units_and_origins_change_no_prediction(kind, learner):
    model = kind(learner, 4, 5, random_state=0)
    expected = model.fit(X, VALUES).predict(NEW)
    found = model.fit(1e4 * X - 7, 1e-3 * VALUES + 2).predict(1e4 * NEW - 7)
    np.testing.assert_allclose(1e3 * (found - 2), expected, 1e-6)
