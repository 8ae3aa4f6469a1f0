"""Is the reduced table safe to train on? An outside learner's cross-validation against new rows.

    RPCORE_DATA=FOLDER python -m benchmarks.handover [--method distilled] [--dim 2]

A model is fitted on 65% of a table, and a random forest on its reduced rows. "Says" is the forest's
cross-validation on those rows, and "gets" its score on the other 35%. Prints the table of
docs/models.md, and exits with 1 if an aim is missed. `make bench-reduction` runs it too.
"""

import argparse
import sys
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, cross_val_predict, train_test_split

from benchmarks.accuracy import CLASSES, TABLES, load, print_row
from benchmarks.timing import held_to
from rpcore import compare

NOISES = ("noise, two classes", "noise, a number")
SPLITS, MOST_ROWS = 8, 600
MOST_GAP, MOST_LOSS = 0.05, 0.03
"""Between "says" and "gets", and of "gets" against the fitted coordinates; both on average."""


def table_of(name: str, seed: int) -> tuple[np.ndarray, np.ndarray, bool]:
    rng = np.random.default_rng(seed)
    if name in NOISES:
        classify = name == NOISES[0]
        y = np.arange(160) % 2 if classify else rng.standard_normal(160)
        return rng.standard_normal((160, 1000)), y, classify
    X, y = load(name)
    some = rng.permutation(len(y))[:MOST_ROWS]
    return X[some], y[some], name in CLASSES


def says_and_gets(name: str, seed: int, method: str, dimension: int) -> list[float]:
    """Return both scores for the fitted coordinates, and then for the cross-fitted ones."""
    X, y, classify = table_of(name, seed)
    X, new, y, truth = train_test_split(
        X, y, test_size=0.35, random_state=seed, stratify=y if classify else None
    )
    forest = (RandomForestClassifier if classify else RandomForestRegressor)(random_state=seed)
    score, scores = accuracy_score if classify else r2_score, []
    task, folds = (
        "classification" if classify else "regression",
        KFold(5, shuffle=True, random_state=0),
    )
    with warnings.catch_warnings(action="ignore"):
        model = compare(X, y, task=task, methods=method, dims=[dimension], folds=3, jobs=1).fit()
        for fitted in True, False:
            reduced = model.transform(X, fitted=fitted)
            scores.append(score(y, cross_val_predict(forest, reduced, y, cv=folds)))
            scores.append(score(truth, forest.fit(reduced, y).predict(model.transform(new))))
    return scores


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--method", default="distilled")
    parser.add_argument("--dim", type=int, default=2)
    options, means = parser.parse_known_args()[0], []
    print_row("Table", "As fitted: says / gets", "Cross-fitted: says / gets")
    print_row(*["---"] * 3)
    for name in (*NOISES, *TABLES):
        jobs = (delayed(says_and_gets)(name, s, options.method, options.dim) for s in range(SPLITS))
        means.append(np.mean(Parallel(-1)(jobs), axis=0))
        print_row(name, *("{:.2f} / {:.2f}".format(*pair) for pair in means[-1].reshape(2, 2)))
    _, plain, says, gets = np.transpose(means)
    gap, loss = np.abs(says - gets).mean(), (plain - gets)[len(NOISES) :].mean()
    is_at_chance = says[0] < 0.5 + MOST_GAP and says[1] < MOST_GAP
    print(f"\nSays and gets differ by {gap:.3f}:", held_to(gap <= MOST_GAP, f"{MOST_GAP}"))
    print(f"New rows lose {loss:.3f}:", held_to(loss <= MOST_LOSS, f"{MOST_LOSS}"))
    print("Noise:", held_to(is_at_chance, "at chance"))
    return 0 if gap <= MOST_GAP and loss <= MOST_LOSS and is_at_chance else 1


if __name__ == "__main__":
    sys.exit(main())
