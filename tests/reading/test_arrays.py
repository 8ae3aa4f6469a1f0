"""Matrices from Python and from files: sparse stays sparse, and nothing is copied without need."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rpcore.errors import InputError
from rpcore.messages import concatenated, worded
from rpcore.reading.arrays import dataset_from_arrays, rows_from_frame, validation_from_arrays
from rpcore.reading.formats.frames import matrix_table, table_from_frame
from rpcore.reading.formats.table import Format
from rpcore.reading.inspection import inspect, preview
from rpcore.reading.meaning.matching import Needs, rows_from_table
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import build_dataset, read_table

STORAGES = pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])


@pytest.fixture
def X():
    return np.random.default_rng(0).poisson(2, (24, 6)).astype(float)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def cells(X, **about):
    samples = table_from_frame("cells", pd.DataFrame(about)) if about else None
    return matrix_table("cells", Format("h5ad"), X, list("abcdef"), samples)


@pytest.mark.parametrize(("dtype", "y"), [(np.float32, None), (np.float64, [0, 1] * 10_000)])
def test_a_large_array_is_not_copied(dtype, y):
    X = np.random.default_rng(0).normal(size=(20_000, 300)).astype(dtype)
    dataset, peak = peak_of(lambda: dataset_from_arrays(X, y))
    assert np.shares_memory(dataset.X, X)
    assert peak < X.nbytes / 2


def test_a_large_sparse_matrix_stays_sparse():
    rng = np.random.default_rng(0)  # with a bare seed, SciPy would shuffle every cell
    X = sparse.random_array((5000, 50_000), density=2e-4, random_state=rng, format="csr")
    dataset, peak = peak_of(lambda: dataset_from_arrays(X, [0, 1] * 2500))
    assert (dataset.X != X).nnz == 0
    assert peak < 5000 * 50_000 * 8 / 20
    assert inspect(dataset, None)["missing_cells"] == 0
    assert preview(dataset, 3, 4).shape == (3, 6)


@pytest.mark.parametrize("y", [[0, 1] * 12, np.sin(np.arange(24))])
def test_sparse_rows_get_the_warnings_of_dense_ones(X, y):
    X[:, 2] = y
    found = [dataset_from_arrays(stored(X), y).warnings for stored in (np.array, sparse.coo_matrix)]
    assert found[0] == found[1]
    assert any("leak" in warning for warning in found[1])


@STORAGES
def test_validation_rows_are_stored_as_the_training_rows(X, stored):
    dataset = dataset_from_arrays(stored(X))
    for other in (np.asarray, sparse.csr_array):
        held = validation_from_arrays(other(X[:5]), None, dataset)
        assert (held.is_sparse, held.target) == (dataset.is_sparse, None)
        assert "5 of 5 validation rows duplicate" in held.warnings[0]


@STORAGES
def test_columns_of_a_matrix_can_be_named(X, stored):
    table = cells(stored(X), name=[f"c{n}" for n in range(24)], depth=np.arange(24) ** 2)
    options = ReadOptions("b", "regression", drop=["e"], keep=["depth"], exclude=["c0"])
    dataset = build_dataset(table, options)
    assert dataset.schema.features == ("depth", "a", "c", "d", "f")
    expected = np.column_stack([np.arange(24) ** 2, X[:, [0, 2, 3, 5]]])
    np.testing.assert_array_equal(dense(dataset.X), expected[1:])
    np.testing.assert_array_equal(dataset.y, X[1:, 1])
    new = rows_from_table(table, dataset.schema, ReadOptions(), Needs(np.array([0, 3]), "b"))
    np.testing.assert_array_equal(np.nan_to_num(dense(new.X)), expected * [1, 0, 0, 1, 0])
    np.testing.assert_array_equal(new.truth, X[:, 1])


def test_only_what_describes_the_samples_is_guessed_as_target(X):
    about = {"donor": list("pqrstu") * 4, "sex": list("fm") * 12, "depth": np.arange(24) ** 2}
    dataset = build_dataset(cells(X, **about, cell_type=list("TB") * 12))
    assert (dataset.target, dataset.design.subjects.name, dataset.X.shape) == (
        "cell_type",
        "donor",
        X.shape,
    )
    assert build_dataset(cells(X, depth=about["depth"])).target is None


def test_labels_of_a_bare_matrix_go_in_order(X, source):
    labels = pd.DataFrame({"kind": ["x", "y", "y"] * 8})
    assert build_dataset(cells(X), labels=source(labels)).y.tolist() == [0, 1, 1] * 8
    with pytest.raises(InputError, match=r"24 samples .* labels for 20"):
        build_dataset(cells(X), labels=source(labels[:20]))


def test_a_feature_may_be_called_like_the_column_of_labels(X, source):
    labels = source("".join(f"s{row},{'xy'[row % 2]}\n" for row in range(24)))
    text = pd.DataFrame(X, [f"s{row}" for row in range(24)]).to_csv(header=False)
    for table in (matrix_table("X.npy", Format("npy"), X), read_table(source(text))):
        dataset = build_dataset(table, labels=labels)
        assert dataset.target == "col2"
        np.testing.assert_array_equal(dataset.X, X)


def test_a_vector_of_another_length_is_refused(X):
    def file(values):
        return matrix_table("new.npy", Format("npy"), values)

    schema = build_dataset(file(X[:, :5])).schema
    np.testing.assert_array_equal(
        rows_from_table(file(X[:, 1:]), schema, ReadOptions()).X, X[:, 1:]
    )
    for width in (4, 6):
        with pytest.raises(InputError, match=f"{width} columns, but the model takes 5"):
            rows_from_table(file(X[:, :width]), schema, ReadOptions())


@STORAGES
def test_rows_of_an_array_are_excluded_by_number(X, stored):
    y, groups = [0, 1] * 12, list("abc") * 8
    dataset = dataset_from_arrays(stored(X), y, groups=groups, options=ReadOptions(exclude=[2]))
    np.testing.assert_array_equal(dense(dataset.X), np.delete(X, 1, axis=0))
    assert (dataset.y[:2].tolist(), dataset.groups[:3].tolist()) == ([0, 0], [0, 1, 0])
    assert (dataset.name_of_row(1), dataset.notes[0]) == (
        "3",
        "Excluded 1 sample on request: row 2.",
    )
    np.testing.assert_array_equal(dense(rows_from_frame(stored(X), dataset.schema).X), X)


@pytest.mark.parametrize("columns", [["b", "c"], ["b", "status"]])
def test_a_frames_index_names_its_samples(frame, columns):
    X = frame.set_index("sample")[columns]
    dataset = dataset_from_arrays(X, frame.d, options=ReadOptions(exclude=["s0"]))
    assert (dataset.sample_names[0], dataset.ignored) == ("s1", {})
    assert dataset.schema.features == tuple(columns)


def test_a_frame_may_have_more_numbered_columns(X):
    frame = pd.DataFrame(X, columns=[f"f_{n}" for n in range(1, 7)])
    schema = dataset_from_arrays(frame.iloc[:, :4]).schema
    np.testing.assert_array_equal(rows_from_frame(frame, schema).X, X[:, :4])


@pytest.mark.parametrize(
    "classes", [("Asia", "Europe", "NA"), ("Well", "well", "well "), ("1.1", "1.10", "2.0")]
)
def test_a_callers_labels_survive(X, classes):
    y = [classes[0]] * 11 + [classes[1]] * 11 + [classes[2]] * 2
    dataset = dataset_from_arrays(X, y)
    for found in dataset, validation_from_arrays(X, y, dataset):
        assert [found.classes[code] for code in found.y] == y


def test_a_callers_gaps_are_no_class(X):
    for y in ["a", "b", None] * 8, ["a", "b", " "] * 8, np.array(["a", "b", np.nan] * 8):
        assert dataset_from_arrays(X, y).y.tolist() == [0, 1] * 8


def test_long_ids_stay_apart(X, read):
    ids = 10**18 + np.arange(24) // 2
    assert dataset_from_arrays(X, X[:, 0], groups=ids).groups.max() + 1 == 12
    parquet = pd.DataFrame(X).add_prefix("f").assign(patient=ids).to_parquet()
    assert read(parquet, target="f0", group="patient").groups.max() + 1 == 12


def test_callers_are_pointed_only_at_keywords_that_exist(frame):
    X = frame.assign(code=[0, 1] * 12, site=["Oslo"] * 11 + ["OSLO"] + ["Rome"] * 12)
    X.loc[[2, 7], "b"] = -999
    X = pd.concat([X, X[:1]], ignore_index=True)
    dataset = dataset_from_arrays(X.drop(columns="status"), X.status)
    mentioned = set()
    text = worded(
        concatenated(dataset.warnings + dataset.notes, " "),
        lambda name, _: mentioned.add(name) or "",
    )
    assert mentioned == {"keep"}
    assert "--categorical (on the command line)" in text
    with pytest.raises(InputError, match="choose another `y`"):
        dataset_from_arrays(X, ["a"] * 25)
