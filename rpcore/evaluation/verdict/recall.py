"""The verdict on a table without a target: the fewest bytes that keep enough neighbours."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import stdtr, stdtrit

from rpcore.engine.quantiser import SINGLE, row_bytes
from rpcore.evaluation.methods import METHODS, unrotated
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.sizes import FETCHED, ROUNDING, SizeScore, smallest
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.choice import winner_of
from rpcore.evaluation.verdict.fewest_bytes import (
    best_of,
    chosen,
    float_scores,
    in_floats,
    is_reduction,
    is_twin,
    score_of,
    size_scores,
)
from rpcore.evaluation.verdict.pooling import ALPHA, holm, influence, size_of, standard_error
from rpcore.evaluation.verdict.verdict import Candidate, Caution, Pair, Standing, Verdict
from rpcore.messages import Message, counted, mention

HOW_RECALL_IS_JUDGED = (
    "Each reduction, and any rounding of its numbers, was learned from the training rows. Recall "
    "is the share of a held-out row's nearest training rows that an exact search still finds "
    "afterwards; the held-out row itself is not rounded, and a row as near as the last true "
    "neighbour counts as one. Intervals take the row, or the group, as the unit of evidence. The "
    "recommendation has the fewest bytes whose recall reaches the minimum among all rows, with a "
    "standard error to spare."
)
_ENTRY_BYTES = 8
"""An entry of a sparse table holds a number in single precision, and its column."""


def judge_recall(result: SweepResult) -> Verdict:
    choice, best = chosen(result), best_of(result)
    focus, picks, chance = choice or best, _float_picks(result), _chance(result)
    rivals = [
        score
        for score in float_scores(result)
        if score.dimension == picks[0].dimension and not is_twin(result, score.method)
    ]
    pairs, candidate = _pairs(result, rivals), _candidate(result, focus, best)
    top = _candidate(result, best, best)
    sentences = [
        *_on_rivals(focus, rivals),
        _on_bytes(result, choice) if choice else _on_what_to_do(result),
        *_on_rotation(result, focus),
        *_on_floats(result, focus),
        *_on_rescoring(result, focus),
        *_on_search(result, focus, candidate),
    ]
    return Verdict(
        headline=_headline(result, focus, choice is not None),
        sentences=tuple(sentences),
        cautions=(*words.on_the_run(result), *_cautions(result, focus, chance)),
        beats_chance=top.interval[0] > chance,
        winner=winner_of(pairs),
        recommendation=candidate if choice else None,
        best=top,
        standings=tuple(map(_standing, picks)),
        pairs=tuple(pairs),
        chance=chance,
        permutations=None,
    )


def _float_picks(result: SweepResult) -> list[SizeScore]:
    """Return each method's first dimension that is enough, or else its best. The best is first."""

    def place(score: SizeScore) -> tuple[float, ...]:
        reduces, repeats = is_reduction(result, score), is_twin(result, score.method)
        if reduces and score.reaches(result.settings.min_recall):
            return 0, score.dimension, -score.recall, repeats
        return 1, not reduces, -score.recall, score.dimension, repeats

    picks: dict[str, SizeScore] = {}
    for score in sorted(float_scores(result), key=place):
        picks.setdefault(score.method, score)
    return list(picks.values())


def _chance(result: SweepResult) -> float:
    """Return the recall of rows drawn at random."""
    return result.settings.neighbours / _searched(result)


def _searched(result: SweepResult) -> int:
    return round(float(np.mean([split.training_rows for split in result.splits])))


def _freedom(result: SweepResult) -> int:
    return max(size_of(result).count - 1, 1)


def _candidate(result: SweepResult, score: SizeScore, best: SizeScore) -> Candidate:
    """A few smooth curves leave next to no luck to choose by, so the score is the measured one."""
    quantile = float(stdtrit(_freedom(result), 1 - ALPHA / 2))
    margin = quantile * score.error
    doubt = 0.0 if score == best else quantile * float(np.hypot(score.error, best.error))
    return Candidate(
        method=score.method,
        dimension=score.dimension,
        learner=None,
        numbers_read=score.dimension,
        pooled=score_of(result, score.code).recall,
        score=score.recall,
        interval=(max(score.recall - margin, 0.0), min(score.recall + margin, 1.0)),
        could_lose=min(best.recall - score.recall + doubt, 1.0),
        is_reduction=is_reduction(result, score),
        bits=score.bits,
    )


def _standing(score: SizeScore) -> Standing:
    method, dimension, recall = score.method, score.dimension, score.recall
    return Standing(method, dimension, dimension, recall, recall, score.error)


def _pairs(result: SweepResult, rivals: list[SizeScore]) -> list[Pair]:
    """Test the floats of one dimension in pairs, the best method's first."""

    def influences(score: SizeScore) -> np.ndarray:
        scored = result.by_method[score.method]
        return influence(result, scored, "recall")[scored.place(score.dimension)]

    tested = []
    for better, worse in combinations(_best_first(rivals), 2):
        lead = better.recall - worse.recall
        t = lead / max(float(standard_error(influences(better) - influences(worse))), ROUNDING)
        tested.append((better.method, worse.method, lead, 2 * float(stdtr(_freedom(result), -t))))
    adjusted = holm([p for *_, p in tested])
    return [Pair(*test, float(p)) for test, p in zip(tested, adjusted, strict=True)]


def _best_first(scores: list[SizeScore]) -> list[SizeScore]:
    return sorted(scores, key=lambda score: -score.recall)


def as_recall(recall: float) -> str:
    """Round down, so that a recall short of the aim never reads as reaching it."""
    return f"{np.floor((recall + ROUNDING) * 1000) / 1000:.3f}"


def all_rows(result: SweepResult) -> str:
    """Name the rows among which the choice was checked."""
    about = result.about
    return (
        f"{about.sampled_from:,} rows of the file" if about.sampled_from else f"{about.rows:,} rows"
    )


def _headline(result: SweepResult, focus: SizeScore, is_enough: bool) -> str:
    settings, title = result.settings, METHODS[focus.method].title
    size = f"{counted(focus.dimension, 'number')} of {result.about.features:,}"
    if focus.bits != SINGLE:
        size = f"{counted(focus.bytes, 'byte')} a row"
        title += f" with {counted(focus.dimension, 'number')} of {counted(focus.bits, 'bit')}"
    nearest = counted(settings.neighbours, "nearest neighbour")
    kept = f"recall {as_recall(focus.recall)} of each row's {nearest}"
    if is_enough:
        return f"Keep {size}: {title}, {kept}."
    aim = f"No reduction that was tried reaches recall {settings.min_recall:g}"
    if result.whole_file:
        aim += " among all rows, beyond doubt"
    if not is_reduction(result, focus):
        return f"{aim}: no dimension was below the table's width, {result.about.features:,}."
    link = "with" if focus.bits == SINGLE else "in"
    return f"{aim}: the best, {title} {link} {size}, has {kept}."


def _on_rivals(focus: SizeScore, rivals: list[SizeScore]) -> list[str]:
    others = [score for score in _best_first(rivals) if score.method != focus.method]
    if focus.bits != SINGLE or not others or others[0].dimension != focus.dimension:
        return []
    scores = [f"{METHODS[score.method].title} {as_recall(score.recall)}" for score in others]
    return [f"With as many numbers the others reach: {words.joined(scores)}."]


def _on_rotation(result: SweepResult, focus: SizeScore) -> list[str]:
    """Say what the rotation is worth, if the same method was tried without it."""
    if not is_twin(result, focus.method) or result.about.sampled_from:
        return []
    plain, aim = unrotated(focus.method), result.settings.min_recall
    rival = smallest(s for s in size_scores(result) if s.method == plain and s.reaches(aim))
    if rival is None or rival.bytes <= focus.bytes:
        return []
    return [
        f"Rounded number by number, {METHODS[plain].title} needs at least {rival.bytes:,} bytes."
    ]


def _on_bytes(result: SweepResult, choice: SizeScore) -> str:
    about, after = result.about, choice.bytes
    before, form = row_bytes(about.features, SINGLE), ""
    entries = about.stored_entries
    if entries is not None and _ENTRY_BYTES * entries < before * about.rows:
        before, form = round(_ENTRY_BYTES * entries / about.rows), " as sparse entries"
    text = f"In single precision a row takes {after:,} bytes instead of {before:,}{form}"
    if choice.bits != SINGLE:
        text = f"That is in place of {before:,} bytes{form or ' in single precision'}"
    if after >= before:
        return f"{text}, so no bytes are saved."
    rows, share = about.sampled_from or about.rows, min(1 - after / before, 0.99)
    saved = f"{share:.0%}, or {_in_units((before - after) * rows)}"
    return f"{text}, which saves {saved} on {counted(rows, 'row')}."


def _in_units(size: int) -> str:
    for unit, worth in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= worth:
            return f"{size / worth:,.1f} {unit}"
    return counted(size, "byte")


def _on_floats(result: SweepResult, focus: SizeScore) -> list[str]:
    if focus.bits == SINGLE:
        return []
    if not (score := in_floats(result)):
        return ["In plain floats, no reduction that was tried is enough."]
    return [
        f"In plain floats the best choice is {METHODS[score.method].title} with "
        f"{counted(score.dimension, 'number')}: {score.bytes:,} bytes, recall "
        f"{as_recall(score.recall)}."
    ]


def _on_rescoring(result: SweepResult, focus: SizeScore) -> list[str]:
    if focus.rescored is None:
        return []
    return [
        f"Fetching {FETCHED * result.settings.neighbours:,} rows and rescoring them by their "
        f"original values gives recall {as_recall(focus.rescored)}."
    ]


def _on_what_to_do(result: SweepResult) -> str:
    further = "" if result.settings.dims is None else Message(", try higher {}", mention("dims"))
    if max(result.settings.bits) < SINGLE:
        further += Message(", allow more {}", mention("bits"))
    return Message("Keep all the columns{}, or lower {}.", further, mention("min_recall"))


def _on_search(result: SweepResult, focus: SizeScore, candidate: Candidate) -> list[str]:
    distance = "cosine" if result.settings.distance == "cosine" else "Euclidean"
    how = f"by {distance} distance before and after the reduction"
    interval = "the recall's 95% interval is {:.3f} to {:.3f}".format(*candidate.interval)
    if result.whole_file:
        return [
            f"Methods were compared by {result.validation}. The choice was checked on all "
            f"{all_rows(result)}, with {counted(result.whole_file.queries, 'held-out row')} as "
            f"queries, {how}; {interval}.",
            *_on_folds(result, focus),
        ]
    queries = "Each held-out row was"
    if result.sizes and focus.bits != SINGLE and result.sizes.queries < len(result.held_rows):
        queries = f"{result.sizes.queries:,} held-out rows were"
    among = f"among {_searched(result):,} training rows"
    return [f"{queries} searched for {among}, {how}, in {result.validation}; {interval}."]


def _on_folds(result: SweepResult, focus: SizeScore) -> list[str]:
    """Say why the recommendation is larger than the charts suggest."""
    first = chosen(replace(result, whole_file=None))
    if first is None or (first.code == focus.code and chosen(result)):
        return []
    return [
        f"The charts are of {_searched(result):,} training rows, among which less was enough: "
        "recall falls as a collection grows."
    ]


def _cautions(result: SweepResult, focus: SizeScore, chance: float) -> list[Caution]:
    about, texts = result.about, []
    if about.sampled_from and not result.whole_file:
        texts.append(
            f"Only a sample of {about.rows:,} of the file's {about.sampled_from:,} rows was "
            "searched. Recall falls as a collection grows, so expect less among all of them."
        )
    is_file = about.sampled_from and result.whole_file
    if not is_file and (focus.dimension >= _searched(result) / 2 or chance >= 0.1):
        texts.append(
            f"{_searched(result):,} rows are few to search among, which makes neighbours easy to "
            "keep. Expect a lower recall in a larger collection."
        )
    return list(map(Caution, texts))
