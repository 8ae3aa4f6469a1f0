"""The engine's shortcuts against plain references."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from rpcore.engine.axes import axes_by_svd, top_eigenvectors
from rpcore.engine.penalty import _left_out_errors


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-9)])
@pytest.mark.parametrize(("size", "count"), [(1, 1), (7, 7), (300, 40)])
def test_the_top_eigenvectors_are_numpys(dtype, tolerance, size, count):
    root = np.random.default_rng(0).standard_normal((size, size))
    expected = np.linalg.eigh(root.T @ root)[1][:, ::-1][:, :count]
    found = top_eigenvectors((root.T @ root).astype(dtype), count)
    np.testing.assert_allclose(np.abs(found.T @ expected), np.eye(count), atol=tolerance)


@pytest.mark.parametrize("shape", [(60, 10), (20, 50)])
@pytest.mark.parametrize("targets", [1, 3])
def test_the_errors_of_rows_left_out_are_scikit_learns(shape, targets):
    rng, penalties = np.random.default_rng(0), np.array([0.1, 3, 100])
    X, Y = rng.standard_normal(shape), rng.standard_normal((shape[0], targets))
    X -= X.mean(axis=0)
    squares = RidgeCV(penalties, store_cv_results=True).fit(X, Y).cv_results_
    found = _left_out_errors(X, Y, axes_by_svd(X), penalties)
    np.testing.assert_allclose(found, squares.reshape(-1, 3).sum(axis=0), rtol=1e-6)
