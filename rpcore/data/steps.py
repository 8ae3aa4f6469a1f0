"""Fitted preprocessing: a list of small steps that treats training rows and new rows alike.

The comparison, the model, the reduced table and the exported statement all run this one list. A
new step is a class here, a line in `Preprocessing.fit` and a record in `storage/records.py`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import ClassVar, NamedTuple

import numpy as np

from rpcore.data.spectra import (
    interpolated,
    savitzky_golay,
    standard_normal_variate,
    weighted_bands,
)
from rpcore.engine.sampling import portions, within_groups
from rpcore.engine.sparse import Matrix, canonical, dense, is_sparse
from rpcore.errors import require_intact, require_sound


class Metadata(NamedTuple):
    """What is known of m rows beside their features."""

    groups: np.ndarray | None = None


class Instruction(NamedTuple):
    """How to take a step by hand: in words, and in R on the rows `X` and the matrix file `P`."""

    words: str
    code: tuple[str, ...]


class Step:
    """One operation on the (m, k) numeric columns. Its fields are plain numbers and arrays."""

    keeps_zeros: ClassVar[bool] = True
    """Whether it can run on sparse rows and leave them sparse."""
    mixes_columns: ClassVar[bool] = False
    """Whether every value comes to depend on other columns."""
    consults_neighbours: ClassVar[bool] = False
    """Whether it reads other columns only to mend a cell, so that a panel can do without it."""
    mixes_rows: ClassVar[bool] = False
    """Whether it reads the other rows of a subject, which must then come together."""
    is_handed_over: ClassVar[bool] = True
    """Whether the reduced table goes through it, as predictions do."""
    suffix: ClassVar[str] = ""
    """What is added to a column's name when the step changes its units."""

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        """Overwrite the values with the new ones, and return them."""
        raise NotImplementedError

    def blank_cells(self, values: np.ndarray) -> np.ndarray | bool:
        """Mark the raw cells that this step reads as missing."""
        return False

    def wild_cells(self, values: np.ndarray) -> np.ndarray | bool:
        """Mark the raw cells that this step holds to be implausible."""
        return False

    def silenced(self) -> np.ndarray | bool:
        """Mark the columns that come out as zero whatever they hold."""
        return False

    def table_columns(self, width: int) -> dict[str, np.ndarray]:
        """Return the (k,) columns of the matrix file that `by_hand` refers to."""
        return {}

    def by_hand(self) -> Instruction:
        """Say how to repeat the step. In R, `numeric` marks the lines that are not categories."""
        raise NotImplementedError

    def check(self, width: int) -> None:
        """Raise `InputError` unless fields that came from a file suit this many columns."""


class AffineStep(Step):
    """A step of the form x A + b. The exported matrix takes it in, so nobody repeats it."""

    def folded(self, weights: np.ndarray) -> np.ndarray:
        """Return A W, the (k, d) weights for values as they are before this step."""
        raise NotImplementedError

    def origin(self, centre: np.ndarray) -> np.ndarray | None:
        """Return the (k,) row that this step turns into `centre`, if that can be told."""
        return None


@dataclass(frozen=True, eq=False)
class Sentinels(Step):
    """Reads a code such as −999 as missing."""

    codes: np.ndarray
    """(s, k) each column's codes, and NaN where it has fewer than s."""

    @classmethod
    def of(cls, sentinels: Mapping[str, Sequence[float]], names: Sequence[str]) -> "Sentinels":
        """Build the step for these columns from the codes of those that have any."""
        lists = [sentinels.get(name, ()) for name in names]
        return cls(np.array([*zip_longest(*lists, fillvalue=np.nan)]).reshape(-1, len(names)))

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        cells, columns = _cells(values)
        for codes in self.codes:
            cells[cells == codes[columns]] = np.nan
        return values

    def blank_cells(self, values: np.ndarray) -> np.ndarray:
        return np.any([values == codes for codes in self.codes], axis=0)

    def table_columns(self, width: int) -> dict[str, np.ndarray]:
        return dict(zip(self._names, self.codes, strict=True))

    def by_hand(self) -> Instruction:
        spellings = ", ".join(f"{code:g}" for code in np.unique(self.codes[~np.isnan(self.codes)]))
        return Instruction(
            f"Take a value as missing if it equals the line's sentinel ({spellings}).",
            tuple(f"X[which(X == P${name}[col(X)])] <- NA" for name in self._names),
        )

    def check(self, width: int) -> None:
        require_sound(np.nan_to_num(self.codes), (None, width))

    @property
    def _names(self) -> list[str]:
        return [f"sentinel_{at + 1}" if at else "sentinel" for at in range(len(self.codes))]


@dataclass(frozen=True, eq=False)
class Clip(Step):
    """Limits the columns that had a wild cell to the range of their ordinary values."""

    limits: np.ndarray
    """(2, k) the lowest and the highest value; infinite for a column that is left alone."""

    keeps_zeros = False

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        return np.clip(values, *self.limits, out=values)

    def wild_cells(self, values: np.ndarray) -> np.ndarray:
        return (values < self.limits[0]) | (values > self.limits[1])

    def table_columns(self, width: int) -> dict[str, np.ndarray]:
        lowest, highest = np.where(np.isfinite(self.limits), self.limits, np.nan)
        return {"lowest": lowest, "highest": highest}

    def by_hand(self) -> Instruction:
        return Instruction(
            "Where the line has a lowest and a highest, limit the value to that range.",
            (
                "for (j in which(!is.na(P$lowest)))",
                "  X[, j] <- pmin(pmax(X[, j], P$lowest[j]), P$highest[j])",
            ),
        )

    def check(self, width: int) -> None:
        require_sound(np.nan_to_num(self.limits), (2, width))
        require_intact(not (self.limits[0] > self.limits[1]).any())


class BlankOutside(Clip):
    """Reads a cell outside its limits as missing. Models of format version 2 predict this way."""

    is_handed_over = False

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        values[self.wild_cells(dense(values))] = np.nan
        return values


@dataclass(frozen=True, eq=False)
class Interpolate(Step):
    """Fills a blank band of a smooth spectrum from the row's other bands."""

    bands: np.ndarray
    """The spectrum's columns, in order of wavelength."""
    usual: np.ndarray
    """(bands,) the mean spectrum. What is interpolated is a row's difference from it."""

    keeps_zeros = False
    consults_neighbours = True

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        if (rows := np.flatnonzero(np.isnan(values).any(axis=1))).size:
            spectra = values[np.ix_(rows, self.bands)]
            filled = self.usual + interpolated(spectra - self.usual)
            values[np.ix_(rows, self.bands)] = np.where(np.isnan(spectra), filled, spectra)
        return values

    def table_columns(self, width: int) -> dict[str, np.ndarray]:
        band, usual = np.full((2, width), np.nan)
        band[self.bands], usual[self.bands] = np.arange(1, len(self.bands) + 1), self.usual
        return {"band": band, "usual": usual}

    def by_hand(self) -> Instruction:
        return Instruction(
            "Fill a missing band from the others: lay a natural cubic spline through the row's "
            "differences from usual, against band. Hold it level from one band past either end.",
            (
                "for (i in seq_len(nrow(X))) {",
                "  known <- !is.na(P$band) & !is.na(X[i, ]); gap <- !is.na(P$band) & !known",
                "  if (!any(gap) || sum(known) < 2) next",
                '  f <- splinefun(P$band[known], X[i, known] - P$usual[known], "natural")',
                "  at <- pmin(pmax(P$band[gap], min(P$band[known]) - 1), max(P$band[known]) + 1)",
                "  X[i, gap] <- P$usual[gap] + f(at)",
                "}",
            ),
        )

    def check(self, width: int) -> None:
        _require_positions(self.bands, width)
        require_sound(self.usual, self.bands.shape)


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Puts one value for each column into its blanks."""

    fills: np.ndarray
    """(k,)"""

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        cells, columns = _cells(values)
        if (gaps := np.isnan(cells)).any():
            np.copyto(cells, self.fills[columns], where=gaps)
        return values

    def table_columns(self, width: int) -> dict[str, np.ndarray]:
        return {"blank": self.fills}

    def by_hand(self) -> Instruction:
        return Instruction(
            "Replace a missing value by the line's blank.",
            ("X[is.na(X)] <- P$blank[col(X)[is.na(X)]]",),
        )

    def check(self, width: int) -> None:
        require_sound(self.fills, (width,))


@dataclass(frozen=True, eq=False)
class NonNegative(Step):
    """Prepares counts. Training rows were checked, but a new row may dip below zero."""

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        cells, _ = _cells(values)
        np.maximum(cells, 0, out=cells)
        return values

    def by_hand(self) -> Instruction:
        return Instruction("Replace a negative value by 0.", ("X[X < 0] <- 0",))


@dataclass(frozen=True, eq=False)
class LibrarySize(Step):
    """Rescales each row of counts to one total."""

    total: float

    mixes_columns = True
    suffix = "normalised"

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        cells, _ = _cells(values)
        cells /= by_row(values, np.where((totals := values.sum(axis=1)) > 0, totals, 1))
        cells *= self.total
        return values

    def by_hand(self) -> Instruction:
        return Instruction(
            f"Rescale the row's numeric features so that they sum to {self.total!r}.",
            (
                "total <- rowSums(X[, numeric, drop = FALSE])",
                f"X[, numeric] <- X[, numeric] / ifelse(total > 0, total, 1) * {self.total!r}",
            ),
        )

    def check(self, width: int) -> None:
        require_intact(self.total > 0)


@dataclass(frozen=True, eq=False)
class Log(Step):
    """Takes log(1 + x)."""

    suffix = "log"

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        cells, _ = _cells(values)
        np.log1p(cells, out=cells)
        return values

    def by_hand(self) -> Instruction:
        return Instruction(
            "Replace each numeric feature x by ln(1 + x).", ("X[, numeric] <- log1p(X[, numeric])",)
        )


@dataclass(frozen=True, eq=False)
class SNV(Step):
    """Brings each row's spectrum to mean 0 and standard deviation 1."""

    bands: np.ndarray

    keeps_zeros = False
    mixes_columns = True
    suffix = "snv"

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        values[:, self.bands] = standard_normal_variate(values[:, self.bands])
        return values

    def table_columns(self, width: int) -> dict[str, np.ndarray]:
        return {"in_spectrum": np.isin(np.arange(width), self.bands).astype(int)}

    def by_hand(self) -> Instruction:
        return Instruction(
            "From the values with in_spectrum = 1, subtract their mean, and divide them by their "
            "sample standard deviation (SNV).",
            (
                "bands <- P$in_spectrum %in% 1",
                "X[, bands] <- t(scale(t(X[, bands, drop = FALSE])))",
            ),
        )

    def check(self, width: int) -> None:
        _require_positions(self.bands, width)
        require_intact(len(self.bands) >= 3)


@dataclass(frozen=True, eq=False)
class WithinSubjects(Step):
    """Takes each row relative to the mean of its subject's rows. It learns nothing."""

    keeps_zeros = False
    mixes_rows = True
    suffix = "paired"

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        assert metadata.groups is not None
        values[:] = within_groups(dense(values), metadata.groups)
        return values

    def by_hand(self) -> Instruction:
        return Instruction(
            "From each numeric feature, subtract its mean over the rows of the same subject. In R, "
            "the vector subject must name each row's.",
            ("X[, numeric] <- X[, numeric] - apply(X[, numeric, drop = FALSE], 2, ave, subject)",),
        )


@dataclass(frozen=True, eq=False)
class Derivative(AffineStep):
    """Replaces each row's spectrum by its Savitzky-Golay derivative."""

    bands: np.ndarray
    order: int
    window: int
    degree: int
    """Of the polynomial."""
    stencil: np.ndarray | None
    """(bands, 2 window - 1) the weights, where the wavelengths are not evenly spaced."""

    keeps_zeros = False
    mixes_columns = True
    suffix = "derivative"

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        spectra = values[:, self.bands]
        if self.stencil is not None:
            values[:, self.bands] = weighted_bands(spectra, self.stencil)
        elif len(spectra):
            values[:, self.bands] = savitzky_golay(spectra, self.window, self.order, self.degree)
        return values

    def folded(self, weights: np.ndarray) -> np.ndarray:
        columns = np.arange(len(weights))
        blocks = portions(len(columns), len(columns))
        unit_rows = (1.0 * (columns[some, None] == columns) for some in blocks)
        return np.vstack([self.apply(rows, Metadata()) @ weights for rows in unit_rows])

    def check(self, width: int) -> None:
        _require_positions(self.bands, width)
        require_intact(self.order in (1, 2) and is_window(self.window))
        require_intact(self.order <= self.degree < self.window <= len(self.bands))
        if self.stencil is not None:
            require_sound(self.stencil, (len(self.bands), 2 * self.window - 1))


@dataclass(frozen=True, eq=False)
class Scale(AffineStep):
    """Centres and scales each column."""

    centre: np.ndarray
    """(k,) zeros for a table that stays sparse, which `Training` centres implicitly."""
    factor: np.ndarray
    """(k,) the multiplier after centring: 0 for a column that did not vary in training."""

    @property
    def keeps_zeros(self) -> bool:  # type: ignore[override]
        return not self.centre.any()

    @property
    def suffix(self) -> str:  # type: ignore[override]
        return "" if self.keeps_zeros and np.isin(self.factor, (0, 1)).all() else "scaled"

    def apply(self, values: Matrix, metadata: Metadata) -> Matrix:
        cells, columns = _cells(values)
        cells -= self.centre[columns]
        cells *= self.factor[columns]
        return values

    def silenced(self) -> np.ndarray:
        return self.factor == 0

    def folded(self, weights: np.ndarray) -> np.ndarray:
        return weights * self.factor[:, None]

    def origin(self, centre: np.ndarray) -> np.ndarray:
        return self.centre + np.divide(centre, self.factor, where=self.factor > 0, out=0 * centre)

    def check(self, width: int) -> None:
        require_sound(self.centre, (width,))
        require_sound(self.factor, (width,))


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Runs the steps on the numeric columns, and adds a 0/1 column for each category."""

    n_features: int
    numeric: np.ndarray
    """(k,) the input columns that hold numbers and are kept."""
    steps: tuple[Step, ...]
    text: np.ndarray
    """(h,) the input column of each 0/1 output."""
    levels: np.ndarray
    """(h,) the category code of each 0/1 output."""

    @property
    def sources(self) -> np.ndarray:
        """(q,) the input column behind each output."""
        return np.concatenate([self.numeric, self.text])

    @property
    def varying(self) -> np.ndarray:
        """The positions of the outputs that are not always zero."""
        silenced = np.zeros(len(self.sources), bool)
        for step in self.steps:
            silenced[: len(self.numeric)] |= step.silenced()
        return np.flatnonzero(~silenced)

    @property
    def mixes_columns(self) -> bool:
        """Whether an output depends on other columns than its own."""
        return any(step.mixes_columns for step in self.steps)

    @property
    def mixes_rows(self) -> bool:
        """Whether an output depends on the other rows of its subject."""
        return any(step.mixes_rows for step in self.steps)

    @property
    def keeps_zeros(self) -> bool:
        """Whether sparse rows can stay sparse, as they can after fitting on such rows."""
        return not self.text.size and all(step.keeps_zeros for step in self.steps)

    def only(self, keep: Callable[[Step], bool]) -> "Preprocessor":
        """Return the same preprocessing with only some of its steps."""
        return replace(self, steps=tuple(filter(keep, self.steps)))

    def transform(self, X: Matrix, metadata: Metadata | None = None) -> Matrix:
        """Turn (m, p) rows into new, finite (m, q) float64 ones, in C order or as CSR."""
        X = X if self.keeps_zeros else dense(X)
        values = numeric_values(X, self.numeric)
        for step in self.steps:
            values = step.apply(values, metadata or Metadata())
        if self.text.size:
            values = np.hstack([values, X[:, self.text] == self.levels])
        return values

    def blank_cells(self, X: np.ndarray) -> np.ndarray:
        """Mark the (m, p) cells that have no value."""
        return np.isnan(X) | self._marked(X, lambda step, values: step.blank_cells(values))

    def wild_cells(self, X: np.ndarray) -> np.ndarray:
        """Mark the (m, p) cells that lie beyond the limits of their column."""
        wild = self._marked(X, lambda step, values: step.wild_cells(values))
        return wild & ~self.blank_cells(X) if wild.any() else wild

    def _marked(
        self, X: np.ndarray, mark: Callable[[Step, np.ndarray], np.ndarray | bool]
    ) -> np.ndarray:
        marked = np.zeros(X.shape, bool)
        values = X if len(self.numeric) == self.n_features else X[:, self.numeric]
        for step in self.steps:
            if np.any(cells := mark(step, values)):
                marked[:, self.numeric] |= cells
        return marked

    def check(self, n_features: int) -> None:
        """Raise `InputError` unless fields that came from a file fit together."""
        require_intact(self.n_features == n_features)
        _require_positions(self.numeric, n_features)
        _require_positions(self.text, n_features)
        require_sound(self.levels, self.text.shape, "iuf")
        for step in self.steps:
            step.check(len(self.numeric))


def numeric_values(X: Matrix, numeric: np.ndarray) -> Matrix:
    """Return a float64 copy of these columns, for steps to overwrite."""
    reads_all = np.array_equal(numeric, np.arange(X.shape[1]))
    if is_sparse(X):
        return canonical(X if reads_all else X[:, numeric], np.float64)
    if reads_all:
        return np.array(X, dtype=np.float64, order="C")
    return np.ascontiguousarray(dense(X).take(numeric, axis=1), dtype=np.float64)


def by_row(values: Matrix, per_row: np.ndarray) -> np.ndarray:
    """Spread (m,) numbers so that each lines up with the stored cells of its row."""
    if isinstance(values, np.ndarray):
        return per_row[:, None]
    return np.repeat(per_row, np.diff(values.indptr))


def is_window(window: object) -> bool:
    return isinstance(window, int | np.integer) and bool(window >= 3 and window % 2 == 1)


def _cells(values: Matrix) -> tuple[np.ndarray, np.ndarray | slice]:
    """Return the stored cells, and the index that lines a (k,) array up with them."""
    if isinstance(values, np.ndarray):
        return values, slice(None)
    return values.data, values.indices


def _require_positions(positions: np.ndarray, size: int) -> None:
    require_sound(positions, (None,), "iu")
    require_intact(((positions >= 0) & (positions < size)).all())
