"""Spectra that each have their own axis, in a file or in a pair of columns, brought onto one."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rpcore.errors import InputError, require
from rpcore.messages import listed, quoted
from rpcore.reading.formats.cells import cells_of_text, stacked_cells
from rpcore.reading.formats.table import Table

_UNITS = (
    {
        "NANOMETERS": r"nm|nanomet(er|re)s?",
        "MICROMETERS": r"um|microns?|micromet(er|re)s?",
        "1/CM": r"1/cm|cm\^?-?1|wave ?numbers?",
    },
    {
        "ABSORBANCE": r"abs|absorbance|(?-i:A)|log ?\(?1/[rt]",
        "TRANSMITTANCE": r"% ?t|t ?[(\[]?%|trans(mittance|mission)?",
        "REFLECTANCE": r"% ?r|r ?[(\[]?%|refl(ectance)?",
    },
)
"""How the units of the axis and of the readings are spelled, under JCAMP's names for them."""


class Spectrum(NamedTuple):
    name: str
    axis: np.ndarray
    """(points,) rising or falling."""
    readings: np.ndarray
    units: tuple[str, str] = ("", "")
    """Those of the axis and of the readings, if the file states them."""


def unit_named(text: str, side: int) -> str:
    """Return the one unit that the text names for the axis (0) or the readings (1), if any."""
    found = [
        unit
        for unit, spelling in _UNITS[side].items()
        if re.search(rf"(?<![a-z\d])({spelling})(?![a-z\d])", text, re.IGNORECASE)
    ]
    return found[0] if len(found) == 1 else ""


def with_distinct_axis(name: str, spectrum: Spectrum) -> Spectrum:
    """Average the readings of points that rounding has given one position."""
    steps = np.diff(spectrum.axis)
    require(
        np.isfinite(steps).all() and steps.any() and ((steps >= 0).all() or (steps <= 0).all()),
        f"The axis of {name} neither rises nor falls throughout. Export one spectrum to each file.",
    )
    starts = np.flatnonzero(np.r_[True, steps != 0])
    readings = np.add.reduceat(spectrum.readings, starts) / np.diff(np.r_[starts, len(steps) + 1])
    return spectrum._replace(axis=spectrum.axis[starts], readings=readings)


def common_axis(name: str, spectra: list[Spectrum]) -> tuple[np.ndarray, list[str]]:
    """Return the commonest axis within the range that all spectra cover, and any note."""
    for side in 0, 1:
        units = sorted({one.units[side] for one in spectra} - {""})
        require(
            len(units) < 2,
            f"The spectra in {name} differ in their units: {listed(units)}. Export them all alike.",
        )
    keys = [np.sort(one.axis).astype(np.float32).tobytes() for one in spectra]
    usual, count = Counter(keys).most_common(1)[0]
    first = spectra[keys.index(usual)]
    if count == len(spectra):
        return first.axis, []
    for one in spectra:
        changes = np.abs(np.diff(np.log(np.abs(np.diff(one.axis)))))
        require(
            changes.size and np.median(changes) < 0.3,
            f"The files in {name} differ in their axes, and {quoted(one.name)} is spaced like a "
            "list of peaks. Bin or align the peaks, and save one table.",
        )
        rising = np.sort(one.axis)
        spanned = np.diff(np.searchsorted(np.sort(first.axis), rising))
        at = spanned.argmax()
        require(
            spanned[at] <= 5 * max(1, np.median(spanned[spanned > 0]) if spanned.any() else 1),
            f"In {name}, {quoted(one.name)} has no points between {rising[at]:g} and "
            f"{rising[at + 1]:g}, where the others have. Export them all over one range.",
        )
    # An instrument misses the ends of its range by a small part of a step.
    slack = np.abs(np.diff(first.axis)).min() / 8
    low, high = max(one.axis.min() for one in spectra), min(one.axis.max() for one in spectra)
    axis = first.axis[(first.axis >= low - slack) & (first.axis <= high + slack)]
    if len(axis) < len(first.axis) / 2:
        ends = first.axis.min(), first.axis.max()
        odd = min(spectra, key=lambda one: np.ptp(np.clip(one.axis, *ends)))
        raise InputError(
            f"The spectra in {name} share less than half of their range: {quoted(first.name)} runs "
            f"from {ends[0]:g} to {ends[1]:g}, and {quoted(odd.name)} from {odd.axis.min():g} to "
            f"{odd.axis.max():g}. Export them all over one range."
        )
    return axis, [
        f"The spectra differ in their axes. They were interpolated onto {len(axis):,} points in "
        f"their common range, from {axis.min():g} to {axis.max():g}."
    ]


def resampled(axis: np.ndarray, readings: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if np.array_equal(axis, wanted):
        return readings
    rising = np.argsort(axis)
    return np.interp(wanted, axis[rising], readings[rising])


def on_one_axis(table: Table, titles: list[str]) -> Table:
    """Return the wavelengths that all samples share, then their readings under their `titles`."""
    axes = np.flatnonzero([name == table.header[0] for name in table.header[:-1]])
    titles = [*titles, *[""] * table.positions[-1]]
    names = np.array([titles[at - 1] or titles[at] for at in table.positions[axes]], dtype=object)
    baseline = np.array([name.startswith("Baseline ") for name in names], dtype=bool)
    if baseline.any():
        table.account.notes.append(f"Left out as baselines: {listed(names[baseline])}.")
    axes, names = axes[~baseline], names[~baseline]
    require(axes.size, f"{table.name} holds no spectrum of a sample. Export it again.")

    spectra = []
    for name, column in zip(names, axes, strict=True):
        axis, readings = table.body.numbers[:, column : column + 2].T
        scanned = np.isfinite(axis)
        spectrum = Spectrum(name, _nominal(axis[scanned]), readings[scanned])
        spectra.append(with_distinct_axis(f"{quoted(name)} in {table.name}", spectrum))
    axis, notes = common_axis(table.name, spectra)
    table.account.notes.extend(notes)
    values = np.column_stack([axis, *(resampled(one.axis, one.readings, axis) for one in spectra)])
    body = replace(table.body, numbers=values, codes=np.zeros(values.shape, np.int32))
    return replace(
        table,
        grid=stacked_cells([cells_of_text([[table.header[0], *names]]), body]),
        lines=table.lines[: 1 + len(axis)],
        positions=table.positions[np.r_[axes[0], axes + 1]],
    )


def _nominal(wavelengths: np.ndarray) -> np.ndarray:
    """Give 800 and 799 for 800.01 and 798.98, so that another file's features match."""
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(wavelengths))
        step = float(f"{np.median(steps):.1g}") if steps.size else np.nan
        nominal = (np.round(wavelengths / step) * step).round(6)
        is_near = steps.size and (np.abs(nominal - wavelengths) < step / 8).all()
        return nominal if is_near and np.ptp(steps) > 1e-9 else wavelengths
