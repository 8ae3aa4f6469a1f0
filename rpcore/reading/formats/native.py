"""Calls into native libraries, each made in a process that can be ended.

On a damaged file such a library may abort, take all memory, or spin while it holds a lock that
every other user of a server needs. This module imports little, so that the process starts quickly.
"""

import contextlib
import faulthandler
import io
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from rpcore.errors import InputError

SECONDS, SECONDS_PER_MIB = 20.0, 2.0
"""The time limit, which grows with the file."""
_MEMORY, _MEMORY_PER_BYTE = 5 * 2**29, 50
_OUT_OF_ROOM = re.compile(rb"memory allocation|MemoryError|Cell limit")
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import serve; serve()"
)
Result = TypeVar("Result")


def isolated(
    call: Callable[[], Result], name: str, size: int, failure: str, too_large: str
) -> Result:
    """Return what `call` gives for a file of `size` bytes, and raise any `InputError` of its.

    The messages are for a process that fails in another way, and for one that runs out of memory.
    """
    seconds = SECONDS + SECONDS_PER_MIB * size / 2**20
    request = call, seconds, _MEMORY + _MEMORY_PER_BYTE * size
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _START],
            input=pickle.dumps(sys.path) + pickle.dumps(request),
            capture_output=True,
            timeout=seconds,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread's buffer counts as memory
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(
            f"{name} was not read within the time limit of {seconds:,.0f} seconds, which usually "
            "means that it is damaged. Save or download it again."
        ) from None
    if done.returncode:
        cause = RuntimeError(done.stderr.decode(errors="replace"))
        raise InputError(too_large if _OUT_OF_ROOM.search(done.stderr) else failure) from cause
    refusal, result = pickle.loads(done.stdout)  # written by `serve`, and never the user's bytes
    if refusal:
        raise refusal(result)
    return result


def serve() -> None:
    """Answer the one request of `isolated`, in the process that it started."""
    call, seconds, memory = pickle.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds + 5, exit=True)  # in case the parent was killed
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has such limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    answer: tuple[type[InputError] | None, Any]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            answer = None, call()
    except InputError as error:
        answer = type(error), error.message
    pickle.dump(answer, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


def sheet_names(data: bytes) -> list[str]:
    """Return the names of a workbook's sheets."""
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names


def sheet_cells(
    data: bytes, wanted: str | None, decimal: str, has_merges: bool, most_cells: int
) -> dict[str, Any]:
    """Describe the wanted or else the likeliest sheet, with its cells as text if they are few."""
    import python_calamine

    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    # From version 0.12 on, merged cells are to be asked for. Earlier ones take no such keyword.
    asks = hasattr(python_calamine, "MergedCellsNotLoaded")
    how = {"load_merged_cells": has_merges} if asks else {}
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if str(sheet.visible).endswith(".Visible") and str(sheet.typ).endswith(".WorkSheet")
    ]
    sheets = [book.get_sheet_by_name(name, **how) for name in ([wanted] if wanted else visible)]
    largest = max((sheet.height * sheet.width for sheet in sheets), default=0)
    answer: dict[str, Any] = {"sheets": book.sheet_names}
    if not (largest or wanted):
        return answer
    sheet = next(sheet for sheet in sheets if largest <= 4 * sheet.height * sheet.width)
    answer |= {"name": sheet.name, "shape": (sheet.height, sheet.width), "start": sheet.start}
    if sheet.height * sheet.width <= most_cells:
        answer["rows"] = [[_text(cell, decimal) for cell in row] for row in sheet.to_python()]
        answer["merged"] = (has_merges and sheet.merged_cell_ranges) or []
    return answer


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell + 0.0).removesuffix(".0").replace(".", decimal)
    return " ".join(str(cell).replace("\0", "").splitlines())
