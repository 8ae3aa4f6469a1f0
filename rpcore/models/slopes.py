"""How a fitted ensemble's outputs change along its inputs, by the chain rule.

Each function takes rows and `weights` (m, K), and gives the slopes (m, d) of the weighted sum of
each row's outputs. Trees and neighbours change in steps, so theirs are taken over some distance.
"""

from functools import singledispatch

import numpy as np

from rpcore.ensembles.ensemble import Ensemble
from rpcore.ensembles.stacking import Stack
from rpcore.learners.base import Fitted
from rpcore.learners.knn import Neighbours
from rpcore.learners.linear import Hyperplanes
from rpcore.learners.mlp import Networks
from rpcore.learners.qda import Gaussians
from rpcore.learners.quadratic import Quadrics
from rpcore.learners.ridge import RidgePlanes
from rpcore.learners.tree import Nodes, Trees
from rpcore.projections.training import Rows
from rpcore.targets import kind_of
from rpcore.threads import checkpoint

_PORTION_CELLS = 2**22
_NEIGHBOURHOOD = 4
"""k-NN's slope is read from this many times k rows."""


def ensemble_slopes(ensemble: Ensemble, rows: Rows, weights: np.ndarray) -> np.ndarray:
    """(m, q) along the preprocessed features, up to a common factor."""
    shares, total = _member_weights(ensemble, rows, weights), np.zeros_like(rows.X)
    for member, own in zip(ensemble.members, shares, strict=True):
        checkpoint()
        projection = member.projection.drawn(rows.X.dtype)
        along = slopes(member.fitted, projection.apply(rows), own)
        total += projection.pull_back(along.astype(total.dtype))
    return total


def _member_weights(ensemble: Ensemble, rows: Rows, weights: np.ndarray) -> list[np.ndarray]:
    """What each member's outputs count for. A hard vote is taken as the soft one."""
    rule, members = ensemble.rule, ensemble.members
    if not isinstance(rule, Stack):
        return [weights] * len(members)
    inputs = np.zeros((len(weights), rule.subensembles, weights.shape[1]), rows.X.dtype)
    for index, member in enumerate(members):
        inputs[:, index % rule.subensembles] += _outputs(member.fitted, member.coordinates(rows))
    (level,) = rule.levels
    standardised = (inputs.reshape(len(inputs), -1) - level.centre) * level.factor
    along = (slopes(level.fitted, standardised, weights) * level.factor).reshape(inputs.shape)
    return [along[:, index % rule.subensembles] for index in range(len(members))]


@singledispatch
def slopes(fitted: Fitted, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For any learner, at the price of 2 d predictions a row. The built-in ones have shortcuts."""
    return differences(fitted, Z, weights, _steps(Z))


def differences(
    fitted: Fitted, Z: np.ndarray, weights: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Central differences over `steps` to either side, for as many columns as there are steps."""
    along = np.empty((len(Z), len(steps)))
    for column, step in enumerate(steps):
        checkpoint()
        shift = np.eye(1, Z.shape[1], column, Z.dtype) * step
        change = _outputs(fitted, Z + shift) - _outputs(fitted, Z - shift)
        along[:, column] = (change * weights).sum(axis=1) / (2 * step)
    return along


@slopes.register
def _linear(fitted: Hyperplanes, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _before_softmax(fitted, Z, weights) @ fitted.slopes[0]


@slopes.register
def _ridge(fitted: RidgePlanes, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the fitted values, before they are moved to the nearest probabilities."""
    return weights @ fitted.slopes[0]


@slopes.register
def _gaussians(fitted: Gaussians, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    classes = zip(
        _before_softmax(fitted, Z, weights).T, fitted.means, fitted.whiteners, strict=True
    )
    along = np.zeros(Z.shape)
    for own, mean, whiten in classes:
        along += own[:, None] * ((mean - Z) @ whiten.T @ whiten)
    return along


@slopes.register
def _quadric(fitted: Quadrics, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Only the first few coordinates curve. The others have a plane's last slopes."""
    (quadric,), Z = fitted.quadrics, Z.astype(np.float64)
    along = _before_softmax(fitted, Z, weights) @ quadric.planes.slopes[0, :, -Z.shape[1] :]
    curved = len(quadric.mean)
    along[:, :curved] = differences(fitted, Z, weights, 1e-5 * _steps(Z[:, :curved]))
    return along


@slopes.register
def _network(fitted: Networks, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    (network,) = fitted.networks
    first = network.first[:-1].astype(Z.dtype) * network.gain
    active = Z @ first + network.first[-1] > 0
    return (_before_softmax(fitted, Z, weights) @ network.second[:-1].T * active) @ first.T


@slopes.register
def _neighbours(fitted: Neighbours, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of a Gaussian-weighted vote: the neighbours' covariance of position and target."""
    points, count = fitted.points.T, min(_NEIGHBOURHOOD * fitted.k, len(fitted.y))
    Y = kind_of(fitted.n_classes).columns(fitted.y, Z.dtype)
    squares, along = np.einsum("ij,ij->i", points, points), np.zeros(Z.shape)
    for rows in _portions(len(Z), len(points)):
        distances = squares - 2 * Z[rows] @ fitted.points  # less each row's own square
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        beyond = np.take_along_axis(distances, near, axis=1)
        beyond -= beyond.min(axis=1, keepdims=True)
        width = float(beyond.mean()) or np.inf
        votes = np.exp(-beyond / width)
        votes /= votes.sum(axis=1, keepdims=True)
        targets = np.einsum("mnk,mk->mn", Y[near], weights[rows])
        targets -= (votes * targets).sum(axis=1, keepdims=True)
        along[rows] = np.einsum("mn,mnd->md", votes * targets, points[near]) * 2 / width
    return along


@slopes.register
def _trees(fitted: Trees, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`differences`, for only the columns on each row's path: no other can change its leaf."""
    (nodes,), steps = fitted.nodes, _steps(Z)
    portions = _portions(len(Z), 100 * len(nodes.roots) * weights.shape[1])
    return np.vstack([_along_paths(nodes, Z[rows], weights[rows], steps) for rows in portions])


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
    """Each row, root and column such that the row's path from that root tests the column."""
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


def _portions(rows: int, cells_each: int) -> list[slice]:
    size = max(1, _PORTION_CELLS // cells_each)
    return [slice(start, start + size) for start in range(0, rows, size)]


def _steps(Z: np.ndarray) -> np.ndarray:
    """(d,) one standard deviation."""
    deviations = Z.std(axis=0)
    return np.where(deviations > 0, deviations, 1)


def _outputs(fitted: Fitted, Z: np.ndarray) -> np.ndarray:
    return fitted.predict(Z, [Z.shape[1]])[0].T


def _before_softmax(fitted: Fitted, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weights on probabilities as weights on their logits. A number has no softmax."""
    if weights.shape[1] == 1:
        return weights
    probabilities = _outputs(fitted, Z).astype(np.float64)
    return probabilities * (weights - (probabilities * weights).sum(axis=1, keepdims=True))
