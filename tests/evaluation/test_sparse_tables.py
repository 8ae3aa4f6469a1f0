import gc
import threading

import numpy as np
import pytest
from scipy import sparse

from rpcore.engine.training import Training
from rpcore.errors import InputError
from rpcore.evaluation.verdict.pooling import pooled

METHODS = "pca,rpe,rtdr,pls,distilled,panel,rpe-targeted,none"


@pytest.fixture
def counts():
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    rates = rng.gamma(1, 0.2, 300) * np.where(rng.random((3, 300)) < 0.1, 4, 1)
    return rng.poisson(rates[y]).astype(float), y


@pytest.fixture
def large(monkeypatch):
    """Every table then counts as large, and has more axes than are sought."""
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    monkeypatch.setattr("rpcore.engine.axes.LEADING_AXES", 20)


def test_a_small_sparse_table_scores_as_its_dense_form(counts, as_dataset, run, assert_same):
    X, y = counts
    choices = {"methods": f"{METHODS},forest", "dims": "2,5", "holdout": 0.3, "log": True}
    assert_same(*(run(as_dataset(own, y), **choices) for own in (X, sparse.csr_array(X))))


def test_a_large_one_scores_about_as_well_and_tells_of_its_axes(counts, as_dataset, run, large):
    X, y = counts
    choices = {"methods": METHODS, "dims": "5", "folds": 3, "log": True, "library_size": True}
    plain, held = (run(as_dataset(own, y), **choices) for own in (X, sparse.csr_array(X)))
    assert not held.failures and "leading 20 principal directions" in held.notes[0]
    for name in plain.by_method:
        scores = [pooled(own, own.by_method[name], "brier")[0] for own in (plain, held)]
        assert scores[1] == pytest.approx(scores[0], abs=0.06), name


def test_only_the_linear_learner_reads_all_features(counts, as_dataset, run, large):
    table, choices = as_dataset(sparse.csr_array(counts[0]), counts[1]), {"methods": "none"}
    assert not run(table, holdout=0.3, **choices).notes
    assert (
        "No reduction worked within" in run(table, holdout=0.3, learner="knn", **choices).notes[0]
    )


@pytest.mark.parametrize(
    "choices",
    [
        {"methods": "forest"},
        {"methods": "rotation"},
        {"methods": "none", "learner": "tree"},
        {"methods": "rtdr", "rtdr_explicit": True},
    ],
)
def test_what_cannot_run_sparse_is_refused(counts, as_dataset, run, large, choices):
    with pytest.raises(InputError, match="sparse table"):
        run(as_dataset(sparse.csr_array(counts[0]), counts[1]), **choices)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_finished_folds_are_freed_without_the_garbage_collector(
    counts, as_dataset, run, large, form
):
    def alive():
        # `isinstance` raises on a dead weak proxy, which an earlier test may have left.
        return sum(issubclass(type(own), Training) for own in gc.get_objects())

    gc.collect()
    before, threads = alive(), set(threading.enumerate())
    gc.disable()
    try:
        run(as_dataset(form(counts[0]), counts[1]), methods=METHODS, dims="2,5")
        for thread in set(threading.enumerate()) - threads:  # a worker may still hold its last task
            thread.join(30)
        after = alive()
    finally:
        gc.enable()
    assert after <= before
