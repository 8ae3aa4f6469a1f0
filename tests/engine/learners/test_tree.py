import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rpcore.engine.learners.tree import Tree
from rpcore.engine.targets import Classes, kind_of
from rpcore.engine.training import Projected
from rpcore.errors import InputError


def table(n_classes, n=300, d=6, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, d))
    y = Z[:, 0] - Z[:, -1] ** 2 + rng.standard_normal(n)
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // n
    return Projected(Z, y, kind_of(n_classes))


def impurity(targets):
    """Size times variance, which for one-hot classes is size times Gini impurity."""
    return ((targets - targets.mean(axis=0)) ** 2).sum()


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("decimals", [0, 6])
def test_every_split_is_as_good_as_scikit_learns(n_classes, decimals):
    rows = table(n_classes, n=120, d=3)
    Z = rows.Z.round(decimals).astype(np.float32)
    nodes = Tree().fit(Projected(Z, rows.y, kind_of(n_classes)), [3], 0).nodes[0]
    targets = np.eye(n_classes)[rows.y] if n_classes else rows.y[:, None]
    stump = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(max_depth=1)
    pending = [(0, np.arange(120))]
    while pending:
        node, held = pending.pop()
        reference = stump.fit(Z[held], rows.y[held]).tree_
        if nodes.feature[node] < 0:
            assert reference.node_count == 1
            np.testing.assert_allclose(nodes.values[nodes.link[node]], targets[held].mean(axis=0))
            continue
        left = Z[held, nodes.feature[node]] <= nodes.threshold[node]
        assert impurity(targets[held[left]]) + impurity(targets[held[~left]]) == pytest.approx(
            reference.impurity[1:] @ reference.n_node_samples[1:], abs=1e-9
        )
        pending += [(node + 1, held[left]), (nodes.link[node], held[~left])]


@pytest.mark.parametrize("n_classes", [0, 4])
def test_equals_scikit_learn_on_one_column(n_classes):
    rows, new = table(n_classes), table(n_classes, seed=1).Z
    outputs = Tree().fit(rows, [1], 0).predict(new, [1])[0].T
    if n_classes:
        expected = DecisionTreeClassifier().fit(rows.Z[:, :1], rows.y).predict_proba(new[:, :1])
    else:
        expected = DecisionTreeRegressor().fit(rows.Z[:, :1], rows.y).predict(new[:, :1])[:, None]
    np.testing.assert_allclose(outputs, expected)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dimension_ignores_other_dimensions_and_the_layout(n_classes, dtype):
    rows, new = table(n_classes), table(n_classes, seed=1).Z.astype(dtype)
    Z = rows.Z.round(1).astype(dtype)
    curve = (
        Tree().fit(Projected(Z, rows.y, kind_of(n_classes)), [1, 4, 6], 7).predict(new, [1, 4, 6])
    )
    alone = Tree().fit(Projected(np.asfortranarray(Z[:, :4]), rows.y, kind_of(n_classes)), [4], 7)
    assert curve.shape == (3, n_classes or 1, 300)
    assert curve.dtype == dtype
    np.testing.assert_array_equal(curve[1], alone.predict(new[:, :4], [4])[0])


def test_the_seed_picks_among_equal_features():
    rows = Projected(np.repeat([[0.0], [1.0]], 3, axis=1), np.arange(2), Classes(2))
    assert {Tree().fit(rows, [3], seed).nodes[0].feature[0] for seed in range(40)} == {0, 1, 2}


def test_identical_rows_share_a_leaf_and_an_absent_class_gets_nothing():
    rows = Projected(
        np.array([[0.0], [-0.0], [0.0], [0.0], [1.0]]), np.array([0, 0, 0, 2, 2]), Classes(4)
    )
    outputs = Tree().fit(rows, [1], 0).predict(np.array([[0.4], [0.6]]), [1])
    np.testing.assert_array_equal(outputs[0].T, [[0.75, 0, 0.25, 0], [0, 0, 1, 0]])


@pytest.mark.parametrize(
    "values", [[3.0], 1 + np.arange(6) * 2.0**-23, [-1e300, -1e-30, 0, 1e-30, 1e300]]
)
def test_separates_adjacent_and_extreme_values(values):
    Z, y = np.array(values)[:, None], np.arange(len(values)) % 2
    trees = Tree().fit(Projected(Z, y, Classes(2)), [1], 0)
    trees.check(1, 2)
    np.testing.assert_array_equal(trees.predict(Z, [1])[0, 1], y)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("feature", lambda a: changed(a, 0, 6)),
        ("feature", lambda a: changed(a, 0, -2)),
        ("feature", lambda a: changed(a, -1, 0)),
        ("feature", lambda a: a.astype(float)),
        ("link", lambda a: changed(a, 0, 0)),
        ("link", lambda a: changed(a, 0, len(a))),
        ("link", lambda a: changed(a, -1, 3)),
        ("link", lambda a: changed(a, -1, -1)),
        ("threshold", lambda a: a[1:]),
        ("threshold", lambda a: changed(a, 0, np.nan)),
        ("roots", lambda a: a[:0]),
        ("roots", lambda a: np.int32([0, 10**6])),
        ("roots", lambda a: np.int32([0, 1])),
        ("values", lambda a: a[:, :2]),
        ("values", lambda a: a.tolist()),
    ],
)
def test_check_refuses_damage(field, damage):
    trees = Tree().fit(table(3), [6], 0)
    trees.check(6, 3)
    nodes = replace(trees.nodes[0], **{field: damage(getattr(trees.nodes[0], field))})
    with pytest.raises(InputError, match="damaged"):
        replace(trees, nodes=(nodes,)).check(6, 3)


def test_refuses_dimensions_it_lacks():
    trees = Tree().fit(table(3), [2, 6], 0)
    with pytest.raises(InputError, match="damaged"):
        trees.check(3, 3)
    with pytest.raises(InputError, match="damaged"):
        replace(trees, dims=(6,)).check(6, 3)
    with pytest.raises(ValueError, match="between 1 and 5"):
        trees.predict(np.zeros((1, 5)), [6])


def test_importing_learners_loads_neither_numba_nor_scikit_learn():
    script = (
        "import sys; from rpcore.engine.learners import knn, mlp, tree;"
        "print(sorted({'numba', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_kernel_works_where_it_cannot_be_cached():
    from rpcore.engine.kernels import kernel

    # A function without a source file fails to find a cache just as one in a read-only folder.
    assert kernel()(eval("lambda x: x + 1"))(1) == 2
