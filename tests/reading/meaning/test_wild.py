"""Public tables, exactly as people saved them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import build_dataset, read_dataset, read_table

KNOWN_FROM_THE_SUBJECT = ("leak", "other outcome", "hospital", "whether")


def test_every_wild_file_reads_as_expected(public_data, subtests):
    for name, expected in json.loads((public_data / "wild/expected.json").read_text()).items():
        with subtests.test(name):
            check(InputFile.from_path(public_data / "wild" / name), expected)


def check(source, expected):
    aside = {name or "col1": why for name, why in expected["not_features"].items()}
    drop = [name for name, why in aside.items() if why.startswith(KNOWN_FROM_THE_SUBJECT)]
    options = ReadOptions(
        expected["target"], drop=drop, keep=expected["constant_or_empty_features"]
    )
    table = read_table(source)
    dataset = build_dataset(table, options)
    if coded := tuple(dataset.schema.sentinels):  # the expected sums count sentinels as numbers
        dataset = build_dataset(table, replace(options, keep=options.keep + coded))

    assert table.format.separator == expected.get("delimiter")
    assert table.format.decimal == expected.get("decimal", ".")
    assert table.format.samples_in_columns == expected["samples_in_columns"]
    assert dataset.X.shape == (expected["rows"], expected["n_features"])
    assert dataset.task == expected["task"]
    assert set(dataset.ignored) == set(aside)
    assert list(dataset.schema.levels) == expected["text_features"]
    assert np.isnan(dataset.X).sum() == expected["missing_feature_cells"]
    numeric = [name not in dataset.schema.levels for name in dataset.schema.features]
    assert np.nansum(dataset.X[:, numeric]) == pytest.approx(expected["numeric_feature_sum"], 1e-9)


def test_mice(public_data):
    source = InputFile.from_path(public_data / "wild/Data_Cortex_Nuclear.csv")
    offered, grouped = read_dataset(source), read_dataset(source, ReadOptions(group="MouseID"))
    assert np.bincount(grouped.groups).tolist() == [15] * 72
    np.testing.assert_array_equal(offered.groups, grouped.groups)
    assert any("'Genotype', 'Treatment', 'Behavior'" in warning for warning in offered.warnings)
