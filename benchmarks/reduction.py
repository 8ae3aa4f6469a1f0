"""The distilled projection against PCA and PLS, with one scikit-learn learner after each.

    RPCORE_DATA=FOLDER python -m benchmarks.reduction [TABLE ...] [--learner svm] [--unscaled]

Prints the first table of docs/accuracy.md, and exits with 1 if an aim is missed.
"""

import argparse
import os
import sys
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.accuracy import CLASSES, TABLES, load, print_row
from benchmarks.timing import held_to
from rpcore import Reducer
from rpcore.engine.execution.threads import one_blas_thread

METHODS = ("pca", "pls", "distilled")
LEARNERS = ("svm", "kernel-ridge", "knn")
DIMS, SHOWN = range(1, 11), (1, 2, 5, 10)
FOLDS, REPEATS, FEW_ROWS = 5, 3, 300
"""Only tables of few rows are dealt more than once."""
MARGIN = 0.05
LEADS_ON = {1: 5, 2: 4}
"""At each of these dimensions, the tables on which it aims to lead by more than the margin."""


def learner(name: str, classify: bool, rows: int) -> Any:
    """With scikit-learn's default settings, on standardised coordinates."""
    if name == "svm":
        return make_pipeline(StandardScaler(), SVC() if classify else SVR())
    if name == "knn":
        neighbours = KNeighborsClassifier() if classify else KNeighborsRegressor()
        return make_pipeline(StandardScaler(), neighbours)
    ridge = (RidgeClassifierCV if classify else RidgeCV)(np.logspace(-4, 2, 7))
    features = Nystroem(n_components=min(rows, 200), random_state=0)
    return make_pipeline(StandardScaler(), features, ridge)


def predict_fold(
    X: np.ndarray, y: np.ndarray, train: np.ndarray, classify: bool, options: argparse.Namespace
) -> np.ndarray:
    """(methods, dimensions, n) predictions for the rows outside `train`, and 0 for the others."""
    test = np.setdiff1d(np.arange(len(y)), train)
    if not options.unscaled:
        X = StandardScaler().fit(X[train]).transform(X)
    centre, spread = (0, 1) if classify else (y[train].mean(), y[train].std())
    target, task = (y[train] - centre) / spread, "classification" if classify else "regression"
    predicted = np.zeros((len(METHODS), len(DIMS), len(y)))
    with one_blas_thread():
        for of_method, method in zip(predicted, METHODS, strict=True):
            Z = Reducer(method, DIMS[-1], task, options.seed).fit(X[train], y[train]).transform(X)
            for at, d in enumerate(DIMS):
                fitted = learner(options.learner, classify, len(train)).fit(Z[train, :d], target)
                of_method[at, test] = fitted.predict(Z[test, :d]) * spread + centre
    return predicted


def scores_on(table: str, options: argparse.Namespace, parallel: Parallel) -> np.ndarray:
    """(methods, dimensions) accuracy or R² of the pooled predictions, averaged over repeats."""
    (X, y), classify = load(table), table in CLASSES
    repeats = REPEATS if len(y) < FEW_ROWS else 1
    kind = RepeatedStratifiedKFold if classify else RepeatedKFold
    splits = kind(n_splits=FOLDS, n_repeats=repeats, random_state=options.seed).split(X, y)
    folds = parallel(delayed(predict_fold)(X, y, train, classify, options) for train, _ in splits)
    pooled = np.reshape(folds, (repeats, FOLDS, *folds[0].shape)).sum(axis=1)
    score = accuracy_score if classify else r2_score
    return np.apply_along_axis(lambda predicted: score(y, predicted), -1, pooled).mean(axis=0)


def aims_are_met(leads: np.ndarray) -> bool:
    """`leads` (tables, dimensions) are over the better of PCA and PLS."""
    met = []
    for d, needed in LEADS_ON.items():
        tables = int(np.sum(leads[:, DIMS.index(d)] > MARGIN))
        met.append(tables >= needed)
        print(f"At d = {d} it leads by over {MARGIN} on {tables}:", held_to(met[-1], str(needed)))
    met.append(bool(leads.min() >= -MARGIN))
    print(f"Its least lead is {leads.min():+.3f}:", held_to(met[-1], f"{-MARGIN}"))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}")
    parser.add_argument("--learner", choices=LEARNERS, default=LEARNERS[0])
    parser.add_argument("--unscaled", action="store_true", help="do not standardise the columns")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"There is no table {min(unknown)!r}. Choose from {', '.join(TABLES)}.")
    if "RPCORE_DATA" not in os.environ:
        parser.error("Set RPCORE_DATA to the folder that holds clean/NAME.csv.gz.")
    print("PCA / PLS / distilled\n")
    print_row("Table", *(f"d = {d}" for d in SHOWN), "Least lead (d)")
    print_row(*["---"] * (len(SHOWN) + 2))
    leads, parallel = [], Parallel(options.jobs)
    for table in options.tables or TABLES:
        scores = scores_on(table, options, parallel)
        lead = scores[-1] - scores[:-1].max(axis=0)
        cells = (" / ".join(f"{s:.2f}" for s in scores[:, DIMS.index(d)]) for d in SHOWN)
        print_row(table, *cells, f"{lead.min():+.3f} ({DIMS[lead.argmin()]})")
        leads.append(lead)
    print()
    return 0 if options.tables or aims_are_met(np.array(leads)) else 1


if __name__ == "__main__":
    sys.exit(main())
