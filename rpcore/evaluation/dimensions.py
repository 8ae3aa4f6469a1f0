"""Sets of dimensions, to text and back."""

import re
from collections.abc import Sequence
from itertools import groupby

from rpcore.errors import require

GRID = (1, 2, 3, 5, 10, 25, 50, 100)
"""Where every dimension would cost a fit of its own."""
MAX_DIMENSION = 5000
NO_DIMENSION = 0
"""Where a method that does not reduce keeps its one score."""


def parse_dims(text: str) -> tuple[int, ...]:
    """From "1-100", "100,50,25" or a mixture."""
    dims: set[int] = set()
    for part in re.sub(r"\s*(-|–|\.\.+|…)\s*", "-", text).replace(",", " ").split() or [""]:
        require(
            re.fullmatch(r"\d{1,9}(-\d{1,9})?", part),
            f"Write dimensions as a range, 1-100, or a list, 100,50,25; not {text!r}.",
        )
        ends = [int(end) for end in part.split("-")]
        require(
            min(ends) >= 1 and max(ends) <= MAX_DIMENSION,
            f"Dimensions go from 1 to {MAX_DIMENSION}.",
        )
        dims.update(range(min(ends), max(ends) + 1))
    return tuple(sorted(dims))


def format_dims(dims: Sequence[int]) -> str:
    """The reverse of `parse_dims`."""
    runs = [[d for _, d in run] for _, run in groupby(enumerate(dims), lambda at: at[1] - at[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
