"""Separated text: a plain table, one that a known tool wrote, or words with their vectors."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells
from rpcore.errors import InputError, require
from rpcore.reading.formats.cells import is_number
from rpcore.reading.formats.delimited import Before, read_delimited
from rpcore.reading.formats.exports import read_export, read_mothur, with_pedigree, without_counters
from rpcore.reading.formats.frames import matrix_table, table_of_samples, with_spelled_vectors
from rpcore.reading.formats.input_file import ZIP_MAGIC, InputFile, decode
from rpcore.reading.formats.table import Blocks, Format, Table, stacked
from rpcore.reading.formats.tools import unread_format
from rpcore.reading.formats.typed_text import read_orange, without_prefixes
from rpcore.reading.options import ReadOptions

_PIECE = 2**24
_COUNTS = re.compile(r"\s*(\d{1,12}) (\d{1,6})\s*")
"""The first line of word2vec's text: the numbers of words and of dimensions."""
_PUNCTUATION = frozenset(",.\"'#")
_MARKUP = re.compile(r'\s*(<[?!a-zA-Z][^,;\t]*>\s*[<\n]|[\[{]\s*[\[{]|\{\s*")')


def is_text(source: InputFile) -> bool:
    return source.parts is None and not source.head.startswith(ZIP_MAGIC)


def read_text(source: InputFile, options: ReadOptions) -> Table:
    if width := _word_vector_width(source, options):
        return _whole_word_vectors(source, width, options)
    if (refusal := unread_format(source)) and not options.encoding:
        raise InputError(refusal)
    return _table(source.name, source.read(), options)


def text_blocks(source: InputFile, options: ReadOptions) -> Blocks[Table] | None:
    """Read a long, plain table in pieces, each under the header and layout of the first."""
    if width := _word_vector_width(source, options):
        return Blocks(_word_vectors(source, width, options), None)
    if source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or unread_format(source):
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
    for read in read_mothur, read_export, read_orange:
        if table := read(name, lines, options):
            return table
    table = with_spelled_vectors(read_delimited(name, lines, options), options.matrix)
    return with_pedigree(without_counters(without_prefixes(table)))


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
                table = with_spelled_vectors(table, format.matrix) if format.matrix else table
                yield table if options.plain else with_pedigree(table)
            passed += piece.count(b"\n")


def _piece(stream: IO[bytes]) -> bytes:
    """Read whole rows: a piece ends inside quotation marks only if they are never closed."""
    lines = [stream.read(_PIECE) + stream.readline(_PIECE * 4)]
    quotes, extra = lines[0].count(b'"'), 0
    while quotes % 2 and extra < _PIECE and (line := stream.readline(_PIECE * 4)):
        lines.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
    return b"".join(lines)


def _word_vector_width(source: InputFile, options: ReadOptions) -> int:
    """Return the dimension of word2vec's, fastText's or GloVe's text, or 0 for any other.

    GloVe has no line of counts. It is told by punctuation among its words, which no table has.
    """
    if options.plain or options.header or options.skip_lines or options.samples_in_columns:
        return 0
    lines = source.head.decode("utf-8-sig", "replace").split("\n")[:-1]
    counts = _COUNTS.fullmatch(lines[0]) if lines else None
    rows = [line.rstrip().split(" ") for line in lines[bool(counts) : 200] if line.strip()]
    if not rows or b"\0" in source.head:
        return 0
    width, words = int(counts[2]) if counts else len(rows[0]) - 1, {row[0] for row in rows}
    fits = width > 1 and len(rows[0]) == width + 1 and all(map(is_number, rows[0][1:]))
    is_marked = counts or (words & _PUNCTUATION and rows[0][0] != "#")
    return width if fits and is_marked and len(words) > 0.9 * len(rows) else 0


def _whole_word_vectors(source: InputFile, width: int, options: ReadOptions) -> Table:
    counts = _COUNTS.fullmatch(source.head.decode("utf-8-sig", "replace").partition("\n")[0])
    tables, rows = [], 0
    for table in _word_vectors(source, width, options):
        tables.append(table)
        check_cells(source.name, rows := rows + len(table.body), width)
    table = stacked(tables)
    if counts and int(counts[1]) != rows:
        table.account.warnings.append(
            f"The file announces {int(counts[1]):,} words, but holds {rows:,}. Check that it is "
            "complete."
        )
    return table


def _word_vectors(source: InputFile, width: int, options: ReadOptions) -> Iterator[Table]:
    """Yield the words and their vectors in blocks. A word may hold spaces and quotation marks."""
    passed = 0
    with source.stream() as stream:
        while piece := b"".join(stream.readlines(_PIECE)):
            # These programs write UTF-8, but word2vec cuts long words in the middle of a letter.
            lines = piece.decode(options.encoding or "utf-8-sig", "replace").split("\n")
            places, words, vectors = [], [], []
            for place, line in enumerate(lines, passed + 1):
                if line.strip() and not (place == 1 and _COUNTS.fullmatch(line)):
                    word, *cells = line.rstrip().rsplit(" ", width)
                    places.append(place)
                    words.append(word)
                    vectors.append(_vector(source.name, place, cells, width))
            passed += len(lines) - 1
            if words:
                frame = pd.DataFrame({"word": pd.Categorical(words)})
                samples = replace(
                    table_of_samples(source.name, frame), lines=np.array([1, *places])
                )
                format = Format("text", " ", tool="word2vec", encoding=options.encoding or "utf-8")
                yield matrix_table(source.name, format, np.array(vectors), None, samples)


def _vector(name: str, place: int, cells: list[str], width: int) -> np.ndarray:
    try:
        return np.array(cells, dtype=np.float64).reshape(width)
    except ValueError:
        raise InputError(
            f"Line {place} of {name} is not a word and {width:,} numbers. Mend or remove it."
        ) from None
