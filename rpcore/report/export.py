"""Files to take away. In a CSV, no text can run as a spreadsheet formula."""

import codecs
import io
import json
import re
from typing import IO

import pandas as pd

from rpcore.data.dataset import Dataset, target_columns

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


class CsvWriter:
    """Writes one table, block by block, in UTF-8.

    Excel reads accents only after a byte order mark, which some other programs take for a part
    of the first name. So the file gets one only if its first block holds more than ASCII.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._is_begun = file, False

    def write(self, table: pd.DataFrame) -> None:
        data = _encoded(table, header=not self._is_begun)
        self._file.write(data if self._is_begun or data.isascii() else codecs.BOM_UTF8 + data)
        self._is_begun = True


def csv_bytes(table: pd.DataFrame) -> bytes:
    CsvWriter(buffer := io.BytesIO()).write(table)
    return buffer.getvalue()


def _encoded(table: pd.DataFrame, header: bool) -> bytes:
    safe = table.set_axis(range(table.shape[1]), axis=1)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        changed = {text: inert(text) for text in safe[column].unique() if inert(text) is not text}
        if changed:
            safe[column] = safe[column].astype(object).replace(changed)
    names = header and [inert(name) for name in table.columns]
    # With "\r\n" as the line end, a cell that holds either character is quoted.
    return safe.to_csv(index=False, header=names, lineterminator="\r\n").encode(errors="replace")


def json_bytes(content: object) -> bytes:
    return json.dumps(content, indent=2).encode() + b"\n"


def inert(cell: object) -> object:
    """An apostrophe goes before text that starts like a formula. "-1.5" stays a number."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def dataset_table(
    dataset: Dataset, rows: int | None = None, columns: int | None = None
) -> pd.DataFrame:
    """A sample or a generated table, or its top left corner, with any target first."""
    corner = dataset.X[:rows, :columns]
    values = corner.toarray() if dataset.is_sparse else corner
    table = pd.DataFrame(values, columns=dataset.schema.features[:columns])
    for at, (name, y) in enumerate(target_columns(dataset).items()):
        table.insert(at, name, dataset.kind.labels(y[:rows], dataset.classes))
    return table
