"""The command line that gives a comparison's numbers again."""

import shlex
from dataclasses import fields
from typing import Any

from rpcore.declarations import DECLARED
from rpcore.evaluation.dimensions import format_dims
from rpcore.evaluation.settings import Settings
from rpcore.reading.options import SEPARATOR_NAMES, ReadOptions

_ALWAYS = ("methods", "learner", "rpe_members", "rtdr_members", "scale", "seed")
"""Written out even at their defaults, which a later version may change."""


def command_for(file: str, options: ReadOptions, settings: Settings, **files: str | None) -> str:
    """`files` are `labels`, `test` and `test_labels`."""
    words = ["rpcore", "compare", f"./{file}" if file.startswith("-") else file]
    chosen = _changed(options) | files | _changed(settings) | _changed(settings.preprocessing)
    for name, value in chosen.items():
        if value is not None and name != "preprocessing":
            words += _words(name, value)
    return shlex.join([*words, "--out", "results"])


def as_flag(name: str, value: object) -> str:
    """A mention of a setting, as it is typed."""
    if value is not None:
        return " ".join(_words(name, value))
    return DECLARED[name].flag if name in DECLARED else "--" + name.replace("_", "-")


def _changed(choices: Any) -> dict[str, Any]:
    values = {field: getattr(choices, field.name) for field in fields(choices)}
    return {f.name: value for f, value in values.items() if value != f.default or f.name in _ALWAYS}


def _words(name: str, value: Any) -> list[str]:
    flag = "--id" if name == "id_column" else "--" + name.replace("_", "-")
    if name == "samples_in_columns":
        return ["--samples-in", "columns" if value else "rows"]
    if name == "wavelengths":
        return [flag, *map(str, value)]
    if isinstance(value, bool):
        return [flag if value else f"--no-{name}"]
    if name in ("methods", "dims"):
        value = format_dims(value) if name == "dims" else ",".join(value)
    elif name == "separator":
        value = SEPARATOR_NAMES.get(value, value)
    texts = map(str, value if isinstance(value, tuple) else [value])
    return [word for t in texts for word in ([f"{flag}={t}"] if t.startswith("-") else [flag, t])]
