from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.spectra import wavelengths_of
from rpcore.data.steps import Metadata, Step
from rpcore.engine.sparse import dense
from rpcore.errors import InputError

BANDS = Schema(tuple(str(wavelength) for wavelength in range(900, 940, 2)))


@pytest.fixture
def X():
    return np.random.default_rng(0).gamma(2, size=(30, 20))


def applied(X, schema=BANDS, **steps):
    return Preprocessing(**steps).fit(X, schema).transform(X)


def test_new_rows_get_the_training_medians_and_scales(X):
    X[np.random.default_rng(1).random(X.shape) < 0.2] = np.nan
    before = X.copy()
    reference = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[:20])
    ours = Preprocessing().fit(X[:20], BANDS).transform(X[20:])
    np.testing.assert_allclose(ours, reference.transform(X[20:]))
    np.testing.assert_array_equal(X, before)


def test_pareto(X):
    np.testing.assert_allclose(applied(X, scale="pareto"), (X - X.mean(0)) / np.sqrt(X.std(0)))


def test_columns_that_did_not_vary_give_zeros(X):
    train = X.copy()
    train[:, 0], train[:, 1] = 0.1, np.nan
    assert not Preprocessing().fit(train, BANDS).transform(X)[:, :2].any()


def test_library_size_comes_before_the_logarithm(X):
    counts = np.expm1(applied(X, scale="none", log=True, library_size=True))
    np.testing.assert_allclose(counts.sum(axis=1), np.median(X.sum(axis=1)))


def test_snv_removes_offset_and_gain(X):
    gain = np.arange(1.0, 31.0)[:, None]
    np.testing.assert_allclose(applied(X * gain + gain, snv=True), applied(X, snv=True))


def test_derivative_of_a_parabola():
    bands, curvature = np.arange(20.0), np.arange(1.0, 6.0)[:, None]
    result = applied(curvature * bands**2, scale="none", derivative=2)
    np.testing.assert_allclose(result, np.broadcast_to(2 * curvature, (5, 20)))


def test_wavelength_range_keeps_other_columns(X):
    schema = Schema(("age", *BANDS.features[1:]))
    assert Preprocessing(wavelengths=(904, 908)).fit(X, schema).sources.tolist() == [0, 2, 3, 4]


def test_categories_unseen_in_training_give_zeros():
    schema = Schema(("site", "x"), {"site": ("a", "b", "c")})
    fitted = Preprocessing(scale="none").fit(np.array([[0.0, 1], [1, 2]]), schema)
    result = fitted.transform(np.array([[1, 5], [2, 6], [np.nan, 7]]))
    assert result.tolist() == [[5, 0, 1], [6, 0, 0], [7, 0, 0]]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"scale": "unit"}, "scale"),
        ({"window": 4}, "odd"),
        ({"derivative": 1, "window": 21}, "wider"),
        ({"wavelengths": (1, 2)}, "900 to 938"),
        ({"log": True}, "'900' has negative"),
    ],
)
def test_refusals(X, steps, message):
    with pytest.raises(InputError, match=message):
        Preprocessing(**steps).check(Dataset("t", -X, X[:, 0], BANDS, "y"))


def test_damaged_preprocessor_is_refused(X):
    fitted = Preprocessing().fit(X, BANDS)
    fitted.check(20)
    with pytest.raises(InputError, match="damaged"):
        replace(fitted, numeric=fitted.numeric + 1).check(20)


@pytest.mark.parametrize("pattern", ["{}", "X{}", "NIR.{} nm", "{}.0"])
def test_wavelength_names(pattern):
    names = ["fat", *map(pattern.format, range(900, 912, 2))]
    np.testing.assert_array_equal(wavelengths_of(names), [np.nan, *range(900, 912, 2)])


def test_numbered_columns_are_no_spectrum():
    assert wavelengths_of([f"X{column}" for column in range(1, 50)]) is None


def test_only_a_guarded_column_is_limited_and_a_high_value_stays_high(X):
    wild = X.copy()
    wild[[3, 25, 26], [2, 2, 7]] = 5000
    guarded = Preprocessing(scale="none").fit(wild[:20], BANDS, guarded=[2])
    guarded.check(20)
    expected = wild.copy()
    others = np.delete(X[:20, 2], 3)
    expected[:, 2] = wild[:, 2].clip(others.min(), others.max())
    np.testing.assert_array_equal(guarded.transform(wild), expected)
    assert expected[25, 2] == others.max() and expected[26, 7] == 5000


def test_a_step_sees_the_rows_metadata(X):
    class WithinGroup(Step):
        def apply(self, values, metadata):
            values -= pd.DataFrame(values).groupby(metadata.groups).transform("mean").to_numpy()
            return values

    steps = replace(Preprocessing().fit(X, BANDS), steps=(WithinGroup(),))
    centred = steps.transform(X, Metadata(np.arange(len(X)) // 2))
    np.testing.assert_allclose(centred[::2], -centred[1::2])


@pytest.fixture
def counts(monkeypatch):
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    X = np.random.default_rng(0).poisson(np.linspace(0.1, 1.5, 20), (30, 20)).astype(float)
    X[:20, 0], X[4] = 0, 0
    return X


@pytest.mark.parametrize("scale", ["standard", "pareto", "none"])
@pytest.mark.parametrize("steps", [{}, {"log": True, "library_size": True}])
def test_sparse_rows_stay_sparse_and_differ_only_by_their_centre(counts, scale, steps):
    choices = Preprocessing(scale=scale, wavelengths=(900, 936), **steps)
    plain, held = (choices.fit(form(counts[:20]), BANDS) for form in (np.array, csr_array))
    rows = held.transform(csr_array(counts))
    assert rows.nnz <= np.count_nonzero(counts)
    np.testing.assert_allclose(rows.toarray(), held.transform(counts))
    centred = rows.toarray() - plain.steps[-1].centre * plain.steps[-1].factor
    np.testing.assert_allclose(centred, plain.transform(counts), atol=1e-12)
    np.testing.assert_allclose(dense(plain.transform(csr_array(counts))), plain.transform(counts))
    np.testing.assert_array_equal(held.steps[0].fills, plain.steps[0].fills)


@pytest.mark.parametrize(
    ("steps", "message"),
    [({"snv": True}, "every zero"), ({"derivative": 1}, "every zero"), ({"log": True}, "'900'")],
)
def test_refusals_of_a_sparse_table(counts, steps, message):
    with pytest.raises(InputError, match=message):
        Preprocessing(**steps).check(Dataset("t", csr_array(-counts), counts[:, 1], BANDS, "y"))
