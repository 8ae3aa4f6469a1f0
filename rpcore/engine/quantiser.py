"""Rounds each reduced number to a few bits, and packs a row's numbers into bytes.

Up to 4 bits, rotated PCA has a `Codebook`, and with other methods each coordinate has its own
Lloyd-Max levels. With 8 bits the levels are spread evenly over its range, since so many would only
learn the training rows by heart. 16 and 32 bits are floats.
Codes are packed from the lowest bit of the first byte up, as faiss packs them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rpcore.engine.quantiser_codebook import Codebook, fit_codebook
from rpcore.engine.sampling import sample_rows
from rpcore.errors import require, require_intact, require_sound

BITS = (32, 16, 8, 4, 3, 2, 1)
SINGLE, HALF, BYTE = 32, 16, 8
_FITTED_ROWS, _CODEBOOK_ROWS = 4096, 8192
_SPREAD = {1: 1.18, 2: 1.33, 3: 1.42, 4: 1.49}
"""Times a normal distribution's quantiles, these come close to its Lloyd-Max levels."""
_CELLS_AT_ONCE = 2**19
_HEADROOM = 2.0**8
"""In half precision, the largest training value is stored as at most this, of 65,504."""


def row_bytes(dimension: int, bits: int) -> int:
    """Return all that is stored for a row."""
    return -(-dimension * bits // 8)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Bring rows to unit length. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows / np.where(lengths > 0, lengths, 1)


@dataclass(frozen=True, eq=False)
class Quantiser:
    """The default keeps single precision, and has nothing to learn."""

    bits: int = SINGLE
    levels: np.ndarray | None = None
    """(d, 2 ** bits) ascending, for up to 8 bits."""
    unit: float = 1.0
    """For 16 bits: the power of two that a stored 1 stands for."""
    directions: bool = False
    """Whether rows are compared by cosine, so that no bits are spent on their lengths."""
    codebook: Codebook | None = None
    """In place of `levels`. Then `bits` is the average of a number."""

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """Turn (m, d) rows into (m, `row_bytes`) codes."""
        stored = self._stored(rows)
        if self.bits >= BYTE or self.codebook:
            return stored.view(np.uint8)
        each = np.unpackbits(stored[:, :, None], axis=2, count=self.bits, bitorder="little")
        return np.packbits(each.reshape(len(rows), -1), axis=1, bitorder="little")

    def decode(self, codes: np.ndarray, dimension: int) -> np.ndarray:
        """Turn codes into (m, d) float64 rows, which have unit length if they are `directions`."""
        if self.bits >= BYTE or self.codebook:
            stored = np.ascontiguousarray(codes).view(self._dtype)
        else:
            each = np.unpackbits(codes, axis=1, count=dimension * self.bits, bitorder="little")
            stored = each.reshape(-1, dimension, self.bits) @ 2 ** np.arange(self.bits, dtype="u1")
        values = self._values(stored, np.dtype(np.float64))
        return unit_rows(values) if self.directions else values

    def rounded(self, rows: np.ndarray) -> np.ndarray:
        """Return what codes keep of the rows, in their dtype, before any return to unit length."""
        kept, step = np.empty(rows.shape, rows.dtype), max(1, _CELLS_AT_ONCE // rows.shape[1])
        for start in range(0, len(rows), step):
            stored = self._stored(rows[start : start + step])
            kept[start : start + step] = self._values(stored, rows.dtype)
        return kept

    def check(self, dimension: int) -> None:
        """Raise `InputError` unless fields read from a file suit rows of this many numbers."""
        require_intact(self.bits in BITS and self.unit > 0)
        require_intact((self.levels is None) == (self.bits > BYTE or self.codebook is not None))
        if self.codebook:
            require_intact(self.bits < BYTE)
            self.codebook.check(dimension, row_bytes(dimension, self.bits))
        if self.levels is not None:
            require_sound(self.levels, (dimension, 2**self.bits))
            require_intact(self.levels.dtype == np.float64 and (np.diff(self.levels) >= 0).all())

    @property
    def _dtype(self) -> np.dtype:
        return np.dtype({SINGLE: "<f4", HALF: "<f2"}.get(self.bits, "u1"))

    def _stored(self, rows: np.ndarray) -> np.ndarray:
        if self.codebook:
            return self.codebook.encode(unit_rows(rows) if self.directions else rows)
        rows = np.ascontiguousarray(rows, np.float64)
        if self.directions:
            rows = unit_rows(rows)
        if self.levels is not None:
            from rpcore.engine.quantiser_kernel import nearest_levels  # loads Numba

            return nearest_levels(rows, self.levels)
        largest = float(np.finfo(self._dtype).max)
        if self.bits == HALF:
            return np.clip(rows / self.unit, -largest, largest).astype(self._dtype)
        require(
            np.abs(rows).max(initial=0) <= largest,
            "These values are too large for single precision. Use fewer bits, or scale the table.",
        )
        return rows.astype(self._dtype)

    def _values(self, stored: np.ndarray, dtype: np.dtype) -> np.ndarray:
        if self.codebook:
            return self.codebook.decode(stored, dtype)
        if self.levels is None:
            return stored.astype(np.float64) * self.unit
        return self.levels.take(stored + np.arange(0, self.levels.size, 2**self.bits))


def fit_quantiser(
    rows: np.ndarray, bits: int, cosine: bool, principal: np.ndarray | None = None
) -> Quantiser:
    """Learn from the (n, d) reduced training rows.

    Those of rotated PCA come with `principal`, the (d, d) matrix that gives PCA's coordinates.
    """
    if bits == SINGLE:
        return Quantiser()
    if bits < BYTE:
        most = _FITTED_ROWS if principal is None else _CODEBOOK_ROWS
        rows = rows[sample_rows(len(rows), most, 0)]
    if cosine:
        rows = unit_rows(rows)
    if bits == HALF:
        largest = float(np.abs(rows).max()) or 1.0
        return Quantiser(bits, None, float(2 ** np.ceil(np.log2(largest)) / _HEADROOM), cosine)
    if bits == BYTE:
        low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
        levels = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, 2**bits)
        return Quantiser(bits, levels, directions=cosine)
    if principal is not None:
        codebook = fit_codebook(rows, row_bytes(rows.shape[1], bits), principal)
        return Quantiser(bits, directions=cosine, codebook=codebook)
    from rpcore.engine.quantiser_kernel import lloyd_levels  # loads Numba

    columns = np.sort(np.ascontiguousarray(rows.T)).astype(np.float64)
    start = _SPREAD[bits] * ndtri((np.arange(2**bits) + 0.5) / 2**bits)
    return Quantiser(bits, np.sort(lloyd_levels(columns, start)), directions=cosine)
