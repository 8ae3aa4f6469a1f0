import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from rpcore.engine.learners.tree import Forest
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected
from rpcore.errors import InputError


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_classes_equal_scikit_learn_with_mixed_leaves_and_an_absent_class(dtype):
    rng = np.random.default_rng(0)
    Z, new = rng.integers(3, size=(200, 4)).astype(dtype), rng.uniform(0, 2, (50, 4)).astype(dtype)
    y = rng.choice([0, 1, 3], 200)
    trees = Forest(10).fit(Projected(Z, y, Classes(5)), [2, 4], 2**32 - 1)
    trees.check(4, 5)
    for d, outputs in zip([2, 4], trees.predict(new, [2, 4]), strict=True):
        reference = RandomForestClassifier(10, random_state=2**32 - 1).fit(Z[:, :d], y)
        assert outputs.dtype == dtype
        np.testing.assert_allclose(outputs[[0, 1, 3]].T, reference.predict_proba(new[:, :d]), 1e-6)
        assert not outputs[[2, 4]].any()


@pytest.mark.parametrize(("offset", "step"), [(0, 0.1), (1024, 2.0**-13)])
def test_numbers_equal_scikit_learn_even_between_adjacent_floats(offset, step, monkeypatch):
    monkeypatch.setattr("rpcore.engine.learners.tree._CELLS_AT_ONCE", 1500)  # three trees at a time
    rng = np.random.default_rng(0)
    Z, y = offset + step * rng.integers(30, size=(200, 3)), rng.standard_normal(200)
    trees = Forest(10).fit(Projected(Z[:150], y[:150], Numbers()), [3], 5)
    trees.check(3, 1)
    reference = RandomForestRegressor(10, random_state=5).fit(Z[:150], y[:150])
    np.testing.assert_allclose(trees.predict(Z, [3])[0, 0], reference.predict(Z))


def test_pure_leaves_share_their_values():
    rng = np.random.default_rng(0)
    rows = Projected(rng.standard_normal((100, 3)), rng.integers(3, size=100), Classes(3))
    assert Forest(5).fit(rows, [3], 0).nodes[0].values.shape == (3, 3)


def test_needs_a_tree():
    with pytest.raises(InputError, match="at least 1 tree"):
        Forest(0)
