"""The training rows of one fold, and what is computed once from them for all members."""

import numpy as np

from rpcore.errors import require
from rpcore.projections.axes import Axes, axes_by_products, axes_by_svd, is_small, smaller_product
from rpcore.projections.penalty import choose_penalty
from rpcore.seeds import derive
from rpcore.splitting import deal
from rpcore.targets import TargetKind
from rpcore.threads import lazy

INNER_FOLDS = 5
_SIZEABLE = 2**16
"""From this many cells, float32 is worth having."""
_LARGE = 2**20


class Rows:
    """Centred rows `X` (m, p). They remember their coordinates on the axes that members share."""

    def __init__(self, X: np.ndarray, mean: np.ndarray) -> None:
        self.X = np.subtract(X, mean, out=np.empty(X.shape, mean.dtype), casting="same_kind")
        self._along: tuple[np.ndarray, np.ndarray] | None = None

    def along(self, basis: np.ndarray) -> np.ndarray:
        known = self._along
        if known is None or known[0] is not basis:
            known = self._along = basis, self.X @ basis
        return known[1]


class Training(Rows):
    """`y` holds class positions, or numbers, which are standardised by `units`."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        kind: TargetKind,
        groups: np.ndarray | None = None,
        seed: int = 0,
    ) -> None:
        require(
            (X[0] != X).any(), "No feature varies among the training rows. Add rows or columns."
        )
        self.mean = X.mean(axis=0).astype(_precision(X))
        super().__init__(X, self.mean)
        self.y, self.units = kind.standardised(y)
        self.kind, self.groups, self.seed = kind, groups, seed

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def is_tall(self) -> bool:
        """Whether a product with `scatter` is cheaper than one with `X`."""
        return len(self.X) > 2 * self.n_features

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
        return np.einsum("ij,ij->j", self.X, self.X, dtype=np.float64)

    @lazy
    def axes(self) -> Axes:
        if self.X.dtype == np.float64 and is_small(self.X):
            return axes_by_svd(self.X)
        return axes_by_products(self.X, self.scatter if self.is_tall else None)

    @lazy
    def penalty(self) -> float:
        """The ridge penalty that suits all features at once."""
        return choose_penalty(self.X, self.Y, self.axes, self.grouped_folds)

    @lazy
    def folds(self) -> np.ndarray:
        """(n,) inner fold of each row."""
        return self.deal(INNER_FOLDS)

    @property
    def grouped_folds(self) -> np.ndarray | None:
        """The inner folds, when groups forbid leaving out single rows."""
        return None if self.groups is None else self.folds

    def deal(self, folds: int) -> np.ndarray:
        strata = self.kind.strata(self.y)
        dealt = deal(strata, self.groups, folds, derive(self.seed, "inner folds"))
        require(dealt.any(), "The training rows are all of one group. Use more groups or folds.")
        return dealt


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
    mixing = np.random.default_rng(0).standard_normal((X.shape[1], width))
    singular = np.linalg.svd((rows - rows.mean(axis=0)) @ mixing, compute_uv=False)
    sound = 1e-6 < singular[0] < 1e12 and singular[-1] > 0.02 * singular[0]
    return np.float32 if sound else np.float64
