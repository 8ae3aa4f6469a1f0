"""The gap that the first chart labels, and the dimension at which it is worth a look."""

from dataclasses import dataclass

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.verdict.diagnostics import curve
from rpcore.verdict.pooling import guessing
from rpcore.verdict.verdict import Verdict

BASELINE = "pca"
PAPERS = (BASELINE, "rpe", "rtdr")
"""The methods of the papers' question."""
_VISIBLE = 0.1
"""Of the height that the two curves and guessing span."""


@dataclass(frozen=True, eq=False)
class Gap:
    """One method beside PCA, at the D dimensions that both have."""

    method: str
    dims: np.ndarray
    scores: np.ndarray
    """(2, D) the method's, then PCA's."""
    is_visible: np.ndarray
    """(D,) whether the curves, and their bands, are apart."""

    @property
    def widths(self) -> np.ndarray:
        """(D,) zero where there is nothing to see."""
        return np.where(self.is_visible, np.abs(self.scores[0] - self.scores[1]), 0)


def first_drawn(result: Result, verdict: Verdict) -> list[str]:
    """The others are one click away, unless they are few."""
    names = [name for name in result.outcomes if name in (*PAPERS, verdict.focus.method)]
    return names if len(names) > 1 else list(result.outcomes)


def find_gap(result: Result, verdict: Verdict, metric: str) -> Gap | None:
    """The recommendation's own if it shows one, else the widest. Gaps in noise go unlabelled."""
    if BASELINE not in result.outcomes or not verdict.beats_chance:
        return None
    rivals = [n for n in first_drawn(result, verdict) if n != BASELINE and METHODS[n].reduces]
    gaps = [gap for name in rivals if (gap := _gap(result, name, metric)).is_visible.any()]

    def merit(gap: Gap) -> tuple[bool, float]:
        own = verdict.focus
        return gap.method == own.method and own.dimension in gap.dims[
            gap.is_visible
        ], gap.widths.max()

    return max(gaps, key=merit, default=None)


def recommended_dimension(verdict: Verdict) -> int:
    """Of the method to use, or of the best one that has any."""
    dims = verdict.focus.dimension, *(standing.dimension for standing in verdict.standings)
    return next(filter(None, dims), 0)


def opening_dimension(verdict: Verdict, gap: Gap | None) -> int:
    """The recommended one if the methods differ there, else where they differ most."""
    recommended = recommended_dimension(verdict)
    if gap is None or recommended in gap.dims[gap.is_visible]:
        return recommended
    return int(gap.dims[np.argmax(gap.widths)])


def _gap(result: Result, method: str, metric: str) -> Gap:
    own, pca = result.outcomes[method], result.outcomes[BASELINE]
    dims, here, there = np.intersect1d(own.dims, pca.dims, return_indices=True)
    ours = np.array(curve(result, own, metric))[:, here]
    theirs = np.array(curve(result, pca, metric))[:, there]
    drawn = np.clip(np.r_[ours[0], theirs[0], guessing(result, metric)], 0, 1)
    height = np.ptp(drawn[np.isfinite(drawn)]) if np.isfinite(drawn).any() else 0
    is_visible = np.abs(ours[0] - theirs[0]) > np.fmax(ours[1] + theirs[1], _VISIBLE * height)
    return Gap(method, dims, np.array([ours[0], theirs[0]]), is_visible)
