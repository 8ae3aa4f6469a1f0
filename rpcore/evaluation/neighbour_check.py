"""Checks the choice among all rows of the table or file, and moves up until it holds there.

The folds search only their training rows, and recall falls as a collection grows. With cosine,
rounded rows are searched twice: by cosine, as decoded rows are, and by Euclidean distance, as a
faiss index does. The lower recall counts.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.ensembles.ensemble import draw_reduction
from rpcore.engine.execution.local import poll
from rpcore.engine.execution.threads import Watch
from rpcore.engine.quantiser import SINGLE, Quantiser
from rpcore.engine.sampling import sample_rows
from rpcore.evaluation.fold import Fold
from rpcore.evaluation.methods import unrotated
from rpcore.evaluation.neighbour_scorer import NeighbourScorer
from rpcore.evaluation.neighbour_search import Truth
from rpcore.evaluation.neighbour_shortlist import Shortlist, is_worth_it, shortlist
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.size_search import (
    Coordinates,
    SizeSearch,
    code_recalls,
    coordinates_of,
    quantiser_for,
    size_score,
)
from rpcore.evaluation.sizes import ROUNDING, Code, SizeScore, SizeScores, smallest
from rpcore.evaluation.splits import Split
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.fewest_bytes import (
    best_of,
    chosen,
    float_scores,
    in_floats,
    size_scores,
    surest,
)
from rpcore.evaluation.whole_file import (
    QUERIES,
    Index,
    Probe,
    nearest_among,
    recalls_among,
    recalls_of,
)

_TABLE_QUERIES, _HELD_SHARE = 800, 0.05
"""A table gives about so many queries, and at most this share of its rows at a time."""
_FEWEST_FITS, _MOST_FITS, _FITTED_CELLS = 5, 20, 2**24
"""The most fits that a table gets: more, if together they have no more cells than that."""


def check_all_rows(
    sweep: Sweep, result: SweepResult, search: SizeSearch, watch: Watch
) -> SizeScores:
    """Return the scores of the codes that were checked, which `search` has then tried too."""
    search.watch = Watch(cancel=watch.cancel)  # its part of the progress bar is full
    check = _FileCheck if sweep.dataset.all_rows else _TableCheck
    return check(sweep, result, search, watch).run()


class _Check:
    _held: np.ndarray
    """The queries' rows in the sweep's table."""

    def __init__(self, sweep: Sweep, result: SweepResult, search: SizeSearch, watch: Watch) -> None:
        self._sweep, self._result, self._search, self._watch = sweep, result, search, watch
        self._scorer, self._executor = search.scorer, search.executor
        self._checked: dict[Code, SizeScore] = {}

    def run(self) -> SizeScores:
        self._move_up(in_bits=True)
        self._move_up(in_bits=False)
        return SizeScores(tuple(self._checked.values()), len(self._held))

    def _move_up(self, in_bits: bool) -> None:
        """Check codes until the smallest that holds is known: with any bits, or in floats.

        The last check tells how many more neighbours are missed among all rows than in the folds,
        and so which recall to ask of the folds next.
        """
        lowest = aim = self._result.settings.min_recall
        asked = self._search.aim if in_bits and self._search.bits else aim
        seen: list[SizeScore] = []
        while pick := self._pick(asked, in_bits, {score.code for score in seen}):
            holding = smallest(score for score in seen if score.holds(aim))
            if pick.code in {s.code for s in seen} or (holding and holding.bytes <= pick.bytes):
                break
            seen.append(score := self._score(pick.code))
            if not score.holds(aim):
                lowest = max(lowest, pick.recall + 2 * ROUNDING)
            growth = max(1 - score.recall, ROUNDING) / max(1 - pick.recall, ROUNDING)
            asked = max(lowest, 1 - (1 - aim - score.error) / growth)

    def _pick(self, recall: float, in_bits: bool, seen: set[Code]) -> SizeScore | None:
        """Return the smallest code that has this recall in the folds, or else one of the best."""
        if in_bits:
            self._search.narrow(recall, self._result.by_method)
        folds = replace(self._result, sizes=self._search.found)
        if not in_bits:
            best_floats = surest(folds, float_scores(folds)) if seen else None
            return in_floats(folds, recall) or best_floats
        best = best_of(folds)
        return chosen(folds, recall) or (
            surest(folds, size_scores(folds)) if best.code in seen else best
        )

    def _score(self, code: Code) -> SizeScore:
        if code not in self._checked:
            groups, cosine = self._sweep.table.groups, self._scorer.is_cosine
            units = self._held if groups is None else groups[self._held]
            by_cosine = (True, False) if cosine and code.bits != SINGLE else (cosine,)
            scores = (size_score(code, each, units) for each in self._recalls(code, by_cosine))
            self._checked[code] = min(scores, key=lambda score: score.recall)
        return self._checked[code]

    def _recalls(self, code: Code, by_cosine: tuple[bool, ...]) -> np.ndarray:
        """Return the (searches, 2, m) recalls, plain and rescored."""
        raise NotImplementedError

    def _done(
        self, work: Callable[..., Any], parts: Iterable[Future], *arguments: object
    ) -> list[Any]:
        """Let the workers do `work(scorer, part, *arguments)` for each part."""
        submit, fetch = self._executor.submit, self._executor.fetch
        futures = [fetch(submit(work, self._scorer, part, *arguments)) for part in parts]
        for _ in poll(futures, self._watch.cancel):
            self._executor.check()
        return [future.result() for future in futures]


class _TableCheck(_Check):
    """A model learns from all rows that it will encode, so this fits anew on all but a few queries.

    A fold's fit would not do: on a wide table it shortens the rows that it has not seen, which then
    seem near to everything.
    """

    def __init__(self, sweep: Sweep, result: SweepResult, search: SizeSearch, watch: Watch) -> None:
        super().__init__(sweep, result, search, watch)
        fewest = min(len(split.train) for split in search.splits)  # a large group could leave fewer
        finer = [] if sweep.test else [s for s in self._few_held_out() if len(s.train) >= fewest]
        self._splits = finer or search.splits
        self._held = np.concatenate([split.test for split in self._splits])
        self._coordinates: dict[str, list[Future]] = {}

    def _few_held_out(self) -> Iterator[Split]:
        table, first = self._sweep.table, self._search.splits[0]
        rows, rng = len(table.y), np.random.default_rng(self._scorer.seed(first, "all rows"))
        units = np.arange(rows) if table.groups is None else table.groups
        units = np.unique(units, return_inverse=True)[1]
        count = int(units.max()) + 1
        size = max(1, int(count * min(_HELD_SHARE, _TABLE_QUERIES / rows)))  # in units
        places = rng.permutation(count)[units]
        most = np.clip(_FITTED_CELLS // np.prod(table.X.shape), _FEWEST_FITS, _MOST_FITS)
        fits = min(int(most), count // size, max(1, round(_TABLE_QUERIES / rows * count / size)))
        if table.groups is not None:  # one group would give no standard error
            fits = max(fits, min(_FEWEST_FITS, count) // size)
        for fit in range(fits):
            is_held = places // size == fit
            queries = rng.permutation(np.flatnonzero(is_held))[:_TABLE_QUERIES]
            yield replace(first, train=np.flatnonzero(~is_held), test=np.sort(queries))

    def _recalls(self, code: Code, by_cosine: tuple[bool, ...]) -> np.ndarray:
        method, top = unrotated(code.method), self._search.dims[code.method][-1]
        if method not in self._coordinates:
            self._coordinates[method] = [
                self._executor.submit(
                    _refitted, self._scorer, self._search.table, split, method, top
                )
                for split in self._splits
            ]
        return np.dstack(self._done(code_recalls, self._coordinates[method], code, by_cosine))


class _FileCheck(_Check):
    """Learns from the first fold of the sample, and streams the file past its held-out rows."""

    def __init__(self, sweep: Sweep, result: SweepResult, search: SizeSearch, watch: Watch) -> None:
        super().__init__(sweep, result, search, watch)
        assert sweep.dataset.all_rows and sweep.dataset.sampled_from
        self._blocks, self._rows = sweep.dataset.all_rows, sweep.dataset.sampled_from
        scorer, table, split = search.scorer, sweep.table, search.splits[0]
        some = sample_rows(len(split.test), QUERIES, scorer.seed(split, "whole file"))
        self._held, self._fold = split.test[some], search.folds[:1]
        ((mean, self._dtype),) = self._done(_mean_and_precision, self._fold)
        how = scorer.preprocessor(table, split.train), mean, (), scorer.settings.neighbours
        self._probe = Probe(table.X[self._held], sweep.test is None, *how, scorer.is_cosine)
        self._shortlist: Shortlist | None = None
        self._in_doubt: set[Code] = set()

    def run(self) -> SizeScores:
        if self._watch.stage:
            self._watch.stage(f"Checking the choice among all {self._rows:,} rows")
        if is_worth_it(self._probe, self._rows):
            reading = self._sweep.dataset.X, self._dtype, self._executor, self._watch.part(0, 0.5)
            self._shortlist = shortlist(self._blocks(), self._rows, self._probe, *reading)
            self._watch = self._watch.part(0.5, 1)
        while True:
            checked = super().run()
            result = replace(self._result, sizes=self._search.found, whole_file=checked)
            stated = filter(None, [chosen(result) or best_of(result), in_floats(result)])
            if not (in_doubt := self._in_doubt.intersection(score.code for score in stated)):
                return checked
            self._shortlist, self._in_doubt = None, self._in_doubt - in_doubt
            self._checked = {c: score for c, score in self._checked.items() if c not in in_doubt}

    def _recalls(self, code: Code, by_cosine: tuple[bool, ...]) -> np.ndarray:
        ((matrix, quantiser),) = self._done(_learned, self._fold, code)
        index = Index(matrix.astype(self._dtype), quantiser, by_cosine)
        probe, listed = replace(self._probe, indexes=(index,)), self._shortlist
        self._watch, watch = self._watch.part(0.5, 1), self._watch.part(0, 0.5)
        if listed is None:
            return recalls_among(self._blocks(), self._rows, probe, self._executor, watch)
        nearest = nearest_among([listed.rows], len(listed.rows), probe, self._executor, watch)
        if not listed.suffices(nearest, probe.neighbours):
            self._in_doubt.add(code)
        return recalls_of(nearest, probe)


def _refitted(
    scorer: NeighbourScorer, table: Dataset, split: Split, method: str, dimension: int
) -> Coordinates:
    return coordinates_of(scorer, scorer.prepare(table, split), method, dimension)


def _mean_and_precision(scorer: NeighbourScorer, fold: Fold[Truth]) -> tuple[np.ndarray, np.dtype]:
    return fold.training.mean, fold.truth.precision(fold.training.X.dtype)


def _learned(
    scorer: NeighbourScorer, fold: Fold[Truth], code: Code
) -> tuple[np.ndarray, Quantiser]:
    training = fold.training
    reduction = draw_reduction(scorer.recipe(code.method), training, code.dimension)
    matrix = next(reduction.matrices()).astype(training.X.dtype)
    return matrix, quantiser_for(scorer.settings, code, training.X @ matrix)
