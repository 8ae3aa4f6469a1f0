"""Is there any signal in the table? Shuffle the target, refit, and see how often that does as well.

Principal component and ridge regression predict held-out rows as a fixed matrix times the training
targets. With those matrices from each fold, a refit on a shuffled target is one product.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rpcore.data.design import is_nested
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.sampling import within_groups
from rpcore.engine.targets import SeveralNumbers, TargetKind, centred_ranks
from rpcore.engine.training import Rows, Training, covariate_basis
from rpcore.evaluation.splits import Split

STATISTIC = "Correlation of held-out predictions with the target"
MOST_SHUFFLES, FEWEST_SHUFFLES = 999, 199
_COMPONENTS = (1, 2, 4, 8, 16)
_PENALTIES = (100, 1, 1e-2, 1e-4)
"""In units of the mean sum of squares along an axis."""
_AFFORDABLE = 1e10
"""Multiplications. A table too large for them has the rows to do without this test."""
_GROUPS_TO_FLIP = 10
_ROWS_PER_TERM = 3
_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class PermutationTest:
    statistic: str
    observed: float
    null: np.ndarray
    """The statistic under each shuffle of the target."""
    p: float
    description: str


def shuffles_affordable(rows: int, kind: TargetKind) -> int:
    each = (len(_COMPONENTS) + len(_PENALTIES)) * rows**2 * max(kind.outputs, 2)
    count = min(MOST_SHUFFLES, int(_AFFORDABLE / each))
    return count if count >= FEWEST_SHUFFLES else 0


def smoothers(training: Training, held: Rows) -> np.ndarray:
    """(J, m, n) for J regressions, the weight of each training target in each prediction."""
    axes = training.axes
    kept = np.arange(axes.rank) < np.array(_COMPONENTS)[:, None]
    penalties = np.array(_PENALTIES)[:, None] * axes.spectrum.mean()
    filters = np.vstack([kept / axes.spectrum, 1 / (axes.spectrum + penalties)])
    weights = (filters[:, None] * held.along(axes.basis)) @ training.along(axes.basis).T
    return weights.astype(np.float32)


def refitted_test(
    splits: Sequence[Split],
    by_split: Sequence[np.ndarray],
    y: np.ndarray,
    kind: TargetKind,
    groups: np.ndarray | None,
    seed: int,
    batches: np.ndarray | None = None,
    covariates: np.ndarray | None = None,
) -> PermutationTest:
    """`by_split` has each split's `smoothers`. The best of them counts, in every shuffle too."""
    held = np.concatenate([split.test for split in splits])
    weights, start = np.zeros((len(by_split[0]), len(held), len(y)), np.float32), 0
    for split, of_split in zip(splits, by_split, strict=True):
        weights[:, start : start + len(split.test), split.train] = of_split
        start += len(split.test)
    scores, best = kind.coded(y, y), []
    count = max(shuffles_affordable(len(y), kind), FEWEST_SHUFFLES)
    basis, held_basis = (curves_of(covariates, batches, rows) for rows in (np.arange(len(y)), held))
    for Y in shuffled(scores, groups, count, seed, len(weights), batches, basis):
        predicted = (weights.reshape(-1, len(y)) @ Y.reshape(len(y), -1)).reshape(
            len(weights), len(held), *Y.shape[1:]
        )
        if batches is not None:
            predicted = within_groups(predicted.swapaxes(0, 1), batches[held]).swapaxes(0, 1)
        predicted = beyond(predicted.swapaxes(0, 1), held_basis).swapaxes(0, 1)
        products = np.einsum("jmbk,mbk->jb", predicted, Y[held])
        squares = np.einsum("jmbk,jmbk->jb", predicted, predicted) * np.sum(Y[held] ** 2, (0, 2))
        best.append((products / np.sqrt(np.maximum(squares, 1e-30))).max(axis=0))
    observed, *null = np.concatenate(best).tolist()
    return PermutationTest(
        STATISTIC,
        observed,
        np.array(null),
        share_reaching(np.array(null), observed),
        f"The target was shuffled {len(null):,} times{how_shuffled(groups, batches, basis)}, and "
        "each time the best of several ridge and principal component regressions was refitted on "
        "the same folds.",
    )


def curves_of(
    covariates: np.ndarray | None, batches: np.ndarray | None, rows: np.ndarray
) -> np.ndarray | None:
    """Return an orthonormal basis, on these rows, of what the covariates can explain.

    Where rows allow, it holds a cubic in each one's ranks, since a feature may follow age along
    the same curve as the target does.
    """
    if covariates is None:
        return None
    columns = SeveralNumbers(covariates.shape[1]).columns(covariates[rows])
    ranks = np.column_stack([centred_ranks(values) for values in columns.T])
    if 4 * columns.shape[1] * _ROWS_PER_TERM <= len(np.unique(rows)):
        columns = np.hstack([columns, ranks, ranks**2, ranks**3])
    columns = columns if batches is None else within_groups(columns, batches[rows])
    return covariate_basis(columns).astype(np.float32)


def beyond(values: np.ndarray, basis: np.ndarray | None) -> np.ndarray:
    """Return (n, …) values less their part along a basis from `curves_of`."""
    if basis is None:
        return values
    return values - np.tensordot(basis, np.tensordot(basis.T, values, 1), 1)


def how_shuffled(*parts: np.ndarray | None) -> str:
    """Word the groups, batches and covariates that shuffles respected."""
    clauses = ", by group", ", within batches", ", less what the covariates explain"
    return "".join(text for text, part in zip(clauses, parts, strict=True) if part is not None)


def share_reaching(null: np.ndarray, observed: float) -> float:
    """A permutation p-value: the true order is one of the orders."""
    return float((1 + np.sum(null >= observed - 1e-6)) / (1 + len(null)))


def shuffled(
    Y: np.ndarray,
    groups: np.ndarray | None,
    count: int,
    seed: int,
    copies: int = 1,
    batches: np.ndarray | None = None,
    basis: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """Y (n, K) as it is and then in `count` shuffles, (n, B, K) at a time.

    Groups swap their means. What varies inside a group changes its sign as a whole, which keeps
    any likeness among the group's rows; with too few groups for that, it is shuffled in place.
    With `batches`, only what varies within a batch is kept, and it is shuffled there.
    With the covariates' `basis`, only what they leave unexplained is (Freedman and Lane 1983).
    """
    rng, n = np.random.default_rng(seed), len(Y)
    codes = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    blocks = np.zeros(codes.max() + 1)
    if batches is not None:
        Y = within_groups(Y, batches)
        blocks[codes] = batches if is_nested(codes, batches) else 0
    Y = beyond(Y, basis)
    means = np.zeros((codes.max() + 1, Y.shape[1]))
    np.add.at(means, codes, Y)
    means = (means / np.bincount(codes)[:, None]).astype(np.float32)
    inside, step = (Y - means[codes]).astype(np.float32), max(1, _CELLS_AT_ONCE // Y.size // copies)
    for start in range(0, count + 1, step):
        checkpoint()
        size = min(step, count + 1 - start)
        orders = rng.permuted(np.tile(np.arange(len(means)), (size, 1)), axis=1)
        if blocks.any():  # a stable sort by block leaves each block's members in random order
            orders = np.take_along_axis(orders, blocks[orders].argsort(axis=1, kind="stable"), 1)
            orders = orders[:, np.argsort(np.argsort(blocks, kind="stable"))]
        shuffles = means[orders.T[codes]]
        if groups is not None:
            shuffles += _shuffled_inside(inside, codes, size, rng)
            shuffles = within_groups(shuffles, np.zeros(n, int) if batches is None else batches)
        if not start:
            shuffles[:, 0] = Y
        yield beyond(shuffles, basis)


def _shuffled_inside(
    inside: np.ndarray, codes: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    if codes.max() + 1 >= _GROUPS_TO_FLIP:
        return (
            inside[:, None]
            * rng.choice(np.array([-1, 1], np.float32), (codes.max() + 1, size, 1))[codes]
        )
    order = np.argsort(codes + rng.random((size, len(codes))), axis=1)
    return inside[order[:, np.argsort(np.argsort(codes, kind="stable"))].T]
