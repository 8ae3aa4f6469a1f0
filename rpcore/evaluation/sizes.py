"""What was found of recall against bytes, as plain data that a run file can hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rpcore.engine.quantiser import BITS, row_bytes
from rpcore.errors import require_intact

FETCHED = 4
"""A search that rescores fetches this many times the neighbours that it wants."""
ROUNDING = 1e-6


class Code(NamedTuple):
    """A way to store a row."""

    method: str
    dimension: int
    bits: int

    @property
    def bytes(self) -> int:
        return row_bytes(self.dimension, self.bits)


@dataclass(frozen=True)
class SizeScore:
    method: str
    dimension: int
    bits: int
    recall: float
    error: float
    """The recall's standard error."""
    rescored: float | None = None
    """The recall after fetching more rows, and ranking those by their original values."""

    @property
    def code(self) -> Code:
        return Code(self.method, self.dimension, self.bits)

    @property
    def bytes(self) -> int:
        return self.code.bytes

    def reaches(self, recall: float) -> bool:
        return self.recall >= recall - ROUNDING

    def holds(self, recall: float) -> bool:
        """Tell whether it reaches this recall with a standard error to spare."""
        return self.reaches(recall + self.error)

    def check(self) -> None:
        shares = self.recall, self.error, self.rescored or 0
        require_intact(self.bits in BITS and all(0 <= share <= 1 for share in shares))


@dataclass(frozen=True)
class SizeScores:
    """Scores that were measured with the same queries."""

    scores: tuple[SizeScore, ...]
    queries: int


def smallest(scores: Iterable[SizeScore]) -> SizeScore | None:
    """Return the score with the fewest bytes, and of several the first with the best recall."""
    return min(scores, key=lambda score: (score.bytes, -score.recall), default=None)
