"""Single-cell and microbiome counts, with the names and kinds of their rows and columns."""

import gzip
import os
import time

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

from rpcore.errors import InputError
from rpcore.reading.formats import native
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_rows, read_table
from tests.reading.formats import saved
from tests.reading.formats.saved import CELLS, COUNTS, GENES, KINDS, lines, written

IDS = [f"E{n}" for n in range(9)]
TYPES = ["Gene Expression"] * 7 + ["Antibody Capture"] * 2


def hdf5(nodes, attributes=None):
    def save(buffer):
        with h5py.File(buffer, "w") as file:
            file.update(nodes)
            for key, values in (attributes or {}).items():
                file[key].attrs.update(values)

    return written(save)


def compressed_rows(group):
    matrix = sparse.csr_array(COUNTS)
    return {f"{group}/{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}


def folder(features, counts=COUNTS, names=("matrix.mtx", "barcodes.tsv", "features.tsv"), **more):
    contents = written(mmwrite, sparse.coo_array(counts.T)), "\n".join(CELLS), lines(*features)
    return saved.zipped(dict(zip(names, contents, strict=True)) | more)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


CITE = {
    "Matrix Market": folder(zip(IDS, GENES, TYPES, strict=True)),
    "HDF5": hdf5(
        compressed_rows("matrix")
        | {"matrix/barcodes": CELLS, "matrix/features/id": IDS, "matrix/features/name": GENES}
        | {"matrix/features/feature_type": TYPES}
    ),
}


@pytest.mark.parametrize("content", CITE.values(), ids=CITE)
def test_antibodies_are_not_genes(read, content):
    for wanted, kept in (None, slice(7)), ("Antibody Capture", slice(7, 9)):
        dataset = read(content, matrix=wanted)
        assert (dataset.sample_names, dataset.schema.features) == (tuple(CELLS), tuple(GENES[kept]))
        np.testing.assert_array_equal(dense(dataset.X), COUNTS[:, kept])


def test_cell_ranger_before_version_3(read):
    names = {"hg19/barcodes": CELLS, "hg19/genes": IDS, "hg19/gene_names": GENES}
    np.testing.assert_array_equal(dense(read(hdf5(compressed_rows("hg19") | names)).X), COUNTS)


def test_repeated_symbols_match_by_their_ids(read, source):
    features = list(zip(IDS, ["TBCE", "TBCE", *GENES[2:]], strict=True))
    schema = read(folder(features)).schema
    rows = read_rows(source(folder(features[::-1], COUNTS[:, ::-1])), schema)
    np.testing.assert_array_equal(dense(rows.X), COUNTS)


@pytest.mark.parametrize(
    "names",
    [
        ("GSE1_counts.mtx", "GSE1_barcodes.tsv", "GSE1_genes.tsv"),
        ("GSM1_matrix_ctrl.mtx", "GSM1_barcodes_ctrl.tsv", "GSM1_features_ctrl.tsv"),
        ("GSM1_raw.mtx", "GSM2_barcodes.txt", "GSM3_genes.txt"),
    ],
)
def test_side_files_are_found(read, names):
    dataset = read(folder(zip(IDS, GENES, strict=True), names=names))
    assert (dataset.sample_names, dataset.schema.features) == (tuple(CELLS), tuple(GENES))


def test_the_main_matrix_comes_first(read):
    other = {"EM.mtx": written(mmwrite, sparse.coo_array(COUNTS.T * 2))}
    content = folder(zip(IDS, GENES, strict=True), **other)
    np.testing.assert_array_equal(dense(read(content).X), COUNTS)
    np.testing.assert_array_equal(dense(read(content, matrix="EM.mtx").X), COUNTS * 2)


def test_biom_as_json_and_as_hdf5(read):
    names = {"observation/ids": GENES, "sample/ids": CELLS, "sample/metadata/state": KINDS}
    for content in (
        gzip.compress(saved.BIOM.encode()),
        hdf5(compressed_rows("sample/matrix") | names),
    ):
        dataset = read(content)
        assert (dataset.sample_names, dataset.schema.features) == (tuple(CELLS), tuple(GENES))
        assert [dataset.classes[code] for code in dataset.y] == KINDS
        np.testing.assert_array_equal(dense(dataset.X), COUNTS)


def test_h5ad_before_version_0_7(source):
    def records(**columns):
        arrays = {key: np.array(column) for key, column in columns.items()}
        return np.rec.fromarrays(
            arrays.values(), [(k, a.dtype, a.shape[1:]) for k, a in arrays.items()]
        )

    genes = records(index=np.array(GENES, "S"))
    nodes = {"X": COUNTS * 2, "var": genes, "raw.var": genes, **compressed_rows("raw.X")}
    nodes["obs"] = records(index=np.array(CELLS, "S"), louvain=[0, 1, 2] * 4)
    nodes |= {"obsm": records(X_pca=COUNTS[:, :3]), "uns/louvain_categories": ["1,0", "1,1", "2"]}
    file = source(hdf5(nodes, {"raw.X": {"h5sparse_format": "csr", "h5sparse_shape": (12, 9)}}))
    for wanted, values in ("raw", COUNTS), ("X_pca", COUNTS[:, :3]):
        table = read_table(file, ReadOptions(matrix=wanted))
        np.testing.assert_array_equal(dense(table.matrix.values), values)
    assert table.categories == {"louvain"}
    assert table.body[:3, 1].labels().tolist() == ["1,0", "1,1", "2"]


def test_h5ad_with_numbered_columns_and_a_layer_named_raw(read):
    nodes = {"X": COUNTS * 2, "layers/keys": ["raw"], "layers/item_0": COUNTS}
    nodes |= {"obs/columns": ["state", "", "odd"], "obs/column_0": KINDS, "obs/column_1": CELLS}
    nodes |= {"obs/column_2/novel": [1], "var/columns": [""], "var/column_0": GENES}
    about = {
        "obs": {"df:index": 1},
        "var": {"df:index": 0},
        "layers": {"encoding-version": "0.2.0"},
    }
    dataset = read(hdf5(nodes, about), matrix="raw")
    assert (dataset.target, dataset.sample_names) == ("state", tuple(CELLS))
    np.testing.assert_array_equal(dataset.X, COUNTS)


def test_an_unknown_layout_is_not_called_damaged(read):
    with pytest.raises(InputError, match="layout that this version"):
        read(hdf5({"X": COUNTS, "obs/novel": CELLS, "var/novel": GENES}))


def test_a_library_that_hangs_is_ended(public_data, monkeypatch):
    monkeypatch.setattr(native, "SECONDS", 4)
    start = time.monotonic()
    with pytest.raises(InputError, match="time limit of 4 seconds"):
        read_table(InputFile.from_path(public_data / "faults/reading/hang.h5ad"))
    assert time.monotonic() - start < 15


def test_a_process_that_aborts_gives_the_message():
    with pytest.raises(InputError, match="It failed"):
        native.isolated(os.abort, "file", 0, "It failed.", "It is too large.")


@pytest.mark.parametrize(("shape", "count"), [("3 9", 40), ("3 9", 6), ("5 5", 12)])
def test_a_symmetric_matrix_must_be_square_and_whole(read, shape, count):
    def content(shape, count):
        values = "".join(f"{n}\n" for n in range(count))
        return f"%%MatrixMarket matrix array real symmetric\n{shape}\n{values}"

    assert read(content("3 3", 6)).X.tolist() == [[0, 1, 2], [1, 3, 4], [2, 4, 5]]
    with pytest.raises(InputError, match="damaged"):
        read(content(shape, count))
