"""Which method is clearly ahead of which, and the papers' question: do ensembles beat PCA?"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from rpcore.verdict.choice import Candidates
from rpcore.verdict.intervals import OVERLAP
from rpcore.verdict.significance import ALPHA, holm
from rpcore.verdict.verdict import Pair

_NEARLY_THE_BUDGET = 0.75


class Duel(NamedTuple):
    """An ensemble against PCA, where its lead is widest. The numbers are candidates' positions."""

    own: int
    pca: int
    is_clear: bool


class AgainstPCA(NamedTuple):
    method: str
    at_dimension: Duel
    at_budget: Duel | None
    """Against the best PCA that reads no more; None if no PCA came near the budget."""
    same_budget: int | None
    """That PCA, for the ensemble of `at_dimension`."""


def pairwise(candidates: Candidates, peaks: Mapping[str, tuple[int, float]]) -> list[Pair]:
    """`peaks` has each method's best candidate and the merit to expect of it, best first.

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
    points, merits, reads = candidates.points, candidates.merits, candidates.reads
    own, pca = candidates.where(method, sweep), candidates.where("pca", sweep)
    at_dimension = {points[at].dimension: at for at in pca}
    shared = np.array([at for at in own if points[at].dimension in at_dimension], dtype=int)
    if not shared.size:
        return None
    duel = _widest(
        candidates, shared, np.array([at_dimension[points[a].dimension] for a in shared])
    )

    wide = np.concatenate([pca, candidates.where("pca-budget", sweep)])
    limit, fair = candidates.results[sweep].outcomes["pca"].limit, {}
    for at in own:
        affordable = wide[reads[wide] <= reads[at]]
        if affordable.size and reads[affordable].max() >= _NEARLY_THE_BUDGET * min(
            reads[at], limit
        ):
            fair[int(at)] = int(affordable[merits[affordable].argmax()])
    at_budget = (
        _widest(candidates, *map(np.array, zip(*fair.items(), strict=True))) if fair else None
    )
    return AgainstPCA(method, duel, at_budget, fair.get(duel.own))


def _lead(
    candidates: Candidates, a: tuple[int, float], b: tuple[int, float]
) -> tuple[float, float]:
    """The pooled difference, and its two-sided p once the choice of dimensions is allowed for."""
    gap = float(candidates.merits[a[0]] - candidates.merits[b[0]])
    (error,) = candidates.gap_errors(np.array([a[0]]), np.array([b[0]]))
    if candidates.size.count < 2:
        return gap, 1.0
    lead = max(min(gap, a[1] - b[1]), 0)
    return gap, float(2 * stdtr(candidates.size.count - 1, -lead / error))


def _widest(candidates: Candidates, these: np.ndarray, those: np.ndarray) -> Duel:
    """A lead is clear if it passes a bound that luck crosses at any dimension once in 40 times."""
    gaps = candidates.merits[these] - candidates.merits[those]
    errors = candidates.gap_errors(these, those)
    luck = OVERLAP * (candidates.shakes[these] - candidates.shakes[those]) / errors[:, None]
    level = max(ndtr(np.quantile(luck.max(axis=0), 1 - ALPHA / 2)), 1 - ALPHA / 2)
    units = candidates.size.count
    is_clear = (gaps > stdtrit(max(units - 1, 1), level) * errors) & (units > 1)
    is_clear &= candidates.merits[these] > candidates.chance
    at = int(np.argmax(np.where(is_clear, gaps, -np.inf) if is_clear.any() else gaps))
    return Duel(int(these[at]), int(those[at]), bool(is_clear[at]))
