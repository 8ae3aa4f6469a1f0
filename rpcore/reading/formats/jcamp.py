"""Decodes JCAMP-DX.

The jcamp package prints its failed checks and goes on, and cannot read several of the standard's
own test files.
"""

import re

import numpy as np

from rpcore.data.limits import check_columns
from rpcore.errors import InputError, require
from rpcore.reading.formats.axes import Spectrum, unit_named
from rpcore.reading.formats.input_file import InputFile, starts_as_text

_JCAMP_START = re.compile(r"\s*##\s*(TITLE|JCAMP.?DX)\s*=", re.IGNORECASE)
_RECORD = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
_CALIBRATION = re.compile(r"\b(dark|reference|background)( (spectrum|scan))?$", re.IGNORECASE)
"""How the title ends of a block that an instrument saves beside the sample's spectrum."""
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


def is_jcamp(source: InputFile) -> bool:
    return bool(_JCAMP_START.match(starts_as_text(source.head)))


def read_jcamp(name: str, text: str) -> list[Spectrum]:
    """Read each block that holds the spectrum of a sample."""
    text = re.sub(r"\$\$.*", "", "\n".join(text.lstrip("\ufeff").splitlines()))
    blocks: list[dict[str, str]] = [{}]
    _, *records = _RECORD.split(text)
    for label, value in zip(records[::2], records[1::2], strict=True):
        key = re.sub(r"[\s/_-]", "", label).upper()
        if key == "TITLE":
            blocks.append({})
        blocks[-1][key] = value.strip()
    spectra = [_spectrum(name, block) for block in blocks if {"XYDATA", "XYPOINTS"} & set(block)]
    require(
        spectra,
        f"{name} is JCAMP-DX without XYDATA. Peak tables and NTUPLES, as of mass or NMR spectra, "
        "are not read. Export the spectrum as two columns of text.",
    )
    return [one for one in spectra if not _CALIBRATION.search(one.name)] or spectra


def _spectrum(name: str, block: dict[str, str]) -> Spectrum:
    def stated(key: str, default: str = "") -> float:
        return float((block.get(key) or default).replace(",", "."))

    form, _, data = block.get("XYDATA", block.get("XYPOINTS", "")).partition("\n")
    if "," in block.get("FIRSTX", ""):  # written with decimal commas
        data = re.sub(r"(?<=\d),(?=\d)", ".", data)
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
    units = unit_named(x, 0) or x, unit_named(y, 1) or y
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
