"""Ranks every method at every dimension, picks among them, and tests which is clearly ahead."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from rpcore.engine.sampling import derive
from rpcore.evaluation.methods import BASELINE, COVARIATES_ALONE, METHODS, Role
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.pooling import (
    ALPHA,
    OVERLAP,
    guessing,
    holm,
    influence,
    interval,
    persistence,
    pooled,
    quantile,
    size_of,
    standard_error,
)
from rpcore.evaluation.verdict.targets import of_each_target
from rpcore.evaluation.verdict.verdict import Pair

MOST_GIVEN_UP = 0.1
"""Of the best's gain over guessing. Without it, the less data, the more would be level."""
_RESAMPLES = 600
_JITTER = 0.5
"""Of a standard error: the noise that is added to the scores before the choice is made again."""


class Point(NamedTuple):
    sweep: int
    method: str
    at: int
    """The dimension's place in the method's outcome."""
    dimension: int | None
    reads: int


class Candidates:
    """Of one or more sweeps on the same folds. Scores are signed so that more is better."""

    def __init__(self, results: Sequence[SweepResult]) -> None:
        first = results[0]
        self.results, self.metric, self.size = results, METRICS[first.metric], size_of(first)
        curves = [(n, r, *item) for n, r in enumerate(results) for item in r.compared.items()]
        self.points = [
            Point(sweep, name, at, int(scored.dims[at]) or None, int(scored.reads[at]))
            for sweep, _, name, scored in curves
            for at in range(len(scored.dims))
        ]
        sign = self.metric.sign
        signed_scores = sign * np.concatenate(
            [pooled(r, scored, r.metric) for _, r, _, scored in curves]
        )
        self.guessing = sign * guessing(first, first.metric)
        self.baseline = max(_baselines(results), key=lambda found: found[0], default=None)
        """The best signed score of the covariates alone, with its influences."""
        self.chance = max(self.guessing, self.baseline[0]) if self.baseline else self.guessing
        """The signed score that needs no features."""
        self.signed_scores = np.where(np.isnan(signed_scores), self.chance, signed_scores)
        self.influences = sign * np.concatenate(
            [influence(r, scored, r.metric) for _, r, _, scored in curves]
        )
        self.errors = standard_error(self.influences)
        self.reads = np.array([point.reads for point in self.points])
        self.rounding = 1e-9 * (abs(np.nan_to_num(self.chance)) or 1)

    @cached_property
    def by_target(self) -> dict[str, "Candidates"]:
        """The same candidates as each of several targets sees them, by its R²."""
        if not self.results[0].about.targets:
            return {}
        sweeps = zip(*(of_each_target(replace(r, metric="r2")) for r in self.results), strict=True)
        return {str(alone[0].about.target): Candidates(alone) for alone in sweeps}

    def serving_all_targets(self, best: int, among: np.ndarray) -> np.ndarray:
        """Return those that give up little of any target that `best` predicts."""
        for alone in self.by_target.values():
            if (score := alone.signed_scores[best]) > 2 * alone.errors[best]:
                least = score - max(2 * alone.errors[best], MOST_GIVEN_UP * score / 2)
                among = among[alone.signed_scores[among] >= least]
        return among

    def where(self, method: str | None = None, sweep: int | None = None) -> np.ndarray:
        """The positions of one method's candidates, or one sweep's."""
        return np.flatnonzero(
            [method in (None, p.method) and sweep in (None, p.sweep) for p in self.points]
        )

    def in_role(self, role: Role, sweep: int | None = None) -> np.ndarray:
        """Return the positions of the candidates whose method plays this part."""
        among = self.where(sweep=sweep)
        return among[[METHODS[self.points[at].method].role is role for at in among]]

    def nearest(self, method: str, dimension: int | None) -> int:
        """Return the first sweep's candidate of this method that is closest to the dimension."""
        among = self.where(method, 0)
        return int(
            min(among, key=lambda at: abs((self.points[at].dimension or 0) - (dimension or 0)))
        )

    def best(self, among: np.ndarray) -> int:
        """Of equals, the leanest; or the one with the best probabilities, if size is no concern."""
        equals = among[self.signed_scores[among] >= self.signed_scores[among].max() - self.rounding]
        first = self.results[0]
        if first.settings.prefer == "accurate" and first.kind.has_probabilities:
            return int(min(equals, key=self._brier))
        return self.leanest(equals)

    def nearly_level(self, best: int, among: np.ndarray) -> np.ndarray:
        """Within two standard errors, and still within a tenth of the gain."""
        margin = min(
            2 * self.errors[best], MOST_GIVEN_UP * (self.signed_scores[best] - self.chance)
        )
        return among[
            self.signed_scores[among] >= self.signed_scores[best] - max(margin, 0) - self.rounding
        ]

    def margin(self, best: int) -> float:
        """How far a candidate may trail `best` and be level with it."""
        gain = max(self.signed_scores[best] - self.chance, 0)
        return float(min(self.errors[best], MOST_GIVEN_UP * gain) + self.rounding)

    def level(self, best: int, among: np.ndarray) -> np.ndarray:
        is_level = self.signed_scores[among] >= self.signed_scores[best] - self.margin(best)
        return self.serving_all_targets(best, among[is_level])

    def leanest(self, among: np.ndarray) -> int:
        """Of those that read as many, PCA, which needs no target; then the better score."""

        def simplicity(at: int) -> tuple:
            point = self.points[at]
            rank = {Role.BASELINE: 0, Role.YARDSTICK: 2}.get(METHODS[point.method].role, 1)
            return point.reads, rank, -round(self.signed_scores[at] / self.rounding), at

        return int(min(among, key=simplicity))

    def expected(self, picked: int, among: np.ndarray, margin: float, overlap: float) -> float:
        """Return the score to expect of the leanest within `margin` of the best of `among`.

        Resampled errors are added to the scores to pick, and subtracted to judge the pick. For
        normal errors those two are independent, so the first's luck does not flatter the second.
        `overlap` is how much more the scores vary than their rows alone suggest.
        """
        # A poor candidate's large error would let it be picked, and then judged poorer still.
        usual = 2 * self.errors[self.best(among)] + (self.metric.scale == "share") / self.size.units
        damping = np.minimum(1, usual / np.maximum(self.errors[among], self.rounding))
        resampled_errors = overlap * damping[:, None] * self.resampled_errors[among]
        signed_scores = self.signed_scores[among, None]
        resampled = signed_scores + _JITTER * resampled_errors
        is_level = resampled >= resampled.max(axis=0) - margin
        fewest = np.where(is_level, self.reads[among, None], np.inf).min(axis=0)
        picks = np.where(is_level & (self.reads[among, None] == fewest), resampled, -np.inf).argmax(
            0
        )
        judged = (signed_scores - resampled_errors / _JITTER)[picks, np.arange(len(picks))]
        # Luck can flatter a score down to guessing's, and no further.
        return float(min(max(judged.mean(), self.chance), self.signed_scores[picked]))

    @cached_property
    def resampled_errors(self) -> np.ndarray:
        """(C, B) draws of the scores' errors: a bootstrap of the units with normal weights."""
        rng = np.random.default_rng(derive(self.results[0].settings.seed, "resamples"))
        resampled_errors = self.influences @ rng.standard_normal(
            (self.influences.shape[1], _RESAMPLES // 2)
        )
        return np.hstack([resampled_errors, -resampled_errors])

    def gap_errors(
        self, these: np.ndarray | list[int], those: np.ndarray | list[int]
    ) -> np.ndarray:
        """Of paired differences. Two that agree on every row may still differ on a new one."""
        errors = OVERLAP * standard_error(self.influences[these] - self.influences[those])
        gain = np.abs(self.signed_scores[these] - self.chance)
        least = 0.5 / self.size.units if self.metric.scale == "share" else 1e-4 * gain
        return np.hypot(errors, least + self.rounding)

    def lead_over_baseline(self, at: int, expected: float) -> tuple[float, float, float]:
        """Return what a candidate is expected to add to the covariates, and a 95% interval."""
        assert self.baseline
        error = OVERLAP * float(standard_error(self.influences[at] - self.baseline[1]))
        lead, reach = float(expected - self.chance), quantile(self.size) * error
        return lead, lead - reach, float(self.signed_scores[at] - self.chance) + reach

    def interval(self, at: int, pooled: float, expected: float) -> tuple[float, float]:
        """Return a candidate's 95% interval, from its scores without their sign."""
        error = float(self.errors[at]) * persistence(self.results[0], self.influences[at])
        return interval(self.metric, pooled, expected, error, self.size)

    def could_lose(self, picked: int, best: int) -> float:
        if picked == best:
            return 0.0
        (error,) = self.gap_errors(np.array([best]), np.array([picked]))
        return float(
            self.signed_scores[best]
            - self.signed_scores[picked]
            + quantile(self.size, 0.95) * error
        )

    def _brier(self, at: int) -> float:
        point = self.points[at]
        result = self.results[point.sweep]
        return float(pooled(result, result.by_method[point.method], "brier")[point.at])


def _baselines(results: Sequence[SweepResult]) -> Iterator[tuple[float, np.ndarray]]:
    for result in results:
        if alone := result.by_method.get(COVARIATES_ALONE):
            sign, scoring = METRICS[result.metric].sign, (result, alone, result.metric)
            yield sign * float(pooled(*scoring)[0]), sign * influence(*scoring)[0]


_NEARLY_THE_BUDGET = 0.75


class Duel(NamedTuple):
    """An ensemble against PCA, where its lead is widest. The numbers are candidates' positions."""

    ensemble: int
    pca: int
    is_clear: bool


class AgainstPCA(NamedTuple):
    method: str
    at_dimension: Duel
    at_budget: Duel | None
    """Against the best PCA that reads no more; None if no PCA came near the budget."""


def pairwise(candidates: Candidates, peaks: Mapping[str, tuple[int, float]]) -> list[Pair]:
    """`peaks` has each method's best candidate and the score to expect of it, best first.

    Holm's correction runs over the leader's pairs, which decide the winner, then over the rest.
    """
    pairs, rivals = [], list(combinations(peaks, 2))
    for with_leader in (True, False):
        family = [(a, b) for a, b in rivals if (a == next(iter(peaks))) == with_leader]
        tests = [_lead(candidates, peaks[a], peaks[b]) for a, b in family]
        for (a, b), (gap, p), adjusted in zip(
            family, tests, holm([p for _, p in tests]), strict=True
        ):
            pairs.append(Pair(a, b, gap, p, adjusted))
    return pairs


def winner_of(pairs: Sequence[Pair]) -> str | None:
    """The first pair's better method, if it is clearly ahead in all of its pairs."""
    leading = [pair for pair in pairs if pair.better == pairs[0].better]
    return pairs[0].better if pairs and all(pair.adjusted < ALPHA for pair in leading) else None


def against_pca(candidates: Candidates, method: str, sweep: int) -> AgainstPCA | None:
    """None if the two have no dimension in common."""
    points, signed_scores, reads = candidates.points, candidates.signed_scores, candidates.reads
    ensemble, pca = candidates.where(method, sweep), candidates.in_role(Role.BASELINE, sweep)
    at_dimension = {points[at].dimension: at for at in pca}
    shared = np.array([at for at in ensemble if points[at].dimension in at_dimension], dtype=int)
    if not shared.size:
        return None
    duel = _widest(
        candidates, shared, np.array([at_dimension[points[a].dimension] for a in shared])
    )

    wide = np.concatenate([pca, candidates.in_role(Role.YARDSTICK, sweep)])
    limit, fair = candidates.results[sweep].by_method[BASELINE].limit, {}
    for at in ensemble:
        affordable = wide[reads[wide] <= reads[at]]
        if affordable.size and reads[affordable].max() >= _NEARLY_THE_BUDGET * min(
            reads[at], limit
        ):
            fair[int(at)] = int(affordable[signed_scores[affordable].argmax()])
    at_budget = (
        _widest(candidates, *map(np.array, zip(*fair.items(), strict=True))) if fair else None
    )
    return AgainstPCA(method, duel, at_budget)


def _lead(
    candidates: Candidates, a: tuple[int, float], b: tuple[int, float]
) -> tuple[float, float]:
    """The pooled difference, and its two-sided p once the choice of dimensions is allowed for."""
    gap = float(candidates.signed_scores[a[0]] - candidates.signed_scores[b[0]])
    (error,) = candidates.gap_errors(np.array([a[0]]), np.array([b[0]]))
    if candidates.size.count < 2:
        return gap, 1.0
    lead = max(min(gap, a[1] - b[1]), 0)
    return gap, float(2 * stdtr(candidates.size.count - 1, -lead / error))


def _widest(candidates: Candidates, these: np.ndarray, those: np.ndarray) -> Duel:
    """A lead is clear if it passes a bound that luck crosses at any dimension once in 40 times."""
    gaps = candidates.signed_scores[these] - candidates.signed_scores[those]
    errors = candidates.gap_errors(these, those)
    luck = (
        OVERLAP
        * (candidates.resampled_errors[these] - candidates.resampled_errors[those])
        / errors[:, None]
    )
    level = max(ndtr(np.quantile(luck.max(axis=0), 1 - ALPHA / 2)), 1 - ALPHA / 2)
    units = candidates.size.count
    is_clear = (gaps > stdtrit(max(units - 1, 1), level) * errors) & (units > 1)
    is_clear &= candidates.signed_scores[these] > candidates.chance
    at = int(np.argmax(np.where(is_clear, gaps, -np.inf) if is_clear.any() else gaps))
    return Duel(int(these[at]), int(those[at]), bool(is_clear[at]))
