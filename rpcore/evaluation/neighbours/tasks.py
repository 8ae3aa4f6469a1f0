"""The work of one fold without a target, as pure functions that any worker can run."""

import time
from dataclasses import dataclass

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.sampling import derive
from rpcore.engine.training import Rows, Training
from rpcore.errors import require
from rpcore.evaluation.gathering import FoldResult
from rpcore.evaluation.neighbour_search import Truth, find_truth, nearest
from rpcore.evaluation.neighbours import reductions
from rpcore.evaluation.results import HeldOut
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention

_ANCHORS = 500
"""Training rows by which the folds' 2-D maps are aligned."""
_CLOSE = 1e-3
"""Neighbours nearer than this, as `Truth.closeness` has it, are told apart in double precision."""


@dataclass(frozen=True, eq=False)
class Fold:
    """The held-out rows are queries, which look for their neighbours among the training rows."""

    settings: Settings
    training: Training
    queries: Rows
    truth: Truth
    held: HeldOut


def anchors(training_rows: int) -> slice:
    return slice(None, None, -(-training_rows // _ANCHORS))


def prepare(dataset: Dataset, split: Split, settings: Settings, pairs: int) -> Fold:
    started = time.perf_counter()
    preprocessor = reductions.preprocessor_for(dataset, split.train, settings)
    rows, queries = (
        reductions.compared(preprocessor, dataset.X[own], settings)
        for own in (split.train, split.test)
    )
    training = reductions.training_on(rows, settings)
    seed = derive(settings.seed, "pairs", split.repeat, split.fold)
    truth = find_truth(
        rows, queries, settings.neighbours, settings.distance == "cosine", pairs, seed
    )
    for name in settings.methods:  # computed now, not by several workers at once
        reductions.source_of(name, settings).limit(training)
    seconds = time.perf_counter() - started
    held = HeldOut(split.repeat, split.fold, split.test, len(split.train), truth.identical, seconds)
    return Fold(settings, training, Rows(queries, training.mean), truth, held)


def held_out(fold: Fold) -> HeldOut:
    return fold.held


def score(fold: Fold, name: str, wanted: tuple[int, ...]) -> FoldResult:
    """One method at those of the `wanted` dimensions that it can give."""
    started, settings, training = time.perf_counter(), fold.settings, fold.training
    limit = reductions.source_of(name, settings).limit(training)
    dims = np.array([d for d in wanted if d <= limit])
    require(
        dims.size,
        Message(
            "These rows give it at most {} dimensions, and none that low was asked for. Lower {}.",
            limit,
            mention("dims"),
        ),
    )
    projection = reductions.draw(name, training, int(dims[-1]), settings).drawn(training.X.dtype)
    points, queries = projection.apply(training), projection.apply(fold.queries)
    scales = np.array([projection.scale(d) for d in dims])
    recall, ratios = (
        _recall(fold, points, queries, dims),
        _ratios(fold, points, queries, dims, scales),
    )
    errors = np.abs(np.sqrt(ratios) - 1).mean(axis=1) if ratios.size else np.full(len(dims), np.nan)
    mapped = np.vstack([queries[:, :2], points[anchors(len(points)), :2]])
    has_map = dims[-1] > 1 and np.abs(mapped).max() < np.sqrt(np.finfo(np.float32).max)
    return FoldResult(
        dims=dims,
        reads=dims,
        limit=limit,
        scores={"recall": recall.mean(axis=1), "distance_error": errors},
        alone=np.empty((0, len(dims), 1)),
        growth_members=np.array([1]),
        growth_dims=dims[:0],
        growth=np.empty((1, 0, 1)),
        predicted=recall.astype(np.float32),
        probabilities=None,
        pit=None,
        ratios=ratios.astype(np.float32),
        scatter=mapped.astype(np.float32) if has_map else None,
        columns=None,
        seconds=time.perf_counter() - started,
    )


def _recall(fold: Fold, points: np.ndarray, queries: np.ndarray, dims: np.ndarray) -> np.ndarray:
    """(D, m)"""
    if fold.truth.closeness < _CLOSE:
        points, queries = (own.astype(np.float64, copy=False) for own in (points, queries))
    k, cosine = fold.settings.neighbours, fold.settings.distance == "cosine"
    return np.hstack(
        [fold.truth.shares(*found) for found in nearest(points, queries, dims, k, cosine)]
    )


def _ratios(
    fold: Fold, points: np.ndarray, queries: np.ndarray, dims: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """(D, pairs) squared distance after over before."""
    gaps = queries[fold.truth.first] - points[fold.truth.second]
    running = np.cumsum(np.square(gaps, dtype=np.float64), axis=1)
    return (running[:, dims - 1] * scales**2).T / fold.truth.distances
