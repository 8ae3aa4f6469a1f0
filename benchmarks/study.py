"""How the verdict fares on related rows, with default methods and no flags, and what that costs.

    python -m benchmarks.study [--tables N] [--jobs N] [--only TEXT]

Prints the tables of docs/studies.md, and exits with 1 if an aim is missed.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binom
from sklearn.metrics import r2_score

from benchmarks.verdict import LEVEL, header, row
from rpcore import compare
from rpcore.errors import InputError
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import read_dataset

FEATURES, FRESH = 40, 10
"""The fresh table has so many times the rows."""
Table = tuple[pd.DataFrame, np.ndarray]
Study = Callable[[np.random.Generator, np.ndarray, int], Table]
"""Draws a table from the features' loadings on the target, and a multiple of its usual size."""


def _frame(X: np.ndarray, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("g").assign(**columns)


def subjects(rng: np.random.Generator, loadings: np.ndarray, size: int, names: str = "") -> Table:
    subject = rng.permutation(np.arange(90 * size) // 3)
    y = rng.standard_normal(30 * size)[subject]
    X = np.outer(y, loadings) + rng.standard_normal((30 * size, FEATURES))[subject]
    X += 0.3 * rng.standard_normal(X.shape)
    visits = pd.Series(subject).groupby(subject).cumcount()
    ids = [names.format(*pair) for pair in zip(subject, visits, strict=True)]
    return _frame(X, sample=ids) if names else _frame(X), y


def days(rng: np.random.Generator, loadings: np.ndarray, size: int) -> Table:
    """Return the first 100 days or, at any larger size, the next 100."""
    walks = np.random.default_rng(rng.bit_generator.seed_seq).standard_normal((200, FEATURES + 1))
    y = walks[:, 0].cumsum()
    X = walks[:, 1:].cumsum(axis=0) + 5 * np.outer(y, loadings)
    some = slice(100) if size == 1 else slice(100, None)
    return _frame(X[some]), y[some]


def batches(rng: np.random.Generator, loadings: np.ndarray, size: int) -> Table:
    plate = np.arange(96 * size) // 16
    y = rng.standard_normal(6 * size)[plate] + rng.standard_normal(len(plate))
    X = np.outer(y, loadings) + rng.standard_normal((6 * size, FEATURES))[plate]
    return _frame(X + rng.standard_normal(X.shape), plate=plate), y


def aged(rng: np.random.Generator, loadings: np.ndarray, size: int, curved: bool = False) -> Table:
    age, rest = rng.standard_normal((2, 100 * size))
    effect = age + curved * age**2
    X = np.outer(effect, np.linspace(-1, 1, FEATURES)) + np.outer(rest, loadings)
    return _frame(X + rng.standard_normal(X.shape), age=age), effect + rest


def independent(rng: np.random.Generator, loadings: np.ndarray, size: int) -> Table:
    y = rng.standard_normal(60 * size)
    X = np.outer(y, loadings / 2) + rng.standard_normal((len(y), FEATURES))
    return _frame(X, sample=[f"S{n:03}" for n in range(len(y))]), y


STUDIES: dict[str, Study] = {
    "30 subjects × 3, in the names": partial(subjects, names="P{:02}_visit{}.raw"),
    "30 subjects × 3, without ids": subjects,
    "100 days of random walks": days,
    "6 batches of 16": batches,
    "features that follow age, `--covariate age`": aged,
    "the same, along a curve": partial(aged, curved=True),
    "60 independent rows": independent,
}


def judged(study: Study, strength: float, seed: int) -> tuple[bool, float, float]:
    """Return whether a signal is claimed and, if so, how well both intervals hold on fresh rows."""
    rng = np.random.default_rng([seed, bool(strength)])
    loadings = strength * rng.standard_normal(FEATURES)
    (X, y), (fresh, truth) = (study(rng, loadings, size) for size in (1, FRESH))
    result = compare(X, y, covariates="age" if "age" in X else None, seed=seed, jobs=1)
    if not (advice := result.summary["recommendation"]) or not strength:
        return bool(advice), np.nan, np.nan
    with warnings.catch_warnings(action="ignore"):
        predicted = result.fit().predict_table(fresh)
    low, high = advice["interval"]
    covered = np.mean((predicted["lower"] <= truth) & (truth <= predicted["upper"]))
    return True, float(low <= r2_score(truth, predicted["prediction"]) <= high), float(covered)


def ordinary_tables(seed: int) -> Iterator[pd.DataFrame]:
    """Yield tables of independent rows, in ways that could be mistaken for a design."""
    rng = np.random.default_rng(seed)
    for rows in (24, 60, 300):
        y, at = rng.standard_normal(rows), np.arange(rows)
        X = np.outer(y, rng.standard_normal(FEATURES)) + rng.standard_normal((rows, FEATURES))
        kinds = np.where(y > 0, "case", "control")
        dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(rows), "D")
        yield _frame(X, target=y).sort_values("target")
        yield _frame(
            X, age=rng.integers(20, 40, rows), sex=rng.choice(["f", "m"], rows), label=kinds
        )
        yield _frame(X, sample=[f"{kinds[n]}_{n}" for n in at], label=kinds).sort_values("label")
        yield _frame(X, well=[f"{'ABCDEFGH'[n % 8]}{n // 8 + 1}" for n in at], target=y)
        yield _frame(X, id=[f"GSM{1000 + n}" for n in at], date=dates, status=kinds)
        yield _frame(rng.poisson(np.exp(X / 3)), diagnosis=kinds)


def misread(table: pd.DataFrame) -> str:
    """Name what is taken or asked about a table that has no design; "" if nothing is."""
    try:
        dataset = read_dataset(InputFile("t.csv", table.to_csv(index=False).encode()))
    except InputError:
        return "questioned"
    design = dataset.design
    return "grouped" if design.subjects or design.batch else "ordered" if design.time else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=20, help="of each study, with a signal")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; default: all cores")
    parser.add_argument("--only", default="", help="the studies whose label has this text")
    given, claims = parser.parse_args(), []
    seeds = range(given.tables)
    found = pd.Series([misread(table) for seed in seeds for table in ordinary_tables(seed)])
    header("Ordinary tables", "Grouped", "Ordered", "Questioned")
    row(len(found), *((found == how).sum() for how in ("grouped", "ordered", "questioned")))
    header("Study", "False claims", "Signal found", "Score covered", "Rows in the 90% interval")
    for label, study in (pair for pair in STUDIES.items() if given.only in pair[0]):
        noise, signal = (
            np.array(Parallel(given.jobs)(delayed(judged)(study, strength, s) for s in some))
            for strength, some in ((0.0, range(2 * given.tables)), (0.4, seeds))
        )
        claims += list(noise[:, 0])
        counts = (f"{runs[:, 0].sum():.0f} of {len(runs)}" for runs in (noise, signal))
        row(label, *counts, *(f"{share:.0%}" for share in np.nanmean(signal[:, 1:], axis=0)))
    is_met = sum(claims) <= binom.ppf(0.975, len(claims), LEVEL) and (found != "").mean() <= 0.02
    print(f"\nFalse claims: {np.mean(claims):.1%}.", "The aims are met." if is_met else "Missed.")
    return not is_met


if __name__ == "__main__":
    sys.exit(main())
