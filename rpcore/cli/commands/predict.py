from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.api.streaming import predict_file
from rpcore.cli.applying import FILE_HELP, add_model, open_model, remark_on, source_of
from rpcore.cli.inputs import options_of
from rpcore.cli.output import progress_bar, say, say_table
from rpcore.messages import counted


def add_flags(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--out", required=True, type=Path, metavar="PREDICTIONS.csv")


def run(given: Namespace) -> None:
    options, model = options_of(given), open_model(given, given.out)
    where = {"jobs": given.jobs, "scheduler": given.scheduler}
    with progress_bar() as watch:
        written = predict_file(model, source_of(given), given.out, options, watch=watch, **where)
    remark_on(model, written)
    if written.score:
        say(written.score.text)
        if written.score.confusion is not None:
            say_table(written.score.confusion)
    flagged = f"{written.unusual:,}" if written.unusual else "none"
    say(
        f"Wrote {counted(written.rows, 'prediction')} to {given.out}; "
        f"{flagged} flagged as unlike the training rows."
    )
