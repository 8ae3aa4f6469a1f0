"""Serves plotly.js, and names it in the first page's HTML.

Running that script is the longest step before the first charts. Named there, it is fetched and run
while the browser would otherwise wait for the server.
"""

from dataclasses import dataclass
from pathlib import Path

import plotly
import streamlit as st
from starlette.middleware import Middleware
from starlette.responses import FileResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LIBRARY = f"plotly-{plotly.__version__}.min.js"
"""Its address under the base path. The version in it lets browsers keep it for good."""
_FILE = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"
_TAG = f'<script id="plotly" async src="./{LIBRARY}"></script></head>'.encode()
_OF_THE_ORIGINAL = b"content-length", b"etag", b"last-modified"


@dataclass
class PlotlyScript:
    """ASGI middleware."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        base = f"/{st.get_option('server.baseUrlPath').strip('/')}/".replace("//", "/")
        path = scope["path"] if scope["type"] == "http" else None
        if path == base + LIBRARY:
            response = FileResponse(_FILE, headers={"Cache-Control": "max-age=31536000, immutable"})
            response.chunk_size = 2**23  # each chunk waits its turn with the threads that compute
            await response(scope, receive, send)
        elif path == base:
            await self.app(scope, receive, lambda message: send(_with_tag(message)))
        else:
            await self.app(scope, receive, send)


MIDDLEWARE = [Middleware(PlotlyScript)]


def _with_tag(message: Message) -> Message:
    if "headers" in message:
        kept = [header for header in message["headers"] if header[0] not in _OF_THE_ORIGINAL]
        return {**message, "headers": kept}
    return {**message, "body": message.get("body", b"").replace(b"</head>", _TAG)}
