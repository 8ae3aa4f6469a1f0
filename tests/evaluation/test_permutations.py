import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

from rpcore.engine.targets import Numbers
from rpcore.engine.training import Rows, Training
from rpcore.evaluation.permutations import shuffled, smoothers


def test_a_smoother_predicts_as_scikit_learn_refitted_on_any_target():
    rng = np.random.default_rng(0)
    X, new, y = rng.standard_normal((30, 50)), rng.standard_normal((7, 50)), rng.standard_normal(30)
    training = Training(X, np.arange(30.0), Numbers())
    predicted = smoothers(training, Rows(new, training.mean)) @ y + y.mean()
    for at, model in [
        (2, make_pipeline(PCA(4), LinearRegression())),
        (6, Ridge(training.axes.spectrum.mean())),
    ]:
        np.testing.assert_allclose(predicted[at], model.fit(X, y).predict(new), atol=1e-5)


def test_the_true_order_comes_first_and_the_rest_are_its_shuffles():
    Y = np.arange(20.0)[:, None] - 9.5
    every = np.concatenate(list(shuffled(Y, None, 99, 0)), axis=1)[:, :, 0]
    assert every.shape == (20, 100)
    assert (every[:, :1] == Y).all()
    assert (np.sort(every, axis=0) == Y).all()
    assert len(np.unique(every, axis=1).T) == 100


@pytest.mark.parametrize("count", [4, 12])
def test_groups_swap_whole_and_keep_what_varies_inside(count):
    groups = np.tile(np.arange(count), 3)
    Y = (10.0 * groups + np.repeat([-1, 0, 1], count))[:, None]
    (batch,) = shuffled(Y - Y.mean(), groups, 50, 0)
    by_group = batch[:, :, 0].reshape(3, count, -1)
    assert np.allclose(np.sort(by_group - by_group.mean(axis=0), axis=0).T, [-1, 0, 1])
    assert np.allclose(np.diff(np.sort(by_group.mean(axis=0), axis=0), axis=0), 10)
    assert np.ptp(by_group[0, 0] - by_group[:, 0].mean(axis=0)) > 1
