"""Where the dashboard's files are, and how `rpcore app` serves them."""

import os
import socket
from pathlib import Path

from rpcore.errors import InputError, require

SHELL = Path(__file__).with_name("shell.py")
_PACKAGE = SHELL.parents[1]
ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
"""The folder of `pages` and `.streamlit`: inside the package in a wheel, beside it in a clone."""
SCHEDULER = "RPCORE_SCHEDULER"
"""The environment variable that carries the operator's choice to the pages."""


def serve(port: int | None, address: str | None, browser: bool, scheduler: str | None) -> None:
    from streamlit.web import cli

    from rpcore.dashboard.showcase import first_screen

    flags = [] if browser else ["--server.headless=true"]
    if port is not None:
        require(1 <= port < 2**16, f"--port is a number from 1 to 65535, not {port}.")
        flags.append(f"--server.port={port}")
    _check_free(address or "127.0.0.1", port or 0)
    if address:
        flags.append(f"--server.address={address}")
        flags += [f"--server.allowedHosts={host}" for host in _hosts(address)]
    os.environ.pop(SCHEDULER, None)
    if scheduler is not None:
        from rpcore.execution.cluster import Cluster

        Cluster(scheduler).close()  # a wrong address is the operator's to see, not a user's
        os.environ[SCHEDULER] = scheduler
    os.chdir(ROOT)
    first_screen()  # it runs while the server and the browser start
    cli.main(["run", str(SHELL), *flags], prog_name="streamlit", standalone_mode=False)


def _hosts(address: str) -> list[str]:
    """On every interface, the names under which the machine is reached cannot be known."""
    if address in ("0.0.0.0", "::"):
        return ["*"]
    return [address, "localhost", "127.0.0.1", socket.gethostname()]


def _check_free(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"The dashboard cannot listen on {address}: {error.strerror}. Change --port or "
            "--address."
        ) from None
