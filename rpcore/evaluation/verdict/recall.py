"""The verdict on a table without a target: the fewest numbers that keep enough neighbours."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtr, stdtrit

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.choice import winner_of
from rpcore.evaluation.verdict.pooling import (
    ALPHA,
    holm,
    influence,
    pooled,
    size_of,
    standard_error,
)
from rpcore.evaluation.verdict.verdict import Candidate, Caution, Pair, Standing, Verdict
from rpcore.messages import Message, counted, mention

HOW_RECALL_IS_JUDGED = (
    "Each reduction was learned from the training rows. Recall is the share of a held-out row's "
    "nearest training rows that an exact search still finds after the reduction; a row as near as "
    "the last true neighbour counts as one. Intervals take the row, or the group, as the unit of "
    "evidence. The recommendation has the fewest numbers whose recall reaches the minimum."
)
_NUMBER_BYTES, _ENTRY_BYTES = 4, 8
"""In single precision. An entry of a sparse table also holds its column."""
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class _Point:
    method: str
    dimension: int
    recall: float
    influences: np.ndarray
    """Each independent unit's part in the recall's error."""


def judge_recall(result: SweepResult) -> Verdict:
    curves = {name: _curve(result, name) for name in result.by_method}
    every = [point for curve in curves.values() for point in curve]
    picks = sorted((_pick(result, curve) for curve in curves.values()), key=_order(result))
    own, best = picks[0], min(_reductions(result, every), key=_by_recall)
    is_enough = _is_enough(result, own)
    rivals = [point for point in every if point.dimension == own.dimension]
    pairs = _pairs(result, rivals)
    candidate, chance = _candidate(result, own, best), _chance(result)
    top = _candidate(result, best, best)
    sentences = [
        *_on_rivals(own, rivals),
        _on_bytes(result, own) if is_enough else _on_what_to_do(result),
        _on_search(result, candidate),
    ]
    return Verdict(
        headline=_headline(result, own),
        sentences=tuple(sentences),
        cautions=(*words.on_the_run(result), *_cautions(result, candidate, chance)),
        beats_chance=top.interval[0] > chance,
        winner=winner_of(pairs),
        recommendation=candidate if is_enough else None,
        best=top,
        standings=tuple(map(_standing, picks)),
        pairs=tuple(pairs),
        chance=chance,
        permutations=None,
    )


def _curve(result: SweepResult, name: str) -> list[_Point]:
    scored = result.by_method[name]
    recalls, influences = pooled(result, scored, "recall"), influence(result, scored, "recall")
    points = zip(scored.dims.tolist(), recalls.tolist(), influences, strict=True)
    return [_Point(name, *point) for point in points]


def _is_reduction(result: SweepResult, point: _Point) -> bool:
    return point.dimension < result.about.features


def _is_enough(result: SweepResult, point: _Point) -> bool:
    return _is_reduction(result, point) and point.recall >= result.settings.min_recall - _ROUNDING


def _reductions(result: SweepResult, points: list[_Point]) -> list[_Point]:
    """All of the points, if none is one."""
    return [point for point in points if _is_reduction(result, point)] or points


def _by_recall(point: _Point) -> tuple[float, int]:
    return -point.recall, point.dimension


def _pick(result: SweepResult, curve: list[_Point]) -> _Point:
    """The first point that is enough, or else the best."""
    enough = (point for point in curve if _is_enough(result, point))
    return next(enough, None) or min(_reductions(result, curve), key=_by_recall)


def _order(result: SweepResult) -> Callable[[_Point], tuple[float, ...]]:
    def place(point: _Point) -> tuple[float, ...]:
        if _is_enough(result, point):
            return 0, point.dimension, -point.recall
        return 1, not _is_reduction(result, point), *_by_recall(point)

    return place


def _chance(result: SweepResult) -> float:
    """The recall of rows drawn at random."""
    return result.settings.neighbours / _searched(result)


def _searched(result: SweepResult) -> int:
    return round(float(np.mean([split.training_rows for split in result.splits])))


def _freedom(result: SweepResult) -> int:
    return max(size_of(result).count - 1, 1)


def _candidate(result: SweepResult, point: _Point, best: _Point) -> Candidate:
    """A few smooth curves leave next to no luck to choose by, so the score is the pooled one."""
    quantile = float(stdtrit(_freedom(result), 1 - ALPHA / 2))
    margin = quantile * float(standard_error(point.influences))
    loss = (
        best.recall
        - point.recall
        + quantile * float(standard_error(best.influences - point.influences))
    )
    return Candidate(
        method=point.method,
        dimension=point.dimension,
        learner=None,
        numbers_read=point.dimension,
        pooled=point.recall,
        score=point.recall,
        interval=(max(point.recall - margin, 0.0), min(point.recall + margin, 1.0)),
        could_lose=min(loss, 1.0),
        is_reduction=_is_reduction(result, point),
    )


def _standing(point: _Point) -> Standing:
    error = float(standard_error(point.influences))
    return Standing(
        point.method, point.dimension, point.dimension, point.recall, point.recall, error
    )


def _pairs(result: SweepResult, rivals: list[_Point]) -> list[Pair]:
    """Paired tests at one dimension, the best method's first."""
    tested = []
    for better, worse in combinations(sorted(rivals, key=_by_recall), 2):
        lead = better.recall - worse.recall
        t = lead / max(float(standard_error(better.influences - worse.influences)), _ROUNDING)
        tested.append((better.method, worse.method, lead, 2 * float(stdtr(_freedom(result), -t))))
    adjusted = holm([p for *_, p in tested])
    return [Pair(*own, float(p)) for own, p in zip(tested, adjusted, strict=True)]


def _share(recall: float) -> str:
    """Rounded down, so that a recall short of the aim never reads as reaching it."""
    return f"{np.floor((recall + _ROUNDING) * 1000) / 1000:.3f}"


def _headline(result: SweepResult, own: _Point) -> str:
    settings, title = result.settings, METHODS[own.method].title
    numbers = f"{counted(own.dimension, 'number')} of {result.about.features:,}"
    nearest = counted(settings.neighbours, "nearest neighbour")
    kept = f"recall {_share(own.recall)} of each row's {nearest}"
    if _is_enough(result, own):
        return f"Keep {numbers}: {title}, {kept}."
    aim = f"No reduction that was tried reaches recall {settings.min_recall:g}"
    if not _is_reduction(result, own):
        return f"{aim}: no dimension was below the table's width, {result.about.features:,}."
    return f"{aim}: the best, {title} with {numbers}, has {kept}."


def _on_rivals(own: _Point, rivals: list[_Point]) -> list[str]:
    others = [point for point in sorted(rivals, key=_by_recall) if point is not own]
    scores = [f"{METHODS[point.method].title} {_share(point.recall)}" for point in others]
    if not scores:
        return []
    return [f"With as many numbers the others reach: {words.joined(scores)}."]


def _on_bytes(result: SweepResult, own: _Point) -> str:
    about, after = result.about, _NUMBER_BYTES * own.dimension
    before, form = _NUMBER_BYTES * about.features, ""
    if (
        about.stored_entries is not None
        and _ENTRY_BYTES * about.stored_entries < before * about.rows
    ):
        before, form = round(_ENTRY_BYTES * about.stored_entries / about.rows), " as sparse entries"
    text = f"In single precision a row takes {after:,} bytes instead of {before:,}{form}"
    if after >= before:
        return f"{text}, so no bytes are saved."
    rows = about.sampled_from or about.rows
    saved = f"{1 - after / before:.0%}, or {_in_units((before - after) * rows)}"
    return f"{text}, which saves {saved} on {counted(rows, 'row')}."


def _in_units(size: int) -> str:
    for unit, worth in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= worth:
            return f"{size / worth:,.1f} {unit}"
    return counted(size, "byte")


def _on_what_to_do(result: SweepResult) -> str:
    further = "" if result.settings.dims is None else Message(", try higher {}", mention("dims"))
    return Message("Keep all the columns{}, or lower {}.", further, mention("min_recall"))


def _on_search(result: SweepResult, own: Candidate) -> str:
    distance = "cosine" if result.settings.distance == "cosine" else "Euclidean"
    return (
        "Each held-out row was searched for among {:,} training rows, by {} distance before and "
        "after the reduction, in {}; the recall's 95% interval is {:.3f} to {:.3f}."
    ).format(_searched(result), distance, result.validation, *own.interval)


def _cautions(result: SweepResult, own: Candidate, chance: float) -> list[Caution]:
    about, texts = result.about, []
    if about.sampled_from:
        texts.append(
            f"Only a sample of {about.rows:,} of the file's {about.sampled_from:,} rows was "
            "searched. Recall falls as a collection grows, so expect less among all of them."
        )
    if own.numbers_read >= _searched(result) / 2 or chance >= 0.1:
        texts.append(
            f"{_searched(result):,} rows are few to search among, which makes neighbours easy to "
            "keep. Expect a lower recall in a larger collection."
        )
    return list(map(Caution, texts))
