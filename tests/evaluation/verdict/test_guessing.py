import numpy as np
import pytest

from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import read_dataset
from tests.conftest import designed

QUICK = {"methods": "pca,pls,none"}


def test_twelve_subjects_are_enough(subjects, judged):
    verdicts = [judged(subjects(12, 3, seed), **QUICK).verdict for seed in range(10)]
    assert sum(verdict.beats_chance for verdict in verdicts) >= 9


def test_three_rows_against_two_hundred_are_found(as_dataset, judged):
    y = (np.arange(203) < 3) * 1
    X = np.random.default_rng(0).standard_normal((203, 20)) + 6 * y[:, None]
    own = judged(as_dataset(X, y), folds=3, **QUICK).verdict.recommendation
    assert own.pooled == pytest.approx(1)
    assert own.interval[0] < 0.8


def test_the_cachexia_table_has_a_signal(public_data, judged):
    dataset = read_dataset(InputFile.from_path(public_data / "wild" / "human_cachexia.csv"))
    verdict = judged(dataset).verdict
    assert verdict.beats_chance
    assert verdict.permutations.p < 0.02
    assert verdict.permutations.observed > np.quantile(verdict.permutations.null, 0.98)


def test_a_signal_that_no_linear_fit_sees_is_found(as_dataset, judged):
    X = np.random.default_rng(0).standard_normal((150, 2))
    dataset = as_dataset(X, (X[:, 0] * X[:, 1] > 0) * 1)
    done = judged(dataset, methods="none", learner="knn")
    result, verdict = done.result, done.verdict
    assert result.refitted.p > 0.05
    assert verdict.beats_chance


def test_a_signal_in_the_table_is_no_credit_to_a_candidate_that_misses_it(as_dataset, judged):
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    X = np.c_[10 * rng.standard_normal(100), y + 0.2 * rng.standard_normal(100)]
    verdict = judged(as_dataset(X, y), methods="pca", dims="1", scale="none").verdict
    assert not verdict.beats_chance
    assert verdict.headline.startswith("The table holds a signal")


def test_noise_seldom_passes_and_its_score_to_expect_is_guessings(as_dataset, judged):
    tables = (np.random.default_rng(seed).standard_normal((40, 30)) for seed in range(30))
    verdicts = [judged(as_dataset(X, np.arange(40) % 2), **QUICK).verdict for X in tables]
    assert sum(verdict.beats_chance for verdict in verdicts) <= 3
    assert np.mean([verdict.best.pooled for verdict in verdicts]) > 0.58
    assert np.mean([verdict.best.score for verdict in verdicts]) == pytest.approx(0.5, abs=0.04)


def test_unrelated_random_walks_in_time_order_do_not_pass(as_dataset, judged):
    passed = 0
    for seed in range(10):
        walks = np.random.default_rng(seed).standard_normal((100, 21)).cumsum(axis=0)
        dataset = as_dataset(walks[:, 1:], walks[:, 0])
        passed += judged(dataset, ordered=True, **QUICK).verdict.beats_chance
    assert passed <= 1


def test_related_walks_do(as_dataset, judged):
    walks = np.random.default_rng(0).standard_normal((100, 6)).cumsum(axis=0)
    dataset = as_dataset(walks, walks[:, 0] - walks[:, 1])
    assert judged(dataset, ordered=True, **QUICK).verdict.beats_chance


@pytest.mark.parametrize("groups", [4, 15])
def test_a_signal_within_groups_is_found(table, judged, groups):
    dataset = designed(table(60), np.arange(60) % groups)
    assert judged(dataset, folds=4, **QUICK).verdict.beats_chance
