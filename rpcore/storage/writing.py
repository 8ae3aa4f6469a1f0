"""Writing that loses nothing: new files take the place of old ones only once all are whole."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from rpcore.errors import InputError, require
from rpcore.storage.archive import KINDS, kind_of_file

TABLE = "table"
_TABLE_SUFFIXES = {
    *(
        ".csv",
        ".tsv",
        ".tab",
        ".dat",
        ".data",
        ".xlsx",
        ".xlsm",
        ".xls",
        ".ods",
        ".parquet",
        ".npy",
    ),
    *(".npz", ".h5ad", ".h5", ".mtx", ".arff", ".gct", ".cls", ".mat", ".rds", ".rdata", ".biom"),
    *(".txt", ".gz", ".zip"),
}
Drafts = dict[Path, Path]
"""For each file, the hidden one beside it that will take its place."""


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """After an error or an interrupt, `path` is as it was."""
    with _replacing() as drafts, _draft_of(path, drafts) as file:
        yield file


def write_together(contents: Mapping[Path, bytes]) -> None:
    """After an error or an interrupt, every one of the files is as it was."""
    with _replacing() as drafts:
        for path, data in contents.items():
            with _draft_of(path, drafts) as file:
                file.write(data)


def write_atomically(path: Path, data: bytes) -> None:
    write_together({path: data})


def require_writable(path: Path) -> None:
    """Try it before the work, and leave nothing behind. Permissions miss a read-only disk."""
    with _naming(path):
        require(not path.is_dir(), f"{path} is a folder. Name a file in it.")
        if _is_special(path):
            return
        folder = next(above for above in Path(os.path.realpath(path)).parents if above.exists())
        require(folder.is_dir(), f"{path.parent} cannot be a folder: {folder.name} is a file.")
        with tempfile.TemporaryFile(buffering=0, dir=folder) as trial:
            trial.write(b"room")


def require_replaceable(path: Path, kind: str | None) -> None:
    """Refuse to put a model, a run, a `TABLE` or something else (None) in the place of another."""
    if not path.is_file() or not path.stat().st_size:
        return
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    found = kind_of_file(path) or (TABLE if suffixes & _TABLE_SUFFIXES else None)
    require(
        found in (kind, None),
        f"{path} is a {KINDS.get(found or '', found)}, and writing would destroy it. Choose "
        "another name, or delete it first.",
    )


@contextmanager
def _replacing() -> Iterator[Drafts]:
    drafts: Drafts = {}
    try:
        yield drafts
        _put_in_place(drafts)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


@contextmanager
def _draft_of(path: Path, drafts: Drafts) -> Iterator[IO[bytes]]:
    with _naming(path):
        if _is_special(path):
            with path.open("wb") as stream:
                yield stream
            return
        path = Path(os.path.realpath(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        drafts[path] = _beside(path, "part")
        with drafts[path].open("x+b") as file:
            if path.exists():
                shutil.copymode(path, drafts[path])
            yield file
            file.flush()
            os.fsync(file.fileno())


def _put_in_place(drafts: Drafts) -> None:
    """All old files step aside before the first new one comes, so that not even a killed process
    leaves the two mixed. A single file needs no such step."""
    aside = {path: _beside(path, "old") for path in drafts if len(drafts) > 1 and path.exists()}
    with ExitStack() as undo:
        for path, old in aside.items():
            undo.callback(_move_back, old, path)
            with _naming(path):
                path.replace(old)
        for path, draft in drafts.items():
            if len(drafts) > 1:
                undo.callback(path.unlink, missing_ok=True)
            with _naming(path):
                draft.replace(path)
        undo.pop_all()
    for old in aside.values():
        old.unlink()


def _move_back(old: Path, path: Path) -> None:
    if old.exists():
        old.replace(path)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".rpcore-{secrets.token_hex(8)}.{suffix}")


def _is_special(path: Path) -> bool:
    """A pipe or a device is written to, and must not be replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InterruptedError:  # cancelled work
        raise
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. Choose another name or folder."
        ) from None
