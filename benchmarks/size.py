"""Memory and time of `rpcore compare` on large tables, and how the time grows.

    RPCORE_DATA=FOLDER python -m benchmarks.size [wide] [tall] [members] [stored]

Growth is that of the sweep alone, since the process's fixed start-up would flatter it.
Exits with 1 if a target is missed.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import RunResult, compare, held_to, mnist, write_table
from rpcore import RPEClassifier, RTDRClassifier

MOST_GROWTH = 12


def genes(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Two classes that differ in one column of a hundred."""
    X, y = np.random.default_rng(0).standard_normal((rows, columns)), np.arange(rows) % 2
    X[:, ::100] += y[:, None]
    return X.round(4), y


def timed(label: str, table: Path, *flags: str) -> RunResult:
    run = compare(table, "--dims=1-100", *flags)
    print(
        f"  {label:28} {run.seconds:6.1f} s, the sweep {run.result.seconds:6.1f} s, "
        f"peak {run.peak_gib:.2f} GiB",
        flush=True,
    )
    return run


def grows_in_step(small: RunResult, large: RunResult) -> bool:
    growth = large.result.seconds / small.result.seconds
    met = growth <= MOST_GROWTH
    print(f"  ten times as many take {growth:.1f}× as long: {held_to(met, f'{MOST_GROWTH}×')}")
    return met


def tenfold(folder: Path, tables: list[tuple[np.ndarray, np.ndarray]], most_gib: int) -> bool:
    small, large = (
        timed("{:,} × {:,}".format(*X.shape), write_table(folder / "table.csv", X, y))
        for X, y in tables
    )
    fits = large.peak_gib <= most_gib
    print(f"  memory {held_to(fits, f'{most_gib} GiB')}")
    return grows_in_step(small, large) and fits


def wide(folder: Path) -> bool:
    """Columns of a wide table, default methods."""
    return tenfold(folder, [genes(200, 5000), genes(200, 50_000)], most_gib=2)


def tall(folder: Path) -> bool:
    """Rows of MNIST, default methods."""
    return tenfold(folder, [mnist(7000), mnist(70_000)], most_gib=4)


def members(folder: Path) -> bool:
    """Members, on 200 × 5,000."""
    table = write_table(folder / "table.csv", *genes(200, 5000))
    small, large = (
        timed(
            f"{rpe} RPE and {rtdr} RTDR members",
            table,
            *f"--methods=rpe,rtdr --rpe-members={rpe} --rtdr-members={rtdr}".split(),
        )
        for rpe, rtdr in ((50, 10), (500, 100))
    )
    return grows_in_step(small, large)


def stored(folder: Path) -> bool:
    """All that a fitted estimator holds: 200 members, 300 rows, 20,000 features, d = 222."""
    X, y = genes(300, 20_000)
    dense, sizes = 200 * 20_000 * 222 * 8, []
    for kind in (RPEClassifier, RTDRClassifier):
        estimator = kind(n_components=222, n_estimators=200, n_jobs=-1, random_state=0).fit(X, y)
        sizes.append(len(pickle.dumps(estimator)))
        print(f"  {kind.__name__:28} {sizes[-1] / 1e6:6.1f} MB")
    met = max(sizes) < dense / 10
    print(f"  a dense matrix per member is {dense / 1e6:,.0f} MB: {held_to(met, 'a tenth of it')}")
    return met


def main() -> None:
    parts = {part.__name__: part for part in (wide, tall, members, stored)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    chosen, met = parser.parse_args().parts or list(parts), []
    if not set(chosen) <= set(parts):
        parser.error(f"Name parts of {', '.join(parts)}.")
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            print(f"\n{parts[name].__doc__}", flush=True)
            met.append(parts[name](Path(folder)))
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
