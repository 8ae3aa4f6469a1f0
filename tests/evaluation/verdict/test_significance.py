import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from rpcore.evaluation.verdict.pooling import (
    corrected_error,
    holm,
    p_value,
)


@pytest.mark.parametrize(("folds", "repeats"), [(2, 1), (5, 1), (10, 10)])
def test_nadeau_bengio_is_scipys_paired_t_test_with_a_wider_error(folds, repeats):
    a, b = np.random.default_rng(0).normal([[0.8], [0.77]], 0.05, (2, folds * repeats))
    plain = stats.ttest_rel(a, b)
    corrected = plain.statistic / np.sqrt(1 + folds * repeats / (folds - 1))
    expected = 2 * stats.t.sf(abs(corrected), plain.df)
    assert p_value(a - b, 1 / (folds - 1)) == pytest.approx(expected)
    assert p_value(b - a, 1 / (folds - 1)) == pytest.approx(expected)
    assert p_value(a - b, 0) == pytest.approx(plain.pvalue)


def test_ten_times_ten_folds_widen_the_error_three_and_a_half_times():
    differences = np.random.default_rng(0).standard_normal(100)
    assert corrected_error(differences, 1 / 9) / stats.sem(differences) == pytest.approx(3.48, 1e-3)


def test_ties_and_a_single_fold_prove_nothing():
    assert p_value(np.zeros(5), 0.25) == p_value(np.array([0.4]), 0.25) == 1


def test_a_constant_difference_counts_only_if_it_is_well_above_one_row():
    assert p_value(np.full(5, 0.1), 0.25, resolution=0.1) > 0.05
    assert 0 < p_value(np.full(5, 0.5), 0.25, resolution=0.1) < 0.001


@pytest.mark.parametrize("count", [1, 2, 6, 15])
def test_holm_equals_statsmodels(count):
    rng = np.random.default_rng(count)
    for _ in range(3):
        p = rng.choice([0, 0.001, 0.01, 0.01, 0.03, 0.2, 1], count) if _ else rng.random(count) ** 4
        np.testing.assert_allclose(holm(p.tolist()), multipletests(p, method="holm")[1])


def test_holm_takes_an_empty_family():
    assert holm([]) == []
