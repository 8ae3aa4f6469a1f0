"""What is finished stays on screen, and the screen says what it shows."""

import re
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect


@pytest.fixture
def compared(screen, awkward_table):
    screen.open("data").give("Your table", awkward_table).press("Go to Compare").press("Run")
    expect(screen.button("Get the reduced table")).to_be_visible()
    return screen


def test_a_finished_run_outlasts_a_second_run_and_its_cancelling(compared):
    screen, page, headline = compared, compared.page, compared.headline.inner_text()
    screen.set_advanced("Validation", "Repeats", "200")
    expect(page.get_by_text("does not match the controls: Repeats was 1, now 200")).to_be_visible()
    screen.press("Run")
    expect(screen.button("Watch the new run")).to_be_visible()
    expect(screen.button("Run")).to_be_disabled()
    expect(screen.headline).to_have_text(headline)

    screen.press("Other runs")
    page.get_by_role("button", name="Tecator").click()
    expect(screen.headline).to_contain_text("of 100")
    page.get_by_role("button", name="Back to").click()
    screen.press("Cancel")
    expect(screen.button("Show the fragment")).to_be_visible()
    expect(screen.headline).to_have_text(headline)
    screen.press("Show the fragment")
    expect(page.get_by_text("fragment of a run that was cancelled")).to_be_visible()

    screen.press("Show the finished run").press("Restore its settings")
    expect(page.get_by_text("does not match the controls")).to_have_count(0)
    screen.press("Advanced")
    page.get_by_role("tab", name="Validation").click()
    expect(page.get_by_role("spinbutton", name="Repeats")).to_have_value("1")


def test_a_refused_upload_costs_nothing_and_a_new_tab_finds_the_work(compared, server, tmp_path):
    screen, page, headline = compared, compared.page, compared.headline.inner_text()
    (tmp_path / "empty.csv").touch()
    screen.go("Data").give("Your table", tmp_path / "empty.csv")
    expect(page.get_by_text("empty.csv is empty")).to_be_visible()
    with urlopen(f"{server[0]}/_stcore/metrics") as answer:
        held = re.findall(r'UploadedFileManager".*} (\d+)', answer.read().decode())
    assert not any(map(int, held)), "Streamlit's own copies of the uploads are freed"

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Compare").click(button="middle")
    expect(opened.value.get_by_role("heading", name=headline)).to_be_visible()
    expect(opened.value.get_by_text("latest change is not in use")).to_be_visible()
