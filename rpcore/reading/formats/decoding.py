"""Bytes to lines of text."""

import codecs
import logging
import re
from typing import NamedTuple

from rpcore.data import limits
from rpcore.errors import require
from rpcore.messages import Message, listed, mention
from rpcore.reading.formats.input_file import is_empty

_UNASKED = ("utf-8", "cp1252")
"""Tried in turn where there is no byte-order mark. Any other encoding must be named."""
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")

# The library would otherwise print a complaint about a binary file ahead of our own message.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class Text(NamedTuple):
    lines: list[str]
    encoding: str
    notes: list[str]


def decode(name: str, data: bytes, encoding: str | None) -> Text:
    require(data.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16), is_empty(name))
    text, used, offered = _decoded(data, encoding)
    require(
        offered or not encoding,
        Message(
            "{} is not in the encoding {}. Name another with {}.",
            name,
            encoding,
            mention("encoding"),
        ),
    )
    start = text[:4096]
    require(
        len(_CONTROL.findall(start)) <= max(3, len(start) / 50) and not start.startswith("%PDF"),
        Message(
            "{} is a binary file, not a table. Save it as CSV, xlsx or Parquet. If it is text, "
            "name its encoding, as in {}.",
            name,
            mention("encoding", "utf-16-le"),
        ),
    )
    examples = listed(
        [mention("encoding", other) for other in ("cp1250", "cp850", "shift_jis")], str
    )
    require(
        offered,
        Message(
            "{} is not in UTF-8, UTF-16 or cp1252, and other encodings cannot be told apart. Save"
            " it as UTF-8, or name its encoding, as in {}.",
            name,
            examples,
        ),
    )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    lines = text.replace("\x00", "").rstrip("\x1a").split("\n", limits.MAX_LINES)
    limits.check_lines(name, len(lines) - 1 + lines[-1].count("\n"))
    garbled = Message(
        "The file is not UTF-8 and was read as cp1252. If names look garbled, set {}.",
        mention("encoding"),
    )
    notes: list[str] = [garbled] if used == "cp1252" and not encoding else []
    return Text(lines, used, notes)


def starts_as_text(head: bytes) -> str:
    """The first characters of a file, near enough to recognise a format by its ASCII marks."""
    return head.decode("ascii", "ignore").replace("\x00", "")


def _decoded(data: bytes, encoding: str | None) -> tuple[str, str, bool]:
    """The text, its encoding, and whether that was marked or offered and so is no guess."""
    if not encoding and data.isascii():  # importing the library takes a tenth of a second
        return data.decode(), "utf-8", True
    from bs4 import UnicodeDammit

    offered = [encoding.lower()] if encoding else list(_UNASKED)
    dammit = UnicodeDammit(data, user_encodings=offered)
    used, marked = dammit.original_encoding or "", dammit.detector.sniffed_encoding
    trusted = [marked] if marked and not encoding else [marked, *offered]
    sound = used in trusted and not dammit.contains_replacement_characters
    return dammit.unicode_markup or "", used, sound
