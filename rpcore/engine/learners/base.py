"""Says what a learner is given and what it hands back.

A learner fits one projection at several dimensions; dimension d means the first d columns.
Outputs have the shape (dimensions, K, rows): K class probabilities, or K predicted values.

The Cholesky factor of a leading block is the leading block of the factor. So after whitening by
it, whatever a linear or quadratic rule needs at dimension d is a sum over the first d coordinates.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy.linalg.lapack import dtrtri

from rpcore.engine.axes import resolution
from rpcore.engine.execution.threads import checkpoint
from rpcore.engine.targets import Classes, Numbers, TargetKind
from rpcore.engine.training import Projected
from rpcore.errors import require_intact


class Fitted:
    """Predicts from a fit. Built-in ones are frozen dataclasses of arrays, numbers and tuples.

    Those fields alone decide the predictions, so retuning a learner changes no stored model.
    """

    def predict(self, Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
        """Return (len(dims), K, m) outputs, in Z's dtype, for Z (m, ≥ max(dims)).

        A row's outputs depend neither on the other rows nor on the other dimensions.
        """
        raise NotImplementedError

    def check(self, dimension: int, outputs: int) -> None:
        """Raise `InputError` unless these arrays, read from a file, are safe to predict with."""
        raise NotImplementedError

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        """Return the (m, K) outputs at the dimension of Z (m, d)."""
        return self.predict(Z, [Z.shape[1]])[0].T

    def gradient(self, Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the (m, d) slopes of a fit at d alone, summed over `weights` (m, K).

        This way suits any learner, at the price of 2 d predictions a row. It steps a standard
        deviation to either side, since outputs may change in jumps.
        """
        return self.differences(Z, weights, deviations(Z))

    def differences(self, Z: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Take central differences over `steps` to either side, for the first columns."""
        along = np.empty((len(Z), len(steps)))
        for column, step in enumerate(steps):
            checkpoint()
            shift = np.eye(1, Z.shape[1], column, Z.dtype) * step
            change = self.outputs(Z + shift) - self.outputs(Z - shift)
            along[:, column] = (change * weights).sum(axis=1) / (2 * step)
        return along


class Learner:
    """Fits one member's projection of the training rows."""

    title: ClassVar[str] = ""
    description: ClassVar[str] = ""
    """Completes "The learner was" in a report. Read it through `describe`."""
    tasks: ClassVar[tuple[str, ...]] = (Classes.task, Numbers.task)
    nested: ClassVar[bool] = False
    """Whether every dimension together costs about as much as the largest alone."""
    memorises: ClassVar[bool] = False
    """Whether it reproduces its training labels, so that stacking needs cross-fitting."""
    penalised: ClassVar[bool] = False
    """Whether it takes its ridge term from the rows' `penalty`."""
    is_linear: ClassVar[bool] = False
    """Whether its fit on all features lies in the span of the axes and ridge's slopes."""

    def describe(self, kind: TargetKind) -> str:
        return self.description

    def fit(self, rows: Projected, dims: Sequence[int], seed: int) -> Fitted:
        """Fit at each of the ascending `dims`. The fit at d does not depend on the others."""
        raise NotImplementedError

    def fit_each(
        self, members: Sequence[Projected], dims: Sequence[int], seeds: Sequence[int]
    ) -> Sequence[Fitted]:
        """Fit each of several projections of the same rows. Small fits gain by stacking."""
        fitted = []
        for rows, seed in zip(members, seeds, strict=True):
            checkpoint()
            fitted.append(self.fit(rows, dims, seed))
        return fitted

    def unsaturated(self) -> "Learner":
        """Return a learner with the same likeliest class, whose odds can still be ranked."""
        return self

    def leave_one_out(self, rows: Projected, dims: Sequence[int]) -> np.ndarray | None:
        """Return the (len(dims), K, n) leave-one-out outputs, where a closed form gives them."""
        return None


def deviations(Z: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation, or 1 for a constant one."""
    spreads = Z.std(axis=0)
    return np.where(spreads > 0, spreads, 1)


IMPOSSIBLE = -1e30
"""The log-probability of a class that has no training row."""


def prefixes(dims: Sequence[int], width: int) -> np.ndarray:
    """Return (D, width) ones over the first d coordinates, whose products are running sums."""
    return (np.arange(width) < np.asarray(dims)[:, None]).astype(np.float64)


def whitener(scatter: np.ndarray) -> np.ndarray:
    """Return L⁻¹, where L Lᵀ = `scatter`, or that of each in a stack."""
    factors = np.linalg.cholesky(scatter)
    for factor in factors.reshape(-1, *scatter.shape[-2:]):
        factor[:] = dtrtri(factor.T, overwrite_c=True)[0].T
    return factors


def ridge_term(rows: Projected, width: int) -> np.ndarray:
    """Return the ridge term as a (width, width) diagonal matrix."""
    squares = np.diag(rows.moments.gram)[:width].astype(np.float64)
    return np.diag(ridge_diagonal(rows.penalty, squares, rows.dtype))


def ridge_diagonal(penalty: float | np.ndarray, squares: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Raise the penalty where rounding error in the sums of `squares` could exceed it."""
    return np.maximum(penalty, 100 * resolution(dtype) * squares)


def log_share(counts: np.ndarray) -> np.ndarray:
    """Return the log-priors, up to a constant."""
    return np.where(counts > 0, np.log(np.maximum(counts, 1)), IMPOSSIBLE)


def positions(fitted: Sequence[int], wanted: Sequence[int]) -> np.ndarray | slice:
    """Find the ascending `wanted` among `fitted`. Adjacent ones give a slice, which is free."""
    first, last = bisect_left(fitted, wanted[0]), bisect_left(fitted, wanted[-1])
    return slice(first, last + 1) if last - first < len(wanted) else np.searchsorted(fitted, wanted)


def require_one_per_dimension(dims: object, parts: object, kind: type, dimension: int) -> None:
    """Refuse unless `parts` holds one `kind` for each of `dims`, among which is `dimension`."""
    require_intact(
        isinstance(dims, tuple)
        and isinstance(parts, tuple)
        and len(dims) == len(parts)
        and dimension in dims
        and all(type(d) is int and d > 0 for d in dims)
        and all(isinstance(part, kind) for part in parts)
    )


def leading_columns(Z: np.ndarray, dims: Sequence[int]) -> np.ndarray:
    """Return the columns of Z that `dims` read. Slicing alone would silently return too few."""
    if min(dims) < 1 or max(dims) > Z.shape[1]:
        raise ValueError(f"Dimensions must lie between 1 and {Z.shape[1]}; got {list(dims)}.")
    return Z[:, : max(dims)]


def for_kernel(array: np.ndarray, dtype: type | np.dtype | None = None) -> np.ndarray:
    """Make `array` C-ordered, aligned and writable, since any other kind is compiled anew."""
    return np.require(array, dtype, ["C", "A", "W"])
