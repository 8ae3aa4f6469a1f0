"""Names, lists and counts as messages show them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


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
