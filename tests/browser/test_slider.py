"""The slider, the legend and the four charts of the first screen."""

from playwright.sync_api import expect

DRAWN = """() => [...document.querySelectorAll(".js-plotly-plot")].slice(0, 4)
    .map(chart => [...chart.querySelectorAll(".trace path")]
        .map(path => path.getAttribute("d")).join())"""


def open_first_screen(screen):
    """Wait for the button that only a finished run has, since a partial one has charts too."""
    screen.open().see("Get the reduced table").finish()
    expect(screen.page.locator(".js-plotly-plot")).to_have_count(4)
    return screen.page.get_by_role("slider", name="Dimension")


def expect_at(slider, dimension):
    expect(slider).to_have_attribute("aria-valuetext", str(dimension))


def expect_all_four_to_change(page, before):
    page.wait_for_function(f"old => ({DRAWN})().every((own, i) => own !== old[i])", arg=before)


def legend(page):
    return page.get_by_role("group", name="Methods drawn")


def test_it_opens_on_a_labelled_gap_under_one_legend(screen):
    page = screen.page
    open_first_screen(screen)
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


def test_charts_and_scores_follow_a_drag_without_the_server(screen):
    page = screen.page
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    slider = open_first_screen(screen)
    page.get_by_role("tab", name="Which samples").click()
    screen.see("Predicted against actual").settle()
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


def test_play_runs_from_100_down_to_1(screen):
    page = screen.page
    slider = open_first_screen(screen)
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


def test_its_place_outlasts_a_run_and_a_reload_and_reaches_the_report(screen):
    page = screen.page
    slider = open_first_screen(screen)
    slider.fill("58")
    expect_at(slider, 42)
    screen.set_advanced("Methods", "RPE members", "7")
    screen.run()
    expect(legend(page)).to_contain_text(f"reads {7 * 42}")
    expect_at(slider, 42)

    page.reload()
    expect_at(slider, 42)
    screen.settle().press("Download")
    # Nothing on screen shows when the server has heard of the slider's place.
    reports = (screen.settle().downloaded("Report, at this dimension") for _ in range(5))
    assert any('"dimension":42,' in report.read_text() for report in reports)


def test_on_a_phone_a_swipe_on_a_chart_scrolls_the_page(phone):
    open_first_screen(phone)
    page = phone.page
    chart = page.locator(".js-plotly-plot").first
    chart.evaluate("chart => chart.scrollIntoView({ block: 'center' })")
    box, axis = chart.bounding_box(), chart.evaluate("chart => chart.layout.yaxis.range")
    assert box["x"] + box["width"] <= 375
    touch, x, y = page.context.new_cdp_session(page), 200, box["y"] + 200
    touch.send(
        "Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]}
    )
    for step in range(1, 8):
        point = {"x": x, "y": y - 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    moved = "([chart, top]) => chart.getBoundingClientRect().top < top - 80"
    page.wait_for_function(moved, arg=[chart.element_handle(), box["y"]])
    assert chart.evaluate("chart => chart.layout.yaxis.range") == axis
