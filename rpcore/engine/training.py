"""The training rows of one fold, and what is computed once from them for all members."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from rpcore.engine.axes import (
    LEADING_AXES,
    Axes,
    axes_by_products,
    axes_by_svd,
    axes_within,
    is_small,
    leading_axes,
    ridge_penalty,
    smaller_product,
)
from rpcore.engine.execution.threads import lazy
from rpcore.engine.penalty import best_penalty, choose_penalty
from rpcore.engine.sampling import deal, derive
from rpcore.engine.sparse import (
    CentredSparse,
    Matrix,
    canonical,
    column_means,
    dense,
    deviation_sums,
    is_sparse,
    varying_columns,
)
from rpcore.engine.targets import Numbers, TargetKind, Units, means_and_variances
from rpcore.errors import InputError, require

if TYPE_CHECKING:
    from scipy.sparse import csr_array

T = TypeVar("T")

INNER_FOLDS = 5
_FEWEST_TO_COMPLETE = 4
_SIZEABLE = 2**16
"""From this many cells, float32 is worth having."""
_LARGE = 2**20
_NOTHING_VARIES = "No feature varies among the training rows. Add rows or columns."


class Rows:
    """Centred rows `X` (m, p). They remember their coordinates on the axes that members share.

    Of a large sparse table, `X` is a `CentredSparse`: it takes `@`, `.T @` and `[rows]`.
    """

    X: np.ndarray

    def __init__(self, X: Matrix, mean: np.ndarray, covariates: np.ndarray | None = None) -> None:
        self.is_sparse = is_sparse(X)
        self.covariates = np.empty((X.shape[0], 0)) if covariates is None else covariates
        """(m, c) as measured, with NaN for blanks. No projection reads them."""
        if self.is_sparse:
            self.X = cast(np.ndarray, CentredSparse(canonical(X, mean.dtype), mean))
        else:
            self.X = np.subtract(dense(X), mean, out=np.empty(X.shape, mean.dtype))
        self._along: tuple[np.ndarray, np.ndarray] | None = None
        self._outside: tuple[np.ndarray, np.ndarray] | None = None

    def beside(self, Z: np.ndarray, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return what a learner reads of `some` rows: any covariates, and their coordinates."""
        return np.hstack([self.covariates[some], Z], dtype=Z.dtype) if self.covariates.size else Z

    def columns(self, positions: np.ndarray) -> np.ndarray:
        """(m, len(positions)) a few centred columns, dense."""
        if isinstance(self.X, CentredSparse):
            return self.X.values[:, positions].toarray() - self.X.mean[positions]
        return self.X[:, positions]

    def squared_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(pairs,) between the rows at these positions, float64."""
        if isinstance(self.X, CentredSparse):
            gaps = self.X.values[first] - self.X.values[second]
            return gaps.astype(np.float64).power(2) @ np.ones(gaps.shape[1])
        rows = (self.X[i] - self.X[j] for i, j in zip(first, second, strict=True))
        return np.array([gap @ gap for gap in rows], dtype=np.float64)

    def along(self, basis: np.ndarray) -> np.ndarray:
        known = self._along
        if known is None or known[0] is not basis:
            known = self._along = basis, self.X @ basis
        return known[1]

    def outside(self, basis: np.ndarray) -> np.ndarray:
        """(m, m or p) points with the same inner products as the rows' parts outside `basis`."""
        known = self._outside
        if known is None or known[0] is not basis:
            known = self._outside = basis, _compressed(self.X - self.along(basis) @ basis.T)
        return known[1]


class Training(Rows):
    """`y` holds class positions, or numbers, which are standardised by `units`.

    Rows that are not `centred` keep their angles, and their axes pass through the origin.
    """

    mean: np.ndarray

    def __init__(
        self,
        X: Matrix,
        y: np.ndarray,
        kind: TargetKind,
        groups: np.ndarray | None = None,
        seed: int = 0,
        centred: bool = True,
        covariates: np.ndarray | None = None,
    ) -> None:
        if is_sparse(X):
            X = canonical(X, np.float64)
            require(varying_columns(X).any(), _NOTHING_VARIES)
            self.mean = column_means(X).astype(_sparse_precision(X))
        else:
            X = dense(X)
            require(any((row != X[0]).any() for row in X), _NOTHING_VARIES)
            self.mean = X.mean(axis=0).astype(_precision(X))
        self.mean *= centred
        super().__init__(X, self.mean, covariates)
        self.y, self.units = kind.standardised(y)
        self.kind, self.groups, self.seed, self.centred = kind, groups, seed, centred
        self._shared: dict[Callable[..., Any], Any] = {}
        if self.y.ndim > 1:
            self._complete_targets()

    def _complete_targets(self) -> None:
        """Give a row that lacks one of several targets the value that ridge regression predicts.

        Such a value adds nothing to that target's linear fit, and the row still serves the others.
        """
        for values in self.y.T:
            if not (gaps := np.isnan(values)).any():
                continue
            known, values[gaps] = np.flatnonzero(~gaps), 0
            if len(known) > _FEWEST_TO_COMPLETE and np.ptp(values[known]):
                groups = None if self.groups is None else self.groups[known]
                with suppress(InputError):  # those rows are all alike, or all of one group
                    part = Training(
                        self._values(known), values[known], Numbers(), groups, self.seed
                    )
                    slopes = part.cross_on_axes[:, 0] / (part.axes.spectrum + part.best_penalty)
                    fitted = self.rows_beside(part, np.flatnonzero(gaps)).along(part.axes.basis)
                    values[gaps] = part.kind.restored(fitted @ slopes, part.units)

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def is_tall(self) -> bool:
        """Whether a product with `scatter` is cheaper than one with `X`."""
        return not self.is_sparse and len(self.X) > 2 * self.n_features

    def is_wide(self, ratio: float = 2) -> bool:
        """Tell whether the rows are sparse, or have more than `ratio` features for each row.

        From the default ratio on, a product with their coordinates on the axes is cheaper than one
        with `X`.
        """
        return self.is_sparse or self.n_features > ratio * len(self.X)

    @lazy
    def Y(self) -> np.ndarray:
        return self.kind.columns(self.y, self.X.dtype)

    @lazy
    def scatter(self) -> np.ndarray:
        """(p, p) XᵀX."""
        return self.X.T @ self.X

    @lazy
    def cross(self) -> np.ndarray:
        """(p, K) XᵀY."""
        return self.X.T @ self.Y

    @lazy
    def cross_on_axes(self) -> np.ndarray:
        """(r, K) `cross` on the principal axes."""
        return self.axes.basis.T @ self.cross

    @lazy
    def squares(self) -> np.ndarray:
        """(p,) each feature's sum of squares."""
        if isinstance(self.X, CentredSparse):
            return deviation_sums(self.X.values, self.mean, 2)
        return np.einsum("ij,ij->j", self.X, self.X, dtype=np.float64)

    @lazy
    def mean_deviations(self) -> np.ndarray:
        """(p,) each feature's mean distance from its mean."""
        if isinstance(self.X, CentredSparse):
            return deviation_sums(self.X.values, self.mean, 1) / len(self.X)
        return np.abs(self.X).mean(axis=0, dtype=np.float64)

    @lazy
    def axes(self) -> Axes:
        if isinstance(self.X, CentredSparse):
            return leading_axes(self.X, self.centred)
        if self.X.dtype == np.float64 and is_small(self.X):
            return axes_by_svd(self.X, self.centred)
        return axes_by_products(self.X, self.scatter if self.is_tall else None, self.centred)

    @lazy
    def penalty(self) -> float:
        """The ridge penalty that suits all features at once."""
        X, axes = self._narrowest()
        return choose_penalty(X, self.Y, axes, self.grouped_folds)

    @lazy
    def best_penalty(self) -> float:
        """A less cautious one, for a learner that has no reduction to regularise it."""
        if self.groups is not None:  # single rows cannot be left out; this one uses folds
            return self.penalty
        if isinstance(self.X, CentredSparse) and self.axes.truncated:
            return ridge_penalty(self.X, self.Y, self.axes.spectrum[0])
        X, axes = self._narrowest()
        return best_penalty(X, self.Y, axes)

    def _narrowest(self) -> tuple[np.ndarray, Axes]:
        """The rows and their axes, in the features or, if those are fewer, on the axes."""
        if not self.is_wide():
            return self.X, self.axes
        identity = np.eye(self.axes.rank, dtype=self.X.dtype)
        return self.along(self.axes.basis), Axes(identity, self.axes.spectrum)

    @lazy
    def folds(self) -> np.ndarray:
        """(n,) inner fold of each row."""
        return self.deal(INNER_FOLDS)

    @property
    def grouped_folds(self) -> np.ndarray | None:
        """The inner folds, when groups forbid leaving out single rows."""
        return None if self.groups is None else self.folds

    def subset(self, rows: np.ndarray) -> "Training":
        """Some of the rows, centred anew. Sparse ones seek their axes among those of the whole."""
        groups = None if self.groups is None else self.groups[rows]
        values, covariates = self._values(rows), self.covariates[rows]
        inner = Training(values, self.y[rows], self.kind, groups, self.seed, covariates=covariates)
        if inner.is_sparse:
            inner.axes = axes_within(inner.X, self.axes.basis, self.axes.truncated)
        return inner

    def rows_beside(self, subset: "Training", rows: np.ndarray) -> Rows:
        """Other rows, as new rows for a `subset`."""
        return Rows(self._values(rows), subset.mean, self.covariates[rows])

    def _values(self, rows: np.ndarray) -> Matrix:
        return self.X.values[rows] if isinstance(self.X, CentredSparse) else self.X[rows]

    def shared(self, compute: Callable[["Training"], T]) -> T:
        """`compute(self)`, found once for all the members that a source draws."""
        if compute not in self._shared:
            self._shared.setdefault(compute, compute(self))
        return self._shared[compute]

    def for_sources(self) -> "Training":
        """Return these rows with only as much of `Y` as the covariates leave unexplained."""
        return self.shared(_unexplained) if self.covariates.size else self

    def twin(self) -> "Training":
        """The same arrays, for a `shared` value to hold. Holding `self` would make a cycle, and
        finished folds would stay in memory until the garbage collector came by."""
        twin = copy(self)
        twin._shared = {}
        return twin

    def deal(self, folds: int) -> np.ndarray:
        strata = self.kind.strata(self.y)
        dealt = deal(strata, self.groups, folds, derive(self.seed, "inner folds"))
        require(dealt.any(), "The training rows are all of one group. Use more groups or folds.")
        return dealt


def _unexplained(training: Training) -> Training:
    rest, basis = training.twin(), covariate_basis(training.covariates)
    for learned_from_target in ("cross", "cross_on_axes", "penalty", "best_penalty"):
        vars(rest).pop(learned_from_target, None)
    rest.axes, rest.Y = (
        training.axes,
        training.Y - (basis @ (basis.T @ training.Y)).astype(training.Y.dtype),
    )
    return rest


def covariate_basis(covariates: np.ndarray) -> np.ndarray:
    """Return (n, r) orthonormal columns that span the centred covariates; a blank is the mean."""
    means, variances = means_and_variances(covariates)
    scaled = np.nan_to_num(covariates - means) / np.sqrt(np.where(variances > 0, variances, np.inf))
    basis, lengths, _ = np.linalg.svd(scaled, full_matrices=False)
    return basis[:, lengths > 1e-6]


def _compressed(X: np.ndarray) -> np.ndarray:
    """The symmetric root of XXᵀ, or X itself if that is hardly wider."""
    if 4 * len(X) > X.shape[1]:
        return X
    squares, vectors = np.linalg.eigh(X @ X.T)
    return (vectors * np.sqrt(np.maximum(squares, 0))) @ vectors.T


def _precision(X: np.ndarray) -> type:
    """float32 for a sizeable table, unless it is ill-conditioned, as spectra are."""
    if X.size < _SIZEABLE:
        return np.float64
    if X.size < _LARGE:
        squares = np.linalg.eigvalsh(smaller_product(X - X.mean(axis=0, dtype=np.float64)))
        lost = (squares > 1e-13 * squares[-1]) & (squares < 1e-4 * squares[-1])
        return np.float32 if 1e-12 < squares[-1] < 1e24 and not lost.any() else np.float64
    # The whole spectrum would take long, so a random sketch judges its leading part.
    rows = X[:: max(1, len(X) // 400)]
    width = max(1, min(50, len(rows) // 2, X.shape[1] // 2))
    signs = 2 * np.random.default_rng(0).integers(2, size=(X.shape[1], width), dtype=np.int8) - 1
    sketch = rows @ signs.astype(np.float64)
    singular = np.linalg.svd(sketch - sketch.mean(axis=0), compute_uv=False)
    sound = 1e-6 < singular[0] < 1e12 and singular[-1] > 0.02 * singular[0]
    return np.float32 if sound else np.float64


def _sparse_precision(X: "csr_array") -> type:
    """float32, unless a column's mean or spread would drown the last of the leading axes."""
    squares = deviation_sums(X, column_means(X), 2)
    last = np.sort(squares[squares > 0])[-LEADING_AXES:][0]
    largest = np.bincount(X.indices, X.data**2).max()
    return np.float32 if 1e-12 < largest < min(1e3 * last, 1e24) else np.float64


class Moments(NamedTuple):
    """All that a linear learner needs of the rows. With Z centred on `mean`:"""

    mean: np.ndarray
    gram: np.ndarray
    """(d, d) ZᵀZ."""
    cross: np.ndarray
    """(d, K) ZᵀY."""


class Projected:
    """Coordinates `Z` (n, d), float32 or float64, with their target.

    `y` holds class positions, or a number standardised by the mean and deviation in `units`.
    """

    def __init__(
        self,
        Z: np.ndarray,
        y: np.ndarray,
        kind: TargetKind,
        scale: Callable[[int], float] = lambda d: 1.0,
        units: Units = (0.0, 1.0),
        grouped_folds: np.ndarray | None = None,
    ) -> None:
        self.Z, self.y, self.kind, self.dtype = Z, y, kind, Z.dtype
        self.scale = scale
        """The coordinates at dimension d are `Z[:, :d] * scale(d)`."""
        self.units, self.grouped_folds = units, grouped_folds

    @lazy
    def Y(self) -> np.ndarray:
        return self.kind.columns(self.y, self.dtype)

    @lazy
    def moments(self) -> Moments:
        return self._moments()

    @lazy
    def penalty(self) -> float:
        """The ridge term of the linear learners, the same at every dimension."""
        return self._penalty()

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The coordinates of some rows."""
        return self.Z[rows]

    def subset(self, rows: np.ndarray) -> "Projected":
        """The training rows of an inner fold."""
        return _Subset(self, rows)

    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of `Z`, and `Z` less it."""
        mean = self.Z.mean(axis=0)
        return mean, self.Z - mean

    def _moments(self) -> Moments:
        mean, centred = self.centred()
        return Moments(mean, centred.T @ centred, centred.T @ self.Y)

    def _penalty(self) -> float:
        centred = self.centred()[1]
        return choose_penalty(centred, self.Y, axes_by_products(centred), self.grouped_folds)


class Centred(Projected):
    """Coordinates whose mean is known to be zero."""

    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(self.Z.shape[1], self.dtype), self.Z


class _Subset(Projected):
    def __init__(self, whole: Projected, rows: np.ndarray) -> None:
        super().__init__(whole.Z[rows], whole.y[rows], whole.kind, whole.scale, whole.units)
        self._whole = whole

    def _penalty(self) -> float:
        return self._whole.penalty
