"""A file, or several that belong together, as bytes and as lines of text."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

from rpcore.data import limits
from rpcore.data.limits import check_bytes, check_unpacked
from rpcore.errors import InputError, require
from rpcore.messages import Message, listed, mention

ZIP_MAGIC = b"PK\x03\x04"
_PACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_UNPACKING_ERRORS = (zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_HEAD = 2**16
_PIECE = 2**26
_HIDDEN = re.compile(
    r"(^|/)(\.(?!hoodie/)[^./]|(__MACOSX|_temporary)/|(_SUCCESS|Thumbs\.db|desktop\.ini)$)|/$"
)
"""What systems, and the writers of Parquet folders, leave beside the data."""

_UNASKED = ("utf-8", "cp1252")
"""Tried in turn where there is no byte-order mark. Any other encoding must be named."""
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")

# The library would otherwise print a complaint about a binary file ahead of our own message.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class InputFile:
    """Its kind is told from its content. A path is only read when, and as far as, needed."""

    name: str
    content: "bytes | Path | tuple[InputFile, ...]" = field(repr=False)

    @classmethod
    def from_path(cls, path: str | Path) -> "InputFile":
        path = Path(path)
        with _named_failure(path):
            if path.is_dir():
                return cls(_printable(path.resolve().name), path)
            with path.open("rb") as stream:
                # A pipe can be read only once.
                return cls(_printable(path.name), path if path.is_file() else stream.read())

    @classmethod
    def from_parts(cls, parts: Sequence["InputFile"]) -> "InputFile":
        """Join files that make one table, such as a matrix and its barcodes."""
        if len(parts) == 1:
            return parts[0]
        return cls(max(parts, key=lambda part: part.size).name, tuple(parts))

    @cached_property
    def parts(self) -> tuple["InputFile", ...] | None:
        """Return the files of a folder or a set, with 2 before 10; None for a single file."""
        content = self.content
        if isinstance(content, Path) and content.is_dir():
            content = _files(content, "**/*")
        if not isinstance(content, tuple):
            return None
        return tuple(sorted(content, key=lambda part: _natural(part.name)))

    def neighbours(self) -> tuple["InputFile", ...]:
        """Return the files in the same folder, if this one is in a folder."""
        return _files(self.content.parent, "*") if isinstance(self.content, Path) else ()

    @property
    def size(self) -> int:
        if self.parts is not None:
            return sum(part.size for part in self.parts)
        with self._raw() as stream:
            return stream.seek(0, os.SEEK_END)

    @cached_property
    def data(self) -> bytes:
        """Return the bytes as they are stored."""
        with self._raw() as stream:
            check_bytes(self.name, self.size)
            return stream.read()

    @cached_property
    def head(self) -> bytes:
        """Return the first bytes, unpacked."""
        if self.parts is not None:
            return b""
        with self.stream() as stream:
            return stream.read(_HEAD)

    @cached_property
    def _packer(self) -> Callable[..., Any] | None:
        with self._raw() as stream:
            start = stream.read(8)
        return next((opener for magic, opener in _PACKERS.items() if re.match(magic, start)), None)

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """Open the unpacked bytes, to be read from first to last."""
        with self._raw() as raw:
            if not self._packer:
                yield raw
                return
            with _unpacking(self.name), self._packer(raw) as stream:
                yield stream

    def open(self) -> IO[bytes]:
        """Open the unpacked bytes, to be read in any order."""
        return io.BytesIO(self.read()) if self._packer else self._raw()

    def read(self) -> bytes:
        """Return all the unpacked bytes. A large stream is measured before it is held."""
        check_bytes(self.name, self.size)
        with self.stream() as stream:
            if not self._packer:
                return stream.read()
            data = stream.read(_PIECE)
            if len(data) < _PIECE:
                check_unpacked(self.name, len(data))
                return data
            while stream.read(2**20):
                check_unpacked(self.name, stream.tell())
            stream.seek(0)
            return stream.read()

    def members(self) -> list[str]:
        """Return the names in a zip archive; none for any other file."""
        if not self.head.startswith(ZIP_MAGIC):
            return []
        with self.archive() as archive:
            return [name for name in archive.namelist() if not _HIDDEN.search(name)]

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        with self.open() as stream, _unpacking(self.name), zipfile.ZipFile(stream) as archive:
            check_unpacked(self.name, sum(member.file_size for member in archive.infolist()))
            yield archive

    def unzipped(self) -> "InputFile":
        """Return the one file, or the set of files, in a zip archive."""
        with self.archive() as archive:
            parts = tuple(InputFile(name, archive.read(name)) for name in self.members())
        return InputFile(self.name, parts[0].content if len(parts) == 1 else parts)

    def _raw(self) -> IO[bytes]:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        if isinstance(self.content, tuple) or self.content.is_dir():
            raise InputError(f"{self.name} is a folder. Name a file in it.")
        with _named_failure(self.content):
            return self.content.open("rb")


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_UNPACKING_ERRORS, OSError, EOFError, RuntimeError, ValueError):
        raise InputError(
            f"{name} cannot be unpacked: it is damaged, cut short or has a password. "
            "Save or download it again."
        ) from None


@contextmanager
def refusing_damage(name: str, what: str) -> Iterator[None]:
    """Refuse the file as damaged if the library that parses it fails in any way."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(is_damaged(name, what)) from error


def is_damaged(name: str, what: str) -> str:
    return f"{name} is a damaged or incomplete {what}. Save or download it again."


def is_empty(name: str) -> str:
    return f"{name} is empty. Save or export the table again."


@contextmanager
def _named_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(
            f"There is no file {_printable(path)}. Check its name and folder."
        ) from None
    except OSError as error:
        raise InputError(f"{_printable(path)} cannot be read: {error.strerror}.") from None


def _files(folder: Path, pattern: str) -> tuple[InputFile, ...]:
    with _named_failure(folder):
        names = {path: path.relative_to(folder).as_posix() for path in folder.glob(pattern)}
        return tuple(
            InputFile(_printable(name), path)
            for path, name in names.items()
            if path.is_file() and not _HIDDEN.search(name)
        )


def _printable(name: str | Path) -> str:
    """Spell a name, which in a file system need not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


class Text(NamedTuple):
    lines: list[str]
    encoding: str
    notes: list[str]


def decode(name: str, data: bytes, encoding: str | None) -> Text:
    """Return the lines of a text file, and refuse bytes that are not text in a known encoding."""
    from bs4 import UnicodeDammit

    require(data.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16), is_empty(name))
    encodings = [encoding.lower()] if encoding else list(_UNASKED)
    dammit = UnicodeDammit(data, user_encodings=encodings)
    text, used = dammit.unicode_markup or "", dammit.original_encoding or ""
    # Past its list, the library takes whatever does not fail, and would garble names in silence.
    marked = dammit.detector.sniffed_encoding
    offered = used in ([marked] if marked and not encoding else [marked, *encodings])
    offered = offered and not dammit.contains_replacement_characters
    require(
        offered or not encoding,
        Message(
            "{} is not in the encoding {}. Name another with {}.",
            name,
            encoding,
            mention("encoding"),
        ),
    )
    start = text[:4096]
    require(
        len(_CONTROL.findall(start)) <= max(3, len(start) / 50) and not start.startswith("%PDF"),
        Message(
            "{} is a binary file, not a table. Save it as CSV, xlsx or Parquet. If it is text, "
            "name its encoding, as in {}.",
            name,
            mention("encoding", "utf-16-le"),
        ),
    )
    examples = listed(
        [mention("encoding", other) for other in ("cp1250", "cp850", "shift_jis")], str
    )
    require(
        offered,
        Message(
            "{} is not in UTF-8, UTF-16 or cp1252, and other encodings cannot be told apart. Save"
            " it as UTF-8, or name its encoding, as in {}.",
            name,
            examples,
        ),
    )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    lines = text.replace("\x00", "").rstrip("\x1a").split("\n", limits.MAX_LINES)
    limits.check_lines(name, len(lines) - 1 + lines[-1].count("\n"))
    garbled = Message(
        "The file is not UTF-8 and was read as cp1252. If names look garbled, set {}.",
        mention("encoding"),
    )
    notes: list[str] = [garbled] if used == "cp1252" and not encoding else []
    return Text(lines, used, notes)


def starts_as_text(head: bytes) -> str:
    """Return a file's start, near enough to recognise a format by its ASCII marks."""
    return head.decode("ascii", "ignore").replace("\x00", "")
