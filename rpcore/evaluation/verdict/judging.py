"""From a result to its verdict: test against guessing, pick a candidate, and say so."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rpcore.engine.execution.threads import one_blas_thread
from rpcore.evaluation.methods import BASELINE, METHODS, Role, in_role
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.choice import Candidates, against_pca, pairwise, winner_of
from rpcore.evaluation.verdict.guessing import GuessingTest
from rpcore.evaluation.verdict.pooling import ALPHA, OVERLAP, interval
from rpcore.evaluation.verdict.recall import judge_recall
from rpcore.evaluation.verdict.verdict import Candidate, Pair, Selections, Standing, Verdict

_OVERLAP_ON_NOISE = 2**0.5
"""Without a signal, every pair of rows counts twice: each is predicted from the other."""


def judge(result: SweepResult, others: Sequence[SweepResult] = ()) -> Verdict:
    """`others` are the sweeps that a search set aside for `result`. Their luck counts too."""
    if result.task is None:
        return judge_recall(result)
    with one_blas_thread():
        return _Judge(Candidates([result, *others])).verdict()


def preferred(candidates: Candidates, level: np.ndarray) -> int:
    """Of the candidates that are level with the best, the one that the settings ask for.

    For accuracy that is the average, if it is among them: a lead within the error is mostly luck,
    and an average of strong predictors is the steadier on new rows.
    """
    if candidates.results[0].settings.prefer != "accurate":
        return candidates.leanest(level)
    averages = np.intersect1d(level, candidates.in_role(Role.STEADY))
    return candidates.best(averages if averages.size else level)


class _Judge:
    def __init__(self, candidates: Candidates) -> None:
        self.all, self.result = candidates, candidates.results[0]
        self.test = GuessingTest(candidates)
        self.everyone = candidates.where()
        self.top = candidates.best(self.everyone)
        level = np.intersect1d(candidates.level(self.top, self.everyone), candidates.where(sweep=0))
        self.level = self.test.passed_by(level)
        overlap = OVERLAP if self.level.size else _OVERLAP_ON_NOISE
        self.overlap = overlap if self.result.is_crossed else 1.0
        self.ceiling = candidates.expected(self.top, self.everyone, 0, self.overlap)
        if (test := self.test.permutations) and test.p > ALPHA and self.ceiling > candidates.chance:
            # A gain that luck explains is believed only as far as the evidence goes.
            self.ceiling = candidates.chance + (self.ceiling - candidates.chance) * ALPHA / test.p

    def verdict(self) -> Verdict:
        own = self.all
        best = self._candidate(own.best(own.where(sweep=0)), self.ceiling)
        recommendation = self._recommendation() if self.level.size else None
        standings, pairs = self._standings()
        standings = [_as_recommended(each, recommendation) for each in standings]
        chance = own.metric.sign * own.chance
        if recommendation:
            headline, sentences = self._advice(recommendation, best)
        else:
            headline = "Nothing beats guessing."
            if self.test.has_signal:
                headline = "The table holds a signal, but nothing that was tried beats guessing."
            tried = len(own.points)
            sentences = [
                words.like_guessing(self.result, best, chance, tried, self.test.permutations)
            ]
        return Verdict(
            headline=headline,
            sentences=tuple(sentences),
            cautions=tuple(words.on_the_run(self.result)),
            beats_chance=recommendation is not None,
            winner=winner_of(pairs) if recommendation else None,
            recommendation=recommendation,
            best=best,
            standings=tuple(standings),
            pairs=tuple(pairs),
            chance=float(chance),
            permutations=self.test.permutations,
            selections=_selections(self.result, standings),
        )

    def _recommendation(self) -> Candidate:
        own = self.all
        picked = preferred(own, self.level)
        if self.result.settings.prefer == "accurate":
            return self._candidate(picked, self.ceiling)
        merit = own.expected(picked, self.everyone, own.margin(self.top), self.overlap)
        return self._candidate(picked, merit)

    def _candidate(self, at: int, merit: float) -> Candidate:
        own, point = self.all, self.all.points[at]
        pooled = own.metric.sign * float(own.merits[at])
        score = own.metric.sign * float(min(merit, own.merits[at]))
        return Candidate(
            method=point.method,
            dimension=point.dimension,
            learner=words.learner_of(self.result, point.method),
            numbers_read=point.reads,
            pooled=pooled,
            score=score,
            interval=interval(own.metric, pooled, score, float(own.errors[at]), own.size),
            could_lose=own.could_lose(at, self.top),
            is_reduction=point.dimension is not None and point.reads < self.result.about.features,
        )

    def _standings(self) -> tuple[list[Standing], list[Pair]]:
        """PCA at equal budget comes last and is in no pair: it is a yardstick, not a rival."""
        own, sign, standings, peaks = self.all, self.all.metric.sign, [], {}
        bests = {name: own.best(own.where(name, 0)) for name in self.result.by_method}
        for name in sorted(bests, key=lambda name: self._order(name, bests[name])):
            among, best = own.where(name, 0), bests[name]
            at = best if not self.level.size else own.leanest(own.level(best, among))
            margin = own.margin(best) if self.level.size else 0
            # Whichever method leads was picked among them all, and none is better than that one.
            merit = min(own.expected(at, among, margin, self.overlap), self.ceiling)
            point, scores = own.points[at], (sign * float(own.merits[at]), sign * merit)
            standings.append(
                Standing(name, point.dimension, point.reads, *scores, float(own.errors[at]))
            )
            if METHODS[name].role is not Role.YARDSTICK:
                peaks[name] = best, own.expected(best, among, 0, self.overlap)
        return standings, pairwise(own, peaks)

    def _order(self, name: str, best: int) -> tuple:
        own = self.all
        is_yardstick = METHODS[name].role is Role.YARDSTICK
        return is_yardstick, -round(own.merits[best] / own.rounding), own.reads[best]

    def _against_pca(self) -> list[str]:
        """From the first sweep that has both: a search may not try them with every learner."""
        for sweep, result in enumerate(self.all.results):
            ran = [name for name in METHODS if name in result.by_method]
            names = in_role(Role.PAPER, ran) or in_role(Role.VARIANT, ran)
            if contests := [
                found for name in names if (found := against_pca(self.all, name, sweep))
            ]:
                text = words.the_papers_question(self.all, contests)
                if sweep:
                    text = f"{text[:-1]}, with the {words.learner_of(result, BASELINE)} learner."
                return [text]
        return []

    def _advice(self, recommendation: Candidate, best: Candidate) -> tuple[str, list[str]]:
        own, result = self.all, self.result
        whole = [own.metric.sign * float(own.merits[at]) for at in own.in_role(Role.UNREDUCED, 0)]
        sentences = self._against_pca()
        if len(own.points) > 1:
            sentences.append(words.the_price(result, recommendation, best))
        near = self.test.passed_by(own.nearly_level(self.top, own.where(sweep=0)))
        if near.size and 2 * own.reads[at := own.leanest(near)] <= recommendation.numbers_read:
            sentences.append(words.the_bargain(result, self._candidate(at, own.merits[at])))
        lean = np.array([at for at in own.where(sweep=0) if own.reads[at] < result.about.features])
        if lean.size and not recommendation.is_reduction:
            at = own.best(lean)
            sentences.append(words.the_best_reduction(result, self._candidate(at, own.merits[at])))
        return words.the_action(result, recommendation, whole[0] if whole else None), sentences


def _as_recommended(standing: Standing, own: Candidate | None) -> Standing:
    """The recommended method stands where it is recommended, so that no table contradicts that."""
    if own is None or own.method != standing.method:
        return standing
    return Standing(
        own.method, own.dimension, own.numbers_read, own.pooled, own.score, standing.error
    )


def _selections(result: SweepResult, standings: Sequence[Standing]) -> Selections | None:
    for standing in standings:
        if (folds := result.chosen_columns.get(standing.method)) and standing.dimension:
            chosen = (dict.fromkeys(columns[: standing.dimension]) for columns in folds)
            counts = Counter(name for columns in chosen for name in columns)
            shares = {name: count / len(folds) for name, count in counts.most_common()}
            return Selections(standing.dimension, shares)
    return None
