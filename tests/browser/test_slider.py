"""The slider, the legend and the four charts of the first screen."""

import pytest
from playwright.sync_api import expect

DRAWN = """() => [...document.querySelectorAll(".js-plotly-plot")].slice(0, 4)
    .map(chart => [...chart.querySelectorAll(".trace path")]
        .map(path => path.getAttribute("d")).join())"""


def open_first_screen(page, address):
    page.goto(address)
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    return page.get_by_role("slider", name="Dimension")


def expect_at(slider, dimension):
    expect(slider).to_have_attribute("aria-valuetext", str(dimension))


def expect_all_four_to_change(page, before):
    page.wait_for_function(f"old => ({DRAWN})().every((own, i) => own !== old[i])", arg=before)


def legend(page):
    return page.get_by_role("group", name="Methods drawn")


def test_it_opens_on_a_labelled_gap_under_one_legend(server, page):
    open_first_screen(page, server[0])
    charts = page.locator(".js-plotly-plot")
    expect(charts.first.locator(".textpoint")).to_contain_text("PCA 0.")
    boxes = [chart.bounding_box() for chart in charts.all()]
    assert len({box["y"] for box in boxes}) == 1
    assert all(box["y"] + box["height"] <= 900 for box in boxes)
    expect(page.locator(".js-plotly-plot .legend")).to_have_count(0)
    names = legend(page).locator("[aria-pressed=true] .rp-name").all_inner_texts()
    assert names[:3] == ["PCA", "RPE", "RTDR"] and len(names) <= 4 and "★" in "".join(names)

    before = page.evaluate(DRAWN)
    legend(page).get_by_role("button", name="equal budget", pressed=False).click()
    expect_all_four_to_change(page, before)


def test_charts_and_scores_follow_a_drag_without_the_server(server, page):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    slider = open_first_screen(page, server[0])
    page.get_by_role("tab", name="Which samples").click()
    expect(page.get_by_text("Predicted against actual")).to_be_visible()
    slider.hover()
    box, scores, before = slider.bounding_box(), legend(page).inner_text(), page.evaluate(DRAWN)
    sent.clear()
    page.mouse.down()
    page.mouse.move(box["x"] + 1, box["y"] + box["height"] / 2, steps=5)
    expect_at(slider, 100)
    expect_all_four_to_change(page, before)
    expect(page.get_by_text("Residuals: ").filter(has_text="at dimension 100")).to_be_visible()
    assert legend(page).inner_text() != scores
    page.mouse.up()
    slider.press("ArrowRight")
    expect_at(slider, 99)
    assert not sent


def test_play_runs_from_100_down_to_1(server, page):
    slider = open_first_screen(page, server[0])
    slider.evaluate(
        """slider => {
            window.seen = new Set();
            const note = () => seen.add(Number(slider.ariaValueText));
            new MutationObserver(note).observe(slider, { attributes: true });
        }"""
    )
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    assert page.evaluate("[...seen]") == list(range(100, 0, -1))


def test_its_place_outlasts_a_run_and_a_reload_and_reaches_the_report(server, page):
    slider = open_first_screen(page, server[0])
    slider.fill("58")
    expect_at(slider, 42)
    page.get_by_role("button", name="Advanced").click()
    page.get_by_label("RPE members", exact=True).fill("7")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(legend(page)).to_contain_text(f"reads {7 * 42}")
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect_at(slider, 42)

    page.reload()
    expect_at(slider, 42)
    page.get_by_role("button", name="Download").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert '"dimension":42,' in download.value.path().read_text()


@pytest.fixture
def phone(browser):
    size = {"width": 390, "height": 800}
    with browser.new_context(viewport=size, has_touch=True, is_mobile=True) as context:
        context.set_default_timeout(120_000)
        yield context.new_page()


def test_on_a_phone_a_swipe_on_a_chart_scrolls_the_page(server, phone):
    open_first_screen(phone, server[0])
    chart = phone.locator(".js-plotly-plot").first
    chart.evaluate("chart => chart.scrollIntoView({ block: 'center' })")
    box, axis = chart.bounding_box(), chart.evaluate("chart => chart.layout.yaxis.range")
    assert box["x"] + box["width"] <= 390
    touch, x, y = phone.context.new_cdp_session(phone), 200, box["y"] + 200
    touch.send(
        "Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]}
    )
    for step in range(1, 8):
        point = {"x": x, "y": y - 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    moved = "([chart, top]) => chart.getBoundingClientRect().top < top - 80"
    phone.wait_for_function(moved, arg=[chart.element_handle(), box["y"]])
    assert chart.evaluate("chart => chart.layout.yaxis.range") == axis
