"""What `predict` and `transform` share: a model, new rows, and what is said of them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.api.streaming import Labelled, RowSource, Written
from rpcore.cli.flags import add_jobs, add_scheduler, add_settings, declared
from rpcore.cli.inputs import check_outputs
from rpcore.cli.output import say, warn
from rpcore.data import samples
from rpcore.errors import require
from rpcore.model.card import describe
from rpcore.model.model import FittedModel
from rpcore.model.transforming import numbers_read
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import LAYOUT, ReadOptions
from rpcore.reading.read import holds_features, parts_of
from rpcore.storage.files import read_model
from rpcore.storage.writing import TABLE

FILE_HELP = "A table with the model's columns in any order, or a folder of Parquet parts."


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A file from `rpcore fit`.")
    add_settings(parser, (setting for setting in declared(ReadOptions) if setting.group == LAYOUT))
    text = "A table with the rows' covariates, subjects or targets, joined by sample name."
    parser.add_argument("--labels", metavar="FILE", help=text)
    add_jobs(parser)
    add_scheduler(parser)


def open_model(given: Namespace, *outputs: Path | None) -> FittedModel:
    """Open the model, and refuse tables to write that would replace its data."""
    is_file = given.file and not given.file.startswith(samples.PREFIX)
    parts = [given.file, *parts_of(given.file)] if is_file else []
    check_outputs(((path, TABLE) for path in outputs), [given.model, given.labels, *parts])
    model = read_model(InputFile.from_path(given.model))
    # A model that keeps every column writes a table with all of them, which may be replaced.
    keeps_all = numbers_read(model) >= len(model.schema.features)
    for path in filter(None, outputs):
        require(
            (keeps_all and path.name != model.name)
            or _is_matrix(path)
            or not holds_features(path, model.schema),
            f"{path} holds the columns that the model was fitted on, and writing would destroy it. "
            "Choose another name.",
        )
        require(
            not (
                is_file
                and path.suffix == ".parquet"
                and Path(given.file).resolve() in path.resolve().parents
            ),
            f"{path} would become a part of the folder that is being read. Put it elsewhere.",
        )
    return model


def _is_matrix(path: Path) -> bool:
    """Tell whether a file is a projection matrix, whose first column names all the features."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        headings = file.read(200).split(",")
    return headings[0] == "feature" and "centre" in headings


def remark_on(model: FittedModel, written: Written) -> None:
    say(f"{describe(model)}.", *written.notes)
    warn(written.warnings)


def source_of(given: Namespace) -> RowSource:
    if given.file.startswith(samples.PREFIX):
        return samples.load_named(given.file)
    return Labelled(given.file, given.labels) if given.labels else given.file
