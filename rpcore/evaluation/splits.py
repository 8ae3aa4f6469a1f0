"""Which rows train and which are held out. Every method gets the same splits."""

from dataclasses import dataclass

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.errors import require
from rpcore.evaluation.settings import Settings
from rpcore.seeds import derive
from rpcore.splitting import deal, hold_out


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    """Row positions. Those of a validation table follow the training table's."""


def is_ordered(dataset: Dataset, settings: Settings) -> bool:
    return settings.ordered or dataset.order is not None


def make_splits(dataset: Dataset, settings: Settings, test: Dataset | None = None) -> list[Split]:
    n = len(dataset.y)
    if test is not None:
        require(
            settings.holdout is None and settings.repeats == 1,
            "A validation file is the one held-out set. Remove the hold-out share and the repeats.",
        )
        splits = [Split(0, 0, np.arange(n), n + np.arange(len(test.y)))]
    elif is_ordered(dataset, settings):
        splits = _in_time_order(dataset, settings)
    else:
        splits = _at_random(dataset, settings)
    for split in splits:
        _check(split, dataset)
        if not dataset.classes and settings.metric in (None, "r2"):
            _check_spread(split, dataset.y[split.test] if test is None else test.y)
    return splits


def describe_splits(dataset: Dataset, settings: Settings, test: Dataset | None) -> str:
    """Such as "5-fold stratified cross-validation, repeated 3 times"."""
    if test is not None:
        return f"a separate validation table of {len(test.y):,} rows"
    ordered = is_ordered(dataset, settings)
    kind = "time-ordered " if ordered else "stratified " if dataset.classes else ""
    if settings.holdout:
        text = f"a {kind}hold-out of {settings.holdout:.0%} of the rows"
    else:
        text = f"{settings.folds}-fold {kind}cross-validation"
    if dataset.groups is not None:
        text += f", grouped by {dataset.group_name}"
    return text + (f", repeated {settings.repeats} times" if settings.repeats > 1 else "")


def deals_single_rows(dataset: Dataset, settings: Settings, test: Dataset | None) -> bool:
    """Whether the splits take the held-out rows as independent."""
    return test is not None or (dataset.groups is None and not is_ordered(dataset, settings))


def _at_random(dataset: Dataset, settings: Settings) -> list[Split]:
    _check_sizes(dataset, 2 if settings.holdout else settings.folds)
    strata, splits = dataset.kind.strata(dataset.y), []
    for repeat in range(settings.repeats):
        seed = derive(settings.seed, "folds", repeat)
        if settings.holdout:
            masks = [hold_out(strata, dataset.groups, settings.holdout, seed)]
        else:
            dealt = deal(strata, dataset.groups, settings.folds, seed)
            masks = [dealt == fold for fold in range(settings.folds)]
        splits += [
            Split(repeat, fold, np.flatnonzero(~held), np.flatnonzero(held))
            for fold, held in enumerate(masks)
        ]
    return splits


def _in_time_order(dataset: Dataset, settings: Settings) -> list[Split]:
    """Each fold trains on all that came before it. No time or group is on both sides."""
    require(settings.repeats == 1, "Time-ordered folds are the same each time. Use one repeat.")
    n = len(dataset.y)
    times = np.arange(n) if dataset.order is None else dataset.order
    rank = np.searchsorted(np.sort(times), times)
    if settings.holdout:
        edges = np.array([round(n * (1 - settings.holdout)), n])
    else:
        edges = n - np.arange(settings.folds, -1, -1) * (n // (settings.folds + 1))
    splits = []
    for fold in range(len(edges) - 1):
        earlier, held = rank < edges[fold], (edges[fold] <= rank) & (rank < edges[fold + 1])
        if dataset.groups is not None:
            apart = earlier & ~np.isin(dataset.groups, dataset.groups[held])
            require(
                apart.any() or not earlier.any(),
                f"Every earlier group of {dataset.group_name!r} comes back in fold {fold + 1}, "
                "which leaves no row to train on. Use either groups or time order.",
            )
            earlier = apart
        splits.append(Split(0, fold, np.flatnonzero(earlier), np.flatnonzero(held)))
    return splits


def _check_sizes(dataset: Dataset, parts: int) -> None:
    if dataset.groups is not None:
        groups = len(np.unique(dataset.groups))
        require(
            groups >= max(parts, 3),
            f"{dataset.group_name!r} has only {groups} groups, too few for {parts} folds with "
            "inner ones. Lower the folds (--folds), or group by a finer column.",
        )
    for k, name in enumerate(dataset.classes):
        rows = dataset.y == k
        count = int(rows.sum())
        fewer = f"Lower the folds to {count} (--folds), or remove" if count > 1 else "Remove"
        require(
            count >= parts or not count,
            f"Class {name!r} has {count} row{'s' * (count > 1)}, too few for {parts} folds. "
            f"{fewer} its rows or merge it with another class.",
        )
        require(
            dataset.groups is None or len(np.unique(dataset.groups[rows])) != 1,
            f"Class {name!r} lies in one group of {dataset.group_name!r}, so it cannot be both "
            "learned and tested. Remove its rows, or group by a finer column.",
        )


def _check(split: Split, dataset: Dataset) -> None:
    require(
        len(split.train) >= 4 and len(split.test) >= (1 if dataset.classes else 2),
        f"Fold {split.fold + 1} would train on {len(split.train)} rows and hold out "
        f"{len(split.test)}, which is too few. Use fewer folds (--folds), another hold-out "
        "share, or more rows.",
    )
    if dataset.classes:
        seen = dataset.y[split.train]
        require(
            np.ptp(seen) > 0,
            f"Fold {split.fold + 1} would train on class {dataset.classes[seen[0]]!r} alone. If "
            "the rows are sorted by class, do not use time order; else use fewer folds.",
        )


def _check_spread(split: Split, held: np.ndarray) -> None:
    require(
        np.ptp(held) > 0,
        f"All rows that fold {split.fold + 1} holds out have the target {held[0]:g}, so R² has no "
        "meaning there. Go by the error (--metric rmse), or use fewer folds (--folds).",
    )
