"""A Parquet file's rows in batches of bounded memory.

The sizes that the file states are of encoded values, and a dictionary or a run can unfold to any
size. So values are counted from the footer, and the longest text decides the length of a batch.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

from rpcore.data.limits import check_columns, check_unpacked
from rpcore.errors import InputError
from rpcore.reading.formats.blocks import block_rows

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
        """Each record batch, and the bytes that its values take once they are decoded."""
        if not self.rows:
            return
        width = -(-self.values // self.rows)
        check_columns(self._name, width)
        step = max(1, min(block_rows(width), _BATCH_BYTES // self._longest_row()))
        sizes = [[chunk.total_uncompressed_size for chunk in group] for group in self._chunks]
        # Without a buffer, the library reads a whole row group ahead.
        file = self._opened(buffer_size=_BUFFER if max(map(sum, sizes)) > _BATCH_BYTES else 0)
        if max(sum(size > _PAGES / 2 for size in group) for group in sizes) > _MOST_OPEN:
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

        return ParquetFile(self._stream, metadata=self._about, pre_buffer=False, **how)

    def _longest_row(self) -> int:
        """About the most bytes that a row can take in the encodings that repeat text."""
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
        """A row group of many long columns, decoded a few at a time into temporary files."""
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
        """The same batches, once they have all been written to `spool`."""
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
