import json
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from rpcore.data.dataset import without_samples
from rpcore.data.design import Design, Factor
from rpcore.data.overview import overview_of
from rpcore.evaluation.loadings import loadings_of
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import read_dataset
from rpcore.report.cards import as_json
from rpcore.report.document import methods_paragraph, report_bytes
from rpcore.report.evidence import loadings_charts
from rpcore.report.kinds import presented
from rpcore.report.samples import Names, colourings, influence_charts, table_charts
from rpcore.report.style import GREY


def drawn(dataset, way=None):
    ways = colourings(dataset)
    charts = table_charts(dataset, overview_of(dataset), ways[way or next(iter(ways))])
    for chart in charts:
        go.Figure(chart.figure)
        json.loads(as_json(chart), parse_constant=pytest.fail)
    return charts


def test_the_map_is_pca_of_the_standardised_columns(table):
    dataset = table(rows=80, features=30)
    overview, pca = overview_of(dataset), PCA(2).fit(scale(dataset.X))
    np.testing.assert_allclose(
        abs(overview.scores), abs(pca.transform(scale(dataset.X))), atol=1e-8
    )
    np.testing.assert_allclose(overview.shares, pca.explained_variance_ratio_)


def test_the_six_samples_with_alcohol_stand_out_in_octane(public_data, compared):
    dataset = read_dataset(InputFile.from_path(public_data / "wild" / "octane.xlsx"))
    assert sorted(overview_of(dataset).outliers + 1) == [25, 26, 36, 37, 38, 39]
    (chart,) = influence_charts(compared(dataset, methods="pca"), dataset)
    assert chart.reading.startswith("6 samples stand out")


def test_outliers_that_pull_pca_towards_themselves_are_found(as_dataset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 80)) + rng.normal(0, 0.2, (60, 80))
    X[:9] += 4 * rng.normal(size=80)
    outliers = overview_of(as_dataset(X, np.arange(60) % 2)).outliers
    assert sorted(outliers[:9]) == list(range(9)) and len(outliers) <= 10


@pytest.mark.parametrize("shape", [(40, 3000), (300, 20), (5000, 400)])
def test_noise_has_no_outliers_whether_or_not_its_rows_are_sampled(as_dataset, shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert not overview_of(as_dataset(X, np.arange(len(X)) % 2)).outliers.size


def test_a_bad_row_is_drawn_even_if_it_was_not_sampled():
    counts = sparse.random_array((9000, 300), density=0.2, format="lil", rng=0)
    counts[8765] = 5.0
    heat, points, influence = drawn(dataset_from_arrays(counts.tocsr()))
    (trace,) = points.figure["data"]
    assert 8765 in trace["customdata"] and len(trace["x"]) < 2100
    assert "out: sample 8766" in influence.reading and "of the 9,000" in heat.reading


def test_the_map_is_coloured_by_the_design(table):
    batch = Factor("plate", np.arange(60) // 30, ("<b>A", "B"))
    design = Design(subjects=Factor(None, np.arange(60) // 2), batch=batch)
    dataset = replace(table(), design=design)
    assert list(colourings(dataset))[:3] == ["Target", "Group", "Batch"]
    first, second = drawn(dataset, "Batch")[1].figure["data"]
    assert (first["name"], second["customdata"]) == ("&lt;b&gt;A", list(range(30, 60)))
    assert drawn(dataset, "Group")[1].figure["data"][0]["hovertext"][2] == "group: 2"


@pytest.mark.parametrize("features", [1, 2, 12])
def test_narrow_tables_with_blanks_and_constant_columns_are_drawn(table, features):
    dataset = table(features=features, classes=0)
    dataset.X[:, 1:2], dataset.X[::7, 0] = 3.0, np.nan
    assert len(drawn(dataset)) == 3


def test_points_keep_their_names_and_places_after_an_exclusion(table, compared):
    names = tuple(f"Patient-{row}" for row in range(60))
    dataset = without_samples(table(classes=0, sample_names=names), ["Patient-3"])
    run = compared(dataset, methods="pca")
    shown = presented(run.result)
    for chart in (*shown.method_charts("pca", ()), shown.map_chart("pca")):
        points = chart.figure["data"][-1]
        assert points["text"] == [names[position] for position in points["customdata"]]
        assert sorted(points["customdata"]) == [row for row in range(60) if row != 3]
    assert b"Patient-" not in report_bytes(run, dataset=dataset)
    assert b"Patient-7" in report_bytes(run, names=True, dataset=dataset)


@pytest.mark.parametrize("method", ["pls", "distilled", "panel"])
def test_loadings_have_the_signs_that_were_planted(planted, compared, method):
    dataset = planted(rows=300)
    loadings = loadings_of(dataset, compared(dataset, methods=method))
    leading = np.argsort(-abs(loadings.weights[:, 0]))[:3]
    way = -1 if "falls" in loadings.components[0] else 1
    signs = {loadings.names[at]: way * np.sign(loadings.weights[at, 0]) for at in leading}
    assert signs == {"x0": 1, "x1": -1, "x2": 1}


def test_an_ensemble_has_no_loadings_so_another_method_stands_in(planted, compared):
    dataset = planted(classes=3)
    (chart,) = loadings_charts(compared(dataset, methods="rpe"), dataset)
    assert "PCA" in chart.title and "stands in" in chart.reading
    go.Figure(chart.figure)


def test_after_a_search_each_method_claims_only_the_dimensions_that_it_had(planted, compared):
    run = compared(planted(), auto=True)
    paragraph = methods_paragraph(run.result, run.verdict)
    assert run.result.by_method["rpe"].dims.tolist() == [1, 2, 3, 4, 5, 7, 10, 12]
    assert "1-12 (PCA" in paragraph and "1-5,7,10,12 (RPE" in paragraph


def test_several_targets_with_gaps_colour_the_samples_and_have_loadings(planted, compared):
    X = planted().X
    Y = np.column_stack([X[:, 0] - X[:, 1], X[:, 2]])
    Y[::9, 0] = np.nan
    dataset = dataset_from_arrays(X, Y)
    assert [title.startswith("Target: ") for title in colourings(dataset)] == [True, True, False]
    assert GREY in next(iter(colourings(dataset).values())).colours(np.arange(2))
    run = compared(dataset, methods="panel")
    assert len([*drawn(dataset), *influence_charts(run, dataset)]) == 4
    assert loadings_of(dataset, run).weights.shape == (run.verdict.focus.dimension, 2)


def test_the_loadings_of_two_classes_say_which_one_they_lead_to(planted, compared):
    dataset = planted(classes=2, rows=300)
    loadings = loadings_of(dataset, compared(dataset, methods="panel", dims="3"))
    signs = dict(zip(loadings.names, np.sign(loadings.weights[:, 0]), strict=True))
    assert loadings.components == ("b",) and signs == {"x0": 1, "x1": -1, "x2": 1}


def test_rows_of_one_name_are_told_apart_by_their_places():
    names = Names(np.array([0, 1, 3, 4]), ["P5", "P6", "P5", ""], 4)
    assert list(map(names.of, range(4))) == ["P5 (sample 1)", "P6", "P5 (sample 4)", "sample 5"]
