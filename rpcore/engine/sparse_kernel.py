"""Multiplies a sparse table by a dense matrix. Importing this loads Numba.

This is most of a sparse run. SciPy takes twice as long, since it waits for one row of the matrix
at a time to come from memory.
"""

from typing import Any

import numpy as np

from rpcore.engine.kernels import kernel


@kernel(fastmath={"contract"})
def add_product(
    starts: np.ndarray, at: np.ndarray, values: np.ndarray, right: np.ndarray, out: np.ndarray
) -> None:
    """Add to `out` (m, d) the product of compressed rows with `right` (p, d)."""
    for row in range(len(out)):
        start, stop = starts[row], starts[row + 1]
        rest = stop - (stop - start) % 8
        for e in range(start, rest, 8):
            columns, factors = _eight(at, e), _eight(values, e)
            for j in range(right.shape[1]):
                total = out[row, j]
                for lane in range(8):
                    total += factors[lane] * right[columns[lane], j]
                out[row, j] = total
        for e in range(rest, stop):
            column, factor = at[e], values[e]
            for j in range(right.shape[1]):
                out[row, j] += factor * right[column, j]


@kernel()
def _eight(a: np.ndarray, e: int) -> tuple[Any, ...]:
    """Read eight values as a tuple, in which they stay in registers."""
    return a[e], a[e + 1], a[e + 2], a[e + 3], a[e + 4], a[e + 5], a[e + 6], a[e + 7]
