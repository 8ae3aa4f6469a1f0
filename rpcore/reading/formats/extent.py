"""How far a workbook's sheets reach, found before they are opened.

The library lays a sheet out in full, so one far cell in a small file could fill memory. This
check gives an honest file a precise message; `sheet_process` contains one that lies.
"""

import re
from typing import IO

from rpcore.data.limits import MAX_SHEET_CELLS, check_sheet
from rpcore.errors import require
from rpcore.reading.formats.input_file import InputFile

_STATED_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,6})(\d{1,12})"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,6})(\d{1,12})"[^>/]*><(?!/)')
_ODS_VALUE = b"office:value-type"


def check_extent(source: InputFile) -> None:
    if not source.members():
        return
    with source.archive() as archive:
        for member in archive.namelist():
            require(
                member != "xl/workbook.bin",
                f"{source.name} is a binary workbook (xlsb). Save it as xlsx or CSV.",
            )
            if member == "content.xml":
                _check_ods(source.name, archive.read(member))
            elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                with archive.open(member) as stream:
                    _check_xlsx(source.name, stream)


def _check_xlsx(name: str, sheet: IO[bytes]) -> None:
    piece = sheet.read(2**20)
    rows, columns = _furthest(_STATED_EXTENT.findall(piece))
    if 0 < rows * columns <= MAX_SHEET_CELLS:
        return
    # The stated extent also counts cells that only have a colour or a border.
    rows = columns = 0
    while piece:
        rows, columns = map(max, (rows, columns), _furthest(_FILLED_CELL.findall(piece)))
        check_sheet(name, rows, columns)
        piece = sheet.read(2**20)


def _furthest(references: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    """The last row and column among references such as (b"AB", b"12")."""
    letters = max((column for column, _ in references), key=lambda c: (len(c), c), default=b"")
    return max((int(row) for _, row in references), default=0), column_number(letters)


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _check_ods(name: str, content: bytes) -> None:
    """Cells have no address here: each follows the last, and may stand for many alike."""
    for sheet in content.split(b"</table:table>"):
        rows = columns = 0
        for row in sheet.split(b"</table:table-row>"):
            rows += 1 + _repeats(b"rows", row)
            if (last := row.rfind(_ODS_VALUE)) >= 0:
                cells = row[row.rfind(b"<table:table-row") : row.find(b">", last)]
                columns = max(columns, cells.count(b"<table:") - 1 + _repeats(b"columns", cells))
                check_sheet(name, rows, columns)


def _repeats(kind: bytes, xml: bytes) -> int:
    return sum(int(n) - 1 for n in re.findall(b"number-" + kind + rb'-repeated="(\d{1,18})"', xml))
