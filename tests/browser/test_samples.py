"""The samples can be seen, named and excluded."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect


@pytest.fixture
def spectra(tmp_path):
    """Forty spectra, of which two have a peak that the others lack."""
    rng, bands = np.random.default_rng(0), np.arange(900, 1020, 2)
    amounts = rng.uniform(1, 2, (40, 2))
    peaks = np.exp(-(((bands - np.array([[930], [960], [1000]])) / 10) ** 2))
    X = amounts @ peaks[:2] + rng.normal(0, 0.01, (40, 60))
    X[[7, 19]] += [[2], [3]] * peaks[2]
    names = [f"<b>oil&{row}" for row in range(40)]
    table = pd.DataFrame(X.round(4), pd.Index(names, name="sample"), bands)
    table.assign(fat=(10 * amounts[:, 0]).round(2)).to_csv(tmp_path / "oils.csv")
    return tmp_path / "oils.csv"


def centres(chart):
    expect(chart.locator(".point").first).to_be_visible()
    chart.evaluate("chart => chart.scrollIntoView({ block: 'center' })")
    chart.hover(position={"x": 1, "y": 1}, trial=True)  # which waits until it holds still
    boxes = [point.bounding_box() for point in chart.locator(".point").all()]
    return np.array([(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes])


def test_the_data_page_draws_spectra_and_a_click_excludes_a_sample(screen, spectra):
    screen.open("data").load(spectra).see("2 samples stand out: <b>oil&19, <b>oil&7")
    expect(screen.chart("Spectra").locator(".js-line")).to_have_count(40)
    x, y = centres(screen.chart("PCA map"))[19]
    screen.page.mouse.move(x, y, steps=3)
    expect(screen.page.locator(".hovertext")).to_contain_text("<b>oil&19")
    screen.page.mouse.click(x, y)
    screen.see("Selected: <b>oil&19")
    screen.page.get_by_role("button", name="Exclude 1 sample").click()
    screen.see("39 rows").see("1 sample stands out: <b>oil&7").miss("Selected:")


def test_selected_outliers_are_excluded_from_a_new_run_and_the_report_says_so(screen, spectra):
    mouse = screen.open("data").load(spectra).run().tab("Which samples").page.mouse
    for title in ("Predicted against actual", "Residuals", "2-D map"):
        mouse.move(*centres(screen.chart(title))[3], steps=3)
        expect(screen.chart(title).locator(".hovertext")).to_contain_text("<b>oil&")
    far = centres(screen.chart("Influence"))[[7, 19]]
    mouse.move(*(far.min(axis=0) - [15, 6]))
    mouse.down()
    mouse.move(*(far.max(axis=0) + 10), steps=5)
    mouse.up()
    screen.page.get_by_role("button", name="Exclude 2 samples and run again").click()
    screen.see("38 rows").finish().see("2 samples were excluded on request").miss("Selected:")

    expect(screen.tab("Which features").chart("Loadings")).to_contain_text("Wavelength")
    report = screen.press("Download").downloaded("Report, at this dimension").read_text()
    assert "2 samples were excluded on request (line 9, line 21)" in report
    assert "Loadings" in report and "Influence" in report and "oil&" not in report


def test_on_a_phone_a_tap_selects_a_sample(phone, spectra):
    screen = phone.open("data").load(spectra)
    screen.page.touchscreen.tap(*centres(screen.chart("Influence"))[7])
    screen.see("Selected: <b>oil&7").fits_its_width()
