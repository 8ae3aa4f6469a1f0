"""What the speed and size benchmarks share: tables as files, and timed `rpcore compare` runs."""

import io
import os
import subprocess
import sys
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from rpcore.evaluation.results import SweepResult
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.files import read_run

RELEASE = "c0a7fcd"
ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class RunResult:
    seconds: float
    """Of the whole process. The sweep's share is `result.seconds`."""
    processor_seconds: float
    """Summed over its threads, and so hardly moved by other work on the machine."""
    peak_gib: float
    """An upper bound: on Linux a process starts with the peak of the one that launched it."""
    result: SweepResult


def compare(table: Path, *flags: str, code: Path = ROOT) -> RunResult:
    """`code` is the folder that holds the package."""
    out = table.with_suffix("")
    command = ["-m", "rpcore", "compare", str(table), "--target", "target", "--out", str(out)]
    # An installed package has its bytecode, so let a checkout keep it too.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(code)}
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *command, *flags],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=environment,
        cwd=code,
    ) as process:
        assert process.stderr
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"rpcore compare failed on {table.name}:\n{messages}")
    result = read_run(InputFile.from_path(out / "run.rpcore")).result
    if result.failures:
        raise SystemExit(f"Methods failed on {table.name}: {result.failures}")
    peak_gib = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return RunResult(seconds, usage.ru_utime + usage.ru_stime, peak_gib, result)


def released_code(folder: Path) -> Path:
    """The release that speed is measured against, from this clone's history."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as file:
        file.extractall(folder / RELEASE, filter="data")
    return folder / RELEASE


def write_table(path: Path, X: np.ndarray, y: np.ndarray) -> Path:
    columns = {f"x{j}": column for j, column in enumerate(X.T)}
    csv.write_csv(pa.table({**columns, "target": y}), path)
    return path


def mnist(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first rows, training rows first, as (rows, 784) bytes and their digits."""
    if "RPCORE_DATA" not in os.environ:
        raise SystemExit("Set RPCORE_DATA to the folder that holds mnist.npz.")
    with np.load(Path(os.environ["RPCORE_DATA"], "mnist.npz")) as arrays:
        X, y = (np.concatenate([arrays[f"{a}_train"], arrays[f"{a}_test"]])[:rows] for a in "Xy")
    return X.reshape(len(X), -1), y


def held_to(met: bool, target: str) -> str:
    return f"{'meets' if met else 'MISSES'} {target}"
