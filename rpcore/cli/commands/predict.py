from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.cli.inputs import add_layout, options_of
from rpcore.cli.output import check_outputs, say
from rpcore.models.predicting import prediction_table
from rpcore.reading.read import InputFile, read_rows
from rpcore.storage.files import read_model
from rpcore.storage.writing import write_atomically
from rpcore.views.export import csv_bytes
from rpcore.wording import counted


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="A file from `rpcore fit`.")
    add("file", metavar="FILE", help="A table with the model's columns, in any order.")
    add("--out", required=True, type=Path, metavar="PREDICTIONS.csv")
    add_layout(parser)


def run(given: Namespace) -> None:
    check_outputs([given.out], [given.model, given.file])
    model = read_model(InputFile.from_path(given.model))
    rows = read_rows(InputFile.from_path(given.file), model.schema, options_of(given))
    table = prediction_table(model, rows)
    write_atomically(given.out, csv_bytes(table))
    say(
        *rows.notes,
        f"Wrote {counted(len(table), 'prediction')} to {given.out}; "
        f"{table['unusual'].sum():,} flagged as unlike the training rows.",
    )
