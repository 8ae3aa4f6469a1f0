"""What a tool's file says about each sample, gathered from above and within its table."""

import re
from collections.abc import Iterator

import numpy as np

from rpcore.reading.formats.tools import Tool

_HOLDS_PAIRS = re.compile(r"characteristics.*|factors", re.IGNORECASE)
_BETWEEN_PAIRS = re.compile(r"\s*[|\t]\s*|;\s*(?=[^;:=]+[:=])")
_PAIR = re.compile(r"([^:=]+?)\s*[:=]\s*(.*)")


def sample_annotations(
    tool: Tool,
    preamble: list[str],
    above: list[list[str]],
    rows: list[list[str]],
    positions: np.ndarray,
    samples: list[str],
) -> dict[str, list[str]]:
    """By name, one cell for each sample. `disease: case` becomes a cell under `disease`.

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
