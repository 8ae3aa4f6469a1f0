"""What the library does not tell of a sheet, from the workbook's own XML."""

import posixpath
import re
import zipfile
from xml.etree import ElementTree

from rpcore.reading.formats.extent import column_number
from rpcore.reading.formats.input_file import InputFile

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


def unstored_formulas(source: InputFile, sheet: str) -> dict[str, tuple[int, int]]:
    """By address, the row and column, from 0, of each xlsx formula that was never worked out."""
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
    return {(p[1] + p[2]).decode(): (int(p[2]) - 1, column_number(p[1]) - 1) for p in places}


def ods_losses(source: InputFile) -> list[str]:
    """What an ods file has that the library drops without a word."""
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
