"""The formats, each a module with `recognises` and `read`, and perhaps `blocks`."""

from typing import Protocol, runtime_checkable

from rpcore.errors import InputError, require
from rpcore.reading.formats import arff, cls, h5ad, matrix_market, npy, npz, parquet, text, workbook
from rpcore.reading.formats.blocks import Blocks
from rpcore.reading.formats.input_file import ZIP_MAGIC, InputFile
from rpcore.reading.formats.table import Table
from rpcore.reading.options import ReadOptions

FILE_TYPES = "CSV or other text, Excel, Parquet, npy, npz, h5ad, Matrix Market, ARFF or GCT"


class Reader(Protocol):
    def recognises(self, source: InputFile) -> bool: ...

    def read(self, source: InputFile, options: ReadOptions) -> Table: ...


@runtime_checkable
class BlockReader(Protocol):
    def blocks(self, source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
        """None if this file is small, or can only be read whole."""


_READERS: tuple[Reader, ...] = (npy, npz, h5ad, workbook, matrix_market, parquet, arff, cls, text)
"""The first that recognises a file reads it."""


def read_whole(source: InputFile, options: ReadOptions) -> Table:
    reader, source = _reader_of(source)
    return reader.read(source, options)


def read_blocks(source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
    reader, source = _reader_of(source)
    return reader.blocks(source, options) if isinstance(reader, BlockReader) else None


def _reader_of(source: InputFile) -> tuple[Reader, InputFile]:
    """The format of the file, or else of what it holds as a zip archive."""
    reader = _recognising(source)
    if not reader and source.head.startswith(ZIP_MAGIC):
        source = source.unzipped()
        reader = _recognising(source)
    if reader:
        return reader, source
    require(source.parts is not None, f"{source.name} holds another zip archive. Unpack it.")
    raise InputError(
        f"{source.name} is a folder or archive of {len(source.parts or ()):,} files, which are not "
        "Parquet parts or a Matrix Market matrix with its names. Give the file of the table."
    )


def _recognising(source: InputFile) -> Reader | None:
    return next((reader for reader in _READERS if reader.recognises(source)), None)
