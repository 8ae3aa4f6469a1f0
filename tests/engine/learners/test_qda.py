import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from rpcore.engine.learners.quadratic import QDA
from rpcore.engine.targets import Classes
from rpcore.engine.training import Projected

DIMS = [1, 2, 3, 4, 5]


def rows_of(sizes, penalty):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(len(sizes)), sizes)
    Z = rng.standard_normal((len(y), 5)) @ (np.eye(5) + 0.2) * (1 + y[:, None] / 2) + y[:, None]
    rows = Projected(Z, y, Classes(len(sizes)))
    rows.penalty = penalty
    return rows, 1 + rng.standard_normal((20, 5))


def by_definition(rows, d, new, kept=slice(None)):
    """Classes are fitted to the `kept` rows; the pooled scatter is always that of all rows."""
    Z, y, n = rows.Z[:, :d], rows.y, len(rows.y)
    pooled = sum(np.sum(y == k) * np.atleast_2d(np.cov(Z[y == k].T, ddof=0)) for k in set(y))
    logits = []
    for k in range(rows.kind.outputs):
        own = Z[kept][y[kept] == k]
        scatter = len(own) * np.cov(own.T, ddof=0)
        covariance = (scatter + pooled / n) / (len(own) + 1) + rows.penalty * np.eye(d) / n
        covariance /= 1 + rows.penalty * d / np.trace(pooled)
        density = stats.multivariate_normal(own.mean(axis=0), covariance).logpdf(new[:, :d])
        logits.append(np.log(len(own)) + density)
    return softmax(logits, axis=0)


def test_with_many_rows_it_is_scikit_learns_at_every_dimension():
    rows, new = rows_of([3000, 2000, 4000], 1e-9)
    for d, output in zip(DIMS, QDA().fit(rows, DIMS, 0).predict(new, DIMS), strict=True):
        reference = QuadraticDiscriminantAnalysis().fit(rows.Z[:, :d], rows.y)
        np.testing.assert_allclose(output.T, reference.predict_proba(new[:, :d]), atol=1e-3)


@pytest.mark.parametrize("penalty", [1e-6, 20])
def test_it_follows_its_definition_even_with_fewer_rows_than_dimensions(penalty):
    rows, new = rows_of([20, 3, 9], penalty)
    for d, output in zip(DIMS, QDA().fit(rows, DIMS, 0).predict(new, DIMS), strict=True):
        np.testing.assert_allclose(output, by_definition(rows, d, new), atol=1e-8)


def test_without_a_penalty_leaving_a_row_out_equals_refitting_its_class():
    rows, _ = rows_of([12, 4, 9], 1e-8)
    for d, outputs in zip([1, 5], QDA().leave_one_out(rows, [1, 5]), strict=True):
        for row, output in enumerate(outputs.T):
            refit = by_definition(rows, d, rows.Z[[row]], np.arange(25) != row)
            np.testing.assert_allclose(output, refit, atol=1e-5)


def test_a_class_without_rows_gets_no_probability():
    rows, new = rows_of([10, 0, 10], 1.0)
    outputs = QDA().fit(rows, DIMS, 0).predict(new, DIMS)
    np.testing.assert_allclose(outputs[:, 0] + outputs[:, 2], 1)


def test_a_heavy_linear_penalty_does_not_hide_a_difference_in_spread():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    Z = rng.standard_normal((600, 5)) * (1 + y[:, None])
    rows = Projected(Z[:400], y[:400], Classes(2))
    rows.penalty = 1e9
    outputs = QDA().fit(rows, [5], 0).predict(Z[400:], [5])[0]
    assert outputs[y[400:], np.arange(200)].mean() > 0.6
