"""Keeps a browser's finished runs and models on disk, as ordinary saved files.

Beside each lies a JSON file of its inputs, which names and digests the uploads but holds none.
"""

import json
import logging
import secrets
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from platformdirs import user_data_path

from rpcore.dashboard.shelf import Inputs, Made, Stamp
from rpcore.dashboard.wording import DECLARED
from rpcore.errors import InputError
from rpcore.evaluation.settings import SEARCH_ONLY
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.writing import write_atomically

T = TypeVar("T")
_PRIVATE_FOLDER, _PRIVATE_FILE = 0o700, 0o600


@dataclass(eq=False)
class Folder:
    """A workspace's private folder, which is made when there is something to keep."""

    name: str
    trouble: str = ""
    """Why the latest file could not be written or read."""
    is_erased: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def path(self) -> Path:
        return user_data_path("rpcore", appauthor=False) / "workspaces" / self.name

    def write(self, name: str, data: bytes) -> None:
        self.path.parents[2].mkdir(parents=True, exist_ok=True)
        for folder in (self.path.parents[1], self.path.parent, self.path):
            folder.mkdir(_PRIVATE_FOLDER, exist_ok=True)
        write_atomically(self.path / name, data)
        (self.path / name).chmod(_PRIVATE_FILE)

    def erase(self) -> None:
        """Delete the folder for good: a job that is still ending cannot bring it back."""
        with self.lock:
            self.is_erased = True
            if self.path.exists():
                shutil.rmtree(self.path)


@dataclass(eq=False)
class SavedFiles(Generic[T]):
    """The files of one shelf, such as `run-3-1f2e3d4c.rpcore`.

    The random part keeps two servers that share the folder from replacing each other's files.
    """

    folder: Folder
    noun: str
    to_bytes: Callable[[T], bytes]
    read: Callable[[InputFile], T]
    _stems: dict[int, str] = field(default_factory=dict)

    def load(self) -> list[Made[T]]:
        """Read all that was kept, the oldest first. A file that is refused is left where it is."""
        found = []
        for path in self.folder.path.glob(f"{self.noun}-*.json"):
            try:
                about = json.loads(path.read_bytes())
                inputs = {name: _from_json(value) for name, value in about["inputs"].items()}
                value = self.read(InputFile.from_path(path.with_suffix(".rpcore")))
                found.append((int(about["number"]), path.stem, value, _completed(inputs)))
            except (InputError, OSError, ValueError, KeyError, TypeError):
                logging.getLogger(__name__).exception("%s cannot be opened", path)
                self.folder.trouble = (
                    f"An earlier {self.noun} cannot be opened. The server's log says why."
                )
        made: list[Made[T]] = []
        for number, stem, value, given in sorted(found, key=lambda entry: entry[:2]):
            made.append(Made(value, given, max(number, made[-1].number + 1 if made else 1)))
            self._stems[made[-1].number] = stem
        return made

    def save(self, made: Made[T]) -> None:
        stem = f"{self.noun}-{made.number}-{secrets.token_hex(4)}"
        about = json.dumps({"number": made.number, "inputs": made.inputs}, default=vars, indent=1)
        with self.folder.lock:
            if self.folder.is_erased:
                return
            try:
                self.folder.write(f"{stem}.rpcore", self.to_bytes(made.value))
                self.folder.write(f"{stem}.json", about.encode())
            except (InputError, OSError):
                logging.getLogger(__name__).exception("A %s cannot be saved", self.noun)
                self.folder.trouble = (
                    f"The server could not save the latest {self.noun}, so a restart would lose "
                    "it. Download it to be safe."
                )
            else:
                self._stems[made.number], self.folder.trouble = stem, ""

    def remove(self, number: int) -> None:
        if stem := self._stems.pop(number, None):
            for suffix in (".json", ".rpcore"):
                (self.folder.path / (stem + suffix)).unlink(missing_ok=True)


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return Stamp(**value)
    return tuple(value) if isinstance(value, list) else value


def _completed(inputs: Inputs) -> Inputs:
    """Give the settings that rpcore has gained since their defaults."""
    gained = DECLARED.keys() - inputs.keys() - set(SEARCH_ONLY)
    return {**inputs, **{name: DECLARED[name].default for name in gained}}
