import numpy as np
import pytest
from sklearn import linear_model
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from rpcore.engine.axes import axes_by_products, stacked_axes
from rpcore.engine.ensembles.combining import Deferred, gather
from rpcore.engine.learners import linear
from rpcore.engine.learners.linear import Linear
from rpcore.engine.penalty import choose_penalty, penalties_by_folds
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected


@pytest.mark.parametrize("seed", range(3))
def test_ridge_equals_scikit_learns_leave_one_out_where_a_few_rows_have_all_the_leverage(seed):
    rng = np.random.default_rng(seed)
    y = rng.standard_normal(300)
    hard = np.arange(300) < 25
    y[hard] += 3 * rng.standard_normal(25)
    Z = np.where(hard[:, None], rng.standard_normal((300, 20)), y[:, None])
    centred = Z - Z.mean(axis=0)
    light = choose_penalty(centred, y[:, None], axes_by_products(centred), None)
    reference = RidgeCV(light * linear._RAISES).fit(Z, y)
    assert reference.alpha_ > light
    fitted = linear.Ridge().fit(Projected(Z, y, Numbers()), [20], 0)
    np.testing.assert_allclose(fitted.predict(Z, [20])[0, 0], reference.predict(Z), atol=1e-8)


@pytest.mark.parametrize("dims", [list(range(1, 41)), [1, 2, *range(5, 41, 2)]])
def test_tiles_add_up_to_one_prediction(dims):
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((3001, 40))
    fitted = Linear().fit(Projected(Z, rng.integers(10, size=3001), Classes(10)), dims, 0)
    whole, total = fitted.predict(Z, dims), np.ones((len(dims), 10, 2500))
    gather(total, Deferred(fitted, Z), dims)
    np.testing.assert_allclose(total, 1 + whole[:, :, :2500])
    np.testing.assert_allclose(Deferred(fitted, Z)(dims[1::3]), whole[1::3])


@pytest.mark.parametrize("features", [8, 50])
def test_grouped_rows_get_the_penalty_that_refitting_without_each_fold_finds(features):
    rng, folds = np.random.default_rng(0), np.arange(60) % 5
    X = rng.standard_normal((3, 60, features)) * np.array([1, 30, 0.01])[:, None, None]
    Y = (X / X.std(axis=1, keepdims=True)).sum(axis=0)[:, :2] + rng.standard_normal((60, 2))
    X, Y = X - X.mean(axis=1, keepdims=True), Y - Y.mean(axis=0)
    chosen = penalties_by_folds(X, stacked_axes(X)[1], Y, folds)
    for table, penalty in zip(X, chosen, strict=True):
        ridges = (linear_model.Ridge(penalty * factor) for factor in (1, 10**-0.25, 10**0.25))
        fits = (cross_val_predict(ridge, table, Y, cv=PredefinedSplit(folds)) for ridge in ridges)
        assert np.argmin([np.sum((fitted - Y) ** 2) for fitted in fits]) == 0
