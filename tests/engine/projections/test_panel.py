from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from rpcore.engine.projections.columns import Columns, Panel
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Training
from rpcore.errors import InputError

PLANTED = [7, 500, 1999]
NUMBERS = Numbers()


def wide(kind=NUMBERS):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 2000))
    y = X[:, PLANTED] @ [1, -1, 1] + 0.3 * rng.standard_normal(150)
    return X, (y > 0).astype(int) if kind.has_probabilities else y


def chosen(X, y, dimension, kind=NUMBERS):
    return Panel().draw(Training(X, y, kind), dimension, 0).kept().tolist()


@pytest.mark.parametrize("kind", [Numbers(), Classes(2)])
def test_it_finds_planted_columns_whatever_their_units(kind):
    X, y = wide(kind)
    X[:, PLANTED] *= [1e-2, 1, 10]
    assert sorted(chosen(X, y, 3, kind)) == PLANTED


@pytest.mark.parametrize("noise", [0, 0.1])
def test_it_passes_over_copies_of_a_chosen_column(noise):
    X, y = wide()
    X[:, 10:30] = X[:, [7]] + noise * np.random.default_rng(1).standard_normal((150, 20))
    y += X[:, 7]
    assert {500, 1999} < set(chosen(X, y, 3))


def test_it_takes_a_column_that_only_cancels_a_baseline():
    rng = np.random.default_rng(0)
    y, baseline = rng.standard_normal((2, 80))
    X = 30 * baseline[:, None] + 0.01 * rng.standard_normal((80, 50))
    X[:, 20] += y
    Z = np.column_stack([X[:, chosen(X, y, 2)], np.ones(80)])
    assert np.linalg.lstsq(Z, y)[1] < 0.01 * len(y)


def test_panels_are_nested_up_to_every_column_that_varies():
    X, y = wide()
    X[:, :5] = 1
    training = Training(X[:40], y[:40], Numbers())
    assert Panel().limit(training) == 1995
    every = Panel().draw(training, 1995, 0).columns
    assert sorted(every) == list(range(5, 2000))
    np.testing.assert_array_equal(Panel().draw(training, 60, 1).columns, every[:60])


def test_a_sparse_table_gives_the_panel_of_its_dense_form(monkeypatch):
    X, y = wide()
    X = np.where(X > 0.5, X, 0)
    expected = chosen(X, y, 5)
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    training = Training(csr_array(X), y, Numbers())
    projection = Panel().draw(training, 5, 0)
    assert training.is_sparse
    assert projection.columns.tolist() == expected
    np.testing.assert_allclose(
        projection.apply(training), (X - X.mean(axis=0))[:, expected], atol=1e-5
    )


def test_slopes_go_back_to_the_chosen_columns():
    slopes = Columns(np.array([2, 0]), 4).pull_back(np.array([[1.0, 2.0]]))
    assert slopes.tolist() == [[2, 0, 1, 0]]


@pytest.mark.parametrize("columns", [[0, 4], [-1, 2], [1], [0.0, 1.0]])
def test_damaged_positions_are_refused(columns):
    sound = Columns(np.array([2, 0]), 4)
    sound.check(4, 2)
    with pytest.raises(InputError):
        replace(sound, columns=np.array(columns)).check(4, 2)
