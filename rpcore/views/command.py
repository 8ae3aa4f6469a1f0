"""Settings as flags, and the command lines that repeat a comparison and fit its recommendation."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rpcore.declarations import DECLARED, Setting, settings_of
from rpcore.reading.options import FURTHER_FILES, ReadOptions
from rpcore.views.shell import command_line

if TYPE_CHECKING:
    from rpcore.evaluation.result import Result
    from rpcore.evaluation.settings import Settings
    from rpcore.verdict.verdict import Candidate, Run

MODEL_FILE = "model.rpcore"
SEARCH_ONLY = ("methods", "dims", "auto", "prefer")
"""The settings that say what to choose among, of no use once method and dimension are named."""
VALIDATION_GROUPS = (FURTHER_FILES["test"], FURTHER_FILES["test_labels"])
_ALWAYS = ("methods", "learner", "rpe_members", "rtdr_members", "scale", "seed")
"""Written out even at their defaults, which a later version may change."""


def with_commands(
    run: "Run", file: str, options: ReadOptions, settings: "Settings", **files: str | None
) -> "Run":
    """`settings` are those asked for. After a search, the result has those that it chose."""
    result, own = run.result, run.verdict.recommendation
    command = command_for(file, options, settings, result.task, **files)
    fit = _fit_command(file, options, result, own, files.get("labels")) if own else ""
    return run._replace(result=replace(result, command=command, fit_command=fit))


def command_for(
    file: str,
    options: ReadOptions,
    settings: "Settings",
    task: str | None,
    **files: str | None,
) -> str:
    """`files` are `labels`, `test` and `test_labels`."""
    words = [*_reading(file, options, files), *_choosing(settings, task)]
    return command_line(["rpcore", "compare", *words, "--out", "results"])


def as_flag(name: str, value: object) -> str:
    """A mention of a setting, as it is typed."""
    declared = DECLARED.get(name) or Setting(None, "", "", flag="--" + name.replace("_", "-"))
    return declared.flag if value is None else command_line(_words(declared, value))


def spelled(declared: Setting, value: Any) -> str:
    """One value as it is typed. Text is taken to be typed already."""
    if declared.spell and not isinstance(value, str):
        return declared.spell(value)
    words = (word for word, meant in (declared.words or {}).items() if meant == value)
    return next(words, str(value))


def _fit_command(
    file: str, options: ReadOptions, result: "Result", own: "Candidate", labels: str | None
) -> str:
    words = [
        *_reading(file, options, {"labels": labels}, VALIDATION_GROUPS),
        *("--method", own.method),
        *(("--dim", str(own.dimension)) if own.dimension else ()),
        *_choosing(result.settings, result.task, SEARCH_ONLY),
    ]
    return command_line(["rpcore", "fit", *words, "--out", MODEL_FILE])


def _reading(
    file: str, options: ReadOptions, files: dict[str, str | None], omitted: Collection[str] = ()
) -> Iterator[str]:
    yield _path(file)
    for name, path in files.items():
        if path:
            yield from (as_flag(name, None), _path(path))
    for name, declared in settings_of(ReadOptions).items():
        if getattr(options, name) != declared.default and declared.group not in omitted:
            yield from _words(declared, getattr(options, name))


def _choosing(settings: "Settings", task: str | None, omitted: Collection[str] = ()) -> list[str]:
    words = []
    for choices in (settings, settings.preprocessing):
        kind: type = type(choices)
        for name, declared in settings_of(kind).items():
            value, applies = getattr(choices, name), not declared.tasks or task in declared.tasks
            if applies and name not in omitted and (name in _ALWAYS or value != declared.default):
                words += _words(declared, value)
    return words


def _path(path: str) -> str:
    """Every shell takes forward slashes."""
    return ("./" if path.startswith("-") else "") + path.replace(os.sep, "/")


def _words(declared: Setting, value: Any) -> list[str]:
    flag = declared.flag
    if isinstance(value, bool) and not declared.words:
        return [flag if value else flag.replace("--", "--no-", 1)]
    items = value if isinstance(value, tuple | list) and not declared.spell else [value]
    texts = [spelled(declared, item) for item in items]
    if isinstance(declared.metavar, tuple):
        return [flag, *texts]
    return [word for text in texts for word in _given(flag, text)]


def _given(flag: str, text: str) -> list[str]:
    """Apart, `-x` would pass for a flag, and Windows PowerShell would drop an empty word."""
    return [f"{flag}={text}"] if text[:1] in ("", "-") else [flag, text]
