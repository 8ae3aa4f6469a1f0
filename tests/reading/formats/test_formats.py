"""However a table was saved, it reads as the clean one does."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpcore.data import limits
from rpcore.errors import InputError
from rpcore.messages import mention
from rpcore.reading.formats import delimited
from rpcore.reading.formats.cells import number
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_table

SHEETS = Path(__file__).with_name("sheets")
"""One made-up table as LibreOffice saves it, with a title, dates, percentages and formulas."""


def text(frame, **how):
    return frame.to_csv(index=False, **how)


def padded(frame):
    """Return the text with a comma at the end of every line."""
    return text(frame, lineterminator="\n").replace("\n", ",\n")


def inserted(frame, position, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


def zipped(frame):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", text(frame))
    return buffer.getvalue()


def workbook(sheets, **how):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, **how)
    return buffer.getvalue()


SAVED = {
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "aligned with spaces": lambda f: f.to_string(index=False),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "thousands points": lambda f: re.sub(";1(...,)", r";1.\1", text(f, sep=";", decimal=",")),
    "thousands commas": lambda f: text(f.assign(d=f.d.map("{:,}".format))),
    "bookkeeping": lambda f: re.sub(r"-([\d.]+)", r"(\1)", text(f)),
    "true minus": lambda f: text(f).replace("-", "−"),
    "BOM": lambda f: text(f).encode("utf-8-sig"),
    "UTF-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "cp1252": lambda f: text(f).encode("cp1252"),
    "CR": lambda f: text(f, lineterminator="\r"),
    "CRLF": lambda f: text(f, lineterminator="\r\n"),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "padded": lambda f: text(f).replace(",", " , "),
    "trailing separators": lambda f: padded(f),
    "trailing separators on rows": lambda f: padded(f).replace(",\n", "\n", 1),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "titles": lambda f: "Study 7, all sites\nExported,2024-01-05\n\n" + text(f),
    "padded titles": lambda f: "Study 7,,,,,\nBy,Kim,,,,\n,,,,,\n" + text(f),
    "a form above": lambda f: "Study,7,,,,\nDate,01.02.2024,By,Kim,,\n,,,,,\n" + text(f),
    "a full form above": lambda f: "Date,01.02.2024,By,Kim,Site,North\n\n" + text(f),
    "described columns": lambda f: "#A,B,C,D,E,F\n#TEXT,N,N,N,N,TEXT\n#1,1,1,1,1,1\n" + text(f),
    "QIIME's types": lambda f: inserted(f, 1, "#q2:types,n,n,n,n,categorical"),
    "comments": lambda f: "# one, two\n# a,b,c,d,e,f\n" + text(f),
    "commented header": lambda f: "# " + text(f),
    "commented header with spaces": lambda f: "# " + text(f, sep=" "),
    "group names": lambda f: ",Body,,Blood,,\n" + text(f),
    "units": lambda f: inserted(f, 1, ",cm,kg,kg,mg/l,"),
    "empty rows": lambda f: inserted(f, 5, ",,,,,\n\n  ") + "\n,,,,,\n",
    "repeated header": lambda f: inserted(f, 9, "Second site\n" + text(f[:0])),
    "totals": lambda f: text(f) + "Total,1,2,3,4,\n",
    "mean and SD": lambda f: text(f) + "Mean,1,2,3,4,\nSD,1,1,1,1,\n",
    "header one short": lambda f: text(f).removeprefix("sample,"),
    "one short, padded": lambda f: padded(f).removeprefix("sample,"),
    "line break in a name": lambda f: text(f).replace("sample", '"sample\nname"'),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode()),
    "xz": lambda f: lzma.compress(text(f).encode()),
    "zip": zipped,
    "parquet": lambda f: f.to_parquet(),
    "parquet with an index": lambda f: f.set_index("sample").to_parquet(),
    "xlsx": lambda f: workbook({"Data": f}),
    "xlsx offset": lambda f: workbook({"Notes": f[:1], "Data": f}, startrow=3, startcol=2),
    "turned": lambda f: f.set_index("sample").T.to_csv(),
    "turned, class first": lambda f: f.iloc[:, [5, 0, 1, 2, 3, 4]].T.to_csv(header=False),
    "footnote": lambda f: text(f) + "Source: our own laboratory\n",
    "turned by R": lambda f: f.set_index("sample").iloc[:, [4, 0, 1, 2, 3]].T.to_csv()[1:],
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_reads_as_the_clean_table(read, frame, values, save):
    dataset = read(save(frame))
    assert dataset.schema.features == ("größe", "b", "c", "d")
    np.testing.assert_allclose(dataset.X, values)
    assert dataset.X.flags.c_contiguous
    assert [dataset.classes[code] for code in dataset.y] == list(frame.status)
    assert dataset.sample_names == tuple(frame["sample"])


def test_blocks_give_the_same_table(read, frame, values, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CELLS", 30)
    dataset = read(frame.assign(status=["NA"] * 12 + ["EU"] * 12))
    np.testing.assert_allclose(dataset.X, values)
    assert dataset.y.tolist() == [1] * 12 + [0] * 12


def test_table_tells_its_format(source, frame):
    table = read_table(source(("Title\n" + text(frame, sep=";", decimal=",")).encode("cp1252")))
    format = table.format
    assert (format.separator, format.decimal, format.encoding) == (";", ",", "cp1252")
    assert (format.header, format.skip_lines, format.samples_in_columns) == (True, 1, False)
    assert table.preview(2, 2).to_dict("list") == {
        "sample": ["s0", "s1"],
        "größe": ["0.13", "-0.54"],
    }


def test_no_header(read, frame, values):
    frame.loc[0, "status"] = "rare"
    dataset = read(text(frame, header=False))
    assert (dataset.schema.features, dataset.target) == (("col2", "col3", "col4", "col5"), "col6")
    np.testing.assert_allclose(dataset.X, values)


@pytest.mark.parametrize("names", [range(900, 912, 2), range(6), [7157, 672, 1956, 348, 9, 4609]])
@pytest.mark.parametrize("target", [[], ["fat"]])
def test_numbers_as_names(source, names, target):
    names = [*map(str, names), *target]
    frame = pd.DataFrame(np.random.default_rng(0).random((12, len(names))), columns=names)
    options = ReadOptions(header=True if names[0] == "7157" and not target else None)
    assert read_table(source(frame), options).columns == tuple(names)


def test_repeated_and_blank_names(read, frame, said):
    dataset = read(text(frame, header=["sample", "a", " a ", "", "a_2", "status"]))
    assert dataset.schema.features == ("a", "a_3", "col4", "a_2")
    assert "Repeated names" in said(dataset)


def test_overrides(read, frame, values):
    saved = "a:b:c:d:e:f\n" + text(frame.rename(columns={"größe": "рост"}), sep=":", decimal=",")
    dataset = read(saved.encode("cp1251"), encoding="cp1251", separator=":", skip_lines=1)
    assert dataset.schema.features[0] == "рост"
    np.testing.assert_allclose(dataset.X, values)


def test_doubtful_thousands_are_named_and_can_be_overridden(read, frame, said):
    frame["d"] = [f"1,{200 + 3 * row}" for row in range(24)]
    assert read(frame).X[0, 3] == 1200
    assert "'1,200'" in said(read(frame))
    assert read(frame[["d", "status"]], decimal=",").X[0, 0] == 1.2


def test_doubtful_decimals_between_semicolons(read, frame):
    saved = text(frame[["status"]].assign(d=[f"1.{200 + 3 * row}" for row in range(24)]), sep=";")
    assert mention("decimal", ",") in read(saved).warnings[0]
    assert (read(saved).X[0, 0], read(saved, decimal="comma").X[0, 0]) == (1.2, 1200)


@pytest.mark.parametrize("classes", [("EU", "NA"), ("L", "M"), ("0", "1")])
@pytest.mark.parametrize("names", [["sample"], []])
def test_class_rows(read, frame, values, classes, names):
    frame = frame.assign(group=classes * 12)[[*names, "group", "größe", "b", "c", "d"]]
    dataset = read(frame.T.to_csv(header=False))
    assert dataset.classes == classes
    np.testing.assert_allclose(dataset.X, values)


def test_hundreds_beside_three_decimals_are_doubtful(read, frame):
    assert "'1.360'" in read(frame.assign(d=["955", "1.360"] * 12)).warnings[0]


def test_each_column_may_have_its_own_decimal_mark(read, frame):
    frame["d"] = ["0.125", "1.250", "1.250"] * 8
    assert read(text(frame, sep=";", decimal=",")).X[:2, 3].tolist() == [0.125, 1.25]


def test_sheets(read, source, frame):
    book = workbook({"One": frame, "Two": frame[:10]})
    assert read_table(source(book)).format.sheets == ("One", "Two")
    assert [len(read(book, sheet=sheet).X) for sheet in (None, "Two", "2")] == [24, 10, 10]
    with pytest.raises(InputError, match=r"no sheet 'Three'.*sheet='One'.*sheet='Two'"):
        read(book, sheet="Three")


def test_malformed_row_is_named(read, frame):
    dataset = read(inserted(frame, 5, "s99,1,2,3,ill"))
    assert len(dataset.X) == 24
    assert "line 6 has 5 fields instead of 6" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n \n", "is empty"),
        (",,\n,,\n", "is empty"),
        ("a,b,y\n", "no rows"),
        (b"\x89PNG\r\n" + bytes(range(256)), "binary"),
        (gzip.compress(b"a,b\n1,2\n" * 50)[:-12], "cut short"),
        (b"PK\x03\x04 broken", "damaged"),
        (b"PAR1\x00\x00", "Parquet"),
        ("<!DOCTYPE html>\n<html><body>a,b</body>", "HTML"),
        ("a\n1\n2\n3\n", "`separator`"),
        ('a,b,y\n1,"2,u\n3,4,v\n5,6,u\n', "Line 2 .* quotation"),
        ('a,b,y\n1,"2,u\n3,"4,v\n5,6,u\n', "Line 2 .* quotation"),
        ("a,b,y\n" + "1,2,u\n3,4,v\n" * 4 + "1,2\n" * 3, "line 10 has 2 fields"),
        ("a,b,y\n" + "1,5,2,5,u\n3,5,4,5,v\n" * 4, "header of 3 fields.*have 5"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_paths(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_bytes(b"a,b\n")
    assert InputFile.from_path(tmp_path / "t.csv").data == b"a,b\n"
    monkeypatch.setattr(limits, "MAX_BYTES", 3)
    for name, message in [("absent.csv", "no file"), ("", "folder"), ("t.csv", "limit")]:
        with pytest.raises(InputError, match=message):
            read_table(InputFile.from_path(tmp_path / name))


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_CELLS", "MAX_COLUMNS", "MAX_LINES"])
def test_limits(read, frame, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="limit"):
        read(SAVED["gzip"](frame))


@pytest.mark.parametrize("name", ["table.xls", "table.ods"])
def test_other_workbooks_read_as_their_csv_export(read, name):
    dataset, exported = (read((SHEETS / file).read_bytes()) for file in (name, "table.csv"))
    assert dataset.schema == exported.schema
    assert dataset.X.shape == (24, 4)
    np.testing.assert_allclose(dataset.X, exported.X, atol=1e-12)
    np.testing.assert_array_equal(dataset.y, exported.y)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not limit the memory.")
def test_a_far_cell_is_refused_without_the_memory_to_lay_it_out(read):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ALL90000"] = 1  # 90 million cells would take 2.9 GB
    book.save(buffer)
    for content in buffer.getvalue(), (SHEETS / "stray-cell.ods").read_bytes():
        with pytest.raises(InputError, match=r"too large to lay out.*stray cells"):
            read(content)


def test_a_sheet_above_the_limit_is_refused_by_its_shape(read, frame, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 100)
    with pytest.raises(InputError, match="25 rows and 6 columns"):
        read(workbook({"Data": frame}))


def test_merged_cells_of_an_ods_file_are_warned_of(read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(SHEETS / "table.ods") as old, zipfile.ZipFile(buffer, "w") as new:
        spanning = b'<table:table-cell table:number-rows-spanned="2" '
        for member in old.namelist():
            new.writestr(member, old.read(member).replace(b"<table:table-cell ", spanning, 1))
    assert "merged cells" in read(buffer.getvalue()).warnings[0]


@pytest.mark.parametrize(
    "bad",
    [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "x"}, {"skip_lines": -1}, {"task": "x"}],
)
def test_bad_options_name_their_setting(bad):
    with pytest.raises(InputError, match="`" + next(iter(bad))):
        ReadOptions(**bad)


def test_options_are_a_cache_key():
    options = ReadOptions(target="y", drop=["a"], separator="tab")
    assert {options.for_table(): 1}[ReadOptions(separator="\t")] == 1
    assert hash(options) == hash(ReadOptions(target="y", drop=("a",), separator="\t"))


CELLS = st.sampled_from(
    ["1", "2", "0.5", "1,5", "a", "b", "", "NA", '"', '"x"', " ", "id", "#", "inf"]
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=6), max_size=8), st.sampled_from(",;\t "))
def test_any_text_gives_a_dataset_or_a_message(read, rows, separator):
    try:
        dataset = read("\n".join(map(separator.join, rows)))
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert dataset.X.shape == (len(dataset.y), len(dataset.schema.features))
        assert not np.isinf(dataset.X).any()


@pytest.mark.parametrize(("encoding", "name"), [("cp850", "grün"), ("shift_jis", "高さ、幅")])
def test_other_encodings_are_asked_for(read, frame, encoding, name):
    content = text(frame.rename(columns={"größe": name})).encode(encoding)
    with pytest.raises(InputError, match="name its encoding"):
        read(content)
    assert read(content, encoding=encoding).schema.features[0] == name


def test_a_very_long_cell(read, frame, values):
    frame.insert(1, "remark", ["long, " * 30_000] + [f"short {row}" for row in range(23)])
    np.testing.assert_allclose(read(frame).X, values)


def test_names_with_spaces_do_not_make_spaces_the_separator(source):
    table = read_table(source("sample,condition\n" + "".join(f"{n} WT,b\n" for n in range(12))))
    assert table.columns == ("sample", "condition")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_a_name_that_is_not_utf8(tmp_path, frame):
    path = tmp_path / os.fsdecode(b"gr\xfcn.csv")
    path.write_bytes(text(frame).encode())
    assert read_table(InputFile.from_path(path)).name == "gr\ufffdn.csv"


@pytest.mark.parametrize("dirt", [[], ["NA", "", " 7 ", "+3", "<LOD", "1e3", "5%"]])
def test_bulk_conversion_agrees_with_cell_by_cell(source, dirt):
    rng = np.random.default_rng(0)
    cells = rng.choice([*map(repr, rng.lognormal(0, 9, 50).tolist()), *dirt], (40, 30))
    table = read_table(source(pd.DataFrame(cells).add_prefix("x")), ReadOptions(decimal="."))
    expected = [[number(cell.strip()) for cell in row] for row in cells]
    np.testing.assert_array_equal(table.body.numbers, expected)
