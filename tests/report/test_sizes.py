import re

import pandas as pd
import pytest

import rpcore
from rpcore.data.samples import load_sample
from rpcore.report.sizes import rounding_chart, size_charts

X = load_sample("docstrings").X[:600]


@pytest.fixture(scope="module")
def run():
    return rpcore.compare(X, methods="pca,pca-rotated", holdout=0.3, min_recall=0.8)


def test_the_chart_draws_the_best_of_the_table_at_each_size(run):
    (chart,) = size_charts(run._run.result, run._run.verdict)
    traces = {trace["name"]: trace for trace in chart.figure["data"]}
    for name, method in (("PCA", "pca"), ("Rotated PCA", "pca-rotated")):
        rounded = run.sizes[run.sizes["method"] == method].query("bits < 32")
        curve = traces[f"{name}, rounded"]
        best = [rounded["recall"][rounded["bytes"] <= size].max() for size in curve["x"]]
        assert curve["y"] == pytest.approx(best, abs=1e-4) and len(best) > 5
    choice, star = run.summary["recommendation"], traces["Recommended"]
    (recall,) = run.sizes.merge(pd.DataFrame([choice])[["method", "dimension", "bits"]])["recall"]
    assert (star["x"], star["y"]) == ([choice["bytes"]], [recall])


def test_floats_alone_have_no_chart_of_bytes():
    plain = rpcore.compare(X, methods="pca", dims=[5], holdout=0.3, bits=32)._run
    assert not size_charts(plain.result, plain.verdict)


def test_the_picture_shows_less_error_after_the_rotation():
    plain, rotated = (int(re.search(r"\d+", rounding_chart(b).title)[0]) for b in (False, True))
    assert plain == pytest.approx(34, abs=3)  # Max's value for four levels
    assert rotated < 0.85 * plain
