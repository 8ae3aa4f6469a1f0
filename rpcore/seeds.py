"""Every random choice has its own seed, so none depends on the order in which work is done."""

import zlib
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=4096)  # every fold asks for the same members' seeds
def derive(seed: int, purpose: str, *position: int) -> int:
    """A 32-bit seed for one purpose, such as member 3's projection."""
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *position))
    return int(sequence.generate_state(1)[0])


def sample_rows(n: int, size: int, seed: int) -> np.ndarray:
    """At most `size` of the positions below `n`, ascending."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, size, replace=False))
