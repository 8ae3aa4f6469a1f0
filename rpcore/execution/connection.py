"""A Dask client that never waits without a limit and leaves nothing behind.

Dask's blocking client can wait for ever on a stalled scheduler, and keeps its thread when it
fails to connect. So this is the asynchronous one, on an event loop that ends when we say so.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from distributed import Client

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
