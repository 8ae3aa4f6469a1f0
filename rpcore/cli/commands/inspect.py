import json
from argparse import ArgumentParser, Namespace
from typing import Any

from rpcore.cli.inputs import add_table, options_of, read
from rpcore.cli.output import say
from rpcore.messages import worded
from rpcore.reading import inspection
from rpcore.report.command import VALIDATION_GROUPS, as_flag


def add_flags(parser: ArgumentParser) -> None:
    add_table(parser, VALIDATION_GROUPS)
    parser.add_argument("--json", action="store_true", help="Print JSON.")


def run(given: Namespace) -> None:
    dataset, table = read(given, options_of(given))
    if given.json:
        say(*json.dumps(_with_flags(inspection.inspect(dataset, table)), indent=2).split("\n"))
    else:
        say(*inspection.describe(dataset, table))


def _with_flags(content: Any) -> Any:
    if isinstance(content, dict):
        return {key: _with_flags(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_with_flags(item) for item in content]
    return worded(content, as_flag) if isinstance(content, str) else content
