"""The memory that this process may use: the machine's, or its container's if that is less."""

import psutil

from rpcore.execution.container import memory_allowances


def total_bytes() -> int:
    return min([psutil.virtual_memory().total, *(own.limit for own in memory_allowances())])


def free_bytes() -> int:
    left = (max(own.limit - own.used, 0) for own in memory_allowances())
    return min([psutil.virtual_memory().available, *left])
