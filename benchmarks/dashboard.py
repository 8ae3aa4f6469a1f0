"""How long the dashboard keeps its user waiting, as ratios measured in one run.

- First charts: from starting the server to four drawn charts in a new browser, against a bare
  Streamlit page with four trivial Plotly charts.
- A step of the slider: from the key press to the painted charts, against release c0a7fcd.

It needs Playwright, Chromium on the PATH, and a clone that has the release's commit.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.timing import RELEASE, ROOT, held_to, released_code

APP = ["-m", "rpcore", "app", "--no-browser", "--port"]
BARE = """
import plotly.graph_objects as go
import streamlit as st

for place, column in enumerate(st.columns(4)):
    column.plotly_chart(go.Figure(go.Scatter(x=[1, 2, 3], y=[place, 1, 2])))
"""
FOUR_CHARTS = """() => [...document.querySelectorAll(".js-plotly-plot")]
    .filter(chart => chart.querySelector(".trace path")).length >= 4"""
AWAIT_STEP = """() => {
    const charts = [...document.querySelectorAll(".js-plotly-plot")].slice(0, 4);
    const drawn = chart => [...chart.querySelectorAll("path")].map(p => p.getAttribute("d")).join();
    const before = charts.map(drawn);
    window.step = new Promise(done => addEventListener("keydown", ({ timeStamp }) => {
        const look = () => charts.every((chart, i) => drawn(chart) !== before[i])
            ? setTimeout(() => done(performance.now() - timeStamp))
            : requestAnimationFrame(look);
        requestAnimationFrame(look);
    }, { once: true, capture: true }));
}"""
"""A timer that is set in an animation frame fires once that frame has been painted."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=20)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=chromium)
        if given.rounds:
            first_charts(browser, Path(scratch), given.rounds)
        if given.steps:
            slider(browser, Path(scratch), given.steps)


def first_charts(browser: Browser, scratch: Path, rounds: int) -> None:
    (scratch / "bare.py").write_text(BARE)
    quiet = ["--server.headless=true", "--browser.gatherUsageStats=false"]
    bare = ["-m", "streamlit", "run", "bare.py", "--server.address=127.0.0.1", *quiet]
    seconds: dict[str, list[float]] = {"bare": [], "first": [], "later": []}
    for _ in range(1 + rounds):  # the first round fills the system's caches
        shutil.rmtree(scratch / "rpcore", ignore_errors=True)
        for name, times in seconds.items():
            command = [*bare, "--server.port"] if name == "bare" else APP
            with opened(browser, command, ROOT, scratch) as (page, waited):
                times.append(waited)
                while name == "first" and not any(scratch.glob("rpcore/*/*.rpcore")):
                    page.wait_for_timeout(100)
    plain, first, later = (median(times[1:]) for times in seconds.values())
    print(f"First charts: a bare page takes {plain:.1f} s")
    for name, waited in (
        ("with the sample's run cached", later),
        ("on the very first start", first),
    ):
        met = held_to(waited <= 1.2 * plain, "1.2×")
        print(f"  rpcore, {name}: {waited:.1f} s, {waited / plain:.2f}×, {met}")


def slider(browser: Browser, scratch: Path, steps: int) -> None:
    medians = []
    for source in (released_code(scratch), ROOT):
        with opened(browser, APP, source, scratch) as (page, _):
            page.get_by_role("progressbar").first.wait_for(state="detached")
            page.wait_for_timeout(2000)
            page.get_by_role("slider").press("End")
            times = []
            for _ in range(steps):
                page.wait_for_timeout(700)
                page.evaluate(AWAIT_STEP)
                page.keyboard.press("ArrowLeft")
                times.append(page.evaluate("window.step"))
            medians.append(median(times))
    before, now = medians
    print(
        f"A step of the slider: {now:.0f} ms against {before:.0f} ms in {RELEASE}, "
        f"{now / before:.2f}×, {held_to(now <= before, '1×')}"
    )


@contextmanager
def opened(
    browser: Browser, command: list[str], source: Path, scratch: Path
) -> Iterator[tuple[Page, float]]:
    """A new server's page with its four charts, and the seconds since the server was started."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = {
        "PYTHONPATH": str(source),
        "XDG_CACHE_HOME": str(scratch),
        "XDG_DATA_HOME": str(scratch),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(180_000)
        page, started = context.new_page(), time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *command, str(port)],
            cwd=scratch,
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
        ) as server:
            try:
                while server.poll() is None and not listens(port):
                    time.sleep(0.02)
                page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
                page.wait_for_function(FOUR_CHARTS, polling=25)
                yield page, time.perf_counter() - started
            finally:
                server.kill()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    main()
