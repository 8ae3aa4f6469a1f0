import json
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix, root_mean_squared_error

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.samples import load_sample
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict import diagnostics
from rpcore.model.fitting import fit_model
from rpcore.papers import exhibits
from rpcore.report import details, evidence, illustrations, style
from rpcore.report.cards import affordable, as_json, by_dimension, where_measured
from rpcore.report.evidence import importance_chart
from rpcore.report.explorer import explorer
from rpcore.report.illustrations import exhibit_chart
from rpcore.report.kinds import presented


def every_chart(run):
    result, shown = run.result, presented(run.result)
    charts = [
        *explorer(run.result, run.verdict, other=result).cards,
        *evidence.verdict_charts(run.result, run.verdict),
        *evidence.column_charts(result, run.verdict),
        details.growth_chart(result),
        details.training_chart(result),
        details.members_chart(result),
        *(chart for name in result.by_method for chart in shown.method_charts(name, ())),
        *map(shown.map_chart, details.mapped_methods(result)),
    ]
    return [chart for chart in charts if chart]


def assert_drawable(chart, dimension=1):
    """Pages skip Plotly's validation, so it happens here."""
    go.Figure(chart.at(dimension).figure)
    json.loads(as_json(chart), parse_constant=pytest.fail)
    figure = json.dumps(chart.figure, default=vars)
    assert (
        chart.reading and "<b>x" not in figure and "<b>bold" not in figure and "<i>" not in figure
    )


def test_charts_are_valid_for_every_kind_of_target(any_run):
    for chart in every_chart(any_run):
        assert_drawable(chart, any_run.result.dims[-1])


@pytest.mark.parametrize(
    "choices",
    [
        {"methods": "none"},
        {"methods": "pca", "dims": "2"},
        {"methods": "pca,rpe", "holdout": 0.3, "metric": "brier"},
        {"methods": "pca,pls", "folds": "loo", "metric": "roc_auc"},
    ],
)
def test_unusual_runs_have_valid_charts(compared, awkward, choices):
    for chart in every_chart(compared(awkward, **choices)):
        assert_drawable(chart)


def test_other_charts_are_valid(awkward):
    bars = importance_chart(fit_model(awkward, Settings(), "pca", 5))
    spectrum = importance_chart(fit_model(load_sample("tecator"), Settings(), "pls", 5))
    assert spectrum.figure["data"][1]["x"][:2] == [850, 852]
    table = pd.DataFrame({"Dimension": [1, 2], "Score": [0.1, 0.2], "Method": ["pca", "Other"]})
    papers = [
        exhibit_chart(
            exhibits.Exhibit("k", "T", "C", table, exhibits.ChartPlan(kind, *table, True))
        )
        for kind in ("lines", "points", "bars", "pp")
    ]
    for chart in (
        bars,
        spectrum,
        illustrations.cloud_chart(30),
        illustrations.shadow_chart(30),
        *papers,
    ):
        assert_drawable(chart)


def test_a_leading_column_that_is_no_wavelength_stands_beside_the_spectrum():
    X = np.random.default_rng(0).normal(size=(120, 41))
    schema = Schema((*map(str, range(900, 980, 2)), "temperature"))
    model = fit_model(
        Dataset("spectra", X, 3 * X[:, -1] + X[:, 5], schema, "y"), Settings(), "pls", 3
    )
    chart = importance_chart(model)
    _, spectrum, bars = chart.figure["data"]
    assert chart.figure["layout"]["xaxis2"]["ticktext"] == ["temperature"]
    assert bars["y"][0] == model.predictor.importance.shares[-1] > max(spectrum["y"])
    assert_drawable(chart)


def test_every_method_has_its_own_colour_even_a_new_one(monkeypatch):
    before = {name: style.colour_of(name) for name in METHODS}
    monkeypatch.setitem(METHODS, "new", replace(METHODS["pca"], title="New"))
    after = {name: style.colour_of(name) for name in METHODS}
    assert len(set(after.values())) == len(METHODS) and before.items() < after.items()


def test_histograms_equal_numpys():
    values, edges = np.random.default_rng(0).chisquare(2, (3, 500)), np.linspace(0.5, 2.5, 21)
    values[0, :2] = edges[[0, -1]]
    expected = [[*np.histogram(row, edges)[0] / 500, 0] for row in values]
    np.testing.assert_allclose(style.bin_shares(values, edges), expected)


def test_a_value_holds_until_the_next_and_is_blank_where_it_was_not_measured():
    assert [by_dimension([2, 5], "ab").at(d) for d in (1, 2, 4, 5, 9)] == list("aaabb")
    measured = where_measured(np.array([1, 3]), "ab", [1, 2, 3, 4])
    assert [measured.at(d) for d in (1, 2, 3, 4)] == ["a", None, "b", None]
    assert where_measured(np.array([0]), "a", [1, 2]).at(2) == "a"


def test_a_large_chart_keeps_a_spread_of_dimensions_and_the_needed_one():
    dims = np.arange(1, 101)
    assert len(affordable(dims, 100, ())) == 100
    kept = dims[affordable(dims, 200 * 200, {37})]
    assert {1, 37, 100} <= set(kept) and len(kept) <= 6


def test_close_ups_show_the_held_out_predictions_at_the_dimension(classes, numbers):
    result = classes.result
    matrix = details.confusion_chart(result, "rpe", ()).at(3)
    expected = confusion_matrix(result.y[result.held_rows], result.by_method["rpe"].predicted[2])
    assert matrix.title.endswith("RPE at dimension 3")
    assert matrix.figure["data"][0]["z"] == expected.tolist()
    area = diagnostics.curve(result, result.by_method["rpe"], "roc_auc")[0][2]
    assert details.roc_chart(result, "rpe", ()).at(3).figures == [{"text": f"AUC {area:.3f}"}]

    result = numbers.result
    chart = details.prediction_chart(result, "pls", ()).at(10)
    dots = chart.figure["data"][1]
    assert chart.figures == [
        {"text": f"RMSECV {root_mean_squared_error(dots['x'], dots['y']):.3f}"}
    ]


def test_a_map_of_pure_noise_does_not_part_the_classes(compared, as_dataset):
    X, y = np.random.default_rng(0).normal(size=(100, 1000)), np.arange(100) % 2
    result = compared(as_dataset(X, y), methods="pls", dims="2").result
    first, second = presented(result).map_chart("pls").figure["data"]
    assert stats.ttest_ind(first["x"], second["x"]).pvalue > 0.01


def test_the_evidence_is_the_verdicts_own(classes):
    result, verdict = classes.result, classes.verdict
    budget, shuffles = evidence.verdict_charts(result, verdict)
    (rpe,) = [trace for trace in budget.figure["data"] if trace["name"] == "RPE"]
    assert rpe["x"] == [6 * d for d in range(1, 13)]
    assert shuffles.figure["layout"]["shapes"][0]["x0"] == verdict.permutations.observed
    _, chosen = evidence.column_charts(result, verdict)
    assert chosen.figure["data"][0]["x"] == sorted(verdict.selections.shares.values(), reverse=True)


def test_diagnostics_equal_scipys(numbers):
    result = numbers.result
    scored = result.by_method["pca"]
    errors = result.y[result.held_rows] - scored.predicted[1]
    shape = diagnostics.shape_of(diagnostics.residuals(result, scored, 1))
    np.testing.assert_allclose(shape, [errors.std(), stats.skew(errors), stats.kurtosis(errors)])
    drawn = presented(result).pp_chart().at(2, ["pca"]).figure["data"][1]
    below = errors <= stats.norm(errors.mean(), errors.std()).ppf(drawn["x"][10])
    assert drawn["y"][10] == pytest.approx(below.mean(), abs=5e-4)
    assert diagnostics.shape_of(np.zeros(5)) == (0, 0, 0)
