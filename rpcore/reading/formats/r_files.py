"""R's rds and RData files as named variables."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.errors import InputError
from rpcore.messages import listed, quoted
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.table import Table
from rpcore.reading.formats.variables import Found, Route, Variable, table_of_nested
from rpcore.reading.options import ReadOptions

_R_START = re.compile(
    rb"RD[ABX][23]\r?\n|X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d{6}\r?\n"
)
_IN_R = (
    "Save a data frame, a matrix or a list of those, as from as.matrix(), exprs(), assay() or "
    "otu_table(). Export a sparse matrix with Matrix::writeMM."
)


def is_r(source: InputFile) -> bool:
    return bool(_R_START.match(source.head))


def read_r(source: InputFile, options: ReadOptions) -> Table:
    """Read an rds or RData file. The library only parses it: none of R's code is run."""
    from rdata.parser import parse_data  # only these files need it

    is_saved = source.head.startswith(b"RD")
    try:
        content = parse_data(source.read(), extension=None if is_saved else ".rds").object
        if is_saved:
            found = [one for key, node in _pairs(content).items() for one in _in_r(node, (key,))]
        else:
            found = list(_in_r(content, ("value",)))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{source.name} is an R file that is cut short, or holds objects that rpcore does not "
            f"read. {_IN_R}"
        ) from error
    return table_of_nested(source.name, "R", found, _IN_R, options)


def _pairs(node: Any) -> dict[str, Any]:
    """Return one of R's pair lists, as it keeps attributes and saved variables, by tag."""
    found = {}
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        found[_text(symbol.value) or ""], node = node.value
    return found


def _text(node: Any) -> str | None:
    """Return one of R's strings, which is UTF-8 unless it comes from an old system."""
    if node.value is None:
        return None
    try:
        return node.value.decode()
    except UnicodeDecodeError:
        return node.value.decode("cp1252", "replace")


def _texts(node: Any) -> list[str] | None:
    if node is None or node.info.type.name != "STR":
        return None
    return [_text(one) or "" for one in node.value]


def _in_r(node: Any, path: Route) -> Iterator[Found]:
    """Yield the variables within one of R's objects.

    The library's own conversion is not used: it fails on a data frame with a matrix as a column,
    which is how spectra are kept.
    """
    kind, about = node.info.type.name, _pairs(node.attributes)
    classes = _texts(about.get("class")) or []
    if kind == "S4":
        yield path, f"an S4 object of the class {listed(classes)}"
    elif kind == "ENV":
        yield path, "an environment"
    elif kind in ("LGL", "INT", "REAL", "STR"):
        values = _r_vector(node, about, classes)
        if "dim" not in about or len(about["dim"].value) == 1:
            yield path, Variable.of(values, _texts(about.get("names")))
            return
        sides = map(_texts, about["dimnames"].value[:2]) if "dimnames" in about else ()
        yield path, Variable.of(np.asarray(values).reshape(about["dim"].value, order="F"), *sides)
    elif kind == "VEC" and classes and not {"data.frame", "list", "AsIs"} & set(classes):
        # A fitted model has a value for each sample too, and those would give the target away.
        yield path, f"an object of the class {quoted(classes[0])}"
    elif kind == "VEC":
        names = _texts(about.get("names")) or [""] * len(node.value)
        found = [
            one
            for position, (key, item) in enumerate(zip(names, node.value, strict=True), 1)
            for one in _in_r(item, (*path, key or f"{path[-1]}[[{position}]]"))
        ]
        yield from (
            _r_frame(found, _texts(about.get("row.names")), path)
            if "data.frame" in classes
            else found
        )


def _r_frame(found: list[Found], rows: list[str] | None, path: Route) -> Iterator[Found]:
    """Yield a data frame's plain columns as one variable, and each matrix in it as another."""
    titles, columns = [], []
    for place, one in found:
        if isinstance(one, str):
            yield place, one
        elif len(place) == len(path) + 1 and one.shape[1:] in ((), (1,)):
            titles.append(place[-1])
            columns.append(one.vector())
        elif len(one.shape) == 2:
            yield place, replace(one, rows=rows)
    if columns:
        frame = pd.DataFrame(dict(enumerate(columns))).set_axis(titles, axis=1)
        yield path, Variable.of(frame, rows)


def _r_vector(node: Any, about: dict[str, Any], classes: list[str]) -> Any:
    if node.info.type.name == "STR":
        return np.array([_text(one) for one in node.value], dtype=object)
    gaps, values = np.ma.getmaskarray(node.value), np.ma.getdata(node.value)
    if "factor" in classes:
        levels = np.array([None, *map(_text, about["levels"].value)], dtype=object)
        return pd.Categorical(levels[np.where(gaps, 0, values)])
    if "integer64" in classes:
        values = values.astype(np.float64).view(np.int64)
        gaps = values == np.iinfo(np.int64).min
    elif values.dtype.kind == "f":
        gaps = np.isnan(values)  # R's NA is a NaN that makes NumPy warn of every use
    if gaps.any():
        is_logical = values.dtype == bool and "dim" not in about
        values = (
            np.where(gaps, np.array(None), values) if is_logical else np.where(gaps, np.nan, values)
        )
    if "Date" in classes or "POSIXct" in classes:
        return pd.to_datetime(
            values, unit="D" if "Date" in classes else "s", errors="coerce"
        ).to_numpy()
    return values
