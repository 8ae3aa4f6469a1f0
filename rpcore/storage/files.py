"""Saved runs and models, to bytes and back. `docs/formats.md` describes them."""

import os
import secrets
import shutil
from pathlib import Path
from typing import TypeVar

from rpcore.errors import InputError
from rpcore.evaluation.result import Result
from rpcore.models.model import FittedModel
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.archive import pack, unpack
from rpcore.storage.codec import decode, encode

Stored = TypeVar("Stored", Result, FittedModel)

RUN_HOLDS = (
    "A saved run holds every row's target and held-out predictions, two reduced coordinates per "
    "method for one fold's rows, the names of the file, target and classes, the command, and the "
    "notes on reading, which can quote names and single cells. It does not hold the table of "
    "features."
)
MODEL_HOLDS = (
    "A model holds the names of the file, columns, categories and classes, each column's median, "
    "mean and spread, principal directions of the training rows, and fitted weights. k-NN also "
    "keeps every training row's coordinates and target, from which the rows can be rebuilt in "
    "part, or wholly if nothing is reduced; trees keep cut points between training values, and "
    "single rows' targets."
)


def run_bytes(result: Result) -> bytes:
    return pack("rpcore-run", encode(result))


def read_run(source: InputFile) -> Result:
    return _read(source, "rpcore-run", Result)


def model_bytes(model: FittedModel) -> bytes:
    return pack("rpcore-model", encode(model))


def read_model(source: InputFile) -> FittedModel:
    return _read(source, "rpcore-model", FittedModel)


def write_atomically(path: Path, data: bytes) -> None:
    """Afterwards `path` has all of `data`, or is as it was."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device must not be replaced
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Choose another name or folder."
        ) from None


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".rpcore-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read(source: InputFile, kind: str, stored: type[Stored]) -> Stored:
    try:
        record = decode(unpack(kind, source.data), stored)
        record.check()
    except InputError as error:
        raise InputError(f"{source.name} cannot be opened. {error}") from None
    return record
