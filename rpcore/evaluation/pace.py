"""How much of the work is done, by the time that each kind of task has really taken."""

import time
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any


class Pace:
    """The time between two finished tasks is charged to the later one, wherever it ran."""

    def __init__(self, planned: Mapping[Any, int]) -> None:
        """`planned` has the units of work of each kind, such as the members of one method."""
        self._planned, self._units = planned, Counter[Hashable]()
        self._seconds = dict.fromkeys(planned, 0.0)
        self._last, self.share = time.perf_counter(), 0.0

    def record(self, kind: Hashable, units: int) -> None:
        now = time.perf_counter()
        self._seconds[kind] += now - self._last
        self._units[kind] += units
        self._last = now
        spent = sum(self._seconds.values())
        usual = spent / self._units.total()
        whole = sum(
            planned * (self._seconds[own] / self._units[own] if self._units[own] else usual)
            for own, planned in self._planned.items()
        )
        self.share = max(self.share, min(spent / whole, 1.0) if whole else 0.0)
