"""Rounds principal coordinates a byte at a time, with the bits shared out by variance.

A byte holds few axes of much variance, or many of little. The axes of all bytes that hold equally
many are rotated together at random, which leaves them nearly normal with one variance. A byte then
names the nearest of 256 words. These start as the best for a normal distribution, and k-means moves
them as far as the training rows give reason to.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from rpcore.engine.projections.rotation import rotation_matrix
from rpcore.errors import require_intact, require_sound

WORDS = 256
_IMPORTANCE = 1.5
"""An axis counts by this power of its variance, since queries reach further along it too."""
_FEWEST_BITS = 0.4
_ROUNDS = 6
_PRIOR_ROWS = 1.0
"""A word's start counts as so many rows, which steadies the words that few rows choose."""
_NORMAL_ROWS, _NORMAL_ROUNDS = 2**14, 10
_LENGTH_WEIGHT = 2.5
"""What an error in a row's squared length costs, if the usual row has length 1."""


@dataclass(frozen=True, eq=False)
class Codebook:
    centre: np.ndarray
    """(d,)"""
    axes: np.ndarray
    """(d, d) orthogonal, from centred rows to the coordinates that are rounded."""
    unit: float
    """Those coordinates are in units of the centred training rows' usual length."""
    widths: np.ndarray
    """(bytes,) how many coordinates each byte holds, in their order."""
    words: np.ndarray
    """(d, 256) float32: each coordinate's value, by the value of its byte."""
    shortfall: float
    """How much of its squared length the usual row loses to rounding."""

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """Turn (m, d) rows into (m, bytes) codes."""
        from rpcore.engine.quantiser_kernel import nearest_words  # loads Numba

        scaled = ((rows - self.centre) / self.unit).astype(rows.dtype)
        coordinates = (scaled @ self.axes.astype(rows.dtype)).astype(np.float32)
        return nearest_words(coordinates, self.words, self.widths, self.shortfall, _LENGTH_WEIGHT)

    def decode(self, codes: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Turn (m, bytes) codes into (m, d) rows."""
        starts = np.arange(0, self.words.size, WORDS)
        coordinates = self.words.take(np.repeat(codes, self.widths, axis=1) + starts)
        return coordinates @ (self.axes.T * self.unit).astype(dtype) + self.centre.astype(dtype)

    def check(self, dimension: int, size: int) -> None:
        """Raise `InputError` unless fields read from a file suit these numbers and bytes a row."""
        require_sound(self.centre, (dimension,))
        require_sound(self.axes, (dimension, dimension))
        require_sound(self.words, (dimension, WORDS))
        require_sound(self.widths, (size,), "i")
        require_intact(self.words.dtype == np.float32 and self.unit > 0)
        require_intact(((self.widths > 0) & (self.widths <= dimension)).all())
        require_intact(self.widths.sum() == dimension)


def fit_codebook(rows: np.ndarray, size: int, principal: np.ndarray) -> Codebook:
    """Learn codes of `size` bytes from (n, d) rows, whose principal axes are (d, d) `principal`."""
    from rpcore.engine.quantiser_kernel import moved_words  # loads Numba

    centre = rows.mean(axis=0, dtype=np.float64)
    centred = rows - centre
    unit = float(np.linalg.norm(centred) / np.sqrt(len(rows))) or 1.0
    coordinates = (centred / unit).astype(np.float32) @ principal.astype(np.float32)
    variances = np.einsum("ij,ij->j", coordinates, coordinates)
    order = np.argsort(-variances, kind="stable")
    widths = _shared_out(variances[order], size)
    mixture, of_axes = np.zeros(principal.shape), np.repeat(widths, widths)
    for width in np.unique(widths).tolist():
        (alike,) = np.nonzero(of_axes == width)
        mixture[np.ix_(order[alike], alike)] = rotation_matrix(width, len(alike), len(alike))
    columns = mixture.T.astype(np.float32) @ coordinates.T
    words, shortfall = [], 0.0
    for part in np.split(columns, np.cumsum(widths)[:-1]):
        start = _normal_words(len(part)) * part.std(axis=1, keepdims=True)
        moved, lost = moved_words(part, start, _ROUNDS, _PRIOR_ROWS)
        words.append(moved)
        shortfall += lost
    return Codebook(centre, principal @ mixture, unit, widths, np.vstack(words), shortfall)


def _shared_out(variances: np.ndarray, size: int) -> np.ndarray:
    """Return how many of the axes, whose variances descend, each byte holds.

    A bit quarters an axis's squared error, so the weighted errors are least when all are equal.
    """
    needs = _IMPORTANCE / 2 * np.log2(np.maximum(variances.astype(np.float64), 1e-30))
    low, high = needs.min() - 8, needs.max()
    for _ in range(50):
        level = (low + high) / 2
        bits = np.clip(needs - level, _FEWEST_BITS, 8)
        low, high = (level, high) if bits.sum() > 8 * size else (low, level)
    byte_of_axis = (np.cumsum(bits) - bits / 2) // 8
    return np.sort(np.bincount(byte_of_axis.astype(int)))


@cache
def _normal_words(width: int) -> np.ndarray:
    """Return (width, 256) words for a standard normal distribution."""
    from rpcore.engine.quantiser_kernel import moved_words  # loads Numba

    rng, quantiles = np.random.default_rng(width), ndtri((np.arange(WORDS) + 0.5) / WORDS)
    if width == 1:  # the best levels are spread as a normal distribution of variance 3
        return (np.sqrt(3) * quantiles[None]).astype(np.float32)
    spread = np.sqrt((1 + 2 / width) * (1 - WORDS ** (-2 / width)))
    start = rng.permuted(np.tile(spread * quantiles, (width, 1)), axis=1).astype(np.float32)
    normal = rng.standard_normal((width, _NORMAL_ROWS), np.float32)
    return moved_words(normal, start, _NORMAL_ROUNDS, _PRIOR_ROWS)[0]
