"""Derivatives follow the wavelengths that the columns state."""

import numpy as np
import pytest
from scipy.signal import savgol_filter

from rpcore.data.dataset import Schema
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.spectra import wavelengths_of
from rpcore.data.steps import Scale

RNG = np.random.default_rng(0)


def derived(wavelengths, spectra, order=1, window=7):
    schema = Schema(tuple(f"{value:g}" for value in wavelengths))
    steps = Preprocessing(scale="none", derivative=order, window=window)
    return (
        steps.fit(spectra, schema).only(lambda step: not isinstance(step, Scale)).transform(spectra)
    )


@pytest.mark.parametrize(
    "wavelengths",
    [np.arange(900, 1000, 2), np.round(868 + 1.6 * np.arange(50)), np.linspace(850, 1050, 50)],
    ids=["even", "rounded to whole numbers", "rounded to decimals"],
)
def test_even_steps_give_scipys_numbers(wavelengths):
    spectra = RNG.normal(size=(4, 50))
    expected = savgol_filter(spectra, 7, 2, deriv=1)
    np.testing.assert_array_equal(derived(wavelengths, spectra), expected)


@pytest.mark.parametrize("order", [1, 2])
def test_each_side_of_a_gap_is_derived_alone(order):
    wavelengths = np.r_[1100:1160:2, 1400:1440:2]
    spectra = RNG.normal(size=(4, 50)) + 100 * (wavelengths > 1300)
    sides = [savgol_filter(side, 7, 2, deriv=order) for side in np.hsplit(spectra, [30])]
    np.testing.assert_allclose(derived(wavelengths, spectra, order), np.hstack(sides), atol=1e-9)


@pytest.mark.parametrize(
    "wavelengths",
    [
        np.r_[400:460:2, 460:700:10],
        np.delete(np.arange(400, 450), 20),
        400 + np.cumsum(RNG.integers(1, 6, 40)),
        np.round(1e7 / np.arange(4000, 6000, 50), 2),
        np.r_[400:460:2, 700:708:2],
    ],
    ids=["two steps", "a lost band", "irregular", "from wavenumbers", "a short stretch"],
)
def test_a_parabola_has_its_exact_derivatives(wavelengths):
    parabola = (wavelengths[None, :] - 300.0) ** 2
    step = np.median(np.diff(np.sort(wavelengths)))
    np.testing.assert_allclose(derived(wavelengths, parabola)[0], 2 * (wavelengths - 300) * step)
    np.testing.assert_allclose(derived(wavelengths, parabola, 2), 2 * step**2, rtol=1e-6)


def test_a_lone_band_has_no_slope():
    wavelengths = np.r_[400:430:2, 600, 800:830:2]
    slopes = derived(wavelengths, wavelengths[None, :] * 1.0)[0]
    np.testing.assert_allclose(slopes, 2.0 * (wavelengths != 600))


def test_sorted_ids_are_no_spectrum():
    ids = np.sort(RNG.choice(np.arange(100, 40_000), 200, replace=False))
    assert wavelengths_of([str(number) for number in ids]) is None
