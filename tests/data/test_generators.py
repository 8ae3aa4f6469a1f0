import numpy as np
import pytest

from rpcore.data.samples import (
    GENERATORS,
    SAMPLES,
    collinear_regression,
    gaussian_mixture,
    load_sample,
    off_axis,
)
from rpcore.errors import InputError


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_the_seed_decides_the_table(generator):
    arguments = {parameter.name: parameter.default for parameter in generator.parameters}
    arguments |= {"rows": 30, "features": 200}
    first, again, other = (generator.function(**arguments | {"seed": seed}) for seed in (0, 0, 1))
    assert first.X.shape == (len(first.y), len(first.schema.features)) == (30, 200)
    assert np.array_equal(first.X, again.X)
    assert not np.array_equal(first.X, other.X)


def test_mixture_has_the_stated_moments():
    data = gaussian_mixture(300, 300)
    classes = [data.X[data.y == code] for code in range(3)]
    np.testing.assert_allclose([part.mean() for part in classes], [0.5, 0, -0.5], atol=0.03)
    np.testing.assert_allclose([part.var() for part in classes], [1, 2, 3], rtol=0.03)


def test_concentrated_target_lies_in_two_components():
    data = collinear_regression(80, 40, 10, "concentrated", noise=0)
    shares = (np.linalg.svd(data.X, full_matrices=False)[0].T @ data.y) ** 2 / 80
    np.testing.assert_allclose(shares[:3], [9, 2.25, 0], atol=1e-9)


def test_off_axis_hides_the_classes_from_the_first_component():
    data = off_axis(2000, 20)
    first = np.linalg.svd(data.X - data.X.mean(axis=0), full_matrices=False)[0][:, 0]
    assert abs(np.corrcoef(first, data.y)[0, 1]) < 0.1
    gap = data.X[data.y == 1].mean(axis=0) - data.X[data.y == 0].mean(axis=0)
    assert np.linalg.norm(gap) == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize("bad", [{"rows": 2}, {"features": 1}, {"seed": -1}, {"rows": 10**9}])
def test_impossible_sizes_are_refused(bad):
    with pytest.raises(InputError):
        gaussian_mixture(**bad)


@pytest.mark.parametrize("key", SAMPLES)
def test_samples_are_as_described(key):
    data = load_sample(key)
    assert SAMPLES[key].description.startswith(f"{len(data.y):,} ")
    assert data.X.shape == (len(data.y), len(data.schema.features))
    assert data.X.dtype == np.float64
    assert np.isfinite(data.X).all()
    assert not data.classes or set(data.y) == set(range(len(data.classes)))


def test_unknown_sample():
    with pytest.raises(InputError, match="digits"):
        load_sample("iris")
