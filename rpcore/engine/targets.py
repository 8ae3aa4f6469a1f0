"""The kinds of target. Whatever differs between classes, numbers and no target is asked of these.

Outputs have the shape (dimensions, K, rows): K class probabilities, or K predicted values. Their
number says nothing about their kind.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

Units = tuple[float, ...]
"""The means, and then the standard deviations, by which numeric targets are standardised."""
NEGLIGIBLE = -40.0
"""Lower log-odds would give subnormal numbers, which slow every later product."""


@dataclass(frozen=True)
class TargetKind:
    """The answers here are those for a quantity. The other kinds override them."""

    task: ClassVar[str | None]
    has_probabilities: ClassVar[bool] = False
    """Whether the outputs are probabilities of classes, and not the answers themselves."""
    dtype_kinds: ClassVar[str] = "fi"
    """The NumPy kinds of array that `y` may be."""
    splitting: ClassVar[str] = ""
    """The word for its folds, if `strata` makes them special."""

    @property
    def outputs(self) -> int:
        """K, the number of outputs for each row."""
        return 1

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row's target."""
        return ()

    @property
    def directions(self) -> int:
        """The number of independent ways in which the target can vary."""
        return self.outputs

    def default_metric(self, y: np.ndarray) -> str:
        """Name the metric that a verdict goes by, unless the user chooses another."""
        raise NotImplementedError

    def holds(self, y: np.ndarray) -> bool:
        """Tell whether every value of an array, read from a file, is an answer of this kind."""
        return y.dtype.kind in self.dtype_kinds and bool(np.isfinite(y).all())

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Return the (n,) sets of rows of which every fold gets its share."""
        return np.zeros(len(y), dtype=np.int64)

    def bins(self, y: np.ndarray) -> np.ndarray:
        """Return (n,) a few sets of rows whose targets are alike."""
        return self.strata(y)

    def quantities(self, y: np.ndarray) -> np.ndarray:
        """Return the target's (n, T) measured columns, in which a value can be wild."""
        return y[:, None]

    def labels(self, y: np.ndarray, classes: Sequence[object] | np.ndarray) -> np.ndarray:
        """Return the values as users know them."""
        return y

    def is_sorted(self, y: np.ndarray) -> bool:
        """Tell whether the rows are in the order of their target."""
        steps = np.diff(y)
        return bool((steps >= 0).all() or (steps <= 0).all())

    def standardised(self, y: np.ndarray) -> tuple[np.ndarray, Units]:
        """Return the target as learners see it, and what `restored` needs to undo that."""
        return y, (0.0, 1.0)

    def restored(self, outputs: np.ndarray, units: Units) -> np.ndarray:
        """Bring outputs back to the target's units."""
        return outputs

    def columns(self, y: np.ndarray, dtype: np.dtype | type = np.float64) -> np.ndarray:
        """Return the (n, K) outputs of a perfect learner."""
        return y[:, None].astype(dtype)

    def coded(self, answers: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Code answers as (m, K) centred columns, for a test that no outlier in `y` can sway."""
        return centred_ranks(answers)[:, None]

    def from_logits(self, values: np.ndarray) -> np.ndarray:
        """Turn a learner's (D, K, m) values into outputs. This may overwrite them."""
        return values

    def logit_weights(self, weights: np.ndarray, outputs: Callable[[], np.ndarray]) -> np.ndarray:
        """Carry (m, K) weights on the `outputs` back through `from_logits`."""
        return weights

    def from_least_squares(self, values: np.ndarray) -> np.ndarray:
        """Turn (D, K, m) values that were fitted to `columns` into outputs."""
        return values

    def normalised(self, outputs: np.ndarray) -> np.ndarray:
        """Remove the rounding error that combining members has left in (D, K, m) outputs."""
        return outputs

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """Return the (D, m) answers, which are of the same kind as `y`."""
        return outputs[:, 0]


@dataclass(frozen=True)
class Classes(TargetKind):
    """`y` holds positions below `count`. A class may have no row."""

    count: int

    task = "classification"
    has_probabilities = True
    dtype_kinds = "iu"
    splitting = "stratified"

    @property
    def outputs(self) -> int:
        return self.count

    @property
    def directions(self) -> int:
        return max(self.count - 1, 1)

    def default_metric(self, y: np.ndarray) -> str:
        return "balanced_accuracy" if are_uneven(y) else "accuracy"

    def holds(self, y: np.ndarray) -> bool:
        return super().holds(y) and bool(((y >= 0) & (y < self.count)).all())

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def quantities(self, y: np.ndarray) -> np.ndarray:
        return no_target(len(y))

    def labels(self, y: np.ndarray, classes: Sequence[object] | np.ndarray) -> np.ndarray:
        return np.asarray(classes, dtype=getattr(classes, "dtype", object))[y]

    def is_sorted(self, y: np.ndarray) -> bool:
        return bool(np.count_nonzero(np.diff(y)) < self.count)

    def columns(self, y: np.ndarray, dtype: np.dtype | type = np.float64) -> np.ndarray:
        # Stored by column, since NumPy is slow along a short last axis.
        return (y == np.arange(self.count)[:, None]).astype(dtype).T

    def coded(self, answers: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.coded_probabilities(self.columns(answers), y)

    def coded_probabilities(self, P: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Centre (m, K) probabilities, and weigh each class by its rarity in `y`."""
        counts = np.bincount(y, minlength=self.count)
        return (P - P.mean(axis=0)) * ((counts > 0) * np.sqrt(len(y) / np.maximum(counts, 1)))

    def from_logits(self, values: np.ndarray) -> np.ndarray:
        return softmax(values)

    def logit_weights(self, weights: np.ndarray, outputs: Callable[[], np.ndarray]) -> np.ndarray:
        probabilities = outputs().astype(np.float64)
        return probabilities * (weights - (probabilities * weights).sum(axis=1, keepdims=True))

    def from_least_squares(self, values: np.ndarray) -> np.ndarray:
        return nearest_probabilities(values)

    def normalised(self, outputs: np.ndarray) -> np.ndarray:
        return outputs / outputs.sum(axis=1, keepdims=True)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return most_likely(outputs)


@dataclass(frozen=True)
class Numbers(TargetKind):
    """`y` holds a measured quantity."""

    task = "regression"

    def default_metric(self, y: np.ndarray) -> str:
        return "r2"

    def bins(self, y: np.ndarray) -> np.ndarray:
        return np.digitize(centred_ranks(y), [-1 / 6, 1 / 6])

    def standardised(self, y: np.ndarray) -> tuple[np.ndarray, Units]:
        mean, deviation = float(y.mean()), float(y.std()) or 1.0
        return (y - mean) / deviation, (mean, deviation)

    def restored(self, outputs: np.ndarray, units: Units) -> np.ndarray:
        return outputs.astype(np.float64) * units[1] + units[0]


@dataclass(frozen=True)
class SeveralNumbers(Numbers):
    """`y` has a column for each of `count` quantities, and NaN where a row lacks one.

    Answers have the shape (dimensions, count, rows), as the outputs do.
    """

    count: int

    @property
    def outputs(self) -> int:
        return self.count

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.count,)

    def holds(self, y: np.ndarray) -> bool:
        return y.dtype.kind == "f" and not np.isinf(y).any()

    def bins(self, y: np.ndarray) -> np.ndarray:
        return super().bins(self.coded(y, y)[:, 0])

    def quantities(self, y: np.ndarray) -> np.ndarray:
        return y

    def is_sorted(self, y: np.ndarray) -> bool:
        return any(Numbers().is_sorted(values[~np.isnan(values)]) for values in y.T)

    def standardised(self, y: np.ndarray) -> tuple[np.ndarray, Units]:
        means, variances = means_and_variances(y)
        deviations = np.sqrt(np.where(variances > 0, variances, 1))
        return (y - means) / deviations, (*means.tolist(), *deviations.tolist())

    def restored(self, outputs: np.ndarray, units: Units) -> np.ndarray:
        means, deviations = np.reshape(units, (2, -1, 1))
        return outputs * deviations + means

    def columns(self, y: np.ndarray, dtype: np.dtype | type = np.float64) -> np.ndarray:
        return np.where(np.isnan(y), means_and_variances(y)[0], y).astype(dtype)

    def coded(self, answers: np.ndarray, y: np.ndarray) -> np.ndarray:
        coded = np.zeros(answers.shape)
        for values, ranks in zip(answers.T, coded.T, strict=True):
            ranks[~np.isnan(values)] = centred_ranks(values[~np.isnan(values)])
        return coded

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


@dataclass(frozen=True)
class NoTarget(TargetKind):
    """`y` has a row for each sample and no column. Rows are judged by the neighbours they keep."""

    task = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (0,)

    def default_metric(self, y: np.ndarray) -> str:
        return "recall"

    def quantities(self, y: np.ndarray) -> np.ndarray:
        return y

    def columns(self, y: np.ndarray, dtype: np.dtype | type = np.float64) -> np.ndarray:
        return y.astype(dtype)


def no_target(rows: int) -> np.ndarray:
    """Return the `y` of rows that have no target."""
    return np.empty((rows, 0))


def kind_of(classes: int, has_target: bool = True, quantities: int = 0) -> TargetKind:
    """Find the kind from the names of classes or quantities that a table or a file lists."""
    if not has_target:
        return NoTarget()
    if quantities:
        return SeveralNumbers(quantities)
    return Classes(classes) if classes else Numbers()


def means_and_variances(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return those of each column's known values. Both are 0 for a column without any."""
    counts = np.maximum(np.count_nonzero(~np.isnan(y), axis=0), 1)
    means = np.nansum(y, axis=0) / counts
    varies = np.fmin.reduce(y) < np.fmax.reduce(y)
    return means, np.nansum((y - means) ** 2, axis=0) / counts * varies


def are_uneven(y: np.ndarray) -> bool:
    """Whether the classes differ so much in size that plain accuracy flatters guessing."""
    counts = np.unique(y, return_counts=True)[1]
    return bool(counts.max() >= 2 * counts.min())


def most_likely(probabilities: np.ndarray) -> np.ndarray:
    """(D, m) `argmax` over the classes of (D, K, m), in a fifth of NumPy's time for that axis."""
    last = probabilities.shape[1] - 1
    countdown = np.arange(last, -1, -1, dtype=np.min_scalar_type(last))[:, None]
    is_top = probabilities == probabilities.max(axis=1, keepdims=True)
    return last - (is_top * countdown).max(axis=1)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the classes of (D, K, m), in place."""
    logits -= logits.max(axis=1, keepdims=True)
    if logits.min(initial=0) < NEGLIGIBLE:
        # Against a row, NumPy's maximum is three times as fast as against a number.
        np.maximum(logits, np.full(logits.shape[-1], NEGLIGIBLE, logits.dtype), out=logits)
    np.exp(logits, out=logits)
    logits *= 1 / logits.sum(axis=1, keepdims=True)
    return logits


def nearest_probabilities(values: np.ndarray) -> np.ndarray:
    """The Euclidean projection of (D, K, m) onto the simplex, which keeps the classes' order."""
    values = values - values.max(axis=1, keepdims=True)
    running = np.cumsum(np.sort(values, axis=1)[:, ::-1], axis=1) - 1
    running /= np.arange(1, values.shape[1] + 1, dtype=values.dtype)[:, None]
    return np.maximum(values - running.max(axis=1, keepdims=True), 0)


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Return ranks from −½ to ½. Ties share theirs."""
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return ranks / (2 * len(values)) - 0.5
