"""Adds the fixtures of the current format version that are missing. It never replaces one."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import sparse

from rpcore import compare, load_model
from rpcore.engine.learners.tree import Forest
from rpcore.evaluation.settings import settings_for
from rpcore.model.fitting import fit_auto, fit_model
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.storage.archive import VERSION
from rpcore.storage.files import model_bytes

FOLDER = Path(__file__).parents[1] / "models" / "fixtures" / f"v{VERSION}"
ROWS, BANDS, DIMENSION = 48, 14, 9
SMALL = {
    "dims": (1, 3, DIMENSION),
    "rpe_members": 3,
    "rtdr_members": 2,
    "candidates": 2,
    "folds": 2,
}
SPECTRAL = {
    "scale": "pareto",
    "log": True,
    "library_size": True,
    "snv": True,
    "derivative": 1,
    "window": 5,
    "wavelengths": (910, 1030),
}
MODELS = {
    "pca-linear": ("pca", "amount", SPECTRAL),
    "pls-quadratic": ("pls", "grade", {"learner": "quadratic"}),
    "rpe-knn": ("rpe", "amount", {"learner": "knn"}),
    "rpe-targeted-mlp": ("rpe-targeted", "grade", {"learner": "mlp"}),
    "rpe-selected-qda": ("rpe-selected", "passed", {"learner": "qda"}),
    "rtdr-linear": ("rtdr", "grade", {}),
    "rotation-tree": ("rotation", "amount", {"learner": "tree"}),
    "forest-tree": ("forest", "grade", {}),
    "distilled-kernel": ("distilled", "amount", {"learner": "kernel"}),
    "panel-uneven": ("panel", "rare", {}),
    "average": ("average", "passed", {}),
    "wild-pls": ("pls", "amount", {}),
    "coded-pls": ("pls", "grade", {}),
    "smooth-pca": ("pca", "amount", {}),
    "sparse-rtdr": ("rtdr", "grade", {"log": True, "library_size": True}),
    "ordered-pls": ("pls", "amount", {"ordered": True}),
    "auto": ("distilled", "passed", {"auto": True, "dims": (DIMENSION,)}),
    "study-knn": ("pls", "both", {"learner": "knn", "paired": True}),
    "no-target-bits": ("pca-rotated", None, {"bits": (3,)}),
    "no-target-codebook": ("pca-rotated", None, {"bits": (3,), "distance": "cosine"}),
    "no-target-rtdr": ("rtdr", None, {"distance": "cosine"}),
    "no-target-truncate": ("truncate", None, {}),
    "sparse-no-target": ("pca", None, {}),
}
"""By name: method, target and settings. A name's first word may ask for a kind of table."""
RUNS = {
    "regression": ("amount", {"methods": "pca,distilled,panel,none"}),
    "regression-ordered": ("amount", {"methods": "pca", "ordered": True}),
    "classification": ("grade", {"methods": "pca,rtdr", "groups": np.arange(ROWS) // 2}),
    "classification-loo": ("rare", {"methods": "pls", "folds": "loo"}),
    "classification-auto": ("passed", {"methods": "pls", "auto": True}),
    "regression-several": ("both", {"methods": "pls", "covariates": np.arange(ROWS) * 7 % 11}),
    "no-target": (None, {"methods": "pca,truncate", "neighbours": 3}),
}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    bands = (5 + rng.standard_normal((rows, BANDS))).round(3)
    X = pd.DataFrame(bands, columns=[str(900 + 10 * band) for band in range(BANDS)])
    amount = X["920"] - X["950"]
    X = X.mask(rng.random(X.shape) < 0.03).assign(site=rng.choice(["Huế", "=north"], rows))
    return X, {
        "amount": amount,
        "grade": np.array(["low", "<b>mid", "top"])[np.digitize(amount, [-0.6, 0.6])],
        "passed": np.where(amount > 0, "yes", "no"),
        "rare": np.where(amount > amount.quantile(0.8), "yes", "no"),
        "both": pd.DataFrame({"amount": amount, "level": bands[:, 0]}),
        None: None,
    }


def counts(X):
    return sparse.csr_array((X.drop(columns="site").fillna(0) - 5).clip(lower=0).to_numpy())


def smooth(X):
    """Each row becomes a level and a slope, with its blanks where they were."""
    bands = X.drop(columns="site")
    curves = bands.mean(axis=1).to_numpy()[:, None] * np.linspace(1, 1.2, BANDS) + bands / 100
    return curves.assign(site=X["site"])


def coded(X):
    return X.assign(**{"920": X["920"].mask(X.index % 5 == 1, -999)})


def study(X):
    return X.assign(patient=[f"P{row // 2}" for row in range(len(X))], age=X.index * 7 % 11 / 2)


AS_ASKED = {"study": study, "sparse": counts, "smooth": smooth, "coded": coded}


def new_rows(path):
    """Those on which the model at `path` is tried."""
    rows = pd.read_csv(path.parent / "rows.csv")
    return AS_ASKED.get(path.stem.split("-")[0], pd.DataFrame)(rows)


def write_model(path, method, target, choices):
    X, targets = table(ROWS, 0)
    if path.stem.startswith("wild"):
        X.loc[3, "920"] = 5000
    with mock.patch("rpcore.engine.sparse.DENSE_CELLS", 0):
        X = AS_ASKED.get(path.stem.split("-")[0], pd.DataFrame)(X)
        covariates = "age" if path.stem.startswith("study") else None
        dataset = dataset_from_arrays(X, targets[target], covariates=covariates)
    settings = settings_for(dataset.task, **SMALL | choices)
    with mock.patch("rpcore.evaluation.methods.Forest", lambda: Forest(3)):
        fitted = (fit_auto if settings.auto else fit_model)(dataset, settings, method, DIMENSION)
    path.write_bytes(model_bytes(fitted))
    model, rows = load_model(path), new_rows(path)
    np.save(path.with_suffix(".npy"), np.asarray(model.transform(rows)))
    if fitted.quantiser:
        codes = model.encode(rows)
        np.savez(path.with_suffix(".npz"), codes=codes, decoded=model.decode(codes))
    if target:
        model.predict_table(rows).to_csv(path.with_suffix(".csv"), index=False)


def write_run(path, target, choices):
    X, targets = table(ROWS, 0)
    run = compare(X, targets[target], independent=True, **SMALL | choices)
    run.save(path)
    means = run.scores.groupby(["method", "metric"])["value"].mean().unstack()
    path.with_suffix(".json").write_text(json.dumps(means.to_dict(), indent=1) + "\n")
    path.with_suffix(".txt").write_text(run.summary["verdict"] + "\n", encoding="utf-8")


def main(folder=FOLDER):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "rows.csv").exists():
        new = table(6, 1)[0]
        new.loc[4, "site"], new.loc[5, "920"] = "unseen", 900
        new.to_csv(folder / "rows.csv", index=False)
    for suffix, kinds, write in ((".model", MODELS, write_model), (".rpcore", RUNS, write_run)):
        for name, how in kinds.items():
            if not (path := folder / f"{name}{suffix}").exists():
                write(path, *how)


if __name__ == "__main__":
    main()
