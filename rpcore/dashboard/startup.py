"""What a server does as soon as it listens."""

import gc
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

import streamlit as st

from rpcore.dashboard.hosting import own_url

_OF_THE_FIRST_PAGE = "results", "comparing", "actions", "run_list"
_SHORT_TURN = 0.0005
"""Seconds. With Python's usual 0.005, every piece of a served file waits for the imports."""


@asynccontextmanager
async def preparing(app: st.App) -> AsyncIterator[None]:
    """A lifespan: the first screen is made while the browser loads Streamlit."""
    threading.Thread(target=_prepare, name="rpcore-prepare", daemon=True).start()
    yield


@asynccontextmanager
async def preparing_and_opening(app: st.App) -> AsyncIterator[None]:
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[own_url(st.get_option)], daemon=True).start()
    async with preparing(app):
        yield


def _prepare() -> None:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SHORT_TURN)
    gc.disable()  # modules are no garbage, and searching them takes an eighth of this
    try:
        from rpcore.dashboard.showcase import first_screen

        job = first_screen()[1]
        for name in _OF_THE_FIRST_PAGE:
            import_module(f"rpcore.dashboard.{name}")
        if job.value:
            from rpcore.dashboard.results import four_json

            four_json(job.value)
    finally:
        gc.enable()
        sys.setswitchinterval(usual)
