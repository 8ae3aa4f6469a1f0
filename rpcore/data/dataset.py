"""A table as the engine takes it: numbers, any target, and an account of how it was read."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from rpcore.targets import TargetKind, kind_of

Task = Literal["classification", "regression"]
Matrix = Any
"""A NumPy array, or a SciPy `csr_array`."""


@dataclass(frozen=True)
class Schema:
    """The input columns, in the order of `X`."""

    features: tuple[str, ...]
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The categories of each text column. `X` holds positions in them; NaN if blank or unseen."""
    missing: tuple[str, ...] = ()
    """Further spellings of "missing" that the user named, such as a sentinel."""
    name_column: str | None = None
    """The column that named the training samples, and so names new ones."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to learn from. Nothing has been imputed, scaled or one-hot encoded yet."""

    name: str
    X: Matrix
    """(n, p), never infinite. Dense: C order, NaN where missing, and float64 unless it came as a
    float32 matrix without a target. Sparse: a float64 `csr_array` with nothing missing."""
    y: np.ndarray
    """(n,) positions in `classes`, float64 values, or zeros without a target."""
    schema: Schema
    target: str | None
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
    row_numbers: np.ndarray | None = None
    """(n,) where each row is in its source, from 1; None means 1 to n."""
    row_noun: str = "row"
    """What `row_numbers` count: "line", "row" or "column"."""
    sampled_from: int | None = None
    """The rows of the file, if `X` is only a sample of them."""
    shares_groups: bool = False
    """Of validation rows: whether one of their groups also has training rows."""
    group_labels: tuple[str, ...] = ()
    """The name of each code of `groups`, or else of `replicates`."""

    @property
    def kind(self) -> TargetKind:
        return kind_of(len(self.classes), self.target is not None)

    @property
    def task(self) -> Task | None:
        if self.target is None:
            return None
        return "classification" if self.classes else "regression"

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    def place(self, row: int) -> str:
        """Where a row is, for someone who looks at the file: "line 12"."""
        return f"{self.row_noun} {row + 1 if self.row_numbers is None else self.row_numbers[row]}"

    def name_of_row(self, row: int) -> str:
        """The text with which `ReadOptions.exclude` leaves out this row and no other."""
        if self.sample_names is None:
            return self.place(row).split()[-1]
        name = self.sample_names[row]
        return name if name and self.sample_names.count(name) == 1 else self.place(row)
