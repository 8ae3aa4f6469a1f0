"""The leading eigenvectors of a symmetric matrix, which is most of an RTDR member's time.

`scipy.linalg.eigh` holds the GIL, so members would run one at a time and pages would stall.
NumPy's releases it, but finds every vector, in float64, and takes 2.5 times as long at 700 × 700.
This calls SciPy's own LAPACK routine through ctypes, which releases the GIL.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_lapack


def top_eigenvectors(matrix: np.ndarray, count: int) -> np.ndarray:
    """(n, count) for the largest eigenvalues first. Overwrites the float32 or float64 matrix."""
    n, dtype = len(matrix), matrix.dtype
    vectors, zero, status = np.empty((count, n), dtype), np.zeros(1, dtype), np.zeros(1, np.intc)
    numbers = np.array([n, n - count + 1, 0, 64 * n, 10 * n], np.intc)
    size, first, found, floats, ints = numbers[:, None]
    jobs = np.frombuffer(b"VIL", np.uint8)[:, None]  # vectors, chosen by index, lower triangle
    problem = (np.ascontiguousarray(matrix), size, zero, zero, first, size, zero)
    answer = (found, np.empty(n, dtype), vectors, size, np.empty(2 * n, np.intc))
    workspace = (np.empty(floats, dtype), floats, np.empty(ints, np.intc), ints)
    arguments = (*jobs, size, *problem, *answer, *workspace, status)
    _routine("ssyevr" if dtype == np.float32 else "dsyevr")(*(a.ctypes.data for a in arguments))
    if status[0]:
        raise np.linalg.LinAlgError("The eigenvectors did not converge.")
    return vectors[::-1].T


@cache
def _routine(name: str) -> Callable[..., None]:
    routine = LowLevelCallable.from_cython(cython_lapack, name)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(
        routine.function, routine.signature.encode()
    )
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 21)(address)
