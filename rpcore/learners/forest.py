"""scikit-learn's random forest, kept as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rpcore.errors import require
from rpcore.learners.base import Learner
from rpcore.learners.guards import leading_columns
from rpcore.learners.tree import Nodes, Trees, as_float32, share_pure_leaves
from rpcore.projections.projected import Projected
from rpcore.targets import TargetKind
from rpcore.threads import checkpoint

_CELLS_AT_ONCE = 2**21


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """float32 thresholds that send every float32 value the same way as these float64 ones."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _as_nodes(forest: Any, kind: TargetKind) -> Nodes:
    """The nodes of a fitted forest, which scikit-learn already numbers in preorder."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    feature = np.concatenate([np.maximum(tree.feature, -1) for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    link = np.concatenate([t.children_right + root for t, root in zip(trees, roots, strict=True)])
    leaf = feature < 0
    values = np.zeros((leaf.sum(), kind.outputs))
    # scikit-learn has no column for a class without training rows.
    seen = forest.classes_ if kind.is_categorical else [0]
    values[:, seen] = np.concatenate([tree.value[tree.feature < 0, 0] for tree in trees])
    values, link[leaf] = share_pure_leaves(values)
    return Nodes(
        roots.astype(np.int32),
        feature.astype(np.int32),
        _round_down(threshold),
        link.astype(np.int32),
        values,
    )


@dataclass(frozen=True)
class Forest(Learner):
    """A random forest of `n_trees` per dimension, otherwise with scikit-learn's defaults."""

    n_trees: int = 200

    title = "Random forest"
    description = "a random forest"
    memorises: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require(self.n_trees >= 1, f"A forest needs at least 1 tree; got {self.n_trees}.")

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Trees:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        kind = RandomForestClassifier if rows.kind.is_categorical else RandomForestRegressor
        X = as_float32(leading_columns(rows.Z, dims))
        forests = (
            self._grown(kind(random_state=seed, warm_start=True), X[:, :d], rows.y) for d in dims
        )
        return Trees(tuple(map(int, dims)), tuple(_as_nodes(f, rows.kind) for f in forests))

    def _grown(self, forest: Any, X: np.ndarray, y: np.ndarray) -> Any:
        """A few trees at a time, so that it can be cancelled. They are those of a single fit."""
        step = max(1, _CELLS_AT_ONCE // X.size)
        for trees in range(step, self.n_trees + step, step):
            checkpoint()
            forest.set_params(n_estimators=min(trees, self.n_trees)).fit(X, y)
        return forest
