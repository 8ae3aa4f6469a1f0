"""Spectra that each have their own axis, in a file or in a pair of columns, brought onto one.

JCAMP-DX is decoded here. The jcamp package prints its failed checks and goes on, and cannot read
several of the standard's own test files.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells, check_columns
from rpcore.errors import InputError, require
from rpcore.messages import Message, counted, listed, quoted, samples_listed
from rpcore.reading.formats import two_columns
from rpcore.reading.formats.cells import cells_of_text, number, stacked_cells
from rpcore.reading.formats.frames import matrix_table, table_of_samples
from rpcore.reading.formats.input_file import ZIP_MAGIC, InputFile, starts_as_text
from rpcore.reading.formats.table import Format, Matrix, Table
from rpcore.reading.formats.tools import unread_format
from rpcore.reading.options import ReadOptions

KIND = "spectra"
_JCAMP_START = re.compile(r"\s*##\s*(TITLE|JCAMP.?DX)\s*=", re.IGNORECASE)
_RECORD = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)"
_PLAIN_VALUE = re.compile(rf"{_PLAIN}(?:[eE][+-]?\d+)?|\?")
_PACKED_VALUE = re.compile(rf"[@%A-Za-s]\d*\.?\d*|{_PLAIN}(?:[eE][+-]\d+)?|\?")
_PACKED = re.compile(r"[@%A-DF-Za-df-s]")
_DIGITS = {
    letter: (form, f"{sign}{digit}")
    for form, sign, first, letters in [
        ("value", "", 0, "@ABCDEFGHI"),
        ("value", "-", 1, "abcdefghi"),
        ("difference", "", 0, "%JKLMNOPQR"),
        ("difference", "-", 1, "jklmnopqr"),
        ("count", "", 1, "STUVWXYZs"),
    ]
    for digit, letter in enumerate(letters, first)
}
"""The letters that stand for a first digit in JCAMP's SQZ, DIF and DUP forms."""
_SUFFIX = re.compile(r"(?<=[^/])(\.[a-z]\w*)?(\.(gz|bz2|xz))?$", re.IGNORECASE)


class Spectrum(NamedTuple):
    name: str
    axis: np.ndarray
    """(points,) rising or falling."""
    readings: np.ndarray
    units: tuple[str, str] = ("", "")
    """Those of the axis and of the readings, if the file states them."""


_Held = tuple[InputFile, list[Spectrum]]
"""A file, and the spectra in it."""


def are_spectra(source: InputFile) -> bool:
    """Recognise JCAMP-DX, and a folder that is mostly of files with one spectrum each."""
    return bool(_JCAMP_START.match(starts_as_text(source.head)) or spectrum_files(source))


def spectrum_files(source: InputFile) -> list[InputFile]:
    """Return those files of a folder that start like a spectrum."""
    found = [part for part in source.parts or () if _starts_as_spectrum(part)]
    suffixes = {_suffix(part.name) for part in found}
    alike = sum(_suffix(part.name) in suffixes for part in source.parts or ())
    if len(found) <= alike / 2:
        return []
    # A labels file has two columns of numbers too, if the samples are named by numbers.
    numbers = {number(_stem(part.name).rpartition("/")[2]) for part in found}
    numbers = {one for one in numbers if not np.isnan(one)}
    others = [part for part in found if not (numbers and _lists(part, numbers))]
    return others if len(others) > len(found) / 2 else found


def is_two_columns(source: InputFile) -> bool:
    is_single = source.parts is None and not source.head.startswith(ZIP_MAGIC)
    return is_single and _starts_as_spectrum(source)


def read_spectra(source: InputFile, options: ReadOptions) -> Table:
    """Return a row for each spectrum, named after its file."""
    files = spectrum_files(source) or [source]
    held = _without_second_exports(_spectra_of(source.name, files, options))
    files = [file for file, _ in held]
    stems, paths = [_stem(file.name) for file in files], [file.name for file in files]
    whole = stems if len(set(stems)) == len(stems) else paths
    names = [name.rpartition("/")[2] for name in whole]
    if len(set(names)) < len(names):
        names = whole
    spectra, folders = list[Spectrum](), list[str]()
    for name, (file, within) in zip(names, held, strict=True):
        found = _named(within, name)
        spectra += found
        folders += [file.name.rpartition("/")[0].rpartition("/")[2]] * len(found)
    check_cells(source.name, len(spectra), len(spectra[0].axis))

    axis, notes = _common_axis(source.name, spectra)
    values = np.array([_resampled(one.axis, one.readings, axis) for one in spectra])
    frame = pd.DataFrame({"sample": [one.name for one in spectra]})
    if 1 < len(set(folders)) < len(folders):
        frame["folder"] = folders
    samples = table_of_samples(source.name, frame)
    table = matrix_table(source.name, Format(KIND), values, [f"{x:.8g}" for x in axis], samples)
    units = tuple(max(one.units[side] for one in spectra) for side in (0, 1))
    if table.matrix and any(units):
        table = replace(table, matrix=replace(table.matrix, units=units))
    table.account.notes.extend(notes)
    read = {file.name for file in files}
    if others := [part.name for part in source.parts or () if part.name not in read]:
        table.account.warnings.append(
            Message(
                "Left out {} of the folder, not read as spectra or the same as another: {}.",
                counted(len(others), "file"),
                samples_listed(others, most=5),
            )
        )
    return table


def check_units(table: Table, units: Sequence[str]) -> None:
    """Refuse spectra that state other units than the training spectra did."""
    for new, known in zip(table.matrix.units if table.matrix else (), units, strict=False):
        require(
            new == known or not (new and known),
            f"The spectra in {table.name} are in {quoted(new)}, but the training table's are in "
            f"{quoted(known)}. Export them alike.",
        )


def at_wavelengths(table: Table, features: Sequence[str]) -> Table:
    """Return spectra on the axis that the features' names give, if they cover it."""
    if table.format.kind != KIND or not table.matrix or set(features) <= set(table.matrix.names):
        return table
    wanted, axis = (
        np.array([number(name) for name in names]) for names in (features, table.matrix.names)
    )
    if np.isnan(wanted).any():
        return table
    reach = np.abs(np.diff(axis)).max() / 2
    require(
        axis.min() - reach <= wanted.min() and wanted.max() <= axis.max() + reach,
        f"The spectra in {table.name} run from {axis.min():g} to {axis.max():g}, but the training "
        f"table's run from {wanted.min():g} to {wanted.max():g}. Export them over that range.",
    )
    values = np.array([_resampled(axis, readings, wanted) for readings in table.matrix.values])
    table.account.notes.append("The spectra were interpolated onto the training table's axis.")
    return replace(table, matrix=Matrix(values, tuple(features)))


def _stem(path: str) -> str:
    return _SUFFIX.sub("", path, count=1)


def _suffix(path: str) -> str:
    return path.removeprefix(_stem(path)).lower()


def _starts_as_spectrum(file: InputFile) -> bool:
    start = starts_as_text(file.head)
    if unread_format(file):
        return False
    if _JCAMP_START.match(start):
        return True
    points = _first_points(file)
    if len(points) < two_columns.FEWEST_POINTS:
        return False
    # Classes by the samples' numbers are two columns too.
    ids, classes = zip(*points, strict=True)
    is_list = ids[0] in ("0", "1") and all(map(str.isdigit, ids + classes))
    return not (is_list and len(set(classes)) <= len(points) / 4)


def _first_points(file: InputFile) -> list[tuple[str, str]]:
    lines = starts_as_text(file.head).splitlines()[:500]
    return list(filter(None, map(two_columns.point_in, lines)))


def _lists(file: InputFile, samples: set[float]) -> bool:
    """Tell whether a column of the file is mostly of these samples, or has most of them."""
    return any(
        len(samples.intersection(map(number, column))) > min(len(samples), len(column)) / 2
        and (side == 0 or len(column) <= 2 * len(samples))
        for side, column in enumerate(zip(*_first_points(file), strict=True))
        if number(_stem(file.name).rpartition("/")[2]) not in samples
    )


def _spectra_of(name: str, files: list[InputFile], options: ReadOptions) -> list[_Held]:
    """Read each file. One that does not show its decimal mark takes that of the others."""
    blocks, texts, points = {}, {}, 0
    for at, file in enumerate(files):
        if _JCAMP_START.match(starts_as_text(file.head)):
            text = file.read().decode(options.encoding or "utf-8", "replace")
            blocks[at] = _jcamp(file.name, text)
            points += sum(len(one.axis) for one in blocks[at])
        else:
            # Instruments write their headers in any encoding, and only ASCII is needed.
            lines = starts_as_text(file.read().replace("−".encode(), b"-")).splitlines()
            texts[at] = two_columns.by_decimal_mark(file.name, lines, options)
            points += len(next(iter(texts[at].values())).axis)
        check_cells(name, at + 1, points // (at + 1))
    shown = {mark for ways in texts.values() if len(ways) == 1 for mark in ways}
    for at, ways in texts.items():
        blocks[at] = [Spectrum("", *two_columns.settled(files[at].name, ways, shown))]
    return [
        (file, [_with_distinct_axis(file.name, one) for one in blocks[at]])
        for at, file in enumerate(files)
    ]


def _without_second_exports(held: list[_Held]) -> list[_Held]:
    """Leave out each file that repeats the name and readings of one with a commoner suffix."""
    counts = Counter(_suffix(file.name) for file, _ in held)
    by_stem: dict[str, list[list[Spectrum]]] = {}
    kept = set()
    for at in sorted(range(len(held)), key=lambda at: -counts[_suffix(held[at][0].name)]):
        file, spectra = held[at]
        namesakes = by_stem.setdefault(_stem(file.name), [])
        if not any(len(it) == len(spectra) and all(map(_agree, it, spectra)) for it in namesakes):
            namesakes.append(spectra)
            kept.add(at)
    return [held[at] for at in sorted(kept)]


def _agree(first: Spectrum, second: Spectrum) -> bool:
    """Tell whether two spectra have the same readings, but for rounding."""
    if len(first.axis) != len(second.axis):
        return False
    a, b = (one.readings[np.argsort(one.axis)] for one in (first, second))
    finite = [side[np.isfinite(side)] for side in (a, b)]
    digits = [n for n in range(7) if any(np.array_equal(one, one.round(n)) for one in finite)]
    # JCAMP-DX often scales the readings to whole numbers of 16 bits.
    slack = max(0.55 * 10.0 ** -min(digits, default=9), abs(finite[0]).max(initial=0) / 2**15)
    return np.allclose(a, b, rtol=0, atol=slack, equal_nan=True)


def _named(spectra: list[Spectrum], name: str) -> list[Spectrum]:
    """Name a file's spectra after it, unless there are several with titles of their own."""
    if len(spectra) == 1:
        return [spectra[0]._replace(name=name)]
    if len({one.name for one in spectra} - {""}) == len(spectra):
        return spectra
    return [one._replace(name=f"{name} {n}") for n, one in enumerate(spectra, 1)]


def _with_distinct_axis(name: str, spectrum: Spectrum) -> Spectrum:
    """Average the readings of points that rounding has given one position."""
    steps = np.diff(spectrum.axis)
    require(
        np.isfinite(steps).all() and steps.any() and ((steps >= 0).all() or (steps <= 0).all()),
        f"The axis of {name} neither rises nor falls throughout. Export one spectrum to each file.",
    )
    starts = np.flatnonzero(np.r_[True, steps != 0])
    readings = np.add.reduceat(spectrum.readings, starts) / np.diff(np.r_[starts, len(steps) + 1])
    return spectrum._replace(axis=spectrum.axis[starts], readings=readings)


def _jcamp(name: str, text: str) -> list[Spectrum]:
    """Read each block that holds a spectrum."""
    text = re.sub(r"\$\$.*", "", "\n".join(text.lstrip("\ufeff").splitlines()))
    blocks: list[dict[str, str]] = [{}]
    _, *records = _RECORD.split(text)
    for label, value in zip(records[::2], records[1::2], strict=True):
        key = re.sub(r"[\s/_-]", "", label).upper()
        if key == "TITLE":
            blocks.append({})
        blocks[-1][key] = value.strip()
    spectra = [_jcamp_block(name, block) for block in blocks if {"XYDATA", "XYPOINTS"} & set(block)]
    require(
        spectra,
        f"{name} is JCAMP-DX without XYDATA. Peak tables and NTUPLES, as of mass or NMR spectra, "
        "are not read. Export the spectrum as two columns of text.",
    )
    return spectra


def _jcamp_block(name: str, block: dict[str, str]) -> Spectrum:
    def stated(key: str, default: str = "") -> float:
        return float((block.get(key) or default).replace(",", "."))

    form, _, data = block.get("XYDATA", block.get("XYPOINTS", "")).partition("\n")
    try:
        if "++" in form:
            check_columns(name, count := int(stated("NPOINTS")))
            axis = np.linspace(stated("FIRSTX"), stated("LASTX"), count)
            readings = np.array(_ordinates(data, count))
        else:
            numbers = [token.replace("?", "nan") for token in _PLAIN_VALUE.findall(data)]
            axis, readings = np.array(numbers, float).reshape(-1, 2).T
            axis, count = axis * stated("XFACTOR", "1"), int(stated("NPOINTS", str(len(axis))))
        readings = readings * stated("YFACTOR", "1")
    except InputError:
        raise
    except (ValueError, IndexError, OverflowError):
        raise InputError(
            f"{name} is JCAMP-DX that fails the format's own checks, or lacks FIRSTX, LASTX or "
            "NPOINTS. Export it again."
        ) from None
    require(
        len(readings) == count,
        f"{name} announces {count:,} points, but holds {len(readings):,}. Export it again.",
    )
    x, y = (re.sub(r"\s", "", block.get(key, "")).upper() for key in ("XUNITS", "YUNITS"))
    units = two_columns.unit_named(x, 0) or x, two_columns.unit_named(y, 1) or y
    return Spectrum(block.get("TITLE", ""), axis, readings, units)


def _ordinates(data: str, most: int) -> list[float]:
    """Decode lines that each give an abscissa and then readings, plain or packed."""
    tokens = _PACKED_VALUE if _PACKED.search(data) else _PLAIN_VALUE
    values: list[float] = []
    form, step = "value", 0.0
    for line in filter(None, map(tokens.findall, data.split("\n"))):
        # After a difference, the next line starts with the same reading again, as a check.
        expected, start = values.pop() if form == "difference" else None, len(values)
        for token in line[1:]:
            kind, digit = _DIGITS.get(token[0], ("value", token[0]))
            amount = np.nan if token == "?" else float(digit + token[1:])
            if kind == "count":
                values += [values[-1] + step * n for n in range(1, min(int(amount), most + 1))]
            else:
                form, step = kind, amount if kind == "difference" else 0.0
                values.append(values[-1] + amount if kind == "difference" else amount)
        if expected is not None and abs(values[start] - expected) > 1e-6 * max(1, abs(expected)):
            # Some writers close the table with a check of 0.
            if len(line) > 2 or len(values) != most:
                raise ValueError(expected)
            values[start] = expected
        if len(values) > most:
            break
    return values


def _common_axis(name: str, spectra: list[Spectrum]) -> tuple[np.ndarray, list[str]]:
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


def _resampled(axis: np.ndarray, readings: np.ndarray, wanted: np.ndarray) -> np.ndarray:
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
