"""The reduced training rows are safe to train on, and every path cleans a cell alike."""

import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from rpcore import Reducer, compare, load_model, load_run
from rpcore.cli import main
from rpcore.model.crossfitting import crossfit_splits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NOISE = pd.DataFrame(np.random.default_rng(0).standard_normal((100, 400))).add_prefix("g")
COIN = np.arange(100) % 2


def says(reduced, y=COIN, **folds):
    return cross_val_score(LogisticRegression(), reduced, y, **folds).mean()


def run(line):
    return main(shlex.split(line))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("method", ["pls", "distilled", "rpe-targeted"])
def test_noise_stays_noise_unless_the_fitted_values_are_asked_for(fitted, method):
    model = fitted(NOISE, COIN, method)
    assert says(model.transform(NOISE)) < 0.66 < 0.7 < says(model.transform(NOISE, fitted=True))
    reducer = Reducer(method, n_estimators=3, random_state=0)
    assert says(reducer.fit_transform(NOISE, COIN)) < 0.66 < 0.7 < says(reducer.transform(NOISE))


def test_a_real_signal_survives_and_training_rows_look_like_new_ones(fitted):
    rng = np.random.default_rng(1)
    z = rng.standard_normal(400)
    X = 0.25 * np.outer(z, rng.standard_normal(300)) + rng.standard_normal((400, 300))
    reduced = fitted(X[:100], z[:100], "pls").transform(X)
    learner = LinearRegression().fit(reduced[:100], z[:100])
    cross_validated = cross_val_score(learner, reduced[:100], z[:100]).mean()
    assert cross_validated == pytest.approx(learner.score(reduced[100:], z[100:]), abs=0.1)
    assert cross_validated > 0.8


def test_training_rows_are_known_in_any_order_among_new_ones_and_with_fewer_digits(fitted):
    fitted(NOISE[:80], COIN[:80], "pls").save("m")
    model = load_model("m")
    whole, plain = model.transform(NOISE), model.transform(NOISE, fitted=True)
    assert (whole != plain).all(axis=1).tolist() == [True] * 80 + [False] * 20
    assert whole.attrs["training_rows"] == 80
    mixed = NOISE.sample(frac=1, random_state=0).iloc[:, ::-1].round(5).astype("float32")
    pd.testing.assert_frame_equal(model.transform(mixed).sort_index(), whole, atol=1e-3)


def test_replicates_and_copies_do_not_give_each_other_away():
    subjects = np.arange(200) // 4
    X = NOISE.to_numpy()[subjects]
    blurred = X + 0.1 * np.random.default_rng(0).standard_normal(X.shape)
    folds = {"cv": GroupKFold(), "groups": subjects}
    for rows, groups in (X, None), (blurred, subjects):
        reduced = Reducer("pls", random_state=0).fit_transform(rows, subjects % 2, groups)
        assert says(reduced, subjects % 2, **folds) < 0.7


def test_rows_in_time_order_are_projected_from_their_past():
    times = np.random.default_rng(0).permutation(100)
    (later, first), *splits = crossfit_splits(np.zeros(100, int), None, times, 0)
    assert times[first].max() < times[later].min()
    assert all(times[train].max() < times[held].min() for train, held in splits)
    assert sorted(np.concatenate([first, *(held for _, held in splits)])) == list(range(100))


def test_the_commands_say_what_they_met_and_leave_it_out_of_the_score(capsys):
    table = NOISE.assign(kind=np.array(["a", "b"])[COIN])
    table[:80].to_csv("train.csv", index=False)
    table.to_csv("all.csv", index=False)
    assert run("fit train.csv --method pls --dim 2 --out m") == 0
    assert run("transform m all.csv --out r.csv --projection p.csv") == 0
    assert "Met 80 training rows" in capsys.readouterr().out
    assert "--fitted" in Path("p-statement.txt").read_text("utf-8")
    assert run("predict m all.csv --out o.csv") == run("predict m train.csv --out o.csv") == 0
    said = capsys.readouterr().out
    assert "on 20 rows" in said and "Left out: 80 training" in said and "No external score" in said


def test_a_panel_says_which_score_to_trust(fitted):
    with pytest.warns(UserWarning, match="Met 100 training rows.*Trust this one: Held-out accur"):
        fitted(NOISE, COIN, "panel").transform(NOISE)


def test_the_pipeline_is_the_model_unfitted(spectra):
    frame, y = spectra[0].mask(np.eye(120, 13, dtype=bool)), spectra[1]
    result = compare(frame, y, methods="pls", dims=[3], log=True, scale="pareto")
    pipeline, new = clone(result.pipeline()), frame.assign(**{"900": 2.0})
    np.testing.assert_allclose(pipeline.fit_transform(frame, y), result.fit().transform(frame))
    np.testing.assert_allclose(pipeline.transform(new), result.fit().transform(new))
    whole = make_pipeline(result.pipeline(), LinearRegression())
    assert cross_val_score(whole, frame, y).mean() > 0.8


def test_a_wild_cell_is_limited_in_its_own_column_alone(fitted, planted):
    X, y = planted().X, planted().y
    X[5, 7] = 12345
    model, far = fitted(X, y, "none"), np.zeros((2, 12))
    far[0, 0], far[1, 7] = 60, 12345
    assert model.predict(far)[0] == pytest.approx(60, rel=0.1)
    assert model.transform(far)[1, 7] == np.delete(X[:, 7], 5).max() == model.transform(X)[5, 7]


def test_a_sentinel_is_missing_in_the_target_and_in_any_column_of_new_rows(fitted, spectra):
    frame, y = spectra
    coded = frame.assign(**{"920": frame["920"].mask(frame.index < 4, -999)})
    model = fitted(coded, y.mask(y.index == 9, -999), "pca")
    assert "119 rows" in repr(model) and "(-999)" in model.projection.attrs["statement"]
    for name in "920", "950":
        found, blank = (model.transform(frame.assign(**{name: v})) for v in (-999, np.nan))
        pd.testing.assert_frame_equal(found, blank)


@pytest.mark.parametrize(("share", "low"), [(np.array([0, 0.9]), True), (np.full(2, 0.3), False)])
def test_blanks_are_filled_from_below_only_if_they_go_with_the_target(fitted, share, low):
    is_blank = np.random.default_rng(0).random(100) < share[COIN]
    X = (NOISE.iloc[:, :20] + 20).assign(g0=lambda frame: frame["g0"].mask(is_blank))
    fill = fitted(X, COIN, "pca").projection["blank"][0]
    assert fill < X["g0"].min() if low else fill == X["g0"].median()


def test_a_value_beyond_a_limit_stays_beyond_it(fitted):
    X = (NOISE.iloc[:, :4] + 8).round(2).astype(str)
    X.loc[:2, "g0"], X.loc[:2, "g1"], X.loc[:2, "g2"] = "<4.3", "<LOD", ">12"
    first = fitted(X, COIN, "none").transform(X).iloc[0]
    assert (first["g0"], first["g2"]) == (2.15, 12) and first["g1"] < 8 + NOISE["g1"].min()


def test_a_blank_band_is_filled_from_its_neighbours(fitted):
    from rpcore.data.samples import load_sample

    meat = load_sample("tecator")
    model, new = fitted(meat.X[:170], meat.y[:170], "pls", 15), meat.X[170:]
    gaps = np.where(np.arange(100) == np.arange(45)[:, None] * 99 // 44, np.nan, new)
    assert np.median(np.abs(model.predict(gaps) - model.predict(new))) < 0.1
    np.testing.assert_allclose(model.predict(gaps), model.predict(new), atol=2)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_statement_cleans_as_the_model_does_whatever_the_names():
    rng = np.random.default_rng(0)
    bands = 5 + np.outer(rng.normal(size=60), np.linspace(1, 2, 30)) + rng.normal(0, 0.02, (60, 30))
    table = pd.DataFrame(bands, columns=range(900, 960, 2)).rename(columns=str)
    names = ["-log10 p", "blank", "centre", "=a"]
    table[names] = rng.normal(10, 1, (60, 4))
    table["@origin"], table["y"] = rng.choice(["+north", "south"], 60), bands[:, 0] + table["blank"]
    table.loc[:2, "blank"], table.loc[3, "centre"] = -999, 4000
    table.loc[4, ["900", "910", "912"]] = np.nan
    table.astype(object).mask((table.index == 5)[:, None] & (table.columns == "=a"), "<6").to_csv(
        "rows.csv", index=False
    )
    for method, dimension in ("pls", 3), ("panel", 6):
        assert run(f"fit rows.csv --target y --method {method} --dim {dimension} --out m") == 0
        assert run("transform m rows.csv --fitted --out ours.csv --projection p.csv") == 0
        lines = Path("p-statement.txt").read_text("utf-8").splitlines()
        code = [line for line in lines if line.startswith("  ")]
        code.append('write.csv(reduced, "theirs.csv", row.names = FALSE)')
        Path("reduce.R").write_text("\n".join(code), "utf-8")
        subprocess.run(["Rscript", "reduce.R"], check=True)
        np.testing.assert_allclose(pd.read_csv("theirs.csv"), pd.read_csv("ours.csv"), atol=1e-8)
        assert load_model("m").projection.columns.is_unique


def test_transform_leaves_out_the_lines_that_fit_did():
    lines = NOISE.iloc[:, :6].assign(y=COIN).to_csv(index_label="id").splitlines()
    lines[1:1] = [",mg,mg,mg,mg,mg,mg,"]
    lines[30:30] = ["77,1.5,2.5", ",mg,mg,mg,mg,mg,mg,"]
    Path("t.csv").write_text("\n".join(lines))
    assert (
        run("fit t.csv --method pca --dim 2 --out m") == run("transform m t.csv --out r.csv") == 0
    )
    assert pd.read_csv("r.csv")["sample"].tolist() == list(range(100))


def test_a_panel_names_its_logs_as_such_and_flags_a_blank_marker(fitted, spectra):
    frame, y = spectra
    model = fitted(frame, y, "panel", 6, log=True)
    np.testing.assert_allclose(model.transform(frame)["920_log"], np.log1p(frame["920"]))
    least = model.importance.query("importance > 0")["feature"].iloc[-1]
    assert model.predict_table(frame.assign(**{least: np.nan}))["unusual"].all()


@pytest.mark.parametrize(
    "labels", [[3, 10], [False, True], [0.5, 2.0], [1.0, 2.0], ["1", "2"], ["no", "yes"]], ids=str
)
def test_labels_keep_their_type_in_a_saved_model(fitted, labels):
    y, X = np.array(labels)[COIN], NOISE.iloc[:, :3] + 9 * COIN[:, None]
    fitted(X, y, "pca").save("m")
    model = load_model("m")
    assert model.classes == tuple(labels) and type(model.classes[0]) is type(labels[0])
    assert (model.predict(X) == y).all() and (model.predict_table(X)["prediction"] == y).all()


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_frames_are_matched_by_name(fitted, spectra, library):
    frame, y = spectra
    convert = pa.table if library == "pyarrow" else pytest.importorskip("polars").from_pandas
    model = fitted(convert(frame), convert(y.to_frame())["fat"], "pls")
    assert model.features == tuple(frame)
    np.testing.assert_allclose(model.predict(convert(frame.iloc[:, ::-1])), model.predict(frame))


def test_held_out_predictions_keep_their_names_and_positions(spectra):
    frame, y = spectra[0].rename(index="s{}".format), spectra[1].to_numpy(copy=True)
    y[3] = np.nan
    table = compare(frame, y, methods="pls", dims=[2], exclude=["s10"]).predictions()
    assert (frame.index[table["row"]] == table["sample"]).all() and len(table) == 118
    np.testing.assert_array_equal(y[table["row"]], table["actual"])
    assert set(zip(table["method"], table["dimension"], strict=True)) == {("pls", 2)}


def test_the_cut_between_uneven_classes_is_stated(fitted):
    y = np.where(np.arange(100) < 15, "case", "control")
    X = NOISE.iloc[:, :5] + (y == "case")[:, None]
    model = fitted(X, y, "pls")
    assert "called 'case' from a probability of 0.15." in model.card["Predicts"]
    table = model.predict_table(X)
    assert ((table["probability_case"] > 0.15) == (table["prediction"] == "case")).all()


@pytest.mark.filterwarnings("ignore:.*(guessing|best candidate)")
def test_wide_training_rows_are_known_after_rounding_or_with_a_blank_column():
    rng = np.random.default_rng(0)
    X, new = (pd.DataFrame(rng.standard_normal((60, 500))).add_prefix("g") for _ in range(2))
    model = compare(X, np.arange(60) % 2, methods="pls", dims=[2]).fit()
    met = [
        model.transform(rows).attrs["training_rows"]
        for rows in (X.round(1), X.assign(g7=np.nan), new)
    ]
    assert met == [60, 60, 0]


@pytest.mark.parametrize("cell", [-9999, 3100])
def test_a_pipeline_cleans_a_cell_that_only_its_held_out_rows_have(cell):
    X = NOISE.iloc[:, :8] + 30
    y = X.sum(axis=1)
    X.iloc[5, 0] = cell
    compare(X, y, methods="pls", dims=[2]).save("run.rpcore")
    steps = make_pipeline(load_run("run.rpcore").pipeline(), LinearRegression())
    assert cross_val_score(steps, X, y).min() > 0.8


def test_many_members_that_lean_on_the_target_still_say_little_of_noise():
    tables = (np.random.default_rng(seed).standard_normal((60, 300)) for seed in range(6))
    reducer = Reducer("rpe-targeted", n_estimators=20, random_state=0)
    assert np.mean([says(reducer.fit_transform(X, COIN[:60]), COIN[:60]) for X in tables]) < 0.62


def test_a_batch_does_not_give_its_rows_targets_away():
    scores, batch = [], np.arange(96) % 16
    for rng in map(np.random.default_rng, range(10)):
        X = 0.5 * rng.standard_normal((16, 300))[batch] + rng.standard_normal((96, 300))
        y = (batch + (rng.random(96) < 0.1)) % 2
        reduced = compare(X, y, batch=batch, methods="pls", dims=[2]).fit().transform(X)
        scores.append(says(reduced, y, cv=GroupKFold(4), groups=batch // 2))
    assert np.mean(scores) < 0.68  # 0.78 if batches are parted


def test_a_limit_that_only_new_rows_pass_is_still_no_median():
    X = (NOISE.iloc[:, :4] + 8).round(2)
    y, new = X["g0"] + X["g1"], X[:3].astype(str).assign(g0=["<LOD", "above LOQ", ""])
    run = compare(X, y, methods="none", test=(new, y[:3]))
    run.fit().save("m")
    low, high, usual = load_model("m").transform(new)["g0"]
    assert low < X["g0"].min() and (high, usual) == (X["g0"].max(), X["g0"].median())
    np.testing.assert_allclose(run.predictions()["prediction"], run.fit().predict(new), atol=0.01)
