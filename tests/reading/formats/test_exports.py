"""The files of the field's tools give the measurements, and nothing else, as features."""

import numpy as np
import pandas as pd
import pytest

from rpcore.errors import InputError
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_table
from tests.reading.formats import saved
from tests.reading.formats.saved import CELLS, COUNTS, EXPORTS, GENES, KINDS

LABELS = pd.DataFrame({"sample": CELLS, "state": KINDS})[::-1]
RESAVED = {
    "as written": lambda text: text,
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def classes_of(dataset):
    return [dataset.classes[code] for code in dataset.y]


@pytest.mark.parametrize("save", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("tool", EXPORTS)
def test_with_a_labels_file(read, tool, save):
    dataset = read(save(EXPORTS[tool]), LABELS, target="state")
    assert dataset.schema.features == tuple(GENES)
    np.testing.assert_array_equal(dataset.X, COUNTS)
    assert classes_of(dataset) == KINDS


@pytest.mark.parametrize("tool", ["GCT 1.3", "MS-DIAL"])
def test_saved_again_by_a_spreadsheet(read, tool):
    rows = [line.split("\t") for line in EXPORTS[tool].splitlines()]
    padded = [row + [""] * (len(rows[-1]) - len(row)) for row in rows]
    for content in saved.xlsx(rows), saved.lines(*padded, separator=";"):
        np.testing.assert_array_equal(read(content, LABELS, target="state").X, COUNTS)


@pytest.mark.parametrize(
    "tool", ["GEO", "GCT 1.3", "mwTab", "mwTab without a row of factors", "MS-DIAL"]
)
def test_the_file_holds_its_own_labels(read, tool):
    dataset = read(EXPORTS[tool], target="Class" if tool == "MS-DIAL" else "state")
    np.testing.assert_array_equal(dataset.X, COUNTS)
    assert classes_of(dataset) == KINDS


@pytest.mark.parametrize("tool", ["GCT 1.2", "featureCounts", "HTSeq", "MaxQuant"])
def test_measurements_alone_hold_no_target(read, tool):
    assert read(EXPORTS[tool]).target is None


def test_mwtab_subjects_can_group(read):
    assert len(set(read(EXPORTS["mwTab"], target="state", group="subject").groups)) == 6


def test_each_step_can_be_overridden(read, source):
    counters = read(EXPORTS["HTSeq"], keep=["__ambiguous"])
    assert counters.schema.features[-1] == "__ambiguous"
    assert "HTSeq" in counters.ignored["__no_feature"]
    np.testing.assert_array_equal(
        read(EXPORTS["MaxQuant"], sample_columns="intensity").X, COUNTS + 100
    )
    plain = read_table(
        source(EXPORTS["featureCounts"]), ReadOptions(plain=True, samples_in_columns=False)
    )
    assert plain.columns[:3] == ("Geneid", "Chr", "Start")


def test_counters_are_no_features_as_columns_either(read):
    frame = pd.DataFrame(COUNTS, columns=GENES).assign(__no_feature=COUNTS.sum(axis=1), label=KINDS)
    assert read(frame).schema.features == tuple(GENES)


def test_a_gct_that_is_cut_short_is_named(read):
    assert "announces 9 features" in read(EXPORTS["GCT 1.2"].rsplit("\n", 2)[0]).warnings[0]


def test_cary_pairs_share_their_wavelengths(read):
    dataset = read(
        saved.cary(lambda sample, band: 600 - 10 * band + (sample + band) % 3 / 10), LABELS
    )
    assert dataset.schema.features[:2] == ("600", "590")
    np.testing.assert_array_equal(dataset.X, COUNTS)
    shifted = read(saved.cary(lambda sample, band: 600 - 10 * band + 10 * (sample == 1)), LABELS)
    np.testing.assert_array_equal(shifted.X, np.vstack([COUNTS[:1, 1:], COUNTS[1:, :-1]]))
    assert any("common range, from 530 to 600" in note for note in shifted.notes)
    with pytest.raises(InputError, match=r"less than half.*'cell2'"):
        read(saved.cary(lambda sample, band: 600 - 10 * band + 50 * (sample == 3)), LABELS)


@pytest.mark.parametrize(
    "labels", [KINDS, [int(k == "well") for k in KINDS], [k[0] for k in KINDS]]
)
def test_cls_goes_by_position(read, labels):
    dataset = read(EXPORTS["GCT 1.2"], "12 2 1\n# ill well\n" + " ".join(map(str, labels)))
    assert (dataset.target, classes_of(dataset)) == ("class", KINDS)


def test_numeric_cls(read):
    dataset = read(EXPORTS["GCT 1.2"], "#numeric\n#dose\n" + "1 2 3 " * 4)
    assert (dataset.target, dataset.task, dataset.y.tolist()) == (
        "dose",
        "regression",
        [1, 2, 3] * 4,
    )


SPARSE_ARFF = (
    saved.ARFF.split("@data")[0]
    + "@data\n"
    + "".join(
        "{" + "".join(f"{n} {row[n]}, " for n in np.flatnonzero(row)) + f"9 {kind}}}\n"
        for row, kind in zip(COUNTS, KINDS, strict=True)
    )
)
PREFIXED = saved.lines(
    ["cD#state", "mC#depth", "i#extra", *(f"C#{gene}" for gene in GENES)],
    *([kind, row.sum(), row.max(), *row] for row, kind in zip(COUNTS, KINDS, strict=True)),
    separator=",",
)


@pytest.mark.parametrize(
    "content",
    [saved.ARFF, SPARSE_ARFF, saved.ORANGE, PREFIXED, "A title\n\n" + PREFIXED],
    ids=range(5),
)
def test_declared_roles(read, content):
    dataset = read(content)
    assert (dataset.schema.features, dataset.target) == (tuple(GENES), "state")
    np.testing.assert_array_equal(dataset.X, COUNTS)
    assert classes_of(dataset) == KINDS


def test_faults_are_named(read):
    with pytest.raises(InputError, match=r"Line 26 .*'1,2,3'"):
        read(saved.ARFF + "1,2,3\n")
    with pytest.raises(InputError, match=r"announces 12 samples.*11 labels"):
        read(EXPORTS["GCT 1.2"], saved.CLS[:-2])
