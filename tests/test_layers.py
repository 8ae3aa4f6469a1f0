import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "rpcore"
LAYERS = [
    "cli",
    "dashboard",
    "api",
    "report",
    "papers",
    "storage",
    "model",
    "evaluation",
    "reading",
    "data",
    "engine",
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


def test_no_modules_import_each_other():
    """An import inside a function counts too, and so does `from package import module`."""
    needs = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        needs[name] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                needs[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                needs[name] |= {node.module, *(f"{node.module}.{a.name}" for a in node.names)}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_the_core_mentions_settings_and_spells_no_flag():
    def spelled(path):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        declared = {id(n.value) for n in ast.walk(tree) if getattr(n, "arg", "") == "flag"}
        texts = (n for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in declared)
        return [n.value for n in texts if re.search(r"[ (]--[a-z]{2}", str(n.value))]

    core = (path for layer in LAYERS[2:] for path in (PACKAGE / layer).rglob("*.py"))
    assert not [text for path in core if path.name != "command.py" for text in spelled(path)]


def test_no_f_string_words_a_mention():
    found = [
        f"{path.name}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FormattedValue)
        and re.search(r"mention\(|Message\(|\.message\b", ast.unparse(node))
    ]
    assert not found


def test_only_the_dashboard_imports_streamlit():
    assert {layer for layer, name in imports() if name[0] == "streamlit"} == {"dashboard"}


def test_the_public_names_load_no_heavy_library():
    code = (
        "import sys; from rpcore import *; import rpcore.cli.flags;"
        "print(*{'streamlit', 'plotly', 'dask', 'distributed', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=PACKAGE.parent, capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b"")
