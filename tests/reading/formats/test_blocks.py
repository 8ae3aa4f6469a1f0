"""A file that is read in blocks, or sampled, gives the rows that it gives when read whole."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rpcore.data import limits
from rpcore.errors import InputError
from rpcore.reading.formats import parquet, text
from rpcore.reading.formats import table as tables
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import parts_of, read_dataset, read_rows, read_table, row_blocks
from tests.reading.formats.saved import written

X = np.random.default_rng(0).integers(-999, 999, (300, 10)) / 8
NAMES = [f"doc{n}" for n in range(300)]
WIDE = pd.DataFrame(X, pd.Index(NAMES, name="id"), [f"x{n}" for n in range(10)])
LISTS = pd.DataFrame({"id": NAMES, "embedding": list(X)})
FILES = {
    "npy": written(np.save, X),
    "npy by column": written(np.save, np.asfortranarray(X)),
    "Parquet": WIDE.to_parquet(row_group_size=130),
    "Parquet lists": LISTS.to_parquet(),
    "CSV": ("A title\n" + WIDE.to_csv(sep=";", decimal=",", lineterminator="\r\n")).encode(),
    "packed CSV": gzip.compress(WIDE.to_csv().encode()),
    "vectors over lines": LISTS.to_csv(index=False).encode(),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_CELLS", 500)
    monkeypatch.setattr(text, "_PIECE", 3000)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    monkeypatch.setattr(tables, "MAX_SAMPLE_ROWS", 40)


@pytest.mark.parametrize("name", FILES)
def test_blocks_hold_every_row_and_pass_the_limits(name, request):
    source = InputFile(name, FILES[name])
    schema = read_dataset(source, ReadOptions(no_target=True)).schema
    request.getfixturevalue("small_limits")
    found = row_blocks(source, schema)
    rows = list(found)
    assert found.total in (300, None)
    assert max(block.X.size for block in rows) <= 500
    np.testing.assert_array_equal(np.vstack([block.X for block in rows]), X)
    if "npy" not in name:
        assert [sample for block in rows for sample in block.sample_names] == NAMES
    with pytest.raises(InputError, match="limit"):
        read_rows(source, schema)


def test_many_long_parquet_columns_pass_through_temporary_files(monkeypatch, tmp_path):
    monkeypatch.setattr(parquet, "_PAGES", 2)
    monkeypatch.setattr(parquet, "_MOST_OPEN", 4)
    (tmp_path / "t").write_bytes(FILES["Parquet"])
    table = read_table(InputFile.from_path(tmp_path / "t"))
    assert table.body[:, 0].text().tolist() == NAMES
    np.testing.assert_array_equal(table.body.numbers[:, 1:], X)


def test_sparse_blocks_count_stored_entries():
    source = InputFile("t", written(sparse.save_npz, sparse.eye_array(1000, format="csr")))
    rows = list(row_blocks(source, read_dataset(source).schema))
    assert [block.X.nnz for block in rows] == [500, 500]
    np.testing.assert_array_equal(
        sparse.vstack([block.X for block in rows]).toarray(), np.eye(1000)
    )


def test_samples_in_columns_are_not_cut_by_line():
    schema = read_dataset(InputFile("t", FILES["CSV"]), ReadOptions(no_target=True)).schema
    rows = row_blocks(InputFile("t", WIDE.T.to_csv().encode()), schema)
    np.testing.assert_array_equal(np.vstack([block.X for block in rows]), X)


@pytest.mark.parametrize(("kind", "place"), [("csv", "line 282"), ("parquet", "row 281")])
def test_messages_count_from_the_start_of_the_file(kind, place):
    schema = read_dataset(InputFile("t", FILES["CSV"]), ReadOptions(no_target=True)).schema
    frame = WIDE.copy()
    frame.iloc[280, 3] = np.inf
    content = frame.to_csv().encode() if kind == "csv" else frame.to_parquet()
    with pytest.raises(InputError, match=place):
        list(row_blocks(InputFile("t", content), schema))


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("name", FILES)
def test_the_sample_depends_on_the_seed_alone(name):
    rows = np.sort(np.argsort(np.random.default_rng(3).random(300))[:40])
    table = read_table(InputFile(name, FILES[name]), ReadOptions(no_target=True), seed=3)
    assert table.sampled_from == 300
    np.testing.assert_array_equal(
        table.matrix.values if table.matrix else table.body.numbers[:, 1:], X[rows]
    )
    if "npy" in name:
        assert table.place(7) == f"row {rows[7] + 1}"
    else:
        assert table.body[:, 0].text().tolist() == [NAMES[row] for row in rows]


@pytest.mark.usefixtures("small_limits")
def test_only_a_table_without_a_target_is_sampled():
    assert read_dataset(InputFile("t", FILES["npy"])).sampled_from == 300
    with pytest.raises(InputError, match=r"limit.*no_target=True"):
        read_dataset(InputFile("t", FILES["Parquet"]))


def test_a_folder_of_parts_is_one_table(tmp_path):
    for part in range(12):
        LISTS[25 * part : 25 * (part + 1)].to_parquet(
            tmp_path / f"part.{part}.parquet", index=False
        )
    (tmp_path / "_SUCCESS").touch()
    assert [path.name for path in parts_of(tmp_path)] == [f"part.{n}.parquet" for n in range(12)]
    assert parts_of(tmp_path / "part.0.parquet") == [tmp_path / "part.0.parquet"]
    dataset = read_dataset(InputFile.from_path(tmp_path))
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.sample_names == tuple(NAMES)

    WIDE.to_parquet(tmp_path / "part.12.parquet")
    with pytest.raises(InputError, match="differ in their columns"):
        read_table(InputFile.from_path(tmp_path))
    (tmp_path / "part.12.parquet").write_bytes(b"")
    with pytest.raises(InputError, match=r"part\.12\.parquet is a damaged"):
        read_table(InputFile.from_path(tmp_path))


def test_partition_folders_give_their_column(tmp_path):
    LISTS.assign(label=["a"] * 100 + ["b"] * 200).to_parquet(tmp_path, partition_cols=["label"])
    assert np.bincount(read_dataset(InputFile.from_path(tmp_path)).y).tolist() == [100, 200]
