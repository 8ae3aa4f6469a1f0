"""Serves the dashboard, and holds its state, its background jobs and its widgets.

Streamlit puts this folder first on `sys.path`, so no module here may share a name with a library.
"""

from importlib.metadata import version
from pathlib import Path

SHELL = Path(__file__).with_name("shell.py")
_PACKAGE = SHELL.parents[1]
ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
"""The folder of `pages` and `.streamlit`: inside the package in a wheel, beside it in a clone."""
SCHEDULER = "RPCORE_SCHEDULER"
"""The environment variable that carries the operator's choice to the pages."""
LIBRARY = f"plotly-{version('plotly')}.min.js"
"""The address of plotly.js under the base path. Its version lets browsers keep it for good."""
COOKIE = "rpcore_workspace"
"""The name of the secret that ties a browser to its work."""
