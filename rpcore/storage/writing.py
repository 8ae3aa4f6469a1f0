"""Writes without loss: new files take the place of old ones only once all are whole."""

import os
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
    *(".csv", ".tsv", ".tab", ".dat", ".data", ".txt", ".gz", ".zip", ".arff", ".gct", ".cls"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".npy", ".npz", ".h5ad", ".h5", ".mtx"),
    *(".mat", ".rds", ".rdata", ".biom"),
}
Drafts = dict[Path, Path]
"""For each file, the new one that will take its place, in a hidden folder beside it."""


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file to write. After an error or an interrupt, `path` is as it was."""
    drafts: Drafts = {}
    with _naming(path), ExitStack() as folders:
        with _draft_of(path, drafts, folders) as file:
            yield file
        _put_in_place(drafts)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write several files. After an error or an interrupt, every one is as it was."""
    drafts: Drafts = {}
    with ExitStack() as folders:
        for path, data in contents.items():
            with _naming(path), _draft_of(path, drafts, folders) as file:
                file.write(data)
        _put_in_place(drafts)


def write_atomically(path: Path, data: bytes) -> None:
    write_together({path: data})


def require_writable(path: Path) -> None:
    """Try writing before the work, and leave nothing. Permissions miss a read-only disk."""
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
def _draft_of(path: Path, drafts: Drafts, folders: ExitStack) -> Iterator[IO[bytes]]:
    if _is_special(path):
        with path.open("wb") as stream:
            yield stream
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = folders.enter_context(tempfile.TemporaryDirectory(prefix=".rpcore-", dir=path.parent))
    drafts[path] = Path(folder, "new")
    with drafts[path].open("x+b") as file:
        if path.exists():
            shutil.copymode(path, drafts[path])
        yield file
        file.flush()
        os.fsync(file.fileno())


def _put_in_place(drafts: Drafts) -> None:
    """Rename the drafts, and undo that if one fails, as it does when Excel holds a file open.

    All old files step aside before the first new one comes, so that not even a killed process
    leaves the two mixed. A single file needs no such step.
    """
    are_several = len(drafts) > 1
    replaced = [path for path in drafts if are_several and path.exists()]
    aside = {path: drafts[path].parent.with_suffix(".old") for path in replaced}
    with ExitStack() as undo:
        for path, old in aside.items():
            undo.callback(_move_back, old, path)
            with _naming(path):
                path.replace(old)
        for path, draft in drafts.items():
            if are_several:
                undo.callback(path.unlink, missing_ok=True)
            with _naming(path):
                draft.replace(path)
        undo.pop_all()
    for old in aside.values():
        old.unlink()


def _move_back(old: Path, path: Path) -> None:
    if old.exists():
        old.replace(path)


def _is_special(path: Path) -> bool:
    """Tell a pipe or a device, which is written to and must not be replaced."""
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
