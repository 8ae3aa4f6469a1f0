"""Files in the layouts of the field's tools, and pairs that were once misread."""

import json

import pytest

from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset, read_rows, read_test


@pytest.fixture
def load(public_data):
    def load(folder, table, labels=None, **options):
        sources = [
            name and InputFile.from_path(public_data / folder / name) for name in (table, labels)
        ]
        return read_dataset(sources[0], ReadOptions(**options), sources[1])

    return load


def test_every_field_file_reads_as_expected(public_data, load, subtests):
    for name, expected in json.loads((public_data / "field/expected.json").read_text()).items():
        with subtests.test(name):
            given = dict(zip(expected["args"][::2], expected["args"][1::2], strict=True))
            dataset = load("field", name, given.get("--labels"), target=given.get("--target"))
            widths = expected["features"]
            assert dataset.X.shape[0] == expected["rows"]
            assert dataset.X.shape[1] in (widths if isinstance(widths, list) else [widths])
            assert (dataset.target, dataset.task) == (expected["target"], expected["task"])
            assert len(dataset.classes) == (expected["classes"] or 0)
            assert (expected["must_warn"] or "") in " ".join(dataset.warnings + dataset.notes)
            again = read_rows(InputFile.from_path(public_data / "field" / name), dataset.schema)
            assert again.X.shape == dataset.X.shape
            assert again.sample_names == dataset.sample_names


@pytest.mark.parametrize("files", [("t_nr.csv", "l_nr.csv"), ("both.xlsx", "both.xlsx")])
def test_samples_get_their_own_labels(public_data, load, files):
    rows = (public_data / "faults/l_nr.csv").read_text().split()[1:]
    dataset = load("faults", *files)
    labels = [dataset.classes[code] for code in dataset.y]
    assert dict(zip(dataset.sample_names, labels, strict=True)) == dict(
        r.split(",")[1:] for r in rows
    )


@pytest.mark.parametrize("name", ["reps", "reps_num", "reps_text", "reps_case"])
def test_replicates_are_found(load, name):
    assert load("faults", f"{name}.csv").groups.tolist() == [row // 4 for row in range(80)]


def test_patients_are_not_cut_to_their_sites(load):
    assert load("faults", "sites.csv", group="patient").groups.max() + 1 == 60


def test_validation_rows_of_the_same_subjects(public_data, load):
    dataset = load("faults", "reps.csv", group="subject")
    assert read_test(
        InputFile.from_path(public_data / "faults/reps_val.csv"), dataset
    ).shares_groups
