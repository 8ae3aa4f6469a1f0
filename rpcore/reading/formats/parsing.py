"""Records of text to cells. Plain numbers are converted in bulk, and only the rest one by one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rpcore.reading.formats import layout
from rpcore.reading.formats.cells import CellWriter
from rpcore.reading.formats.notation import GAPS, LONG_ID, VERBATIM, is_word
from rpcore.reading.formats.records import Record, fields, raw_fields

_BLOCK_CELLS = 2**19
_PLAIN_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_SWAPPED_MARKS = bytes.maketrans(b",.", b".,")
_MOST_LONG_IDS = 10


def write_rows(
    writer: CellWriter, rows: Sequence[Record], separator: str, sample: list[list[str]]
) -> None:
    """Fill the writer's rows from 1 on. `sample` has the fields of some of `rows`."""
    width = writer.numbers.shape[1]
    # A class row would turn every column of its block into text, so it is written on its own.
    ends = {*range(min(20, len(rows))), len(rows) - 1}
    wordy = [i for i in sorted(ends) if layout.is_wordy(rows[i].text[:500].split(separator)[1:])]
    for i in wordy:
        cells = np.array([fields(rows[i].text, separator)[:width]], dtype=object)
        writer.write_text(np.array([i + 1]), np.arange(width), cells)

    # Names and zero-padded codes are read as text, which keeps their spelling.
    spelled = np.arange(width) == 0
    for column in {*range(min(10, width)), width - 1}:
        texts = [row[column] for row in sample]
        spelled[column] |= any(map(VERBATIM.fullmatch, texts)) or is_word(texts[-1])
    plain = np.setdiff1d(np.arange(len(rows)), wordy)
    step = max(1, _BLOCK_CELLS // width)
    for start in range(0, len(plain), step):
        block = plain[start : start + step]
        _write_block(writer, block + 1, [rows[i].text for i in block], separator, spelled)


def _write_block(
    writer: CellWriter, rows: np.ndarray, records: list[str], separator: str, spelled: np.ndarray
) -> None:
    width = len(spelled)
    cells = _split(records, separator, width)
    values, texts = _numbers(cells, np.tile(spelled, len(rows)), writer.decimal)
    values, is_text = values.reshape(-1, width), texts.reshape(-1, width).any(axis=0)
    writer.write_numbers(rows, np.arange(width), values)
    # Without a number beside them, NA or None may be categories.
    largest = np.fmax.reduce(np.abs(values))
    is_text |= np.isnan(largest)
    if np.count_nonzero(long := largest >= LONG_ID) <= _MOST_LONG_IDS:
        is_text |= long
    columns = np.flatnonzero(is_text)
    chosen = cells.take((np.arange(len(rows))[:, None] * width + columns).ravel())
    writer.write_text(rows, columns, chosen.to_numpy(zero_copy_only=False).reshape(len(rows), -1))


def _split(records: list[str], separator: str, width: int) -> Any:
    """An Arrow array of all the fields, row after row."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = separator.join(records)
    if '"' in text:
        joined = (
            "\0".join(raw_fields(record, separator)[:width])
            if '"' in record
            else record.replace(separator, "\0")
            for record in records
        )
        text, separator = "\0".join(joined), "\0"
    # Arrow's own split takes twice as long as converting the numbers does.
    data = text.encode(errors="replace")
    ends = np.r_[-1, np.flatnonzero(np.frombuffer(data, np.uint8) == ord(separator)), len(data)]
    ends -= np.arange(-1, len(ends) - 1)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(data.translate(None, separator.encode()))]
    cells = pa.Array.from_buffers(pa.large_string(), len(ends) - 1, buffers)
    return pc.ascii_trim(cells, " ") if " " in text else cells


def _numbers(cells: Any, skipped: np.ndarray, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The value of each cell, and whether it was skipped or is neither a plain number nor a gap."""
    import pyarrow as pa
    import pyarrow.compute as pc

    _, offsets, data = cells.buffers()
    if decimal == ",":
        data = pa.py_buffer(data.to_pybytes().translate(_SWAPPED_MARKS))

    def only(wanted: np.ndarray) -> Any:
        mask = pa.py_buffer(np.packbits(wanted, bitorder="little"))
        return pa.Array.from_buffers(cells.type, len(cells), [mask, offsets, data])

    def flags(found: Any) -> np.ndarray:
        return found.fill_null(False).to_numpy(zero_copy_only=False)

    def converted(wanted: np.ndarray) -> np.ndarray:
        return only(wanted).cast(pa.float64()).to_numpy(zero_copy_only=False)

    wanted = ~skipped & (np.diff(np.frombuffer(offsets, np.int64, len(cells) + 1)) > 0)
    try:
        return converted(wanted), skipped
    except pa.ArrowInvalid:
        wanted &= ~flags(pc.is_in(cells, pa.array(GAPS, cells.type)))
        plain = flags(pc.match_substring_regex(only(wanted), _PLAIN_NUMBER))
        return converted(plain), skipped | (wanted & ~plain)
