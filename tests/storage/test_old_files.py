"""Files of every format version open for ever. Never edit or replace a fixture."""

import json
from pathlib import Path

import pandas as pd
import pytest

from rpcore import load_model
from rpcore.models.importance import importance_table
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.archive import VERSION
from rpcore.storage.files import read_model, read_run
from rpcore.verdict.tables import score_table
from rpcore.views.report import report_bytes

FIXTURES = Path(__file__).parents[1] / "models" / "fixtures"
MODELS, RUNS = sorted(FIXTURES.glob("*/*.model")), sorted(FIXTURES.glob("*/*.rpcore"))


def short(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", MODELS, ids=short)
def test_an_old_model_predicts_what_it_did(path):
    table = load_model(path).predict_table(pd.read_csv(path.parent / "rows.csv"))
    then = pd.read_csv(path.with_suffix(".csv"))
    same = then.columns.drop(["unusual", "reason"], errors="ignore")
    pd.testing.assert_frame_equal(table[same], then[same], rtol=1e-6)
    assert table["unusual"][then["unusual"]].all(), "further rules may flag further rows"
    shares = importance_table(read_model(InputFile.from_path(path)))["importance"]
    assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("path", RUNS, ids=short)
def test_an_old_run_keeps_its_scores_and_can_be_drawn(path):
    result, verdict = read_run(InputFile.from_path(path))
    means = score_table(result).groupby(["method", "metric"])["value"].mean().unstack()
    for metric, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert means[metric].to_dict() == pytest.approx(expected)
    assert path.stem.startswith(result.task or "no-target") and verdict.headline
    assert b"</html>" in report_bytes(result, verdict, 3)
    assert result.is_older == path.parent.name.startswith("v1") == ("older" in verdict.text)
    assert result.ordered == ("ordered" in path.stem)


def test_every_version_has_fixtures():
    """`python -m tests.storage.write_fixtures` writes those of the current one."""
    versions = {f"v{version}" for version in range(1, VERSION + 1)}
    for paths in (MODELS, RUNS):
        assert {path.parent.name.split("-")[0] for path in paths} == versions
