"""Whole processes, in awkward surroundings."""

import json
import os
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from rpcore.cli import main

ROOT = Path(__file__).parents[2]
QUICK = ["--methods", "pca", "--dims", "1-3", "--out", "out"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's pipes and names")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, planted):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    dataset = planted()
    pd.DataFrame(dataset.X).add_prefix("größe").assign(y=dataset.y).to_csv("t.csv", index=False)


def rpcore(*arguments, **how):
    return subprocess.run([sys.executable, "-m", "rpcore", *arguments], **how)


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", "t.csv", "--json"]])
def test_a_closed_pipe_ends_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = rpcore(*arguments, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_closed_pipe_costs_no_file():
    reading, writing = os.pipe()
    os.close(reading)
    assert rpcore("compare", "t.csv", *QUICK, stdout=writing, stderr=writing).returncode == 0
    os.close(writing)
    assert len(list(Path("out").iterdir())) == 6


def test_a_name_that_is_not_utf_8_goes_through_to_a_command_that_runs(monkeypatch):
    Path("t.csv").rename(name := os.fsdecode(b"caf\xe9.csv"))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert rpcore("compare", name, *QUICK, stdout=subprocess.DEVNULL).returncode == 0
    line = json.loads(Path("out/summary.json").read_text())["recommendation"]["command"]
    subprocess.run(f"{sys.executable} -m {line}", shell=True, check=True, capture_output=True)
    assert main(["predict", shlex.split(line)[-1], name, "--out", f"{name}.out"]) == 0
    assert len(pd.read_csv(f"{name}.out")) == 120


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_stopped_run_leaves_the_earlier_files(stop, code):
    assert main(["compare", "t.csv", *QUICK]) == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    line = [sys.executable, "-m", "rpcore", "compare", "t.csv", "--repeats", "200", "--out", "out"]
    # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed
    ) as process:
        process.stdout.readline()
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    "line", ["compare gone.csv", "fit gone.csv --auto", "report gone", "predict gone t.csv"]
)
def test_a_folder_that_takes_no_bytes_is_found_before_anything_is_read(line, capsys):
    import resource

    # Permissions would not stop root.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        code = main([*line.split(), "--out", "full/results"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 2 and "cannot be written" in capsys.readouterr().err
