"""Words to a command line that sh, cmd.exe and PowerShell all split alike."""

import os
import re
import shlex
from collections.abc import Iterable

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
