"""Holds charts and tables as plain data, with every value that the slider can ask for.

`cards.js` draws them. It only picks among the values, so no statistic is written twice.
"""

import json
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

_MOST_NUMBERS = 200_000
"""That one chart sends to the browser."""
_FEWEST_DIMENSIONS = 5


@dataclass(frozen=True, eq=False)
class ByDimension:
    """Stands for any value in a card. Each of `values` holds from its dimension upwards."""

    since: list[int]
    values: list[Any]

    def at(self, dimension: int) -> Any:
        return self.values[max(bisect_right(self.since, dimension) - 1, 0)]


@dataclass(frozen=True, eq=False)
class Chart:
    title: str | ByDimension
    reading: str
    """One plain sentence on how to read it."""
    figure: dict[str, Any]
    """Plotly's. A trace may be `of` methods, and is hidden with them."""
    figures: Sequence[dict[str, Any]] = ()
    """Short texts under the chart, which may be `of` methods too."""

    def at(self, dimension: int, shown: Collection[str] | None = None) -> "Chart":
        """Return the chart as it stands at one dimension, with only the `shown` methods."""
        return Chart(**_fixed(vars(self), dimension, shown))

    def about(self, subject: str) -> "Chart":
        """Return the chart with its subject before its title."""
        if isinstance(title := self.title, str):
            return replace(self, title=f"{subject} · {title}")
        titles = (f"{subject} · {text}" for text in title.values)
        return replace(self, title=by_dimension(title.since, titles))


@dataclass(frozen=True, eq=False)
class TableCard:
    title: str | ByDimension
    reading: str
    columns: list[str]
    rows: list[list[str]] | ByDimension


def by_dimension(dims: Iterable[int], values: Iterable[Any]) -> ByDimension:
    return ByDimension([int(d) for d in dims], list(values))


def where_measured(
    dims: np.ndarray, values: Iterable[Any], among: Sequence[int], blank: Any = None
) -> ByDimension:
    """Give a method's values at its `dims`, and `blank` at the slider's other stops."""
    measured = dict(zip(dims.tolist(), values, strict=True))
    if not dims.all():  # it does not reduce, and is the same everywhere
        return by_dimension(measured, measured.values())
    return by_dimension(among, (measured.get(d, blank) for d in among))


def affordable(dims: np.ndarray, size: int, needed: Collection[int]) -> np.ndarray:
    """Choose positions in `dims` for a chart of `size` numbers each: all, or a spread."""
    count = max(_MOST_NUMBERS // size, _FEWEST_DIMENSIONS)
    if count >= len(dims):
        return np.arange(len(dims))
    spread = np.geomspace(1, len(dims), count).round().astype(int) - 1
    return np.union1d(spread, np.flatnonzero(np.isin(dims, list(needed))))


def as_json(content: Any) -> str:
    """Return JSON that is safe inside a script element."""
    return json.dumps(content, default=vars, separators=(",", ":")).replace("<", "\\u003c")


@cache
def asset(name: str) -> str:
    return (files("rpcore.report") / name).read_text(encoding="utf-8")


def _fixed(content: Any, dimension: int, shown: Collection[str] | None) -> Any:
    if isinstance(content, ByDimension):
        return _fixed(content.at(dimension), dimension, shown)
    if isinstance(content, dict):
        return {key: _fixed(part, dimension, shown) for key, part in content.items() if key != "of"}
    if isinstance(content, list):
        return [_fixed(part, dimension, shown) for part in content if _is_shown(part, shown)]
    return content


def _is_shown(item: Any, shown: Collection[str] | None) -> bool:
    return shown is None or not isinstance(item, dict) or set(item.get("of", ())) <= set(shown)
