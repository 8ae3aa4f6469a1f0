"""From a file to a reduced table, as a user with a browser goes."""

from urllib.parse import urlparse

import pandas as pd
import psutil
from playwright.sync_api import expect


def test_from_a_deep_link_to_the_reduced_table_and_a_report(
    server, screen, awkward_table, tmp_path
):
    page, requests = screen.page, []
    page.on("request", lambda request: requests.append(urlparse(request.url)))
    screen.open("data").give("Your table", awkward_table)
    expect(page.get_by_text("60 rows × 12 features")).to_contain_text("'<i>kind</i>'")
    expect(page.get_by_text("60 rows × 12 features")).to_contain_text(awkward_table.name)

    screen.press("Go to Compare").press("Run")
    expect(screen.button("Get the reduced table")).to_be_visible()
    page.reload()
    expect(page.get_by_text("60 rows × 12 features")).to_be_visible()
    reduced = pd.read_csv(screen.downloaded("Get the reduced table"))
    assert len(reduced) == 60
    expect(screen.headline).to_contain_text(f"Keep {reduced.shape[1]} number")

    screen.press("Download")
    report = screen.downloaded("Report, at this dimension").read_bytes()
    page.keyboard.press("Escape")
    screen.go("Predict").give("New rows", awkward_table)
    expect(page.get_by_text("External score")).to_be_visible()
    expect(page.locator("td", has_text="</script><b>x</b>").first).to_be_attached()
    expect(page.locator("td", has_text="0.0000")).to_have_count(0)
    page.get_by_role("radio", name="Parquet").click()
    expect(page.locator("[class*='new-rows-reduced-parquet'] button")).to_be_visible()
    pd.testing.assert_frame_equal(pd.read_parquet(screen.downloaded("Reduced new rows")), reduced)
    expect(page.get_by_test_id("stException")).to_have_count(0)

    (tmp_path / "report.html").write_bytes(report)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    assert {url.hostname for url in requests if url.scheme.startswith("http")} == {"127.0.0.1"}
    listening = [c for c in psutil.Process(server[1].pid).net_connections() if c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_no_page_is_wider_than_a_phone(phone):
    page = phone.open("data").page
    ends = {"Data": "Until then", "Compare": "Run in", "Predict": "Use it", "Papers": "runs live"}
    for title, text in ends.items():
        phone.go(title).see(text).fits_its_width()
    page.get_by_text("RTDR on handwritten digits").click()
    expect(page.get_by_text("Bundled Fashion-MNIST")).to_be_visible()
