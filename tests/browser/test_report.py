"""The report and a notebook's output, opened as files."""

import pytest
from playwright.sync_api import expect

from rpcore.data.dataset import Dataset
from rpcore.data.samples import load_sample
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import settings_for
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset
from rpcore.report.document import report_bytes, result_html


@pytest.fixture(scope="module")
def finished(awkward_table):
    dataset = read_dataset(InputFile.from_path(awkward_table), ReadOptions(target="<i>kind</i>"))
    return run_comparison(dataset, settings_for("regression", rpe_members=6, rtdr_members=3))


@pytest.fixture
def opened(page, tmp_path):
    """Any request but the file's own, and any error of its scripts, fails the test."""
    problems, path = [], tmp_path / "page.html"
    page.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
    page.on("pageerror", lambda error: problems.append(error))

    def open_file(content):
        path.write_bytes(content)
        page.goto(path.as_uri())
        return page

    yield open_file
    assert not problems


def test_the_report_has_the_slider_and_its_details_follow(opened, finished):
    page = opened(report_bytes(finished))
    page.get_by_role("slider", name="Dimension").press("Home")
    expect(page.locator("figure").nth(3)).to_contain_text("theory 46%")  # P(9 < χ²(12) < 15)
    for title in ("Confusion matrix", "ROC curve", "Pooled scores"):
        expect(page.get_by_role("heading", name=title)).to_contain_text("at dimension 12")
    expect(page.locator(".ytick", has_text="</script><b>x</b>")).to_be_visible()
    expect(page.locator(".ytick", has_text="<b>bold</b>")).to_be_visible()


def test_a_step_leaves_the_charts_as_a_fresh_drawing_has_them(opened):
    """Also where curves have ended, so that marks must come back."""
    drawn = """() => [...document.querySelector(".view").querySelectorAll(".trace :is(path, text)")]
        .filter(part => getComputedStyle(part).opacity > 0)
        .map(part => [part.getAttribute("d"), part.getAttribute("transform"), part.textContent])
        .filter(([outline, , text]) => outline?.length > 5 || text).sort().join()"""
    spectra = load_sample("tecator")
    few = Dataset("few", spectra.X[:60], spectra.y[:60], spectra.schema, "fat")
    wide = run_comparison(
        few, settings_for("regression", methods="pca,rpe,rtdr", dims="1,2,100", rpe_members=6)
    )
    fresh = {}
    for dimension in (1, 100):
        page = opened(report_bytes(wide, dimension))
        expect(page.locator("figure").nth(3).locator(".js-line").first).to_be_attached()
        fresh[dimension] = page.evaluate(drawn)
    assert "At dimension 1:" in fresh[1] and fresh[1] != fresh[100]
    page = opened(report_bytes(wide, 100))
    for key, dimension in (("End", 1), ("Home", 100)):
        page.get_by_role("slider").press(key)
        page.wait_for_function(f"fresh => ({drawn})() === fresh", arg=fresh[dimension])


def test_a_saved_chart_takes_a_legend_along(opened, finished):
    page = opened(report_bytes(finished))
    for kind, start in (("PNG", b"\x89PNG"), ("SVG", b"<svg")):
        with page.expect_download() as download:
            page.get_by_role("button", name=kind, exact=True).nth(2).click()
        assert download.value.path().read_bytes().startswith(start)
    assert ">RTDR<" in download.value.path().read_text()


def test_results_in_one_notebook_have_sliders_of_their_own(opened, finished):
    page = opened(
        f"<meta charset=utf-8>{result_html(finished.result, finished.verdict) * 2}".encode()
    )
    first, second = (page.locator("iframe").nth(place).content_frame for place in (0, 1))
    expect(second.locator(".js-plotly-plot")).to_have_count(4)
    first.get_by_role("slider").press("Home")
    second.get_by_role("slider").press("End")
    expect(first.get_by_text("Dimension 12")).to_be_visible()
    expect(second.get_by_text("Dimension 1", exact=True)).to_be_visible()
