"""A program that reads a workbook on standard input and prints one sheet's cells as JSON.

The library can abort on a damaged workbook, or take all memory, so it gets a process of its own.
This file is run by its path and imports nothing of the package, to start quickly.
"""

import contextlib
import io
import json
import sys
from typing import Any

_MOST_MEMORY = 6 * 2**30


def main(request: dict[str, Any]) -> dict[str, Any]:
    """The names of the sheets and, unless `request` only lists them, the chosen one's cells."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    answer: dict[str, Any] = {"sheets": book.sheet_names}
    if request["lists"]:
        return answer
    wanted = request["sheet"]
    if not (sheet := _likeliest(book) if wanted is None else book.get_sheet_by_name(wanted)):
        return answer
    answer |= {"name": sheet.name, "shape": (sheet.height, sheet.width), "start": sheet.start}
    if sheet.height * sheet.width <= request["most_cells"]:
        decimal = request["decimal"]
        answer["rows"] = [[_text(cell, decimal) for cell in row] for row in sheet.to_python()]
        answer["merged"] = sheet.merged_cell_ranges or []
    return answer


def _likeliest(book: Any) -> Any:
    """The first visible sheet that is not dwarfed by another."""
    sheets = [
        book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if str(sheet.visible).endswith(".Visible") and str(sheet.typ).endswith(".WorkSheet")
    ]
    largest = max((sheet.height * sheet.width for sheet in sheets), default=0)
    return next((sheet for sheet in sheets if 0 < largest <= 4 * sheet.height * sheet.width), None)


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell + 0.0).removesuffix(".0").replace(".", decimal)
    return " ".join(str(cell).replace("\0", "").splitlines())


if __name__ == "__main__":
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has such limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    sys.stdout.write(json.dumps(main(json.loads(sys.argv[1]))))
