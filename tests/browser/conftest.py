"""Chromium against `rpcore app`: the command in RPCORE_INSTALLED, or else this checkout."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import TimeoutError as Timeout
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120_000


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("RPCORE_INSTALLED"), "CI must have Chromium"
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def serving(browser, tmp_path_factory):
    """`serving(cwd, **environment)` is a context that gives a server's address and process."""
    cache = {f"XDG_{kind}_HOME": str(tmp_path_factory.mktemp(kind)) for kind in ("CACHE", "DATA")}

    @contextmanager
    def serve(cwd, **more):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command, environment = [os.environ.get("RPCORE_INSTALLED")], os.environ | cache | more
        if not command[0]:
            command = [sys.executable, "-m", "rpcore"]
            environment["PYTHONPATH"] = str(Path(__file__).parents[2])
        command += ["app", "--port", str(port), "--no-browser"]
        with subprocess.Popen(command, cwd=cwd, env=environment) as process:
            try:
                deadline = time.monotonic() + PATIENCE / 1000
                while not _listens(port):
                    assert process.poll() is None and time.monotonic() < deadline
                    time.sleep(0.2)
                yield f"http://127.0.0.1:{port}", process
            finally:
                process.kill()

    return serve


@pytest.fixture(scope="session")
def server(serving, tmp_path_factory):
    """One for all tests, each of which gets a workspace of its own."""
    with serving(tmp_path_factory.mktemp("away")) as started:
        yield started


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture
def screen(server, page):
    return Screen(server[0], page)


@pytest.fixture
def browse(browser):
    """`browse(address)` gives the screen of a further browser, which has no cookie yet."""
    with ExitStack() as contexts:

        def start(address, **options):
            options = {"viewport": {"width": 1440, "height": 900}} | options
            context = contexts.enter_context(browser.new_context(**options))
            context.set_default_timeout(PATIENCE)
            return Screen(address, context.new_page())

        yield start


@pytest.fixture
def phone(browse, server):
    size = {"width": 375, "height": 740}
    return browse(server[0], viewport=size, has_touch=True, is_mobile=True)


@pytest.fixture
def files(tmp_path):
    """A folder of small tables: patients.csv, other.csv, genes.csv with labels.csv, empty.csv."""
    rng, rows = np.random.default_rng(0), np.arange(40)
    values = pd.DataFrame(rng.normal(size=(40, 8)) + 2 * (rows[:, None] % 2)).add_prefix("g")
    about = pd.DataFrame({"sample": [f"Patient-{row}x" for row in rows]})
    about["ward"], about["state"] = (
        np.array([*"ABCDE"])[rows // 8],
        np.where(rows % 2, "ill", "well"),
    )
    table = about[["sample", "ward"]].join(values.round(4)).join(about["state"])
    table.to_csv(tmp_path / "patients.csv", index=False)
    table[:30].to_csv(tmp_path / "other.csv", index=False)
    table.drop(columns=["ward", "state"]).to_csv(tmp_path / "genes.csv", index=False)
    about[["sample", "state"]].to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "empty.csv").touch()
    return tmp_path


class Screen:
    """A user's steps, by the labels that they read."""

    def __init__(self, address, page):
        self.address, self.page = address, page
        self.headline = page.get_by_role("heading", level=3).first

    def open(self, route=""):
        self.page.goto(f"{self.address}/{route}")
        return self

    def go(self, title):
        self.page.get_by_role("link", name=title).first.click()
        return self.settle()

    def settle(self):
        self.page.wait_for_timeout(400)  # for the server to begin
        app = self.page.get_by_test_id("stApp")
        expect(app).to_have_attribute("data-test-script-state", "notRunning")
        # Streamlit fetches each kind of widget on first use, and the page shifts when it arrives.
        expect(self.page.get_by_test_id("stSkeleton")).to_have_count(0)
        return self

    def button(self, label):
        text = self.page.get_by_text(label, exact=True)
        return self.page.get_by_role("button").filter(has=text).first

    def press(self, label):
        self.button(label).click()
        return self

    def press_pill(self, label):
        self.page.get_by_role("radio", name=label).click()
        return self.settle()

    def give(self, label, path):
        uploader = self.page.get_by_test_id("stFileUploader").filter(has_text=label)
        uploader.locator("input").set_input_files(path)
        return self

    def set_advanced(self, tab, label, text):
        self.press("Advanced").page.get_by_role("tab", name=tab).click()
        self.page.get_by_role("spinbutton", name=label).fill(text)
        self.page.keyboard.press("Enter")
        self.settle().page.keyboard.press("Escape")

    def choose(self, label, option):
        menu = self.page.get_by_role("combobox", name=label).first
        wanted = self.page.get_by_role("option", name=option).first
        for _ in range(5):  # a redraw that is still on its way closes an open list
            with suppress(Timeout):
                menu.click()
                wanted.click(timeout=5000)
                break
            self.page.mouse.click(2, 400)
        else:
            pytest.fail(f"{label!r} does not offer {option!r}.")
        self.page.mouse.click(2, 400)  # in the margin, which closes a list of several
        return self.settle()

    def load(self, path):
        self.go("Data").give("Your table", path)
        return self.see(f"{Path(path).name}: ").settle()

    def run(self):
        """Start a new run from any page, and wait for its end, which turns the button plain."""
        button = self.go("Compare").button("Run")
        expect(button).to_have_attribute("kind", "primary")
        button.click()
        expect(button).to_have_attribute("kind", "secondary")
        return self.finish()

    def finish(self):
        """Wait for a result first: until a run shows something, it may have no bar either."""
        expect(self.button("Download")).to_be_visible()
        expect(self.settle().page.get_by_role("progressbar")).to_have_count(0)
        return self.miss("that is still going")

    def tab(self, title):
        self.page.get_by_role("tab", name=title).click()
        return self.settle()

    def see(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()
        return self

    def miss(self, text):
        expect(self.settle().page.get_by_text(text).locator("visible=true")).to_have_count(0)
        return self

    def chart(self, title):
        heading = self.page.get_by_role("heading", name=title)
        return self.page.locator("figure").filter(has=heading)

    def fits_its_width(self):
        main, width = (
            self.page.get_by_test_id("stMain").element_handle(),
            self.page.viewport_size["width"],
        )
        self.settle().page.wait_for_function(f"main => main.scrollWidth <= {width}", arg=main)

    def other_tab(self, route=""):
        return Screen(self.address, self.page.context.new_page()).open(route).settle()

    def downloaded(self, label):
        with self.page.expect_download() as download:
            self.press(label)
        return download.value.path()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
