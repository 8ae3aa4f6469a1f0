"""Scores must not be too good: nothing is learned from held-out rows or their replicates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, RegressorMixin

from rpcore.evaluation.methods import CHOOSABLE
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.judging import judge
from tests.conftest import designed

SUBJECTS = np.repeat(np.arange(20), 5)
QUICK = [name for name in CHOOSABLE if name not in ("forest", "truncate", "pca-rotated")]
WIDE = "pca,rpe,rtdr,pls,distilled,panel,rpe-targeted,none"


@pytest.fixture
def replicated(as_dataset):
    """Twenty subjects with five near-identical rows each, and random labels."""

    def build(seed, **fields):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((20, 40))[SUBJECTS] + 0.01 * rng.standard_normal((100, 40))
        return as_dataset(X, rng.permutation(np.arange(20) % 2)[SUBJECTS], **fields)

    return build


@pytest.mark.parametrize(
    ("classes", "features", "choices"),
    [
        (2, 12, {"methods": QUICK}),
        (0, 12, {"methods": QUICK, "scale": "pareto", "log": True, "library_size": True}),
        (3, 12, {"methods": "rtdr,none", "learner": "knn", "snv": True, "derivative": 1}),
        (2, 1500, {"methods": WIDE}),
        (0, 1500, {"methods": WIDE}),
        (2, "sparse", {"methods": WIDE, "log": True, "library_size": True}),
        (0, "sparse", {"methods": WIDE}),
    ],
)
def test_changing_held_out_rows_changes_nothing_fitted(
    table, run, monkeypatch, classes, features, choices
):
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    form = csr_array if features == "sparse" else np.array
    dataset = table(classes=classes, features=200 if features == "sparse" else features)
    chance = np.random.default_rng(0).random(dataset.X.shape)
    gaps, gap = (chance < 0.7, 0) if features == "sparse" else (chance < 0.05, np.nan)
    dataset = replace(dataset, X=np.where(gaps, gap, np.exp(dataset.X / 8)))
    choices = {"dims": "1-5", "holdout": 0.3, "candidates": 2, **choices}
    before = run(replace(dataset, X=form(dataset.X)), **choices)

    changed = before.held_rows[5:]
    X, y = dataset.X.copy(), dataset.y.copy()
    X[changed] = 1.5 * X[changed, ::-1]
    if not classes:  # classes decide the folds
        y[changed] *= -3
    after = run(replace(dataset, X=form(X), y=y), **choices)

    error = "brier" if classes else "mse"
    assert not before.failures
    for name, scored in before.by_method.items():
        again = after.by_method[name]
        np.testing.assert_allclose(again.scores[f"train_{error}"], scored.scores[f"train_{error}"])
        assert not np.allclose(again.scores[error], scored.scores[error])
        if (name, features) == ("rpe", 1500):
            continue  # what lies outside the training rows' span is drawn for all held rows at once
        np.testing.assert_allclose(again.predicted[:, :5], scored.predicted[:, :5], 1e-10)
        if classes:
            np.testing.assert_allclose(again.probabilities[..., :5], scored.probabilities[..., :5])


@pytest.mark.parametrize("classes", [0, 2])
def test_no_sweep_of_a_search_learns_from_held_out_rows(table, monkeypatch, judged, classes):
    """The search chooses by held-out scores, so each of its sweeps is followed instead."""
    sweeps, plain_run = [], Sweep.run

    def recorded(sweep, *arguments):
        sweeps[-1].append(plain_run(sweep, *arguments))
        return sweeps[-1][-1]

    monkeypatch.setattr(Sweep, "run", recorded)
    dataset = table(classes=classes, features=40)
    X, y = np.exp(dataset.X / 2), dataset.y.copy()
    for _ in range(2):
        sweeps.append([])
        done = judged(replace(dataset, X=X.copy(), y=y.copy()), auto=True, holdout=0.3, dims="1,3")
        changed = done.result.held_rows[5:]
        X[changed] = X[changed, ::-1]
        y[changed] = y[changed] if classes else -y[changed]

    def by_choice(results):
        return {
            (result.settings.preprocessing, result.settings.learner, name): scored.predicted[:, :5]
            for result in results
            for name, scored in result.by_method.items()
            if len(result.y) == len(y)
        }

    before, after = map(by_choice, sweeps)
    assert len({key[0] for key in before.keys() & after.keys()}) == 3
    for key in before.keys() & after.keys():
        np.testing.assert_allclose(after[key], before[key], 1e-10)


def test_a_validation_tables_labels_change_no_prediction(table, run):
    whole = table(90)
    dataset, test = (replace(whole, X=whole.X[at], y=whole.y[at]) for at in np.s_[:60, 60:])
    choices = {"methods": QUICK, "dims": "2", "candidates": 2}
    first, flipped = (run(dataset, replace(test, y=y), **choices) for y in (test.y, 1 - test.y))
    for name, scored in first.by_method.items():
        np.testing.assert_array_equal(flipped.by_method[name].predicted, scored.predicted)
        assert flipped.by_method[name].scores["accuracy"] + scored.scores["accuracy"] == 1


def test_methods_that_look_at_the_target_score_at_chance_on_noise(as_dataset, run):
    scores = []
    for seed in range(4):
        noise = as_dataset(np.random.default_rng(seed).normal(size=(60, 300)), np.arange(60) % 2)
        result = run(
            noise, methods="pls,rpe-targeted,rpe-selected", dims="5", folds=3, candidates=3
        )
        assert result.by_method["pls"].scores["train_accuracy"].mean() == 1
        scores.append([scored.scores["accuracy"].mean() for scored in result.by_method.values()])
    np.testing.assert_allclose(np.mean(scores, axis=0), 0.5, atol=0.12)


def test_replicates_with_random_labels_score_at_chance_when_grouped(replicated, judged):
    choices = {"methods": "pca,rpe,rtdr,pls,none", "dims": "25", "rpe_members": 2, "folds": 4}
    runs = [judged(replicated(seed, groups=SUBJECTS), **choices) for seed in range(5)]
    results = [done.result for done in runs]
    scores = [
        [scored.scores["accuracy"].mean() for scored in r.by_method.values()] for r in results
    ]
    np.testing.assert_allclose(np.mean(scores, axis=0), 0.5, atol=0.15)
    assert sum(judge(result).beats_chance for result in results) <= 1
    assert all(
        "both sides of the folds the score would be 1.00" in done.verdict.text for done in runs
    )


class Witness(RegressorMixin, BaseEstimator):
    """Notes which subjects it is trained on, given the subject's number as the target."""

    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.seen.append(np.bincount(np.round(y).astype(int)))
        return self

    def predict(self, X):
        return X[:, 0]


@pytest.mark.parametrize("method", ["rtdr", "rpe-selected"])
def test_groups_reach_the_inner_folds(table, run, method):
    dataset = replace(table(100, classes=0, groups=SUBJECTS), y=SUBJECTS * 1.0)
    test = designed(replace(dataset, X=dataset.X + 1))
    Witness.seen.clear()
    run(dataset, test, methods=method, learner=Witness(), dims="2", candidates=2, rpe_members=1)
    assert {int(rows.sum()) for rows in Witness.seen} == {80, 100}
    assert {int(count) for rows in Witness.seen for count in rows} == {0, 5}


def test_groups_keep_the_penalty_from_trusting_replicates(replicated, run):
    """Judged on single rows, next to no penalty looks best, and gives sure and wrong answers."""
    grouped, free = [], []
    for seed in range(5):
        dataset = replace(replicated(seed), classes=(), y=np.sin(7.0 * SUBJECTS**2))
        train, test = (replace(dataset, X=dataset.X[at], y=dataset.y[at]) for at in np.s_[:75, 75:])
        for errors, groups in (free, None), (grouped, SUBJECTS[:75]):
            scored = run(designed(train, groups), test, methods="none").by_method["none"]
            errors.append(scored.scores["train_mse"].item())
    assert max(free) < 0.01 < 0.1 < np.mean(grouped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", ["linear", "qda", "knn"])
@pytest.mark.parametrize("choices", [{"folds": 2}, {"holdout": 0.2}, {"ordered": True, "folds": 2}])
def test_a_class_of_two_rows_is_scored(table, as_dataset, run, learner, choices):
    common = table()
    dataset = as_dataset(common.X, np.where(np.arange(60) < 58, common.y, 2))
    result = run(dataset, methods=QUICK[:-1], learner=learner, dims="1,6", candidates=2, **choices)
    assert result.metric == "balanced_accuracy"
    assert not result.failures
    assert all(0 <= standing.score <= 1 for standing in judge(result).standings)


def test_one_held_out_row_of_a_class_gives_no_certainty(as_dataset, run):
    y = (np.arange(80) < 4) * 1
    X = np.random.default_rng(0).standard_normal((80, 4)) + 9 * y[:, None]
    verdict = judge(run(as_dataset(X, y), methods="pca", holdout=0.25))
    assert verdict.best.pooled == pytest.approx(1)
    assert verdict.best.interval[0] < 0.7
    assert verdict.permutations.p > 0.01
