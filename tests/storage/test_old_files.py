"""Files of every format version open for ever. Never edit or replace a fixture."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from rpcore import load_model, load_run
from rpcore.data.steps import Derivative
from rpcore.reading.formats.input_file import InputFile
from rpcore.report.document import report_bytes
from rpcore.storage import records
from rpcore.storage.archive import MANIFEST, VERSION
from rpcore.storage.files import model_bytes, read_model, read_run, run_bytes
from tests.storage.write_fixtures import FOLDER, new_rows

MODELS, RUNS = sorted(FOLDER.parent.glob("*/*.model")), sorted(FOLDER.parent.glob("*/*.rpcore"))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def short(path):
    return f"{path.parent.name}/{path.stem}"


def assert_gives_what_it_did(model, path):
    rows, reduced, predicted = new_rows(path), path.with_suffix(".npy"), path.with_suffix(".csv")
    assert reduced.exists() or predicted.exists()
    if reduced.exists():
        np.testing.assert_allclose(model.transform(rows), np.load(reduced), rtol=1e-4, atol=1e-4)
    if (encoded := path.with_suffix(".npz")).exists():
        with np.load(encoded) as stored:
            np.testing.assert_allclose(model.decode(stored["codes"]), stored["decoded"], atol=1e-9)
    if predicted.exists():
        table, then = model.predict_table(rows), pd.read_csv(predicted)
        same = then.columns.drop(["unusual", "reason"], errors="ignore")
        pd.testing.assert_frame_equal(table[same], then[same], rtol=1e-6)
        assert table["unusual"][then["unusual"]].all(), "further rules may flag further rows"
        assert model.importance["importance"].sum() == pytest.approx(1)


@pytest.mark.parametrize("path", MODELS, ids=short)
def test_an_old_model_gives_what_it_did_even_if_saved_again(path, tmp_path):
    assert_gives_what_it_did(load_model(path), path)
    (tmp_path / "again").write_bytes(model_bytes(read_model(InputFile.from_path(path))))
    assert_gives_what_it_did(load_model(tmp_path / "again"), path)


@pytest.mark.parametrize("path", RUNS, ids=short)
def test_an_old_run_keeps_its_scores_and_verdict(path):
    run = load_run(path)
    means = run.scores.groupby(["method", "metric"])["value"].mean().unstack()
    for metric, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert means[metric].to_dict() == pytest.approx(expected, nan_ok=True)
    assert path.stem.startswith(run.summary["task"] or "no-target")
    if path.parent.name.startswith("v1"):
        assert "older" in run.summary["verdict"]
    else:
        assert run.summary["verdict"] == path.with_suffix(".txt").read_text("utf-8").strip()


@pytest.mark.parametrize("path", RUNS, ids=short)
def test_an_old_run_can_be_drawn_even_if_saved_again(path):
    run = read_run(InputFile.from_path(path))
    assert run.result.ordered == ("ordered" in path.stem)
    assert report_bytes(read_run(InputFile("again", run_bytes(run))), 3) == report_bytes(run, 3)


def test_version_1_gets_the_constants_that_its_code_had():
    model = read_model(InputFile.from_path(FOLDER.parent / "v1" / "pca-linear.model"))
    (derivative,) = (step for step in model.preprocessor.steps if isinstance(step, Derivative))
    assert (derivative.order, derivative.degree) == (1, 2)
    assert model.ensemble.calibration is None and model.predictor.envelope.most_lost == 0.25


def test_every_version_has_fixtures():
    versions = {f"v{version}" for version in range(1, VERSION + 1)}
    for paths in (MODELS, RUNS):
        assert {path.parent.name.split("-")[0] for path in paths} == versions


def test_every_stored_kind_has_a_fixture():
    kinds = set()
    for path in FOLDER.glob("*.model"):
        with zipfile.ZipFile(path) as file:
            kinds |= set(re.findall(r'"kind": "(.*?)"', file.read(MANIFEST).decode()))
    families = (getattr(records, name) for name in ("STEP", "PROJECTION", "FITTED", "RULE"))
    stored = {name for family in families for name in family.records} | {"classes", "numbers"}
    assert kinds == stored - {"blank-outside"}, "which only a migration from version 2 gives"
