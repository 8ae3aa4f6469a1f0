from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import rpcore
from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError
from rpcore.evaluation.sizes import SizeScores
from rpcore.evaluation.verdict.fewest_bytes import size_table
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.files import read_run, run_bytes


def neighbours(rows, queries, metric, k=10):
    search = NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute")
    return search.fit(rows).kneighbors(queries, return_distance=False)


def overlap(true, found):
    return (true[:, :, None] == found[:, None]).any(axis=2).mean()


@pytest.fixture(scope="module")
def vectors():
    """Their variance falls as slowly as that of real embeddings."""
    rng = np.random.default_rng(0)
    return (rng.standard_normal((900, 48)) / np.sqrt(2 + np.arange(48))) + 0.05


@pytest.fixture(scope="module")
def done(vectors, unlabelled, compared):
    return compared(unlabelled(vectors), holdout=0.3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_each_recall_is_that_of_a_model_s_codes_searched_with_float_queries(vectors, metric):
    rows, queries = vectors[:700], vectors[700:]
    choices = {"methods": "pca,pca-rotated,rpe", "dims": [21], "bits": [16, 8, 3, 1]}
    run = rpcore.compare(rows, test=queries, distance=metric, **choices)
    true = neighbours(rows, queries, metric)
    assert len(run.sizes) == 12
    for line, score in zip(run.sizes.itertuples(), run._run.result.sizes.scores, strict=True):
        model = run.fit(line.method, line.dimension, line.bits)
        codes = model.encode(rows)
        found = neighbours(model.decode(codes), model.transform(queries), metric, 40)
        assert codes.shape == (700, line.bytes)
        assert line.recall == pytest.approx(overlap(true, found[:, :10]), abs=0.002)
        assert score.rescored == pytest.approx(overlap(true, found), abs=0.002)


def test_the_search_finds_what_the_whole_grid_would(
    vectors, unlabelled, compared, done, monkeypatch
):
    monkeypatch.setattr("rpcore.evaluation.size_search._WHOLE_GRID", 10**4)
    choices = {"methods": "pca,pca-rotated", "dims": range(25, 49), "bits": "8,4,3,2"}
    grid = size_table(compared(unlabelled(vectors), holdout=0.3, **choices).result)
    fewest = grid.query("recall >= 0.9")["bytes"].min()
    assert len(grid) == 2 * 24 * 4 and len(done.result.sizes.scores) < 70
    assert fewest <= size_table(done.result).query("recall >= 0.9")["bytes"].min() <= fewest + 1


def test_the_verdict_names_the_fewest_bytes_and_the_best_floats(done):
    choice, sizes = done.verdict.recommendation, size_table(done.result)
    enough = sizes.query("recall >= 0.9")
    holding = [score for score in done.result.whole_file.scores if score.holds(0.9)]
    floats = min(score.bytes for score in holding if score.bits == 32)
    assert floats >= enough.query("bits == 32")["bytes"].min()
    assert enough["bytes"].min() <= choice.bytes == min(s.bytes for s in holding) < floats / 4
    assert done.verdict.headline.startswith(f"Keep {choice.bytes} bytes a row: Rotated PCA with")
    assert f"PCA with {floats // 4} numbers: {floats} bytes" in done.verdict.text
    assert f"{(192 - choice.bytes) * 900 / 1000:.1f} kB on 900 rows" in done.verdict.text
    assert "Fetching 40 rows" in done.verdict.text
    assert set(sizes["bits"]) == {32, 16, 8, 4, 3, 2, 1}


def test_32_bits_ask_for_the_fewest_numbers(vectors, unlabelled, compared, done):
    plain = compared(unlabelled(vectors), holdout=0.3, bits=32)
    choice = plain.verdict.recommendation
    assert (choice.method, choice.bits) == ("pca", 32) and plain.result.sizes is None
    assert plain.verdict.standings == done.verdict.standings


def test_rotated_pca_alone_has_pca_s_floats(vectors, unlabelled, compared, done):
    alone = compared(unlabelled(vectors), holdout=0.3, methods="pca-rotated", bits=32).result
    expected = done.result.by_method["pca"].predicted
    np.testing.assert_array_equal(alone.by_method["pca-rotated"].predicted, expected)


def test_too_few_bits_give_no_recommendation(vectors, unlabelled, compared):
    verdict = compared(unlabelled(vectors), holdout=0.3, bits=1).verdict
    assert verdict.recommendation is None and verdict.best.bits == 1
    assert "allow more `bits`" in verdict.text


def test_a_saved_run_keeps_its_sizes_and_a_damaged_one_is_refused(done, tmp_path):
    def saved(run):
        (tmp_path / "run.rpcore").write_bytes(run_bytes(run))
        return read_run(InputFile.from_path(tmp_path / "run.rpcore"))

    again = saved(done)
    assert again.result.sizes == done.result.sizes
    assert again.verdict.recommendation == done.verdict.recommendation
    fewer = SizeScores(done.result.sizes.scores[:1], 1)
    with pytest.raises(InputError, match="damaged"):
        saved(replace(done, result=replace(done.result, sizes=fewer)))


def test_a_cancel_keeps_the_codes_that_were_tried(vectors, unlabelled, compared, done):
    watch = Watch(progress=lambda share: share > 0.7 and watch.cancel.set())
    stopped = compared(unlabelled(vectors), holdout=0.3, watch=watch).result
    assert 0 < len(stopped.sizes.scores) < len(done.result.sizes.scores)
    assert "stopped early" in stopped.notes[-1]


@pytest.mark.parametrize("bits", ["5", "four", ""])
def test_other_bits_are_refused(vectors, bits):
    with pytest.raises(InputError, match="bits"):
        rpcore.compare(vectors, bits=bits)
