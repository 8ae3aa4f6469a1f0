"""One spectrum as two columns of text, between any header and any footer."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from rpcore.data.limits import check_columns
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention
from rpcore.reading.formats.axes import Spectrum, unit_named
from rpcore.reading.formats.cells import number
from rpcore.reading.options import ReadOptions

FEWEST_POINTS = 5
_STATES_UNITS = re.compile(r"\W*([xy].?(units?|axis|label)|(data|photometric|ordinate) mode)", re.I)


def _line(mark: str, thousands: str, between: str) -> re.Pattern[str]:
    value = rf"[+-]?(?:(?:\d+|{thousands})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    reading = rf"{value}|[+-]?(?:inf|infinity|nan)|n/?a|#n/a"
    return re.compile(rf'\s*"?({value})"?(?:{between})"?({reading})"?[\s;,]*', re.IGNORECASE)


_GROUPS = r"[1-9]\d{{0,2}}(?:[{}']\d{{3}})+".format
_LINES = [
    (".", _line(".", _GROUPS(","), r"\s*[;|]\s*|,?\s+")),
    (".", _line(".", '(?<=")' + _GROUPS(","), r"\s*,\s*")),
    (".", _line(".", _GROUPS(" "), r" *[;|\t] *")),
    (",", _line(",", _GROUPS("."), r'\s*[;|]\s*|,?\s+|(?<="),|,(?=")')),
    (",", _line(",", _GROUPS(" "), r" *[;|\t] *")),
]
"""The ways to write a point, each with its decimal mark. A file keeps to one of them."""
_TO_PYTHON = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


def point_in(line: str) -> tuple[str, str] | None:
    """Return the two numbers of a line as they are written, in whichever way."""
    found = next(filter(None, (pattern.fullmatch(line) for _, pattern in _LINES)), None)
    return (found[1], found[2]) if found else None


def by_decimal_mark(name: str, lines: list[str], options: ReadOptions) -> dict[str, Spectrum]:
    """Return the spectrum as read with each decimal mark that fits the most lines in a row."""
    numbered = [one for one in enumerate(lines, 1) if one[1].strip()]
    numbered = [one for one in numbered if one[0] > (options.skip_lines or 0)]
    ways: dict[str, list[re.Match[str] | None]] = {}
    longest = {".": 0, ",": 0}
    for mark, pattern in _LINES:
        if options.decimal in (None, mark) and longest[mark] < len(numbered):
            found = [pattern.fullmatch(line) for _, line in numbered]
            if (length := max(map(len, _runs(found)), default=0)) > longest[mark]:
                ways[mark], longest[mark] = found, length
    require(
        max(longest.values()) >= FEWEST_POINTS,
        f"{name} has no run of lines with two numbers. Mend or remove it.",
    )
    spectra, refusals = {}, []
    for mark in ways:
        if longest[mark] == max(longest.values()):
            try:
                spectra[mark] = _columns(name, numbered, ways[mark], mark, options)
            except InputError as error:
                refusals.append(error)
    if not spectra:
        raise refusals[0]
    return spectra


def settled(name: str, ways: dict[str, Spectrum], shown: set[str]) -> Spectrum:
    """Choose among the ways to read a file, by the marks that its folder's files have `shown`."""
    if len(ways) == 1:
        return next(iter(ways.values()))
    if len(shown) == 1:
        return ways[next(iter(shown))]
    point, comma = (np.array(ways[mark][1:3]) for mark in ".,")
    # A point is a decimal point, unless 1.011 stands beside whole numbers such as 966.
    has_points, has_commas = abs(comma) > abs(point), abs(point) > abs(comma)
    has_hundreds = (point == comma) & (abs(point) >= 100) & np.isfinite(point)
    doubtful = has_commas | (has_points & has_hundreds.any(axis=1, keepdims=True))
    if doubtful.any():
        small, large = sorted((point[doubtful][0], comma[doubtful][0]), key=abs)
        raise InputError(
            Message(
                "A number in {} may be {:g} or {:g}, and its decimal mark cannot be told. Set {} "
                "or {}.",
                name,
                small,
                large,
                mention("decimal", "."),
                mention("decimal", ","),
            )
        )
    return ways["."]


def _runs(found: Sequence[re.Match[str] | None]) -> list[list[int]]:
    groups = groupby(range(len(found)), lambda at: bool(found[at]))
    return [list(run) for is_point, run in groups if is_point]


def _columns(
    name: str,
    lines: list[tuple[int, str]],
    found: Sequence[re.Match[str] | None],
    mark: str,
    options: ReadOptions,
) -> Spectrum:
    """Read the one run of points, and refuse a file whose spectrum goes on beyond it."""
    run, *further = [run for run in _runs(found) if len(run) >= FEWEST_POINTS]
    check_columns(name, len(run))
    points = [(one[1], one[2]) for one in found[run[0] : run[-1] + 1] if one]
    axis, readings = (
        np.array(["nan" if s[0] in "nN#" else s.translate(_TO_PYTHON[mark]) for s in side], float)
        for side in zip(*points, strict=True)
    )
    require(np.isfinite(axis).all(), f"The axis of {name} is not finite. Export it again.")
    if options.skip_lines is None and _states_length(axis, readings):
        run, axis, readings = run[1:], axis[1:], readings[1:]
    above, below = lines[: run[0]][::-1], lines[run[-1] + 1 :]
    for beyond, towards, is_broken in (below, axis, bool(further)), (above, axis[::-1], False):
        if is_broken or _goes_on(towards, [text for _, text in beyond[:FEWEST_POINTS]]):
            raise InputError(
                f"Line {beyond[0][0]} of {name} breaks its run of wavelengths and readings. Mend "
                "it, or export one spectrum to each file."
            )
    if options.skip_lines is None and (strays := _strays(axis)):
        raise InputError(
            Message(
                "Line {} of {} has two numbers that are out of step with the axis below. Set {} "
                "if it ends the header, or {} if it is a point.",
                lines[run[strays - 1]][0],
                name,
                mention("skip_lines", lines[run[strays - 1]][0]),
                mention("skip_lines", lines[run[0]][0] - 1),
            )
        )
    if options.skip_lines is None and (strays := _strays(axis[::-1])):
        raise InputError(
            Message(
                "Line {} of {} has two numbers that are out of step with the axis above. Remove "
                "it, or set {} if it is a point.",
                lines[run[-strays]][0],
                name,
                mention("skip_lines", lines[run[0]][0] - 1),
            )
        )
    headings = [text for _, text in above[:1]]
    stated = " ".join(text for _, text in above + below if _STATES_UNITS.match(text))
    x, y = (unit_named(stated, side) or unit_named("".join(headings), side) for side in (0, 1))
    return Spectrum("", axis, readings, (x, y))


def _states_length(axis: np.ndarray, readings: np.ndarray) -> bool:
    """Tell whether the first two numbers are a header that counts the points, as `1 100` does."""
    count = len(axis) - 1
    if count not in (axis[0], readings[0]) or not (axis[0].is_integer() and readings[0] >= 0):
        return False
    is_far_above = readings[0] == count and (abs(readings[1:]) < count / 10).all()
    return bool(is_far_above or _strays(axis) == 1)


def _strays(axis: np.ndarray) -> int:
    """Count the first few points that a leap, a halt or a turn parts from the rest."""
    steps = np.diff(axis) * np.sign(np.median(np.diff(axis)))
    for at in reversed(range(min(FEWEST_POINTS - 1, len(steps) - FEWEST_POINTS + 1))):
        rest = steps[at + 1 :]
        if rest.min() >= 0 and (steps[at] > 3 * rest.max() or steps[at] <= 0 < rest.min()):
            return at + 1
    return 0


def _goes_on(axis: np.ndarray, lines: list[str]) -> bool:
    """Tell whether the lines beyond the end of the axis hold more of the spectrum."""
    if sum(bool(re.match(r'\s*"?[+-]?\d\S*[\s;,|]+\S', line)) for line in lines) == FEWEST_POINTS:
        return True
    step = (axis[-1] - axis[-4]) / 3
    for distance, line in enumerate(lines, 1):
        first = re.split(r'[\s;|"]', line.strip(' \t"'))[0].rstrip(",")
        starts = number(first), number(first, ","), number(first.partition(",")[0])
        if any(abs(x - axis[-1] - distance * step) < distance * abs(step) / 2 for x in starts):
            return True
    return False
