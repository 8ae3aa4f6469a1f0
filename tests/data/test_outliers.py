import numpy as np
import pytest

from rpcore.data.outliers import wild_cells


def found(X):
    return list(zip(*(own.tolist() for own in wild_cells(X)), strict=True))


@pytest.mark.parametrize("rows", [10, 60, 1000])
def test_one_cell_of_five_hundred_among_ones_is_wild(rows):
    X = np.random.default_rng(0).standard_normal((rows, 50))
    X[:, 7], X[0, 4], X[:, 8] = np.nan, np.nan, 1
    assert found(X) == []
    X[3, 4], X[5, 9] = 500, -500
    assert found(X) == [(3, 4), (5, 9)]


def test_long_tails_counts_and_a_rare_classs_marker_are_not():
    rng = np.random.default_rng(0)
    marked = rng.standard_normal((203, 20))
    marked[:3, 0] += 500
    for X in rng.lognormal(size=(80, 300)), rng.poisson(0.05, (80, 300)) * 40.0, marked:
        assert found(X) == []
