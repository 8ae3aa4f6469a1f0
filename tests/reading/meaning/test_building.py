"""From a table to a dataset: the target, the columns, groups, times, labels and warnings."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rpcore.errors import InputError
from rpcore.messages import mention
from rpcore.reading.inspection import describe, inspect
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import build_dataset, read_table


def with_cells(frame, column, cells):
    frame = frame.astype({column: object})
    for row, cell in cells.items():
        frame.loc[row, column] = cell
    return frame


def test_columns_are_set_aside_with_reasons(read, frame):
    frame = frame.assign(
        day=pd.date_range("2024-01-01", periods=24),
        site="Oslo",
        spare="",
        patient_id=np.arange(24) * 7 + 1000,
        remark=[f"seen {row % 20} times" for row in range(24)],
    )
    dataset = read(frame.to_csv(), target="status", drop=["b"])
    assert dataset.schema.features == ("größe", "c", "d")
    assert dataset.ignored == {
        "col1": "row number",
        "sample": "id",
        "b": "dropped on request",
        "day": "date or time",
        "site": "constant",
        "spare": "empty",
        "patient_id": "id",
        "remark": "text with 20 different values",
    }
    assert "patient_id" in read(frame, target="status", keep=["patient_id"]).schema.features


def test_genes_named_like_ids_stay(read, frame):
    names = ["ID1", "BID", "lipid", "ARID1A"]
    frame[frame.columns[1:5]] = np.random.default_rng(0).integers(0, 500, (24, 4))
    assert list(read(frame.set_axis(["sample", *names, "y"], axis=1)).schema.features) == names


def test_categories(read, frame, said):
    frame = frame.assign(
        pain=["None", "mild", "", "None"] * 6, kids=["0", "1", "3+"] * 8, dose=[1, 2, 10] * 8
    )
    dataset = read(frame, target="status", categorical=["dose"])
    assert dataset.schema.levels == {
        "pain": ("None", "mild"),
        "kids": ("0", "1", "3+"),
        "dose": ("1", "2", "10"),
    }
    np.testing.assert_array_equal(dataset.X[:3, 4], [0, 1, np.nan])
    assert "meant for quantities" in said(dataset)
    assert "kids" not in read(frame, target="status", numeric=["kids"]).schema.levels


def test_a_few_words_leave_a_column_numeric(read, frame):
    dataset = read(with_cells(frame, "b", {2: "<LOD", 3: "?", 4: "n/a", 5: "309_1"}))
    assert np.flatnonzero(np.isnan(dataset.X[:, 1])).tolist() == [2, 3, 4, 5]
    assert "'<LOD' in 'b' (line 4), '309_1' in 'b' (line 7)" in dataset.warnings[0]


@pytest.mark.parametrize(
    "labels",
    [
        ("EU", "NA"),
        ("None", "severe"),
        ("False", "True"),
        ("01", "02"),
        ("+", "-"),
        ("AA", "Aa"),
        ("-1", "1"),
    ],
)
def test_labels_stay_as_written(read, frame, labels):
    assert read(frame.assign(status=labels * 12), target="status").classes == labels


def test_slips_in_a_label_are_mended_and_named(read, frame):
    frame = with_cells(frame, "status", {1: "WELL", 3: "well."})
    dataset = read(frame)
    assert dataset.y.tolist() == [0, 1] * 12
    assert "'WELL' as 'well'" in dataset.warnings[0]
    assert len(read(frame, target="status", categorical=["status"]).classes) == 4


def test_rows_without_a_target_are_named(read, frame, values):
    dataset = read(with_cells(frame, "status", {0: "", 1: "NA"}))
    np.testing.assert_allclose(dataset.X, values[2:])
    assert "line 2, line 3 ('NA')" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("y", "task", "expected"),
    [
        ([1, 2, 3] * 8, None, "classification"),
        ([1, 2, 3] * 8, "regression", "regression"),
        ([0.5, 1.5, 2.5] * 8, None, "regression"),
        ([0.5, 1.5, 2.5] * 8, "classification", "classification"),
        (np.arange(24) ** 2, None, "regression"),
    ],
)
def test_task(read, frame, y, task, expected):
    assert read(frame.assign(status=y), target="status", task=task).task == expected


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"status": "ill"}, {"target": "status"}, "only one class, 'ill'"),
        ({}, {"target": "staus"}, "Did you mean 'status'"),
        ({}, {"target": "sample"}, "like an id"),
        ({}, {"task": "regression"}, "holds text"),
        ({}, {"drop": ["nothing"]}, "'nothing' for `drop`"),
        ({}, {"target": "status", "drop": ["status"]}, "is the target"),
        ({}, {"target": "status", "group": "status"}, "is the target"),
        ({}, {"drop": ["größe", "b", "c", "d"]}, "no feature left"),
        ({"b": [1, -np.inf] * 12}, {}, "'b' has an infinite .* line 3.*`missing='inf'`"),
        ({"g": ["a", ""] * 12}, {"group": "g"}, "blank at line 3"),
        ({"t": ["2024-01-01", "soon"] * 12}, {"time": "t"}, "'soon' at line 3"),
        ({"t": ["01/02/2024", "02/01/2024"] * 12}, {"time": "t"}, "day first"),
    ],
)
def test_refusals(read, frame, change, options, message):
    with pytest.raises(InputError, match=message):
        read(frame.assign(**change), **options)


def test_too_many_classes(read):
    rows = "".join(f"{row % 7},c{row // 2}\n" for row in range(500))
    with pytest.raises(InputError, match="250 classes, above the limit"):
        read("x,class\n" + rows)


@pytest.mark.parametrize("sentinel", [-200, -999, 9999])
def test_a_sentinel_is_read_as_missing_unless_its_column_is_kept(read, frame, sentinel):
    frame = with_cells(frame, "b", {2: sentinel, 7: sentinel})
    found, named = read(frame), read(frame, missing=[str(sentinel)])
    np.testing.assert_array_equal(found.X, named.X)
    assert np.isnan(found.X).sum() == 2 and not found.warnings
    assert any(mention("keep", "b") in note for note in found.notes)
    assert np.sum(sentinel == read(frame, keep=["b"]).X) == 2


@pytest.mark.parametrize("leak", [[0, 1] * 12, ["p", "q"] * 12])
def test_a_recoded_class_is_set_aside(read, frame, leak):
    assert not read(frame).warnings
    dataset = read(frame.assign(code=leak), target="status")
    assert dataset.ignored["code"] == "gives the target away"
    assert "code" in read(frame.assign(code=leak), target="status", keep=["code"]).schema.features


def test_a_strong_measurement_is_no_leak(read, frame):
    dataset = read(frame.assign(gene=np.arange(24) % 2 + np.arange(24) / 99), target="status")
    assert "gene" in dataset.schema.features and not dataset.warnings


def test_a_recoded_quantity_is_set_aside(read, frame):
    assert not read(frame, target="b").warnings
    assert read(frame.assign(e=np.exp(frame.b)), target="b").ignored["e"] == "gives the target away"


def test_noise_in_a_small_wide_table_is_no_leak(read):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 300))).add_prefix("g")
    assert not read(noise.assign(y=["a", "b"] * 5)).warnings


def test_duplicates_stay_together(read, frame):
    groups = read(pd.concat([frame, frame[:2]])).groups
    assert groups[24:].tolist() == groups[:2].tolist() and len(set(groups)) == 24


@pytest.mark.parametrize("pattern", ["{}_{}", "m{}-rep{}", "{}.{}", "subject {0}"])
def test_replicates_are_grouped_by_their_names(read, frame, pattern):
    frame["sample"] = [pattern.format(row // 3 + 300, row % 3 + 9) for row in range(24)]
    grouped = read(frame, group="sample")
    assert grouped.groups.tolist() == [row // 3 for row in range(24)]
    assert not grouped.warnings


def test_samples_numbered_within_classes_are_not_replicates(read, frame):
    frame["sample"] = frame.status + "_" + (frame.index // 2).astype(str)
    assert read(frame).groups is None


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%Y%m%d"]
)
def test_times(read, frame, form):
    days = pd.date_range("2023-12-20", periods=24, freq="5D")[::-1]
    dataset = read(frame.assign(when=days.strftime(form)), target="status", time="when")
    assert np.argsort(dataset.design.time.values).tolist() == list(range(23, -1, -1))
    assert dataset.ignored["when"] == "orders the rows"


def test_a_target_that_names_a_row_turns_the_table(source, frame, values):
    table = read_table(source(frame.set_index("sample").iloc[:, :4].T.to_csv()))
    dataset = build_dataset(table, ReadOptions(target="d"))
    np.testing.assert_allclose(dataset.X, values[:, :3])
    assert inspect(dataset, table)["format"]["samples_in_columns"]


def test_annotation_column_of_a_turned_table_is_no_sample(read, frame, values):
    genes = frame.set_index("sample").T
    genes.insert(0, "description", ["kinase", "ligase", "unknown protein", "channel", ""])
    np.testing.assert_allclose(read(genes.to_csv()).X, values)


@pytest.mark.parametrize("turn", [False, True])
def test_labels_join_by_name(read, frame, values, said, turn):
    data = frame.drop(columns="status")
    labels = pd.DataFrame({"name": frame["sample"], "batch": [1, 1, 2] * 8, "status": frame.status})
    labels = with_cells(labels, "name", {0: "stranger"}).sample(frac=1, random_state=0)
    dataset = read(data.T.to_csv(header=False) if turn else data, labels, group="batch")
    np.testing.assert_allclose(dataset.X, values[1:])
    assert [dataset.classes[code] for code in dataset.y] == list(frame.status[1:])
    assert dataset.groups.tolist() == ([0, 0, 1] * 8)[1:]
    assert "'s0'" in said(dataset)
    assert "'stranger'" in said(dataset)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("class_row", [True, False])
def test_a_first_column_that_is_a_sample_is_kept(read, frame, values, said, named, class_row):
    data = frame.set_index("sample").iloc[:, [4, 0, 1, 2, 3][not class_row :]].T
    text = (data.assign(gene=data.index) if named else data).to_csv(index=False)
    labels = None if class_row else frame[["sample", "status"]][::-1]
    dataset = read(text, labels, target="status" if named else None)
    np.testing.assert_allclose(dataset.X, values)
    assert dataset.y.tolist() == [0, 1] * 12
    assert list(dataset.sample_names) == list(frame["sample"])
    assert (dataset.schema.features == ("größe", "b", "c", "d")) == named
    assert "'s0', was read as a sample" in said(dataset)


@pytest.mark.parametrize("names", [(850.5, 852.5, 854.5, 856.5), (7157, 672, 1956, 4609)])
def test_numbers_may_name_the_features_under_any_heading(read, frame, values, names):
    data = frame.set_index("sample").iloc[:, :4].T.set_axis(names).rename_axis("s99")
    dataset = read(data.to_csv(), frame[["sample", "status"]])
    np.testing.assert_allclose(dataset.X, values)
    assert dataset.schema.features == tuple(map(str, names))


def test_a_labelled_sample_never_names_the_features(read, frame):
    frame = with_cells(frame, "sample", {0: "liver"})
    data = frame.set_index("sample").iloc[:, :4].T.to_csv(index=False)
    with pytest.raises(InputError, match=r"first column .* is the sample 'liver'"):
        read(data, frame[["sample", "status"]])


def test_labels_without_a_header(read, frame):
    labels = frame[["sample", "status"]][::-1].to_csv(index=False, header=False)
    assert read(frame.drop(columns="status"), labels).y.tolist() == [0, 1] * 12


def test_labels_never_join_by_position(read, frame):
    with pytest.raises(InputError, match="never by position"):
        read(frame.iloc[:, 1:5].to_csv(), frame[["status"]].to_csv())


def test_conflicting_labels(read, frame):
    labels = frame[["sample", "status"]].to_csv(index=False) + "s0,well\n"
    with pytest.raises(InputError, match="same sample: 's0'"):
        read(frame.drop(columns="status"), labels)


def test_inspection(source, frame):
    table = read_table(source(with_cells(frame, "b", {0: "<LOD"})))
    dataset = build_dataset(table)
    found = json.loads(json.dumps(inspect(dataset, table)))
    assert (found["rows"], found["target"], found["task"]) == (24, "status", "classification")
    assert (found["features"], found["ignored"]) == (["größe", "b", "c", "d"], {"sample": "id"})
    assert (found["notes"], found["warnings"]) == (list(dataset.notes), list(dataset.warnings))
    assert dataset.warnings and not set(found["notes"]) & set(found["warnings"])
    text = "\n".join(describe(dataset, table))
    assert all(part in text for part in ("'ill' × 12", "'sample': id", "<LOD"))


def test_reading_imports_nothing_slow():
    check = (
        "import sys, rpcore.reading.read, rpcore.reading.inspection, rpcore.reading.arrays;"
        "print({'sklearn', 'scipy.stats', 'bs4', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "classes", [("0", "1"), ("1.1", "1.10", "2"), ("1,0", "1,1"), tuple(map(str, range(12)))]
)
@pytest.mark.parametrize("dtype", ["category", "string"])
def test_declared_categories_are_classes_as_they_are_spelled(read, frame, classes, dtype):
    frame["status"] = pd.Series(np.resize(classes, 24), dtype=dtype)
    dataset = read(frame.to_parquet(), target="status")
    assert (dataset.classes, dataset.label_type) == (classes, "text")
    assert [classes[code] for code in dataset.y] == list(frame.status)


def test_numbered_subclusters_stay_apart_in_text(read, frame):
    frame["status"] = ["1.1", "1.10", "1.2", "NA"] + ["1.1", "1.10", "1.2", "1.2"] * 5
    dataset = read(frame, target="status")
    assert (dataset.classes, len(dataset.y)) == (("1.1", "1.2", "1.10"), 23)
    assert read(frame, target="status", task="regression").y.max() == 1.2


def test_minus_nine_beside_two_classes_is_no_class(read, frame):
    dataset = read(frame.assign(status=[1, 2, -9] * 8))
    assert (dataset.classes, len(dataset.y)) == (("1", "2"), 16)
