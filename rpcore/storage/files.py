"""Saved runs and models, to bytes and back. `docs/formats.md` describes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from rpcore.errors import InputError, require_intact
from rpcore.evaluation.verdict.digest import digested
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.evaluation.verdict.words import on_replicates
from rpcore.messages import Message
from rpcore.model.model import FittedModel
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage import migrations, records
from rpcore.storage.archive import MODEL, RUN, Archive, pack, unpack
from rpcore.storage.shapes import ArraysToWrite, Shape

RUN_HOLDS = (
    "A saved run holds every sample's name, target, group and held-out predictions, two reduced "
    "coordinates per method for held-out rows, the names of the file, target, classes and leading "
    "columns, the commands with their folders, and the verdict and notes, which can quote single "
    "cells. It does not hold the table of features."
)
MODEL_HOLDS = (
    "A model holds no sample's name and no folder. It holds the names of the file, columns, "
    "categories and classes, each column's median, mean and spread, principal directions of the "
    "training rows, and fitted weights. With a target, it can tell whether a given row was a "
    "training row, and it keeps those rows' cross-fitted coordinates. k-NN and kernel ridge also "
    "keep training rows' coordinates, and k-NN their targets, from which the rows can be rebuilt "
    "in part, or wholly if nothing is reduced; trees keep cut points between training values, and "
    "single rows' targets. Its warnings can quote single cells."
)


def run_bytes(run: RunResult) -> bytes:
    return _packed(RUN, records.RUN, replace(run, result=digested(run.result)))


def read_run(source: InputFile) -> RunResult:
    """A run that was saved without a verdict is judged from what it holds."""
    with _naming(source):
        run = _unpacked(RUN, records.RUN, source)
        run.result.check()
        require_intact(run.regrouped is None or run.regrouped.method in run.result.settings.methods)
        if run.verdict is not None:
            records.check_verdict(run.result, run.verdict)
            return run
        verdict = judge(run.result)
    cautions = (*verdict.cautions, *on_replicates(run.regrouped))
    return replace(run, verdict=replace(verdict, cautions=cautions))


def model_bytes(model: FittedModel) -> bytes:
    return _packed(MODEL, records.MODEL, model)


def read_model(source: InputFile) -> FittedModel:
    with _naming(source):
        model = _unpacked(MODEL, records.MODEL, source)
        model.check()
    return model


def _packed(kind: str, shape: Shape, value: object) -> bytes:
    content = shape.write(value, arrays := ArraysToWrite())
    return pack(kind, Archive(content, arrays.entries))


def _unpacked(kind: str, shape: Shape, source: InputFile) -> Any:
    archive = migrations.current(kind, unpack(kind, source.data))
    return shape.read(archive.content, archive.arrays)


@contextmanager
def _naming(source: InputFile) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(Message("{} cannot be opened. {}", source.name, error.message)) from None
