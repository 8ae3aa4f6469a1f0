"""Measures what a model promises, on rows that its fit never saw.

    RPCORE_DATA=FOLDER python -m benchmarks.models [intervals] [unusual] [ranking]

It prints the tables of docs/models.md. Run it with -m: with this folder on the path, Numba would
import this file in place of the package `coverage`.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.data.samples import load_sample
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.models.fitting import FittedModel, fit_model
from rpcore.models.predicting import prediction_table
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.reading.meaning.matching import NewRows

SETTINGS = Settings(rpe_members=20, rtdr_members=10)


def public(name: str) -> Dataset:
    table = pd.read_csv(Path(os.environ["RPCORE_DATA"]) / "clean" / f"{name}.csv.gz")
    return replace(dataset_from_arrays(table.drop(columns="target"), table["target"]), name=name)


def refits(
    dataset: Dataset, method: str, repeats: int, tell_groups: bool = True
) -> Iterator[tuple[FittedModel, np.ndarray, np.ndarray]]:
    """A model at dimension 10 from each outer fold's training rows, those rows, and the others."""
    for split in make_splits(dataset, Settings(repeats=repeats, seed=1)):
        rows = split.train
        groups = dataset.groups[rows] if dataset.groups is not None and tell_groups else None
        part = replace(dataset, X=dataset.X[rows], y=dataset.y[rows], groups=groups)
        yield fit_model(part, SETTINGS, method, 10), rows, split.test


def predicted(fit: FittedModel, X: np.ndarray) -> pd.DataFrame:
    return prediction_table(fit, NewRows(X, None, ()))


def generated(subjects: int, replicates: int = 1) -> Dataset:
    """Ten factors behind 200 features, and a target with heavy-tailed noise."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((subjects, 10))
    X = factors @ rng.standard_normal((10, 200)) + 3 * rng.standard_normal((subjects, 200))
    y = factors[:, :3].sum(axis=1) + 0.5 * rng.standard_t(3, subjects)
    groups = np.arange(subjects).repeat(replicates)
    X = X[groups] + 0.3 * rng.standard_normal((len(groups), 200))
    return dataset_from_arrays(X, y[groups], "regression", groups if replicates > 1 else None)


def intervals() -> Iterator[dict]:
    tables = [
        (name, public(name), True) for name in ("tecator_fat", "gasoline_octane", "riboflavin")
    ]
    tables += [
        ("generated, heavy-tailed noise", generated(500), True),
        ("generated, 60 subjects × 4, with `--group`", generated(60, 4), True),
        ("the same without `--group`", generated(60, 4), False),
    ]
    for name, dataset, tell_groups in tables:
        row = {"Table": name, "Rows": len(dataset.y)}
        for method in ("pls", "rpe", "rtdr"):
            inside = []
            for fit, _, held in refits(dataset, method, 2, tell_groups):
                table, y = predicted(fit, dataset.X[held]), dataset.y[held]
                inside += list((table["lower"] <= y) & (y <= table["upper"]))
            row[method.upper()] = f"{np.mean(inside):.0%}"
        yield row


def unusual() -> Iterator[dict]:
    names = "golub_leukemia alon_colon riboflavin gasoline_octane tecator_fat ionosphere orl_faces"
    for dataset in [*map(public, names.split()), load_sample("digits")]:
        rng, flags = np.random.default_rng(0), {}
        for fit, rows, held in refits(dataset, "pca", 2):
            for fault, X in spoiled(dataset.X[held], dataset.X[rows].std(axis=0), rng).items():
                flags.setdefault(fault, []).extend(predicted(fit, X)["unusual"])
        shares = {fault: f"{np.mean(flagged):.0%}" for fault, flagged in flags.items()}
        yield {"Table": "{} ({:,} × {:,})".format(dataset.name, *dataset.X.shape), **shares}


def spoiled(X: np.ndarray, spread: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    spike = np.arange(X.shape[1]) == rng.choice(np.flatnonzero(spread), (len(X), 1))
    return {
        "Unchanged": X,
        "Units × 10": X * 10,
        "Columns shuffled": rng.permuted(X, axis=1),
        "Noise of 2 SD": X + 2 * spread * rng.standard_normal(X.shape),
        "One cell off by 50 SD": X + 50 * spread * spike,
        "Half blank": np.where(rng.random(X.shape) < 0.5, np.nan, X),
    }


def ranking() -> Iterator[dict]:
    """Five of 200 independent features make the target; 400 rows; dimension 20; three tables."""
    for method in ("pca", "rpe", "rtdr", "rpe-targeted", "pls", "none"):
        row = {"Method": f"`{method}`"}
        for learner in ("linear", "knn", "tree", "mlp"):
            found = 0
            for seed in range(3):
                rng = np.random.default_rng(seed)
                X = rng.standard_normal((400, 200))
                y = X[:, :5].sum(axis=1) + 0.5 * rng.standard_normal(400)
                settings = replace(SETTINGS, learner=learner, holdout=0.5, seed=seed)
                shares = fit_model(
                    dataset_from_arrays(X, y), settings, method, 20
                ).importance.shares
                found += np.sum(np.argsort(-shares)[:5] < 5)
            row[learner] = f"{found / 3:.1f}"
        yield row


def show(rows: Iterator[dict]) -> None:
    for index, row in enumerate(rows):
        if not index:
            print("\n| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)


if __name__ == "__main__":
    parts: dict[str, Callable] = {part.__name__: part for part in (intervals, unusual, ranking)}
    for name in sys.argv[1:] or parts:
        show(parts[name]())
