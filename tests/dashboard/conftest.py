import json
import secrets
import time
from contextlib import contextmanager

import numpy as np
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from rpcore.dashboard import ROOT, SHELL, runs, session
from rpcore.dashboard.shelf import Job
from rpcore.evaluation.settings import Settings


class Visitor:
    """Drives the pages without a browser. Each action waits for the jobs that it starts."""

    def __init__(self, cookie=None):
        self.cookie = cookie or secrets.token_hex(32)
        self.app = AppTest.from_file(str(SHELL), default_timeout=120)
        self.app.session_state["cookie"] = self.cookie
        self.settle()

    @property
    def workspace(self):
        return session.workspaces().find(self.app.session_state["workspace"])

    @property
    def dataset(self):
        return self.workspace.data.dataset

    @property
    def run(self):
        return self.workspace.runs.on_screen(self.workspace.table)

    @property
    def text(self):
        kinds = "markdown", "caption", "info", "warning", "error", "subheader"
        return " ".join(own.value for kind in kinds for own in self.app.get(kind))

    @property
    def labels(self):
        return [own.label for own in self._widgets()]

    @property
    def components(self):
        return [json.loads(own.proto.json) for own in self.app.get("bidi_component")]

    def settle(self, wait=True):
        assert not self.app.run().exception
        if wait and (jobs := self.workspace.jobs):
            for job in jobs:
                job.wait(120)
            assert not self.app.run().exception
        return self

    def go(self, page, source=None):
        self.app.switch_page(str(ROOT / "pages" / f"{page}.py"))
        if source:
            self.app.session_state["source"] = source
        return self.settle()

    def control(self, label):
        found = [own for own in self._widgets() if own.label.startswith(label)]
        assert found, f"{label!r} is not among {self.labels}"
        return min(found, key=lambda own: len(own.label))

    def set(self, label, value, wait=True):
        self.control(label).set_value(value)
        return self.settle(wait)

    def press(self, label, wait=True):
        self.control(label).click()
        return self.settle(wait)

    def give(self, label, name, data):
        file = name, data if isinstance(data, bytes) else data.encode(), "text/csv"
        uploader = self.control(label)
        return self.set(label, [file] if uploader.proto.multiple_files else file)

    def load(self, name, data):
        return self.go("data", "Upload a table").give("Your table", name, data)

    def compare(self):
        self.go("compare")
        self.control("RPE members").set_value(4)
        self.control("RTDR members").set_value(3)
        self.control("Methods").set_value(["pca", "rpe", "rtdr"])
        return self.settle().press("Run")

    def _widgets(self):
        kinds = (
            "button checkbox toggle radio selectbox multiselect number_input text_input slider "
            "file_uploader download_button"
        )
        return [own for kind in kinds.split() for own in self.app.get(kind)]


@pytest.fixture(scope="module")
def small_first_screen(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        settings = Settings(("pca", "rpe", "rtdr"), rpe_members=5, rtdr_members=3)
        patch.setattr(runs, "_FIRST_SCREEN", ("sample:mixture,rows=60,features=100", settings))
        yield
    st.cache_resource.clear()


@pytest.fixture
def visit(small_first_screen):
    return Visitor


@pytest.fixture
def user(visit):
    return visit()


@pytest.fixture(scope="session")
def plain():
    """A CSV with sample names, a origin, twelve features and two classes."""
    rng = np.random.default_rng(0)
    lines = ["sample,origin," + ",".join(f"g{column}" for column in range(12)) + ",outcome"]
    for row in range(40):
        values = ",".join(f"{value:.3f}" for value in rng.normal(2.0 * (row % 2), 1, 12))
        lines.append(f"s{row},{'ABCDE'[row // 8]},{values},{('yes', 'no')[row % 2]}")
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="session")
def genes():
    """Genes in rows, and their samples' labels in another order."""
    table = "gene," + ",".join(f"s{i}" for i in range(40)) + "\n"
    for gene in range(60):
        table += f"g{gene}," + ",".join(f"{i * gene % 7 + i / 9:.3f}" for i in range(40)) + "\n"
    states = (f"s{i},{'ill' if i < 15 else 'well'},{i // 4}\n" for i in reversed(range(40)))
    return table, "sample,state,donor\n" + "".join(states)


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture
def busy_server():
    """Entered, it holds up the queue, as another visitor's run would."""

    @contextmanager
    def hold():
        job = session.queue().submit(Job("", lambda watch: watch.cancel.wait(120), {}))
        try:
            yield
        finally:
            job.cancel()

    return hold
