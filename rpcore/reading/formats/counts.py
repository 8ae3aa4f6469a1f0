"""Matrix Market, alone or with the barcodes and features that Cell Ranger writes beside it."""

import codecs
import io
import re
from collections.abc import Sequence

import pandas as pd

from rpcore.data.limits import check_entries
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention
from rpcore.reading.formats.frames import choose_matrix, matrix_table, table_of_samples
from rpcore.reading.formats.input_file import InputFile, decode, is_damaged, refusing_damage
from rpcore.reading.formats.table import Format, Table
from rpcore.reading.options import ReadOptions

_WHAT = "Matrix Market file"
_MATRIX = re.compile(r"(.*?)(matrix)?\.mtx(\.\w+)?", re.IGNORECASE)
_BANNER = re.compile(rb"(\xef\xbb\xbf)?\s*%%MatrixMarket", re.IGNORECASE)
_SIZE = re.compile(rb"(?:\s*%.*\n)++\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(\d{0,18})\s")
_IN_NUMBERS = b"0123456789+-.eE \t\r\n"


def is_matrix_market(source: InputFile) -> bool:
    return bool(_BANNER.match(source.head) or _matrices(source))


def read_matrix_market(source: InputFile, options: ReadOptions) -> Table:
    name, file, notes = source.name, source, list[str]()
    if matrices := _matrices(source):
        chosen, notes = choose_matrix(name, list(matrices), options.matrix)
        file = matrices[chosen]
    beside = source.parts or source.neighbours()
    barcodes = _names(file, beside, "barcodes", options)
    features = _names(file, beside, "features|genes", options)

    data = file.read().removeprefix(codecs.BOM_UTF8).strip() + b"\n"
    # The library would cut 1.5 to 1 where the banner says that the values are whole.
    data = re.sub(rb"(?i)\A(.* )integer", rb"\1real", data, count=1)
    rows, columns, entries = _size(file.name, data)
    turned = options.samples_in_columns
    if turned is None:
        turned = _has_genes_in_rows(file, (rows, columns), barcodes, features)
    shape = (columns, rows) if turned else (rows, columns)
    check_entries(name, *shape, entries)
    for names, count, what in (barcodes, shape[0], "barcodes"), (features, shape[1], "features"):
        require(
            names is None or len(names) == count,
            f"{file.name} is {rows:,} by {columns:,}, which does not fit the {len(names or ()):,} "
            f"{what} beside it. Use the files of one run.",
        )

    from scipy.io import mmread

    with refusing_damage(file.name, _WHAT):
        values = mmread(io.BytesIO(data))
    samples = table_of_samples(name, pd.DataFrame({"barcode": barcodes})) if barcodes else None
    format = Format("mtx", samples_in_columns=turned)
    table = matrix_table(name, format, values.T if turned else values, features, samples)
    if not barcodes:
        notes.append(
            Message(
                "No barcodes.tsv came with the matrix, so its {} were taken as the samples. If "
                "that is wrong, set {}.",
                "columns" if turned else "rows",
                mention("samples_in_columns", not turned),
            )
        )
    table.account.notes.extend(notes)
    return table


def _matrices(source: InputFile) -> dict[str, InputFile]:
    return {part.name: part for part in source.parts or () if _MATRIX.fullmatch(part.name)}


def _size(name: str, data: bytes) -> tuple[int, int, int]:
    """Return rows, columns and entries, held against what the file can hold."""
    if not (size := _SIZE.match(data)):
        raise InputError(is_damaged(name, _WHAT))
    rows, columns = int(size[1]), int(size[2])
    entries = int(size[3]) if size[3] else rows * columns
    require(entries <= len(data) and rows and columns, is_damaged(name, _WHAT))
    # The library would read 1,5 as 1, and say nothing.
    if odd := data[size.end() :].translate(None, _IN_NUMBERS):
        line = data.count(b"\n", 0, data.index(odd[:1], size.end())) + 1
        raise InputError(f"Line {line} of {name} holds more than finite numbers. Mend it.")
    return rows, columns, entries


def _names(
    matrix: InputFile, beside: Sequence[InputFile], kind: str, options: ReadOptions
) -> list[str] | None:
    """Return the names in the file that differs from the matrix's name only by `kind`."""
    stem = _MATRIX.fullmatch(matrix.name)
    prefix = re.escape(stem[1].rstrip("._-") if stem else "")
    for start in prefix, re.escape(matrix.name[: matrix.name.rfind("/") + 1]):
        pattern = re.compile(rf"{start}[._-]?({kind})\.(tsv|txt)(\.\w+)?", re.IGNORECASE)
        for file in beside:
            if pattern.fullmatch(file.name):
                lines = decode(file.name, file.read(), options.encoding).lines
                rows = [line.split("\t") for line in lines if line.strip()]
                # A gene has its accession first, and then the symbol that people know it by.
                return [row[kind != "barcodes" and len(row) > 1].strip('"') for row in rows]
    return None


def _has_genes_in_rows(
    file: InputFile, shape: tuple[int, int], barcodes: list[str] | None, features: list[str] | None
) -> bool:
    if barcodes:
        return len(barcodes) == shape[1]
    return len(features) == shape[0] if features else b"%metadata_json" in file.head
