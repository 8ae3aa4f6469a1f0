"""The whole `rpcore compare` process against two scikit-learn scripts, on 5,000 MNIST rows.

    RPCORE_DATA=FOLDER python -m benchmarks.speed [linear] [mlp] [tree] [--rounds N]

The scripts would run for hours, so a sample of their fits is timed on one core, scaled up, and
credited with a perfect speed-up on all cores. They are not charged for starting, reading,
training scores, RTDR's second level or a report. Exits with 1 if a target is missed.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks import scripts
from benchmarks.timing import compare, held_to, mnist, write_table
from rpcore.engine.execution.local import worker_count
from rpcore.evaluation.results import SweepResult

ROWS, FOLDS = 5000, 5
GRID = (1, 3, 5, 10, 25, 50, 100)
ACCURACY_AT = (3, 10, 50)


@dataclass(frozen=True)
class Workload:
    members: dict[str, int]
    dims: tuple[int, ...]
    sampled: tuple[int, ...]
    """The dimensions at which the scripts are timed. Each stands for equally many."""
    least: int
    """The smallest acceptable speed-up over the plain script."""


WORKLOADS = {
    "linear": Workload({"rpe": 50, "rtdr": 10}, tuple(range(1, 101)), (10, 30, 50, 70, 90), 250),
    "mlp": Workload({"rpe": 50}, GRID, GRID, 4),
    "tree": Workload({"rpe": 50}, GRID, GRID, 5),
}


def flags_for(learner: str, members: dict[str, int], dims: tuple[int, ...]) -> list[str]:
    counts = [f"--{method}-members={count}" for method, count in members.items()]
    choices = f"--methods={','.join(members)}", f"--dims={','.join(map(str, dims))}"
    return [*counts, *choices, f"--learner={learner}", f"--folds={FOLDS}", "--scale=none"]


def seconds_of(function: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def script_seconds(
    learner: str, seed: int, X: np.ndarray, y: np.ndarray, new: np.ndarray
) -> tuple[float, float]:
    """What the plain and the careful script would take for the whole workload."""
    work, plain, careful = WORKLOADS[learner], 0.0, 0.0
    stands_for = len(work.dims) / len(work.sampled)
    for method, members in work.members.items():
        count = members * FOLDS / worker_count(None)
        Z, Z_new = scripts.project(method, work.dims[-1], seed, X, new)
        careful += count * seconds_of(scripts.project, method, work.dims[-1], seed, X, new)
        for d in work.sampled:
            fit = method, learner, d, seed
            plain += count * stands_for * seconds_of(scripts.plain, *fit, X, y, new)
            careful += count * stands_for * seconds_of(scripts.sliced, *fit, Z, y, Z_new)
    return plain, careful


def first_fold(result: SweepResult, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """Training rows, their classes, held-out rows and theirs, centred as rpcore centres them."""
    held = np.isin(np.arange(len(y)), result.splits[0].rows)
    X = X - X[~held].mean(axis=0)
    return X[~held], y[~held], X[held], y[held]


def print_accuracy(learner: str, result: SweepResult, fold: tuple[np.ndarray, ...]) -> None:
    X, y, new, truth = fold
    print(f"  accuracy on the first fold's {len(new):,} rows, rpcore / scikit-learn ± one row-wise")
    print("  standard error of a score; the two sides draw different projections:")
    for method, members in WORKLOADS[learner].members.items():
        scored = result.by_method[method]
        ours = [scored.scores["accuracy"][0, scored.place(d)] for d in ACCURACY_AT]
        predicted = scripts.predictions(method, learner, ACCURACY_AT, members, X, y, new)
        cells = [
            f"d = {d}: {a:.3f} / {b:.3f} ± {(b * (1 - b) / len(new)) ** 0.5:.3f}"
            for d, a, b in zip(ACCURACY_AT, ours, (predicted == truth).mean(axis=1), strict=True)
        ]
        print(f"    {method:5}", "   ".join(cells), flush=True)


def measure(learner: str, rounds: int, table: Path, X: np.ndarray, y: np.ndarray) -> bool:
    work, times, stolen = WORKLOADS[learner], [], []
    compare(table, *flags_for(learner, {"rpe": 1}, (1,)))  # fills the caches, Numba's among them
    # The two sides take turns, so that a machine whose speed drifts treats them alike.
    for seed in range(rounds):
        psutil.cpu_times_percent()
        run = compare(table, *flags_for(learner, work.members, work.dims))
        stolen.append(f"{getattr(psutil.cpu_times_percent(), 'steal', 0):.0f}%")
        fold = first_fold(run.result, X, y)
        with threadpool_limits(1):
            scripts.plain("rpe", learner, 1, seed, *fold[:3])  # a first call is slower
            times.append(
                (run.seconds, run.result.seconds, *script_seconds(learner, seed, *fold[:3]))
            )
    ours, sweep, plain, careful = np.median(times, axis=0)
    met = bool(plain / ours >= work.least)
    ratios = ", ".join(f"{each[2] / each[0]:.1f}" for each in times)
    print(f"\n{learner}: rpcore {ours:.1f} s, of which the sweep {sweep:.1f} s")
    print(
        f"  plain   {plain:6,.0f} s {plain / ours:6.1f}×  {held_to(met, f'{work.least}×')}", end=""
    )
    print(f" (by round: {ratios})\n  careful {careful:6,.0f} s {careful / ours:6.1f}×", flush=True)
    print(f"  of rpcore's time, a virtual machine's host withheld: {', '.join(stolen)}")
    print_accuracy(learner, run.result, fold)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="times are medians over so many")
    given = parser.parse_args()
    if not set(given.workloads) <= set(WORKLOADS) or given.rounds < 1:
        parser.error(f"Name workloads of {', '.join(WORKLOADS)}, and at least one round.")
    pixels, y = mnist(ROWS)
    X = (pixels / 255).round(6)
    print("The scripts' times are scaled up from a sample of fits on one core, and divided by")
    print(f"{worker_count(None)} cores. rpcore's is that of its whole process.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        table = write_table(Path(folder, "mnist.csv"), X, y)
        met = [measure(name, given.rounds, table, X, y) for name in given.workloads or WORKLOADS]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
