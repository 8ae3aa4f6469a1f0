"""From a result to its verdict: test against guessing, pick a candidate, and say so."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpcore.engine.execution.threads import one_blas_thread
from rpcore.evaluation.methods import BASELINE, METHODS, Role, in_role
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict import words
from rpcore.evaluation.verdict.choice import Candidates, against_pca, pairwise, winner_of
from rpcore.evaluation.verdict.guessing import GuessingTest
from rpcore.evaluation.verdict.pooling import ALPHA, OVERLAP
from rpcore.evaluation.verdict.recall import judge_recall
from rpcore.evaluation.verdict.verdict import Candidate, Selections, Standing, TargetScore, Verdict

_OVERLAP_ON_NOISE = 2**0.5
"""Without a signal, every pair of rows counts twice: each is predicted from the other."""
_ALIKE = 5e-4
"""Of the gain over guessing: scores that differ by less read alike in a table."""
_CLEARLY, _SLIGHT = 2.0, 0.02
"""One of several targets can be predicted if its best R² passes so many errors, and this."""
_VALIDATION_SHARE = 0.6
"""Of the 5% level. The rest is for a signal in the training rows that validation bears out."""


def judge(result: SweepResult, others: Sequence[SweepResult] = ()) -> Verdict:
    """Give the verdict. `others` are the sweeps that a search set aside, whose luck counts too."""
    if result.task is None:
        return judge_recall(result)
    with one_blas_thread():
        return _Judge(Candidates([result, *others])).verdict()


def judge_choice(result: SweepResult, chosen: Verdict) -> Verdict:
    """Give the verdict on validation rows, for what was `chosen` on the training rows alone."""
    with one_blas_thread():
        return _JudgeOfChoice(Candidates([result]), chosen).verdict()


def preferred(candidates: Candidates, level: np.ndarray) -> int:
    """Return, of the candidates that are level with the best, the one that the settings ask for.

    For accuracy that is the average, if it is among them: a lead within the error is mostly luck,
    and an average of strong predictors is the steadier on new rows.
    """
    if candidates.results[0].settings.prefer != "accurate":
        return candidates.leanest(level)
    averages = np.intersect1d(level, candidates.in_role(Role.STEADY))
    return candidates.best(averages if averages.size else level)


Pick = tuple[int, float]
"""A candidate's position, and the signed score to expect of it."""


class _Judge:
    """Picks and judges on the same held-out rows, and so allows for the luck of picking."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.result = candidates, candidates.results[0]
        self.everyone, self.shown = candidates.where(), candidates.where(sweep=0)
        self.top = candidates.best(self.everyone)
        self.test = GuessingTest(candidates)
        level = np.intersect1d(candidates.level(self.top, self.everyone), self.shown)
        self.level = self.test.passed_by(level)
        overlap = OVERLAP if self.level.size else _OVERLAP_ON_NOISE
        self.overlap = overlap if self.result.is_crossed else 1.0
        self.ceiling = candidates.expected(self.top, self.everyone, 0, self.overlap)
        if (test := self.test.permutations) and test.p > ALPHA and self.ceiling > candidates.chance:
            # A gain that luck explains is believed only as far as the evidence goes.
            self.ceiling = candidates.chance + (self.ceiling - candidates.chance) * ALPHA / test.p

    def verdict(self) -> Verdict:
        candidates, result = self.candidates, self.result
        peaks = self.peaks()
        picks = {name: self.pick_within(name, at) for name, (at, _) in peaks.items()}
        best, advised = self.candidate(*self.best()), self.recommended(picks)
        recommendation = None
        if advised:
            # The method stands where it is recommended, so that no table contradicts that.
            picks[candidates.points[advised[0]].method] = advised
            recommendation = self.candidate(*advised)
        rivals = {name: peaks[name] for name in peaks if METHODS[name].role is not Role.YARDSTICK}
        standings, pairs = (
            [self.standing(*pick) for pick in picks.values()],
            pairwise(candidates, rivals),
        )
        chance = float(candidates.metric.sign * candidates.chance)
        baseline, on_covariates = None, []
        if candidates.baseline:
            baseline = candidates.metric.sign * candidates.baseline[0]
            lead = candidates.lead_over_baseline(*(advised or self.best()))
            on_covariates = [words.on_covariates(result, baseline, lead)]
        if recommendation:
            headline, sentences = (
                words.advice(result, recommendation),
                self.reasons(recommendation, best),
            )
        else:
            headline = words.no_advice(result, self.test.has_signal)
            sentences = [
                words.like_guessing(result, best, chance, self.tried, self.test.permutations)
            ]
        targets = self.target_scores((advised or self.best())[0])
        return Verdict(
            headline=headline,
            sentences=(
                *words.on_design(result),
                *on_covariates,
                *words.on_targets(targets),
                *sentences,
            ),
            targets=targets,
            cautions=tuple(words.on_the_run(result)),
            beats_chance=recommendation is not None,
            winner=winner_of(pairs) if recommendation else None,
            recommendation=recommendation,
            best=best,
            standings=tuple(standings),
            pairs=tuple(pairs),
            chance=float(candidates.metric.sign * candidates.guessing),
            baseline=baseline,
            permutations=self.test.permutations,
            selections=_selections(result, standings),
        )

    def target_scores(self, at: int) -> tuple[TargetScore, ...]:
        scores = []
        for name, alone in self.candidates.by_target.items():
            best = alone.best(alone.where())
            score, top = (float(alone.signed_scores[position]) for position in (at, best))
            ends = alone.interval(at, score, score)
            is_predictable = top > max(_CLEARLY * alone.errors[best], _SLIGHT)
            scores.append(TargetScore(name, score, ends, top, bool(is_predictable)))
        return tuple(scores)

    @property
    def tried(self) -> int:
        return len(self.candidates.points)

    def best(self) -> Pick:
        return self.candidates.best(self.shown), self.ceiling

    def peaks(self) -> dict[str, Pick]:
        """Return each method's best candidate: the best method first, and the yardstick last."""
        candidates = self.candidates
        peaks = {name: self.peak_of(name) for name in self.result.compared}

        def order(name: str) -> tuple:
            at = peaks[name][0]
            score = round(candidates.signed_scores[at] / candidates.rounding)
            return METHODS[name].role is Role.YARDSTICK, -score, candidates.reads[at]

        return {name: peaks[name] for name in sorted(peaks, key=order)}

    def peak_of(self, method: str) -> Pick:
        among = self.candidates.where(method, 0)
        best = self.candidates.best(among)
        return best, self.candidates.expected(best, among, 0, self.overlap)

    def pick_within(self, method: str, peak: int) -> Pick:
        """Return the method's smallest dimension that is level with its own best."""
        candidates, among = self.candidates, self.candidates.where(method, 0)
        at = candidates.leanest(candidates.level(peak, among)) if self.level.size else peak
        margin = candidates.margin(peak) if self.level.size else 0
        # Whichever method leads was picked among them all, and none is better than that one.
        return at, min(candidates.expected(at, among, margin, self.overlap), self.ceiling)

    def recommended(self, picks: dict[str, Pick]) -> Pick | None:
        """Return the preferred candidate, unless a method's own pick is as good and leaner."""
        if not self.level.size:
            return None
        candidates = self.candidates
        at = preferred(candidates, self.level)
        score = min(self.ceiling, candidates.signed_scores[at])
        if wants_small := self.result.settings.prefer != "accurate":
            score = candidates.expected(
                at, self.everyone, candidates.margin(self.top), self.overlap
            )
        alike = _ALIKE * (self.ceiling - candidates.chance)
        passed = self.test.passed_by(np.array([position for position, _ in picks.values()]))
        passed = candidates.serving_all_targets(self.top, passed)
        if METHODS[candidates.points[at].method].role is Role.STEADY and not wants_small:
            passed = passed[:0]  # it was preferred because a lead over it is mostly luck
        for rival, expected in sorted(picks.values(), key=lambda pick: -candidates.reads[pick[0]]):
            saved = candidates.reads[at] - candidates.reads[rival]
            if rival in passed and saved >= 0 and expected > score + (-alike if saved else alike):
                at, score = rival, expected
        return (at, score) if score > candidates.chance + candidates.rounding else None

    def candidate(self, at: int, expected: float) -> Candidate:
        candidates, point, sign = (
            self.candidates,
            self.candidates.points[at],
            self.candidates.metric.sign,
        )
        pooled = sign * float(candidates.signed_scores[at])
        score = sign * float(min(expected, candidates.signed_scores[at]))
        return Candidate(
            method=point.method,
            dimension=point.dimension,
            learner=words.learner_of(self.result, point.method),
            numbers_read=point.reads,
            pooled=pooled,
            score=score,
            interval=candidates.interval(at, pooled, score),
            could_lose=max(candidates.could_lose(at, self.top), 0.0),
            is_reduction=point.dimension is not None and point.reads < self.result.about.features,
        )

    def standing(self, at: int, expected: float) -> Standing:
        pick, error = self.candidate(at, expected), float(self.candidates.errors[at])
        return Standing(
            pick.method, pick.dimension, pick.numbers_read, pick.pooled, pick.score, error
        )

    def reasons(self, recommendation: Candidate, best: Candidate) -> list[str]:
        candidates, result = self.candidates, self.result
        unreduced = [self.as_scored(at) for at in candidates.in_role(Role.UNREDUCED, 0)]
        return [
            *words.on_measuring(result, recommendation),
            *self.against_pca(),
            words.on_scores(result, recommendation, best, unreduced[0] if unreduced else None),
            *self.alternatives(recommendation),
        ]

    def alternatives(self, recommendation: Candidate) -> list[str]:
        candidates, result, sentences = self.candidates, self.result, []
        near = self.test.passed_by(candidates.nearly_level(self.top, self.shown))
        near = candidates.serving_all_targets(self.top, near)
        if (
            near.size
            and 2 * candidates.reads[at := candidates.leanest(near)] <= recommendation.numbers_read
        ):
            sentences.append(words.on_smaller_choice(result, self.as_scored(at)))
        lean = self.shown[candidates.reads[self.shown] < result.about.features]
        if lean.size and not recommendation.is_reduction:
            sentences.append(words.on_best_reduction(result, self.as_scored(candidates.best(lean))))
        return sentences

    def as_scored(self, at: int) -> Candidate:
        return self.candidate(at, self.candidates.signed_scores[at])

    def against_pca(self) -> list[str]:
        """Answer from the first sweep that has both: a search tries them with few learners."""
        for sweep, result in enumerate(self.candidates.results):
            ran = [name for name in METHODS if name in result.by_method]
            names = in_role(Role.PAPER, ran) or in_role(Role.VARIANT, ran)
            contests = [
                found for name in names if (found := against_pca(self.candidates, name, sweep))
            ]
            if contests:
                learner = words.learner_of(result, BASELINE) if sweep else None
                return [words.on_the_papers_question(contests, learner)]
        return []


class _JudgeOfChoice(_Judge):
    """Picks nothing, so each validation score is the one to expect."""

    def __init__(self, candidates: Candidates, chosen: Verdict) -> None:
        self.candidates, self.result, self.chosen = candidates, candidates.results[0], chosen
        self.focus, self.top = self._found(chosen.focus), self._found(chosen.best)
        self.test = GuessingTest(candidates, self.focus)

    @property
    def tried(self) -> int:
        return 1

    def best(self) -> Pick:
        at = self.top if self._passes() else self.focus
        return at, self.candidates.signed_scores[at]

    def peak_of(self, method: str) -> Pick:
        dims = {standing.method: standing.dimension for standing in self.chosen.standings}
        at = self.candidates.nearest(method, dims.get(method))
        return at, self.candidates.signed_scores[at]

    def pick_within(self, method: str, peak: int) -> Pick:
        return peak, self.candidates.signed_scores[peak]

    def recommended(self, picks: dict[str, Pick]) -> Pick | None:
        return (self.focus, self.candidates.signed_scores[self.focus]) if self._passes() else None

    def alternatives(self, recommendation: Candidate) -> list[str]:
        return []

    def verdict(self) -> Verdict:
        verdict = super().verdict()
        once = words.on_validation(self.result, verdict.focus, self.chosen.focus)
        return replace(verdict, sentences=(once, *verdict.sentences), tried=self.chosen.tried)

    def _passes(self) -> bool:
        candidates, test = self.candidates, self.test.permutations
        is_clear = test is not None and test.p <= _VALIDATION_SHARE * ALPHA
        is_ahead = candidates.signed_scores[self.focus] > candidates.chance + candidates.rounding
        return bool(is_ahead and (is_clear or self.chosen.beats_chance))

    def _found(self, choice: Candidate) -> int:
        if choice.method not in self.result.by_method:  # it failed on all the training rows
            return self.candidates.best(self.candidates.where())
        return self.candidates.nearest(choice.method, choice.dimension)


def _selections(result: SweepResult, standings: Sequence[Standing]) -> Selections | None:
    for standing in standings:
        if (folds := result.chosen_columns.get(standing.method)) and standing.dimension:
            chosen = (dict.fromkeys(columns[: standing.dimension]) for columns in folds)
            counts = Counter(name for columns in chosen for name in columns)
            shares = {name: count / len(folds) for name, count in counts.most_common()}
            return Selections(standing.dimension, shares)
    return None
