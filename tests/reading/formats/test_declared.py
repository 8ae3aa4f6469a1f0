"""What a file declares of its columns is believed."""

import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rpcore.errors import InputError
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import parts_of, read_dataset, read_table, row_blocks
from tests.reading.formats import saved
from tests.reading.formats.saved import COUNTS, GENES, KINDS, written

FRAME = pd.DataFrame(COUNTS + 0.5, columns=GENES)
CODES = ["1.1", "1.10", "2.0"] * 4


def arff(*rows, attributes=("a numeric", "b real", "state {ill, well}")):
    return "\n".join(["@relation r", *(f"@attribute {a}" for a in attributes), "@data", *rows])


def column(table, name):
    return table.body[:, table.columns.index(name)]


CODED = {
    "Parquet dictionary": FRAME.assign(code=pd.Categorical(CODES)).to_parquet(),
    "Parquet strings": FRAME.assign(code=CODES).to_parquet(),
    "CSV": FRAME.assign(code=CODES).to_csv(),
    "ARFF": arff(
        *(f"{n},{code}" for n, code in enumerate(CODES)),
        attributes=["a real", "code {1.1,1.10,2.0}"],
    ),
}


@pytest.mark.parametrize("content", CODED.values(), ids=CODED)
def test_categories_are_marked_and_keep_their_spelling(source, content):
    table = read_table(source(content))
    assert table.categories == {"code"}
    assert column(table, "code").labels().tolist() == CODES


def test_numbered_categories_are_not_quantities_but_numbers_in_strings_are(read):
    frame = FRAME.assign(origin=pd.Categorical([3, 5, 9] * 4), state=KINDS)
    frame["mass"], frame["patient"] = np.arange(12.5, 48, 3).astype(str), ["1", "2", "3"] * 4
    schema = read(frame.to_parquet(), target="state").schema
    assert schema.features == (*GENES, "origin", "mass")
    assert schema.levels == {"origin": ("3", "5", "9")}


def test_a_category_beside_a_matrix_is_no_feature(read):
    frame = saved.VECTORS.assign(cluster=pd.Categorical(CODES))
    np.testing.assert_array_equal(read(frame.to_parquet(), target="state").X, COUNTS)


def test_class_labels_of_hugging_face(read):
    about = {"info": {"features": {"label": {"names": ["neg", "pos"], "_type": "ClassLabel"}}}}
    table = pa.table({"v": COUNTS.tolist(), "label": [1, 0, -1] * 4})
    table = table.replace_schema_metadata({"huggingface": json.dumps(about)})
    dataset = read(written(lambda buffer: pq.write_table(table, buffer)))
    assert [dataset.classes[code] for code in dataset.y] == ["pos", "neg"] * 4


def test_an_index_is_no_feature(read):
    frame = FRAME.assign(state=KINDS)
    stacked = pd.concat({"run1": frame[:6], "run2": frame[:6]})
    for indexed in stacked, frame.set_axis(pd.Index([0.5, 7.25] * 6, name="dose")):
        assert read(indexed.to_parquet(), target="state").schema.features == tuple(GENES)


def test_uuids_name_the_samples(read):
    ids = [uuid.UUID(int=7**40 + n) for n in range(12)]
    columns = {
        "id": pa.array([key.bytes for key in ids], pa.binary(16)),
        "span": pa.array([bytes([n % 2] * 12) for n in range(12)], pa.binary(12)),
    }
    dataset = read(saved.parquet(columns | dict(FRAME) | {"state": KINDS}))
    assert (dataset.sample_names, dataset.schema.features) == (tuple(map(str, ids)), tuple(GENES))


def test_page_checksums_are_verified(read):
    how = {"write_page_checksum": True, "compression": None, "write_statistics": False}
    content = saved.parquet(dict(FRAME) | {"y": np.arange(12) + 0.125}, **how)
    with pytest.raises(InputError, match="damaged"):
        read(content.replace(np.float64(7.125).tobytes(), np.float64(9.125).tobytes()))


def test_partitions_are_decoded_and_reach_new_rows(tmp_path):
    frame = FRAME.assign(dose=[1] * 6 + [5] * 6, label=["B cell", "T/CD4", None] * 4)
    pq.write_to_dataset(pa.table(frame), tmp_path, ["dose", "label"])
    (tmp_path / "_old").mkdir()
    frame.to_parquet(tmp_path / "_old/part-0.parquet")
    dataset = read_dataset(InputFile.from_path(tmp_path))
    assert (dataset.classes, len(dataset.y)) == (("B cell", "T/CD4"), 8)
    assert not dataset.schema.levels
    sources = map(InputFile.from_path, parts_of(tmp_path))
    blocks = [rows.X for source in sources for rows in row_blocks(source, dataset.schema)]
    assert np.vstack(blocks)[:, -1].tolist() == [1] * 6 + [5] * 6


def delta(*commits):
    files = {f"t/{n}.parquet": (FRAME + n).assign(state=KINDS).to_parquet() for n in range(3)}
    for version, actions in enumerate(commits):
        if actions:
            files[f"t/_delta_log/{version:020}.json"] = "\n".join(map(json.dumps, actions))
    return saved.zipped(files)


def added(number, **more):
    return {"add": {"path": f"{number}.parquet", "partitionValues": {}, **more}}


def test_a_delta_table_gives_its_current_rows(read):
    dataset = read(delta([added(0)], [{"remove": {"path": "0.parquet"}}, added(1)]))
    np.testing.assert_array_equal(dataset.X, FRAME + 1)


@pytest.mark.parametrize(
    "content",
    [
        delta([added(0, deletionVector={"cardinality": 2})]),
        delta([added(0)], [], [added(1)]),
        saved.zipped({"data/0.parquet": FRAME.to_parquet(), "metadata/v1.metadata.json": "{}"}),
    ],
    ids=["deletion vector", "lost commit", "Iceberg"],
)
def test_a_log_that_cannot_be_followed_is_refused(read, content):
    with pytest.raises(InputError, match="as plain Parquet"):
        read(content)


def test_arff_rows_as_weka_takes_them(read):
    rows = ["1\t2\till", "3 4 well % why", "5,6,ill,{2}", "{0 7, 2 well}, {3}", "9, 1, 'well'"]
    dataset = read(arff(*rows, "2,8,ill"))
    assert dataset.X.tolist() == [[1, 2], [3, 4], [5, 6], [7, 0], [9, 1], [2, 8]]
    assert dataset.y.tolist() == [0, 1, 0, 1, 1, 0]
    assert "weights" in dataset.warnings[0]


def test_arff_dates_follow_their_pattern(read):
    rows = [f"{n % 5},{28 - n:02}{1 + n:02}2001,{KINDS[n]}" for n in range(12)]
    content = arff(*rows, attributes=["a real", 'when date "ddMMyyyy"', "state {ill,well}"])
    assert read(content).schema.features == ("a",)
    assert np.all(np.diff(read(content, time="when").design.time.values) > 0)


def test_the_last_attribute_is_a_feature_of_another_target(read):
    assert read(saved.ARFF, target="gene0").schema.features == (*GENES[1:], "state")


def test_cls_is_asked_about_where_its_readers_disagree(read):
    table = saved.EXPORTS["GCT 1.2"]
    with pytest.raises(InputError, match=r"'ill' to GSEA.*'well' to GenePattern"):
        read(table, "12 2 1\n# ill well\n" + "1 0 0 " * 4)
    for labels in "0 1 1 ", "1 2 2 ", "ill well well ":
        dataset = read(table, "12 2 1\n# ill well\n" + labels * 4)
        assert [dataset.classes[code] for code in dataset.y] == KINDS


def test_records_with_any_names_and_many_fields(source):
    names = ("λ400", "größe", *(f"band{n}" for n in range(900)))
    records = np.ones(3, [(name, "f8") for name in names])
    content = written(np.lib.format.write_array, records, (3, 0))
    assert read_table(source(content)).columns == names
