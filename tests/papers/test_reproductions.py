"""The experiments at toy sizes. What they measure at full size is in docs/papers.md."""

import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rpcore.data.samples import load_sample
from rpcore.engine.execution.threads import Cancelled, Watch
from rpcore.errors import InputError
from rpcore.evaluation.verdict.tables import SCORE_COLUMNS
from rpcore.papers import mixture, mnist, regression
from rpcore.papers.images import Images
from rpcore.papers.mixture import PUBLISHED
from rpcore.papers.registry import PAPERS, reproduce
from rpcore.papers.stages import Stages
from rpcore.reading.formats.input_file import InputFile

MIXTURE = mixture.MixtureProtocol(
    rows=90,
    features=60,
    folds=3,
    repeats=2,
    trees={"rpe": 20, "bagging": 5, "adaboost": 5, "forest": 10, "subspace": 5},
    splits={"bagging": 2},
)
REGRESSION = regression.RegressionProtocol(100, 100, 20, dims=(5, 10, 15), examined=10, members=4)
IMAGES = mnist.MnistProtocol(training_rows=600, dims=(1, 5, 100), members=5)


def digits():
    whole = load_sample("digits")
    parts = slice(1400), slice(1400, None)
    return Images(*(replace(whole, X=whole.X[rows] / 16, y=whole.y[rows]) for rows in parts))


RUNS = {
    "rpe-mixture": lambda stages: mixture.run(MIXTURE, stages),
    "rtdr-regression": lambda stages: regression.run(REGRESSION, stages),
    "rtdr-mnist": lambda stages: mnist.run(digits(), IMAGES, stages),
}


@pytest.fixture(scope="module")
def watched():
    shares = {name: [] for name in PAPERS}
    return {
        name: (RUNS[name](Stages(2, Watch(seen.append))), seen) for name, seen in shares.items()
    }


@pytest.fixture(scope="module")
def done(watched):
    return {name: reproduction for name, (reproduction, _) in watched.items()}


def table(reproduction, key):
    return next(exhibit.table for exhibit in reproduction.exhibits if exhibit.key == key)


def scored(scores, method, metric):
    return scores[(scores["method"] == method) & (scores["metric"] == metric)]


@pytest.mark.parametrize("name", PAPERS)
def test_everything_is_ready_to_show_and_to_save(done, name):
    reproduction = done[name]
    for scores in reproduction.scores, *reproduction.files.values():
        assert list(scores.columns) == SCORE_COLUMNS
        assert np.isfinite(scores["value"]).all()
        assert not scores.duplicated(SCORE_COLUMNS[:-1]).any()
    stems = ["scores", *reproduction.files, *(exhibit.key for exhibit in reproduction.exhibits)]
    assert len(set(stems)) == len(stems)
    for exhibit in reproduction.exhibits:
        assert exhibit.table.size and exhibit.table.notna().all(axis=None)
        if chart := exhibit.chart:
            assert {chart.x, chart.y, chart.series} <= set(exhibit.table.columns)


@pytest.mark.parametrize("name", PAPERS)
def test_progress_rises_to_one(watched, name):
    shares = watched[name][1]
    assert shares == sorted(shares)
    assert shares[0] < 0.5
    assert shares[-1] == 1


@pytest.mark.parametrize("name", ["rpe-mixture", "rtdr-regression"])
def test_the_workers_change_no_score(done, name):
    pd.testing.assert_frame_equal(RUNS[name](Stages(1)).scores, done[name].scores)


@pytest.mark.parametrize("name", PAPERS)
@pytest.mark.parametrize("at", [0.0, 0.8])
def test_cancelling_gives_no_partial_reproduction(name, at):
    cancel = threading.Event()
    watch = Watch(lambda share: cancel.set() if share >= at else None, cancel=cancel)
    with pytest.raises(Cancelled):
        RUNS[name](Stages(1, watch))


def test_the_papers_protocol_is_the_full_one():
    full = mixture.FULL
    assert (full.dimension, full.folds, full.repeats, full.members("bagging")) == (222, 10, 10, 200)
    assert (mixture.QUICK.dimension, mixture.QUICK.members("rpe")) == (222, 200)


def test_mixture_tables_follow_from_the_scores(done):
    reproduction = done["rpe-mixture"]
    errors = {m: 1 - scored(reproduction.scores, m, "accuracy")["value"] for m in PUBLISHED}
    shown = table(reproduction, "error-table")
    assert shown["Folds"].tolist() == [6, 6, 6, 2, 6, 6, 6, 6]
    assert shown["Measured now: error"].tolist() == [f"{e.mean():.4f}" for e in errors.values()]
    assert shown["Measured now: variance"].tolist() == [f"{e.var():.2e}" for e in errors.values()]
    assert "every rival on every fold (here Bagging 2)" in reproduction.setting

    tests = table(reproduction, "tests").set_index("Rival").loc["Decision tree"]
    tree, rpe = errors["tree"].to_numpy(), errors["rpe"].to_numpy()
    assert tests["p, paper's test"] == f"{stats.ttest_ind(tree, rpe).pvalue:.2g}"
    t = stats.ttest_rel(tree, rpe).statistic / np.sqrt(1 + 6 / 2)
    assert tests["p, corrected test"] == f"{2 * stats.t.sf(abs(t), 5):.2g}"


def test_mixture_findings_follow_the_measurements():
    def findings(**means):
        errors = {m: means.get(m, e) + np.array([0, 0.002] * 5) for m, (e, _) in PUBLISHED.items()}
        return " ".join(mixture.findings(mixture.MixtureErrors(errors, {}, {}, 900, 100)))

    assert "Not reproduced" not in findings()
    assert "better than 7 of the 7" in findings()
    assert "Not reproduced: Random forest 0.0210 (published 0.3149)." in findings(forest=0.02)
    assert "better than 0 of the 7" in findings(rpe=0.9)


def test_two_flawless_methods_do_not_differ():
    assert mixture.two_sample_p(np.zeros(5), np.zeros(5)) == 1


def test_regression_shows_both_targets(done):
    reproduction = done["rtdr-regression"]
    both = {
        "spread": reproduction.scores,
        "concentrated": reproduction.files["scores-concentrated"],
    }
    for target, scores in both.items():
        drawn = table(reproduction, f"mse-{target}").groupby("Method")["Test MSE"].agg(list)
        for method in "pca", "rtdr":
            assert drawn[method] == scored(scores, method, "mse")["value"].round(4).tolist()
        assert drawn["none"] == scored(scores, "none", "mse")["value"].round(4).tolist() * 3
    assert not both["spread"].equals(both["concentrated"])


def test_residual_statistics_are_scipys_at_the_examined_dimension():
    measured = regression._measure("spread", REGRESSION, Stages(1))
    residuals = measured.residuals("rtdr")
    assert np.mean(residuals**2) == pytest.approx(measured.mse("rtdr"))
    *moments, gap = measured.statistics("rtdr")
    assert moments == pytest.approx(
        [residuals.std(), stats.skew(residuals), stats.kurtosis(residuals)]
    )
    assert gap == pytest.approx(stats.kstest(stats.zscore(residuals), "norm").statistic, abs=0.005)


def test_pca_keeps_the_wrong_one_of_two_directions(done):
    scores = done["rtdr-regression"].files["scores-two-features"]
    assert scored(scores, "pca", "accuracy")["value"].mean() < 0.6
    assert scored(scores, "rtdr", "accuracy")["value"].mean() > 0.9
    points = table(done["rtdr-regression"], "two-features").groupby("Points")
    a, b, line = (group.iloc[:, :2].to_numpy() for _, group in points)
    widest = np.linalg.svd(np.vstack([a, b]) - np.vstack([a, b]).mean(axis=0))[2][0]
    assert abs(widest @ (line[-1] - line[0])) > 0.999 * np.linalg.norm(line[-1] - line[0])


def test_other_images_are_labelled_and_end_at_their_rank(done):
    reproduction = done["rtdr-mnist"]
    assert reproduction.setting.startswith("This is not the paper's data")
    assert "a random 600 of the 1,400" in reproduction.setting
    assert all("Not the paper's data" in exhibit.caption for exhibit in reproduction.exhibits)
    assert "neither confirm nor refute" in reproduction.findings[1]
    assert table(reproduction, "members")["Dimension"].tolist() == [5, 1]


def test_stacking_lifts_weak_members_at_one_dimension(done):
    at_one = table(done["rtdr-mnist"], "members").set_index("Dimension").loc[1].astype(float)
    assert at_one["RTDR"] > max(at_one["Best member"], at_one["PCA"]) + 0.1
    by_default = float(table(done["rtdr-mnist"], "one-dimension").iloc[2, 2])
    assert by_default > max(at_one["Best member"], at_one["PCA"]) + 0.1


def test_the_scores_are_those_set_beside_the_published_ones(done):
    shown = table(done["rtdr-mnist"], "one-dimension").set_index("Method").iloc[:, 1]
    for method in "pca", "rtdr":
        at_one = scored(done["rtdr-mnist"].scores, method, "accuracy").query("dimension == 1")
        assert f"{at_one['value'].item():.3f}" == shown[method.upper()]


@pytest.mark.parametrize(
    ("rtdr", "finding"), [(0.72, "Both reproduce"), (0.55, "RTDR differs by -0.15")]
)
def test_a_miss_on_mnist_is_reported(monkeypatch, rtdr, finding):
    at_one = {"pca": 0.31, "rtdr": rtdr}
    monkeypatch.setattr(mnist.MnistAccuracies, "curve", lambda self, method: {1: at_one[method]})
    assert finding in mnist._against_the_paper(mnist.MnistAccuracies(None, 0.8, True, True))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mnist", {}, "Choose from rpe-mixture, rtdr-regression, rtdr-mnist"),
        ("rpe-mixture", {"data": InputFile("a.npz", b"")}, "generates its own table"),
        ("rtdr-regression", {"jobs": 0}, "`jobs` is a whole number from 1"),
        ("rtdr-mnist", {"data": InputFile("a.npz", b"")}, "a.npz is not an npz file"),
    ],
)
def test_bad_requests_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        reproduce(name, **options)


def test_listing_the_papers_loads_nothing_heavy():
    code = "import sys, rpcore.papers.registry; print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
