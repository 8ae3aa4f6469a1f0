import json
from dataclasses import replace
from pathlib import Path

from bs4 import BeautifulSoup

from rpcore.evaluation.verdict.verdict import Caution, RunResult
from rpcore.messages import Message, mention
from rpcore.reading.formats.input_file import InputFile
from rpcore.report.document import report_bytes, result_figure, result_html
from rpcore.storage.files import read_run

COMMANDS = {"command": "rpcore compare t.csv", "fit_command": "rpcore fit t.csv"}
OLDER = Path(__file__).parents[1] / "models" / "fixtures" / "v1" / "classification.rpcore"


def parsed(result, verdict, **more):
    return BeautifulSoup(
        report_bytes(RunResult(result, verdict, **COMMANDS), **more), "html.parser"
    )


def views(page):
    return [json.loads(script.string) for script in page.select(".view script")]


def titles(page):
    own = (card["title"] for view in views(page) for card in view["cards"])
    return {(text if isinstance(text, str) else text["values"][0]).split(":")[0] for text in own}


def test_text_stays_text_and_no_network_is_needed(classes):
    page = parsed(classes.result, classes.verdict)
    assert not page.select("b, i, u, img, link, [src]")
    assert all(link["href"].startswith("data:") for link in page.select("a"))
    for text in ("</script><b>x</b>", "<i>kind</i>", "__my__ [table] <u>.csv"):
        assert text in page.main.get_text()


def test_it_has_the_closer_looks_that_suit_the_target(classes, numbers, neighbours):
    shared = {"2-D map", "Score against numbers read"}
    supervised = shared | {"Leading features", "Test against guessing"}
    assert supervised | {"Confusion matrix", "ROC curve"} <= titles(
        parsed(classes.result, classes.verdict)
    )
    assert supervised | {"Predicted against actual"} <= titles(
        parsed(numbers.result, numbers.verdict)
    )
    assert shared | {"Distance P-P plot", "JL distortion"} <= titles(
        parsed(neighbours.result, neighbours.verdict)
    )


def test_an_older_run_keeps_its_charts_and_lacks_those_it_has_no_data_for():
    older = read_run(InputFile.from_path(OLDER))
    found = titles(parsed(older.result, older.verdict))
    assert {"MSE (Brier score)", "Residual P-P plot", "Confusion matrix", "2-D map"} <= found
    assert not found & {"ROC curve", "Leading features"}


def test_the_slider_starts_at_the_recommended_dimension_or_the_one_asked_for(numbers):
    assert (
        views(parsed(numbers.result, numbers.verdict))[0]["dimension"]
        == numbers.verdict.recommendation.dimension
    )
    assert views(parsed(numbers.result, numbers.verdict, dimension=20))[0]["dimension"] == 20


def test_the_headline_comes_first_then_its_command_and_settings_are_flags(numbers):
    caution = Caution(Message("Set {}.", mention("ordered", True)))
    page = parsed(numbers.result, replace(numbers.verdict, cautions=(caution,)))
    assert page.h1.text == numbers.verdict.headline
    assert [own.text for own in page.select("pre")] == ["rpcore fit t.csv", "rpcore compare t.csv"]
    assert page.select_one(".warnings li").text == "Set --ordered."
    assert f"pooled R² of {numbers.verdict.focus.pooled:.3f}" in page.main.get_text()


def test_a_cancelled_run_describes_what_was_done_and_offers_no_command(cancelled):
    page = parsed(cancelled.result, cancelled.verdict)
    paragraph = page.find("h2", string="For a methods section").find_next("p").text
    assert "stopped after 2 of 500" in paragraph and "48 held-out predictions" in paragraph
    assert cancelled.result.validation not in paragraph and not page.select("pre")


def test_a_notebook_gets_the_verdict_as_text_and_the_charts_in_a_frame(classes):
    page = BeautifulSoup(result_html(classes.result, classes.verdict), "html.parser")
    assert page.h3.text == classes.verdict.headline and not page.select("script, b, i, [src]")
    frame = BeautifulSoup(page.iframe["srcdoc"], "html.parser")
    assert len(views(frame)[0]["cards"]) == 4 and not frame.select("[src]")


def test_the_figure_has_four_charts_under_one_legend(any_run):
    figure = result_figure(any_run.result, any_run.verdict)
    assert {trace.xaxis for trace in figure.data} == {"x", "x2", "x3", "x4"}
    listed = [trace.legendgroup for trace in figure.data if trace.showlegend]
    assert listed == list(any_run.result.by_method)
