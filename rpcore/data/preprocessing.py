"""What happens to the columns before any reduction, learned from training rows alone.

In order: wavelength range, sentinels, limits, blanks, library size, logarithm, SNV, pairing,
derivative, scaling. Text columns become 0/1 columns after the numeric ones, and are not scaled.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rpcore.data.blanks import fills_for
from rpcore.data.dataset import Dataset, Schema
from rpcore.data.design import Factor, is_nested
from rpcore.data.outliers import ordinary_range
from rpcore.data.spectra import (
    POLYNOMIAL_DEGREE,
    derivative_stencil,
    mean_spectrum,
    smooth_bands,
    wavelengths_of,
)
from rpcore.data.steps import (
    SNV,
    Clip,
    Derivative,
    Fill,
    Interpolate,
    LibrarySize,
    Log,
    Metadata,
    NonNegative,
    Preprocessor,
    Scale,
    Sentinels,
    Step,
    WithinSubjects,
    is_window,
    numeric_values,
)
from rpcore.declarations import SUPERVISED, check, declares, setting
from rpcore.engine.sparse import (
    Matrix,
    column_means,
    dense,
    deviation_sums,
    is_sparse,
    varying_columns,
)
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention, quoted, samples_listed

SCALES = ("standard", "none", "pareto")
_GROUP = "Preprocessing"


@declares
@dataclass(frozen=True)
class Preprocessing:
    """The user's choices. `fit` turns them into a `Preprocessor`."""

    scale: str = setting(
        "standard",
        "Scaling",
        "Divide each column by its standard deviation, or by the square root of that (Pareto).",
        group=_GROUP,
        choices={name: name.capitalize() for name in SCALES},
    )
    log: bool = setting(False, "Logarithm", "For counts: take log(1 + x).", group=_GROUP)
    library_size: bool = setting(
        False, "Library size", "For counts: rescale each row to the median total.", group=_GROUP
    )
    snv: bool = setting(False, "SNV", "For spectra: the standard normal variate.", group=_GROUP)
    derivative: int = setting(
        0,
        "Derivative",
        "For spectra: the order of a Savitzky-Golay derivative.",
        group=_GROUP,
        choices={0: "None", 1: "First", 2: "Second"},
    )
    window: int = setting(
        11, "Window", "The derivative's window: an odd number of bands.", group=_GROUP, least=3
    )
    wavelengths: tuple[float, float] | None = setting(
        None,
        "Wavelengths",
        "For spectra: the range to keep. Columns that are not bands always stay.",
        group=_GROUP,
        metavar=("LOW", "HIGH"),
    )
    paired: bool = setting(
        False,
        "Paired",
        "For before-and-after studies: take each row relative to the mean of its own subject.",
        group=_GROUP,
        tasks=SUPERVISED,
    )

    def __post_init__(self) -> None:
        check(self)
        require(
            is_window(self.window),
            f"The derivative's window is an odd number from 3, not {self.window}.",
        )
        require(
            self.wavelengths is None
            or (len(self.wavelengths) == 2 and self.wavelengths[0] < self.wavelengths[1]),
            f"A wavelength range is a lower and then a higher number, not {self.wavelengths}.",
        )

    @property
    def mixing(self) -> list[str]:
        """The names of the chosen steps by which a column's values come to depend on others."""
        return [name for name in ("library_size", "snv", "derivative") if getattr(self, name)]

    def describe(self) -> list[str]:
        """The steps in order, as sentences for a report."""
        steps = []
        if self.wavelengths:
            steps.append("Only wavelengths from {:g} to {:g} were kept.".format(*self.wavelengths))
        steps.append(
            "Any missing number was filled from the training rows: by its column's median, from "
            "the neighbouring bands of a spectrum, or from outside the column's range where "
            "blanks stand for values that could not be measured."
        )
        if self.library_size:
            steps.append("Each row was rescaled to the median total of the training rows.")
        if self.log:
            steps.append("Each value x was replaced by log(1 + x).")
        if self.snv:
            steps.append("Each spectrum was brought to mean 0 and standard deviation 1 (SNV).")
        if self.paired:
            steps.append("Each row was taken relative to the mean of its own subject.")
        if self.derivative:
            steps.append(
                f"Each spectrum was replaced by its {('first', 'second')[self.derivative - 1]} "
                f"Savitzky-Golay derivative (window {self.window}, degree {POLYNOMIAL_DEGREE})."
            )
        scaling = {
            "standard": "centred and divided by their standard deviation in the training rows",
            "pareto": "centred and divided by the square root of their standard deviation in the "
            "training rows (Pareto scaling)",
            "none": "not scaled",
        }
        return [*steps, f"Numeric columns were {scaling[self.scale]}."]

    def check(self, dataset: Dataset) -> None:
        """Raise `InputError` if these steps do not suit the dataset."""
        numeric, _ = self._columns(dataset.schema)
        for name in ("snv", "derivative", "paired"):
            require(
                not (getattr(self, name) and is_sparse(dataset.X)),
                Message(
                    "{} would fill in every zero, and this sparse table is too large for that. "
                    "Switch it off.",
                    mention(name),
                ),
            )
        if self.paired:
            _require_pairs(dataset)
        if self.log or self.library_size:
            negative = numeric[_has_negatives(dataset.X)[numeric]]
            step = "The logarithm" if self.log else "Library-size normalisation"
            name = dataset.schema.features[negative[0]] if negative.size else ""
            require(
                not negative.size,
                f"{step} needs values of 0 or more, but column {name!r} has negative ones. "
                "Switch it off (the table may be on a log scale already), or drop the column.",
            )

    def fit(
        self,
        X: Matrix,
        schema: Schema,
        guarded: Collection[int] = (),
        bins: np.ndarray | None = None,
        metadata: Metadata | None = None,
    ) -> Preprocessor:
        """Learn the steps from (n, p) training rows, each from what the earlier ones made of them.

        `guarded` are the columns in which the table has a wild cell. `bins` (n,) sorts the rows by
        their target, if they have one.
        """
        numeric, bands = self._columns(schema)
        names = [schema.features[column] for column in numeric]
        values, steps = numeric_values(X, numeric), list[Step]()

        def add(step: Step) -> None:
            steps.append(step)
            step.apply(values, metadata or Metadata())

        if schema.sentinels and len((sentinels := Sentinels.of(schema.sentinels, names)).codes):
            add(sentinels)
        if (is_guarded := np.isin(numeric, list(guarded))).any():
            add(Clip(ordinary_range(dense(values), is_guarded)))
        if not is_sparse(values) and (smooth := smooth_bands(dense(values), names)).size:
            add(Interpolate(smooth, mean_spectrum(dense(values)[:, smooth])))
        censored = np.array([schema.censored.get(name, 0) for name in names], dtype=int)
        add(Fill(fills_for(values, censored, np.zeros(X.shape[0]) if bins is None else bins)))
        if self.log or self.library_size:
            add(NonNegative())
        if self.library_size:
            add(LibrarySize(float(np.median(values.sum(axis=1))) or 1.0))
        if self.log:
            add(Log())
        if self.snv:
            add(SNV(bands))
        if self.paired:
            add(WithinSubjects())
        if self.derivative:
            stencil = self._stencil([names[band] for band in bands])
            add(Derivative(bands, self.derivative, self.window, POLYNOMIAL_DEGREE, stencil))
        steps.append(self._scale(values))
        return Preprocessor(X.shape[1], numeric, tuple(steps), *_levels_seen(X, schema))

    def _scale(self, values: Matrix) -> Scale:
        """This overwrites `values`. Sparse ones are not centred, which would fill in every zero."""
        centre = np.zeros(values.shape[1])
        if isinstance(values, np.ndarray):
            mean, deviation = _spread(values)
            centre = centre if self.scale == "none" else mean
        else:
            squares = deviation_sums(values, column_means(values), 2)
            deviation = np.sqrt(squares / values.shape[0]) * varying_columns(values)
        divisor = deviation ** {"standard": 1, "pareto": 0.5, "none": 0}[self.scale]
        return Scale(centre, np.divide(1, divisor, out=0 * divisor, where=deviation > 0))

    def _stencil(self, names: list[str]) -> np.ndarray | None:
        named = wavelengths_of(names, expected=True)
        if named is None or np.isnan(named).any() or (np.diff(named) < 0).any():
            return None
        return derivative_stencil(named, self.window, self.derivative, POLYNOMIAL_DEGREE)

    def _columns(self, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
        """The numeric columns to keep and, among those, the spectrum in order of wavelength."""
        numeric = np.arange(len(schema.features))
        if schema.levels:
            numeric = np.flatnonzero([name not in schema.levels for name in schema.features])
        if not (self.wavelengths or self.snv or self.derivative):
            return numeric, np.arange(0)
        named = wavelengths_of([schema.features[column] for column in numeric], self.derivative > 0)
        if self.wavelengths:
            numeric, named = _within(numeric, named, *self.wavelengths)
        if named is None:
            bands = np.arange(len(numeric))
        else:
            bands = np.argsort(named, kind="stable")[: np.isfinite(named).sum()]
        require(
            not self.snv or len(bands) >= 3,
            f"SNV needs a spectrum of at least 3 columns, not {len(bands)}. Switch it off.",
        )
        require(
            not self.derivative or self.window <= len(bands),
            f"The derivative's window of {self.window} is wider than the spectrum's "
            f"{len(bands)} columns. Choose a smaller window, or no derivative.",
        )
        return numeric, bands


def require_paired_rows(subjects: Factor | None, schema: Schema) -> None:
    """Refuse further rows of a paired study, unless they come as whole subjects."""
    if subjects is None:
        raise InputError(
            f"Each row is taken relative to its own subject, so new rows must name theirs in "
            f"{quoted(schema.subjects)}, and come as whole subjects."
        )
    _require_whole(subjects, "Add that subject's other rows, or remove this one.")


def _require_whole(subjects: Factor, cure: str) -> None:
    """Refuse a subject with one row, of which nothing is left once it is taken from its mean."""
    lone = [subjects.labels[code] for code in np.flatnonzero(np.bincount(subjects.values) == 1)]
    text = "Paired rows must come as whole subjects, but only one row is given for {}. {}"
    require(not lone, Message(text, samples_listed(lone, most=5), cure))


def _require_pairs(dataset: Dataset) -> None:
    subjects, paired = dataset.design.subjects, mention("paired", True)
    if dataset.target is None or subjects is None or not subjects.labels:
        text = "{} needs a target, and a column that names each row's subject. Give that to {}."
        raise InputError(Message(text, paired, mention("group")))
    require(
        not is_nested(subjects.values, np.nan_to_num(dataset.y)),
        Message("The target never varies within a subject, so {} would leave no signal.", paired),
    )
    cure = Message("Leave those out with {}.", mention("exclude"))
    _require_whole(subjects, cure)


def _within(
    numeric: np.ndarray, named: np.ndarray | None, low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """`numeric` and its wavelengths `named`, less the bands outside the range."""
    require(
        named is not None,
        "A wavelength range needs columns named by wavelength, such as 868 or 900 nm, and this "
        "table has none. Remove the range.",
    )
    assert named is not None
    inside = (named >= low) & (named <= high)
    require(
        inside.any(),
        f"No column lies between {low:g} and {high:g}. Choose a range within "
        f"{np.nanmin(named):g} to {np.nanmax(named):g}.",
    )
    kept = inside | np.isnan(named)
    return numeric[kept], named[kept]


def _has_negatives(X: Matrix) -> np.ndarray:
    """(p,) by column."""
    if isinstance(X, np.ndarray):
        return np.fmin.reduce(X) < 0
    return np.bincount(X.indices[X.data < 0], minlength=X.shape[1]) > 0


def _levels_seen(X: Matrix, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """The input column and the code of every category that occurs in `X`."""
    pairs = [
        (column, code)
        for column, name in enumerate(schema.features if schema.levels else ())
        if name in schema.levels
        for code in np.unique(dense(X[:, [column]]))
        if not np.isnan(code)
    ]
    columns, codes = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return columns.copy(), codes.copy()


def _spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation (0 if mere rounding). Overwrites `values`."""
    # Measured from the first row, a constant column is exactly zero, with no rounding error.
    first = values[0].copy()
    values -= first
    shift = values.mean(axis=0)
    values -= shift
    deviation = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    return first + shift, deviation * (deviation > 4 * np.finfo(float).eps * np.abs(first))
