"""No command destroys a file, and nothing that is passed on names a sample or a folder."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from rpcore.cli import main

QUICK = "--method pca --dim 2"


def run(line):
    return main(shlex.split(line.removeprefix("rpcore ")))


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(10, 1, (60, 8))
    table = pd.DataFrame(X).add_prefix("m").assign(level=X[:, 0] + X[:, 1])
    table.insert(0, "sample", [f"Secret{row // 2}_{row % 2 + 1}" for row in range(60)])
    table.to_csv("train.csv", index=False)
    table[:9].to_csv("new.csv", index=False)
    return table


@pytest.mark.parametrize(
    "line",
    [
        "transform m new.csv --out train.csv",
        "predict m new.csv --out train.csv",
        "transform m --projection train.csv",
        "transform m train.csv --out new.csv",
        f"fit train.csv {QUICK} --out new.csv",
        f"fit train.csv {QUICK} --out out/run.rpcore",
        f"fit parts {QUICK} --target level --out m2 --importance parts/a.parquet",
        "compare tenx --no-target --out tenx/features.tsv",
        f"fit tenx/matrix.mtx {QUICK} --out m2 --importance tenx/barcodes.tsv",
        "transform m parts --out parts/reduced.parquet",
        "predict m new.csv --out other.rpcore",
        "report out/run.rpcore --out train.csv",
    ],
)
def test_an_output_replaces_no_data(table, line):
    for folder in "parts", "tenx":
        Path(folder).mkdir()
    table.to_parquet("parts/a.parquet")
    io.mmwrite("tenx/matrix.mtx", sparse.coo_array(np.eye(30)))
    for name in "features", "barcodes":
        Path(f"tenx/{name}.tsv").write_text("".join(f"{name}{row}\n" for row in range(30)))
    assert (
        run(f"fit train.csv {QUICK} --out m") == run(f"fit new.csv {QUICK} --out other.rpcore") == 0
    )
    assert run("compare train.csv --methods pca --out out") == 0
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert run(line) == 2
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("method", ["pca --dim 2", "panel --dim 2", "none"])
def test_a_command_replaces_its_own_output(method):
    for _ in range(2):
        assert run(f"fit train.csv --method {method} --out m --importance i.csv") == 0
        assert run("transform m train.csv --out r.csv --projection p.csv") == 0
        assert run("predict m new.csv --out o.csv") == 0


def test_a_printed_command_names_its_model_after_the_table_and_the_choice():
    assert run("compare train.csv --methods pls --dims 2 --out out") == 0
    command = json.loads(Path("out/summary.json").read_text())["recommendation"]["command"]
    assert command.endswith("--out train-level-pls-2.rpcore")


def test_a_report_and_a_model_hold_no_name_and_no_folder(table, capsys):
    Path("Tucked folder").mkdir()
    table.loc[7, "m3"], table.loc[21, "sample"] = 5000, table.loc[20, "sample"]
    labels = table[["sample", "level"]].drop_duplicates("sample")[2:]
    labels.loc[99] = ["Secret99_1", 20]
    table.drop(columns="level").to_csv(data := Path("Tucked folder/t.csv").resolve(), index=False)
    labels.to_csv("Tucked folder/l.csv", index=False)
    reading = f"'{data}' --labels 'Tucked folder/l.csv' --exclude Secret15_1"
    for grouping in "--group sample", "":
        assert run(f"compare {reading} {grouping} --methods pls --out out") == 0
        assert run(f"fit {reading} {grouping} {QUICK} --out m") == 0
        assert run("report out/run.rpcore --out again.html") == 0
        for path in "out/report.html", "again.html", "m":
            assert b"Secret" not in Path(path).read_bytes()
            assert b"Tucked" not in Path(path).read_bytes()
    assert "'Secret3_2' (line 9) has 5000" in capsys.readouterr().out
    assert "line 9 has 5000" in Path("again.html").read_text("utf-8")
    assert run("report out/run.rpcore --names --out named.html") == 0
    named = Path("named.html").read_text("utf-8")
    assert "Secret3_2" in named and "Tucked" not in named
