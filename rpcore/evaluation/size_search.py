"""Searches methods, dimensions and bits for the fewest bytes that keep enough neighbours.

The sweep has scored every dimension in floats. Rounding all but never raises a recall, so those
scores rule out much of the grid. Of the rest, this tries the best bits at each of a ladder of
sizes, which the chart draws, and then bisects the dimensions near the recall that is asked for.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from rpcore.engine.ensembles.ensemble import draw_reduction
from rpcore.engine.execution.local import Executor, poll
from rpcore.engine.execution.threads import Watch
from rpcore.engine.projections.rotated_axes import rotation_of
from rpcore.engine.quantiser import BYTE, HALF, SINGLE, Quantiser, fit_quantiser, unit_rows
from rpcore.engine.sampling import sample_rows
from rpcore.evaluation.fold import Fold
from rpcore.evaluation.methods import BASELINE, METHODS, unrotated
from rpcore.evaluation.neighbour_scorer import NeighbourScorer
from rpcore.evaluation.neighbour_search import Truth, ranked, shares_kept
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.sizes import FETCHED, Code, SizeScore, SizeScores, smallest
from rpcore.evaluation.splits import Split, make_splits
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.fewest_bytes import float_scores

_FEWEST_QUERIES, _MOST_QUERIES, _OWN_QUERIES = 500, 1000, 2000
"""The first give a recall to within about 0.008. The last is for a validation table."""
_LADDER = (2, 4, 8, 16, *(step * 2**octave for octave in range(4, 12) for step in (2, 3)))
"""Bytes a row: 2, 4, 8, 16, 32, 48, 64, 96, 128, 192, …"""
_MANY_ROWS = 20_000
"""With more to search, a trial is slow: it gets the fewest queries, and the ladder fewer sizes."""
_GROWTH_POWER = 0.15
"""The share of neighbours that rounding misses grows about as this power of the rows."""
_WHOLE_GRID = 200
"""Up to this many candidates at dimensions that the user named, all are tried."""
_LUCK = 0.005
"""How far a rounded row's recall may lie above that of its floats."""
_ALL_KEPT = 0.99
"""The ladder ends at the dimension whose floats keep this much."""
_USUAL_RECALL = {1: 0.72, 2: 0.87, 3: 0.92, 4: 0.95, 8: 0.995, 16: 1.0}
"""Of rounding alone. These only choose which bits to try first."""
_USUAL_TRIALS = 80
"""For the progress bar."""


@dataclass(frozen=True, eq=False)
class Coordinates:
    """One fold's rows at a method's highest dimension, before any rotation."""

    points: np.ndarray
    queries: np.ndarray
    truth: Truth


class SizeSearch:
    """Keeps the first folds of a finished sweep with the workers, and tries codes on them."""

    def __init__(self, sweep: Sweep, result: SweepResult, executor: Executor, watch: Watch) -> None:
        assert isinstance(sweep.scorer, NeighbourScorer)
        self.scorer, self.executor, self.watch = sweep.scorer, executor, watch
        self.floats = {(s.method, s.dimension): s.recall for s in float_scores(result)}
        self.dims = {name: scored.dims.tolist() for name, scored in result.by_method.items()}
        self.bits = result.settings.rounded_bits
        self.splits = list(_query_splits(sweep))
        self._is_large = len(self.splits[0].train) > _MANY_ROWS
        self._is_sample = sweep.dataset.all_rows is not None
        growth = (
            (sweep.dataset.sampled_from or 0) / len(self.splits[0].train) if self._is_sample else 1
        )
        self.aim = 1 - (1 - result.settings.min_recall) / growth**_GROWTH_POWER
        """The recall to look for first. A sample needs more than its file is to keep."""
        self.tried: dict[Code, SizeScore] = {}
        self.seconds: dict[str, float] = defaultdict(float)
        rows, groups = np.concatenate([split.test for split in self.splits]), result.groups
        self._units = rows if groups is None else groups[rows]
        self.table, self._started = sweep.shared_table(executor), time.perf_counter()
        self._coordinates: dict[str, list[Future]] = {}

    @property
    def found(self) -> SizeScores:
        order = list(self.dims).index
        codes = sorted(self.tried, key=lambda code: (order(code.method), code.bytes, -code.bits))
        return SizeScores(tuple(self.tried[code] for code in codes), len(self._units))

    @cached_property
    def folds(self) -> list[Future]:
        return [self.executor.submit(self.scorer.prepare, self.table, s) for s in self.splits]

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def run(self) -> None:
        """Fill `tried`. After `Cancelled`, it holds what was finished."""
        settings = self.scorer.settings
        grid = [Code(m, d, bits) for m in self.dims for d in self.dims[m] for bits in self.bits]
        if settings.dims is not None and len(grid) <= _WHOLE_GRID:
            self.measure(grid)
            return
        charted = [name for name in self.dims if unrotated(name) == BASELINE] or list(self.dims)
        self._climb(charted)
        self.narrow(self.aim, self.dims)
        for name in () if self._is_sample else charted:
            self.narrow(self.aim, [name])
        if self._is_large and self.tried:
            return
        seen = {(code.method, code.bits) for code in self.tried}
        unseen = [pair for pair in product(charted, self.bits) if pair not in seen]
        self.measure(Code(m, self._first(m, settings.min_recall), bits) for m, bits in unseen)

    def narrow(self, recall: float, methods: Iterable[str]) -> None:
        """Search for the smallest rounded code of these methods that reaches `recall`."""
        pairs = list(product(methods, self.bits))
        while True:
            scores = (s for s in self.tried.values() if (s.method, s.bits) in pairs)
            best = smallest(score for score in scores if score.reaches(recall))
            steps = (self._next(method, bits, recall, best) for method, bits in pairs)
            codes = sorted(filter(None, steps), key=self._promise, reverse=True)
            if not codes:
                return
            self.measure(
                codes[: 1 if self._is_large else 2]
            )  # each success rules out more of the others

    def measure(self, codes: Iterable[Code]) -> None:
        submit, fetch = self.executor.submit, self.executor.fetch
        work = {
            code: [fetch(submit(_recalls, self.scorer, part, code)) for part in self._of(code)]
            for code in codes
            if code not in self.tried
        }
        for code, futures in work.items():
            for _ in poll(futures, self.watch.cancel):
                self.executor.check()
            recalls, seconds = zip(*(future.result() for future in futures), strict=True)
            self.tried[code] = size_score(code, np.hstack(recalls), self._units)
            self.seconds[code.method] += sum(seconds)
            if self.watch.progress:
                self.watch.progress(1 - 0.1 ** (len(self.tried) / _USUAL_TRIALS))

    def _climb(self, methods: Sequence[str]) -> None:
        """At each size, start from the likeliest bits, and step aside while the recall rises."""
        rungs = [rung for method in methods for rung in self._rungs(method)]
        self.measure(max(rung, key=self._promise) for rung in rungs)
        while codes := [code for rung in rungs for code in self._beside_best(rung)]:
            self.measure(codes)

    def _rungs(self, method: str) -> Iterator[list[Code]]:
        """Yield, for each size, the highest dimension that fits it with each number of bits."""
        top = self._first(method, _ALL_KEPT)
        dims = [d for d in self.dims[method] if d <= top or METHODS[method].rotates]
        finest = max((bits for bits in self.bits if bits <= BYTE), default=HALF)
        short = [size for size in _LADDER if size.bit_count() == 1 and 2 * size <= top]
        for size in short if self._is_large else _LADDER:
            fitting = {bits: [d for d in dims if d * bits <= 8 * size] for bits in self.bits}
            # Once a code has room for all dimensions, one with fewer bits cannot be better.
            rung = []
            for bits in sorted(filter(fitting.get, fitting), reverse=True):
                rung.append(Code(method, fitting[bits][-1], bits))
                if fitting[bits][-1] == dims[-1]:
                    break
            if rung:
                yield rung
            if 8 * size >= top * finest:
                return

    def _beside_best(self, rung: list[Code]) -> list[Code]:
        best = max(filter(self.tried.get, rung), key=lambda code: self.tried[code].recall)
        if _has_codebook(best) or self._is_large:  # others would differ little, or take too long
            return []
        at, recall = rung.index(best), self.tried[best].recall
        beside = rung[max(at - 1, 0) : at + 2]
        return [code for code in beside if code not in self.tried and self._bound(code) > recall]

    def _next(self, method: str, bits: int, recall: float, best: SizeScore | None) -> Code | None:
        """Return the next dimension to try for a smaller code than `best`, if any may give one."""
        codes = [Code(method, d, bits) for d in self.dims[method]]
        scores = filter(None, map(self.tried.get, codes))
        failed = max((score.dimension for score in scores if not score.reaches(recall)), default=0)
        is_best = best is not None and (best.method, best.bits) == (method, bits)
        open_codes = [
            code
            for code in codes
            if (best is None or code.bytes < best.bytes)
            and code.dimension > failed
            and self._bound(code) + _LUCK >= recall
        ]
        if not open_codes:
            return None
        return open_codes[len(open_codes) // 2] if is_best else open_codes[-1]

    def _bound(self, code: Code) -> float:
        """Return the least recall of its floats, and of the tried codes that round more finely.

        One of those with a lower dimension is credited with all that the others add in floats.
        """
        floats = self.floats[code[:2]]
        finer = (
            score.recall + max(floats - self.floats[other[:2]], 0)
            for other, score in self.tried.items()
            if _is_finer(other, code)
        )
        return min([floats, *finer])

    def _promise(self, code: Code) -> float:
        """Guess the recall, taking the two losses as independent errors."""
        rounding = 1 - _USUAL_RECALL[code.bits]
        if _has_codebook(code):  # it goes by the bytes, however many numbers share them
            rounding = 1 / (1 + 70 * code.bytes / self._first(code.method, _ALL_KEPT))
        elif not METHODS[code.method].rotates:
            rounding *= 2
        return 1 - float(np.hypot(1 - self.floats[code[:2]], rounding))

    def _first(self, method: str, recall: float) -> int:
        """Return the lowest dimension whose floats reach `recall`, or else the highest."""
        dims = self.dims[method]
        return next((d for d in dims if self.floats[method, d] >= recall), dims[-1])

    def _of(self, code: Code) -> list[Future]:
        submit, method = self.executor.submit, unrotated(code.method)
        if method not in self._coordinates:
            top = self.dims[code.method][-1]
            self._coordinates[method] = [
                submit(coordinates_of, self.scorer, fold, method, top) for fold in self.folds
            ]
        return self._coordinates[method]


def size_score(code: Code, recalls: np.ndarray, units: np.ndarray) -> SizeScore:
    """Sum up (2, m) queries' recalls, plain and rescored. Queries of one unit count together."""
    recall, rescored = recalls.mean(axis=1).round(10).tolist()
    sums = np.bincount(np.unique(units, return_inverse=True)[1], recalls[0] - recall)
    error = np.sqrt(np.sum(sums**2) * len(sums) / max(len(sums) - 1, 1)) / len(units)
    return SizeScore(*code, recall, float(error), rescored)


def quantiser_for(settings: Settings, code: Code, reduced: np.ndarray) -> Quantiser:
    """Learn a code's rounding from the rows that its method has reduced."""
    principal = rotation_of(settings.seed, reduced.shape[1]).T if _has_codebook(code) else None
    return fit_quantiser(reduced, code.bits, settings.distance == "cosine", principal)


def _has_codebook(code: Code) -> bool:
    return bool(METHODS[code.method].rotates) and code.bits < BYTE


def _is_finer(code: Code, other: Code) -> bool:
    if code.method != other.method or _has_codebook(code) != _has_codebook(other):
        return False
    if _has_codebook(code):
        return code.bytes > other.bytes or (code.bytes == other.bytes and code.bits < other.bits)
    return code.dimension == other.dimension and code.bits > other.bits


def _query_splits(sweep: Sweep) -> Iterator[Split]:
    """Yield the first splits, until they hold enough queries."""
    most, taken = _MOST_QUERIES if sweep.test is None else _OWN_QUERIES, 0
    for split in make_splits(sweep.dataset, sweep.settings, sweep.test):
        if len(split.train) > _MANY_ROWS and sweep.test is None:
            most = _FEWEST_QUERIES
        if taken >= _FEWEST_QUERIES or (split.repeat and not sweep.settings.holdout):
            return
        some = sample_rows(len(split.test), most - taken, sweep.scorer.seed(split, "queries"))
        taken += len(some)
        yield replace(split, test=split.test[some])


def coordinates_of(
    scorer: NeighbourScorer, fold: Fold[Truth], method: str, dimension: int
) -> Coordinates:
    (drawn,) = draw_reduction(scorer.recipe(method), fold.training, dimension).projections
    projection = drawn.drawn(fold.training.X.dtype)
    rows = projection.apply(fold.training), projection.apply(fold.test)
    return Coordinates(*fold.truth.in_precision(*rows), fold.truth)


def _recalls(scorer: NeighbourScorer, rows: Coordinates, code: Code) -> tuple[np.ndarray, float]:
    """Return the (2, m) recalls, plain and rescored, and the seconds that they took."""
    started = time.perf_counter()
    return code_recalls(scorer, rows, code, (scorer.is_cosine,))[0], time.perf_counter() - started


def code_recalls(
    scorer: NeighbourScorer, rows: Coordinates, code: Code, by_cosine: Sequence[bool]
) -> np.ndarray:
    """Return the (searches, 2, m) recalls, plain and rescored, by cosine or Euclidean distance."""
    k = scorer.settings.neighbours
    points, queries = rows.points[:, : code.dimension], rows.queries[:, : code.dimension]
    principal = np.eye(code.dimension) if _has_codebook(code) else None
    if METHODS[code.method].rotates and principal is None:  # a codebook would only undo this
        rotation = rotation_of(scorer.settings.seed, code.dimension).astype(points.dtype)
        points, queries = points @ rotation, queries @ rotation
    quantiser = fit_quantiser(points, code.bits, scorer.is_cosine, principal)
    if code.bits != SINGLE:
        points = quantiser.rounded(points)
    if quantiser.directions:
        queries = unit_rows(queries)
    found = (ranked(points, queries, FETCHED * k, cosine)[0] for cosine in by_cosine)
    return np.array([shares_kept(rows.truth.are_near(slice(None), each), k) for each in found])
