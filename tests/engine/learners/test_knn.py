from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from rpcore.engine.learners.knn import KNN
from rpcore.engine.targets import Classes, Numbers, kind_of
from rpcore.engine.training import Projected
from rpcore.errors import InputError


def table(n_classes, n=200, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n) if n_classes else rng.standard_normal(n)
    return Projected(rng.standard_normal((n, 8)).astype(dtype), y, kind_of(n_classes))


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("k", [1, 5, 70])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equals_scikit_learn_at_every_dimension(n_classes, k, dtype):
    rows, new = table(n_classes, dtype=dtype), table(0, 40, dtype, seed=1).Z
    dims = [1, 2, 3, 7]
    outputs = KNN(k).fit(rows, dims, 0).predict(new, dims)
    assert outputs.dtype == dtype
    for d, found in zip(dims, outputs, strict=True):
        if n_classes:
            expected = KNeighborsClassifier(k).fit(rows.Z[:, :d], rows.y).predict_proba(new[:, :d])
        else:
            expected = (
                KNeighborsRegressor(k).fit(rows.Z[:, :d], rows.y).predict(new[:, :d])[:, None]
            )
        np.testing.assert_allclose(found.T, expected, atol=1e-6)


def test_the_earlier_row_wins_a_tie_whatever_the_other_dimensions():
    rows = table(0)
    Z, dims = np.asfortranarray(rows.Z.round()), [5, 1, 2]
    neighbours = KNN().fit(Projected(Z, rows.y, Numbers()), [1, 2, 5], 0)
    for d, found in zip(dims, neighbours.predict(Z, dims), strict=True):
        distances = ((Z[:, None, :d] - Z[:, :d]) ** 2).sum(axis=2)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, :5]
        np.testing.assert_allclose(found[0], rows.y[nearest].mean(axis=1))
        np.testing.assert_array_equal(found, neighbours.predict(Z, [d])[0])


def test_all_rows_vote_when_there_are_too_few():
    rows = Projected(np.eye(3), np.array([0, 2, 2]), Classes(4))
    neighbours = KNN().fit(rows, [3], 0)
    neighbours.check(3, 4)
    np.testing.assert_allclose(
        neighbours.predict(np.ones((1, 3)), [3]).ravel(), [1 / 3, 0, 2 / 3, 0]
    )


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("n", [2, 5, 80])
def test_leave_one_out_equals_refitting(n_classes, n, monkeypatch):
    monkeypatch.setattr(
        "rpcore.engine.learners.knn._TERMS_AT_ONCE", 2000
    )  # several batches of queries
    rows, dims = table(n_classes, n), [1, 4]
    rows.Z = rows.Z.round(1)
    outputs = KNN().leave_one_out(rows, dims)
    for i in range(n):
        others = Projected(np.delete(rows.Z, i, axis=0), np.delete(rows.y, i), kind_of(n_classes))
        expected = KNN().fit(others, dims, 0).predict(rows.Z[[i]], dims)
        np.testing.assert_allclose(outputs[:, :, [i]], expected)


def test_one_row_cannot_be_left_out():
    assert KNN().leave_one_out(table(2, n=1), [1]) is None


@pytest.mark.parametrize(
    "damage",
    [
        {"k": 0},
        {"k": 201},
        {"k": 2.0},
        {"kind": Numbers()},
        {"kind": Classes(4)},
        {"y": np.zeros(199)},
        {"y": np.full(200, 3.0)},
        {"y": np.full(200, -1.0)},
        {"points": np.zeros((3, 200))},
        {"points": np.zeros((4, 200), int)},
        {"points": np.full((4, 200), np.inf)},
    ],
)
def test_check_refuses_damage(damage):
    neighbours = KNN().fit(table(3), [4], 0)
    neighbours.check(4, 3)
    with pytest.raises(InputError, match="damaged"):
        replace(neighbours, **damage).check(4, 3)


def test_refuses_impossible_requests():
    with pytest.raises(InputError, match="at least 1 neighbour"):
        KNN(0)
    with pytest.raises(ValueError, match="between 1 and 4"):
        KNN().fit(table(3), [4], 0).predict(table(3).Z, [5])
