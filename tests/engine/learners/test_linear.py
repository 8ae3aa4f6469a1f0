import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from rpcore.engine.learners.linear import Hyperplanes, Linear
from rpcore.engine.targets import Classes, Numbers, kind_of
from rpcore.engine.training import Projected

DIMS = list(range(1, 9))
NEGLIGIBLE = 1e-9


def rows_of(classes, penalty, n=40, dtype=np.float64):
    """Correlated, off-centre coordinates with classes of unequal size, and new rows."""
    rng = np.random.default_rng(0)
    Z = (rng.standard_normal((n + 15, 8)) @ (np.eye(8) + 0.3) + 2).astype(dtype)
    y = Z[:n, :3].sum(axis=1) + 2 * rng.standard_normal(n)
    if classes:
        y = np.digitize(y, np.quantile(y, [0.2, 0.55][: classes - 1]))
    rows = Projected(Z[:n], y, kind_of(classes))
    rows.penalty = penalty
    return rows, Z[n:]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 2e-3)])
@pytest.mark.parametrize("classes", [2, 3])
def test_lda_equals_scikit_learn_at_every_dimension(classes, dtype, tolerance):
    rows, new = rows_of(classes, NEGLIGIBLE, dtype=dtype)
    outputs = Linear().fit(rows, DIMS, 0).predict(new, DIMS)
    assert outputs.dtype == dtype
    for d, output in zip(DIMS, outputs, strict=True):
        reference = LinearDiscriminantAnalysis(solver="lsqr").fit(rows.Z[:, :d], rows.y)
        np.testing.assert_allclose(output.T, reference.predict_proba(new[:, :d]), atol=tolerance)


@pytest.mark.parametrize(
    ("n", "penalty", "reference"),
    [(40, NEGLIGIBLE, LinearRegression()), (40, 30, Ridge(30)), (5, 0.1, Ridge(0.1))],
)
def test_least_squares_equals_scikit_learn_at_every_dimension(n, penalty, reference):
    rows, new = rows_of(0, penalty, n)
    for d, (output,) in zip(DIMS, Linear().fit(rows, DIMS, 0).predict(new, DIMS), strict=True):
        expected = reference.fit(rows.Z[:, :d], rows.y).predict(new[:, :d])
        np.testing.assert_allclose(output, expected, 1e-7)


@pytest.mark.parametrize("classes", [0, 3])
def test_any_subset_of_dimensions_gives_the_same_outputs(classes):
    rows, new = rows_of(classes, 5.0)
    whole, some = Linear().fit(rows, DIMS, 0), [2, 3, 7]
    expected = whole.predict(new, DIMS)[[1, 2, 6]]
    np.testing.assert_allclose(whole.predict(new, some), expected)
    np.testing.assert_allclose(Linear().fit(rows, some, 0).predict(new, some), expected)


def test_leaving_a_number_out_equals_refitting():
    rows, _ = rows_of(0, 3.0, 20)
    for d, (output,) in zip([1, 8], Linear().leave_one_out(rows, [1, 8]), strict=True):
        refits = cross_val_predict(Ridge(3.0), rows.Z[:, :d], rows.y, cv=LeaveOneOut())
        np.testing.assert_allclose(output, refits)


def test_leaving_a_label_out_equals_refitting():
    rows, _ = rows_of(3, NEGLIGIBLE, 24)
    lda = LinearDiscriminantAnalysis(solver="lsqr")
    for d, output in zip([1, 8], Linear().leave_one_out(rows, [1, 8]), strict=True):
        refits = cross_val_predict(
            lda, rows.Z[:, :d], rows.y, cv=LeaveOneOut(), method="predict_proba"
        )
        np.testing.assert_allclose(output.T, refits, atol=1e-6)


def test_with_a_penalty_only_the_shrinkage_is_not_refitted():
    rows, _ = rows_of(3, 10.0, 24)

    def classes_of(Z, y):
        means = np.array([Z[y == k].mean(axis=0) for k in range(3)])
        return means, (Z - means[y]).T @ (Z - means[y])

    trace = np.trace(classes_of(rows.Z, rows.y)[1])
    for row, output in enumerate(Linear().leave_one_out(rows, [8])[0].T):
        Z, y = np.delete(rows.Z, row, axis=0), np.delete(rows.y, row)
        means, scatter = classes_of(Z, y)
        covariance = (scatter + 10 * np.eye(8)) * trace / (trace + 10 * 8) / len(y)
        gaps = rows.Z[row] - means
        distances = np.sum(gaps @ np.linalg.inv(covariance) * gaps, axis=1)
        np.testing.assert_allclose(
            output, softmax(np.log(np.bincount(y)) - distances / 2), atol=1e-9
        )


def test_a_class_without_rows_gets_no_probability():
    rows, new = rows_of(2, 1.0)
    gapped = Projected(rows.Z, 2 * rows.y, Classes(3))
    gapped.penalty = rows.penalty
    outputs = Linear().fit(gapped, DIMS, 0).predict(new, DIMS)
    np.testing.assert_allclose(outputs[:, ::2], Linear().fit(rows, DIMS, 0).predict(new, DIMS))
    assert outputs[:, 1].max() < 1e-15


def test_members_fitted_together_are_those_fitted_alone():
    rng = np.random.default_rng(0)
    members = [
        Projected(rng.standard_normal((40, 6)), np.arange(40) % 3, Classes(3)) for _ in "abc"
    ]
    for rows, together in zip(members, Linear().fit_each(members, [2, 6], [0] * 3), strict=True):
        alone = Linear().fit(rows, [2, 6], 0)
        np.testing.assert_array_equal(
            together.predict(rows.Z, [2, 6]), alone.predict(rows.Z, [2, 6])
        )


def test_running_sums_give_the_same_probabilities_even_with_a_class_without_rows():
    rng, y = np.random.default_rng(0), 1 + np.arange(90) % 3
    Z = (rng.standard_normal((90, 6)) + 4 * np.eye(6)[y]).astype(np.float32)
    fitted, dims = Linear().fit(Projected(Z, y, Classes(4)), [1, 2, 3, 6], 0), [2, 3, 6]
    total = np.full((3, 2, 4, 90), np.nan, np.float32)[:, 1]
    fitted.gather(total, Z, dims, add=False)
    fitted.gather(total, Z, dims, add=True)
    np.testing.assert_allclose(total, 2 * fitted.predict(Z, dims), 1e-4)


def test_unsaturated_log_odds_are_the_same_but_for_one_factor():
    rng, y = np.random.default_rng(0), np.arange(30) % 3 // 2
    rows = Projected(rng.standard_normal((30, 4)) + 50 * y[:, None], y, Classes(2))
    plain, soft = (
        own.fit(rows, [4], 0).values(rows.Z, [4]) for own in (Linear(), Linear().unsaturated())
    )
    assert np.abs(soft).max() < 20 and np.abs(plain).max() > 100
    np.testing.assert_allclose(soft, plain * soft.max() / plain.max())


def test_two_numeric_outputs_are_not_taken_for_classes():
    planes = Hyperplanes(Numbers(), (2,), np.eye(2)[None], np.zeros((1, 2)))
    Z = np.array([[3.0, -5.0]])
    np.testing.assert_array_equal(planes.outputs(Z), Z)
