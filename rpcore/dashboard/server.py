"""Serves the dashboard: Streamlit's options, the middleware, and what is prepared at the start."""

import logging
import os
import re
import secrets
import socket
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import plotly
import streamlit as st
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event
from streamlit import config

from rpcore.dashboard import COOKIE, LIBRARY, ROOT, SCHEDULER, SHELL
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention

CONFIG = Path(".streamlit", "config.toml")
ADDRESS, PORT, HOSTS = "server.address", "server.port", "server.allowedHosts"
_LOOPBACK = "localhost", "127.0.0.1", "::1"
_EVERYWHERE = None, "", "0.0.0.0", "::"
_COOKIE_SECONDS = 400 * 24 * 3600
"""The longest that browsers allow."""
_PLOTLY_FILE = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"
_PLOTLY_TAG = f'<script id="plotly" async src="./{LIBRARY}"></script></head>'.encode()
_OF_THE_ORIGINAL = b"content-length", b"etag", b"last-modified"


def serve(port: int | None, address: str | None, browser: bool, scheduler: str | None) -> None:
    """Run the server of `rpcore app` until it is stopped."""
    require(
        port is None or 1 <= port < 2**16,
        Message("{} is a number from 1 to 65535, not {}.", mention("port"), port),
    )
    flags: dict[str, Any] = {PORT: port, ADDRESS: address, "server.headless": not browser}
    options = server_options({key: value for key, value in flags.items() if value})
    _check_free(options[ADDRESS], port or 0)
    os.environ.pop(SCHEDULER, None)
    if scheduler is not None:
        from rpcore.engine.execution.cluster import Cluster

        Cluster(scheduler).close()  # a wrong address is the operator's to see, not a user's
        os.environ[SCHEDULER] = scheduler
    # Streamlit would take our defaults for an edit of its files, and ask for a restart.
    logger = logging.getLogger(config.__name__)
    logger.disabled = True
    config.get_config_options(force_reparse=True, options_from_flags=options)
    logger.disabled = False
    st.App(SHELL, lifespan=_preparing_and_opening, middleware=MIDDLEWARE).run(config=options)


def guard_hosts() -> None:
    """Set the allowed hosts for `streamlit run`, which has read its options by now."""
    if not config.get_option(HOSTS):
        hosts = _allowed_hosts(config.get_option(ADDRESS))
        config.set_option(HOSTS, hosts)
        os.environ["STREAMLIT_SERVER_ALLOWED_HOSTS"] = " ".join(hosts)  # it reads them again


def server_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags, and rpcore's defaults for all that the operator has not set."""
    defaults = dict(_flattened(tomllib.loads((ROOT / CONFIG).read_text(encoding="utf-8"))))
    # In a clone, the file of defaults would pass for the operator's and outrank the one at home.
    with chdir(Path.home() if Path.cwd() == ROOT else Path.cwd()):
        config.get_config_options(force_reparse=True)
    given = {key: config.get_option(key) for key in defaults if config.is_manually_set(key)}
    options = defaults | given | dict(flags)
    return options | {HOSTS: config.get_option(HOSTS) or _allowed_hosts(options[ADDRESS])}


def _allowed_hosts(address: str | None) -> list[str]:
    """List the names that the server goes by. Others may be a web page's DNS rebinding."""
    if address in _EVERYWHERE:
        return ["*"]
    public = list(config.get_option("server.corsAllowedOrigins"))
    if config.is_manually_set("browser.serverAddress"):
        public.insert(0, config.get_option("browser.serverAddress"))
    names = [urlsplit(name if "//" in name else f"//{name}").hostname for name in public]
    machine = [] if address in _LOOPBACK else [address, socket.gethostname()]
    return [*_LOOPBACK, *filter(None, [*machine, *names])]


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _check_free(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        raise InputError(
            Message(
                "The dashboard cannot listen on {}: {}. Change {} or {}.",
                address,
                error.strerror,
                mention("port"),
                mention("address"),
            )
        ) from None


def _base_path() -> str:
    return f"/{st.get_option('server.baseUrlPath').strip('/')}/".replace("//", "/")


@dataclass
class PlotlyScript:
    """Middleware that serves plotly.js, and names it in the first page's HTML.

    Running that script is the longest step before the first charts. Named there, it is fetched and
    run while the browser would otherwise wait for the server.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] if scope["type"] == "http" else None
        if path == _base_path() + LIBRARY:
            for_good = {"Cache-Control": "max-age=31536000, immutable"}
            response = FileResponse(_PLOTLY_FILE, headers=for_good)
            response.chunk_size = 2**23  # each chunk waits its turn with the threads that compute
            await response(scope, receive, send)
        elif path == _base_path():
            await self.app(scope, receive, lambda event: send(_with_tag(event)))
        else:
            await self.app(scope, receive, send)


def _with_tag(event: Event) -> Event:
    if "headers" in event:
        kept = [header for header in event["headers"] if header[0] not in _OF_THE_ORIGINAL]
        return {**event, "headers": kept}
    return {**event, "body": event.get("body", b"").replace(b"</head>", _PLOTLY_TAG)}


@dataclass
class WorkspaceCookie:
    """Middleware that gives a browser its secret with the first page, and renews it with each."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(event: Event) -> None:
            if event["type"] == "http.response.start" and _is_page(Request(scope), event):
                event = {**event, "headers": [*event["headers"], _cookie_header(Request(scope))]}
            await send(event)

        await self.app(scope, receive, send_with_cookie)


def _is_page(request: Request, start: Event) -> bool:
    """Tell a page from an asset, which a shared cache may keep, even if it has not changed."""
    kind = dict(start["headers"]).get(b"content-type", b"")
    asks_for_page = "text/html" in request.headers.get("accept", "")
    return kind.startswith(b"text/html") or (start["status"] == 304 and asks_for_page)


def _cookie_header(request: Request) -> tuple[bytes, bytes]:
    secret, carrier = request.cookies.get(COOKIE, ""), Response()
    carrier.set_cookie(
        COOKIE,
        secret if re.fullmatch("[0-9a-f]{64}", secret) else secrets.token_hex(32),
        max_age=_COOKIE_SECONDS,
        path=_base_path().removesuffix("/") or "/",
        secure=request.headers.get("x-forwarded-proto", request.url.scheme) == "https",
        httponly=True,
        samesite="lax",
    )
    return carrier.raw_headers[-1]


MIDDLEWARE = [Middleware(WorkspaceCookie), Middleware(PlotlyScript)]


@asynccontextmanager
async def preparing(app: st.App) -> AsyncIterator[None]:
    """Make the first screen while the browser loads Streamlit."""
    # An upload above this size would be spooled to a temporary file.
    MultiPartParser.spool_max_size = (st.get_option("server.maxUploadSize") + 1) * 2**20
    threading.Thread(target=_prepare, name="rpcore-prepare", daemon=True).start()
    yield


@asynccontextmanager
async def _preparing_and_opening(app: st.App) -> AsyncIterator[None]:
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[_local_url()], daemon=True).start()
    async with preparing(app):
        yield


def _prepare() -> None:
    from rpcore.dashboard.results import four_json
    from rpcore.dashboard.runs import first_screen

    if run := first_screen()[1].value:
        four_json(run)


def _local_url() -> str:
    """Return the address at which a browser on this machine finds the server."""
    host = "localhost" if st.get_option(ADDRESS) in _EVERYWHERE else st.get_option(ADDRESS)
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{st.get_option(PORT)}{_base_path()}"
