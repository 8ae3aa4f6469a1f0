"""Puts the folds of a sweep together: each method's result, and what is said of the table."""

from collections.abc import Collection, Sequence

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.design import parts_of_design
from rpcore.engine.targets import TargetKind
from rpcore.errors import require
from rpcore.evaluation.fold import FoldFacts, FoldResult
from rpcore.evaluation.metrics import Metric
from rpcore.evaluation.results import FeatureRanking, HeldOut, MethodResult, Samples, TableSummary
from rpcore.messages import Message, mention

_MAPPED_ROWS = 300
_RANKED_FEATURES = 20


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
        folds = [at for at, split in enumerate(splits) if split.repeat == repeat]
        held = y[np.concatenate([splits[at].rows for at in folds])]
        weights = metric.weights_of_totals(held, kind)
        with np.errstate(all="ignore"):
            scores.append(metric.from_mean(sum(totals[at] for at in folds) @ weights, held))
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
        _, ours, theirs = np.intersect1d(trained, placed, return_indices=True)
        left, _, right = np.linalg.svd(Z[m:][ours].T.astype(np.float64) @ maps[0][theirs])
        parts.append(Z[:m] @ (left @ right) if parts else Z[:m])
    return np.concatenate(parts).astype(np.float32)


def ranking_of(folds: Sequence[FoldFacts], names: Sequence[str]) -> FeatureRanking | None:
    known = [fold.association for fold in folds if fold.association is not None]
    if not known:
        return None
    shares = np.clip(np.mean(known, axis=0), 0, 1)
    leading = np.argsort(-shares, kind="stable")[:_RANKED_FEATURES]
    return FeatureRanking(tuple(names[column] for column in leading), shares[leading])


def summary_of(dataset: Dataset, test: Dataset | None, guarded: Collection[int]) -> TableSummary:
    notes, warnings = dataset.notes, dataset.warnings
    if test is not None:
        notes += tuple(Message("Validation table: {}", note) for note in test.notes)
        warnings += tuple(Message("Validation table: {}", warning) for warning in test.warnings)
    rows, features = dataset.X.shape
    return TableSummary(
        dataset.name,
        dataset.target,
        rows,
        features,
        dataset.classes,
        dataset.ignored,
        notes,
        warnings,
        dataset.sampled_from,
        dataset.stored_entries,
        dataset.label_type,
        parts_of_design(dataset.design),
        dataset.design.is_confounded,
        dataset.schema.targets,
        tuple(dataset.schema.covariates),
        dataset.schema.sentinels,
        tuple(dataset.schema.features[column] for column in guarded),
    )


def sampled_predictions(folds: Sequence[FoldFacts]) -> np.ndarray | None:
    """Return the positions, among all held-out predictions, of those with probabilities."""
    starts = np.cumsum([0, *(len(fold.held.rows) for fold in folds)])
    parts = [starts[at] + fold.sampled for at, fold in enumerate(folds) if fold.sampled is not None]
    return np.concatenate(parts) if parts else None


def chosen_names(fold: FoldResult, features: Sequence[str]) -> list[str]:
    return [] if fold.columns is None else [features[column] for column in fold.columns]


def samples_of(dataset: Dataset, test: Dataset | None) -> Samples:
    positions, names = dataset.given_positions, dataset.sample_names
    if test is not None:
        start = dataset.given_rows or len(positions)
        positions = np.concatenate([positions, start + test.given_positions])
        names = names and names + (test.sample_names or ("",) * len(test.y))
    return Samples(positions.astype(np.int64), names)
