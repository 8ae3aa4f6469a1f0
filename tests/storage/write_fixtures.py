"""Adds the fixtures of the current format version that are missing. It never replaces one."""

import json
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from rpcore import load_model
from rpcore.comparison.running import run_comparison
from rpcore.data.preprocessing import Preprocessing
from rpcore.evaluation.settings import Settings
from rpcore.learners.forest import Forest
from rpcore.models.fitting import fit_model
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.storage.archive import VERSION
from rpcore.storage.files import model_bytes, run_bytes
from rpcore.verdict.tables import score_table

FOLDER = Path(__file__).parents[1] / "models" / "fixtures" / f"v{VERSION}"
SMALL = Settings(dims=(1, 3), rpe_members=3, rtdr_members=2, candidates=2, folds=2)
SPECTRAL = Preprocessing("pareto", True, True, True, 1, 5, (910, 980))
MODELS = [
    ("pca", "linear", "amount", {"preprocessing": SPECTRAL}),
    ("pls", "quadratic", "grade", {}),
    ("rpe", "knn", "amount", {}),
    ("rpe-targeted", "mlp", "grade", {}),
    ("rpe-selected", "qda", "passed", {}),
    ("rtdr", "linear", "grade", {}),
    ("rotation", "tree", "amount", {}),
    ("forest", "tree", "grade", {}),
]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    bands = (5 + rng.standard_normal((rows, 9))).round(3)
    X = pd.DataFrame(bands, columns=[str(900 + 10 * band) for band in range(9)])
    amount = X["920"] - X["950"]
    X = X.mask(rng.random(X.shape) < 0.03).assign(site=rng.choice(["Huế", "=north"], rows))
    grade = np.array(["low", "<b>mid", "top"])[np.digitize(amount, [-0.6, 0.6])]
    return X, {"amount": amount, "grade": grade, "passed": np.where(amount > 0, "yes", "no")}


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    (X, targets), new = table(48, 0), table(6, 1)[0]
    if not (FOLDER / "rows.csv").exists():
        new.loc[4, "site"], new.loc[5, "920"] = "unseen", 90
        new.to_csv(FOLDER / "rows.csv", index=False)
    for method, learner, target, choices in MODELS:
        if not (path := FOLDER / f"{method}-{learner}.model").exists():
            settings = replace(SMALL, learner=learner, **choices)
            with mock.patch("rpcore.evaluation.methods.Forest", lambda: Forest(3)):
                fit = fit_model(dataset_from_arrays(X, targets[target]), settings, method, 3)
            path.write_bytes(model_bytes(fit))
            predicted = load_model(path).predict_table(pd.read_csv(FOLDER / "rows.csv"))
            predicted.to_csv(path.with_suffix(".csv"), index=False)
    for target, groups in (("amount", None), ("grade", np.arange(48) // 2)):
        dataset = dataset_from_arrays(X, targets[target], groups=groups)  # groups add `regrouped`
        if not (path := FOLDER / f"{dataset.task}.rpcore").exists():
            result = run_comparison(dataset, replace(SMALL, methods=("pca", "rtdr", "none")))
            path.write_bytes(run_bytes(result))
            means = score_table(result).groupby(["method", "metric"])["value"].mean().unstack()
            path.with_suffix(".json").write_text(json.dumps(means.to_dict(), indent=1) + "\n")


if __name__ == "__main__":
    main()
