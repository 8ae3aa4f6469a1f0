"""A fully grown decision tree (CART), by Gini impurity or squared error.

As in scikit-learn, coordinates are compared in float32, thresholds lie midway between neighbouring
values, and chance decides between equally good features. A common scale changes no split.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rpcore.errors import require_intact, require_sound
from rpcore.learners.base import Learner
from rpcore.learners.guards import for_kernel, leading_columns, require_one_per_dimension
from rpcore.projections.projected import Projected
from rpcore.threads import checkpoint, stop_flag


def as_float32(Z: np.ndarray) -> np.ndarray:
    """Z as the tree kernels read it. Values beyond float32's range stay finite."""
    if Z.dtype != np.float32:
        limit = np.finfo(np.float32).max
        Z = np.clip(Z, -limit, limit)
    return for_kernel(Z, np.float32)


@dataclass(frozen=True)
class Nodes:
    """One or more trees whose outputs are averaged. A left child directly follows its parent."""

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
        """(K, m) outputs for X (m, d) from `as_float32`."""
        from rpcore.learners.tree_kernel import descend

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
    """A short table for the leaves' `values` (leaves, K), and each leaf's row in it.

    Nearly every leaf of a full tree holds one class, and those of a class can share a row.
    """
    K = values.shape[1]
    rows = values.argmax(axis=1)
    mixed = values[np.arange(len(values)), rows] != 1
    rows[mixed] = K + np.arange(mixed.sum())
    return np.vstack([np.eye(K), values[mixed]]), rows


@dataclass(frozen=True)
class Trees:
    """A tree or a forest at each fitted dimension."""

    dims: tuple[int, ...]
    nodes: tuple[Nodes, ...]

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        X = as_float32(leading_columns(Z, dims))
        return np.array([self.nodes[self.dims.index(d)].predict(X) for d in dims], Z.dtype)

    def check(self, dimension: int, outputs: int) -> None:
        require_one_per_dimension(self.dims, self.nodes, Nodes, dimension)
        for d, nodes in zip(self.dims, self.nodes, strict=True):
            nodes.check(d, outputs)


def _sort_rows(X: np.ndarray) -> np.ndarray:
    """The stable argsort of each feature of X (d, n) float32, as uint32.

    Sorting integers that hold a value above its row number is several times faster than argsort.
    """
    bits = X.view(np.int32)
    # A negative float's bits run against its order, so they are flipped below the sign.
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
    keys <<= 32
    keys |= np.arange(X.shape[1])
    keys.sort(axis=1)
    return keys.astype(np.uint32)


def _leaf_values(leaf_of: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    """(leaves, K) class shares, or mean targets, of the rows in each leaf."""
    sizes = np.bincount(leaf_of)[:, None]
    if not n_classes:
        return np.bincount(leaf_of, y)[:, None] / sizes
    cells = leaf_of.astype(np.intp) * n_classes + y.astype(np.intp)
    return np.bincount(cells, minlength=len(sizes) * n_classes).reshape(-1, n_classes) / sizes


@dataclass(frozen=True)
class Tree(Learner):
    """One tree per dimension, all grown from one sort of the rows."""

    title = "Decision tree"
    memorises: ClassVar[bool] = True

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Trees:
        from rpcore.learners.tree_kernel import grow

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
                rows.kind.outputs * rows.kind.is_categorical,
                draws,
                stop_flag(),
            )
            checkpoint()
            values, link[feature < 0] = share_pure_leaves(
                _leaf_values(leaf_of, y, rows.kind.outputs * rows.kind.is_categorical)
            )
            nodes.append(Nodes(np.zeros(1, np.int32), feature, threshold, link, values))
        return Trees(tuple(map(int, dims)), tuple(nodes))
