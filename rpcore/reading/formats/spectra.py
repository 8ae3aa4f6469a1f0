"""One spectrum a file, as two columns of text or JCAMP-DX, gathered into a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells
from rpcore.errors import require
from rpcore.messages import Message, counted, quoted, samples_listed
from rpcore.reading.formats import two_columns
from rpcore.reading.formats.axes import Spectrum, common_axis, resampled, with_distinct_axis
from rpcore.reading.formats.cells import number
from rpcore.reading.formats.frames import matrix_table, table_of_samples
from rpcore.reading.formats.input_file import ZIP_MAGIC, InputFile, starts_as_text
from rpcore.reading.formats.jcamp import is_jcamp, read_jcamp
from rpcore.reading.formats.table import Format, Matrix, Table
from rpcore.reading.formats.tools import unread_format
from rpcore.reading.options import ReadOptions

KIND = "spectra"
_SUFFIX = re.compile(r"(?<=[^/])(\.[a-z]\w*)?(\.(gz|bz2|xz))?$", re.IGNORECASE)


_Held = tuple[InputFile, list[Spectrum]]
"""A file, and the spectra in it."""


def are_spectra(source: InputFile) -> bool:
    """Recognise JCAMP-DX, and a folder that is mostly of files with one spectrum each."""
    return is_jcamp(source) or bool(spectrum_files(source))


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

    axis, notes = common_axis(source.name, spectra)
    values = np.array([resampled(one.axis, one.readings, axis) for one in spectra])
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
    values = np.array([resampled(axis, readings, wanted) for readings in table.matrix.values])
    table.account.notes.append("The spectra were interpolated onto the training table's axis.")
    return replace(table, matrix=Matrix(values, tuple(features)))


def _stem(path: str) -> str:
    return _SUFFIX.sub("", path, count=1)


def _suffix(path: str) -> str:
    return path.removeprefix(_stem(path)).lower()


def _starts_as_spectrum(file: InputFile) -> bool:
    if unread_format(file):
        return False
    if is_jcamp(file):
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
        if is_jcamp(file):
            text = file.read().decode(options.encoding or "utf-8", "replace")
            blocks[at] = read_jcamp(file.name, text)
            points += sum(len(one.axis) for one in blocks[at])
        else:
            # Instruments write their headers in any encoding, and only ASCII is needed.
            lines = starts_as_text(file.read().replace("−".encode(), b"-")).splitlines()
            texts[at] = two_columns.by_decimal_mark(file.name, lines, options)
            points += len(next(iter(texts[at].values())).axis)
        check_cells(name, at + 1, points // (at + 1))
    shown = {mark for ways in texts.values() if len(ways) == 1 for mark in ways}
    for at, ways in texts.items():
        blocks[at] = [two_columns.settled(files[at].name, ways, shown)]
    return [
        (file, [with_distinct_axis(file.name, one) for one in blocks[at]])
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
