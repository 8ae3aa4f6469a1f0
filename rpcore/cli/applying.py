"""What `predict` and `transform` share: a model, new rows, and what is said of them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.api.streaming import Source, Written
from rpcore.cli.flags import add_jobs, add_scheduler, add_settings, declared
from rpcore.cli.output import check_outputs, say, warn
from rpcore.data import samples
from rpcore.model.card import describe
from rpcore.model.model import AnyModel
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import LAYOUT, ReadOptions
from rpcore.reading.read import parts_of
from rpcore.storage.files import read_model

FILE_HELP = "A table with the model's columns in any order, or a folder of Parquet parts."


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A file from `rpcore fit`.")
    add_settings(parser, (own for own in declared(ReadOptions) if own.group == LAYOUT))
    add_jobs(parser)
    add_scheduler(parser)


def open_model(given: Namespace, *outputs: Path | None) -> AnyModel:
    is_file = given.file and not given.file.startswith(samples.PREFIX)
    check_outputs(outputs, [given.model, *(parts_of(Path(given.file)) if is_file else ())])
    return read_model(InputFile.from_path(given.model))


def remark_on(model: AnyModel, written: Written) -> None:
    say(f"{describe(model)}.", *written.notes)
    warn(written.warnings)


def source_of(given: Namespace) -> Source:
    return samples.load_named(given.file) if given.file.startswith(samples.PREFIX) else given.file
