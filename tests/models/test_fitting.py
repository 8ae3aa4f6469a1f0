import threading
from dataclasses import replace

import numpy as np
import pytest

from rpcore import compare
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import SEARCHED, Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict.diagnostics import curve
from rpcore.evaluation.verdict.words import number
from rpcore.model.fitting import fit_auto, fit_model
from rpcore.model.intervals import margin_of, measured_coverage
from rpcore.model.transforming import reduce_rows
from rpcore.reading.meaning.matching import NewRows
from rpcore.storage.files import model_bytes
from tests.conftest import designed
from tests.models.conftest import table_of

SMALL = Settings(rpe_members=6, rtdr_members=3, candidates=3, folds=3, seed=7)


@pytest.mark.parametrize("method", ["pca", "rpe", "rtdr", "rpe-selected", "pca-budget", "none"])
def test_the_model_is_what_the_sweep_scored(planted, method):
    dataset, test = planted(), planted(seed=1)
    settings = replace(SMALL, methods=(method,), dims=(1, 3, 8))
    fit = fit_model(dataset, settings, method, 3)
    scored = run_comparison(dataset, settings, test).result.by_method[method]
    predicted = fit.ensemble.predict(fit.preprocessor.transform(test.X))[:, 0]
    np.testing.assert_allclose(predicted, scored.predicted[scored.place(3)], atol=1e-8)

    result = run_comparison(dataset, settings).result
    scored = result.by_method[method]
    score = curve(result, scored, "r2")[0][scored.place(3)]
    assert f"R² is {number(score)}" in fit.held_out


def test_the_number_of_workers_changes_nothing(planted):
    files = {model_bytes(fit_model(planted(3), SMALL, "rtdr", 4, jobs=n)) for n in (1, 2, 9)}
    assert len(files) == 1


def test_a_dimension_is_lowered_ignored_or_asked_for(planted):
    wide = planted(rows=21, features=50)
    fit = fit_model(wide, SMALL, "pca", 99_999)
    assert fit.dimension == 20
    assert "lowered from 99,999 to 20" in fit.notes[0] and "dimension 13" in fit.notes[1]
    assert fit_model(wide, SMALL, "none", 3).dimension is None
    budget = fit_model(wide, SMALL, "pca-budget", 2)
    assert (budget.dimension, budget.ensemble.dimension) == (2, 6)
    for method, dimension, words in [
        ("pca", None, "needs a dimension"),
        ("pca", 0, "whole number from 1"),
        ("umap", 2, "not 'umap'"),
    ]:
        with pytest.raises(InputError, match=words):
            fit_model(wide, SMALL, method, dimension)


def test_progress_ends_at_one_and_a_fit_can_be_cancelled(planted):
    shares = []
    fit_model(planted(), SMALL, "rpe", 3, watch=Watch(shares.append))
    assert shares == sorted(shares) and shares[-1] == 1

    cancel = threading.Event()
    watch = Watch(lambda share: cancel.set(), cancel=cancel)
    with pytest.raises(Cancelled):
        fit_model(planted(), replace(SMALL, rpe_members=10_000), "rpe", 3, watch=watch)


def test_the_margin_is_the_conformal_quantile():
    assert margin_of(np.arange(1.0, 20), np.arange(19)) == 18
    assert margin_of(np.arange(1.0, 101), np.arange(100)) == 91
    assert margin_of(np.arange(1.0, 101), np.arange(100) // 10) == 99
    assert margin_of(np.arange(1.0, 5), np.arange(4)) == 4


def test_coverage_is_measured_on_other_folds():
    errors, rows = np.repeat([1.0, 5.0], 20), np.arange(40)
    assert measured_coverage(errors, rows, rows // 20) == 0.5
    assert measured_coverage(errors, rows, rows * 0) is None


def test_the_margin_matches_scikit_learn(planted):
    from sklearn.model_selection import cross_val_predict
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    dataset, settings = planted(rows=99), replace(SMALL, learner="knn")
    folds = [(split.train, split.test) for split in make_splits(dataset, settings)]
    reference = make_pipeline(StandardScaler(), KNeighborsRegressor())
    errors = np.abs(cross_val_predict(reference, dataset.X, dataset.y, cv=folds) - dataset.y)
    assert fit_model(dataset, settings, "none", None).predictor.margin == pytest.approx(
        np.sort(errors)[89]
    )


def coverage(fit, new):
    predicted = fit.ensemble.predict(fit.preprocessor.transform(new.X))[:, 0]
    return np.mean(np.abs(predicted - new.y) <= fit.predictor.margin)


def test_intervals_cover_new_rows(planted):
    new = planted(rows=2000, seed=99)
    fits = [fit_model(planted(rows=200, seed=seed), SMALL, "rpe", 6) for seed in range(8)]
    assert 0.87 < np.mean([coverage(fit, new) for fit in fits]) < 0.94
    assert "90% interval" in fits[0].notes[-1] and "it covered" in fits[0].notes[-1]


def test_intervals_respect_groups(planted):
    subjects, new = planted(rows=50, features=80), planted(rows=1000, features=80, seed=1)
    groups = np.arange(50).repeat(4)
    loose = replace(subjects, X=subjects.X[groups], y=subjects.y[groups])
    settings = replace(SMALL, folds=5)
    grouped = designed(loose, groups)
    assert coverage(fit_model(grouped, settings, "pls", 10), new) > 0.8
    assert coverage(fit_model(loose, settings, "pls", 10), new) < 0.5


def test_one_hold_out_claims_no_coverage(planted):
    once, thrice = (replace(SMALL, holdout=0.25, repeats=n) for n in (1, 3))
    assert "no rows to measure" in fit_model(planted(), once, "pls", 2).notes[-1]
    assert "it covered" in fit_model(planted(), thrice, "pls", 2).notes[-1]


@pytest.mark.parametrize("seed", range(4))
def test_fit_and_compare_agree_on_guessing(planted, seed):
    dataset = planted(2, rows=30, features=20, seed=seed)
    dataset = replace(dataset, y=dataset.y[::-1]) if seed % 2 else dataset
    verdict = run_comparison(dataset, replace(SMALL, methods=("pls",), dims=(2,))).verdict
    fit = fit_model(dataset, SMALL, "pls", 2)
    assert fit.predictor.beats_guessing == verdict.beats_chance
    assert any("guessing" in warning for warning in fit.warnings) != verdict.beats_chance


def test_decisions_and_probabilities_are_the_comparisons(as_dataset):
    rng, y = np.random.default_rng(0), (np.arange(400) % 7 == 0).astype(int)
    X = rng.standard_normal((400, 40)) + 0.6 * y[:, None]
    dataset, test = as_dataset(X[:200], y[:200]), as_dataset(X[200:], y[200:])
    result = run_comparison(dataset, replace(SMALL, methods=("rpe",), dims=(5,)), test).result
    table = table_of(fit_model(dataset, SMALL, "rpe", 5), NewRows(test.X, None, ()))
    scored = result.by_method["rpe"]
    np.testing.assert_array_equal(table["prediction"] == "class1", scored.predicted[0])
    np.testing.assert_allclose(table["probability_class1"], scored.probabilities[0, 1], atol=2e-3)
    assert ((table["prediction"] == "class1") & (table["probability_class1"] < 0.5)).any()


def test_leaving_one_out_is_exact_on_few_rows_and_cut_short_on_many(planted):
    settings = replace(SMALL, folds="loo")
    few, many = (fit_model(planted(rows=rows), settings, "pls", 2) for rows in (20, 120))
    assert "leave-one-out" in few.held_out and few.predictor.importance.folds == 5
    assert "10 folds were used" in many.notes[0]


def test_auto_fits_what_the_search_recommends(planted):
    dataset, settings = (
        planted(rows=40),
        replace(SMALL, methods=("pca", "pls"), dims=(1, 2), given={"methods", *SEARCHED}),
    )
    done = run_comparison(dataset, replace(settings, auto=True))
    result, verdict = done.result, done.verdict
    fit = fit_auto(dataset, settings)
    assert (fit.method, fit.dimension) == (verdict.focus.method, verdict.focus.dimension)
    assert fit.settings == result.settings and fit.notes[0] == verdict.headline
    assert fit_auto(dataset, settings, "pca", 3).dimension == 3


def test_a_wild_cell_is_limited_and_flagged(planted):
    dataset = planted()
    dataset.X[4, 0] = 5000
    fit = fit_model(dataset, SMALL, "pls", 3)
    table = table_of(fit, NewRows(dataset.X, None, ()))
    assert "not taken as it is, in 'x0'" in table["reason"][4] and abs(table["prediction"][4]) < 10
    assert fit.predictor.beats_guessing and any("'x0'" in warning for warning in fit.warnings)
    assert "1 cell, in 'x0'" in reduce_rows(fit, NewRows(dataset.X, None, ())).warnings[0]


def test_without_a_target_a_dimension_that_some_fold_lacks_is_scored_lower():
    X = np.c_[np.random.default_rng(0).standard_normal((100, 6)), np.eye(100, 4)]
    model = compare(X, methods="pca", dims=[2], bits=32).fit("pca", 10)
    assert model.transform(X).shape == (100, 10)
    assert "the most that every fold can give" in model.card["Held out"]
