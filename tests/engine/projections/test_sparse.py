import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import subspace_angles
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge, RidgeCV

from rpcore.engine.ensembles.ensemble import fit_ensemble
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.learners.linear import Linear
from rpcore.engine.projections.gaussian import Gaussian, Targeted
from rpcore.engine.projections.principal import AllAxes, PartialLeastSquares, Principal
from rpcore.engine.projections.random_transform import RandomTransform
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Training
from rpcore.errors import InputError


@pytest.fixture(autouse=True)
def nothing_is_small(monkeypatch):
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)


@pytest.fixture
def few_axes(monkeypatch):
    monkeypatch.setattr("rpcore.engine.axes.LEADING_AXES", 10)


def counts(rows=150, features=400):
    """Mostly zeros, with three hidden factors, and a target that also needs the lesser axes."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((rows, 3))
    X = rng.poisson(0.2 * np.exp(0.5 * factors @ rng.standard_normal((3, features)))).astype(float)
    return X, factors[:, 0] + 0.1 * X @ rng.standard_normal(features)


def predictions(source, X, y, kind, dimension=None):
    training = Training(X[:120], y[:120], kind)
    recipe = Recipe(source, Linear())
    return fit_ensemble(recipe, training, dimension or source.limit(training)).predict(X[120:])


@pytest.mark.parametrize("compiled_from", [0, 10**9])
def test_implicit_centring_gives_the_dense_figures(monkeypatch, compiled_from):
    monkeypatch.setattr("rpcore.engine.sparse._COMPILED_ENTRIES", compiled_from)
    X, y = counts()
    held, plain = Training(sparse.csr_array(X), y, Numbers()), Training(X, y, Numbers())
    right, left, some = X[:4].T, X[:, :4].T, np.array([7, 3, 3])
    assert held.is_sparse and not plain.is_sparse
    for figure in (
        lambda rows: rows.X @ right,
        lambda rows: left @ rows.X,
        lambda rows: rows.X[some] @ right[:, 0],
        lambda rows: rows.cross,
        lambda rows: rows.squares,
        lambda rows: rows.mean_deviations,
        lambda rows: rows.columns(some),
        lambda rows: rows.squared_distances(some, some[::-1]),
    ):
        np.testing.assert_allclose(figure(held), figure(plain), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("shape", [(150, 400), (150, 40)])
@pytest.mark.parametrize(
    "source", [Principal(), Gaussian(), Targeted(), RandomTransform(), PartialLeastSquares()]
)
def test_with_all_its_axes_a_sparse_table_predicts_as_its_dense_form(source, shape):
    X, y = counts(*shape)
    found = predictions(source, sparse.csr_array(X), y, Numbers(), 5)
    np.testing.assert_allclose(found, predictions(source, X, y, Numbers(), 5), atol=0.01)


@pytest.mark.parametrize("shape", [(150, 400), (400, 100)])
def test_leading_axes_are_those_of_pca(few_axes, shape):
    X, y = counts(*shape)
    training = Training(sparse.csr_array(X), y, Numbers())
    axes, reference = training.axes, PCA(3, svd_solver="full").fit(X)
    assert axes.truncated and axes.rank == 10
    assert subspace_angles(axes.basis[:, :3], reference.components_.T).max() < 0.01
    scores = training.along(axes.basis)
    np.testing.assert_allclose(scores.T @ scores, np.diag(axes.spectrum), atol=0.05)


def test_a_dominant_column_does_not_hide_the_other_axes(few_axes):
    X, y = counts()
    X[:, 0] = 1e4 * (100 + y)
    spectrum = Training(sparse.csr_array(X), y, Numbers()).axes.spectrum
    reference = PCA(3, svd_solver="full").fit(X).singular_values_ ** 2
    np.testing.assert_allclose(spectrum[:3], reference, rtol=1e-3)


def test_pls_is_not_confined_to_the_leading_axes(few_axes):
    X, y = counts()
    rotations = PartialLeastSquares().draw(Training(sparse.csr_array(X), y, Numbers()), 6, 0).matrix
    reference = PLSRegression(6, scale=False).fit(X, y).x_rotations_
    np.testing.assert_allclose(np.abs(rotations), np.abs(reference), atol=1e-3)


def test_no_reduction_is_ridge_regression_on_all_features(few_axes):
    X, y = counts()
    penalty = Training(sparse.csr_array(X[:120]), y[:120], Numbers()).best_penalty
    found = predictions(AllAxes(), sparse.csr_array(X), y, Numbers())[:, 0]
    reference = Ridge(penalty).fit(X[:120], y[:120]).predict(X[120:])
    np.testing.assert_allclose(found, reference, atol=0.01)


def test_no_reduction_names_the_dense_form_s_classes(few_axes):
    X, y = counts()
    y = np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y)
    found = predictions(AllAxes(), sparse.csr_array(X), y, Classes(3)).argmax(axis=1)
    assert np.mean(found == predictions(AllAxes(), X, y, Classes(3)).argmax(axis=1)) >= 0.9


@pytest.mark.parametrize("noise", [0.5, 3])
def test_the_penalty_is_about_as_good_as_leaving_rows_out(few_axes, noise):
    X, y = counts(400, 300)
    X = np.log1p(X)
    y = y + noise * np.random.default_rng(1).standard_normal(len(y))
    penalty = Training(sparse.csr_array(X), y, Numbers()).best_penalty
    best = RidgeCV(np.logspace(-1, 5, 25)).fit(X, y).best_score_
    assert RidgeCV([penalty]).fit(X, y).best_score_ > 1.03 * best


def test_rows_that_are_all_alike_are_refused():
    with pytest.raises(InputError, match="No feature varies"):
        Training(sparse.csr_array(np.tile([0.1, 0, 3], (7, 1))), np.arange(7.0), Numbers())
