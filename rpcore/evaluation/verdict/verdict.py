"""What a comparison concluded: plain data that a run file can hold."""

from dataclasses import dataclass

from rpcore.engine.quantiser import SINGLE, row_bytes
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.results import SweepResult
from rpcore.messages import concatenated


@dataclass(frozen=True)
class Candidate:
    """One method at one dimension."""

    method: str
    dimension: int | None
    learner: str | None
    numbers_read: int
    pooled: float
    """The held-out score at this very point, as the charts have it."""
    score: float
    """To expect on new rows, allowing for its having been chosen among many."""
    interval: tuple[float, float]
    """Holds the score on new rows 95 times in 100."""
    could_lose: float
    """Against the best candidate, at most."""
    is_reduction: bool
    """Whether it reads fewer numbers than the table has columns, or fewer bytes than its floats."""
    bits: int = SINGLE
    """Of each number. Only a comparison without a target tries fewer."""

    @property
    def is_rounded(self) -> bool:
        return self.bits != SINGLE

    @property
    def bytes(self) -> int:
        return row_bytes(self.numbers_read, self.bits)


@dataclass(frozen=True)
class Standing:
    """A method at the smallest dimension that is level with its own best."""

    method: str
    dimension: int | None
    numbers_read: int
    pooled: float
    """The pooled score there."""
    score: float
    """To expect on new rows."""
    error: float


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    difference: float
    p: float
    adjusted: float


@dataclass(frozen=True)
class Caution:
    """Stands beside the verdict. Adding `values` to `setting`, or switching it on, is the cure."""

    text: str
    setting: str | None = None
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trial:
    """The best of one method under one preprocessing and learner, in a search."""

    preprocessing: str
    learner: str
    method: str
    dimension: int | None
    numbers_read: int
    pooled: float
    chosen: bool


@dataclass(frozen=True)
class Selections:
    """What a method that chooses columns chose in the folds, at its dimension in the verdict."""

    dimension: int
    shares: dict[str, float]
    """For each column, the share of folds that chose it. The most chosen comes first."""


@dataclass(frozen=True)
class TargetScore:
    """What the recommendation, or else the best candidate, does for one of several targets."""

    name: str
    pooled: float
    """Its held-out R²."""
    interval: tuple[float, float]
    best: float
    """The R² of the candidate that suits this target best."""
    is_predictable: bool


@dataclass(frozen=True, eq=False)
class Verdict:
    headline: str
    sentences: tuple[str, ...]
    cautions: tuple[Caution, ...]
    beats_chance: bool
    winner: str | None
    """The method that is clearly ahead of every other."""
    recommendation: Candidate | None
    best: Candidate
    standings: tuple[Standing, ...]
    """Best first."""
    pairs: tuple[Pair, ...]
    chance: float
    """The pooled score of the best constant answer."""
    permutations: PermutationTest | None
    tried: tuple[Trial, ...] = ()
    selections: Selections | None = None
    baseline: float | None = None
    """The score of the covariates or the batch alone."""
    targets: tuple[TargetScore, ...] = ()

    @property
    def focus(self) -> Candidate:
        return self.recommendation or self.best

    @property
    def text(self) -> str:
        return concatenated(
            [self.headline, *self.sentences, *(caution.text for caution in self.cautions)], " "
        )


@dataclass(frozen=True)
class Regrouped:
    """The leading method at one dimension, with and without keeping related rows together."""

    group: str
    method: str
    dimension: int
    grouped: float
    ungrouped: float
    was_grouped: bool
    """Whether the comparison itself was."""


@dataclass(frozen=True, eq=False)
class RunResult:
    """A whole comparison: what the sweep found, what was concluded, and how to repeat it."""

    result: SweepResult
    verdict: Verdict
    regrouped: Regrouped | None = None
    """Only in older files. A verdict now states both scores itself."""
    command: str = ""
    """A command line that gives the same numbers, where there is one."""
    fit_command: str = ""
    """One that fits the recommendation."""
