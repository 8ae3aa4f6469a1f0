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


class Drafts:
    """Files that belong together, under hidden names until `replacing` puts them in place."""

    def __init__(self) -> None:
        self.of: dict[Path, Path] = {}

    def path_for(self, path: Path) -> Path:
        """A new, empty file that will become `path`, with the permissions of the one there."""
        with _naming(path):
            path = Path(os.path.realpath(path))
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.of.setdefault(path, _beside(path, "part"))
            draft.touch(exist_ok=False)
            if path.exists():
                shutil.copymode(path, draft)
        return draft

    @contextmanager
    def open(self, path: Path) -> Iterator[IO[bytes]]:
        with _naming(path):
            if _is_special(path):
                with path.open("wb") as stream:
                    yield stream
                return
            with self.path_for(path).open("r+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())

    def write(self, path: Path, data: bytes) -> None:
        with self.open(path) as file:
            file.write(data)


@contextmanager
def replacing() -> Iterator[Drafts]:
    """After an error or an interrupt, every file is as it was."""
    drafts = Drafts()
    try:
        yield drafts
        _put_in_place(drafts.of)
    finally:
        for draft in drafts.of.values():
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    with replacing() as drafts, drafts.open(path) as file:
        yield file


def write_together(contents: Mapping[Path, bytes]) -> None:
    with replacing() as drafts:
        for path, data in contents.items():
            drafts.write(path, data)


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


def _put_in_place(drafts: dict[Path, Path]) -> None:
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
