"""Fits a fully grown decision tree (CART) or a random forest, and keeps it as plain arrays.

As in scikit-learn, coordinates are compared in float32, thresholds lie midway between neighbouring
values, and chance decides between equally good features. A common scale changes no split.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rpcore.engine.execution.threads import checkpoint, stop_flag
from rpcore.engine.learners.base import (
    Fitted,
    Learner,
    deviations,
    for_kernel,
    leading_columns,
    require_one_per_dimension,
)
from rpcore.engine.learners.each_target import for_each_target
from rpcore.engine.sampling import portions
from rpcore.engine.targets import TargetKind
from rpcore.engine.training import Projected
from rpcore.errors import require, require_intact, require_sound


def as_float32(Z: np.ndarray) -> np.ndarray:
    """Return Z as the tree kernels read it. Values beyond float32's range stay finite."""
    if Z.dtype != np.float32:
        limit = np.finfo(np.float32).max
        Z = np.clip(Z, -limit, limit)
    return for_kernel(Z, np.float32)


@dataclass(frozen=True)
class Nodes:
    """Holds trees whose outputs are averaged. A left child directly follows its parent."""

    roots: np.ndarray
    """(trees,) int32: the first node of each tree."""
    feature: np.ndarray
    """(nodes,) int32: the column that a node tests, or -1 at a leaf."""
    threshold: np.ndarray
    """(nodes,) float32: the largest value that goes left."""
    link: np.ndarray
    """(nodes,) int32: the right child or, at a leaf, its row of `values`."""
    values: np.ndarray
    """(distinct leaves, K) float64."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the (K, m) outputs for X (m, d) from `as_float32`."""
        from rpcore.engine.learners.tree_kernel import descend

        arrays = self.roots, self.feature, self.threshold, self.link, self.values
        return descend(X, *map(for_kernel, arrays)) / len(self.roots)

    def check(self, dimension: int, outputs: int) -> None:
        require_sound(self.roots, (None,), "i")
        require_sound(self.feature, (None,), "i")
        nodes = len(self.feature)
        require_sound(self.threshold, (nodes,))
        require_sound(self.link, (nodes,), "i")
        require_sound(self.values, (None, outputs))
        require_intact(self.roots.dtype == self.feature.dtype == self.link.dtype == np.int32)
        require_intact(self.threshold.dtype == np.float32 and self.values.dtype == np.float64)
        require_intact(self.roots.size and self.roots[0] == 0 and self.roots[-1] < nodes)
        require_intact((self.roots[1:] > self.roots[:-1]).all())
        require_intact(self.feature.min() >= -1 and self.feature.max() < dimension)
        # Children come after their parent and within its tree, so every descent ends.
        ends = np.append(self.roots[1:], nodes)
        leaf = self.feature < 0
        lowest = np.where(leaf, 0, np.arange(nodes) + 2)
        beyond = np.where(leaf, len(self.values), np.repeat(ends, ends - self.roots))
        require_intact(((lowest <= self.link) & (self.link < beyond)).all())


def share_pure_leaves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a short table for the leaves' `values` (leaves, K), and each leaf's row in it.

    Nearly every leaf of a full tree holds one class, and those of a class can share a row.
    """
    K = values.shape[1]
    rows = values.argmax(axis=1)
    mixed = values[np.arange(len(values)), rows] != 1
    rows[mixed] = K + np.arange(mixed.sum())
    return np.vstack([np.eye(K), values[mixed]]), rows


@dataclass(frozen=True)
class Trees(Fitted):
    """Holds a tree or a forest for each fitted dimension."""

    dims: tuple[int, ...]
    nodes: tuple[Nodes, ...]

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        X = as_float32(leading_columns(Z, dims))
        return np.array([self.nodes[self.dims.index(d)].predict(X) for d in dims], Z.dtype)

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Take `differences` along only the columns on a row's path: no other changes its leaf."""
        (nodes,), steps = self.nodes, deviations(Z)
        runs = portions(len(Z), 100 * len(nodes.roots) * weights.shape[1])
        return np.vstack([_along_paths(nodes, Z[rows], weights[rows], steps) for rows in runs])

    def check(self, dimension: int, outputs: int) -> None:
        require_one_per_dimension(self.dims, self.nodes, Nodes, dimension)
        for d, nodes in zip(self.dims, self.nodes, strict=True):
            nodes.check(d, outputs)


def _along_paths(nodes: Nodes, Z: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> np.ndarray:
    checkpoint()
    row, root, column = _tested(nodes, Z)
    row, root, column = np.tile(row, 2), np.tile(root, 2), np.tile(column, 2)
    shift = steps[column] * np.repeat([1, -1], len(row) // 2)
    node, moving = root.copy(), np.arange(len(row))
    while moving.size:
        at = node[moving]
        tested = nodes.feature[at]
        values = Z[row[moving], tested] + shift[moving] * (tested == column[moving])
        node[moving] = np.where(values <= nodes.threshold[at], at + 1, nodes.link[at])
        moving = moving[nodes.feature[node[moving]] >= 0]
    reached = np.einsum("nk,nk->n", nodes.values[nodes.link[node]], weights[row])
    sums = np.bincount(row * Z.shape[1] + column, reached / (2 * shift), Z.size)
    return sums.reshape(Z.shape) / len(nodes.roots)


def _tested(nodes: Nodes, Z: np.ndarray) -> tuple[np.ndarray, ...]:
    """Find each row, root and column such that the row's path from that root tests it."""
    shape = len(Z), len(nodes.roots), Z.shape[1]
    row, tree = np.indices(shape[:2]).reshape(2, -1)
    node, found = nodes.roots[tree], []
    while node.size:
        inner = nodes.feature[node] >= 0
        row, tree, node = row[inner], tree[inner], node[inner]
        column = nodes.feature[node]
        found.append(np.ravel_multi_index((row, tree, column), shape))
        node = np.where(Z[row, column] <= nodes.threshold[node], node + 1, nodes.link[node])
    keys = np.sort(np.concatenate(found))
    row, tree, column = np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], shape)
    return row, nodes.roots[tree], column


def _sort_rows(X: np.ndarray) -> np.ndarray:
    """Return the stable argsort of each feature of X (d, n) float32, as uint32.

    Sorting integers that hold a value above its row number is several times faster than argsort.
    """
    bits = X.view(np.int32)
    # A negative float's bits run against its order, so they are flipped below the sign.
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
    keys <<= 32
    keys |= np.arange(X.shape[1])
    keys.sort(axis=1)
    return keys.astype(np.uint32)


def _leaf_values(leaf_of: np.ndarray, y: np.ndarray, kind: TargetKind) -> np.ndarray:
    """Return the (leaves, K) class shares, or mean targets, of the rows in each leaf."""
    sizes = np.bincount(leaf_of)[:, None]
    if not kind.has_probabilities:
        return np.bincount(leaf_of, y)[:, None] / sizes
    cells = leaf_of.astype(np.intp) * kind.outputs + y.astype(np.intp)
    return np.bincount(cells, minlength=len(sizes) * kind.outputs).reshape(len(sizes), -1) / sizes


@dataclass(frozen=True)
class Tree(Learner):
    """Grows one tree per dimension, all from one sort of the rows."""

    title = "Decision tree"
    description = "a decision tree"
    memorises: ClassVar[bool] = True

    @for_each_target
    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Trees:
        from rpcore.engine.learners.tree_kernel import grow

        X = as_float32(leading_columns(rows.Z, dims).T)
        y = for_kernel(rows.y, np.float64)
        order = _sort_rows(X)
        draws = np.random.default_rng(seed).integers(2**31, size=2 * len(y))
        nodes = []
        for d in dims:
            feature, threshold, link, leaf_of = grow(
                X[:d],
                order[:d].copy(),
                y,
                rows.kind.has_probabilities,
                rows.kind.outputs,
                draws,
                stop_flag(),
            )
            checkpoint()
            values, link[feature < 0] = share_pure_leaves(_leaf_values(leaf_of, y, rows.kind))
            nodes.append(Nodes(np.zeros(1, np.int32), feature, threshold, link, values))
        return Trees(tuple(map(int, dims)), tuple(nodes))


_CELLS_AT_ONCE = 2**21


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """Return float32 thresholds that split float32 values just as these float64 ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _as_nodes(forest: Any, kind: TargetKind) -> Nodes:
    """Return the nodes of a fitted forest, which scikit-learn already numbers in preorder."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    feature = np.concatenate([np.maximum(tree.feature, -1) for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    link = np.concatenate([t.children_right + root for t, root in zip(trees, roots, strict=True)])
    leaf = feature < 0
    values = np.zeros((leaf.sum(), kind.outputs))
    # scikit-learn has no column for a class without training rows.
    seen = forest.classes_ if kind.has_probabilities else [0]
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
    """Grows a random forest of `n_trees` per dimension, with scikit-learn's other defaults."""

    n_trees: int = 200

    title = "Random forest"
    description = "a random forest"
    memorises: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require(self.n_trees >= 1, f"A forest needs at least 1 tree; got {self.n_trees}.")

    @for_each_target
    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Trees:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        kind = RandomForestClassifier if rows.kind.has_probabilities else RandomForestRegressor
        X = as_float32(leading_columns(rows.Z, dims))
        forests = (
            self._grown(kind(random_state=seed, warm_start=True), X[:, :d], rows.y) for d in dims
        )
        return Trees(tuple(map(int, dims)), tuple(_as_nodes(f, rows.kind) for f in forests))

    def _grown(self, forest: Any, X: np.ndarray, y: np.ndarray) -> Any:
        """Grow a few trees at a time, so as to allow a cancel. They are those of a single fit."""
        step = max(1, _CELLS_AT_ONCE // X.size)
        for trees in range(step, self.n_trees + step, step):
            checkpoint()
            forest.set_params(n_estimators=min(trees, self.n_trees)).fit(X, y)
        return forest
