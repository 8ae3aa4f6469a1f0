import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rpcore.api.model import Model
from rpcore.api.streaming import predict_file, transform_file
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError
from rpcore.evaluation.settings import Settings, settings_for
from rpcore.model.fitting import fit_model
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.reading.options import ReadOptions

GUESS = ReadOptions()


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("rpcore.api.streaming._BLOCK_CELLS", 300)


@pytest.fixture(scope="module")
def model(planted):
    return fit_model(planted(), Settings(rpe_members=3, folds=3), "rpe", 4)


@pytest.fixture(scope="module")
def new(planted):
    rows = planted(rows=200, seed=1)
    frame = pd.DataFrame(rows.X, columns=rows.schema.features).assign(y=rows.y)
    return frame.assign(sample=[f"s{row}" for row in range(199)] + ["=Huế"])


@pytest.fixture
def parts(new, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for part, rows in enumerate(np.array_split(np.arange(200), 11)):
        new.iloc[rows].to_parquet(folder / f"part.{part}.parquet", index=False)
    return folder


def test_every_format_holds_the_same_rows_in_order(model, new, parts, tmp_path):
    expected, shares = Model(model).transform(new), []
    for name in ("r.csv", "r.parquet", "r.npy"):
        written = transform_file(model, parts, tmp_path / name, GUESS, watch=Watch(shares.append))
    assert (written.rows, written.columns) == (200, 12)
    assert shares[:11] == sorted(shares[:11]) and shares[-1] == 1
    parquet, csv = pd.read_parquet(tmp_path / "r.parquet"), pd.read_csv(tmp_path / "r.csv")
    assert list(parquet) == list(csv) == ["sample", *expected]
    assert list(parquet["sample"]) == list(new["sample"]) and csv["sample"][199] == "'=Huế"
    for found in parquet.iloc[:, 1:], csv.iloc[:, 1:], np.load(tmp_path / "r.npy"):
        np.testing.assert_allclose(found, expected, atol=1e-12)
    transform_file(model, parts, tmp_path / "r.npy", GUESS, float32=True)
    assert np.load(tmp_path / "r.npy").dtype == np.float32


def test_predictions_and_their_score_cover_all_blocks(model, new, tmp_path):
    new = new.assign(x0=new["x0"].where(new.index != 150))
    new.to_csv(tmp_path / "new.csv", index=False)
    written = predict_file(model, tmp_path / "new.csv", tmp_path / "p.parquet", GUESS)
    expected = Model(model).predict_table(new)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "p.parquet"), expected)
    assert written.unusual == expected["unusual"].sum()
    assert written.score.figures == pytest.approx(Model(model).external_score(new).figures)
    assert sum(note.startswith("Missing: 1 cell") for note in written.notes) == 1


def test_a_cluster_writes_the_same_file(model, parts, tmp_path):
    distributed = pytest.importorskip("distributed")
    shape = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(
        processes=False, protocol="tcp", host="127.0.0.1", **shape
    ) as dask:
        for apply in transform_file, predict_file:
            apply(model, parts, tmp_path / "here.csv", GUESS)
            apply(model, parts, tmp_path / "there.csv", GUESS, scheduler=dask.scheduler_address)
            assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()
        assert sum(worker.state.executed_count for worker in dask.workers.values()) >= 22


def test_a_bad_part_or_a_cancel_leaves_the_old_file(model, new, parts, tmp_path):
    (out := tmp_path / "r.parquet").write_text("old")
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        transform_file(model, parts, out, GUESS, watch=Watch(lambda _: cancel.set(), cancel=cancel))
    for lacking, words in ("x3", "lacks.*'x3'"), ("sample", "Only some parts"):
        new.drop(columns=lacking).to_parquet(parts / "part.9.parquet")
        with pytest.raises(InputError, match=words):
            transform_file(model, parts, out, GUESS)
    with pytest.raises(InputError, match=r"\.csv, \.parquet or \.npy"):
        transform_file(model, parts, tmp_path / "r.xlsx", GUESS)
    assert out.read_text() == "old" and sorted(tmp_path.iterdir()) == [parts, out]


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.undo()
    X = np.random.default_rng(0).standard_normal((500, 384), dtype=np.float32)
    model, peaks = fit_model(dataset_from_arrays(X), settings_for(None), "pca", 8), []
    for copies in (50, 150):
        np.save(tmp_path / "X.npy", np.tile(X, (copies, 1)))
        tracemalloc.start()
        transform_file(model, tmp_path / "X.npy", tmp_path / "r.npy", GUESS, jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 100 * X.size * 8 / 3
    np.testing.assert_allclose(
        np.load(tmp_path / "r.npy")[-500:], Model(model).transform(X), atol=1e-12
    )
