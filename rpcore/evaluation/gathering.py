"""One method's folds, put together as its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.engine.targets import TargetKind
from rpcore.errors import require
from rpcore.evaluation.metrics import Metric
from rpcore.evaluation.results import HeldOut, MethodResult
from rpcore.messages import Message, mention

_MAPPED_ROWS = 300


@dataclass(frozen=True, eq=False)
class FoldResult:
    """The fields of `MethodResult` for one fold. `alone` and `growth` are totals, not scores."""

    dims: np.ndarray
    reads: np.ndarray
    limit: int
    scores: dict[str, np.ndarray]
    alone: np.ndarray
    growth_members: np.ndarray
    growth_dims: np.ndarray
    growth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None
    pit: np.ndarray | None
    ratios: np.ndarray
    scatter: np.ndarray | None
    """(rows, 2) of the held-out rows, followed by the shown training rows."""
    columns: np.ndarray | None
    """The input columns that a method chose, in order, if it chooses any."""
    seconds: float


def mapped_splits(splits: Sequence[HeldOut]) -> int:
    """How many of the first splits make up the 2-D map."""
    rows = np.cumsum([len(split.rows) for split in splits if split.repeat == splits[0].repeat])
    return min(int(np.searchsorted(rows, _MAPPED_ROWS)) + 1, len(rows))


def across_folds(
    folds: Sequence[FoldResult],
    splits: Sequence[HeldOut],
    shown: Sequence[np.ndarray],
    metric: Metric,
    y: np.ndarray,
    kind: TargetKind,
) -> MethodResult:
    """At the dimensions that every fold has: ranks can differ between them."""
    first = folds[0]
    dims = first.dims[np.all([np.isin(first.dims, fold.dims) for fold in folds], axis=0)]
    require(
        dims.size,
        Message("The folds' ranks leave no dimension in common. Lower {}.", mention("dims")),
    )
    pairs = [(fold, np.isin(fold.dims, dims)) for fold in folds]

    def by_row(name: str) -> np.ndarray:
        return np.concatenate([getattr(fold, name)[kept] for fold, kept in pairs], axis=-1)

    def by_repeat(totals: list[np.ndarray]) -> np.ndarray:
        return _pooled_totals(totals, splits, metric, y, kind)

    alone = by_repeat([fold.alone[:, kept] for fold, kept in pairs])
    growth = by_repeat([fold.growth[:, np.isin(fold.growth_dims, dims)] for fold in folds])
    is_grown = np.isfinite(growth).all(axis=(0, 1))
    return MethodResult(
        dims=dims,
        reads=np.min([fold.reads[kept] for fold, kept in pairs], axis=0),
        limit=min(fold.limit for fold in folds),
        scores={key: np.array([f.scores[key][kept] for f, kept in pairs]) for key in first.scores},
        alone=alone[:, np.isfinite(alone).all(axis=(0, 2))],
        growth_members=first.growth_members,
        growth_dims=first.growth_dims[np.isin(first.growth_dims, dims)][is_grown],
        growth=growth[:, :, is_grown],
        predicted=by_row("predicted"),
        pit=None if first.pit is None else by_row("pit"),
        ratios=by_row("ratios"),
        scatter=_one_map(folds[: mapped_splits(splits)], splits, shown),
        seconds=np.array([fold.seconds for fold in folds]),
        probabilities=None if first.probabilities is None else by_row("probabilities"),
    )


def _pooled_totals(
    totals: list[np.ndarray],
    splits: Sequence[HeldOut],
    metric: Metric,
    y: np.ndarray,
    kind: TargetKind,
) -> np.ndarray:
    """(repeats, …) scores, from each fold's (…, K) sums of the rows' values in each stratum."""
    scores = []
    for repeat in dict.fromkeys(split.repeat for split in splits):
        own = [at for at, split in enumerate(splits) if split.repeat == repeat]
        held = y[np.concatenate([splits[at].rows for at in own])]
        weights = np.zeros(kind.outputs)
        weights[kind.strata(held)] = metric.weights(held)
        with np.errstate(all="ignore"):
            scores.append(metric.from_mean(sum(totals[at] for at in own) @ weights, held))
    return np.array(scores)


def _one_map(
    folds: Sequence[FoldResult], splits: Sequence[HeldOut], shown: Sequence[np.ndarray]
) -> np.ndarray | None:
    """The held-out rows of several folds, each fold turned so that its training rows best match
    their places in the first (Procrustes)."""
    maps = [fold.scatter for fold in folds if fold.scatter is not None]
    if len(maps) < len(folds):
        return None
    parts, placed = list[np.ndarray](), np.concatenate([splits[0].rows, shown[0]])
    for Z, split, trained in zip(maps, splits, shown, strict=False):
        m = len(split.rows)
        _, own, theirs = np.intersect1d(trained, placed, return_indices=True)
        left, _, right = np.linalg.svd(Z[m:][own].T.astype(np.float64) @ maps[0][theirs])
        parts.append(Z[:m] @ (left @ right) if parts else Z[:m])
    return np.concatenate(parts).astype(np.float32)
