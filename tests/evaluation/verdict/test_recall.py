from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rpcore.data.dataset import Dataset, Schema
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import settings_for
from rpcore.evaluation.verdict.recall import judge_recall


@pytest.fixture(scope="module")
def result():
    """400 rows of 40 numbers, nearly all of whose variance lies in five directions."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 5)) @ rng.standard_normal((5, 40))
    X += 0.1 * rng.standard_normal(X.shape)
    table = Dataset("vectors", X, np.zeros(400), Schema(tuple(map(str, range(40)))), None)
    result = run_comparison(table, settings_for(None, bits=32), jobs=1).result
    return replace(result, whole_file=None)  # as after a cancel, so that the folds decide


def judged(result, min_recall=0.9, **about):
    settings = replace(result.settings, min_recall=min_recall)
    return judge_recall(replace(result, settings=settings, about=replace(result.about, **about)))


def test_it_names_the_smallest_reduction_that_is_enough_and_the_bytes_saved(result):
    verdict = judged(result)
    own = verdict.recommendation
    assert (own.method, own.dimension, own.numbers_read) == ("pca", 5, 5)
    assert verdict.headline.startswith("Keep 5 numbers of 40: PCA, recall 0.9")
    assert "20 bytes instead of 160, which saves 88%, or 56.0 kB on 400 rows" in verdict.text
    assert "among 320 training rows" in verdict.text
    assert verdict.winner == verdict.standings[0].method == "pca"
    assert verdict.beats_chance and verdict.chance == 10 / 320 and not verdict.cautions


def test_the_interval_is_that_of_the_rows_own_recalls(result):
    recalls = result.by_method["pca"].predicted[4].astype(float)
    reference = stats.ttest_1samp(recalls, 0).confidence_interval()
    assert judged(result).recommendation.interval == pytest.approx(reference, abs=1e-6)


def test_the_full_width_is_never_recommended(result):
    verdict = judged(replace(result, by_method={"truncate": result.by_method["truncate"]}), 1)
    assert verdict.recommendation is None and verdict.best.dimension < 40
    assert verdict.headline.startswith(
        "No reduction that was tried reaches recall 1: the best, Trunc"
    )


def test_a_sample_of_the_file_is_warned_of_and_the_saving_is_the_whole_file_s(result):
    verdict = judged(result, sampled_from=1_000_000)
    assert "sample of 400 of the file's 1,000,000 rows" in verdict.cautions[0].text
    assert "140.0 MB on 1,000,000 rows" in verdict.text


def test_a_sparse_table_is_measured_by_its_entries(result):
    assert "instead of 16 as sparse entries, so no bytes" in judged(result, stored_entries=800).text
