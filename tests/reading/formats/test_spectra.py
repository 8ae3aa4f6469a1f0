"""A file for each spectrum makes one table."""

import numpy as np
import pytest

from rpcore.errors import InputError
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import files_of, read_dataset, read_rows, read_table
from tests.reading.formats.saved import CELLS, KINDS, jcamp, lines, zipped

AXIS = np.arange(1000.5, 900, -2)


def spectrum(sample, axis=AXIS, separator="\t"):
    """A straight line, which interpolation leaves exact."""
    return lines(*zip(axis, axis / 4 - sample, strict=True), separator=separator)


FILES = {f"{cell}.dpt": spectrum(n) for n, cell in enumerate(CELLS)}
X = AXIS / 4 - np.arange(12)[:, None]
SAVED = {
    "commas": lambda text: "nm,A\n" + text.replace("\t", ","),
    "decimal commas": lambda text: text.replace(".", ",").replace("\t", ";"),
    "header and footer": lambda text: f"NPOINTS\t51\nXYDATA\n{text}\n[Comments]\n1 2\n",
    "UTF-16": lambda text: text.encode("utf-16"),
}


def test_a_folder_a_zip_or_uploads(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    labels = InputFile(
        "l", lines(["id", "state"], *[*zip(CELLS, KINDS, strict=True)][::-1]).encode()
    )
    for source in (
        InputFile.from_path(tmp_path),
        InputFile("all.zip", zipped({f"day/{name}": text for name, text in FILES.items()})),
        InputFile.from_parts([InputFile(name, text.encode()) for name, text in FILES.items()]),
    ):
        dataset = read_dataset(source, labels=labels)
        assert (dataset.sample_names, dataset.schema.features[0]) == (tuple(CELLS), "1000.5")
        assert [dataset.classes[code] for code in dataset.y] == KINDS
        np.testing.assert_array_equal(dataset.X, X)
    assert set(files_of(tmp_path)) == set(tmp_path.iterdir())


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_ways_to_write_two_columns(read, save):
    np.testing.assert_array_equal(read(zipped({n: save(t) for n, t in FILES.items()})).X, X)


def test_folders_may_be_the_classes_and_other_files_are_named(read):
    files = {f"{KINDS[n]}/{name}": text for n, (name, text) in enumerate(FILES.items())}
    dataset = read(zipped(files | {"notes.txt": "Measured on Monday"}))
    assert (dataset.target, np.bincount(dataset.y).tolist()) == ("folder", [4, 8])
    assert "'notes.txt'" in dataset.warnings[0]


def test_axes_that_differ_are_brought_onto_their_common_range(read, said):
    dataset = read(zipped(FILES | {"cell3.dpt": spectrum(3, np.arange(910.0, 1100, 1.5))}))
    np.testing.assert_allclose(dataset.X, X[:, AXIS >= 910])
    assert "common range, from 910.5 to 1000.5" in said(dataset)


def test_a_new_spectrum_is_brought_onto_the_training_axis(read, source):
    schema = read(zipped(FILES)).schema
    rows = read_rows(source(spectrum(3, np.arange(800.0, 1100, 1.5)), "new.txt"), schema)
    assert rows.sample_names == ("new",)
    np.testing.assert_allclose(rows.X, X[[3]])
    for text, name in (spectrum(3), "new"), ("nm\tS3\n" + spectrum(3), "S3"):
        assert read_rows(source(text, "new.txt"), schema).sample_names == (name,)
    rows = read_rows(source(SAVED["header and footer"](spectrum(3))), schema)
    np.testing.assert_array_equal(rows.X, X[[3]])
    with pytest.raises(InputError, match="Export them over that range"):
        read_rows(source(spectrum(3, AXIS + 30)), schema)


@pytest.mark.parametrize(
    "data",
    [
        "1000 10 11 11 11 10\n990 12 -20 15 15 0",
        "1000 1.0E1 1.1e+01 11 11 10\n990,12,-20,15,15,0",
        "1000+10+11+11+11+10\n990+12-20+15+15+0",
        "1000A0A1UA0\n990A2b0A5T@",
        "1000A0J%TjK\n990A2l2L5%j5\n982@ $$ the last check",
    ],
    ids=["plain", "exponents", "packed", "squeezed", "differences"],
)
def test_the_forms_of_jcamp(source, data):
    table = read_table(source(jcamp(data), "one.jdx"))
    assert table.matrix.names[::9] == ("1000", "982")
    assert (table.matrix.values * 2).tolist() == [[10, 11, 11, 11, 10, 12, -20, 15, 15, 0]]


TEN = "1000 1 2 3 4 5 6 7 8 9 10"
PEAKS = np.cumsum(np.random.default_rng(0).exponential(3, 40)) + 890
REFUSED = {
    "another range": (FILES | {"odd.dpt": spectrum(0, AXIS + 90)}, r"less than half.*'odd'"),
    "peaks": (FILES | {"odd.dpt": spectrum(0, PEAKS)}, "list of peaks"),
    "a broken line": (FILES | {"odd.dpt": spectrum(0).replace("950.5", "x")}, "Line 26 of odd"),
    "two scans": (FILES | {"odd.dpt": spectrum(0) * 2}, "neither rises nor falls"),
    "units": ({"a.dx": jcamp(TEN), "b.dx": jcamp(TEN, units="TRANSMITTANCE")}, "units"),
    "cut short": ({"a.dx": jcamp(TEN, 11)}, "announces 11 points, but holds 10"),
    "a failed check": ({"a.dx": jcamp("1000A0J%TjK\n990A3l2L5%j5")}, "own checks"),
    "a peak table": ({"a.dx": jcamp(TEN).replace("XYDATA", "PEAK TABLE")}, "Peak tables"),
    "OPUS": (dict.fromkeys(["a.0", "b.0"], b"\n\n\xfe\xfe" + bytes(99)), r"OPUS.*JCAMP-DX"),
    "SPC": ({"a.spc": b"\x00K\x00\x80" + bytes(99)}, "GRAMS SPC"),
    "SPA": ({"a.spa": b"Spectral Data File\r\n" + bytes(99)}, "OMNIC SPA"),
}


@pytest.mark.parametrize(("files", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(read, files, message):
    with pytest.raises(InputError, match=message):
        read(zipped(files))
