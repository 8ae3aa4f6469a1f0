"""The default methods on a large sparse table of counts: time and peak memory.

python -m benchmarks.sparse [--rows 20000] [--features 60000] [--no-target]
"""

import argparse
import resource
import time

import numpy as np
from scipy import sparse

from rpcore.data.dataset import Dataset, Schema
from rpcore.engine.targets import no_target
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import settings_for

ENTRIES, CLASSES = 300, 8


def counts(rows: int, features: int, has_target: bool) -> Dataset:
    """Some features are far commoner than others, and each class favours a few of them."""
    rng = np.random.default_rng(0)
    y = rng.integers(CLASSES, size=rows)
    usual = rng.lognormal(0, 1.5, features)
    columns = np.empty((rows, ENTRIES), np.int32)
    for k in range(CLASSES):
        shares = usual * np.where(rng.random(features) < 0.02, 3, 1)
        columns[y == k] = rng.choice(features, (np.sum(y == k), ENTRIES), p=shares / shares.sum())
    values = 1.0 + rng.poisson(1, columns.size)
    starts = np.arange(rows + 1, dtype=np.int32) * ENTRIES
    X = sparse.csr_array((values, columns.ravel(), starts), shape=(rows, features))
    X.sum_duplicates()
    schema = Schema(tuple(f"gene{column}" for column in range(features)))
    if not has_target:
        return Dataset("counts", X, no_target(rows), schema, None)
    return Dataset("counts", X, y, schema, "type", tuple(f"type{k}" for k in range(CLASSES)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--features", type=int, default=60_000)
    parser.add_argument("--no-target", action="store_true")
    arguments = parser.parse_args()
    dataset = counts(arguments.rows, arguments.features, not arguments.no_target)
    settings = settings_for(dataset.task, log=True, library_size=True)
    started = time.perf_counter()
    done = run_comparison(dataset, settings)
    result, verdict = done.result, done.verdict
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    print(verdict.text, *result.notes, sep="\n")
    print(f"{'shared':12}{sum(split.seconds for split in result.splits):7.1f} s of work")
    for standing in verdict.standings:
        work = result.by_method[standing.method].seconds.sum()
        print(f"{standing.method:12}{work:7.1f} s of work, {result.metric} {standing.pooled:.3f}")
    print(f"{seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    print(f"{usage.ru_maxrss / 2**20:.2f} GiB at the peak")  # Linux counts in KiB


if __name__ == "__main__":
    main()
