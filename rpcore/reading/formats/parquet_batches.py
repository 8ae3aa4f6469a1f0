"""A Parquet file's rows in batches of bounded memory.

The sizes that the file states are of encoded values, and a dictionary or a run can unfold to any
size. So values are counted from the footer, and text is measured before it is spelled out.
"""

from collections.abc import Iterator
from typing import IO, Any

from rpcore.data.limits import MAX_UNPACKED_BYTES, check_columns, check_unpacked
from rpcore.reading.formats.blocks import block_rows

_BUFFER = 2**16


def open_parquet(stream: IO[bytes]) -> Any:
    """With text kept in dictionaries, and without reading ahead to the end of a row group."""
    from pyarrow.parquet import ParquetFile  # only these files need it

    about = ParquetFile(stream).metadata
    chunks = list(_chunks(about))
    delta = {c.path_in_schema for c in chunks if any("DELTA" in e for e in c.encodings)}
    text = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"} - delta
    return ParquetFile(
        stream, metadata=about, read_dictionary=text, buffer_size=_BUFFER, pre_buffer=False
    )


def count_values(file: Any) -> int:
    """Of the columns that are read. Each number in a list counts."""
    return sum(chunk.num_values for chunk in _chunks_read(file))


def batches(name: str, file: Any) -> Iterator[tuple[Any, int]]:
    """Each record batch, and the bytes that its values take once they are decoded."""
    rows = file.metadata.num_rows
    if not rows:
        return
    width = -(-count_values(file) // rows)
    check_columns(name, width)
    longest = _longest_row(file)
    step = max(1, min(block_rows(width), MAX_UNPACKED_BYTES // 4 // longest))
    for batch in file.iter_batches(step, columns=_readable(file), use_threads=False):
        size = sum(map(_decoded_size, batch.columns))
        check_unpacked(name, size)
        if len(batch):
            yield batch, size


def _chunks(about: Any) -> Iterator[Any]:
    for index in range(about.num_row_groups):
        group = about.row_group(index)
        yield from map(group.column, range(group.num_columns))


def _chunks_read(file: Any) -> Iterator[Any]:
    unread = tuple(f"{name}." for name in set(file.schema_arrow.names) - set(_readable(file)))
    return (c for c in _chunks(file.metadata) if not c.path_in_schema.startswith(unread))


def _readable(file: Any) -> list[str]:
    """The names of the plain columns, and of those with lists of numbers."""
    from pyarrow import types

    def is_readable(kind: Any) -> bool:
        kind = getattr(kind, "storage_type", kind)
        if not types.is_nested(kind):
            return True
        item = getattr(kind, "value_type", kind)
        return bool(types.is_integer(item) or types.is_floating(item))

    return list(dict.fromkeys(field.name for field in file.schema_arrow if is_readable(field.type)))


def _longest_row(file: Any) -> int:
    """A bound on a row's bytes in the encodings that repeat text and cannot be kept folded."""
    fixed = sum(file.schema.column(index).length for index in range(len(file.schema)))
    sizes = {
        chunk.path_in_schema: chunk.total_uncompressed_size
        for chunk in sorted(_chunks_read(file), key=lambda chunk: chunk.total_uncompressed_size)
        if "DELTA_BYTE_ARRAY" in chunk.encodings
    }
    return max(1, fixed + sum(sizes.values()))


def _decoded_size(column: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return int(column.nbytes)
