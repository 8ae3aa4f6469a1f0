"""Which rows train and which are held out. Every method gets the same splits."""

from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.design import rows_to_learn_from
from rpcore.engine.sampling import deal, derive, hold_out
from rpcore.errors import require
from rpcore.evaluation.settings import LEAVE_ONE_OUT, MAX_SPLITS, USUAL_FOLDS, Settings
from rpcore.messages import Message, counted, mention

_MOST_SINGLY, _MOST_CROSSED = 6, 12
"""Of batches that are held out one at a time, and of folds that cross batches with subjects."""
_FEW_SPAN = 0.2
"""The share of rows whose subject is in several folds' batches, up to which it is just dropped."""


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    """Row positions. Those of a validation table follow the training table's."""


def is_ordered(dataset: Dataset, settings: Settings) -> bool:
    return settings.ordered or dataset.design.time is not None


def make_splits(dataset: Dataset, settings: Settings, test: Dataset | None = None) -> list[Split]:
    n, settings = len(dataset.y), _suited(dataset, settings)
    if test is not None:
        require(
            settings.holdout is None and settings.repeats == 1,
            "A validation file is the one held-out set. Remove the hold-out share and the repeats.",
        )
        splits = [Split(0, 0, np.arange(n), n + np.arange(len(test.y)))]
    elif is_ordered(dataset, settings):
        splits = _in_time_order(dataset, settings)
    elif dataset.design.new_batches:
        splits = _by_batch(dataset, settings)
    elif settings.folds == LEAVE_ONE_OUT and not settings.holdout:
        splits = _leaving_one_out(dataset)
    else:
        splits = _at_random(dataset, settings)
    for split in splits:
        _check(split, dataset)
    return splits


def describe_splits(dataset: Dataset, settings: Settings, test: Dataset | None) -> str:
    """Such as "5-fold stratified cross-validation, repeated 3 times"."""
    if test is not None:
        return f"a separate validation table of {len(test.y):,} rows"
    ordered, design, settings = (
        is_ordered(dataset, settings),
        dataset.design,
        _suited(dataset, settings),
    )
    if design.batch and design.new_batches and not ordered:
        text = f"cross-validation that holds out whole batches of {design.batch.name}"
        return text + (f", grouped by {design.group_name}" if design.subjects else "")
    kind = "time-ordered " if ordered else f"{dataset.kind.splitting} ".lstrip()
    if settings.holdout:
        text = f"a {kind}hold-out of {settings.holdout:.0%} of the rows"
    elif settings.folds == LEAVE_ONE_OUT:
        text = f"leave-one-{'' if dataset.groups is None else 'group-'}out cross-validation"
    else:
        text = f"{settings.folds}-fold {kind}cross-validation"
    if dataset.groups is not None:
        text += f", grouped by {design.group_name}"
    return text + (f", repeated {settings.repeats} times" if settings.repeats > 1 else "")


def deals_single_rows(dataset: Dataset, settings: Settings, test: Dataset | None) -> bool:
    """Whether the splits take the held-out rows as independent."""
    if test is not None:
        return test.groups is None
    return dataset.groups is None and not (
        is_ordered(dataset, settings) or dataset.design.new_batches
    )


def times_of(dataset: Dataset) -> np.ndarray:
    """Return numbers that put the rows in time order: their time, or else their position."""
    return np.arange(len(dataset.y)) if dataset.design.time is None else dataset.design.time.values


def _suited(dataset: Dataset, settings: Settings) -> Settings:
    """Fit the folds to what was found unasked, which the user's settings could not allow for."""
    time, subjects = dataset.design.time, dataset.design.subjects
    if time and time.found and not settings.ordered:
        folds = USUAL_FOLDS if settings.folds == LEAVE_ONE_OUT else settings.folds
        return replace(settings, folds=folds, repeats=1)
    if (
        subjects
        and settings.folds != LEAVE_ONE_OUT
        and (subjects.found or "folds" not in settings.given)
    ):
        return replace(settings, folds=max(2, min(int(settings.folds), subjects.count)))
    return settings


def _by_batch(dataset: Dataset, settings: Settings) -> list[Split]:
    """Hold out whole batches. A subject that was measured in several is held out of all."""
    assert dataset.design.batch
    batches, groups, strata = (
        dataset.design.batch.values,
        dataset.groups,
        dataset.kind.strata(dataset.y),
    )
    count = len(np.unique(batches))
    most = (
        count if settings.folds == LEAVE_ONE_OUT or count <= _MOST_SINGLY else int(settings.folds)
    )
    seed = derive(settings.seed, "batches")
    by_batch = (
        deal(strata, batches, most, seed)
        if most < count
        else np.unique(batches, return_inverse=True)[1]
    )
    by_subject = np.zeros(len(strata), dtype=int)
    if groups is not None:
        spans = np.bincount(np.unique(np.column_stack([groups, by_batch]), axis=0)[:, 0]) > 1
        if spans[groups].mean() > _FEW_SPAN:
            by_subject = deal(strata, groups, max(2, _MOST_CROSSED // (by_batch.max() + 1)), seed)
    splits: list[Split] = []
    for batch, subjects in np.unique(np.column_stack([by_batch, by_subject]), axis=0):
        held, train = (by_batch == batch) & (by_subject == subjects), by_batch != batch
        if groups is not None:
            train &= ~np.isin(groups, groups[held])
        splits.append(Split(0, len(splits), np.flatnonzero(train), np.flatnonzero(held)))
    return splits


def _leaving_one_out(dataset: Dataset) -> list[Split]:
    _check_sizes(dataset, 2)
    units = np.arange(len(dataset.y)) if dataset.groups is None else dataset.groups
    distinct = np.unique(units)
    require(
        len(distinct) <= MAX_SPLITS,
        Message(
            "Leaving out one at a time would take {:,} folds, and the limit is {:,}. With so many"
            " rows, {} is as good.",
            len(distinct),
            MAX_SPLITS,
            mention("folds", 10),
        ),
    )
    return [
        Split(0, fold, np.flatnonzero(units != unit), np.flatnonzero(units == unit))
        for fold, unit in enumerate(distinct)
    ]


def _at_random(dataset: Dataset, settings: Settings) -> list[Split]:
    folds = 2 if settings.holdout else int(settings.folds)
    _check_sizes(dataset, folds)
    strata, splits = dataset.kind.strata(dataset.y), []
    for repeat in range(settings.repeats):
        seed = derive(settings.seed, "folds", repeat)
        if settings.holdout:
            masks = [hold_out(strata, dataset.groups, settings.holdout, seed)]
        else:
            dealt = deal(strata, dataset.groups, folds, seed)
            masks = [dealt == fold for fold in range(folds)]
        splits += [
            Split(repeat, fold, np.flatnonzero(~held), np.flatnonzero(held))
            for fold, held in enumerate(masks)
        ]
    return splits


def _in_time_order(dataset: Dataset, settings: Settings) -> list[Split]:
    """Each fold trains on all that came before it. No time or group is on both sides."""
    require(settings.repeats == 1, "Time-ordered folds are the same each time. Use one repeat.")
    require(
        settings.holdout or settings.folds != LEAVE_ONE_OUT,
        Message("Leaving one out would train on later rows. Give {} a number.", mention("folds")),
    )
    n = len(dataset.y)
    times = times_of(dataset)
    in_order = np.argsort(times, kind="stable")
    rank = np.searchsorted(np.sort(times), times)
    if settings.holdout:
        edges = np.array([round(n * (1 - settings.holdout)), n])
    else:
        folds, size = int(settings.folds), n // (int(settings.folds) + 1)
        if dataset.design.time and dataset.design.time.found:
            later = n - rows_to_learn_from(rank, dataset.kind.strata(dataset.y))
            size = min(size, max(later // folds, 1))
        edges = n - np.arange(folds, -1, -1) * size
    splits = []
    for fold in range(len(edges) - 1):
        earlier, held = rank < edges[fold], (edges[fold] <= rank) & (rank < edges[fold + 1])
        if dataset.groups is not None:
            apart = earlier & ~np.isin(dataset.groups, dataset.groups[held])
            require(
                apart.any() or not earlier.any(),
                f"Every earlier group of {dataset.design.group_name!r} comes back in fold "
                f"{fold + 1}, which leaves no row to train on. Use either groups or time order.",
            )
            earlier = apart
        splits.append(Split(0, fold, np.flatnonzero(earlier), in_order[held[in_order]]))
    return splits


def _check_sizes(dataset: Dataset, parts: int) -> None:
    if dataset.groups is not None:
        groups = len(np.unique(dataset.groups))
        require(
            groups >= max(parts, 3),
            Message(
                "{!r} has only {} groups, too few for {} folds with inner ones. {}",
                dataset.design.group_name,
                groups,
                parts,
                Message("Lower {}, or group by a finer column.", mention("folds"))
                if groups >= 3
                else Message(
                    "If they are batches, give that column to {} instead.", mention("batch")
                ),
            ),
        )
    for k, name in enumerate(dataset.classes):
        rows = dataset.y == k
        count = int(rows.sum())
        fewer = Message("Set {}, or remove", mention("folds", count)) if count > 1 else "Remove"
        require(
            count >= parts or not count,
            Message(
                "Class {!r} has {}, too few for {} folds. {} its rows or merge it with "
                "another class.",
                name,
                counted(count, "row"),
                parts,
                fewer,
            ),
        )
        require(
            dataset.groups is None or len(np.unique(dataset.groups[rows])) != 1,
            Message(
                "Class {!r} lies in one group of {!r}, so it cannot be both learned and tested. "
                "Remove its rows or, if rows are unrelated, {}.",
                name,
                dataset.design.group_name,
                Message("set {}", mention("independent", True))
                if not dataset.design.subjects or dataset.design.subjects.found
                else "group by a finer column",
            ),
        )


def _check(split: Split, dataset: Dataset) -> None:
    require(
        len(split.train) >= 4 and len(split.test) >= 1,
        Message(
            "Fold {} would train on {} rows and hold out {}, which is too few. Use fewer {}, "
            "another hold-out share, or more rows.",
            split.fold + 1,
            len(split.train),
            len(split.test),
            mention("folds"),
        ),
    )
    if dataset.classes:
        seen = dataset.y[split.train]
        require(
            np.ptp(seen) > 0,
            f"Fold {split.fold + 1} would train on class {dataset.classes[seen[0]]!r} alone. If "
            "the rows are sorted by class, do not use time order; else use fewer folds.",
        )


def count_units(dataset: Dataset) -> int:
    """Count the rows or, where rows are grouped, the groups."""
    return len(dataset.y if dataset.groups is None else np.unique(dataset.groups))


def most_folds(dataset: Dataset, wanted: int) -> int:
    """Return as many of the wanted folds as the groups and the rarest class allow."""
    rarest = np.unique(dataset.kind.strata(dataset.y), return_counts=True)[1].min()
    return max(2, min(wanted, count_units(dataset), int(rarest)))
