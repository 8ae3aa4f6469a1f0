"""Runs tasks on the workers of a Dask scheduler that the user names.

Dask's blocking client can wait for ever on a stalled scheduler, and keeps its thread when it
fails to connect. So this is the asynchronous one, on an event loop that ends when we say so.
"""

import asyncio
import itertools
import sys
import threading
import time
import warnings
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client, KilledWorker, Security

from rpcore import __version__
from rpcore.engine.execution.local import run_task
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention

_CONNECT_SECONDS = 4
_ANSWER_SECONDS = 60


class Connection:
    client: Client
    """Other threads may `submit`. Whatever waits goes through `ask` or `in_background`."""

    def __init__(self, address: str) -> None:
        self._loop, self._ended = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="rpcore-dask", daemon=True)
        self._thread.start()
        try:
            # Dask's own limit ends before the handshake, which a stalled scheduler never finishes.
            self.ask(lambda: self._connect(address), _CONNECT_SECONDS + 2)
        except BaseException:
            self.close()
            raise

    def ask(self, call: Callable[[], Awaitable[Any]], seconds: float = _ANSWER_SECONDS) -> Any:
        return self.in_background(lambda: asyncio.wait_for(call(), seconds)).result()

    def in_background(self, call: Callable[[], Awaitable[Any]]) -> Future:
        async def answer() -> Any:
            return await call()

        return asyncio.run_coroutine_threadsafe(answer(), self._loop)

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._ended.set)
            self._thread.join()

    async def _connect(self, address: str) -> None:
        self.client = Client(
            address, timeout=_CONNECT_SECONDS, set_as_default=False, asynchronous=True
        )
        await self.client

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._ended.wait())
            if hasattr(self, "client"):
                runner.run(self._disconnect())

    async def _disconnect(self) -> None:
        with suppress(OSError):
            await self.client.close(timeout=_CONNECT_SECONDS)
        # Otherwise the garbage collector tries again, on a loop that is gone.
        self.client.status = "closed"


_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_FIRST_WORKER_SECONDS = 4
_STALLED_SECONDS = 60
"""Dask itself waits for ever on a silent scheduler, and on workers that are gone or paused."""
_MORE_MEMORY = "Give the workers more memory (`--memory-limit`), or fewer threads (`--nthreads`)."


class Cluster:
    """Data goes out as a task's argument, so the scheduler can replace a lost copy.

    Between connecting and closing nothing waits for the scheduler, so a run can be cancelled.
    """

    def __init__(self, address: str) -> None:
        require(address.strip(), "The scheduler's address is empty. Give one, or leave it out.")
        self._address, self._numbers = address, itertools.count()
        self._shared: dict[int, tuple[Any, Any]] = {}
        self._has_failed = False
        try:
            self._connect()
        except InputError:
            raise
        except Exception as error:  # each of Dask's protocols fails in its own way
            raise InputError(
                Message(
                    "The scheduler at {} cannot be reached ({}). Check the address, start it with"
                    " `dask scheduler`, or run without {}.",
                    address,
                    str(error) or "no answer",
                    mention("scheduler"),
                )
            ) from None
        self._moved = time.monotonic()
        self._ask_for_state()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(
                run_task, function, *arguments, pure=False, priority=-next(self._numbers)
            )

    def share(self, value: Any) -> Any:
        if id(value) not in self._shared:  # the value is kept, so that its id is not reused
            self._shared[id(value)] = value, self.submit(_itself, value)
        return self._shared[id(value)][1]

    def fetch(self, future: Any) -> Future:
        async def value() -> Any:
            try:
                return await future.result()
            except KilledWorker as error:
                raise InputError(
                    f"One task ended each of the {error.allowed_failures + 1} workers that tried "
                    f"it, most likely for lack of memory. {_MORE_MEMORY}"
                ) from None
            except (OSError, CancelledError):
                if future.status == "error":  # the task itself raised it
                    raise
                # The client's status may not show it yet, or no longer, if Dask has reconnected.
                self._has_failed = True
                raise InputError(self._lost()) from None
            finally:
                self._moved = time.monotonic()

        return self._connection.in_background(value)

    def check(self) -> None:
        require(self._client.status == "running" and not self._has_failed, self._lost())
        waited = time.monotonic() - self._asked
        if not self._state.done():
            silent = f"The scheduler at {self._address} does not answer. Restart it and run again."
            require(waited < _STALLED_SECONDS, silent)
        elif waited > 1:
            require(not self._state.exception(), self._lost())
            is_staffed, is_working = self._state.result()
            if is_working:
                self._moved = time.monotonic()
            stalled = self._paused() if is_staffed else self._no_workers()
            require(time.monotonic() - self._moved < _STALLED_SECONDS, stalled)
            self._ask_for_state()

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> None:
        require(
            not self._address.startswith(("tls://", "wss://"))
            or Security().get_connection_args("client")["ssl_context"],
            f"The address {self._address} needs certificates. Name them in Dask's configuration: "
            "`ca-file`, `client.cert` and `client.key` under `distributed.comm.tls`.",
        )
        with ExitStack() as on_failure:
            self._connection = Connection(self._address)
            on_failure.callback(self.close)
            self._client = self._connection.client
            self.workers = self._connection.ask(self._usable_threads)
            on_failure.pop_all()

    async def _usable_threads(self) -> int:
        client: Any = self._client  # its annotations are those of the blocking client
        try:
            await client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:  # it waits for one that is not paused
            is_staffed = await client.nthreads()
            raise InputError(self._paused() if is_staffed else self._no_workers()) from None
        self._require_same_python(await client.get_versions())

        def version() -> str | None:  # local, so it travels by value to where rpcore is missing
            try:
                return __import__("rpcore").__version__
            except ImportError:
                return None

        found = await client.run(version)
        require(
            {await client.run_on_scheduler(version), *found.values()} == {__version__},
            f"The scheduler at {self._address} and each of its workers need rpcore {__version__}. "
            "Install it where they run.",
        )
        return sum((await client.nthreads()).values())

    def _require_same_python(self, found: dict[str, Any]) -> None:
        """Refuse another Python before any code is sent, since its bytecode would crash there."""
        processes = found["scheduler"], *found["workers"].values()
        theirs = {".".join(process["host"]["python"].split(".")[:2]) for process in processes}
        require(
            theirs == {_PYTHON},
            f"The cluster at {self._address} runs Python {' and '.join(sorted(theirs))}, and this "
            f"is Python {_PYTHON}. Start the scheduler and all its workers on Python {_PYTHON}.",
        )

    def _ask_for_state(self) -> None:
        self._asked = time.monotonic()
        self._state = self._connection.in_background(lambda: self._client.run_on_scheduler(_state))

    def _lost(self) -> str:
        return f"The connection to the scheduler at {self._address} was lost. Run again."

    def _paused(self) -> str:
        return f"Workers at {self._address} have paused for lack of memory. {_MORE_MEMORY}"

    def _no_workers(self) -> str:
        return (
            f"The scheduler at {self._address} has no workers. "
            f"Start some with `dask worker {self._address}`."
        )


def _state(dask_scheduler: Any) -> tuple[bool, bool]:
    """Tell whether there are workers, and whether they can get on with the tasks.

    A paused worker keeps the tasks that it was given, so one can hold up all the others.
    """
    workers = dask_scheduler.workers.values()
    are_paused = not workers or any(worker.status.name == "paused" for worker in workers)
    return bool(workers), not are_paused or any(worker.executing for worker in workers)


def _itself(value: Any) -> Any:
    return value
