"""A Dask client that never waits without a limit and leaves nothing behind."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from distributed import Client

_CONNECT_SECONDS = 4
_ANSWER_SECONDS = 60


class Connection(Client):
    def __init__(self, address: str) -> None:
        super().__init__(address, timeout=_CONNECT_SECONDS, set_as_default=False)

    def start(self, **options: Any) -> None:
        """Dask's own limit ends before the handshake, which a stalled scheduler never finishes."""
        try:
            super().start(callback_timeout=_CONNECT_SECONDS + 2, **options)
        except BaseException:
            self.end()
            raise

    def sync(self, *arguments: Any, **options: Any) -> Any:
        """Dask's blocking calls come through here, except `start` and `close`."""
        if not self.asynchronous and options.get("callback_timeout") is None:
            options["callback_timeout"] = _ANSWER_SECONDS
        return super().sync(*arguments, **options)

    def in_background(self, call: Callable[[], Awaitable[Any]]) -> Future:
        async def answer() -> Any:
            return await call()

        return asyncio.run_coroutine_threadsafe(answer(), self.loop.asyncio_loop)  # type: ignore[union-attr]

    def end(self) -> None:
        """`close` alone keeps the client's thread if the connection had failed or stalled.

        A client left half open is closed by the garbage collector, which deadlocks if it runs
        while another client starts.
        """
        with suppress(OSError):
            self.close(timeout=_CONNECT_SECONDS)
        self.status = "closed"
        self._loop_runner.stop()
