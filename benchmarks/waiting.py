"""Times the whole `rpcore compare` process against release c0a7fcd, with default methods.

    python -m benchmarks.waiting [WORKLOAD ...] [--rounds N]

It needs a clone that has the release's commit. It also weighs a saved run of many classes, and
exits with 1 if an aim is missed.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.size import genes
from benchmarks.timing import ROOT, compare, held_to, released_code, write_table
from rpcore.data.samples import load_sample

NOT_SLOWER = 0.97
"""Timings of one program differ by this much."""
MOST_MIB = 50
SAVED_RUN = "saved-run"

Table = tuple[np.ndarray, np.ndarray]


def sample(name: str) -> Table:
    dataset = load_sample(name)
    return dataset.X, dataset.y


WAITS: dict[str, tuple[Callable[[], Table], float]] = {
    "tecator": (partial(sample, "tecator"), NOT_SLOWER),
    "digits": (partial(sample, "digits"), NOT_SLOWER),
    "100x12000": (partial(genes, 100, 12_000), NOT_SLOWER),
    "2000x1000": (partial(genes, 2000, 1000), 1.5),
}
"""Each table, and the smallest acceptable speed-up in processor time."""


def time_against(release: Path, name: str, rounds: int, folder: Path) -> bool:
    build, least = WAITS[name]
    table, sides = write_table(folder / "table.csv", *build()), (release, ROOT)
    for code in sides:  # fills the caches of bytecode and of Numba
        compare(table, "--rpe-members=2", "--rtdr-members=2", code=code)
    # The two sides take turns, so that a machine whose speed drifts treats them alike.
    runs = [[compare(table, code=code) for code in sides] for _ in range(rounds)]
    times = [[(run.processor_seconds, run.seconds) for run in pair] for pair in runs]
    (before, waited_before), (now, waited) = np.median(times, axis=0)
    met = bool(before / now >= least)
    print(
        f"{name:10} processor {before:5.1f} → {now:5.1f} s, clock {waited_before:5.1f} → "
        f"{waited:5.1f} s: {before / now:.2f}× {held_to(met, f'{least}×')}",
        flush=True,
    )
    return met


def weigh_saved_run(folder: Path) -> bool:
    rng, y = np.random.default_rng(0), np.arange(1000) % 200
    X = 0.7 * rng.standard_normal((200, 200))[y] + rng.standard_normal((1000, 200))
    table = write_table(folder / "table.csv", X.round(4), np.char.add("class ", y.astype(str)))
    compare(table)
    mib = (table.with_suffix("") / "run.rpcore").stat().st_size / 2**20
    met = mib < MOST_MIB
    print(f"1,000 × 200 with 200 classes saves as {mib:.1f} MiB: {held_to(met, f'{MOST_MIB} MiB')}")
    return met


def main() -> None:
    names = [*WAITS, SAVED_RUN]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(names)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="times are medians over so many")
    given = parser.parse_args()
    if not set(given.workloads) <= set(names) or given.rounds < 1:
        parser.error(f"Name workloads of {', '.join(names)}, and at least one round.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        release = released_code(folder)
        met = [
            time_against(release, name, given.rounds, folder)
            if name in WAITS
            else weigh_saved_run(folder)
            for name in given.workloads or names
        ]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
