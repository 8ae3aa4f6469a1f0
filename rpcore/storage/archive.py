"""Packs runs and models, each as a zip archive of one JSON manifest and `.npy` arrays.

Reading takes memory in proportion to the file's size, whatever its headers claim.
"""

import io
import json
import math
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rpcore import __version__
from rpcore.data.limits import MAX_BYTES, MAX_LINES
from rpcore.errors import require
from rpcore.reading.formats.input_file import refusing_damage
from rpcore.reading.formats.numpy_files import read_header, read_values

VERSION = 3
MANIFEST = "manifest.json"
RUN, MODEL = "rpcore-run", "rpcore-model"
KINDS = {RUN: "saved run", MODEL: "model"}
_MAX_MANIFEST_BYTES = 2**26
_MAX_ENTRIES = 100_000
_GROWTH, _ALLOWANCE = 10, 2**23
"""Entries are written uncompressed. A file that was zipped again may unpack to this much more."""
_DTYPES = ("<f2", "<f4", "<f8", "|i1", "<i2", "<i4", "<i8", "|u1", "<u2", "<u4", "|b1")
_MAX_HEADER_BYTES = 256
_LONGEST_EMPTY = 10_000
_NAME = "The file"
_CURES = {
    RUN: "Give the run.rpcore that a comparison wrote.",
    MODEL: "Give a file that `rpcore fit` or the dashboard saved as a model.",
}


@dataclass(frozen=True, eq=False)
class Archive:
    content: Any
    """JSON, in which each array stands as the name of its entry."""
    arrays: dict[str, np.ndarray]
    version: int = VERSION


def pack(kind: str, archive: Archive) -> bytes:
    """Return the file's bytes, which are always the same for the same archive."""
    header = {"format": kind, "version": archive.version, "written_by": f"rpcore {__version__}"}
    manifest = json.dumps({**header, "content": archive.content}, allow_nan=False).encode()
    too_large = (
        f"The {KINDS[kind]} would be too large to open again (the limit is "
        f"{MAX_BYTES / 2**20:,.0f} MiB). Use fewer members, dimensions or repeats."
    )
    size = sum(array.nbytes + 512 for array in archive.arrays.values()) + len(manifest) + 512
    require(size <= MAX_BYTES and len(manifest) <= _MAX_MANIFEST_BYTES, too_large)
    require(len(archive.arrays) < _MAX_ENTRIES, too_large)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for name, array in archive.arrays.items():
            with file.open(zipfile.ZipInfo(name), "w") as entry:
                np.lib.format.write_array(entry, array, (1, 0), allow_pickle=False)
    return buffer.getvalue()


def unpack(kind: str, data: bytes) -> Archive:
    """Raise `InputError` unless `data` is a whole archive of this kind."""
    require(data.startswith(b"PK"), _foreign(kind))
    require(len(data) <= MAX_BYTES, _oversized(kind))
    with refusing_damage(_NAME, KINDS[kind]), zipfile.ZipFile(io.BytesIO(data)) as file:
        entries = {entry.filename: entry for entry in file.infolist()}
        require(MANIFEST in entries, _foreign(kind))
        require(_is_modest(entries, len(data)), _oversized(kind))
        manifest = json.loads(_read(file, entries[MANIFEST]))
        _check_header(kind, manifest)
        names = [name for name in entries if name.endswith(".npy")]
        arrays = {name: _array(_read(file, entries[name])) for name in names}
        return Archive(manifest.get("content"), arrays, manifest["version"])


def kind_of_file(path: Path) -> str | None:
    """Return `RUN` or `MODEL` for a file that is one, from the start of its manifest."""
    with suppress(Exception), zipfile.ZipFile(path) as file, file.open(MANIFEST) as text:
        start = text.read(100).decode()
        return next((kind for kind in KINDS if f'"{kind}"' in start), None)
    return None


def _foreign(kind: str) -> str:
    return f"This is not an rpcore {KINDS[kind]}. {_CURES[kind]}"


def _oversized(kind: str) -> str:
    return f"The file unpacks to more than a {KINDS[kind]} can hold. Use it as rpcore saved it."


def _is_modest(entries: dict[str, zipfile.ZipInfo], packed: int) -> bool:
    unpacked = sum(entry.file_size for entry in entries.values())
    return (
        len(entries) <= _MAX_ENTRIES
        and entries[MANIFEST].file_size <= _MAX_MANIFEST_BYTES
        and unpacked <= min(MAX_BYTES, _GROWTH * packed + _ALLOWANCE)
    )


def _read(file: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # `zipfile` stops at the stated size only when asked for that size, and only for deflate.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with file.open(entry) as stream:
        return stream.read(entry.file_size)


def _check_header(kind: str, manifest: Any) -> None:
    require(isinstance(manifest, dict) and str(manifest.get("format")) in KINDS, _foreign(kind))
    found, version = manifest["format"], manifest.get("version")
    require(found == kind, f"This is a {KINDS[found]}, not a {KINDS[kind]}. {_CURES[kind]}")
    if type(version) is not int or version < 1:
        raise ValueError
    require(
        version <= VERSION,
        f"The file is of format version {version}, from a newer rpcore; this one reads up to "
        f"version {VERSION}. Upgrade rpcore.",
    )


def _array(data: bytes) -> np.ndarray:
    """Read one entry, if it holds exactly the plain numbers that its header announces."""
    stream = io.BytesIO(data)
    shape, _, dtype = header = read_header(_NAME, stream, _MAX_HEADER_BYTES)
    size = math.prod(shape)
    # An empty array could otherwise claim any length. The longest is the `y` of no target.
    longest = 2 * MAX_LINES if shape[1:] == (0,) else max(size, _LONGEST_EMPTY)
    is_whole = stream.tell() + size * dtype.itemsize == len(data)
    if dtype.str not in _DTYPES or not is_whole or max(shape, default=0) > longest:
        raise ValueError
    return read_values(_NAME, stream, header)
