"""What a sheet shows but does not store in each cell, and workbooks that break the library."""

import io
import zipfile

import numpy as np
import openpyxl
import pytest

from rpcore.errors import InputError
from tests.reading.formats import saved
from tests.reading.formats.saved import CELLS, COUNTS, GENES

KINDS = ["ill"] * 5 + ["well"] * 7
ROWS = [
    ["sample", "state", *GENES],
    *([CELLS[n], KINDS[n], *COUNTS[n].tolist()] for n in range(12)),
]


def edited(content, *changes):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    for old, new in changes:
        assert old in files["xl/worksheets/sheet1.xml"]
        files["xl/worksheets/sheet1.xml"] = files["xl/worksheets/sheet1.xml"].replace(old, new)
    return saved.zipped(files)


@pytest.mark.parametrize(
    ("rows", "merged"),
    [
        (ROWS, ["B2:B6", "B7:B13"]),
        ([["A title"], *ROWS], ["A1:K1", "B3:B7"]),
        (
            [["sample", "state", "early", *[None] * 3, "late"], *ROWS],
            ["A1:A2", "B1:B2", "C1:F1", "G1:K1"],
        ),
        (list(zip(*ROWS, strict=True)), ["B2:F2", "G2:M2"]),
    ],
    ids=["classes", "title", "two rows of names", "a class row"],
)
def test_merged_cells_all_have_the_value(read, rows, merged):
    dataset = read(saved.xlsx(rows, merged), target="state")
    assert dataset.schema.features == tuple(GENES)
    np.testing.assert_array_equal(dataset.X, COUNTS)
    assert [dataset.classes[code] for code in dataset.y] == KINDS


def test_a_column_of_formulas_needs_stored_values(read):
    content = saved.xlsx([[*ROWS[0], "ratio"], *([*row, "=C2/2"] for row in ROWS[1:])])
    for unstored in content, edited(content, (b"<v />", b"<v>0</v>")):
        with pytest.raises(InputError, match="12 formulas without a stored value: L2, L3"):
            read(unstored, target="state")
    stored = edited(content, (b"<v />", b"<v>4</v>"))
    assert read(stored, target="state", keep=["ratio"]).X[0, -1] == 4


def test_a_stray_formula_is_named(read):
    dataset = read(saved.xlsx([*ROWS, [None, None, "=SUM(C2:C13)"]]))
    assert "C14" in dataset.warnings[0]
    np.testing.assert_array_equal(dataset.X, COUNTS)


def test_a_sheet_that_lies_about_its_extent_is_contained(read):
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with pytest.raises(InputError, match="stray cells"):
        read(edited(saved.xlsx(ROWS), (b"</sheetData>", far)))


def test_a_date_past_9999(read):
    book = openpyxl.load_workbook(io.BytesIO(saved.xlsx(ROWS)))
    book.active["C2"], book.active["C2"].number_format = 3_000_000, "yyyy-mm-dd"
    try:
        assert read(saved.written(book.save)).X[0, 0] == 3_000_000
    except InputError as error:  # older versions of the library fail on it
        assert "past 9999" in str(error)
