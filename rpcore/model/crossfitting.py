"""Coordinates for training rows that did not see those rows' targets, and how the rows are known.

A supervised projection is fitted to its training rows' targets, so those rows look better separated
than new ones will, even on noise (Bevilacqua and Bro 2020). So each fold's rows are projected by a
fit that left them out. An affine least-squares map, learned on that fit's own training rows,
carries them into the final model's coordinates.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import betainc

from rpcore.data.dataset import Dataset
from rpcore.data.related import are_distinctive
from rpcore.engine.execution.local import Threads, poll
from rpcore.engine.execution.threads import Watch, lazy
from rpcore.engine.sampling import deal, derive, joined_groups, sample_rows, within_groups
from rpcore.engine.sparse import Matrix, dense
from rpcore.engine.targets import TargetKind
from rpcore.errors import InputError, require_intact, require_sound

if TYPE_CHECKING:
    from scipy.spatial import KDTree

_FOLDS = {100: 20, 1000: 10}
"""Below each count of rows. On few rows, a fit that loses many gives clearly worse coordinates."""
_FOLDS_OF_MANY, _STRETCHES = 5, 10
_FIRST_STRETCHES = 0.3
"""The share of a time series that has too little past to be projected from that."""
_SPARE = 8
_LUCK, _FEWEST_BATCHES = 0.01, 8
"""Among fewer batches, leaving one out tilts the others the opposite way, and reverses a signal."""
_PRINT_SIZE, _WIDE_PRINT_SIZE = 4, 16
"""A wide table's rows are the ones that a projection learns by heart, and more sums know them even
after a cell is blanked or their digits are rounded."""
_MOST_WIDE_ROWS = 5000
_OF_THE_LEAST_GAP = {True: 0.4, False: 0.1}
"""A row this much nearer to a training row than any two of those are to each other is that row."""
_TOLERANCE = 1e-3
"""Of the rows' spread: what saving a table with fewer digits may move a fingerprint by."""

Project = Callable[[np.ndarray], np.ndarray]
"""Given some training rows, fits the reduction on them and returns (n, members, d) for all rows."""


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Knows a model's n training rows among others, by a few random sums of each one's values."""

    weights: np.ndarray
    """(columns read, sums)"""
    fingerprints: np.ndarray
    """(n, sums)"""
    tolerance: float
    are_distinctive: bool
    """False if the columns take so few values that new rows will often equal training rows."""
    coordinates: np.ndarray | None = None
    """(n, numbers read) cross-fitted; None for a reduction that needs no such thing."""

    def find(self, X: Matrix) -> np.ndarray:
        """Return the training row that each preprocessed row is, or −1 for a new one."""
        prints = np.nan_to_num(X @ self.weights).clip(-1e150, 1e150)
        gaps, rows = self._tree.query(prints, distance_upper_bound=self.tolerance)
        return np.where(np.isfinite(gaps), rows, -1)

    @lazy
    def _tree(self) -> "KDTree":
        return _tree_of(self.fingerprints)

    def check(self, width: int, numbers: int) -> None:
        require_sound(self.weights, (width, None))
        require_sound(self.fingerprints, (None, self.weights.shape[1]))
        require_intact(self.fingerprints.size and self.tolerance > 0)
        if self.coordinates is not None:
            require_sound(self.coordinates, (len(self.fingerprints), numbers))


def fingerprinted(X: Matrix, seed: int) -> TrainingRows:
    """Take the fingerprints of (n, columns read) preprocessed rows."""
    rng, (n, width) = np.random.default_rng(derive(seed, "fingerprints")), X.shape
    sample = dense(X[sample_rows(n, max(30, min(300, 2**22 // width)), 0)])
    spreads = np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), np.abs(sample).max() or 1)
    is_memorised = width >= max(4 * _WIDE_PRINT_SIZE, n / 2) and n <= _MOST_WIDE_ROWS
    size = _WIDE_PRINT_SIZE if is_memorised else _PRINT_SIZE
    weights = rng.standard_normal((width, size)) / spreads[:, None]
    prints = X @ weights
    spread = float(np.median(np.linalg.norm(prints - np.median(prints, axis=0), axis=1))) or 1.0
    gaps = _tree_of(prints).query(prints[sample_rows(n, 1000, 0)], [2])[0]
    apart = gaps[gaps > 1e-9 * spread]
    # Among many rows of few columns, a new row often comes close to some training row.
    tolerance = min(_TOLERANCE * spread, 0.03 * np.median(apart) if apart.size else np.inf)
    if apart.size:
        tolerance = max(tolerance, _OF_THE_LEAST_GAP[is_memorised] * apart.min())
    return TrainingRows(weights, prints, float(tolerance), are_distinctive(X))


def crossfit_splits(
    strata: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    seed: int,
    folds: int | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the rows to fit on and the rows to project, until every row has been projected once.

    Rows in time order are projected from their past, and the earliest from all that follows.
    """
    n = len(strata)
    folds = folds or next((count for rows, count in _FOLDS.items() if n < rows), _FOLDS_OF_MANY)

    def can_teach(rows: np.ndarray) -> bool:
        return rows.sum() >= 4 and (np.ptp(strata[rows]) > 0 or np.ptp(strata) == 0)

    if times is None:
        dealt = deal(strata, groups, folds, derive(seed, "cross-fitting"))
    else:
        stretches = np.searchsorted(np.sort(times), times) * _STRETCHES // n
        dealt = np.maximum(stretches, round(_FIRST_STRETCHES * _STRETCHES) - 1)
    for fold in np.unique(dealt):
        held = dealt == fold
        others = ~held if groups is None else ~np.isin(groups, groups[held])
        past = others if times is None else others & (dealt < fold)
        chosen = next((rows for rows in (past, others) if can_teach(rows)), ~held)
        yield np.flatnonzero(chosen), np.flatnonzero(held)


def fold_dimension(dimension: int, kind: TargetKind) -> int:
    """Return how many coordinates a fold's fit should give.

    Among many classes the leading directions differ from fit to fit, so the final model's may lie
    among a fold's next ones.
    """
    return max(dimension, min(kind.directions, dimension + _SPARE))


def carried_over(
    final: np.ndarray, fold: np.ndarray, train: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """Return the held rows in the final model's coordinates, from those that a fold gave them.

    `final` and `fold` are (n, members, d), where the fold's d may differ. Each member is mapped
    by itself if there are too few rows to map all at once.
    """
    n, members, _ = final.shape
    if members * fold.shape[2] <= len(train) / 4:
        final, fold = final.reshape(n, 1, -1), fold.reshape(n, 1, -1)
    mapped = np.empty((len(held), *final.shape[1:]))
    for member in range(final.shape[1]):
        source, goal = fold[:, member], final[train, member]
        source = source - source[train].mean(axis=0)
        slopes = np.linalg.lstsq(source[train], goal - goal.mean(axis=0), rcond=1e-9)[0]
        mapped[:, member] = source[held] @ slopes + goal.mean(axis=0)
    return mapped.reshape(len(held), -1)


def cross_fitted_coordinates(
    final: np.ndarray,
    project: Project,
    splits: Iterable[tuple[np.ndarray, np.ndarray]],
    workers: int = 1,
    watch: Watch | None = None,
) -> np.ndarray:
    """Return (n, members × d) for all training rows, whose fitted coordinates are `final`."""

    def work(train: np.ndarray, held: np.ndarray) -> np.ndarray:
        try:
            return carried_over(final, project(train), train, held)
        except InputError:  # these rows teach nothing, so the held ones are like any other
            return np.tile(final.mean(axis=0).ravel(), (len(held), 1))

    coordinates, watch = np.empty((len(final), final[0].size)), watch or Watch()
    with closing(Threads(workers)) as threads:
        held_by = {threads.submit(work, train, held): held for train, held in splits}
        for done in poll(held_by, watch.cancel):
            for future in done:
                coordinates[held_by[future]] = future.result()
            if watch.progress:
                watch.progress(sum(future.done() for future in held_by) / len(held_by))
    return coordinates


def with_duplicates(groups: np.ndarray | None, rows: TrainingRows) -> np.ndarray | None:
    """Return groups in which equal rows stay together too, since one would give the other away."""
    _, firsts, kinds = np.unique(
        rows.fingerprints.astype(np.float32), axis=0, return_index=True, return_inverse=True
    )
    if len(firsts) == len(kinds):
        return groups
    return kinds if groups is None else joined_groups(groups, kinds)


def with_batches(groups: np.ndarray | None, dataset: Dataset) -> np.ndarray | None:
    """Return groups in which a batch stays together too, if its rows give each other's target away.

    Other batches are parted, since a fit that has never seen a row's batch projects it worse.
    """
    if not (dataset.design.batch and dataset.design.new_batches):
        return groups
    batches, Y = dataset.design.batch.values, dataset.kind.coded(dataset.y, dataset.y)
    joined = batches if groups is None else joined_groups(groups, batches)
    among, within = dataset.design.batch.count - 1, len(Y) - dataset.design.batch.count
    unexplained = np.sum(within_groups(Y, batches) ** 2, axis=0) / np.sum(Y**2, axis=0)
    is_telling = betainc(within / 2, among / 2, unexplained.min()) < _LUCK  # the F-test
    return joined if is_telling and len(np.unique(joined)) >= _FEWEST_BATCHES else groups


def _tree_of(fingerprints: np.ndarray) -> "KDTree":
    from scipy.spatial import KDTree  # slow to import, and a comparison does without it

    return KDTree(fingerprints)
