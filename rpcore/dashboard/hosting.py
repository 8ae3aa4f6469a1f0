"""Streamlit's options for the dashboard. What the operator has set wins over rpcore's defaults."""

import os
import re
import socket
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rpcore.errors import InputError

CONFIG = Path(".streamlit", "config.toml")
ADDRESS, PORT, HOSTS = "server.address", "server.port", "server.allowedHosts"
_PUBLIC_NAMES = "browser.serverAddress", "server.corsAllowedOrigins"
_LOOPBACK = "localhost", "127.0.0.1", "::1"
_EVERYWHERE = "", "0.0.0.0", "::"


def server_options(defaults: Path, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The options that rpcore has a say in. From weak to strong: the file of `defaults`, the
    operator's two files, the environment, and what was `chosen` on the command line.

    Streamlit has no rank below the operator's files, so their values are passed on with ours.
    """
    ours, theirs = _read(defaults), dict[str, Any]()
    for path in (Path.home() / CONFIG, Path.cwd() / CONFIG):
        if path.is_file() and not path.samefile(defaults):
            theirs |= _read(path)
    known = [*ours, PORT, HOSTS, *_PUBLIC_NAMES]
    in_environment = {key: text for key in known if (text := os.environ.get(_variable(key)))}
    options = ours | {key: theirs[key] for key in known if key in theirs} | in_environment
    options |= chosen
    options.setdefault(HOSTS, allowed_hosts(options))
    return options


def overrides(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without those from the environment, which Streamlit reads and converts itself."""
    return {key: own for key, own in options.items() if own != os.environ.get(_variable(key))}


def allowed_hosts(options: Mapping[str, Any]) -> list[str]:
    """The names that the server is known to go by. Others may be a web page's DNS rebinding."""
    address = options[ADDRESS]
    if address in _EVERYWHERE:
        return ["*"]
    public = [name for key in _PUBLIC_NAMES for name in _items(options.get(key))]
    names = [urlsplit(name if "//" in name else f"//{name}").hostname for name in public]
    own = [] if address in _LOOPBACK else [address, socket.gethostname()]
    return [*_LOOPBACK, *own, *filter(None, names)]


def own_url(option: Callable[[str], Any]) -> str:
    """Where a browser on this machine finds the server."""
    host = "localhost" if option(ADDRESS) in _EVERYWHERE else option(ADDRESS)
    scheme = "https" if option("server.sslCertFile") else "http"
    path = option("server.baseUrlPath").strip("/")
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{option(PORT)}/{path}"


def guard_hosts() -> None:
    """For `streamlit run`, which has read its options before any of rpcore's code runs."""
    from streamlit import config

    if not config.get_option(HOSTS):
        options = {key: config.get_option(key) or "" for key in (ADDRESS, *_PUBLIC_NAMES)}
        hosts = allowed_hosts(options)
        config.set_option(HOSTS, hosts)
        os.environ[_variable(HOSTS)] = " ".join(hosts)  # for when it reads them again


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(_flattened(tomllib.loads(path.read_text(encoding="utf-8"))))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _variable(key: str) -> str:
    """server.allowedHosts is STREAMLIT_SERVER_ALLOWED_HOSTS."""
    return "STREAMLIT_" + re.sub(r"\.|(?<=[a-z])(?=[A-Z])", "_", key).upper()


def _items(value: Any) -> list[str]:
    return value.split() if isinstance(value, str) else list(value or ())
