"""Writes settings as flags, and the command lines that repeat a comparison and fit its choice."""

import os
import re
import shlex
import subprocess
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from rpcore.declarations import DECLARED, Setting, settings_of
from rpcore.messages import FOLDERS, Private, concatenated, message_parts, private
from rpcore.reading.options import FURTHER_FILES, ReadOptions

if TYPE_CHECKING:
    from rpcore.evaluation.settings import Settings
    from rpcore.evaluation.verdict.verdict import RunResult

_NOT_IN_A_FILE_NAME = re.compile(r"[^\w.-]+")
VALIDATION_GROUPS = (FURTHER_FILES["test"], FURTHER_FILES["test_labels"])
_ALWAYS = ("methods", "learner", "rpe_members", "rtdr_members", "scale", "seed")
"""Written out even at their defaults, which a later version may change."""


def command_line(words: Iterable[str]) -> str:
    """Quote the words for this system's shell. Private ones stay private."""

    def quote(word: str) -> str:
        if isinstance(part := message_parts(word)[0], Private):
            return private(command_line([part.text]), command_line([part.stand_in]), part.kind)
        return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)

    return concatenated(map(quote, words), " ")


def with_commands(
    run: "RunResult",
    file: str,
    options: ReadOptions,
    settings: "Settings",
    excluded: Sequence[str] = (),
    **files: str | None,
) -> "RunResult":
    """Add the commands that repeat a run and fit its recommendation.

    `settings` are those asked for: after a search, the result has those that it chose. `excluded`
    are the places of the excluded samples, and `files` are `labels`, `test` and `test_labels`.
    """
    from rpcore.evaluation.settings import SEARCH_ONLY  # `inspect` and `transform` do without it

    result, choice = run.result, run.verdict.recommendation
    excluding = _excluding(options.exclude, excluded)
    words = [
        *_reading(file, options, files),
        *_choosing(settings, result.task, settings.left_to_search),
    ]
    command = command_line(["rpcore", "compare", *words]) + excluding + " --out results"
    if choice is None:
        return replace(run, command=command)
    words = [
        *_reading(file, options, {"labels": files.get("labels")}, VALIDATION_GROUPS),
        *("--method", choice.method),
        *(("--dim", str(choice.dimension)) if choice.dimension else ()),
        *(("--bits", str(choice.bits)) if choice.is_rounded else ()),
        *_choosing(result.settings, result.task, (*SEARCH_ONLY, "bits")),
    ]
    out = model_file(file, result.about.target, choice.method, choice.dimension)
    if choice.is_rounded:
        out = out.removesuffix(".rpcore") + f"-{choice.bits}bit.rpcore"
    fit = command_line(["rpcore", "fit", *words]) + excluding + f" {command_line(['--out', out])}"
    return replace(run, command=command, fit_command=fit)


def model_file(table: str, target: str | None, method: str, dimension: int | None) -> str:
    """Name a model's file after its table and its choice, so that no other model replaces it."""
    stem = re.sub(r"(\.(gz|bz2|xz|zip|zst))?$", "", PurePath(table).name, flags=re.IGNORECASE)
    parts = (PurePath(stem).stem[:60], (target or "")[:30], method, str(dimension or ""))
    return _NOT_IN_A_FILE_NAME.sub("-", "-".join(filter(None, parts))).strip("-.") + ".rpcore"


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


def _excluding(names: Sequence[str], places: Sequence[str]) -> str:
    """Return the flags that exclude samples: by name for the user, and by place for others."""
    if not names:
        return ""
    by_name, by_place = (f" {as_flag('exclude', tuple(texts))}" for texts in (names, places))
    return private(by_name, by_place)


def _reading(
    file: str, options: ReadOptions, files: dict[str, str | None], omitted: Collection[str] = ()
) -> Iterator[str]:
    yield _path(file)
    for name, path in files.items():
        if path:
            yield from (as_flag(name, None), _path(path))
    for name, declared in settings_of(ReadOptions).items():
        is_set = getattr(options, name) != declared.default
        if is_set and declared.group not in omitted and name != "exclude":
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
    """Spell a path with the forward slashes that every shell takes. Its folder is private."""
    path, name = (
        ("./" if text.startswith("-") else "") + text.replace(os.sep, "/")
        for text in (path, PurePath(path).name)
    )
    return path if path == name else private(path, name, FOLDERS)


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
