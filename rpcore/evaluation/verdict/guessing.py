"""The one test against guessing, for a comparison and for a single model.

The table must show a signal, in either of two permutation tests that share the 5%. One refits
linear regressions on shuffled targets and is exact. The other shuffles the target against the
candidates' own held-out predictions, and so also sees what only a curved or selective method finds.
A candidate then beats guessing if it scores better, and its own predictions go with the target.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import stdtr

from rpcore.engine.sampling import derive, sample_rows, within_groups
from rpcore.engine.targets import Classes
from rpcore.evaluation.methods import COVARIATES_ALONE
from rpcore.evaluation.permutations import (
    FEWEST_SHUFFLES,
    MOST_SHUFFLES,
    STATISTIC,
    PermutationTest,
    beyond,
    curves_of,
    how_shuffled,
    share_reaching,
    shuffled,
)
from rpcore.evaluation.verdict.choice import Candidates
from rpcore.evaluation.verdict.pooling import ALPHA, comparable_probabilities, has_all_probabilities

_REFITTED_SHARE = 0.7
_TESTED_DIMENSIONS = 10
"""Of each method, spaced by ratio: neighbouring dimensions predict alike."""
_MOST_CELLS = 30_000
_AFFORDABLE = 3e8


class GuessingTest:
    """`only` is the one candidate that was chosen beforehand, on other rows, if any was."""

    def __init__(self, candidates: Candidates, only: int | None = None) -> None:
        self._only = only
        self._candidates, result = candidates, candidates.results[0]
        self._result, rows = result, result.held_rows
        if (
            not result.independent_rows
            and result.groups is None
            and not (result.ordered or result.new_batches)
        ):
            self.permutations, self._least = None, -np.inf
            self.has_signal = self._beats_by_folds()
            return
        seed = derive(result.settings.seed, "shuffles")
        distinct = np.unique(rows)
        size = _MOST_CELLS * len(distinct) // (len(rows) * result.kind.outputs)
        self._rows = distinct[sample_rows(len(distinct), max(size, 500), seed)]
        self._at = np.flatnonzero(np.isin(rows, self._rows))
        self._y = result.y[self._rows]
        self._place = np.searchsorted(self._rows, rows[self._at])
        self._Y = result.kind.coded(self._y, self._y)
        self._folds = np.repeat(
            np.arange(len(result.splits)), [len(split.rows) for split in result.splits]
        )[self._at]
        self._batches = None if result.batches is None else result.batches[self._rows]
        self._basis = curves_of(result.covariates, result.batches, rows[self._at])
        self._persistence = self._target_persistence() if result.ordered else 0.0
        self.permutations = self._decisive(self._shuffled_test(seed))
        self.has_signal = self.permutations.p <= ALPHA

    def passed_by(self, among: np.ndarray) -> np.ndarray:
        """Those of these candidates that beat guessing."""
        candidates = self._candidates
        among = among[candidates.signed_scores[among] > candidates.chance + candidates.rounding]
        if not self.has_signal:
            return among[:0]
        if self.permutations is None or not among.size:
            return among
        target = _unit_length(self._innovations(self._Y[self._place]))
        return among[self._predictions(among) @ target >= self._least]

    def _shuffled_test(self, seed: int) -> PermutationTest:
        predictions = self._predictions(
            self._tested() if self._only is None else np.array([self._only])
        )
        count = int(np.clip(_AFFORDABLE / predictions.size, FEWEST_SHUFFLES, MOST_SHUFFLES))
        Y, place, groups = self._Y, self._place, self._result.groups
        groups = None if groups is None else groups[self._rows]
        batches = self._batches
        basis = named = curves_of(self._result.covariates, self._result.batches, self._rows)
        if self._result.ordered:
            Y, groups = self._innovations(Y[place]), None if groups is None else groups[place]
            place, batches, basis = np.arange(len(Y)), None, None
        correlations = np.hstack(
            [
                predictions @ _unit_length(batch[place].transpose(1, 0, 2), axis=0).T
                for batch in shuffled(Y, groups, count, seed, batches=batches, basis=basis)
            ]
        )
        self._least = float(np.quantile(correlations[:, 1:], 1 - ALPHA))
        observed, null = float(correlations[:, 0].max()), correlations[:, 1:].max(axis=0)
        text = (
            f"The target was shuffled {count:,} times{how_shuffled(None, batches, named)} against "
            "the held-out predictions of the methods, and each time the best of them counted."
        )
        if self._result.is_crossed:
            # Each row is both predicted from and trained on, which can double a variance by luck.
            null = np.sign(null) * np.sqrt(1 - (1 - np.minimum(null**2, 1)) ** 2)
            text += " The shuffled values are widened, since folds share training rows."
        null = null.astype(np.float64)
        return PermutationTest(STATISTIC, observed, null, share_reaching(null, observed), text)

    def _decisive(self, shuffled_only: PermutationTest) -> PermutationTest:
        """With its p raised for there being two tests."""
        by_steps = {r.settings.preprocessing: r.refitted for r in self._candidates.results}
        refitted = [test for test in by_steps.values() if test is not None]
        if not refitted:
            return shuffled_only
        share = _REFITTED_SHARE / len(refitted)
        tests = [replace(test, p=min(test.p / share, 1.0)) for test in refitted]
        tests.append(replace(shuffled_only, p=min(shuffled_only.p / (1 - _REFITTED_SHARE), 1.0)))
        return min(tests, key=lambda test: test.p)

    def _tested(self) -> np.ndarray:
        candidates, tested = self._candidates, []
        for sweep, result in enumerate(candidates.results):
            for name in result.compared:
                places = candidates.where(name, sweep)
                steps = np.geomspace(1, len(places), _TESTED_DIMENSIONS).round().astype(int)
                is_short = len(places) <= _TESTED_DIMENSIONS
                tested.append(places if is_short else places[np.unique(steps) - 1])
        return np.concatenate(tested)

    def _predictions(self, among: np.ndarray) -> np.ndarray:
        """Return (c, m × K) predictions of unit length, less those of the covariates alone."""
        candidates, kind, coded = self._candidates, self._result.kind, []

        @cache
        def probabilities(sweep: int, name: str) -> np.ndarray | None:
            result = candidates.results[sweep]
            scored = result.by_method[name]
            is_read = candidates.metric.reads_probabilities and has_all_probabilities(
                result, scored
            )
            return comparable_probabilities(result, scored) if is_read else None

        def answers(sweep: int, name: str, at: int) -> np.ndarray:
            if (P := probabilities(sweep, name)) is not None:
                return Classes(kind.outputs).coded_probabilities(P[at][:, self._at].T, self._y)
            predicted = candidates.results[sweep].by_method[name].predicted
            return kind.coded(predicted[at].T[self._at], self._y)

        for sweep, name, at, *_ in (candidates.points[position] for position in among):
            P = answers(sweep, name, at)
            if COVARIATES_ALONE in candidates.results[sweep].by_method:
                P = P - answers(sweep, COVARIATES_ALONE, 0)
            coded.append(_unit_length(self._innovations(P)))
        return np.array(coded)

    def _innovations(self, values: np.ndarray) -> np.ndarray:
        """(m, K) in time order, what the row before does not already tell; nor its batch,
        nor its covariates.

        Two series that merely drift are correlated by luck, but their steps are not.
        """
        if self._batches is not None:
            values = within_groups(values, self._batches[self._place])
        values = beyond(values, self._basis)
        if not self._result.ordered:
            return values
        steps = self._within_folds(values)
        steps[1:] -= self._persistence * steps[:-1].copy()
        steps[np.diff(self._folds, prepend=-1) != 0] *= np.sqrt(1 - self._persistence**2)
        return steps

    def _target_persistence(self) -> float:
        """Its lag-one autocorrelation, which a short series understates."""
        Y = self._Y[self._place]
        lagged = np.sum(Y[1:] * Y[:-1]) / max(np.sum(Y**2), 1e-30)
        return float(np.clip(lagged + (1 + 3 * lagged) / len(Y), 0, 1))

    def _within_folds(self, values: np.ndarray) -> np.ndarray:
        is_in = self._folds == np.unique(self._folds)[:, None]
        return values - is_in.T @ (is_in @ values / is_in.sum(axis=1, keepdims=True))

    def _beats_by_folds(self) -> bool:
        """For an older run that did not keep its groups: a t-test over the folds."""
        candidates = self._candidates
        best = candidates.best(candidates.where())
        t = (candidates.signed_scores[best] - candidates.chance) / (
            np.sqrt(2) * candidates.errors[best] + candidates.rounding
        )
        tries = len(self._result.by_method)
        return candidates.size.count > 1 and bool(
            stdtr(candidates.size.count - 1, -t) * tries <= ALPHA
        )


def _unit_length(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Flat and float32; with `axis` 0, each of a batch by itself."""
    flat = values.reshape(-1 if axis is None else (len(values), -1)).astype(np.float32)
    return flat / np.maximum(np.linalg.norm(flat, axis=-1, keepdims=True), 1e-6)
