"""One sheet of a workbook as a table, by way of text, so that it reads as its CSV export would."""

import csv
import io
import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree import ElementTree

from rpcore.data import limits
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats import layout, native
from rpcore.reading.formats.cells import TARGET_NAME
from rpcore.reading.formats.input_file import InputFile, is_empty, refusing_damage
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.formats.text import read_lines
from rpcore.reading.options import ReadOptions

_MOST_UNSTORED = 0.1
"""The share of a column's cells that may be formulas without values, as a row of totals is."""

_FORMULA = re.compile(
    rb"<(?:\w+:)?c (?P<about>[^>]*)><(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)"
    rb"(?:<(?:\w+:)?v>(?P<value>[^<]*))?"
)
_PLACE = re.compile(rb'\br="([A-Z]{1,3})(\d{1,7})"')
_ODS_LOSSES = {
    "merged cells, of which only the first gets the value": rb'number-rows-spanned="(?!1")',
    "formulas without stored values, which are read as blank": (
        rb"<table:table-cell (?![^>]*value-type)[^>]*table:formula=[^>]*/>"
    ),
}


def is_workbook(source: InputFile) -> bool:
    is_xls = source.head.startswith(b"\xd0\xcf\x11\xe0")
    return is_xls or bool({"[Content_Types].xml", "content.xml"} & set(source.members()))


def read_workbook(source: InputFile, options: ReadOptions) -> Table:
    name, account = source.name, Account()
    wanted = None if options.sheet is None else _sheet_named(source, options.sheet)
    has_merges = "content.xml" not in source.members()  # the library finds none in an ods file
    decimal = options.decimal or "."
    sheet = _ask(source, native.sheet_cells, wanted, decimal, has_merges, limits.MAX_SHEET_CELLS)
    require("name" in sheet, is_empty(name))
    limits.check_sheet(name, *sheet["shape"])
    if len(sheet["sheets"]) > 1:
        account.notes.append(
            Message(
                "Read sheet {} of {} ({}).",
                quoted(sheet["name"]),
                listed(sheet["sheets"]),
                mention("sheet"),
            )
        )
    with refusing_damage(name, "workbook"):
        _blank_unstored(source, sheet, account)
        require(
            sheet["rows"],
            Message(
                "Sheet {} is empty. Choose another with {}.",
                quoted(sheet["name"]),
                mention("sheet"),
            ),
        )
        _fill_merged(sheet, account)
    for loss in _ods_losses(source):
        account.warnings.append(f"The workbook has {loss}. Save it as xlsx in a spreadsheet.")

    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(sheet.pop("rows"))
    lines = [""] * sheet["start"][0] + text.getvalue().split("\n")
    table = read_lines(name, lines, replace(options, separator="\t"))
    account.include(table.account)
    format = replace(
        table.format,
        kind="workbook",
        separator=None,
        sheet=sheet["name"],
        sheets=tuple(sheet["sheets"]),
    )
    return replace(table, format=format, account=account)


def _ask(source: InputFile, function: Callable[..., Any], *arguments: object) -> Any:
    """Return what one of the library's functions finds in the workbook."""
    return native.isolated(
        partial(function, source.read(), *arguments),
        source.name,
        source.size,
        f"{source.name} cannot be opened as a workbook: it is damaged, has a password, holds a "
        "date past 9999 or is another kind of document. Save the table again as xlsx or CSV.",
        f"{source.name} has a sheet that is too large to lay out. Delete any stray cells far from "
        "the table, or save it as CSV.",
    )


def _sheet_named(source: InputFile, wanted: str) -> str:
    names = _ask(source, native.sheet_names)
    position = int(match_names([wanted], names)[0])
    if position < 0 and wanted.isdecimal():
        position = int(wanted[:9]) - 1
    offers = [mention("sheet", name) for name in names]
    require(
        0 <= position < len(names),
        Message(
            "{} has no sheet {}. Set one of {}.", source.name, quoted(wanted), listed(offers, str)
        ),
    )
    return names[position]


def _blank_unstored(source: InputFile, sheet: dict[str, Any], account: Account) -> None:
    """Blank the formulas that no spreadsheet has worked out, or refuse a column of them."""
    if not (cells := _unstored_formulas(source, sheet["name"])):
        return
    rows, (top, left) = sheet["rows"], sheet["start"] or (0, 0)
    said = f"{counted(len(cells), 'formula')} without a stored value: {listed(list(cells), str, 5)}"
    cure = "Open the workbook in a spreadsheet program and save it, or paste the values."
    if len({row for row, _ in cells.values()}) > max(2, _MOST_UNSTORED * len(rows)) or not rows:
        raise InputError(
            Message("Sheet {} of {} has {}. {}", quoted(sheet["name"]), source.name, said, cure)
        )
    account.warnings.append(Message("Read as blank: {}. {}", said, cure))
    for row, column in cells.values():
        if 0 <= row - top < len(rows) and 0 <= column - left < len(rows[0]):
            rows[row - top][column - left] = ""


def _fill_merged(sheet: dict[str, Any], account: Account) -> None:
    """Give a merged range's value to each of its cells, unless it is a title or heads a group."""
    rows, (top, left) = sheet["rows"], sheet["start"]
    header = next((n for n, row in enumerate(rows) if layout.filled(row) >= len(row) - 1), 0)
    ranges = 0
    for (first, start), (last, stop) in sheet["merged"]:
        first, last, start, stop = first - top, last - top, start - left, stop - left
        if min(first, start) < 0 or first >= len(rows) or start >= len(rows[0]):
            continue
        row = rows[first]
        if start < stop and not (start and (first > header or TARGET_NAME.fullmatch(row[0]))):
            continue
        if not (value := row[start]):
            continue
        ranges += 1
        for row in rows[first : last + 1]:
            row[start : stop + 1] = [value] * len(row[start : stop + 1])
    if ranges:
        account.notes.append(f"Each cell of {counted(ranges, 'merged range')} was given its value.")


def _unstored_formulas(source: InputFile, sheet: str) -> dict[str, tuple[int, int]]:
    """Map the address of each xlsx formula without a value to its row and column, from 0."""
    if "xl/workbook.xml" not in source.members():
        return {}
    with source.archive() as archive:
        book, xml = archive.read("xl/workbook.xml"), archive.read(_path_of(archive, sheet))
    if not re.search(rb"[<:]f[ >]", xml):
        return {}
    formulas = list(_FORMULA.finditer(xml))
    # XlsxWriter stores 0 for every result, and asks the spreadsheet to work them out.
    zeros = b'fullCalcOnLoad="1"' in book and all(f["value"] == b"0" for f in formulas)
    unstored = [f for f in formulas if zeros or not (f["value"] or b't="str"' in f["about"])]
    places = filter(None, (_PLACE.search(formula["about"]) for formula in unstored))
    return {(p[1] + p[2]).decode(): (int(p[2]) - 1, _column_number(p[1]) - 1) for p in places}


def _ods_losses(source: InputFile) -> list[str]:
    """List what an ods file has that the library drops without a word."""
    if "content.xml" not in source.members():
        return []
    with source.archive() as archive:
        xml = archive.read("content.xml")
    return [loss for loss, mark in _ODS_LOSSES.items() if re.search(mark, xml)]


def _path_of(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(node for node in book.iterfind(".//{*}sheet") if node.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(node.attrib["Target"] for node in links if node.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
