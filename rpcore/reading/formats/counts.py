"""Counts with features in rows and their names beside them: Matrix Market and BIOM's JSON."""

import codecs
import io
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rpcore.data.limits import check_entries
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention, quoted
from rpcore.reading.formats import native
from rpcore.reading.formats.frames import choose_matrix, matrix_table, table_of_samples
from rpcore.reading.formats.input_file import (
    InputFile,
    decode,
    is_damaged,
    refusing_damage,
    starts_as_text,
)
from rpcore.reading.formats.layout import raw_fields
from rpcore.reading.formats.table import Format, Table, match_names, told_apart
from rpcore.reading.options import ReadOptions

_WHAT = "Matrix Market file"
_MATRIX = re.compile(r".*\.mtx(\.\w+)?", re.IGNORECASE)
_BANNER = re.compile(rb"(\xef\xbb\xbf)?\s*%%MatrixMarket", re.IGNORECASE)
_SIZE = re.compile(rb"(?:\s*%.*\n)++\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(\d{0,18})\s")
_IN_NUMBERS = b"0123456789+-.eE \t\r\n"
_LIST = re.compile(r".*\.(tsv|txt|csv)(\.\w+)?", re.IGNORECASE)
_BARCODES, _FEATURES = {"barcodes", "barcode", "cells"}, {"features", "genes"}
_NO_NAME = {"matrix", "counts", "count", "mtx", "tsv", "txt", "csv", "gz", "bz2", "xz"}
_GENES = "Gene Expression"
_BIOM = re.compile(r'Biological Observation Matrix|"matrix_type"\s*:|"rows"\s*:\s*\[\s*\{')


class FeatureList(NamedTuple):
    """What Cell Ranger lists of each row of its matrix. An entry may be blank."""

    ids: Sequence[str]
    symbols: Sequence[str]
    types: Sequence[str]


def typed_counts(
    name: str,
    kind: str,
    values: Any,
    features: FeatureList,
    samples: Table | None,
    wanted: str | None,
) -> Table:
    """Return one type of feature from (cells, features) values: genes, unless another is wanted."""
    ids, symbols, types = (np.array(column, dtype=object) for column in features)
    format, notes = Format(kind), list[str]()
    choices = sorted(dict.fromkeys(types), key=lambda choice: choice != _GENES)
    if len(choices) > 1 and _GENES in choices:
        chosen, notes = choose_matrix(name, choices, wanted)
        kept = np.flatnonzero(types == chosen)
        values = (values if isinstance(values, np.ndarray) else values.tocsc())[:, kept]
        ids, symbols, format = ids[kept], symbols[kept], Format(kind, matrix=chosen)
    table = matrix_table(name, format, values, told_apart(list(symbols), list(ids)), samples)
    table.account.notes.extend(notes)
    return table


def is_matrix_market(source: InputFile) -> bool:
    return bool(_BANNER.match(source.head) or _matrices(source))


def read_matrix_market(source: InputFile, options: ReadOptions) -> Table:
    """Read a matrix, alone or with the barcodes and features that lie beside it."""
    name, file, notes, wanted = source.name, source, list[str](), options.matrix
    if matrices := _matrices(source):
        names_file = wanted is not None and (
            ".mtx" in wanted.lower() or match_names([wanted], list(matrices))[0] >= 0
        )
        chosen, notes = choose_matrix(name, list(matrices), wanted if names_file else None)
        file, wanted = matrices[chosen], None if names_file else wanted
    data = file.read().removeprefix(codecs.BOM_UTF8).strip() + b"\n"
    # The library would cut 1.5 to 1 where the banner says that the values are whole.
    data = re.sub(rb"(?i)\A(.* )integer", rb"\1real", data, count=1)
    rows, columns, entries = _size(file.name, data)

    beside = source.parts or source.neighbours()
    barcodes, features = (
        _listed(file, beside, words, (rows, columns), options) for words in (_BARCODES, _FEATURES)
    )
    turned = options.samples_in_columns
    if turned is None:
        turned = _has_genes_in_rows(file, (rows, columns), barcodes, features)
    shape = (columns, rows) if turned else (rows, columns)
    check_entries(name, *shape, entries)
    for names, count, what in (barcodes, shape[0], "barcodes"), (features, shape[1], "features"):
        require(
            not names or len(names) == count,
            f"{file.name} is {rows:,} by {columns:,}, which does not fit the {len(names):,} "
            f"{what} beside it. Use the files of one run.",
        )

    from scipy.io import mmread

    too_large = f"{file.name} takes too much memory to read. Keep fewer rows."
    call = partial(mmread, io.BytesIO(data))
    values: Any = native.isolated(call, name, len(data), is_damaged(file.name, _WHAT), too_large)
    values, samples = values.T if turned else values, None
    if barcodes:
        samples = table_of_samples(name, pd.DataFrame({"barcode": [row[0] for row in barcodes]}))
    else:
        notes.append(
            Message(
                "No barcodes.tsv came with the matrix, so its {} were taken as the samples. If "
                "that is wrong, set {}.",
                "columns" if turned else "rows",
                mention("samples_in_columns", not turned),
            )
        )
    if features:
        # A gene has its accession first, and then the symbol that people know it by.
        listed = [(row[0], row[len(row) > 1], "".join(row[2:3])) for row in features]
        table = typed_counts(
            name, "mtx", values, FeatureList(*zip(*listed, strict=True)), samples, wanted
        )
    else:
        table = matrix_table(name, Format("mtx"), values, None, samples)
    require(
        not (wanted and matrices) or table.format.matrix,
        Message("{} has no matrix {}. Omit {}.", name, quoted(wanted), mention("matrix")),
    )
    table.account.notes.extend(notes)
    return replace(table, format=replace(table.format, samples_in_columns=turned))


def is_side_file(name: str) -> bool:
    """Tell whether a file is named like a list of the rows or columns of a matrix."""
    return bool(_LIST.fullmatch(name) and _words(name) & (_BARCODES | _FEATURES))


def _matrices(source: InputFile) -> dict[str, InputFile]:
    """Return the matrices of a folder by name, with those called matrix.mtx first."""
    found = [part for part in source.parts or () if _MATRIX.fullmatch(part.name)]
    found.sort(key=lambda part: "matrix.mtx" not in part.name.lower())
    return {part.name: part for part in found}


def _size(name: str, data: bytes) -> tuple[int, int, int]:
    """Return rows, columns and entries, held against what the file can hold."""
    if not (size := _SIZE.match(data)):
        raise InputError(is_damaged(name, _WHAT))
    rows, columns = int(size[1]), int(size[2])
    entries = int(size[3]) if size[3] else rows * columns
    require(entries <= len(data) and rows and columns, is_damaged(name, _WHAT))
    if mirrored := re.match(rb"(?i).*\b(skew-)?(symmetric|hermitian)", data):
        # The library would write past the matrix, or fill the end of a short file with zeros.
        stored = rows * (rows - 1 if mirrored[1] else rows + 1) // 2
        is_whole = size[3] or len(data[size.end() :].split()) == stored
        require(rows == columns and is_whole, is_damaged(name, _WHAT))
    # The library would read 1,5 as 1, and say nothing.
    if odd := data[size.end() :].translate(None, _IN_NUMBERS):
        line = data.count(b"\n", 0, data.index(odd[:1], size.end())) + 1
        raise InputError(f"Line {line} of {name} holds more than finite numbers. Mend it.")
    return rows, columns, entries


def _words(path: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", path.rpartition("/")[2].lower())) - _NO_NAME


def _listed(
    matrix: InputFile,
    beside: Sequence[InputFile],
    kind: set[str],
    shape: tuple[int, int],
    options: ReadOptions,
) -> list[list[str]]:
    """Return the rows of the list of one `kind` that is named most like the matrix, if any is."""
    folder, words = matrix.name.rpartition("/")[0], _words(matrix.name)
    near = [file for file in beside if file.name.rpartition("/")[0] == folder]
    lists = [file for file in near if is_side_file(file.name) and _words(file.name) & kind]
    alike = [file for file in lists if _words(file.name) - kind <= words]
    if alike:
        file = max(alike, key=lambda file: len(_words(file.name) - kind))
    elif len(lists) == 1 and sum(bool(_MATRIX.fullmatch(file.name)) for file in near) == 1:
        file = lists[0]
    else:
        return []
    lines = decode(file.name, file.read(), options.encoding).lines
    separator = "," if ".csv" in file.name.lower() else "\t"
    rows = [raw_fields(line, separator) for line in lines if line.strip()]
    if len(rows) not in shape and len(rows) - 1 in shape:
        del rows[0]  # a header
    first = [row[0] if len(row) > 1 else "" for row in rows]
    if any(first == [str(start + n) for n in range(len(rows))] for start in (0, 1)):
        rows = [row[1:] for row in rows]  # the row numbers of pandas or R
    return rows if alike or len(rows) in shape else []


def _has_genes_in_rows(
    file: InputFile, shape: tuple[int, int], barcodes: list[list[str]], features: list[list[str]]
) -> bool:
    if barcodes:
        return len(barcodes) == shape[1]
    return len(features) == shape[0] if features else b"%metadata_json" in file.head


def is_biom(source: InputFile) -> bool:
    start = starts_as_text(source.head).lstrip()
    return start.startswith("{") and (bool(_BIOM.search(start)) or ".biom" in source.name.lower())


def read_biom(source: InputFile, options: ReadOptions) -> Table:
    """Read BIOM 1.0, which is JSON. Later versions are HDF5."""
    from scipy.sparse import coo_array

    name = source.name
    with refusing_damage(name, "BIOM file"):
        content = json.loads(source.read())
        features, samples = (
            [str(one["id"]) for one in content[key]] for key in ("rows", "columns")
        )
        values = np.array(content["data"], dtype=float)
        if content.get("matrix_type") != "dense":
            rows, columns, entries = values.reshape(-1, 3).T
            places = rows.astype(np.int64), columns.astype(np.int64)
            values = coo_array((entries, places), shape=(len(features), len(samples)))
        about = pd.DataFrame([one.get("metadata") or {} for one in content["columns"]])
        return biom_table(name, values.T, features, samples, about)


def biom_table(
    name: str, values: Any, features: Sequence[str], samples: Sequence[str], about: pd.DataFrame
) -> Table:
    """Join (samples, features) values, their names, and the metadata of the samples."""
    frame = pd.concat([pd.DataFrame({"sample": samples}), about], axis=1)
    return matrix_table(name, Format("biom"), values, features, table_of_samples(name, frame))
