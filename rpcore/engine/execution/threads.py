"""Gives threads what they need: one BLAS thread each, lazy values, and a way to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_current = threading.local()
_blas_lock = threading.Lock()
_blas_users = 0
_blas_limit = ExitStack()


class Cancelled(InterruptedError):
    """The user stopped the work."""


class Stop(threading.Event):
    """Shows an event to compiled loops too, as an array of one boolean."""

    def __init__(self) -> None:
        super().__init__()
        self.flag = np.zeros(1, bool)

    def set(self) -> None:
        super().set()  # first, so that `checkpoint` raises after any loop that the flag cut short
        self.flag[0] = True


def stop_when(event: threading.Event) -> None:
    """Make `checkpoint` raise on this thread once `event` is set."""
    _current.event = event


def checkpoint() -> None:
    if hasattr(_current, "event") and _current.event.is_set():
        raise Cancelled


def stop_flag() -> np.ndarray:
    """Return a flag at which a kernel leaves its work unfinished.

    Follow the kernel with `checkpoint`.
    """
    event = getattr(_current, "event", None)
    return event.flag if isinstance(event, Stop) else np.zeros(1, bool)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, since members run in parallel; that also fixes its sums' order.

    The limit holds for the whole process, so the last user to leave lifts it.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController()


class lazy(Generic[T]):
    """Acts as `functools.cached_property`, less Python 3.11's one lock for all instances."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return instance.__dict__.setdefault(self.compute.__name__, self.compute(instance))


@dataclass(frozen=True)
class Watch:
    progress: Callable[[float], None] | None = None
    """Given the share of the work that is done."""
    partial: Callable[[Any], None] | None = None
    """Given the result so far, each time a fold or a method finishes."""
    cancel: threading.Event = field(default_factory=threading.Event)
    stage: Callable[[str], None] | None = None
    """Given a line on what is being tried, when the work has several stages."""

    def part(self, start: float, stop: float) -> "Watch":
        """Return a watch for one stage, which fills this stretch of the progress bar."""
        whole = self.progress
        progress = whole and (lambda share: whole(start + share * (stop - start)))
        return replace(self, progress=progress, partial=None)
