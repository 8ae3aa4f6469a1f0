"""Measures what a model promises, on rows that its fit never saw.

    RPCORE_DATA=FOLDER python -m benchmarks.models [intervals] [unusual] [ranking] [memory]

`memory` needs no public data, but 2 GB of temporary files, and fails if a command passes 1 GiB.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rpcore.data.dataset import Dataset, only_rows
from rpcore.data.samples import load_sample
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.model.fitting import fit_model
from rpcore.model.model import FittedModel
from rpcore.model.predicting import predict_rows, prediction_table
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.reading.meaning.matching import NewRows

SETTINGS = Settings(rpe_members=20, rtdr_members=10)
ROWS, WIDTH, MOST_MIB = 1_000_000, 384, 1024


def public(name: str) -> Dataset:
    table = pd.read_csv(Path(os.environ["RPCORE_DATA"]) / "clean" / f"{name}.csv.gz")
    return replace(dataset_from_arrays(table.drop(columns="target"), table["target"]), name=name)


def refits(
    dataset: Dataset, method: str, repeats: int, tell_groups: bool = True
) -> Iterator[tuple[FittedModel, np.ndarray, np.ndarray]]:
    """A model at dimension 10 from each outer fold's training rows, those rows, and the others."""
    for split in make_splits(dataset, Settings(repeats=repeats, seed=1)):
        rows = split.train
        part = only_rows(dataset, rows)
        yield fit_model(part, SETTINGS, method, 10), rows, split.test


def predicted(fit: FittedModel, X: np.ndarray) -> pd.DataFrame:
    rows = NewRows(X, None, ())
    return prediction_table(fit, rows, predict_rows(fit, rows))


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
    for method in ("pca", "rpe", "rtdr", "rpe-targeted", "pls", "distilled", "panel", "none"):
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
                ).predictor.importance.shares
                found += np.sum(np.argsort(-shares)[:5] < 5)
            row[learner] = f"{found / 3:.1f}"
        yield row


def memory() -> Iterator[dict]:
    """Peak resident memory of the whole command, on float32 rows that are made up."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = next(embeddings())[:2000]
        np.save(folder / "few.npy", rows)
        labelled = pd.DataFrame(rows, columns=[f"col{n + 1}" for n in range(WIDTH)])
        labelled.assign(target=rows[:, 0] > 0).to_parquet(folder / "few.parquet")
        peak_mib(folder, "fit few.npy --method pca --dim 32 --out reducer")
        peak_mib(folder, "fit few.parquet --method pls --dim 2 --out classifier")
        for title, path, write in [
            (".npy", folder / "rows.npy", write_npy),
            ("Parquet, 384 columns in one row group", folder / "rows.parquet", write_columns),
            ("Parquet, a column of lists", folder / "rows.parquet", write_lists),
        ]:
            write(path)
            peaks = {
                "transform": peak_mib(folder, f"transform reducer {path.name} --out out.npy"),
                "predict": peak_mib(folder, f"predict classifier {path.name} --out out.parquet"),
            }
            path.unlink()
            yield {"Input": title, **{f"`{name}`": f"{mib:.0f} MiB" for name, mib in peaks.items()}}
            if max(peaks.values()) > MOST_MIB:
                sys.exit(f"That is above {MOST_MIB:,} MiB.")


def embeddings() -> Iterator[np.ndarray]:
    rng, spread = np.random.default_rng(0), np.arange(1, WIDTH + 1, dtype=np.float32) ** -0.5
    for _ in range(20):
        yield rng.standard_normal((ROWS // 20, WIDTH), dtype=np.float32) * spread


def write_npy(path: Path) -> None:
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (ROWS, WIDTH)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in embeddings():
            block.tofile(file)


def write_columns(path: Path) -> None:
    """In one row group, as pandas writes a million rows: the hardest case for a reader."""
    names = [f"col{n + 1}" for n in range(WIDTH)]
    blocks = [pa.table(list(block.T.copy()), names) for block in embeddings()]
    pq.write_table(pa.concat_tables(blocks), path, use_dictionary=False)


def write_lists(path: Path) -> None:
    lists = [pa.FixedSizeListArray.from_arrays(block.ravel(), WIDTH) for block in embeddings()]
    pq.write_table(pa.table({"embedding": pa.chunked_array(lists)}), path, use_dictionary=False)


def peak_mib(folder: Path, command: str) -> float:
    """Through a small parent, since a child's peak starts at its parent's."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    words = [sys.executable, "-c", parent, sys.executable, "-m", "rpcore", *command.split()]
    paths = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(words, cwd=folder, env=paths, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return int(done.stdout.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)


def show(rows: Iterator[dict]) -> None:
    for index, row in enumerate(rows):
        if not index:
            print("\n| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)


if __name__ == "__main__":
    parts: dict[str, Callable] = {
        part.__name__: part for part in (intervals, unusual, ranking, memory)
    }
    for name in sys.argv[1:] or parts:
        show(parts[name]())
