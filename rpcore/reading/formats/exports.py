"""A known tool's file as a table: its measurements, and what it says about each sample."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import zip_longest

import numpy as np

from rpcore.errors import require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.formats.axes import on_one_axis
from rpcore.reading.formats.cells import (
    BLANK,
    NUMBER,
    TARGET_NAME,
    WORD,
    cells_of_text,
    stacked_cells,
)
from rpcore.reading.formats.delimited import read_delimited
from rpcore.reading.formats.frames import choose_matrix
from rpcore.reading.formats.layout import fields
from rpcore.reading.formats.table import ANNOTATION, NAMES, QUANTITY, TARGET, Table, told_apart
from rpcore.reading.formats.tools import COUNTERS, COUNTS, LINEAGES, NEVER, TOOLS, Tool
from rpcore.reading.options import ReadOptions

_NEAR = 30
"""How many lines from the start, or the end, a mark is looked for."""
_MARK_LENGTH, _END_LENGTH = 600, 100
_SEPARATOR = re.compile(r" *[,;\t] *")

_PEDIGREE = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")

_HOLDS_PAIRS = re.compile(r"characteristics.*|factors", re.IGNORECASE)
_BETWEEN_PAIRS = re.compile(r"\s*[|\t]\s*|;\s*(?=[^;:=]+[:=])")
_PAIR = re.compile(r"([^:=]+?)\s*[:=]\s*(.*)")


@dataclass(frozen=True)
class Section:
    tool: Tool
    header: int | None = None
    """The header's position among the lines, if the tool's marks show it."""
    stated: re.Match[str] | None = None

    def count(self, what: str) -> int | None:
        text = self.stated and self.stated.groupdict().get(what)
        return int(text) if text else None


def read_export(name: str, lines: list[str], options: ReadOptions) -> Table | None:
    """Read a known tool's file. Return None for any other, or if the user lays it out."""
    section = _find(lines)
    if not section:
        return None
    tool, start = section.tool, section.header
    if tool.feature_ids != NEVER:
        return _upright(name, lines, section, options)
    if tool is LINEAGES:  # the bars within a lineage may outnumber the separators
        options = replace(options, separator=options.separator or max("\t,;", key=lines[-2].count))
    if start is not None:
        if options.header is False or options.skip_lines not in (None, start):
            return None
        below = range(start + 1, len(lines))
        end = next((n for n in below if _match(tool.closes, lines[n][:_END_LENGTH])), None)
        separator = "\t" if "\t" in lines[start] else max(",;", key=lines[start].count)
        options = replace(
            options, skip_lines=start, header=True, separator=options.separator or separator
        )
        lines = lines[:end]
        if tool.ragged:
            width = lines[start].count(separator)
            lines = [
                line + separator * (width - line.count(separator)) if line else "" for line in lines
            ]
    table = read_delimited(name, lines, options)
    table = replace(table, grid=table.grid.without(tool.gaps))
    table.account.notes.insert(0, recognised(tool.name))
    return _turned(table, section, lines[: start or 0], options)


def recognised(tool: str) -> str:
    plain = mention("plain", True)
    return Message("Read in the layout of {}. To read it as any other table, set {}.", tool, plain)


def without_counters(table: Table) -> Table:
    """Set aside the counters of counts that were saved with samples in rows."""
    counter = re.compile(COUNTERS)
    aside = {name: _reason(COUNTS) for name in table.columns if counter.fullmatch(name)}
    return replace(table, aside=aside) if aside else table


def _match(pattern: str, line: str) -> re.Match[str] | None:
    return re.match(pattern, _plain(line[:_MARK_LENGTH]), re.IGNORECASE)


@lru_cache(maxsize=4 * _NEAR)
def _plain(line: str) -> str:
    return _SEPARATOR.sub("\t", line.replace('"', "")).strip(" ")


def _matching(pattern: str, names: list[str] | np.ndarray) -> np.ndarray:
    compiled = re.compile(pattern, re.IGNORECASE)
    return np.array([bool(compiled.fullmatch(name)) for name in names], dtype=bool)


def _find(lines: list[str]) -> Section | None:
    first = next((line for line in lines if line.strip()), "")
    for tool in TOOLS:
        if tool.first_line and not _match(tool.first_line, first):
            continue
        for position, line in enumerate(lines[:-1] if tool.first_line else lines[:_NEAR]):
            if stated := _match(tool.opens, line):
                return Section(tool, position + 1, stated)
            if _match(tool.header, line) and _has_ids(tool, lines[position : position + _NEAR]):
                return Section(tool, position)
    counters = [line for line in lines[:_NEAR] + lines[-_NEAR:] if _match(f"({COUNTERS})\\s", line)]
    if len(set(counters)) > 1:
        return Section(COUNTS)
    ranks = r"[kd]__\w+\t", r"[kd]__\w+\|p__"
    has_ranks = all(any(_match(rank, line) for line in lines[:_NEAR]) for rank in ranks)
    return Section(LINEAGES) if has_ranks else None


def _has_ids(tool: Tool, lines: list[str]) -> bool:
    return tool.feature_ids == NEVER or any(_match(f"{tool.feature_ids}\t", line) for line in lines)


def _upright(name: str, lines: list[str], section: Section, options: ReadOptions) -> Table | None:
    """Read samples in rows below several lines that describe the features, one of which has ids.

    The columns without such an id describe the samples.
    """
    if options.skip_lines is not None or options.header is False or options.samples_in_columns:
        return None
    tool, start = section.tool, section.header or 0
    separator = options.separator or max("\t,;", key=lines[start].count)
    top = [fields(line, separator) for line in lines[start : start + 4 * _NEAR]]
    id_row = next((n for n, row in enumerate(top) if tool.feature_ids in row), None)
    name_row = next((n for n, row in enumerate(top) if row and row[0]), None)
    require(name_row is not None, f"{name} has no rows of samples. Export it again.")
    if id_row is None or name_row is None:
        return None
    label = top[id_row].index(tool.feature_ids)
    ids = [""] * (label + 1) + top[id_row][label + 1 :]
    titles, ids = map(list, zip(*zip_longest(top[name_row], ids, fillvalue=""), strict=True))
    titles = told_apart([title or key for title, key in zip(titles, ids, strict=True)], ids)
    if not label:
        titles[0] = "sample"  # the cell labels its row, and not its column

    first = start + max(id_row, name_row)
    below = range(first + 1, len(lines))
    end = next((n for n in below if _match(tool.closes, lines[n][:_END_LENGTH])), None)
    header = separator.join('"' + title.replace('"', '""') + '"' for title in titles)
    rows = (line if line.strip(separator) else "" for line in lines[first + 1 : end])
    options = replace(options, separator=separator, skip_lines=first, header=True)
    table = read_delimited(name, [*[""] * first, header, *rows], options)
    table.account.notes.insert(0, recognised(tool.name))

    require(
        table.positions[-1] <= len(ids),
        f"The rows of {name} have more fields than the lines that name them. Export it again.",
    )
    is_feature = np.array([bool(key) for key in ids])[table.positions - 1]
    kept = is_feature | (np.array(table.header, object) != "")
    table = replace(table, grid=table.grid[:, kept], positions=table.positions[kept])
    columns, is_feature = np.array(table.columns, object), is_feature[kept]
    roles = dict(zip(columns, np.where(is_feature, QUANTITY, ANNOTATION).tolist(), strict=True))
    roles |= dict.fromkeys(columns[_matching("sample|SampleId", columns)][:1], NAMES)
    aside = dict.fromkeys(
        columns[is_feature & _matching(tool.not_features, columns)], _reason(tool)
    )
    technical = columns[~is_feature & _matching(tool.technical, columns)]
    aside |= dict.fromkeys(technical, "describes the measuring")
    format = replace(table.format, tool=tool.name)
    return replace(
        table, format=format, roles=roles, aside=aside, measurements_only=True, oriented=True
    )


def read_mothur(name: str, lines: list[str], options: ReadOptions) -> Table | None:
    """Read one distance of mothur's shared file, which repeats the samples for each."""
    if not _match(r"label\tGroup\tnum(Otus|ASVs|Phylos)\b", lines[0]) or options.skip_lines:
        return None
    separator = "\t" if "\t" in lines[0] else ","
    rows = [line.rstrip(separator + " ").split(separator) for line in lines]
    labels = list(dict.fromkeys(row[0] for row in rows[1:] if len(row) > 3))
    require(labels, f"{name} has no rows of counts. Export it again.")
    label, notes = choose_matrix(name, labels, options.matrix)
    width = max(len(row) for row in rows[1:] if row[0] == label)
    header = ["sample", *rows[0][3:width], *(f"Otu{n - 2}" for n in range(len(rows[0]), width))]
    kept = [header, *([*row[1:2], *row[3:]] if row[0] == label else [] for row in rows[1:])]
    options = replace(options, separator=separator, header=True, skip_lines=0)
    table = read_delimited(name, [separator.join(row) for row in kept], options)
    table.account.notes[:0] = [recognised("mothur"), *notes]
    format = replace(table.format, tool="mothur", matrix=label)
    return replace(
        table, format=format, roles={"sample": NAMES}, measurements_only=True, oriented=True
    )


def with_pedigree(table: Table) -> Table:
    """Mark the columns with which PLINK starts a row, and blank the phenotypes that are unknown."""
    if table.name.lower().endswith(".fam") and len(table.header) == 6 and not table.format.header:
        grid = stacked_cells([cells_of_text([_PEDIGREE]), table.body])
        table = replace(table, grid=grid, format=replace(table.format, header=True))
    if tuple(name.lstrip("#") for name in table.header[:6]) != _PEDIGREE:
        return table
    phenotypes = table.body.numbers[:, 5]
    unknown = phenotypes == -9
    if np.isin(phenotypes[~np.isnan(phenotypes)], (-9, 0, 1, 2)).all() and (phenotypes == 2).any():
        unknown |= phenotypes == 0  # beside 1 for controls and 2 for cases
    phenotypes[unknown], table.body.codes[unknown, 5] = np.nan, 0
    table.account.notes.append(recognised("PLINK"))
    roles = dict.fromkeys(table.columns[:6], ANNOTATION) | {"IID": NAMES}
    if not np.isnan(phenotypes).all():
        roles["PHENOTYPE"] = TARGET
    aside = dict.fromkeys(("PAT", "MAT"), "names a parent")
    return replace(table, roles=roles, aside=aside, measurements_only=True, oriented=True)


def _turned(table: Table, section: Section, preamble: list[str], options: ReadOptions) -> Table:
    tool, separator = section.tool, table.format.separator or "\t"
    above = [fields(line, separator) for line in preamble if line.strip(separator + " ")]
    if tool.paired:
        table = on_one_axis(table, above[-1] if above else [])
    if (naming := _matching(tool.names, table.header)).any():
        table = _named_by(table, naming)
    names, kinds = table.body[:, 0].text(), table.body.kinds()
    samples = _sample_columns(table, kinds, section, above, options.sample_columns)
    headings = [table.header[column] for column in samples]

    words, numbers = ((kinds[:, samples] == kind).sum(axis=1) for kind in (WORD, NUMBER))
    describes = (words > numbers) | _matching(TARGET_NAME.pattern, names)
    describes[: section.count("rows") or 0] = True
    features = np.flatnonzero(~describes & (kinds != BLANK).any(axis=1))
    _check_counts(table, section, len(features), len(samples))
    columns = np.r_[0, samples]
    rows = table.body[describes][:, columns].text().tolist()
    about = _sample_annotations(tool, preamble, above, rows, table.positions[samples], headings)

    top = [["sample", *headings], *([name, *cells] for name, cells in about.items())]
    measured = table.body[np.ix_(features, columns)]
    trimmed = replace(
        table,
        grid=stacked_cells([cells_of_text(top, table.format.decimal or "."), measured]),
        format=replace(table.format, tool=tool.name),
        lines=np.r_[np.full(len(top), table.lines[0]), table.lines[1:][features]],
        positions=table.positions[columns],
    )
    if options.samples_in_columns is False:
        return trimmed
    turned = trimmed.turned()
    roles = [NAMES, *[ANNOTATION] * len(about), *[QUANTITY] * len(features)]
    flagged = _not_features(table, tool, names)[features]
    return replace(
        turned,
        roles=dict(zip(turned.columns, roles, strict=True)),
        aside={turned.columns[len(top) + at]: _reason(tool) for at in np.flatnonzero(flagged)},
        measurements_only=True,
        oriented=True,
    )


def _named_by(table: Table, naming: np.ndarray) -> Table:
    """Put the text of the `naming` columns into the first, which names the features."""
    names = [" ".join(filter(None, row)) for row in table.body[:, naming].text()]
    first = cells_of_text([[table.header[np.argmax(naming)], *names]])
    return replace(table, grid=stacked_cells([first, table.grid[:, 1:].T]).T)


def _sample_columns(
    table: Table, kinds: np.ndarray, section: Section, above: list[list[str]], wanted: str | None
) -> np.ndarray:
    tool, header = section.tool, table.header
    words, numbers = ((kinds == kind).sum(axis=0) for kind in (WORD, NUMBER))
    marked = _matching(tool.annotations, header)
    usable = ~marked & (numbers >= words) & ((numbers > 0) | (np.array(header, object) != ""))
    described = section.count("columns") or section.count("samples") == len(header) - 2
    usable[: 1 + described] = False
    if wanted or tool.families:
        usable &= _family(table, tool, usable, wanted)
    elif marked.any():
        usable[: np.flatnonzero(marked)[-1]] = False
    for row in above[-1:]:
        cells = np.array([*row, *[""] * table.positions[-1]], object)[table.positions - 1]
        usable &= ~_matching(tool.summaries, cells)
        if tool.about != NEVER:  # such a line has its name just before the first sample
            usable[: np.argmax(cells != "") + 1] = False
    require(
        usable.any(),
        Message(
            "{} has no columns of samples. Name the text in their headings with {}, or set {}.",
            table.name,
            mention("sample_columns"),
            mention("plain", True),
        ),
    )
    if others := [header[column] for column in np.flatnonzero(~usable)[1:] if header[column]]:
        table.account.notes.append(f"Left out as not samples: {listed(others, most=5)}.")
    return np.flatnonzero(usable)


def _family(table: Table, tool: Tool, usable: np.ndarray, wanted: str | None) -> np.ndarray:
    """Tell which columns are of the family that was asked for, or else of the tool's best."""
    # R turns the spaces and marks of a heading into dots.
    headings = [re.sub(r"\W", " ", name.casefold()) for name in table.header]
    found = {}
    patterns = {re.sub(r"[^\w*]", " ", family.casefold()): family for family in tool.families}
    # "A Unique Intensity" is not the Intensity of a sample "A Unique".
    longest = sorted(patterns, key=len, reverse=True)
    fits = [next((p for p in longest if fnmatchcase(name, p)), "") for name in headings]
    for pattern, family in patterns.items():
        if (members := usable & (np.array(fits, object) == pattern)).any():
            found[next(filter(None, (part.strip(" :._[") for part in family.split("*")[::-1])))] = (
                members
            )
    chosen = next((f for f in found if not wanted or f.casefold() == wanted.casefold()), None)
    if chosen is None:
        return np.array([bool(wanted and wanted.casefold() in n.casefold()) for n in table.header])
    if others := [mention("sample_columns", family) for family in found if family != chosen]:
        table.account.notes.append(
            Message(
                "The columns headed {} are the samples. For others, set {}.",
                quoted(chosen),
                listed(others, str),
            )
        )
    return found[chosen]


def _check_counts(table: Table, section: Section, features: int, samples: int) -> None:
    require(features, f"{table.name} has no rows of measurements. Export it again.")
    stated = section.count("features"), section.count("samples")
    if stated[0] is not None and stated != (features, samples):
        table.account.warnings.append(
            f"The file announces {stated[0]:,} features of {stated[1]:,} samples, but holds "
            f"{features:,} of {samples:,}. Check that it is complete."
        )


def _not_features(table: Table, tool: Tool, names: np.ndarray) -> np.ndarray:
    flags = table.body[:, _matching(tool.flags, table.header)].text()
    return _matching(tool.not_features, names) | (flags == "+").any(axis=1)


def _reason(tool: Tool) -> str:
    return f"marked by {tool.name} as not a feature"


def _sample_annotations(
    tool: Tool,
    preamble: list[str],
    above: list[list[str]],
    rows: list[list[str]],
    positions: np.ndarray,
    samples: list[str],
) -> dict[str, list[str]]:
    """Return a cell for each sample, by name. `disease: case` gives a cell under `disease`.

    `above` has the fields of the `preamble`'s lines, in which the samples stand at `positions`,
    from 1. Each of the table's own `rows` is a name and then a cell for each sample.
    """
    factors: dict[str, list[str]] = {}
    others: dict[str, list[str]] = {}

    def note(sample: int, text: str, unnamed: str) -> None:
        for part in filter(None, _BETWEEN_PAIRS.split(text)):
            name, value = pair.groups() if (pair := _PAIR.fullmatch(part)) else (unnamed, part)
            cells = factors.setdefault(name, [""] * len(samples))
            cells[sample] = cells[sample] or value

    for name, *cells in [*_lines_about(tool, above, positions), *rows]:
        if _HOLDS_PAIRS.fullmatch(name):
            for sample, cell in enumerate(cells):
                note(sample, cell, name)
        else:
            others.setdefault(name, cells)
    places = {name: sample for sample, name in enumerate(samples)}
    for record in filter(None, (re.match(tool.records, line) for line in preamble)):
        if (place := places.get(record["sample"].strip())) is not None:
            note(place, record["pairs"].strip(), "factors")
            if (subject := record["subject"].strip()) not in ("", "-"):
                note(place, subject, "subject")
    return factors | {name: cells for name, cells in others.items() if name not in factors}


def _lines_about(tool: Tool, above: list[list[str]], positions: np.ndarray) -> Iterator[list[str]]:
    for row in above:
        label = re.fullmatch(tool.about, next(filter(None, row), ""))
        if label and len(row) >= positions[-1]:
            cells = [row[position - 1] for position in positions]
            # An archive repeats its protocols and addresses for every sample.
            if len(set(cells)) > 1 or not row[0] or _HOLDS_PAIRS.fullmatch(label["name"]):
                yield [label["name"], *cells]
