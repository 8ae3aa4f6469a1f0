"""What a sweep learns from a fold apart from any method, and what the result says of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.ensembles.calibration import prior_of
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.learners.linear import Linear
from rpcore.engine.projections.gaussian import association_of
from rpcore.engine.projections.principal import AllAxes
from rpcore.evaluation.fold import Fold
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.permutations import smoothers
from rpcore.evaluation.results import FeatureRanking, HeldOut, TableSummary
from rpcore.messages import Message

_RANKED_FEATURES = 20


@dataclass(frozen=True, eq=False)
class FoldFacts:
    held: HeldOut
    shown: np.ndarray
    """The training rows that are scored."""
    sampled: np.ndarray
    smoothers: np.ndarray | None
    association: np.ndarray | None
    """(p,) of each input column with the target."""
    notes: tuple[str, ...]


def facts_of(fold: Fold, n_features: int, smooths: bool, ranks: bool) -> FoldFacts:
    split, training, association = fold.split, fold.training, None
    prior = prior_of(training, METRICS[fold.metric].balanced) if fold.calibrates else None
    if ranks:
        association = np.zeros(n_features)
        np.maximum.at(association, fold.sources, association_of(training))
    return FoldFacts(
        HeldOut(
            split.repeat,
            split.fold,
            split.test,
            len(split.train),
            fold.pairs.identical,
            fold.seconds,
            prior,
        ),
        split.train[fold.shown],
        fold.sampled,
        smoothers(training, fold.test) if smooths else None,
        association,
        _notes(fold),
    )


def ranking_of(folds: Sequence[FoldFacts], names: Sequence[str]) -> FeatureRanking | None:
    known = [fold.association for fold in folds if fold.association is not None]
    if not known:
        return None
    shares = np.clip(np.mean(known, axis=0), 0, 1)
    leading = np.argsort(-shares, kind="stable")[:_RANKED_FEATURES]
    return FeatureRanking(tuple(names[column] for column in leading), shares[leading])


def joined(dataset: Dataset, test: Dataset | None) -> Dataset:
    """What the workers need: no sample names, and a validation table's rows after the others."""
    X, y, groups = dataset.X, dataset.y, dataset.groups
    if test is not None:
        X, y = _stacked(dataset, test), np.concatenate([y, test.y])
        if groups is not None:
            own = np.arange(len(test.y)) if test.groups is None else test.groups
            groups = np.concatenate([groups, groups.max() + 1 + own])
    return Dataset("", X, y, dataset.schema, dataset.target and "y", dataset.classes, groups)


def filled(dataset: Dataset, X: np.ndarray) -> Dataset:
    return replace(dataset, X=X)


def about(dataset: Dataset, test: Dataset | None) -> TableSummary:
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
    )


def _stacked(dataset: Dataset, test: Dataset) -> np.ndarray:
    if not (dataset.is_sparse or test.is_sparse):
        return np.vstack([dataset.X, test.X])
    from scipy import sparse

    X = sparse.vstack([sparse.csr_array(own.X) for own in (dataset, test)], format="csr")
    return X if dataset.is_sparse else X.toarray()


def _notes(fold: Fold) -> tuple[str, ...]:
    if not (fold.training.is_sparse and fold.training.axes.truncated):
        return ()
    titles = [
        METHODS[name].title
        for name in fold.settings.methods
        if _is_confined(METHODS[name].recipe(fold.settings, fold.training.kind))
    ]
    note = (
        f"The table stayed sparse, so {', '.join(titles)} worked within its leading "
        f"{fold.training.axes.rank:,} principal directions."
    )
    return (note,) if titles else ()


def _is_confined(recipe: Recipe) -> bool:
    """All axes of a sparse table hold the solution on all features of the linear learner alone."""
    is_partial = isinstance(recipe.source, AllAxes) and not isinstance(recipe.learner, Linear)
    return recipe.source.within_axes or is_partial
