"""From a table to a reduced table, by the commands that rpcore prints."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rpcore import load_model
from rpcore.cli import main
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.files import read_model, read_run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def run(line):
    return main(shlex.split(line.removeprefix("rpcore ")))


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(60, 3)) @ rng.normal(size=(3, 12)) / 3)
    table = pd.DataFrame(X * rng.uniform(0.98, 1.02, X.shape)).add_prefix("gene ")
    table.insert(0, "sample", [f"Zoë {row}" for row in range(60)])
    labels = table[["sample"]].assign(**{"dose (µg)": 10 * np.log(X[:, 0])})
    Path("my data").mkdir()
    table.to_csv("my data/genes & co.csv", index=False, sep=";", decimal=",")
    labels[::-1].to_csv("my data/doses.txt", index=False, sep="|")
    table.merge(labels).to_csv("whole.csv", index=False)
    return table


def recommended(line):
    assert run(f"compare {line} --out out") == 0
    own = json.loads(Path("out/summary.json").read_text())["recommendation"]
    assert run(own["command"]) == 0
    Path(shlex.split(own["command"])[-1]).rename("model.rpcore")
    model = read_model(InputFile.from_path("model.rpcore"))
    assert (model.method, model.dimension) == (own["method"], own["dimension"])
    return own, model


def test_the_fit_line_carries_every_choice_of_the_comparison(capsys):
    own, model = recommended(
        "'my data/genes & co.csv' --labels 'my data/doses.txt' --target 'dose (µg)' "
        "--labels-separator pipe --exclude 'Zoë 3' --exclude 'Zoë 4' --drop 'gene 7' --log "
        "--methods rpe --dims 2,3 --rpe-members 3 --seed 5 --scale pareto --folds 3 "
        "--test whole.csv --test-separator , --test-decimal point"
    )
    assert own["command"] in capsys.readouterr().out and "--test" not in own["command"]
    assert (model.rows, len(model.schema.features), len(model.ensemble.members)) == (58, 11, 3)
    asked = read_run(InputFile.from_path("out/run.rpcore")).result.settings
    assert (model.settings.seed, model.settings.preprocessing) == (5, asked.preprocessing)


def test_a_search_shows_what_it_tried_and_its_line_needs_none(capsys):
    line = "whole.csv --auto --methods pls --dims 1,3 --folds 3"
    own, model = recommended(line)
    assert "--auto" not in own["command"] and model.settings.learner == own["learner"]
    assert "Tried:" in capsys.readouterr().out
    assert run(f"fit {line} --out searched") == 0
    rows = pd.read_csv("whole.csv")
    expected = load_model("model.rpcore").predict(rows)
    np.testing.assert_allclose(load_model("searched").predict(rows), expected, rtol=1e-5)


def test_a_table_without_a_target_is_reduced_into_every_format(table, capsys):
    table.to_csv("plain.csv", index=False)
    own, _ = recommended("plain.csv --no-target --neighbours 3 --min-recall 0.7 --learner knn")
    assert (
        "--learner has no effect" in capsys.readouterr().out and "--learner" not in own["command"]
    )
    expected = load_model("model.rpcore").transform(table)
    for ending, read in (("csv", pd.read_csv), ("parquet", pd.read_parquet)):
        assert run(f"transform model.rpcore plain.csv --out reduced.{ending}") == 0
        reduced = read(f"reduced.{ending}")
        assert reduced.pop("sample").tolist() == table["sample"].tolist()
        np.testing.assert_allclose(reduced, expected, atol=1e-9)
    assert run("transform model.rpcore --float32 plain.csv --out reduced.npy") == 0
    np.testing.assert_allclose(np.load("reduced.npy"), expected.astype("float32"), strict=True)
    assert run("predict model.rpcore plain.csv --out predicted.csv") == 2


def test_a_folder_of_parts_and_the_matrix_give_the_same_numbers(table):
    assert run("fit whole.csv --method pls --dim 2 --out model") == 0
    Path("parts").mkdir()
    for part in range(3):
        table[20 * part : 20 * part + 20].to_parquet(f"parts/part-{part}.parquet", index=False)
    assert run("transform model parts --fitted --out reduced.npy") == 0
    assert run("transform model parts --out parts/part-1.parquet") == 2
    assert run("transform model --projection matrix.csv") == 0
    matrix = pd.read_csv("matrix.csv", index_col="feature")
    by_hand = (table[matrix.index] - matrix["centre"]) @ matrix.iloc[:, -2:]
    np.testing.assert_allclose(np.load("reduced.npy"), by_hand, atol=1e-4)
    assert "matrix.csv" in Path("matrix-statement.txt").read_text("utf-8")


def test_predict_repeats_the_warnings_and_scores_rows_that_hold_the_target(table, capsys):
    table.assign(kind=np.random.default_rng(1).choice(["a", "b"], 60)).to_csv(
        "noise.csv", index=False
    )
    assert run("fit noise.csv --target kind --method pca --dim 2 --out model") == 0
    capsys.readouterr()
    assert run("predict model noise.csv --out predicted.csv") == 0
    said = capsys.readouterr().out
    assert "Warning: On held-out rows this model was no better" in said and "ccuracy" in said
