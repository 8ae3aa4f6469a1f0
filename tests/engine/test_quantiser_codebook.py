from dataclasses import replace

import numpy as np
import pytest

from rpcore.engine.projections.rotation import rotation_matrix
from rpcore.engine.quantiser import fit_quantiser, row_bytes, unit_rows
from rpcore.errors import InputError

NORMAL = np.random.default_rng(0).standard_normal((6000, 48))
FALLING = NORMAL * 0.93 ** np.arange(48)


def fitted(rows, bits, cosine=False):
    return fit_quantiser(rows, bits, cosine, np.eye(rows.shape[1]))


def error(quantiser, rows):
    return np.mean((quantiser.rounded(rows) - rows) ** 2) / rows.var(axis=0).mean()


@pytest.mark.parametrize("cosine", [False, True])
@pytest.mark.parametrize("bits", [4, 3, 2, 1])
@pytest.mark.parametrize("dimension", [1, 2, 9, 47])
def test_codes_have_exactly_their_bytes_and_hold_the_rounded_rows(dimension, bits, cosine):
    rows = FALLING[:500, :dimension]
    quantiser = fitted(rows, bits, cosine)
    quantiser.check(dimension)
    codes, rounded = quantiser.encode(rows), quantiser.rounded(rows)
    assert codes.dtype == np.uint8 and codes.shape == (500, row_bytes(dimension, bits))
    expected = unit_rows(rounded) if cosine else rounded
    np.testing.assert_allclose(quantiser.decode(codes, dimension), expected, atol=1e-12)


@pytest.mark.parametrize(("bits", "of_levels"), [(1, 0.3634), (2, 0.1175)])
def test_new_normal_rows_lose_less_than_by_max_s_levels_and_more_than_shannon_s(bits, of_levels):
    assert 4.0**-bits < error(fitted(NORMAL[:5000], bits), NORMAL[5000:]) < of_levels


def test_axes_of_more_variance_get_more_bits():
    shared = fitted(FALLING[:5000], 2)
    assert shared.codebook.widths[0] <= 2 and shared.codebook.widths[-1] >= 10
    rotated = FALLING @ rotation_matrix(0, 48, 48)
    even = fit_quantiser(rotated[:5000], 2, False)
    assert error(shared, FALLING[5000:]) < error(even, rotated[5000:]) / 2


def test_a_row_keeps_its_length_better_than_by_the_nearest_words(monkeypatch):
    quantiser = fitted(FALLING, 2)

    def spread():
        return np.std(np.sum(quantiser.rounded(FALLING) ** 2 - FALLING**2, axis=1))

    mended = spread()
    monkeypatch.setattr("rpcore.engine.quantiser_codebook._LENGTH_WEIGHT", 0.0)
    assert mended < 0.7 * spread()


@pytest.mark.parametrize(("scale", "origin"), [(1e-30, 0), (1e60, 0), (1, 1e6)])
def test_units_origin_and_rotation_change_nothing(scale, origin):
    rows, rotation = FALLING[:1000], rotation_matrix(1, 48, 48)
    moved = rows @ rotation * scale + origin
    quantiser = fit_quantiser(moved, 3, False, rotation.T)
    assert error(quantiser, moved) == pytest.approx(error(fitted(rows, 3), rows), rel=0.02)


def test_equal_rows_are_kept_exactly_and_a_wild_one_gets_a_code():
    rows = np.full((5, 6), 3.0)
    np.testing.assert_array_equal(fitted(rows, 2).rounded(rows), rows)
    assert np.isfinite(fitted(FALLING, 2).rounded(FALLING[:2] * 1e15)).all()


@pytest.mark.parametrize("widths", [[48], [24, 24, 0, 0, 0, 0], [50, -6, 1, 1, 1, 1], [9] * 6])
def test_a_damaged_codebook_is_refused(widths):
    quantiser = fitted(FALLING[:300], 1)
    with pytest.raises(InputError):
        replace(quantiser, codebook=replace(quantiser.codebook, widths=np.array(widths))).check(48)
