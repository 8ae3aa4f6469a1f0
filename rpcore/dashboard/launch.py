"""Where the dashboard's files are, and how `rpcore app` serves them."""

import os
import socket
from pathlib import Path
from typing import Any

from rpcore.dashboard.hosting import ADDRESS, CONFIG, PORT, overrides, server_options
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention

SHELL = Path(__file__).with_name("shell.py")
_PACKAGE = SHELL.parents[1]
ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
"""The folder of `pages` and `.streamlit`: inside the package in a wheel, beside it in a clone."""
SCHEDULER = "RPCORE_SCHEDULER"
"""The environment variable that carries the operator's choice to the pages."""


def serve(port: int | None, address: str | None, browser: bool, scheduler: str | None) -> None:
    require(
        port is None or 1 <= port < 2**16,
        Message("{} is a number from 1 to 65535, not {}.", mention("port"), port),
    )
    chosen: dict[str, Any] = {PORT: port, ADDRESS: address, "server.headless": not browser}
    options = server_options(ROOT / CONFIG, {key: own for key, own in chosen.items() if own})
    _check_free(options[ADDRESS], port or 0)
    os.environ.pop(SCHEDULER, None)
    if scheduler is not None:
        from rpcore.engine.execution.cluster import Cluster

        Cluster(scheduler).close()  # a wrong address is the operator's to see, not a user's
        os.environ[SCHEDULER] = scheduler

    from streamlit import App

    from rpcore.dashboard.plotly_script import MIDDLEWARE
    from rpcore.dashboard.startup import preparing_and_opening

    App(SHELL, lifespan=preparing_and_opening, middleware=MIDDLEWARE).run(config=overrides(options))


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
