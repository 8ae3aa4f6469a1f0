"""One sheet of a workbook to a table, by way of text, so that it reads as its CSV export would."""

import csv
import io
import json
import re
import subprocess
import sys
from dataclasses import replace
from typing import Any

from rpcore.data import limits
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats import layout, sheet_process
from rpcore.reading.formats.extent import check_extent
from rpcore.reading.formats.input_file import InputFile, is_empty, refusing_damage
from rpcore.reading.formats.notation import TARGET_NAME
from rpcore.reading.formats.sheet_xml import ods_losses, unstored_formulas
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.formats.text import read_lines
from rpcore.reading.options import ReadOptions

_OUT_OF_ROOM = re.compile(rb"memory allocation|MemoryError|Cell limit")
_MOST_UNSTORED = 0.1
"""The share of a column's cells that may be formulas without values, as a row of totals is."""


def recognises(source: InputFile) -> bool:
    is_xls = source.head.startswith(b"\xd0\xcf\x11\xe0")
    return is_xls or bool({"[Content_Types].xml", "content.xml"} & set(source.members()))


def read(source: InputFile, options: ReadOptions) -> Table:
    name, account = source.name, Account()
    check_extent(source)
    wanted = None if options.sheet is None else _sheet_named(source, options.sheet)
    sheet = _ask(source, sheet=wanted, decimal=options.decimal or ".")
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
    for loss in ods_losses(source):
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


def _ask(source: InputFile, **request: Any) -> dict[str, Any]:
    request = {"lists": False, "most_cells": limits.MAX_SHEET_CELLS} | request
    command = [sys.executable, "-P", sheet_process.__file__, json.dumps(request)]
    done = subprocess.run(command, input=source.read(), capture_output=True, check=False)
    require(
        not _OUT_OF_ROOM.search(done.stderr),
        f"{source.name} has a sheet that is too large to lay out. Delete any stray cells far from "
        "the table, or save it as CSV.",
    )
    require(
        done.returncode == 0,
        f"{source.name} cannot be opened as a workbook: it is damaged, has a password, holds a "
        "date past 9999 or is another kind of document. Save the table again as xlsx or CSV.",
    )
    return json.loads(done.stdout)


def _sheet_named(source: InputFile, wanted: str) -> str:
    names = _ask(source, lists=True)["sheets"]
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
    """A program that writes formulas leaves it to a spreadsheet to work out their values."""
    if not (cells := unstored_formulas(source, sheet["name"])):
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
