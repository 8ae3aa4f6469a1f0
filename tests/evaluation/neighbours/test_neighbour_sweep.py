import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError
from rpcore.evaluation.settings import settings_for
from rpcore.evaluation.sweep import Sweep
from rpcore.model.fitting import fit_reduction


def recall_of(before, after, metric, searched=240):
    """Of each row from `searched` on, among the earlier ones."""
    search = NearestNeighbors(n_neighbors=10, metric=metric, algorithm="brute")
    true, kept = (search.fit(X[:searched]).kneighbors(X[searched:])[1] for X in (before, after))
    return [len(set(one) & set(other)) / 10 for one, other in zip(true, kept, strict=True)]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_recall_is_that_of_an_exact_search_after_the_reduction_that_a_model_gets(
    embeddings, unlabelled, compared, metric
):
    X = embeddings()
    X[:, 5] = 0.7
    table = unlabelled(X[:240])
    result = compared(table, unlabelled(X[240:]), distance=metric).result
    assert list(result.by_method) == ["pca", "pca-rotated", "rpe", "rtdr", "truncate"]
    for name, scored in result.by_method.items():
        for d in (2, 9, 17):
            model = fit_reduction(table, result.settings, name, d)
            Z = model.reduction.apply(model.preprocessor.transform(X))
            np.testing.assert_allclose(scored.predicted[scored.place(d)], recall_of(X, Z, metric))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_pca_is_scikit_learn_s_and_keeps_all_at_full_width(
    embeddings, unlabelled, compared, metric
):
    X = embeddings()
    result = compared(unlabelled(X[:240]), unlabelled(X[240:]), distance=metric).result
    if metric == "cosine":
        reference = TruncatedSVD(6, algorithm="arpack").fit(normalize(X[:240]))
    else:
        reference = PCA(6).fit(X[:240])
    pca = result.by_method["pca"]
    np.testing.assert_allclose(pca.predicted[5], recall_of(X, reference.transform(X), metric))
    assert (pca.predicted[-1] == 1).all() and pca.scores["distance_error"][0, -1] < 1e-9


def test_copies_of_a_row_are_equally_good_neighbours(embeddings, unlabelled, compared):
    result = compared(unlabelled(np.repeat(embeddings(20), 30, axis=0)), dims=(3, 10)).result
    assert all((scored.predicted == 1).all() for scored in result.by_method.values())
    assert sum(split.identical_pairs for split in result.splits) > 50


def test_tight_clusters_far_apart_are_searched_in_double_precision(unlabelled, compared):
    rng = np.random.default_rng(0)
    X = 1000 * rng.standard_normal((60, 60))[np.arange(1500) % 60] + rng.standard_normal((1500, 60))
    result = compared(unlabelled(X), methods=("truncate",), dims=(60,), holdout=0.1).result
    assert result.by_method["truncate"].predicted.mean() > 0.999


def test_a_gaussian_projection_distorts_as_the_chi_squared_law_says(unlabelled, compared):
    X = np.random.default_rng(0).standard_normal((200, 500))
    rpe = compared(unlabelled(X), methods=("rpe",), dims=(10,)).result.by_method["rpe"]
    assert stats.kstest(10 * rpe.ratios[0], "chi2", (10,)).statistic < 0.06
    error = np.abs(np.sqrt(rpe.ratios[0]) - 1).mean()
    assert rpe.scores["distance_error"].mean() == pytest.approx(error, rel=1e-3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_sparse_table_scores_as_its_dense_form(unlabelled, compared, monkeypatch, metric):
    rng = np.random.default_rng(0)
    X = rng.gamma(1, size=(150, 60)) * (rng.random((150, 60)) < 0.4)
    choices = {"distance": metric, "dims": (30, 50), "log": True, "library_size": True}
    plain = compared(unlabelled(X), **choices).result
    # The training rows stay sparse, and the fewer held-out rows do not.
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", X.size // 2)
    held = compared(unlabelled(sparse.csr_array(X)), **choices).result
    for name, scored in plain.by_method.items():
        np.testing.assert_allclose(
            held.by_method[name].scores["recall"], scored.scores["recall"], atol=0.004
        )
        np.testing.assert_allclose(held.by_method[name].ratios, scored.ratios, atol=1e-3)


def test_a_group_is_never_searched_for_among_its_own_rows(embeddings, unlabelled, compared):
    X = np.repeat(embeddings(30), 14, axis=0) + 1e-3 * embeddings(420, seed=1)
    groups, choices = np.arange(420) // 14, {"methods": ("rpe",), "dims": (3,), "bits": 32}
    mixed = compared(unlabelled(X), **choices).verdict
    done = compared(unlabelled(X, groups=groups), **choices)
    result, apart = done.result, done.verdict
    assert sum(len(set(groups[split.rows])) for split in result.splits) == 30
    assert apart.best.pooled < 0.6 < 0.85 < mixed.best.pooled


def test_workers_change_nothing(embeddings, unlabelled, compared, assert_same):
    distributed = pytest.importorskip("distributed")
    table = unlabelled(embeddings(100))
    alone = compared(table, folds=3).result
    alone.check()
    assert_same(alone, compared(table, folds=3, jobs=3).result)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, processes=False, **local) as cluster:
        there = compared(table, folds=3, scheduler=cluster.scheduler_address).result
    assert_same(alone, there)
    assert alone.sizes.scores and alone.sizes == there.sizes


def test_progress_rises_and_a_cancel_keeps_the_finished_folds(embeddings, unlabelled, compared):
    table, shares = unlabelled(embeddings()), []
    watch = Watch(progress=shares.append, partial=lambda result: watch.cancel.set())
    done = compared(table, watch=watch)
    result, verdict = done.result, done.verdict
    assert shares == sorted(shares) and 0 < shares[-1] < 1
    assert len(result.splits) == 1 and "1 of 5 folds" in verdict.text
    with pytest.raises(Cancelled):
        compared(table, watch=watch)


def test_dimensions_go_on_a_grid_up_to_the_width(unlabelled):
    dims = Sweep(unlabelled(np.zeros((200, 390))), settings_for(None)).scorer.dims("pca", 390)
    assert dims == (*range(1, 101), 112, 128, 159, 160, 192, 224, 256, 320, 382, 384, 390)


def test_queries_are_sampled_only_on_a_large_table_and_the_result_says_so(
    embeddings, unlabelled, compared, monkeypatch
):
    large = unlabelled(np.broadcast_to(0.0, (20_000, 384)))
    assert sum(len(own.test) for own in Sweep(large, settings_for(None)).splits) == 20_000
    monkeypatch.setattr("rpcore.evaluation.neighbour_scorer._FULL_ROWS", 100)
    monkeypatch.setattr("rpcore.evaluation.neighbour_scorer._SAMPLED_QUERIES", 50)
    done = compared(unlabelled(embeddings()), dims=(5,), bits=32)
    result, verdict = done.result, done.verdict
    assert len(result.held_rows) == 50 and result.splits[0].training_rows == 240
    assert "a sample of 50 of the 300 held-out rows" in verdict.text


def test_a_method_that_cannot_reach_the_dimensions_fails_alone(embeddings, unlabelled, compared):
    done = compared(unlabelled(embeddings(20)), dims=(20,))
    result, verdict = done.result, done.verdict
    assert set(result.failures) == {"pca", "pca-rotated", "rtdr"} and "PCA failed" in verdict.text


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"neighbours": 16}, "16 rows to search"),
        ({"methods": ("pls",)}, "without a target"),
        ({"dims": (25,)}, "at most 24"),
        ({"metric": "distance_error"}, "goes by recall"),
    ],
)
def test_refusals(embeddings, unlabelled, choices, message):
    with pytest.raises(InputError, match=message):
        Sweep(unlabelled(embeddings(20)), settings_for(None, **choices))
