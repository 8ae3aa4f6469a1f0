"""Arguments in, exit code out: 0 when done, 2 for bad input, 130 when interrupted."""

import signal
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # An exception, so that a job which is stopped removes its unfinished files.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        print("rpcore: interrupted.", file=sys.stderr)
        return 130


def _run(arguments: Sequence[str]) -> int:
    # Here, so that Ctrl-C during the imports gets its one line too.
    from rpcore.cli.output import complain
    from rpcore.cli.parsing import parser
    from rpcore.errors import InputError

    try:
        given = parser(arguments[:1]).parse_args(arguments)
        given.command(given)
    except InputError as error:
        complain(error.message)
        return 2
    except MemoryError:
        complain("The memory ran out. Close other programs, or use fewer jobs, rows or columns.")
        return 2
    return 0
