import csv
import io
import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from bs4 import BeautifulSoup
from scipy import stats
from sklearn.metrics import confusion_matrix

from rpcore.comparison.running import run_comparison
from rpcore.data.samples import load_sample
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings
from rpcore.models.fitting import fit_model
from rpcore.papers import exhibits
from rpcore.reading.read import InputFile, ReadOptions, read_dataset
from rpcore.verdict import diagnostics
from rpcore.verdict.judging import judge
from rpcore.views import details, readouts, shadows, style
from rpcore.views.checks import four_charts
from rpcore.views.curves import growth_chart
from rpcore.views.exhibits import exhibit_chart
from rpcore.views.export import csv_bytes
from rpcore.views.features import importance_chart
from rpcore.views.report import report_bytes

QUICK = {"rpe_members": 6, "rtdr_members": 3}


@pytest.fixture(scope="module")
def awkward(awkward_table):
    return read_dataset(InputFile.from_path(awkward_table), ReadOptions(target="<i>kind</i>"))


@pytest.fixture(scope="module")
def classes(awkward):
    return run_comparison(awkward, Settings(**QUICK))


@pytest.fixture(scope="module")
def numbers():
    return run_comparison(load_sample("tecator"), Settings(dims=(1, 10, 200), **QUICK))


def every_chart(result, dimension):
    charts = [
        *four_charts(result, dimension, other=result),
        growth_chart(result, dimension),
        details.training_chart(result, dimension),
        details.members_chart(result, dimension),
        *(
            details.mistakes_chart(result, name, dimension)
            for name, *_ in diagnostics.at_dimension(result, dimension)
        ),
        *(details.scatter_chart(result, name) for name in details.mapped_methods(result)),
    ]
    return [chart for chart in charts if chart]


def assert_drawable(chart):
    """Pages skip Plotly's validation, so it happens here."""
    assert go.Figure(chart.figure).data and chart.reading
    assert "<b>" not in json.dumps(chart.figure) and "<i>" not in json.dumps(chart.figure)


def test_charts_are_valid_for_both_tasks(classes, numbers):
    for result, dimension in ((classes, 1), (numbers, 10)):
        for chart in every_chart(result, dimension):
            assert_drawable(chart)


@pytest.mark.parametrize(
    "choices", [{"methods": ("none",)}, {"methods": ("pca",), "dims": (2,)}, {"holdout": 0.3}]
)
def test_sparse_runs_have_charts_and_a_report(awkward, choices):
    result = run_comparison(awkward, Settings(**choices, **QUICK))
    verdict = judge(result)
    for chart in every_chart(result, readouts.opening_dimension(result, verdict)):
        go.Figure(chart.figure)
    assert verdict.headline.encode() in report_bytes(result, verdict)


def test_other_charts_are_valid(awkward):
    bars = importance_chart(fit_model(awkward, Settings(), "pca", 5))
    spectrum = importance_chart(fit_model(load_sample("tecator"), Settings(), "pls", 5))
    assert spectrum.figure["data"][1]["x"][:2] == [850, 852]
    table = pd.DataFrame({"Dimension": [1, 2], "Score": [0.1, 0.2], "Method": ["pca", "Other"]})
    papers = [
        exhibit_chart(exhibits.Exhibit("k", "T", "C", table, exhibits.Chart(kind, *table, True)))
        for kind in ("lines", "points", "bars", "pp")
    ]
    for chart in (bars, spectrum, shadows.cloud_chart(30), shadows.shadow_chart(30), *papers):
        assert_drawable(chart)


def test_the_curve_is_the_mean_over_folds_in_the_methods_colour(classes):
    traces = four_charts(classes, 3)[0].figure["data"]
    (rpe,) = [trace for trace in traces if trace["name"] == "RPE"]
    assert rpe["y"] == classes.outcomes["rpe"].scores["accuracy"].mean(axis=0).tolist()
    assert rpe["line"]["color"] == style.COLOURS["rpe"]
    assert len({style.COLOURS[name] for name in METHODS}) == len(METHODS)


def test_the_chart_marks_the_training_rank():
    few = load_sample("tecator")
    few = type(few)("few", few.X[:30], few.y[:30], few.schema, "fat")
    layout = four_charts(run_comparison(few, Settings(**QUICK)), 50)[0].figure["layout"]
    assert {shape.get("xanchor", shape.get("x0")) for shape in layout["shapes"][-2:]} == {50}
    assert layout["annotations"][0]["text"] in {f"rank {d}" for d in range(20, 24)}


def test_diagnostics_equal_scipys_and_scikit_learns(classes, numbers):
    outcome = numbers.outcomes["pca"]
    errors = numbers.y[numbers.held_rows] - outcome.predicted[1]
    shape = diagnostics.shape_of(diagnostics.residuals(numbers, outcome, 1))
    np.testing.assert_allclose(shape, [errors.std(), stats.skew(errors), stats.kurtosis(errors)])
    observed = diagnostics.pp_curve(numbers, outcome, 1, np.array([0.2]))
    assert observed[0] == np.mean(errors <= stats.norm(errors.mean(), errors.std()).ppf(0.2))
    outcome = classes.outcomes["rpe"]
    expected = confusion_matrix(classes.y[classes.held_rows], outcome.predicted[0])
    np.testing.assert_array_equal(diagnostics.confusion(classes, outcome, 0), expected)
    assert diagnostics.shape_of(np.zeros(5)) == (0, 0, 0)


def test_the_report_keeps_text_as_text_and_needs_no_network(classes):
    page = BeautifulSoup(report_bytes(classes, judge(classes)), "html.parser")
    assert not page.select("b, i, u, img, link, [src]") and len(page.select("script")) == 2
    assert all(link["href"].startswith("data:") for link in page.select("a"))
    for text in ("</script><b>x</b>", "<i>kind</i>", "__my__ [table] <u>.csv"):
        assert text in page.body.get_text()
    assert '"showSendToCloud": false' in page.select("script")[1].string


def test_formulas_are_inert_and_numbers_stay_numbers():
    cells = ["=1+1", "+SUM(A1)", "-2+3", "@x", " =1", "\t=1", "-1.5", "+3e4", "-", "a\r=1", "a"]
    table = pd.DataFrame({"=name": cells, "-5": -2.5})
    rows = list(csv.reader(io.StringIO(csv_bytes(table).decode(), newline="")))
    assert rows[0] == ["'=name", "-5"]
    assert rows[1:] == [["'" * (at < 6) + cell, "-2.5"] for at, cell in enumerate(cells)]
