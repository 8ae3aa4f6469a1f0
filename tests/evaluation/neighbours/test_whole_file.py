import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import rpcore
from rpcore.cli import main
from rpcore.data import limits
from rpcore.engine.execution.local import Threads
from rpcore.engine.execution.threads import Watch
from rpcore.engine.quantiser import Quantiser
from rpcore.evaluation.neighbour_scorer import NeighbourPreparation
from rpcore.evaluation.neighbour_shortlist import shortlist
from rpcore.evaluation.settings import settings_for
from rpcore.evaluation.whole_file import Index, Probe, nearest_among, recalls_among, recalls_of
from rpcore.reading.formats import table as tables


def others(rows, queries, metric, k):
    """Return the k nearest rows to each of the first rows, but for itself."""
    search = NearestNeighbors(n_neighbors=k + 1, metric=metric, algorithm="brute").fit(rows)
    found = search.kneighbors(queries, return_distance=False)
    return np.array([near[near != row][:k] for row, near in enumerate(found)])


def shares(true, found):
    return (true[:, :, None] == found[:, None]).any(axis=2).mean(axis=1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_blocks_give_the_recall_of_one_exact_search(embeddings, unlabelled, metric):
    X, settings = embeddings(1000), settings_for(None, distance=metric)
    table, cosine = unlabelled(X), metric == "cosine"
    steps, training = NeighbourPreparation(table, settings).train_on(table, slice(None))
    index = Index(np.eye(24, 4), Quantiser(), (cosine,))
    probe = Probe(X[:50], True, steps, training.mean, (index,), 10, cosine)
    with closing(Threads(2)) as threads:
        (recalls,) = recalls_among(np.split(X, [3, 400, 999]), 1000, probe, threads, Watch())
    true, found = others(X, X[:50], metric, 10), others(X[:, :4], X[:50, :4], metric, 40)
    np.testing.assert_allclose(recalls, [shares(true, found[:, :10]), shares(true, found)])


@pytest.mark.parametrize("bits", ["32", "32,8,4,3,2"])
def test_the_promise_holds_on_a_file_of_which_a_sample_was_compared(tmp_path, monkeypatch, bits):
    X = np.random.default_rng(0).standard_normal((20_000, 40)) * 0.9 ** np.arange(40)
    np.save(file := tmp_path / "vectors.npy", X.astype(np.float32))
    monkeypatch.setattr(limits, "MAX_CELLS", 100_000)
    monkeypatch.setattr(tables, "BLOCK_CELLS", 90_000)
    monkeypatch.setattr(tables, "MAX_SAMPLE_ROWS", 600)
    assert main(["compare", str(file), "--bits", bits, "--out", str(tmp_path)]) == 0
    run = rpcore.load_run(tmp_path / "run.rpcore")
    summary = json.loads((tmp_path / "summary.json").read_text())
    choice = summary["recommendation"]
    assert choice["bytes"] > run.sizes.query("recall >= 0.9")["bytes"].min()
    assert "checked on all 20,000 rows of the file" in summary["verdict"]
    assert "Only a sample" not in summary["verdict"]

    flags = [f"--method={choice['method']}", f"--dim={choice['dimension']}"]
    flags += [f"--bits={choice['bits']}", f"--out={tmp_path / 'model.rpcore'}"]
    assert main(["fit", str(file), *flags]) == 0
    monkeypatch.undo()
    model = rpcore.load_model(tmp_path / "model.rpcore")
    found = others(model.decode(model.encode(X)), model.transform(X[:1000]), "euclidean", 10)
    recall = shares(others(X, X[:1000], "euclidean", 10), found).mean()
    assert 0.895 < recall < 0.95 and recall == pytest.approx(choice["score"], abs=0.015)
    assert "Among all 20,000 rows" in model.card["Held out"]


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("choices", [{}, {"methods": "pca"}, {"bits": 32}])
def test_the_promise_holds_for_the_codes_and_the_index_of_a_table(tmp_path, distance, choices):
    faiss, rng = pytest.importorskip("faiss"), np.random.default_rng(0)
    X = rng.standard_normal((60, 64))[rng.integers(60, size=4000)] + rng.standard_normal((4000, 64))
    X = (X * 0.95 ** np.arange(64) + 0.2).astype(np.float32) * rng.uniform(1, 2, (4000, 1))
    rows, queries = X[:2000], X[2000:]
    choices = {"methods": "pca,pca-rotated", "dims": range(24, 64, 2)} | choices
    run = rpcore.compare(rows, distance=distance, **choices)
    assert "checked on all 2,000 rows" in run.summary["verdict"]
    model, promised = run.fit(), run.summary["recommendation"]["score"]
    model.save(saved := tmp_path / "model.rpcore")
    np.save(file := tmp_path / "rows.npy", rows)
    assert main(["encode", str(saved), str(file), "--out", str(tmp_path / "rows.faiss")]) == 0

    search = NearestNeighbors(n_neighbors=10, metric=distance)
    true = search.fit(rows).kneighbors(queries)[1]
    decoded = search.fit(model.decode(model.encode(rows))).kneighbors(model.transform(queries))[1]
    indexed = faiss.read_index(str(tmp_path / "rows.faiss")).search(queries, 10)[1]
    lower = min(shares(true, found).mean() for found in (decoded, indexed))
    assert lower >= 0.9 and lower == pytest.approx(promised, abs=0.012)


def test_a_table_moves_up_from_what_is_enough_among_few_training_rows():
    X = np.random.default_rng(0).standard_normal((4000, 40)) * 0.9 ** np.arange(40)
    run = rpcore.compare(X, methods="pca", bits=32, holdout=0.9)
    dimension = run.summary["recommendation"]["dimension"]
    assert dimension > run.sizes.query("recall >= 0.9")["dimension"].min()
    reduced = run.fit().transform(X)
    true, found = (others(rows, rows[:1000], "euclidean", 10) for rows in (X, reduced))
    assert 0.9 <= shares(true, found).mean() < 0.93


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_shortlist_gives_the_file_s_recall_or_is_in_doubt(embeddings, unlabelled, metric):
    X, cosine = embeddings(20_000), metric == "cosine"
    table = unlabelled(X)
    preparation = NeighbourPreparation(table, settings_for(None, distance=metric))
    steps, training = preparation.train_on(table, slice(None))
    probe, blocks = Probe(X[:30], True, steps, training.mean, (), 10, cosine), np.split(X, [3, 900])
    with closing(Threads(2)) as threads:
        listed = shortlist(blocks, len(X), probe, X[::9], X.dtype, threads, Watch())
        search = NearestNeighbors(n_neighbors=100, metric=metric).fit(X)
        np.testing.assert_array_equal(listed.rows, X[np.unique(search.kneighbors(X[:30])[1])])
        for dimension, suffices in ((24, True), (4, False)):
            index = Index(training.axes.basis[:, :dimension], Quantiser(), (cosine,))
            tried = replace(probe, indexes=(index,))
            nearest = nearest_among([listed.rows], len(listed.rows), tried, threads, Watch())
            exact = recalls_among(blocks, len(X), tried, threads, Watch())[0, 0]
            assert listed.suffices(nearest, 10) == suffices
            assert (recalls_of(nearest, tried)[0, 0] >= exact).all()
            assert (recalls_of(nearest, tried)[0, 0] == exact).all() == suffices


@pytest.mark.parametrize("aim", [0.3, 0.9])
def test_a_shortlist_changes_no_recommendation(unlabelled, compared, monkeypatch, aim):
    X = np.random.default_rng(0).standard_normal((30_000, 30)) * 0.85 ** np.arange(30)
    passes = []

    def all_rows():
        passes.append(len(X))
        return iter(np.split(X, 3))

    table = replace(unlabelled(X[:600]), sampled_from=len(X), all_rows=all_rows)
    choices = {"methods": "pca", "bits": 32, "min_recall": aim}
    quick = compared(table, **choices).verdict.recommendation
    assert (len(passes) == 1) == (aim == 0.9)
    monkeypatch.setattr("rpcore.evaluation.neighbour_shortlist._MOST_CELLS", 0)
    exact = compared(table, **choices).verdict.recommendation
    assert (quick.dimension, quick.score) == (exact.dimension, exact.score)


def test_a_wide_table_is_promised_what_a_model_of_all_its_rows_gives_new_queries():
    X = np.random.default_rng(0).standard_normal((1200, 400)) / (5 + np.arange(400))
    rows, queries = X[:200], X[200:]
    run = rpcore.compare(rows, methods="pca", bits=32)
    model, search = run.fit(), NearestNeighbors(n_neighbors=10)
    true = search.fit(rows).kneighbors(queries)[1]
    found = search.fit(model.transform(rows)).kneighbors(model.transform(queries))[1]
    promised = run.summary["recommendation"]["score"]
    assert promised >= 0.9 and shares(true, found).mean() == pytest.approx(promised, abs=0.015)


def test_a_query_s_own_group_is_not_searched(unlabelled, compared):
    rng, groups = np.random.default_rng(0), np.arange(330) // 11
    X = rng.standard_normal((30, 20))[groups] + 0.001 * rng.standard_normal((330, 20))
    done = compared(unlabelled(X, groups=groups), methods="pca", dims=(3,), bits=32)
    assert done.result.whole_file.scores[0].recall < 0.6
