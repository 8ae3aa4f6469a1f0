"""Saved runs and models, to bytes and back. `docs/formats.md` describes them."""

from typing import TypeVar

from rpcore.errors import InputError
from rpcore.evaluation.result import Result
from rpcore.models.model import FittedModel
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.archive import pack, unpack
from rpcore.storage.codec import decode, encode
from rpcore.storage.writing import write_atomically  # noqa: F401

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


def _read(source: InputFile, kind: str, stored: type[Stored]) -> Stored:
    try:
        record = decode(unpack(kind, source.data), stored)
        record.check()
    except InputError as error:
        raise InputError(f"{source.name} cannot be opened. {error}") from None
    return record
