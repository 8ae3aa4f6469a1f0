"""A table as the engine takes it: numbers, a target, and an account of how it was read."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rpcore.targets import TargetKind, kind_of

Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Schema:
    """The input columns, in the order of `X`."""

    features: tuple[str, ...]
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The categories of each text column. `X` holds positions in them; NaN if blank or unseen."""
    missing: tuple[str, ...] = ()
    """Further spellings of "missing" that the user named, such as a sentinel."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with a target. Nothing has been imputed, scaled or one-hot encoded yet."""

    name: str
    X: np.ndarray
    """(n, p) float64, C order, NaN where missing, never infinite."""
    y: np.ndarray
    """(n,) positions in `classes`, or float64 values."""
    schema: Schema
    target: str
    classes: tuple[str, ...] = ()
    """Empty when the target is a number."""
    groups: np.ndarray | None = None
    """(n,) codes from 0: rows with one code stay on one side of every split."""
    group_name: str | None = None
    order: np.ndarray | None = None
    """(n,) sortable times from the user's time column; None means the order of the rows."""
    sample_names: tuple[str, ...] | None = None
    replicates: np.ndarray | None = None
    """(n,) group codes on offer: ids that look like replicates, while `groups` is None."""
    replicate_name: str | None = None
    """What to pass as `group` to get `replicates`."""
    ignored: dict[str, str] = field(default_factory=dict)
    """Column name to the reason why it was set aside."""
    notes: tuple[str, ...] = ()
    """What was done to the table, in plain sentences."""
    warnings: tuple[str, ...] = ()
    """What may make the scores wrong: leaks, sentinels, duplicates, replicates, rows left out."""

    @property
    def kind(self) -> TargetKind:
        return kind_of(len(self.classes))

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"
