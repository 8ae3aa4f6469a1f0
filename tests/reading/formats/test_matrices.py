"""Arrays, sparse counts and columns of vectors come out as one matrix."""

import gzip
import io
import json

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.io import mmwrite

from rpcore.data import limits
from rpcore.errors import InputError
from rpcore.reading.formats import parquet
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset, read_table
from tests.reading.formats import saved
from tests.reading.formats.saved import CELLS, COUNTS, GENES, KINDS, VECTORS, written


def spelled(spell, **how):
    return VECTORS.assign(embedding=[spell(row) for row in COUNTS * 1.0]).to_csv(index=False, **how)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


DENSE = {
    "npy": written(np.save, COUNTS),
    "npy by column": written(np.save, np.asfortranarray(COUNTS, ">f2")),
    "npy packed": gzip.compress(written(np.save, COUNTS)),
    "npz": written(np.savez_compressed, COUNTS),
    "dense mtx": written(mmwrite, COUNTS),
}
SPARSE = {
    **{
        f"{kind} npz": written(sparse.save_npz, sparse.coo_matrix(COUNTS).asformat(kind))
        for kind in ("csr", "csc", "coo")
    },
    "mtx": written(mmwrite, sparse.coo_array(COUNTS)),
}
LABELLED = {
    "npz": written(np.savez, X=COUNTS, state=KINDS, names=CELLS),
    "Parquet lists": VECTORS.to_parquet(),
    "Parquet arrays": saved.parquet(
        {
            "v": pa.array(COUNTS.tolist(), pa.list_(pa.float32(), 9)),
            "state": KINDS,
            "a": [{"b": 1}] * 12,
        }
    ),
    "Python": spelled(np.ndarray.tolist),
    "Python with NumPy's numbers": spelled(lambda row: str(list(row))),
    "JSON between tabs": spelled(lambda row: json.dumps(row.tolist()), sep="\t"),
    "NumPy over lines": spelled(lambda row: np.array2string(row, max_line_width=12)),
    "NumPy's repr": spelled(lambda row: repr(row.astype("f4"))),
    "Postgres": spelled(lambda row: "{" + ",".join(map(str, row)) + "}"),
    "bare": spelled(lambda row: " ".join(map(str, row))),
}


@pytest.mark.parametrize("name", DENSE | SPARSE)
def test_an_array_is_features_without_a_target(read, name):
    dataset = read((DENSE | SPARSE)[name])
    assert dataset.target is None
    assert dataset.stored_entries == (np.count_nonzero(COUNTS) if name in SPARSE else None)
    np.testing.assert_array_equal(dense(dataset.X), COUNTS)


@pytest.mark.parametrize("content", LABELLED.values(), ids=LABELLED)
def test_columns_beside_a_matrix_give_the_target(read, content):
    dataset = read(content, target="state")
    np.testing.assert_array_equal(dataset.X, COUNTS)
    assert [dataset.classes[code] for code in dataset.y] == KINDS


def test_an_array_can_be_turned_and_labelled_by_another(read):
    labels = written(np.save, np.array(KINDS))
    dataset = read(written(np.save, COUNTS.T), labels, samples_in_columns=True)
    np.testing.assert_array_equal(dataset.X, COUNTS)
    assert [dataset.classes[code] for code in dataset.y] == KINDS


def test_one_of_several_arrays_is_chosen(read, said):
    content = written(np.savez, X_test=COUNTS[:6], y_test=KINDS[:6], X_train=COUNTS, y_train=KINDS)
    assert (read(content).target, read(content, matrix="X_test").target) == ("y_train", "y_test")
    assert "X_test" in said(read(content))


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The file was unpickled.",)


def test_objects_are_never_unpickled(read):
    objects = np.array([Trap()] * 12)
    for save in np.save, np.savez:
        with pytest.raises(InputError, match="pickled"):
            read(written(save, objects))
    assert "'y'" in read(written(np.savez, X=COUNTS, y=objects)).warnings[0]


@pytest.mark.parametrize("prefix", ["", "run1_"])
def test_cell_ranger_as_a_file_a_folder_a_zip_or_uploads(tmp_path, prefix):
    files = saved.cell_ranger(prefix)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for source in (
        InputFile.from_path(tmp_path),
        InputFile.from_path(tmp_path / f"{prefix}matrix.mtx.gz"),
        InputFile("all.zip", saved.zipped({f"out/{name}": files[name] for name in files})),
        InputFile.from_parts([InputFile(name, content) for name, content in files.items()]),
    ):
        dataset = read_dataset(source)
        assert (dataset.sample_names, dataset.schema.features) == (tuple(CELLS), tuple(GENES))
        np.testing.assert_array_equal(dataset.X, COUNTS)


@pytest.mark.parametrize("layout", ["csr", "csc", "dense"])
def test_h5ad_gives_targets_and_groups_from_obs(read, layout):
    dataset = read(saved.h5ad(layout), target="kind", group="donor")
    assert (dataset.sample_names, dataset.schema.features) == (tuple(CELLS), tuple(GENES))
    assert dataset.stored_entries == (np.count_nonzero(COUNTS) if layout != "dense" else None)
    np.testing.assert_array_equal(dense(dataset.X), COUNTS)
    assert [dataset.classes[code] for code in dataset.y] == KINDS
    assert dataset.groups.tolist() == [n // 2 for n in range(12)]


def test_h5ad_offers_its_other_matrices(read):
    np.testing.assert_array_equal(read(saved.h5ad(), matrix="X_pca").X, COUNTS[:, :3] / 2)
    with pytest.raises(InputError, match=r"no matrix 'X_umap'.*X_pca"):
        read(saved.h5ad(), matrix="X_umap")


def test_a_short_list_beside_measurements_is_not_the_features(read, frame):
    frame.insert(1, "box", [[1, 2, n] for n in range(24)])
    for content in frame.to_csv(index=False), frame.to_parquet():
        assert read(content).schema.features == ("größe", "b", "c", "d")
        assert read(content, matrix="box", target="status").schema.features[-1] == "box_3"


def test_a_blank_vector_is_missing(read):
    frame = VECTORS.assign(embedding=[None, *VECTORS.embedding[1:]])
    for content in frame.to_csv(index=False), frame.to_parquet():
        assert np.isnan(read(content).X).sum(axis=1).tolist() == [9] + [0] * 11


def with_x(**how):
    def change(file):
        del file["X"]
        file.create_dataset("X", dtype="f4", **how)

    return saved.h5ad("dense", change)


def mtx(body):
    return "%%MatrixMarket matrix coordinate real general\n" + body


def csr(shape, indices, indptr):
    parts = {"format": b"csr", "data": np.ones(len(indices)), "indices": indices, "indptr": indptr}
    return written(np.savez, shape=shape, **parts)


RAGGED = VECTORS.assign(embedding=[*VECTORS.embedding[:11], [1, 2, 3]])
REFUSED = {
    "three dimensions": (written(np.save, np.ones((2, 3, 4))), "two dimensions"),
    "complex": (written(np.save, COUNTS * 1j), "real numbers"),
    "cut short": (DENSE["npy"][:-9], "incomplete"),
    "huge npy": (
        DENSE["npy"].replace(b"(12, 9), }" + b" " * 10, b"(900000000000, 9), }"),
        "incomplete",
    ),
    "wide npy": (DENSE["npy"].replace(b"(12, 9), }" + b" " * 10, b"(9, 900000000000), }"), "limit"),
    "huge npz": (csr([2, 10**12], [0], [0, 1, 1]), "limit"),
    "index outside": (csr([2, 3], [0, 70_000], [0, 1, 2]), "damaged"),
    "huge mtx": (mtx("4000000000 10 1\n1 1 1\n"), "limit"),
    "hollow mtx": (mtx("4000000 400000 1\n1 1 1\n"), "too few entries"),
    "entries claimed": (mtx("10 10 90000000\n1 1 1\n"), "incomplete"),
    "decimal comma": (mtx("2 2 1\n1 1 1,5\n"), "Line 3"),
    "not finite": (
        written(sparse.save_npz, sparse.csr_array([[1, 0], [0, np.nan]])),
        "row 2, column 2",
    ),
    "barcodes of another run": (
        saved.zipped(saved.cell_ranger() | {"barcodes.tsv.gz": b"a\nb\n"}),
        "does not fit the 2 barcodes",
    ),
    "huge h5ad": (with_x(shape=(10**7, 10**5), chunks=(9, 9)), "limit"),
    "unwritten h5ad": (with_x(shape=(10**4, 10**4), chunks=(9, 9)), "incomplete"),
    "h5ad in other files": (with_x(shape=(12, 9), external=[("other.bin", 0, 432)]), "other files"),
    "h5ad with a link": (
        saved.h5ad(change=lambda file: file.update(raw=h5py.ExternalLink("other.h5", "/"))),
        "other files",
    ),
    "other HDF5": (saved.h5ad(change=lambda file: file.pop("obs")), "not AnnData"),
    "ragged text": (RAGGED.to_csv(index=False), "9 numbers, but the one at line 13 has 3"),
    "ragged Parquet": (RAGGED.to_parquet(), "row 12 has 3"),
    "abridged": (spelled(lambda row: np.array2string(row, threshold=2)), "cut short"),
    "a zip of tables": (saved.zipped({"a.csv": "a", "b.csv": "b"}), "2 files"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_limits_count_stored_entries(source, monkeypatch):
    content = written(sparse.save_npz, sparse.eye_array(1000, format="csr"))
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    assert read_table(source(content)).matrix.values.shape == (1000, 1000)
    monkeypatch.setattr(limits, "MAX_CELLS", 999)
    with pytest.raises(InputError, match="1,000 entries"):
        read_table(source(content))


@pytest.mark.parametrize("encoding", [None, "DELTA_BYTE_ARRAY"])
def test_parquet_is_measured_as_it_unfolds(source, monkeypatch, encoding):
    how = {"use_dictionary": False, "column_encoding": {"text": encoding}} if encoding else {}
    content = saved.parquet({"text": ["x" * 10_000] * 500, "y": range(500)}, **how)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000_000)
    assert len(content) < 20_000
    with pytest.raises(InputError, match="unpacks to more"):
        read_table(source(content), ReadOptions(target="y"))


def test_long_repeated_text_comes_in_short_batches(monkeypatch):
    content = saved.parquet({"text": [None, "x", *["x" * 10_000] * 500]})
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 100_000)
    batches = parquet.ParquetRows("t", io.BytesIO(content)).batches()
    assert max(size for _, size in batches) <= 100_000


def test_numbers_in_parquet_lists_count_as_cells(source, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="limit"):
        read_table(source(VECTORS.to_parquet()), seed=None)


@pytest.mark.parametrize("gap", [False, True])
def test_long_ids_stay_apart(read, frame, gap):
    ids = pd.array([1234567890123456700 + n // 2 for n in range(24)], "Int64")
    frame = frame.assign(patient=ids, other=pd.array([None if gap else 1, *ids[1:]], "Int64"))
    for content in frame.to_parquet(), frame.to_csv(index=False):
        assert len(set(read(content, target="status", group="patient").groups)) == 12
        content = content if isinstance(content, bytes) else content.encode()
        assert read_table(InputFile("t", content)).body[1:, -1].text().tolist() == list(
            map(str, ids[1:])
        )


def test_parquet_dates_past_9999(read):
    days = pa.array(range(4_000_000, 4_000_012), pa.int32()).cast(pa.date32())
    dataset = read(saved.parquet({"day": days, "a": COUNTS[:, 0], "b": COUNTS[:, 1], "y": KINDS}))
    assert dataset.schema.features == ("a", "b")
