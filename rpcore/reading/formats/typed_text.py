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
from rpcore.reading.formats.table import ANNOTATION, CATEGORY, TARGET, Format, Table, match_names
from rpcore.reading.options import ReadOptions

_ARFF_START = re.compile(r"(?:\s*%[^\r\n]*)*+\s*@relation\b", re.IGNORECASE)
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*+["]"""
_ARFF_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)\s*(.*)", re.IGNORECASE
)
_ARFF_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_ARFF_VALUE = re.compile(rf"{_QUOTED}|[^\s,]+")
_ARFF_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]*\{\s*([\d.eE+-]+)\s*\}$")
# The library knows no dates, and cuts 1.5 to 1 in a column of integers.
_ARFF_TYPES = {"integer": "numeric", "date": "string"}
_JAVA_DATE = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p"},
    **{"mm": "%M", "m": "%M", "ss": "%S", "s": "%S", "SSS": "%f", "Z": "%z", "EEE": "%a"},
}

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
    """Read Weka's ARFF through liac-arff: SciPy's reader takes no strings or sparse rows."""
    import arff  # only these files need it

    name = source.name
    text = decode(name, source.read(), options.encoding)
    lines = [_without_comment(line) for line in text.lines]
    declared = [found for line in lines if (found := _ARFF_ATTRIBUTE.match(line))]
    weights = {found[1] for line in lines if (found := _weight(line))}
    lines = [_simplified(line) for line in lines]
    numbers = [n for n, line in enumerate(lines, 1) if line and not line.startswith(("%", "@"))]
    check_cells(name, len(numbers), sum(line.startswith("@attribute") for line in lines))
    require(
        all(found[2].lower() != "relational" for found in declared),
        f"{name} has a relational attribute, with a table in each cell. Flatten it in Weka, as "
        "with the MultiInstanceToPropositional filter.",
    )
    with refusing_damage(name, "ARFF file"):
        try:
            content = arff.load(lines)
        except arff.ArffException as error:
            raise InputError(
                f"Line {error.line} of {name} does not fit ARFF, or the attributes that the file "
                f"declares: {quoted(lines[error.line - 1])}. Mend or remove it."
            ) from None
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds))
    undated = []
    for position, ((column, kind), found) in enumerate(zip(kinds.items(), declared, strict=False)):
        if isinstance(kind, list):
            frame[column] = frame[column].astype("category")
        elif found[2].lower() == "date":
            dates = _dates(frame[column], found[3])
            if dates.count() == frame[column].count():
                frame[column] = dates
            else:
                undated.append(position)
    table = table_from_frame(name, frame, typed=True)
    table.account.notes.extend(text.notes)
    if weights - {"1", "1.0"}:
        table.account.warnings.append("The file gives weights to some rows. Each counts once here.")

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
        roles=table.roles | dict.fromkeys(nominal, CATEGORY) | {target: TARGET},
        aside={table.columns[position]: "date or time" for position in undated},
        task="classification" if target in nominal else None,
        oriented=True,
    )


def without_presumed_target(table: Table, target: str) -> Table:
    """Make the presumed target of an ARFF file a feature, if the user names another."""
    presumed = next((name for name, role in table.roles.items() if role == TARGET), None)
    if table.format.kind != "arff" or presumed is None:
        return table
    if match_names([target], table.columns)[0] == table.columns.index(presumed):
        return table
    roles = {name: role for name, role in table.roles.items() if name != presumed}
    if presumed in table.categories:
        roles[presumed] = CATEGORY
    return replace(table, roles=roles, task=None)


def _without_comment(line: str) -> str:
    return (_ARFF_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _weight(line: str) -> re.Match[str] | None:
    return _ARFF_WEIGHT.search(line) if line.endswith("}") and line[0] != "@" else None


def _simplified(line: str) -> str:
    """Respell a line in the one way that the library takes. Weka also separates by blanks."""
    if found := _ARFF_ATTRIBUTE.match(line):
        kind = _ARFF_TYPES.get(found[2].lower(), found[2])
        if kind.startswith("{"):
            kind = "{" + ",".join(_ARFF_VALUE.findall(kind[1:-1])) + "}"
        return f"@attribute {found[1]} {kind}"
    if line.startswith("@"):
        return "@relation table" if line.lower().startswith("@relation") else line
    if weight := _weight(line):
        line = line[: weight.start()]
    if line.startswith("{"):
        return line.replace("\t", " ")
    return ",".join(_ARFF_VALUE.findall(line)) if " " in line or "\t" in line else line


def _dates(texts: pd.Series, pattern: str) -> pd.Series:
    """Parse dates by a pattern in Java's notation. Those that do not fit it become NaT."""
    if pattern[:1] in ("'", '"'):
        pattern = pattern[1:-1].replace("\\", "")
    parts = re.compile(r"'([^']*)'|([a-zA-Z])\2*")
    spelled = parts.sub(lambda part: part[1] or _JAVA_DATE.get(part[0], part[0]), pattern)
    try:
        dates = pd.to_datetime(texts, format=spelled or "ISO8601", errors="coerce", utc=True)
    except (ValueError, re.error):
        return pd.Series(pd.NaT, texts.index)
    return dates.dt.tz_localize(None)


def is_cls(source: InputFile) -> bool:
    return bool(_CLS_START.match(starts_as_text(source.head)))


def read_cls(source: InputFile, options: ReadOptions) -> Table:
    text = decode(source.name, source.read(), options.encoding)
    lines = [line.strip() for line in text.lines if line.strip()]
    numeric = lines[0] == "#numeric"
    columns = _phenotypes(source.name, lines) if numeric else _classes(source.name, lines)
    table = table_from_frame(
        source.name, pd.DataFrame(columns, dtype=None if numeric else "category")
    )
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
    meaning = dict(zip(seen, names, strict=False))
    if all(label.isdecimal() and len(label) < 10 for label in seen):
        first = 0 if max(map(int, seen)) < count else min(map(int, seen))
        for label in seen:
            position = int(label) - first
            require(
                position >= count or names[position] == meaning[label],
                f"In {name}, the label {label} is {quoted(meaning[label])} to GSEA, which names "
                f"labels in order of appearance, but {quoted(names[min(position, count - 1)])} to "
                "GenePattern, which names them by number. Say which is meant: write the classes' "
                "names in place of the numbers in the third line.",
            )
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
        categories=frozenset(column for column in declared if declared[column][0] == "d"),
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
