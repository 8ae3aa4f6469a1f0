from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.api.streaming import statement_path, transform_file, write_projection
from rpcore.cli.applying import FILE_HELP, add_model, open_model, remark_on, source_of
from rpcore.cli.inputs import options_of
from rpcore.cli.output import progress_bar, say, warn
from rpcore.errors import require
from rpcore.messages import counted
from rpcore.model.model import FittedModel


def add_flags(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    # With nargs="?", a flag could not stand between MODEL and FILE.
    add("file", metavar="FILE", help=FILE_HELP).required = False
    add("--out", type=Path, metavar="REDUCED", help="Ending in .csv, .parquet or .npy.")
    add("--float32", action="store_true", help="Write single precision, in half the bytes.")
    add(
        "--fitted",
        action="store_true",
        help="Give training rows the matrix's own values, which saw their targets, in place of "
        "cross-fitted ones.",
    )
    add(
        "--projection",
        type=Path,
        metavar="CSV",
        help="Write the projection matrix, and beside it how to apply it. FILE is then optional.",
    )


def run(given: Namespace) -> None:
    require(
        bool(given.file) == bool(given.out) and (given.out or given.projection),
        "Give a table and --out for its reduced rows, or --projection for the matrix.",
    )
    statement = given.projection and statement_path(given.projection)
    model = open_model(given, given.out, given.projection, statement)
    if given.out:
        _reduce(given, model)
    else:
        warn(model.warnings)
    if given.projection:
        write_projection(model, given.projection)
        say(f"Wrote the matrix to {given.projection}, and how to apply it to {statement}.")


def _reduce(given: Namespace, model: FittedModel) -> None:
    how = {"float32": given.float32, "fitted": given.fitted}
    how |= {"jobs": given.jobs, "scheduler": given.scheduler}
    source, options = source_of(given), options_of(given)
    with progress_bar() as watch:
        written = transform_file(model, source, given.out, options, watch=watch, **how)
    remark_on(model, written)
    size = f"{counted(written.rows, 'row')} of {counted(written.columns, 'number')}"
    say(f"Wrote {size} to {given.out}.")
