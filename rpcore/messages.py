"""Messages for users, which name settings in each front end's own way.

The core does not know who will read a message. It passes a `mention` of a setting as an argument,
and each front end words that as a flag, a control or a keyword.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from string import Formatter
from typing import Any, NamedTuple, Self

import numpy as np


class Mention(NamedTuple):
    """A setting that a message names, with the value that it proposes, if any."""

    setting: str
    value: Any = None


class Private(NamedTuple):
    """Words that its user may see, but that a report or a model must not pass on to others."""

    kind: str
    """`NAMES` or `FOLDERS`."""
    text: str
    stand_in: str
    """What is passed on in its place. Both may mention settings."""


NAMES, FOLDERS = "names", "folders"
Part = str | Mention | Private
Wording = Callable[[str, Any], str]
"""Turns a mention's setting and value into text."""


class Message(str):
    """A template in the style of `str.format`, filled with arguments that may mention settings.

    As a plain string it is worded for Python callers. An f-string or `str.join` would keep only
    that wording, so combine messages with `+`, `concatenated` or another `Message`.

    >>> message = Message("{:,} rows are too few. Lower {}.", 1200, mention("folds"))
    >>> print(message)
    1,200 rows are too few. Lower `folds`.
    >>> worded(message, lambda setting, value: f"--{setting}")
    '1,200 rows are too few. Lower --folds.'
    """

    parts: tuple[Part, ...]

    def __new__(cls, template: str, /, *arguments: object) -> Self:
        formatter, values = Formatter(), iter(arguments)
        parts: list[Part] = []
        for literal, field, spec, conversion in formatter.parse(template):
            parts.append(literal)
            if field is not None:
                value = formatter.convert_field(next(values), conversion)
                parts += value.parts if isinstance(value, Message) else [format(value, spec or "")]
        return cls.from_parts(parts)

    @classmethod
    def from_parts(cls, parts: Iterable[Part]) -> Self:
        """Build a message from its pieces of text and its mentions, in order."""
        merged: list[Part] = []
        for part in filter(None, parts):
            if isinstance(part, str) and merged and isinstance(merged[-1], str):
                part = f"{merged.pop()}{part}"
            merged.append(part)
        message = super().__new__(cls, _for_python(merged))
        message.parts = tuple(merged)
        return message

    def __add__(self, other: str) -> "Message":
        return Message("{}{}", self, other)

    def __radd__(self, other: str) -> "Message":
        return Message("{}{}", other, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Message.from_parts, (self.parts,)


def mention(setting: str, value: str | float | bool | None = None) -> Message:
    """Name a setting. Write the sentence so that a flag, a control and a keyword all fit it."""
    return Message.from_parts([Mention(setting, value)])


def private(text: str, stand_in: str, kind: str = NAMES) -> Message:
    """Mark words that name samples or folders."""
    return Message.from_parts([Private(kind, text, stand_in)])


def anonymous(text: str, keep: Collection[str] = ()) -> str:
    """Return the text as others may see it: with stand-ins, but for the kinds to `keep`."""
    return concatenated(
        (part.text if part.kind in keep else part.stand_in)
        if isinstance(part, Private)
        else Message.from_parts([part])
        for part in message_parts(text)
    )


def message_parts(text: str) -> tuple[Part, ...]:
    """Return a message's parts. Plain text is one part."""
    return text.parts if isinstance(text, Message) else (text,)


def is_plain(text: str) -> bool:
    return all(isinstance(part, str) for part in message_parts(text))


def mentions_in(text: str) -> list[Mention]:
    """Return each distinct mention, in order."""
    parts = message_parts(anonymous(text, (NAMES, FOLDERS)))
    return list(dict.fromkeys(part for part in parts if isinstance(part, Mention)))


def worded(text: str, wording: Wording) -> str:
    """Return the text with each mention in this wording, which may itself mention settings."""

    def word(part: Part) -> str:
        if isinstance(part, Private):
            return private(worded(part.text, wording), worded(part.stand_in, wording), part.kind)
        return part if isinstance(part, str) else wording(*part)

    return concatenated(map(word, text.parts)) if isinstance(text, Message) else text


def concatenated(texts: Iterable[str], separator: str = "") -> str:
    """Join texts as `str.join` does, but keep their mentions and private parts."""
    parts = [part for text in texts for part in (separator, *message_parts(text))][1:]
    message = Message.from_parts(parts)
    return _for_python(parts) if is_plain(message) else message


def as_keyword(setting: str, value: object) -> str:
    """Word a mention for Python callers."""
    return f"`{setting}`" if value is None else f"`{setting}={value!r}`"


def _for_python(parts: Iterable[Part]) -> str:
    return "".join(
        as_keyword(*part)
        if isinstance(part, Mention)
        else part
        if isinstance(part, str)
        else part.text
        for part in parts
    )


def quoted(text: object) -> str:
    text = str(text)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def listed(
    items: Sequence[Any] | np.ndarray, show: Callable[[Any], str] = quoted, most: int = 10
) -> str:
    """List the first items, as in `'a', 'b' and 12 more`."""
    shown = concatenated(
        (item if isinstance(item, Message) else show(item) for item in items[:most]), ", "
    )
    return shown if len(items) <= most else shown + f" and {len(items) - most:,} more"


def sample_at(name: object, place: str) -> Message:
    """Name a sample and its place. Others will see only the place."""
    return private(f"{quoted(name)} ({place})", place)


def samples_listed(
    items: Sequence[Any] | np.ndarray, show: Callable[[Any], str] = quoted, most: int = 10
) -> Message:
    """List samples, groups or cells by their names, which others will see only as a count."""
    return private(listed(items, show, most), f"({counted(len(items), 'name')} withheld)")


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
