"""A file's name and bytes, and how they are unpacked and decoded."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rpcore.data.limits import check_bytes, check_unpacked
from rpcore.errors import InputError, require

_PACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_PIECE = 2**26
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")

# The library would otherwise print a complaint about a binary file ahead of our own message.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class InputFile:
    """A file. Its kind is told from `data`; `name` only appears in messages."""

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def from_path(cls, path: str | Path) -> "InputFile":
        path = Path(path)
        try:
            require(not path.is_dir(), f"{path} is a folder. Name a file in it.")
            check_bytes(path.name, path.stat().st_size)
            return cls(path.name, path.read_bytes())
        except FileNotFoundError:
            raise InputError(f"There is no file {path}. Check its name and folder.") from None
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def unpack(source: InputFile) -> InputFile:
    """The content of a compressed file or of a zip archive of one file; else `source` itself."""
    check_bytes(source.name, len(source.data))
    try:
        for magic, opener in _PACKERS.items():
            if re.match(magic, source.data):
                with opener(io.BytesIO(source.data)) as stream:
                    return InputFile(source.name, _read_within_limit(source.name, stream))
        return _unzip(source) if source.data.startswith(b"PK\x03\x04") else source
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise InputError(
            f"{source.name} cannot be unpacked: it is damaged, cut short or has a password. "
            "Save or download it again."
        ) from None


def _read_within_limit(name: str, stream: io.BufferedIOBase) -> bytes:
    """A large stream is measured before it is kept, since its header may not state its size."""
    data = stream.read(_PIECE)
    if len(data) < _PIECE:
        check_unpacked(name, len(data))
        return data
    while stream.read(2**20):
        check_unpacked(name, stream.tell())
    stream.seek(0)
    return stream.read()


def _unzip(source: InputFile) -> InputFile:
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        check_unpacked(source.name, sum(member.file_size for member in archive.infolist()))
        files = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
        if {"[Content_Types].xml", "content.xml"} & set(files):
            return source
        require(
            len(files) == 1,
            f"{source.name} is a zip archive of {len(files)} files. Unpack it and give the table.",
        )
        return InputFile(source.name, archive.read(files[0]))


def decode(source: InputFile, encoding: str | None) -> tuple[str, str]:
    """The text, with `\\n` for every kind of line end, and the name of its encoding."""
    from bs4 import UnicodeDammit  # slow to import, and a Parquet file does not need it

    require(source.data.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16), is_empty(source.name))
    dammit = UnicodeDammit(
        source.data, user_encodings=[encoding] if encoding else ["utf-8", "cp1252"]
    )
    text, used = dammit.unicode_markup or "", dammit.original_encoding or ""
    require(
        not encoding or used in (encoding.lower(), dammit.detector.sniffed_encoding),
        f"{source.name} is not in the encoding {encoding}. Name another with --encoding.",
    )
    start = text[:4096]
    require(
        len(_CONTROL.findall(start)) <= max(3, len(start) / 50) and not start.startswith("%PDF"),
        f"{source.name} is a binary file, not a table. Save it as CSV, xlsx or Parquet. If it is "
        "text, name its encoding, as in --encoding utf-16-le.",
    )
    if "\r" in text:
        text = re.sub(r"\r\r\n|\r\n?", "\n", text)
    return text.replace("\x00", "").rstrip("\x1a"), used


def is_empty(name: str) -> str:
    return f"{name} is empty. Save or export the table again."
