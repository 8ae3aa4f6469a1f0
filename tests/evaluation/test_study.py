"""Several targets, covariates and pairs, from the comparison to a stored model."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from rpcore import compare, load_model, load_run
from rpcore.cli import main
from rpcore.errors import InputError
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.verdict.verdict import TargetScore
from rpcore.evaluation.verdict.words import on_targets

QUICK = {"methods": "pca,pls,none", "dims": "1-6"}
SMALL = {"dims": [3], "rpe_members": 4, "rtdr_members": 3, "candidates": 2, "folds": 3}
SUPERVISED = [name for name, method in METHODS.items() if "regression" in method.tasks]
CHOICES = [{"methods": name} for name in SUPERVISED] + [
    {"methods": "rtdr", "learner": name} for name in ("knn", "tree", "mlp", "kernel", "quadratic")
]


def analytes(rows=120, seed=0):
    rng, loadings = np.random.default_rng(seed), np.random.default_rng(9).standard_normal((3, 20))
    amounts = rng.standard_normal((rows, 3))
    X = pd.DataFrame(amounts @ loadings + 0.2 * rng.standard_normal((rows, 20))).add_prefix("g")
    return X, pd.DataFrame(amounts * [1, 1000, 0.001] + 5, columns=["oil", "fat", "salt"])


def aged(signal, seed=0, rows=150, classes=False):
    """Every gene follows age, and the first ten also carry `signal` of the target."""
    rng = np.random.default_rng(seed)
    age, hidden = rng.standard_normal((2, rows))
    sex = rng.choice(["f", "m"], rows)
    X = rng.standard_normal((rows, 40)) + age[:, None] * np.linspace(-1, 1, 40)
    X[:, :10] += signal * hidden[:, None]
    y = 1.5 * age + (sex == "m") + hidden
    known = pd.DataFrame({"age": 50 + 10 * age, "sex": sex})
    return pd.DataFrame(X).add_prefix("g"), y > 0.5 if classes else y, known


def pairs(effect, seed=0, subjects=24):
    rng, subject = np.random.default_rng(seed), np.arange(2 * subjects) // 2
    after = np.arange(2 * subjects) % 2
    X = 4 * rng.standard_normal((subjects, 60))[subject] + rng.standard_normal((len(after), 60))
    X[:, :10] += effect * after[:, None]
    frame = pd.DataFrame(X).add_prefix("g").assign(patient=[f"P{seed}x{n}" for n in subject])
    return frame, np.where(after, "after", "before")


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_every_method_serves_several_targets_through_a_stored_model(choice, tmp_path):
    (X, Y), (new, truth) = analytes(), analytes(50, 1)
    Y.iloc[::7, 1] = np.nan
    compare(X, Y, **SMALL, **choice).fit().save(tmp_path / "m.rpcore")
    predicted = load_model(tmp_path / "m.rpcore").predict(new)
    assert r2_score(truth, predicted, multioutput="raw_values").min() > 0.3


def test_the_score_is_the_mean_r2_of_pls2_on_the_rows_that_have_each_target():
    (X, Y), held = analytes(), analytes(60, 1)
    held[1].iloc[::5, 2] = np.nan
    result = compare(X, Y, test=held, methods="pls", dims=[2])
    theirs = pd.DataFrame(PLSRegression(2, tol=1e-12).fit(X, Y).predict(held[0]), columns=list(Y))
    known = {name: held[1][name].dropna() for name in Y}
    each = {name: r2_score(y, theirs[name][y.index]) for name, y in known.items()}
    summary = result.summary
    assert {name: one["score"] for name, one in summary["targets"].items()} == pytest.approx(
        each, abs=2e-3
    )
    assert summary["best"]["score_at_dimension"] == pytest.approx(
        np.mean([*each.values()]), abs=2e-3
    )


def test_targets_that_other_choices_suit_better_share_one_sentence():
    scores = [TargetScore(name, 0.4, (0.3, 0.5), 0.75, True) for name in ("oil", "starch")]
    assert on_targets(scores)[1:] == [
        "Other choices reach 0.75 for 'oil' and 0.75 for 'starch': compare for such a target alone."
    ]


def test_a_target_that_cannot_be_predicted_is_named_and_none_is_given_up():
    X, Y = analytes()
    copies = {f"oil{n}": Y["oil"] * n + X["g0"] / 100 for n in range(1, 12)}
    Y = Y.assign(**copies, luck=np.random.default_rng(1).standard_normal(len(Y)))
    summary = compare(X, Y, **QUICK).summary
    assert "Nothing that was tried predicts 'luck'." in summary["verdict"]
    assert min(one["score"] for name, one in summary["targets"].items() if name != "luck") > 0.9


def test_classes_among_several_targets_are_refused():
    X, Y = analytes()
    with pytest.raises(InputError, match="must all be quantities, but 'kind' holds classes"):
        compare(X, Y.assign(kind=["a", "b"] * 60))


def test_repeated_target_flags_give_one_run_and_an_interval_for_each(tmp_path):
    table, new, model = (str(tmp_path / name) for name in ("t.csv", "new.csv", "m.rpcore"))
    pd.concat(analytes(), axis=1).to_csv(table, index=False)
    pd.concat(analytes(400, 1), axis=1).to_csv(new, index=False)
    flags = [table, "--target", "oil", "--target", "fat", "--drop", "salt"]
    assert not main(["compare", *flags, "--dims", "1-4", "--out", str(tmp_path / "out")])
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert list(summary["targets"]) == ["oil", "fat"]
    assert "--target oil --target fat" in summary["recommendation"]["command"]
    assert load_run(tmp_path / "out" / "run.rpcore").summary["targets"] == summary["targets"]
    assert not main(["fit", *flags, "--method", "distilled", "--dim", "2", "--out", model])
    assert not main(["predict", model, new, "--out", str(tmp_path / "p.csv")])
    predicted, truth = pd.read_csv(tmp_path / "p.csv"), pd.read_csv(new)
    for name in ("oil", "fat"):
        inside = truth[name].between(predicted[f"lower_{name}"], predicted[f"upper_{name}"])
        assert 0.82 < inside.mean() < 0.97 and f"prediction_{name}" in predicted


def test_several_targets_are_cross_fitted():
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((60, 400)), rng.standard_normal((60, 2))
    with pytest.warns(UserWarning, match="guessing"):
        Z = compare(X, Y, methods="pls", dims=[2]).fit().transform(X)
    assert LinearRegression().fit(Z, Y).score(Z, Y) < 0.25


@pytest.mark.parametrize("classes", [False, True])
def test_features_that_merely_follow_a_covariate_add_nothing(classes):
    tables = [aged(0, seed, classes=classes) for seed in range(8)]
    found = [compare(X, y, covariates=known, **QUICK).summary for X, y, known in tables]
    assert sum(summary["recommendation"] is not None for summary in found) <= 1
    assert any(one["verdict"].startswith("The table adds nothing to 'age' and") for one in found)
    assert compare(*tables[0][:2], **QUICK).summary["recommendation"]


def test_the_baseline_is_least_squares_on_the_covariates_alone():
    (X, y, known), held = aged(1), aged(1, 1)
    summary = compare(X, y, covariates=known, test=held, **QUICK).summary
    ours, theirs = (pd.get_dummies(frame, drop_first=True) for frame in (known, held[2]))
    reference = LinearRegression().fit(ours, y).score(theirs, held[1])
    assert summary["baseline"] == pytest.approx(reference, abs=2e-3)
    assert summary["recommendation"]["score"] > reference + 0.15
    assert "and the table adds 0." in summary["verdict"] and "covariates" not in summary["methods"]


@pytest.mark.filterwarnings("ignore:.*(covariates alone|best candidate)")
@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_every_learner_gets_the_covariates(choice, classes, tmp_path):
    (X, y, known), (new, _, of_new) = aged(1, classes=classes), aged(1, 1, 40)
    result = compare(X.join(known), y, covariates=["age", "sex"], **SMALL, **choice)
    result.fit().save(tmp_path / "m.rpcore")
    model = load_model(tmp_path / "m.rpcore")
    predict = model.predict_proba if classes else model.predict
    older, younger = (predict(new, covariates=of_new.assign(age=age)) for age in (70, 30))
    assert np.mean(older - younger, axis=0).ravel()[-1] > 0
    assert "age" not in model.features and len(model.transform(new)) == 40
    with pytest.raises(InputError, match="lacks the covariates 'age', 'sex'"):
        model.predict(new)


def test_covariates_come_from_the_labels_file_and_are_drawn(tmp_path):
    X, y, known = aged(1)
    X.rename("s{}".format).to_csv(tmp_path / "t.csv", index_label="sample")
    known.assign(y=y).rename("s{}".format)[::-1].to_csv(tmp_path / "l.csv", index_label="sample")
    flags = ["--labels", str(tmp_path / "l.csv"), "--covariate", "age", "--covariate", "sex"]
    flags += ["--target", "y", "--methods", "pls", "--out", str(tmp_path / "out")]
    assert not main(["compare", str(tmp_path / "t.csv"), *flags])
    run = load_run(tmp_path / "out" / "run.rpcore")
    assert run.summary["baseline"] == compare(X, y, covariates=known, **QUICK).summary["baseline"]
    assert any("Covariates alone" in (trace.name or "") for trace in run.plot().data)
    table, model, out = (str(tmp_path / name) for name in ("t.csv", "m.rpcore", "p.csv"))
    assert not main(["fit", table, *flags[:8], "--method", "pls", "--dim", "2", "--out", model])
    assert not main(["predict", model, table, *flags[:2], "--out", out])
    assert r2_score(y, pd.read_csv(out)["prediction"]) > 0.8


def test_pairing_is_offered_and_finds_what_subjects_hide():
    plain, paired = (compare(*pairs(1.5), paired=flag, **QUICK).summary for flag in (False, True))
    assert "`paired=True`" in plain["verdict"] and "whole subjects" in paired["verdict"]
    assert paired["recommendation"]["score"] > max(plain["best"]["score"] + 0.15, 0.9)


def test_noise_in_pairs_stays_at_chance():
    found = [compare(*pairs(0, seed), paired=True, **QUICK).summary for seed in range(10)]
    assert sum(summary["beats_chance"] for summary in found) <= 1
    assert 0.4 < np.mean([summary["best"]["score"] for summary in found]) < 0.6


def test_a_paired_model_takes_whole_subjects_in_any_order_and_refuses_a_lone_row(tmp_path):
    compare(*pairs(1.5), paired=True, **QUICK).fit().save(tmp_path / "m.rpcore")
    model, (new, truth) = load_model(tmp_path / "m.rpcore"), pairs(1.5, 1)
    order = np.random.default_rng(0).permutation(len(new))
    assert np.mean(model.predict(new.iloc[order]) == truth[order]) > 0.9
    bare = new.drop(columns="patient")
    assert np.array_equal(model.transform(bare, groups=new["patient"]), model.transform(new))
    with pytest.raises(InputError, match="only one row is given for 'P1x0'"):
        model.predict(new[1:])
    with pytest.raises(InputError, match="must name theirs in 'patient'"):
        model.transform(bare)


def test_pairing_needs_subjects_within_which_the_target_varies():
    X, y = pairs(1)
    with pytest.raises(InputError, match="names each row's subject"):
        compare(X.drop(columns="patient"), y, paired=True, independent=True)
    with pytest.raises(InputError, match="never varies within a subject"):
        compare(X, np.arange(48) // 2 % 2, paired=True)


def test_a_paired_pipeline_takes_its_groups():
    X, y = pairs(1.5)
    bare, groups = X.drop(columns="patient"), X["patient"].to_numpy()
    result = compare(bare, y, groups=groups, paired=True, methods="pls", dims=[2])
    assert np.allclose(
        result.pipeline().fit_transform(bare, y, groups),
        result.fit().transform(bare, groups=groups),
    )


def test_pairs_are_scaled_by_their_spread_within_subjects():
    frame, y = pairs(2)
    model = compare(frame, y, paired=True, methods="pca", dims=[2]).fit()
    X = frame.drop(columns="patient")
    within = X - X.groupby(frame["patient"]).transform("mean")
    expected = PCA(2).fit_transform(within / within.std(ddof=0))
    np.testing.assert_allclose(np.abs(model.transform(frame)), np.abs(expected), atol=1e-3)


@pytest.mark.filterwarnings("ignore:Met 48")
@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("method", ["pls", "panel"])
@pytest.mark.parametrize("text", [{}, {"colour": ["red", "red", "blue"] * 16}])
def test_the_statement_pairs_every_column(method, text, tmp_path):
    frame, y = pairs(2)
    frame = frame.assign(**text)
    model = compare(frame, y, paired=True, methods=method, dims=[3]).fit()
    model.projection.to_csv(tmp_path / "projection.csv", index=False)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    code = [line for line in model.projection.attrs["statement"].split("\n") if line[:2] == "  "]
    code = ["subject <- rep(1:24, each = 2)", *code, 'write.csv(reduced, "reduced.csv")']
    (tmp_path / "reduce.R").write_text("\n".join(code), "utf-8")
    subprocess.run(["Rscript", "reduce.R"], cwd=tmp_path, check=True)
    found = pd.read_csv(tmp_path / "reduced.csv", index_col=0)
    np.testing.assert_allclose(found, model.transform(frame, fitted=True), atol=1e-5)


@pytest.mark.parametrize("part", ["groups", "batch"])
def test_a_named_column_of_numbers_is_no_feature(part):
    X, y, _ = aged(1)
    X["unit"] = np.arange(len(X)) % 10 * 1.0
    for given in "unit", X["unit"]:
        run = compare(X, y, methods="pca", dims=[2], independent=True, **{part: given})
        assert run.summary["design"][part]["count"] == 10 and "unit" not in run.fit().features


def test_a_paired_pipeline_finds_its_subjects_in_a_column_of_any_name():
    frame, y = pairs(2)
    frame = frame.assign(patient=np.arange(48) // 2).rename(columns={"patient": "unit"})
    run = compare(frame, y, groups="unit", paired=True, independent=True, methods="pls", dims=[1])
    steps = make_pipeline(run.pipeline(), LogisticRegression())
    assert cross_val_score(steps, frame, y, cv=KFold(4), error_score="raise").mean() > 0.9


def test_a_pipeline_does_without_covariates_that_its_rows_lack():
    X, y, known = aged(2)
    reduce = compare(X, y, covariates=known, methods="pls", dims=[2]).pipeline()
    with pytest.warns(UserWarning, match="lacks the covariates 'age', 'sex'"):
        assert cross_val_score(make_pipeline(reduce, LinearRegression()), X, y).mean() > 0.7


def test_predict_scores_the_targets_in_a_labels_file_and_flags_its_new_batch(tmp_path, capsys):
    for seed, plates in enumerate(["ABC", "ABD"]):
        X, Y = analytes(seed=seed)
        X.rename(index="s{}".format).to_csv(tmp_path / f"x{seed}.csv", index_label="sample")
        Y = Y.assign(plate=[*plates] * 40).rename(index="s{}".format)
        Y[::-1].to_csv(tmp_path / f"y{seed}.csv", index_label="sample")
    files = "{0}/x{1}.csv --labels {0}/y{1}.csv".format
    fit = f"fit {files(tmp_path, 0)} --target oil --method pls --dim 3 --out {tmp_path}/m"
    predict = f"predict {tmp_path}/m {files(tmp_path, 1)} --out {tmp_path}/p.csv"
    assert main(fit.split()) == main(predict.split()) == 0
    table = pd.read_csv(tmp_path / "p.csv")
    score = r2_score(Y["oil"], table["prediction"])
    assert f"R² {score:.3f} (" in capsys.readouterr().out and table["unusual"][2::3].all()


@pytest.mark.parametrize("pattern", ["P{0}_{1}", "{1}_P{0}", "{1}-{0}.raw", "siteA_P{0}_{1}_r1"])
def test_new_rows_names_are_cut_as_the_training_rows_were(pattern, tmp_path):
    def named(seed, subjects):
        frame, y = pairs(2, seed, subjects)
        names = [pattern.format(50 * seed + row // 2, visit) for row, visit in enumerate(y)]
        return frame.drop(columns="patient").assign(sample=names), y

    compare(*named(0, 24), paired=True, methods="pca", dims=[2]).fit().save(tmp_path / "m")
    model, new = load_model(tmp_path / "m"), named(1, 4)[0]
    reduced = model.transform(new).to_numpy()
    np.testing.assert_allclose(reduced[::2], -reduced[1::2], atol=1e-4)
    with pytest.raises(InputError, match="only one row"):
        model.predict(new[::2])
