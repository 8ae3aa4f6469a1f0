"""Related rows, found from the values: copies, replicates, and rows that drift."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rpcore.data.dataset import Dataset, Matrix
from rpcore.data.design import Design, Factor, has_enough_batches, rows_to_learn_from
from rpcore.engine.execution.threads import lazy
from rpcore.engine.sampling import sample_rows
from rpcore.engine.sparse import dense

FEWEST_SUBJECTS = 5
MOST_REPLICATES = 20
"""Of one subject, on average. Larger clusters are kinds of sample, and new rows come from them."""
_COLUMNS_SEEN, _CELLS_SEEN = 500, 2**22
_ROWS_COMPARED = 400
_SHUFFLES = 60
_CLEAR = 5.0
"""Standard deviations above the likeness of rows that are grouped at random."""
_MOST_LINKED = 5000
_LATEST_START = 0.75
_GAP, _GAP_OVER_USUAL, _SHARE_JOINED = 1.25, 10, 0.2
_FEWEST_IN_A_SERIES, _SERIES_ROWS, _STRETCHES = 20, 2000, 10
_LEAST_PERSISTENCE, _ALIKE = 0.3, 0.5
"""The target's correlation with the row before, and neighbours' squared distance over others'."""
_VERY_ALIKE, _FEW_COLUMNS = 0.25, 0.01
"""A few columns that drift strongly count, however many steady ones there are."""


def with_copies(dataset: Dataset) -> Dataset:
    """Keep duplicate rows together, as even unrelated rows must be if they have a target."""
    if dataset.target is None:
        return dataset
    return replace(dataset, design=replace(dataset.design, copies=copies_of(dataset.X)))


def with_related_rows(dataset: Dataset, dates: Iterable[Factor] = ()) -> Dataset:
    """Add to a table's design what its values show. `dates` are columns that it may drift along."""
    if dataset.target is None:
        return dataset
    design, values = with_copies(dataset).design, Likeness(dataset)
    if design.subjects is None and design.time is None:
        design = replace(design, subjects=values.replicates())
    if design.time is None and not design.new_batches:
        in_file = Factor(None, np.arange(len(dataset.y)), found=True)
        times = (time for time in (*dates, in_file) if values.drift_along(time.values, design))
        if time := next(times, None):
            design = _with_time(design, time, dataset)
    return replace(dataset, design=design)


def digests(X: Matrix) -> Iterator[int]:
    """Yield a number for each row, which equal rows share."""
    if isinstance(X, np.ndarray):
        return (hash(values.tobytes()) for values in X)
    return (
        hash((X.indices[start:stop].astype(np.int64).tobytes(), X.data[start:stop].tobytes()))
        for start, stop in pairwise(X.indptr)
    )


def copies_of(X: Matrix) -> Factor | None:
    """Group the equal rows, unless the columns take so few values that new rows equal old ones."""
    first_seen: dict[int, int] = {}
    codes = np.array([first_seen.setdefault(digest, len(first_seen)) for digest in digests(X)])
    distinct = len(first_seen)
    if distinct == len(codes) or distinct < 2 * FEWEST_SUBJECTS:
        return None
    if 2 * distinct < len(codes) and not are_distinctive(X):
        return None
    return Factor(None, codes, found=True)


def are_among(rows: Matrix, training: Matrix) -> np.ndarray:
    """Mark the rows that are copies of training rows, and not merely equal to one by chance."""
    seen = set(digests(training))
    is_seen = np.array([digest in seen for digest in digests(rows)])
    return is_seen & (is_seen.any() and are_distinctive(training))


def are_distinctive(X: Matrix) -> bool:
    """Tell whether a new row would equal one of these by chance less than once in a hundred."""
    n, p = X.shape
    sample = dense(X[sample_rows(n, 300, 0)][:, sample_rows(p, 2000, 0)])
    counts = (np.unique(column, return_counts=True)[1] for column in sample.T)
    pairs = len(sample) * (len(sample) - 1)
    bits = sum(-np.log2(max(np.sum(count * (count - 1)) / pairs, 1e-6)) for count in counts)
    return bool(bits > np.log2(100 * n))


class Likeness:
    """Measures how alike a table's rows are, on a spread of its numeric columns."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.y, self.kind = dataset, dataset.y, dataset.kind

    @lazy
    def columns(self) -> np.ndarray:
        schema = self.dataset.schema
        count = max(20, min(_COLUMNS_SEEN, _CELLS_SEEN // len(self.y)))
        some = sample_rows(len(schema.features), count, 0)
        return some[[schema.features[column] not in schema.levels for column in some]]

    @lazy
    def standardised(self) -> np.ndarray:
        """(n, columns) with zeros for blanks, and no value far enough out to rule a distance."""
        X = dense(self.dataset.X[:, self.columns]).astype(np.float64)
        present = np.maximum(np.count_nonzero(~np.isnan(X), axis=0), 1)
        X = np.nan_to_num(X - np.nansum(X, axis=0) / present, copy=False)
        spread = np.sqrt(np.einsum("ij,ij->j", X, X) / present)
        return np.clip(X[:, spread > 0] / spread[spread > 0], -5, 5)

    @lazy
    def beyond_target(self) -> np.ndarray:
        """The same, less what the target explains: rows of one class are alike, too."""
        Y = np.column_stack([np.ones(len(self.y)), self.kind.coded(self.y, self.y)])
        return self.standardised - Y @ np.linalg.lstsq(Y, self.standardised)[0]

    def evidence_for(self, groups: np.ndarray, within: np.ndarray | None = None) -> float:
        """Return how clearly rows of one group are alike; from 1 on, that is no luck.

        Rows that share a value of `within` are known to be alike, and count as one.
        """
        X = self.beyond_target
        if within is not None:
            _, first, codes = np.unique(within, return_index=True, return_inverse=True)
            sums = np.zeros((len(first), X.shape[1]))
            np.add.at(sums, codes, X)
            X, groups = sums, groups[first]
        shuffle = np.random.default_rng(0).permutation(groups.max() + 1)
        rows = np.argsort(shuffle[groups], kind="stable")[:_ROWS_COMPARED]
        X = X[rows] / np.maximum(np.linalg.norm(X[rows], axis=1, keepdims=True), 1e-12)
        first, second = np.nonzero(np.triu(groups[rows] == groups[rows, None], 1))
        if len(first) < 3:
            return 0.0
        cosines, rng = X @ X.T, np.random.default_rng(1)
        orders = (rng.permutation(len(rows)) for _ in range(_SHUFFLES))
        by_luck = [cosines[order[first], order[second]].mean() for order in orders]
        lead = cosines[first, second].mean() - np.mean(by_luck)
        return float(lead / max(np.std(by_luck), 1e-12) / _CLEAR)

    def replicates(self) -> Factor | None:
        """Cut the single-linkage tree of the rows at its widest gap, if that stands out."""
        n = len(self.y)
        if not 2 * FEWEST_SUBJECTS <= n <= _MOST_LINKED or self.standardised.shape[1] < 5:
            return None
        X = self.standardised.astype(np.float32)
        if not _has_near_neighbours(X):
            return None
        from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and seldom needed

        tree = linkage(np.sqrt(_squared_distances(X, X)[np.triu(np.ones((n, n), bool), 1)]))
        heights = tree[:, 2].clip(1e-2 * np.median(tree[-FEWEST_SUBJECTS:, 2]))  # copies
        gaps = np.diff(np.log(heights))
        fewest = max(FEWEST_SUBJECTS, 2 * len(self.dataset.classes), n / MOST_REPLICATES)
        cuts = np.arange(int(_SHARE_JOINED * n / 2), int(n - fewest))
        if not cuts.size:
            return None
        cut = cuts[gaps[cuts].argmax()]
        usual = max(
            np.median(gaps[max(cut - 10, 0) : cut].tolist() or [0]),
            np.median(gaps[cut + 1 : cut + 11]),
        )
        if gaps[cut] < max(np.log(_GAP), _GAP_OVER_USUAL * usual):
            return None
        codes = fcluster(tree, heights[cut], "distance").astype(np.int64) - 1
        sizes, copies = np.bincount(codes), copies_of(self.dataset.X)
        is_news = copies is None or copies.count > 1.1 * len(sizes)
        if not is_news or np.mean(sizes[codes] > 1) < _SHARE_JOINED or sizes.max() > n / 3:
            return None
        return Factor(None, codes, found=True)

    def drift_along(self, times: np.ndarray, design: Design) -> bool:
        """Tell whether neighbours in time are alike in the target, and in the features beyond it.

        A table that is merely sorted by its target has features as alike as the target makes them.
        So neighbours are compared with the rows that would be neighbours if it were sorted.
        """
        rng, n = np.random.default_rng(0), len(self.y)
        rows = np.lexsort((rng.permutation(n), times))[max(0, (n - _SERIES_ROWS) // 2) :]
        rows = rows[:_SERIES_ROWS]
        y, units = self.y[rows], np.arange(len(rows))
        for factor in filter(None, [design.subjects, design.copies, design.batch]):
            if (
                factor is not design.batch
                and np.count_nonzero(np.diff(factor.values[rows])) > 2 * factor.count
            ):
                return False  # its subjects come back, and holding those out is what counts
        units = units if design.groups is None else design.groups[rows]
        apart = np.diff(units) != 0
        if apart.sum() < _FEWEST_IN_A_SERIES or self.kind.is_sorted(y):
            return False
        Y = self.kind.coded(y, y)
        persistence = 1 - np.mean(np.diff(Y, axis=0)[apart] ** 2) / (2 * np.mean(Y**2) or 1)
        if persistence < max(_LEAST_PERSISTENCE, 3 / np.sqrt(apart.sum())):
            return False
        X, by_target = (
            self.standardised[rows],
            np.lexsort((rng.permutation(len(y)), *np.atleast_2d(y.T))),
        )
        others = np.diff(units[by_target]) != 0
        if not (X.size and others.any()):
            return False
        near = np.mean(np.diff(X, axis=0)[apart] ** 2, axis=0)
        far = np.mean(np.diff(X[by_target], axis=0)[others] ** 2, axis=0)
        drifting = np.count_nonzero(near < _VERY_ALIKE * far)
        return bool(near.sum() < _ALIKE * far.sum() or drifting > 1 + _FEW_COLUMNS * len(near))


def _with_time(design: Design, time: Factor, dataset: Dataset) -> Design:
    """Where a class appears only near the end, hold out stretches of time instead of the future."""
    rank = np.searchsorted(np.sort(time.values), time.values)
    strata = dataset.kind.strata(dataset.y)
    if rows_to_learn_from(rank, strata) <= _LATEST_START * len(rank):
        return replace(design, time=time)
    stretches = rank * _STRETCHES // len(rank)
    if design.subjects:
        stretches = stretches[np.unique(design.subjects.values, return_index=True)[1]][
            design.subjects.values
        ]
    if not has_enough_batches(stretches, strata):
        return design
    return replace(design, subjects=Factor("stretches of neighbouring rows", stretches, found=True))


def _has_near_neighbours(X: np.ndarray) -> bool:
    """Tell cheaply whether many rows have a few neighbours that stand out from the next ones."""
    some = X[sample_rows(len(X), 100, 0)]
    nearest = np.sort(_squared_distances(some, X), axis=1)[
        :, 1 : min(2 * MOST_REPLICATES, len(X) // 2)
    ]
    stands_out = (nearest[:, 1:] > _GAP**2 * nearest[:, :-1]).any(axis=1)
    return bool(stands_out.mean() >= _SHARE_JOINED)


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.maximum(squares, 0, out=squares)
