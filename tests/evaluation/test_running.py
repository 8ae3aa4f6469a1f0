import sys
import threading

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import GRID, format_dims, parse_dims, settings_for
from rpcore.evaluation.sweep import Sweep
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.tables import run_notes
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.files import read_run, run_bytes

REDUCING = [name for name, method in METHODS.items() if method.reduces and method.tasks != (None,)]


@pytest.mark.parametrize(
    ("classes", "learner", "methods"),
    [(2, "linear", [*REDUCING, "none", "rotation"]), (0, "tree", ["rpe", "rtdr"])],
)
def test_the_number_of_workers_changes_nothing(table, run, assert_same, classes, learner, methods):
    dataset = table(classes=classes)
    choices = {"methods": methods, "learner": learner, "folds": 2, "rpe_members": 12, "dims": "1-4"}
    assert_same(*(run(dataset, jobs=jobs, candidates=2, **choices) for jobs in (1, 4)))


def leave_free(monkeypatch, mebibytes):
    monkeypatch.setattr("rpcore.evaluation.refusals.free_bytes", lambda: mebibytes * 2**20)


def test_a_run_that_cannot_fit_is_refused_before_any_fold(table, run, monkeypatch):
    leave_free(monkeypatch, 256)
    run(table(), folds=2)
    monkeypatch.setattr("rpcore.evaluation.fold.Scorer.prepare", None)
    with pytest.raises(InputError, match=r"needs about .* GiB .* Lower `dims`"):
        run(table(2000, 100, classes=100), rtdr_members=1000)


def test_fewer_folds_run_at_once_when_memory_is_short(table, monkeypatch):
    sweep, at_once = (
        Sweep(
            table(2000, 100, classes=10),
            settings_for(
                "regression",
            ),
        ),
        [],
    )
    for mebibytes in 10_000, 100:
        leave_free(monkeypatch, mebibytes)
        at_once.append(sweep.folds_at_once(2))
    assert at_once == [3, 1]


def test_a_method_scores_the_same_whatever_runs_beside_it(table, run):
    together = run(table(), methods="pca,pls,rtdr,rpe", folds=2)
    for name in "rpe", "rtdr":
        alone = run(table(), methods=name, folds=2).by_method[name]
        np.testing.assert_equal(alone.scores, together.by_method[name].scores)


def test_another_seed_gives_other_scores(table, run):
    first, second = (run(table(), methods="rpe", folds=2, seed=s).by_method["rpe"] for s in (0, 1))
    assert not np.allclose(first.scores["brier"], second.scores["brier"])


@pytest.mark.parametrize(("learner", "dims"), [("linear", range(1, 101)), ("tree", GRID)])
def test_nested_learners_get_every_dimension_and_others_a_grid(table, run, learner, dims):
    result = run(table(30, 120), methods="rpe", learner=learner, folds=2, rpe_members=2)
    assert result.dims == list(dims)


def test_pca_and_rtdr_end_at_the_training_rank_and_rpe_goes_on(table, run):
    result = run(table(30, 200), methods="pca,rtdr,rpe,pca-budget", dims="1,10,14,15,150", folds=2)
    dims = {name: scored.dims.tolist() for name, scored in result.by_method.items()}
    assert dims["pca"] == dims["rtdr"] == [1, 10, 14]
    assert dims["rpe"] == [1, 10, 14, 15, 150]
    assert result.by_method["pca-budget"].reads.tolist() == [3, 14, 14, 14, 14]
    assert "PCA, RTDR end at the training rank, 14." in run_notes(RunResult(result, judge(result)))


def test_pca_at_equal_budget_is_pca_with_all_that_rtdr_reads(table, run):
    by_method = run(table(), methods="pca,rtdr,pca-budget", folds=2).by_method
    np.testing.assert_array_equal(by_method["pca-budget"].reads[:4], by_method["rtdr"].reads[:4])
    np.testing.assert_allclose(
        by_method["pca-budget"].scores["brier"][:, :4], by_method["pca"].scores["brier"][:, 2::3]
    )


def test_progress_rises_to_one_and_each_fold_brings_a_partial_result(table, run):
    shares, partial = [], []
    whole = run(table(), watch=Watch(shares.append, partial.append), methods="rpe,rtdr")
    assert shares == sorted(shares)
    assert shares[0] < 0.2 < 1 == shares[-1]
    assert [len(result.splits) for result in partial] == [1, 2, 3, 4]
    so_far, final = (result.by_method["rpe"].scores["brier"] for result in (partial[2], whole))
    np.testing.assert_array_equal(so_far, final[:3])


def test_a_watcher_gets_whole_curves_of_single_projections_first(table, run):
    partial = []
    whole = run(table(), watch=Watch(partial=partial.append), methods="pca,rpe,rtdr,pls")
    assert [(len(result.splits), result.unfinished) for result in partial] == [
        *((folds, ("rpe", "rtdr")) for folds in range(1, 6)),
        (5, ("rpe",)),
    ]
    assert whole.is_whole and not any(result.is_whole for result in partial)
    assert "rests on 5 of 5 folds, without RPE and RTDR." in judge(partial[4]).text
    for name in ("pca", "pls"):
        np.testing.assert_array_equal(
            partial[4].by_method[name].predicted, whole.by_method[name].predicted
        )


@pytest.mark.parametrize("jobs", [1, 2, 7])
def test_watching_changes_no_result(table, run, assert_same, jobs):
    assert_same(run(table(), watch=Watch(partial=lambda _: None), jobs=jobs), run(table()))


def test_folds_that_do_not_fit_in_memory_together_finish_in_turn(table, run, monkeypatch):
    monkeypatch.setattr("rpcore.evaluation.refusals._MOST_WAITING", 1)
    partial = []
    run(table(), watch=Watch(partial=partial.append), methods="pca,rpe")
    assert [list(result.by_method) for result in partial] == [["pca", "rpe"]] * 4


def test_cancelling_during_the_ensembles_keeps_the_whole_curves(table, judged):
    cancel = threading.Event()
    watch = Watch(partial=lambda result: len(result.splits) == 5 and cancel.set(), cancel=cancel)
    stopped = judged(table(), watch=watch, methods="pca,rpe")
    result = read_run(InputFile("run.rpcore", run_bytes(stopped))).result
    assert (list(result.by_method), result.unfinished) == (["pca"], ("rpe",))
    assert len(result.splits) == 5 and not result.is_whole and not result.failures


def test_cancelling_keeps_the_finished_folds_and_ends_the_threads(table, run):
    cancel, before = threading.Event(), set(threading.enumerate())
    watch = Watch(partial=lambda result: len(result.splits) > 1 and cancel.set(), cancel=cancel)
    result = run(table(), watch=watch, methods="pca,rpe", repeats=100)
    assert (len(result.splits), result.planned_splits, result.is_whole) == (2, 500, False)
    assert [len(scored.seconds) for scored in result.by_method.values()] == [2, 2]
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def test_cancelling_before_any_result_raises(table, run):
    watch = Watch()
    watch.cancel.set()
    with pytest.raises(InterruptedError):
        run(table(), watch=watch)


class Narrow(LinearRegression):
    def fit(self, X, y):
        if X.shape[1] > 3:
            raise RuntimeError("too wide")
        return super().fit(X, y)


def test_one_methods_failure_leaves_the_others(table, run, assert_same):
    choices = {"learner": Narrow(), "dims": "2", "folds": 2}
    result = run(table(classes=0), methods="pca,none,pls", **choices)
    assert result.is_whole
    assert "No reduction failed. RuntimeError: too wide" in judge(result).text
    result.failures.clear()
    assert_same(result, run(table(classes=0), methods="pca,pls", **choices))


def test_if_all_methods_fail_the_error_says_why(table, run):
    with pytest.raises(InputError, match=r"No method gave a result\. PCA: RuntimeError: too wide"):
        run(table(classes=0), methods="pca", learner=Narrow(), dims="5")


def test_dimensions_that_no_method_can_give_are_refused_before_the_run(table, run, monkeypatch):
    assert "pca" in run(table(20, 30), methods="pca,rpe", dims="25").failures
    monkeypatch.setattr("rpcore.evaluation.fold.Scorer.prepare", None)
    with pytest.raises(InputError, match="at most 12 dimensions"):
        run(table(), dims="13")
    with pytest.raises(InputError, match="at most 15 dimensions"):
        run(table(20, 30), methods="pca,pls,none", dims="25")


def test_a_scheduler_without_dask_names_the_extra(table, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install .*\[cluster\]"):
        run(table(), scheduler="")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"methods": "pca,umap"}, "`methods` is one of pca.*not 'umap'"),
        ({"learner": "svm"}, "`learner` is one of linear.*not 'svm'"),
        ({"learner": "qda"}, "qda is not a learner for regression"),
        ({"dims": "0-5"}, "from 1 to"),
        ({"dims": "ten"}, "as a range, 1-100, or a list"),
        ({"folds": 1}, "`folds` is a whole number from 2 to 1,000 or loo"),
        ({"folds": "loo", "repeats": 2}, "`repeats` is at most 1"),
        ({"methods": "truncate"}, "not for a table with a target"),
        ({"holdout": 25}, "from 0 to 1"),
        ({"jobs": 0}, "`jobs` is a whole number from 1"),
    ],
)
def test_bad_settings_are_refused(table, run, choices, message):
    with pytest.raises(InputError, match=message):
        run(table(classes=0), **choices)


def test_dimensions_are_read_in_either_direction_and_written_back():
    assert parse_dims("100,50, 3 - 1") == settings_for("regression", dims=[100, 50, 3, 2, 1]).dims
    assert format_dims(parse_dims("100,50, 3 - 1")) == "1-3,50,100"
