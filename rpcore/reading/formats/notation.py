"""What the text of one cell or name means: a number, a gap, a date, an id."""

import math
import re
import string
import unicodedata
from collections.abc import Iterable

GAPS = (
    *("", "NA", "N/A", "n/a", "na", "N.A.", "n.a.", "NaN", "nan", "-nan", "NULL", "null", "<NA>"),
    *("NaT", "None", "missing", "?", ".", "..", "-", "--", "–", "—", "\\N", "#N/A", "#NA", "#NV"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
"""The usual spellings of "missing". Among categories, some of them may be real ones."""
_GAPS = frozenset(gap.casefold() for gap in GAPS)
_CENSORED = re.compile(
    r"[<>≤≥]=? ?([\d.,]+(e-?\d+)?|[a-z]{2,4})|n\.?[dq]\.?|n/d|b\.?d\.?l\.?|bl?(o?[dq]|ql)|l?lo[dq]"
    r"|(below|above) \w+( limit)?|not detected|undetermined",
    re.IGNORECASE,
)
_THOUSANDS = {".": ", '’", ",": ". '’"}
_NUMBER = {
    mark: re.compile(
        rf"(?P<sign>[+-]?)[$€£¥]? ?(?P<digits>-?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?|inf|infinity) ?(?P<unit>[%$€£]?)",
        re.IGNORECASE | re.ASCII,
    )
    for mark, group in _THOUSANDS.items()
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", group) for mark, group in _THOUSANDS.items()}
_BOOKKEEPERS_MINUS = re.compile(r"^(?:\(([^-()]+)\)|([^-()]+)-)$")
_PLAIN_MARKS = str.maketrans("–—−‘’“”", "---''\"\"")
_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f\u2060]|\x1b\[[\d;]*m")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}(:\d\d(:\d\d([.,]\d+)?)?|\.\d\d\.\d\d)( ?[ap]m)?( ?(z|utc|[+-]\d\d:?\d\d))?"
DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{{4}})|(19|20)\d\d[-/][01]\d"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH}[- ](\d\d?,? )?\d{{4}})([T, ]+{_CLOCK})?"
    rf"|{_CLOCK}",
    re.IGNORECASE,
)
ID_NAME = re.compile(
    r"(?i:(.*[_ .#-])?(id|uuid)|id[_ .].*|unnamed: 0|_*index(_level_0__)?|row ?names?|#|no\.|nr\.?"
    r"|(sample|subject|patient|participant|specimen|animal|mouse|donor|individual|record|row)s?"
    r"[_ .]?(id|name|no\.?|nr|number|code|#)?|name)|.*[a-z](ID|Id)"
)
CLASS_WORDS = "class(es)?|labels?|category|species|diagnosis|groups?|condition|phenotype|digit"
TARGET_NAME = re.compile(rf"target|outcome|response|(class[_ ]?)?({CLASS_WORDS})", re.IGNORECASE)
VERBATIM = re.compile(r"0\d+|-?\d{16,}")
"""Numbers whose spelling is lost in a float: zero-padded codes and long ids."""
LONG_ID = 1e15
_STARTS_A_WORD = frozenset(string.ascii_letters) - {"i", "I"}
_LONGEST_NUMBER = 400


def tidy(text: str) -> str:
    """Without padding and invisible marks, and with accents in one form."""
    if not (text.isascii() and text.isprintable()):
        text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())
    return text.strip()


def number(text: str, decimal: str = ".") -> float:
    """The value of a tidy cell, or NaN. Unlike `float`, this does not take 309_1 for 3091."""
    if text[:1] in _STARTS_A_WORD or len(text) > _LONGEST_NUMBER:
        return math.nan
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("∞", "inf")
    if text.endswith((")", "-")):
        text = _BOOKKEEPERS_MINUS.sub(r"-\1\2", text)
    if not (match := _NUMBER[decimal].fullmatch(text)):
        return math.nan
    value = float(match["digits"].translate(_TO_PYTHON[decimal]))
    return (-value if match["sign"] == "-" else value) / (100 if match["unit"] == "%" else 1)


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return not (math.isnan(number(text, ".")) and math.isnan(number(text, ",")))


def is_gap(text: str) -> bool:
    return text.casefold() in _GAPS


def is_censored(text: str) -> bool:
    """Whether the text stands for a measurement beyond the instrument's range, like `<LOD`."""
    return bool(_CENSORED.fullmatch(text))


def censored_value(text: str) -> tuple[int, float]:
    """Return the side of the range, −1 or +1, and the value that a censored cell stands for.

    By the usual convention that is half of a lower limit, or an upper limit itself. It is NaN if
    the cell states no limit.
    """
    side = 1 if re.match(r"[>≥]|above|undetermined", text, re.IGNORECASE) else -1
    digits = text.lstrip("<>≤≥= ")
    limit = number(
        digits, "," if "," in digits and not re.search(r"[1-9]\d*,\d{3}\b", digits) else "."
    )
    return side, limit if side > 0 else limit / 2


def is_word(text: str) -> bool:
    """Whether the text would be out of place in a column of numbers."""
    return not (is_gap(text) or is_number(text) or is_censored(text))


def shown_decimal(texts: Iterable[str]) -> str | None:
    """The decimal mark that most cells can only be read with, if any cell shows one."""
    lead = sum(math.isnan(number(text, ",")) - math.isnan(number(text, ".")) for text in texts)
    return None if lead == 0 else "." if lead > 0 else ","


def spelled(value: float) -> str:
    """The one spelling of a number, so that 1, 1.0 and 1e0 are the same label."""
    return repr(float(value) + 0.0).removesuffix(".0")


def loose(name: str) -> str:
    """A key under which names match whatever their case, spacing or spelling of a number."""
    name = unicodedata.normalize("NFKC", tidy(name)).translate(_PLAIN_MARKS)
    if len(name) < 16 and is_number(name):
        return spelled(number(name, "," if "," in name else "."))
    return re.sub(r"[\s_]+", " ", name).casefold().removesuffix(".")
