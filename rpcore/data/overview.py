"""Works out a first look at a table's rows: a PCA map, their influence, and their raw values.

The axes are learned from a sample of the rows and the most variable columns, so a look stays quick.
Every row is then placed on them, so a bad one is found even if it was not in the sample.

Influence is Hotelling's T² within the leading axes, against the squared residual Q off them. A few
outliers would pull ordinary PCA towards themselves and hide there. So these axes come from
spherical PCA, in which each row has length 1 about the median, and the spreads are medians too.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.spectra import smooth_bands, wavelengths_of
from rpcore.engine.axes import axes_by_products
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.engine.sampling import portions, sample_rows
from rpcore.engine.sparse import dense, is_sparse

_FITTED_ROWS, _FITTED_CELLS, _PLACED_CELLS = 600, 2**22, 10**7
_COLUMNS = 200, 2000
"""The fewest and the most that are read, unless the preprocessing needs whole rows."""
_MOST_COMPONENTS, _EXPLAINED = 10, 0.9
_FALSE_ALARMS = 0.01
"""The chance, were the distances bell-shaped, that any row of a table lies beyond a limit."""
_MOST_EXTREME = 25
_MEDIAN_STEPS = 15
_SKEWED = 1.5
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, eq=False)
class Overview:
    """It places all n rows of a table."""

    scores: np.ndarray
    """(n, 2) on the first two principal axes; zero on one that the table lacks."""
    shares: np.ndarray
    """(2,) of the variance, along those axes."""
    distances: np.ndarray
    """(2, n) T² and Q."""
    limits: np.ndarray
    """(2,) beyond which a row stands out."""
    components: int
    """Within which T² is measured."""
    columns: np.ndarray
    """The features that were read, the most variable first."""
    steps: Preprocessing

    @property
    def excess(self) -> np.ndarray:
        """Return the (n,) larger of each row's two distances, as a multiple of its limit."""
        return (self.distances / self.limits[:, None]).max(axis=0)

    @property
    def outliers(self) -> np.ndarray:
        """Return the rows beyond a limit, the farthest first."""
        return np.argsort(-self.excess, kind="stable")[: np.sum(self.excess > 1)]

    def rows_to_draw(self, most: int) -> np.ndarray:
        """Return a sample of the rows, ascending, to which the farthest outliers are added."""
        return np.union1d(sample_rows(len(self.scores), most, 0), self.outliers[:_MOST_EXTREME])


def overview_of(dataset: Dataset, steps: Preprocessing | None = None) -> Overview | None:
    """Place the rows after `steps`, by default those that suit a look. None if nothing varies.

    Spectra are never scaled: outliers would widen their own bands' spread, and so hide.
    """
    n, p = dataset.X.shape
    suitable = _suitable_steps(dataset)
    steps = replace(steps, scale=suitable.scale, paired=False) if steps else suitable
    ranked = _most_variable(dataset, sample_rows(n, _FITTED_ROWS, 0), steps.log)
    columns = ranked[: int(np.clip(_PLACED_CELLS // n, *_COLUMNS))]
    read = np.arange(p) if steps.mixing or steps.wavelengths else np.sort(columns)
    names = [dataset.schema.features[column] for column in read]
    levels = {name: dataset.schema.levels[name] for name in names if name in dataset.schema.levels}
    schema = replace(dataset.schema, features=tuple(names), levels=levels)
    rows = sample_rows(n, int(np.clip(_FITTED_CELLS // len(read), 200, _FITTED_ROWS)), 0)
    preprocessor = steps.fit(_cells(dataset, rows, read), schema)

    def prepared(which: np.ndarray | slice) -> np.ndarray:
        return preprocessor.transform(_cells(dataset, which, read))

    with one_blas_thread():
        fitted = prepared(rows)
        mean, median = fitted.mean(axis=0), _spatial_median(fitted)
        axes = axes_by_products(fitted - mean)
        if not axes.rank:
            return None
        # Rows lie farther along axes that were learned from them than other rows do. So if only
        # some rows are fitted, each half of those is measured on the other half's axes.
        halves = [slice(None)] if len(rows) == n else [slice(0, None, 2), slice(1, None, 2)]
        robust = [_spherical_axes(fitted[half] - median) for half in halves]
        bases = [axes.basis[:, :2], *robust]
        placed, squares = [np.empty((n, basis.shape[1])) for basis in bases], np.empty(n)
        for part in portions(n, len(read)):
            X = prepared(part) - median
            squares[part] = np.einsum("ij,ij->i", X, X)
            for coordinates, basis in zip(placed, bases, strict=True):
                coordinates[part] = X @ basis

    distances = _distances(placed[1], squares)
    distances[:, rows[halves[0]]] = _distances(placed[-1], squares)[:, rows[halves[0]]]
    scores = np.pad(placed[0] - (mean - median) @ bases[0], ((0, 0), (0, 1)))[:, :2]
    shares = np.pad(axes.spectrum, (0, 1))[:2] / axes.spectrum.sum()
    components = robust[0].shape[1]
    return Overview(scores, shares, distances, _limits(distances), components, columns, steps)


def _distances(within: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Return (2, n) T² and Q, from (n, k) coordinates and the rows' (n,) squared lengths."""
    centre, spread = _centre_and_spread(within)
    hotelling = np.sum(((within - centre) / spread) ** 2, axis=1)
    rounding = 1e-9 * (np.median(squares) or squares.mean())
    return np.array([hotelling, np.maximum(squares - np.sum(within**2, axis=1), rounding)])


def spectrum_of(dataset: Dataset) -> tuple[np.ndarray, np.ndarray | None] | None:
    """Return the columns that form a spectrum, in order, and their wavelengths if named."""
    if dataset.is_sparse:
        return None
    names = dataset.schema.features
    if (named := wavelengths_of(names)) is not None:
        columns = np.argsort(named, kind="stable")[: np.isfinite(named).sum()]
        return columns, named[columns]
    columns = smooth_bands(dataset.X, names)
    return (columns, None) if columns.size else None


def values_of(dataset: Dataset, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return these cells as they were read, with NaN for a blank and for a sentinel."""
    values = _cells(dataset, rows, columns).astype(np.float64)
    for at, column in enumerate(columns if dataset.schema.sentinels else ()):
        codes = dataset.schema.sentinels.get(dataset.schema.features[column], ())
        values[np.isin(values[:, at], codes), at] = np.nan
    return values


def heat_of(
    dataset: Dataset, overview: Overview, rows: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the most variable columns, with like beside like, and their (m, c) standard scores."""
    columns = overview.columns[:most]
    values = values_of(dataset, rows, columns)
    if overview.steps.log:
        values = np.log1p(np.maximum(values, 0))
    cells = np.ma.masked_invalid(values)
    standard = (cells - cells.mean(axis=0)) / cells.std(axis=0)
    order = np.argsort(overview.scores[rows, 0] @ standard.filled(0), kind="stable")
    return columns[order], np.where(np.isnan(values), np.nan, standard.filled(0))[:, order]


def _cells(dataset: Dataset, rows: np.ndarray | slice, columns: np.ndarray) -> np.ndarray:
    if isinstance(rows, np.ndarray) and not dataset.is_sparse:
        return dataset.X[np.ix_(rows, columns)]
    return dense(dataset.X[rows][:, columns])


def _suitable_steps(dataset: Dataset) -> Preprocessing:
    """Leave a spectrum's bands unscaled. Standardise other columns, on a log scale if skewed."""
    if (spectrum := spectrum_of(dataset)) is not None:
        return Preprocessing("none" if len(spectrum[0]) == dataset.X.shape[1] else "standard")
    n, p = dataset.X.shape
    cells = np.ma.masked_invalid(values_of(dataset, sample_rows(n, 200, 0), sample_rows(p, 500, 0)))
    skewness = (((cells - cells.mean(axis=0)) / cells.std(axis=0)) ** 3).mean(axis=0).compressed()
    stored = dataset.X.data if is_sparse(dataset.X) else dataset.X
    is_skewed = bool(skewness.size and np.median(skewness) > _SKEWED)
    return Preprocessing(log=is_skewed and not (stored < 0).any())


def _most_variable(dataset: Dataset, rows: np.ndarray, log: bool) -> np.ndarray:
    """Rank the columns by their variance in these rows, with the text columns last."""
    X = dataset.X[rows]
    if is_sparse(X):
        X = X.log1p() if log else X
        variances = np.ravel(X.multiply(X).mean(axis=0) - X.mean(axis=0) ** 2)
    else:
        X = np.log1p(np.maximum(X, 0)) if log else X
        known = np.maximum(np.sum(~np.isnan(X), axis=0), 1)
        variances = np.nansum((X - np.nansum(X, axis=0) / known) ** 2, axis=0) / known
    is_text = np.array([name in dataset.schema.levels for name in dataset.schema.features])
    return np.lexsort((-variances, is_text))


def _spatial_median(X: np.ndarray) -> np.ndarray:
    """Find the point nearest to all rows by Weiszfeld's steps. It lies in their own plane."""
    centre = X.mean(axis=0)
    for _ in range(_MEDIAN_STEPS):
        distances = np.linalg.norm(X - centre, axis=1)
        weights = 1 / np.maximum(distances, 1e-6 * distances.mean() or 1)
        centre = weights @ X / weights.sum()
    return centre


def _spherical_axes(centred: np.ndarray) -> np.ndarray:
    """Return the (p, k) leading axes of the rows' directions. They leave room for a residual."""
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    axes = axes_by_products(centred / np.where(lengths > 0, lengths, 1), centred=False)
    enough = 1 + np.searchsorted(np.cumsum(axes.spectrum), _EXPLAINED * axes.spectrum.sum())
    most = min(_MOST_COMPONENTS, axes.rank - 1, len(centred) // 10)
    return axes.basis[:, : max(1, min(int(enough), most))]


def _centre_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's median and robust deviation, or its plain one if most values tie."""
    centre, plain = np.median(values, axis=0), values.std(axis=0)
    spread = _MAD_TO_DEVIATION * np.median(np.abs(values - centre), axis=0)
    return centre, np.where(spread > 1e-6 * plain, spread, np.where(plain > 0, plain, 1))


def _limits(distances: np.ndarray) -> np.ndarray:
    """Return a limit for each of (2, n) distances, whose cube roots are about bell-shaped."""
    centre, spread = _centre_and_spread(np.cbrt(distances.T))
    return (centre - ndtri(_FALSE_ALARMS / distances.size) * spread) ** 3
