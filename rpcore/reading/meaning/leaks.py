"""Screens a dataset for what makes scores too good: the target in disguise, and other outcomes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset, each_target, without_features
from rpcore.data.spectra import smooth_bands, wavelengths_of
from rpcore.messages import Message, concatenated, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.table import match_names
from rpcore.reading.meaning.roles import BESIDE_SPECTRUM, LEAK

_SCREENED_CELLS = 2**20
_NEAR_PERFECT, _PERFECT = (0.995, 0.995), (0.9999, 0.999999)
"""Correlations with the target: of the values, or of their ranks."""
_FEWEST_RISING, _FEWEST_CUT, _MANY_STEPS = 12, 20, 10
_MOST_OUTCOMES, _CURVES_SEEN = 12, 60
_MOST_LEAKS = 5
"""When more columns than this tell the target, the problem is easy rather than leaky."""


def without_other_quantities(dataset: Dataset, keep: Sequence[str], account: Account) -> Dataset:
    """Set aside a few quantities beside a spectrum, which are mostly further analytes."""
    schema = dataset.schema
    in_spectrum = _in_spectrum(dataset)
    if in_spectrum is None or not _are_few(~in_spectrum):
        return dataset
    names = [schema.features[at] for at in np.flatnonzero(~in_spectrum)]
    kept = match_names(keep, names)
    names = [name for at, name in enumerate(names) if at not in kept and name not in schema.levels]
    if not names:
        return dataset
    setting, joint = (
        ("more_targets", " and ") if dataset.task == "regression" else ("target", " or ")
    )
    account.warnings.append(
        Message(
            "Set aside as quantities beside the spectrum: {}. To predict them, set {}. To use "
            "one that is known for a new sample, set {}.",
            listed(names, most=_MOST_OUTCOMES),
            concatenated((mention(setting, name) for name in names), joint),
            mention("keep", names[0] if len(names) == 1 else None),
        )
    )
    return without_features(dataset, dict.fromkeys(names, BESIDE_SPECTRUM))


def _in_spectrum(dataset: Dataset) -> np.ndarray | None:
    """Mark the features named as wavelengths, or else numbered ones that form smooth curves."""
    names = dataset.schema.features
    if wavelengths_of(names[: 10 * _MOST_OUTCOMES]) is not None:
        bands = wavelengths_of(names)
        return None if bands is None else np.isfinite(bands)
    is_numbered = _in_numbered_block(names)
    if dataset.is_sparse or not _are_few(~is_numbered):
        return None
    columns = np.flatnonzero(is_numbered)
    curves = dataset.X[:: 1 + len(dataset.y) // _CURVES_SEEN][:, columns]
    is_smooth = len(smooth_bands(curves, [names[at] for at in columns])) > len(columns) / 2
    return is_numbered if is_smooth else None


def _in_numbered_block(names: Sequence[str]) -> np.ndarray:
    stems = np.array([name.rstrip("0123456789.") for name in names], dtype=object)
    return stems == stems[len(stems) // 2]


def _are_few(is_beside: np.ndarray) -> bool:
    return bool(0 < is_beside.sum() <= min(_MOST_OUTCOMES, len(is_beside) / 3))


def other_outcomes(dataset: Dataset, beside_target: Sequence[str]) -> list[str]:
    """Warn of a few quantities between numbered columns and a numeric target."""
    names, levels = dataset.schema.features, dataset.schema.levels
    if dataset.classes or not _are_few(is_beside := ~_in_numbered_block(names)):
        return []
    others = [names[at] for at in np.flatnonzero(is_beside) if names[at] not in levels]
    if set(others).isdisjoint(beside_target):
        return []
    text = (
        "Beside the numbered columns, these are used as features too: {}. If they are other "
        "outcomes, which would not be known for a new sample, add them with {} or leave them out "
        "with {}."
    )
    return [Message(text, listed(others), mention("more_targets"), mention("drop"))]


def _fullest_columns(dataset: Dataset) -> Dataset:
    """Make dense the fullest columns of a sparse table. Only those can tell every target."""
    entries = np.bincount(dataset.X.indices, minlength=dataset.X.shape[1])
    fullest = np.sort(np.argsort(-entries)[: max(1, 4 * _SCREENED_CELLS // len(dataset.y))])
    names = tuple(dataset.schema.features[column] for column in fullest)
    schema = replace(dataset.schema, features=names)
    return replace(dataset, X=dataset.X[:, fullest].toarray(), schema=schema)


def without_leaks(dataset: Dataset, keep: Sequence[str], account: Account) -> Dataset:
    """Set aside each column that is the target recoded, or that counts a sorted table's rows.

    A column that merely predicts very well, as a strong gene does, is no leak.
    """
    if dataset.target is None:
        return dataset
    names = [
        name for alone in each_target(dataset) for name in (*_recodings(alone), *_rising_ids(alone))
    ]
    kept = match_names(keep, names) if keep and names else ()
    names = list(dict.fromkeys(name for at, name in enumerate(names) if at not in kept))
    if not names or len(names) == len(dataset.schema.features):
        return dataset
    cure = concatenated((mention("keep", name) for name in names[:_MOST_LEAKS]), " ")
    text = "Set aside as a leak of the target {}: {}. If known for a new sample, set {}."
    account.warnings.append(Message(text, quoted(dataset.target), listed(names), cure))
    return without_features(dataset, dict.fromkeys(names, LEAK))


def near_leaks(dataset: Dataset) -> list[str]:
    """Warn of a column that is a numeric target all but exactly, which only the user can judge."""
    if dataset.classes or not (names := _following(dataset, _NEAR_PERFECT)):
        return []
    text = (
        "Possible leak: {} follows the target {} almost exactly. If it would not be known for a "
        "new sample, leave it out with {}."
    )
    return [Message(text, listed(names), quoted(dataset.target), mention("drop"))]


def _recodings(dataset: Dataset) -> list[str]:
    width, dataset = dataset.X.shape[1], _fullest_columns(dataset) if dataset.is_sparse else dataset
    X, y, names = dataset.X, dataset.y, dataset.schema.features
    is_text = np.array([name in dataset.schema.levels for name in names])
    found = [names[at] for at in np.flatnonzero(is_text) if _spells_target(X[:, at], dataset)]
    if not dataset.classes:
        found += [names[at] for at in np.flatnonzero(is_text) if _is_cut(X[:, at], y, width, True)]
        return [*found, *_following(dataset, _PERFECT)]
    some = _spread_of_rows(X)
    suspects = np.flatnonzero(_is_class_code(X[some], y[some]) & ~is_text & _beyond_luck(y, width))
    suspects = suspects[_is_class_code(X[:, suspects], y)]
    return [*found, *(names[at] for at in suspects if len(suspects) <= _MOST_LEAKS)]


def _following(dataset: Dataset, least: tuple[float, float]) -> list[str]:
    """Name the columns that follow a numeric target this closely, unless many do."""
    dataset = _fullest_columns(dataset) if dataset.is_sparse else dataset
    X, y, names = dataset.X, dataset.y, dataset.schema.features
    some = _spread_of_rows(X)
    closeness = np.abs(_correlations(X[some], y[some])) * [
        name not in dataset.schema.levels for name in names
    ]
    suspects = np.sort(np.argsort(-closeness)[: 2 * _MOST_LEAKS])
    found = [
        names[at]
        for at in suspects[closeness[suspects] > 0]
        if _follows(X[:, at], y, least) or (least == _PERFECT and _is_cut(X[:, at], y, len(names)))
    ]
    return found if len(found) <= _MOST_LEAKS else []


def _rising_ids(dataset: Dataset) -> list[str]:
    """Name the whole numbers that only rise, or only fall, down a table sorted by its target."""
    if (
        dataset.is_sparse
        or len(dataset.y) < _FEWEST_RISING
        or not dataset.kind.is_sorted(dataset.y)
    ):
        return []
    top = np.sign(np.diff(dataset.X[:_FEWEST_RISING], axis=0))
    suspects = np.flatnonzero(np.abs(top.sum(axis=0)) == _FEWEST_RISING - 1)
    X = dataset.X[:, suspects]
    is_id = (X % 1 == 0).all(axis=0) & (np.abs(np.sign(np.diff(X, axis=0)).mean(axis=0)) > 0.95)
    return [dataset.schema.features[at] for at in suspects[is_id] if is_id.sum() <= _MOST_LEAKS]


def _spread_of_rows(X: np.ndarray) -> slice:
    """Return rows enough to rule most columns out cheaply."""
    return slice(None, None, max(1, min(len(X) // 200, X.size // _SCREENED_CELLS)))


def _spells_target(codes: np.ndarray, dataset: Dataset) -> bool:
    """Tell whether each category has one target value, or each class has one category."""
    frame = pd.DataFrame({"level": codes, "y": dataset.y}).dropna()
    pairs = frame.value_counts()

    def decides(side: str) -> bool:
        modes = pairs.groupby(level=side).max()
        usual = frame["y" if side == "level" else "level"].value_counts().max()
        # Hardly any exceptions, where guessing the commonest value would make many.
        exceptions, by_guessing = len(frame) - modes.sum(), len(frame) - usual
        return len(frame) >= 4 * len(modes) and by_guessing >= max(5, 50 * exceptions)

    return len(frame) > 0 and (decides("level") or decides("y"))


def _is_cut(values: np.ndarray, y: np.ndarray, columns: int, is_text: bool = False) -> bool:
    """Tell whether a column is a numeric target in steps: rounded on any scale, or put in bins.

    A factor with a very strong effect also sorts the targets, but they thin out where it changes.
    """
    pair = pd.DataFrame({"x": values, "y": y}).dropna()
    levels, distinct = pair.nunique()
    if not 1 < levels <= distinct or distinct < _FEWEST_CUT or 2 * len(pair) < len(y):
        return False
    sign = np.sign(pair["x"].corr(pair["y"]))
    pair["x"] = pair.groupby("x")["y"].transform("mean") if is_text else sign * pair["x"]
    x, y = pair.sort_values(["y", "x"]).to_numpy().T
    if (np.diff(x) < 0).any():
        return False
    if levels >= _MANY_STEPS and not is_text:
        return True
    reach = len(y) // 10
    steps = np.flatnonzero(np.diff(x)[reach - 1 : len(y) - reach])
    gaps, spans = np.diff(y), y[2 * reach - 1 :] - y[: 1 - 2 * reach]
    return bool(
        steps.size
        and _beyond_luck(x, columns)
        and gaps[steps + reach - 1].mean() < 4 * np.median(gaps[gaps > 0])
        and np.median(spans[steps]) < 1.2 * np.median(spans)
    )


def _is_class_code(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Mark the columns that vary, but have one value in each class."""
    is_code = (np.fmin.reduce(X) < np.fmax.reduce(X)) & (np.isnan(X).mean(axis=0) < 0.5)
    for rows in (X[y == k] for k in np.unique(y)):
        is_code &= np.fmin.reduce(rows) == np.fmax.reduce(rows)
    return is_code


def _beyond_luck(y: np.ndarray, columns: int) -> bool:
    """Tell whether noise would hardly ever sort these classes in any one of so many columns."""
    counts = np.unique(y, return_counts=True)[1]
    orders = math.lgamma(len(y) + 1) - sum(math.lgamma(count + 1) for count in counts)
    return orders - math.lgamma(len(counts) + 1) > math.log(1000 * columns)


def _correlations(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    present = np.maximum(1, (~np.isnan(X)).sum(axis=0))
    X, y = np.nan_to_num(X - np.nansum(X, axis=0) / present, copy=False), y - y.mean()
    scale = np.sqrt(np.einsum("ij,ij->j", X, X)) * np.sqrt(y @ y)
    return np.divide(y @ X, scale, out=np.zeros_like(scale), where=scale > 0)


def _follows(values: np.ndarray, y: np.ndarray, least: tuple[float, float]) -> bool:
    """Tell whether the column is the target, or a rising or falling function of it."""
    pair = pd.DataFrame({"x": values, "y": y}).dropna()
    if len(pair) < max(10, len(y) / 2):
        return False
    linear, ranked = (form.corr().to_numpy()[0, 1] for form in (pair, pair.rank()))
    return bool(abs(ranked) > least[1] or (abs(linear) > least[0] and abs(ranked) > 0.9))
