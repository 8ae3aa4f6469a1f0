"""What is saved comes back the same."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rpcore.engine.learners.registry import LEARNERS, SECOND_LEVELS
from rpcore.engine.learners.tree import Forest
from rpcore.errors import InputError
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.tables import score_table, summary
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.messages import as_keyword
from rpcore.model.fitting import fit_model
from rpcore.model.importance import importance_table
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.meaning.matching import NewRows
from rpcore.storage.files import model_bytes, read_model, read_run, run_bytes
from rpcore.storage.writing import write_atomically
from tests.conftest import designed
from tests.models.conftest import table_of

SUPERVISED = tuple(name for name, method in METHODS.items() if "regression" in method.tasks)
SMALL = Settings(rpe_members=2, rtdr_members=2, candidates=2, folds=2, dims=(1, 2, 4))


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr("rpcore.evaluation.methods.Forest", lambda: Forest(3))


def assert_survives(dataset, settings, method):
    fit = fit_model(dataset, settings, method, 3, jobs=1)
    data = model_bytes(fit)
    again, rows = read_model(InputFile("model", data)), NewRows(dataset.X + 0.1, None, ())
    pd.testing.assert_frame_equal(
        table_of(again, rows), table_of(fit, rows), rtol=1e-12, atol=1e-12
    )
    assert importance_table(again).equals(importance_table(fit))
    assert (again.settings, again.schema, again.notes) == (settings, dataset.schema, fit.notes)
    assert model_bytes(again) == data


@pytest.mark.parametrize(
    ("method", "learner"),
    [(method, "linear") for method in SUPERVISED]
    + [(method, name) for method in ("rtdr", "none") for name in LEARNERS if name != "linear"],
)
def test_every_method_and_learner_can_be_saved(planted, method, learner):
    for classes in (2,) if learner == "qda" else (0, 2):
        assert_survives(planted(classes, 30, 6), replace(SMALL, learner=learner), method)


@pytest.mark.parametrize("second_level", SECOND_LEVELS)
def test_every_second_level_can_be_saved(planted, second_level):
    settings = replace(SMALL, second_level=second_level, rtdr_explicit=True)
    for classes in (3,) if second_level == "qda" else (0, 3):
        assert_survives(planted(classes, 30, 6), settings, "rtdr")


@pytest.mark.parametrize(
    ("classes", "choices"),
    [
        (0, {"methods": SUPERVISED}),
        (3, {"methods": SUPERVISED, "repeats": 2}),
        (2, {"holdout": 0.3, "metric": "roc_auc"}),
        (0, {"ordered": True, "metric": "rmse", "dims": None}),
        (2, {"methods": ("pca", "panel"), "folds": "loo"}),
        (2, {"methods": ("none",), "learner": "knn"}),
        (0, {"methods": ("pca", "rpe"), "dims": (40,)}),
    ],
)
def test_a_run_comes_back_the_same(planted, classes, choices):
    dataset = designed(planted(classes, 40, 50), np.arange(40) // 2)
    assert_comes_back(run_comparison(dataset, replace(SMALL, **choices)))


def assert_comes_back(run):
    data = run_bytes(run)
    again = read_run(InputFile("run", data))
    assert score_table(again.result).equals(score_table(run.result))
    assert summary(again, as_keyword) == summary(run, as_keyword)
    assert judge(again.result).text == judge(run.result).text
    assert (again.result.about, again.result.settings) == (run.result.about, run.result.settings)
    assert run_bytes(again) == data


def test_a_run_keeps_the_verdict_that_it_was_given(planted):
    done = run_comparison(planted(), SMALL)
    result, verdict = done.result, done.verdict
    given = replace(verdict, headline="As it was judged then.", recommendation=None, chance=np.nan)
    kept = read_run(InputFile("run", run_bytes(RunResult(result, given)))).verdict
    assert (kept.headline, kept.recommendation) == (given.headline, None) and np.isnan(kept.chance)


@pytest.mark.parametrize("held", [1, 2, 30])
def test_a_run_with_a_validation_table_comes_back(planted, held):
    test = planted(2, 30, seed=1)
    test = replace(test, X=test.X[:held], y=test.y[:held])
    assert_comes_back(run_comparison(planted(2), SMALL, test))


def test_members_share_one_stored_basis(planted):
    fit = fit_model(planted(0, 30, 400), replace(SMALL, rtdr_members=10), "rtdr", 2)
    data = model_bytes(fit)
    members = read_model(InputFile("model", data)).ensemble.members
    assert len({id(member.projection.basis) for member in members}) == 1
    assert len(data) < 3 * members[0].projection.basis.nbytes


def test_an_outside_learner_cannot_be_saved(planted):
    from sklearn.linear_model import Ridge

    fit = fit_model(planted(), replace(SMALL, learner=Ridge()), "pca", 3)
    with pytest.raises(InputError, match="only the built-in learners"):
        model_bytes(fit)


def test_what_could_not_be_opened_is_not_saved(planted, monkeypatch):
    fit = fit_model(planted(), SMALL, "pca", 3)
    monkeypatch.setattr("rpcore.storage.archive.MAX_BYTES", 1000)
    with pytest.raises(InputError, match="too large to open again"):
        model_bytes(fit)


def test_a_new_process_predicts_the_same_without_heavy_imports(planted, tmp_path):
    dataset = planted(3)
    fit = fit_model(dataset, replace(SMALL, rpe_members=12), "rpe", 4)
    write_atomically(tmp_path / "model", model_bytes(fit))
    np.save(tmp_path / "X.npy", dataset.X)
    script = (
        "import sys, numpy as np, rpcore; folder = sys.argv[1]\n"
        "model = rpcore.load_model(folder + '/model')\n"
        "np.save(folder + '/out.npy', model.predict_proba(np.load(folder + '/X.npy')))\n"
        "assert not {'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    expected = table_of(fit, NewRows(dataset.X, None, ())).filter(like="probability_")
    assert np.array_equal(np.load(tmp_path / "out.npy"), expected)
