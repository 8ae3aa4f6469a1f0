"""GenePattern's CLS: the classes, or numeric phenotypes, of the samples in a GCT file's order."""

import re
from dataclasses import replace

import pandas as pd

from rpcore.errors import require
from rpcore.messages import listed
from rpcore.reading.formats.decoding import decode, starts_as_text
from rpcore.reading.formats.frames import table_from_frame
from rpcore.reading.formats.input_file import InputFile, is_damaged
from rpcore.reading.formats.table import ANNOTATION, TARGET, Format, Table
from rpcore.reading.options import ReadOptions

_START = re.compile(r"\s*(\d{1,9}[ \t]+\d{1,9}[ \t]+1|#numeric)[ \t]*[\r\n]\s*#")


def recognises(source: InputFile) -> bool:
    return bool(_START.match(starts_as_text(source.head)))


def read(source: InputFile, options: ReadOptions) -> Table:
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
