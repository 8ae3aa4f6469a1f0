"""Parquet: one file, or a folder of parts, read in batches of bounded memory."""

import io
import json
import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells, check_columns, check_lines, check_unpacked
from rpcore.errors import InputError, require
from rpcore.messages import listed
from rpcore.reading.formats.cells import LONG_ID
from rpcore.reading.formats.frames import (
    Vectors,
    cells_of_frame,
    with_spelled_vectors,
    with_vectors,
)
from rpcore.reading.formats.input_file import InputFile, is_empty, refusing_damage
from rpcore.reading.formats.table import ANNOTATION, Blocks, Table, block_rows, stacked
from rpcore.reading.options import ReadOptions

_PARTITION = re.compile(r"([^/=]+)=[^/]*/")
_NOT_DATA = re.compile(r"(^|/)[_.][^/=]*(/|$)")
"""Writers and readers of Parquet folders agree that such files and folders are not the table."""
_DELTA_ENTRY = re.compile(r"(?P<root>(.*/)?)_delta_log/(?P<version>\d{20})\.(?P<kind>.+)")
_OTHER_LOG = re.compile(r"(^|/)(\.hoodie/|metadata/[^/]*\.metadata\.json$)")

_UUID_BYTES = 16
_BUFFER = 2**16
_BATCH_BYTES = 2**26
_PAGES = 2**21
"""What the library holds for each long column that it has open: a dictionary and a page."""
_MOST_OPEN = 96


class ParquetRows:
    """The plain columns of a file, and those with lists of numbers."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        from pyarrow.parquet import ParquetFile  # only these files need it

        self._name, self._stream = name, stream
        file = ParquetFile(stream)
        self._about, schema = file.metadata, file.schema_arrow
        self._names = list(dict.fromkeys(f.name for f in schema if _is_readable(f.type)))
        self.unread = sorted(set(schema.names) - set(self._names))
        self.index = (schema.pandas_metadata or {}).get("index_columns", [])
        """How pandas stored its index: the names of columns, or the terms of a counter."""
        hub = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        self.class_names = {
            column: about["names"]
            for column, about in (hub.get("info", {}).get("features") or {}).items()
            if isinstance(about, dict) and about.get("_type") == "ClassLabel" and about.get("names")
        }
        """The names that Hugging Face's datasets give to the numbers in a column."""
        self.factors = {
            column["field_name"]
            for column in (schema.pandas_metadata or {}).get("columns", [])
            if column.get("pandas_type") == "categorical"
        }
        """What pandas wrote as categories. Arrow restores only those of text by itself."""
        self.rows = self._about.num_rows
        nested = tuple(f"{name}." for name in self.unread)
        groups = map(self._about.row_group, range(self._about.num_row_groups))
        self._chunks = [
            [
                c
                for c in map(g.column, range(g.num_columns))
                if not c.path_in_schema.startswith(nested)
            ]
            for g in groups
        ]
        self.values = sum(chunk.num_values for group in self._chunks for chunk in group)
        """Each number in a list counts."""

    def batches(self) -> Iterator[tuple[Any, int]]:
        """Yield each record batch, and the bytes that its values take once decoded."""
        if not self.rows:
            return
        width = -(-self.values // self.rows)
        check_columns(self._name, width)
        step = max(1, min(block_rows(width), _BATCH_BYTES // self._longest_row()))
        sizes = [[chunk.total_uncompressed_size for chunk in group] for group in self._chunks]
        # Without a buffer, the library reads a whole row group ahead.
        file = self._opened(buffer_size=_BUFFER if max(map(sum, sizes)) > _BATCH_BYTES else 0)
        is_wide = max(sum(size > _PAGES / 2 for size in group) for group in sizes) > _MOST_OPEN
        if is_wide and not isinstance(self._stream, io.BytesIO):  # an upload stays in memory
            groups = range(len(sizes))
            found = (batch for group in groups for batch in self._through_disk(file, group, step))
        else:
            found = file.iter_batches(step, columns=self._names, use_threads=False)
        for batch in filter(len, found):
            size = sum(map(_decoded_size, batch.columns))
            check_unpacked(self._name, size)
            yield batch, size

    def _opened(self, **how: Any) -> Any:
        from pyarrow.parquet import ParquetFile

        return ParquetFile(
            self._stream,
            metadata=self._about,
            pre_buffer=False,
            page_checksum_verification=True,
            **how,
        )

    def _longest_row(self) -> int:
        """Estimate the most bytes that a row takes in the encodings that repeat text."""
        schema = self._about.schema
        fixed = sum(max(0, schema.column(index).length) for index in range(len(schema)))
        return 1 + fixed + max(map(self._longest_texts, range(len(self._chunks))))

    def _longest_texts(self, group: int) -> int:
        import pyarrow.compute as pc

        texts = [chunk for chunk in self._chunks[group] if chunk.physical_type == "BYTE_ARRAY"]
        # Only the chunk's size bounds these. A sixteenth of it keeps honest files' batches long.
        prefixed = [c.total_uncompressed_size for c in texts if "DELTA_BYTE_ARRAY" in c.encodings]
        longest = sum(prefixed) // 16
        if names := [c.path_in_schema for c in texts if c.has_dictionary_page]:
            # The first row comes with the whole of each dictionary.
            file = self._opened(read_dictionary=names, buffer_size=_BUFFER)
            first = next(file.iter_batches(1, [group], names, use_threads=False), None)
            for column in first.columns if first else ():
                if hasattr(column, "dictionary"):
                    longest += pc.max(pc.binary_length(column.dictionary)).as_py() or 0
        return longest

    def _through_disk(self, file: Any, group: int, step: int) -> Iterator[Any]:
        """Decode a row group of many long columns into temporary files, a few at a time."""
        import pyarrow as pa

        with ExitStack() as stack:
            bands = []
            for start in range(0, len(self._names), _MOST_OPEN):
                names = self._names[start : start + _MOST_OPEN]
                batches = file.iter_batches(step, [group], names, use_threads=False)
                spool = stack.enter_context(tempfile.TemporaryFile())
                bands.append(self._spooled(batches, spool))
            for pieces in zip(*bands, strict=True):
                yield pa.RecordBatch.from_arrays(
                    [column for piece in pieces for column in piece.columns],
                    [name for piece in pieces for name in piece.schema.names],
                )

    def _spooled(self, batches: Iterator[Any], spool: IO[bytes]) -> Iterator[Any]:
        """Return the same batches, once they have all been written to `spool`."""
        import pyarrow as pa

        writer = None
        for batch in batches:
            try:
                writer = writer or pa.ipc.new_stream(spool, batch.schema)
                writer.write_batch(batch)
                spool.flush()
            except OSError:
                raise InputError(
                    f"{self._name} needs more room in the folder for temporary files. Make room, "
                    "or save it with smaller row groups."
                ) from None
        if not writer:
            return iter(())
        writer.close()
        spool.seek(0)
        return iter(pa.ipc.open_stream(spool))


def is_parquet(source: InputFile) -> bool:
    return bool(parts(source))


def parts(source: InputFile) -> list[InputFile]:
    """Return the Parquet files among those of a folder; a Parquet file is its own only part."""
    files = [source] if source.parts is None else _current(source.name, source.parts)
    # One that is named so counts even if it is cut short, or its rows would be lost in silence.
    return [
        file
        for file in files
        if (file is not source and file.name.endswith(".parquet"))
        or (file.head.startswith(b"PAR1") and b"\x00" in file.head)
    ]


def is_partitioned(source: InputFile) -> bool:
    """Tell whether the names of the parts' folders hold some of the table's columns."""
    return any(_PARTITION.search(part.name) for part in parts(source))


def _current(name: str, files: Sequence[InputFile]) -> list[InputFile]:
    """Return the files of a folder that belong to its table now."""
    require(
        not any(_OTHER_LOG.search(file.name) for file in files),
        f"{name} is an Iceberg or Hudi table, whose folder also holds deleted rows. Export its "
        "current rows as plain Parquet.",
    )
    if log := [(entry, file) for file in files if (entry := _DELTA_ENTRY.fullmatch(file.name))]:
        with refusing_damage(name, "Delta table"):
            return _delta_parts(name, log, files)
    return [file for file in files if not _NOT_DATA.search(file.name)]


def _delta_parts(
    name: str, log: list[tuple[re.Match[str], InputFile]], files: Sequence[InputFile]
) -> list[InputFile]:
    """Replay a Delta table's log from its last checkpoint, and return the files that remain."""
    from pyarrow.parquet import read_table

    unread = (
        f"{name} is a Delta table that cannot be read from its files alone: it has deletion "
        "vectors, renamed columns or an incomplete log. Export it as plain Parquet, as with "
        "deltalake.DeltaTable(path).to_pandas().to_parquet(file)."
    )
    commits, checkpoints = (
        {int(entry["version"]): file for entry, file in log if entry["kind"] == kind}
        for kind in ("json", "checkpoint.parquet")
    )
    start, last = max(checkpoints, default=-1), max(int(entry["version"]) for entry, _ in log)
    actions = []
    if checkpoints:
        with checkpoints[start].open() as stream:
            actions = read_table(stream).to_pylist()
    for version in range(start + 1, last + 1):
        require(version in commits, unread)
        commit = [json.loads(line) for line in commits[version].read().splitlines() if line.strip()]
        actions += sorted(commit, key=lambda action: "add" in action)
    live: dict[str, Any] = {}
    for action in actions:
        settings = dict((action.get("metaData") or {}).get("configuration") or {})
        require(settings.get("delta.columnMapping.mode", "none") == "none", unread)
        require(not action.get("sidecar"), unread)
        if added := action.get("add"):
            live[added["path"]] = added
        elif (removed := action.get("remove")) and removed["path"] in live:
            del live[removed["path"]]
    roots, by_name = {entry["root"] for entry, _ in log}, {file.name: file for file in files}
    require(len(roots) == 1, f"{name} holds several Delta tables. Name the folder of one.")
    require(live, is_empty(name))
    root, found = roots.pop(), []
    for path, added in live.items():
        require(not added.get("deletionVector"), unread)
        folders = "".join(
            f"{quote(key, '')}={quote(value or '', '')}/"
            for key, value in dict(added["partitionValues"]).items()
        )
        file = by_name[root + unquote(path)]
        found.append(InputFile(folders + file.name.rpartition("/")[2], file.content))
    return found


def _partition_values(path: str) -> dict[str, str | None]:
    """Return the columns that folders named `key=value` give to a part."""
    if not (keys := [unquote(key) for key in _PARTITION.findall(path)]):
        return {}
    import pyarrow as pa
    from pyarrow import dataset

    hive = dataset.HivePartitioning(pa.schema(dict.fromkeys(keys, pa.string())))
    values = dataset.get_partition_keys(hive.parse(f"/{path}"))
    return {key: values.get(key) for key in keys}


def read_parquet(source: InputFile, options: ReadOptions) -> Table:
    rows, values = _size(source)
    require(rows and values, is_empty(source.name))
    check_lines(source.name, rows)
    check_cells(source.name, rows, -(-values // rows))
    tables, size = [], 0
    for table, decoded in _tables(source, options):
        tables.append(table)
        check_unpacked(source.name, size := size + decoded)
    require(tables, is_empty(source.name))
    return stacked(tables)


def parquet_blocks(source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
    rows, values = _size(source)
    if not rows or rows <= block_rows(values // rows):
        return None
    return Blocks((table for table, _ in _tables(source, options)), rows)


@contextmanager
def _opened(part: InputFile) -> Iterator[ParquetRows]:
    with refusing_damage(part.name, "Parquet file"), part.open() as stream:
        yield ParquetRows(part.name, stream)


def _size(source: InputFile) -> tuple[int, int]:
    rows = values = 0
    for part in parts(source):
        with _opened(part) as file:
            rows, values = rows + file.rows, values + file.values
    return rows, values


def _tables(source: InputFile, options: ReadOptions) -> Iterator[tuple[Table, int]]:
    """Yield each block, and the bytes that its values take once they are decoded."""
    before, wanted = 0, options.matrix
    for part in parts(source):
        with _opened(part) as file:
            start, folders = 0, _partition_values(part.name)
            for batch, decoded in file.batches():
                table, lists = _split(source.name, batch, file, start, folders)
                table = replace(table, lines=table.lines + before + start)
                if file.unread:
                    table.account.notes.append(f"Left out for being nested: {listed(file.unread)}.")
                table = with_vectors(table, lists, wanted)
                if not options.plain:
                    table = with_spelled_vectors(table, wanted)
                wanted, start = table.format.matrix, start + len(batch)
                yield table, decoded
            before += start


def _split(
    name: str, batch: Any, file: ParquetRows, start: int, folders: dict[str, str | None]
) -> tuple[Table, list[Vectors]]:
    """Return the plain columns, led by any index that pandas stored, and the columns of lists."""
    import pyarrow as pa

    index, titles, columns, lists, binary = file.index, [], [], [], []
    for counter in index:
        if isinstance(counter, dict) and counter["name"]:
            titles.append(str(counter["name"]))
            rows = start + np.arange(len(batch))
            columns.append(pa.array(counter["start"] + counter["step"] * rows))
    levels = len(titles)
    pairs = zip(batch.schema.names, batch.columns, strict=True)
    for title, column in sorted(pairs, key=lambda pair: pair[0] not in index):
        column = getattr(column, "storage", column)
        if pa.types.is_nested(column.type):
            lists.append(_vectors(title, column))
            continue
        if pa.types.is_fixed_size_binary(column.type) and column.type.byte_width != _UUID_BYTES:
            binary.append(len(titles))
        levels += title in index
        titles.append(re.sub(r"^__index_level_\d+__$", "", title) if title in index else title)
        column = _as_declared(column, file.class_names.get(title))
        columns.append(column.dictionary_encode() if title in file.factors else column)
    frame = pd.DataFrame(index=range(len(batch)))
    if columns:
        frame = pa.table(columns, names=titles).to_pandas()
    added = [key for key in folders if key not in titles]
    frame = pd.concat(
        [frame, pd.DataFrame({key: folders[key] for key in added}, frame.index)], axis=1
    )
    table = cells_of_frame(name, frame, "parquet", typed=True)

    roles = {column: role for column, role in table.roles.items() if column not in added}
    roles |= dict.fromkeys(table.columns[:levels], ANNOTATION)
    aside = {table.columns[column]: "binary values" for column in binary}
    if levels > 1:
        unnamed = (table.columns[level] for level in range(levels) if not titles[level])
        aside |= dict.fromkeys(unnamed, "a level of the frame's index")
    categories = table.categories.difference(added)  # a folder's name has no type
    return replace(table, roles=roles, aside=aside, categories=categories), lists


def _as_declared(column: Any, class_names: list[str] | None) -> Any:
    """Return the column in a type that pandas takes over without loss."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if class_names and pa.types.is_integer(column.type):
        codes = pc.if_else(pc.less(column, 0), None, column)  # -1 stands for no class
        return pa.array(list(map(str, class_names))).take(codes).dictionary_encode()
    if pa.types.is_fixed_size_binary(column.type):
        is_uuid = column.type.byte_width == _UUID_BYTES
        texts = [
            cell and (str(uuid.UUID(bytes=cell)) if is_uuid else f"0x{cell.hex()}")
            for cell in column.to_pylist()
        ]
        return pa.array(texts, pa.string())
    return column.cast(pa.string()) if _needs_spelling(column) else column


def _needs_spelling(column: Any) -> bool:
    """Tell whether pandas would lose the values: dates past 9999, or long ids with gaps."""
    import pyarrow as pa

    if pa.types.is_integer(column.type) and column.null_count:
        return bool((np.abs(column.to_numpy(zero_copy_only=False)) >= LONG_ID).any())
    return pa.types.is_date(column.type)


def _vectors(name: str, column: Any) -> Vectors:
    lengths = column.value_lengths().fill_null(0).to_numpy()
    return Vectors(name, lengths, lambda: column.flatten().to_numpy(zero_copy_only=False))


def _is_readable(kind: Any) -> bool:
    from pyarrow import types

    kind = getattr(kind, "storage_type", kind)
    item = getattr(kind, "value_type", kind)
    return not types.is_nested(kind) or types.is_integer(item) or types.is_floating(item)


def _decoded_size(column: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return int(column.nbytes)
