"""How often the verdict is right, on generated tables whose truth is known.

    python -m benchmarks.verdict [PART ...] [--tables N] [--jobs N] [--only TEXT]

Prints the tables of docs/evaluation.md, and exits with 1 if an aim is missed.
"""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import binom, binomtest
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold, permutation_test_score
from sklearn.preprocessing import StandardScaler

from benchmarks.designs import NOISE, POWER, TRUTH, Design
from rpcore.data.dataset import Dataset
from rpcore.engine.ensembles.ensemble import fit_ensemble
from rpcore.evaluation.cautions import outliers_of
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.fold import Preparation
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, Answers
from rpcore.evaluation.settings import settings_for
from rpcore.evaluation.verdict.verdict import RunResult

QUICK = {"methods": "pca,pls,none"}
"""The ensembles would take ten times as long, so most designs go without them."""
LEVEL, COVERAGE, WIDTH, BIAS = 0.05, 0.9, 1.5, 0.02
FRESH_ROWS = 3000
SHUFFLES = 39
TRUE_AT = (1, 2, 3, 5, 10, 25)


def compared(design: Design, seed: int) -> tuple[RunResult, Dataset, Dataset]:
    table, validation, fresh = design.tables(seed, FRESH_ROWS)
    settings = settings_for("regression", seed=seed, **QUICK | design.choices)
    return run_comparison(table, settings, validation, jobs=1), table, fresh


def on_noise_table(design: Design, seed: int) -> tuple[bool, float]:
    verdict = compared(design, seed)[0].verdict
    return verdict.beats_chance, verdict.best.score - verdict.chance


def on_signal_table(design: Design, seed: int) -> tuple[bool, bool]:
    run, table, _ = compared(design, seed)
    return run.verdict.beats_chance, reference_p(table, seed) <= LEVEL


def reference_p(table: Dataset, seed: int) -> float:
    """scikit-learn's test of a tuned ridge. It cannot shuffle groups, so it gets their means."""
    X, y = table.X, table.y
    if table.groups is not None:
        rows = [table.groups == group for group in np.unique(table.groups)]
        X, y = (
            np.array([X[members].mean(axis=0) for members in rows]),
            np.array([y[members][0] for members in rows]),
        )
    alphas = np.logspace(-1, 4, 6)
    if table.classes:
        model, scoring = RidgeClassifierCV(alphas, class_weight="balanced"), "balanced_accuracy"
        folds = StratifiedKFold(min(5, np.bincount(y).min()), shuffle=True, random_state=seed)
    else:
        model, scoring = RidgeCV(alphas), "neg_mean_squared_error"
        folds = KFold(5, shuffle=True, random_state=seed)
    X = StandardScaler().fit_transform(X)
    return permutation_test_score(model, X, y, cv=folds, scoring=scoring, n_permutations=SHUFFLES)[
        2
    ]


def on_truth_table(design: Design, seed: int) -> tuple[float, ...] | None:
    """Whether the interval holds the truth, its width over a plain one's, the bias and the loss."""
    run, table, fresh = compared(design, seed)
    result, verdict = run.result, run.verdict
    if (choice := verdict.recommendation) is None:
        return None
    metric = METRICS[result.metric]
    preparation = Preparation(table, result.settings, outliers_of(table, None).columns)
    preprocessor, training = preparation.train_on(table, slice(None))
    X = preprocessor.transform(fresh.X)

    def true_score(method: str, dimension: int | None) -> float:
        recipe = METHODS[method].recipe(result.settings, table.kind)
        d = METHODS[method].columns(dimension or 0, recipe.source.limit(training), result.settings)
        model = fit_ensemble(recipe, training, d, calibrated=True, balanced=metric.balanced)
        outputs = model.predict(X)
        predicted = model.decide(outputs) if table.classes else outputs[:, 0]
        return float(metric.of(Answers(predicted[None], outputs.T[None]), fresh.y)[0])

    truth = true_score(choice.method, choice.dimension)
    rivals = [
        true_score(name, int(d) or None)
        for name, scored in result.by_method.items()
        for d in scored.dims
        if d in (0, *TRUE_AT)
    ]
    low, high = choice.interval
    loss = max(metric.sign * (score - truth) for score in (truth, *rivals))
    width = (high - low) / plain_width(RunResult(result, verdict), seed)
    return low <= truth <= high, width, choice.score - truth, loss


def plain_width(run: RunResult, seed: int) -> float:
    """Of a binomial (Wilson) interval for accuracy, and else of a bootstrap of rows or groups."""
    result, choice = run.result, run.verdict.focus
    scored, rows = result.by_method[choice.method], result.held_rows
    predicted, y = scored.predicted[scored.place(choice.dimension or 0)], result.y[rows]
    units = rows if result.groups is None else result.groups[rows]
    members = [np.flatnonzero(units == unit) for unit in np.unique(units)]
    if result.kind.has_probabilities:
        rows_worth = len(members) / len(y) / np.sum(METRICS[result.metric].weights(y) ** 2)
        count = len(members) if result.metric == "accuracy" else round(rows_worth)
        low, high = binomtest(round(choice.pooled * count), count).proportion_ci(method="wilson")
        return high - low
    rng = np.random.default_rng(seed)
    samples = (
        np.concatenate([members[at] for at in rng.integers(len(members), size=len(members))])
        for _ in range(300)
    )
    scores = [METRICS[result.metric].of(Answers(predicted[None, at]), y[at])[0] for at in samples]
    return float(np.ptp(np.nanquantile(scores, [0.025, 0.975])))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


Each = Callable[[Callable[..., Any], Design], list[Any]]


def on_noise(designs: list[Design], each: Each) -> bool:
    header("Noise", "Tables", "Beat guessing", "Score to expect, less guessing's")
    met, claims = True, []
    for design in designs:
        beats, gains = zip(*each(on_noise_table, design), strict=True)
        is_share = design.classes is not None
        row(design.label, len(beats), sum(beats), f"{np.mean(gains):+.3f}" if is_share else "")
        met &= sum(beats) <= binom.ppf(0.995, len(beats), LEVEL)
        met &= not is_share or np.mean(gains) <= BIAS + 2 * np.std(gains) / len(gains) ** 0.5
        claims += beats
    row("All", len(claims), f"{sum(claims)} ({np.mean(claims):.1%})", "")
    return bool(met and sum(claims) <= binom.ppf(0.975, len(claims), LEVEL))


def on_power(designs: list[Design], each: Each) -> bool:
    header("Signal", "Tables", "rpcore finds it", "`permutation_test_score` finds it")
    met = True
    for design in designs:
        ours, theirs = zip(*each(on_signal_table, design), strict=True)
        row(design.label, len(ours), sum(ours), sum(theirs))
        met &= np.mean(ours) >= design.least_power
    return bool(met)


def on_truth(designs: list[Design], each: Each) -> bool:
    header(
        "Signal", "Recommended", "Covered", "Width", "Expected less true", "Loss against the best"
    )
    every: list[tuple[float, ...]] = []
    for design in designs:
        if found := [figures for figures in each(on_truth_table, design) if figures is not None]:
            truth_row(design.label, found)
            every += found
    coverage, width = truth_row("All", every)
    return coverage >= COVERAGE and width <= WIDTH


def truth_row(label: str, found: list[tuple[float, ...]]) -> tuple[float, float]:
    covered, widths, biases, losses = np.transpose(found)
    coverage, width = float(covered.mean()), float(np.median(widths))
    row(
        label,
        len(found),
        f"{coverage:.0%}",
        f"{width:.2f}",
        f"{biases.mean():+.3f}",
        f"{losses.mean():.3f}",
    )
    return coverage, width


PARTS = {"noise": (on_noise, NOISE), "power": (on_power, POWER), "truth": (on_truth, TRUTH)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--tables", type=int, default=100, help="of each quick design")
    parser.add_argument("--seed", type=int, default=0, help="of the first table")
    parser.add_argument("--only", default="", help="the designs whose label has this text")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; default: all cores")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")

    def each(measure: Callable[..., Any], design: Design) -> list[Any]:
        seeds = range(given.seed, given.seed + max(1, round(given.tables * design.share)))
        return Parallel(given.jobs)(delayed(measure)(design, seed) for seed in seeds)

    missed = []
    for part in given.parts or PARTS:
        measure, designs = PARTS[part]
        if (chosen := [own for own in designs if given.only in own.label]) and not measure(
            chosen, each
        ):
            missed.append(part)
    print(f"\nAims missed: {', '.join(missed)}." if missed else "\nEvery aim is met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
