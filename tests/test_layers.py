import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "rpcore"
LAYERS = [
    "cli",
    "dashboard",
    "api",
    "views",
    "papers",
    "storage",
    "models",
    "comparison",
    "verdict",
    "evaluation",
    "execution",
    "reading",
    "data",
    "ensembles",
    "learners",
    "projections",
]


def imports():
    for path in PACKAGE.glob("*/**/*.py"):
        layer = path.relative_to(PACKAGE).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((layer, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield layer, node.module.split(".")


def test_imports_point_down():
    upward = [
        (layer, name)
        for layer, name in imports()
        if name[0] == "rpcore" and name[1:2] and name[1] in LAYERS[: LAYERS.index(layer)]
    ]
    assert not upward


def test_only_the_dashboard_imports_streamlit():
    assert {layer for layer, name in imports() if name[0] == "streamlit"} == {"dashboard"}


def test_the_public_names_load_no_heavy_library():
    code = (
        "import sys; from rpcore import *; import rpcore.cli.flags;"
        "print(*{'streamlit', 'plotly', 'dask', 'distributed', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=PACKAGE.parent, capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b"")
