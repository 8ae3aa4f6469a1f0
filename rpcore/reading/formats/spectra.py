"""Spectra that each have their own axis, brought onto one."""

from dataclasses import replace

import numpy as np

from rpcore.errors import require
from rpcore.messages import counted, listed, quoted
from rpcore.reading.formats.cells import cells_of_text, stacked_cells
from rpcore.reading.formats.table import Table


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

    wavelengths = table.body.numbers[:, axes]
    scanned = np.isfinite(wavelengths)
    require(
        scanned.sum(axis=0).min() > 1,
        f"In {table.name}, {quoted(names[scanned.sum(axis=0).argmin()])} has no spectrum. Export "
        "the others again.",
    )
    first = wavelengths[scanned[:, 0], 0]
    rows = np.column_stack([_rows_at(first, column) for column in wavelengths.T])
    shared = (rows >= 0).all(axis=1)
    require(
        shared.sum() >= len(first) / 2,
        f"In {table.name}, {listed(names[(rows < 0).any(axis=0)])} were not scanned at the "
        f"wavelengths of {quoted(names[0])}. Export them all with one range and step.",
    )
    if lost := scanned.sum(axis=0).max() - shared.sum():
        table.account.warnings.append(
            f"The scans differ in range or step. Left out up to {counted(lost, 'wavelength')} that "
            "not all of them have."
        )
    rows, columns = rows[shared], np.r_[axes[0], axes + 1]
    body = table.body[np.column_stack([rows[:, 0], rows]), columns]
    if (nominal := _nominal(first[shared])) is not None:
        body.numbers[:, 0], body.codes[:, 0] = nominal, 0
    return replace(
        table,
        grid=stacked_cells([cells_of_text([[table.header[0], *names]]), body]),
        lines=table.lines[np.r_[0, rows[:, 0] + 1]],
        positions=table.positions[columns],
    )


def _nominal(wavelengths: np.ndarray) -> np.ndarray | None:
    """Give 800 and 799 for 800.01 and 798.98, so that another file's features match."""
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(wavelengths))
        step = float(f"{np.median(steps):.1g}") if steps.size else np.nan
        nominal = (np.round(wavelengths / step) * step).round(6)
        jitters = (np.abs(nominal - wavelengths) < step / 8).all() and np.ptp(steps) > 1e-9
    return nominal if jitters else None


def _rows_at(wanted: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """Return the row of each wanted wavelength, or -1. Instruments miss by part of a step."""
    order = np.argsort(wavelengths)[: np.isfinite(wavelengths).sum()]
    rising = wavelengths[order]
    with np.errstate(invalid="ignore", over="ignore"):
        nearest = np.searchsorted((rising[1:] + rising[:-1]) / 2, wanted)
        step = min(np.median(np.diff(rising)), np.median(np.abs(np.diff(wanted))))
        return np.where(np.abs(rising[nearest] - wanted) < step / 2, order[nearest], -1)
