"""What was understood of a file, as JSON and as text for the terminal."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset, target_columns
from rpcore.data.design import described, parts_of_design
from rpcore.messages import counted, listed, quoted
from rpcore.reading.formats.table import Format, Table, distinct_names
from rpcore.reading.meaning.orientation import facing
from rpcore.reading.options import SEPARATOR_NAMES


def inspect(dataset: Dataset, table: Table | None) -> dict[str, Any]:
    """Return what was understood, as plain data."""
    format, subjects = _format(dataset, table), dataset.design.subjects
    return {
        "rows": len(dataset.y),
        "features": list(dataset.schema.features),
        "target": dataset.target,
        "task": dataset.task,
        "ignored": dict(dataset.ignored),
        "notes": list(dataset.notes),
        "warnings": list(dataset.warnings),
        "classes": _class_sizes(dataset),
        "categorical": list(dataset.schema.levels),
        "missing_cells": _missing_cells(dataset),
        "group": subjects and subjects.name,
        "replicates": subjects.name if subjects and subjects.found else None,
        "design": described(parts_of_design(dataset.design)),
        "sampled_from": dataset.sampled_from,
        "format": asdict(format) | {"sheets": list(format.sheets)},
    }


def describe(dataset: Dataset, table: Table | None) -> list[str]:
    features = dataset.schema.features
    lines = [
        ("File", f"{dataset.name}: {in_words(_format(dataset, table))}"),
        ("Rows", _rows(dataset)),
        ("Features", f"{len(features):,}: {listed(features, most=5)}"),
        ("Target", _target(dataset)),
        *(("Set aside", text) for text in set_aside(dataset)),
        *(("Note", note) for note in dataset.notes),
        *(("Warning", warning) for warning in dataset.warnings),
    ]
    return [f"{label:<10} " + text for label, text in lines]


def in_brief(dataset: Dataset) -> str:
    rows, features = dataset.X.shape
    kind = f"{len(dataset.classes)} classes" if dataset.classes else "a number"
    size = f"{counted(rows, 'row')} × {counted(features, 'feature')}"
    aim = f"predicting {quoted(dataset.target)} ({kind})" if dataset.target else "no target"
    if dataset.schema.targets:
        aim = f"predicting {len(dataset.schema.targets)} numbers: {listed(dataset.schema.targets)}"
    return f"{dataset.name}: {size}, {aim}"


def preview(dataset: Dataset, rows: int = 10, columns: int = 20) -> pd.DataFrame:
    """The first samples as they will be used, in text: name, target, group and first features."""
    schema, shown = dataset.schema, range(len(dataset.y))[:rows]
    names = dataset.sample_names[:rows] if dataset.sample_names else map(dataset.place, shown)
    parts = [("sample", list(names))]
    if dataset.target is not None:
        for name, y in target_columns(dataset).items():
            parts.append((name, _spelled_out(y[:rows], dataset.classes)))
    for heading, factor in (("group", dataset.design.subjects), ("batch", dataset.design.batch)):
        if factor and factor.labels:
            parts.append((heading, _spelled_out(factor.values[:rows], factor.labels)))
    corner = dataset.X[:rows, :columns]
    corner = corner.toarray() if dataset.is_sparse else corner
    for name, values in zip(schema.features, corner.T, strict=False):
        parts.append((name, _spelled_out(values, schema.levels.get(name, ()))))
    headings, texts = zip(*parts, strict=True)
    return pd.DataFrame(dict(zip(distinct_names(list(headings)), texts, strict=True)))


def set_aside(dataset: Dataset) -> list[str]:
    """For each reason, the columns and that reason."""
    by_reason = defaultdict(list)
    for name, reason in dataset.ignored.items():
        by_reason[reason].append(name)
    return [f"{listed(names)}: {reason}" for reason, names in by_reason.items()]


def as_read(table: Table, dataset: Dataset | None) -> Table:
    """The target or a labels file may have turned the table after it was parsed."""
    return facing(table, dataset.schema.features[:20]) if dataset else table


def _format(dataset: Dataset, table: Table | None) -> Format:
    return as_read(table, dataset).format if table else Format("array")


def _class_sizes(dataset: Dataset) -> dict[str, int]:
    return {name: int(np.sum(dataset.y == code)) for code, name in enumerate(dataset.classes)}


def _spelled_out(values: np.ndarray, levels: tuple[str, ...]) -> list[str]:
    return ["" if np.isnan(v) else levels[int(v)] if levels else f"{v:g}" for v in values]


def _missing_cells(dataset: Dataset) -> int:
    if dataset.is_sparse or not np.isnan(dataset.X.min()):
        return 0
    return int(np.isnan(dataset.X).sum())


def _rows(dataset: Dataset) -> str:
    sampled = f", sampled from {dataset.sampled_from:,}" if dataset.sampled_from else ""
    return f"{len(dataset.y):,}{sampled}"


def _target(dataset: Dataset) -> str:
    if dataset.target is None:
        return "none"
    return f"{quoted(dataset.target)} ({dataset.task}): {_target_values(dataset)}"


def _target_values(dataset: Dataset) -> str:
    if not dataset.classes:
        columns = target_columns(dataset).values()
        return ", ".join(f"from {np.nanmin(y):g} to {np.nanmax(y):g}" for y in columns)
    return listed(list(_class_sizes(dataset).items()), lambda c: f"{quoted(c[0])} × {c[1]:,}")


def in_words(format: Format) -> str:
    parts = [
        format.kind,
        format.tool and f"from {format.tool}",
        format.encoding,
        format.sheet and f"sheet {quoted(format.sheet)}",
        format.separator and f"{SEPARATOR_NAMES.get(format.separator, format.separator)}-separated",
        format.decimal == "," and "decimal comma",
        format.skip_lines and f"{counted(format.skip_lines, 'line')} skipped",
        not format.header and "no header",
        f"samples in {'columns' if format.samples_in_columns else 'rows'}",
    ]
    return ", ".join(str(part) for part in parts if part)
