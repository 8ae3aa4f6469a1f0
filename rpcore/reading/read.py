"""Files to tables to datasets: the one door to reading.

`read_table` parses a file and is the slow step; `build_dataset` applies the user's choice of
target and columns to its result. Every failure is an `InputError` that names cause and cure.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.limits import TooLargeError
from rpcore.data.spectra import wavelengths_of
from rpcore.engine.sparse import Matrix
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention
from rpcore.reading.account import refusals_reworded
from rpcore.reading.arrays import rows_from_frame
from rpcore.reading.formats import (
    counts,
    hdf5,
    matlab,
    native,
    numpy_files,
    parquet,
    r_files,
    spectra,
    text,
    typed_text,
    workbook,
)
from rpcore.reading.formats.input_file import ZIP_MAGIC, InputFile
from rpcore.reading.formats.table import Blocks, Format, Table, cut, sampled, with_ends_marked
from rpcore.reading.formats.tools import unread_format
from rpcore.reading.meaning.building import dataset_from_table
from rpcore.reading.meaning.labels import apart_from
from rpcore.reading.meaning.long import could_be_long, widened_like
from rpcore.reading.meaning.matching import (
    ALL_FEATURES,
    Needs,
    NewRows,
    dataset_like,
    rows_from_table,
)
from rpcore.reading.meaning.names import match_respelled
from rpcore.reading.meaning.orientation import facing, oriented
from rpcore.reading.options import ReadOptions, of_file

__all__ = [
    "FILE_TYPES",
    "Blocks",
    "Format",
    "InputFile",
    "Needs",
    "NewRows",
    "ReadOptions",
    "Table",
    "build_dataset",
    "files_of",
    "holds_features",
    "parts_of",
    "read_dataset",
    "read_labels",
    "read_rows",
    "read_table",
    "read_test",
    "row_blocks",
    "rows_from_frame",
]

FILE_TYPES = "CSV or other text, Excel, Parquet, NumPy, MATLAB, R, h5ad, 10x, BIOM, ARFF or spectra"
_GUESS = ReadOptions()
_PART = re.compile(r"\.mtx|\.parq|\.pq$|^part-", re.IGNORECASE)


class _Reader(NamedTuple):
    recognises: Callable[[InputFile], bool]
    read: Callable[[InputFile, ReadOptions], Table]
    blocks: Callable[[InputFile, ReadOptions], Blocks[Table] | None] = lambda *_: None
    """Gives None for a file that is small, or can only be read whole."""
    is_isolated: bool = False
    """The whole of `read` runs in a process of its own, under a limit of time and memory."""


_READERS = (
    _Reader(numpy_files.is_npy, numpy_files.read_npy, numpy_files.npy_blocks),
    _Reader(numpy_files.is_npz, numpy_files.read_npz),
    _Reader(hdf5.is_hdf5, hdf5.read_hdf5, is_isolated=True),
    _Reader(matlab.is_matlab, matlab.read_matlab, is_isolated=True),
    _Reader(r_files.is_r, r_files.read_r, is_isolated=True),
    _Reader(counts.is_biom, counts.read_biom),
    _Reader(workbook.is_workbook, workbook.read_workbook),
    _Reader(counts.is_matrix_market, counts.read_matrix_market),
    _Reader(parquet.is_parquet, parquet.read_parquet, parquet.parquet_blocks),
    _Reader(spectra.are_spectra, spectra.read_spectra),
    _Reader(typed_text.is_arff, typed_text.read_arff),
    _Reader(typed_text.is_cls, typed_text.read_cls),
    _Reader(text.is_text, text.read_text, text.text_blocks),
)
"""The first that recognises a file reads it."""


def read_table(source: InputFile, options: ReadOptions = _GUESS, seed: int | None = 0) -> Table:
    """Return the file's cells, with a sample in each row. Only `options.for_table()` counts.

    A target also tells which way round a matrix among named variables is.
    Past the limits, a file that needs no target is sampled by `seed`, unless that is None.
    """
    try:
        return oriented(_read_whole(source, options), options)
    except TooLargeError as error:
        refusal = error.message  # the error itself would keep all that was read
    blocks = None if seed is None else _upright_blocks(source, options)
    if seed is None or not blocks:
        raise InputError(refusal)
    first = next(iter(blocks))
    require(
        options.no_target or (first.matrix and not options.target),
        Message(
            "{} Or set {}, which compares on a sample of the rows.",
            refusal,
            mention("no_target", True),
        ),
    )
    return replace(sampled(chain([first], blocks), seed), source=source)


def parts_of(path: str | Path) -> list[Path]:
    """Return the files of a Parquet folder that can be read one by one, or else the path itself."""
    if not Path(path).is_dir() or parquet.is_partitioned(folder := InputFile.from_path(path)):
        return [Path(path)]
    parts = parquet.parts(folder)
    return [part.content for part in parts if isinstance(part.content, Path)] or [Path(path)]


def files_of(path: Path) -> list[Path]:
    """Return the files that reading this path may depend on: itself, or a table's parts."""
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.is_file()]
        parts = [file for file in files if _is_part(file)]
        return parts or [
            p.content
            for p in spectra.spectrum_files(InputFile.from_path(path))
            if isinstance(p.content, Path)
        ]
    if ".mtx" in path.suffixes and path.parent.is_dir():
        return [path, *(file for file in path.parent.iterdir() if _is_part(file))]
    return [path]


def _is_part(file: Path) -> bool:
    return bool(_PART.search(file.name)) or counts.is_side_file(file.name)


def holds_features(path: Path, schema: Schema) -> bool:
    """Tell whether a file is a table with all of these features."""
    try:
        return path.is_file() and bool(
            next(iter(row_blocks(InputFile.from_path(path), schema, needs=Needs(every_row=False))))
        )
    except InputError:
        return False


def row_blocks(
    source: InputFile, schema: Schema, options: ReadOptions = _GUESS, needs: Needs = ALL_FEATURES
) -> Blocks[NewRows]:
    """Give what `read_rows` does in blocks, and read the file so where its format allows."""
    tables = _upright_blocks(source, options, needs.features(schema))
    if not tables:
        whole = _read_for(source, schema, options, needs)
        tables = Blocks(iter([whole]), len(whole.body))
    pieces = (piece for table in tables for piece in cut(table, len(schema.features)))
    rows = (rows_from_table(table, schema, options, needs) for table in with_ends_marked(pieces))
    return Blocks(rows, tables.total)


def _upright_blocks(
    source: InputFile, options: ReadOptions, features: Sequence[str] = ()
) -> Blocks[Table] | None:
    """Return the file's blocks, or None if it has none or a sample is more than one row."""
    reader, source = _reader_of(source)
    if options.samples_in_columns or not (blocks := reader.blocks(source, options)):
        return None
    first = next(iter(blocks))
    if could_be_long(first, features, options):
        return None
    if _facing(oriented(first, options), features, options).format.samples_in_columns:
        return None
    return Blocks(chain([first], blocks), blocks.total)


def build_dataset(
    table: Table, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    """Return the rows to learn from. A target that names a row turns the table."""
    if options.target and not labels:
        table = _facing(table, [options.target], options)
    if options.target:
        table = typed_text.without_presumed_target(table, options.target)
    joined = read_labels(labels, table, options) if labels else None
    dataset = dataset_from_table(table, options, joined)
    if table.source is None:
        return dataset
    return replace(dataset, all_rows=partial(_all_rows, table.source, dataset.schema, options))


def _all_rows(source: InputFile, schema: Schema, options: ReadOptions) -> Iterator[Matrix]:
    return (rows.X for rows in row_blocks(source, schema, options, Needs(every_row=False)))


def read_dataset(
    source: InputFile, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    return build_dataset(read_table(source, options), options, labels)


def read_labels(labels: InputFile, table: Table, options: ReadOptions = _GUESS) -> Table:
    """Read the labels of `table` in their own layout, or from another sheet of its workbook."""
    layout = options.for_labels()
    layout = replace(layout, samples_in_columns=bool(layout.samples_in_columns))

    def read(sheet: str | None) -> Table:
        with refusals_reworded(lambda message: of_file(message, "labels")):
            return read_table(labels, replace(layout, sheet=sheet), seed=None)

    return apart_from(table, read(layout.sheet), read, options)


def read_test(
    source: InputFile, like: Dataset, options: ReadOptions = _GUESS, labels: InputFile | None = None
) -> Dataset:
    """Read a validation file in the features and classes of `like`, matching by name."""
    options = replace(options.for_test(), target=like.first_target)
    with refusals_reworded(lambda message: of_file(message, "test")):
        table = _read_for(source, like.schema, options)
        joined = read_labels(labels, table, options) if labels else None
        return dataset_like(table, like, options, joined)


def read_rows(
    source: InputFile,
    schema: Schema,
    options: ReadOptions = _GUESS,
    needs: Needs = ALL_FEATURES,
    labels: InputFile | None = None,
) -> NewRows:
    """Read the rows to predict for. Columns match by name, in any order."""
    table = _read_for(source, schema, options, needs)
    joined = read_labels(labels, table, options) if labels else None
    return rows_from_table(table, schema, options, needs, labels=joined)


def _facing(table: Table, columns: Sequence[str], options: ReadOptions) -> Table:
    is_settled = options.samples_in_columns is not None or options.long
    return table if is_settled else facing(table, columns)


def _read_for(
    source: InputFile, schema: Schema, options: ReadOptions, needs: Needs = ALL_FEATURES
) -> Table:
    """Read a table for known features. If those are wavelengths, two columns may be a spectrum."""
    features = needs.features(schema)
    if wavelengths_of(schema.features, expected=True) is not None and spectra.is_two_columns(
        source
    ):
        # Under a heading and on the same axis, it is a table with one sample in a column.
        if schema.units:
            spectra.check_units(spectra.read_spectra(source, options), schema.units)
        with suppress(InputError):
            table = _read_named(source, schema, features, options)
            if table.format.header and (match_respelled(features, table.columns) >= 0).all():
                return table
        table = spectra.read_spectra(source, options)
    else:
        table = _read_named(source, schema, features, options)
    spectra.check_units(table, schema.units)
    return spectra.at_wavelengths(table, features)


def _read_named(
    source: InputFile, schema: Schema, features: Sequence[str], options: ReadOptions
) -> Table:
    """Read a table whose header and way round the features' names may settle."""
    table = read_table(source, options, seed=None)
    if schema.decimal_comma and options.decimal is None:
        table = _with_thousands(source, table, options)
    if options.header is None and not (table.format.header or table.matrix):
        first_row = match_respelled(features, table.body[0].text())
        if (first_row >= 0).all():
            table = read_table(source, replace(options, header=True), seed=None)
    return _facing(widened_like(table, schema, options), features, options)


def _with_thousands(source: InputFile, table: Table, options: ReadOptions) -> Table:
    """Read 7.821 between semicolons as the training table would, if no cell shows otherwise."""
    if (table.format.separator, table.format.decimal) != (";", ".") or table.matrix:
        return table
    other = read_table(source, replace(options, decimal=","), seed=None)
    numbers, grouped = table.body.numbers, other.body.numbers
    if not np.array_equal(np.isnan(numbers), np.isnan(grouped)):
        return table
    if not (changed := np.abs(numbers) < np.abs(grouped)).any():
        return table
    require(
        changed.sum() <= np.isfinite(numbers).sum() / 2,
        Message(
            "The training table had decimal commas, and the points in {} may stand before "
            "decimals or between thousands. Set {} or {}.",
            table.name,
            mention("decimal", "."),
            mention("decimal", ","),
        ),
    )
    text = "Points were read as marks between thousands, as in the training table. Or set {}."
    other.account.warnings.append(Message(text, mention("decimal", ".")))
    return other


def _read_whole(source: InputFile, options: ReadOptions) -> Table:
    reader, source = _reader_of(source)
    if not reader.is_isolated:
        return reader.read(source, options)
    # A path such as /dev/stdin would name another file in that process.
    content = source.content.resolve() if isinstance(source.content, Path) else source.content
    return native.isolated(
        partial(reader.read, InputFile(source.name, content), options),
        source.name,
        source.size,
        f"{source.name} made the library that reads it fail, which usually means that it is "
        "damaged. Save or download it again.",
        f"{source.name} takes too much memory to read. Save only its table, or keep fewer rows.",
    )


def _reader_of(source: InputFile) -> tuple[_Reader, InputFile]:
    """Return the format of the file, or else of what it holds as a zip archive."""
    reader = _recognising(source)
    if not reader and source.head.startswith(ZIP_MAGIC):
        source = source.unzipped()
        reader = _recognising(source)
    if reader:
        return reader, source
    require(source.parts is not None, f"{source.name} holds another zip archive. Unpack it.")
    if refusal := next(filter(None, map(unread_format, source.parts or ())), None):
        raise InputError(f"In {source.name}, {refusal}")
    require(
        not any(part.name.endswith("zarr.json") for part in source.parts or ())
        and not source.name.endswith(".zarr"),
        f"{source.name} is a Zarr store, which rpcore does not read. Save it as h5ad or npy.",
    )
    raise InputError(
        f"{source.name} is a folder or archive of {len(source.parts or ()):,} files, which are not "
        "Parquet parts, a Matrix Market matrix with its names, or spectra in JCAMP-DX or two "
        "columns of text. Give the file of the table, or export each spectrum in one of those ways."
    )


def _recognising(source: InputFile) -> _Reader | None:
    return next((reader for reader in _READERS if reader.recognises(source)), None)
