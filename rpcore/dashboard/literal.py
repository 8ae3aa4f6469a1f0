"""Text for the places where Streamlit reads Markdown, in which users' text must stay text."""

import re

from rpcore.dashboard.labels import as_control
from rpcore.messages import worded

__all__ = ["as_control", "literal"]

_HARMLESS = re.compile(
    r"""['"(“]*[-+−±]?(?!www\.)[^\W_]+([._'’,/-][^\W_]+)*%?['")”]*[.,;:?]?|[×·–=±≥≤√]""", re.I
)
_LIST_NUMBER = re.compile(r"\d+[.)]")


def literal(text: str) -> str:
    """Settings that it mentions are named as their controls.

    Backslashes do not stop emoji codes or links, so any doubtful word goes in a code span.
    """
    words = worded(text, as_control).split()
    return " ".join(
        word
        if _HARMLESS.fullmatch(word) and (position or not _LIST_NUMBER.fullmatch(word))
        else _code(word)
        for position, word in enumerate(words)
    )


def _code(word: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return f"{fence} {word} {fence}"
