"""The whole `rpcore compare` process against that of release fa027e2, on the same tables.

    RPCORE_DATA=FOLDER python -m benchmarks.waiting [WORKLOAD ...] [--rounds N]

It needs a clone that has the release's commit. Exits with 1 if a target is missed.
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.size import genes
from benchmarks.speed import ROWS, WORKLOADS, flags_for
from benchmarks.timing import ROOT, compare, held_to, mnist, released_code, write_table
from rpcore.data.samples import load_sample

RELEASED_METHODS = ("--methods=pca,rpe,rtdr,pls,pca-budget,none",)
NOT_SLOWER = 0.95
"""Timings of one program differ by this much."""


@dataclass(frozen=True)
class Workload:
    table: Callable[[], tuple[np.ndarray, np.ndarray]]
    flags: tuple[str, ...]
    least: float
    """The smallest acceptable speed-up."""


def tecator() -> tuple[np.ndarray, np.ndarray]:
    sample = load_sample("tecator")
    return sample.X, sample.y


def digits() -> tuple[np.ndarray, np.ndarray]:
    pixels, y = mnist(ROWS)
    return (pixels / 255).round(6), y


def on_digits(learner: str, least: float) -> Workload:
    work = WORKLOADS[learner]
    return Workload(digits, tuple(flags_for(learner, work.members, work.dims)), least)


WAITS = {
    "100x12000": Workload(partial(genes, 100, 12_000), RELEASED_METHODS, 2.5),
    "200x50000": Workload(partial(genes, 200, 50_000), RELEASED_METHODS, 2.5),
    "tecator": Workload(tecator, RELEASED_METHODS, 1.4),
    "mnist-linear": on_digits("linear", 250 / 180),
    "mnist-mlp": on_digits("mlp", NOT_SLOWER),
    "mnist-tree": on_digits("tree", NOT_SLOWER),
    # Each side's own default methods, of which `distilled` may cost half as long again.
    "tecator-defaults": Workload(tecator, (), 1 / 1.5),
    "100x12000-defaults": Workload(partial(genes, 100, 12_000), (), 1 / 1.5),
}


def measure(name: str, rounds: int, folder: Path, release: Path) -> bool:
    work = WAITS[name]
    table, sides = write_table(folder / "table.csv", *work.table()), (release, ROOT)
    for code in sides:  # fills the caches of bytecode and of Numba
        compare(table, *work.flags, "--rpe-members=1", "--rtdr-members=2", code=code)
    # The two sides take turns, so that a machine whose speed drifts treats them alike.
    times = [[compare(table, *work.flags, code=c).seconds for c in sides] for _ in range(rounds)]
    before, now = np.median(times, axis=0)
    met = bool(before / now >= work.least)
    verdict = held_to(met, f"{work.least:.2f}×")
    print(f"{name:20} {before:6.1f} s {now:6.1f} s {before / now:5.2f}×  {verdict}", flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WAITS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="times are medians over so many")
    given = parser.parse_args()
    if not set(given.workloads) <= set(WAITS) or given.rounds < 1:
        parser.error(f"Name workloads of {', '.join(WAITS)}, and at least one round.")
    print(f"{'':20} {'release':>8} {'now':>8}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        release = released_code(folder)
        met = [measure(own, given.rounds, folder, release) for own in given.workloads or WAITS]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
