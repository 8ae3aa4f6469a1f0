"""The ridge term must not handicap a learner, least of all the rival on all features."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV

from rpcore import compare
from rpcore.engine.learners.linear import Linear
from rpcore.engine.learners.quadratic import QDA
from rpcore.engine.projections.principal import AllAxes
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected, Training


def penalised(Z, y, penalty):
    rows = Projected(Z, y, Classes(y.max() + 1))
    rows.penalty = penalty
    return rows


def uneven_classes(n=90, p=6):
    y = (np.arange(n) % 5 == 0) + 2 * (np.arange(n) % 5 == 1)
    return np.random.default_rng(0).standard_normal((n, p)) + 2 * np.eye(3, p)[y], y


@pytest.mark.parametrize("penalty", [0.1, 100, 1e5])
def test_lda_is_scikit_learns_shrinkage_at_every_dimension(penalty):
    Z, y = uneven_classes()
    dims = [1, 3, 6]
    outputs = Linear().fit(penalised(Z, y, penalty), dims, 0).predict(Z, dims)
    for d, output in zip(dims, outputs, strict=True):
        trace = sum(np.sum(y == k) * Z[y == k, :d].var(axis=0).sum() for k in range(3))
        shrinkage = penalty * d / (penalty * d + trace)
        plain = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(Z[:, :d], y)
        np.testing.assert_allclose(output.T, plain.predict_proba(Z[:, :d]), atol=1e-9)


@pytest.mark.parametrize("learner", [Linear(), QDA()])
def test_a_heavy_penalty_does_not_leave_the_decision_to_the_priors(learner):
    Z, y = uneven_classes()
    (output,) = learner.fit(penalised(Z, y, 1e4), [6], 0).predict(Z, [6])
    assert np.mean(output.argmax(axis=0)[y > 0] == y[y > 0]) > 0.7


def test_qda_at_one_dimension_does_not_depend_on_the_others():
    Z, y = uneven_classes()
    rows, dims = penalised(Z, y, 200), [1, 3, 6]
    together, left_out = QDA().fit(rows, dims, 0), QDA().leave_one_out(rows, dims)
    for at, d in enumerate(dims):
        alone = QDA().fit(rows, [d], 0)
        np.testing.assert_allclose(together.predict(Z, [d]), alone.predict(Z, [d]))
        np.testing.assert_allclose(left_out[at], QDA().leave_one_out(rows, [d])[0])


@pytest.mark.parametrize("learner", [Linear(), QDA()])
def test_classes_without_scatter_are_told_apart(learner):
    y = np.arange(12) % 2
    Z = np.outer(y, [1.0, 2.0])
    outputs = learner.fit(penalised(Z, y, 1.0), [1, 2], 0).predict(Z, [1, 2])
    np.testing.assert_allclose(outputs[:, 1], [y, y], atol=1e-9)


@pytest.mark.parametrize("shape", [(40, 300), (80, 10)])
def test_all_axes_take_the_penalty_of_least_leave_one_out_error(shape):
    rng = np.random.default_rng(1)
    X = rng.standard_normal(shape) / np.arange(1, shape[1] + 1)
    training = Training(X, X[:, :8].sum(axis=1) + 0.5 * rng.standard_normal(len(X)), Numbers())
    penalties = training.axes.spectrum[0] * 10.0 ** np.arange(1, -6, -0.25)
    plain = RidgeCV(penalties).fit(X, training.y)
    assert AllAxes().penalty(training) == pytest.approx(plain.alpha_)


def test_no_reduction_is_level_with_full_rank_pca_on_a_wide_uneven_table():
    rng = np.random.default_rng(2)
    y = (np.arange(60) % 3 == 0).astype(int)
    X = rng.standard_normal((60, 2000)) + 0.3 * y[:, None] * (np.arange(2000) < 800)
    scores = compare(X, y, methods="pca,none", dims=[47], jobs=1).scores
    brier = scores[scores.metric == "brier"].groupby("method").value.mean()
    assert brier["none"] < brier["pca"] + 0.02
