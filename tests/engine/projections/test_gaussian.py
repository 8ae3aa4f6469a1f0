import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import f_classif, r_regression
from sklearn.random_projection import johnson_lindenstrauss_min_dim

from rpcore.engine.projections.gaussian import (
    Gaussian,
    Targeted,
    association_of,
    empirical_dimension,
    normal_matrix,
    proven_dimension,
    share_below,
)
from rpcore.engine.projections.rotation import rotation_matrix
from rpcore.engine.targets import Numbers, kind_of
from rpcore.engine.training import Rows, Training

FLOAT = np.dtype(np.float64)


def matrix_of(source, training, dimension, seed):
    """(p, d), read off by projecting the unit vectors."""
    projection, p = source.draw(training, dimension, seed).drawn(FLOAT), training.n_features
    return projection.apply(Rows(np.eye(p), np.zeros(p))) * projection.scale(dimension)


def test_entries_are_independent_standard_normals():
    matrix, other = normal_matrix(0, 5000, 20, FLOAT), normal_matrix(1, 5000, 20, FLOAT)
    assert stats.kstest(matrix.ravel(), "norm").pvalue > 0.01
    correlations = np.corrcoef(np.hstack([matrix, other]).T)
    assert np.abs(correlations - np.eye(40)).max() < 4.5 / np.sqrt(5000)


def test_the_first_columns_do_not_depend_on_how_many_are_drawn():
    np.testing.assert_array_equal(
        normal_matrix(3, 7, 50, FLOAT)[:, :2], normal_matrix(3, 7, 2, FLOAT)
    )


@pytest.mark.parametrize("dimension", [1, 4, 30])
def test_squared_distances_follow_chi_squared_over_d(dimension):
    rng = np.random.default_rng(0)
    training = Training(rng.standard_normal((5, 40)), np.arange(5.0), Numbers())
    gaps = np.array([rng.standard_normal(40), np.eye(40)[0], np.ones(40)])
    after = [gaps @ matrix_of(Gaussian(), training, dimension, seed) for seed in range(1000)]
    for ratios in (np.sum(np.square(after), axis=2) / np.sum(gaps**2, axis=1)).T:
        assert stats.kstest(ratios * dimension, stats.chi2(dimension).cdf).pvalue > 0.001


def test_the_rule_of_thumb_gives_the_papers_dimension_and_leaves_pairs_outside():
    assert empirical_dimension(1000, 0.25) == 222
    below, above = share_below(np.array([0.75, 1.25]), 222)
    np.testing.assert_allclose([below, above], stats.chi2(222).cdf([0.75 * 222, 1.25 * 222]))
    assert below + 1 - above == pytest.approx(0.009, abs=0.0005)


@pytest.mark.parametrize("rows", [2, 72, 1000, 70_000])
@pytest.mark.parametrize("eps", [0.05, 0.25, 0.9])
def test_the_proven_bound_is_scikit_learns_and_expects_under_one_pair_outside(rows, eps):
    d = proven_dimension(rows, eps)
    assert d == johnson_lindenstrauss_min_dim(rows, eps=eps)
    outside = share_below(1 - eps, d) + 1 - share_below(1 + eps, d)
    assert outside * rows * (rows - 1) / 2 < 1


@pytest.mark.parametrize("classes", [0, 3])
def test_targeting_weights_features_in_order_of_association_and_keeps_the_variance(classes):
    rng = np.random.default_rng(0)
    y = np.minimum(np.arange(60) % 5, 2) if classes else rng.standard_normal(60)
    X = (rng.standard_normal((60, 8)) + np.outer(y, np.linspace(0, 1, 8))) * rng.uniform(1, 9, 8)
    if classes:
        between = f_classif(X, y)[0] * (3 - 1)
        association = between / (between + 60 - 3)
    else:
        association = r_regression(X, y) ** 2
    training = Training(X, y, kind_of(classes))
    weights = matrix_of(Targeted(), training, 4, 0) / matrix_of(Gaussian(), training, 4, 0)
    np.testing.assert_allclose(association_of(training), association)
    np.testing.assert_allclose(weights, np.tile(weights[:, :1], 4))
    assert (np.diff(weights[np.argsort(association), 0]) > 0).all()
    assert (X * weights[:, 0]).var(axis=0).sum() == pytest.approx(X.var(axis=0).sum())


def test_rotations_are_proper_and_uniform():
    rotations = np.array([rotation_matrix(seed, 3, 3) for seed in range(2000)])
    np.testing.assert_allclose(rotations @ rotations.mT - np.eye(3), 0, atol=1e-12)
    np.testing.assert_allclose(np.linalg.det(rotations), 1)
    for entries in rotations.reshape(-1, 9).T:  # a coordinate on the sphere is uniform
        assert stats.kstest(entries, stats.uniform(-1, 2).cdf).pvalue > 0.001


@pytest.fixture
def wide():
    X = np.random.default_rng(0).standard_normal((30, 1200))
    training = Training(X[:20], X[:20, 0], Numbers())
    return X - training.mean, training, Gaussian().for_comparison(training)


def test_drawing_in_the_span_keeps_every_inner_product_on_average(wide):
    X, training, source = wide
    projection = source.draw(training, 20_000, 0)
    Z = np.vstack([projection.apply(rows) for rows in (training, Rows(X[20:], np.zeros(1200)))])
    np.testing.assert_allclose(Z @ Z.T / 20_000, X @ X.T, atol=0.04 * 1200)


def test_in_the_span_held_out_distances_follow_the_chi_squared_law(wide):
    X, training, source = wide
    held = Rows(X[20:22], np.zeros(1200))
    gaps = [np.diff(source.draw(training, 4, seed).apply(held), axis=0) for seed in range(500)]
    ratios = np.square(gaps).sum(axis=(1, 2)) / np.square(X[20] - X[21]).sum()
    assert stats.kstest(ratios, "chi2", (4,)).pvalue > 0.01


def test_draws_in_the_span_are_nested(wide):
    X, training, source = wide
    held = Rows(X[20:], np.zeros(1200))
    few, many = (source.draw(training, d, 0).apply(held) for d in (3, 9))
    np.testing.assert_allclose(few, many[:, :3])


def test_only_plain_draws_on_many_columns_go_through_the_span(wide):
    X, training, source = wide
    plain, targeted = Gaussian(), Targeted()
    assert type(source) is not Gaussian
    assert targeted.for_comparison(training) is targeted
    assert plain.for_comparison(Training(X[:, :100], X[:, 0], Numbers())) is plain


def test_at_full_rank_a_draw_on_the_axes_is_a_gaussian_matrix_with_its_moments():
    X = np.random.default_rng(0).standard_normal((1300, 1000))
    training = Training(X[:1200], X[:1200, 0], Numbers())
    projection = Gaussian().for_comparison(training).draw(training, 20, 0)
    matrix, held = projection.basis @ projection.matrix, Rows(X[1200:], training.mean)
    assert stats.kstest(matrix.ravel(), "norm").pvalue > 0.01
    np.testing.assert_allclose(projection.apply(held), held.X @ matrix, atol=1e-2)
    Z, (_, gram, cross) = training.X @ matrix, projection.moments(training)
    np.testing.assert_allclose(gram, Z.T @ Z, atol=1e-4 * gram.max())
    np.testing.assert_allclose(cross, Z.T @ training.Y, atol=1e-4 * np.abs(cross).max())
