"""Messages for users, which name settings in each front end's own way.

`mention` leaves a mark in the text. Each front end passes what it shows through `worded`, which
turns the marks into flags, controls or keywords. Marks survive in stored notes.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Wording = Callable[[str, object], str]
"""From a setting's name and a value, which is None where the message names none."""

# Unicode keeps these two noncharacters for a program's own use, and `repr` escapes them.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_MARK = re.compile(f"{_OPEN}(\\w+)=([ -~]*){_CLOSE}")


def mention(name: str, value: str | float | bool | None = None) -> str:
    """Write the sentence so that `--task regression`, a control and a keyword all fit it."""
    return f"{_OPEN}{name}={json.dumps(value)}{_CLOSE}"


def worded(text: str, wording: Wording) -> str:
    def word(mark: re.Match[str]) -> str:
        try:
            return wording(mark[1], json.loads(mark[2]))
        except (ValueError, RecursionError):  # a file's own text may look like a mark
            return mark[1]

    return _MARK.sub(word, text)


def as_keyword(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def quoted(text: object) -> str:
    text = str(text)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def listed(
    items: Sequence[Any] | np.ndarray, show: Callable[[Any], str] = quoted, most: int = 10
) -> str:
    """`'a', 'b' and 12 more`"""
    shown = ", ".join(show(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
