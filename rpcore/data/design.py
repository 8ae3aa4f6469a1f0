"""A study's design: how its rows are related, and so what counts as a really new row.

It is worked out once, when a table is read. Outer folds, inner folds, shuffles, standard errors,
cross-fitting and the verdict's words all ask it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rpcore.engine.execution.threads import lazy
from rpcore.engine.sampling import joined_groups

PARTS = ("groups", "duplicates", "time", "batch")


@dataclass(frozen=True, eq=False)
class Factor:
    """One way in which rows are related: by their subject, their batch or their time."""

    name: str | None
    """The column that it comes from; None if it comes from the values or the order of the rows."""
    values: np.ndarray
    """(n,) codes from 0 or, for time, numbers that sort the rows."""
    labels: tuple[str, ...] = ()
    """The name of each code, where there is one."""
    found: bool = False
    """Whether rpcore took it unasked."""

    @property
    def count(self) -> int:
        return len(np.unique(self.values))


@dataclass(frozen=True, eq=False)
class Design:
    subjects: Factor | None = None
    """Rows of one subject stay on one side of every split."""
    copies: Factor | None = None
    """So do rows whose features are all equal."""
    time: Factor | None = None
    """Later rows are predicted from earlier ones."""
    batch: Factor | None = None
    """A batch is no feature, and a signal must reach beyond it."""
    new_batches: bool = False
    """Whether there are enough batches to hold out whole ones."""
    is_confounded: bool = False
    """Whether each batch has one value of the target, so that none holds a contrast."""
    covariates: np.ndarray | None = None
    """(n, c) what is known anyway, and so what the features must add to. A category has a 0/1
    column for each level but its first. Blanks are NaN."""

    @lazy
    def groups(self) -> np.ndarray | None:
        """(n,) codes that the rows share which no split may part."""
        if self.subjects and self.copies:
            return joined_groups(self.subjects.values, self.copies.values)
        factor = self.subjects or self.copies
        return None if factor is None else factor.values

    @property
    def group_name(self) -> str:
        """Completes "grouped by"."""
        if self.subjects is None:
            return "duplicate rows"
        return self.subjects.name or "replicates"

    def of_rows(self, rows: np.ndarray | slice) -> "Design":
        """Return the design of some of the rows."""
        parts: dict[str, Any] = {
            name: replace(factor, values=factor.values[rows])
            for name, factor in vars(self).items()
            if isinstance(factor, Factor)
        }
        covariates = None if self.covariates is None else self.covariates[rows]
        return replace(self, covariates=covariates, **parts)

    def relaxed(self) -> "Design | None":
        """Return the design without its strictest demand, whose score is shown beside its own."""
        if self.new_batches:
            return replace(self, new_batches=False)
        if self.subjects or (self.time and self.time.found):
            return replace(self, subjects=None, time=None)
        return None


def with_batches_judged(design: Design, y: np.ndarray, strata: np.ndarray) -> Design:
    """Hold out whole batches if there are enough, unless the rows are to be scored in time."""
    if design.batch is None or not y.size:
        return design
    is_enough = has_enough_batches(design.batch.values, strata) and design.time is None
    return replace(
        design, new_batches=bool(is_enough), is_confounded=is_nested(design.batch.values, y)
    )


def has_enough_batches(batches: np.ndarray, strata: np.ndarray) -> bool:
    """Tell whether each batch can be held out in turn, and the others still teach every class."""
    cells = np.unique(np.column_stack([strata, batches]), axis=0)
    return len(np.unique(batches)) >= 3 and np.unique(cells[:, 0], return_counts=True)[1].min() >= 2


def rows_to_learn_from(rank: np.ndarray, strata: np.ndarray) -> int:
    """Count the earliest rows that it takes to meet every class a few times.

    `rank` is the number of rows that come before each one.
    """
    firsts = (np.sort(rank[strata == stratum])[:3] for stratum in np.unique(strata))
    return 1 + max(int(ranks[-1]) for ranks in firsts)


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Tell whether rows that share a value of `inner` always share one of `outer`."""
    return len(np.unique(np.column_stack([inner, outer]), axis=0)) == len(np.unique(inner))


@dataclass(frozen=True)
class FactorSummary:
    """What a result says of one factor of the design."""

    column: str | None
    count: int
    """Of the subjects, distinct rows, times or batches."""
    found: bool


def parts_of_design(design: Design) -> dict[str, FactorSummary]:
    """Sum up each factor that the design has, under its name in `summary.json`."""
    factors = design.subjects, design.copies, design.time, design.batch
    return {
        name: FactorSummary(factor.name, factor.count, factor.found)
        for name, factor in zip(PARTS, factors, strict=True)
        if factor
    }


def described(parts: dict[str, FactorSummary]) -> dict[str, dict[str, Any] | None]:
    """Return the design as `summary.json` and `inspect` give it."""
    return dict.fromkeys(PARTS) | {
        name: {
            "column": part.column,
            "count": part.count,
            "source": "found" if part.found else "asked",
        }
        for name, part in parts.items()
    }
