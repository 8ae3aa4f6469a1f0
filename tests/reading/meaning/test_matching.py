"""Validation files, rows to predict for, and arrays from Python."""

import numpy as np
import pandas as pd
import pytest

from rpcore.data.dataset import Schema
from rpcore.errors import InputError
from rpcore.reading.arrays import dataset_from_arrays, rows_from_frame, validation_from_arrays
from rpcore.reading.meaning.matching import Needs
from rpcore.reading.read import read_rows, read_test


@pytest.fixture
def trained(read, frame):
    return read(frame)


@pytest.mark.parametrize("rows", [1, 2, 24])
@pytest.mark.parametrize(
    "save",
    [
        lambda f: f.iloc[:, ::-1].assign(extra=1),
        lambda f: f.rename(columns=str.title).to_csv(index=False, sep=";", decimal=","),
        lambda f: f.set_index("sample").iloc[:, :4].T.to_csv(),
        lambda f: f.set_index("sample").T.to_csv(),
    ],
    ids=["reordered", "respelled", "turned", "turned with classes"],
)
def test_columns_match_by_name(source, trained, frame, values, save, rows):
    new = read_rows(source(save(frame[:rows])), trained.schema)
    np.testing.assert_allclose(new.X, values[:rows])
    assert new.sample_names == tuple(frame["sample"][:rows])


def test_one_row_under_numeric_names(read, source):
    frame = pd.DataFrame(np.random.default_rng(0).random((12, 4)), columns=[3, 1, 2, "y"])
    schema = read(frame, header=True).schema
    assert read_rows(source("1,2,3\n4,5,6\n"), schema).X.tolist() == [[6, 4, 5]]


def test_columns_without_names_go_in_order(read, source, frame, values):
    schema = read(frame.to_csv(index=False, header=False)).schema
    new = read_rows(source(frame.iloc[:1, 1:5].to_csv(index=False, header=False)), schema)
    np.testing.assert_allclose(new.X, values[:1])


def test_every_row_stays(source, trained):
    new = read_rows(source("größe,b,c,d\n1,2,3,4\n,,,\nx,x,x,x\n1,2,3,4\n,,7,\n"), trained.schema)
    assert np.isnan(new.X).sum(axis=1).tolist() == [0, 4, 4, 0, 3]
    assert any("line 3, line 4" in note for note in new.warnings)


def test_unseen_categories_and_sentinels(read, source, frame):
    schema = read(frame.assign(origin=["a", "b", "b"] * 8), target="status", missing=["-9"]).schema
    new = read_rows(source("origin,größe,b,c,d\nb,-9,2,3,4\nz,1,2,3,4\n"), schema)
    np.testing.assert_array_equal(new.X[:, [0, 4]], [[np.nan, 1], [1, np.nan]])
    assert "'z' in 'origin'" in new.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("größe,b\n1,2\n", "lacks 2 columns .*'c', 'd'"),
        ("größe,b,c,d\n1,2,3,4\n1,2,3\n1,2,3,4\n", "line 3 has 3 fields"),
        ("größe,b,c,d\n1,2,inf,4\n", "'c' has an infinite"),
    ],
)
def test_refused_rows(source, trained, content, message):
    with pytest.raises(InputError, match=message):
        read_rows(source(content), trained.schema)


def test_validation_keeps_the_training_classes(source, trained, frame):
    test = read_test(source(frame[frame.status == "well"].iloc[:, ::-1]), trained)
    assert (test.schema, test.classes) == (trained.schema, trained.classes)
    assert test.y.tolist() == [1] * 12
    assert "12 of 12 validation rows duplicate" in test.warnings[0]


def test_validation_with_labels(source, trained, frame):
    data, labels = source(frame.drop(columns="status")), source(frame[["sample", "status"]][::-1])
    assert read_test(data, trained, labels=labels).y.tolist() == [0, 1] * 12
    with pytest.raises(InputError, match="`test_labels`"):
        read_test(data, trained)


def test_validation_with_a_new_class(source, trained, frame):
    with pytest.raises(InputError, match="lack: 'cured'"):
        read_test(source(frame.assign(status="cured")), trained)


def test_rows_from_python(trained, frame, values):
    np.testing.assert_array_equal(rows_from_frame(frame.iloc[:, ::-1], trained.schema).X, values)
    np.testing.assert_array_equal(rows_from_frame(values, trained.schema).X, values)
    with pytest.raises(InputError, match="3 columns, but the model takes 4"):
        rows_from_frame(values[:, :3], trained.schema)


def test_no_row_from_python_is_taken_for_a_total(trained):
    assert len(rows_from_frame(np.outer([1, 1, 1, 3], np.ones(4)), trained.schema).X) == 4


def test_arrays_keep_every_numeric_column(values):
    X = np.column_stack([np.arange(24), np.ones(24), values])
    dataset = dataset_from_arrays(X, [10, 2] * 12, groups=list("abc") * 8)
    np.testing.assert_array_equal(dataset.X, X)
    assert (dataset.classes, dataset.y[:2].tolist()) == (("2", "10"), [1, 0])
    assert dataset.groups.tolist() == [0, 1, 2] * 8
    assert validation_from_arrays(X[:3] + 1, [2, 2, 10], dataset).y.tolist() == [0, 0, 1]


def test_frames_keep_names_and_categories(frame):
    X = frame.drop(columns="b").assign(c=pd.array([1, None] * 12, dtype="Int64"))
    dataset = dataset_from_arrays(X, frame.b)
    assert (dataset.target, dataset.task, dataset.ignored) == ("b", "regression", {"sample": "id"})
    assert dataset.schema.levels == {"status": ("ill", "well")}
    assert np.isnan(dataset.X).sum() == 12


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones(4), [0, 1, 0, 1], "two dimensions"),
        (np.eye(4), [0, 1], "each of the 4 rows"),
        (np.diag([1, 1, np.inf, 1]), [0, 1, 0, 1], "'col3' has an infinite .* row 3"),
        (np.empty((0, 3)), [], "empty"),
    ],
)
def test_refused_arrays(X, y, message):
    with pytest.raises(InputError, match=message):
        dataset_from_arrays(X, y)


@pytest.mark.parametrize("rows", [slice(1), [0, 0, 1]])
def test_names_come_from_the_training_tables_column(read, source, frame, rows):
    frame = frame.rename(columns={"sample": "tube"})
    schema = read(frame.assign(batch_id=["B1", "B2"] * 12).iloc[:, ::-1], target="status").schema
    new = frame.iloc[rows, ::-1]
    new.insert(0, "batch_id", "B7")
    assert read_rows(source(new), schema).sample_names == tuple(new.tube)


def test_columns_with_one_name_in_another_order(read, source, frame):
    frame = frame.set_axis(["sample", "p53", "p53", "c", "d", "status"], axis=1)
    schema = read(frame).schema
    assert not read_rows(source(frame.iloc[:, 1:]), schema).warnings
    assert "called 'p53'" in read_rows(source(frame.iloc[:, ::-1]), schema).warnings[0]
    assert not read_rows(source(frame.iloc[:, ::-1]), schema, needs=Needs(np.array([2]))).warnings


def test_only_the_columns_in_use_are_needed(source, trained, frame, values):
    needs, expected = Needs(np.array([1, 3])), values * [np.nan, 1, np.nan, 1]
    for new in (
        read_rows(source(frame[["d", "b"]]), trained.schema, needs=needs),
        read_rows(source(frame.assign(c=np.inf)), trained.schema, needs=needs),
        read_rows(
            source(frame.set_index("sample")[["d", "b"]].T.to_csv()), trained.schema, needs=needs
        ),
        rows_from_frame(values, trained.schema, needs),
        rows_from_frame(values[:, [1, 3]], trained.schema, needs),
    ):
        np.testing.assert_allclose(new.X, expected)
        assert not any("Missing" in note for note in new.notes)
    with pytest.raises(InputError, match=r"lacks 1 column .*'d'"):
        read_rows(source(frame[["b", "c"]]), trained.schema, needs=needs)


@pytest.mark.parametrize(
    ("before", "after"),
    [("{}", "{}.0"), ("{}.00", "{}"), ("{}", "X{}"), ("{} nm", "{}.0 nm"), ("X{}", "{}.0")],
)
@pytest.mark.parametrize("rows", [1, 24])
def test_wavelengths_match_in_any_spelling(read, source, frame, values, before, after, rows):
    def headed(form):
        return pd.DataFrame(values, columns=[form.format(900 + 2 * band) for band in range(4)])

    schema = read(headed(before).assign(status=frame.status), header=True).schema
    np.testing.assert_allclose(read_rows(source(headed(after)[:rows]), schema).X, values[:rows])
    np.testing.assert_allclose(rows_from_frame(headed(after), schema).X, values)


def test_unseen_categories_are_not_blanks(read, source, frame):
    schema = read(frame.assign(origin=["a", "b", "b"] * 8), target="status").schema
    new = read_rows(source(frame[:4].assign(origin=["a", "", "z", "NA"])), schema)
    assert {name: list(labels) for name, labels in new.unseen.items()} == {
        "origin": ["", "", "z", ""]
    }


def test_new_rows_carry_their_target(source, trained, frame):
    needs = Needs(target="status", classes=trained.classes)
    new = frame[:4].assign(status=["WELL", "NA", "cured", "ill"])
    truth = read_rows(source(new), trained.schema, needs=needs).truth
    assert truth.tolist() == ["well", "", "cured", "ill"]
    assert read_rows(source(new.drop(columns="status")), trained.schema, needs=needs).truth is None
    numbers = rows_from_frame(new.assign(fat=[1, None, 3, 4]), trained.schema, Needs(target="fat"))
    np.testing.assert_array_equal(numbers.truth, [1, np.nan, 3, 4])


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ("7.821;5,316;4", 7821),
        ("7.821;5;4", 7821),
        ("7.821;5.123;4.123\n912;5.124;4.124", 7821),
        ("7.821;0.5;4", 7.821),
        ("7.821;5.316;4.112", None),
    ],
)
def test_new_rows_have_the_number_format_that_they_show(read, source, rows, first):
    lines = [f"{n}.{n + 100};{n % 7},5;{n % 5};{'xy'[n % 2]}" for n in range(1, 21)]
    schema = read("\n".join(["a;b;c;class", *lines])).schema
    if first is None:
        with pytest.raises(InputError, match="decimals or between thousands"):
            read_rows(source("a;b;c\n" + rows), schema)
    else:
        assert read_rows(source("a;b;c\n" + rows), schema).X[0, 0] == first


def test_one_cell_of_a_wide_row_shows_its_number_format(source):
    names, cells = [f"c{n}" for n in range(200)], ["7.821", "1,5", *["3"] * 198]
    rows = read_rows(source(";".join(names) + "\n" + ";".join(cells)), Schema(tuple(names)))
    assert rows.X[0, :2].tolist() == [7821, 1.5]
