"""Every method at every dimension as one list of candidates, and the rule that picks among them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.seeds import derive
from rpcore.verdict.intervals import OVERLAP, quantile
from rpcore.verdict.pooling import guessing, influence, pooled, size_of, standard_error

MOST_GIVEN_UP = 0.1
"""Of the best's gain over guessing. Without it, the less data, the more would be level."""
_RESAMPLES = 600
_JITTER = 0.5
"""Of a standard error: how far the scores are shaken before the choice is made again."""


class Point(NamedTuple):
    sweep: int
    method: str
    at: int
    """The dimension's place in the method's outcome."""
    dimension: int | None
    reads: int


class Candidates:
    """Of one or more sweeps on the same folds. A merit is a score, signed so more is better."""

    def __init__(self, results: Sequence[Result]) -> None:
        first = results[0]
        self.results, self.metric, self.size = results, METRICS[first.metric], size_of(first)
        owned = [(n, r, *item) for n, r in enumerate(results) for item in r.outcomes.items()]
        self.points = [
            Point(sweep, name, at, int(outcome.dims[at]) or None, int(outcome.reads[at]))
            for sweep, _, name, outcome in owned
            for at in range(len(outcome.dims))
        ]
        sign = self.metric.sign
        merits = sign * np.concatenate([pooled(r, own, r.metric) for _, r, _, own in owned])
        self.chance = sign * guessing(first, first.metric)
        self.merits = np.where(np.isnan(merits), self.chance, merits)
        self.pulls = sign * np.concatenate([influence(r, own, r.metric) for _, r, _, own in owned])
        self.errors = standard_error(self.pulls)
        self.reads = np.array([point.reads for point in self.points])
        self.rounding = 1e-9 * (abs(np.nan_to_num(self.chance)) or 1)

    def where(self, method: str | None = None, sweep: int | None = None) -> np.ndarray:
        """The positions of one method's candidates, or one sweep's."""
        return np.flatnonzero(
            [method in (None, p.method) and sweep in (None, p.sweep) for p in self.points]
        )

    def best(self, among: np.ndarray) -> int:
        """Of equals, the leanest; or the one with the best probabilities, if size is no concern."""
        equals = among[self.merits[among] >= self.merits[among].max() - self.rounding]
        first = self.results[0]
        if first.settings.prefer == "accurate" and first.kind.is_categorical:
            return int(min(equals, key=self._brier))
        return self.leanest(equals)

    def nearly_level(self, best: int, among: np.ndarray) -> np.ndarray:
        """Within two standard errors, and still within a tenth of the gain."""
        margin = min(2 * self.errors[best], MOST_GIVEN_UP * (self.merits[best] - self.chance))
        return among[self.merits[among] >= self.merits[best] - max(margin, 0) - self.rounding]

    def margin(self, best: int) -> float:
        """How far a candidate may trail `best` and be level with it."""
        gain = max(self.merits[best] - self.chance, 0)
        return float(min(self.errors[best], MOST_GIVEN_UP * gain) + self.rounding)

    def level(self, best: int, among: np.ndarray) -> np.ndarray:
        return among[self.merits[among] >= self.merits[best] - self.margin(best)]

    def leanest(self, among: np.ndarray) -> int:
        """Of those that read as many, PCA, which needs no target; then the better score."""

        def simplicity(at: int) -> tuple:
            point = self.points[at]
            rank = (point.method != "pca") + METHODS[point.method].at_budget
            return point.reads, rank, -round(self.merits[at] / self.rounding), at

        return int(min(among, key=simplicity))

    def expected(self, picked: int, among: np.ndarray, margin: float, overlap: float) -> float:
        """The merit to expect of the leanest within `margin` of the best of `among`.

        The scores are shaken one way to pick, and the other way to judge the pick. For normal
        errors those two are independent, so luck in the first does not flatter the second.
        `overlap` is how much more the scores vary than their rows alone suggest.
        """
        shakes, merits = overlap * self.shakes[among], self.merits[among, None]
        shaken = merits + _JITTER * shakes
        is_level = shaken >= shaken.max(axis=0) - margin
        fewest = np.where(is_level, self.reads[among, None], np.inf).min(axis=0)
        picks = np.where(is_level & (self.reads[among, None] == fewest), shaken, -np.inf).argmax(0)
        judged = (merits - shakes / _JITTER)[picks, np.arange(len(picks))]
        # Luck can flatter a score down to guessing's, and no further.
        return float(min(max(judged.mean(), self.chance), self.merits[picked]))

    @cached_property
    def shakes(self) -> np.ndarray:
        """(C, B) draws of the scores' errors: a bootstrap of the units with normal weights."""
        rng = np.random.default_rng(derive(self.results[0].settings.seed, "resamples"))
        shakes = self.pulls @ rng.standard_normal((self.pulls.shape[1], _RESAMPLES // 2))
        return np.hstack([shakes, -shakes])

    def gap_errors(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        """Of paired differences. Two that agree on every row may still differ on a new one."""
        errors = OVERLAP * standard_error(self.pulls[these] - self.pulls[those])
        gain = np.abs(self.merits[these] - self.chance)
        least = 0.5 / self.size.units if self.metric.scale == "share" else 1e-4 * gain
        return np.hypot(errors, least + self.rounding)

    def could_lose(self, picked: int, best: int) -> float:
        if picked == best:
            return 0.0
        (error,) = self.gap_errors(np.array([best]), np.array([picked]))
        return float(self.merits[best] - self.merits[picked] + quantile(self.size, 0.95) * error)

    def _brier(self, at: int) -> float:
        point = self.points[at]
        result = self.results[point.sweep]
        return float(pooled(result, result.outcomes[point.method], "brier")[point.at])
