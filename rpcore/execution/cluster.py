"""Runs the sweep's tasks on the workers of a Dask scheduler that the operator names."""

import itertools
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from rpcore import __version__
from rpcore.data.dataset import Dataset
from rpcore.errors import InputError, require
from rpcore.execution.local import run_task

_FIRST_WORKER_SECONDS = 4
_WITHOUT_WORKERS_SECONDS = 60
_SILENT_SECONDS = 60


class Cluster:
    """The data goes out once, as a task's argument, so the scheduler can replace a lost copy.

    Between connecting and closing nothing waits for the scheduler, so a run can be cancelled.
    """

    def __init__(self, address: str) -> None:
        require(find_spec("distributed"), 'A scheduler needs Dask: pip install ".[cluster]".')
        from rpcore.execution.connection import Connection

        require(address.strip(), "The scheduler's address is empty. Give one, or leave it out.")
        self._address, self._numbers = address, itertools.count()
        self._sent: tuple[np.ndarray, Any] | None = None
        self._has_failed = False
        try:
            with ExitStack() as on_failure:
                self._client = Connection(address)
                on_failure.callback(self.close)
                self.workers = self._usable_threads()
                on_failure.pop_all()
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise InputError(
                f"The scheduler at {address} cannot be reached ({str(error) or 'no answer'}). "
                "Check the address, start it with `dask scheduler`, or run without --scheduler."
            ) from None
        self._staffed = time.monotonic()
        self._call_roll()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._submit(
            function, *(self._remote(a) if isinstance(a, Dataset) else a for a in arguments)
        )

    def fetch(self, future: Any) -> Future:
        async def value() -> Any:
            try:
                return await future.result()
            except (OSError, CancelledError):
                if future.status == "error":  # the task's own
                    raise
                # The client's status may not show it yet, or no longer, if Dask has reconnected.
                self._has_failed = True
                raise InputError(self._lost()) from None

        return self._client.in_background(value)

    def check(self) -> None:
        require(self._client.status == "running" and not self._has_failed, self._lost())
        now = time.monotonic()
        if not self._roll.done():
            silent = f"The scheduler at {self._address} does not answer. Restart it and run again."
            require(now - self._called < _SILENT_SECONDS, silent)
        elif now - self._called > 1:
            require(not self._roll.exception(), self._lost())
            if self._roll.result():
                self._staffed = now
            require(now - self._staffed < _WITHOUT_WORKERS_SECONDS, self._no_workers())
            self._call_roll()

    def close(self) -> None:
        self._client.end()

    def _call_roll(self) -> None:
        self._called = time.monotonic()
        self._roll = self._client.in_background(self._client.nthreads)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(
            run_task, function, *arguments, pure=False, priority=-next(self._numbers)
        )

    def _remote(self, dataset: Dataset) -> Any:
        """A run that scores its rows again, with other groups, finds their values already there."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if self._sent is None or self._sent[0] is not dataset.X:
                self._sent = dataset.X, self._submit(np.asarray, dataset.X)
            return self._submit(_filled, replace(dataset, X=np.empty(0)), self._sent[1])

    def _usable_threads(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(self._no_workers()) from None

        def version() -> str | None:  # local, so it travels by value to where rpcore is missing
            try:
                return __import__("rpcore").__version__
            except ImportError:
                return None

        found = {self._client.run_on_scheduler(version), *self._client.run(version).values()}
        require(
            found == {__version__},
            f"The scheduler at {self._address} and each of its workers need rpcore {__version__}. "
            "Install it where they run.",
        )
        return sum(self._client.nthreads().values())

    def _lost(self) -> str:
        return f"The connection to the scheduler at {self._address} was lost. Run again."

    def _no_workers(self) -> str:
        return (
            f"The scheduler at {self._address} has no workers. "
            f"Start some with `dask worker {self._address}`."
        )


def _filled(dataset: Dataset, X: np.ndarray) -> Dataset:
    return replace(dataset, X=X)
