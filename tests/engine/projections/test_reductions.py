"""PCA, PLS and RTDR's shortcut against scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA

from rpcore.engine.projections.gaussian import normal_matrix
from rpcore.engine.projections.principal import AllAxes, PartialLeastSquares, Principal
from rpcore.engine.projections.random_transform import (
    ExplicitTransform,
    RandomTransform,
    explicit_matrix,
)
from rpcore.engine.targets import Numbers, kind_of
from rpcore.engine.training import Rows, Training

SHAPES = [(80, 12), (20, 20), (15, 70)]
SOURCES = [Principal(), PartialLeastSquares(), RandomTransform(), ExplicitTransform()]


def rows_of(n, p, seed=0):
    """Training rows, their numeric target and new rows, far from centred."""
    rng = np.random.default_rng(seed)
    X = 5 + rng.standard_normal((n + 10, p)) * np.linspace(3, 0.5, p)
    return X[:n], X[:n] @ rng.standard_normal(p) + rng.standard_normal(n), X[n:]


def coordinates(source, training, dimension, X, seed=0):
    projection = source.draw(training, dimension, seed).drawn(training.X.dtype)
    return projection.apply(Rows(X, training.mean)) * projection.scale(dimension)


def assert_same_up_to_signs(found, expected, tolerance=1e-8):
    signs = np.sign(np.sum(found * expected, axis=0))
    np.testing.assert_allclose(found * signs, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("shape", SHAPES)
def test_pca_equals_scikit_learn(shape):
    X, y, new = rows_of(*shape)
    training, rank = Training(X, y, Numbers()), min(shape[0] - 1, shape[1])
    assert Principal().limit(training) == rank
    expected = PCA(rank, svd_solver="full").fit(X).transform(new)
    assert_same_up_to_signs(coordinates(Principal(), training, rank, new), expected)


@pytest.mark.parametrize("shape", [(9000, 160), (160, 9000)])
def test_pca_of_a_large_table_equals_scikit_learn_to_single_precision(shape):
    X, y, new = rows_of(*shape)
    rng = np.random.default_rng(1)
    X += (rng.standard_normal((len(X), 3)) * [3, 2, 1]) @ rng.standard_normal((3, shape[1]))
    expected = PCA(3, svd_solver="arpack", random_state=0).fit(X).transform(new)
    assert_same_up_to_signs(
        coordinates(Principal(), Training(X, y, Numbers()), 3, new), expected, 1e-3
    )


def test_pca_keeps_the_faint_directions_of_spectra():
    X, y, _ = rows_of(60, 30)
    X = X @ (np.logspace(0, -8, 30)[:, None] * stats.ortho_group.rvs(30, random_state=0))
    expected = PCA(30, svd_solver="full").fit_transform(X)
    found, spread = coordinates(Principal(), Training(X, y, Numbers()), 30, X), expected.std(axis=0)
    assert_same_up_to_signs(found / spread, expected / spread, 1e-4)


def test_repeated_rows_and_columns_add_no_rank():
    X, y, _ = rows_of(30, 8)
    assert Principal().limit(Training(np.tile(X, 3), y, Numbers())) == 8
    assert Principal().limit(Training(np.tile(X[:5], (6, 1)), y, Numbers())) == 4


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("classes", [0, 3])
def test_least_squares_on_pls_directions_is_scikit_learns_pls(shape, classes):
    X, y, new = rows_of(*shape)
    y = np.argsort(np.argsort(y)) * 3 // len(y) if classes else y
    Y, training = np.eye(3)[y] if classes else y, Training(X, y, kind_of(classes))
    for d in 1, 2, 6:
        Z, Z_new = (coordinates(PartialLeastSquares(), training, d, rows) for rows in (X, new))
        predicted = Z_new @ np.linalg.lstsq(Z, Y)[0] + Y.mean(axis=0)
        reference = PLSRegression(d, scale=False, tol=1e-20, max_iter=5000).fit(X, Y)
        np.testing.assert_allclose(predicted, reference.predict(new), atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("classes", [0, 3])
def test_pls_hands_over_the_usual_uncorrelated_scores(shape, classes):
    X, y, new = rows_of(*shape)
    y = np.argsort(np.argsort(y)) * 3 // len(y) if classes else y
    Y, training = np.eye(3)[y] if classes else y, Training(X, y, kind_of(classes))
    reference = PLSRegression(6, scale=False, tol=1e-20, max_iter=5000).fit(X, Y)
    scores, new_scores = (coordinates(PartialLeastSquares(), training, 6, at) for at in (X, new))
    assert_same_up_to_signs(new_scores, reference.transform(new), 1e-6)
    np.testing.assert_allclose(np.corrcoef(scores.T), np.eye(6), atol=1e-9)


def test_pls_goes_on_with_new_directions_once_the_target_is_explained():
    X = np.linalg.qr(rows_of(30, 6)[0] - 5)[0]
    X = np.vstack([X, -X])
    training = Training(X, X[:, 0], Numbers())
    directions = coordinates(PartialLeastSquares(), training, 6, np.eye(6))
    np.testing.assert_allclose(directions.T @ directions, np.eye(6), atol=1e-10)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_first_coordinates_do_not_depend_on_how_many_are_asked_for(source, shape):
    X, y, new = rows_of(*shape)
    few, many = (coordinates(source, Training(X, y, Numbers()), d, new) for d in (3, 11))
    np.testing.assert_allclose(few, many[:, :3], atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("width", [None, 7])
def test_the_explicit_transform_is_the_papers_matrix_and_then_pca(shape, width):
    X, y, new = rows_of(*shape)
    G = explicit_matrix(4, shape[1], width or shape[1], X.dtype)
    np.testing.assert_allclose(np.sum(G**2, axis=0), shape[1] / G.shape[1])
    found = coordinates(ExplicitTransform(width), Training(X, y, Numbers()), 5, new, seed=4)
    assert_same_up_to_signs(found, PCA(5, svd_solver="full").fit(X @ G).transform(new @ G))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("width", [None, 7])
def test_the_shortcut_equals_transform_then_pca_within_the_span(shape, width):
    """At full dimension a member is its whole matrix, rotated, which PCA does not notice."""
    X, y, new = rows_of(*shape)
    training, source = Training(X, y, Numbers()), RandomTransform(width)
    G = coordinates(source, training, source.limit(training), training.mean + np.eye(shape[1]))
    G = G @ stats.ortho_group.rvs(G.shape[1], random_state=0)
    span = PCA(Principal().limit(training), svd_solver="full").fit(X)
    within = span.inverse_transform(span.transform(new))
    expected = PCA(5, svd_solver="full").fit(X @ G).transform(within @ G)
    assert_same_up_to_signs(coordinates(source, training, 5, within), expected)
    assert_same_up_to_signs(coordinates(source, training, 5, new), expected)


@pytest.mark.parametrize(("shape", "width"), [((40, 10), 10), ((9, 30), 30), ((9, 30), 4)])
def test_the_shortcut_has_the_law_and_scale_of_a_gaussian_matrix(shape, width):
    X, y, _ = rows_of(*shape)
    training, centred, rng = Training(X, y, Numbers()), X - X.mean(axis=0), np.random.default_rng(0)
    fast = [coordinates(RandomTransform(width), training, 3, X, seed) for seed in range(500)]
    U, S, _ = np.linalg.svd(centred @ rng.normal(0, width**-0.5, (2000, shape[1], width)), False)
    fast, explicit = np.array(fast), (U * S[:, None])[:, :, :3]
    for view in (
        lambda Z: Z[:, :, 0].std(axis=1),
        lambda Z: Z[:, :, 2].std(axis=1),
        lambda Z: np.abs(Z[:, 0, 1]),
    ):
        assert stats.ks_2samp(view(fast), view(explicit)).pvalue > 0.001


@pytest.mark.parametrize("source", [Principal(), PartialLeastSquares(), AllAxes()])
def test_a_comparison_s_shortcut_on_a_wide_table_gives_the_same_coordinates(source):
    X = np.random.default_rng(0).standard_normal((30, 200))
    training = Training(X[:20], X[:20, 0], kind_of(0))
    held = Rows(X[20:], training.mean)
    whole, short = (own.draw(training, 6, 0) for own in (source, source.for_comparison(training)))
    assert type(short) is not type(whole)
    np.testing.assert_allclose(short.apply(held), whole.apply(held))


@pytest.mark.parametrize("spread", [1, np.arange(1, 851) ** -0.5, 1 + 20 * (np.arange(850) < 3)])
def test_at_a_high_rank_rtdr_keeps_as_much_variance_as_scikit_learns_pca(spread):
    X = np.random.default_rng(0).standard_normal((1300, 850)) * spread
    training = Training(X, X[:, 0], Numbers())
    G = training.axes.basis @ normal_matrix(0, 850, 850, np.float32) / 850**0.5
    usual, exact = (
        PCA(100, svd_solver=solver, random_state=0).fit_transform(X @ G)
        for solver in ("auto", "full")
    )
    found = coordinates(RandomTransform(), training, 100, X)
    kept, usually, at_most = (np.cumsum(Z.var(axis=0)) for Z in (found, usual, exact))
    assert training.X.dtype == np.float32 and kept[-1] > usually[-1]
    assert (kept > 0.985 * at_most).all() and (kept < 1.0001 * at_most).all()
    assert abs(np.corrcoef(found[:, 0], exact[:, 0])[0, 1]) > 0.999
    np.testing.assert_allclose(np.corrcoef(found.T), np.eye(100), atol=1e-3)
    np.testing.assert_allclose(
        coordinates(RandomTransform(), training, 3, X), found[:, :3], atol=1e-4
    )
