"""How often the verdict sees something in noise, and how often it misses what is there.

    RPCORE_DATA=FOLDER python -m benchmarks.verdict [PART ...] [--tables N] [--jobs N]

Prints the tables of docs/evaluation.md, and exits with 1 if an aim is missed.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from rpcore.comparison.running import run_comparison
from rpcore.data.dataset import Dataset, Schema
from rpcore.data.generators import gaussian_mixture, off_axis
from rpcore.evaluation.settings import settings_from
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset
from rpcore.verdict.judging import Verdict, judge

ROWS, FEATURES = 60, 500
MOST_FALSE, FEWEST_FOUND = 0.1, 0.8
QUICK = "pca,pls,none"
"""The ensembles would take ten times as long."""

Tables = Callable[..., Dataset]


def noise(seed: int, target: str = "even", replicates: int = 1) -> Dataset:
    """Features that say nothing of the target. A subject's replicates are nearly identical."""
    rng, subjects = np.random.default_rng(seed), np.arange(ROWS) // replicates
    count = ROWS // replicates
    X = rng.standard_normal((count, FEATURES))[subjects]
    X += 0.01 * rng.standard_normal(X.shape)
    y = {
        "even": rng.permutation(np.arange(count) % 2),
        "uneven": rng.permutation(np.arange(count) % 5 // 4),
        "skewed": rng.lognormal(size=count),
    }[target][subjects]
    schema = Schema(tuple(f"feature{column + 1}" for column in range(FEATURES)))
    dataset = Dataset("Noise", X, y, schema, "target", () if target == "skewed" else ("A", "B"))
    return replace(dataset, groups=subjects, group_name="subject") if replicates > 1 else dataset


def public(name: str, seed: int) -> Dataset:
    path = Path(os.environ["RPCORE_DATA"], "clean", f"{name}.csv.gz")
    return read_dataset(InputFile.from_path(path), ReadOptions(target="target"))


DESIGNS: dict[str, tuple[Tables, dict[str, Any]]] = {
    "classes of 48 and 12": (partial(noise, target="uneven"), {}),
    "a log-normal number": (partial(noise, target="skewed"), {}),
    "by ROC AUC": (noise, {"metric": "roc_auc"}),
    "2 folds": (noise, {"folds": 2}),
    "3 repeats": (noise, {"repeats": 3}),
    "hold-out of 25%": (noise, {"holdout": 0.25}),
    "time-ordered": (noise, {"ordered": True}),
    "20 subjects × 3 rows, grouped": (partial(noise, replicates=3), {}),
}
SIGNALS: dict[str, tuple[Tables, dict[str, Any], str]] = {
    "off-axis": (off_axis, {"methods": "pca,pls", "dims": "1-3"}, "PLS wins"),
    "off-axis, default methods": (off_axis, {"learner": "knn", "dims": "1-3"}, "PLS wins"),
    "off-axis, 2 features": (
        partial(off_axis, features=2),
        {"methods": "pca,rtdr", "dims": "1"},
        "RTDR wins",
    ),
    "tecator_fat": (
        partial(public, "tecator_fat"),
        {"methods": "pca,rpe,rtdr", "dims": "1"},
        "RTDR wins",
    ),
    "Gaussian mixture, 150 × 200": (
        partial(gaussian_mixture, 150, 200),
        {"dims": "1-5"},
        "PCA is as good and simpler",
    ),
}


def verdict_on(tables: Tables, seed: int, choices: dict[str, Any]) -> Verdict:
    return judge(run_comparison(tables(seed=seed), settings_from(seed=seed, **choices), jobs=1))


def verdicts_on(tables: Tables, count: int, jobs: int, **choices: Any) -> list[Verdict]:
    return Parallel(jobs)(delayed(verdict_on)(tables, seed, choices) for seed in range(count))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def few_are_false(label: str, verdicts: list[Verdict]) -> bool:
    beating = sum(verdict.beats_chance for verdict in verdicts)
    row(label, beating, sum(verdict.winner is not None for verdict in verdicts))
    return sum(bool(v.beats_chance or v.winner) for v in verdicts) <= MOST_FALSE * len(verdicts)


def on_noise(count: int, jobs: int) -> bool:
    header(f"Of {count} noise tables", "Beat guessing", "Have a winner")
    verdicts = verdicts_on(noise, count, jobs)
    met = few_are_false("two even classes, all defaults", verdicts)
    pca = [next(s for s in verdict.standings if s.method == "pca") for verdict in verdicts]
    print(
        f"\nPCA's mean accuracy: {np.mean([s.at_dimension for s in pca]):.3f} at its recommended "
        f"dimension, {np.mean([s.score for s in pca]):.3f} corrected."
    )
    return met


def on_designs(count: int, jobs: int) -> bool:
    header(f"Of {count} noise tables, with {QUICK}", "Beat guessing", "Have a winner")
    met = [
        few_are_false(label, verdicts_on(tables, count, jobs, methods=QUICK, **choices))
        for label, (tables, choices) in DESIGNS.items()
    ]
    return all(met)


def on_signals(count: int, jobs: int) -> bool:
    count, met = max(count // 5, 1), True
    header("Table", "Settings", "Right verdict", f"Of {count} seeds", "Otherwise")
    for label, (tables, choices, right) in SIGNALS.items():
        headlines = [verdict.headline for verdict in verdicts_on(tables, count, jobs, **choices)]
        others = Counter(text for text in headlines if not text.startswith(right))
        flags = " ".join(f"--{name} {value}" for name, value in choices.items())
        row(label, f"`{flags}`", right, count - others.total(), " ".join(others))
        met &= count - others.total() >= FEWEST_FOUND * count
    return met


def on_public(count: int, jobs: int) -> bool:
    header("Table", "Beats guessing", "Verdict")
    met = True
    for name in "golub_leukemia", "tecator_fat":
        verdict = verdict_on(partial(public, name), 0, {})
        row(name, "yes" if verdict.beats_chance else "no", verdict.text)
        met &= verdict.beats_chance
    return met


PARTS = {"noise": on_noise, "designs": on_designs, "signals": on_signals, "public": on_public}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--tables", type=int, default=100, help="noise tables of each kind")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; default: all cores")
    given = parser.parse_args()
    parts = given.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if {"signals", "public"} & set(parts) and not os.environ.get("RPCORE_DATA"):
        parser.error("signals and public need RPCORE_DATA, the folder of public tables")
    missed = [part for part in parts if not PARTS[part](given.tables, given.jobs)]
    print(f"\nAims missed: {', '.join(missed)}." if missed else "\nEvery aim is met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
