"""NumPy's .npz, a zip archive of arrays, and the sparse matrices that scipy saves in one."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.limits import check_entries, check_unpacked
from rpcore.errors import require
from rpcore.messages import listed
from rpcore.reading.formats.frames import as_strings, table_from_frame
from rpcore.reading.formats.input_file import InputFile, refusing_damage
from rpcore.reading.formats.matrices import choose_matrix, matrix_table
from rpcore.reading.formats.notation import TARGET_NAME
from rpcore.reading.formats.npy import (
    Header,
    checked_text,
    read_array,
    read_header,
    table_from_array,
)
from rpcore.reading.formats.table import ANNOTATION, TARGET, Format, Table
from rpcore.reading.options import ReadOptions

_FEATURE_NAMES = re.compile(r"(feature|column|gene|var)(s|_?names)|wavelengths?", re.IGNORECASE)
_TARGET = re.compile(rf"(y|{TARGET_NAME.pattern})s?(_\w+)?", re.IGNORECASE)


def recognises(source: InputFile) -> bool:
    members = source.members()
    return bool(members) and all(member.endswith(".npy") for member in members)


def read(source: InputFile, options: ReadOptions) -> Table:
    with source.archive() as archive:
        headers = {
            member.removesuffix(".npy"): read_header(source.name, archive.open(member))
            for member in source.members()
        }

        def load(key: str) -> np.ndarray:
            return read_array(source.name, archive.open(f"{key}.npy"))

        if {"format", "shape", "data"} <= set(headers):
            return _sparse(source, headers, load, options)
        sizes = {key: math.prod(header.shape) for key, header in headers.items()}
        matrices = [key for key in sorted(sizes, key=lambda k: -sizes[k]) if headers[key].is_matrix]
        if len(headers) == 1 or not matrices:
            largest = max(sizes, key=sizes.__getitem__)
            return table_from_array(source.name, load(largest), options, "npz")
        key, notes = choose_matrix(source.name, matrices, options.matrix)
        table = _described(source.name, key, headers, load, bool(options.samples_in_columns))
    table.account.notes[:0] = notes
    return table


def _described(
    name: str, key: str, headers: dict[str, Header], load: Callable[[str], np.ndarray], turned: bool
) -> Table:
    """The matrix `key`, with the arrays that have one value for each of its rows or columns."""
    values = load(key).T if turned else load(key)
    lengths = {k: h.shape[0] for k, h in headers.items() if h.shape and h.shape[1:] in ((), (1,))}
    pickled = [k for k in lengths if headers[k].dtype.hasobject]
    plain = {k: checked_text(name, load(k)).ravel() for k in lengths if k not in pickled}
    naming = [k for k in plain if _FEATURE_NAMES.fullmatch(k) and lengths[k] == values.shape[1]]
    features = list(as_strings(plain[naming[0]])) if naming else None

    about = {k: plain[k] for k in plain if lengths[k] == len(values) and k not in naming}
    samples = table_from_frame(name, pd.DataFrame(about)) if about else None
    format = Format("npz", samples_in_columns=turned, matrix=key)
    table = matrix_table(name, format, values, features, samples)
    if pickled:
        table.account.warnings.append(
            f"Left out {listed(pickled)}: pickled Python objects could run code if they were "
            "loaded. Save text as from array.astype(str)."
        )
    targets = [column for column in table.columns if _TARGET.fullmatch(column)]
    targets.sort(key=lambda column: column.partition("_")[2] != key.partition("_")[2])
    roles = dict.fromkeys(targets, ANNOTATION) | dict.fromkeys(targets[:1], TARGET)
    return replace(table, roles=roles)


def _sparse(
    source: InputFile,
    headers: dict[str, Header],
    load: Callable[[str], np.ndarray],
    options: ReadOptions,
) -> Table:
    from scipy.sparse import load_npz

    name, turned = source.name, bool(options.samples_in_columns)
    with refusing_damage(name, "sparse matrix"), source.open() as stream:
        shape = [int(size) for size in load("shape")]
        require(len(shape) == 2, f"{name} must have two dimensions, not the shape {tuple(shape)}.")
        check_entries(name, shape[turned], shape[not turned], math.prod(headers["data"].shape))
        check_unpacked(name, sum(math.prod(h.shape) * h.dtype.itemsize for h in headers.values()))
        matrix = load_npz(stream)  # which never unpickles
    return matrix_table(
        name, Format("npz", samples_in_columns=turned), matrix.T if turned else matrix
    )
