from argparse import ArgumentParser, Namespace

from rpcore.cli.flags import add_scheduler
from rpcore.dashboard.server import serve


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, metavar="N", help="Default: 8501, or the next free one.")
    add("--address", metavar="A", help="Where to listen. Default: this machine only.")
    add("--no-browser", action="store_true", help="Do not open a browser.")
    add_scheduler(parser)


def run(given: Namespace) -> None:
    serve(given.port, given.address, not given.no_browser, given.scheduler)
