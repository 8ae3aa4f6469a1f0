"""The flags that can change a score. Only `compare` and `fit` pay for importing their settings."""

from argparse import ArgumentParser, Namespace
from typing import Any

from rpcore.cli.flags import add_settings, chosen, declared
from rpcore.cli.output import warn
from rpcore.data.preprocessing import Preprocessing
from rpcore.evaluation.settings import Settings, settings_for


def add_choices(parser: ArgumentParser) -> None:
    add_settings(parser, declared(Preprocessing, Settings))


def choices_of(given: Namespace) -> dict[str, Any]:
    choices = chosen(given, Settings, Preprocessing)
    settings_for(None, **choices)  # a mistyped flag is refused before a large table is read
    return choices


def settings_of_task(task: str | None, choices: dict[str, Any]) -> Settings:
    table = "with a target" if task else "without a target"
    warn(
        f"{setting.flag} has no effect on a table {table}."
        for setting in declared(Settings, Preprocessing)
        if setting.name in choices and setting.tasks and task not in setting.tasks
    )
    return settings_for(task, **choices)
