import json
from contextlib import closing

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
from rpcore.evaluation.settings import settings_for
from rpcore.evaluation.whole_file import Index, Probe, recalls_among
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
    index = Index(np.eye(24, 4), Quantiser(), cosine)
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
    assert "All 20,000 rows of the file were searched" in summary["verdict"]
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
