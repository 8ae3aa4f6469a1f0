import numpy as np
import pytest

from rpcore.engine.quantiser import BITS, fit_quantiser, row_bytes, unit_rows
from rpcore.errors import InputError

NORMAL = np.random.default_rng(0).standard_normal((4000, 61))


@pytest.mark.parametrize(("bits", "error"), [(1, 0.3634), (2, 0.1175), (3, 0.03454), (4, 0.0095)])
def test_levels_lose_what_max_tabulated_for_a_normal_distribution(bits, error):
    levels = fit_quantiser(NORMAL * 3 + 7, bits, False).levels
    lost = np.abs((NORMAL * 3 + 7)[:, :, None] - levels).min(axis=2) ** 2
    assert lost.mean() / 9 == pytest.approx(error, rel=0.06)


@pytest.mark.parametrize("cosine", [False, True])
@pytest.mark.parametrize("bits", BITS)
def test_packed_codes_hold_exactly_the_rounded_rows(bits, cosine):
    quantiser = fit_quantiser(NORMAL, bits, cosine)
    quantiser.check(61)
    codes, rounded = quantiser.encode(NORMAL[:50]), quantiser.rounded(NORMAL[:50])
    assert codes.dtype == np.uint8 and codes.shape == (50, row_bytes(61, bits))
    expected = unit_rows(rounded) if cosine and bits < 32 else rounded
    np.testing.assert_array_equal(quantiser.decode(codes, 61), expected)


@pytest.mark.parametrize("bits", [1, 3, 8])
def test_each_of_a_few_numbers_takes_its_nearest_level(bits):
    quantiser, rows = fit_quantiser(NORMAL[:200, :8], bits, False), NORMAL[200:, :8]
    nearest = np.abs(rows[:, :, None] - quantiser.levels).min(axis=2)
    np.testing.assert_allclose(np.abs(quantiser.rounded(rows) - rows), nearest)


def test_rounding_all_but_keeps_a_row_s_length():
    rounded = fit_quantiser(NORMAL, 3, False).rounded(NORMAL)
    ratios = np.linalg.norm(rounded, axis=1) / np.linalg.norm(NORMAL, axis=1)
    assert abs(ratios.mean() - 1) < 0.005 and ratios.std() < 0.025


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_binary_and_constant_columns_are_kept_exactly(bits):
    rows = np.c_[NORMAL[:, :5] > 1, np.full(4000, 3.0)]
    np.testing.assert_allclose(fit_quantiser(rows, bits, False).rounded(rows), rows, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-30, 1e60])
def test_half_precision_suits_any_units(scale):
    rounded = fit_quantiser(NORMAL * scale, 16, False).rounded(NORMAL * scale)
    np.testing.assert_allclose(rounded / scale, NORMAL, atol=0.003)


def test_single_precision_refuses_what_would_overflow():
    with pytest.raises(InputError, match="too large"):
        fit_quantiser(NORMAL, 32, False).encode(NORMAL * 1e60)
