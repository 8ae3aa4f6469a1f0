"""Writes settings as flags, and the command lines that repeat a comparison and fit its choice."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rpcore.declarations import DECLARED, Setting, settings_of
from rpcore.reading.options import FURTHER_FILES, ReadOptions

if TYPE_CHECKING:
    from rpcore.evaluation.results import SweepResult
    from rpcore.evaluation.settings import Settings
    from rpcore.evaluation.verdict.verdict import Candidate, RunResult

_BARE = re.compile(r"[\w+=:./-][\w+=:,./-]*(?<!,)")
_ACTS_IN_DOUBLE_QUOTES = re.compile(r'["`“”„]|\$[^ )]|![^ ]|\\(?:\\|\$|\Z)')
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\udc80-\udcff]")
"""The last range stands for the bytes of a file name that are not UTF-8."""


def command_line(words: Iterable[str], windows: bool = os.name == "nt") -> str:
    """Double quotes are all that the shells share. A word that they cannot protect, such as one
    with a `$`, is quoted for the system that writes the line."""
    return " ".join(_quoted(word, windows) for word in words)


def _quoted(word: str, windows: bool) -> str:
    if _BARE.fullmatch(word):
        return word
    if not (_ACTS_IN_DOUBLE_QUOTES.search(word) or _UNPRINTABLE.search(word)):
        return f'"{word}"'
    return _for_cmd(word) if windows else _for_sh(word)


def _for_cmd(word: str) -> str:
    """Backslashes are doubled where a quote follows, and only there."""
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def _for_sh(word: str) -> str:
    if not _UNPRINTABLE.search(word) or word.endswith("\n"):  # `$()` would drop that line end
        return shlex.quote(word)

    def octal(found: re.Match[str]) -> str:
        return "".join(f"\\0{byte:03o}" for byte in os.fsencode(found[0]))

    escaped = _UNPRINTABLE.sub(octal, word.replace("\\", "\\\\"))
    return f'"$(printf %b {shlex.quote(escaped)})"'


MODEL_FILE = "model.rpcore"
SEARCH_ONLY = ("methods", "dims", "auto", "prefer")
"""The settings that say what to choose among, of no use once method and dimension are named."""
VALIDATION_GROUPS = (FURTHER_FILES["test"], FURTHER_FILES["test_labels"])
_ALWAYS = ("methods", "learner", "rpe_members", "rtdr_members", "scale", "seed")
"""Written out even at their defaults, which a later version may change."""


def with_commands(
    run: "RunResult", file: str, options: ReadOptions, settings: "Settings", **files: str | None
) -> "RunResult":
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
    file: str, options: ReadOptions, result: "SweepResult", own: "Candidate", labels: str | None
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
