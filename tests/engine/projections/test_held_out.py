import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict

from rpcore.engine.axes import axes_by_svd
from rpcore.engine.penalty import held_out_residuals


@pytest.mark.parametrize("features", [3, 100])
@pytest.mark.parametrize("folds", [None, np.arange(30) % 4])
def test_residuals_equal_those_of_refitting(features, folds):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((30, features)), 5 + rng.standard_normal((30, 2))
    X -= X.mean(axis=0)
    penalties = np.array([0.01, 30.0])
    found = held_out_residuals(X @ axes_by_svd(X).basis, Y, penalties, folds)
    splits = LeaveOneOut() if folds is None else PredefinedSplit(folds)
    for own, penalty in zip(found, penalties, strict=True):
        refitted = cross_val_predict(Ridge(penalty), X, Y, cv=splits)
        np.testing.assert_allclose(own, Y - refitted, atol=1e-6)
