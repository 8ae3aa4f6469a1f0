import json
import shlex
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rpcore import compare, load_model
from rpcore.cli import main
from rpcore.data.samples import load_sample
from rpcore.reading.formats.input_file import InputFile
from rpcore.report.export import csv_bytes, dataset_table
from rpcore.storage.files import read_run

QUICK = "--rpe-members 4 --rtdr-members 3"


def run(line):
    return main(shlex.split(line))


@pytest.fixture(autouse=True)
def spectra(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = dataset_table(load_sample("tecator"))
    Path("meat.csv").write_bytes(csv_bytes(table[:170]))
    Path("new.csv").write_bytes(csv_bytes(table[170:].iloc[:, ::-1]))
    return table


def test_compare_writes_its_files_and_agrees_with_python(spectra, capsys):
    assert run(f"compare meat.csv --target fat --out a/b --dims 1-5,20 {QUICK}") == 0
    scores = pd.read_csv("a/b/scores.csv")
    assert list(scores) == ["method", "dimension", "repeat", "fold", "metric", "value"]
    assert {"r2", "mse", "rmse", "train_r2"} <= set(scores["metric"])
    X, y = spectra[:170].drop(columns="fat"), spectra["fat"][:170]
    same = compare(X, y, dims="1-5,20", rpe_members=4, rtdr_members=3)
    np.testing.assert_allclose(scores["value"], same.scores["value"], rtol=1e-6)
    summary = json.loads(Path("a/b/summary.json").read_text())
    assert summary["beats_chance"] and summary["verdict"][:120] == same.summary["verdict"][:120]
    assert summary["verdict"].split(".")[0] in capsys.readouterr().out
    pd.testing.assert_frame_equal(pd.read_csv("a/b/curves.csv"), same.curves, check_dtype=False)
    assert "For a methods section" in Path("a/b/report.html").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "meat.csv --target fat --snv --derivative 1 --window 7 --wavelengths 860 1000 --seed 3 "
        "--scale pareto --missing=-200 --header --samples-in rows --separator , --drop '852.0 nm'",
        "meat.csv --target fat --test new.csv --metric rmse --learner knn --rtdr-width 9",
        "sample:off-axis,rows=60,features=8,stretch=2 --holdout 0.3 --repeats 2 --rtdr-explicit",
    ],
)
def test_the_reported_command_gives_the_same_numbers(line):
    assert run(f"compare {line} --out first --dims 1,3 {QUICK}") == 0
    command = read_run(InputFile.from_path("first/run.rpcore")).command
    assert run(command.removeprefix("rpcore ")) == 0
    assert Path("results/scores.csv").read_bytes() == Path("first/scores.csv").read_bytes()


def test_report_redraws_a_saved_run_under_another(capsys):
    for name, flag in (("a", ""), ("b", "--snv")):
        assert run(f"compare meat.csv --target fat --out {name} --methods pca {flag}") == 0
    assert run("report a/run.rpcore --dim 7 --overlay b/run.rpcore --out both.html") == 0
    page = Path("both.html").read_text()
    assert "PCA, other run" in page
    assert page != Path("a/report.html").read_text()
    assert run("report a/run.rpcore --dim 101 --out both.html") == 2
    assert "It has 1-100" in capsys.readouterr().err


def test_fit_then_predict_matches_columns_by_name(spectra):
    extras = "--importance features.csv"
    assert run(f"fit meat.csv --target fat --method pls --dim 12 --out m {extras}") == 0
    assert run("predict m new.csv --out p.csv") == 0
    table, fat = pd.read_csv("p.csv"), spectra["fat"][170:].to_numpy()
    assert np.corrcoef(table["prediction"], fat)[0, 1] > 0.95
    np.testing.assert_allclose(table["prediction"], load_model("m").predict(spectra[170:]))
    assert len(pd.read_csv("features.csv")) == 100


def test_exported_labels_are_inert(awkward_table):
    file = shlex.quote(str(awkward_table))
    assert run(f"fit {file} --target '<i>kind</i>' --method pca --dim 5 --out m") == 0
    assert run(f"predict m {file} --out p.csv") == 0
    assert set(pd.read_csv("p.csv")["prediction"]) == {"'=A1", "</script><b>x</b>", "-1"}


def test_inspect_prints_json(capsys):
    assert run("inspect meat.csv --target fat --drop '850.0 nm' --json") == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"], found["task"], len(found["features"])) == (170, "regression", 99)
    assert list(found["ignored"]) == ["850.0 nm"]


def test_reproduce_writes_scores_and_exhibits(capsys):
    rng, y = np.random.default_rng(0), np.arange(400) % 10
    X = (rng.integers(200, size=(10, 784))[y] + rng.integers(55, size=(400, 784))).astype("uint8")
    np.savez("digits.npz", X_train=X[:300], y_train=y[:300], X_test=X[300:], y_test=y[300:])
    assert run("reproduce rtdr-mnist --data digits.npz --out paper") == 0
    scores = pd.read_csv("paper/scores.csv")
    assert {"pca", "rtdr"} <= set(scores["method"]) and len(list(Path("paper").iterdir())) > 1
    assert "Wrote scores.csv and" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("compare meat.csv", "--out"),
        ("compare gone.csv --out o", "no file gone.csv"),
        ("compare meat.csv --target fta --out o", "Did you mean 'fat'"),
        ("compare meat.csv --out o --methods pca,lasso", "not 'lasso'"),
        ("compare meat.csv --out o --dims many", "1-100"),
        ("compare meat.csv --out o --folds 1", "folds"),
        ("compare meat.csv --out o --jobs 0", "--jobs"),
        ("compare meat.csv --out meat.csv", "cannot be a folder"),
        ("compare meat.csv --out o --folds few", "or loo, not 'few'"),
        ("compare meat.csv --out o --test-sheet 2", "--test-sheet needs a table in --test"),
        ("compare meat.csv --out o --separator ab", "--separator is one ASCII"),
        ("compare sample:cats --out o", "tecator"),
        ("compare sample:mixture,rows=few --out o", "rows=1000"),
        ("compare sample:tecator --drop 850 --out o", "Omit"),
        ("fit meat.csv --method pca --out m", "--dim"),
        ("fit meat.csv --out m", "or --auto"),
        ("fit meat.csv --method pca --dim 2 --dims 1-5 --out m", "--dims steers a search"),
        ("fit meat.csv --no-target --auto --out m --importance i.csv", "Omit --importance"),
        ("transform m meat.csv", "--out"),
        ("transform m meat.csv --out meat.csv", "overwrite"),
        ("fit meat.csv --method pca --dim 2 --out meat.csv", "overwrite"),
        ("predict meat.csv new.csv --out p.csv", "meat.csv"),
        ("reproduce rpe-mixture --data meat.csv --out o", "generates"),
        ("app --port 70000", "--port"),
    ],
)
def test_bad_input_gets_one_message(line, cause, capsys):
    before = Path("meat.csv").read_bytes()
    assert run(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert Path("meat.csv").read_bytes() == before


def test_a_taken_port_is_refused(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(f"app --port {taken.getsockname()[1]}") == 2
    assert "cannot listen" in capsys.readouterr().err
