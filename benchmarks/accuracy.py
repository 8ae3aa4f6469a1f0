"""`--auto --prefer accurate` against the field, and selected RPE against its published error.

    RPCORE_DATA=FOLDER python -m benchmarks.accuracy [PART ...] [--seed N] [--cache FOLDER]

Prints its figures for docs/accuracy.md, and exits with 1 if an aim is missed.
"""

import argparse
import os
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler

from benchmarks.field import RIVALS, Problem
from rpcore import RPEClassifier, compare
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.evaluation.verdict.pooling import corrected_error

CLASSES = ("golub_leukemia", "alon_colon", "ionosphere", "madelon", "orl_faces")
NUMBERS = ("gasoline_octane", "riboflavin", "tecator_fat")
TABLES = CLASSES + NUMBERS
FOLDS, REPEATS = 5, 2
LEVEL_ON, AHEAD_ON = 8, 5
"""Tables on which we aim to be no more than a standard error behind, and to have the best mean."""
_ROUNDING = 1e-9

SELECTED_SPLITS = 40
PUBLISHED_ERROR = 0.0615
"""Cannings and Samworth's method on ionosphere, as quoted in Bergsma and Jamil's discussion."""
TOLERANCE = 0.01


def load(table: str) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.read_csv(Path(os.environ["RPCORE_DATA"], "clean", f"{table}.csv.gz"))
    y = frame.pop("target").to_numpy()
    return frame.to_numpy(float), np.unique(y, return_inverse=True)[1] if table in CLASSES else y


def fold_of(table: str, index: int, seed: int) -> tuple[np.ndarray, ...]:
    """The training rows, their target, the held-out rows and theirs."""
    X, y = load(table)
    kind = RepeatedStratifiedKFold if table in CLASSES else RepeatedKFold
    splitter = kind(n_splits=FOLDS, n_repeats=REPEATS, random_state=seed)
    train, test = list(splitter.split(X, y))[index]
    return X[train], y[train], X[test], y[test]


def score_rival(rival: str, table: str, index: int, seed: int) -> tuple[float, str, float]:
    """Held-out accuracy or R², what the rival chose, and its seconds of processor time."""
    (X, y, held, truth), classify = fold_of(table, index, seed), table in CLASSES
    scaler, started = StandardScaler().fit(X), time.process_time()
    if not classify:
        y, truth = (y - y.mean()) / y.std(), (truth - y.mean()) / y.std()
    with one_blas_thread():
        X, held = scaler.transform(X), scaler.transform(held)
        predicted, choice = RIVALS[rival](Problem(X, y, held, classify, 1000 * seed + index))
    score = (accuracy_score if classify else r2_score)(truth, predicted)
    return float(score), choice, time.process_time() - started


def score_ours(table: str, index: int, seed: int) -> tuple[float, str, float]:
    """The same for `--auto --prefer accurate`, which gets the features as they are."""
    (X, y, held, truth), classify = fold_of(table, index, seed), table in CLASSES
    task, started = "classification" if classify else "regression", time.process_time()
    result = compare(
        X, y, task=task, auto=True, prefer="accurate", seed=1000 * seed + index, jobs=1
    )
    predicted = result.fit().predict(held)
    score = (accuracy_score if classify else r2_score)(truth, predicted)
    chosen = result.summary["recommendation"] or {"method": "nothing"}
    return float(score), chosen["method"], time.process_time() - started


def selected_error(candidates: int, seed: int) -> float:
    X, held, y, truth = train_test_split(*load("ionosphere"), train_size=100, random_state=seed)
    model = RPEClassifier(
        "qda", 5, 100, n_candidates=candidates, voting="threshold", random_state=seed
    )
    return 1 - model.fit(X, y).score(held, truth)


def against_the_field(tables: list[str], seed: int, memory: Memory, parallel: Parallel) -> bool:
    contenders = {"rpcore": memory.cache(score_ours)}
    contenders |= {name: partial(memory.cache(score_rival), name) for name in RIVALS}
    print_row("Table", *contenders, "Lead ± SE", "Our usual choice")
    print_row(*["---"] * (len(contenders) + 3))
    leads, seconds = [], Counter[str]()
    for table in tables:
        scores, usual = {}, {}
        for name, score in contenders.items():
            folds = range(FOLDS * REPEATS)
            runs = parallel(delayed(score)(table, i, seed) for i in folds)
            values, choices, times = zip(*runs, strict=True)
            scores[name], usual[name] = np.array(values), Counter(choices).most_common(1)[0][0]
            seconds[name] += sum(times)
        lead, error = lead_over_best(*scores.values())
        leads.append((lead, error))
        means = (f"{values.mean():.3f}" for values in scores.values())
        print_row(table, *means, f"{lead:+.4f} ± {error:.4f}", usual["rpcore"])
    level = sum(lead >= -error for lead, error in leads)
    ahead = sum(lead > _ROUNDING for lead, _ in leads)
    clear = sum(lead > error for lead, error in leads)
    print(f"\nWithin one SE or better: {level}. Best mean: {ahead}. Ahead by over one SE: {clear}.")
    print("Processor seconds:", ", ".join(f"{name} {s:.0f}" for name, s in seconds.items()), "\n")
    return (level >= LEVEL_ON and ahead >= AHEAD_ON) or len(tables) < len(TABLES)


def lead_over_best(ours: np.ndarray, *rivals: np.ndarray) -> tuple[float, float]:
    """Over the rival with the best mean, with Nadeau and Bengio's standard error."""
    differences = ours - max(rivals, key=np.mean)
    return float(differences.mean()), corrected_error(differences, 1 / (FOLDS - 1))


def against_the_paper(seed: int, memory: Memory, parallel: Parallel) -> bool:
    print_row("Candidates", "Error ± SE")
    print_row("---", "---")
    seeds, means = range(1000 * seed, 1000 * seed + SELECTED_SPLITS), {}
    for candidates in (1, 50):
        errors = parallel(delayed(memory.cache(selected_error))(candidates, s) for s in seeds)
        means[candidates], error = np.mean(errors), np.std(errors, ddof=1) / len(errors) ** 0.5
        print_row(candidates, f"{means[candidates]:.2%} ± {error:.2%}")
    print_row("50, published", f"{PUBLISHED_ERROR:.2%}")
    return bool(abs(means[50] - PUBLISHED_ERROR) <= TOLERANCE)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> int:
    parts = [*TABLES, "selected"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--cache", help="keeps each fold's score; empty it when the code changes")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)!r}. Choose from {', '.join(parts)}.")
    if "RPCORE_DATA" not in os.environ:
        parser.error("Set RPCORE_DATA to the folder that holds clean/NAME.csv.gz.")
    asked, met = options.parts or parts, []
    shared = options.seed, Memory(options.cache, verbose=0), Parallel(options.jobs)
    if tables := [part for part in asked if part in TABLES]:
        met.append(against_the_field(tables, *shared))
    if "selected" in asked:
        met.append(against_the_paper(*shared))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
