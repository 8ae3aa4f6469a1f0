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
    "a header that counts the points": lambda text: "1 51\n" + text,
    "the count first": lambda text: "51 1\n" + text,
    "thousands commas": lambda text: text.replace("1000.5", "1,000.5"),
    "thousands points": lambda text: text.replace(".", ",").replace("1000,5", "1.000,5"),
    "thousands spaces": lambda text: text.replace(".", ",").replace("1000,5", "1 000,5"),
    "quoted thousands": lambda text: text.replace("\t", ",").replace("1000.5", '"1,000.5"'),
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


def test_infinite_readings_shorten_no_spectrum(read):
    files = zipped(FILES | {"cell3.dpt": spectrum(3, AXIS[:-2]) + "902.5\tinf\n900.5\tinf\n"})
    with pytest.raises(InputError, match="infinite"):
        read(files)
    dataset = read(files, missing=("inf",))
    assert (dataset.X.shape, np.isnan(dataset.X).sum()) == (X.shape, 2)


def test_a_header_of_numbers_can_be_skipped(read):
    files = zipped({name: "3 7\n" + text for name, text in FILES.items()})
    np.testing.assert_array_equal(read(files, skip_lines=1).X, X)


@pytest.mark.parametrize(("thousands", "decimal"), [",.", ".,"])
def test_a_doubtful_decimal_mark_is_asked_for_unless_a_file_shows_it(read, thousands, decimal):
    counts = 900 + 7 * np.arange(30) + np.arange(12)[:, None]
    files = {
        f"s{n}.txt": "".join(f"{400 + x}\t{y:,}\n" for x, y in enumerate(row)).replace(
            ",", thousands
        )
        for n, row in enumerate(counts)
    }
    with pytest.raises(InputError, match=r"may be 1\.005 or 1005"):
        read(zipped(files))
    np.testing.assert_array_equal(read(zipped(files), decimal=decimal).X, counts)
    files["s0.txt"] = files["s0.txt"].replace("\t900", f"\t900{decimal}0")
    np.testing.assert_array_equal(read(zipped(files)).X, counts)


@pytest.mark.parametrize("order", [range(12), [5, 2, 7, 0, 1, 3, 4, 6, 8, 9, 11, 10]])
def test_labels_within_the_folder_are_no_spectrum(read, order):
    labels = "sample,fat\n" + "".join(f"{910 + 7 * n},{n + 0.5}\n" for n in order)
    files = {f"{910 + 7 * n}.txt": spectrum(n) for n in range(12)}
    dataset = read(zipped(files | {"ref.csv": labels}), labels)
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, np.arange(12) + 0.5)


def test_files_are_second_exports_only_if_their_readings_agree(read):
    rounded = {
        f"{c}.txt": lines(*zip(AXIS, X[n].round(1), strict=True)) for n, c in enumerate(CELLS)
    }
    np.testing.assert_array_equal(read(zipped(FILES | rounded)).X, X)
    dataset = read(zipped({f"S{n // 2}.rep{n % 2}": spectrum(n) for n in range(12)}))
    assert dataset.sample_names[:2] == ("S0.rep0", "S0.rep1")
    np.testing.assert_array_equal(dataset.X, X)


def test_folders_may_be_the_classes_and_other_files_are_named(read):
    files = {f"{KINDS[n]}/{name}": text for n, (name, text) in enumerate(FILES.items())}
    dataset = read(zipped(files | {"notes.txt": "Measured on Monday"}))
    assert (dataset.target, np.bincount(dataset.y).tolist()) == ("folder", [4, 8])
    assert "'notes.txt'" in dataset.warnings[0]


def test_axes_that_differ_are_brought_onto_their_common_range(read, said):
    dataset = read(zipped(FILES | {"cell3.dpt": spectrum(3, np.arange(910.0, 1100, 1.5))}))
    np.testing.assert_allclose(dataset.X, X[:, AXIS >= 910])
    assert "common range, from 910.5 to 1000.5" in said(dataset)


def test_new_spectra_must_be_in_the_training_units(read, source):
    schema = read(zipped({name: "nm\tAbs\n" + text for name, text in FILES.items()})).schema
    for heading in "", "Wavelength (nm)\tAbsorbance\n":
        np.testing.assert_array_equal(read_rows(source(heading + spectrum(3)), schema).X, X[[3]])
    one = "nm\t%T\n" + spectrum(3)
    for content in one, zipped({"a.txt": one, "b.txt": one}):
        with pytest.raises(InputError, match=r"in 'TRANSMITTANCE', but .* in 'ABSORBANCE'"):
            read_rows(source(content), schema)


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
    "a gap": (FILES | {"odd.dpt": spectrum(0, np.delete(AXIS, range(9, 30)))}, "no points between"),
    "peaks": (FILES | {"odd.dpt": spectrum(0, PEAKS)}, "list of peaks"),
    "a broken line": (FILES | {"odd.dpt": spectrum(0).replace("950.5", "x")}, "Line 26 of odd"),
    "a broken end": (FILES | {"odd.dpt": spectrum(0) + "898.5\tOVER\n"}, "Line 52 of odd"),
    "a broken start": (FILES | {"odd.dpt": "1002.5\t***\n" + spectrum(0)}, "Line 1 of odd"),
    "a break near the end": ({"a": spectrum(0).replace("904.5", "x"), "b": spectrum(1)}, "Line 49"),
    "numbers as a header": (FILES | {"odd.dpt": "3 7\n2 5\n" + spectrum(0)}, "Line 2 of odd"),
    "the range as a header": (FILES | {"odd.dpt": "1000.5 900.5\n" + spectrum(0)}, "Line 1 of"),
    "numbers as a footer": (FILES | {"odd.dpt": spectrum(0) + "0 0\n"}, "Line 52 of odd"),
    "headings": ({"a": "nm\t%T\n" + spectrum(0), "b": "nm\tAbs\n" + spectrum(1)}, "units"),
    "units of the axis": (
        {"a": "XUNITS\tNANOMETERS\nXYDATA\n" + spectrum(0), "b": "cm-1\tA\n" + spectrum(1)},
        "units",
    ),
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


def test_the_dark_and_reference_blocks_of_a_file_are_no_samples(source):
    def block(title, reading):
        points = "".join(f"{400 + n},5, {reading},25\n" for n in range(6))
        return (
            f"##TITLE={title}\n##FIRSTX=400,5\n##NPOINTS=6\n##XYPOINTS=(XY..XY)\n{points}##END=\n"
        )

    blocks = block("DARK SPECTRUM", 0) + block("PROCESSED", 7) + block("Reference", 99)
    matrix = read_table(source(blocks, "one.jdx")).matrix
    assert (matrix.names[0], matrix.values.tolist()) == ("400.5", [[7.25] * 6])
