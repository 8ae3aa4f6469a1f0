from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.api.encoding import encode_file
from rpcore.cli.applying import FILE_HELP, add_model, open_model, remark_on, source_of
from rpcore.cli.inputs import options_of
from rpcore.cli.output import progress_bar, say
from rpcore.messages import counted


def add_flags(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    text = "Ending in .npy or .parquet, or in .faiss for an index."
    parser.add_argument("--out", required=True, type=Path, metavar="CODES", help=text)


def run(given: Namespace) -> None:
    model, source, options = open_model(given, given.out), source_of(given), options_of(given)
    how = {"jobs": given.jobs, "scheduler": given.scheduler}
    with progress_bar() as watch:
        written = encode_file(model, source, given.out, options, watch=watch, **how)
    remark_on(model, written)
    size = f"{counted(written.rows, 'row')} of {counted(written.columns, 'byte')}"
    say(f"Wrote {size} to {given.out}.")
