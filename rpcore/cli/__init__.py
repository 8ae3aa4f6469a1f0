"""Arguments in, exit code out: 0 when done, 2 for bad input, 130 when interrupted."""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        from rpcore.cli.flags import parser
        from rpcore.errors import InputError
        from rpcore.mentions import worded
        from rpcore.views.command import as_flag

        try:
            given = parser().parse_args(arguments)
            given.command(given)
        except InputError as error:
            print(f"rpcore: {worded(error.message, as_flag)}", file=sys.stderr)
            return 2
    except KeyboardInterrupt:
        print("rpcore: interrupted.", file=sys.stderr)
        return 130
    return 0
