from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.cli.flags import add_names
from rpcore.cli.inputs import check_outputs
from rpcore.cli.output import say
from rpcore.reading.formats.input_file import InputFile
from rpcore.report.document import report_bytes
from rpcore.storage.files import read_run
from rpcore.storage.writing import write_atomically


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="A run.rpcore.")
    add("--out", required=True, type=Path, metavar="REPORT.html")
    add("--dim", type=int, metavar="D", help="The dimension that the charts open at.")
    add("--overlay", metavar="RUN", help="A second run, whose curves are laid over the first's.")
    add_names(parser)


def run(given: Namespace) -> None:
    check_outputs([(given.out, None)], [given.run, given.overlay])
    saved = read_run(InputFile.from_path(given.run))
    other = read_run(InputFile.from_path(given.overlay)).result if given.overlay else None
    write_atomically(given.out, report_bytes(saved, given.dim, other=other, names=given.names))
    say(f"Wrote {given.out}.")
