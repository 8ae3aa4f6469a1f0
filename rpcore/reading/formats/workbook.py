"""One sheet of a workbook to a table, by way of text, so that it reads as its CSV export would."""

import csv
import io
import zipfile
import zlib
from dataclasses import replace
from typing import Any

from rpcore.data.limits import check_sheet
from rpcore.errors import InputError, require
from rpcore.reading.formats.delimited import read_delimited
from rpcore.reading.formats.extent import check_extent
from rpcore.reading.formats.input_file import InputFile, is_empty
from rpcore.reading.formats.notation import spelled
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.options import ReadOptions
from rpcore.wording import listed, quoted

WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_workbook(source: InputFile, options: ReadOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook  # only workbooks need it

    try:
        check_extent(source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        sheet = _choose_sheet(source.name, book, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{source.name} cannot be opened as a workbook: it is damaged, has a password or is "
            "another kind of document. Save the table again as xlsx or CSV."
        ) from None
    require(sheet.height, f"Sheet {quoted(sheet.name)} is empty. Choose another with --sheet.")
    check_sheet(source.name, sheet.height, sheet.width)

    lines = [""] * sheet.start[0] + _lines(sheet.to_python(), options.decimal or ".")
    table = read_delimited(source.name, lines, replace(options, separator="\t"))
    if len(book.sheet_names) > 1:
        table.account.notes.insert(
            0, f"Read sheet {quoted(sheet.name)} of {listed(book.sheet_names)} (--sheet)."
        )
    format = replace(
        table.format,
        kind="workbook",
        separator=None,
        sheet=sheet.name,
        sheets=tuple(book.sheet_names),
    )
    return replace(table, format=format)


def _choose_sheet(name: str, book: Any, wanted: str | None) -> Any:
    """The sheet asked for, or else the first visible one that is not dwarfed by another."""
    names = book.sheet_names
    if wanted is not None:
        position = match_names([wanted], names)[0]
        if position < 0 and str(wanted).isdecimal():
            position = int(wanted) - 1
        require(
            0 <= position < len(names),
            f"{name} has no sheet {quoted(wanted)}. Give --sheet one of {listed(names)}.",
        )
        return book.get_sheet_by_name(names[position])
    sheets = [
        book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if str(sheet.visible).endswith(".Visible") and str(sheet.typ).endswith(".WorkSheet")
    ]
    largest = max((sheet.height * sheet.width for sheet in sheets), default=0)
    require(largest, is_empty(name))
    return next(sheet for sheet in sheets if sheet.height * sheet.width >= largest / 4)


def _lines(rows: list[list[Any]], decimal: str) -> list[str]:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return spelled(cell).replace(".", decimal)
        return " ".join(str(cell).splitlines())

    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(map(text, r) for r in rows)
    return buffer.getvalue().split("\n")
