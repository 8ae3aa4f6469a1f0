"""A flag for each declared setting, and the few flags that several commands share."""

from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from rpcore.declarations import Setting, settings_of
from rpcore.messages import worded
from rpcore.report.command import as_flag, spelled

_METAVARS = {int: "N", float: "NUMBER"}


def declared(*kinds: type) -> list[Setting]:
    return [setting for kind in kinds for setting in settings_of(kind).values()]


def add_settings(parser: ArgumentParser, settings: Iterable[Setting]) -> None:
    """A flag that is not given stays None, so the default is the declaration's or the task's."""
    groups = defaultdict(list)
    for setting in settings:
        groups[setting.group].append(setting)
    for title, members in groups.items():
        add = parser.add_argument_group(title.lower()).add_argument
        continued = {setting.continues: setting for setting in members}
        for setting in (setting for setting in members if not setting.continues):
            how = {"help": _help(setting), **_how(setting)}
            if further := continued.get(setting.name):
                text = f"{how['help']} Repeat the flag for {further.label.lower()}."
                how |= {"action": _FirstAndFurther, "const": further.name, "help": text}
            add(setting.flag, dest=setting.name, default=None, **how)


class _FirstAndFurther(Action):
    """Stores a flag's first value under `dest`, and lists its further ones under `const`."""

    def __call__(self, parser: ArgumentParser, given: Namespace, value: Any, *_: Any) -> None:
        if getattr(given, self.dest) is None:
            setattr(given, self.dest, value)
        else:
            setattr(given, self.const, [*getattr(given, self.const, []), value])


def chosen(given: Namespace, *kinds: type) -> dict[str, Any]:
    values = {setting.name: getattr(given, setting.name, None) for setting in declared(*kinds)}
    return {name: value for name, value in values.items() if value is not None}


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, metavar="N", help="Threads. Default: all cores.")


def add_names(parser: ArgumentParser) -> None:
    text = "Let the report name samples. By default it gives only their places in the file."
    parser.add_argument("--names", action="store_true", help=text)


def add_scheduler(parser: ArgumentParser) -> None:
    text = "A Dask scheduler, whose workers are sent the data."
    parser.add_argument("--scheduler", metavar="ADDRESS", help=text)


def _how(setting: Setting) -> dict[str, Any]:
    if setting.type is bool and not setting.words:
        return {"action": "store_true" if setting.default is False else BooleanOptionalAction}
    if setting.type is bool:
        return {"choices": list(setting.words or ())}
    if setting.parse:
        return {"metavar": setting.metavar}
    unnamed = "NAME" if setting.choices else setting.name.split("_")[-1].upper()
    how = {
        "type": _reader(setting),
        "metavar": setting.metavar or _METAVARS.get(setting.type, unnamed),
    }
    if isinstance(setting.metavar, tuple):
        return how | {"nargs": len(setting.metavar)}
    return how | {"action": "append" if setting.is_tuple else "store"}


def _reader(setting: Setting) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        """What is no number stays text: it is one of the setting's words, or its check objects."""
        if setting.type in _METAVARS:
            with suppress(ValueError):
                return setting.type(text)
        return text

    return read


def _help(setting: Setting) -> str:
    parts = [f"{setting.label}.", worded(setting.help, as_flag)]
    if setting.choices and not setting.words:
        names = ", ".join(map(str, setting.choices))
        parts.append(f"{'Any' if setting.is_tuple else 'One'} of {names}.")
    if setting.is_tuple and not setting.parse and not isinstance(setting.metavar, tuple):
        parts.append("Repeat the flag for more.")
    if setting.default not in (None, ()) and setting.type is not bool:
        parts.append(f"Default: {spelled(setting, setting.default)}.")
    return " ".join(parts).replace("%", "%%")
