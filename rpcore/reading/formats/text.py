"""Separated text: a plain table, one with vectors in its cells, or one that a known tool wrote."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from rpcore.errors import require
from rpcore.reading.formats.delimited import Before, read_delimited
from rpcore.reading.formats.exports import read_export, without_counters
from rpcore.reading.formats.frames import with_spelled_vectors
from rpcore.reading.formats.input_file import ZIP_MAGIC, InputFile, decode
from rpcore.reading.formats.table import Blocks, Table
from rpcore.reading.formats.typed_text import read_orange, without_prefixes
from rpcore.reading.options import ReadOptions

_PIECE = 2**24
_MARKUP = re.compile(r'\s*(<[?!a-zA-Z][^,;\t]*>\s*[<\n]|[\[{]\s*[\[{]|\{\s*")')


def is_text(source: InputFile) -> bool:
    return source.parts is None and not source.head.startswith(ZIP_MAGIC)


def read_text(source: InputFile, options: ReadOptions) -> Table:
    return _table(source.name, source.read(), options)


def text_blocks(source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
    """Read a long, plain table in pieces, each under the header and layout of the first."""
    if source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    with source.stream() as stream:
        piece = _piece(stream)
        if not stream.read(1):
            return None
    first = _table(source.name, piece, options)
    if first.format.tool or b"\x00" in piece or piece.count(b"\n") < first.lines[-1]:
        return None
    return Blocks(_tables(source, first, options), None)


def read_lines(name: str, lines: list[str], options: ReadOptions) -> Table:
    if options.plain:
        return read_delimited(name, lines, options)
    if table := read_export(name, lines, options) or read_orange(name, lines, options):
        return table
    table = with_spelled_vectors(read_delimited(name, lines, options), options.matrix)
    return without_prefixes(without_counters(table))


def _table(name: str, data: bytes, options: ReadOptions) -> Table:
    text = decode(name, data, options.encoding)
    del data  # as large as the file
    require(
        not _MARKUP.match("\n".join(line[:1000] for line in text.lines[:20])),
        f"{name} holds HTML, XML or JSON, not a table. Export or download it as CSV or xlsx.",
    )
    table = read_lines(name, text.lines, options)
    table.account.notes.extend(text.notes)
    return replace(table, format=replace(table.format, encoding=text.encoding))


def _tables(source: InputFile, first: Table, options: ReadOptions) -> Iterator[Table]:
    format, above = first.format, first.lines[1] - 1
    options = replace(
        options, separator=format.separator, header=format.header, skip_lines=format.skip_lines
    )
    yield first
    with source.stream() as stream:
        piece = _piece(stream)
        head = b"".join(line + b"\n" for line in piece.split(b"\n", above)[:above])
        passed = piece.count(b"\n") - above
        while piece := _piece(stream):
            if piece.strip(b'\r\n\x1a",;\t '):
                lines = decode(source.name, head + piece, options.encoding).lines
                table = read_delimited(source.name, lines, options, Before(passed, format.decimal))
                yield with_spelled_vectors(table, format.matrix) if format.matrix else table
            passed += piece.count(b"\n")


def _piece(stream: IO[bytes]) -> bytes:
    """Read whole rows: a piece ends inside quotation marks only if they are never closed."""
    lines = [stream.read(_PIECE) + stream.readline(_PIECE * 4)]
    quotes, extra = lines[0].count(b'"'), 0
    while quotes % 2 and extra < _PIECE and (line := stream.readline(_PIECE * 4)):
        lines.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
    return b"".join(lines)
