"""What Linux control groups, of either version, allow this process. Elsewhere: no limit.

psutil reports the whole machine. joblib knows the limit on cores, but importing it would add a
tenth to a small comparison.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


class Allowance(NamedTuple):
    limit: int
    used: int
    """Without the cached files that the kernel drops when memory runs short."""


def memory_allowances() -> Iterator[Allowance]:
    for group in _groups("memory"):
        for limit, usage, cache in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version's files, or the limit "max"
                most, used = (int((group / name).read_text()) for name in (limit, usage))
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield Allowance(most, used - int(counts.get(cache, 0)))


def core_allowances() -> Iterator[int]:
    for group in _groups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):
                text = " ".join((group / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _groups(controller: str) -> Iterator[Path]:
    """The process's own group and all above it, since the limit of each applies."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top, own = MOUNT / (controllers and controller), PurePosixPath(path.lstrip("/"))
                yield from (top / part for part in (own, *own.parents))
