"""Chooses the fewest bytes that keep enough neighbours, among floats and rounded codes."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rpcore.engine.quantiser import SINGLE, row_bytes
from rpcore.evaluation.methods import unrotated
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.sizes import Code, SizeScore, smallest
from rpcore.evaluation.verdict.pooling import influence, pooled, standard_error
from rpcore.evaluation.verdict.verdict import Candidate

SIZE_COLUMNS = ["method", "dimension", "bits", "bytes", "recall"]


def float_scores(result: SweepResult) -> list[SizeScore]:
    """Return the sweep's pooled recalls."""
    return [
        SizeScore(name, dimension, SINGLE, recall, error)
        for name, scored in result.by_method.items()
        for dimension, recall, error in zip(
            scored.dims.tolist(),
            pooled(result, scored, "recall").tolist(),
            standard_error(influence(result, scored, "recall")).tolist(),
            strict=True,
        )
    ]


def size_scores(result: SweepResult) -> list[SizeScore]:
    """Return all that was scored with the bits asked for; floats, if nothing else was yet."""
    rounded = list(result.sizes.scores) if result.sizes else []
    if rounded and SINGLE not in result.settings.bits:
        return rounded
    return float_scores(result) + rounded


def size_table(result: SweepResult) -> pd.DataFrame:
    """Return the content of sizes.csv."""
    return pd.DataFrame(map(_line, size_scores(result)), columns=SIZE_COLUMNS)


def size_summary(result: SweepResult, candidate: Candidate) -> dict[str, Any]:
    """Return what summary.json adds to a candidate when there is no target."""
    if result.task:
        return {}
    code = Code(candidate.method, candidate.dimension or 0, candidate.bits)
    floats = in_floats(result)
    return {
        "bits": code.bits,
        "bytes": code.bytes,
        "rescored": final_score(result, code).rescored,
        "in_floats": floats and dict(zip(SIZE_COLUMNS, _line(floats), strict=True)),
    }


def _line(score: SizeScore) -> tuple[object, ...]:
    return *score.code, score.bytes, score.recall


def final_score(result: SweepResult, code: Code) -> SizeScore:
    """Return the score of a code on the whole file if it was checked there, or else `score_of`."""
    checked = result.whole_file.scores if result.whole_file else ()
    return next((score for score in checked if score.code == code), None) or score_of(result, code)


def score_of(result: SweepResult, code: Code) -> SizeScore:
    """Return the score of a code that was tried, among the training rows."""
    tried = float_scores(result) if code.bits == SINGLE else size_scores(result)
    return next(score for score in tried if score.code == code)


def chosen(result: SweepResult, recall: float | None = None) -> SizeScore | None:
    """Return the smallest code that is enough: on the whole file, if that was checked."""
    return _smallest_enough(result, size_scores(result), recall)


def in_floats(result: SweepResult, recall: float | None = None) -> SizeScore | None:
    """Return what `chosen` would with 32 bits alone."""
    return _smallest_enough(result, float_scores(result), recall)


def best_of(result: SweepResult) -> SizeScore:
    """Return the best reduction, or the best of all if there is none."""
    scores = _contenders(result, size_scores(result))
    reductions = [score for score in scores if is_reduction(result, score)]
    return min(reductions or scores, key=lambda score: (-score.recall, score.bytes))


def surest(result: SweepResult, scores: Iterable[SizeScore]) -> SizeScore | None:
    """Return the largest of the best reductions, which has most to spare."""
    reductions = (score for score in _contenders(result, scores) if is_reduction(result, score))
    return max(reductions, key=lambda score: (score.recall, score.bytes), default=None)


def is_reduction(result: SweepResult, score: SizeScore) -> bool:
    return score.bytes < row_bytes(result.about.features, SINGLE)


def is_twin(result: SweepResult, method: str) -> bool:
    """Tell whether, in floats, a method only repeats the scores of another in this result."""
    return method != unrotated(method) and unrotated(method) in result.by_method


def _smallest_enough(
    result: SweepResult, scores: Iterable[SizeScore], recall: float | None
) -> SizeScore | None:
    aim = result.settings.min_recall if recall is None else recall
    is_enough = SizeScore.reaches if result.whole_file is None else SizeScore.holds
    contenders = _contenders(result, scores)
    return smallest(s for s in contenders if is_reduction(result, s) and is_enough(s, aim))


def _contenders(result: SweepResult, scores: Iterable[SizeScore]) -> list[SizeScore]:
    """Leave out repeated floats. After a check on the whole file, only its scores count."""
    scores = [s for s in scores if not (s.bits == SINGLE and is_twin(result, s.method))]
    if result.whole_file is None:
        return scores
    codes = {score.code for score in scores}
    return [score for score in result.whole_file.scores if score.code in codes]
