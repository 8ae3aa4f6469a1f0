import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

import rpcore
from rpcore.api.encoding import codes_bytes, encode_file
from rpcore.api.model import Model
from rpcore.cli import main
from rpcore.errors import InputError
from rpcore.evaluation.settings import Settings, settings_for
from rpcore.model.fitting import fit_model
from rpcore.model.inputs import as_new_rows
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.reading.options import ReadOptions

GUESS = ReadOptions()
RNG = np.random.default_rng(0)
X = (RNG.standard_normal((480, 30)) / np.sqrt(2 + np.arange(30)) + 0.2) * RNG.uniform(
    5, 9, (480, 1)
)
TABLE = dataset_from_arrays(X, None)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("rpcore.api.streaming._BLOCK_CELLS", 3000)


def fitted(method="pca-rotated", table=TABLE, **choices):
    return fit_model(table, settings_for(None, holdout=0.2, **choices), method, 21, jobs=1)


def test_the_printed_command_fits_a_model_whose_codes_have_the_promised_bytes(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(sample=[f"s{row}" for row in range(480)]).to_parquet("rows.parquet")
    assert main(["compare", "rows.parquet", "--no-target", "--holdout=0.3", "--out=."]) == 0
    choice = rpcore.load_run("run.rpcore").summary["recommendation"]
    assert list(pd.read_csv("sizes.csv")) == ["method", "dimension", "bits", "bytes", "recall"]
    words = choice["command"].split()[1:]
    assert choice["bits"] < 32 and main(words) == 0
    assert (
        f"{choice['bytes']} bytes give recall {choice['score']:.3f}"[:-1] in capsys.readouterr().out
    )
    for out in ("codes.npy", "codes.parquet"):
        assert main(["encode", words[-1], "rows.parquet", "--out", out]) == 0
    model, codes, table = rpcore.load_model(words[-1]), np.load("codes.npy"), pd.read_parquet(out)
    assert codes.shape == (480, choice["bytes"]) and table["sample"].iloc[-1] == "s479"
    np.testing.assert_array_equal(codes, model.encode(frame))
    np.testing.assert_array_equal(model.decode(table), model.decode(codes))
    assert main([*words, "--bits", "4,2"]) == 2


def test_parquet_keeps_codes_that_end_in_zeros():
    model = fitted("truncate", table=(table := dataset_from_arrays(X * (X > 1), None)))
    codes = Model(model).encode(X * (X > 1))
    written = pd.read_parquet(io.BytesIO(codes_bytes(model, as_new_rows(model, table), "parquet")))
    assert (codes[:, -1] == 0).any() and list(written["code"]) == list(map(bytes, codes))


def test_a_model_without_bits_encodes_single_precision():
    model = Model(fitted())
    np.testing.assert_array_equal(model.encode(X).view("<f4"), model.transform(X).astype("f4"))


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("method", "bits", "scale"),
    [
        *(("pca-rotated", bits, "none") for bits in (32, 16, 8, 4, 3, 2, 1)),
        ("rpe", 4, "standard"),
        ("truncate", 3, "none"),
    ],
)
def test_faiss_searches_raw_queries_with_the_stated_recall(tmp_path, method, bits, scale, distance):
    faiss = pytest.importorskip("faiss")
    model = fitted(method, bits=bits, distance=distance, scale=scale)
    written = encode_file(model, TABLE, out := tmp_path / "index.faiss", GUESS)
    index = faiss.read_index(str(out))
    assert (index.ntotal, index.d, index.sa_code_size()) == (480, 30, written.columns)
    found = [near[near != row][:10] for row, near in enumerate(index.search(X, 11)[1])]
    rows = (X - X.mean(axis=0)) / X.std(axis=0) if scale == "standard" else X
    true = NearestNeighbors(n_neighbors=10, metric=distance).fit(rows).kneighbors()[1]
    recall = (true[:, :, None] == np.array(found)[:, None]).any(axis=2).mean()
    stated = float(re.search(r"gives recall (\d\.\d+)", written.notes[-1])[1])
    assert recall == pytest.approx(stated, abs=0.002) and recall > 0.2
    assert codes_bytes(model, as_new_rows(model, TABLE), "faiss") == out.read_bytes()


def test_an_index_opens_without_rpcore(tmp_path):
    pytest.importorskip("faiss")
    encode_file(fitted(bits=4), TABLE, tmp_path / "index.faiss", GUESS)
    np.save(tmp_path / "queries.npy", X[:3].astype(np.float32))
    search = "faiss.read_index('index.faiss').search(numpy.load('queries.npy'), 1)[1].ravel()"
    command = [sys.executable, "-c", f"import faiss, numpy; print({search})"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "[0 1 2]"


def test_a_cluster_writes_the_same_codes(tmp_path):
    distributed, model = pytest.importorskip("distributed"), fitted(bits=3)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, processes=False, **local) as dask:
        encode_file(model, TABLE, tmp_path / "codes.npy", GUESS, scheduler=dask.scheduler_address)
    np.testing.assert_array_equal(np.load(tmp_path / "codes.npy"), Model(model).encode(X))


def test_what_cannot_be_encoded_or_decoded_is_refused(tmp_path, planted):
    model, logged = fitted(bits=4), fitted(table=dataset_from_arrays(X**2, None), log=True)
    with pytest.raises(InputError, match=r"shape \(rows, 11\)"):
        Model(model).decode(np.zeros((2, 12), np.uint8))
    with pytest.raises(InputError, match="no format for codes"):
        encode_file(model, TABLE, tmp_path / "codes.csv", GUESS)
    with pytest.raises(InputError, match="cannot apply `log`"):
        encode_file(logged, TABLE, tmp_path / "index.faiss", GUESS)
    with pytest.raises(InputError, match="this model predicts"):
        encode_file(fit_model(planted(), Settings(), "pca", 2), TABLE, tmp_path / "a.npy", GUESS)
    assert not list(tmp_path.iterdir())
