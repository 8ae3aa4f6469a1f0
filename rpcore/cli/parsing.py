"""The commands, each of which is imported only when it runs."""

import argparse
from collections.abc import Collection
from importlib import import_module
from typing import NoReturn

from rpcore import __version__
from rpcore.cli.output import say
from rpcore.errors import InputError

COMMANDS = {
    "app": "Serve the dashboard.",
    "inspect FILE": "Show what is understood of a table.",
    "compare FILE --out DIR": "Score every method at every dimension, and recommend one.",
    "report RUN --out REPORT.html": "Write the report of a saved run, without refitting.",
    "fit FILE --method M --dim D --out MODEL": "Fit one method on all rows, and save the model.",
    "transform MODEL FILE --out REDUCED": "Write the reduced rows of a table.",
    "encode MODEL FILE --out CODES": "Write the reduced rows as packed codes, or as a faiss index.",
    "predict MODEL FILE --out PREDICTIONS.csv": "Predict for the rows of a new table.",
    "reproduce NAME --out DIR": "Run a published experiment, and compare its figures with ours.",
}
"""Each has a module in `commands`, with `add_flags` and `run`."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        say()  # the help may have gone into a closed pipe
        super().exit(status, message)


def parser(needed: Collection[str] | None = None) -> argparse.ArgumentParser:
    """Only the `needed` commands are imported and have their flags; by default, all."""
    top = _Parser(
        prog="rpcore",
        description="See how far a wide table can be reduced, and by which method.",
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"rpcore {__version__}")
    verbs = top.add_subparsers(required=True, metavar="COMMAND")
    for usage, text in COMMANDS.items():
        name = usage.split()[0]
        of_verb = verbs.add_parser(
            name, usage=f"rpcore {usage} [options]", help=text, description=text, allow_abbrev=False
        )
        if needed is None or name in needed:
            command = import_module(f"rpcore.cli.commands.{name}")
            command.add_flags(of_verb)
            of_verb.set_defaults(command=command.run)
    return top
