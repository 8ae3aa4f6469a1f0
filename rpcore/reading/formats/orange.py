"""Orange's tables, which give each column a type and a role: in two more lines, or as `cD#name`."""

import re
from dataclasses import replace

from rpcore.reading.formats.cells import cells_of_text, stacked_cells
from rpcore.reading.formats.delimited import read_delimited
from rpcore.reading.formats.exports import recognised
from rpcore.reading.formats.records import fields
from rpcore.reading.formats.table import ANNOTATION, CATEGORY, TARGET, Table
from rpcore.reading.options import ReadOptions

_TYPE = re.compile(r"c|continuous|numeric|d|discrete|categorical|s|string|text|t|time")
_ROLE = re.compile(r"c|class|m|meta|i|ignore|w|weight")
_PREFIX = re.compile(r"(?=[^#]{1,2}#\D)([cmiw]?)([CDST]?)([cmiw]?)#(.+)")
_LETTERS = {"numeric": "c", "categorical": "d", "text": "s"}
Column = tuple[str, str]
"""A type and a role, each one letter or blank; "d" is discrete."""


def read_orange(name: str, lines: list[str], options: ReadOptions) -> Table | None:
    """None unless the second and third lines give types and roles."""
    if options.skip_lines or options.header is False or options.samples_in_columns:
        return None
    separator = options.separator or max("\t,;", key=lines[0].count)
    if len(lines) <= 3 or not (columns := _declared_below(lines[:3], separator)):
        return None
    options = replace(options, separator=separator, header=True, skip_lines=0)
    table = read_delimited(name, [lines[0], "", "", *lines[3:]], options)
    return _declared(table, dict(enumerate(columns, 1)))


def without_prefixes(table: Table) -> Table:
    """The table with the types and roles that its names start with, if they do."""
    found = [_PREFIX.fullmatch(name) for name in table.header if "#" in name]
    has_role = any(match and (match[1] or match[3]) for match in found)
    if not has_role and sum(map(bool, found)) < max(2, len(table.header)):
        return table
    names, columns = list(table.header), {}
    for column, match in enumerate(map(_PREFIX.fullmatch, table.header)):
        if match:
            names[column] = match[4]
            columns[table.positions[column]] = match[2].lower(), match[1] or match[3]
    grid = stacked_cells([cells_of_text([names]), table.body])
    return _declared(replace(table, grid=grid), columns)


def _declared(table: Table, columns: dict[int, Column]) -> Table:
    """`columns` go by their position in the file."""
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
    if not any(map(_TYPE.fullmatch, fields(lines[1][:2000], separator))):
        return None
    names, types, flags = (fields(line, separator) for line in lines)
    types, flags = (row + [""] * (len(names) - len(row)) for row in (types, flags))
    columns = []
    for kind, flag in zip(types, flags, strict=False):
        # A type may list the categories, and a flag may be followed by key=value.
        roles = [word for word in flag.replace("\\ ", "_").split() if "=" not in word]
        if not (_TYPE.fullmatch(kind) or not kind or " " in kind):
            return None
        if not all(map(_ROLE.fullmatch, roles)):
            return None
        letter = "d" if " " in kind else _LETTERS.get(kind, kind[:1])
        columns.append((letter, roles[0][0] if roles else ""))
    return columns
