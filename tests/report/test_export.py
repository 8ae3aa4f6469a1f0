import codecs
import csv
import io

import pandas as pd
import pytest

from rpcore.report.export import CsvWriter, csv_bytes


def test_only_a_table_beyond_ascii_gets_the_mark_that_excel_needs():
    assert csv_bytes(pd.DataFrame({"site": ["Hue"]})) == b"site\r\nHue\r\n"
    for table in (pd.DataFrame({"site": ["Huế"]}), pd.DataFrame({"größe": [1.5]})):
        data = csv_bytes(table)
        assert data.startswith(codecs.BOM_UTF8)
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(data)), table)


@pytest.mark.parametrize("accented", [0, 6, None])
def test_blocks_give_the_same_file_as_the_whole(tmp_path, accented):
    names = ["Zoë" if row == accented else f"=s{row}" for row in range(40)]
    table = pd.DataFrame({"sample": names, "value": range(40)})
    with (tmp_path / "table.csv").open("w+b") as file:
        writer = CsvWriter(file)
        for start in range(0, 40, 7):
            writer.write(table[start : start + 7])
    assert (tmp_path / "table.csv").read_bytes() == csv_bytes(table)


def test_formulas_are_inert_and_numbers_stay_numbers():
    cells = ["=1+1", "+SUM(A1)", "-2+3", "@x", " =1", "\t=1", "-1.5", "+3e4", "-", "a\r=1", "a"]
    table = pd.DataFrame({"=name": cells, "-5": -2.5})
    rows = list(csv.reader(io.StringIO(csv_bytes(table).decode(), newline="")))
    assert rows[0] == ["'=name", "-5"]
    assert rows[1:] == [["'" * (at < 6) + cell, "-2.5"] for at, cell in enumerate(cells)]
