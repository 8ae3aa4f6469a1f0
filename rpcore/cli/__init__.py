"""Arguments in, exit code out: 0 when done, 2 for bad input, 130 when interrupted."""

import gc
import signal
import sys
from collections.abc import Callable, Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _as_the_program() if arguments is None else _run(arguments)
    except KeyboardInterrupt:
        print("rpcore: interrupted.", file=sys.stderr)
        return 130


def _as_the_program() -> int:
    """Run the command line, and keep the garbage collector off the modules.

    Searching them, as they load and again at the exit, takes a tenth of a small comparison's time.
    """

    def collect_from_here() -> None:
        gc.freeze()
        gc.enable()

    # An exception, so that a job which is stopped removes its unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.disable()
    code = _run(sys.argv[1:], collect_from_here)
    gc.freeze()
    return code


def _run(arguments: Sequence[str], when_loaded: Callable[[], None] = lambda: None) -> int:
    # Here, so that Ctrl-C during the imports gets its one line too.
    from rpcore.cli.output import complain
    from rpcore.cli.parsing import parser
    from rpcore.errors import InputError

    try:
        given = parser(arguments[:1]).parse_args(arguments)
        when_loaded()
        given.command(given)
    except InputError as error:
        complain(error.message)
        return 2
    except MemoryError:
        complain("The memory ran out. Close other programs, or use fewer jobs, rows or columns.")
        return 2
    return 0
