"""Weka's ARFF, through liac-arff: scipy's reader takes no strings, accents or sparse rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells
from rpcore.errors import InputError
from rpcore.messages import Message, mention, quoted
from rpcore.reading.formats.decoding import decode, starts_as_text
from rpcore.reading.formats.frames import table_from_frame
from rpcore.reading.formats.input_file import InputFile, refusing_damage
from rpcore.reading.formats.notation import TARGET_NAME
from rpcore.reading.formats.table import CATEGORY, TARGET, Format, Table
from rpcore.reading.options import ReadOptions

_START = re.compile(r"(?:\s*%[^\r\n]*)*+\s*@relation\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""\s*@attribute\s+('(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^\s{]+)\s*(\{.*\}|\w+)""", re.IGNORECASE
)
# The library knows no dates, and cuts 1.5 to 1 in a column of integers.
_TYPES = {"integer": "numeric", "date": "string"}


def recognises(source: InputFile) -> bool:
    return bool(_START.match(starts_as_text(source.head)))


def read(source: InputFile, options: ReadOptions) -> Table:
    import arff  # only these files need it

    name = source.name
    text = decode(name, source.read(), options.encoding)
    lines = [_simplified(line) for line in text.lines]
    numbers = [n for n, line in enumerate(lines, 1) if line and not line.startswith(("%", "@"))]
    check_cells(name, len(numbers), sum(line.startswith("@attribute") for line in lines))
    with refusing_damage(name, "ARFF file"):
        try:
            content = arff.load(lines)
        except arff.ArffException as error:
            raise InputError(
                f"Line {error.line} of {name} does not fit ARFF, or the attributes that the file "
                f"declares: {quoted(lines[error.line - 1])}. Mend or remove it."
            ) from None
    kinds = dict(content["attributes"])
    table = table_from_frame(name, pd.DataFrame(content["data"], columns=list(kinds)))
    table.account.notes.extend(text.notes)

    nominal = [
        c for c, kind in zip(table.columns, kinds.values(), strict=True) if isinstance(kind, list)
    ]
    named = [column for column in table.columns if TARGET_NAME.fullmatch(column)]
    target = (named or table.columns)[-1]
    if not named:
        table.account.notes.append(
            Message(
                "ARFF marks no target. Unless {} names one, it is the last attribute, as in Weka.",
                mention("target"),
            )
        )
    return replace(
        table,
        format=Format("arff", encoding=text.encoding),
        lines=np.array([0, *numbers]),
        roles=dict.fromkeys(nominal, CATEGORY) | {target: TARGET},
        task="classification" if target in nominal else None,
        oriented=True,
    )


def _simplified(line: str) -> str:
    """A declaration in the one spelling that the library takes, and without what may follow it."""
    if match := _ATTRIBUTE.match(line):
        return f"@attribute {match[1]} {_TYPES.get(match[2].lower(), match[2])}"
    return "@relation table" if line.lstrip().lower().startswith("@relation") else line.strip()
