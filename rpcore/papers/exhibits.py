"""Says what a reproduction hands over: sentences, and tables that are ready to show or draw."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd


@dataclass(frozen=True)
class ChartPlan:
    """Names columns of a tidy table. The names serve as axis titles."""

    kind: Literal["lines", "points", "bars", "pp"]
    """A P-P plot is lines with a diagonal."""
    x: str
    y: str
    series: str | None
    """Its values are method keys, such as "pca", or else plain labels."""
    log_x: bool = False


@dataclass(frozen=True, eq=False)
class Exhibit:
    key: str
    """A file stem."""
    title: str
    caption: str
    table: pd.DataFrame
    chart: ChartPlan | None = None


@dataclass(frozen=True, eq=False)
class Reproduction:
    setting: str
    """What ran, on which data, and how that differs from the paper's protocol."""
    findings: tuple[str, ...]
    """Computed from the measurements, including what does not reproduce."""
    exhibits: tuple[Exhibit, ...]
    scores: pd.DataFrame
    """With the columns of `scores.csv`."""
    files: dict[str, pd.DataFrame]
    """Further score tables, by file stem."""
