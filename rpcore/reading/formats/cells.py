"""What the text of a cell means, and arrays of cells that each hold a number or text."""

import math
import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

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

BLANK, GAP, CENSORED, WORD, NUMBER = np.arange(5, dtype=np.int8)


def tidy(text: str) -> str:
    """Remove padding and invisible marks, and put accents in one form."""
    if not (text.isascii() and text.isprintable()):
        text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())
    return text.strip()


def number(text: str, decimal: str = ".") -> float:
    """Return a tidy cell's value, or NaN. Unlike `float`, this does not take 309_1 for 3091."""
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


def either_way(text: str) -> float:
    """Return a lone cell's value, with a comma as its decimal mark if it has one."""
    return number(text, "," if "," in text else ".")


def missing_numbers(missing: Iterable[str]) -> list[float]:
    """Return the values of the user's spellings of "missing". Infinity has either sign."""
    values = [value for text in missing if not math.isnan(value := either_way(tidy(text)))]
    return values + [-value for value in values if math.isinf(value)]


def is_number(text: str) -> bool:
    """Tell whether the text is a number with either decimal mark."""
    return not (math.isnan(number(text, ".")) and math.isnan(number(text, ",")))


def is_gap(text: str) -> bool:
    return text.casefold() in _GAPS


def is_censored(text: str) -> bool:
    """Tell whether the text stands for a measurement out of range, like `<LOD`."""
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
    """Tell whether the text would be out of place in a column of numbers."""
    return not (is_gap(text) or is_number(text) or is_censored(text))


def shown_decimal(texts: Iterable[str]) -> str | None:
    """Return the decimal mark that most cells can only be read with, if any cell shows one."""
    lead = sum(math.isnan(number(text, ",")) - math.isnan(number(text, ".")) for text in texts)
    return None if lead == 0 else "." if lead > 0 else ","


def spelled(value: float) -> str:
    """Return the one spelling of a number, so that 1, 1.0 and 1e0 are the same label."""
    return repr(float(value) + 0.0).removesuffix(".0")


def loose(name: str) -> str:
    """Return a key that ignores a name's case, spacing and spelling of a number."""
    name = unicodedata.normalize("NFKC", tidy(name)).translate(_PLAIN_MARKS)
    if len(name) < 16 and is_number(name):
        return spelled(either_way(name))
    return re.sub(r"[\s_]+", " ", name).casefold().removesuffix(".")


@dataclass(frozen=True, eq=False)
class Cells:
    """Any shape of cells: a table, a column, a row."""

    numbers: np.ndarray
    """float64; NaN where the cell is not a number."""
    codes: np.ndarray
    """Positions in `words`; 0 for a blank, and for a number whose spelling does not matter."""
    words: np.ndarray
    word_kinds: np.ndarray
    verbatim: frozenset[str] = frozenset()
    """The words of declared categories: 1.10 has a value, but is another label than 1.1."""

    def __getitem__(self, key: Any) -> "Cells":
        return replace(self, numbers=self.numbers[key], codes=self.codes[key])

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def T(self) -> "Cells":
        return replace(self, numbers=self.numbers.T, codes=self.codes.T)

    def rows(self, rows: np.ndarray) -> "Cells":
        """Return the given rows, without a copy if that is all of them in order."""
        return self if np.array_equal(rows, np.arange(len(self))) else self[rows]

    def compacted(self) -> "Cells":
        """Drop the words that no remaining cell has."""
        used = np.union1d([0], self.codes[self.codes > 0])
        renumbered = np.zeros(len(self.words), dtype=np.int32)
        renumbered[used] = np.arange(len(used))
        words, kinds = self.words[used], self.word_kinds[used]
        verbatim = self.verbatim.intersection(words)
        return Cells(self.numbers, renumbered[self.codes], words, kinds, verbatim)

    def kinds(self) -> np.ndarray:
        """Return BLANK, GAP, CENSORED, WORD or NUMBER for each cell."""
        gaps = np.isnan(self.numbers)
        kinds = np.full_like(gaps, NUMBER, dtype=np.int8)
        kinds[gaps] = self.word_kinds[self.codes[gaps]]
        return kinds

    def is_text(self) -> Any:
        """Tell of each column whether it has more words than numbers."""
        kinds = self.kinds()
        return (kinds == WORD).sum(axis=0) > (kinds == NUMBER).sum(axis=0)

    def text(self) -> np.ndarray:
        """Return each cell as a string, as close to the file's spelling as was kept."""
        text = self.words[self.codes]
        plain = (self.codes == 0) & ~np.isnan(self.numbers)
        text[plain] = [spelled(value) for value in self.numbers[plain]]
        return text

    def labels(self) -> np.ndarray:
        """Return what `text` does, but with one spelling for each number that is no code."""
        kept = [
            code
            for code in np.unique(self.codes)
            if self.words[code] in self.verbatim or VERBATIM.fullmatch(self.words[code])
        ]
        as_written = np.isnan(self.numbers) | np.isin(self.codes, kept)
        return replace(self, codes=np.where(as_written, self.codes, 0)).text()

    def respelled(self, where: np.ndarray, texts: np.ndarray) -> "Cells":
        """Make the marked cells labels that are spelled exactly as `texts`."""
        found, words = pd.factorize(texts)
        codes, kinds = self.codes.copy(), np.array([_kind(tidy(word)) for word in words], np.int8)
        codes[where] = len(self.words) + found
        verbatim = self.verbatim.union(words)
        return Cells(
            self.numbers, codes, np.r_[self.words, words], np.r_[self.word_kinds, kinds], verbatim
        )

    def without(self, missing: Sequence[str]) -> "Cells":
        """Blank the cells that spell, or have the value of, one of `missing`."""
        if not missing:
            return self
        texts = {tidy(text) for text in missing}
        named = np.array([word in texts for word in self.words])
        gone = np.isin(self.numbers, missing_numbers(missing))
        gone |= named[self.codes] & (self.codes > 0)
        return replace(
            self, numbers=np.where(gone, np.nan, self.numbers), codes=np.where(gone, 0, self.codes)
        )


def stacked_cells(blocks: Sequence[Cells]) -> Cells:
    """Put blocks of the same width one below the other."""
    found, words = pd.factorize(np.concatenate([block.words for block in blocks]))
    kinds = np.zeros(len(words), dtype=np.int8)
    kinds[found] = np.concatenate([block.word_kinds for block in blocks])
    starts = np.cumsum([0, *(len(block.words) for block in blocks)])
    found = found.astype(np.int32)
    codes = [found[start:][block.codes] for start, block in zip(starts, blocks, strict=False)]
    numbers = np.concatenate([block.numbers for block in blocks])
    verbatim = frozenset[str]().union(*(block.verbatim for block in blocks))
    return Cells(numbers, np.concatenate(codes), words, kinds, verbatim)


def cells_of_text(rows: Sequence[Sequence[str]], decimal: str = ".") -> Cells:
    texts = np.array(rows, dtype=object)
    writer = CellWriter(len(texts), texts.shape[1], decimal)
    writer.write_text(np.arange(len(texts)), np.arange(texts.shape[1]), texts)
    return writer.finish()


class CellWriter:
    """Fills a grid block by block, reading each distinct text of a block once."""

    def __init__(self, rows: int, columns: int, decimal: str = ".", insist: bool = False) -> None:
        """Unless told to `insist` on `decimal`, a column that shows the other mark may have it."""
        self.numbers = np.full((rows, columns), np.nan)
        self.codes = np.zeros((rows, columns), dtype=np.int32)
        self.decimal, self.insist = decimal, insist
        self.words = {"": 0}
        self.verbatim: set[str] = set()
        self.doubtful: dict[int, str] = {}
        """For each column that shows no decimal mark, a cell like 1,234 that depends on it."""

    def write_numbers(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        # One run of columns is the usual case, and a slice is several times faster to fill.
        run = columns.size and columns[-1] - columns[0] == columns.size - 1
        where = (rows, slice(columns[0], columns[-1] + 1)) if run else np.ix_(rows, columns)
        self.numbers[where] = values

    def write_text(self, rows: np.ndarray, columns: np.ndarray, texts: np.ndarray) -> None:
        """Write (rows, columns) strings. The first row and column may be names, and stay as is."""
        found, distinct = pd.factorize(texts.ravel())
        found = found.reshape(texts.shape)
        words = np.array([tidy(text) for text in distinct], dtype=object)
        values = self._values(words, found, columns)
        padded = np.array([bool(VERBATIM.fullmatch(word)) for word in words], dtype=bool)
        as_written = np.isnan(values) | padded[found] | (rows == 0)[:, None] | (columns == 0)
        kept = np.unique(found[as_written])
        codes = np.zeros(len(words), dtype=np.int32)
        codes[kept] = [self.words.setdefault(word, len(self.words)) for word in words[kept]]
        self.write_numbers(rows, columns, values)
        self.codes[np.ix_(rows, columns)] = np.where(as_written, codes[found], 0)

    def keep_spelling(self, column: int, texts: np.ndarray) -> None:
        """Make the cells of a column, from row 1 on, labels that are spelled as in `texts`."""
        found, distinct = pd.factorize(texts)
        words = [tidy(text) for text in distinct]
        self.verbatim.update(filter(is_number, words))
        codes = np.array([self.words.setdefault(word, len(self.words)) for word in words])
        self.codes[1:, column] = codes[found]

    def _values(self, words: np.ndarray, found: np.ndarray, columns: np.ndarray) -> np.ndarray:
        usual = np.array([number(word, self.decimal) for word in words])[found]
        if self.insist or not any("." in word or "," in word for word in words):
            return usual
        mark = "," if self.decimal == "." else "."
        other = np.array([number(word, mark) for word in words])[found]
        lead = np.isnan(other).sum(axis=0) - np.isnan(usual).sum(axis=0)
        two_ways = np.abs(usual) > np.abs(other)
        for column in np.flatnonzero((lead == 0) & two_ways.any(axis=0)):
            self.doubtful[columns[column]] = words[found[two_ways[:, column].argmax(), column]]
        first, second = np.where(lead < 0, other, usual), np.where(lead < 0, usual, other)
        return np.where(np.isnan(first), second, first)

    def finish(self) -> Cells:
        kinds = np.array([_kind(word) for word in self.words], dtype=np.int8)
        words = np.array(list(self.words), dtype=object)
        return Cells(self.numbers, self.codes, words, kinds, frozenset(self.verbatim))


def _kind(word: str) -> np.int8:
    return BLANK if not word else GAP if is_gap(word) else CENSORED if is_censored(word) else WORD
