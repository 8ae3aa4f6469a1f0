from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import r2_score

from rpcore.data.samples import load_sample
from rpcore.errors import InputError
from rpcore.evaluation.methods import METHODS
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.report.explorer import explorer
from rpcore.report.readouts import key_figures
from rpcore.report.style import colour_of


def named(chart, name):
    return [trace for trace in chart.figure["data"] if trace["name"] == name]


def label(view, dimension):
    traces = view.cards[0].at(dimension).figure["data"]
    return " ".join(trace["text"] for trace in traces if trace["mode"] == "text").strip()


def recommending(run, method, dimension):
    candidate = replace(run.verdict.best, method=method, dimension=dimension)
    return run.result, replace(run.verdict, recommendation=candidate)


def test_curves_and_legend_show_the_pooled_score(numbers):
    result, view = numbers.result, explorer(numbers.result, numbers.verdict)
    pooled = [
        r2_score(result.y[result.held_rows], own) for own in result.by_method["rpe"].predicted
    ]
    np.testing.assert_allclose(named(view.cards[0], "RPE")[0]["y"], pooled, rtol=1e-6)
    (entry,) = [entry for entry in view.legend if entry["method"] == "rpe"]
    assert (entry["score"].at(2), entry["reads"].at(2)) == (f"{pooled[1]:.3f}", "reads 12")


def test_the_papers_methods_and_the_recommended_one_are_drawn(numbers):
    view = explorer(*recommending(numbers, "pls", 10))
    assert [e["method"] for e in view.legend if e["shown"]] == ["pca", "rpe", "rtdr", "pls"]
    assert [e["method"] for e in view.legend if not e["shown"]] == ["pca-budget", "none"]
    assert not any(chart.figure["layout"]["showlegend"] for chart in view.cards)


def test_it_opens_on_the_recommendation_if_the_methods_differ_there(numbers):
    view = explorer(*recommending(numbers, "pls", 2))
    assert view.dimension == view.recommended == 2
    assert "PLS" in label(view, 2) and "2 numbers each" in label(view, 2)


def test_it_opens_there_without_a_gap_too_and_labels_the_widest_and_owns_up_to_the_budget(numbers):
    view = explorer(*recommending(numbers, "pca", 20))
    assert (view.dimension, view.recommended) == (20, 20)
    budget = next(e for e in view.legend if e["method"] == "pca-budget")["score"].at(1)
    assert "reads 30" in label(view, 1) and f"PCA {float(budget):.2f} with 30" in label(view, 1)
    assert label(view, 20) == label(view, 1) and "At dimension 1:" in label(view, 20)


def test_no_gap_is_labelled_in_noise(numbers):
    view = explorer(numbers.result, replace(numbers.verdict, beats_chance=False))
    assert label(view, 1) == ""


def test_the_chart_marks_the_training_rank(compared):
    all_rows = load_sample("tecator")
    few = type(all_rows)("few", all_rows.X[:30], all_rows.y[:30], all_rows.schema, "fat")
    done = compared(few, methods="pca,rpe")
    chart = explorer(done.result, done.verdict).cards[0]
    texts = {own["text"] for own in chart.figure["layout"]["annotations"]}
    assert texts & {f"rank {d}" for d in range(20, 24)}


def test_an_overlay_in_other_units_leaves_the_error_axis_alone(numbers, compared):
    data = load_sample("tecator")
    larger = compared(replace(data, y=1000 * data.y), methods="pca", dims="1,10").result
    alone, overlaid = (
        explorer(numbers.result, numbers.verdict),
        explorer(numbers.result, numbers.verdict, other=larger),
    )
    assert overlaid.cards[1].figure["layout"]["yaxis"] == alone.cards[1].figure["layout"]["yaxis"]
    assert named(overlaid.cards[0], "PCA, other run") and "left out" in overlaid.cards[1].reading
    assert named(
        explorer(numbers.result, numbers.verdict, other=numbers.result).cards[1], "PCA, other run"
    )


def test_runs_of_different_kinds_and_missing_dimensions_are_refused(numbers, classes):
    with pytest.raises(InputError, match="share no axis"):
        explorer(numbers.result, numbers.verdict, other=classes.result)
    with pytest.raises(InputError, match="no dimension 7"):
        explorer(numbers.result, numbers.verdict, 7)


def test_without_a_target_rpe_follows_the_chi_squared_law_and_pca_does_not(neighbours):
    view = explorer(neighbours.result, neighbours.verdict)
    assert view.dims[-1] == 150 and "ecall" in view.cards[0].title
    chart = view.cards[2].at(20)
    (rpe,), (pca,) = named(chart, "RPE"), named(chart, "PCA")
    assert np.abs(np.subtract(rpe["y"], rpe["x"])).max() < 0.15 < pca["y"][5] - pca["x"][5]


@pytest.mark.parametrize("known", ["batch", "covariates"])
def test_what_is_known_anyway_is_a_labelled_line_and_a_key_figure(compared, known):
    rng, site = np.random.default_rng(0), np.arange(60) % 2
    X, y = rng.normal(size=(60, 8)) + site[:, None], 3 * site + rng.normal(size=60)
    given = {"batch": site} if known == "batch" else {"covariates": site[:, None] * 1.0}
    run = compared(dataset_from_arrays(X, y, **given), methods="pca,rpe")
    traces = explorer(run.result, run.verdict).cards[0].at(1).figure["data"]
    (mark,) = [trace for trace in traces if trace.get("text") == f"{known} alone"]
    assert mark["y"] == pytest.approx([run.verdict.baseline]) and run.verdict.baseline > 0.5
    assert any(trace["mode"] == "lines" and trace["y"] == mark["y"] * 2 for trace in traces)
    assert f"{known.capitalize()} alone" in dict(key_figures(run.result, run.verdict))


@pytest.mark.parametrize("method", METHODS)
def test_each_colour_stands_out_on_a_dark_page_and_a_white_one(method):
    channels = np.array(list(bytes.fromhex(colour_of(method)[1:]))) / 255
    luminance = channels**2.2 @ [0.2126, 0.7152, 0.0722]
    assert (luminance + 0.05) / 0.06 > 2.5 and 1.05 / (luminance + 0.05) > 2
