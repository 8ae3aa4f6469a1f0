"""Cells that may each hold a number or text, as arrays that can be sliced and transposed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.reading.formats.notation import VERBATIM, is_censored, is_gap, number, spelled, tidy

BLANK, GAP, CENSORED, WORD, NUMBER = np.arange(5, dtype=np.int8)


@dataclass(frozen=True, eq=False)
class Cells:
    """Any shape of cells: a table, a column, a row."""

    numbers: np.ndarray
    """float64; NaN where the cell is not a number."""
    codes: np.ndarray
    """Positions in `words`; 0 for a blank, and for a number whose spelling does not matter."""
    words: np.ndarray
    word_kinds: np.ndarray

    def __getitem__(self, key: Any) -> "Cells":
        return replace(self, numbers=self.numbers[key], codes=self.codes[key])

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def T(self) -> "Cells":
        return replace(self, numbers=self.numbers.T, codes=self.codes.T)

    def rows(self, rows: np.ndarray) -> "Cells":
        """The given rows, without a copy if that is all of them in order."""
        return self if np.array_equal(rows, np.arange(len(self))) else self[rows]

    def compacted(self) -> "Cells":
        """Without the words that only cells which were sliced away had."""
        used = np.union1d([0], self.codes[self.codes > 0])
        renumbered = np.zeros(len(self.words), dtype=np.int32)
        renumbered[used] = np.arange(len(used))
        return Cells(self.numbers, renumbered[self.codes], self.words[used], self.word_kinds[used])

    def kinds(self) -> np.ndarray:
        """BLANK, GAP, CENSORED, WORD or NUMBER for each cell."""
        gaps = np.isnan(self.numbers)
        kinds = np.full_like(gaps, NUMBER, dtype=np.int8)
        kinds[gaps] = self.word_kinds[self.codes[gaps]]
        return kinds

    def text(self) -> np.ndarray:
        """Each cell as a string, as close to the file's spelling as was kept."""
        text = self.words[self.codes]
        plain = (self.codes == 0) & ~np.isnan(self.numbers)
        text[plain] = [spelled(value) for value in self.numbers[plain]]
        return text

    def labels(self) -> np.ndarray:
        """Like `text`, but with one spelling for each number."""
        padded = [code for code in np.unique(self.codes) if VERBATIM.fullmatch(self.words[code])]
        as_written = np.isnan(self.numbers) | np.isin(self.codes, padded)
        return replace(self, codes=np.where(as_written, self.codes, 0)).text()

    def without(self, missing: Sequence[str]) -> "Cells":
        """With blanks for the cells that spell, or have the value of, one of `missing`."""
        if not missing:
            return self
        texts = {tidy(text) for text in missing}
        values = [number(text, "," if "," in text else ".") for text in texts]
        values += [-value for value in values if math.isinf(value)]
        named = np.array([word in texts for word in self.words])
        gone = np.isin(self.numbers, values) | (named[self.codes] & (self.codes > 0))
        return replace(
            self, numbers=np.where(gone, np.nan, self.numbers), codes=np.where(gone, 0, self.codes)
        )


def stacked_cells(blocks: Sequence[Cells]) -> Cells:
    """Blocks of the same width, one below the other."""
    found, words = pd.factorize(np.concatenate([block.words for block in blocks]))
    kinds = np.zeros(len(words), dtype=np.int8)
    kinds[found] = np.concatenate([block.word_kinds for block in blocks])
    starts = np.cumsum([0, *(len(block.words) for block in blocks)])
    found = found.astype(np.int32)
    codes = [found[start:][block.codes] for start, block in zip(starts, blocks, strict=False)]
    numbers = np.concatenate([block.numbers for block in blocks])
    return Cells(numbers, np.concatenate(codes), words, kinds)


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
        return Cells(self.numbers, self.codes, np.array(list(self.words), dtype=object), kinds)


def _kind(word: str) -> np.int8:
    return BLANK if not word else GAP if is_gap(word) else CENSORED if is_censored(word) else WORD
