"""Text that declares its columns' types: Weka's ARFF, GenePattern's CLS and Orange's tables."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells
from rpcore.errors import InputError, require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.formats.cells import TARGET_NAME, cells_of_text, stacked_cells
from rpcore.reading.formats.delimited import read_delimited
from rpcore.reading.formats.exports import recognised
from rpcore.reading.formats.frames import table_from_frame
from rpcore.reading.formats.input_file import (
    InputFile,
    decode,
    is_damaged,
    refusing_damage,
    starts_as_text,
)
from rpcore.reading.formats.layout import fields
from rpcore.reading.formats.table import ANNOTATION, CATEGORY, TARGET, Format, Table
from rpcore.reading.options import ReadOptions

_ARFF_START = re.compile(r"(?:\s*%[^\r\n]*)*+\s*@relation\b", re.IGNORECASE)
_ARFF_ATTRIBUTE = re.compile(
    r"""\s*@attribute\s+('(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^\s{]+)\s*(\{.*\}|\w+)""", re.IGNORECASE
)
# The library knows no dates, and cuts 1.5 to 1 in a column of integers.
_ARFF_TYPES = {"integer": "numeric", "date": "string"}

_CLS_START = re.compile(r"\s*(\d{1,9}[ \t]+\d{1,9}[ \t]+1|#numeric)[ \t]*[\r\n]\s*#")

_ORANGE_TYPE = re.compile(r"c|continuous|numeric|d|discrete|categorical|s|string|text|t|time")
_ORANGE_ROLE = re.compile(r"c|class|m|meta|i|ignore|w|weight")
_ORANGE_PREFIX = re.compile(r"(?=[^#]{1,2}#\D)([cmiw]?)([CDST]?)([cmiw]?)#(.+)")
_ORANGE_LETTERS = {"numeric": "c", "categorical": "d", "text": "s"}
Column = tuple[str, str]
"""A type and a role, each one letter or blank; "d" is discrete."""


def is_arff(source: InputFile) -> bool:
    return bool(_ARFF_START.match(starts_as_text(source.head)))


def read_arff(source: InputFile, options: ReadOptions) -> Table:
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
    """Respell a declaration in the one way that the library takes."""
    if match := _ARFF_ATTRIBUTE.match(line):
        return f"@attribute {match[1]} {_ARFF_TYPES.get(match[2].lower(), match[2])}"
    return "@relation table" if line.lstrip().lower().startswith("@relation") else line.strip()


def is_cls(source: InputFile) -> bool:
    return bool(_CLS_START.match(starts_as_text(source.head)))


def read_cls(source: InputFile, options: ReadOptions) -> Table:
    text = decode(source.name, source.read(), options.encoding)
    lines = [line.strip() for line in text.lines if line.strip()]
    numeric = lines[0] == "#numeric"
    columns = _phenotypes(source.name, lines) if numeric else _classes(source.name, lines)
    table = table_from_frame(source.name, pd.DataFrame(columns))
    return replace(
        table,
        format=Format("cls", encoding=text.encoding),
        roles=dict.fromkeys(table.columns, ANNOTATION) | {table.columns[0]: TARGET},
        task="regression" if numeric else "classification",
        oriented=True,
        positional=True,
    )


def _classes(name: str, lines: list[str]) -> dict[str, list[str]]:
    require(len(lines) > 2 and re.fullmatch(r"[0-9\s]+", lines[0]), is_damaged(name, "CLS file"))
    samples, count = map(int, lines[0].split()[:2])
    listing = lines[1].removeprefix("#").strip()
    names, labels = listing.split(), " ".join(lines[2:]).split()
    names = names if len(names) == count else listing.split("\t")
    seen = list(dict.fromkeys(labels))
    require(
        len(labels) == samples and len(seen) <= count == len(names),
        f"{name} announces {samples:,} samples in {count:,} classes, but names {listed(names)} "
        f"and has {len(labels):,} labels of {len(seen):,} kinds. Mend its first two lines.",
    )
    if set(seen) <= set(names):
        return {"class": labels}
    # Numbers from 0 count the names. Any other labels take them in order of appearance.
    codes = [str(code) for code in range(count)]
    meaning = dict(zip(codes if set(seen) <= set(codes) else seen, names, strict=False))
    return {"class": [meaning[label] for label in labels]}


def _phenotypes(name: str, lines: list[str]) -> dict[str, list[str]]:
    columns = {
        title.removeprefix("#").strip(): values.split()
        for title, values in zip(lines[1::2], lines[2::2], strict=False)
    }
    require(len({len(values) for values in columns.values()}) == 1, is_damaged(name, "CLS file"))
    return columns


def read_orange(name: str, lines: list[str], options: ReadOptions) -> Table | None:
    """Read Orange's table. Return None unless lines 2 and 3 give types and roles."""
    if options.skip_lines or options.header is False or options.samples_in_columns:
        return None
    separator = options.separator or max("\t,;", key=lines[0].count)
    if len(lines) <= 3 or not (columns := _declared_below(lines[:3], separator)):
        return None
    options = replace(options, separator=separator, header=True, skip_lines=0)
    table = read_delimited(name, [lines[0], "", "", *lines[3:]], options)
    return _declared(table, dict(enumerate(columns, 1)))


def without_prefixes(table: Table) -> Table:
    """Return the table with the types and roles that its names start with, if they do."""
    found = [_ORANGE_PREFIX.fullmatch(name) for name in table.header if "#" in name]
    has_role = any(match and (match[1] or match[3]) for match in found)
    if not has_role and sum(map(bool, found)) < max(2, len(table.header)):
        return table
    names, columns = list(table.header), {}
    for column, match in enumerate(map(_ORANGE_PREFIX.fullmatch, table.header)):
        if match:
            names[column] = match[4]
            columns[table.positions[column]] = match[2].lower(), match[1] or match[3]
    grid = stacked_cells([cells_of_text([names]), table.body])
    return _declared(replace(table, grid=grid), columns)


def _declared(table: Table, columns: dict[int, Column]) -> Table:
    """Apply the types and roles of `columns`, which go by their position in the file."""
    table.account.notes.append(recognised("Orange"))
    declared = {
        column: columns[position]
        for column, position in zip(table.columns, table.positions, strict=True)
        if position in columns
    }
    targets = [column for column, (_, role) in declared.items() if role == "c"]
    roles = {column: CATEGORY for column, (kind, _) in declared.items() if kind == "d"}
    roles |= {c: ANNOTATION for c, (kind, role) in declared.items() if role or kind in ("s", "t")}
    kind = declared[targets[0]][0] if targets else ""
    return replace(
        table,
        format=replace(table.format, tool="Orange"),
        roles=roles | dict.fromkeys(targets[:1], TARGET),
        aside={c: "marked in Orange to be ignored" for c in declared if declared[c][1] == "i"},
        task="classification" if kind == "d" else "regression" if kind == "c" else None,
        oriented=True,
    )


def _declared_below(lines: list[str], separator: str) -> list[Column] | None:
    if not any(map(_ORANGE_TYPE.fullmatch, fields(lines[1][:2000], separator))):
        return None
    names, types, flags = (fields(line, separator) for line in lines)
    types, flags = (row + [""] * (len(names) - len(row)) for row in (types, flags))
    columns = []
    for kind, flag in zip(types, flags, strict=False):
        # A type may list the categories, and a flag may be followed by key=value.
        roles = [word for word in flag.replace("\\ ", "_").split() if "=" not in word]
        if not (_ORANGE_TYPE.fullmatch(kind) or not kind or " " in kind):
            return None
        if not all(map(_ORANGE_ROLE.fullmatch, roles)):
            return None
        letter = "d" if " " in kind else _ORANGE_LETTERS.get(kind, kind[:1])
        columns.append((letter, roles[0][0] if roles else ""))
    return columns
